/* The scans that leave NaN out, and those that start with the identity. */
#include "topics/algo/scan_forms.h"

#include <quern/elementwise.h>

qn_array qi_nan_as_identity(qn_array a, qn_combiner op)
{
    if (!qi_is_inexact(qn_dtype_of(a)))
        return a;
    return qn_where(qn_isnan(a), qn_scalar(a.context, op == QN_COMBINE_PROD), a);
}

qn_array qn_nancumsum(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_cumsum(qi_nan_as_identity(a, QN_COMBINE_SUM)));
}

qn_array qn_nancumsum_axis(qn_array a, int axis)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_cumsum_axis(qi_nan_as_identity(a, QN_COMBINE_SUM), axis));
}

qn_array qn_nancumprod(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_cumprod(qi_nan_as_identity(a, QN_COMBINE_PROD)));
}

qn_array qn_nancumprod_axis(qn_array a, int axis)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_cumprod_axis(qi_nan_as_identity(a, QN_COMBINE_PROD), axis));
}

static qn_array cumulative(qn_array a, qn_combiner op, int axis, qn_dtype dtype, uint32_t flags)
{
    qn_context *ctx = a.context;
    if (flags & ~(uint32_t)QN_CUMULATIVE_INITIAL)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the flags 0x%x are unknown", flags);
    const qn_scan_options options = {sizeof options, .dtype = dtype};
    qn_array running = qn_scan(a, op, axis, &options);
    qn_shape shape = qn_shape_of(running);
    if (!(flags & QN_CUMULATIVE_INITIAL) || ctx->status || !qi_check_axis(ctx, &axis, shape.rank))
        return running;
    shape.dims[axis] = 1;
    qn_array initial = qn_full(ctx, qn_dtype_of(running), shape, op == QN_COMBINE_PROD);
    return qn_concatenate((const qn_array[]){initial, running}, 2, axis);
}

qn_array qn_cumulative_sum(qn_array a, int axis, qn_dtype dtype, uint32_t flags)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, cumulative(a, QN_COMBINE_SUM, axis, dtype, flags));
}

qn_array qn_cumulative_prod(qn_array a, int axis, qn_dtype dtype, uint32_t flags)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, cumulative(a, QN_COMBINE_PROD, axis, dtype, flags));
}
