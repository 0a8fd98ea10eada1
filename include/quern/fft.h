/* Discrete Fourier transforms of any length, with NumPy's signs, scaling and types.
 *
 * They are lazy, and the elementwise work before and after them runs inside their kernels. float16,
 * float32 and complex64 are transformed in single precision, and the other types in double
 * precision where the device has it. The context keeps the tables of recent transforms, so
 * repeating one prepares nothing. */
#ifndef QUERN_FFT_H
#define QUERN_FFT_H

#include <quern/types.h>

/* qn_fft transforms the last axis, qn_fft2 the last two, and qn_fftn all of them. The qn_ifft
 * functions are their inverses. The results are complex. */
QN_API qn_array qn_fft(qn_array a);
QN_API qn_array qn_fft2(qn_array a);
QN_API qn_array qn_fftn(qn_array a);
QN_API qn_array qn_ifft(qn_array a);
QN_API qn_array qn_ifft2(qn_array a);
QN_API qn_array qn_ifftn(qn_array a);

/* The transforms of a real array. A last axis of length n gives only the n / 2 + 1 bins that are
 * not redundant. */
QN_API qn_array qn_rfft(qn_array a);
QN_API qn_array qn_rfft2(qn_array a);
QN_API qn_array qn_rfftn(qn_array a);
/* The inverses of the qn_rfft functions, with real results. `length` is the length of the result's
 * last axis, and 0 means 2 * (bins - 1). */
QN_API qn_array qn_irfft(qn_array a, int64_t length);
QN_API qn_array qn_irfft2(qn_array a, int64_t length);
QN_API qn_array qn_irfftn(qn_array a, int64_t length);

/* qn_hfft gives the real spectrum of a signal with Hermitian symmetry, whose first half lies along
 * the last axis of `a`. `length` is as for qn_irfft. qn_ihfft is its inverse. */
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
    /* The axes to transform. The default is the last lengths.rank axes, or all of them if there are
     * no `lengths`. A real transform halves the last one listed. */
    qn_axes axes;
    /* The length of the signal along each of `axes`. The input is cut, or padded with zeros, to
     * fit. A length of 0 keeps the default for its axis, and a rank of 0 for all. */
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

/* qn_fftshift moves frequency 0 to the middle of every axis, or of the given ones, and qn_ifftshift
 * moves it back. */
QN_API qn_array qn_fftshift(qn_array a);
QN_API qn_array qn_fftshift_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_ifftshift(qn_array a);
QN_API qn_array qn_ifftshift_axes(qn_array a, qn_axes axes);

/* The frequency of each bin of qn_fft, or of qn_rfft, for `length` samples `spacing` apart. `dtype`
 * is a float type, and QN_DEFAULT_DTYPE means the device's widest. */
QN_API qn_array qn_fftfreq(qn_context *ctx, qn_dtype dtype, int64_t length, double spacing);
QN_API qn_array qn_rfftfreq(qn_context *ctx, qn_dtype dtype, int64_t length, double spacing);

#endif
