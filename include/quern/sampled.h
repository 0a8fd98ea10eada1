/* Arrays as samples of a function: differences, slopes, areas, averages and values in between. */
#ifndef QUERN_SAMPLED_H
#define QUERN_SAMPLED_H

#include <quern/types.h>

/* Each element less the one before it, along the last axis; for bool, whether they differ. */
QN_API qn_array qn_diff(qn_array a);
/* The same `times` times over, along any axis. */
QN_API qn_array qn_diff_axis(qn_array a, int times, int axis);
/* qn_diff of the flattened array, between the elements of `first` and `last`, which are converted
 * to its type. Either may be an empty handle. */
QN_API qn_array qn_ediff1d(qn_array a, qn_array first, qn_array last);
/* Adds multiples of `period` along an axis, so that neighbours differ by at most half of it. A jump
 * of less than `least_jump` stays; that may be an empty handle. Both are single real values. */
QN_API qn_array qn_unwrap(qn_array a, qn_array period, qn_array least_jump, int axis);

/* In these two, `spacing` is the distance between samples, or a vector of their coordinates. */

/* The slope along an axis: from both neighbours inside, and at the ends from one side, to the first
 * or second `edge_order`. It runs at the call. */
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

#endif
