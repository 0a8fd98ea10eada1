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
    COALESCED_ITEMS = 32,
    MOST_TOTALLED = 1 << 10, /* rows that a team adds up one after another */
    HELD_ELEMENTS = 32,      /* of a row, that a GPU's work-item keeps in registers */
    HELD_VECTORS = 1 << 10,  /* of a row, that a CPU keeps */
    ITEMS_A_UNIT = 1 << 10   /* that keep a GPU's arithmetic busy */
};

static int64_t ample_groups(const qi_device *device)
{
    return (int64_t)device->info.compute_units * device->tuning.groups_per_unit;
}

/* The turns that inner loops take for each turn of a shared one. */
static int64_t inner_turns(const qi_plan *plan)
{
    int64_t turns = 1;
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->kind == QI_STEP_FOLD && !qi_step_is_outer(plan, step))
            turns += qi_plan_size(plan, plan->shaping.spaces[step->space].axes);
    return turns;
}

static int64_t chunk_count(const qi_plan *plan, const qi_device *device)
{
    uint32_t axes = qi_outer_axes(plan) | plan->shaping.spaces[qi_main_space(plan)].axes;
    int64_t enough = qi_max(1, CHUNK_ELEMENTS / inner_turns(plan));
    return qi_min(ample_groups(device), qi_divide_up(qi_plan_size(plan, axes), enough));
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
    int64_t vectors = qi_divide_up(qi_plan_size(plan, qi_outer_axes(plan)), shaping->width);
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
    plan->groups = qi_plan_size(plan, qi_outer_axes(plan) >> 2) *
                   qi_divide_up(plan->lengths[rank - 2], shaping->tile) *
                   qi_divide_up(plan->lengths[rank - 1], shaping->tile);
}

/* A work-item's turns in a shared loop, if it were alone. */
static int64_t steps_of(const qi_plan *plan, int space)
{
    return qi_divide_up(qi_plan_size(plan, plan->shaping.spaces[space].axes),
                        plan->shaping.form == QI_FORM_COLUMNS ? 1 : plan->shaping.width);
}

static int64_t choose_team(const qi_plan *plan, const qi_device *device, int64_t steps)
{
    int64_t group = plan->shaping.group, most = qi_min(group, qi_power_above(steps));
    if (plan->shaping.form == QI_FORM_COLUMNS) {
        int64_t across = qi_min(qi_power_above(plan->slots), COALESCED_ITEMS);
        int64_t team = qi_min(group / across, qi_power_below(steps / LEAST_STEPS));
        /* Each member of a team would load the same operands again. */
        if (qi_is_all_pairs(plan))
            team = qi_min(team, qi_power_above((int64_t)device->info.compute_units * ITEMS_A_UNIT /
                                               plan->slots));
        return qi_max(1, team);
    }
    /* Small teams spend less time combining, as long as the device stays full. */
    int64_t filling = qi_power_above(ample_groups(device) * group / 4 / plan->slots);
    int64_t coalesced = qi_min(COALESCED_ITEMS, qi_power_below(steps / 2));
    int64_t ample =
        plan->shaping.loop_count > 1 ? HELD_ELEMENTS / 2 / plan->shaping.width : AMPLE_STEPS;
    int64_t team = qi_power_above(qi_divide_up(steps, qi_max(ample, 1)));
    if (plan->shaping.loop_count == 1)
        team = qi_power_above(steps / ample);
    return qi_min(most, qi_max(qi_max(filling, coalesced), team));
}

/* Where a kernel passes over a row several times, it may keep values from one pass to the next. */
static void choose_held_turns(qi_plan *plan)
{
    qi_shaping *shaping = &plan->shaping;
    for (int index = 1; index < shaping->space_count; index++) {
        qi_space *space = &shaping->spaces[index];
        if (!space->is_shared || space->axes & (space->axes - 1))
            continue;
        int64_t turns = qi_power_above(qi_divide_up(steps_of(plan, index), plan->team));
        if (shaping->chunks)
            space->turns = turns <= HELD_VECTORS ? HELD_VECTORS : 0;
        else
            space->turns = turns * shaping->width <= HELD_ELEMENTS ? (int)turns : 0;
    }
}

int64_t qi_merging_groups(const qi_plan *plan)
{
    if (plan->shaping.chunks)
        return qi_min(plan->groups, qi_divide_up(plan->slots * plan->splits * plan->shaping.width,
                                                 CHUNK_ELEMENTS));
    return plan->groups / plan->splits;
}

