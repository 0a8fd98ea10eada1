/* The operators that only pick or reorder elements. Each is a view of its input, reshaped to its
 * result. A view of a constant is a constant, so that shapes which a model works out are known. */
#include "model/operator.h"

#include <string.h>

typedef struct view {
    qi_tensor *input;
    qi_layout layout;
    int64_t step; /* from one result's offset to the next one's */
} view;

/* Starts as a view of the whole input. */
static qi_layout *whole(qi_operation *op, qi_tensor *input)
{
    view *self = op->state;
    self->input = input;
    qi_layout_dense(&self->layout, &input->shape);
    return &self->layout;
}

static bool fold_view(qi_operation *op, int index)
{
    const view *self = op->state;
    const qi_layout *layout = &self->layout;
    size_t size = qn_dtype_size(self->input->dtype);
    uint8_t *elements = qi_fold_result(op, op->outputs[index]);
    int64_t count = qi_shape_size(&layout->shape);
    for (int64_t i = 0; elements && i < count; i++) {
        int64_t at = layout->offset + index * self->step, rest = i;
        for (int axis = layout->shape.rank - 1; axis >= 0; axis--) {
            at += rest % layout->shape.dims[axis] * layout->strides[axis];
            rest /= layout->shape.dims[axis];
        }
        memcpy(elements + (size_t)i * size, self->input->data + (size_t)at * size, size);
    }
    return elements != NULL;
}

/* Gives each result `shape`, which has as many elements as the view. */
static bool finish(qi_operation *op, qn_shape shape)
{
    const view *self = op->state;
    for (int i = 0; i < op->output_count; i++) {
        op->outputs[i]->shape = shape;
        if (!qi_check_same_type(op, self->input, op->outputs[i]))
            return false;
        if (self->input->data && !fold_view(op, i))
            return false;
    }
    return op->is_folded || qi_use(op, self->input);
}

static qn_array apply_view(qn_context *ctx, const qi_operation *op, int index)
{
    const view *self = op->state;
    qi_layout layout = self->layout;
    layout.offset += index * self->step;
    qi_node *picked = qi_node_view(qi_node_retain(self->input->node), &layout);
    return qi_wrap(ctx, qi_node_reshape(picked, &op->outputs[index]->shape));
}

/* A vector of integers in the first field of the options. */
static bool read_listed(qi_operation *op, qn_shape *values)
{
    qi_flat_vector list = qi_flat_list(op->options, 0, 4);
    if (list.count > QN_MAX_RANK)
        return qi_malformed(op, "its options list %lld axes", (long long)list.count);
    *values = (qn_shape){(int32_t)list.count};
    for (int i = 0; i < values->rank; i++)
        values->dims[i] = qi_flat_int_at(list, i);
    return true;
}

static bool prepare_reshape(qi_operation *op)
{
    int64_t size = qi_shape_size(&whole(op, op->inputs[0])->shape);
    const qi_tensor *given = qi_optional_input(op, 1);
    bool is_given = given && given->shape.rank == 1;
    qn_shape shape;
    if (is_given ? !qi_read_integers(op, given, &shape) : !read_listed(op, &shape))
        return false;
    /* Old converters wrote the shape of a single value as (0,). */
    if (!is_given && shape.rank == 1 && shape.dims[0] == 0)
        shape.rank = 0;
    int unknown = 0;
    while (unknown < shape.rank && shape.dims[unknown] != -1)
        unknown++;
    if (unknown < shape.rank)
        shape.dims[unknown] = 1;
    if (!qi_tensor_shape_check(&shape, op->network->error))
        return false;
    if (unknown < shape.rank)
        shape.dims[unknown] = size / qi_max(qi_shape_size(&shape), 1);
    if (qi_shape_size(&shape) != size)
        return qi_malformed(op, "%lld elements do not fill the shape %s", (long long)size,
                            qi_shape_show(&shape).text);
    return finish(op, shape);
}

static bool prepare_squeeze(qi_operation *op)
{
    const qn_shape *shape = &whole(op, op->inputs[0])->shape;
    qn_shape listed;
    if (!read_listed(op, &listed))
        return false;
    uint32_t mask = 0;
    for (int axis = 0; !listed.rank && axis < shape->rank; axis++)
        mask |= (uint32_t)(shape->dims[axis] == 1) << axis;
    for (int i = 0, axis; i < listed.rank; i++) {
        if (!qi_read_axis(op, listed.dims[i], shape->rank, &axis))
            return false;
        if (shape->dims[axis] != 1)
            return qi_malformed(op, "axis %d of %s is not 1", axis, qi_shape_show(shape).text);
        mask |= 1U << axis;
    }
    return finish(op, qi_shape_reduce(shape, mask, false));
}

