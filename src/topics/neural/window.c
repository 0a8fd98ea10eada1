/* Checks the options of convolution and pooling, and places their windows. */
#include "topics/neural/window.h"

#include <quern/view.h>

static const char *const AXES[] = {"rows", "columns"};

static bool check_range(const char *name, int64_t value, int64_t least, qi_error *error)
{
    if (value >= least && value <= QI_MAX_SIDE)
        return true;
    return qi_error_set(error, QN_ERROR_ARGUMENT, "%s must be from %lld to %lld, not %lld", name,
                        (long long)least, (long long)QI_MAX_SIDE, (long long)value);
}

static bool place_axis(qi_window *window, int axis, int64_t length, const int64_t pads[2],
                       qn_padding padding, qi_error *error)
{
    int64_t stride = window->stride[axis];
    int64_t span = (window->size[axis] - 1) * window->dilation[axis] + 1;
    int64_t padded = length + pads[0] + pads[1];
    window->before[axis] = pads[0];
    if (padding == QN_PADDING_SAME) {
        padded = qi_max(length, qi_max(qi_divide_up(length, stride) - 1, 0) * stride + span);
        window->before[axis] = (padded - length) / 2;
    }
    if (padded > QI_MAX_SIDE)
        return qi_error_set(error, QN_ERROR_LIMIT,
                            "the padded image has %lld %s; the limit is %lld", (long long)padded,
                            AXES[axis], (long long)QI_MAX_SIDE);
    if (span > padded)
        return qi_error_set(error, QN_ERROR_SHAPE,
                            "the window spans %lld %s, but the padded image has only %lld",
                            (long long)span, AXES[axis], (long long)padded);
    if (padding == QN_PADDING_SAME)
        window->count[axis] = qi_divide_up(length, stride);
    else
        window->count[axis] = (padded - span) / stride + 1;
    return true;
}

bool qi_window_place(qi_window *window, const int64_t image[2], const int64_t size[2],
                     const qn_window_options *options, qi_error *error)
{
    if (options->padding != QN_PADDING_EXPLICIT && options->padding != QN_PADDING_SAME)
        return qi_error_set(error, QN_ERROR_ARGUMENT, "%d is no qn_padding", (int)options->padding);
    for (int side = 0; side < 4; side++) {
        if (!check_range("the padding", options->pads[side], 0, error))
            return false;
        if (options->pads[side] && options->padding == QN_PADDING_SAME)
            return qi_error_set(error, QN_ERROR_ARGUMENT,
                                "QN_PADDING_SAME chooses the padding, so leave `pads` at zero");
    }
    for (int axis = 0; axis < 2; axis++) {
        window->size[axis] = size[axis];
        window->stride[axis] = options->stride[axis];
        window->dilation[axis] = options->dilation[axis];
        if (!check_range("a side of the window", size[axis], 1, error) ||
            !check_range("the stride", options->stride[axis], 1, error) ||
            !check_range("the dilation", options->dilation[axis], 1, error))
            return false;
        const int64_t *pads = axis ? options->pads + 2 : options->pads;
        if (!place_axis(window, axis, image[axis], pads, options->padding, error))
            return false;
    }
    return true;
}

bool qi_window_options_read(qn_context *ctx, qn_window_options *ours,
                            const qn_window_options *theirs, const int64_t stride[2])
{
    if (!qi_read_options(ctx, ours, sizeof *ours, theirs))
        return false;
    for (int axis = 0; axis < 2; axis++) {
        if (!ours->stride[axis])
            ours->stride[axis] = stride[axis];
        if (!ours->dilation[axis])
            ours->dilation[axis] = 1;
    }
    if (!ours->groups)
        ours->groups = 1;
    return true;
}

qn_array qi_as_batch(qn_array images)
{
    qn_context *ctx = images.context;
    qn_shape shape = qn_shape_of(images);
    if (shape.rank != 3 && shape.rank != 4)
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "images have the shape (batch, rows, columns, channels) or (rows, columns, "
                 "channels), not %s",
                 qi_shape_show(&shape).text);
    if (qi_is_complex(qn_dtype_of(images)))
        qi_raise(ctx, QN_ERROR_TYPE, "images must be real, not %s",
                 qn_dtype_name(qn_dtype_of(images)));
    return shape.rank == 3 ? qn_expand_dims(images, 0) : images;
}

qn_array qi_like_images(qn_array result, qn_array images)
{
    return qn_ndim(images) == 3 ? qn_index(result, 0, 0) : result;
}
