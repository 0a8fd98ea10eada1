/* What follows from a plan: its parameters, its running values and its key. */
#include "codegen/plan.h"

bool qi_map_is_tiled(const qi_plan *plan, int map)
{
    const int64_t *strides = plan->maps[map].strides + plan->shaping.rank - 2;
    return strides[0] == 1 && strides[1] != 0 && strides[1] != 1;
}

int qi_plan_channels(const qi_plan *plan, qn_dtype dtypes[2 * QI_MAX_FOLDS])
{
    int count = 0;
    for (int i = 0; i < plan->fold_count; i++) {
        dtypes[count++] = (qn_dtype)plan->steps[plan->folds[i].value].dtype;
        if (plan->folds[i].place >= 0)
            dtypes[count++] = qi_index_type(plan);
    }
    return count;
}

static void add(qi_parameters *parameters, int bytes, qi_parameter parameter)
{
    if (parameters->count < QI_MAX_PARAMETERS)
        parameters->list[parameters->count] = parameter;
    parameters->count++;
    parameters->bytes = ((parameters->bytes + bytes - 1) & -bytes) + bytes;
}

static void add_index(qi_parameters *parameters, const qi_plan *plan, const char *name, int number,
                      int axis, int64_t value)
{
    add(parameters, plan->shaping.wide ? 8 : 4,
        (qi_parameter){QI_PARAMETER_INDEX, name, number, axis, value});
}

static void add_reduction(qi_parameters *parameters, const qi_plan *plan, int pointer_bytes)
{
    qn_dtype dtypes[2 * QI_MAX_FOLDS];
    int channels = qi_plan_channels(plan, dtypes);
    for (int i = 0; i < channels; i++)
        add(parameters, pointer_bytes, (qi_parameter){QI_PARAMETER_PARTIALS, "partials", i, -1});
    if (plan->shaping.tickets)
        add(parameters, pointer_bytes, (qi_parameter){QI_PARAMETER_TICKETS, "tickets", -1, -1});
    else
        add(parameters, 8, (qi_parameter){QI_PARAMETER_MERGING, "merging", -1, -1});
    add_index(parameters, plan, "slots", -1, -1, plan->slots);
    add_index(parameters, plan, "splits", -1, -1, plan->splits);
    if (!plan->shaping.chunks)
        add_index(parameters, plan, "team_bits", -1, -1, __builtin_ctzll((uint64_t)plan->team));
}

void qi_plan_parameters(const qi_plan *plan, int pointer_bytes, qi_parameters *parameters)
{
    parameters->count = parameters->bytes = 0;
    for (int i = 0; i < plan->buffer_count; i++)
        add(parameters, pointer_bytes,
            (qi_parameter){QI_PARAMETER_BUFFER, plan->buffer_classes[i].written ? "out" : "in", i,
                           -1});
    if (plan->faults)
        add(parameters, pointer_bytes, (qi_parameter){QI_PARAMETER_FAULTS, "faults", -1, -1});
    if (qi_plan_reduces(plan))
        add_reduction(parameters, plan, pointer_bytes);
    bool mapped[QI_MAX_MAPS] = {false};
    for (int i = 0; i < plan->step_count; i++) {
        const qi_step *step = &plan->steps[i];
        if (step->kind == QI_STEP_ARGUMENT)
            add(parameters, (int)qi_max(4, qi_types[step->dtype].size),
                (qi_parameter){QI_PARAMETER_SCALAR, "scalar", step->slot, -1, step->dtype});
        if (qi_step_has_map(step))
            mapped[step->map] = true;
    }
    for (int axis = 0; axis < plan->shaping.rank; axis++)
        add_index(parameters, plan, "n", axis, -1, plan->lengths[axis]);
    for (int i = 0; i < plan->map_count; i++) {
        if (!mapped[i])
            continue;
        uint32_t known = plan->map_classes[i].zero | plan->map_classes[i].unit;
        add_index(parameters, plan, "offset", i, -1, plan->maps[i].offset);
        for (int axis = 0; axis < plan->shaping.rank; axis++)
            if (!(known >> axis & 1))
                add_index(parameters, plan, "stride", i, axis, plan->maps[i].strides[axis]);
    }
}

qi_hash qi_plan_key(const qi_plan *plan)
{
    qi_hash key = qi_hash_bytes((qi_hash){0}, &plan->shaping, sizeof plan->shaping);
    key = qi_hash_bytes(key, plan->steps, (size_t)plan->step_count * sizeof(qi_step));
    key = qi_hash_bytes(key, plan->map_classes, (size_t)plan->map_count * sizeof(qi_map_class));
    key = qi_hash_bytes(key, plan->buffer_classes,
                        (size_t)plan->buffer_count * sizeof(qi_slot_class));
    if (plan->fold_count)
        key = qi_hash_bytes(key, plan->folds, (size_t)plan->fold_count * sizeof(qi_fold_step));
    for (int i = 0; i < plan->step_count; i++) {
        char element[16];
        size_t bytes = qi_constant_bytes(plan, &plan->steps[i], element);
        if (bytes)
            key = qi_hash_bytes(key, element, bytes);
    }
    return key;
}
