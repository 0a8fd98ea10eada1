/* Raw buffers, and the commands on them. */
#include "array/array.h"
#include "runtime/event.h"
#include "runtime/transfer.h"
#include "user_kernels/objects.h"

#include <quern/buffer.h>
#include <stdlib.h>

enum { LONGEST_PATTERN = 128 };

qn_buffer qi_raw_buffer_create(qn_context *ctx, qi_buffer *buffer, size_t bytes, qi_struct *element)
{
    qi_raw_buffer *self = buffer && !ctx->status ? malloc(sizeof *self) : NULL;
    if (!self) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        qi_buffer_release(buffer);
        return (qn_buffer){ctx};
    }
    *self = (qi_raw_buffer){buffer, bytes, element};
    if (element)
        element->counted.references++;
    qi_handle handle = qi_handle_create(ctx, &qi_raw_buffer_kind, self);
    return QI_PUBLIC(qn_buffer, handle);
}

qn_buffer qn_buffer_create(qn_context *ctx, size_t bytes)
{
    if (!qi_enter(ctx, __func__))
        return (qn_buffer){ctx};
    return qi_raw_buffer_create(ctx, qi_buffer_create(ctx, bytes, __func__), bytes, NULL);
}

static bool check_data(qn_context *ctx, const void *data, size_t bytes)
{
    return data || !bytes || qi_fail(ctx, QN_ERROR_ARGUMENT, "the host memory is NULL");
}

qn_buffer qn_buffer_from_host(qn_context *ctx, const void *data, size_t bytes)
{
    if (!qi_enter(ctx, __func__) || !check_data(ctx, data, bytes))
        return (qn_buffer){ctx};
    qi_buffer *buffer = qi_buffer_create(ctx, bytes, __func__);
    if (buffer)
        qi_upload(ctx, buffer, 0, data, bytes);
    return qi_raw_buffer_create(ctx, buffer, bytes, NULL);
}

qn_buffer qn_buffer_from_array(qn_array a)
{
    qn_context *ctx = a.context;
    qi_node *node = qi_enter(ctx, __func__) ? qi_read(ctx, a) : NULL;
    if (!node)
        return (qn_buffer){ctx};
    int64_t offset;
    size_t size = qi_types[node->dtype].size, bytes = (size_t)node->size * size;
    qi_buffer *source = qi_computed(ctx, node, &offset);
    qi_buffer *copy = source ? qi_buffer_create(ctx, bytes, __func__) : NULL;
    if (copy)
        qi_copy(ctx, copy, 0, source, (size_t)offset * size, bytes);
    qi_buffer_release(source);
    qi_node_release(node);
    return qi_raw_buffer_create(ctx, copy, bytes, NULL);
}

/* A buffer of `ctx` that is not mapped and holds the region, or NULL. */
static qi_raw_buffer *region_of(qn_context *ctx, qn_buffer buffer, size_t offset, uint64_t bytes)
{
    qi_raw_buffer *self = qi_handle_get(ctx, QI_HANDLE(buffer), &qi_raw_buffer_kind);
    if (self && self->mapped)
        qi_raise(ctx, QN_ERROR_HANDLE, "the buffer is mapped; call qn_buffer_unmap first");
    else if (self && (offset > self->bytes || bytes > self->bytes - offset))
        qi_raise(ctx, QN_ERROR_INDEX, "%llu bytes at offset %zu do not fit a buffer of %zu",
                 (unsigned long long)bytes, offset, self->bytes);
    return ctx->status ? NULL : self;
}

static qi_raw_buffer *enter(const char *operation, qn_buffer buffer, size_t offset, size_t bytes)
{
    return qi_enter(buffer.context, operation) ? region_of(buffer.context, buffer, offset, bytes)
                                               : NULL;
}

