/* What sharding rules share, and those of the nodes that work on or move single elements. */
#include "shard/rules.h"

#include "array/join.h"
#include "shard/views.h"

#include <quern/view.h>
#include <stdlib.h>

static qn_array *locals_for(qn_context *ctx, const qi_shard_call *call)
{
    return qi_scope_own(ctx, calloc((size_t)call->input_count + 1, sizeof(qn_array)));
}

static qi_node *empty_like(const qi_node *model, const qn_shape *shape)
{
    return qi_node_scalar(qi_scalar_cast(qi_scalar_int(0), model->dtype), shape);
}

void qi_apply_locally(qn_context *ctx, qi_shard_call *call, const qn_array *locals,
                      const qi_split *split)
{
    const qi_node *model = call->node;
    qi_node **inputs = qi_scope_own(ctx, calloc((size_t)call->input_count + 1, sizeof(qi_node *)));
    if (!inputs || !locals || ctx->status)
        return;
    for (int i = 0; i < call->input_count; i++)
        inputs[i] = qi_read_weak(ctx, locals[i]);
    bool has_several = model->kind == QI_NODE_CALL && model->output > 1;
    qn_shape shape = qi_local_shape(ctx, model->layout.shape, has_several ? NULL : split);
    qi_node *node = qi_node_like_in(model, inputs, &shape);
    if (!has_several) {
        if (node && node->size == 0) {
            qi_node_release(node);
            node = empty_like(model, &shape);
        }
        call->outputs[0] = (qi_sharded){qi_wrap_as_it_is(ctx, node), split};
        return;
    }
    for (const qi_edge *edge = model->users; edge; edge = edge->next) {
        const qi_node *output = edge->user;
        shape = qi_local_shape(ctx, output->layout.shape, split);
        qi_node *local =
            qi_shape_size(&shape)
                ? qi_node_output(qi_node_retain(node), output->output, output->dtype, &shape)
                : empty_like(output, &shape);
        call->outputs[output->output] = (qi_sharded){qi_wrap_as_it_is(ctx, local), split};
    }
    qi_node_release(node);
}

void qi_shard_nothing(qn_context *ctx, qi_shard_call *call, const char *how)
{
    if (qi_heaviest(call->inputs, call->input_count)) {
        qi_refuse_sharded(ctx, how);
        return;
    }
    qn_array *locals = locals_for(ctx, call);
    for (int i = 0; locals && i < call->input_count; i++)
        locals[i] = call->inputs[i].local;
    qi_apply_locally(ctx, call, locals, NULL);
}

static int64_t weight_of(const qi_sharded *a)
{
    qn_shape whole = qi_whole_shape(a), distinct = qi_shape_reduce(&whole, a->repeats, false);
    return qi_shape_size(&distinct);
}

/* Of equals it is the one whose split axis comes first, and then one in the ranks' order. */
static bool outweighs(const qi_sharded *a, const qi_sharded *b)
{
    if (weight_of(a) != weight_of(b))
        return weight_of(a) > weight_of(b);
    if (a->split->axis != b->split->axis)
        return a->split->axis < b->split->axis;
    return qi_is_in_rank_order(a->split) && !qi_is_in_rank_order(b->split);
}

const qi_sharded *qi_heaviest(const qi_sharded *inputs, int count)
{
    const qi_sharded *best = NULL;
    for (const qi_sharded *a = inputs; a < inputs + count; a++)
        if (a->split && (!best || outweighs(a, best)))
            best = a;
    return best;
}

/* Gives every input that split, and applies the node. Scalar operands have any shape. */
static void apply_split(qn_context *ctx, qi_shard_call *call, const qi_split *split)
{
    qn_array *locals = locals_for(ctx, call);
    for (int i = 0; locals && i < call->input_count; i++) {
        bool is_scalar = call->node->op && qi_node_input(call->node, i)->kind == QI_NODE_SCALAR;
        locals[i] = is_scalar ? call->inputs[i].local : qi_part_for(&call->inputs[i], split);
    }
    qi_apply_locally(ctx, call, locals, split);
}

