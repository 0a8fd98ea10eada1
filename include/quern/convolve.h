/* Convolution and correlation: NumPy's for vectors, and SciPy's for images.
 *
 * The result has the operands' common type. It is lazy, and fuses with the elementwise work before
 * and after it. Correlation takes the conjugate of its second operand. */
#ifndef QUERN_CONVOLVE_H
#define QUERN_CONVOLVE_H

#include <quern/types.h>

typedef enum qn_convolve_mode {
    QN_CONVOLVE_DEFAULT = 0, /* valid for qn_correlate, and full for the others */
    QN_CONVOLVE_FULL = 1,    /* wherever the two overlap */
    QN_CONVOLVE_SAME = 2,    /* the middle of that, as large as the longer vector or the image */
    QN_CONVOLVE_VALID = 3    /* where one lies wholly inside the other */
} qn_convolve_mode;

/* What lies beyond the edges of the first operand. */
typedef enum qn_boundary {
    QN_BOUNDARY_FILL = 0,
    QN_BOUNDARY_WRAP = 1,     /* c d | a b c d | a b */
    QN_BOUNDARY_SYMMETRIC = 2 /* b a | a b c d | d c */
} qn_boundary;

typedef enum qn_convolve_method {
    /* Uses the FFT where that is faster, and the operands' range makes it as accurate as the direct
     * sum. To learn the range, the host waits when the result is computed. Integers, infinities and
     * NaN are summed directly. */
    QN_CONVOLVE_AUTO = 0,
    QN_CONVOLVE_DIRECT = 1,
    /* Rounding errors are relative to the largest result, and one NaN spoils every result. It does
     * not take integers. */
    QN_CONVOLVE_FFT = 2
} qn_convolve_method;

/* Set `size` to sizeof(qn_convolve_options); any other field left at zero takes its default. */
typedef struct qn_convolve_options {
    size_t size;
    qn_convolve_mode mode;
    qn_boundary boundary;
    qn_convolve_method method;
    double fill_value; /* for QN_BOUNDARY_FILL */
} qn_convolve_options;

/* Convolves or correlates two vectors, neither of which may be empty. In the _with forms, `options`
 * may be NULL. */
QN_API qn_array qn_convolve(qn_array a, qn_array v, qn_convolve_mode mode);
QN_API qn_array qn_correlate(qn_array a, qn_array v, qn_convolve_mode mode);
QN_API qn_array qn_convolve_with(qn_array a, qn_array v, const qn_convolve_options *options);
QN_API qn_array qn_correlate_with(qn_array a, qn_array v, const qn_convolve_options *options);

/* Convolves or correlates an image with a filter of shape (rows, columns). The image has the shape
 * (rows, columns), or (rows, columns, channels), in which case each channel is filtered. */
QN_API qn_array qn_convolve2d(qn_array image, qn_array filter, qn_convolve_mode mode);
QN_API qn_array qn_correlate2d(qn_array image, qn_array filter, qn_convolve_mode mode);
QN_API qn_array qn_convolve2d_with(qn_array image, qn_array filter,
                                   const qn_convolve_options *options);
QN_API qn_array qn_correlate2d_with(qn_array image, qn_array filter,
                                    const qn_convolve_options *options);

/* SciPy's fftconvolve: convolves two arrays of equal rank over every axis, or over the given axes
 * while the others are broadcast. It always uses the FFT, so rounding errors are relative to the
 * largest result, one NaN spoils every result, and integers give floats. QN_CONVOLVE_SAME gives the
 * shape of `a`. */
QN_API qn_array qn_fftconvolve(qn_array a, qn_array b, qn_convolve_mode mode);
QN_API qn_array qn_fftconvolve_axes(qn_array a, qn_array b, qn_convolve_mode mode, qn_axes axes);

#endif