qn_array qn_buffer_to_array(qn_buffer buffer, qn_dtype dtype, qn_shape shape)
{
    qn_context *ctx = buffer.context;
    if (!qi_enter(ctx, __func__) || !qi_check_dtype(ctx, dtype) ||
        !qi_check_new(ctx, &dtype, &shape))
        return qi_no_array(ctx);
    uint64_t bytes = (uint64_t)qi_shape_size(&shape) * qi_types[dtype].size;
    const qi_raw_buffer *self = region_of(ctx, buffer, 0, bytes);
    qi_buffer *copy = self ? qi_buffer_create(ctx, bytes, __func__) : NULL;
    if (copy)
        qi_copy(ctx, copy, 0, self->buffer, 0, (size_t)bytes);
    if (dtype != QN_BOOL)
        return qi_wrap_buffer(ctx, dtype, &shape, copy);
    /* Kernels count on a bool being 0 or 1. */
    return qi_wrap(ctx, qi_node_cast(qi_node_data(QN_U8, &shape, (qi_counted *)copy), QN_BOOL));
}

size_t qn_buffer_bytes(qn_buffer buffer)
{
    const qi_raw_buffer *self = qi_handle_enter(__func__, QI_HANDLE(buffer), &qi_raw_buffer_kind);
    return self ? self->bytes : 0;
}

qn_status qn_buffer_write(qn_buffer buffer, size_t offset, const void *data, size_t bytes)
{
    const qi_raw_buffer *self = enter(__func__, buffer, offset, bytes);
    if (self && check_data(buffer.context, data, bytes))
        qi_upload(buffer.context, self->buffer, offset, data, bytes);
    return qi_status(buffer.context);
}

qn_status qn_buffer_read(qn_buffer buffer, size_t offset, void *data, size_t bytes)
{
    const qi_raw_buffer *self = enter(__func__, buffer, offset, bytes);
    if (self && check_data(buffer.context, data, bytes))
        qi_download(buffer.context, data, self->buffer, offset, bytes);
    return qi_status(buffer.context);
}

/* If it cannot give an event to wait for, it waits itself, since the host memory is in use. */
static qn_event started(qn_context *ctx, int code, qi_cl_event done, const char *name, size_t bytes)
{
    if (!qi_check_memory(ctx, code, "starting a transfer"))
        return (qn_event){ctx};
    if (qi_next_event(ctx) && qi_check_cl(ctx, qi_cl_event_retain(done), "timing a transfer"))
        ctx->next_event = done;
    if (qi_command_queued(ctx, name, 0, bytes))
        qi_flush(ctx);
    qn_event event = qi_event_of(ctx, done);
    if (ctx->status)
        (void)qi_cl_finish(ctx->queue);
    return event;
}

static qn_event start_transfer(const char *operation, bool up, qn_buffer buffer, size_t offset,
                               void *data, size_t bytes)
{
    qn_context *ctx = buffer.context;
    const qi_raw_buffer *self = enter(operation, buffer, offset, bytes);
    if (!self || !check_data(ctx, data, bytes))
        return (qn_event){ctx};
    if (!bytes)
        return qn_event_mark(ctx);
    qi_cl_event done = NULL;
    int code;
    do
        code = up ? qi_cl_write(ctx->queue, self->buffer->memory, offset, bytes, data, &done)
                  : qi_cl_read(ctx->queue, self->buffer->memory, offset, bytes, data, &done);
    while (qi_pool_drained_for(ctx, code));
    *(up ? &ctx->stats.uploaded_bytes : &ctx->stats.downloaded_bytes) += bytes;
    return started(ctx, code, done, up ? "upload" : "download", bytes);
}

qn_event qn_buffer_write_async(qn_buffer buffer, size_t offset, const void *data, size_t bytes)
{
    return start_transfer(__func__, true, buffer, offset, (void *)data, bytes);
}

qn_event qn_buffer_read_async(qn_buffer buffer, size_t offset, void *data, size_t bytes)
{
    return start_transfer(__func__, false, buffer, offset, data, bytes);
}

qn_status qn_buffer_copy(qn_buffer to, size_t to_offset, qn_buffer from, size_t from_offset,
                         size_t bytes)
{
    qn_context *ctx = to.context ? to.context : from.context;
    const qi_raw_buffer *target =
        qi_enter(ctx, __func__) ? region_of(ctx, to, to_offset, bytes) : NULL;
    const qi_raw_buffer *source = target ? region_of(ctx, from, from_offset, bytes) : NULL;
    if (!source)
        return qi_status(ctx);
    if (source == target && to_offset < from_offset + bytes && from_offset < to_offset + bytes)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "the %zu bytes at offsets %zu and %zu overlap; copy through another buffer", bytes,
                 from_offset, to_offset);
    else
        qi_copy(ctx, target->buffer, to_offset, source->buffer, from_offset, bytes);
    return ctx->status;
}

