/* What the parts of the benchmark share: timing, kernels, and the reporting of figures. */
#ifndef QI_PROBE_MEASURE_H
#define QI_PROBE_MEASURE_H

#include "base/clock.h"
#include "runtime/launch.h"

#include <quern/bench.h>

typedef struct qi_bench {
    qn_context *ctx;
    qn_bench_options options;
    qn_bench_peaks peaks;
    qn_figure figure; /* the one under way */
    char note[256];
    qi_error first_failure;
} qi_bench;

/* Queues one piece of the work to be timed. */
typedef bool (*qi_work)(qn_context *ctx, void *user);

/* The least time that one piece takes when enough of them are queued to fill a sample. The first
 * piece, which may compile and allocate, is not timed. 0 after an error. */
double qi_time_work(qn_context *ctx, bool quick, qi_work work, void *user);
/* The time of one finished piece: the best of three, since the first may compile. */
double qi_time_once(qn_context *ctx, qi_work work, void *user);
/* The most bytes that a test's buffer should have on this device: a power of two. */
int64_t qi_largest_test_bytes(const qn_context *ctx, bool quick);
/* Whether a pass that took this long is worth repeating over four times the data. */
bool qi_is_too_short(double seconds);

static inline bool qi_bench_is_quick(const qi_bench *bench)
{
    return bench->options.flags & QN_BENCH_QUICK;
}

static inline bool qi_bench_wants_all(const qi_bench *bench)
{
    return !(bench->options.flags & QN_BENCH_PEAKS_ONLY);
}

void qi_figure_start(qi_bench *bench, const char *group, const char *name, const char *unit);
void qi_figure_note(qi_bench *bench, const char *format, ...) QI_PRINTF(2, 3);
/* Reports the figure, and gives its value or 0. An error on the context makes it a failure, and is
 * cleared. A value that is not positive and finite makes it unmeasured. */
double qi_figure_end(qi_bench *bench, double value);
void qi_figure_skip(qi_bench *bench, const char *reason);

/* A kernel with all that a launch needs. */
typedef struct qi_test_kernel {
    qi_kernel *kernel;
    qi_grid grid;
    qi_arguments args;
} qi_test_kernel;

/* Builds the kernel `name` of `file` after `preamble`, outside the disk cache, and gives it the
 * device's usual group size. Destroy test->kernel afterwards. */
bool qi_test_kernel_build(qn_context *ctx, qi_test_kernel *test, const char *preamble,
                          const char *file, const char *name);
/* A qi_work for a qi_test_kernel. */
bool qi_test_kernel_launch(qn_context *ctx, void *test);
/* Checks that the first `count` words of the buffer add up to `expected`, modulo 2^32. */
bool qi_check_total(qn_context *ctx, qi_buffer *buffer, size_t count, uint32_t expected);

void qi_bench_bandwidth(qi_bench *bench);
void qi_bench_compute(qi_bench *bench);
void qi_bench_local(qi_bench *bench);
void qi_bench_transfer(qi_bench *bench);
void qi_bench_latency(qi_bench *bench);
void qi_bench_arrays(qi_bench *bench);

#endif
