/* The ways to split an axis over the ranks. */
#include "shard/split.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

qi_split *qi_new_split(qn_context *ctx, int axis, int64_t length)
{
    int count = qi_communicator(ctx)->rank_count;
    qi_split *split = ctx->status ? NULL : qi_scope_own(ctx, malloc(qi_split_bytes(count)));
    if (!split)
        split = ((const qi_ranks *)ctx->ranks)->spare;
    memset(split, 0, qi_split_bytes(count));
    split->axis = axis;
    split->count = count;
    split->length = length;
    return split;
}

qi_split *qi_fair_split(qn_context *ctx, int axis, int64_t length)
{
    qi_split *split = qi_new_split(ctx, axis, length);
    double shares = 0;
    int64_t first = 0;
    for (int rank = 0; rank < split->count; rank++) {
        shares += qi_communicator(ctx)->shares[rank];
        bool is_last = rank + 1 == split->count;
        int64_t end = is_last ? length : qi_min(llround(shares * (double)length), length);
        split->ranges[rank] = qi_range_from(first, end);
        first = end;
    }
    return split;
}

qi_split *qi_fair_split_of(qn_context *ctx, const qn_shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1)
            return qi_fair_split(ctx, axis, shape->dims[axis]);
    return qi_fair_split(ctx, 0, 1);
}

qi_split *qi_split_along(qn_context *ctx, const qi_split *split, int axis)
{
    qi_split *moved = qi_new_split(ctx, axis, split->length);
    memmove(moved->ranges, split->ranges, (size_t)moved->count * sizeof *moved->ranges);
    return moved;
}

qi_split *qi_split_from_starts(qn_context *ctx, const int64_t *starts)
{
    qi_split *split = qi_new_split(ctx, 0, starts[qi_communicator(ctx)->rank_count]);
    for (int rank = 0; rank < split->count; rank++)
        split->ranges[rank] = qi_range_from(starts[rank], starts[rank + 1]);
    return split;
}

bool qi_is_in_rank_order(const qi_split *split)
{
    int64_t next = 0;
    for (const qi_range *range = split->ranges; range < split->ranges + split->count; range++) {
        if (qi_range_length(*range) && range->first != next)
            return false;
        next += qi_range_length(*range);
    }
    return true;
}

bool qi_split_contains(const qi_split *split, const qi_split *wanted)
{
    for (int rank = 0; rank < split->count; rank++) {
        qi_range range = wanted->ranges[rank];
        if (qi_range_length(qi_overlap(range, split->ranges[rank])) < qi_range_length(range))
            return false;
    }
    return true;
}

qn_shape qi_local_shape(const qn_context *ctx, qn_shape shape, const qi_split *split)
{
    if (split)
        shape.dims[split->axis] =
            qi_range_length(qi_with_halo(qi_own_range(ctx, split), split->halo));
    return shape;
}
