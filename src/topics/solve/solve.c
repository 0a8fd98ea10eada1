/* The solvers' entry points: checks a problem, sets its solve up, and gives the result. */
#include "array/schedule.h"
#include "graph/promote.h"
#include "topics/solve/solver.h"

#include <float.h>
#include <math.h>
#include <quern/elementwise.h>
#include <quern/linalg.h>
#include <quern/reduce.h>
#include <quern/view.h>
#include <stdlib.h>

enum { LEAST_DEFAULT_LIMIT = 10000, LONGEST_CYCLE = 1 << 30 };

static bool check_number(qn_context *ctx, const char *name, double value)
{
    return (value >= 0 && isfinite(value)) ||
           qi_fail(ctx, QN_ERROR_ARGUMENT, "the %s is %g, and must be finite and not negative",
                   name, value);
}

static bool uses_diagonal(const qn_solve_options *options)
{
    return options->method == QN_METHOD_JACOBI || options->flags & QN_PRECONDITION_DIAGONAL;
}

static bool check_options(qn_solver *solver)
{
    qn_context *ctx = solver->ctx;
    const qn_solve_options *options = &solver->options;
    bool diagonal = options->flags & QN_PRECONDITION_DIAGONAL;
    bool is_lsqr = options->method == QN_METHOD_LSQR;
    solver->method = qi_method_of(options->method);
    if (!solver->method || options->flags & ~(uint32_t)QN_PRECONDITION_DIAGONAL)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "there is no method %d with flags %u",
                       (int)options->method, options->flags);
    const char *name = solver->method->name;
    if ((diagonal || options->precondition) && (is_lsqr || options->method == QN_METHOD_JACOBI))
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "%s takes no preconditioner; use cg, bicgstab or gmres", name);
    if (diagonal && options->precondition)
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "both the diagonal preconditioner and a callback are given; choose one");
    if (options->damping != 0 && !is_lsqr)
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

static bool check_system(const qn_solver *solver)
{
    qn_context *ctx = solver->ctx;
    const qn_linear_operator *system = &solver->system;
    const char *name = solver->method->name;
    bool is_lsqr = solver->options.method == QN_METHOD_LSQR;
    bool is_matrix = solver->forward.matrix.generation;
    if (qi_min(system->rows, system->columns) < 0 ||
        qi_max(system->rows, system->columns) > QN_MAX_SPARSE)
        return qi_fail(ctx, QN_ERROR_SHAPE, "the shape is (%lld, %lld), outside 0 to %d",
                       (long long)system->rows, (long long)system->columns, QN_MAX_SPARSE);
    if (system->rows != system->columns && !is_lsqr)
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "%s needs a square matrix, not shape (%lld, %lld); lsqr takes any shape",
                       name, (long long)system->rows, (long long)system->columns);
    const char *missing = is_matrix                     ? NULL
                          : !system->apply              ? "apply"
                          : is_lsqr && !system->adjoint ? "adjoint"
                          : uses_diagonal(&solver->options) && !system->diagonal.generation
                              ? "diagonal"
                              : NULL;
    return !missing || qi_fail(ctx, QN_ERROR_ARGUMENT,
                               "%s needs the operator's %s, which is not set", name, missing);
}

/* A vector or one column of that length, in the solve's type. */
static qn_array vector_of(const qn_solver *solver, qn_array a, const char *what, int64_t length)
{
    qn_context *ctx = solver->ctx;
    qn_shape shape = qi_array_get_any(ctx, a) ? qn_shape_of(a) : QN_SHAPE();
    if (shape.rank < 1 || shape.rank > 2 || shape.dims[0] != length ||
        qi_shape_size(&shape) != length)
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "%s has shape %s, and a matrix of shape (%lld, %lld) needs a vector or one column "
                 "of %lld",
                 what, qi_shape_show(&shape).text, (long long)solver->rows,
                 (long long)solver->columns, (long long)length);
    if (qi_is_complex(qn_dtype_of(a)) && !qi_is_complex(solver->dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "%s is complex, and the system is real", what);
    return qn_reshape(qn_astype(qn_todense(a), solver->dtype), QN_SHAPE(length));
}

static void set_vector(qn_solver *solver, int vector, qn_array value)
{
    qi_buffer *buffer = qi_vector(solver, vector);
    qi_node *node = qi_read(solver->ctx, value);
    if (node) {
        qi_layout layout;
        qi_layout_dense(&layout, &node->layout.shape);
        qi_evaluate_into(solver->ctx, node, buffer, &layout);
    }
    qi_node_release(node);
}

