/* quern bench: measures a device, compares two runs, or tunes for the device. */
#include "bench_report.h"

#include <stdlib.h>
#include <string.h>

typedef struct request {
    const char *device, *chart, *only;
    bool quick, json, compare, tune, forget;
    uint32_t parts;
    report reports[2];
    size_t printed;
} request;

static void print_new_figures(request *r)
{
    show_progress(NULL, NULL);
    if (!r->json)
        print_figures(r->reports, r->printed);
    r->printed = r->reports->count;
}

/* A group is printed when the next one starts, since its bars need its largest figure. */
static void on_start(const char *group, const char *name, void *user)
{
    request *r = user;
    const report *run = r->reports;
    if (run->count && strcmp(run->figures[run->count - 1].group, group) != 0)
        print_new_figures(r);
    show_progress(group, name);
}

static void on_figure(const qn_figure *given, void *user)
{
    report *run = ((request *)user)->reports;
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
    report *run = r->reports;
    run->quick = r->quick;
    snprintf(run->device, sizeof run->device, "%s", info->name);
    snprintf(run->platform, sizeof run->platform, "%s", info->platform);
    snprintf(run->driver, sizeof run->driver, "%s", info->driver_version);
    const qn_bench_options options = {sizeof options, r->parts,  r->quick ? QN_BENCH_QUICK : 0,
                                      on_start,       on_figure, r};
    qn_bench(ctx, &options, NULL);
    print_new_figures(r);
    if (r->json && run->count)
        write_report(stdout, run);
    return r->chart && run->count ? write_chart(r->chart, run, NULL) : EXIT_DONE;
}

static void on_trial(const char *settings, double speedup, void *user)
{
    show_progress(NULL, NULL);
    if (!((const request *)user)->json) {
        printf(speedup > 0 ? "%7sx  %s\n" : "%8s  %s\n",
               speedup > 0 ? show_figure(speedup).text : "failed", settings);
        fflush(stdout);
    }
    show_progress("tuning", "the next shape");
}

static void tune(qn_context *ctx, const qn_device_info *info, request *r)
{
    const qn_tune_options options = {sizeof options, r->quick ? QN_BENCH_QUICK : 0, on_trial, r};
    qn_tune_result result = {.size = sizeof result};
    show_progress("tuning", "the defaults");
    qn_tune(ctx, &options, &result);
    show_progress(NULL, NULL);
    if (qn_error(ctx) != QN_OK)
        return;
    if (r->json) {
        fputs("{\"format\": \"quern-tune\", \"version\": 1", stdout);
        print_json_member(stdout, ", ", "device", info->name);
        print_json_member(stdout, ", ", "settings", result.settings);
        print_json_member(stdout, ", ", "path", result.path);
        printf(", \"speedup\": %.4g}\n", result.speedup);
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
    qn_context *ctx = qn_open(r->device);
    qn_device_info info = {.size = sizeof info};
    int status = EXIT_DONE;
    if (r->forget) {
        qn_tune_forget(ctx);
    } else if (qn_context_device(ctx, &info) == QN_OK) {
        if (!r->json)
            print_device_heading(&info);
        if (r->tune)
            tune(ctx, &info, r);
        else
            status = measure(ctx, &info, r);
    }
    fflush(stdout);
    return finish(ctx, status);
}

static int compare(request *r, char **paths)
{
    if (read_report(paths[0], &r->reports[0]) || read_report(paths[1], &r->reports[1]))
        return EXIT_FAILED;
    print_comparison(&r->reports[0], &r->reports[1]);
    return r->chart ? write_chart(r->chart, &r->reports[0], &r->reports[1]) : EXIT_DONE;
}

static int start(const command *self, request *r, int argc, char **argv)
{
    static const char *const PARTS[] = {"bandwidth", "compute", "local",
                                        "transfer",  "latency", "arrays"};
    const option options[] = {
        {"--device", .text = &r->device}, {"--quick", .flag = &r->quick},
        {"--only", .text = &r->only},     {"--json", .flag = &r->json},
        {"--svg", .text = &r->chart},     {"--compare", .flag = &r->compare},
        {"--tune", .flag = &r->tune},     {"--forget-tuning", .flag = &r->forget},
    };
    int status;
    if (!parse_options(self, options, COUNT(options), &argc, argv, &status))
        return status;
    if (r->compare + r->tune + r->forget > 1)
        return fail_usage(self, "give only one of --compare, --tune and --forget-tuning");
    if (r->compare && (r->json || r->only))
        return fail_usage(self, "--compare takes --svg and no other option");
    if ((r->tune || r->forget) && (r->chart || r->only))
        return fail_usage(self, "--svg and --only do not apply to tuning");
    if (r->compare)
        return argc == 2 ? compare(r, argv) : fail_usage(self, "--compare takes two JSON files");
    if (argc)
        return fail_usage(self, "unexpected '%s'", argv[0]);
    status = parse_names(self, r->only, PARTS, COUNT(PARTS), &r->parts);
    return status ? status : use_device(r);
}

static int run(const command *self, int argc, char **argv)
{
    request *r = calloc(1, sizeof *r);
    int status = r ? start(self, r, argc, argv) : fail("out of memory");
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
    "  --device SELECTOR    an index, 'gpu', 'cpu' or part of a name\n"
    "  --quick              take fewer and shorter runs\n"
    "  --only PART,...      bandwidth, compute, local, transfer, latency or arrays\n"
    "  --json               print one JSON object\n"
    "  --svg FILE           also draw a chart\n"
    "  --compare A B        show two saved runs side by side\n"
    "  --tune               find the fastest kernel shapes, and store them in the cache folder\n"
    "  --forget-tuning      go back to the default shapes\n"
    "\n"
    "Examples:\n"
    "  quern bench --quick --only bandwidth,latency\n"
    "  quern bench --device gpu --json > gpu.json\n"
    "  quern bench --compare cpu.json gpu.json --svg both.svg\n",
    run};
