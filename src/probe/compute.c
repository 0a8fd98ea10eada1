/* Measures kernels that touch no global memory: arithmetic, and reads of local memory. */
#include "probe/measure.h"
#include "runtime/transfer.h"

#include <math.h>

extern const char qi_cl_peaks[];

enum {
    SEED_SHIFTS = 16,
    SEEDS = 256,
    CHAIN_BYTES = 256,   /* eight AVX registers, or a quarter of what a GPU's thread may have */
    ROUND_STEPS = 128,   /* on vectors, in one round of the loop */
    MOST_STEPS = 1 << 20 /* so that the count stays exact in a float and in 24 bits */
};

typedef struct arithmetic {
    const char *group, *scalar, *unit, *step;
    int bytes;
    uint32_t needs; /* qn_device_features */
    const char *extension;
    uint32_t ceiling; /* the value to which adding 1 makes no difference, if it can be reached */
} arithmetic;

static const arithmetic KINDS[] = {
    {"float16", "half", "GFLOPS", "x * a + b", 2, QN_HAS_HALF_ARITHMETIC, "cl_khr_fp16", 2048},
    {"float32", "float", "GFLOPS", "x * a + b", 4},
    {"float64", "double", "GFLOPS", "x * a + b", 8, QN_HAS_FLOAT64, "cl_khr_fp64"},
    {"int32", "int", "GOPS", "x * a + b", 4},
    {"int24", "int", "GOPS", "mad24(x, a, b)", 4},
};

/* A kernel whose arguments start with its totals and its number of rounds. */
typedef struct looping_kernel {
    qi_test_kernel test;
    qi_buffer *totals;
    const qi_buffer *seeds;
    int32_t rounds;
} looping_kernel;

static bool launch_rounds(qn_context *ctx, void *user)
{
    looping_kernel *loop = user;
    qi_arguments *args = &loop->test.args;
    args->count = 0;
    qi_arg_buffer(args, loop->totals);
    qi_arg_int(args, loop->rounds);
    qi_arg_int(args, 1);
    if (loop->seeds) {
        qi_arg_int(args, 1);
        qi_arg_buffer(args, loop->seeds);
    }
    return qi_test_kernel_launch(ctx, &loop->test);
}

/* Fills the device with groups, and gives them rounds enough to outweigh the launch. Returns the
 * rounds that all work-items together do in a second. */
static double time_rounds(qi_bench *bench, looping_kernel *loop, int most_rounds)
{
    qn_context *ctx = bench->ctx;
    qi_grid *grid = &loop->test.grid;
    const size_t ample = grid->group[0] * ctx->device.info.compute_units * 48;
    loop->totals = qi_buffer_create(ctx, ample * sizeof(uint32_t), "qn_bench");
    loop->rounds = 1;
    /* llvmpipe ends any loop after 65535 turns. */
    most_rounds = (int)qi_min(most_rounds, 1 << 15);
    double once = qi_time_once(ctx, launch_rounds, loop);
    const double enough = fmin(0.02, fmax(0.003, 20 * once));
    for (; !ctx->status && once < enough; once = qi_time_once(ctx, launch_rounds, loop)) {
        if (grid->items[0] < ample)
            grid->items[0] = (size_t)qi_min(8 * (int64_t)grid->items[0], (int64_t)ample);
        else if (4 * loop->rounds <= most_rounds)
            loop->rounds *= 4;
        else
            break;
    }
    double seconds = qi_time_work(ctx, qi_bench_is_quick(bench), launch_rounds, loop);
    return (double)grid->items[0] * loop->rounds / seconds;
}

static void release(qn_context *ctx, looping_kernel *loop)
{
    qi_buffer_release(loop->totals);
    qi_kernel_destroy(ctx, loop->test.kernel);
}

static qi_buffer *make_seeds(qn_context *ctx)
{
    uint32_t values[SEEDS];
    for (uint32_t i = 0; i < SEEDS; i++)
        values[i] = i;
    qi_buffer *seeds = qi_buffer_create(ctx, sizeof values, "qn_bench");
    if (seeds)
        qi_upload(ctx, seeds, 0, values, sizeof values);
    return seeds;
}

static uint32_t counted_total(const arithmetic *kind, size_t items, int lanes, int64_t steps)
{
    uint32_t total = 0;
    for (size_t shift = 0; shift < SEED_SHIFTS && shift < items; shift++) {
        uint32_t sharers = (uint32_t)qi_divide_up((int64_t)(items - shift), SEED_SHIFTS);
        for (int lane = 0; lane < lanes; lane++) {
            int64_t value = (int64_t)shift + lane + steps;
            total += sharers * (uint32_t)(kind->ceiling ? qi_min(value, kind->ceiling) : value);
        }
    }
    return total;
}

