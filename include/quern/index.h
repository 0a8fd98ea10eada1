/* Reading and writing at arrays of indices, as NumPy's advanced indexing does.
 *
 * Indices have any integer type, and negative ones count from the end. One out of range touches no
 * memory, and is an error on the context at the next read or qn_finish. */
#ifndef QUERN_INDEX_H
#define QUERN_INDEX_H

#include <quern/scan.h>
#include <quern/types.h>

/* What becomes of an index out of range. */
typedef enum qn_index_mode {
    QN_INDEX_RAISE = 0,
    QN_INDEX_WRAP = 1, /* it goes round the axis */
    QN_INDEX_CLIP = 2  /* it stops at the nearer end, so that every negative index is 0 */
} qn_index_mode;

/* Reads are lazy, and fuse with the work before and after them. */

/* The elements of the flattened array, in the shape of `indices`. */
QN_API qn_array qn_take(qn_array a, qn_array indices);
/* The axes of `indices` take the place of `axis`: a[indices] is axis 0. */
QN_API qn_array qn_take_axis(qn_array a, qn_array indices, int axis, qn_index_mode mode);
/* An index of its own for each line along `axis`, such as argsort gives. The two have one rank,
 * and their other axes are broadcast. */
QN_API qn_array qn_take_along_axis(qn_array a, qn_array indices, int axis);
/* a[:, indices[0], indices[1], ...], with the first of them at `axis`. The `count` arrays are
 * broadcast together, and their axes take the place of those that they index. */
QN_API qn_array qn_gather(qn_array a, const qn_array *indices, size_t count, int axis);

/* Writes run when those of qn_assign do, and follow its rules: the values are broadcast to the
 * shape that reading would give, and may overlap the target. Where indices repeat, the last value
 * stays, on every device. The good indices beside a bad one are written all the same. */

/* Into the flattened target. As in NumPy, too few values are used again from their start. */
QN_API qn_status qn_put(qn_array target, qn_array indices, qn_array values);
QN_API qn_status qn_put_along_axis(qn_array target, qn_array indices, qn_array values, int axis);
/* Into the elements that qn_gather reads. */
QN_API qn_status qn_scatter(qn_array target, const qn_array *indices, size_t count, qn_array values,
                            int axis);

typedef enum qn_scatter_flags {
    /* The same bits on every run, as with the context's QN_REPEATABLE. Without either, a GPU adds
     * floats in varying order. */
    QN_SCATTER_REPEATABLE = 1
} qn_scatter_flags;

/* Adds every value to its element, repeated indices too. Floats need a target of floats. */
QN_API qn_status qn_scatter_add(qn_array target, const qn_array *indices, size_t count,
                                qn_array values, int axis, uint32_t flags);
/* The same with one array along the first axis: NumPy's add.at. */
QN_API qn_status qn_add_at(qn_array target, qn_array indices, qn_array values);

/* Combines every value with its element, repeated indices too: the `at` of NumPy's ufuncs. Any
 * combiner but QN_COMBINE_LOGADDEXP will do. To subtract, add the negatives. All but the sum sort
 * the indices, and give the same bits on every run. */
QN_API qn_status qn_scatter_reduce(qn_array target, const qn_array *indices, size_t count,
                                   qn_array values, int axis, qn_combiner op);

typedef enum qn_diagonal_flags {
    QN_DIAGONAL_WRAP = 1 /* in a tall matrix, start again one row below the diagonal's end */
} qn_diagonal_flags;

/* qn_put into the main diagonal of a matrix, or of an array whose axes all have one length. */
QN_API qn_status qn_fill_diagonal(qn_array target, qn_array values, uint32_t flags);

/* These two broadcast all their arrays together, and give the common type of the choices. */

/* At each element, the first of `count` choices whose condition holds, or else `otherwise`. */
QN_API qn_array qn_select(const qn_array *conditions, const qn_array *choices, size_t count,
                          qn_array otherwise);
/* At each element, the choice that `indices` names. QN_INDEX_RAISE refuses negative ones too. */
QN_API qn_array qn_choose(qn_array indices, const qn_array *choices, size_t count,
                          qn_index_mode mode);

#endif