static void take_matrix(qn_solver *solver, qn_array a)
{
    qn_shape shape = qn_shape_of(a);
    if (shape.rank != 2) {
        qi_raise(solver->ctx, QN_ERROR_SHAPE, "the matrix has shape %s, and must have two axes",
                 qi_shape_show(&shape).text);
        return;
    }
    solver->system.rows = shape.dims[0];
    solver->system.columns = shape.dims[1];
    solver->system.dtype = qn_dtype_of(a);
    solver->forward.matrix = qn_eval(qn_copy(a)); /* which no callback can write to */
}

static qn_solve_method automatic_method(const qn_solver *solver)
{
    const qn_linear_operator *system = &solver->system;
    const qn_solve_options *options = &solver->options;
    if (options->damping != 0)
        return QN_METHOD_LSQR;
    /* The parts of one process say nothing about the shape of the whole. */
    qn_solve_method method = solver->forward.matrix.generation
                                 ? qn_solve_method_for(solver->forward.matrix)
                             : system->combine && system->adjoint ? QN_METHOD_LSQR
                             : system->rows == system->columns    ? QN_METHOD_GMRES
                                                                  : QN_METHOD_LSQR;
    return method == QN_METHOD_LSQR && (options->flags || options->precondition) ? QN_METHOD_GMRES
                                                                                 : method;
}

static bool choose_type(qn_solver *solver, qn_array b)
{
    qn_context *ctx = solver->ctx;
    qn_dtype given = solver->system.dtype;
    if (!qi_array_get_any(ctx, b) || (given && !qi_check_dtype(ctx, given)))
        return false;
    qn_dtype dtype = given ? qi_promote(given, qn_dtype_of(b)) : qn_dtype_of(b);
    solver->dtype = qi_fit(ctx, qi_is_inexact(dtype) ? qi_computed_as(dtype) : QN_F64);
    return true;
}

static void open_maps(qn_solver *solver)
{
    const qn_solve_options *options = &solver->options;
    qn_array a = solver->forward.matrix;
    solver->forward.callback = solver->system.apply;
    solver->adjoint.callback = solver->system.adjoint;
    solver->forward.user = solver->adjoint.user = solver->system.user;
    qi_open_map(solver, &solver->forward, "operator");
    solver->matrix_norm = solver->system.norm > 0 ? solver->system.norm : INFINITY;
    if (options->method == QN_METHOD_LSQR) {
        if (a.generation) {
            solver->adjoint.matrix = qn_adjoint(a);
            qn_array entries = qn_is_sparse(a) ? qn_sparse_values(a) : a;
            solver->matrix_norm = qn_item(qn_norm(qn_astype(entries, solver->dtype)));
        }
        qi_open_map(solver, &solver->adjoint, "adjoint");
    }
    if (options->precondition)
        solver->preconditioner = (qi_solver_map){QI_MAP_CALLBACK, "preconditioner",
                                                 options->precondition, options->precondition_user};
    else if (options->flags & QN_PRECONDITION_DIAGONAL)
        solver->preconditioner.kind = QI_MAP_DIAGONAL;
}

/* False if the diagonal holds a zero. */
static bool invert_diagonal(qn_solver *solver)
{
    qn_array a = solver->forward.matrix;
    qn_array diagonal = vector_of(solver, a.generation ? qn_diagonal(a) : solver->system.diagonal,
                                  "the diagonal", solver->columns);
    set_vector(solver, QI_INVERSE, qn_divide(qn_scalar(solver->ctx, 1), diagonal));
    return qn_item(qn_all(diagonal)) != 0;
}

/* What one process can do alone. */
static void set_up(qn_solver *solver, qn_array b, const qn_solve_options *options)
{
    qn_context *ctx = solver->ctx;
    if (ctx->status || !qi_read_options(ctx, &solver->options, sizeof solver->options, options))
        return;
    if (solver->options.method == QN_METHOD_AUTO)
        solver->options.method = automatic_method(solver);
    if (!check_options(solver) || !check_system(solver) || !choose_type(solver, b))
        return;
    solver->rows = solver->system.rows;
    solver->columns = solver->system.columns;
    set_vector(solver, QI_B, vector_of(solver, b, "b", solver->rows));
    if (solver->options.guess.context)
        set_vector(solver, QI_X,
                   vector_of(solver, solver->options.guess, "the guess", solver->columns));
    solver->lacks_diagonal = uses_diagonal(&solver->options) && !invert_diagonal(solver);
    open_maps(solver);
}