static double measure_arithmetic(qi_bench *bench, const arithmetic *kind, int width)
{
    qn_context *ctx = bench->ctx;
    const int chains = (int)qi_min(8, CHAIN_BYTES / (kind->bytes * width));
    const int steps = (int)qi_max(4, ROUND_STEPS / chains / width);
    char pragma[80] = "", preamble[320];
    if (kind->extension)
        qi_print(pragma, sizeof pragma, "#pragma OPENCL EXTENSION %s : enable\n", kind->extension);
    qi_print(preamble, sizeof preamble,
             "%s#define SCALAR %s\n#define WIDTH %d\n#define CHAINS %d\n#define STEPS %d\n"
             "#define STEP(x, a, b) %s\n",
             pragma, kind->scalar, width, chains, steps, kind->step);
    qi_buffer *seeds = make_seeds(ctx);
    looping_kernel loop = {.seeds = seeds};
    double rounds = 0;
    if (!ctx->status &&
        qi_test_kernel_build(ctx, &loop.test, preamble, qi_cl_peaks, "multiply_add")) {
        rounds = time_rounds(bench, &loop, MOST_STEPS / steps);
        size_t items = loop.test.grid.items[0];
        qi_check_total(ctx, loop.totals, items,
                       counted_total(kind, items, chains * width, (int64_t)loop.rounds * steps));
    }
    release(ctx, &loop);
    qi_buffer_release(seeds);
    return 2e-9 * rounds * steps * chains * width;
}

static const char *vector_name(char name[static 16], const char *scalar, int width)
{
    qi_print(name, 16, width > 1 ? "%s%d" : "%s", scalar, width);
    return name;
}

static double *peak_of(qi_bench *bench, const arithmetic *kind)
{
    return kind == &KINDS[1]   ? &bench->peaks.float32_gflops
           : kind == &KINDS[2] ? &bench->peaks.float64_gflops
                               : NULL;
}

void qi_bench_compute(qi_bench *bench)
{
    const qi_device *device = &bench->ctx->device;
    for (const arithmetic *kind = KINDS; kind < KINDS + QI_COUNT(KINDS); kind++) {
        double *peak = peak_of(bench, kind);
        if (!peak && !qi_bench_wants_all(bench))
            continue;
        if (kind->needs & ~device->info.features) {
            char reason[80];
            qi_print(reason, sizeof reason, "the device lacks %s", kind->extension);
            qi_figure_start(bench, kind->group, kind->scalar, kind->unit);
            qi_figure_skip(bench, reason);
            continue;
        }
        int usual_width = (int)qi_max(1, qi_min(16, device->tuning.vector_bytes / kind->bytes));
        for (int width = 1; width <= 16; width *= 2) {
            if (!qi_bench_wants_all(bench) && width != usual_width)
                continue;
            char name[16];
            qi_figure_start(bench, kind->group, vector_name(name, kind->scalar, width), kind->unit);
            double rate = qi_figure_end(bench, measure_arithmetic(bench, kind, width));
            if (peak)
                *peak = fmax(*peak, rate);
        }
    }
}

static double measure_local(qi_bench *bench, int width)
{
    qn_context *ctx = bench->ctx;
    const int64_t column_bytes = 8 * 4 * (int64_t)width;
    int64_t room = qi_min(16 << 10, (int64_t)ctx->device.info.local_memory_bytes / 2);
    char preamble[128];
    qi_print(preamble, sizeof preamble, "#define SCALAR float\n#define WIDTH %d\n#define ROW %d\n",
             width, (int)qi_power_below(room / column_bytes));
    looping_kernel loop = {0};
    double rounds = 0;
    if (qi_test_kernel_build(ctx, &loop.test, preamble, qi_cl_peaks, "read_local")) {
        rounds = time_rounds(bench, &loop, MOST_STEPS / 4);
        size_t items = loop.test.grid.items[0];
        qi_check_total(ctx, loop.totals, items,
                       (uint32_t)items * (uint32_t)loop.rounds * 4 * (uint32_t)width);
    }
    release(ctx, &loop);
    if (!ctx->device.has_fast_local_memory)
        qi_figure_note(bench, "it lives in global memory");
    return 1e-9 * rounds * (double)column_bytes;
}

void qi_bench_local(qi_bench *bench)
{
    for (int width = 1; width <= 16; width *= 4) {
        char name[16];
        qi_figure_start(bench, "local", vector_name(name, "float", width), "GB/s");
        qi_figure_end(bench, measure_local(bench, width));
    }
}
