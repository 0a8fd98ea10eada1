/* Reading and writing at arrays of indices, as NumPy's advanced indexing does.
 *
 * Indices have any integer type, and negative ones count from the end. One out of range touches no
 * memory, and is an error on the context at the next read or qn_finish. */
#ifndef QUERN_INDEX_H
#define QUERN_INDEX_H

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

#endif
