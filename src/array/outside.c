/* Gives outside arrays their stand-ins while a body is traced. */
#include "array/outside.h"

#include "graph/history.h"
#include "graph/shards.h"
#include "runtime/schedule.h"

void qi_tracing_begin(qn_context *ctx, qi_tracing *tracing)
{
    *tracing = (qi_tracing){ctx->recording->serial, .outer = ctx->tracing};
    ctx->tracing = tracing;
}

void qi_tracing_end(qn_context *ctx)
{
    qi_tracing *tracing = ctx->tracing;
    for (size_t i = 0; i < tracing->count; i++) {
        qi_outside *outside = &tracing->outsides[i];
        if (outside->storage->node != outside->real)
            qi_node_unwatch(outside->storage->node);
        qi_node_release(outside->storage->node);
        outside->storage->node = qi_node_retain(outside->real);
        outside->storage->seen_in = outside->seen_in;
        qi_storage_release(ctx, outside->storage);
        outside->storage = NULL;
    }
    ctx->tracing = tracing->outer;
}

bool qi_is_outside(const qn_context *ctx, const qi_storage *storage)
{
    return ctx->tracing && storage->made_in != ctx->tracing->serial;
}

qi_node *qi_stand_in(qn_context *ctx, qi_node *model)
{
    const qi_node *local = qi_local_node(model);
    qi_buffer *buffer = qi_record_input(ctx, (uint64_t)qi_node_bytes(local));
    if (buffer)
        buffer->frozen = true;
    qi_node *node = qi_node_data(local->dtype, &local->layout.shape, (qi_counted *)buffer);
    if (qi_split_of(model))
        node = qi_node_sharded(node, qi_split_of(model));
    if (!node)
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    return node;
}

/* The values of a sparse matrix are computed for good, and not as a part of the routine. */
static bool compute_now(qn_context *ctx, qi_storage *storage)
{
    qi_schedule *recording = ctx->recording;
    ctx->recording = storage->made_in ? recording : NULL;
    bool ok = qi_evaluate(ctx, &storage->node, 1);
    ctx->recording = recording;
    return ok;
}

/* A stand-in needs the split of a global array. That is computed in the trace that last had the
 * array, or for good. */
static bool compute_split(qn_context *ctx, qi_storage *storage)
{
    qi_schedule *recording = ctx->recording;
    qi_tracing *tracing = ctx->tracing;
    uint64_t serial = storage->seen_in ? storage->seen_in : storage->made_in;
    while (ctx->recording && ctx->recording->serial != serial)
        ctx->recording = ctx->recording->outer;
    while (ctx->tracing && ctx->tracing->serial != serial)
        ctx->tracing = ctx->tracing->outer;
    bool ok = qi_evaluate_parts(ctx, &storage->node, 1);
    ctx->recording = recording;
    ctx->tracing = tracing;
    return ok;
}

bool qi_meet_array(qn_context *ctx, qn_array handle, qi_storage *storage)
{
    qi_tracing *tracing = ctx->tracing;
    if (!qi_is_outside(ctx, storage) || storage->seen_in == tracing->serial || storage->mapped)
        return true;
    qi_outside *list = qi_grow(tracing->outsides, &tracing->room, tracing->count + 1, sizeof *list);
    if (!list)
        return qi_fail_memory(ctx);
    tracing->outsides = list;
    bool is_fixed = storage->sparse || (storage->node->weak && !storage->node->variable);
    if (storage->sparse && !compute_now(ctx, storage))
        return false;
    if (storage->node->is_global && !compute_split(ctx, storage))
        return false;
    if (storage->node->variable && storage->node->weak)
        return qi_fail(
            ctx, QN_ERROR_UNSUPPORTED,
            "a number that varies with the routine around this one must be one of its inputs");
    qi_node *stand_in = is_fixed ? qi_node_retain(storage->node) : qi_stand_in(ctx, storage->node);
    if (!stand_in)
        return false;
    if (!is_fixed)
        stand_in->is_source = stand_in->watched = storage->node->watched;
    list[tracing->count++] =
        (qi_outside){handle, storage, storage->node,
                     is_fixed ? -1 : qi_buffer_of(qi_local_node(stand_in))->slot, storage->seen_in};
    storage->references++;
    storage->seen_in = tracing->serial;
    storage->node = stand_in;
    return true;
}
