/* Filters every line along one axis of an array. Separable filters are a series of these. */
#ifndef QI_NDIMAGE_LINES_H
#define QI_NDIMAGE_LINES_H

#include "topics/ndimage/common.h"

enum { QI_LONGEST_WINDOW = 1 << 20 };

typedef enum qi_line_combine { QI_LINE_SUM, QI_LINE_MINIMUM, QI_LINE_MAXIMUM } qi_line_combine;

/* Result i combines elements i - before, ..., i - before + taps - 1 of the extended line. The
 * struct is a primitive's parameters, so it has no padding. */
typedef struct qi_line_filter {
    double cval;
    int32_t axis, taps, before;
    int32_t mode; /* a qn_extend_mode from reflect to wrap */
} qi_line_filter;

/* The sums of a float32 or float64 array's elements, each times its tap's weight. */
qn_array qi_correlate_lines(qn_array a, const qi_line_filter *filter, const double *weights);
/* The least or greatest elements of an array of integers, float32 or float64. */
qn_array qi_extreme_of_lines(qn_array a, const qi_line_filter *filter, bool greatest);

void qi_correlate_lines_vjp(qn_context *ctx, const qi_vjp *call);

#endif
