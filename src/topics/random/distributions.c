/* The public functions that draw random arrays. */
#include "topics/random/draw.h"

#include <math.h>
#include <quern/elementwise.h>

typedef qn_array (*conversion)(qn_dtype dtype, qn_array high, qn_array low);

static qn_array floats(const char *operation, qi_draw draw, qn_dtype dtype, conversion convert)
{
    qn_context *ctx = draw.ctx;
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    dtype = dtype ? dtype : QN_F32;
    if (qi_draw_check(&draw, dtype) && !qi_is_float(dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "the type must be float16, float32 or float64, not %s",
                 qi_types[dtype].name);
    if (ctx->status)
        return qi_end(&call, qi_no_array(ctx));
    qn_array low = dtype == QN_F64 ? qi_draw_words(&draw, 1) : qi_no_array(ctx);
    return qi_end(&call, convert(dtype, qi_draw_words(&draw, 0), low));
}

qn_array qn_uniform(qn_context *ctx, qn_dtype dtype, qn_shape shape, qn_seed seed)
{
    return floats(__func__, (qi_draw){ctx, shape, seed, QI_FOR_UNIFORM}, dtype, qi_uniform_of);
}

qn_array qn_normal(qn_context *ctx, qn_dtype dtype, qn_shape shape, qn_seed seed)
{
    return floats(__func__, (qi_draw){ctx, shape, seed, QI_FOR_NORMAL}, dtype, qi_normal_of);
}

qn_array qn_exponential(qn_context *ctx, qn_dtype dtype, qn_shape shape, qn_seed seed)
{
    return floats(__func__, (qi_draw){ctx, shape, seed, QI_FOR_EXPONENTIAL}, dtype,
                  qi_exponential_of);
}

static double rounded(double value, qn_dtype dtype)
{
    return qi_scalar_cast(qi_scalar_real(value), dtype).real;
}

/* The value of the type that comes just before `value`, which is one too. */
static double just_below(double value, qn_dtype dtype)
{
    if (dtype != QN_F16)
        return dtype == QN_F64 ? nextafter(value, -INFINITY) : nextafterf((float)value, -INFINITY);
    uint16_t bits = qi_half_from_double(fabs(value));
    return value > 0 ? qi_half_to_double(bits - 1) : -qi_half_to_double(bits + 1);
}

qn_array qn_uniform_between(qn_context *ctx, qn_dtype dtype, qn_shape shape, double low,
                            double high, qn_seed seed)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_array values = qn_uniform(ctx, dtype, shape, seed);
    if (ctx->status || (low == 0 && high == 1))
        return qi_end(&call, values);
    dtype = qn_dtype_of(values);
    double first = rounded(low, dtype), end = rounded(high, dtype);
    if (!(first <= end) || !isfinite(rounded(end - first, dtype)))
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "the range from %g to %g must rise, and have a length that %s holds", low, high,
                 qi_types[dtype].name);
    values = qn_add(qn_multiply(values, qn_scalar(ctx, end - first)), qn_scalar(ctx, first));
    /* Rounding could reach the end. */
    return qi_end(&call, qn_fmin(values, qn_scalar(ctx, fmax(first, just_below(end, dtype)))));
}

qn_array qn_integers(qn_context *ctx, qn_dtype dtype, qn_shape shape, int64_t low, int64_t high,
                     qn_seed seed)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    const qi_draw draw = {ctx, shape, seed, QI_FOR_INTEGERS};
    dtype = dtype ? dtype : qi_fit(ctx, QN_I64);
    if (!qi_draw_check(&draw, dtype))
        return qi_end(&call, qi_no_array(ctx));
    if (qi_is_inexact(dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "the type must be an integer type or bool, not %s",
                 qi_types[dtype].name);
    else if (low >= high)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "there is no integer from %lld up to and without %lld",
                 (long long)low, (long long)high);
    else if (dtype == QN_BOOL ? low < 0 || high > 2
                              : !qi_scalar_fits(qi_scalar_int(low), dtype) ||
                                    !qi_scalar_fits(qi_scalar_int(high - 1), dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "the integers from %lld to %lld do not fit %s", (long long)low,
                 (long long)(high - 1), qi_types[dtype].name);
    if (ctx->status)
        return qi_end(&call, qi_no_array(ctx));
    /* Both the conversion and the sum wrap, which leaves the right value. */
    qn_array above = qn_astype(qi_draw_below(&draw, (uint64_t)high - (uint64_t)low), dtype);
    return qi_end(&call, qn_add(above, qn_astype(qn_scalar_int(ctx, low), dtype)));
}

qn_array qn_random_bits(qn_context *ctx, qn_dtype dtype, qn_shape shape, qn_seed seed)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    const qi_draw draw = {ctx, shape, seed, QI_FOR_UNIFORM};
    dtype = dtype ? dtype : QN_U32;
    if (qi_draw_check(&draw, dtype) && !qi_is_integer(dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "the type must be an integer type, not %s",
                 qi_types[dtype].name);
    if (ctx->status)
        return qi_end(&call, qi_no_array(ctx));
    return qi_end(&call, qn_astype(qi_types[dtype].size == 8 ? qi_draw_wide_words(&draw)
                                                             : qi_draw_words(&draw, 0),
                                   dtype));
}
