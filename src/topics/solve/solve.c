/* The solvers' entry points: checks a problem, hands it to its method, and gives the result. */
#include "graph/promote.h"
#include "topics/solve/problem.h"
#include "topics/solve/solver.h"

#include <float.h>
#include <quern/view.h>
#include <stdlib.h>

static bool check_number(qn_context *ctx, const char *name, double value)
{
    return (value >= 0 && isfinite(value)) ||
           qi_fail(ctx, QN_ERROR_ARGUMENT, "the %s is %g, and must be finite and not negative",
                   name, value);
}

static int count_preconditioners(const qn_solve_options *options)
{
    return __builtin_popcount(options->flags & QI_PRECONDITION_ANY) +
           (options->precondition != NULL) + (options->preconditioner.context != NULL);
}

static bool is_direct(qn_solve_method method)
{
    return method == QN_METHOD_LU || method == QN_METHOD_LSTSQ;
}

static bool check_options(qn_context *ctx, const qn_solve_options *options)
{
    qn_solve_method method = options->method;
    const char *name = qn_solve_method_name(method);
    int preconditioners = count_preconditioners(options);
    if ((unsigned)method > QN_METHOD_LSTSQ ||
        options->flags & ~(uint32_t)(QI_PRECONDITION_ANY | QN_SOLVE_PROGRESS_OPTIONAL))
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "there is no method %d with flags %u", (int)method,
                       options->flags);
    if (preconditioners &&
        (method == QN_METHOD_LSQR || method == QN_METHOD_JACOBI || is_direct(method)))
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "%s takes no preconditioner; use cg, bicgstab or gmres", name);
    if (preconditioners > 1)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "%d preconditioners are given; choose one",
                       preconditioners);
    if (options->damping != 0 && method != QN_METHOD_LSQR)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "%s takes no damping; use lsqr", name);
    if (options->restart > QI_MAX_RESTART)
        return qi_fail(ctx, QN_ERROR_LIMIT, "the restart length is %lld, and may be up to %d",
                       (long long)options->restart, QI_MAX_RESTART);
    return check_number(ctx, "tolerance", options->tolerance) &&
           check_number(ctx, "iteration limit", (double)options->max_iterations) &&
           check_number(ctx, "relaxation factor", options->relaxation) &&
           check_number(ctx, "damping", options->damping) &&
           check_number(ctx, "restart length", (double)options->restart) &&
           check_number(ctx, "progress interval", (double)options->progress_interval);
}

/* The first field of an operator that the method needs and that is not set, or NULL. */
static const char *missing_field(const qn_linear_operator *op, const qn_solve_options *options)
{
    bool is_lsqr = options->method == QN_METHOD_LSQR ||
                   (options->method == QN_METHOD_AUTO && op->rows != op->columns);
    bool divides = options->method == QN_METHOD_JACOBI || options->flags & QN_PRECONDITION_DIAGONAL;
    if (!op->apply)
        return "apply";
    if (is_lsqr && !op->adjoint)
        return "adjoint";
    if (divides)
        return op->diagonal.generation ? NULL : "diagonal";
    return options->flags & QI_PRECONDITION_ANY && !op->approximation.generation ? "approximation"
                                                                                 : NULL;
}

static bool check_system(const qi_problem *problem)
{
    qn_context *ctx = problem->ctx;
    const qn_linear_operator *op = &problem->system.op;
    const qn_solve_options *options = &problem->options;
    qn_solve_method method = options->method;
    bool is_automatic = method == QN_METHOD_AUTO;
    const char *name = qn_solve_method_name(method);
    if (qi_min(op->rows, op->columns) < 0 || qi_max(op->rows, op->columns) > QN_MAX_SPARSE)
        return qi_fail(ctx, QN_ERROR_SHAPE, "the shape is (%lld, %lld), outside 0 to %d",
                       (long long)op->rows, (long long)op->columns, QN_MAX_SPARSE);
    bool takes_any_shape = is_automatic ? !count_preconditioners(options)
                                        : method == QN_METHOD_LSQR || method == QN_METHOD_LSTSQ;
    if (op->rows != op->columns && !takes_any_shape)
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "%s needs a square matrix, not shape (%lld, %lld); lsqr takes any shape",
                       is_automatic ? "a preconditioner" : name, (long long)op->rows,
                       (long long)op->columns);
    if (problem->system.matrix.generation)
        return true;
    if (is_direct(method))
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "%s needs a matrix, not an operator", name);
    const char *missing = missing_field(op, options);
    return !missing ||
           qi_fail(ctx, QN_ERROR_ARGUMENT, "%s needs the operator's %s, which is not set",
                   is_automatic ? "the solve" : name, missing);
}

