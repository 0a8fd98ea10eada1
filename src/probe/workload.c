/* Times Quern's own operations on inputs whose results the host can predict. */
#include "probe/workload.h"

#include "runtime/transfer.h"

#include <math.h>
#include <quern/array.h>
#include <quern/formula.h>
#include <stdlib.h>

enum { LEAST_LENGTH = 1 << 12, COLUMNS = 1 << 10, SAMPLES = 509 };

static double sum_at(int64_t i, int64_t length)
{
    (void)length;
    return (double)(i % 64 + i % 4);
}

static double dot_at(int64_t i, int64_t length)
{
    double period = 0;
    for (i = 0; i < 64; i++)
        period += (double)(i * (i % 4));
    return period * (double)length / 64;
}

static double fused_at(int64_t i, int64_t length)
{
    (void)length;
    return 2.0 * (double)(i % 64) + sin((double)(i % 4)) * (double)(i % 64);
}

static double column_at(int64_t i, int64_t length)
{
    return (double)(i % 64) * (double)length / COLUMNS;
}

static double sorted_at(int64_t i, int64_t length)
{
    return (double)i * 0x1p32 / (double)length;
}

#define SMALL_NUMBERS "astype(arange(n, dtype=int32) & 63, float32)"

static const struct {
    const char *first_input, *formula;
    double (*expected)(int64_t i, int64_t length);
    double tolerance;
} WORKLOADS[] = {
    [QI_WORK_ADD] = {SMALL_NUMBERS, "a + b", sum_at},
    [QI_WORK_DOT] = {SMALL_NUMBERS, "dot(a, b)", dot_at, 1e-3},
    [QI_WORK_FUSED] = {SMALL_NUMBERS, "2 * a + sin(b) * a", fused_at, 1e-4},
    [QI_WORK_COLUMN_SUMS] = {SMALL_NUMBERS, "sum(reshape(a, -1, 1024), axis=0)", column_at, 1e-3},
    /* An odd factor and a shifted xor both permute the numbers below a power of two. */
    [QI_WORK_SORT] = {"k = arange(n, dtype=uint32) * 506952113 & (n - 1); "
                      "((k ^ k >> 11) * 747796405 & (n - 1)) * (4294967296 // n)",
                      "sort(a)", sorted_at},
};

typedef struct run {
    const char *formula;
    qn_array a, b, result;
    qn_scope results;
} run;

static bool evaluate(qn_context *ctx, void *user)
{
    static const char *const NAMES[] = {"a", "b"};
    run *r = user;
    const qn_arg args[] = {qn_arg_array(r->a), qn_arg_array(r->b)};
    qn_scope_reset(r->results);
    r->result = qn_eval(qn_formula(ctx, r->formula, NAMES, args, 2));
    return !ctx->status;
}

/* Opens a scope that holds all of the run. */
static qn_scope prepare(qn_context *ctx, run *r, qi_workload workload, int64_t n)
{
    qn_scope scope = qn_scope_begin(ctx);
    r->formula = WORKLOADS[workload].formula;
    r->a = r->b = qn_eval(QN_EXPR(WORKLOADS[workload].first_input, n, ctx));
    if (workload <= QI_WORK_FUSED)
        r->b = qn_eval(QN_EXPR("astype(arange(n, dtype=int32) & 3, float32)", n, ctx));
    r->results = qn_scope_begin(ctx);
    return scope;
}

int64_t qi_workload_length(qn_context *ctx, qi_workload workload, bool quick)
{
    const int64_t most = qi_max(LEAST_LENGTH, qi_largest_test_bytes(ctx, quick) / 8);
    for (int64_t length = LEAST_LENGTH;; length = qi_min(8 * length, most)) {
        run r;
        qn_scope scope = prepare(ctx, &r, workload, length);
        double seconds = qi_time_once(ctx, evaluate, &r);
        qn_scope_end(scope);
        qi_pool_trim(ctx, 0);
        if (!qi_is_too_short(2 * seconds) || length == most)
            return length;
    }
}

/* Compares elements from all over the result. */
static void check(qn_context *ctx, qn_array result, qi_workload workload, int64_t length)
{
    const int64_t step = qn_size(result) / SAMPLES | 1;
    qn_array samples = QN_EXPR("ravel(result)[::step]", result, step);
    double values[2 * SAMPLES];
    qn_to_host(samples, QN_F64, values, sizeof values);
    for (int64_t i = 0; i < qn_size(samples); i++) {
        double expected = WORKLOADS[workload].expected(i * step, length);
        if (!(fabs(values[i] - expected) <= WORKLOADS[workload].tolerance * expected))
            qi_raise(ctx, QN_ERROR_DEVICE, "wrong result: %s has %.9g at %lld, not %.9g",
                     WORKLOADS[workload].formula, values[i], (long long)i * step, expected);
    }
}

double qi_workload_time(qn_context *ctx, qi_workload workload, int64_t length, bool quick)
{
    run r = {0};
    qn_scope scope = prepare(ctx, &r, workload, length);
    double seconds = qi_time_work(ctx, quick, evaluate, &r);
    if (!ctx->status)
        check(ctx, r.result, workload, length);
    qn_scope_end(scope);
    qi_pool_trim(ctx, 0);
    return ctx->status ? 0 : seconds;
}

void qi_bench_arrays(qi_bench *bench)
{
    /* The bytes are the fewest that could move: a sort must read and write each key once. */
    static const struct {
        const char *name;
        qi_workload workload;
        int element_bytes;
    } ROWS[] = {{"add", QI_WORK_ADD, 12}, {"dot", QI_WORK_DOT, 8}, {"sort", QI_WORK_SORT, 8}};
    const bool quick = qi_bench_is_quick(bench);
    for (size_t i = 0; i < QI_COUNT(ROWS); i++) {
        qi_figure_start(bench, "arrays", ROWS[i].name, "GB/s");
        int64_t length = qi_workload_length(bench->ctx, ROWS[i].workload, quick);
        double each_second =
            (double)length / qi_workload_time(bench->ctx, ROWS[i].workload, length, quick);
        double rate = 1e-9 * each_second * ROWS[i].element_bytes;
        if (bench->peaks.bandwidth_gbps > 0)
            bench->figure.share = rate / bench->peaks.bandwidth_gbps;
        if (ROWS[i].workload == QI_WORK_SORT && isfinite(each_second))
            qi_figure_note(bench, "%.*f million keys a second", each_second < 1e8 ? 2 : 0,
                           each_second / 1e6);
        qi_figure_end(bench, rate);
    }
}
