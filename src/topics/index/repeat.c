/* Repeats arrays and their elements, mostly as a broadcast and a reshape. */
#include "topics/index/places.h"

#include <quern/elementwise.h>
#include <quern/rearrange.h>
#include <quern/reduce.h>
#include <quern/sort.h>
#include <quern/view.h>

/* Repeats runs of `run` elements `times` times each, which makes `axis` that much longer. */
static qn_array stretched(qn_array a, int axis, int64_t run, int64_t times)
{
    qn_context *ctx = a.context;
    qn_shape shape = qn_shape_of(a);
    int64_t size = qn_size(a);
    qi_error error;
    if (times < 0 || __builtin_mul_overflow(shape.dims[axis], times, &shape.dims[axis]))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "nothing can be repeated %lld times", (long long)times);
    else if (!qi_shape_check(&shape, &error))
        qi_raise(ctx, error.status, "%s", error.message);
    if (ctx->status || size == 0 || times == 0)
        return qn_zeros(ctx, qn_dtype_of(a), shape);
    qn_array runs = qn_reshape(a, QN_SHAPE(size / run, 1, run));
    return qn_reshape(qn_copy(qn_broadcast_to(runs, QN_SHAPE(size / run, times, run))), shape);
}

static int64_t size_from(qn_shape shape, int axis)
{
    int64_t size = 1;
    for (; axis < shape.rank; axis++)
        size *= shape.dims[axis];
    return size;
}

qn_array qn_tile(qn_array a, qn_shape times)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (times.rank < 0 || times.rank > QN_MAX_RANK)
        qi_raise(ctx, QN_ERROR_LIMIT, "an array has at most %d axes", QN_MAX_RANK);
    while (!ctx->status && qn_ndim(a) < times.rank)
        a = qn_expand_dims(a, 0);
    for (int i = 0; !ctx->status && i < times.rank; i++) {
        int axis = qn_ndim(a) - times.rank + i;
        if (times.dims[i] != 1)
            a = stretched(a, axis, size_from(qn_shape_of(a), axis), times.dims[i]);
    }
    return qi_end(&call, qn_copy(a));
}

static qn_array repeated(qn_array a, qn_array times, int axis)
{
    qn_context *ctx = a.context;
    const qn_shape shape = qn_shape_of(a), given = qn_shape_of(times);
    if (ctx->status || !qi_check_axis(ctx, &axis, shape.rank))
        return qi_no_array(ctx);
    if (qi_is_inexact(qn_dtype_of(times)) && qn_size(times) > 0)
        qi_raise(ctx, QN_ERROR_TYPE, "the counts must be integers; convert with astype");
    if (given.rank <= 1 && qn_size(times) == 1)
        return stretched(a, axis, size_from(shape, axis + 1), qn_item_int(times));
    if (given.rank != 1 || given.dims[0] != shape.dims[axis])
        qi_raise(ctx, QN_ERROR_SHAPE, "counts of shape %s do not fit an axis of length %lld",
                 qi_shape_show(&given).text, (long long)shape.dims[axis]);
    if (shape.dims[axis] == 0)
        return qn_copy(a);
    qn_array ends = qn_cumsum(qn_astype(times, qi_fit(ctx, QN_I64)));
    /* Negative counts show in the first, and a total that wraps in the second. */
    if (qn_item_int(qn_minimum(qn_min(times), qn_min(ends))) < 0)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the counts must not be negative, nor their sum overflow");
    qn_array places = qi_counting(ctx, qn_item_int(qn_index(ends, 0, -1)), 0);
    return qi_take_trusted(a, qn_searchsorted(ends, places, QN_SIDE_RIGHT), axis);
}

qn_array qn_repeat(qn_array a, qn_array times)
{
    qn_context *ctx = qi_either_context(a, times);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, times))
        return qi_no_array(ctx);
    return qi_end(&call, repeated(qn_ravel(a), times, 0));
}

qn_array qn_repeat_axis(qn_array a, qn_array times, int axis)
{
    qn_context *ctx = qi_either_context(a, times);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, times))
        return qi_no_array(ctx);
    return qi_end(&call, repeated(a, times, axis));
}
