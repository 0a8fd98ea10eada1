/* Measures how fast kernels read global memory. */
#include "probe/measure.h"

#include <math.h>

extern const char qi_cl_peaks[];

enum { LEAST_BYTES = 256 << 10, CHUNK_FLOATS = 1 << 16, FILL_RUN = 64, ROUND_VECTORS = 16 };

/* Floats that count from 0 to 6 again and again. */
typedef struct pattern {
    qi_buffer *buffer;
    int64_t count;
} pattern;

/* Writes as large a pattern as the device holds and passes through in good time. */
static bool fill(qn_context *ctx, bool quick, pattern *data)
{
    qi_test_kernel test;
    if (!qi_test_kernel_build(ctx, &test, "#define SCALAR float\n#define WIDTH 1\n#define FILL\n",
                              qi_cl_peaks, "fill_pattern"))
        return false;
    const int64_t most = qi_max(LEAST_BYTES, qi_largest_test_bytes(ctx, quick));
    const int run = ctx->device.tuning.chunks ? CHUNK_FLOATS : FILL_RUN;
    for (int64_t bytes = LEAST_BYTES;; bytes = qi_min(4 * bytes, most)) {
        qi_buffer_release(data->buffer);
        qi_pool_trim(ctx, 0);
        *data = (pattern){qi_buffer_create(ctx, (uint64_t)bytes, "qn_bench"), bytes / 4};
        test.grid.items[0] = (size_t)(data->count / run);
        test.args.count = 0;
        qi_arg_buffer(&test.args, data->buffer);
        qi_arg_int(&test.args, run);
        /* Filling divides, and so is several times slower than reading. */
        if (!qi_is_too_short(qi_time_once(ctx, qi_test_kernel_launch, &test) / 4) || bytes == most)
            break;
    }
    qi_kernel_destroy(ctx, test.kernel);
    if (ctx->status) {
        qi_buffer_release(data->buffer);
        data->buffer = NULL;
    }
    return !ctx->status;
}

static uint32_t pattern_total(int64_t count)
{
    int64_t rest = count % 7;
    return (uint32_t)(count / 7 * 21 + rest * (rest - 1) / 2);
}

static double measure(qi_bench *bench, const pattern *data, int width)
{
    qn_context *ctx = bench->ctx;
    char preamble[128];
    qi_print(preamble, sizeof preamble,
             "#define SCALAR float\n#define WIDTH %d\n#define GLOBAL_READS\n", width);
    qi_test_kernel test;
    if (!qi_test_kernel_build(ctx, &test, preamble, qi_cl_peaks, "read_global"))
        return 0;
    int64_t run = ctx->device.tuning.chunks ? CHUNK_FLOATS : qi_max(128, ROUND_VECTORS * width);
    size_t items = test.grid.items[0] = (size_t)(data->count / run);
    test.grid.group[0] = (size_t)qi_min((int64_t)test.grid.group[0], (int64_t)items);
    qi_buffer *totals = qi_buffer_create(ctx, items * sizeof(uint32_t), "qn_bench");
    qi_arg_buffer(&test.args, data->buffer);
    qi_arg_buffer(&test.args, totals);
    qi_arg_int(&test.args, (int32_t)(run / ROUND_VECTORS / width));
    double seconds = qi_time_work(ctx, qi_bench_is_quick(bench), qi_test_kernel_launch, &test);
    qi_check_total(ctx, totals, items, pattern_total(data->count));
    qi_buffer_release(totals);
    qi_kernel_destroy(ctx, test.kernel);
    return 4e-9 * (double)data->count / seconds;
}

void qi_bench_bandwidth(qi_bench *bench)
{
    static const char *const NAMES[] = {"float", "float2", "float4", "float8", "float16"};
    const int usual_width = (int)qi_min(16, bench->ctx->device.tuning.vector_bytes / 4);
    pattern data = {0};
    for (int i = 0; i < (int)QI_COUNT(NAMES); i++) {
        if (!qi_bench_wants_all(bench) && 1 << i != usual_width)
            continue;
        qi_figure_start(bench, "bandwidth", NAMES[i], "GB/s");
        bool filled = data.buffer || fill(bench->ctx, qi_bench_is_quick(bench), &data);
        double rate = qi_figure_end(bench, filled ? measure(bench, &data, 1 << i) : 0);
        bench->peaks.bandwidth_gbps = fmax(bench->peaks.bandwidth_gbps, rate);
    }
    qi_buffer_release(data.buffer);
}
