/* Arithmetic on shapes, axes and layouts. */
#include "base/shape.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

qn_shape qn_shape_from(int rank, const int64_t *dims)
{
    qn_shape shape = {.rank = dims || rank == 0 ? rank : -1};
    for (int i = 0; i < shape.rank && i < QN_MAX_RANK; i++)
        shape.dims[i] = dims[i];
    return shape;
}

qn_axes qn_axes_from(int count, const int64_t *list)
{
    qn_axes axes = {.count = list || count == 0 ? count : -1, .flags = QN_AXES_LISTED};
    for (int i = 0; i < axes.count && i < QN_MAX_RANK; i++)
        axes.axis[i] = list[i] < INT32_MIN || list[i] > INT32_MAX ? INT32_MAX : (int32_t)list[i];
    return axes;
}

qn_axes qn_every_axis(void)
{
    return (qn_axes){0};
}

qn_axes qn_keepdims(qn_axes axes)
{
    axes.flags |= QN_AXES_KEEPDIMS;
    return axes;
}

bool qi_shape_check(const qn_shape *shape, qi_error *error)
{
    if (shape->rank < 0 || shape->rank > QN_MAX_RANK)
        return qi_error_set(error, QN_ERROR_SHAPE, "an array has 0 to %d axes, not %d", QN_MAX_RANK,
                            shape->rank);
    int64_t size = 1;
    for (int i = 0; i < shape->rank; i++) {
        int64_t length = shape->dims[i];
        if (length < 0)
            return qi_error_set(error, QN_ERROR_SHAPE, "shape %s has a negative length",
                                qi_shape_show(shape).text);
        if (length && (__builtin_mul_overflow(size, length, &size) || size > QI_MAX_SIZE))
            return qi_error_set(error, QN_ERROR_SHAPE, "shape %s has more than 2^58 elements",
                                qi_shape_show(shape).text);
    }
    return true;
}

int64_t qi_shape_size(const qn_shape *shape)
{
    int64_t size = 1;
    for (int i = 0; i < shape->rank; i++)
        size *= shape->dims[i];
    return size;
}

qn_shape qi_shape_with_matrix(qn_shape batch, int64_t rows, int64_t columns)
{
    batch.dims[batch.rank++] = rows;
    batch.dims[batch.rank++] = columns;
    return batch;
}

bool qi_shape_equal(const qn_shape *a, const qn_shape *b)
{
    bool equal = a->rank == b->rank;
    for (int i = 0; equal && i < a->rank; i++)
        equal = a->dims[i] == b->dims[i];
    return equal;
}

static int64_t length_from_end(const qn_shape *shape, int back)
{
    return back <= shape->rank ? shape->dims[shape->rank - back] : 1;
}

bool qi_shape_broadcast(qn_shape *shape, const qn_shape *other)
{
    qn_shape result = {.rank = shape->rank > other->rank ? shape->rank : other->rank};
    for (int back = 1; back <= result.rank; back++) {
        int64_t a = length_from_end(shape, back), b = length_from_end(other, back);
        if (a != b && a != 1 && b != 1)
            return false;
        result.dims[result.rank - back] = a == 1 ? b : a;
    }
    *shape = result;
    return true;
}

qn_shape qi_shape_reduce(const qn_shape *shape, uint32_t mask, bool keep)
{
    qn_shape result = {0};
    for (int i = 0; i < shape->rank; i++) {
        if (!(mask >> i & 1))
            result.dims[result.rank++] = shape->dims[i];
        else if (keep)
            result.dims[result.rank++] = 1;
    }
    return result;
}

qi_shape_text qi_shape_show(const qn_shape *shape)
{
    qi_shape_text out = {"("};
    size_t length = 1;
    for (int i = 0; i < shape->rank && i < QN_MAX_RANK; i++)
        length += (size_t)qi_print(out.text + length, sizeof out.text - length, "%s%" PRId64,
                                   i ? ", " : "", shape->dims[i]);
    qi_print(out.text + length, sizeof out.text - length, shape->rank == 1 ? ",)" : ")");
    return out;
}

