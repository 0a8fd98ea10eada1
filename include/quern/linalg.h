/* Products and norms of vectors and matrices. quern/factor.h has the rest of NumPy's linalg.
 *
 * All are lazy, so the calls do not wait. Lengths that do not match are a QN_ERROR_SHAPE at the
 * call. A product has the common type of its operands. A norm is real, and that of integers is the
 * device's widest float. */
#ifndef QUERN_LINALG_H
#define QUERN_LINALG_H

#include <quern/types.h>

/* NumPy's `a @ b`. The matrices are the last two axes, and any axes before those are broadcast.
 * Either operand may be a vector, or a sparse matrix. The elementwise work after the product runs
 * in the same kernel, and so does the work before it where that costs less than storing it. float16
 * is summed in float32. */
QN_API qn_array qn_matmul(qn_array a, qn_array b);
/* NumPy's dot: sums the products over the last axis of `a` and the last but one (or only) axis of
 * `b`. If either has rank 0, it multiplies. */
QN_API qn_array qn_dot(qn_array a, qn_array b);
/* sum(conj(a) * b) over all elements of two arrays of one size. */
QN_API qn_array qn_vdot(qn_array a, qn_array b);
/* Sums the products over the last axis of `a` and the last axis of `b`. */
QN_API qn_array qn_inner(qn_array a, qn_array b);
/* The cross product of the vectors along the last axis, which must have length 3 in both. The other
 * axes are broadcast. */
QN_API qn_array qn_cross(qn_array a, qn_array b);
/* Like qn_cross, with the vectors along `axis` of both operands and of the result. */
QN_API qn_array qn_cross_axis(qn_array a, qn_array b, int axis);

/* The sum along the diagonal that qn_diagonal, or qn_diagonal_axes, gives. */
QN_API qn_array qn_trace(qn_array a);
QN_API qn_array qn_trace_axes(qn_array a, int64_t offset, int first, int second);

/* The square root of the sum of all squared magnitudes. It is scaled on the way, so that the
 * squares neither overflow nor underflow. */
QN_API qn_array qn_norm(qn_array a);
/* The vector norm of any `order` (1, 2, INFINITY, ...), with the elements along `axes` as the
 * vector. Over two axes, order 2 is therefore the Frobenius norm. */
QN_API qn_array qn_norm_axes(qn_array a, qn_axes axes, double order);
/* The vector norm of any `order`, with all the elements as one vector. */
QN_API qn_array qn_vector_norm(qn_array a, double order);

#endif
