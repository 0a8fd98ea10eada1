/* Views: arrays that share another's storage, as in NumPy. Making one moves no data. */
#ifndef QUERN_VIEW_H
#define QUERN_VIEW_H

#include <quern/types.h>

/* A slice bound that is left out: Python's None. */
#define QN_NONE INT64_MIN

/* a[start:stop:step] along one axis, by Python's rules. */
QN_API qn_array qn_slice(qn_array a, int axis, int64_t start, int64_t stop, int64_t step);
/* a[index] along one axis, which the result lacks. */
QN_API qn_array qn_index(qn_array a, int axis, int64_t index);

/* One length may be -1. The result is a view where strides allow it, and a copy elsewhere. */
QN_API qn_array qn_reshape(qn_array a, qn_shape shape);
QN_API qn_array qn_ravel(qn_array a);

/* Reverses the axes. */
QN_API qn_array qn_transpose(qn_array a);
/* Axis i of the result is axis axes.axis[i] of `a`. */
QN_API qn_array qn_transpose_axes(qn_array a, qn_axes axes);
/* Swaps the last two axes: NumPy's a.mT. */
QN_API qn_array qn_matrix_transpose(qn_array a);
QN_API qn_array qn_swapaxes(qn_array a, int first, int second);
QN_API qn_array qn_moveaxis(qn_array a, int source, int destination);

/* A view that repeats elements. It cannot be written. */
QN_API qn_array qn_broadcast_to(qn_array a, qn_shape shape);

/* Every window of that shape, as NumPy's: the array's axes count the windows' places, and new last
 * axes run through a window. `window` has a length for each axis, or for each given one. Windows
 * overlap, so the view cannot be written. */
QN_API qn_array qn_sliding_window_view(qn_array a, qn_shape window);
QN_API qn_array qn_sliding_window_view_axes(qn_array a, qn_shape window, qn_axes axes);

/* Drops every axis of length 1, or the given ones. */
QN_API qn_array qn_squeeze(qn_array a);
QN_API qn_array qn_squeeze_axes(qn_array a, qn_axes axes);
/* Inserts an axis of length 1, which is axis `axis` of the result. */
QN_API qn_array qn_expand_dims(qn_array a, int axis);

/* Reverses the order along every axis, or the given ones. */
QN_API qn_array qn_flip(qn_array a);
QN_API qn_array qn_flip_axes(qn_array a, qn_axes axes);
/* The same along the first axis, and along the second. */
QN_API qn_array qn_flipud(qn_array a);
QN_API qn_array qn_fliplr(qn_array a);

/* The diagonal of the first two axes, which becomes the last axis. It can be written. */
QN_API qn_array qn_diagonal(qn_array a);
/* The diagonal `offset` places above the main one, of any two axes. */
QN_API qn_array qn_diagonal_axes(qn_array a, int64_t offset, int first, int second);

/* The parts of a complex array. Those of any other are the array and read-only zeros. */
QN_API qn_array qn_real(qn_array a);
QN_API qn_array qn_imag(qn_array a);

#endif
