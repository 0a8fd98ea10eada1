/* The gradient rule of conv2d, which is that of a product for each tap. */
#include "gradient/rules.h"
#include "topics/neural/window.h"

#include <quern/linalg.h>

/* What element `k` of each window reads along one of the two axes of an image. */
static qn_array under_tap(qn_array images, const qi_window *window, int side, int64_t k)
{
    int64_t stride = window->stride[side], length = (window->count[side] - 1) * stride + 1;
    int64_t first = k * window->dilation[side] - window->before[side];
    return qn_slice(qi_zero_extended(images, 1 + side, first, length), 1 + side, 0, length, stride);
}

static qn_array by_products(const void *parameters, const qn_array *inputs)
{
    const qi_window *window = parameters;
    qn_shape images = qn_shape_of(inputs[0]), filters = qn_shape_of(inputs[1]);
    int64_t depth = filters.dims[2], groups = images.dims[3] / depth;
    qn_array total = qi_nothing(inputs[0].context);
    for (int64_t i = 0; i < window->size[0]; i++) {
        qn_array rows = under_tap(inputs[0], window, 0, i);
        for (int64_t j = 0; j < window->size[1]; j++) {
            qn_array pixels =
                qn_reshape(under_tap(rows, window, 1, j), QN_SHAPE(-1, groups, depth));
            qn_array tap =
                qn_reshape(qn_index(qn_index(inputs[1], 0, i), 0, j), QN_SHAPE(depth, groups, -1));
            total = qn_add(total, qn_matmul(qn_swapaxes(pixels, 0, 1), qn_swapaxes(tap, 0, 1)));
        }
    }
    return qn_reshape(qn_swapaxes(total, 0, 1),
                      QN_SHAPE(images.dims[0], window->count[0], window->count[1], -1));
}

void qi_conv2d_vjp(qn_context *ctx, const qi_vjp *call)
{
    qi_vjp_through(ctx, call, by_products);
}
