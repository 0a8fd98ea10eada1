/* Measures the ways of moving bytes between host and device. */
#include "probe/measure.h"
#include "runtime/transfer.h"

#include <math.h>
#include <quern/array.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_BYTES = 256 << 10, MOST_BYTES = 256 << 20 };

/* On AMD's processors, a copy whose target lies just after its source within their pages is three
 * times slower. Drivers' buffers start early in a page, so the host's starts halfway. */
enum { PAGE_BYTES = 4096, PLAIN_OFFSET = PAGE_BYTES / 2 };

typedef struct channel {
    size_t bytes;
    qi_buffer *device;
    qi_cl_memory mappable; /* pinned too, but mapped only while it is timed */
    qi_cl_memory memory;   /* one of those two */
    qi_cl_memory pinned_memory;
    char *pages; /* that hold `plain` */
    void *plain, *pinned;
    void *host; /* one of those two */
    uint32_t salt;
    /* The least times of the steps around a mapping. */
    double map_seconds, copy_seconds, unmap_seconds;
} channel;

static bool write_blocking(qn_context *ctx, void *user)
{
    const channel *c = user;
    return qi_check_cl(ctx, qi_cl_write(ctx->queue, c->memory, 0, c->bytes, c->host, NULL),
                       "writing");
}

static bool read_blocking(qn_context *ctx, void *user)
{
    const channel *c = user;
    return qi_check_cl(ctx, qi_cl_read(ctx->queue, c->memory, 0, c->bytes, c->host, NULL),
                       "reading");
}

static bool write_queued(qn_context *ctx, void *user)
{
    const channel *c = user;
    qi_cl_event done = NULL;
    int code = qi_cl_write(ctx->queue, c->memory, 0, c->bytes, c->host, &done);
    return qi_check_cl(ctx, code ? code : qi_cl_event_finish(done), "writing");
}

static bool read_queued(qn_context *ctx, void *user)
{
    const channel *c = user;
    qi_cl_event done = NULL;
    int code = qi_cl_read(ctx->queue, c->memory, 0, c->bytes, c->host, &done);
    return qi_check_cl(ctx, code ? code : qi_cl_event_finish(done), "reading");
}

static bool upload(qn_context *ctx, void *user)
{
    const channel *c = user;
    return qi_upload(ctx, c->device, 0, c->host, c->bytes);
}

static bool download(qn_context *ctx, void *user)
{
    const channel *c = user;
    return qi_download(ctx, c->host, c->device, 0, c->bytes);
}

static void keep_least(double *least, double *start)
{
    double now = qi_seconds();
    *least = fmin(*least, now - *start);
    *start = now;
}

static bool copy_mapped(qn_context *ctx, channel *c, uint32_t flags)
{
    void *address;
    double start = qi_seconds();
    if (!qi_check_cl(ctx, qi_cl_map(ctx->queue, c->memory, 0, c->bytes, flags, &address),
                     "mapping"))
        return false;
    keep_least(&c->map_seconds, &start);
    if (flags == QN_MAP_READ)
        memcpy(c->host, address, c->bytes);
    else
        memcpy(address, c->host, c->bytes);
    keep_least(&c->copy_seconds, &start);
    if (!qi_check_cl(ctx, qi_cl_unmap(ctx->queue, c->memory, address), "unmapping") ||
        !qi_finish(ctx))
        return false;
    keep_least(&c->unmap_seconds, &start);
    return true;
}

static bool read_mapped(qn_context *ctx, void *user)
{
    return copy_mapped(ctx, user, QN_MAP_READ);
}

static bool write_mapped(qn_context *ctx, void *user)
{
    return copy_mapped(ctx, user, QN_MAP_WRITE);
}

typedef struct way {
    const char *name;
    qi_work move;
    bool to_device;
    bool pinned;           /* the host's side, or the buffer that is mapped */
    const char *copy_name; /* of the host's copy, where `name` is the map or unmap alone */
} way;

static const way WAYS[] = {
    {"write", write_blocking, true},
    {"read", read_blocking},
    {"write, not blocking", write_queued, true},
    {"read, not blocking", read_queued},
    {"write, pinned", write_blocking, true, true},
    {"read, pinned", read_blocking, false, true},
    {"map to read", read_mapped, .copy_name = "copy from mapped"},
    {"unmap after writing", write_mapped, true, .copy_name = "copy to mapped"},
    {"map pinned to read", read_mapped, false, true, "copy from pinned"},
    {"unmap pinned", write_mapped, true, true, "copy to pinned"},
    {"qn_from_host", upload, true},
    {"qn_to_host", download},
};

/* Marks a word in every 256 bytes, which is enough to see that all of a buffer has moved. */
static void mark(channel *c)
{
    uint32_t *words = c->host;
    c->salt++;
    for (size_t i = 0; i < c->bytes / sizeof *words; i += 64)
        words[i] = (uint32_t)i * 251 + c->salt;
}

