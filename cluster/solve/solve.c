/* Runs the core's solvers on a row-sharded system. */
#include "checkpoint.h"
#include "operator.h"

#include <float.h>
#include <math.h>

typedef struct problem {
    qn_cluster *cluster;
    qn_solve_options options;
    qc_operator op;
    qc_checkpoint checkpoint;
    qn_array b;
    double norm;
    bool is_column;
} problem;

/* This rank's part of a vector or one column. */
static qn_array vector_of(const problem *p, qc_part part, const char *what, const qn_split *split)
{
    qn_shape shape = qc_shape(&part);
    if (shape.rank < 1 || shape.rank > 2 || shape.dims[0] != split->length ||
        qc_shape_size(&shape) != split->length)
        qc_raise(p->cluster, QN_ERROR_SHAPE,
                 "%s has shape %s, and a matrix of shape (%lld, %lld) needs a vector or one column "
                 "of %lld",
                 what, qc_show_shape(&shape).text, (long long)p->op.rows->length,
                 (long long)p->op.columns->length, (long long)split->length);
    part = qc_part_like(&part, qn_todense(part.local));
    return qn_ravel(qc_conform(p->cluster, &part, split, 0));
}

static double over_ranks(qn_cluster *cluster, qc_rule rule, qn_array value)
{
    qc_word word = {qn_item(value)};
    return qc_combine(cluster, qc_step("figure", 0), &(qc_values){rule, QC_REAL, &word, 1})
               ? word.real
               : NAN;
}

/* Whether the matrix and its adjoint make the same of a random vector, to within rounding. */
static bool is_hermitian(problem *p)
{
    qn_cluster *cluster = p->cluster;
    qc_operator_add_adjoint(&p->op);
    qn_linear_operator maps = qc_operator_maps(&p->op);
    qn_array probe = qn_uniform_between(cluster->ctx, QN_F32, QN_SHAPE(maps.columns), -1, 1,
                                        qn_philox(1, (uint32_t)cluster->rank));
    probe = qn_eval(qn_astype(probe, p->op.dtype));
    if (!qc_meet(cluster, qc_step("probe", 0)))
        return false;
    qn_array forward = maps.apply(probe, maps.user), backward = maps.adjoint(probe, maps.user);
    double difference =
        over_ranks(cluster, QC_MAX, QN_EXPR("norm(forward - backward, inf)", forward, backward));
    double size = over_ranks(cluster, QC_MAX, QN_EXPR("norm(forward, inf)", forward));
    bool single = p->op.dtype == QN_F32 || p->op.dtype == QN_C64;
    return difference <= 64 * (single ? FLT_EPSILON : DBL_EPSILON) * size;
}

/* The rule of qn_solve_method_for, which no rank can apply alone. */
static qn_solve_method choose_method(problem *p)
{
    qn_array diagonal = p->op.arrays[QC_DIAGONAL];
    if (p->op.rows != p->op.columns || p->options.damping != 0)
        return QN_METHOD_LSQR;
    if (over_ranks(p->cluster, QC_MIN, QN_EXPR("all(real(diagonal) > 0)", diagonal)) == 1)
        return is_hermitian(p) ? QN_METHOD_CG : QN_METHOD_GMRES;
    bool preconditioned = p->options.flags || p->options.precondition;
    return preconditioned || over_ranks(p->cluster, QC_MIN, qn_all(diagonal)) == 1 ? QN_METHOD_GMRES
                                                                                   : QN_METHOD_LSQR;
}

static void open_operator(problem *p, qn_array local)
{
    qn_solve_method *method = &p->options.method;
    qc_operator_open(&p->op, local);
    if (*method == QN_METHOD_AUTO)
        *method = choose_method(p);
    if (*method == QN_METHOD_LSQR) {
        qc_operator_add_adjoint(&p->op);
        qn_array entries = p->op.sparse ? qn_sparse_values(local) : local;
        p->norm = over_ranks(p->cluster, QC_HYPOT, qn_norm(qn_astype(entries, p->op.dtype)));
    } else if (p->op.rows != p->op.columns) {
        qc_raise(p->cluster, QN_ERROR_SHAPE,
                 "%s needs a square matrix, not shape (%lld, %lld); lsqr takes any shape",
                 qn_solve_method_name(*method), (long long)p->op.rows->length,
                 (long long)p->op.columns->length);
    }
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
    p->is_column = qn_ndim(b.local) == 2;
    p->b = vector_of(p, b, "b", p->op.rows);
    qc_part guess = options.guess.cluster ? qc_part_of(cluster, options.guess)
                                          : qc_replicated(p->options.guess);
    p->checkpoint = (qc_checkpoint){cluster, options.checkpoint, options.checkpoint_interval,
                                    p->op.columns, p->op.dtype};
    if (options.checkpoint)
        qc_checkpoint_start(&p->checkpoint, &p->options, &guess);
    if (guess.local.context)
        p->options.guess = vector_of(p, guess, "the guess", p->op.columns);
    if (cluster->size > 1)
        open_operator(p, a.local);
    else
        p->op.arrays[QC_OWN] = qn_copy(a.local);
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
    visit(p->b);
    visit(p->options.guess);
}

/* The solver runs in the caller's scope, which its history must belong to. */
static qn_array run(problem *p, qc_call *call, qn_solve_result *result)
{
    visit_arrays(p, keep);
    qn_scope_end(call->scope);
    qn_linear_operator maps = qc_operator_maps(&p->op);
    maps.norm = p->norm;
    qn_array x = p->cluster->size > 1 ? qn_solve_operator(&maps, p->b, &p->options, result)
                                      : qn_solve(p->op.arrays[QC_OWN], p->b, &p->options, result);
    visit_arrays(p, qn_free);
    call->scope = qn_scope_begin(p->cluster->ctx);
    qn_array own = qn_copy(x);
    qn_free(x);
    return own;
}

qn_sharded qn_sharded_solve(qn_sharded a, qn_sharded b, const qn_sharded_solve_options *options,
                            qn_solve_result *result)
{
    const qn_solve_result failed = {sizeof failed, .relative_residual = NAN};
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
                qc_checkpoint_write(&p.checkpoint, x.local);
            x.local = p.is_column ? qn_expand_dims(x.local, 1) : x.local;
        }
        solution = qc_leave_sharded(&call, x);
    }
    qc_write_result(result, solution.local.generation ? &outcome : &failed, sizeof outcome);
    return solution;
}