qn_status qn_buffer_fill(qn_buffer buffer, size_t offset, size_t bytes, const void *pattern,
                         size_t pattern_bytes)
{
    qn_context *ctx = buffer.context;
    const qi_raw_buffer *self = enter(__func__, buffer, offset, bytes);
    if (!self || !check_data(ctx, pattern, pattern_bytes))
        return qi_status(ctx);
    if (!pattern_bytes || pattern_bytes > LONGEST_PATTERN ||
        ((pattern_bytes | offset | bytes) & (pattern_bytes - 1)))
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "a pattern's length is a power of two up to %d that divides the offset and the "
                 "bytes, but they are %zu, %zu and %zu",
                 LONGEST_PATTERN, pattern_bytes, offset, bytes);
    if (ctx->status || !bytes)
        return ctx->status;
    int code;
    do
        code = qi_cl_fill(ctx->queue, self->buffer->memory, offset, bytes, pattern, pattern_bytes,
                          qi_next_event(ctx));
    while (qi_pool_drained_for(ctx, code));
    if (qi_check_memory(ctx, code, "filling a buffer"))
        qi_command_queued(ctx, "fill", 0, bytes);
    return ctx->status;
}

bool qi_check_map_flags(qn_context *ctx, uint32_t flags)
{
    return (flags && flags <= (QN_MAP_READ | QN_MAP_WRITE)) ||
           qi_fail(ctx, QN_ERROR_ARGUMENT, "the flags must be QN_MAP_READ, QN_MAP_WRITE or both");
}

static void *map(const char *operation, qn_buffer buffer, size_t offset, size_t bytes,
                 uint32_t flags, qi_cl_event *done)
{
    qn_context *ctx = buffer.context;
    qi_raw_buffer *self = enter(operation, buffer, offset, bytes);
    void *address;
    if (!self || !qi_check_map_flags(ctx, flags) ||
        !(bytes || qi_fail(ctx, QN_ERROR_ARGUMENT, "the region to map is empty")) ||
        !qi_check_memory(
            ctx,
            qi_cl_start_map(ctx->queue, self->buffer->memory, offset, bytes, flags, &address, done),
            "mapping a buffer"))
        return NULL;
    self->mapped = address;
    return address;
}

void *qn_buffer_map(qn_buffer buffer, size_t offset, size_t bytes, uint32_t flags)
{
    return map(__func__, buffer, offset, bytes, flags, NULL);
}

qn_event qn_buffer_map_async(qn_buffer buffer, size_t offset, size_t bytes, uint32_t flags,
                             void **address)
{
    qn_context *ctx = buffer.context;
    qi_cl_event done = NULL;
    if (!address && qi_enter(ctx, __func__))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the place for the address is NULL");
    if (address)
        *address = map(__func__, buffer, offset, bytes, flags, &done);
    return address && *address ? started(ctx, 0, done, "map", bytes) : (qn_event){ctx};
}

qn_status qn_buffer_unmap(qn_buffer buffer)
{
    qn_context *ctx = buffer.context;
    qi_handle_enter(__func__, QI_HANDLE(buffer), &qi_raw_buffer_kind);
    qi_raw_buffer *self = qi_handle_peek(QI_HANDLE(buffer), &qi_raw_buffer_kind);
    if (self && qi_is_own_process(ctx) &&
        (self->mapped || qi_fail(ctx, QN_ERROR_ARGUMENT, "the buffer is not mapped"))) {
        qi_check_cl(ctx, qi_cl_unmap(ctx->queue, self->buffer->memory, self->mapped),
                    "unmapping a buffer");
        self->mapped = NULL;
    }
    return qi_status(ctx);
}

qn_buffer qn_buffer_keep(qn_buffer buffer)
{
    qi_handle_keep(__func__, QI_HANDLE(buffer), &qi_raw_buffer_kind);
    return buffer;
}

void qn_buffer_free(qn_buffer buffer)
{
    qi_handle_free(__func__, QI_HANDLE(buffer), &qi_raw_buffer_kind);
}
