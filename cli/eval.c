/* quern eval: computes a formula, and prints or saves it. */
#include "values.h"

#include <stdlib.h>
#include <string.h>

typedef struct request {
    const char *formula, *device, *output;
    long precision, repeat;
    bool stats, explain, functions;
    values inputs;
} request;

static void list_functions(void)
{
    const char *topic = "";
    qn_function_info info = {.size = sizeof info};
    for (size_t i = 0; qn_function_describe(i, &info); i++) {
        if (strcmp(topic, info.topic) != 0)
            printf("%s%s\n", i ? "\n" : "", info.topic);
        topic = info.topic;
        printf("  %s(%s): %s\n", info.name, info.parameters, info.summary);
    }
}

static uint64_t launches_of(qn_context *ctx)
{
    qn_stats stats = {.size = sizeof stats};
    qn_context_stats(ctx, &stats);
    return stats.launches;
}

/* A view is copied, so that what is timed is the result in row order. */
static qn_arg compute(qn_context *ctx, const request *r)
{
    qn_arg result =
        engine_formula(ctx, r->formula, r->inputs.names, r->inputs.args, r->inputs.count);
    if (r->stats || r->explain) {
        result = with_array(result, qn_eval(qn_copy(array_of(result))));
        engine_finish(ctx);
    }
    return result;
}

static void show(qn_arg result, const request *r)
{
    if (r->output) {
        save_arg(result, r->output, &r->inputs);
        return;
    }
    qn_format_options options = {sizeof options, r->precision < 0    ? 0
                                                 : r->precision == 0 ? -1
                                                 : r->precision > 99 ? 99
                                                                     : (int32_t)r->precision};
    const char *text = engine_format(result, &options);
    if (qn_error(result.context) == QN_OK)
        puts(text);
}

static int evaluate(request *r)
{
    size_t runs = r->stats ? (size_t)r->repeat : 0;
    double *times = calloc(runs + 1, sizeof *times);
    if (!times)
        return fail("out of memory");
    qn_context *ctx = engine_open(r->device);
    read_values(ctx, &r->inputs);
    engine_finish(ctx);

    qn_scope run = qn_scope_begin(ctx);
    uint64_t launches = launches_of(ctx);
    if (r->explain)
        qn_explain_begin(ctx);
    qn_arg result = compute(ctx, r);
    if (r->explain)
        fputs(qn_explain_end(ctx), stdout);
    launches = launches_of(ctx) - launches;
    for (size_t i = 0; i < runs && qn_error(ctx) == QN_OK; i++) {
        qn_scope_reset(run);
        uint64_t before = launches_of(ctx);
        double start = now_ms();
        result = compute(ctx, r);
        times[i] = now_ms() - start;
        launches = launches_of(ctx) - before;
    }
    show(result, r);
    if (r->stats && engine_finish(ctx) == QN_OK)
        print_stats(ctx, launches, median_of(times, runs));
    free(times);
    return finish(ctx, EXIT_DONE);
}

static int run(const command *self, int argc, char **argv)
{
    request r = {.precision = -1, .repeat = 1};
    const option options[] = {
        {"--output", "-o", .text = &r.output},  {"--device", .text = &r.device},
        {"--precision", .count = &r.precision}, {"--stats", .flag = &r.stats},
        {"--repeat", .count = &r.repeat},       {"--explain", .flag = &r.explain},
        {"--functions", .flag = &r.functions},  FILE_OPTIONS(&r.inputs),
    };
    int status;
    if (!parse_options(self, options, COUNT(options), &argc, argv, &status))
        return status;
    if (r.functions) {
        list_functions();
        return EXIT_DONE;
    }
    if (argc < 1)
        return fail_usage(self, "a formula is needed");
    if (r.repeat < 1)
        return fail_usage(self, "--repeat takes 1 or more");
    r.formula = argv[0];
    status = split_values(self, argc - 1, argv + 1, &r.inputs);
    if (status == EXIT_DONE)
        status = evaluate(&r);
    free_values(&r.inputs);
    return status;
}

const command eval_command = {
    "eval", "Compute a NumPy formula, and print or save it",
    "Usage: quern eval FORMULA [NAME=VALUE]... [OPTION]...\n"
    "\n"
    "Computes a NumPy expression, written without the 'np.'. A VALUE is a file or a formula.\n"
    "\n"
    "  -o, --output FILE    save the result; the extension picks the format\n"
    "  --precision N        print up to N digits after the point\n"
    "  --device SELECTOR    an index, 'gpu', 'cpu' or part of a name\n"
    "  --stats              write launches, compiles, memory and time to standard error, as JSON\n"
    "  --repeat N           with --stats, take the median of N runs after a warm-up\n"
    "  --explain            print the launches and their kernels before the result\n"
    "  --functions          list the functions that formulas know\n"
    "\n"
    "Examples:\n"
    "  quern eval 'sqrt(sum((a - b)**2))' a=a.npy b=b.npy\n"
    "  quern eval 'nanmean(t)' t=weather.csv:temperature\n"
    "  quern eval 'a - mean(a, axis=0)' a=a.npy -o centred.npy\n"
    "  quern eval 'sum(4 / (1 + ((arange(n) + 0.5) / n)**2)) / n' n=1000000000 --stats\n"
    "\n" FILE_HELP,
    run};
