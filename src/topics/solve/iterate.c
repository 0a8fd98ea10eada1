/* Sets one run of an iterative method up, and gives its outcome. */
#include "topics/solve/problem.h"
#include "topics/solve/solver.h"

#include <quern/elementwise.h>
#include <quern/linalg.h>
#include <quern/reduce.h>
#include <quern/view.h>
#include <stdlib.h>

enum { LEAST_DEFAULT_LIMIT = 10000, LONGEST_CYCLE = 1 << 30 };

void qi_build_preconditioner(const qi_problem *problem, qi_run *run, qn_array near_null)
{
    const qi_system *system = run->system;
    uint32_t kind = run->options.flags & QI_PRECONDITION_ANY & ~(uint32_t)QN_PRECONDITION_DIAGONAL;
    if (!kind)
        return;
    qn_preconditioner_options options = {sizeof options};
    if (kind == QN_PRECONDITION_MULTIGRID)
        options.near_null = near_null;
    qn_array a = system->matrix.generation ? system->matrix : system->op.approximation;
    run->options.preconditioner =
        qn_preconditioner_create(qn_astype(a, problem->dtype), (qn_solve_flags)kind, &options);
    run->options.flags &= ~kind;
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

static qn_array apply_handle(qn_array r, void *preconditioner)
{
    return qn_preconditioner_apply(*(qn_preconditioner *)preconditioner, r);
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
    if (options->preconditioner.context)
        solver->preconditioner = (qi_solver_map){QI_MAP_CALLBACK, "preconditioner", apply_handle,
                                                 &solver->options.preconditioner};
    else if (options->precondition)
        solver->preconditioner = (qi_solver_map){QI_MAP_CALLBACK, "preconditioner",
                                                 options->precondition, options->precondition_user};
    else if (options->flags & QN_PRECONDITION_DIAGONAL)
        solver->preconditioner.kind = QI_MAP_DIAGONAL;
}

/* False if the diagonal holds a zero. */
static bool invert_diagonal(qn_solver *solver)
{
    qn_array a = solver->forward.matrix;
    qn_array diagonal =
        qn_astype(a.generation ? qn_diagonal(a) : solver->system.diagonal, solver->dtype);
    set_vector(solver, QI_INVERSE, qn_divide(qn_scalar(solver->ctx, 1), diagonal));
    return qn_item(qn_all(diagonal)) != 0;
}

static void fill_defaults(qn_solver *solver, const qi_problem *problem)
{
    qn_solve_options *options = &solver->options;
    if (options->tolerance == 0)
        options->tolerance = problem->tolerance;
    if (options->max_iterations == 0)
        options->max_iterations = qi_max(10 * solver->unknowns, LEAST_DEFAULT_LIMIT);
    if (options->relaxation == 0)
        options->relaxation = 1;
    options->progress_interval = qi_max(options->progress_interval, 1);
    solver->cycle_length = LONGEST_CYCLE;
    solver->most_sums = 2;
}

/* What one process can do alone. */
static void set_up(qn_solver *solver, qn_array b)
{
    const qn_solve_options *options = &solver->options;
    set_vector(solver, QI_B, b);
    if (options->guess.context)
        set_vector(solver, QI_X, options->guess);
    bool divides = options->method == QN_METHOD_JACOBI || options->flags & QN_PRECONDITION_DIAGONAL;
    solver->lacks_diagonal = divides && !invert_diagonal(solver);
    open_maps(solver);
}

static qn_solve_reason drive(qn_solver *solver)
{
    qn_context *ctx = solver->ctx;
    double *sums = solver->sums;
    sums[0] = 1;
    sums[1] = solver->lacks_diagonal;
    if (!qi_combine(solver, 2))
        return QN_SOLVE_FAILED;
    solver->processes = sums[0];
    solver->lacks_diagonal = sums[1] != 0;
    if (solver->method->prepare)
        solver->method->prepare(solver);
    qi_open_state(solver);
    solver->scratch = qn_scope_begin(ctx);
    solver->b_norm = qi_vector_norm(solver, QI_B);
    bool guessed = solver->options.guess.context && solver->b_norm != 0;
    if (!guessed)
        set_vector(solver, QI_X, qn_zeros(ctx, solver->dtype, QN_SHAPE(solver->columns)));
    return qi_drive(solver, guessed);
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

static uint32_t preconditioner_of(const qn_solver *solver)
{
    const qn_solve_options *options = &solver->options;
    if (!options->preconditioner.context)
        return options->flags & QN_PRECONDITION_DIAGONAL;
    const qi_preconditioner *built = qi_preconditioner_get(solver->ctx, options->preconditioner);
    return built ? built->info.kind : 0;
}

qi_outcome qi_iterate(qi_problem *problem, const qi_run *run, qn_array b)
{
    qn_context *ctx = problem->ctx;
    const qi_system *system = run->system;
    qi_outcome outcome = qi_no_outcome(problem, run->options.method, QN_SOLVE_FAILED);
    if (qi_problem_is_over(problem))
        return outcome;
    qn_solver solver = {ctx,
                        qi_method_of(run->options.method),
                        system->op,
                        run->options,
                        .x_scale = run->x_scale,
                        .iterations_before = run->iterations_before,
                        .is_tentative = run->is_tentative,
                        .dtype = problem->dtype,
                        .epsilon = problem->epsilon,
                        .rows = system->op.rows,
                        .columns = system->op.columns,
                        .unknowns = problem->unknowns,
                        .forward.matrix = system->matrix};
    qn_scope scope = qn_scope_begin(ctx);
    fill_defaults(&solver, problem);
    set_up(&solver, b);
    outcome.result.preconditioner = preconditioner_of(&solver);
    qn_solve_reason reason = drive(&solver);
    outcome.x = qn_scope_return(scope, qi_lend(&solver, QI_X));
    bool is_sound = qi_combine(&solver, 0);
    release(&solver);
    problem->over = solver.over;
    outcome.history = solver.history;
    if (!is_sound)
        return outcome;
    qi_set_reason(&outcome, reason);
    outcome.result.iterations = solver.iterations;
    outcome.result.relative_residual = solver.residual == 0 ? 0 : solver.residual / solver.b_norm;
    outcome.result.relaxation = solver.relaxation;
    return outcome;
}
