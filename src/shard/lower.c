/* Lists the global nodes below some results, and applies each one's sharding rule. */
#include "shard/lower.h"

#include "array/history.h"
#include "array/join.h"
#include "shard/collectives.h"
#include "shard/rules.h"

#include <stdlib.h>

/* A generated array whose rule grows deeper than this is split, so that it can be computed. */
enum { MOST_GENERATED_DEPTH = 128 };

/* References, each after its inputs. One is dropped as soon as it is lowered, so that nothing holds
 * a step whose users are done and a schedule need not store it. */
typedef struct node_list {
    qi_node **nodes;
    size_t count, room;
} node_list;

static bool is_partial(const qi_node *node)
{
    return qi_shards_of(node) && qi_shards_of(node)->reducer;
}

static bool is_done(const qi_node *node)
{
    return !node->is_global || (node->kind == QI_NODE_SHARDED && !is_partial(node));
}

static bool list_nodes(qn_context *ctx, qi_node *node, uint64_t stamp, node_list *list)
{
    if (!node || is_done(node) || node->visit.stamp == stamp)
        return true;
    node->visit.stamp = stamp;
    for (int i = 0; i < qi_pending_inputs(node); i++)
        if (!list_nodes(ctx, qi_node_input(node, i), stamp, list))
            return false;
    qi_node **nodes = qi_grow(list->nodes, &list->room, list->count + 1, sizeof(qi_node *));
    if (!nodes)
        return qi_fail_memory(ctx);
    list->nodes = nodes;
    nodes[list->count++] = qi_node_retain(node);
    return true;
}

/* The node is done. The split is borrowed from it. */
static qi_sharded sharded_of(qn_context *ctx, qi_node *node)
{
    qi_sharded a = {qi_wrap_as_it_is(ctx, qi_node_retain(qi_local_node(node)))};
    const qi_shards *shards = qi_shards_of(node);
    return shards ? (qi_sharded){a.local, shards->split, shards->is_generated, shards->repeats} : a;
}

static void settle(qn_context *ctx, qi_node *node, qi_sharded a, const qi_shard_call *call)
{
    qi_shards shards = {.local = qi_read(ctx, a.local)};
    if (shards.local && a.is_generated && shards.local->depth > MOST_GENERATED_DEPTH) {
        a = qi_resplit(&a, qi_fair_split_of(ctx, &node->layout.shape));
        qi_node_release(shards.local);
        shards.local = qi_read(ctx, a.local);
    }
    if (!shards.local)
        return;
    shards.split = (qi_split *)a.split;
    shards.is_generated = a.is_generated;
    shards.repeats = a.repeats;
    if (call && qi_communicator(ctx)->rank_count > 1) {
        shards.reducer = call->reducer;
        shards.is_absent = call->is_absent;
    }
    if (!qi_node_settle_shards(node, &shards))
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
}

static void shard_move(qn_context *ctx, qi_shard_call *call)
{
    const qi_sharded *a = call->inputs;
    qi_move move = *(const int32_t *)call->parameters;
    if (move == QI_TO_EVERY_RANK)
        call->outputs[0].local = qi_whole(a);
    else if (move == QI_TO_SHARES)
        call->outputs[0] = qi_resplit(a, qi_fair_split(ctx, 0, qi_whole_shape(a).dims[0]));
    else
        call->outputs[0] = (qi_sharded){a->local, a->split, .is_generated = !a->split};
}

static void move_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    call->gradients[0] = call->cotangents[0];
}

static const qi_primitive MOVE = {"shard", .vjp = move_vjp, .shard = shard_move};

qn_array qi_moved(qn_array a, qi_move move)
{
    qn_context *ctx = a.context;
    qi_node *input = qi_read(ctx, a);
    if (!input)
        return qi_no_array(ctx);
    const qi_application call = {&MOVE, &(int32_t){move}, sizeof(int32_t), NULL, 1, 1};
    qi_node *node = qi_node_call(&call, &input, input->dtype, &input->layout.shape);
    if (node)
        node->is_global = true;
    return qi_wrap(ctx, node);
}

/* These two have no kernel, so only their rules can give their values. */
static bool is_about_splits(const qi_node *node)
{
    return node->op == &qi_like_op || node->primitive == &MOVE;
}

