/* Works out how an arranged plan is spread over groups and work-items. */
#include "codegen/arrange.h"

enum {
    MOST_ITEMS = 1 << 28,     /* so that an index plus the grid's size stays inside an int */
    CHUNK_ELEMENTS = 1 << 14, /* less is not worth waking another core for */
    /* A CPU reads this many rows side by side before its prefetcher loses track. */
    ROWS_IN_STEP = 32,
    BATCHED_VECTORS = 8,  /* of a work-item */
    LEAST_STEPS = 4,      /* of a work-item, before a result is split between groups */
    AMPLE_STEPS = 32,     /* of a work-item, past which a larger team is as good */
    MOST_STEPS = 1 << 18, /* of a work-item, for the accuracy of long sums */
    MOST_STEPS_ON_RUSTICL = 1 << 12,
    PARTIAL_BYTES = 4 << 20,
    LOCAL_BYTES = 16 << 10,
    COALESCED_ITEMS = 32
};

static int64_t product(const qi_plan *plan, int first, int end)
{
    int64_t size = 1;
    for (int axis = first; axis < end; axis++)
        size *= plan->lengths[axis];
    return size;
}

static int64_t ample_groups(const qi_device *device)
{
    return (int64_t)device->info.compute_units * device->tuning.groups_per_unit;
}

static int64_t chunk_count(const qi_plan *plan, const qi_device *device)
{
    return qi_min(ample_groups(device),
                  qi_divide_up(product(plan, 0, plan->shaping.rank), CHUNK_ELEMENTS));
}

static bool is_batched(const qi_plan *plan)
{
    for (int i = 0; i < plan->step_count; i++)
        if (plan->steps[i].kind == QI_STEP_OP && plan->steps[i].op->flags & QI_OP_BATCHED)
            return true;
    return false;
}

static void spread_elementwise(qi_plan *plan, const qi_device *device)
{
    const qi_shaping *shaping = &plan->shaping;
    int64_t vectors = qi_divide_up(product(plan, 0, shaping->rank), shaping->width);
    int64_t groups = qi_divide_up(vectors, (int64_t)shaping->group * device->tuning.item_vectors);
    /* Such work is bound by arithmetic, so a work-item should spread its setup over more of it. */
    if (groups > ample_groups(device) && is_batched(plan))
        groups = qi_max(ample_groups(device), groups / BATCHED_VECTORS);
    plan->groups =
        shaping->chunks ? chunk_count(plan, device) : qi_min(groups, MOST_ITEMS / shaping->group);
}

static void spread_tiles(qi_plan *plan)
{
    qi_shaping *shaping = &plan->shaping;
    int rank = shaping->rank;
    shaping->group =
        (int)qi_min(shaping->group, (int64_t)shaping->tile * shaping->tile / shaping->width);
    plan->groups = product(plan, 0, rank - 2) *
                   qi_divide_up(plan->lengths[rank - 2], shaping->tile) *
                   qi_divide_up(plan->lengths[rank - 1], shaping->tile);
}

static int64_t channel_bytes(const qi_plan *plan)
{
    qn_dtype dtypes[2 * QI_MAX_FOLDS];
    int64_t bytes = 0;
    for (int i = qi_plan_channels(plan, dtypes) - 1; i >= 0; i--)
        bytes += (int64_t)qi_types[dtypes[i]].size * qi_channel_width(plan);
    return qi_max(bytes, 1);
}

static int64_t choose_team(const qi_plan *plan, const qi_device *device, int64_t steps)
{
    int64_t group = plan->shaping.group, most = qi_min(group, qi_power_above(steps));
    if (plan->shaping.form == QI_FORM_COLUMNS) {
        int64_t across = qi_min(qi_power_above(plan->slots), COALESCED_ITEMS);
        return qi_max(1, qi_min(group / across, qi_power_below(steps / LEAST_STEPS)));
    }
    /* Small teams spend less time combining, as long as the device stays full. */
    int64_t filling = qi_power_above(ample_groups(device) * group / 4 / plan->slots);
    int64_t coalesced = qi_min(COALESCED_ITEMS, qi_power_below(steps / 2));
    return qi_min(most, qi_max(qi_max(filling, coalesced), qi_power_above(steps / AMPLE_STEPS)));
}

int64_t qi_merging_groups(const qi_plan *plan)
{
    if (plan->shaping.chunks)
        return qi_min(plan->groups, qi_divide_up(plan->slots * plan->splits * plan->shaping.width,
                                                 CHUNK_ELEMENTS));
    return plan->groups / plan->splits;
}

static void spread_reduction(qi_plan *plan, const qi_device *device)
{
    qi_shaping *shaping = &plan->shaping;
    int kept = shaping->kept;
    bool columns = shaping->form == QI_FORM_COLUMNS;
    int64_t steps = qi_divide_up(product(plan, kept, shaping->rank), columns ? 1 : shaping->width);
    int64_t room = qi_min(LOCAL_BYTES, (int64_t)device->info.local_memory_bytes / 2);
    shaping->group = (int)qi_min(shaping->group, qi_power_below(room / channel_bytes(plan)));
    plan->slots =
        columns ? product(plan, 0, kept - 1) * qi_divide_up(plan->lengths[kept - 1], shaping->width)
                : product(plan, 0, kept);
    plan->team = choose_team(plan, device, steps);

    int64_t slot_groups = qi_divide_up(plan->slots, shaping->group / plan->team);
    int64_t wanted = shaping->chunks ? chunk_count(plan, device) : ample_groups(device);
    int64_t splits = qi_min(wanted / slot_groups, steps / (plan->team * LEAST_STEPS));
    if (shaping->chunks && columns && wanted > 1)
        splits = qi_max(splits, steps / ROWS_IN_STEP);
    /* Rusticl's CPU device silently ends a work-item's loops after 65535 turns in all. */
    int64_t most_steps = device->driver == QI_DRIVER_RUSTICL ? MOST_STEPS_ON_RUSTICL : MOST_STEPS;
    splits = qi_max(splits, qi_divide_up(steps, plan->team * most_steps));
    splits =
        qi_min(splits, qi_min(PARTIAL_BYTES / channel_bytes(plan) / plan->slots, MOST_STEPS / 16));
    plan->splits = shaping->tickets && slot_groups > QI_TICKETS ? 1 : qi_max(splits, 1);
    plan->groups = slot_groups * plan->splits;
    if (shaping->chunks)
        plan->groups = qi_min(plan->groups, wanted);
}

void qi_arrange_launch(qi_plan *plan, const qi_device *device, int64_t limit)
{
    plan->shaping.group = (int)qi_power_below(limit);
    if (qi_plan_reduces(plan))
        spread_reduction(plan, device);
    else if (plan->shaping.form == QI_FORM_TILED)
        spread_tiles(plan);
    else
        spread_elementwise(plan, device);
}
