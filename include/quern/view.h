/* Views: arrays that share another's storage, as in NumPy. Making one moves no data. */
#ifndef QUERN_VIEW_H
#define QUERN_VIEW_H

#include <quern/types.h>

/* A slice bound that is left out: Python's None. */
#define QN_NONE INT64_MIN

/* Whether `a` and `b` are views of one storage, even if their elements do not overlap. */
QN_API bool qn_shares_storage(qn_array a, qn_array b);

/* a[start:stop:step] along one axis, by Python's rules. For example, a[:, 2:] is
 * qn_slice(a, 1, 2, QN_NONE, 1). */
QN_API qn_array qn_slice(qn_array a, int axis, int64_t start, int64_t stop, int64_t step);
/* a[index] along one axis, which the result lacks. */
QN_API qn_array qn_index(qn_array a, int axis, int64_t index);

/* The elements in row order, in another shape; qn_ravel makes them a vector. One length may be -1,
 * to have it worked out. The result is a view where strides allow it, and otherwise a copy. */
QN_API qn_array qn_reshape(qn_array a, qn_shape shape);
QN_API qn_array qn_ravel(qn_array a);
/* Whether the elements lie in row order with no gaps, as those of a new array do. */
QN_API bool qn_is_contiguous(qn_array a);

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

/* Every window of the shape `window`. The first axes of the result choose a window, and new last
 * axes run through it: a vector of 10 with QN_SHAPE(3) gives the shape (8, 3). `window` has a
 * length for each axis of `a`, or for each of `axes`. Windows overlap, so the view cannot be
 * written. */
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
/* qn_flipud reverses the first axis, and qn_fliplr the second. */
QN_API qn_array qn_flipud(qn_array a);
QN_API qn_array qn_fliplr(qn_array a);

/* The diagonal of the first two axes, which becomes the last axis. It can be written. */
QN_API qn_array qn_diagonal(qn_array a);
/* The diagonal `offset` places above the main one, of any two axes. */
QN_API qn_array qn_diagonal_axes(qn_array a, int64_t offset, int first, int second);

/* The real and imaginary parts of a complex array. For any other type, qn_real gives the array
 * itself, and qn_imag zeros that cannot be written. */
QN_API qn_array qn_real(qn_array a);
QN_API qn_array qn_imag(qn_array a);

/* Like qn_moveaxis and qn_expand_dims, for several axes at once. Each axis in `sources` moves to
 * the matching position in `destinations`. `axes` lists the positions of the new axes in the
 * result. Here an empty list means no axis. */
QN_API qn_array qn_moveaxis_axes(qn_array a, qn_axes sources, qn_axes destinations);
QN_API qn_array qn_expand_dims_axes(qn_array a, qn_axes axes);

/* These add axes of length 1 until `a` has at least one, two or three. A vector of length n becomes
 * (1, n) or (1, n, 1), and a matrix becomes (m, n, 1). */
QN_API qn_array qn_atleast_1d(qn_array a);
QN_API qn_array qn_atleast_2d(qn_array a);
QN_API qn_array qn_atleast_3d(qn_array a);

/* Rotates `a` by `turns` right angles, from the axis `first` towards the axis `second`. */
QN_API qn_array qn_rot90(qn_array a, int turns, int first, int second);

/* The shape to which all `count` shapes broadcast; rank 0 after an error. */
QN_API qn_shape qn_broadcast_shapes(qn_context *ctx, const qn_shape *shapes, size_t count);
/* Broadcasts `count` arrays to their common shape, and stores the views in `results`, which may be
 * the list `arrays`. */
QN_API qn_status qn_broadcast_arrays(const qn_array *arrays, size_t count, qn_array *results);

/* The functions from here to qn_dsplit cut `a` into `count` views, and store them in your list.
 * After an error the list holds empty handles. */

/* a[0], a[1], ... along an axis, whose length must be `count`. */
QN_API qn_status qn_unstack(qn_array a, int axis, qn_array *slices, size_t count);
/* Parts of equal length: NumPy's split. `count` must divide the length of the axis. */
QN_API qn_status qn_split_equally(qn_array a, int axis, qn_array *parts, size_t count);
/* Like qn_split_equally, but `count` need not divide the length. The first parts are then one
 * element longer than the others. */
QN_API qn_status qn_array_split(qn_array a, int axis, qn_array *parts, size_t count);
/* a[:bounds[0]], a[bounds[0]:bounds[1]], ... along an axis, for `count` - 1 bounds. */
QN_API qn_status qn_split_between(qn_array a, int axis, const int64_t *bounds, qn_array *parts,
                                  size_t count);
/* These split equally: qn_vsplit along the first axis, qn_hsplit along the second (or the only one
 * of a vector), and qn_dsplit along the third. */
QN_API qn_status qn_vsplit(qn_array a, qn_array *parts, size_t count);
QN_API qn_status qn_hsplit(qn_array a, qn_array *parts, size_t count);
QN_API qn_status qn_dsplit(qn_array a, qn_array *parts, size_t count);

/* The bytes of the elements, in row order, as another type. Where the sizes of the two differ, the
 * length of the last axis changes. As bool, any byte but 0 is true.
 *
 * Unlike NumPy's, the result shares no storage unless the type is the same. It is a lazy copy that
 * sees no later write to `a`, and it is read-only so that no write to it is lost. */
QN_API qn_array qn_view(qn_array a, qn_dtype dtype);

#endif
