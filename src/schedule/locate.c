/* The index arithmetic of a plan: affine where it can be, and otherwise in steps of its own. */
#include "schedule/locate.h"

#include <string.h>

int qi_claim(qi_group *group, int *count, int limit)
{
    if (*count < limit)
        return (*count)++;
    group->overflowed = true;
    return 0;
}

int qi_add_step(qi_group *group, qi_step step)
{
    qi_plan *plan = &group->plan;
    int index = qi_claim(group, &plan->step_count, QI_MAX_STEPS);
    if (group->overflowed)
        return 0;
    qi_step_derive(plan, &step);
    plan->steps[index] = step;
    if (qi_step_has_map(&step)) {
        int64_t least, most;
        qi_map_range(plan, &plan->maps[step.map], &least, &most);
        group->largest = qi_max(group->largest, qi_max(most, -least));
    }
    return index;
}

/* Strides along axes that do not exist must be 0, so that equal maps look equal. */
int qi_add_map(qi_group *group, const qi_map *map)
{
    qi_plan *plan = &group->plan;
    size_t bytes = offsetof(qi_map, strides) + (size_t)plan->shaping.axis_count * sizeof(int64_t);
    for (int i = 0; i < plan->map_count; i++)
        if (memcmp(&plan->maps[i], map, bytes) == 0)
            return i;
    int index = qi_claim(group, &plan->map_count, QI_MAX_MAPS);
    plan->maps[index] = *map;
    return index;
}

/* Arranging may add one more. */
int qi_add_axis(qi_group *group, int64_t length)
{
    int axis = qi_claim(group, &group->plan.shaping.axis_count, QI_MAX_AXES - 1);
    group->plan.lengths[axis] = length;
    return axis;
}

int qi_add_buffer(qi_group *group, qi_counted *data, qn_dtype dtype)
{
    qi_plan *plan = &group->plan;
    for (int i = 0; data && i < plan->buffer_count; i++)
        if (plan->buffers[i] == data && plan->buffer_classes[i].dtype == dtype)
            return i;
    int index = qi_claim(group, &plan->buffer_count, QI_MAX_BUFFERS);
    plan->buffers[index] = data;
    plan->buffer_classes[index] = (qi_slot_class){(uint8_t)dtype, !data, false};
    group->outputs[index] = NULL;
    return index;
}

static int add_value(qi_group *group, qi_scalar value, qi_step_kind kind, const qi_node *variable)
{
    int slot = qi_claim(group, &group->plan.scalar_count, QI_MAX_SCALARS);
    group->plan.scalars[slot] = value;
    group->plan.variables[slot] = variable;
    return qi_add_step(
        group,
        (qi_step){.kind = (int16_t)kind, .dtype = (int16_t)value.dtype, .slot = (int16_t)slot});
}

int qi_add_scalar(qi_group *group, const qi_node *scalar)
{
    return add_value(group, scalar->value, scalar->compiled ? QI_STEP_CONSTANT : QI_STEP_ARGUMENT,
                     scalar->variable ? scalar : NULL);
}

static int add_index(qi_group *group, int64_t value)
{
    return add_value(group, (qi_scalar){qi_index_type(&group->plan), value}, QI_STEP_ARGUMENT,
                     NULL);
}

int qi_add_cast(qi_group *group, int input, qn_dtype dtype)
{
    if (group->plan.steps[input].dtype == (int16_t)dtype)
        return input;
    return qi_add_step(group, (qi_step){.kind = QI_STEP_CAST,
                                        .dtype = (int16_t)dtype,
                                        .input_count = 1,
                                        .inputs = {(int16_t)input}});
}

int qi_add_binary(qi_group *group, qi_op_id id, int a, int b)
{
    return qi_add_step(group, (qi_step){&qi_ops[id], .kind = QI_STEP_OP,
                                        .dtype = group->plan.steps[a].dtype, .input_count = 2,
                                        .inputs = {(int16_t)a, (int16_t)b}});
}

uint32_t qi_locator_axes(const qi_group *group, qi_locator at)
{
    const qi_plan *plan = &group->plan;
    return at.map < 0 ? plan->steps[at.step].axes : qi_map_axes(plan, &plan->maps[at.map]);
}

int qi_position_at(qi_group *group, qi_locator at)
{
    if (at.map < 0)
        return at.step;
    return qi_add_step(group, (qi_step){.kind = QI_STEP_POSITION,
                                        .dtype = (int16_t)qi_index_type(&group->plan),
                                        .map = (int16_t)at.map});
}

