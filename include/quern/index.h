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

/* The elements of the flattened array at `indices`. The result has the shape of `indices`. */
QN_API qn_array qn_take(qn_array a, qn_array indices);
/* The slices of `a` at `indices` along `axis`: a[indices] for axis 0, and a[:, indices] for axis 1.
 * The axes of `indices` replace that axis in the result. */
QN_API qn_array qn_take_axis(qn_array a, qn_array indices, int axis, qn_index_mode mode);
/* Picks from each line along `axis` by that line's own indices, such as qn_argsort gives. `a` and
 * `indices` have the same rank, and their other axes are broadcast. */
QN_API qn_array qn_take_along_axis(qn_array a, qn_array indices, int axis);
/* Indexes `count` neighbouring axes, starting at `axis`: for axis 1 it is
 * a[:, indices[0], indices[1], ...]. The arrays of indices are broadcast together, and their axes
 * replace those that they index. */
QN_API qn_array qn_gather(qn_array a, const qn_array *indices, size_t count, int axis);

/* The writes below follow the rules of qn_assign: the values are broadcast to the shape that
 * reading would give, and may overlap the target. Where indices repeat, the last value stays, on
 * every device. If some indices are out of range, the others are still written. */

/* Writes `values` at `indices` of the flattened target. As in NumPy, the values are repeated if
 * there are too few. */
QN_API qn_status qn_put(qn_array target, qn_array indices, qn_array values);
/* Writes to the elements that qn_take_along_axis reads. */
QN_API qn_status qn_put_along_axis(qn_array target, qn_array indices, qn_array values, int axis);
/* Writes to the elements that qn_gather reads. */
QN_API qn_status qn_scatter(qn_array target, const qn_array *indices, size_t count, qn_array values,
                            int axis);

typedef enum qn_scatter_flags {
    /* The same bits on every run, as with the context's QN_REPEATABLE. Without either, a GPU adds
     * floats in varying order. */
    QN_SCATTER_REPEATABLE = 1
} qn_scatter_flags;

/* Like qn_scatter, but adds each value to its element, so that the values of a repeated index all
 * count. Float values need a float target. */
QN_API qn_status qn_scatter_add(qn_array target, const qn_array *indices, size_t count,
                                qn_array values, int axis, uint32_t flags);
/* qn_scatter_add with one array of indices along the first axis: NumPy's add.at. */
QN_API qn_status qn_add_at(qn_array target, qn_array indices, qn_array values);

/* Like qn_scatter_add with another operator, such as NumPy's maximum.at for QN_COMBINE_MAX. It
 * takes any but QN_COMBINE_LOGADDEXP. To subtract, add the negatives. Operators other than the sum
 * sort the indices, and give the same bits on every run. */
QN_API qn_status qn_scatter_reduce(qn_array target, const qn_array *indices, size_t count,
                                   qn_array values, int axis, qn_combiner op);

typedef enum qn_diagonal_flags {
    QN_DIAGONAL_WRAP = 1 /* in a tall matrix, start again one row below the diagonal's end */
} qn_diagonal_flags;

/* Writes `values`, as qn_put does, to the main diagonal of a matrix, or of an array whose axes all
 * have the same length. */
QN_API qn_status qn_fill_diagonal(qn_array target, qn_array values, uint32_t flags);

/* qn_select and qn_choose broadcast all their arrays together, and give the common type of the
 * choices. */

/* At each element, the first of `count` choices whose condition holds, or else `otherwise`. */
QN_API qn_array qn_select(const qn_array *conditions, const qn_array *choices, size_t count,
                          qn_array otherwise);
/* At each element, the choice that `indices` names. QN_INDEX_RAISE refuses negative ones too. */
QN_API qn_array qn_choose(qn_array indices, const qn_array *choices, size_t count,
                          qn_index_mode mode);

#endif
