/* Discrete Fourier transforms of any length, with NumPy's signs, scaling and types.
 *
 * They are lazy, and the elementwise work before and after them runs inside their kernels. float16,
 * float32 and complex64 are transformed in single precision, and the other types in double
 * precision where the device has it. The context keeps the tables of recent transforms, so
 * repeating one prepares nothing. */
#ifndef QUERN_FFT_H
#define QUERN_FFT_H

#include <quern/types.h>

/* Over the last axis, the last two, and all of them. */
QN_API qn_array qn_fft(qn_array a);
QN_API qn_array qn_fft2(qn_array a);
QN_API qn_array qn_fftn(qn_array a);
QN_API qn_array qn_ifft(qn_array a);
QN_API qn_array qn_ifft2(qn_array a);
QN_API qn_array qn_ifftn(qn_array a);

/* Of real values. A last axis of length n gives the n / 2 + 1 bins that are not redundant. */
QN_API qn_array qn_rfft(qn_array a);
QN_API qn_array qn_rfft2(qn_array a);
QN_API qn_array qn_rfftn(qn_array a);
/* Their inverses. `length` is that of the result's last axis, and 0 means 2 * (bins - 1). */
QN_API qn_array qn_irfft(qn_array a, int64_t length);
QN_API qn_array qn_irfft2(qn_array a, int64_t length);
QN_API qn_array qn_irfftn(qn_array a, int64_t length);

/* The real spectrum of a Hermitian signal, of which the last axis holds the first half; and that
 * half from the spectrum. `length` is as for qn_irfft. */
QN_API qn_array qn_hfft(qn_array a, int64_t length);
QN_API qn_array qn_ihfft(qn_array a);

/* Which direction is divided by the number of elements. */
typedef enum qn_fft_norm {
    QN_FFT_BACKWARD = 0, /* the inverse */
    QN_FFT_ORTHO = 1,    /* both, by its square root, so that the inverse is the adjoint */
    QN_FFT_FORWARD = 2
} qn_fft_norm;

/* Set `size` to sizeof(qn_fft_options); any other field left at zero takes its default. */
typedef struct qn_fft_options {
    size_t size;
    /* Default: one for each of `lengths` at the end, or else all. The last one listed is the axis
     * that a real transform halves. */
    qn_axes axes;
    /* Of the signal along each of `axes`; the input is cut, or padded with zeros, to fit. A length
     * of 0, and a rank of 0, keep the default. */
    qn_shape lengths;
    qn_fft_norm norm;
} qn_fft_options;

/* The general forms. `options` may be NULL. */
QN_API qn_array qn_fftn_with(qn_array a, const qn_fft_options *options);
QN_API qn_array qn_ifftn_with(qn_array a, const qn_fft_options *options);
QN_API qn_array qn_rfftn_with(qn_array a, const qn_fft_options *options);
QN_API qn_array qn_irfftn_with(qn_array a, const qn_fft_options *options);
QN_API qn_array qn_hfftn_with(qn_array a, const qn_fft_options *options);
QN_API qn_array qn_ihfftn_with(qn_array a, const qn_fft_options *options);

/* Moves frequency 0 to the middle of every axis, or of the given ones; and back. Lazy. */
QN_API qn_array qn_fftshift(qn_array a);
QN_API qn_array qn_fftshift_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_ifftshift(qn_array a);
QN_API qn_array qn_ifftshift_axes(qn_array a, qn_axes axes);

/* The frequency of each bin of qn_fft, or of qn_rfft, for `length` samples `spacing` apart. The
 * type is a float type, and QN_DEFAULT_DTYPE the device's widest. Lazy. */
QN_API qn_array qn_fftfreq(qn_context *ctx, qn_dtype dtype, int64_t length, double spacing);
QN_API qn_array qn_rfftfreq(qn_context *ctx, qn_dtype dtype, int64_t length, double spacing);

#endif