static bool prepare_expand(qi_operation *op)
{
    qn_shape shape = whole(op, op->inputs[0])->shape, listed;
    int axis;
    if (!qi_read_exactly(op, op->inputs[1], 1, &listed) ||
        !qi_read_axis(op, listed.dims[0], shape.rank + 1, &axis))
        return false;
    for (int i = shape.rank++; i > axis; i--)
        shape.dims[i] = shape.dims[i - 1];
    shape.dims[axis] = 1;
    return finish(op, shape);
}

static void permute(qi_layout *layout, const int64_t *order)
{
    const qi_layout old = *layout;
    for (int axis = 0; axis < old.shape.rank; axis++) {
        layout->shape.dims[axis] = old.shape.dims[order[axis]];
        layout->strides[axis] = old.strides[order[axis]];
    }
}

static bool prepare_transpose(qi_operation *op)
{
    qi_layout *layout = whole(op, op->inputs[0]);
    qn_shape order;
    if (!qi_read_exactly(op, op->inputs[1], layout->shape.rank, &order))
        return false;
    uint32_t seen = 0;
    for (int i = 0, axis; i < order.rank; i++) {
        if (!qi_read_axis(op, order.dims[i], order.rank, &axis))
            return false;
        if (seen >> axis & 1)
            return qi_malformed(op, "it names axis %d twice", axis);
        seen |= 1U << axis;
        order.dims[i] = axis;
    }
    permute(layout, order.dims);
    return finish(op, layout->shape);
}

/* Moves blocks of pixels into the channels, or with variant 1 out of them. */
static bool prepare_blocks(qi_operation *op)
{
    qi_layout *layout = whole(op, op->inputs[0]);
    if (!qi_check_rank(op, op->inputs[0], 4))
        return false;
    const int64_t *dims = op->inputs[0]->shape.dims;
    int64_t side = qi_flat_int(op->options, 0, 4, 0), area = side * side;
    bool to_space = op->kind->variant;
    if (side < 1 || (to_space ? dims[3] % area : dims[1] % side + dims[2] % side))
        return qi_malformed(op, "blocks of side %lld do not divide the shape %s", (long long)side,
                            qi_shape_show(&layout->shape).text);
    qn_shape split = QN_SHAPE(dims[0], dims[1] / side, side, dims[2] / side, side, dims[3]);
    if (to_space)
        split = QN_SHAPE(dims[0], dims[1], dims[2], side, side, dims[3] / area);
    qi_layout_dense(layout, &split);
    permute(layout, (const int64_t[]){0, 1, 3, 2, 4, 5});
    if (to_space)
        return finish(op, QN_SHAPE(dims[0], dims[1] * side, dims[2] * side, dims[3] / area));
    return finish(op, QN_SHAPE(dims[0], dims[1] / side, dims[2] / side, dims[3] * area));
}

/* Keeps `count` elements of an axis, which must all be in range. */
static void narrow(qi_layout *layout, int axis, int64_t start, int64_t count, int64_t step)
{
    layout->offset += count ? start * layout->strides[axis] : 0;
    layout->strides[axis] *= count > 1 ? step : 1;
    layout->shape.dims[axis] = count;
}

static bool prepare_slice(qi_operation *op)
{
    qi_layout *layout = whole(op, op->inputs[0]);
    qn_shape starts, counts;
    if (!qi_read_exactly(op, op->inputs[1], layout->shape.rank, &starts) ||
        !qi_read_exactly(op, op->inputs[2], layout->shape.rank, &counts))
        return false;
    for (int axis = 0; axis < starts.rank; axis++) {
        int64_t start = starts.dims[axis], left = layout->shape.dims[axis] - start;
        int64_t count = counts.dims[axis] == -1 ? left : counts.dims[axis];
        if (start < 0 || count < 0 || count > left)
            return qi_malformed(op, "the slice leaves axis %d", axis);
        narrow(layout, axis, start, count, 1);
    }
    return finish(op, layout->shape);
}

/* A bound of a slice, by Python's rules. */
static int64_t resolve_bound(int64_t bound, int64_t length, int64_t step)
{
    bound += bound < 0 ? length : 0;
    return step > 0 ? qi_max(0, qi_min(bound, length)) : qi_max(-1, qi_min(bound, length - 1));
}

enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK, END_IS_OFFSET };

static bool has_bit(const qi_operation *op, int mask, int item)
{
    return (uint64_t)qi_flat_int(op->options, mask, 4, 0) >> item & 1;
}

