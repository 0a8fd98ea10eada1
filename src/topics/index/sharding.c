/* The sharding rules of reading at indices, adding at them, and going through a mask. */
#include "array/history.h"
#include "array/primitive.h"
#include "gradient/rules.h"
#include "runtime/schedule.h"
#include "shard/collectives.h"
#include "shard/lower.h"
#include "shard/rules.h"
#include "topics/index/masks.h"
#include "topics/index/places.h"
#include "topics/index/scatter.h"

#include <quern/select.h>
#include <stdlib.h>

/* A qi_picking. The inputs are the array and then the indices. */
typedef struct pick_parameters {
    int32_t count, axis, mode, along;
} pick_parameters;

static qn_array picked(const void *parameters, const qn_array *inputs)
{
    const pick_parameters *p = parameters;
    return qi_pick_by_positions(inputs[0], (qi_picking){inputs + 1, (size_t)p->count, p->axis,
                                                        (qn_index_mode)p->mode, p->along});
}

static void pick_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                      qn_array *outputs)
{
    (void)ctx;
    outputs[0] = picked(parameters, inputs);
}

static void pick_vjp(qn_context *ctx, const qi_vjp *call)
{
    qi_vjp_through(ctx, call, picked);
}

/* Every rank has the table, so the gather's own rule serves. */
static qi_sharded looked_up(const qi_shard_call *call)
{
    qn_array inputs[1 + QN_MAX_RANK] = {call->inputs[0].local};
    for (int i = 1; i < call->input_count; i++)
        inputs[i] = qi_global_of(&call->inputs[i]);
    return qi_lowered(picked(call->parameters, inputs));
}

/* Rows that every rank asks for. Each comes from the rank that has it, and the others add -0, which
 * changes no number. */
static void share_rows(qn_context *ctx, qi_shard_call *call)
{
    const pick_parameters *p = call->parameters;
    const qi_sharded *a = call->inputs;
    qi_range own = qi_own_range(ctx, a->split);
    call->reducer = &qi_reducers[QI_REDUCE_SUM];
    call->is_absent = qi_range_length(own) == 0;
    if (call->is_absent) {
        call->outputs[0].local = qn_zeros(ctx, call->node->dtype, call->node->layout.shape);
        return;
    }
    const qi_layout axis = {{1, {a->split->length}}, 0, {1}};
    qn_array rows = qi_places(ctx, &axis, a->split->length,
                              (qi_picking){&call->inputs[1].local, 1, 0, (qn_index_mode)p->mode},
                              QI_BAD_READS_FIRST);
    rows = qn_subtract(rows, qn_scalar_int(ctx, own.first));
    qn_array is_own = QN_EXPR("(rows >= 0) & (rows < $2)", rows, qi_range_length(own));
    for (int later = p->axis + 1; later < qn_ndim(a->local); later++)
        is_own = qn_expand_dims(is_own, -1);
    qn_array values = qn_take_axis(a->local, rows, p->axis, QN_INDEX_CLIP);
    qn_array nothing = qn_zeros(ctx, call->node->dtype, QN_SHAPE());
    if (qi_is_inexact(call->node->dtype))
        nothing = qn_negative(nothing);
    call->outputs[0].local = qn_where(is_own, values, nothing);
}

/* In take_along_axis the array follows indices that are split along another axis. */
static qi_sharded source_for(const qi_shard_call *call)
{
    const pick_parameters *p = call->parameters;
    const qi_sharded *a = &call->inputs[0];
    const qi_split *split = call->inputs[1].split;
    bool follows = p->along && split && split->axis != p->axis &&
                   qi_whole_shape(a).dims[split->axis] == split->length;
    return follows && (!a->split || a->split->axis == p->axis) ? qi_resplit(a, split) : *a;
}

static void shard_pick(qn_context *ctx, qi_shard_call *call)
{
    const pick_parameters *p = call->parameters;
    const qi_sharded source = source_for(call), *a = &source;
    if (!a->split) {
        call->outputs[0] = looked_up(call);
        return;
    }
    const qn_shape *shape = &call->node->layout.shape;
    int axis = a->split->axis;
    int result_axis = axis < p->axis ? axis : axis + shape->rank - qn_ndim(a->local);
    bool is_picked = axis >= p->axis && axis < p->axis + p->count;
    const qi_sharded *first = &call->inputs[1];
    if (is_picked && p->count == 1 && !p->along && !first->split && !first->is_generated) {
        share_rows(ctx, call);
        return;
    }
    if (is_picked || shape->dims[result_axis] != a->split->length) {
        qi_refuse_sharded(ctx, " for an array of places along the split axis");
        return;
    }
    qn_array inputs[1 + QN_MAX_RANK] = {a->local};
    for (int i = 1; i < call->input_count; i++) {
        const qi_sharded *index = &call->inputs[i];
        bool spans = p->along && qi_whole_shape(index).dims[axis] == a->split->length;
        inputs[i] = spans ? qi_part_for(index, a->split) : qi_whole(index);
    }
    call->outputs[0] = (qi_sharded){picked(p, inputs), qi_split_along(ctx, a->split, result_axis)};
}

/* The positions of a gather no longer show which axes it leaves alone, so this keeps the indices.
 */
static const qi_primitive PICK = {"take", QI_FUSION_OPAQUE, pick_body, .vjp = pick_vjp,
                                  .shard = shard_pick};

