/* The sharding rule of reductions: each rank reduces its part, and the results are combined. */
#include "shard/collectives.h"
#include "shard/rules.h"

#include <quern/elementwise.h>
#include <quern/formula.h>
#include <quern/view.h>

static bool keeps_axes(const qi_node *node)
{
    return node->layout.shape.rank == qi_node_input(node, 0)->layout.shape.rank;
}

/* Zeros stand in for the result of no elements. */
static qn_array reduced(const qi_node *node, qn_array a, const qi_reducer *reducer, qn_dtype dtype)
{
    qn_context *ctx = a.context;
    qn_shape given = qn_shape_of(a), shape = qi_shape_reduce(&given, node->axes, keeps_axes(node));
    bool is_single = qn_size(a) == qi_shape_size(&shape);
    if (qn_size(a) == 0 || (is_single && reducer->gives_place))
        return qn_zeros(ctx, dtype, shape);
    if (is_single)
        return qn_reshape(a, shape);
    return qi_wrap_as_it_is(
        ctx, qi_node_reduce(reducer, qi_read(ctx, a), node->axes, keeps_axes(node), dtype));
}

/* The first place, among those of the ranks whose own extreme is that of the whole. */
static qn_array place_across(qn_context *ctx, const qi_node *node, const qi_sharded *a)
{
    qi_reducer_id id =
        node->reducer == &qi_reducers[QI_REDUCE_ARGMIN] ? QI_REDUCE_MIN : QI_REDUCE_MAX;
    qi_range own = qi_own_range(ctx, a->split);
    qn_array extreme = reduced(node, a->local, &qi_reducers[id], qn_dtype_of(a->local));
    qn_array place = reduced(node, a->local, node->reducer, node->dtype);
    bool is_absent = qi_range_length(own) == 0;
    if (!is_absent)
        qn_eval_all((const qn_array[]){extreme, place}, 2);
    qn_array best = qi_allreduced(extreme, id, is_absent);
    const qn_shape *shape = &qi_node_input(node, 0)->layout.shape;
    int64_t inner = 1, none = node->dtype == QN_I64 ? INT64_MAX : INT32_MAX;
    for (int axis = a->split->axis + 1; axis < shape->rank; axis++)
        inner *= node->axes >> axis & 1 ? shape->dims[axis] : 1;
    int64_t run = qi_max(qi_range_length(own), 1) * inner;
    int64_t gap = a->split->length * inner - run, start = own.first * inner;
    place = QN_EXPR("where((extreme == best) | (isnan(extreme) & isnan(best)),"
                    "      place + place // run * gap + start, none)",
                    extreme, best, place, run, gap, start, none);
    return qi_allreduced(place, QI_REDUCE_MIN, is_absent);
}

/* Any part of a generated array can be had, so a product of two shares out its sum if that is
 * longer than the rows. */
static const qi_split *split_for(qn_context *ctx, const qi_node *node, qn_array whole)
{
    const qi_array *array = qi_array_get(ctx, whole);
    const qn_shape *shape = &qi_node_input(node, 0)->layout.shape;
    const qi_split *split = qi_fair_split_of(ctx, shape);
    int axis = __builtin_ctz(node->axes);
    bool is_product = array && array->storage->node->op == &qi_ops[QI_MULTIPLY];
    return is_product && shape->dims[axis] > split->length
               ? qi_fair_split(ctx, axis, shape->dims[axis])
               : split;
}

void qi_shard_reduce(qn_context *ctx, qi_shard_call *call)
{
    const qi_node *node = call->node;
    qi_sharded a = call->inputs[0];
    if (!a.split)
        a = qi_resplit(&a, split_for(ctx, node, a.local));
    int axis = a.split->axis;
    bool is_across = node->axes >> axis & 1;
    if (is_across && node->reducer->gives_place && a.split->count > 1) {
        call->outputs[0].local = place_across(ctx, node, &a);
        return;
    }
    call->outputs[0].local = reduced(node, a.local, node->reducer, node->dtype);
    if (is_across) {
        call->reducer = node->reducer;
        call->is_absent = qi_range_length(qi_own_range(ctx, a.split)) == 0;
        return;
    }
    int dropped = keeps_axes(node) ? 0 : __builtin_popcount(node->axes & ((1U << axis) - 1));
    call->outputs[0].split = qi_split_along(ctx, a.split, axis - dropped);
}
