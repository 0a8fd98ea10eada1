/* Convolution over channels: the checks, and the types that its kernels work in. */
#include "topics/neural/window.h"

#include <quern/elementwise.h>
#include <quern/view.h>

static bool check_filters(qn_context *ctx, const qn_shape *images, qn_array filters, int64_t groups)
{
    qn_shape shape = qn_shape_of(filters);
    int64_t channels = images->dims[3];
    if (shape.rank != 4)
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "filters have the shape (rows, columns, channels / groups, output "
                       "channels), not %s",
                       qi_shape_show(&shape).text);
    if (qi_is_complex(qn_dtype_of(filters)))
        return qi_fail(ctx, QN_ERROR_TYPE, "filters must be real, not %s",
                       qn_dtype_name(qn_dtype_of(filters)));
    if (groups < 1 || channels % groups || shape.dims[3] % groups)
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "%lld groups do not divide %lld channels and %lld output channels",
                       (long long)groups, (long long)channels, (long long)shape.dims[3]);
    if (shape.dims[2] != channels / groups)
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "filters of shape %s take %lld channels, but the images have %lld in each "
                       "of %lld groups",
                       qi_shape_show(&shape).text, (long long)shape.dims[2],
                       (long long)(channels / groups), (long long)groups);
    if (channels > QI_MAX_SIDE || qi_shape_size(&shape) > QI_MAX_SIDE)
        return qi_fail(ctx, QN_ERROR_LIMIT, "there may be at most %lld channels and weights",
                       (long long)QI_MAX_SIDE);
    return true;
}

static bool is_byte(qn_array a)
{
    return qn_dtype_of(a) == QN_U8 || qn_dtype_of(a) == QN_I8;
}

static qn_array convolve_any(qn_array images, qn_array filters, const qi_window *window)
{
    qn_context *ctx = images.context;
    qn_dtype dtype = qn_dtype_of(qn_multiply(qn_zeros(ctx, qn_dtype_of(images), QN_SHAPE(1)),
                                             qn_zeros(ctx, qn_dtype_of(filters), QN_SHAPE(1))));
    if (ctx->status)
        return qi_no_array(ctx);
    if (!qi_is_float(dtype) && qi_types[dtype].size < 4)
        dtype = QN_I32;
    qn_shape shape =
        QN_SHAPE(qn_dim(images, 0), window->count[0], window->count[1], qn_dim(filters, 3));
    if (!qi_check_new(ctx, &dtype, &shape))
        return qi_no_array(ctx);
    if (!qn_size(images) || !qn_size(filters))
        return qn_zeros(ctx, dtype, shape);
    qn_shape taps = qn_shape_of(filters);
    if (is_byte(images) && is_byte(filters)) {
        int64_t groups = qn_dim(images, 3) / taps.dims[2];
        filters =
            qi_pack_filters(qn_astype(filters, QN_F32), groups, qn_dtype_of(filters) == QN_I8);
        return qi_convolve(images, filters, &taps, window, 0);
    }
    qn_dtype summed = qi_computed_as(dtype);
    qn_array sums =
        qi_convolve(qn_astype(images, summed), qn_astype(filters, summed), &taps, window, 0);
    return qn_astype(sums, dtype);
}

qn_array qn_conv2d(qn_array images, qn_array filters, const qn_window_options *options)
{
    qn_context *ctx = qi_either_context(images, filters);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, images, filters))
        return qi_no_array(ctx);
    qn_array batch = qi_as_batch(images);
    qn_shape shape = qn_shape_of(batch), taps = qn_shape_of(filters);
    qn_window_options ours;
    if (ctx->status || !qi_window_options_read(ctx, &ours, options, (const int64_t[]){1, 1}) ||
        !check_filters(ctx, &shape, filters, ours.groups))
        return qi_end(&call, qi_no_array(ctx));
    qi_window window;
    qi_error error;
    if (!qi_window_place(&window, shape.dims + 1, taps.dims, &ours, &error)) {
        qi_raise(ctx, error.status, "%s", error.message);
        return qi_end(&call, qi_no_array(ctx));
    }
    return qi_end(&call, qi_like_images(convolve_any(batch, filters, &window), images));
}