static void split_position(int64_t position, const qn_shape *shape, int64_t *digits)
{
    for (int i = shape->rank - 1; i > 0; i--) {
        digits[i] = position % shape->dims[i];
        position /= shape->dims[i];
    }
    digits[0] = position;
}

/* A map into a view is one into its input, provided no step carries from one of the view's axes
 * into the next. */
static bool compose(const qi_plan *plan, const qi_map *outer, const qi_layout *view, qi_map *inner)
{
    int64_t start[QN_MAX_RANK], next[QN_MAX_RANK], least[QN_MAX_RANK], most[QN_MAX_RANK];
    split_position(outer->offset, &view->shape, start);
    for (int j = 0; j < view->shape.rank; j++) {
        inner->offset += start[j] * view->strides[j];
        least[j] = most[j] = start[j];
    }
    for (int axis = 0; axis < plan->shaping.axis_count; axis++) {
        if (!outer->strides[axis])
            continue;
        split_position(outer->offset + outer->strides[axis], &view->shape, next);
        for (int j = 0; j < view->shape.rank; j++) {
            int64_t move = next[j] - start[j], reach;
            if (__builtin_mul_overflow(move, plan->lengths[axis] - 1, &reach) ||
                reach < -least[j] || reach >= view->shape.dims[j] - most[j])
                return false;
            *(move < 0 ? &least[j] : &most[j]) += reach;
            inner->strides[axis] += move * view->strides[j];
        }
    }
    return true;
}

static qi_locator divide_position(qi_group *group, const qi_layout *view, qi_locator at)
{
    int64_t reach = view->offset;
    int rest = qi_position_at(group, at), sum = add_index(group, view->offset);
    for (int j = view->shape.rank - 1; j >= 0; j--) {
        int digit = rest;
        if (j > 0) {
            int length = add_index(group, view->shape.dims[j]);
            digit = qi_add_binary(group, QI_MODULO, rest, length);
            rest = qi_add_binary(group, QI_QUOTIENT, rest, length);
        }
        if (view->strides[j] != 0 && view->strides[j] != 1)
            digit = qi_add_binary(group, QI_MULTIPLY, digit, add_index(group, view->strides[j]));
        if (view->strides[j] != 0)
            sum = qi_add_binary(group, QI_ADD, sum, digit);
        reach += qi_max(0, view->strides[j] * (view->shape.dims[j] - 1));
    }
    group->largest = qi_max(group->largest, qi_max(reach, qi_shape_size(&view->shape)));
    return (qi_locator){-1, sum};
}

qi_locator qi_through_layout(qi_group *group, const qi_layout *layout, qi_locator at)
{
    qi_layout view = *layout;
    qi_layout_simplify(&view);
    qi_map map = {.offset = view.offset};
    bool is_constant = view.shape.rank == 0 || (view.shape.rank == 1 && view.strides[0] == 0);
    if (is_constant ||
        (at.map >= 0 && compose(&group->plan, &group->plan.maps[at.map], &view, &map)))
        return (qi_locator){qi_add_map(group, &map), -1};
    return divide_position(group, &view, at);
}

qi_locator qi_through_shift(qi_group *group, const qi_node *node, qi_locator at)
{
    const qi_shift *shift = node->parameters;
    qi_layout rest, along = {node->layout.shape, -shift->by};
    qi_layout_dense(&rest, &qi_node_input(node, 0)->layout.shape);
    int64_t length = rest.shape.dims[shift->axis], stride = rest.strides[shift->axis];
    rest.shape = node->layout.shape;
    rest.strides[shift->axis] = 0;
    along.strides[shift->axis] = 1;
    qi_locator base = qi_through_layout(group, &rest, at);
    if (length == 1)
        return base;

    qi_locator moved = qi_through_layout(group, &along, at);
    int before = qi_position_at(group, moved);
    int index = qi_add_binary(group, (qi_op_id)shift->boundary, before, add_index(group, length));
    group->largest = qi_max(group->largest, qi_node_input(node, 0)->size);
    if (base.map < 0 || moved.map < 0) {
        int scaled = qi_add_binary(group, QI_MULTIPLY, index, add_index(group, stride));
        return (qi_locator){-1, qi_add_binary(group, QI_ADD, qi_position_at(group, base), scaled)};
    }
    int axis = qi_add_axis(group, length);
    qi_map map = group->plan.maps[base.map];
    map.strides[axis] = stride;
    group->plan.shaping.derived[axis] = (int16_t)index;
    return (qi_locator){qi_add_map(group, &map), -1};
}
