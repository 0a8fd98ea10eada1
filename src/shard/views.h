/* Where the elements of a view lie among the ranks. */
#ifndef QI_SHARD_VIEWS_H
#define QI_SHARD_VIEWS_H

#include "shard/move.h"

/* Changes a layout from the row order of `base->shape` to the positions that `base` gives those
 * elements. False, and unchanged, where strides cannot do it. The layout is not empty. */
bool qi_layout_through(qi_layout *layout, const qi_layout *base);
/* The places along an axis of `shape` that such a layout may read. */
qi_range qi_range_read(const qi_layout *layout, const qn_shape *shape, int axis);
/* qi_layout_through for an array that holds only that range along the axis. */
bool qi_layout_in_range(qi_layout *layout, const qn_shape *shape, int axis, qi_range range);

/* Whether the view of an array that is split by rows leaves every element on its rank. If so it
 * gives the view's split, and changes the layout to that of this rank's part in its own rows. */
const qi_split *qi_view_in_place(qn_context *ctx, const qn_shape *shape, const qi_split *split,
                                 qi_layout *layout);

/* The view of an array that has a split. */
qi_sharded qi_sharded_view(const qi_sharded *a, const qi_layout *layout);
/* The array with `value` written into it. See qi_node_update. */
qi_sharded qi_sharded_update(const qi_sharded *a, const qi_sharded *value, qi_layout layout);

#endif
