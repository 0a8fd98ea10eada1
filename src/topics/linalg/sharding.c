/* The sharding rule of the matrix product. */
#include "shard/rules.h"
#include "topics/linalg/gemm.h"

/* Axes count from the last, as the factors' batches broadcast. */
enum { COLUMNS = 1, ROWS = 2 };

static int axis_of(const qi_sharded *a, int from_last)
{
    return qn_ndim(a->local) - from_last;
}

static bool is_split_along(const qi_sharded *a, int from_last)
{
    return a->split && a->split->axis == axis_of(a, from_last);
}

/* The factor's part for these ranges along an axis, or all of it if it is repeated along that. */
static qn_array part_along(const qi_sharded *a, const qi_split *split, int from_last)
{
    int axis = axis_of(a, from_last);
    if (axis < 0 || qi_whole_shape(a).dims[axis] != split->length)
        return qi_whole(a);
    return qi_part_for(a, qi_split_along(a->local.context, split, axis));
}

static void share_the_sum(qn_context *ctx, qi_shard_call *call, const qi_split *split)
{
    qn_array locals[2];
    locals[0] = part_along(&call->inputs[0], split, COLUMNS);
    locals[1] = part_along(&call->inputs[1], split, ROWS);
    call->reducer = &qi_reducers[QI_REDUCE_SUM];
    call->is_absent = qi_range_length(qi_own_range(ctx, split)) == 0;
    if (call->is_absent)
        call->outputs[0].local = qn_zeros(ctx, call->node->dtype, call->node->layout.shape);
    else
        qi_apply_locally(ctx, call, locals, NULL);
}

/* The result is split along an axis of the leading factor. Unless that is an axis of the batch,
 * every rank gets all of the other, as it would of an operand that is broadcast. */
static void share_the_result(qn_context *ctx, qi_shard_call *call, int leader,
                             const qi_split *split, int from_last)
{
    const qn_shape *shape = &call->node->layout.shape;
    qn_array locals[2];
    for (int i = 0; i < 2; i++)
        locals[i] = i == leader || from_last > ROWS ? part_along(&call->inputs[i], split, from_last)
                                                    : qi_whole(&call->inputs[i]);
    qi_apply_locally(ctx, call, locals, qi_split_along(ctx, split, shape->rank - from_last));
}

void qi_product_shard(qn_context *ctx, qi_shard_call *call)
{
    const qi_sharded *a = &call->inputs[0], *b = &call->inputs[1];
    const qi_sharded *leader = qi_heaviest(call->inputs, 2);
    const qn_shape *shape = &call->node->layout.shape;
    if (leader && is_split_along(leader, leader == a ? COLUMNS : ROWS)) {
        share_the_sum(ctx, call, leader->split);
        return;
    }
    int from_last = leader ? qn_ndim(leader->local) - leader->split->axis : 0;
    if (leader && leader->split->length == shape->dims[shape->rank - from_last]) {
        share_the_result(ctx, call, leader == b, leader->split, from_last);
        return;
    }
    /* Any part of a generated factor can be had, so the longer of the two is shared out. */
    const qi_split *split = qi_fair_split_of(ctx, shape);
    int64_t depth = qi_whole_shape(a).dims[axis_of(a, COLUMNS)];
    from_last = shape->rank - split->axis;
    if (depth > split->length)
        share_the_sum(ctx, call, qi_fair_split(ctx, 0, depth));
    else
        share_the_result(ctx, call, from_last == COLUMNS, split, from_last);
}
