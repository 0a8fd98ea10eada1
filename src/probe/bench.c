/* Runs the parts of the benchmark, and passes their figures to the caller. */
#include "probe/measure.h"

#include <math.h>
#include <string.h>

static const struct {
    void (*run)(qi_bench *bench);
    qn_bench_parts part;
    bool has_peak;
} PARTS[] = {{qi_bench_bandwidth, QN_BENCH_BANDWIDTH, true},
             {qi_bench_compute, QN_BENCH_COMPUTE, true},
             {qi_bench_local, QN_BENCH_LOCAL},
             {qi_bench_transfer, QN_BENCH_TRANSFER, true},
             {qi_bench_latency, QN_BENCH_LATENCY, true},
             {qi_bench_arrays, QN_BENCH_ARRAYS}};

enum { ALL_PARTS = 2 * QN_BENCH_ARRAYS - 1, ALL_FLAGS = QN_BENCH_QUICK | QN_BENCH_PEAKS_ONLY };

void qi_figure_start(qi_bench *bench, const char *group, const char *name, const char *unit)
{
    bench->figure = (qn_figure){sizeof bench->figure, group, name, unit, bench->note};
    bench->note[0] = '\0';
    if (bench->options.on_start)
        bench->options.on_start(group, name, bench->options.user);
}

void qi_figure_note(qi_bench *bench, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    qi_vprint(bench->note, sizeof bench->note, format, values);
    va_end(values);
}

static void report(qi_bench *bench)
{
    if (bench->options.on_figure)
        bench->options.on_figure(&bench->figure, bench->options.user);
}

void qi_figure_skip(qi_bench *bench, const char *reason)
{
    bench->figure.state = QN_FIGURE_SKIPPED;
    qi_figure_note(bench, "%s", reason);
    report(bench);
}

static void take_failure(qi_bench *bench)
{
    static const char PLACE[] = "qn_bench: ";
    const char *message = qn_error_message(bench->ctx);
    if (strncmp(message, PLACE, strlen(PLACE)) == 0)
        message += strlen(PLACE);
    qi_figure_note(bench, "%s", message);
    if (!bench->first_failure.status)
        qi_error_write(&bench->first_failure, bench->ctx->status, "%s, %s: %s", bench->figure.group,
                       bench->figure.name, message);
    qn_error_clear(bench->ctx);
    qi_enter(bench->ctx, "qn_bench");
}

double qi_figure_end(qi_bench *bench, double value)
{
    qn_figure *figure = &bench->figure;
    if (bench->ctx->status) {
        figure->state = QN_FIGURE_FAILED;
        take_failure(bench);
    } else if (isfinite(value) && value > 0) {
        figure->value = value;
    } else {
        figure->state = QN_FIGURE_UNMEASURED;
        if (!*bench->note)
            qi_figure_note(bench, "it took no measurable time");
    }
    if (figure->state != QN_FIGURE_MEASURED)
        figure->share = 0;
    report(bench);
    return figure->value;
}

qn_status qn_bench(qn_context *ctx, const qn_bench_options *options, qn_bench_peaks *peaks)
{
    qi_bench bench = {ctx, .peaks = {sizeof bench.peaks}};
    if (!qi_enter(ctx, __func__) ||
        !qi_read_options(ctx, &bench.options, sizeof bench.options, options) ||
        (peaks && !qi_write_result(ctx, peaks, &bench.peaks, sizeof bench.peaks)) ||
        !qi_finish(ctx))
        return qi_status(ctx);
    uint32_t parts = bench.options.parts ? bench.options.parts : ALL_PARTS;
    if (parts & ~(uint32_t)ALL_PARTS || bench.options.flags & ~(uint32_t)ALL_FLAGS) {
        qi_raise(ctx, QN_ERROR_ARGUMENT, "unknown parts 0x%x or flags 0x%x", parts,
                 bench.options.flags);
        return qi_status(ctx);
    }
    if (parts & QN_BENCH_ARRAYS) /* which are shares of it */
        parts |= QN_BENCH_BANDWIDTH;
    for (size_t i = 0; i < QI_COUNT(PARTS); i++) {
        if (parts & PARTS[i].part && (PARTS[i].has_peak || qi_bench_wants_all(&bench)))
            PARTS[i].run(&bench);
        qi_pool_trim(ctx, 0);
    }
    if (qi_enter(ctx, __func__) && peaks)
        qi_write_result(ctx, peaks, &bench.peaks, sizeof bench.peaks);
    if (bench.first_failure.status)
        (void)qi_fail_with(ctx, &bench.first_failure);
    return qi_status(ctx);
}
