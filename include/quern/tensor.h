/* Sums of products over any axes of several arrays. They run as matrix products. */
#ifndef QUERN_TENSOR_H
#define QUERN_TENSOR_H

#include <quern/types.h>

/* NumPy's einsum, such as "ij,jk->ik" or "...ii", of up to 32 arrays. They are multiplied two at a
 * time, in the order that takes the fewest operations; past ten arrays, the order is a guess. One
 * array of which no axis is summed, as in "ii->i", gives a view. */
QN_API qn_array qn_einsum(const char *subscripts, const qn_array *operands, size_t count);
/* arrays[0] @ arrays[1] @ ..., with the order of the products chosen as for qn_einsum. The first
 * and the last array may be vectors. */
QN_API qn_array qn_multi_dot(const qn_array *arrays, size_t count);

/* Sums over the last `count` axes of `a` and the first `count` of `b`. The result has the other
 * axes of `a`, and then those of `b`. */
QN_API qn_array qn_tensordot(qn_array a, qn_array b, int count);
/* Like qn_tensordot, but pairs each axis in `of_a` with the matching one in `of_b`. Here empty
 * lists mean no axes, which gives the outer product. */
QN_API qn_array qn_tensordot_axes(qn_array a, qn_array b, qn_axes of_a, qn_axes of_b);
/* sum(conj(a) * b) along an axis of each. The other axes are broadcast. */
QN_API qn_array qn_vecdot(qn_array a, qn_array b, int axis);

/* Finds the x with tensordot(a, x, x.ndim) = b. The shape of `a` is the shape of `b` followed by
 * that of x, and `b` and x must have equally many elements. Errors are as in quern/factor.h. */
QN_API qn_array qn_tensorsolve(qn_array a, qn_array b);
/* Inverts `a` as a square matrix, with its first `count` axes as the rows and the others as the
 * columns. In the result those first axes come last: (4, 6, 8, 3) with a count of 2 gives the shape
 * (8, 3, 4, 6). */
QN_API qn_array qn_tensorinv(qn_array a, int count);

#endif
