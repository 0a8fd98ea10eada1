/* The frequencies of a transform's bins, and the order that has frequency 0 in the middle. */
#include "array/array.h"

#include <quern/elementwise.h>
#include <quern/fft.h>
#include <quern/rearrange.h>

static qn_array shift(const char *operation, qn_array a, qn_axes axes, bool back)
{
    qn_context *ctx = a.context;
    qi_compound call;
    uint32_t mask;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    qn_shape shape = qn_shape_of(a);
    if (ctx->status || !qi_check_axes(ctx, &axes, shape.rank, &mask) || !mask)
        return qi_end(&call, qn_copy(a));
    for (int axis = 0; axis < shape.rank; axis++)
        if (mask >> axis & 1)
            a = qn_roll_axis(a, shape.dims[axis] / (back ? -2 : 2), axis);
    return qi_end(&call, a);
}

qn_array qn_fftshift(qn_array a)
{
    return shift(__func__, a, qn_every_axis(), false);
}

qn_array qn_fftshift_axes(qn_array a, qn_axes axes)
{
    return shift(__func__, a, axes, false);
}

qn_array qn_ifftshift(qn_array a)
{
    return shift(__func__, a, qn_every_axis(), true);
}

qn_array qn_ifftshift_axes(qn_array a, qn_axes axes)
{
    return shift(__func__, a, axes, true);
}

static qn_array frequencies(qn_context *ctx, const char *operation, qn_dtype dtype, int64_t length,
                            double spacing, bool is_real)
{
    qi_compound call;
    qn_shape shape = QN_SHAPE(length);
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    if (length < 1 || spacing == 0)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "%lld samples that are %g apart have no frequencies; give at least one, and a "
                 "spacing other than 0",
                 (long long)length, spacing);
    else if (qi_check_new(ctx, &dtype, &shape) && !qi_is_float(dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "frequencies need a float type, not %s", qi_types[dtype].name);
    if (ctx->status)
        return qi_end(&call, qi_no_array(ctx));
    qn_dtype index = length > INT32_MAX ? QN_I64 : QN_I32;
    qn_array bins = qn_arange_int(ctx, index, 0, is_real ? length / 2 + 1 : length, 1);
    if (!is_real)
        bins = qn_where(qn_less(bins, qn_scalar_int(ctx, (length + 1) / 2)), bins,
                        qn_subtract(bins, qn_scalar_int(ctx, length)));
    qn_array step = qn_scalar(ctx, 1 / ((double)length * spacing));
    return qi_end(&call,
                  qn_astype(qn_multiply(qn_astype(bins, qi_computed_as(dtype)), step), dtype));
}

qn_array qn_fftfreq(qn_context *ctx, qn_dtype dtype, int64_t length, double spacing)
{
    return frequencies(ctx, __func__, dtype, length, spacing, false);
}

qn_array qn_rfftfreq(qn_context *ctx, qn_dtype dtype, int64_t length, double spacing)
{
    return frequencies(ctx, __func__, dtype, length, spacing, true);
}
