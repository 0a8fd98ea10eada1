/* What follows from a plan: what its steps depend on, its loops, its parameters and its key. */
#include "codegen/plan.h"

enum { MOST_COST = 1 << 10 };

int64_t qi_plan_size(const qi_plan *plan, uint32_t axes)
{
    int64_t size = 1;
    for (; axes; axes &= axes - 1)
        if (__builtin_mul_overflow(size, plan->lengths[qi_first_axis(axes)], &size))
            return INT64_MAX;
    return size;
}

uint32_t qi_map_axes(const qi_plan *plan, const qi_map *map)
{
    uint32_t axes = 0;
    for (int axis = 0; axis < plan->shaping.axis_count; axis++) {
        int step = plan->shaping.derived[axis];
        if (map->strides[axis])
            axes |= step < 0 ? 1U << axis : plan->steps[step].axes;
    }
    return axes;
}

void qi_map_range(const qi_plan *plan, const qi_map *map, int64_t *least, int64_t *most)
{
    *least = *most = map->offset;
    for (int axis = 0; axis < plan->shaping.axis_count; axis++)
        *(map->strides[axis] < 0 ? least : most) += map->strides[axis] * (plan->lengths[axis] - 1);
}

int qi_step_inputs(const qi_plan *plan, const qi_step *step, int inputs[QI_MAX_STEP_INPUTS])
{
    int count = 0;
    for (; count < step->input_count; count++)
        inputs[count] = step->inputs[count];
    for (int axis = 0; qi_step_has_map(step) && axis < plan->shaping.axis_count; axis++)
        if (plan->shaping.derived[axis] >= 0 && plan->maps[step->map].strides[axis])
            inputs[count++] = plan->shaping.derived[axis];
    return count;
}

void qi_step_derive(const qi_plan *plan, qi_step *step)
{
    int cost = step->kind == QI_STEP_OP ? (int)qi_max(step->op->cost, 1) : 0;
    if (step->kind == QI_STEP_LOAD || step->kind == QI_STEP_FETCH)
        cost = QI_COST_LOAD;
    step->axes = qi_step_has_map(step) ? qi_map_axes(plan, &plan->maps[step->map]) : 0;
    if (step->kind == QI_STEP_GIVEN)
        step->axes = qi_outer_axes(plan);
    for (int i = 0; i < step->input_count; i++)
        step->axes |= plan->steps[step->inputs[i]].axes;
    /* Work that a loop does not repeat costs it nothing. */
    for (int i = 0; i < step->input_count; i++)
        if (plan->steps[step->inputs[i]].axes == step->axes)
            cost += plan->steps[step->inputs[i]].cost;
    if (step->kind == QI_STEP_FOLD) {
        step->axes &= ~plan->shaping.spaces[step->space].axes;
        cost = MOST_COST;
    }
    step->cost = (int16_t)qi_min(cost, MOST_COST);
}

bool qi_step_loop(const qi_plan *plan, const qi_step *step, qi_loop *loop)
{
    bool is_outer = qi_step_is_outer(plan, step);
    if (step->kind == QI_STEP_FOLD && is_outer) {
        *loop = (qi_loop){step->pass - 1, step->space};
        return true;
    }
    if (step->kind != QI_STEP_STORE || is_outer)
        return false;
    *loop = (qi_loop){step->pass, 1};
    while (!(plan->shaping.spaces[loop->space].axes & step->axes))
        loop->space++;
    return true;
}

static bool is_same_loop(const qi_plan *plan, const qi_step *step, qi_loop loop)
{
    qi_loop own;
    return qi_step_loop(plan, step, &own) && own.pass == loop.pass && own.space == loop.space;
}

/* The running values of a loop's folds from step `first` on. */
static int count_channels(const qi_plan *plan, int first, qi_loop loop)
{
    int count = 0;
    for (const qi_step *step = plan->steps + first; step < plan->steps + plan->step_count; step++)
        if (step->kind == QI_STEP_FOLD && is_same_loop(plan, step, loop))
            count += step->input_count;
    return count;
}

int qi_channel_count(const qi_plan *plan)
{
    int most = 0;
    qi_loop loop;
    for (int i = 0; i < plan->step_count; i++)
        if (plan->steps[i].kind == QI_STEP_FOLD && qi_step_loop(plan, &plan->steps[i], &loop))
            most = (int)qi_max(most, count_channels(plan, i, loop));
    return most;
}

int qi_channel_bytes(const qi_plan *plan)
{
    int most = 1;
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        for (int i = 0; step->kind == QI_STEP_FOLD && i < step->input_count; i++)
            if (qi_step_is_outer(plan, step))
                most = (int)qi_max(most, qi_types[plan->steps[step->inputs[i]].dtype].size);
    return most * qi_channel_width(plan);
}

