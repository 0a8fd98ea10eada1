/* Turns arrays of indices into checked positions, and reads an array at them.
 *
 * These make handles, so call them inside qi_begin. */
#ifndef QI_INDEX_PLACES_H
#define QI_INDEX_PLACES_H

#include "array/array.h"

#include <quern/index.h>

/* One more qn_index_mode, for indices that the library made and knows to be in range. */
#define QI_INDEX_TRUSTED ((qn_index_mode)3)

/* Which elements of an array are meant: `count` axes from `axis` on go by arrays of indices. */
typedef struct qi_picking {
    const qn_array *indices;
    size_t count;
    int axis;
    qn_index_mode mode;
    bool along; /* the one array has an axis for each of the array's, as in take_along_axis */
} qi_picking;

/* Besides a fault, a bad index gives a position in range, or a negative one. */
typedef enum qi_bad_index { QI_BAD_READS_FIRST, QI_BAD_IS_SKIPPED } qi_bad_index;

/* The position of each element of `layout`, which lies in `extent` positions. */
qi_node *qi_positions_in(const qi_layout *layout, int64_t extent, qn_dtype dtype);
/* The positions of the picked elements of `layout`, which lies in `extent` positions, in the shape
 * that reading them gives. */
qn_array qi_places(qn_context *ctx, const qi_layout *layout, int64_t extent, qi_picking picking,
                   qi_bad_index bad);

qn_array qi_pick(qn_array a, qi_picking picking);
/* Its two ways. The second is for a global array, and takes the result's shape from the first. */
qn_array qi_pick_by_positions(qn_array a, qi_picking picking);
qn_array qi_pick_global(qn_array a, qi_picking picking, qn_array model);
/* qn_take_axis with indices that are known to be in range. */
qn_array qi_take_trusted(qn_array a, qn_array indices, int axis);

/* `indices`, if they are integers. A list without items has none, so it passes too. */
qn_array qi_as_indices(qn_array indices);
/* `values` in a type and shape, by the rules of qn_assign. */
qn_array qi_conformed(qn_context *ctx, qn_array values, qn_dtype dtype, qn_shape shape);
/* 0, 1, ... in a type that also holds every integer up to `reach` in size. */
qn_array qi_counting(qn_context *ctx, int64_t count, int64_t reach);
/* Indices from 0 up to `length`, as int64 where the device has it. Unlike in a subscript,
 * QN_INDEX_RAISE refuses negative ones. */
qn_array qi_in_range(qn_array indices, int64_t length, qn_index_mode mode);

#endif
