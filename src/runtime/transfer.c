/* Moves bytes between the host and buffers. */
#include "runtime/transfer.h"

#include "runtime/explain.h"
#include "runtime/schedule.h"
#include "runtime/staging.h"
#include "runtime/timing.h"
#include "runtime/wait.h"

#include <quern/array.h>
#include <stdlib.h>
#include <string.h>

/* A piece and the staging buffers together stay under 64 MB. */
enum { STAGED_FROM = 8 << 20, STREAM_PIECE = 24 << 20 };
enum { OUTBOX_BYTES = 256 << 10 };

static bool shares_memory(const qn_context *ctx)
{
    return ctx->device.info.features & QN_HAS_HOST_MEMORY;
}

static int move(qn_context *ctx, bool up, qi_buffer *buffer, size_t offset, void *data,
                size_t bytes, qi_cl_event *done)
{
    return up ? qi_cl_write(ctx->queue, buffer->memory, offset, bytes, data, done)
              : qi_cl_read(ctx->queue, buffer->memory, offset, bytes, data, done);
}

static int transfer_once(qn_context *ctx, bool up, qi_buffer *buffer, size_t offset, void *data,
                         size_t bytes)
{
    const char *name = up ? "upload" : "download";
    int code = 0;
    qi_span span;
    if (bytes >= STAGED_FROM && !shares_memory(ctx) && qi_span_begin(ctx, &span)) {
        if (!qi_staged_transfer(ctx, up, buffer->memory, offset, data, bytes, &code))
            code = move(ctx, up, buffer, offset, data, bytes, NULL);
        qi_span_end(ctx, &span, name, bytes);
        return code;
    }
    code = move(ctx, up, buffer, offset, data, bytes, qi_next_event(ctx));
    if (!code && ctx->next_event) {
        code = qi_cl_event_wait(ctx->next_event);
        if (qi_command_queued(ctx, name, 0, bytes))
            qi_collect_times(ctx, UINT64_MAX);
    }
    return code;
}

static bool transfer(qn_context *ctx, bool up, qi_buffer *buffer, size_t offset, void *data,
                     size_t bytes)
{
    if (!bytes)
        return true;
    if (!qi_await_queue(ctx))
        return false;
    int code;
    qi_wait_begin(ctx);
    do
        code = transfer_once(ctx, up, buffer, offset, data, bytes);
    while (qi_pool_drained_for(ctx, code));
    qi_wait_end(ctx);
    *(up ? &ctx->stats.uploaded_bytes : &ctx->stats.downloaded_bytes) += bytes;
    if (!up)
        ctx->unfinished = 0;
    return !ctx->status &&
           qi_check_memory(ctx, code, up ? "writing to the device" : "reading from the device");
}

static bool is_recorded(const qn_context *ctx, const qi_buffer *buffer)
{
    return ctx->recording && !buffer->memory;
}

/* A recorded upload goes to a buffer of the schedule's own, from which each replay copies it.
 * This takes over the reference to that buffer. */
static bool record_upload(qn_context *ctx, qi_buffer *to, size_t offset, qi_buffer *kept,
                          size_t bytes)
{
    bool ok = kept && !ctx->status && qi_copy(ctx, to, offset, kept, 0, bytes);
    qi_buffer_release(kept);
    return ok;
}

bool qi_upload(qn_context *ctx, qi_buffer *to, size_t offset, const void *data, size_t bytes)
{
    if (is_recorded(ctx, to)) {
        qi_buffer *kept = qi_buffer_create_lasting(ctx, bytes, to->origin);
        if (kept)
            qi_upload(ctx, kept, 0, data, bytes);
        return record_upload(ctx, to, offset, kept, bytes);
    }
    return transfer(ctx, true, to, offset, (void *)data, bytes);
}

/* Copies of the data of queued uploads. It starts again after a wait for the queue. */
typedef struct outbox {
    size_t used;
    char bytes[OUTBOX_BYTES];
} outbox;

bool qi_upload_in_turn(qn_context *ctx, qi_buffer *to, size_t offset, const void *data,
                       size_t bytes)
{
    static const char KEY = 0;
    if (!bytes || bytes > OUTBOX_BYTES / 4 || is_recorded(ctx, to))
        return qi_upload(ctx, to, offset, data, bytes);
    outbox *box = qi_attached(ctx, &KEY, sizeof *box, NULL);
    if (!box)
        return false;
    if (bytes > sizeof box->bytes - box->used) {
        if (!qi_await_queue(ctx) ||
            !qi_check_cl(ctx, qi_cl_finish(ctx->queue), "waiting for queued work"))
            return false;
        box->used = 0;
    }
    const void *copy = memcpy(box->bytes + box->used, data, bytes);
    box->used += bytes;
    int code;
    do
        code = qi_cl_write_later(ctx->queue, to->memory, offset, bytes, copy, qi_next_event(ctx));
    while (qi_pool_drained_for(ctx, code));
    ctx->stats.uploaded_bytes += bytes;
    return qi_check_memory(ctx, code, "writing to the device") &&
           qi_command_queued(ctx, "upload", 0, bytes);
}