/* A vector or a matrix with `length` rows, as a matrix of the solve's type with `count` columns. */
static qn_array columns_of(const qi_problem *problem, qn_array a, const char *what, int64_t length,
                           int64_t count)
{
    qn_context *ctx = problem->ctx;
    const qn_linear_operator *op = &problem->system.op;
    qn_shape shape = qi_array_get_any(ctx, a) ? qn_shape_of(a) : QN_SHAPE();
    qn_shape needed = QN_SHAPE(length, count);
    if (shape.rank < 1 || shape.rank > 2 || shape.dims[0] != length ||
        qi_shape_size(&shape) != qi_shape_size(&needed))
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "%s has shape %s, and a matrix of shape (%lld, %lld) needs %s %lld", what,
                 qi_shape_show(&shape).text, (long long)op->rows, (long long)op->columns,
                 count == 1 ? "a vector or one column of" : "for each right-hand side a column of",
                 (long long)length);
    if (qi_is_complex(qn_dtype_of(a)) && !qi_is_complex(problem->dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "%s is complex, and the system is real", what);
    /* A copy, which no callback can write to. */
    return qn_copy(qn_reshape(qn_astype(qn_todense(a), problem->dtype), needed));
}

static void take_matrix(qi_problem *problem, qn_array a)
{
    qn_shape shape = qn_shape_of(a);
    if (shape.rank != 2) {
        qi_raise(problem->ctx, QN_ERROR_SHAPE, "the matrix has shape %s, and must have two axes",
                 qi_shape_show(&shape).text);
        return;
    }
    problem->system.op.rows = shape.dims[0];
    problem->system.op.columns = shape.dims[1];
    problem->system.op.dtype = qn_dtype_of(a);
    problem->system.matrix = qn_eval(qn_copy(a)); /* which no callback can write to */
}

static bool choose_type(qi_problem *problem, qn_array b)
{
    qn_context *ctx = problem->ctx;
    qn_dtype given = problem->system.op.dtype;
    if (!qi_array_get_any(ctx, b) || (given && !qi_check_dtype(ctx, given)))
        return false;
    problem->dtype = qi_solve_type(ctx, given ? qi_promote(given, qn_dtype_of(b)) : qn_dtype_of(b));
    bool single = qi_types[problem->dtype].component == QN_F32;
    problem->epsilon = single ? FLT_EPSILON : DBL_EPSILON;
    problem->tolerance = problem->options.tolerance;
    if (problem->tolerance == 0)
        problem->tolerance = single ? 1e-5 : 1e-8;
    return true;
}

/* What one process can do alone. */
static void set_up(qi_problem *problem, qn_array b, const qn_solve_options *given)
{
    qn_context *ctx = problem->ctx;
    qn_solve_options *options = &problem->options;
    qn_linear_operator *op = &problem->system.op;
    if (ctx->status || !qi_read_options(ctx, options, sizeof *options, given))
        return;
    if (options->method == QN_METHOD_AUTO && options->damping != 0)
        options->method = QN_METHOD_LSQR;
    if (!check_options(ctx, options) || !check_system(problem) || !choose_type(problem, b))
        return;
    problem->sides = qn_ndim(b) == 2 ? qn_dim(b, 1) : 1;
    problem->b = qn_eval(columns_of(problem, b, "b", op->rows, problem->sides));
    if (options->guess.context)
        problem->guess =
            columns_of(problem, options->guess, "the guess", op->columns, problem->sides);
    bool may_use_diagonal = options->method != QN_METHOD_LSQR && op->rows == op->columns;
    if (may_use_diagonal && op->diagonal.generation)
        op->diagonal = qn_ravel(columns_of(problem, op->diagonal, "the diagonal", op->columns, 1));
}

/* The first sums of a solve. False if any process has an error. */
static bool join_processes(qi_problem *problem)
{
    const qn_linear_operator *op = &problem->system.op;
    double sums[QI_SHARED_SUMS] = {(double)op->rows, (double)op->columns, op->rows != op->columns,
                                   problem->guess.context != NULL};
    if (!qi_problem_combine(problem, sums))
        return false;
    problem->equations = (int64_t)sums[0];
    problem->unknowns = (int64_t)sums[1];
    problem->parts_are_square = sums[2] == 0;
    if (sums[3] != 0 && !problem->guess.context)
        problem->options.guess = problem->guess =
            qn_zeros(problem->ctx, problem->dtype, QN_SHAPE(op->columns, problem->sides));
    return true;
}

