/* Reads and writes through one mask. */
#include "topics/index/masks.h"

#include "array/masked.h"
#include "topics/algo/selection.h"
#include "topics/index/places.h"

#include <quern/elementwise.h>
#include <quern/view.h>

static qn_array handle_of(qn_context *ctx, qi_node *node)
{
    return qi_wrap_as_it_is(ctx, qi_node_retain(node));
}

static qi_selection selection_of(qn_context *ctx, qi_mask *mask)
{
    if (mask->words && mask->ends)
        return (qi_selection){handle_of(ctx, mask->words), handle_of(ctx, mask->ends),
                              mask->node->size, mask->count};
    qi_selection selection = qi_select(handle_of(ctx, mask->node));
    if (selection.size && !mask->words) {
        mask->words = qi_read(ctx, selection.words);
        mask->ends = qi_read(ctx, selection.ends);
        mask->count = selection.count;
    }
    return selection;
}

static qn_array compact(qi_mask *mask, qn_array all)
{
    const qn_shape shape = qn_shape_of(all);
    int covered = mask->node->layout.shape.rank;
    qn_shape joined = {1, {mask->node->size}};
    for (int axis = covered; axis < shape.rank; axis++)
        joined.dims[joined.rank++] = shape.dims[axis];
    qi_selection selection = selection_of(all.context, mask);
    all = qn_reshape(all, joined);
    if (joined.rank == 1)
        return qi_selected(&selection, all);
    return qi_take_trusted(all, qi_selected_places(&selection), 0);
}

qn_array qi_read_through_mask(qn_array a, qn_array mask)
{
    if (qi_is_global(a) || qi_is_global(mask))
        return qi_select_global(a, mask);
    return qi_select_lazily(a, mask, compact);
}

/* All the elements, selected or not, of a masked array that has this mask and fits `shape`. */
static qi_node *unselected(const qi_masked *masked, qn_array mask, const qn_shape *shape)
{
    qi_node *node = qi_read(mask.context, mask), *all = masked->storage->node;
    qn_shape joint = all->layout.shape;
    bool fits = node && qi_is_mask(masked->mask, node) && joint.rank == shape->rank &&
                qi_shape_broadcast(&joint, shape) && qi_shape_equal(&joint, shape);
    qi_node_release(node);
    return fits ? all : NULL;
}

bool qi_write_through_mask(qn_array target, qn_array mask, int axis, qn_array value)
{
    qn_context *ctx = target.context;
    const qn_shape shape = qn_shape_of(target);
    int end = axis + qn_ndim(mask);
    qn_shape trailing = qn_shape_from(shape.rank - end, shape.dims + end);
    const qi_masked *masked = axis == 0 ? qi_masked_of(ctx, value) : NULL;
    qi_node *all = masked ? unselected(masked, mask, &shape) : NULL;
    if (all)
        value = qi_conformed(ctx, handle_of(ctx, all), qn_dtype_of(target), shape);
    else if (qn_ndim(value) <= trailing.rank || qn_size(value) == 1)
        value = qi_conformed(ctx, value, qn_dtype_of(target), trailing);
    else if (axis == 0 && qi_is_global(target))
        value = qi_spread_global(value, mask, target);
    else
        return false;
    for (int i = 0; i < trailing.rank; i++)
        mask = qn_expand_dims(mask, -1);
    qn_array merged = qn_where(mask, value, target);
    if (!ctx->status)
        qn_assign(target, merged);
    return true;
}
