/* Times work on a device, and builds the kernels that exist only to be timed. */
#include "probe/measure.h"

#include "runtime/transfer.h"

#include <math.h>

enum { MOST_PIECES = 1 << 14 };

static double time_pieces(qn_context *ctx, int count, qi_work work, void *user)
{
    double start = qi_seconds();
    for (int i = 0; i < count; i++)
        if (ctx->status || !work(ctx, user))
            return 0;
    return qi_finish(ctx) ? qi_seconds() - start : 0;
}

double qi_time_once(qn_context *ctx, qi_work work, void *user)
{
    double least = time_pieces(ctx, 1, work, user);
    for (int i = 0; i < 2; i++)
        least = fmin(least, time_pieces(ctx, 1, work, user));
    return least;
}

double qi_time_work(qn_context *ctx, bool quick, qi_work work, void *user)
{
    const double sample = quick ? 0.01 : 0.04;
    const int samples = quick ? 3 : 8;
    int count = 1;
    time_pieces(ctx, 1, work, user);
    double best = time_pieces(ctx, count, work, user);
    while (!ctx->status && best < sample / 2 && count < MOST_PIECES) {
        count = (int)fmin(MOST_PIECES, ceil(count * fmin(32, sample / best)));
        best = time_pieces(ctx, count, work, user);
    }
    /* A slow device gets fewer samples, and not a longer run. */
    double deadline = qi_seconds() + 2 * samples * sample;
    for (int i = 1; i < samples && qi_seconds() < deadline; i++)
        best = fmin(best, time_pieces(ctx, count, work, user));
    return ctx->status ? 0 : best / count;
}

int64_t qi_largest_test_bytes(const qn_context *ctx, bool quick)
{
    const qn_device_info *info = &ctx->device.info;
    bool shared = info->features & QN_HAS_HOST_MEMORY;
    /* Well past any cache, and small enough that several fit. */
    int64_t bytes = (int64_t)(!shared ? 1024 : quick ? 128 : 512) << 20;
    bytes = qi_max(bytes, qi_min(4 * (int64_t)ctx->device.cache_bytes, 1 << 30));
    bytes = qi_min(bytes, (int64_t)(ctx->pool.memory_limit / 8));
    bytes = qi_min(bytes, (int64_t)info->max_buffer_bytes);
    return qi_power_below(sizeof(size_t) < 8 ? qi_min(bytes, 64 << 20) : bytes);
}

bool qi_is_too_short(double seconds)
{
    return seconds > 0 && seconds < 0.025;
}

bool qi_test_kernel_build(qn_context *ctx, qi_test_kernel *test, const char *preamble,
                          const char *file, const char *name)
{
    qi_text source = {0};
    qi_text_add(&source, "#define CHUNKS %d\n%s%s", ctx->device.tuning.chunks, preamble, file);
    const qi_recipe recipe = {.source = source.data, .options = "-w", .title = "a test kernel"};
    qi_program *program =
        !source.failed || qi_fail_memory(ctx) ? qi_program_get(ctx, &recipe) : NULL;
    if (program) /* saving would double PoCL's compile time */
        program->unsaved = false;
    test->kernel = program ? qi_kernel_create(ctx, program, name) : NULL;
    test->args.count = 0;
    qi_program_release(ctx, program);
    qi_text_free(&source);
    if (!test->kernel)
        return false;
    int64_t limit = qi_min(ctx->device.tuning.group_size, (int64_t)test->kernel->max_group_size);
    test->grid = qi_grid_of_groups(1, qi_power_below(limit));
    return true;
}

bool qi_test_kernel_launch(qn_context *ctx, void *test)
{
    qi_test_kernel *own = test;
    return qi_launch(ctx, own->kernel, &own->grid, &own->args);
}

static bool add_words(void *piece, size_t bytes, void *total)
{
    for (size_t i = 0; i < bytes / sizeof(uint32_t); i++)
        *(uint32_t *)total += ((const uint32_t *)piece)[i];
    return true;
}

bool qi_check_total(qn_context *ctx, qi_buffer *buffer, size_t count, uint32_t expected)
{
    uint32_t total = 0;
    return !ctx->status &&
           qi_download_stream(ctx, buffer, 0, count * sizeof total, add_words, &total) &&
           (total == expected ||
            qi_fail(ctx, QN_ERROR_DEVICE, "wrong result: the sum is %u, not %u", total, expected));
}
