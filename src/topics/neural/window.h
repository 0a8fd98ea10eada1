/* How a window moves over a batch of images, for convolution and pooling. */
#ifndef QI_NEURAL_WINDOW_H
#define QI_NEURAL_WINDOW_H

#include "array/array.h"

#include <quern/neural.h>

/* The longest side of a padded image, so that kernels hold coordinates in an int. */
#define QI_MAX_SIDE ((int64_t)1 << 30)

/* Pairs are (rows, columns). Element k of window i lies at i * stride + k * dilation - before. */
typedef struct qi_window {
    int64_t size[2], stride[2], dilation[2];
    int64_t before[2];
    int64_t count[2]; /* of windows, which is the size of the result */
} qi_window;

/* Places windows of `size` on an image with the sides `image`. Strides and dilations in `options`
 * must have been given their defaults. Needs no device. */
bool qi_window_place(qi_window *window, const int64_t image[2], const int64_t size[2],
                     const qn_window_options *options, qi_error *error);

/* Reads a caller's options, which may be NULL, and gives `stride` to those that are left out. */
bool qi_window_options_read(qn_context *ctx, qn_window_options *ours,
                            const qn_window_options *theirs, const int64_t stride[2]);

/* A caller's images with an axis for the batch, or an error. */
qn_array qi_as_batch(qn_array images);
/* A result without that axis, if the caller's images had none. */
qn_array qi_like_images(qn_array result, qn_array images);

/* The rest take a batch of images and windows that were placed on it, and check nothing. */

/* Filters have the shape `taps`, as for qn_conv2d. Images of 8 bits have `zero_point` taken off
 * before the padding is added, and need filters from qi_pack_filters; their sums are exact, in
 * int32. Any other images have the type of the filters: float32, float64, or an integer of 32 bits
 * or more. */
qn_array qi_convolve(qn_array images, qn_array filters, const qn_shape *taps,
                     const qi_window *window, int32_t zero_point);
/* Takes float32 filters that hold whole numbers of at most 255 in size, and gives them in the form
 * in which the device multiplies bytes fastest. On most devices that is as they are.
 * `fit_int8` promises that all are from -128 to 127. */
qn_array qi_pack_filters(qn_array filters, int64_t groups, bool fit_int8);

qn_array qi_window_max(qn_array images, const qi_window *window);
qn_array qi_window_sum(qn_array images, const qi_window *window);
/* How many elements of each window lie in the image: int32 that broadcasts against those two. */
qn_array qi_window_population(qn_array images, const qi_window *window);

/* The parameters of the primitive start with its qi_window. */
void qi_conv2d_vjp(qn_context *ctx, const qi_vjp *call);

#endif
