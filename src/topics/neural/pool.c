/* Pooling, as a reduction over a view of every window. */
#include "topics/algo/support.h"
#include "topics/neural/window.h"

#include <quern/elementwise.h>
#include <quern/rearrange.h>
#include <quern/reduce.h>
#include <quern/view.h>

/* The shape is (batch, rows, columns, window's rows, window's columns, channels). */
static qn_array windows_of(qn_array images, const qi_window *window, qi_reducer_id reducer)
{
    qn_context *ctx = images.context;
    if (ctx->status)
        return qi_no_array(ctx);
    int64_t widths[8] = {0};
    bool is_padded = false;
    for (int axis = 0; axis < 2; axis++) {
        int64_t end = (window->count[axis] - 1) * window->stride[axis] +
                      (window->size[axis] - 1) * window->dilation[axis] + 1;
        widths[2 + 2 * axis] = window->before[axis];
        widths[3 + 2 * axis] = qi_max(end - window->before[axis] - qn_dim(images, 1 + axis), 0);
        is_padded |= widths[2 + 2 * axis] || widths[3 + 2 * axis];
    }
    if (is_padded) {
        qi_scalar neutral = qi_reducer_identity(&qi_reducers[reducer], qn_dtype_of(images),
                                                ctx->device.info.features);
        images = qn_pad_constant(images, widths, 8, qi_wrap(ctx, qi_node_scalar(neutral, NULL)));
    }
    qn_shape shape = qn_shape_of(images);
    int64_t channels = shape.dims[3], pitch = shape.dims[2] * channels;
    const qi_layout layout = {QN_SHAPE(shape.dims[0], window->count[0], window->count[1],
                                       window->size[0], window->size[1], channels),
                              .strides = {shape.dims[1] * pitch, window->stride[0] * pitch,
                                          window->stride[1] * channels, window->dilation[0] * pitch,
                                          window->dilation[1] * channels, 1}};
    qn_dtype dtype = qn_dtype_of(images);
    if (ctx->status || !qi_check_new(ctx, &dtype, &layout.shape))
        return qi_no_array(ctx);
    return qi_wrap(ctx, qi_node_view(qi_read(ctx, images), &layout));
}

qn_array qi_window_max(qn_array images, const qi_window *window)
{
    return qn_max_axes(windows_of(images, window, QI_REDUCE_MAX), QN_AXES(3, 4));
}

qn_array qi_window_sum(qn_array images, const qi_window *window)
{
    return qn_sum_axes(windows_of(images, window, QI_REDUCE_SUM), QN_AXES(3, 4));
}

/* How many elements of each window along `axis` lie before the coordinate `limit`. */
static qn_array elements_before(qn_context *ctx, const qi_window *window, int axis, int64_t limit)
{
    qn_shape shape = axis ? QN_SHAPE(window->count[1], 1) : QN_SHAPE(window->count[0], 1, 1);
    int64_t dilation = window->dilation[axis];
    qn_array starts =
        qn_multiply(qi_own_places(ctx, QN_I32, shape), qn_scalar_int(ctx, window->stride[axis]));
    qn_array count =
        qn_subtract(qn_scalar_int(ctx, limit + window->before[axis] + dilation - 1), starts);
    if (dilation > 1)
        count = qn_floor_divide(count, qn_scalar_int(ctx, dilation));
    return qn_clip(count, qn_scalar_int(ctx, 0), qn_scalar_int(ctx, window->size[axis]));
}

qn_array qi_window_population(qn_array images, const qi_window *window)
{
    qn_context *ctx = images.context;
    qn_array sides[2];
    for (int axis = 0; axis < 2; axis++) {
        qn_array before_end = elements_before(ctx, window, axis, qn_dim(images, 1 + axis));
        sides[axis] = qn_subtract(before_end, elements_before(ctx, window, axis, 0));
    }
    return qn_multiply(sides[0], sides[1]);
}

/* Whether the window that starts at `start` has an element from 0 up to `length`. */
static bool meets_image(const qi_window *window, int axis, int64_t start, int64_t length)
{
    int64_t skipped = qi_divide_up(qi_max(-start, 0), window->dilation[axis]);
    return skipped < window->size[axis] && start + skipped * window->dilation[axis] < length;
}

static bool check_populated(qn_context *ctx, const qi_window *window, const int64_t image[2])
{
    for (int axis = 0; axis < 2; axis++) {
        for (int64_t i = 0; i < window->count[axis]; i++) {
            int64_t start = i * window->stride[axis] - window->before[axis];
            if (!meets_image(window, axis, start, image[axis]))
                return qi_fail(ctx, QN_ERROR_SHAPE,
                               "window %lld along the %s holds only padding; pad less",
                               (long long)i, axis ? "columns" : "rows");
        }
    }
    if (window->size[0] * window->size[1] > INT32_MAX)
        return qi_fail(ctx, QN_ERROR_LIMIT, "a window may hold at most %d elements", INT32_MAX);
    return true;
}

static qn_array average(qn_array images, const qi_window *window)
{
    qn_dtype dtype = qn_dtype_of(images);
    if (!qi_is_float(dtype))
        dtype = qi_fit(images.context, QN_F64);
    qn_dtype summed = qi_computed_as(dtype);
    qn_array sums = qi_window_sum(qn_astype(images, summed), window);
    qn_array counts = qn_astype(qi_window_population(images, window), summed);
    return qn_astype(qn_divide(sums, counts), dtype);
}

static qn_array pool(const char *operation, qn_array images, const int64_t size[2],
                     const qn_window_options *theirs,
                     qn_array (*reduce)(qn_array, const qi_window *))
{
    qn_context *ctx = images.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    qn_array batch = qi_as_batch(images);
    qn_shape shape = qn_shape_of(batch);
    qn_window_options options;
    qi_window window;
    qi_error error;
    if (ctx->status || !qi_window_options_read(ctx, &options, theirs, size))
        return qi_end(&call, qi_no_array(ctx));
    if (options.groups != 1)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "pooling keeps channels apart, and takes no `groups`");
    else if (!qi_window_place(&window, shape.dims + 1, size, &options, &error))
        qi_raise(ctx, error.status, "%s", error.message);
    else if (check_populated(ctx, &window, shape.dims + 1))
        return qi_end(&call, qi_like_images(reduce(batch, &window), images));
    return qi_end(&call, qi_no_array(ctx));
}

qn_array qn_max_pool2d(qn_array images, int64_t rows, int64_t columns,
                       const qn_window_options *options)
{
    return pool(__func__, images, (const int64_t[]){rows, columns}, options, qi_window_max);
}

qn_array qn_avg_pool2d(qn_array images, int64_t rows, int64_t columns,
                       const qn_window_options *options)
{
    return pool(__func__, images, (const int64_t[]){rows, columns}, options, average);
}
