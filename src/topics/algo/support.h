/* What the host code of the parallel algorithms shares. */
#ifndef QI_ALGO_SUPPORT_H
#define QI_ALGO_SUPPORT_H

#include "array/array.h"

/* Room for an algorithm's own kernel arguments beside those of a reader. */
enum { QI_OWN_ARGUMENT_BYTES = 96 };

/* The kernel `name` of `file`, with GROUP defined as *group, which is halved until the kernel
 * takes it. The preamble is left as it was. */
qi_kernel *qi_kernel_for_group(qn_context *ctx, const char *file, const char *name,
                               qi_text *preamble, int *group);

/* Defines the type `name` of an element in a buffer, and `name`_of, which makes one from the type
 * that kernels compute in. A float16 is held as its bits. */
void qi_add_element_type(qi_text *source, const char *name, qn_dtype dtype);

/* A buffer that is queued to be filled with zeros. */
qi_buffer *qi_zeroed_buffer(qn_context *ctx, qn_dtype dtype, int64_t size);

/* The integer type for places below `size`: 32 bits where they leave room for a tile. */
qn_dtype qi_place_type(int64_t size);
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
