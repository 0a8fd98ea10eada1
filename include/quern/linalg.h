/* Products and norms. */
#ifndef QUERN_LINALG_H
#define QUERN_LINALG_H

#include <quern/types.h>

/* NumPy's `a @ b`. Lazy: the elementwise work after it runs in the same kernel, and so does the
 * work before it where that costs less than storing it. float16 is summed in float32. */
QN_API qn_array qn_matmul(qn_array a, qn_array b);
/* NumPy's dot: sums over the last axis of `a` and the last but one (or only) axis of `b`. */
QN_API qn_array qn_dot(qn_array a, qn_array b);
/* sum(conj(a) * b) over all elements of two arrays of one size. */
QN_API qn_array qn_vdot(qn_array a, qn_array b);
/* Sums over the last axes of both. */
QN_API qn_array qn_inner(qn_array a, qn_array b);
/* Of the vectors of three along the last axes. The other axes are broadcast. */
QN_API qn_array qn_cross(qn_array a, qn_array b);
/* The same with the vectors along `axis` of each, and of the result. */
QN_API qn_array qn_cross_axis(qn_array a, qn_array b, int axis);

/* The sum of what qn_diagonal and qn_diagonal_axes give. Lazy. */
QN_API qn_array qn_trace(qn_array a);
QN_API qn_array qn_trace_axes(qn_array a, int64_t offset, int first, int second);

/* The square root of the sum of all squares, scaled so that it neither overflows nor vanishes. */
QN_API qn_array qn_norm(qn_array a);
/* The vector norm of any `order` (1, 2, INFINITY, ...), with the elements along `axes` as the
 * vector. Over two axes, order 2 is therefore the Frobenius norm. */
QN_API qn_array qn_norm_axes(qn_array a, qn_axes axes, double order);
/* The same with all elements as the vector. */
QN_API qn_array qn_vector_norm(qn_array a, double order);

#endif
