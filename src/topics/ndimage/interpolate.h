/* Interpolates an array at points, out of gathers and arithmetic. */
#ifndef QI_NDIMAGE_INTERPOLATE_H
#define QI_NDIMAGE_INTERPOLATE_H

#include "array/primitive.h"
#include "topics/ndimage/common.h"

typedef struct qi_interpolation {
    qn_warp_options options; /* checked, and with the mode chosen */
    int order;
    int count; /* of the interpolated axes, which come first and are not empty */
    /* Along each of those, as float32 or float64. They have the shape of the result. */
    qn_array coordinates[QN_MAX_RANK];
} qi_interpolation;

qn_array qi_interpolate(qn_array a, const qi_interpolation *work, qi_spec result);

#endif