static void apply_rule(qn_context *ctx, qi_shard_call *call)
{
    static void (*const RULES[QI_NODE_OUTPUT])(qn_context *, qi_shard_call *) = {
        [QI_NODE_OP] = qi_shard_elementwise, [QI_NODE_CAST] = qi_shard_elementwise,
        [QI_NODE_VIEW] = qi_shard_view,      [QI_NODE_SHIFT] = qi_shard_shift,
        [QI_NODE_GATHER] = qi_shard_lookup,  [QI_NODE_REDUCE] = qi_shard_reduce,
        [QI_NODE_UPDATE] = qi_shard_update,
    };
    const qi_node *node = call->node;
    void (*rule)(qn_context *, qi_shard_call *) = RULES[node->kind];
    if (node->kind == QI_NODE_CALL)
        rule = node->primitive == &qi_join_primitive ? qi_shard_join : node->primitive->shard;
    bool is_shared_out = false;
    for (int i = 0; i < call->input_count; i++)
        is_shared_out |= call->inputs[i].split || call->inputs[i].is_generated;
    if (is_shared_out && node->size == 0 && !is_about_splits(node))
        call->outputs[0] =
            (qi_sharded){qn_zeros(ctx, node->dtype, node->layout.shape), .is_generated = true};
    else if (rule && (is_shared_out || is_about_splits(node)))
        rule(ctx, call);
    else
        qi_shard_nothing(ctx, call, "");
}

/* Settling an output ends its use of the call, unless history keeps that. */
static void settle_outputs(qn_context *ctx, const qi_shard_call *call)
{
    for (const qi_edge *edge = call->node->users, *next; edge; edge = next) {
        next = edge->next;
        if (edge->user->kind == QI_NODE_OUTPUT)
            settle(ctx, edge->user, call->outputs[edge->user->output], NULL);
    }
}

static void lower_node(qn_context *ctx, qi_node *node)
{
    qn_scope scope = qn_scope_begin(ctx);
    const char *operation = ctx->place.operation;
    ctx->place.operation = node->origin ? node->origin : qi_node_name(node);
    bool has_several = node->kind == QI_NODE_CALL && node->output > 1;
    size_t count = (size_t)node->input_count + (has_several ? (size_t)node->output : 1);
    qi_sharded *inputs = qi_scope_own(ctx, calloc(count, sizeof *inputs));
    for (int i = 0; inputs && i < node->input_count; i++)
        inputs[i] = sharded_of(ctx, qi_node_input(node, i));
    if (inputs && !ctx->status) {
        qi_shard_call call = {node, node->parameters, node->input_count, inputs,
                              inputs + node->input_count};
        apply_rule(ctx, &call);
        if (has_several)
            settle_outputs(ctx, &call);
        else
            settle(ctx, node, call.outputs[0], &call);
    }
    ctx->place.operation = operation;
    qn_scope_end(scope);
}

static bool is_ready(const qi_node *node)
{
    bool ready = qi_node_is_pending(node) && node->kind != QI_NODE_OUTPUT;
    for (int i = 0; ready && i < node->input_count; i++)
        ready = is_done(qi_node_input(node, i));
    return ready;
}

static void combine(qn_context *ctx, qi_node *const *nodes, int count)
{
    qn_scope scope = qn_scope_begin(ctx);
    qi_partial partials[QI_MOST_PARTIALS];
    for (int i = 0; i < count; i++) {
        const qi_shards *shards = qi_shards_of(nodes[i]);
        partials[i] =
            (qi_partial){sharded_of(ctx, nodes[i]).local, shards->reducer, shards->is_absent};
    }
    qi_allreduce(ctx, partials, count);
    for (int i = 0; i < count; i++)
        settle(ctx, nodes[i], (qi_sharded){partials[i].values}, NULL);
    qn_scope_end(scope);
}

/* Lowers all that waits for no partial result, and then combines those, so that reductions which do
 * not depend on each other share their kernels and their message. */
static void lower_wave(qn_context *ctx, node_list *list)
{
    qi_node *partials[QI_MOST_PARTIALS];
    int partial_count = 0;
    size_t left = 0;
    for (size_t i = 0; i < list->count; i++) {
        qi_node *node = list->nodes[i];
        bool runs = !ctx->status && is_ready(node);
        if (runs)
            lower_node(ctx, node);
        if (is_partial(node) && partial_count < QI_MOST_PARTIALS && !ctx->status)
            partials[partial_count++] = node;
        if (ctx->status || is_done(node) || (runs && !is_partial(node)))
            qi_node_release(node);
        else
            list->nodes[left++] = node;
    }
    list->count = left;
    if (partial_count && !ctx->status)
        combine(ctx, partials, partial_count);
}