bool qi_download(qn_context *ctx, void *data, qi_buffer *from, size_t offset, size_t bytes)
{
    return qi_check_not_recording(ctx) && qi_check_contents(ctx, from) &&
           transfer(ctx, false, from, offset, data, bytes) && qi_check_faults(ctx);
}

bool qi_copy(qn_context *ctx, qi_buffer *to, size_t to_offset, qi_buffer *from, size_t from_offset,
             size_t bytes)
{
    if (!bytes)
        return true;
    if (ctx->recording) {
        qi_arguments args;
        args.count = 0;
        qi_arg_buffer(&args, to);
        qi_arg_input(&args, from);
        const qi_command copy = {QI_COMMAND_COPY, .to_offset = to_offset,
                                 .from_offset = from_offset, .bytes = bytes};
        return qi_record_command(ctx, copy, &args);
    }
    if (!qi_check_contents(ctx, from))
        return false;
    if (qi_is_doubted(ctx, from))
        qi_doubt(ctx, to);
    ctx->stats.copies++;
    ctx->stats.copied_bytes += bytes;
    if (ctx->explaining)
        qi_explain_copy(ctx, to, from, bytes);
    int code;
    do
        code = qi_cl_copy(ctx->queue, to->memory, to_offset, from->memory, from_offset, bytes,
                          qi_next_event(ctx));
    while (qi_pool_drained_for(ctx, code));
    return qi_check_memory(ctx, code, "copying a buffer") &&
           qi_command_queued(ctx, "copy", 0, 2 * (uint64_t)bytes);
}

static bool stream_mapped(qn_context *ctx, bool up, qi_buffer *buffer, size_t offset, size_t bytes,
                          qi_piece_function function, void *user)
{
    if (!qi_await_queue(ctx))
        return false;
    void *address;
    int code = qi_cl_map(ctx->queue, buffer->memory, offset, bytes, up ? QN_MAP_WRITE : QN_MAP_READ,
                         &address);
    if (!qi_check_memory(ctx, code, "mapping a buffer"))
        return false;
    bool ok = (up || qi_check_faults(ctx)) && function(address, bytes, user);
    return qi_check_cl(ctx, qi_cl_unmap(ctx->queue, buffer->memory, address),
                       "unmapping a buffer") &&
           ok;
}

static bool stream(qn_context *ctx, bool up, qi_buffer *buffer, size_t offset, size_t bytes,
                   qi_piece_function function, void *user)
{
    if (!bytes)
        return true;
    if (shares_memory(ctx))
        return stream_mapped(ctx, up, buffer, offset, bytes, function, user);
    char *piece = malloc(bytes < STREAM_PIECE ? bytes : STREAM_PIECE);
    bool ok = piece || qi_fail_memory(ctx);
    for (size_t done = 0; ok && done < bytes; done += STREAM_PIECE) {
        size_t count = bytes - done < STREAM_PIECE ? bytes - done : STREAM_PIECE;
        ok =
            up ? function(piece, count, user) && qi_upload(ctx, buffer, offset + done, piece, count)
               : qi_download(ctx, piece, buffer, offset + done, count) &&
                     function(piece, count, user);
    }
    free(piece);
    return ok;
}

bool qi_upload_stream(qn_context *ctx, qi_buffer *to, size_t offset, size_t bytes,
                      qi_piece_function function, void *user)
{
    if (is_recorded(ctx, to)) {
        qi_buffer *kept = qi_buffer_create_lasting(ctx, bytes, to->origin);
        if (kept)
            stream(ctx, true, kept, 0, bytes, function, user);
        return record_upload(ctx, to, offset, kept, bytes);
    }
    return stream(ctx, true, to, offset, bytes, function, user);
}

bool qi_download_stream(qn_context *ctx, qi_buffer *from, size_t offset, size_t bytes,
                        qi_piece_function function, void *user)
{
    return qi_check_not_recording(ctx) && qi_check_contents(ctx, from) &&
           stream(ctx, false, from, offset, bytes, function, user);
}