int qi_plan_order_loops(qi_plan *plan)
{
    qi_shaping *shaping = &plan->shaping;
    shaping->loop_count = 0;
    for (int i = 0; shaping->space_count > 1 && i < plan->step_count; i++) {
        qi_step *step = &plan->steps[i];
        step->pass = 0;
        for (int j = 0; j < step->input_count; j++)
            step->pass = (int16_t)qi_max(step->pass, plan->steps[step->inputs[j]].pass);
        if (step->kind == QI_STEP_FOLD && qi_step_is_outer(plan, step))
            step->pass++;
        else if (step->kind == QI_STEP_FOLD)
            shaping->is_nested = true;
        qi_loop loop;
        if (!qi_step_loop(plan, step, &loop))
            continue;
        int earlier = 0;
        while (!is_same_loop(plan, &plan->steps[earlier], loop))
            earlier++;
        shaping->loop_count += earlier == i;
        shaping->spaces[loop.space].is_shared = true;
    }
    return shaping->loop_count ? qi_channel_count(plan) : 0;
}

uint32_t qi_lane_axes(const qi_plan *plan)
{
    if (plan->shaping.form != QI_FORM_ROWS)
        return 1U << qi_last_axis(qi_outer_axes(plan));
    uint32_t axes = 0;
    for (int space = 1; space < plan->shaping.space_count; space++)
        if (plan->shaping.spaces[space].is_shared)
            axes |= 1U << qi_last_axis(plan->shaping.spaces[space].axes);
    return axes;
}

bool qi_step_is_tiled(const qi_plan *plan, const qi_step *step)
{
    if (step->kind != QI_STEP_LOAD)
        return false;
    const int64_t *strides = plan->maps[step->map].strides;
    int last = plan->shaping.rank - 1;
    for (int axis = plan->shaping.rank; axis < plan->shaping.axis_count; axis++)
        if (strides[axis])
            return false;
    return strides[last - 1] == 1 && strides[last] != 0 && strides[last] != 1;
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

static void add_sharing(qi_parameters *parameters, const qi_plan *plan, int pointer_bytes)
{
    const qi_shaping *shaping = &plan->shaping;
    if (shaping->loop_count == 1) {
        add(parameters, pointer_bytes, (qi_parameter){QI_PARAMETER_PARTIALS, "partials", -1, -1});
        if (shaping->ptx)
            add(parameters, pointer_bytes, (qi_parameter){QI_PARAMETER_TICKETS, "tickets", -1, -1});
        else
            add(parameters, 8, (qi_parameter){QI_PARAMETER_PHASE, "merging", -1, -1});
        add_index(parameters, plan, "splits", -1, -1, plan->splits);
    }
    add_index(parameters, plan, "slots", -1, -1, plan->slots);
    if (!shaping->chunks)
        add_index(parameters, plan, "team_bits", -1, -1, __builtin_ctzll((uint64_t)plan->team));
}

void qi_plan_parameters(const qi_plan *plan, int pointer_bytes, qi_parameters *parameters)
{
    parameters->count = parameters->bytes = 0;
    for (int i = 0; i < plan->buffer_count; i++) {
        const char *name = plan->buffer_classes[i].written ? "out" : "in";
        if (plan->buffer_classes[i].dtype)
            add(parameters, pointer_bytes, (qi_parameter){QI_PARAMETER_BUFFER, name, i, -1});
    }
    if (plan->faults)
        add(parameters, pointer_bytes, (qi_parameter){QI_PARAMETER_FAULTS, "faults", -1, -1});
    if (plan->local_bytes)
        add(parameters, pointer_bytes, (qi_parameter){QI_PARAMETER_SCRATCH, "scratch", -1, -1});
    if (plan->shaping.loop_count)
        add_sharing(parameters, plan, pointer_bytes);
    if (plan->shaping.form == QI_FORM_STENCIL)
        add(parameters, 8, (qi_parameter){QI_PARAMETER_PHASE, "steps", -1, -1});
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
        for (int axis = 0; axis < plan->shaping.axis_count; axis++)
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
    for (int i = 0; i < plan->step_count; i++) {
        if (plan->steps[i].kind != QI_STEP_CONSTANT)
            continue;
        char element[16];
        qi_scalar value = plan->scalars[plan->steps[i].slot];
        qi_scalar_store(value, element);
        key = qi_hash_bytes(key, element, qi_types[value.dtype].size);
    }
    return key;
}
