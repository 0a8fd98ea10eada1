/* The public functions that select by a mask. */
#include "topics/algo/selection.h"

#include <quern/elementwise.h>
#include <quern/reduce.h>
#include <quern/select.h>
#include <quern/view.h>

static qn_array slices_where(qn_array a, qn_array mask, int axis)
{
    qi_selection selection = qi_select(mask);
    return qn_ndim(a) == 1 ? qi_selected(&selection, a)
                           : qi_gathered_slices(a, qi_selected_places(&selection), axis);
}

static qn_array masked(qn_context *ctx, qn_array a, qn_array mask)
{
    if (!qi_array_get(ctx, a) || !qi_array_get(ctx, mask))
        return qi_no_array(ctx);
    qn_shape shape = qn_shape_of(a), covered = qn_shape_of(mask);
    qn_shape leading = qn_shape_from((int)qi_min(covered.rank, shape.rank), shape.dims);
    if (qn_dtype_of(mask) != QN_BOOL)
        qi_raise(ctx, QN_ERROR_TYPE, "the mask is %s, and must be bool; compare it with 0",
                 qi_types[qn_dtype_of(mask)].name);
    else if (!qi_shape_equal(&leading, &covered))
        qi_raise(ctx, QN_ERROR_SHAPE, "a mask of shape %s does not fit the first axes of shape %s",
                 qi_shape_show(&covered).text, qi_shape_show(&shape).text);
    if (ctx->status)
        return qi_no_array(ctx);
    qn_shape joined = {shape.rank - covered.rank + 1, {qn_size(mask)}};
    for (int axis = 1; axis < qi_min(joined.rank, QN_MAX_RANK); axis++)
        joined.dims[axis] = shape.dims[covered.rank + axis - 1];
    return slices_where(qn_reshape(a, joined), mask, 0);
}

qn_array qn_masked(qn_array a, qn_array mask)
{
    qn_context *ctx = qi_either_context(a, mask);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    return qi_end(&call, masked(ctx, a, mask));
}

static qn_array compressed(qn_context *ctx, qn_array condition, qn_array a, int axis)
{
    if (!qi_array_get(ctx, a) || !qi_array_get(ctx, condition) ||
        !qi_check_axis(ctx, &axis, qn_ndim(a)))
        return qi_no_array(ctx);
    qn_shape shape = qn_shape_of(condition);
    int64_t length = qn_dim(a, axis), given = qn_size(condition);
    if (shape.rank != 1)
        qi_raise(ctx, QN_ERROR_SHAPE, "the condition has shape %s, and must be a vector",
                 qi_shape_show(&shape).text);
    if (given > length && qn_item_int(qn_any(qn_slice(condition, 0, length, QN_NONE, 1))))
        qi_raise(ctx, QN_ERROR_INDEX,
                 "the condition has %lld elements, and holds past the array's %lld",
                 (long long)given, (long long)length);
    length = qi_min(length, given);
    return slices_where(qn_slice(a, axis, 0, length, 1), qn_slice(condition, 0, 0, length, 1),
                        axis);
}

qn_array qn_compress(qn_array condition, qn_array a, int axis)
{
    qn_context *ctx = qi_either_context(a, condition);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    return qi_end(&call, compressed(ctx, condition, a, axis));
}

qn_array qn_extract(qn_array condition, qn_array a)
{
    qn_context *ctx = qi_either_context(a, condition);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    bool known = qi_array_get(ctx, a) && qi_array_get(ctx, condition);
    return qi_end(&call, known ? compressed(ctx, qn_ravel(condition), qn_ravel(a), 0) : a);
}

static qn_array nonzero_places(qn_array a)
{
    qi_selection selection = qi_select(a);
    return qi_selected_places(&selection);
}

static qn_array as_indices(qn_array places)
{
    return qn_astype(places, qi_fit(places.context, QN_I64));
}

qn_array qn_flatnonzero(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, as_indices(nonzero_places(a)));
}

static void nonzero_indices(qn_array a, qn_array *indices)
{
    qn_shape shape = qn_shape_of(a);
    qn_array rest = nonzero_places(a);
    for (int axis = shape.rank - 1; axis > 0; axis--) {
        qn_array length = qn_scalar_int(a.context, qn_size(a) ? shape.dims[axis] : 1);
        indices[axis] = as_indices(qn_remainder(rest, length));
        rest = qn_floor_divide(rest, length);
    }
    indices[0] = as_indices(rest);
}

qn_array qn_argwhere(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    qn_array indices[QN_MAX_RANK];
    int rank = qn_ndim(a);
    nonzero_indices(a, indices);
    return qi_end(&call, rank ? qn_stack(indices, (size_t)rank, 1)
                              : qn_zeros(a.context, qi_fit(a.context, QN_I64),
                                         QN_SHAPE(qn_size(indices[0]), 0)));
}

qn_status qn_nonzero(qn_array a, qn_array *indices, size_t count)
{
    qn_context *ctx = a.context;
    qn_array results[QN_MAX_RANK], *targets[QN_MAX_RANK];
    for (size_t i = 0; indices && i < count; i++)
        indices[i] = qi_no_array(ctx);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_status(ctx);
    int rank = qn_ndim(a);
    if (rank == 0)
        qi_raise(ctx, QN_ERROR_SHAPE, "a single value has no indices; reshape it to a vector");
    if (!indices || count < (size_t)rank)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the array has %d axes, but there is room for %zu results",
                 rank, indices ? count : 0);
    rank = ctx->status ? 0 : rank;
    nonzero_indices(a, results);
    for (int axis = 0; axis < rank; axis++)
        targets[axis] = &indices[axis];
    return qi_end_several(ctx, &call, results, targets, rank);
}

qn_array qn_stable_partition(qn_array a, qn_array condition, int64_t *selected)
{
    qn_context *ctx = qi_either_context(a, condition);
    qi_compound call;
    if (selected)
        *selected = 0;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (!qi_array_get(ctx, a) || !qi_array_get(ctx, condition))
        return qi_end(&call, a);
    qn_shape shape = qn_shape_of(a), other = qn_shape_of(condition);
    if (!qi_shape_equal(&shape, &other))
        qi_raise(ctx, QN_ERROR_SHAPE, "the array has shape %s, but the condition %s",
                 qi_shape_show(&shape).text, qi_shape_show(&other).text);
    if (!selected)
        return qi_end(&call, qi_partition(a, condition));
    qi_selection selection = qi_select(condition);
    qn_array result = qi_end(&call, qi_partitioned(&selection, a));
    if (!ctx->status)
        *selected = selection.count;
    return result;
}
