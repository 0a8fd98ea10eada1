/* Sorts, joins and renumbers the axes of a plan. */
#include "codegen/axes.h"

#include <stdlib.h>
#include <string.h>

/* The stride along an axis, with what the axes that are derived from it add. */
static int64_t whole_stride(const qi_plan *plan, const qi_map *map, int axis)
{
    int64_t stride = llabs(map->strides[axis]);
    for (int other = 0; other < plan->shaping.axis_count; other++) {
        int step = plan->shaping.derived[other];
        if (step >= 0 && plan->steps[step].axes >> axis & 1)
            stride += llabs(map->strides[other]);
    }
    return stride;
}

int64_t qi_map_distance(const qi_plan *plan, const qi_map *map, int axis)
{
    int64_t stride = whole_stride(plan, map, axis);
    return stride ? stride : INT64_MAX;
}

const qi_map *qi_leading_map(const qi_plan *plan, qi_step_kind kind, uint32_t axes)
{
    const qi_map *best = NULL;
    int64_t most = 0;
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (step->kind != (int16_t)kind || !(step->axes & axes))
            continue;
        int64_t size = qi_plan_size(plan, step->axes);
        if (size > most) {
            best = &plan->maps[step->map];
            most = size;
        }
    }
    return best;
}

/* New axis i is old axis order[i]. Axes that are left out vanish from their spaces. */
static void renumber(qi_plan *plan, const int *order, int rank, int count)
{
    qi_shaping *shaping = &plan->shaping;
    bool is_same = count == shaping->axis_count;
    for (int i = 0; is_same && i < count; i++)
        is_same = order[i] == i;
    shaping->rank = rank;
    if (is_same)
        return;
    int64_t old[QI_MAX_AXES];
    size_t bytes = (size_t)shaping->axis_count * sizeof(int64_t);
    for (int m = -1; m < plan->map_count; m++) {
        int64_t *values = m < 0 ? plan->lengths : plan->maps[m].strides;
        memcpy(old, values, bytes);
        memset(values, 0, bytes);
        for (int i = 0; i < count; i++)
            values[i] = old[order[i]];
    }
    const qi_shaping before = *shaping;
    shaping->axis_count = count;
    for (int i = 0; i < QI_MAX_AXES; i++)
        shaping->derived[i] = (int16_t)(i < count ? before.derived[order[i]] : -1);
    for (int space = 0; space < shaping->space_count; space++) {
        shaping->spaces[space].axes = 0;
        for (int i = 0; i < rank; i++)
            shaping->spaces[space].axes |= (before.spaces[space].axes >> order[i] & 1) << i;
    }
    for (int i = 0; i < plan->step_count; i++)
        qi_step_derive(plan, &plan->steps[i]);
}

static int add_derived_axes(const qi_plan *plan, int *order, int count)
{
    for (int axis = 0; axis < plan->shaping.axis_count; axis++)
        if (plan->shaping.derived[axis] >= 0)
            order[count++] = axis;
    return count;
}

static const qi_map *leader_of(const qi_plan *plan, int space)
{
    uint32_t axes = plan->shaping.spaces[space].axes;
    const qi_map *loaded = qi_leading_map(plan, QI_STEP_LOAD, axes);
    const qi_map *stored = qi_leading_map(plan, QI_STEP_STORE, axes);
    return plan->shaping.loop_count && loaded ? loaded : stored;
}

static bool can_join(const qi_plan *plan, int outer, int inner, int64_t inner_length)
{
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        const int64_t *strides = plan->maps[step->map].strides;
        if (qi_step_has_map(step) && strides[outer] != strides[inner] * inner_length)
            return false;
    }
    return true;
}

/* Appends a space's axes to `order`, sorted. Of those that join, the last stands for all. */
static int add_space(qi_plan *plan, int space, bool follows_memory, int *order, int count)
{
    const qi_map *leader = follows_memory ? leader_of(plan, space) : NULL;
    int sorted[QI_MAX_AXES], length = 0;
    for (uint32_t axes = plan->shaping.spaces[space].axes; axes; axes &= axes - 1) {
        int axis = qi_first_axis(axes), at = length++;
        for (; leader && at > 0; at--) {
            if (qi_map_distance(plan, leader, sorted[at - 1]) >=
                qi_map_distance(plan, leader, axis))
                break;
            sorted[at] = sorted[at - 1];
        }
        sorted[at] = axis;
    }
    int64_t joined = 1;
    for (int i = 0; i < length; i++) {
        joined *= plan->lengths[sorted[i]];
        if (i + 1 < length &&
            can_join(plan, sorted[i], sorted[i + 1], plan->lengths[sorted[i + 1]]))
            continue;
        plan->lengths[sorted[i]] = joined;
        order[count++] = sorted[i];
        joined = 1;
    }
    return count;
}

/* With a stride of 1, a single element shares the kernel of longer arrays. */
static void add_single_axis(qi_plan *plan)
{
    int axis = plan->shaping.axis_count++;
    plan->lengths[axis] = 1;
    plan->shaping.spaces[0].axes = 1U << axis;
    for (int m = 0; m < plan->map_count; m++)
        plan->maps[m].strides[axis] = 1;
    for (int i = 0; i < plan->step_count; i++)
        qi_step_derive(plan, &plan->steps[i]);
}

void qi_order_axes(qi_plan *plan, bool follows_memory)
{
    if (!qi_outer_axes(plan) && !plan->shaping.loop_count)
        add_single_axis(plan);
    int order[QI_MAX_AXES], rank = 0;
    for (int space = 0; space < plan->shaping.space_count; space++)
        rank = add_space(plan, space, follows_memory, order, rank);
    renumber(plan, order, rank, add_derived_axes(plan, order, rank));
}

void qi_move_axis(qi_plan *plan, int axis)
{
    int rank = plan->shaping.rank, order[QI_MAX_AXES];
    for (int i = 0; i < rank; i++)
        order[i] = i == rank - 2 ? axis : i >= axis && i < rank - 2 ? i + 1 : i;
    renumber(plan, order, rank, add_derived_axes(plan, order, rank));
}
