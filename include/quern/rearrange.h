/* New arrays made of an array's elements: shifted, repeated, padded, joined or laid out on a grid.
 *
 * These are lazy, and fuse with the work before and after them. */
#ifndef QUERN_REARRANGE_H
#define QUERN_REARRANGE_H

#include <quern/types.h>

/* Shifts the elements forward by `shift`, and those that fall off the end come back at the start.
 * qn_roll shifts in row order and keeps the shape, and qn_roll_axis shifts along one axis. */
QN_API qn_array qn_roll(qn_array a, int64_t shift);
QN_API qn_array qn_roll_axis(qn_array a, int64_t shift, int axis);

/* Repeats the whole array times.dims[i] times along axis i. If the ranks differ, `times` and the
 * shape of `a` are lined up at their last axes. */
QN_API qn_array qn_tile(qn_array a, qn_shape times);

/* Repeats each element of the flattened array, or each slice along `axis`. `times` is one integer,
 * or a vector with a count for each. Unless it is a weak scalar, the call waits for it. */
QN_API qn_array qn_repeat(qn_array a, qn_array times);
QN_API qn_array qn_repeat_axis(qn_array a, qn_array times, int axis);

/* How to pad. The comments show what goes before [1, 2, 3] for a width of 2. */
typedef enum qn_pad_mode {
    QN_PAD_ZERO = 0,        /* 0 0 */
    QN_PAD_EDGE = 1,        /* 1 1 */
    QN_PAD_REFLECT = 2,     /* 3 2 */
    QN_PAD_SYMMETRIC = 3,   /* 2 1 */
    QN_PAD_WRAP = 4,        /* 2 3 */
    QN_PAD_LINEAR_RAMP = 5, /* 0 0.5; integers are rounded down */
    QN_PAD_MAXIMUM = 6,     /* 3 3 */
    QN_PAD_MEAN = 7,        /* 2 2; integers are rounded to the nearest */
    QN_PAD_MEDIAN = 8,      /* 2 2; likewise */
    QN_PAD_MINIMUM = 9      /* 1 1 */
} qn_pad_mode;

/* Pads `a` at the ends of its axes. `widths` holds `count` numbers: one for every side; or two, for
 * before and after along every axis; or such a pair for each axis. */
QN_API qn_array qn_pad(qn_array a, const int64_t *widths, size_t count, qn_pad_mode mode);
/* Like qn_pad, but pads with one value, which is converted to the array's type. */
QN_API qn_array qn_pad_constant(qn_array a, const int64_t *widths, size_t count, qn_array value);
/* Like QN_PAD_LINEAR_RAMP, but the ramps start from `ends`, which is broadcast to a pair of values
 * for each axis. */
QN_API qn_array qn_pad_ramp(qn_array a, const int64_t *widths, size_t count, qn_array ends);
/* Like qn_pad with a maximum, mean, median or minimum, which is taken over only so many elements
 * next to each side. `lengths` holds `count` numbers above 0, in the order of the widths. */
QN_API qn_array qn_pad_statistic(qn_array a, const int64_t *widths, size_t count, qn_pad_mode mode,
                                 const int64_t *lengths);

/* Joins `values` to the end of `a`. qn_append flattens both, and qn_append_axis joins along
 * `axis`. */
QN_API qn_array qn_append(qn_array a, qn_array values);
QN_API qn_array qn_append_axis(qn_array a, qn_array values, int axis);
/* Joins one or more arrays along their second axis, or vectors end to end. */
QN_API qn_array qn_hstack(const qn_array *arrays, size_t count);
/* Joins arrays along their first axis, with each vector as a row. */
QN_API qn_array qn_vstack(const qn_array *arrays, size_t count);
/* Joins arrays along their second axis, with each vector as a column. */
QN_API qn_array qn_column_stack(const qn_array *arrays, size_t count);
/* Joins arrays along their third axis, after qn_atleast_3d of each. */
QN_API qn_array qn_dstack(const qn_array *arrays, size_t count);
/* A matrix of blocks, which are listed row by row. Row i has lengths[i] of them. */
QN_API qn_array qn_block(const qn_array *blocks, const size_t *lengths, size_t rows);

/* The elements in row order, repeated or cut short to fill `shape`; zeros if there are none. */
QN_API qn_array qn_resize(qn_array a, qn_shape shape);
/* A copy of `a` without the slices at `indices` along `axis`. The indices may be a mask. Unless
 * they are one integer, the call waits for them. */
QN_API qn_array qn_delete(qn_array a, qn_array indices, int axis);
/* A copy of `a` with `values`, converted to its type, inserted before the slices at `indices` along
 * `axis`. `indices` is one integer or a vector. As in NumPy, any number of slices can go in at a
 * single index. If that index has rank 0, the first axis of `values` counts the slices. */
QN_API qn_array qn_insert(qn_array a, qn_array indices, qn_array values, int axis);

typedef enum qn_trim_flags { QN_TRIM_FRONT = 1, QN_TRIM_BACK = 2 } qn_trim_flags;

/* A view of `a` without the all-zero slices at the front or the back of `axes`. `flags` are
 * qn_trim_flags, and 0 trims nothing. The call waits for `a`. */
QN_API qn_array qn_trim_zeros(qn_array a, uint32_t flags, qn_axes axes);

typedef enum qn_bit_order { QN_BITS_BIG = 0, QN_BITS_LITTLE = 1 } qn_bit_order;

/* qn_packbits packs each eight integers or bools along `axis` into the bits of a uint8, and fills
 * the last byte up with zeros. qn_unpackbits does the reverse. With QN_BITS_BIG, the first element
 * is the highest bit. */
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
/* qn_triu zeroes the elements below a diagonal of the last two axes, and qn_tril those above it.
 * That diagonal lies `offset` places above the main one. */
QN_API qn_array qn_triu(qn_array a, int64_t offset);
QN_API qn_array qn_tril(qn_array a, int64_t offset);

#endif
