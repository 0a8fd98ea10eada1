/* What the host code of the parallel algorithms shares. */
#ifndef QI_ALGO_SUPPORT_H
#define QI_ALGO_SUPPORT_H

#include "topics/common/kernels.h"

/* Each element's own place in row order. Lazy. */
qn_array qi_own_places(qn_context *ctx, qn_dtype dtype, qn_shape shape);
/* The elements of `a` at `places` in row order, which must all be in range. Lazy. */
qn_array qi_gathered(qn_array a, qn_array places);
/* The slices of `a` at a vector of such places along `axis`, which is not negative. */
qn_array qi_gathered_slices(qn_array a, qn_array places, int axis);
/* The same for each row of the last axis, with places of its own. */
qn_array qi_gathered_in_rows(qn_array a, qn_array places);

/* qi_end for several results. Those whose targets are not NULL pass to the caller's scope, and
 * after an error they are empty. `call` is NULL if qi_begin failed. */
qn_status qi_end_several(qn_context *ctx, qi_compound *call, const qn_array *results,
                         qn_array *const *targets, int count);

#endif
