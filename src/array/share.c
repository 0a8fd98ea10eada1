/* Passes snapshots of arrays between contexts. */
#include "array/array.h"
#include "array/sparse_hooks.h"
#include "runtime/transfer.h"
#include "schedule/orphans.h"

/* Both sides then leave the buffer as it is, and neither's pool takes it back. */
static qi_buffer *lend(qn_context *from, qi_node *node, qn_context *to)
{
    qi_buffer *buffer = qi_computed(from, node, NULL), *lent = NULL;
    if (buffer && buffer->pinned) {
        qi_buffer *pinned = buffer;
        buffer = qi_buffer_for(from, node->dtype, node->size);
        if (buffer)
            qi_copy(from, buffer, 0, pinned, 0, (size_t)node->size * qi_types[node->dtype].size);
        qi_buffer_release(pinned);
    }
    if (buffer && !from->status && qi_finish(from) &&
        qi_check_cl(to, qi_cl_memory_retain(buffer->memory), "sharing a buffer")) {
        buffer->frozen = true;
        buffer->size_class = -1;
        lent = qi_buffer_adopt(to, buffer->memory, buffer->bytes, to->place.operation);
    }
    if (lent)
        lent->frozen = true;
    qi_buffer_release(buffer);
    return lent;
}

typedef struct crossing {
    qn_context *from;
    qi_buffer *buffer;
    size_t offset;
} crossing;

static bool take_from_device(void *piece, size_t bytes, void *user)
{
    crossing *state = user;
    state->offset += bytes;
    return qi_download(state->from, piece, state->buffer, state->offset - bytes, bytes);
}

static qi_buffer *carry(qn_context *from, qi_node *node, qn_context *to)
{
    int64_t offset;
    size_t size = qi_types[node->dtype].size;
    qi_buffer *source = qi_computed(from, node, &offset);
    qi_buffer *copy = source ? qi_buffer_for(to, node->dtype, node->size) : NULL;
    if (copy)
        qi_upload_stream(to, copy, 0, (size_t)node->size * size, take_from_device,
                         &(crossing){from, source, (size_t)offset * size});
    qi_buffer_release(source);
    return copy;
}

qn_array qn_share(qn_array a, qn_context *to)
{
    qn_context *from = a.context ? a.context : to;
    if (!qi_enter(to, __func__) || !qi_make_room(to))
        return qi_no_array(to);
    const qi_sparse_hooks *sparse = qi_sparse_hooks_of(a);
    if (sparse && !from->status)
        return sparse->share(a, to);
    qi_node *node = qi_enter(from, __func__) ? qi_read_weak(from, a) : NULL;
    if (from == to)
        return qi_wrap(to, node);
    qi_node *shared = NULL;
    if (node && node->weak)
        shared = qi_node_weak(node->value, false);
    else if (node && qi_check_dtype(to, node->dtype))
        shared = node->kind == QI_NODE_SCALAR
                     ? qi_node_scalar(node->value, &node->layout.shape)
                     : qi_node_data(node->dtype, &node->layout.shape,
                                    (qi_counted *)(from->family == to->family ? lend : carry)(
                                        from, node, to));
    if (from->status)
        qi_raise(to, from->status, "the array's own context has an error: %s",
                 qn_error_message(from));
    qi_node_release(node);
    return qi_wrap(to, shared);
}