static bool check_marks(qn_context *ctx, const channel *c, uint32_t salt)
{
    const uint32_t *words = c->host;
    for (size_t i = 0; i < c->bytes / sizeof *words; i += 64)
        if (words[i] != (uint32_t)i * 251 + salt)
            return qi_fail(ctx, QN_ERROR_DEVICE, "wrong result: byte %zu changed on the way",
                           4 * i);
    return true;
}

static void close_channel(qn_context *ctx, channel *c)
{
    if (c->pinned)
        (void)qi_cl_unmap(ctx->queue, c->pinned_memory, c->pinned);
    (void)qi_cl_finish(ctx->queue);
    qi_cl_memory_release(c->pinned_memory);
    qi_cl_memory_release(c->mappable);
    qi_buffer_release(c->device);
    qi_pool_trim(ctx, 0);
    free(c->pages);
    *c = (channel){0};
}

static bool open_channel(qn_context *ctx, bool quick, channel *c)
{
    int64_t most = qi_min(qi_largest_test_bytes(ctx, quick), MOST_BYTES / (quick ? 4 : 1));
    for (int64_t bytes = qi_min(most, LEAST_BYTES);; bytes = qi_min(4 * bytes, most)) {
        close_channel(ctx, c);
        c->bytes = (size_t)bytes;
        c->pages = aligned_alloc(PAGE_BYTES, c->bytes + PAGE_BYTES);
        if (!c->pages)
            return qi_fail_memory(ctx);
        c->host = c->plain = c->pages + PLAIN_OFFSET;
        memset(c->plain, 1, c->bytes);
        c->device = qi_buffer_create(ctx, c->bytes, "qn_bench");
        if (!c->device)
            return false;
        c->memory = c->device->memory;
        if (!qi_is_too_short(qi_time_once(ctx, read_blocking, c)) || bytes == most)
            return !ctx->status;
    }
}

/* Picks the two sides of a way, and pins memory for it if that is still to do. */
static bool choose_sides(qn_context *ctx, channel *c, const way *w)
{
    const bool maps_pinned = w->pinned && w->copy_name, host_pinned = w->pinned && !w->copy_name;
    qi_cl_memory *needed = maps_pinned ? &c->mappable : &c->pinned_memory;
    int code = 0;
    if (w->pinned && !*needed)
        code = qi_cl_buffer_create(ctx->family->context, QI_CL_HOST_VISIBLE, c->bytes, needed);
    if (!code && host_pinned && !c->pinned)
        code = qi_cl_map(ctx->queue, *needed, 0, c->bytes, QN_MAP_READ | QN_MAP_WRITE, &c->pinned);
    c->memory = maps_pinned ? c->mappable : c->device->memory;
    c->host = host_pinned ? c->pinned : c->plain;
    return qi_check_cl(ctx, code, "pinning memory");
}

static double time_way(qn_context *ctx, bool quick, channel *c, const way *w)
{
    if ((!c->device && !open_channel(ctx, quick, c)) || !choose_sides(ctx, c, w))
        return 0;
    c->map_seconds = c->copy_seconds = c->unmap_seconds = INFINITY;
    mark(c);
    const uint32_t salt = c->salt;
    if (!w->to_device && write_blocking(ctx, c))
        mark(c);
    double seconds = qi_time_work(ctx, quick, w->move, c);
    if (w->to_device && !ctx->status) {
        mark(c);
        read_blocking(ctx, c);
    }
    return !ctx->status && check_marks(ctx, c, salt) ? seconds : 0;
}

/* Reports the map or unmap, and then the host's copy beside it. */
static void report_mapping(qi_bench *bench, const channel *c, const way *w)
{
    const double gigabytes = 1e-9 * (double)c->bytes;
    const bool moved = !bench->ctx->status;
    double seconds = w->to_device ? c->unmap_seconds : c->map_seconds;
    if (moved && seconds < c->copy_seconds / 20 &&
        bench->ctx->device.info.features & QN_HAS_HOST_MEMORY) {
        qi_figure_note(bench, "it copies nothing, and takes %.0f us", 1e6 * seconds);
        seconds = 0;
    }
    qi_figure_end(bench, gigabytes / seconds);
    if (moved) {
        qi_figure_start(bench, "transfer", w->copy_name, "GB/s");
        qi_figure_end(bench, gigabytes / c->copy_seconds);
    }
}

void qi_bench_transfer(qi_bench *bench)
{
    qn_context *ctx = bench->ctx;
    channel c = {0};
    for (const way *w = WAYS; w < WAYS + QI_COUNT(WAYS); w++) {
        double *peak = w->move == upload     ? &bench->peaks.upload_gbps
                       : w->move == download ? &bench->peaks.download_gbps
                                             : NULL;
        if (!peak && !qi_bench_wants_all(bench))
            continue;
        qi_figure_start(bench, "transfer", w->name, "GB/s");
        double seconds = time_way(ctx, qi_bench_is_quick(bench), &c, w);
        if (ctx->status)
            close_channel(ctx, &c);
        if (w->copy_name) {
            report_mapping(bench, &c, w);
            continue;
        }
        double rate = qi_figure_end(bench, 1e-9 * (double)c.bytes / seconds);
        if (peak)
            *peak = rate;
    }
    close_channel(ctx, &c);
}
