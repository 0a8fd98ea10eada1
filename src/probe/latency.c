/* Measures the fixed costs of launching and compiling, and tests the event clock. */
#include "driver/queries.h"
#include "probe/measure.h"
#include "runtime/transfer.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

extern const char qi_cl_peaks[];

/* A kernel of one work-item that counts its launches. */
typedef struct counter {
    qi_test_kernel test;
    qi_buffer *count;
    uint32_t launches;
} counter;

/* No cache holds the program of a `salt` that is new. */
static bool open_counter(qn_context *ctx, counter *c, uint64_t salt)
{
    char preamble[160];
    qi_print(preamble, sizeof preamble,
             "#define SCALAR float\n#define WIDTH 1\n#define COUNTER 1\nconstant int salt_%" PRIu64
             " = 0;\n",
             salt);
    c->launches = 0;
    c->test.kernel = NULL;
    c->count = qi_buffer_create(ctx, sizeof c->launches, "qn_bench");
    if (!c->count || !qi_upload(ctx, c->count, 0, &c->launches, sizeof c->launches) ||
        !qi_test_kernel_build(ctx, &c->test, preamble, qi_cl_peaks, "count_launch"))
        return false;
    c->test.grid = qi_grid_of_groups(1, 1);
    qi_arg_buffer(&c->test.args, c->count);
    return true;
}

static void close_counter(qn_context *ctx, counter *c)
{
    qi_check_total(ctx, c->count, 1, c->launches);
    qi_buffer_release(c->count);
    qi_kernel_destroy(ctx, c->test.kernel);
}

static bool launch(qn_context *ctx, void *user)
{
    counter *c = user;
    c->launches++;
    return qi_test_kernel_launch(ctx, &c->test);
}

static bool launch_and_wait(qn_context *ctx, void *user)
{
    return launch(ctx, user) && qi_finish(ctx);
}

static bool launch_and_read(qn_context *ctx, void *user)
{
    const counter *c = user;
    uint32_t count;
    return launch(ctx, user) && qi_download(ctx, &count, c->count, 0, sizeof count);
}

static double time_launches(qi_bench *bench, const char *name, qi_work work)
{
    counter c;
    qi_figure_start(bench, "latency", name, "us");
    double seconds = open_counter(bench->ctx, &c, 0)
                         ? qi_time_work(bench->ctx, qi_bench_is_quick(bench), work, &c)
                         : 0;
    close_counter(bench->ctx, &c);
    return qi_figure_end(bench, 1e6 * seconds);
}

/* Up to the end of the first launch, since some drivers compile only then. */
static void time_compiling(qi_bench *bench)
{
    qi_figure_start(bench, "compile", "small kernel", "ms");
    double least = INFINITY;
    for (int i = 0; i < (qi_bench_is_quick(bench) ? 1 : 3) && !bench->ctx->status; i++) {
        counter c;
        double start = qi_seconds();
        uint64_t salt = (uint64_t)time(NULL) * 1000000000 + (uint64_t)(start * 1e9) % 1000000000;
        if (open_counter(bench->ctx, &c, salt) && launch_and_wait(bench->ctx, &c))
            least = fmin(least, qi_seconds() - start);
        close_counter(bench->ctx, &c);
    }
    qi_figure_end(bench, 1e3 * least);
}

/* What the events of launches say, beside the wall clock. */
typedef struct clocks {
    double least_wait;  /* from queueing a kernel to its start */
    double event, wall; /* from the first launch's queueing to the last one's end */
} clocks;

static bool read_clocks(qn_context *ctx, counter *c, clocks *read)
{
    qi_cl_queue queue = NULL;
    qi_cl_times first = {0}, last = {0};
    int code = qi_cl_timed_queue_create(ctx->family->context, ctx->device.id, &queue);
    double start = qi_seconds();
    *read = (clocks){INFINITY};
    for (int i = 0; !code && (i < 8 || read->wall < 0.02); i++) {
        c->launches++;
        code = qi_cl_timed_launch(queue, c->test.kernel->handle, &last);
        read->wall = qi_seconds() - start;
        first = i ? first : last;
        if (last.started > last.queued)
            read->least_wait = fmin(read->least_wait, 1e-9 * (double)(last.started - last.queued));
    }
    read->event = last.ended > first.queued ? 1e-9 * (double)(last.ended - first.queued) : 0;
    qi_cl_queue_release(queue);
    return qi_check_cl(ctx, code, "timing a launch");
}

static void test_event_clock(qi_bench *bench)
{
    qn_context *ctx = bench->ctx;
    counter c;
    clocks read = {0};
    qi_figure_start(bench, "clock", "events over wall", "ratio");
    if (open_counter(ctx, &c, 0) && launch_and_wait(ctx, &c))
        read_clocks(ctx, &c, &read);
    close_counter(ctx, &c);
    double ratio = read.event / read.wall;
    bool agree = ratio > 0.25 && ratio < 1.25;
    if (!agree)
        qi_figure_note(bench, "this driver's event times are wrong; no figure here uses them");
    bool measured = qi_figure_end(bench, ratio) > 0;

    qi_figure_start(bench, "clock", "queued to started", "us");
    if (measured && agree)
        qi_figure_end(bench, 1e6 * read.least_wait);
    else
        qi_figure_skip(bench, "it needs event times");
}

void qi_bench_latency(qi_bench *bench)
{
    bench->peaks.launch_us = time_launches(bench, "launch", launch);
    if (!qi_bench_wants_all(bench))
        return;
    time_launches(bench, "launch and wait", launch_and_wait);
    time_launches(bench, "launch and read", launch_and_read);
    time_compiling(bench);
    test_event_clock(bench);
}
