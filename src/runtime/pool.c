/* Device buffers, and the pool that keeps released ones for reuse. */
#include "runtime/schedule.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST_BUFFER = 256, HUGE_PAGES_FROM = 4 << 20, HOLDERS = 32, HOLDERS_SHOWN = 4 };

void qi_pool_start(qn_context *ctx, uint64_t pool_limit, uint64_t memory_limit)
{
    const qn_device_info *info = &ctx->device.info;
    uint64_t share = info->memory_bytes / (info->features & QN_HAS_HOST_MEMORY ? 4 : 2);
    ctx->pool.pool_limit = ctx->flags & QN_NO_POOL ? 0 : pool_limit ? pool_limit : share;
    ctx->pool.memory_limit = memory_limit ? memory_limit : info->memory_bytes;
}

/* Sizes round up to sixteenths of a power of two, which wastes at most a sixteenth. */
static int size_class_of(uint64_t bytes, uint64_t *rounded)
{
    uint64_t last = (bytes < SMALLEST_BUFFER ? SMALLEST_BUFFER : bytes) - 1;
    int shift = 63 - __builtin_clzll(last) - 4;
    *rounded = ((last >> shift) + 1) << shift;
    return 16 * shift + (int)(last >> shift & 15);
}

static void destroy(qi_buffer *buffer)
{
    qi_cl_memory_release(buffer->memory);
    free(buffer);
}

void qi_pool_trim(qn_context *ctx, uint64_t keep_bytes)
{
    for (int i = QI_SIZE_CLASSES - 1; i >= 0 && ctx->stats.pooled_bytes > keep_bytes; i--) {
        while (ctx->pool.free[i] && ctx->stats.pooled_bytes > keep_bytes) {
            qi_buffer *buffer = ctx->pool.free[i];
            ctx->pool.free[i] = buffer->next;
            ctx->stats.pooled_bytes -= buffer->bytes;
            destroy(buffer);
        }
    }
}

void qn_pool_trim(qn_context *ctx, uint64_t keep_bytes)
{
    if (ctx && qi_is_own_process(ctx))
        qi_pool_trim(ctx, keep_bytes);
}

static void give_back(qi_counted *counted)
{
    qi_buffer *buffer = (qi_buffer *)counted;
    qn_context *ctx = buffer->context;
    qi_pool *pool = &ctx->pool;
    *(buffer->previous ? &buffer->previous->next : &pool->live) = buffer->next;
    if (buffer->next)
        buffer->next->previous = buffer->previous;
    ctx->stats.live_bytes -= buffer->bytes;
    if (buffer->borrowed)
        (void)qi_cl_finish(ctx->queue);
    if (buffer->size_class < 0 || buffer->pinned || buffer->frozen ||
        buffer->bytes > pool->pool_limit) {
        destroy(buffer);
        return;
    }
    if (ctx->stats.pooled_bytes > pool->pool_limit - buffer->bytes)
        qi_pool_trim(ctx, pool->pool_limit - buffer->bytes);
    buffer->next = pool->free[buffer->size_class];
    pool->free[buffer->size_class] = buffer;
    ctx->stats.pooled_bytes += buffer->bytes;
}

static qi_buffer *make_live(qn_context *ctx, qi_buffer *buffer, const char *origin)
{
    buffer->counted = (qi_counted){1, give_back};
    buffer->origin = origin ? origin : "a formula";
    buffer->doubted_in = 0;
    buffer->fault = 0;
    buffer->previous = NULL;
    buffer->next = ctx->pool.live;
    if (buffer->next)
        buffer->next->previous = buffer;
    ctx->pool.live = buffer;
    ctx->stats.live_bytes += buffer->bytes;
    if (ctx->stats.peak_bytes < ctx->stats.live_bytes)
        ctx->stats.peak_bytes = ctx->stats.live_bytes;
    return buffer;
}

qi_buffer *qi_buffer_adopt(qn_context *ctx, qi_cl_memory memory, size_t bytes, const char *origin)
{
    qi_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        qi_cl_memory_release(memory);
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    *buffer = (qi_buffer){.context = ctx,
                          .memory = memory,
                          .bytes = bytes,
                          .used = bytes,
                          .serial = ++ctx->pool.last_serial,
                          .size_class = -1};
    return make_live(ctx, buffer, origin);
}

typedef struct holder {
    const char *origin;
    uint64_t buffers, bytes;
} holder;

static int by_bytes(const void *a, const void *b)
{
    uint64_t x = ((const holder *)a)->bytes, y = ((const holder *)b)->bytes;
    return (x < y) - (x > y);
}

