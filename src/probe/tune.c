/* Searches for the kernel shapes that suit a device, one setting at a time. */
#include "probe/workload.h"
#include "runtime/stored_tuning.h"

#include <math.h>
#include <string.h>

/* A trial must beat the best by more than a clock's noise. */
#define WORTHWHILE 1.04

/* Earlier choices matter more, and change which of the later ones is best. */
static const struct {
    const char *settings;
    bool only_strided;
} TRIALS[] = {
    {"chunks=1,vector_bytes=64"}, {"chunks=0,vector_bytes=16,group_size=256"},
    {"vector_bytes=4"},           {"vector_bytes=8"},
    {"vector_bytes=16"},          {"vector_bytes=32"},
    {"vector_bytes=64"},          {"group_size=8", true},
    {"group_size=32", true},      {"group_size=64", true},
    {"group_size=128", true},     {"group_size=512", true},
    {"item_vectors=4", true},     {"item_vectors=16", true},
    {"item_vectors=64", true},    {"groups_per_unit=1"},
    {"groups_per_unit=4"},        {"groups_per_unit=64"},
};

typedef struct search {
    qn_context *ctx;
    qn_tune_options options;
    bool quick;
    int workloads;
    int64_t lengths[QI_WORKLOADS];
    double default_seconds[QI_WORKLOADS];
} search;

/* Times the workloads in a sibling, since a context's kernels are built for one tuning. The first
 * call fixes their lengths. It gives up, with zeros, on a shape that is far slower than `limits`.
 */
static bool time_tuning(search *s, const qi_tuning *tuning, const double *limits, double *seconds,
                        qi_error *error)
{
    qn_context *trial = qn_open_sibling(s->ctx);
    if (!trial)
        return qi_error_set(error, QN_ERROR_MEMORY, "out of host memory");
    trial->device.tuning = *tuning;
    memset(seconds, 0, QI_WORKLOADS * sizeof *seconds);
    for (int i = 0; i < s->workloads && !trial->status; i++) {
        if (!s->lengths[i])
            s->lengths[i] = qi_workload_length(trial, i, s->quick);
        seconds[i] = qi_workload_time(trial, i, s->lengths[i], s->quick);
        if (limits && seconds[i] > 4 * limits[i])
            break;
    }
    qi_error_write(error, trial->status, "%s", qn_error_message(trial));
    qn_close(trial);
    return !error->status;
}

/* The geometric mean over the workloads that ran; 0 for a shape that fails. */
static double speedup_of(search *s, const qi_tuning *tuning)
{
    double seconds[QI_WORKLOADS], logarithms = 0;
    qi_error error;
    int count = 0;
    if (!time_tuning(s, tuning, s->default_seconds, seconds, &error))
        return 0;
    for (; count < s->workloads && seconds[count] > 0; count++)
        logarithms += log(s->default_seconds[count] / seconds[count]);
    double speedup = count ? exp(logarithms / count) : 0;
    return count == s->workloads ? speedup : fmin(speedup, 1);
}

/* Keeps the least times so far, since other work on the machine only ever adds to one. */
static bool time_defaults(search *s, const qi_tuning *defaults)
{
    double seconds[QI_WORKLOADS];
    qi_error error;
    if (!time_tuning(s, defaults, NULL, seconds, &error))
        return qi_fail_with(s->ctx, &error);
    for (int i = 0; i < s->workloads; i++)
        if (s->default_seconds[i] == 0 || seconds[i] < s->default_seconds[i])
            s->default_seconds[i] = seconds[i];
    return true;
}

static bool same_tuning(const qi_tuning *a, const qi_tuning *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static qi_tuning find_best(search *s, const qi_device *defaults)
{
    qi_device best = *defaults;
    qi_tuning tried[QI_COUNT(TRIALS) + 1] = {best.tuning};
    size_t tried_count = 1;
    double best_speedup = 1;
    for (size_t i = 0; i < QI_COUNT(TRIALS); i++) {
        qi_device next = best;
        qi_error error;
        bool is_new = !(TRIALS[i].only_strided && best.tuning.chunks) &&
                      qi_tuning_apply(&next, TRIALS[i].settings, &error);
        for (size_t earlier = 0; earlier < tried_count; earlier++)
            is_new = is_new && !same_tuning(&tried[earlier], &next.tuning);
        if (!is_new)
            continue;
        tried[tried_count++] = next.tuning;
        double speedup = speedup_of(s, &next.tuning);
        char settings[QI_SETTINGS_ROOM];
        qi_tuning_print(&next.tuning, settings);
        if (s->options.on_trial)
            s->options.on_trial(settings, speedup, s->options.user);
        if (speedup > best_speedup * WORTHWHILE) {
            best = next;
            best_speedup = speedup;
        }
    }
    return best.tuning;
}

static bool tune(search *s, qn_tune_result *result)
{
    qi_device defaults = s->ctx->device;
    qi_tuning_default(&defaults);
    defaults.tuning.fast_paths = s->ctx->device.tuning.fast_paths;
    if (!qi_stored_tuning_path(s->ctx, result->path, sizeof result->path) ||
        !time_defaults(s, &defaults.tuning))
        return false;
    /* That run also woke the device, and against it any first trial would look good. */
    if (!time_defaults(s, &defaults.tuning))
        return false;
    qi_tuning best = find_best(s, &defaults);
    /* The best of many trials was partly lucky, so it must beat the defaults again. */
    if (!same_tuning(&best, &defaults.tuning) && time_defaults(s, &defaults.tuning)) {
        double first = speedup_of(s, &best);
        result->speedup = first > 0 ? fmax(first, speedup_of(s, &best)) : 0;
    }
    if (result->speedup < WORTHWHILE) {
        best = defaults.tuning;
        result->speedup = 1;
    }
    qi_tuning_print(&best, result->settings);
    return !s->ctx->status && qi_stored_tuning_write(s->ctx, result->settings);
}

qn_status qn_tune(qn_context *ctx, const qn_tune_options *options, qn_tune_result *result)
{
    search s = {ctx};
    qn_tune_result found = {sizeof found};
    if (!qi_enter(ctx, __func__) || !qi_read_options(ctx, &s.options, sizeof s.options, options) ||
        (result && !qi_write_result(ctx, result, &found, sizeof found)))
        return qi_status(ctx);
    s.quick = s.options.flags & QN_BENCH_QUICK;
    s.workloads = s.quick ? QI_WORK_FUSED + 1 : QI_WORKLOADS;
    if (s.options.flags & ~(uint32_t)QN_BENCH_QUICK)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "unknown flags 0x%x", s.options.flags);
    else if (tune(&s, &found) && result)
        qi_write_result(ctx, result, &found, sizeof found);
    return qi_status(ctx);
}

qn_status qn_tune_forget(qn_context *ctx)
{
    if (qi_enter(ctx, __func__))
        qi_stored_tuning_remove(ctx);
    return qi_status(ctx);
}
