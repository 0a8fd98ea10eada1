/* The frequencies of a transform's bins, and the order that has frequency 0 in the middle. */
#include "array/array.h"

#include <quern/elementwise.h>
#include <quern/fft.h>
#include <quern/view.h>

/* `count` integers from `first` on; those from `turn` on are `length` less. */
static qn_array wrapping_count(qn_context *ctx, qn_dtype index, int64_t first, int64_t count,
                               int64_t turn, int64_t length)
{
    qn_array counted = qn_arange_int(ctx, index, first, first + count, 1);
    return qn_where(qn_less(counted, qn_scalar_int(ctx, turn)), counted,
                    qn_subtract(counted, qn_scalar_int(ctx, length)));
}

static qn_dtype index_for(int64_t size)
{
    return size > INT32_MAX / 2 ? QN_I64 : QN_I32;
}

static qn_array shift(const char *operation, qn_array a, qn_axes axes, bool back)
{
    qn_context *ctx = a.context;
    qi_compound call;
    uint32_t mask;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    qn_shape shape = qn_shape_of(a);
    int64_t size = qi_shape_size(&shape);
    if (ctx->status || !qi_check_axes(ctx, &axes, shape.rank, &mask) || !mask || !size)
        return qi_end(&call, qn_copy(a));
    qn_array places = qi_no_array(ctx);
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t length = shape.dims[axis], first = mask >> axis & 1 ? (length + !back) / 2 : 0;
        qn_array along = wrapping_count(ctx, index_for(size), first, length, length, length);
        places = axis == 0
                     ? along
                     : qn_add(qn_multiply(qn_expand_dims(places, -1), qn_scalar_int(ctx, length)),
                              along);
    }
    qi_node *source = qi_read(ctx, a);
    return qi_end(&call, qi_wrap(ctx, qi_node_gather(source, qi_read(ctx, places))));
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
    qn_array bins = wrapping_count(ctx, index_for(length), 0, is_real ? length / 2 + 1 : length,
                                   is_real ? length : (length + 1) / 2, length);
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
