/* Runs the core's solvers on a row-sharded system. */
#include "checkpoint.h"
#include "gathered.h"
#include "operator.h"

#include <math.h>

static const double UNSURE_ERROR = 1e-2;

typedef struct problem {
    qn_cluster *cluster;
    qn_solve_options options;
    qc_operator op;
    qc_checkpoint checkpoint;
    qn_array a, b; /* this rank's rows */
    double norm;
    int64_t sides;
    bool is_vector;  /* b has one axis */
    bool gathers;    /* the matrix is factorised, and not iterated on */
    bool may_gather; /* if the iterations fail */
} problem;

/* This rank's rows of a vector or a matrix, with a column for each right-hand side. */
static qn_array columns_of(const problem *p, qc_part part, const char *what, const qn_split *split)
{
    qn_shape shape = qc_shape(&part);
    if (shape.rank < 1 || shape.rank > 2 || shape.dims[0] != split->length ||
        qc_shape_size(&shape) != split->length * p->sides)
        qc_raise(p->cluster, QN_ERROR_SHAPE,
                 "%s has shape %s, and a matrix of shape (%lld, %lld) needs %s %lld", what,
                 qc_show_shape(&shape).text, (long long)p->op.rows->length,
                 (long long)p->op.columns->length,
                 p->sides == 1 ? "a vector or one column of"
                               : "for each right-hand side a column of",
                 (long long)split->length);
    part.local = qn_todense(part.local);
    qn_array own = qc_conform(p->cluster, &part, split);
    return qn_reshape(own, QN_SHAPE(qn_dim(own, 0), p->sides));
}

static double over_ranks(qn_cluster *cluster, qc_rule rule, qn_array value)
{
    qc_word word = {qn_item(value)};
    return qc_combine(cluster, qc_step("figure", 0), &(qc_values){rule, QC_REAL, &word, 1})
               ? word.real
               : NAN;
}

static void open_operator(problem *p)
{
    qn_solve_method method = p->options.method;
    qc_operator_open(&p->op, p->a);
    if (method == QN_METHOD_LSQR || method == QN_METHOD_AUTO) {
        qc_operator_add_adjoint(&p->op);
        qn_array entries = p->op.sparse ? qn_sparse_values(p->a) : p->a;
        p->norm = over_ranks(p->cluster, QC_HYPOT, qn_norm(qn_astype(entries, p->op.dtype)));
    }
    if (method == QN_METHOD_AUTO && p->options.damping == 0)
        qc_operator_add_magnitudes(&p->op);
}

/* Whether the options speak of an iteration, as quern/solve.h lists them. */
static bool asks_for_iteration(const qn_solve_options *options)
{
    bool is_watched = options->progress && !(options->flags & QN_SOLVE_PROGRESS_OPTIONAL);
    bool is_preconditioned = options->flags & ~(uint32_t)QN_SOLVE_PROGRESS_OPTIONAL ||
                             options->precondition || options->preconditioner.context;
    return is_watched || is_preconditioned || options->guess.context || options->max_iterations ||
           options->restart || options->damping != 0;
}

static void choose_way(problem *p, qn_shape shape)
{
    qn_cluster *cluster = p->cluster;
    qn_solve_method method = p->options.method;
    bool takes_any_shape =
        method == QN_METHOD_LSQR || method == QN_METHOD_LSTSQ ||
        (method == QN_METHOD_AUTO && !(p->options.flags & ~(uint32_t)QN_SOLVE_PROGRESS_OPTIONAL));
    if (p->op.rows != p->op.columns && !takes_any_shape)
        qc_raise(cluster, QN_ERROR_SHAPE,
                 "%s needs a square matrix, not shape (%lld, %lld); lsqr takes any shape",
                 method ? qn_solve_method_name(method) : "a preconditioner",
                 (long long)shape.dims[0], (long long)shape.dims[1]);
    p->gathers = method == QN_METHOD_LU || method == QN_METHOD_LSTSQ;
    if (method != QN_METHOD_AUTO || p->options.damping != 0)
        return;
    p->may_gather = qc_can_gather(cluster, shape, p->op.dtype, QC_LARGEST_FALLBACK);
    p->gathers = p->may_gather && qc_shape_size(&shape) <= QC_SMALL_MATRIX &&
                 !asks_for_iteration(&p->options);
}