/* Work on generated arrays stays a rule, of which a rank later takes the part that it needs. */
static void stay_generated(qn_context *ctx, qi_shard_call *call)
{
    qi_shard_nothing(ctx, call, "");
    call->outputs[0].is_generated = call->node->layout.shape.rank > 0;
}

void qi_shard_along_others(qn_context *ctx, qi_shard_call *call, int axis)
{
    const qi_sharded *leader = qi_heaviest(call->inputs, call->input_count);
    qn_shape others = qi_whole_shape(call->inputs);
    others.dims[axis] = 1;
    const qi_split *split = leader ? leader->split : qi_fair_split_of(ctx, &others);
    if (split->axis == axis)
        qi_shard_nothing(ctx, call, " along the axis that is split over the ranks");
    else
        apply_split(ctx, call, split);
}

void qi_shard_lookup(qn_context *ctx, qi_shard_call *call)
{
    const qi_sharded *table = &call->inputs[0], *keys = &call->inputs[1];
    if (table->split || !(keys->split || keys->is_generated)) {
        qi_shard_nothing(ctx, call, " for a sharded table");
    } else if (keys->is_generated && call->node->kind == QI_NODE_GATHER) {
        stay_generated(ctx, call);
    } else {
        const qi_split *split =
            keys->split ? keys->split : qi_fair_split_of(ctx, &call->node->layout.shape);
        qi_apply_locally(ctx, call, (const qn_array[]){table->local, qi_part_for(keys, split)},
                         split);
    }
}

void qi_shard_elementwise(qn_context *ctx, qi_shard_call *call)
{
    const qi_sharded *leader = qi_heaviest(call->inputs, call->input_count);
    if (call->node->op == &qi_like_op) {
        const qi_sharded *value = &call->inputs[1];
        call->outputs[0] = leader ? qi_resplit(value, leader->split) : *value;
        call->outputs[0].is_generated = !leader && call->inputs[0].is_generated;
        return;
    }
    if (!leader) {
        stay_generated(ctx, call);
        return;
    }
    apply_split(ctx, call, leader->split);
    call->outputs[0].repeats = leader->repeats;
    for (int i = 0; i < call->input_count; i++)
        if (qi_node_input(call->node, i)->kind != QI_NODE_SCALAR)
            call->outputs[0].repeats &= call->inputs[i].repeats;
}

void qi_shard_view(qn_context *ctx, qi_shard_call *call)
{
    if (call->inputs[0].split)
        call->outputs[0] = qi_sharded_view(call->inputs, &call->node->layout);
    else
        stay_generated(ctx, call);
}

void qi_shard_update(qn_context *ctx, qi_shard_call *call)
{
    const qi_region *region = call->parameters;
    qi_sharded target = call->inputs[0];
    bool stays_whole = !target.is_generated && !target.split && !call->inputs[1].split;
    if (stays_whole || region->in_place || call->node->layout.shape.rank == 0) {
        qi_shard_nothing(ctx, call, " into an array that every rank has");
        return;
    }
    qi_layout layout = {qi_node_input(call->node, 1)->layout.shape, region->offset};
    for (int axis = 0; axis < layout.shape.rank; axis++)
        layout.strides[axis] = region->strides[axis];
    if (!target.split)
        target = qi_resplit(&target, qi_fair_split_of(ctx, &call->node->layout.shape));
    call->outputs[0] = qi_sharded_update(&target, &call->inputs[1], layout);
}

/* A seam between ranks moves with the elements, so a padded array needs no messages. */
static int64_t seam_after(int64_t seam, const qi_shift *shift, int64_t length, int64_t extent)
{
    if (seam == 0 || extent == length)
        return seam;
    return seam == length ? extent : qi_max(0, qi_min(seam + shift->by, extent));
}

