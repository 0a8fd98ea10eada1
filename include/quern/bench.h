/* Measuring what a device can do, and fitting Quern's kernels to it. */
#ifndef QUERN_BENCH_H
#define QUERN_BENCH_H

#include <quern/types.h>

typedef enum qn_bench_parts {
    QN_BENCH_BANDWIDTH = 1, /* reads of global memory, in vectors of 1 to 16 floats */
    QN_BENCH_COMPUTE = 2,   /* multiply-adds of each type, at each width */
    QN_BENCH_LOCAL = 4,     /* reads of local memory */
    QN_BENCH_TRANSFER = 8,  /* between host and device */
    QN_BENCH_LATENCY = 16,  /* launches, compiling, and the event clock against the wall clock */
    QN_BENCH_ARRAYS = 32    /* Quern's own add, dot and sort */
} qn_bench_parts;

typedef enum qn_bench_flags {
    QN_BENCH_QUICK = 1,     /* fewer and shorter runs */
    QN_BENCH_PEAKS_ONLY = 2 /* only what qn_bench_peaks holds, at the widths that do best */
} qn_bench_flags;

typedef enum qn_figure_state {
    QN_FIGURE_MEASURED = 0,
    QN_FIGURE_SKIPPED = 1,    /* the device lacks the feature */
    QN_FIGURE_UNMEASURED = 2, /* it took no time that a clock can see */
    QN_FIGURE_FAILED = 3      /* the driver failed, or the result was wrong */
} qn_figure_state;

/* One measurement. Its texts are never NULL, and live until the callback returns. */
typedef struct qn_figure {
    size_t size;
    const char *group; /* such as "bandwidth" or "float32" */
    const char *name;  /* such as "float4" */
    const char *unit;  /* "GB/s", "GFLOPS", "GOPS", "us", "ms" or "ratio" */
    const char *note;  /* why it was not measured, or a remark */
    qn_figure_state state;
    double value; /* finite; 0 unless measured */
    double share; /* of the peak bandwidth, for Quern's own operations; otherwise 0 */
} qn_figure;

/* Set `size` to sizeof(qn_bench_options); any other field left at zero takes its default. */
typedef struct qn_bench_options {
    size_t size;
    uint32_t parts; /* qn_bench_parts; default: all */
    uint32_t flags; /* qn_bench_flags */
    /* Called before and after each measurement. Neither may call into the context. */
    void (*on_start)(const char *group, const char *name, void *user);
    void (*on_figure)(const qn_figure *figure, void *user);
    void *user;
} qn_bench_options;

/* The best figures of a run; 0 for what was not measured. A GB is 1e9 bytes.
 * Set `size` to sizeof(qn_bench_peaks) before asking for them. */
typedef struct qn_bench_peaks {
    size_t size;
    double bandwidth_gbps;
    double float32_gflops;
    double float64_gflops;
    double upload_gbps; /* from and to ordinary host memory, as qn_from_host and qn_to_host do it */
    double download_gbps;
    double launch_us; /* of each launch, when many are queued */
} qn_bench_peaks;

/* Measures the context's device by the wall clock, with buffers and run lengths that suit it, and
 * checks every result. A measurement that fails does not stop the others, and is raised as the
 * context's error at the end. `options` and `peaks` may be NULL. */
QN_API qn_status qn_bench(qn_context *ctx, const qn_bench_options *options, qn_bench_peaks *peaks);

/* Set `size` to sizeof(qn_tune_options); any other field left at zero takes its default. */
typedef struct qn_tune_options {
    size_t size;
    uint32_t flags; /* QN_BENCH_QUICK */
    /* Called after each trial, with its speed as a multiple of the defaults', or 0 if it failed. */
    void (*on_trial)(const char *settings, double speedup, void *user);
    void *user;
} qn_tune_options;

/* Set `size` to sizeof(qn_tune_result) before asking for one. */
typedef struct qn_tune_result {
    size_t size;
    double speedup;     /* over the defaults, measured again after the search; 1 if they won */
    char settings[256]; /* in the form that $QUERN_TUNE takes */
    char path[4096];    /* of the file that holds them */
} qn_tune_result;

/* Tries kernel settings, such as group sizes, on the context's device. It stores the fastest in the
 * cache folder, where contexts opened later find them. Results are right with any settings.
 * `options` and `result` may be NULL. */
QN_API qn_status qn_tune(qn_context *ctx, const qn_tune_options *options, qn_tune_result *result);

/* Removes what qn_tune stored for the context's device, if anything. */
QN_API qn_status qn_tune_forget(qn_context *ctx);

#endif
