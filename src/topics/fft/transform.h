/* Transforms along one axis of a buffer, and the engines that do them. */
#ifndef QI_FFT_TRANSFORM_H
#define QI_FFT_TRANSFORM_H

#include "topics/common/kernels.h"
#include "topics/fft/butterflies.h"

/* Along the middle axis of (outer, length, inner) elements in row order. No length is 0. */
typedef struct qi_transform {
    qn_dtype dtype; /* complex */
    int64_t outer, length, inner;
    bool inverse;
    bool divides; /* by the length; only an inverse does */
} qi_transform;

static inline int64_t qi_transform_size(const qi_transform *transform)
{
    return transform->outer * transform->length * transform->inner;
}

/* The functions that give a buffer take over the reference to `input`, and reuse its memory only
 * if that was the last one. They give NULL after an error, and for a NULL input. */

/* From complex to complex, by the engine that suits the device and the size. */
qi_buffer *qi_transform_complex(qn_context *ctx, const qi_transform *transform, qi_buffer *input);
/* From `length` reals to length / 2 + 1 bins or back, for an even length and an `inner` of 1. */
qi_buffer *qi_transform_even(qn_context *ctx, const qi_transform *transform, qi_buffer *input);
/* From length / 2 + 1 bins to all `length` of them, for an `inner` of 1. */
qi_buffer *qi_mirror_bins(qn_context *ctx, const qi_transform *transform, qi_buffer *input);

/* Quern's own kernel, for a length without a prime factor above QI_LARGEST_RADIX. */
qi_buffer *qi_transform_smooth(qn_context *ctx, const qi_transform *transform, qi_buffer *input);
/* Any length, as a convolution of a smooth one. Call it inside qi_begin. */
qi_buffer *qi_transform_chirp(qn_context *ctx, const qi_transform *transform, qi_buffer *input);

/* Whether `length` has no prime factor above `largest`. */
bool qi_is_smooth(int64_t length, int largest);
/* The first even length from `least` on that transforms quickly. */
int64_t qi_fast_length(int64_t least);

/* Computes `a`, releases the handle, and gives a reference to its elements in row order. */
qi_buffer *qi_take_buffer(qn_array a);
/* `a` cut, or padded with zeros, to `length` along an axis. */
qn_array qi_resize_axis(qn_array a, int axis, int64_t length);

#endif
