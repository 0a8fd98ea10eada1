/* The gradient rules of the nodes that move elements. They move the cotangent back with views,
 * padding and sums, which fuse, and scatter it only where nothing else serves. */
#include "gradient/backward.h"
#include "gradient/rules.h"
#include "graph/apply.h"

#include <quern/index.h>

/* Up to this length, the places along an axis of overlapping windows are added one by one. */
enum { MOST_UNROLLED = 16 };

qn_array qi_zero_extended(qn_array a, int axis, int64_t start, int64_t length)
{
    qn_context *ctx = a.context;
    qn_shape shape = qn_shape_of(a);
    int64_t first = qi_max(start, 0), stop = qi_min(start + length, shape.dims[axis]);
    shape.dims[axis] = length;
    if (ctx->status || first >= stop || qi_shape_size(&shape) == 0)
        return qn_zeros(ctx, qn_dtype_of(a), shape);
    qn_array part = qn_slice(a, axis, first, stop, 1);
    if (stop - first == length)
        return part;
    qn_dtype dtype = qn_dtype_of(a);
    qi_node *choice[] = {
        qi_node_within(&shape, axis, first - start, stop - first),
        qi_node_shift(qi_read(ctx, part), (qi_shift){first - start, axis, QI_MASKED}, length),
        qi_node_constant(qi_scalar_int(0), dtype)};
    return qi_wrap(ctx, qi_node_op(&qi_ops[QI_WHERE], dtype, &shape, choice));
}

qn_array qi_added_at(const qn_shape *shape, qn_array positions, qn_array values)
{
    qn_array sums = qn_zeros(values.context, qi_computed_as(qn_dtype_of(values)),
                             QN_SHAPE(qi_shape_size(shape)));
    qn_add_at(sums, positions, values);
    return qn_reshape(sums, *shape);
}

void qi_gather_vjp(qn_context *ctx, const qi_node *node, const qi_vjp *call)
{
    (void)ctx;
    call->gradients[0] =
        qi_added_at(&qi_node_input(node, 0)->layout.shape, call->inputs[1], call->cotangents[0]);
}

static qn_array viewed(qn_array a, const qi_layout *layout)
{
    return qi_wrap(a.context, qi_node_view(qi_read(a.context, a), layout));
}

/* `base` with `value` written at the positions of `layout`. */
static qn_array updated(qn_array base, qn_array value, const qi_layout *layout)
{
    qn_context *ctx = base.context;
    qi_node *node = qi_read(ctx, base);
    if (node && node->kind == QI_NODE_SCALAR)
        node = qi_node_copy(node);
    return qi_wrap(ctx, qi_node_update(node, qi_read(ctx, value), layout, false));
}

/* Changes a view and its cotangent alike, until the strides are positive and descending. */
static qn_array straighten(qn_array cotangent, qi_layout *layout)
{
    qn_axes repeated = {.flags = QN_AXES_LISTED};
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        if (layout->strides[axis] == 0 && layout->shape.dims[axis] > 1) {
            repeated.axis[repeated.count++] = axis;
            layout->shape.dims[axis] = 1;
        }
    }
    if (repeated.count)
        cotangent = qn_sum_axes(cotangent, repeated);
    qi_layout from;
    qi_layout_dense(&from, &layout->shape);
    qi_layout to = {.offset = layout->offset}, order = {0};
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int64_t length = layout->shape.dims[axis], stride = layout->strides[axis];
        if (length == 1)
            continue;
        if (stride < 0) {
            to.offset += stride * (length - 1);
            order.offset += from.strides[axis] * (length - 1);
            stride = -stride;
            from.strides[axis] = -from.strides[axis];
        }
        int at = to.shape.rank++;
        for (; at > 0 && to.strides[at - 1] < stride; at--) {
            to.shape.dims[at] = to.shape.dims[at - 1];
            to.strides[at] = to.strides[at - 1];
            order.strides[at] = order.strides[at - 1];
        }
        to.shape.dims[at] = length;
        to.strides[at] = stride;
        order.strides[at] = from.strides[axis];
    }
    order.shape = to.shape;
    *layout = to;
    return viewed(cotangent, &order);
}

/* Finds a shape in row order, of at least `size` elements, in which a straight layout is a block,
 * and the block's corner. A last stride above 1 adds an axis, along which the block is 1 long. */
static bool find_block(const qi_layout *layout, int64_t size, qn_shape *whole, qn_shape *block,
                       int64_t *corner)
{
    qi_layout l = *layout;
    if (l.shape.rank == 0 || l.strides[l.shape.rank - 1] > 1) {
        if (l.shape.rank == QN_MAX_RANK)
            return false;
        l.shape.dims[l.shape.rank] = 1;
        l.strides[l.shape.rank++] = 1;
    }
    *whole = *block = l.shape;
    for (int axis = 0; axis < l.shape.rank; axis++) {
        if (axis > 0 && l.strides[axis - 1] % l.strides[axis])
            return false;
        whole->dims[axis] = qi_divide_up(axis ? l.strides[axis - 1] : size, l.strides[axis]);
        corner[axis] = l.offset / l.strides[axis];
        l.offset %= l.strides[axis];
        if (corner[axis] + l.shape.dims[axis] > whole->dims[axis])
            return false;
    }
    return true;
}

/* The shortest axis of a straight layout that may make it name a position twice, or -1. */
static int overlapping_axis(const qi_layout *layout)
{
    const int64_t *dims = layout->shape.dims;
    int64_t reach = 0;
    for (int axis = layout->shape.rank - 1; axis >= 0; axis--) {
        if (layout->strides[axis] <= reach)
            return dims[axis] < dims[axis + 1] ? axis : axis + 1;
        reach += layout->strides[axis] * (dims[axis] - 1);
    }
    return -1;
}

