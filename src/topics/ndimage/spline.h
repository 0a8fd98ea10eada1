/* B-splines of order 0 to 5: their weights, and the coefficients that interpolate an array. */
#ifndef QI_NDIMAGE_SPLINE_H
#define QI_NDIMAGE_SPLINE_H

#include "topics/ndimage/common.h"

enum { QI_HIGHEST_SPLINE = 5 };

/* The weight of tap `tap`, of order + 1, for points that lie a `fraction` of the way through their
 * piece of the spline. The order is at least 1. */
qn_array qi_spline_weight(qn_array fraction, int order, int tap);

/* The coefficients along the first `count` axes of a float32 or float64 array, for an order of at
 * least 2. The mode is reflect, mirror or wrap. */
qn_array qi_spline_coefficients(qn_array a, int count, int order, qn_extend_mode mode);

#endif
