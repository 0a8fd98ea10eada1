/* quern bench: measures a device, compares two runs, or tunes for the device. */
#include "bench_report.h"

#include <stdlib.h>
#include <string.h>

typedef struct request {
    bench_request asked;
    report run;
    size_t printed;
} request;

static void print_new_figures(request *r)
{
    show_progress(NULL, NULL);
    if (!r->asked.json)
        print_figures(&r->run, r->printed);
    r->printed = r->run.count;
}

/* A group is printed when the next one starts, since its bars need its largest figure. */
static void on_start(const char *group, const char *name, void *user)
{
    request *r = user;
    const report *run = &r->run;
    if (run->count && strcmp(run->figures[run->count - 1].group, group) != 0)
        print_new_figures(r);
    show_progress(group, name);
}

static void on_figure(const qn_figure *given, void *user)
{
    report *run = &((request *)user)->run;
    if (run->count == MOST_FIGURES)
        return;
    figure *f = &run->figures[run->count++];
    *f = (figure){.state = given->state, .value = given->value, .share = given->share};
    snprintf(f->group, sizeof f->group, "%s", given->group);
    snprintf(f->name, sizeof f->name, "%s", given->name);
    snprintf(f->unit, sizeof f->unit, "%s", given->unit);
    snprintf(f->note, sizeof f->note, "%s", given->note);
}

static int measure(qn_context *ctx, const qn_device_info *info, request *r)
{
    report *run = &r->run;
    run->quick = r->asked.quick;
    snprintf(run->device, sizeof run->device, "%s", info->name);
    snprintf(run->platform, sizeof run->platform, "%s", info->platform);
    snprintf(run->driver, sizeof run->driver, "%s", info->driver_version);
    const qn_bench_options options = {
        sizeof options, r->asked.parts, r->asked.quick ? QN_BENCH_QUICK : 0,
        on_start,       on_figure,      r};
    qn_bench(ctx, &options, NULL);
    print_new_figures(r);
    if (r->asked.json && run->count)
        write_report(stdout, run);
    return r->asked.chart && run->count ? write_chart(r->asked.chart, run, NULL) : EXIT_DONE;
}

static void on_trial(const char *settings, double speedup, void *user)
{
    show_progress(NULL, NULL);
    if (!((const request *)user)->asked.json) {
        printf(speedup > 0 ? "%7sx  %s\n" : "%8s  %s\n",
               speedup > 0 ? show_figure(speedup).text : "failed", settings);
        fflush(stdout);
    }
    show_progress("tuning", "the next shape");
}

static void tune(qn_context *ctx, const qn_device_info *info, request *r)
{
    const qn_tune_options options = {sizeof options, r->asked.quick ? QN_BENCH_QUICK : 0, on_trial,
                                     r};
    qn_tune_result result = {.size = sizeof result};
    show_progress("tuning", "the defaults");
    qn_tune(ctx, &options, &result);
    show_progress(NULL, NULL);
    if (qn_error(ctx) != QN_OK)
        return;
    if (r->asked.json) {
        json_t *object = json_pack(
            "{ss, si, so, so, so, so}", "format", "quern-tune", "version", 1, "device",
            json_from_text(info->name), "settings", json_from_text(result.settings), "path",
            json_from_text(result.path), "speedup", json_from_double(result.speedup));
        print_json(stdout, object, JSON_ONE_LINE | JSON_REAL_PRECISION(4));
        return;
    }
    if (result.speedup > 1)
        printf("\n%.2f times as fast as the defaults: %s\nStored in ", result.speedup,
               result.settings);
    else
        printf("\nNothing beats the defaults: %s\nStored in ", result.settings);
    print_plain(stdout, result.path, 0);
    putchar('\n');
}

static int use_device(request *r)
{
    qn_context *ctx = qn_open(r->asked.device);
    qn_device_info info = {.size = sizeof info};
    int status = EXIT_DONE;
    if (r->asked.forget) {
        qn_tune_forget(ctx);
    } else if (qn_context_device(ctx, &info) == QN_OK) {
        if (!r->asked.json)
            print_device_heading(&info);
        if (r->asked.tune)
            tune(ctx, &info, r);
        else
            status = measure(ctx, &info, r);
    }
    fflush(stdout);
    return finish(ctx, status);
}

static int run(const command *self, int argc, char **argv)
{
    request *r = calloc(1, sizeof *r);
    if (!r)
        return fail("out of memory");
    int status;
    if (read_bench_request(self, NULL, argc, argv, &r->asked, &status))
        status = use_device(r);
    free(r);
    return status;
}

const command bench_command = {
    "bench", "Measure a device's speed, or tune for it",
    "Usage: quern bench [OPTION]...\n"
    "       quern bench --compare A.json B.json [--svg FILE]\n"
    "\n"
    "Measures bandwidth, arithmetic, transfers and latency, and Quern's own add, dot and sort\n"
    "as a share of the peak. Every result is checked; a failed measurement gives status 1.\n"
    "\n"
    "  --device SELECTOR    an index, 'gpu', 'cpu' or part of a name\n" BENCH_HELP "\n"
    "Examples:\n"
    "  quern bench --quick --only bandwidth,latency\n"
    "  quern bench --device gpu --json > gpu.json\n"
    "  quern bench --compare cpu.json gpu.json --svg both.svg\n",
    run};
