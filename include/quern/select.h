/* Selecting the elements where a mask is true, in their order.
 *
 * The pending work behind the mask and the array fuses into these functions. The length of a result
 * depends on the mask's values, so each call waits for the mask. Indices are int64. */
#ifndef QUERN_SELECT_H
#define QUERN_SELECT_H

#include <quern/types.h>

/* NumPy's a[mask]. The mask is bool and has the shape of the first axes of `a`, which become one
 * axis of the result. */
QN_API qn_array qn_masked(qn_array a, qn_array mask);
/* The elements of `a`, in row order, where `condition` is not zero. Both arrays are flattened, and
 * a condition that is too short counts as zero past its end. */
QN_API qn_array qn_extract(qn_array condition, qn_array a);
/* Like qn_extract for the slices of `a` along `axis`, with a vector as the condition. */
QN_API qn_array qn_compress(qn_array condition, qn_array a, int axis);

/* The indices, in the flattened array, of the elements that are not zero. */
QN_API qn_array qn_flatnonzero(qn_array a);
/* The indices of the elements that are not zero, with a row for each element and a column for each
 * axis. */
QN_API qn_array qn_argwhere(qn_array a);
/* Stores the indices of the elements that are not zero, as one vector for each axis. `a` needs at
 * least one axis, and `count`, the length of the list `indices`, must be at least its rank. */
QN_API qn_status qn_nonzero(qn_array a, qn_array *indices, size_t count);

/* The flattened elements where the condition is not zero, followed by the others, each part in its
 * old order. `a` and `condition` have the same shape. `*selected` gets the length of the first
 * part. If `selected` is NULL, the call is lazy and does not wait. */
QN_API qn_array qn_stable_partition(qn_array a, qn_array condition, int64_t *selected);

#endif
