/* quern solve: solves a linear system, and prints or saves x. */
#include "solving.h"
#include "values.h"

#include <unistd.h>

typedef struct request {
    const char *matrix, *right_side, *device, *output;
    long precision;
    solve_flags flags;
    qn_solve_options options;
    values inputs; /* A, which the formulas of B and the guess may use */
} request;

/* A times ones, in a float type so that small integers do not wrap. */
static qn_arg row_sums(qn_context *ctx, qn_arg a)
{
    qn_dtype dtype = qn_dtype_of(array_of(a));
    char kind = qn_dtype_kind(dtype), formula[64];
    snprintf(formula, sizeof formula, "$1 @ ones($1.shape[1], %s)",
             dtype == QN_F16              ? "float32"
             : kind == 'f' || kind == 'c' ? "$1.dtype"
                                          : "float");
    /* Anything but a matrix is for the solver to refuse. */
    return qn_ndim(array_of(a)) == 2 ? engine_formula(ctx, formula, NULL, &a, 1) : a;
}

static int solve(request *r)
{
    qn_context *ctx = engine_open(r->device);
    uint64_t on_terminal = (uint64_t)isatty(STDERR_FILENO);
    if (engine_finish(ctx) == QN_OK)
        engine_largest(&on_terminal, 1);
    expect_value(&r->inputs, r->matrix);
    expect_value(&r->inputs, r->right_side);
    expect_value(&r->inputs, r->flags.guess);
    qn_arg a = read_arg(ctx, r->matrix, &r->inputs, 0), guess = {QN_ARG_NONE};
    r->inputs.names[0] = "A";
    r->inputs.args[0] = a;
    qn_arg b = r->right_side ? read_arg(ctx, r->right_side, &r->inputs, 1) : row_sums(ctx, a);
    if (r->flags.guess)
        guess = read_arg(ctx, r->flags.guess, &r->inputs, 1);
    if (on_terminal) {
        r->options.flags |= QN_SOLVE_PROGRESS_OPTIONAL;
        r->options.progress = show_solve_progress;
        r->options.progress_user = &r->flags;
        r->options.progress_interval = PROGRESS_INTERVAL;
    }
    qn_solve_result result = {sizeof result};
    qn_arg x = engine_solve(a, b, guess, &r->options, &result);
    show_progress(NULL, NULL);
    if (result.converged && r->output) {
        save_arg(x, r->output, &r->inputs);
    } else if (result.converged && !r->flags.json) {
        const qn_format_options format = format_with_precision(r->precision);
        const char *text = engine_format(x, &format);
        if (qn_error(ctx) == QN_OK)
            puts(text);
    }
    return finish(ctx, qn_error(ctx) == QN_OK ? report_solve(&r->flags, &result) : EXIT_FAILED);
}

static int run(const command *self, int argc, char **argv)
{
    request r = {.precision = -1, .flags = SOLVE_FLAGS_START};
    const option options[] = {
        {"--output", "-o", .text = &r.output},
        {"--precision", .count = &r.precision},
        {"--device", .text = &r.device},
        SOLVE_OPTIONS(&r.flags),
        FILE_OPTIONS(&r.inputs),
    };
    int status;
    if (!parse_options(self, options, COUNT(options), &argc, argv, &status))
        return status;
    if (argc < 1 || argc > 2)
        return fail_usage(
            self, "a matrix is needed, and at most one B, with a column for each right-hand side");
    r.matrix = argv[0];
    r.right_side = argc > 1 ? argv[1] : NULL;
    status = read_solve_flags(self, &r.flags, &r.options);
    if (status == EXIT_DONE)
        status = split_values(self, 0, NULL, &r.inputs);
    if (status == EXIT_DONE)
        status = solve(&r);
    free_values(&r.inputs);
    return status;
}

const command solve_command = {
    "solve", "Solve a linear system, or a least-squares problem",
    "Usage: quern solve A [B] [OPTION]...\n"
    "\n"
    "Solves A x = B, and prints x. Each is a file or a formula, and B may use the name A. B is a\n"
    "vector, or has a column for each right-hand side, and defaults to A times ones. Without\n"
    "--method, it factorises a dense or small matrix, iterates on any other, and says what it\n"
    "chose. A solve that fails says why, gives no x, and ends with status 1.\n"
    "\n"
    "  -o, --output FILE    save x; the extension picks the format\n"
    "  --precision N        print up to N digits after the point\n" SOLVE_HELP
    "  --device SELECTOR    an index, 'gpu', 'cpu' or part of a name\n"
    "\n"
    "Examples:\n"
    "  quern solve stiffness.mtx loads.npy -o x.npy\n"
    "  quern solve poisson.mtx --method cg --precondition multigrid\n"
    "  quern solve 'diags([-1, 2, -1], [-1, 0, 1], shape=(100, 100))' --json\n"
    "  quern solve '[[1, 0], [0, 1], [1, 1]]' '[1, 2, 4]'\n"
    "\n" FILE_HELP,
    run};
