/* NumPy's short forms of generators, questions and reductions. */
#include "array/array.h"

#include <quern/elementwise.h>
#include <quern/reduce.h>

static qn_array powers(qn_dtype dtype, double base, qn_array exponents)
{
    qn_array result = qn_power(qn_scalar(exponents.context, base), exponents);
    return dtype ? qn_astype(result, dtype) : result;
}

qn_array qn_logspace(qn_context *ctx, qn_dtype dtype, double start, double stop, int64_t count,
                     double base)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    return qi_end(&call,
                  powers(dtype, base, qn_linspace(ctx, QN_DEFAULT_DTYPE, start, stop, count)));
}

qn_array qn_logspace_open(qn_context *ctx, qn_dtype dtype, double start, double stop, int64_t count,
                          double base)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    return qi_end(&call,
                  powers(dtype, base, qn_linspace_open(ctx, QN_DEFAULT_DTYPE, start, stop, count)));
}

qn_array qn_identity(qn_context *ctx, qn_dtype dtype, int64_t rows)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    return qi_end(&call, qn_eye(ctx, dtype, rows, rows, 0));
}

int64_t qn_len(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return 0;
    int64_t length = qn_dim(a, 0);
    qi_end(&call, qi_no_array(a.context));
    return length;
}

qn_array qn_ptp(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_ptp_axes(a, qn_every_axis()));
}

qn_array qn_ptp_axes(qn_array a, qn_axes axes)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_subtract(qn_max_axes(a, axes), qn_min_axes(a, axes)));
}

qn_array qn_array_equiv(qn_array a, qn_array b)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    qn_shape joint = qn_shape_of(a), other = qn_shape_of(b);
    if (!qi_shape_broadcast(&joint, &other))
        return qi_end(&call, qn_zeros(ctx, QN_BOOL, (qn_shape){0}));
    return qi_end(&call, qn_all(qn_equal(a, b)));
}
