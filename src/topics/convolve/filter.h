/* The one form that every convolution and correlation takes, and the ways to compute it. */
#ifndef QI_CONVOLVE_FILTER_H
#define QI_CONVOLVE_FILTER_H

#include "array/array.h"

#include <quern/convolve.h>

/* result[y, x, c] is the sum over i and j of taps[i, j] * image[origin[0] + y + i,
 * origin[1] + x + j, c]. Nothing is empty, and both arrays have the same qi_product_type. */
typedef struct qi_filter {
    qn_array image; /* (rows, columns, channels) */
    qn_array taps;  /* (rows, columns) */
    bool flipped;   /* the taps are stored back to front, as a convolution's are */
    int64_t origin[2];
    int64_t size[2]; /* of the result */
    qn_boundary boundary;
    qi_scalar fill;
    bool
        skips; /* the terms outside the image, which differs from a fill of 0 for an infinite tap */
} qi_filter;

/* Call these inside qi_begin. The method is QN_CONVOLVE_DIRECT, or for a float or complex type
 * QN_CONVOLVE_FFT. */
qn_array qi_filter_run(const qi_filter *filter, qn_convolve_method method);
/* What QN_CONVOLVE_AUTO does. It waits for the device where transforms would be faster. */
qn_array qi_filter_by_best_method(const qi_filter *filter);
bool qi_filter_is_faster_by_fft(const qi_filter *filter);

#endif