bool qi_lower(qn_context *ctx, qi_node *const *nodes, size_t count)
{
    node_list list = {0};
    uint64_t stamp = ++ctx->stamp;
    for (size_t i = 0; i < count && !ctx->status; i++)
        list_nodes(ctx, nodes[i], stamp, &list);
    qi_place place = ctx->place;
    ctx->place.pinned = true;
    while (list.count)
        lower_wave(ctx, &list);
    ctx->place = place;
    free(list.nodes);
    return !ctx->status;
}

bool qi_lower_and_split(qn_context *ctx, qi_node *const *nodes, size_t count)
{
    qi_lower(ctx, nodes, count);
    for (size_t i = 0; i < count && !ctx->status; i++) {
        if (!qi_shards_of(nodes[i]) || !qi_shards_of(nodes[i])->is_generated)
            continue;
        qn_scope scope = qn_scope_begin(ctx);
        const qi_sharded whole = sharded_of(ctx, nodes[i]);
        settle(ctx, nodes[i], qi_resplit(&whole, qi_fair_split_of(ctx, &nodes[i]->layout.shape)),
               NULL);
        qn_scope_end(scope);
    }
    return !ctx->status;
}

/* For a caller that needs a buffer. Only a single value is sent to every rank unasked. */
static void make_whole(qn_context *ctx, qi_node *node)
{
    if (node->size > 1) {
        qi_refuse_sharded(ctx, "");
        return;
    }
    qn_scope scope = qn_scope_begin(ctx);
    const qi_sharded a = sharded_of(ctx, node);
    settle(ctx, node, (qi_sharded){qi_whole(&a)}, NULL);
    qn_scope_end(scope);
}

/* A scalar never becomes data, so one that stands for a whole array gets a node that can. */
static qi_node *node_to_compute(qn_context *ctx, qi_node *node)
{
    qi_shards *shards = qi_shards_of(node);
    if (!shards || shards->split || shards->local->kind != QI_NODE_SCALAR)
        return qi_local_node(node);
    qi_node *copy = qi_node_copy(qi_node_retain(shards->local));
    if (copy || qi_fail_memory(ctx)) {
        qi_node_release(shards->local);
        shards->local = copy;
    }
    return copy;
}

bool qi_evaluate_global(qn_context *ctx, const qi_targets *roots)
{
    (roots->may_stay_sharded ? qi_lower_and_split : qi_lower)(ctx, roots->nodes, roots->count);
    qi_node **locals = calloc(roots->count, sizeof(qi_node *));
    if (!locals)
        return qi_fail_memory(ctx);
    for (size_t i = 0; i < roots->count && !ctx->status; i++)
        if (qi_split_of(roots->nodes[i]) && !roots->may_stay_sharded)
            make_whole(ctx, roots->nodes[i]);
    for (size_t i = 0; i < roots->count && !ctx->status; i++)
        locals[i] = node_to_compute(ctx, roots->nodes[i]);
    qi_evaluate(ctx, locals, roots->count);
    free(locals);
    for (size_t i = 0; i < roots->count && !ctx->status; i++) {
        qi_shards *shards = qi_shards_of(roots->nodes[i]);
        if (!shards || shards->split)
            continue;
        qi_node_filled(roots->nodes[i], shards->local);
        qi_counted_release(&shards->counted);
    }
    return !ctx->status;
}

qi_sharded qi_lowered(qn_array a)
{
    qn_context *ctx = a.context;
    qi_node *node = qi_read(ctx, a);
    qi_sharded lowered = {qi_no_array(ctx)};
    if (node && qi_lower(ctx, &node, 1))
        lowered = sharded_of(ctx, node);
    if (lowered.split)
        lowered.split = qi_split_along(ctx, lowered.split, lowered.split->axis);
    qi_node_release(node);
    return lowered;
}

qn_array qi_global_of(const qi_sharded *a)
{
    qn_context *ctx = a->local.context;
    if (!a->split && !a->is_generated)
        return a->local;
    return qi_wrap(ctx, qi_node_sharded(qi_read(ctx, a->local), a->split));
}

qn_array qi_without_gradient(qn_array result, qn_array source)
{
    static const qi_primitive OUTSIDE = {
        "this operation on a sharded array",
        .no_vjp = "sparse entries have none across ranks; use a dense array"};
    if (qi_is_watched(source))
        qi_with_history(result.context, &(qi_application){&OUTSIDE, NULL, 0, NULL, 1, 1}, &source,
                        &result, &result);
    return result;
}
