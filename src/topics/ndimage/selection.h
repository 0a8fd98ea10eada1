/* The median of each of an array's windows, and any selection under a footprint. */
#ifndef QI_NDIMAGE_SELECTION_H
#define QI_NDIMAGE_SELECTION_H

#include "topics/ndimage/common.h"

typedef enum qi_statistic { QI_WINDOW_MEDIAN, QI_WINDOW_MINIMUM, QI_WINDOW_MAXIMUM } qi_statistic;

/* This is a primitive's parameters, so it has no padding. */
typedef struct qi_window_selection {
    int64_t statistic;           /* a qi_statistic */
    int64_t window[QN_MAX_RANK]; /* a length for each axis of the array, which it fits in */
} qi_window_selection;

/* `a` holds integers, float32 or float64. The result has an element for each window that lies
 * wholly inside. `footprint` is NULL, or bools in the window's shape that say which elements count.
 */
qn_array qi_select_in_windows(qn_array a, const qi_window_selection *selection,
                              const qn_array *footprint);

#endif