qn_array qi_pick_global(qn_array a, qi_picking picking, qn_array model)
{
    int axis = picking.axis < 0 ? picking.axis + qn_ndim(a) : picking.axis;
    const pick_parameters p = {(int32_t)picking.count, axis, picking.mode, picking.along};
    qn_array inputs[1 + QN_MAX_RANK] = {a}, result;
    for (int i = 0; i < p.count; i++)
        inputs[1 + i] = picking.indices[i];
    const qi_spec spec = {qn_dtype_of(model), qn_shape_of(model)};
    qi_apply_primitive(a.context, &PICK, &p, sizeof p, inputs, 1 + p.count, &spec, &result, 1);
    return result;
}

/* Each rank adds its values to zeros, except that the first starts from the array. */
void qi_scatter_shard(qn_context *ctx, qi_shard_call *call)
{
    const qi_scatter_parameters *p = call->parameters;
    const qi_sharded *leader = qi_heaviest(call->inputs + 1, 2);
    if (!leader || call->inputs[0].split || p->op == QI_SCATTER_PUT) {
        qi_shard_nothing(ctx, call, " for a write at an array of places");
        return;
    }
    qn_array base = call->inputs[0].local;
    qn_array places = qi_part_for(&call->inputs[1], leader->split);
    qn_array values = qi_part_for(&call->inputs[2], leader->split);
    if (qi_communicator(ctx)->rank > 0)
        base = qn_zeros_like(base);
    call->outputs[0].local = qi_scattered(base, places, values, (qi_scatter_operator)p->op);
    call->reducer = &qi_reducers[QI_REDUCE_SUM];
}

/* The split in which each rank has as many rows as it says. */
static const qi_split *split_of_lengths(qn_context *ctx, int64_t length)
{
    const qn_communicator *ranks = qi_communicator(ctx);
    size_t count = (size_t)ranks->rank_count;
    int64_t *starts = qi_scope_own(ctx, calloc(count + 1, sizeof *starts));
    if (!starts || ctx->status)
        return qi_new_split(ctx, 0, 0);
    starts[ranks->rank + 1] = length;
    ranks->allreduce(0, QN_ALLREDUCE_SUM, QN_I64, starts + 1, count, true, ranks->user);
    for (size_t rank = 0; rank < count; rank++)
        starts[rank + 1] += starts[rank];
    return qi_split_from_starts(ctx, starts);
}

/* A selection keeps the order of the rows, so it needs them in the order of the ranks. The split is
 * NULL if every rank has all of the array and of the mask. */
static const qi_split *split_for_mask(qn_context *ctx, const qi_sharded *a, const qi_sharded *mask)
{
    if (!a->split && !a->is_generated && !mask->split && !mask->is_generated)
        return NULL;
    if (a->split && a->split->axis == 0 && qi_is_in_rank_order(a->split))
        return a->split;
    return qi_fair_split(ctx, 0, qi_whole_shape(a).dims[0]);
}

static qn_array part_or_whole(const qi_sharded *a, const qi_split *split)
{
    return split ? qi_part_for(a, split) : qi_whole(a);
}

/* Selecting and spreading are each other's gradients. The inputs are the values and the mask. */
static void select_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    call->gradients[0] = qi_spread_global(call->cotangents[0], call->inputs[1], call->inputs[0]);
}

static void spread_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    call->gradients[0] = qi_select_global(call->cotangents[0], call->inputs[1]);
}

static qn_array with_history(const qi_primitive *primitive, const qi_sharded *made, qn_array values,
                             qn_array mask)
{
    qn_array result = qi_global_of(made);
    if (qi_is_watched(values))
        qi_with_history(values.context, &(qi_application){primitive, NULL, 0, NULL, 2, 1},
                        (const qn_array[]){values, mask}, &result, &result);
    return result;
}

qn_array qi_select_global(qn_array a, qn_array mask)
{
    static const qi_primitive SELECT = {"a read through a mask", .vjp = select_vjp};
    qn_context *ctx = a.context;
    if (!qi_check_not_recording(ctx))
        return qi_no_array(ctx);
    const qi_sharded all = qi_lowered(a), chosen = qi_lowered(mask);
    const qi_split *split = split_for_mask(ctx, &all, &chosen);
    qn_array rows = part_or_whole(&all, split);
    qi_sharded selected = {qi_read_through_mask(rows, part_or_whole(&chosen, split))};
    if (split)
        selected.split = split_of_lengths(ctx, qn_dim(selected.local, 0));
    return with_history(&SELECT, &selected, a, mask);
}

qn_array qi_spread_global(qn_array values, qn_array mask, qn_array model)
{
    static const qi_primitive SPREAD = {"a write through a mask", .vjp = spread_vjp};
    qn_context *ctx = model.context;
    if (!qi_check_not_recording(ctx))
        return qi_no_array(ctx);
    const qi_sharded all = qi_lowered(model), chosen = qi_lowered(mask);
    const qi_split *split = split_for_mask(ctx, &all, &chosen);
    qn_array own = part_or_whole(&chosen, split), places = qn_flatnonzero(own);
    const qi_split *selected = split ? split_of_lengths(ctx, qn_size(places)) : NULL;

    const qn_shape whole = qn_shape_of(model);
    qn_shape joined = {1, {selected ? selected->length : qn_size(places)}};
    for (int axis = qn_ndim(mask); axis < whole.rank; axis++)
        joined.dims[joined.rank++] = whole.dims[axis];
    values = qi_conformed(ctx, values, qn_dtype_of(model), joined);
    const qi_sharded given = qi_lowered(values);

    joined.dims[0] = qn_size(own);
    qn_array rows = qn_zeros(ctx, qn_dtype_of(model), joined);
    qn_scatter(rows, &places, 1, part_or_whole(&given, selected), 0);
    rows = qn_reshape(rows, qi_local_shape(ctx, whole, split));
    return with_history(&SPREAD, &(qi_sharded){rows, split}, values, mask);
}