static bool fail_with_holders(qn_context *ctx, const char *cause)
{
    holder holders[HOLDERS] = {{0}};
    size_t count = 0;
    for (const qi_buffer *buffer = ctx->pool.live; buffer; buffer = buffer->next) {
        size_t i = 0;
        while (i < count && strcmp(holders[i].origin, buffer->origin) != 0)
            i++;
        if (i == HOLDERS)
            continue;
        count += i == count;
        holders[i] =
            (holder){buffer->origin, holders[i].buffers + 1, holders[i].bytes + buffer->bytes};
    }
    qsort(holders, count, sizeof *holders, by_bytes);
    qi_text list = {0};
    for (size_t i = 0; i < count && i < HOLDERS_SHOWN; i++)
        qi_text_add(&list, "%s%.1f MB in %" PRIu64 " from %s", i ? ", " : "; live buffers hold ",
                    (double)holders[i].bytes / 1e6, holders[i].buffers, holders[i].origin);
    qi_raise(ctx, QN_ERROR_MEMORY, "%s is out of memory: %s%s%s", ctx->device.info.name, cause,
             qi_text_string(&list),
             count ? ". A loop needs qn_scope_reset to release its temporaries" : "");
    qi_text_free(&list);
    return false;
}

bool qi_pool_drained_for(qn_context *ctx, int code)
{
    if (!qi_cl_is_out_of_memory(code) || !ctx->stats.pooled_bytes)
        return false;
    qi_pool_trim(ctx, 0);
    return qi_cl_finish(ctx->queue) == 0;
}

bool qi_check_memory(qn_context *ctx, int code, const char *doing)
{
    if (!qi_cl_is_out_of_memory(code))
        return qi_check_cl(ctx, code, doing);
    char cause[200];
    qi_print(cause, sizeof cause, "%s gave %s", doing, qi_cl_code_name(code));
    return fail_with_holders(ctx, cause);
}

static qi_cl_placement placement_for(const qi_device *device, uint64_t bytes)
{
    if (device->driver == QI_DRIVER_POCL && device->info.kind == QN_DEVICE_CPU &&
        bytes >= HUGE_PAGES_FROM)
        return QI_CL_HUGE_PAGES;
    /* Mali and its kin map without a copy only what the driver allocated for the host. */
    return device->info.features & QN_HAS_HOST_MEMORY ? QI_CL_HOST_VISIBLE : QI_CL_ON_DEVICE;
}

static qi_buffer *allocate(qn_context *ctx, uint64_t bytes, const char *origin)
{
    uint64_t room = ctx->pool.memory_limit - ctx->stats.live_bytes - bytes;
    if (ctx->stats.pooled_bytes > room)
        qi_pool_trim(ctx, room);
    qi_cl_memory memory;
    int code;
    do
        code = qi_cl_buffer_create(ctx->family->context, placement_for(&ctx->device, bytes),
                                   (size_t)bytes, &memory);
    while (qi_pool_drained_for(ctx, code));
    if (!qi_check_memory(ctx, code, "allocating a buffer"))
        return NULL;
    ctx->stats.allocations++;
    return qi_buffer_adopt(ctx, memory, (size_t)bytes, origin);
}

qi_buffer *qi_buffer_create(qn_context *ctx, uint64_t bytes, const char *origin)
{
    /* One that can never be had is refused now, by the name of the call that wants it. */
    if (ctx->recording && bytes <= ctx->device.info.max_buffer_bytes && bytes <= SIZE_MAX / 2)
        return qi_record_buffer(ctx, bytes ? bytes : 1, origin);
    return qi_buffer_create_lasting(ctx, bytes, origin);
}

qi_buffer *qi_buffer_create_lasting(qn_context *ctx, uint64_t bytes, const char *origin)
{
    qi_pool *pool = &ctx->pool;
    if (pool->relieve && ctx->stats.live_bytes + bytes > pool->memory_limit && !pool->relieve(ctx))
        return NULL;
    uint64_t largest = ctx->device.info.max_buffer_bytes, live = ctx->stats.live_bytes;
    uint64_t room = pool->memory_limit > live ? pool->memory_limit - live : 0;
    largest = largest < SIZE_MAX / 2 ? largest : SIZE_MAX / 2;
    bytes = bytes ? bytes : 1;
    if (bytes > largest || bytes > room) {
        char cause[200];
        qi_print(cause, sizeof cause, "%.1f MB are needed, and %s %.1f MB", (double)bytes / 1e6,
                 bytes > largest ? "its largest buffer is" : "the context may hold",
                 (double)(bytes > largest ? largest : pool->memory_limit) / 1e6);
        if (bytes > largest || bytes > pool->memory_limit) /* no release would help */
            qi_raise(ctx, QN_ERROR_MEMORY, "%s is out of memory: %s; work in smaller pieces",
                     ctx->device.info.name, cause);
        else
            fail_with_holders(ctx, cause);
        return NULL;
    }
    uint64_t rounded;
    int size_class = size_class_of(bytes, &rounded);
    qi_buffer *buffer = pool->free[size_class];
    if (buffer) {
        pool->free[size_class] = buffer->next;
        ctx->stats.pooled_bytes -= buffer->bytes;
        ctx->stats.pool_hits++;
        buffer->used = (size_t)bytes;
        return make_live(ctx, buffer, origin);
    }
    /* Oclgrind can only catch a stray access that leaves the buffer. */
    bool pooled = rounded <= largest && rounded <= room && rounded <= pool->pool_limit &&
                  ctx->device.driver != QI_DRIVER_OCLGRIND;
    buffer = allocate(ctx, pooled ? rounded : bytes, origin);
    if (buffer)
        buffer->used = (size_t)bytes;
    if (buffer && pooled)
        buffer->size_class = size_class;
    return buffer;
}