/* The number of groups that share each slot of a single loop. */
static int64_t choose_splits(const qi_plan *plan, const qi_device *device, int64_t slot_groups,
                             int64_t wanted)
{
    const qi_shaping *shaping = &plan->shaping;
    int64_t steps = steps_of(plan, qi_main_space(plan));
    int64_t bytes = (int64_t)qi_channel_count(plan) * qi_channel_bytes(plan);
    int64_t splits = qi_min(wanted / slot_groups, steps / (plan->team * LEAST_STEPS));
    if (shaping->chunks && shaping->form == QI_FORM_COLUMNS && wanted > 1 && !qi_is_all_pairs(plan))
        splits = qi_max(splits, steps / ROWS_IN_STEP);
    /* Rusticl's CPU device silently ends a work-item's loops after 65535 turns in all. */
    int64_t most_steps = MOST_STEPS;
    if (device->driver == QI_DRIVER_RUSTICL)
        most_steps = qi_max(1, MOST_STEPS_ON_RUSTICL / inner_turns(plan));
    splits = qi_max(splits, qi_divide_up(steps, plan->team * most_steps));
    splits = qi_min(splits, qi_min(PARTIAL_BYTES / bytes / plan->slots, MOST_STEPS / 16));
    return shaping->ptx && slot_groups > QI_TICKETS ? 1 : qi_max(splits, 1);
}

static void spread_loops(qi_plan *plan, const qi_device *device)
{
    qi_shaping *shaping = &plan->shaping;
    uint32_t outer = qi_outer_axes(plan);
    int64_t room = qi_min(LOCAL_BYTES, (int64_t)device->info.local_memory_bytes / 2);
    int64_t bytes = (int64_t)qi_channel_count(plan) * qi_channel_bytes(plan);
    shaping->group = (int)qi_min(shaping->group, qi_power_below(room / bytes));
    /* One more int tells the group whether it drew the last ticket. */
    plan->local_bytes = shaping->chunks ? 0 : shaping->group * bytes + 16;
    plan->slots = qi_plan_size(plan, outer);
    if (shaping->form == QI_FORM_COLUMNS) {
        int64_t length = plan->lengths[qi_last_axis(outer)];
        plan->slots = plan->slots / length * qi_divide_up(length, shaping->width);
    }
    plan->team = choose_team(plan, device, steps_of(plan, qi_main_space(plan)));

    int64_t slot_groups = qi_divide_up(plan->slots, shaping->group / plan->team);
    int64_t wanted = shaping->chunks ? chunk_count(plan, device) : ample_groups(device);
    plan->splits = shaping->loop_count == 1 ? choose_splits(plan, device, slot_groups, wanted) : 1;
    if (shaping->loop_count > 1)
        choose_held_turns(plan);
    plan->groups = slot_groups * plan->splits;
    if (shaping->chunks)
        plan->groups = qi_min(plan->groups, wanted);
    if (!shaping->totalled)
        return;
    int64_t accurate = qi_divide_up(slot_groups, MOST_TOTALLED);
    plan->groups = qi_min(slot_groups, qi_max(accurate, shaping->chunks ? wanted : wanted / 2));
    int bytes_each = qi_types[plan->steps[shaping->totalled - 1].dtype].size * shaping->width;
    if (!shaping->chunks)
        plan->local_bytes = qi_max(plan->local_bytes, (int64_t)shaping->group * bytes_each);
}

bool qi_can_total(const qi_plan *plan)
{
    const qi_shaping *shaping = &plan->shaping;
    const qi_space *row = &shaping->spaces[1];
    const qi_step *store = &plan->steps[shaping->totalled - 1];
    return plan->steps[store->inputs[0]].axes == store->axes && shaping->form == QI_FORM_ROWS &&
           shaping->loop_count > 1 && qi_outer_axes(plan) == 1 && row->turns &&
           qi_plan_size(plan, row->axes) % shaping->width == 0 &&
           plan->local_bytes <= LOCAL_BYTES + 16;
}

void qi_arrange_launch(qi_plan *plan, const qi_device *device, int64_t limit)
{
    plan->shaping.group = (int)qi_power_below(limit);
    if (plan->shaping.loop_count)
        spread_loops(plan, device);
    else if (plan->shaping.form == QI_FORM_TILED)
        spread_tiles(plan);
    else
        spread_elementwise(plan, device);
}
