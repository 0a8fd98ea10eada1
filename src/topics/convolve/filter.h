/* The one form that every convolution and correlation takes, and the ways to compute it. */
#ifndef QI_CONVOLVE_FILTER_H
#define QI_CONVOLVE_FILTER_H

#include "topics/common/kernels.h"

#include <quern/convolve.h>

/* The parameters of qi_filter_primitive, whose inputs are an image of (rows, columns, channels) and
 * taps of (rows, columns). result[y, x, c] is the sum over i and j of taps[i, j] *
 * image[origin[0] + y + i, origin[1] + x + j, c]. Nothing is empty, and both inputs have one type:
 * a float or complex one of at least 32 bits, uint32 or uint64. */
typedef struct qi_filter_parameters {
    int64_t origin[2];
    int64_t size[2]; /* of the result */
    double fill;
    int32_t boundary; /* a qn_boundary */
    int32_t method;   /* a qn_convolve_method */
    int32_t flipped;  /* the taps are stored back to front, as a convolution's are */
    /* The terms outside the image are left out, which differs from a fill of 0 for an infinite tap.
     */
    int32_t skips;
} qi_filter_parameters;

/* The second one is for QN_CONVOLVE_AUTO where that has to look at the values. */
extern const qi_primitive qi_filter_primitive, qi_checked_filter_primitive;

typedef struct qi_filter {
    qn_array image, taps;
    qi_filter_parameters is;
} qi_filter;

/* Applies one of the primitives. */
qn_array qi_filtered(const qi_filter *filter);

/* The kernels, as lazy results: the direct sums, and the part of the extended image that starts at
 * the filter's origin and has its size. */
qn_array qi_filter_directly(const qi_filter *filter);
qn_array qi_extend_image(const qi_filter *filter);

/* The method is QN_CONVOLVE_DIRECT, or for a float or complex type
 * QN_CONVOLVE_FFT. */
qn_array qi_filter_run(const qi_filter *filter, qn_convolve_method method);
/* What QN_CONVOLVE_AUTO does. It waits for the device where transforms would be faster. */
qn_array qi_filter_by_best_method(const qi_filter *filter);
bool qi_filter_is_faster_by_fft(const qi_filter *filter);

/* Gradient rules; see gradient.c. */
void qi_filter_vjp(qn_context *ctx, const qi_vjp *call);

#endif