static void fill_defaults(qn_solver *solver)
{
    qn_solve_options *options = &solver->options;
    bool single = qi_types[solver->dtype].component == QN_F32;
    solver->epsilon = single ? FLT_EPSILON : DBL_EPSILON;
    if (options->tolerance == 0)
        options->tolerance = single ? 1e-5 : 1e-8;
    if (options->max_iterations == 0)
        options->max_iterations = qi_max(10 * solver->unknowns, LEAST_DEFAULT_LIMIT);
    if (options->relaxation == 0)
        options->relaxation = 1;
    options->progress_interval = qi_max(options->progress_interval, 1);
    solver->cycle_length = LONGEST_CYCLE;
    solver->most_sums = 2;
}

static qn_solve_reason run(qn_solver *solver)
{
    qn_context *ctx = solver->ctx;
    double *sums = solver->sums;
    bool has_guess = solver->options.guess.context;
    sums[0] = 1;
    sums[1] = (double)solver->columns;
    sums[2] = solver->lacks_diagonal;
    sums[3] = has_guess;
    if (!qi_combine(solver, 4))
        return QN_SOLVE_FAILED;
    solver->processes = sums[0];
    solver->unknowns = (int64_t)sums[1];
    solver->lacks_diagonal = sums[2] != 0;
    bool guessed = sums[3] != 0;
    fill_defaults(solver);
    if (solver->method->prepare)
        solver->method->prepare(solver);
    qi_open_state(solver);
    solver->scratch = qn_scope_begin(ctx);
    solver->b_norm = qi_vector_norm(solver, QI_B);
    if (!has_guess || solver->b_norm == 0)
        set_vector(solver, QI_X, qn_zeros(ctx, solver->dtype, QN_SHAPE(solver->columns)));
    return qi_drive(solver, guessed && solver->b_norm != 0);
}

static void release(qn_solver *solver)
{
    qi_close_map(&solver->forward);
    qi_close_map(&solver->adjoint);
    for (int i = 0; i < QI_VECTOR_END; i++)
        qi_buffer_release(solver->vectors[i]);
    qi_buffer_release(solver->state);
    free(solver->host_partials);
}

/* The matrix is `a`, unless `system` is given. */
static qn_array solve(const char *operation, qn_array a, const qn_linear_operator *system,
                      qn_array b, const qn_solve_options *options, qn_solve_result *result)
{
    qn_context *ctx = qi_either_context(b, a);
    qn_solver solver = {ctx};
    qn_solve_result outcome = {sizeof outcome, .relative_residual = NAN};
    /* The other processes wait for this one, so it needs `combine` even after an error. */
    if (!qi_options_read(&solver.system, sizeof solver.system, system))
        solver.system.combine = NULL;
    if (result)
        qi_result_write(result, &outcome, sizeof outcome);
    qi_compound call;
    if (!qi_begin(&call, ctx, operation)) {
        if (solver.system.combine)
            solver.system.combine((double[]){0, 0, 0, 0, 1}, 5, solver.system.user);
        return qi_no_array(ctx);
    }
    if (result)
        qi_write_result(ctx, result, &outcome, sizeof outcome);
    if (system)
        qi_read_options(ctx, &solver.system, sizeof solver.system, system);
    else if (qi_array_get_any(ctx, a))
        take_matrix(&solver, a);
    set_up(&solver, b, options);
    qn_solve_reason reason = run(&solver);
    qn_array x = qi_lend(&solver, QI_X);
    x = qn_ndim(b) == 2 ? qn_expand_dims(x, 1) : x;
    qi_combine(&solver, 0);
    release(&solver);
    x = qi_end(&call, x);

    if (!result || ctx->status) {
        free(solver.history);
        return x;
    }
    outcome = (qn_solve_result){sizeof outcome,
                                solver.options.method,
                                reason,
                                reason == QN_SOLVE_CONVERGED || reason == QN_SOLVE_LEAST_SQUARES,
                                solver.iterations,
                                solver.residual == 0 ? 0 : solver.residual / solver.b_norm,
                                solver.relaxation,
                                qi_scope_own(ctx, solver.history)};
    if (ctx->status)
        return qi_no_array(ctx);
    qi_result_write(result, &outcome, sizeof outcome);
    return x;
}

qn_array qn_solve(qn_array a, qn_array b, const qn_solve_options *options, qn_solve_result *result)
{
    return solve(__func__, a, NULL, b, options, result);
}

qn_array qn_solve_operator(const qn_linear_operator *a, qn_array b, const qn_solve_options *options,
                           qn_solve_result *result)
{
    if (!a && qi_enter(b.context, __func__))
        qi_raise(b.context, QN_ERROR_ARGUMENT, "the operator is NULL");
    return solve(__func__, qi_no_array(b.context), a, b, options, result);
}