/* The places that give those from `first` to `end`, of which some may lie outside the array. */
static qi_range sources_of(int64_t first, int64_t end, const qi_shift *shift, int64_t length)
{
    if (shift->boundary == QI_WRAPPED)
        return (qi_range){first, end};
    if (shift->boundary == QI_MASKED)
        return qi_overlap((qi_range){first, end}, (qi_range){0, length});
    bool turns_back = shift->boundary != QI_CLAMPED;
    qi_range range = {first, end};
    if (first < 0)
        range.end = qi_max(end, turns_back ? 1 - first : 1);
    if (end > length)
        range.first = qi_min(first, turns_back ? 2 * length - end - 1 : length - 1);
    return qi_overlap(range, (qi_range){0, length});
}

static qi_sharded shifted_across(qn_context *ctx, const qi_sharded *a, qi_shift shift,
                                 const qn_shape *shape)
{
    int64_t length = a->split->length, extent = shape->dims[shift.axis];
    qi_split *split = qi_new_split(ctx, shift.axis, extent);
    qi_split *wanted = qi_new_split(ctx, shift.axis, length);
    for (int rank = 0; rank < split->count; rank++) {
        qi_range own = a->split->ranges[rank];
        own = qi_range_from(seam_after(own.first, &shift, length, extent),
                            seam_after(own.end, &shift, length, extent));
        split->ranges[rank] = own;
        if (qi_range_length(own))
            wanted->ranges[rank] =
                sources_of(own.first - shift.by, own.end - shift.by, &shift, length);
    }
    qn_array rows = qi_part_for(a, wanted);
    qi_range own = qi_own_range(ctx, split), read = qi_own_range(ctx, wanted);
    if (!qi_range_length(read))
        return (qi_sharded){qn_zeros(ctx, qn_dtype_of(rows), qi_local_shape(ctx, *shape, split)),
                            split};
    shift.by += read.first - own.first;
    qi_node *node = qi_node_shift(qi_read(ctx, rows), shift, qi_range_length(own));
    return (qi_sharded){qi_wrap_as_it_is(ctx, node), split};
}

void qi_shard_shift(qn_context *ctx, qi_shard_call *call)
{
    const qi_shift *shift = call->parameters;
    const qi_sharded *a = call->inputs;
    const qn_shape *shape = &call->node->layout.shape;
    if (!a->split)
        stay_generated(ctx, call);
    /* A halo takes the place of the messages. */
    else if (a->split->axis != shift->axis || a->split->halo)
        qi_apply_locally(ctx, call, &a->local, a->split);
    else if (a->split->count == 1)
        qi_apply_locally(ctx, call, &a->local,
                         qi_fair_split(ctx, shift->axis, shape->dims[shift->axis]));
    else
        call->outputs[0] = shifted_across(ctx, a, *shift, shape);
}

/* Along the split axis the result is split afresh, and each rank fetches what it needs. */
void qi_shard_join(qn_context *ctx, qi_shard_call *call)
{
    int axis = ((const qi_join *)call->parameters)->axis;
    const qn_shape *shape = &call->node->layout.shape;
    const qi_sharded *leader = qi_heaviest(call->inputs, call->input_count);
    const qi_split *split = leader ? leader->split : qi_fair_split_of(ctx, shape);
    if (split->axis != axis) {
        apply_split(ctx, call, split);
        return;
    }
    split = qi_fair_split(ctx, axis, shape->dims[axis]);
    qn_array *locals = locals_for(ctx, call);
    int64_t offset = 0;
    for (int i = 0; locals && i < call->input_count; i++) {
        int64_t length = qi_whole_shape(&call->inputs[i]).dims[axis];
        qi_split *wanted = qi_new_split(ctx, axis, length);
        for (int rank = 0; rank < split->count; rank++) {
            qi_range own = {split->ranges[rank].first - offset, split->ranges[rank].end - offset};
            wanted->ranges[rank] = qi_overlap(own, (qi_range){0, length});
        }
        locals[i] = qi_part_for(&call->inputs[i], wanted);
        offset += length;
    }
    if (locals)
        call->outputs[0] =
            (qi_sharded){qn_concatenate(locals, (size_t)call->input_count, axis), split};
}