/* Zeros of `shape`, with the cotangent added at the positions of a straight layout. */
static qn_array embed(qn_array cotangent, const qi_layout *layout, const qn_shape *shape)
{
    qn_context *ctx = cotangent.context;
    int64_t size = qi_shape_size(shape), corner[QN_MAX_RANK];
    qn_shape whole, block;
    if (find_block(layout, size, &whole, &block, corner)) {
        cotangent = qn_reshape(cotangent, block);
        for (int axis = 0; axis < whole.rank; axis++)
            cotangent = qi_zero_extended(cotangent, axis, -corner[axis], whole.dims[axis]);
        qi_layout first;
        qi_layout_dense(&first, shape);
        return viewed(cotangent, &first);
    }
    int axis = overlapping_axis(layout);
    if (axis < 0)
        return updated(qn_zeros(ctx, qn_dtype_of(cotangent), *shape), cotangent, layout);
    if (layout->shape.dims[axis] > MOST_UNROLLED) {
        qi_node *positions = qi_node_position(size > INT32_MAX ? QN_I64 : QN_I32, shape);
        return qi_added_at(shape, qi_wrap(ctx, qi_node_view(positions, layout)), cotangent);
    }
    qn_array total = qi_no_array(ctx);
    for (int64_t i = 0; i < layout->shape.dims[axis]; i++) {
        qi_layout rest = *layout;
        rest.offset += i * layout->strides[axis];
        qi_layout_remove_axis(&rest, axis);
        qn_array term = embed(qn_index(cotangent, axis, i), &rest, shape);
        total = i ? qn_add(total, term) : term;
    }
    return total;
}

void qi_view_vjp(qn_context *ctx, const qi_node *node, const qi_vjp *call)
{
    const qn_shape *shape = &qi_node_input(node, 0)->layout.shape;
    qi_layout layout = node->layout;
    if (node->size == 0) {
        call->gradients[0] = qi_nothing(ctx);
        return;
    }
    qn_array cotangent = straighten(call->cotangents[0], &layout);
    bool is_whole = qi_layout_is_dense(&layout) && qn_size(cotangent) == qi_shape_size(shape);
    call->gradients[0] =
        is_whole ? qn_reshape(cotangent, *shape) : embed(cotangent, &layout, shape);
}

/* What the `count` elements of the result from `start` on, which lie before or after the input,
 * add to the `length` elements of the input. */
static qn_array folded_back(qn_array cotangent, const qi_shift *shift, int64_t length,
                            bool is_after)
{
    int axis = shift->axis;
    int64_t edge = is_after ? shift->by + length : shift->by;
    if (shift->boundary == QI_CLAMPED) {
        int64_t count = is_after ? qn_dim(cotangent, axis) - edge : edge;
        qn_array outside = qi_zero_extended(cotangent, axis, is_after ? edge : 0, count);
        return qi_zero_extended(qn_sum_axes(outside, qn_keepdims(QN_AXES(axis))), axis,
                                is_after ? 1 - length : 0, length);
    }
    /* A reflection does not repeat the element at the edge. */
    int64_t count = length - (shift->boundary == QI_REFLECTED);
    qn_array outside = qi_zero_extended(cotangent, axis, is_after ? edge : edge - count, count);
    if (shift->boundary == QI_WRAPPED)
        return outside;
    return qi_zero_extended(qn_flip_axes(outside, QN_AXES(axis)), axis,
                            is_after ? 0 : count - length, length);
}

void qi_shift_vjp(qn_context *ctx, const qi_node *node, const qi_vjp *call)
{
    const qi_shift *shift = node->parameters;
    qn_array cotangent = call->cotangents[0];
    int64_t length = qi_node_input(node, 0)->layout.shape.dims[shift->axis];
    int64_t extent = node->layout.shape.dims[shift->axis];
    if (shift->boundary == QI_WRAPPED && extent == length) {
        qi_shift back = {-shift->by, shift->axis, QI_WRAPPED};
        call->gradients[0] = qi_wrap(ctx, qi_node_shift(qi_read(ctx, cotangent), back, length));
        return;
    }
    qn_array total = qi_zero_extended(cotangent, shift->axis, shift->by, length);
    if (shift->boundary != QI_MASKED && shift->by > 0)
        total = qn_add(total, folded_back(cotangent, shift, length, false));
    if (shift->boundary != QI_MASKED && shift->by + length < extent)
        total = qn_add(total, folded_back(cotangent, shift, length, true));
    call->gradients[0] = total;
}

void qi_update_vjp(qn_context *ctx, const qi_node *node, const qi_vjp *call)
{
    const qi_region *region = node->parameters;
    const qi_node *value = qi_node_input(node, 1);
    qi_layout layout = {value->layout.shape, region->offset};
    for (int axis = 0; axis < layout.shape.rank; axis++)
        layout.strides[axis] = region->strides[axis];
    qn_array cotangent = call->cotangents[0];
    if (call->wanted[0])
        call->gradients[0] = updated(cotangent, qn_zeros(ctx, value->dtype, layout.shape), &layout);
    if (value->dtype != node->dtype) {
        cotangent = layout.offset % 2 ? qn_imag(cotangent) : qn_real(cotangent);
        layout.offset /= 2;
        for (int axis = 0; axis < layout.shape.rank; axis++)
            layout.strides[axis] /= 2;
    }
    call->gradients[1] = viewed(cotangent, &layout);
}