/* All that decides which callbacks a solve makes. */
static uint64_t step_of(const problem *p)
{
    const qn_solve_options *options = &p->options;
    const int64_t details[] = {options->method,
                               options->flags,
                               options->max_iterations,
                               options->restart,
                               options->progress != NULL,
                               options->progress_interval,
                               options->precondition != NULL,
                               options->preconditioner.context != NULL,
                               p->sides,
                               p->gathers,
                               p->checkpoint.interval,
                               p->op.dtype,
                               (int64_t)p->op.rows->hash,
                               (int64_t)p->op.columns->hash};
    uint64_t step = 0;
    for (size_t i = 0; i < QC_COUNT(details); i++)
        step = qc_step_add(step + 1, (uint64_t)details[i]);
    const double numbers[] = {options->tolerance, options->relaxation, options->damping};
    for (size_t i = 0; i < QC_COUNT(numbers); i++)
        step = qc_step_add(step + 1, (qc_word){numbers[i]}.bits);
    return step;
}

static bool set_up(problem *p, qc_part a, qc_part b, const qn_sharded_solve_options *given)
{
    qn_cluster *cluster = p->cluster;
    qn_sharded_solve_options options;
    qc_check_options(cluster, &options, sizeof options, given);
    qc_check_options(cluster, &p->options, sizeof p->options, options.solver);
    qn_shape shape = qc_shape(&a);
    if (shape.rank != 2)
        qc_raise(cluster, QN_ERROR_SHAPE, "the matrix has shape %s, and must have two axes",
                 qc_show_shape(&shape).text);
    a = a.split ? a : qc_shard(cluster, a.local);
    if (!a.split || !qc_ok(cluster))
        return false;
    p->op = (qc_operator){cluster, a.split,
                          shape.dims[0] == shape.dims[1] ? a.split
                                                         : qc_split_fair(cluster, shape.dims[1]),
                          qc_working_type(cluster, qc_common_type(cluster, a.local, b.local))};
    p->is_vector = qn_ndim(b.local) == 1;
    p->sides = qn_ndim(b.local) == 2 ? qc_shape(&b).dims[1] : 1;
    p->a = qn_copy(a.local);
    p->b = columns_of(p, b, "b", p->op.rows);
    qc_part guess = options.guess.cluster ? qc_part_of(cluster, options.guess)
                                          : qc_replicated(p->options.guess);
    p->checkpoint = (qc_checkpoint){cluster, options.checkpoint, options.checkpoint_interval,
                                    p->op.columns, p->op.dtype};
    if (options.checkpoint && p->sides != 1)
        qc_raise(cluster, QN_ERROR_ARGUMENT, "a checkpoint holds one right-hand side, not %lld",
                 (long long)p->sides);
    if (options.checkpoint)
        qc_checkpoint_start(&p->checkpoint, &p->options, &guess);
    if (guess.local.context)
        p->options.guess = columns_of(p, guess, "the guess", p->op.columns);
    if (cluster->size > 1)
        choose_way(p, shape);
    if (cluster->size > 1 && !p->gathers)
        open_operator(p);
    return qc_meet(cluster, step_of(p));
}

static void keep(qn_array a)
{
    qn_keep(a);
}

static void visit_arrays(const problem *p, void (*visit)(qn_array))
{
    for (int i = 0; i < QC_OPERATOR_ARRAYS; i++)
        visit(p->op.arrays[i]);
    visit(p->a);
    visit(p->b);
    visit(p->options.guess);
}

/* A solver runs in the caller's scope, which its history must belong to. `a` is empty for the
 * operator. */
