/* Keeping the elements where a mask holds, in their order.
 *
 * The pending work behind the mask and the array fuses into these. The length of a result depends
 * on the mask's values, so each call waits for the mask. Places are int64. */
#ifndef QUERN_SELECT_H
#define QUERN_SELECT_H

#include <quern/types.h>

/* NumPy's a[mask]. The mask is bool and has the shape of the first axes of `a`, which become one
 * axis of the result. */
QN_API qn_array qn_masked(qn_array a, qn_array mask);
/* The elements of `a`, in row order, where the condition is not zero. The two are flattened, and
 * a short condition counts as zero past its end. */
QN_API qn_array qn_extract(qn_array condition, qn_array a);
/* The same for the slices of `a` along `axis`, with a vector as the condition. */
QN_API qn_array qn_compress(qn_array condition, qn_array a, int axis);

/* The places, in row order, of the elements that are not zero. */
QN_API qn_array qn_flatnonzero(qn_array a);
/* Their indices, a row for each element and a column for each axis. */
QN_API qn_array qn_argwhere(qn_array a);
/* Their indices as one vector for each axis. `count` is the room at `indices`, at least the rank
 * of `a`, which is at least 1. */
QN_API qn_status qn_nonzero(qn_array a, qn_array *indices, size_t count);

/* The flattened elements where the condition is not zero, followed by the others, each part in
 * its old order. The two have one shape. `selected`, unless NULL, gets the first part's length.
 * Without it the result is lazy. */
QN_API qn_array qn_stable_partition(qn_array a, qn_array condition, int64_t *selected);

#endif
