/* Arrays as samples of a function: differences, slopes, areas, averages and values in between. */
#ifndef QUERN_SAMPLED_H
#define QUERN_SAMPLED_H

#include <quern/types.h>

/* Each element minus the one before it, along the last axis; for bool, whether they differ. */
QN_API qn_array qn_diff(qn_array a);
/* Like qn_diff, applied `times` times along any axis. */
QN_API qn_array qn_diff_axis(qn_array a, int times, int axis);
/* qn_diff of the flattened array, with the elements of `first` put before it and those of `last`
 * after it, converted to its type. Either may be an empty handle. */
QN_API qn_array qn_ediff1d(qn_array a, qn_array first, qn_array last);
/* Unwraps phases: adds multiples of `period` along `axis`, so that neighbours differ by at most
 * half a period. A jump smaller than `least_jump` is left alone; an empty handle means half the
 * period. `period` and `least_jump` are single real values. */
QN_API qn_array qn_unwrap(qn_array a, qn_array period, qn_array least_jump, int axis);

/* In the next two, `spacing` is the distance between samples, or a vector of their coordinates. */

/* NumPy's gradient: the slope along an axis, by finite differences. It uses both neighbours inside,
 * and one side at the ends, with an `edge_order` of 1 or 2. For the gradient of a loss, see
 * qn_grad. */
QN_API qn_array qn_gradient(qn_array a, qn_array spacing, int axis, int edge_order);
/* The integral along an axis by the trapezoid rule. The coordinates may have the shape of `a`. */
QN_API qn_array qn_trapezoid(qn_array a, qn_array spacing, int axis);

/* sum(a * weights) / sum(weights). The weights have the shape of `a`, or that of the listed axes.
 * Where they sum to zero the result is not finite. */
QN_API qn_array qn_average(qn_array a, qn_array weights);
QN_API qn_array qn_average_axes(qn_array a, qn_array weights, qn_axes axes);

/* The broken line through the points (known_x, known_y) at each `x`, as float64 or complex128. The
 * two are vectors, and known_x must rise. Beyond the ends it keeps their values. */
QN_API qn_array qn_interp(qn_array x, qn_array known_x, qn_array known_y);
/* Like qn_interp for a periodic function, so that x and x + period give the same value. `known_x`
 * may be in any order. */
QN_API qn_array qn_interp_periodic(qn_array x, qn_array known_x, qn_array known_y, double period);

#endif