static qi_outcome iterate_as_asked(qi_problem *problem, qn_array b, qn_array guess, void *user)
{
    qi_run *run = user;
    run->options.guess = guess;
    return qi_iterate(problem, run, b);
}

static qi_outcome solve_by_method(qi_problem *problem, qi_text *tried)
{
    qn_solve_method method = problem->options.method;
    bool is_automatic = method == QN_METHOD_AUTO;
    if (!problem->sides)
        return qi_zero_outcome(problem, is_automatic ? QN_METHOD_LSQR : method, QN_SOLVE_CONVERGED,
                               0);
    if (is_automatic)
        return qi_solve_automatically(problem, tried);
    if (is_direct(method))
        return qi_solve_directly(problem);
    qi_run run = {&problem->system, problem->options};
    qi_build_preconditioner(problem, &run, (qn_array){0});
    return qi_solve_sides(problem, iterate_as_asked, &run, QI_SOLVE_THE_REST);
}

/* Gives the history and the text to the caller's scope. */
static void write_result(const qi_problem *problem, qi_outcome *outcome, qi_text *tried,
                         qn_solve_result *result)
{
    qn_context *ctx = problem->ctx;
    qn_solve_result *found = &outcome->result;
    bool is_unsure = problem->options.tolerance == 0 && found->error_bound > QI_TRUSTED_ERROR;
    found->ill_conditioned = found->condition * sqrt(problem->epsilon) > 1 || is_unsure;
    found->history = qi_scope_own(ctx, outcome->history);
    outcome->history = NULL;
    if (tried->length || tried->failed)
        found->tried = qi_scope_own_text(ctx, tried);
    if (!ctx->status)
        qi_result_write(result, found, sizeof *found);
}

qn_array qi_solve(const char *operation, qn_array a, const qn_linear_operator *op, qn_array b,
                  const qn_solve_options *options, qn_solve_result *result)
{
    qn_context *ctx = qi_either_context(b, a);
    qi_problem problem = {ctx};
    qi_system *system = &problem.system;
    qi_outcome outcome = qi_no_outcome(&problem, QN_METHOD_AUTO, QN_SOLVE_FAILED);
    /* The other processes wait for this one, so it needs `combine` even after an error. */
    if (!qi_options_read(&system->op, sizeof system->op, op))
        system->op.combine = NULL;
    if (result)
        qi_result_write(result, &outcome.result, sizeof outcome.result);
    qi_compound call;
    if (!qi_begin(&call, ctx, operation)) {
        double failed[QI_SHARED_SUMS + 1] = {[QI_SHARED_SUMS] = 1};
        if (system->op.combine)
            system->op.combine(failed, QI_COUNT(failed), system->op.user);
        return qi_no_array(ctx);
    }
    if (result)
        qi_write_result(ctx, result, &outcome.result, sizeof outcome.result);
    if (op)
        qi_read_options(ctx, &system->op, sizeof system->op, op);
    else if (qi_array_get_any(ctx, a))
        take_matrix(&problem, a);
    bool is_vector = qn_ndim(b) == 1;
    set_up(&problem, b, options);
    qi_text tried = {0};
    if (join_processes(&problem))
        outcome = solve_by_method(&problem, &tried);
    qn_array x = qn_eval(qn_copy(is_vector ? qn_ravel(outcome.x) : outcome.x));
    qi_problem_combine(&problem, (double[QI_SHARED_SUMS]){0});
    x = qi_end(&call, x);

    if (result && !ctx->status)
        write_result(&problem, &outcome, &tried, result);
    free(outcome.history);
    qi_text_free(&tried);
    return ctx->status ? qi_no_array(ctx) : x;
}

qn_array qn_solve(qn_array a, qn_array b, const qn_solve_options *options, qn_solve_result *result)
{
    return qi_solve_with_history(__func__, a, NULL, b, options, result);
}

qn_array qn_solve_operator(const qn_linear_operator *a, qn_array b, const qn_solve_options *options,
                           qn_solve_result *result)
{
    if (!a && qi_enter(b.context, __func__))
        qi_raise(b.context, QN_ERROR_ARGUMENT, "the operator is NULL");
    return qi_solve_with_history(__func__, qi_no_array(b.context), a, b, options, result);
}
