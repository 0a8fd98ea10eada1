/* The gradient rules of the filters that pick one element of each window. */
#ifndef QI_NDIMAGE_SELECTION_GRADIENT_H
#define QI_NDIMAGE_SELECTION_GRADIENT_H

#include "graph/primitive.h"

/* The parameters are a qi_line_filter. */
void qi_extreme_of_lines_vjp(qn_context *ctx, const qi_vjp *call);
/* The parameters are a qi_window_selection, and a second input is the footprint. */
void qi_select_in_windows_vjp(qn_context *ctx, const qi_vjp *call);

#endif