bool qi_axis_resolve(int *axis, int rank, qi_error *error)
{
    if (*axis < -rank || *axis >= rank)
        return qi_error_set(error, QN_ERROR_SHAPE, "axis %d is out of range for an array of %d %s",
                            *axis, rank, rank == 1 ? "axis" : "axes");
    if (*axis < 0)
        *axis += rank;
    return true;
}

bool qi_axes_resolve(const qn_axes *axes, int rank, uint32_t *mask, qi_error *error)
{
    *mask = axes->count == 0 && !(axes->flags & QN_AXES_LISTED) ? (1U << rank) - 1 : 0;
    if (axes->count < 0 || axes->count > QN_MAX_RANK)
        return qi_error_set(error, QN_ERROR_SHAPE, "a list has 0 to %d axes, not %d", QN_MAX_RANK,
                            axes->count);
    for (int i = 0; i < axes->count; i++) {
        int axis = axes->axis[i];
        if (!qi_axis_resolve(&axis, rank, error))
            return false;
        if (*mask >> axis & 1)
            return qi_error_set(error, QN_ERROR_SHAPE, "axis %d is listed twice", axis);
        *mask |= 1U << axis;
    }
    return true;
}

void qi_layout_dense(qi_layout *layout, const qn_shape *shape)
{
    layout->shape = *shape;
    layout->offset = 0;
    int64_t stride = 1;
    for (int i = shape->rank - 1; i >= 0; i--) {
        layout->strides[i] = stride;
        stride *= layout->shape.dims[i] ? layout->shape.dims[i] : 1;
    }
}

bool qi_layout_is_dense(const qi_layout *layout)
{
    int64_t stride = 1;
    bool dense = true;
    for (int i = layout->shape.rank - 1; i >= 0; i--) {
        dense &= layout->shape.dims[i] == 1 || layout->strides[i] == stride;
        stride *= layout->shape.dims[i];
    }
    return dense || stride == 0;
}

bool qi_layout_repeats(const qi_layout *layout)
{
    for (int i = 0; i < layout->shape.rank; i++)
        if (layout->shape.dims[i] > 1 && layout->strides[i] == 0)
            return true;
    return false;
}

bool qi_layout_broadcast(qi_layout *layout, const qn_shape *shape)
{
    int added = shape->rank - layout->shape.rank;
    int64_t strides[QN_MAX_RANK] = {0};
    if (added < 0)
        return false;
    for (int i = 0; i < layout->shape.rank; i++) {
        if (layout->shape.dims[i] == shape->dims[added + i])
            strides[added + i] = layout->strides[i];
        else if (layout->shape.dims[i] != 1)
            return false;
    }
    layout->shape = *shape;
    memcpy(layout->strides, strides, sizeof strides);
    return true;
}

void qi_layout_simplify(qi_layout *layout)
{
    int rank = 0;
    for (int i = 0; i < layout->shape.rank; i++) {
        int64_t length = layout->shape.dims[i], stride = layout->strides[i];
        if (length == 1)
            continue;
        if (rank && layout->strides[rank - 1] == stride * length)
            length *= layout->shape.dims[--rank];
        layout->shape.dims[rank] = length;
        layout->strides[rank++] = stride;
    }
    layout->shape.rank = rank;
}

bool qi_layout_reshape(qi_layout *layout, const qn_shape *shape)
{
    qi_layout result, runs = *layout;
    qi_layout_dense(&result, shape);
    result.offset = layout->offset;
    if (qi_shape_size(shape) > 0) {
        /* The new axes must divide up the evenly spaced runs, and straddle none. */
        qi_layout_simplify(&runs);
        int run = runs.shape.rank - 1;
        for (int i = shape->rank - 1; i >= 0 && run >= 0; i--) {
            if (runs.shape.dims[run] % shape->dims[i])
                return false;
            result.strides[i] = runs.strides[run];
            runs.strides[run] *= shape->dims[i];
            runs.shape.dims[run] /= shape->dims[i];
            run -= runs.shape.dims[run] == 1;
        }
    }
    *layout = result;
    return true;
}

void qi_layout_remove_axis(qi_layout *layout, int axis)
{
    layout->shape.rank--;
    for (int i = axis; i < layout->shape.rank; i++) {
        layout->shape.dims[i] = layout->shape.dims[i + 1];
        layout->strides[i] = layout->strides[i + 1];
    }
    layout->shape.dims[layout->shape.rank] = 0;
}
