/* Sums of exponentials, with the greatest exponent taken out. */
#include "array/array.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/gradient.h>
#include <quern/reduce.h>
#include <quern/view.h>

static qn_dtype float_type(qn_array a)
{
    return qi_is_inexact(qn_dtype_of(a)) ? qn_dtype_of(a) : qi_fit(a.context, QN_F64);
}

/* The greatest real part, with its axes kept. No result depends on it, so it has no gradient. */
static qn_array top_of(qn_array a, qn_axes axes)
{
    axes = qn_keepdims(axes);
    return qn_stop_gradient((qn_size(a) ? qn_max_axes : qn_sum_axes)(qn_real(a), axes));
}

/* The same where it is finite, and 0 elsewhere, since inf - inf would be NaN. */
static qn_array finite_top_of(qn_array a, qn_axes axes)
{
    qn_array top = top_of(a, axes);
    return qn_where(qn_isfinite(top), top, qi_literal(a.context, qi_scalar_int(0)));
}

/* log(sum(exp(shifted))), for exponents whose greatest is 0. The 1 that this gives is kept apart,
 * so that terms below its last bit still count. */
static qn_array log_sum(qn_array shifted, qn_axes axes)
{
    qn_context *ctx = shifted.context;
    qn_array is_top = qn_equal(shifted, qi_literal(ctx, qi_scalar_int(0)));
    qn_array ones = qn_astype(is_top, qn_dtype_of(shifted));
    qn_array rest = qn_sum_axes(qn_subtract(qn_exp(shifted), ones), axes);
    if (qi_is_complex(qn_dtype_of(shifted)))
        return qn_log(qn_add(rest, qn_sum_axes(ones, axes)));
    qn_array ties = qn_subtract(qn_sum_axes(ones, axes), qi_literal(ctx, qi_scalar_int(1)));
    return qn_log1p(qn_add(rest, ties));
}

static qn_array restored(qn_array logarithm, qn_array top, qn_dtype dtype)
{
    return qn_astype(qn_add(logarithm, qn_reshape(top, qn_shape_of(logarithm))), dtype);
}

qn_array qn_logsumexp(qn_array a, qn_axes axes)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    qn_dtype dtype = float_type(a);
    a = qn_astype(a, qi_computed_as(dtype));
    qn_array top = finite_top_of(a, axes);
    return qi_end(&call, restored(log_sum(qn_subtract(a, top), axes), top, dtype));
}

qn_array qn_logsumexp_weighted(qn_array a, qn_array weights, qn_axes axes, qn_array *sign)
{
    qn_context *ctx = qi_either_context(a, weights);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, weights)) {
        qi_end_list(ctx, NULL, sign, 1);
        return qi_no_array(ctx);
    }
    qn_dtype dtype = float_type(qn_multiply(a, weights));
    a = qn_astype(a, qi_computed_as(dtype));
    qn_array nothing = qn_scalar(ctx, -INFINITY);
    qn_array top = finite_top_of(qn_where(weights, a, nothing), axes);
    /* A weight of 0 has a gradient too, so its term goes only where that would give NaN. */
    qn_array terms = qn_exp(qn_subtract(a, top));
    terms = qn_where(qn_logical_or(weights, qn_isfinite(terms)), terms, qn_scalar_int(ctx, 0));
    qn_array sum = qn_sum_axes(qn_multiply(weights, terms), axes), results[2];
    results[0] =
        restored(qn_log(sign ? qn_abs(sum) : sum), top, sign ? qi_types[dtype].component : dtype);
    results[1] = sign ? qn_astype(qn_sign(sum), dtype) : qi_no_array(ctx);
    qi_end_list(ctx, &call, results, sign ? 2 : 1);
    if (sign)
        *sign = results[1];
    return results[0];
}

qn_array qn_softmax(qn_array a, qn_axes axes)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    qn_dtype dtype = float_type(a);
    a = qn_astype(a, qi_computed_as(dtype));
    qn_array terms = qn_exp(qn_subtract(a, top_of(a, axes)));
    return qi_end(&call, qn_astype(qn_divide(terms, qn_sum_axes(terms, qn_keepdims(axes))), dtype));
}

qn_array qn_log_softmax(qn_array a, qn_axes axes)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    qn_dtype dtype = float_type(a);
    a = qn_astype(a, qi_computed_as(dtype));
    qn_array shifted = qn_subtract(a, finite_top_of(a, axes));
    return qi_end(&call,
                  qn_astype(qn_subtract(shifted, log_sum(shifted, qn_keepdims(axes))), dtype));
}
