/* Arrays with slices taken out or put in, or with their length changed. */
#include "array/storage.h"
#include "topics/index/put.h"

#include <quern/elementwise.h>
#include <quern/rearrange.h>
#include <quern/reduce.h>
#include <quern/select.h>
#include <quern/sort.h>
#include <quern/view.h>

qn_array qn_resize(qn_array a, qn_shape shape)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_array zeros = qn_zeros(ctx, qi_fit(ctx, qn_dtype_of(a)), shape);
    if (qn_size(a) == 0)
        return qi_end(&call, zeros);
    qn_array places = qi_counting(ctx, qn_size(zeros), 0);
    return qi_end(&call, qn_reshape(qn_take_axis(qn_ravel(a), places, 0, QN_INDEX_WRAP), shape));
}

/* The indices, checked and counted from the start of an axis of that length. */
static qn_array from_start(qn_array indices, int64_t length)
{
    return qn_take(qi_counting(indices.context, length, 0), indices);
}

qn_array qn_delete(qn_array a, qn_array indices, int axis)
{
    qn_context *ctx = qi_either_context(a, indices);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, indices))
        return qi_no_array(ctx);
    int64_t length = qn_dim(a, axis);
    if (qn_dtype_of(indices) == QN_BOOL) {
        if (qn_ndim(indices) != 1 || qn_size(indices) != length)
            qi_raise(ctx, QN_ERROR_SHAPE, "a mask must be a vector of length %lld",
                     (long long)length);
        return qi_end(&call, qn_compress(qn_logical_not(indices), a, axis));
    }
    if (qn_size(indices) == 1) {
        qn_array kept = qi_counting(ctx, length - 1, length);
        kept = qn_add(kept, qn_greater_equal(kept, qn_ravel(from_start(indices, length))));
        return qi_end(&call, qi_take_trusted(a, kept, axis));
    }
    qn_array stays =
        qi_after_write(qn_ones(ctx, QN_BOOL, QN_SHAPE(length)), (qi_picking){&indices, 1},
                       qn_scalar_bool(ctx, false), QI_WRITE_PUT);
    return qi_end(&call, qn_compress(stays, a, axis));
}

/* `before` holds, for each new slice, the old one that it goes before. */
static qn_array interleaved(qn_array a, qn_array before, qn_array values, int axis, bool is_sorted)
{
    qn_context *ctx = a.context;
    qn_shape shape = qn_shape_of(a);
    int64_t old = shape.dims[axis], added = qn_size(before);
    shape.dims[axis] += added;
    qn_array turn =
        is_sorted ? qi_counting(ctx, added, old + added) : qn_argsort(qn_argsort(before));
    qn_array new_places = qn_add(before, turn), old_places = qi_counting(ctx, old, 0);
    old_places = qn_add(old_places, qn_searchsorted(is_sorted ? before : qn_sort(before),
                                                    old_places, QN_SIDE_RIGHT));
    qn_array result = qn_zeros(ctx, qn_dtype_of(a), shape);
    result = qi_after_write(result, (qi_picking){&old_places, 1, axis}, a, QI_WRITE_PUT);
    return qi_after_write(result, (qi_picking){&new_places, 1, axis}, values, QI_WRITE_PUT);
}

qn_array qn_insert(qn_array a, qn_array indices, qn_array values, int axis)
{
    qn_context *ctx = qi_either_context(a, values);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, indices, values))
        return qi_no_array(ctx);
    if (qn_ndim(indices) > 1)
        qi_raise(ctx, QN_ERROR_SHAPE, "the indices must be one integer or a vector");
    if (!qi_check_axis(ctx, &axis, qn_ndim(a)) || ctx->status)
        return qi_end(&call, qi_no_array(ctx));
    /* There is one more place than there are slices, so -1 is the last place but one. */
    indices = qn_dtype_of(indices) == QN_BOOL ? qn_flatnonzero(indices) : qi_as_indices(indices);
    qn_array before = from_start(qn_subtract(indices, qn_less(indices, qn_scalar_int(ctx, 0))),
                                 qn_dim(a, axis) + 1);
    bool is_one = qn_size(indices) == 1;
    if (is_one && qn_ndim(values) > 0) {
        for (int rank = qn_ndim(values); rank < qn_ndim(a); rank++)
            values = qn_expand_dims(values, 0);
        values = qn_ndim(indices) ? values : qn_moveaxis(values, 0, axis);
        before = qn_broadcast_to(before, QN_SHAPE(qn_dim(values, axis)));
    }
    return qi_end(&call, interleaved(a, qn_ravel(before), values, axis, is_one));
}

/* Whether each slice along the axis holds anything but zeros. */
static qn_array occupied(qn_array a, int axis)
{
    qn_axes others = {.flags = QN_AXES_LISTED};
    for (int i = 0; i < qn_ndim(a); i++)
        if (i != axis)
            others.axis[others.count++] = i;
    return qn_any_axes(a, others);
}

qn_array qn_trim_zeros(qn_array a, uint32_t flags, qn_axes axes)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    uint32_t mask = 0;
    qi_check_axes(ctx, &axes, qn_ndim(a), &mask);
    if (flags & ~(uint32_t)(QN_TRIM_FRONT | QN_TRIM_BACK))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the flags %#x are not all qn_trim_flags", flags);
    qn_array trimmed = qi_own_handle(a);
    for (int axis = 0; flags && axis < qn_ndim(a); axis++) {
        if (!(mask >> axis & 1))
            continue;
        qn_array places = qn_flatnonzero(occupied(a, axis));
        int64_t start = 0, stop = qn_size(places) ? qn_dim(a, axis) : 0;
        if (stop && flags & QN_TRIM_FRONT)
            start = qn_item_int(qn_index(places, 0, 0));
        if (stop && flags & QN_TRIM_BACK)
            stop = qn_item_int(qn_index(places, 0, -1)) + 1;
        trimmed = qn_slice(trimmed, axis, start, stop, 1);
    }
    return qi_end(&call, trimmed);
}

/* The places of the diagonal in row order. */
static qn_array diagonal_places(qn_array a, bool wraps)
{
    const qn_shape shape = qn_shape_of(a);
    bool fits = shape.rank >= 2;
    for (int axis = 1; shape.rank > 2 && axis < shape.rank; axis++)
        fits &= shape.dims[axis] == shape.dims[0];
    if (!fits)
        qi_raise(a.context, QN_ERROR_SHAPE,
                 "it takes a matrix, or more axes of one length, not shape %s",
                 qi_shape_show(&shape).text);
    int64_t end = qn_size(a), step = 1;
    for (int axis = 1; end && axis < shape.rank; axis++)
        step = step * shape.dims[axis] + 1;
    if (shape.rank == 2 && !wraps && shape.dims[0] > shape.dims[1])
        end = shape.dims[1] * shape.dims[1];
    return qn_arange_int(a.context, QN_DEFAULT_DTYPE, 0, end, step);
}

qn_status qn_fill_diagonal(qn_array target, qn_array values, uint32_t flags)
{
    qn_context *ctx = qi_either_context(target, values);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__)) {
        qi_invalidate(target);
        return qi_status(ctx);
    }
    if (flags & ~(uint32_t)QN_DIAGONAL_WRAP)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the flags %#x are not all qn_diagonal_flags", flags);
    qn_array places = diagonal_places(target, flags != 0);
    if (!ctx->status)
        qn_put(target, places, values);
    return qi_end_list(ctx, &call, NULL, 0);
}
