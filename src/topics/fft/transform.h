/* The transform along one axis as a primitive, and the passes that it expands into. */
#ifndef QI_FFT_TRANSFORM_H
#define QI_FFT_TRANSFORM_H

#include "topics/common/kernels.h"

/* The parameters of qi_fft_primitive. A complex transform keeps its input's type and shape. A real
 * one goes from `length` reals to length / 2 + 1 bins, or as an inverse, back. Nothing is empty. */
typedef struct qi_fft_parameters {
    int64_t length;
    double scale; /* multiplies the plain sums */
    int64_t axis;
    int32_t inverse;
    int32_t real;
} qi_fft_parameters;

extern const qi_primitive qi_fft_primitive;

/* Applies that primitive. */
qn_array qi_fft(qn_array a, qi_fft_parameters parameters);

/* A complex transform along the middle axis of (outer, length, inner) elements in row order. */
typedef struct qi_transform {
    int64_t outer, length, inner;
    double scale;
    qn_dtype dtype; /* complex */
    int32_t inverse;
    int32_t reads_pairs, writes_pairs; /* that side holds each element as two reals */
} qi_transform;

static inline int64_t qi_transform_size(const qi_transform *transform)
{
    return transform->outer * transform->length * transform->inner;
}

/* These give a lazy result of `shape`, and `a` may have any shape of the right size. */

/* For a length without a prime factor above QI_LARGEST_RADIX. */
qn_array qi_transform_smooth(qn_array a, const qi_transform *transform, const qn_shape *shape);
/* For any length, as a convolution of a smooth one. */
qn_array qi_transform_chirp(qn_array a, const qi_transform *transform, const qn_shape *shape);

/* See fft_bins.cl. */
typedef enum qi_bin_form { QI_TO_BINS, QI_FROM_BINS, QI_MIRROR_BINS } qi_bin_form;
/* Along the last axis of `a`, for a real signal of `length`. */
qn_array qi_rearrange_bins(qn_array a, qi_bin_form form, int64_t length, double scale);

enum { QI_LARGEST_RADIX = 31 };

/* Whether `length` has no prime factor above `largest`. */
bool qi_is_smooth(int64_t length, int largest);
/* The first even length from `least` on that transforms quickly. */
int64_t qi_fast_length(int64_t least);

/* `a` cut, or padded with zeros, to `length` along an axis. */
qn_array qi_resize_axis(qn_array a, int axis, int64_t length);

/* Gradient rules; see gradient.c. */
void qi_fft_vjp(qn_context *ctx, const qi_vjp *call);

#endif
