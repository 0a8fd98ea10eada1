/* New arrays made of an array's elements: shifted, repeated, padded, joined or laid out on a grid.
 *
 * These are lazy, and fuse with the work before and after them. */
#ifndef QUERN_REARRANGE_H
#define QUERN_REARRANGE_H

#include <quern/types.h>

/* Moves the elements `shift` places on, and those that fall off the end to the start: in row order,
 * or along one axis. */
QN_API qn_array qn_roll(qn_array a, int64_t shift);
QN_API qn_array qn_roll_axis(qn_array a, int64_t shift, int axis);

/* The whole array, times.dims[i] times along axis i. The two are matched from their last axes. */
QN_API qn_array qn_tile(qn_array a, qn_shape times);

/* Each element `times` times: of the flattened array, or along one axis. `times` is one integer, or
 * a vector with one for each index. Unless it is a weak scalar, the call waits for it. */
QN_API qn_array qn_repeat(qn_array a, qn_array times);
QN_API qn_array qn_repeat_axis(qn_array a, qn_array times, int axis);

/* What goes before [1, 2, 3] for a width of 2. */
typedef enum qn_pad_mode {
    QN_PAD_ZERO = 0,      /* 0 0 */
    QN_PAD_EDGE = 1,      /* 1 1 */
    QN_PAD_REFLECT = 2,   /* 3 2 */
    QN_PAD_SYMMETRIC = 3, /* 2 1 */
    QN_PAD_WRAP = 4       /* 2 3 */
} qn_pad_mode;

/* `widths` holds one width for every side; or two, for before and after along every axis; or such
 * a pair for each axis. */
QN_API qn_array qn_pad(qn_array a, const int64_t *widths, size_t count, qn_pad_mode mode);
/* The same with one value, which is converted to the array's type. */
QN_API qn_array qn_pad_constant(qn_array a, const int64_t *widths, size_t count, qn_array value);

/* qn_concatenate of the two: flattened, or along an axis. */
QN_API qn_array qn_append(qn_array a, qn_array values);
QN_API qn_array qn_append_axis(qn_array a, qn_array values, int axis);
/* Joins one or more arrays along their second axis, or vectors end to end. */
QN_API qn_array qn_hstack(const qn_array *arrays, size_t count);
/* Joins them along their first axis, with each vector as a row. */
QN_API qn_array qn_vstack(const qn_array *arrays, size_t count);
/* Joins them along their second axis, with each vector as a column. */
QN_API qn_array qn_column_stack(const qn_array *arrays, size_t count);
/* Joins them along their third axis, as qn_atleast_3d gives them. */
QN_API qn_array qn_dstack(const qn_array *arrays, size_t count);
/* A matrix of blocks, which are listed row by row. Row i has lengths[i] of them. */
QN_API qn_array qn_block(const qn_array *blocks, const size_t *lengths, size_t rows);

/* The elements in row order, repeated or cut short to fill `shape`; zeros if there are none. */
QN_API qn_array qn_resize(qn_array a, qn_shape shape);
/* Without the slices along `axis` at `indices`, which may be a mask. Unless they are one integer,
 * the call waits for them. */
QN_API qn_array qn_delete(qn_array a, qn_array indices, int axis);
/* With `values`, in the type of `a`, before the slices along `axis` at `indices`, which are one
 * integer or a vector. As in NumPy, one index takes any number of slices, and if it has no axis,
 * the first axis of the values counts them. */
QN_API qn_array qn_insert(qn_array a, qn_array indices, qn_array values, int axis);

typedef enum qn_trim_flags { QN_TRIM_FRONT = 1, QN_TRIM_BACK = 2 } qn_trim_flags;

/* A view without the slices of zeros at those ends of the axes. The call waits for `a`. */
QN_API qn_array qn_trim_zeros(qn_array a, uint32_t flags, qn_axes axes);

typedef enum qn_bit_order { QN_BITS_BIG = 0, QN_BITS_LITTLE = 1 } qn_bit_order;

/* Each eight elements along `axis`, which are integers or bools, as the bits of a uint8; and the
 * reverse. With QN_BITS_BIG the first is the highest bit. The last byte is filled up with zeros. */
QN_API qn_array qn_packbits(qn_array a, int axis, qn_bit_order order);
QN_API qn_array qn_unpackbits(qn_array a, int axis, qn_bit_order order);

/* Element (i, j) is a[i] * b[j], of the flattened arrays. */
QN_API qn_array qn_outer(qn_array a, qn_array b);

typedef enum qn_meshgrid_flags {
    QN_MESHGRID_IJ = 1,    /* vector i runs along axis i; otherwise the first two swap */
    QN_MESHGRID_SPARSE = 2 /* leave the other axes with length 1, for broadcasting */
} qn_meshgrid_flags;

/* Sets `count` grids, each of which repeats one of the flattened arrays along the other axes. */
QN_API qn_status qn_meshgrid(const qn_array *vectors, size_t count, uint32_t flags,
                             qn_array *grids);

/* From a vector, the square matrix with it `offset` places above the main diagonal. From a matrix,
 * a copy of that diagonal. */
QN_API qn_array qn_diag(qn_array a, int64_t offset);
/* Zeros below, or above, the diagonal of the last two axes that is `offset` above the main one. */
QN_API qn_array qn_triu(qn_array a, int64_t offset);
QN_API qn_array qn_tril(qn_array a, int64_t offset);

#endif
