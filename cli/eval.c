/* quern eval: computes a formula, and prints or saves it. */
#include "values.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct request {
    const char *formula, *device, *output, *graph;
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

/* What a formula gives: one array, or the members of a tuple. */
typedef struct results {
    size_t count;
    qn_arg values[MOST_RESULTS];
} results;

static bool saves_archive(const request *r)
{
    return r->output && has_format(r->output, r->inputs.files.output_format, "npz");
}

/* A tuple whose members have one shape is stacked, unless an archive can keep them apart. */
static void compute(qn_context *ctx, const request *r, results *out)
{
    out->count = engine_results(ctx, r->formula, r->inputs.names, r->inputs.args, r->inputs.count,
                                saves_archive(r) ? 0 : QN_FORMULA_STACK, out->values, MOST_RESULTS);
    if (!r->stats && !r->explain && !r->graph)
        return;
    /* A view is copied, so that what is timed is the result in row order. */
    qn_array copies[MOST_RESULTS];
    for (size_t i = 0; i < out->count; i++) {
        copies[i] = qn_copy(array_of(out->values[i]));
        out->values[i] = with_array(out->values[i], copies[i]);
    }
    if (out->count)
        qn_eval_all(copies, out->count);
    engine_finish(ctx);
}

static void save(qn_context *ctx, const results *computed, const request *r)
{
    const file_flags *files = &r->inputs.files;
    if (computed->count == 1) {
        save_arg(computed->values[0], r->output, &r->inputs);
    } else if (computed->count && saves_archive(r)) {
        const qn_save_options options = {sizeof options, files->compress ? QN_SAVE_COMPRESSED : 0,
                                         .format = files->output_format};
        engine_save_all(ctx, computed->values, computed->count, r->output, &options);
    } else {
        qn_error_raise(
            ctx, QN_ERROR_SHAPE,
            computed->count
                ? "the result is a tuple of arrays of different shapes; save it as .npz, or "
                  "pick one with an index, such as [0]"
                : "the result is an empty tuple");
    }
}

static void show(qn_context *ctx, const results *computed, const request *r)
{
    if (r->output) {
        save(ctx, computed, r);
        return;
    }
    qn_format_options options = format_with_precision(r->precision);
    /* Nothing is printed unless all of it can be. */
    const char *texts[MOST_RESULTS];
    for (size_t i = 0; i < computed->count; i++)
        texts[i] = engine_format(computed->values[i], &options);
    for (size_t i = 0; i < computed->count && qn_error(ctx) == QN_OK; i++)
        puts(texts[i]);
}

static void write_text(FILE *out, const void *text)
{
    fputs(text, out);
}

static void explain(qn_context *ctx, const request *r)
{
    const char *text = qn_explain_end(ctx);
    if (r->explain)
        fputs(text, stdout);
    const char *graph = r->graph ? qn_explain_graph(ctx) : NULL;
    if (!graph || qn_error(ctx) != QN_OK || write_whole(r->graph, write_text, graph))
        return;
    char message[1024];
    snprintf(message, sizeof message, "%s: %s", r->graph, strerror(errno));
    qn_error_raise(ctx, QN_ERROR_FILE, message);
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
    work_done work = work_since(ctx, (work_done){0});
    if (r->explain || r->graph)
        qn_explain_begin(ctx);
    results computed;
    compute(ctx, r, &computed);
    if (r->explain || r->graph)
        explain(ctx, r);
    work = work_since(ctx, work);
    for (size_t i = 0; i < runs && qn_error(ctx) == QN_OK; i++) {
        qn_scope_reset(run);
        work_done before = work_since(ctx, (work_done){0});
        double start = now_ms();
        compute(ctx, r, &computed);
        times[i] = now_ms() - start;
        work = work_since(ctx, before);
    }
    show(ctx, &computed, r);
    if (r->stats && engine_finish(ctx) == QN_OK)
        print_stats(ctx, work, median_of(times, runs));
    free(times);
    return finish(ctx, EXIT_DONE);
}

static int run(const command *self, int argc, char **argv)
{
    request r = {.precision = -1, .repeat = 1};
    const option options[] = {
        {"--output", "-o", .text = &r.output},
        {"--device", .text = &r.device},
        {"--precision", .count = &r.precision},
        {"--stats", .flag = &r.stats},
        {"--repeat", .count = &r.repeat},
        {"--explain", .flag = &r.explain},
        {"--graph", .text = &r.graph},
        {"--functions", .flag = &r.functions},
        FILE_OPTIONS(&r.inputs),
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
    "FORMULA may start with statements: assignments, writes to arrays, 'for' and 'while'.\n"
    "If it gives a tuple of arrays of one shape, they are stacked; otherwise each is printed.\n"
    "A .npz file always gets them as separate members.\n"
    "\n"
    "  -o, --output FILE    save the result; the extension picks the format\n"
    "  --precision N        print up to N digits after the point\n"
    "  --device SELECTOR    an index, 'gpu', 'cpu' or part of a name\n"
    "  --stats              write counts of work, memory and time to standard error, as JSON\n"
    "  --repeat N           with --stats, take the median of N runs after a warm-up\n"
    "  --explain            print the launches and their kernels before the result\n"
    "  --graph FILE         save the launches and the buffers between them for Graphviz\n"
    "  --functions          list the functions that formulas know\n"
    "\n"
    "Examples:\n"
    "  quern eval 'sqrt(sum((a - b)**2))' a=a.npy b=b.npy\n"
    "  quern eval 'nanmean(t)' t=weather.csv:temperature\n"
    "  quern eval 'a - mean(a, axis=0)' a=a.npy -o centred.npy\n"
    "  quern eval 'for _ in range(100): u[1:-1] += diff(u, 2) / 4' u=u.npy -o smooth.npy\n"
    "  quern eval 'sum(4 / (1 + ((arange(n) + 0.5) / n)**2)) / n' n=1000000000 --stats\n"
    "\n" FILE_HELP,
    run};
