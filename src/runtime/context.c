/* Opens and closes contexts. */
#include "runtime/context.h"

#include "base/dtype.h"
#include "base/memory.h"
#include "runtime/stored_tuning.h"
#include "runtime/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    KNOWN_FLAGS = QN_NO_POOL | QN_NO_DISK_CACHE | QN_CONTRACT | QN_REPEATABLE | QN_PORTABLE |
                  QN_PROFILING | QN_OUT_OF_ORDER | QN_COARSE_PRODUCTS,
    WIDE_TYPES = QN_HAS_FLOAT64 | QN_HAS_INT64
};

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

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && strcmp(value, "0") != 0;
}

static bool create_queue(qn_context *ctx)
{
    unsigned timed = (ctx->flags & QN_PROFILING) || is_set("QUERN_TRACE") ? QI_CL_TIMED : 0;
    ctx->queue_properties = timed | (ctx->flags & QN_OUT_OF_ORDER ? QI_CL_OUT_OF_ORDER : 0);
    int code = qi_cl_queue_create_with(ctx->family->context, ctx->device.id, ctx->queue_properties,
                                       &ctx->queue);
    if (code == QI_CL_INVALID_QUEUE_PROPERTIES && ctx->queue_properties != timed) {
        ctx->queue_properties = timed;
        code = qi_cl_queue_create_with(ctx->family->context, ctx->device.id, timed, &ctx->queue);
    }
    return qi_check_cl(ctx, code, "creating a queue");
}

/* With the device and the family in place, makes what each context has to itself. */
static void start(qn_context *ctx, uint64_t pool_limit, uint64_t memory_limit)
{
    qi_pool_start(ctx, pool_limit, memory_limit);
    ctx->synchronous = is_set("QUERN_SYNC");
    ctx->opened = qi_handles_start(ctx) && (ctx->queue || create_queue(ctx)) && qi_trace_start(ctx);
}

static bool tune_device(qn_context *ctx, const qn_context_options *options)
{
    qi_error error;
    const char *settings = getenv("QUERN_TUNE");
    if (!(ctx->flags & QN_NO_DISK_CACHE))
        qi_stored_tuning_apply(&ctx->device, options->cache_dir);
    if (settings && !qi_tuning_apply(&ctx->device, settings, &error))
        return qi_fail(ctx, error.status, "QUERN_TUNE: %s", error.message);
    ctx->device.info.features &= ~options->without;
    if (ctx->flags & QN_PORTABLE)
        ctx->device.tuning.fast_paths = 0;
    return true;
}

/* Reads the options, and refuses what no device could serve. */
static bool may_open(qn_context *ctx, qn_context_options *options, const qn_context_options *given)
{
    if (!ctx || !qi_read_options(ctx, options, sizeof *options, given))
        return false;
    ctx->flags = options->flags;
    if (options->flags & ~(uint32_t)KNOWN_FLAGS)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "unknown flags 0x%x", options->flags);
    if (options->without & ~(uint32_t)WIDE_TYPES)
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "`without` takes QN_HAS_FLOAT64 and QN_HAS_INT64, not 0x%x",
                       options->without);
    return !qi_cl_is_inherited() || qi_fail_forked(ctx);
}

qn_context *qn_open_with(const qn_context_options *given)
{
    qn_context *ctx = create("qn_open");
    qn_context_options options;
    qi_cl_context context = NULL;
    qi_error error;
    if (may_open(ctx, &options, given) &&
        (qi_device_select(options.device, &ctx->device, &error) || qi_fail_with(ctx, &error)) &&
        tune_device(ctx, &options) &&
        qi_check_cl(ctx, qi_cl_context_create(ctx->device.id, &context), "creating a context") &&
        qi_family_start(ctx, context, options.cache_dir))
        start(ctx, options.pool_limit, options.memory_limit);
    return ctx;
}

static bool adopt_queue(qn_context *ctx, qi_cl_queue queue, qi_cl_context *context,
                        qi_cl_device *device)
{
    if (!qi_check_cl(ctx, qi_cl_queue_read(queue, context, device, &ctx->queue_properties),
                     "asking about the queue") ||
        !qi_check_cl(ctx, qi_cl_queue_retain(queue), "adopting the queue"))
        return false;
    ctx->queue = queue;
    ctx->queue_is_shared = true;
    return true;
}

/* The listed device, with its index, unless it is one that the user split off. */
static bool adopt_device(qn_context *ctx, const qi_device *listed, int count, qi_cl_device id)
{
    for (int i = 0; i < count; i++) {
        if (listed[i].id == id) {
            ctx->device = listed[i];
            return true;
        }
    }
    return qi_device_read(id, &ctx->device) ||
           qi_fail(ctx, QN_ERROR_NO_DEVICE, "the device does not answer");
}

qn_context *qi_open_adopted(const char *operation, qi_cl_queue queue, qi_cl_context context,
                            qi_cl_device device, const qn_context_options *given)
{
    qn_context *ctx = create(operation);
    qn_context_options options;
    qi_device *listed = NULL;
    int count;
    qi_error error;
    if (may_open(ctx, &options, given) &&
        (queue || (context && device) || qi_fail(ctx, QN_ERROR_ARGUMENT, "a handle is NULL")) &&
        (qi_device_list(&listed, &count, &error) || qi_fail_with(ctx, &error)) &&
        (!queue || adopt_queue(ctx, queue, &context, &device)) &&
        adopt_device(ctx, listed, count, device) && tune_device(ctx, &options) &&
        qi_check_cl(ctx, qi_cl_context_retain(context), "adopting the context") &&
        qi_family_start(ctx, context, options.cache_dir))
        start(ctx, options.pool_limit, options.memory_limit);
    free(listed);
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
    qi_text_free(&ctx->explained_graph);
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