static qn_array run_outside(problem *p, qc_call *call, qn_array a, qn_array b,
                            const qn_solve_options *options, qn_solve_result *result)
{
    visit_arrays(p, keep);
    a = a.context ? qn_keep(qn_copy(a)) : a;
    b = qn_keep(qn_copy(b));
    qn_scope_end(call->scope);
    qn_linear_operator maps = qc_operator_maps(&p->op);
    maps.norm = p->norm;
    qn_array x =
        a.context ? qn_solve(a, b, options, result) : qn_solve_operator(&maps, b, options, result);
    qn_free(a);
    qn_free(b);
    call->scope = qn_scope_begin(p->cluster->ctx);
    qn_array own = qn_copy(x);
    qn_free(x);
    return own;
}

static qn_array factorise(problem *p, qc_call *call, qn_solve_result *result)
{
    qn_cluster *cluster = p->cluster;
    const qn_solve_options options = {sizeof options, p->options.method,
                                      .tolerance = p->options.tolerance};
    qn_array a = qc_whole(cluster, &(qc_part){qn_todense(p->a), p->op.rows});
    qn_array b = qc_whole(cluster, &(qc_part){p->b, p->op.rows});
    qn_array x = run_outside(p, call, a, b, &options, result);
    qc_part whole = qc_replicated(qc_take_first_solution(cluster, x, result));
    return qc_conform(cluster, &whole, p->op.columns);
}

/* Whether the iterations failed, or gave an x that is unsure, through no wish of the caller's. */
static bool needs_factors(const problem *p, const qn_solve_result *result)
{
    switch (result->reason) {
    case QN_SOLVE_FAILED:
    case QN_SOLVE_STOPPED:
        return false;
    case QN_SOLVE_ITERATION_LIMIT:
        return !p->options.max_iterations;
    default:
        break;
    }
    bool aims_at_error = p->options.tolerance == 0 && !asks_for_iteration(&p->options);
    return !result->converged || (aims_at_error && result->error_bound > UNSURE_ERROR);
}

static qn_array run(problem *p, qc_call *call, qn_solve_result *result)
{
    qn_array x;
    if (p->gathers) {
        x = factorise(p, call, result);
    } else {
        qn_array a = p->cluster->size > 1 ? (qn_array){0} : p->a;
        x = run_outside(p, call, a, p->b, &p->options, result);
        /* An error on one rank after the solver's last sums must not part the ranks. */
        if (p->may_gather && qc_meet(p->cluster, qc_step("solved", 0)) && needs_factors(p, result))
            x = factorise(p, call, result);
    }
    visit_arrays(p, qn_free);
    return x;
}

qn_sharded qn_sharded_solve(qn_sharded a, qn_sharded b, const qn_sharded_solve_options *options,
                            qn_solve_result *result)
{
    const qn_solve_result failed = {sizeof failed, .relative_residual = NAN, .condition = NAN,
                                    .error_bound = NAN, .tried = ""};
    qn_solve_result outcome = failed;
    qn_cluster *cluster = a.cluster ? a.cluster : b.cluster;
    qn_sharded solution = {NULL};
    qc_call call;
    if (qc_enter(&call, cluster, __func__)) {
        problem p = {cluster};
        qc_part x = qc_replicated(qc_no_array(cluster));
        qc_check_result(cluster, result);
        if (set_up(&p, qc_part_of(cluster, a), qc_part_of(cluster, b), options)) {
            x = (qc_part){run(&p, &call, &outcome), p.op.columns};
            if (p.checkpoint.path && (outcome.converged || outcome.reason == QN_SOLVE_STOPPED ||
                                      outcome.reason == QN_SOLVE_ITERATION_LIMIT))
                qc_checkpoint_write(&p.checkpoint, qn_ravel(x.local));
            x.local = p.is_vector ? qn_ravel(x.local) : x.local;
        }
        solution = qc_leave_sharded(&call, x);
    }
    qc_write_result(result, solution.local.generation ? &outcome : &failed, sizeof outcome);
    return solution;
}