/* Applies one item of a strided slice. `lists` has the starts, the ends and the steps. */
static bool slice_axis(qi_operation *op, qi_layout *layout, int axis, const qn_shape lists[3],
                       int item)
{
    int64_t length = layout->shape.dims[axis], step = lists[2].dims[item];
    int64_t start = lists[0].dims[item], end = lists[1].dims[item];
    if (!step)
        return qi_malformed(op, "a step is zero");
    if (has_bit(op, BEGIN_MASK, item))
        start = step > 0 ? 0 : length - 1;
    if (has_bit(op, SHRINK_MASK, item)) {
        if (start < -length || start >= length)
            return qi_malformed(op, "the index %lld leaves axis %d", (long long)start, axis);
        narrow(layout, axis, start < 0 ? start + length : start, 1, 1);
        return true;
    }
    start = resolve_bound(start, length, step);
    if (qi_flat_int(op->options, END_IS_OFFSET, 1, 0))
        end += start;
    if (has_bit(op, END_MASK, item))
        end = step > 0 ? length : -length - 1;
    end = resolve_bound(end, length, step);
    int64_t distance = qi_max(step > 0 ? end - start : start - end, 0);
    narrow(layout, axis, start, qi_divide_up(distance, step > 0 ? step : -step), step);
    return true;
}

static bool prepare_strided_slice(qi_operation *op)
{
    qi_layout *layout = whole(op, op->inputs[0]);
    qn_shape lists[3], shape = {0};
    if (!qi_read_integers(op, op->inputs[1], &lists[0]) ||
        !qi_read_exactly(op, op->inputs[2], lists[0].rank, &lists[1]) ||
        !qi_read_exactly(op, op->inputs[3], lists[0].rank, &lists[2]))
        return false;
    int items = lists[0].rank, unnamed = layout->shape.rank, axis = 0;
    for (int item = 0; item < items; item++)
        unnamed -= !has_bit(op, ELLIPSIS_MASK, item) && !has_bit(op, NEW_AXIS_MASK, item);
    if (unnamed < 0 || items > QI_TENSOR_MAX_RANK)
        return qi_malformed(op, "it slices more axes than its input has");
    /* The axes that no item names go to the ellipsis, or else to the end. */
    for (int item = 0; item <= items; item++) {
        if (item == items || has_bit(op, ELLIPSIS_MASK, item)) {
            for (; unnamed > 0; unnamed--)
                shape.dims[shape.rank++] = layout->shape.dims[axis++];
        } else if (has_bit(op, NEW_AXIS_MASK, item)) {
            shape.dims[shape.rank++] = 1;
        } else {
            if (!slice_axis(op, layout, axis, lists, item))
                return false;
            if (!has_bit(op, SHRINK_MASK, item))
                shape.dims[shape.rank++] = layout->shape.dims[axis];
            axis++;
        }
    }
    return finish(op, shape);
}

static bool prepare_split(qi_operation *op)
{
    view *self = op->state;
    qi_layout *layout = whole(op, op->inputs[1]);
    qn_shape listed;
    int axis;
    if (!qi_read_exactly(op, op->inputs[0], 1, &listed) ||
        !qi_read_axis(op, listed.dims[0], layout->shape.rank, &axis))
        return false;
    if (layout->shape.dims[axis] % op->output_count)
        return qi_malformed(op, "axis %d does not split into %d parts", axis, op->output_count);
    layout->shape.dims[axis] /= op->output_count;
    self->step = layout->shape.dims[axis] * layout->strides[axis];
    return finish(op, layout->shape);
}

static bool prepare_shape(qi_operation *op)
{
    const qn_shape *shape = &op->inputs[0]->shape;
    qi_tensor *output = op->outputs[0];
    output->shape = QN_SHAPE(shape->rank);
    void *lengths = qi_fold_result(op, output);
    if (lengths)
        qi_convert_elements(lengths, output->dtype, shape->dims, QN_I64, (size_t)shape->rank);
    return lengths != NULL;
}

static const qi_operator ROWS[] = {
    {"RESHAPE", 17, 1, 1, sizeof(view), prepare_reshape, apply_view},
    {"SQUEEZE", 30, 1, 1, sizeof(view), prepare_squeeze, apply_view},
    {"EXPAND_DIMS", 0, 2, 1, sizeof(view), prepare_expand, apply_view},
    {"TRANSPOSE", 0, 2, 1, sizeof(view), prepare_transpose, apply_view},
    {"SPACE_TO_DEPTH", 19, 1, 1, sizeof(view), prepare_blocks, apply_view, 0},
    {"DEPTH_TO_SPACE", 94, 1, 1, sizeof(view), prepare_blocks, apply_view, 1},
    {"SLICE", 0, 3, 1, sizeof(view), prepare_slice, apply_view},
    {"STRIDED_SLICE", 32, 4, 1, sizeof(view), prepare_strided_slice, apply_view},
    {"SPLIT", 35, 2, QI_ANY_COUNT, sizeof(view), prepare_split, apply_view},
    {"SHAPE", 0, 1, 1, 0, prepare_shape},
};

const qi_operator_group qi_view_operators = {ROWS, QI_COUNT(ROWS)};
