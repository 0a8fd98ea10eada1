/* The median of each of an array's windows. */
#ifndef QI_NDIMAGE_MEDIAN_H
#define QI_NDIMAGE_MEDIAN_H

#include "topics/ndimage/common.h"

/* `a` holds integers, float32 or float64. `window` has a length for each of its axes, and fits in
 * it. The result has an element for each window that lies wholly inside. */
qn_array qi_median_of_windows(qn_array a, const qn_shape *window);

#endif
