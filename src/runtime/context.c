/* Opens and closes contexts. */
#include "runtime/context.h"

#include "base/dtype.h"
#include "base/memory.h"
#include "runtime/stored_tuning.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { KNOWN_FLAGS = QN_NO_POOL | QN_NO_DISK_CACHE | QN_CONTRACT | QN_REPEATABLE | QN_PORTABLE };

/* A page that the kernel wipes in a child tells of a fork without a system call on every entry. */
static void watch_for_fork(qn_context *ctx)
{
    ctx->process = getpid();
#ifdef MADV_WIPEONFORK
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return;
    if (madvise(page, 1, MADV_WIPEONFORK) == 0) {
        *page = 1;
        ctx->alive = page;
    } else {
        munmap(page, 1);
    }
#endif
}

bool qi_is_own_process(const qn_context *ctx)
{
    return ctx->alive ? *ctx->alive : ctx->process == getpid();
}

static qn_context *create(const char *operation)
{
    qn_context *ctx = calloc(1, sizeof *ctx);
    if (ctx) {
        watch_for_fork(ctx);
        ctx->place.operation = operation;
    }
    return ctx;
}

/* With the device and the family in place, makes what each context has to itself. */
static void start(qn_context *ctx, uint64_t pool_limit, uint64_t memory_limit)
{
    qi_pool_start(ctx, pool_limit, memory_limit);
    ctx->opened =
        qi_handles_start(ctx) &&
        qi_check_cl(ctx, qi_cl_queue_create(ctx->family->context, ctx->device.id, &ctx->queue),
                    "creating a queue");
}

static bool choose_device(qn_context *ctx, const qn_context_options *options)
{
    qi_error error;
    const char *settings = getenv("QUERN_TUNE");
    if (!qi_device_select(options->device, &ctx->device, &error))
        return qi_fail_with(ctx, &error);
    if (!(ctx->flags & QN_NO_DISK_CACHE))
        qi_stored_tuning_apply(&ctx->device, options->cache_dir);
    if (settings && !qi_tuning_apply(&ctx->device, settings, &error))
        return qi_fail(ctx, error.status, "QUERN_TUNE: %s", error.message);
    ctx->device.info.features &= ~(options->without & (QN_HAS_FLOAT64 | QN_HAS_INT64));
    if (ctx->flags & QN_PORTABLE)
        ctx->device.tuning.fast_paths = 0;
    return true;
}

qn_context *qn_open_with(const qn_context_options *given)
{
    qn_context *ctx = create("qn_open");
    qn_context_options options;
    if (!ctx || !qi_read_options(ctx, &options, sizeof options, given))
        return ctx;
    ctx->flags = options.flags;
    qi_cl_context context = NULL;
    if (options.flags & ~(uint32_t)KNOWN_FLAGS)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "unknown flags 0x%x", options.flags);
    else if (choose_device(ctx, &options) &&
             qi_check_cl(ctx, qi_cl_context_create(ctx->device.id, &context),
                         "creating a context") &&
             qi_family_start(ctx, context, options.cache_dir))
        start(ctx, options.pool_limit, options.memory_limit);
    return ctx;
}

qn_context *qn_open(const char *selector)
{
    return qn_open_with(&(qn_context_options){sizeof(qn_context_options), .device = selector});
}

qn_context *qn_open_sibling(qn_context *ctx)
{
    qn_context *sibling = create(__func__);
    if (!sibling)
        return NULL;
    /* Only what never changes after opening is read from `ctx`. */
    if (!ctx || !ctx->opened || !qi_is_own_process(ctx)) {
        qi_raise(sibling, QN_ERROR_HANDLE, "the first context is not open in this process");
        return sibling;
    }
    sibling->flags = ctx->flags;
    sibling->device = ctx->device;
    sibling->family = qi_family_join(ctx->family);
    start(sibling, ctx->pool.pool_limit, ctx->pool.memory_limit);
    return sibling;
}

void *qi_attached(qn_context *ctx, const void *key, size_t size, void (*destroy)(void *state))
{
    for (qi_attachment *attachment = ctx->attachments; attachment; attachment = attachment->next)
        if (attachment->key == key)
            return attachment->state;
    qi_attachment *attachment = malloc(sizeof *attachment);
    void *state = calloc(1, size);
    if (!attachment || !state) {
        free(attachment);
        free(state);
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    *attachment = (qi_attachment){key, state, destroy, ctx->attachments};
    ctx->attachments = attachment;
    return state;
}

static void release_everything(qn_context *ctx)
{
    if (ctx->queue)
        (void)qi_cl_finish(ctx->queue);
    qi_handles_end(ctx);
    while (ctx->attachments) {
        qi_attachment *attachment = ctx->attachments;
        ctx->attachments = attachment->next;
        if (attachment->destroy)
            attachment->destroy(attachment->state);
        free(attachment->state);
        free(attachment);
    }
    qi_buffer_release(ctx->faults);
    qi_kernels_end(ctx);
    qi_pool_trim(ctx, 0);
    qi_cl_queue_release(ctx->queue);
    qi_family_leave(ctx->family);
}

qn_status qn_close(qn_context *ctx)
{
    if (!ctx)
        return QN_ERROR_HANDLE;
    /* In a forked child the driver's threads are gone, and any call into it may hang. */
    if (qi_is_own_process(ctx)) {
        if (qi_enter(ctx, __func__))
            qi_finish(ctx);
        release_everything(ctx);
    }
    qn_status status = ctx->status;
    if (status && !ctx->error_read)
        (void)fprintf(stderr, "quern: %s\n", qn_error_message(ctx));
    if (ctx->alive)
        munmap((void *)ctx->alive, 1);
    qi_text_free(&ctx->message);
    qi_text_free(&ctx->explained_launches);
    qi_text_free(&ctx->explained_sources);
    free(ctx);
    return status;
}

qn_dtype qi_fit(const qn_context *ctx, qn_dtype dtype)
{
    return qi_dtype_fit(dtype, ctx->device.info.features);
}

bool qi_check_dtype(qn_context *ctx, qn_dtype dtype)
{
    if (!qi_is_dtype(dtype))
        return qi_fail(ctx, QN_ERROR_TYPE, "%d is not an element type", (int)dtype);
    return qi_fit(ctx, dtype) == dtype ||
           qi_fail(ctx, QN_ERROR_UNSUPPORTED, "%s has no %s; use %s", ctx->device.info.name,
                   qi_types[dtype].name, qi_types[qi_fit(ctx, dtype)].name);
}

bool qn_context_has_dtype(qn_context *ctx, qn_dtype dtype)
{
    return ctx && ctx->opened && qi_is_dtype(dtype) && qi_fit(ctx, dtype) == dtype;
}

qn_status qn_context_device(qn_context *ctx, qn_device_info *info)
{
    if (qi_enter(ctx, __func__))
        qi_write_result(ctx, info, &ctx->device.info, sizeof *info);
    return qi_status(ctx);
}

qn_status qn_context_stats(qn_context *ctx, qn_stats *stats)
{
    if (!ctx)
        return QN_ERROR_HANDLE;
    qi_enter(ctx, __func__);
    return qi_write_result(ctx, stats, &ctx->stats, sizeof *stats) ? QN_OK : QN_ERROR_ARGUMENT;
}

void qn_context_reset_stats(qn_context *ctx)
{
    if (ctx)
        ctx->stats = (qn_stats){.live_handles = ctx->stats.live_handles,
                                .live_bytes = ctx->stats.live_bytes,
                                .pooled_bytes = ctx->stats.pooled_bytes,
                                .peak_bytes = ctx->stats.live_bytes};
}
