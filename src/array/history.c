/* Watches arrays, and gives history to values that were worked out outside the graph. */
#include "array/history.h"

#include "array/storage.h"

#include <stdlib.h>

/* A gradient is told by its node, so a watched array cannot share that with another. */
static bool needs_twin(const qi_storage *storage)
{
    const qi_node *node = storage->node;
    if (node->kind == QI_NODE_SCALAR && (!node->weak || node->literal))
        return true;
    /* A routine's stand-in must stay the node that its trace knows. */
    if (storage->pinned || (storage->seen_in && !storage->made_in && node->variable))
        return false;
    return qi_is_shared(node) && (!node->watched || storage->is_alias);
}

bool qi_watch(qn_context *ctx, qn_array a)
{
    qi_array *array = qi_array_get(ctx, a);
    if (!array || !qi_array_check(ctx, array, true))
        return false;
    qi_storage *storage = array->storage;
    if (!storage->watches && needs_twin(storage) &&
        !qi_replace_node(ctx, storage, qi_node_twin(qi_node_retain(storage->node))))
        return false;
    if (!storage->node->watched)
        storage->stamp = ++ctx->stamp;
    storage->node->is_source = storage->node->watched = true;
    storage->is_alias = false;
    storage->watches += !array->watches;
    array->watches = true;
    return true;
}

bool qi_is_watched(qn_array a)
{
    const qi_array *array = qi_handle_peek(QI_HANDLE(a), &qi_array_kind);
    return array && array->storage->node->watched;
}

bool qi_cut_storage(qn_context *ctx, qi_storage *storage, qi_node *causes)
{
    qi_node *node = storage->node;
    /* The old node gives up its buffer, so its inputs stand for it. */
    bool ok = true;
    for (int i = 0; ok && node->watched && i < node->input_count; i++)
        ok = qi_add_cause(ctx, &causes, qi_node_input(node, i));
    if (!ok || !causes) {
        qi_node_release(causes);
        return ok;
    }
    return qi_replace_node(ctx, storage,
                           qi_node_cut(qi_node_retain(node), causes, ctx->place.operation));
}

/* Makes `*node` data that nothing will change. */
static bool compute(qn_context *ctx, qi_node **node)
{
    if ((*node)->kind == QI_NODE_SCALAR ||
        ((*node)->kind == QI_NODE_DATA && qi_buffer_of(*node)->pinned))
        *node = qi_node_copy(*node);
    return *node ? qi_evaluate_parts(ctx, node, 1) : qi_fail_memory(ctx);
}

qn_array qi_after_escape(qn_array result)
{
    qn_context *ctx = result.context;
    const qi_array *array = qi_handle_peek(QI_HANDLE(result), &qi_array_kind);
    if (!array || array->storage->sparse || array->storage->pinned ||
        !qi_is_inexact(qi_array_dtype(array)) || qi_node_is_cut(array->storage->node))
        return result;
    qi_node *node = qi_read(ctx, result), *causes = qi_node_retain(ctx->escaped);
    if (node && compute(ctx, &node) && qi_add_cause(ctx, &causes, node))
        return qi_wrap(ctx, qi_node_cut(node, causes, ctx->place.operation));
    qi_node_release(node);
    qi_node_release(causes);
    return qi_no_array(ctx);
}

void qi_forget_escapes(qn_context *ctx)
{
    qi_node_release(ctx->escaped);
    ctx->escaped = NULL;
}

static bool takes_history(const qi_node *value)
{
    return value && !value->weak && qi_is_inexact(value->dtype);
}

bool qi_give_history(qn_context *ctx, const qi_application *call, qi_node *const *inputs,
                     qi_node **values)
{
    for (int i = 0; i < call->output_count; i++)
        if (takes_history(values[i]) && !compute(ctx, &values[i]))
            return false;
    if (call->output_count == 1 && !takes_history(values[0]))
        return true;
    qi_node **held = malloc(((size_t)call->input_count + 1) * sizeof(qi_node *));
    if (!held)
        return qi_fail_memory(ctx);
    for (int i = 0; i < call->input_count; i++)
        held[i] = qi_node_retain(inputs[i]);
    bool is_single = call->output_count == 1;
    qi_node *node = qi_node_call(call, held, is_single ? values[0]->dtype : QN_F32,
                                 is_single ? &values[0]->layout.shape : NULL);
    free(held);
    if (!node)
        return qi_fail_memory(ctx);
    node->origin = ctx->place.operation;
    for (int i = 0; i < call->output_count && !ctx->status; i++) {
        qi_node *value = values[i], *output = node;
        if (!takes_history(value))
            continue;
        qi_node_retain(node);
        if (!is_single)
            output = qi_node_output(node, i, value->dtype, &value->layout.shape);
        values[i] = qi_node_filled(output, value);
        qi_node_release(value);
        if (!output)
            qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    }
    qi_node_release(node);
    return !ctx->status;
}

bool qi_with_history(qn_context *ctx, const qi_application *call, const qn_array *inputs,
                     const qn_array *values, qn_array *results)
{
    int count = call->input_count + call->output_count;
    qi_node **nodes = calloc((size_t)count, sizeof(qi_node *));
    if (!nodes)
        return qi_fail_memory(ctx);
    qi_node **outputs = nodes + call->input_count;
    for (int i = 0; i < call->input_count; i++)
        nodes[i] = qi_read_weak(ctx, inputs[i]);
    for (int i = 0; i < call->output_count; i++)
        outputs[i] = qi_read(ctx, values[i]);
    if (!ctx->status)
        qi_give_history(ctx, call, nodes, outputs);
    for (int i = 0; i < call->input_count; i++)
        qi_node_release(nodes[i]);
    for (int i = 0; i < call->output_count; i++)
        results[i] = qi_wrap(ctx, outputs[i]);
    free(nodes);
    return !ctx->status;
}
