/* QN_METHOD_AUTO: lists the methods that suit a system, and tries them until one gives an x that
 * can be trusted. */
#include "topics/solve/problem.h"

#include <quern/elementwise.h>
#include <quern/reduce.h>
#include <quern/sparse.h>
#include <quern/view.h>
#include <stdlib.h>

enum {
    /* In elements of the dense matrix: a sparse one is factorised at once, or as a last resort. */
    SMALL_MATRIX = 1 << 22,
    LARGEST_FALLBACK = 1 << 26,
    /* A singular square matrix gets a singular value decomposition up to this size. */
    LARGEST_SINGULAR = 1 << 23,
    /* Where these do not suffice, the next method is a better bet. */
    FEW_ITERATIONS = 120,
    MANY_ITERATIONS = 1200,
    MOST_ATTEMPTS = 12
};

typedef struct plan {
    qi_attempt attempts[MOST_ATTEMPTS];
    int count;
} plan;

static void add(plan *p, qn_solve_method method, uint32_t preconditioner, int64_t most_iterations)
{
    p->attempts[p->count++] = (qi_attempt){method, preconditioner, most_iterations};
}

static bool has_own_preconditioner(const qn_solve_options *options)
{
    return options->precondition || options->preconditioner.context;
}

static bool is_preconditioned(const qn_solve_options *options)
{
    return has_own_preconditioner(options) || options->flags & QI_PRECONDITION_ANY;
}

/* Whether the options speak of an iteration, which a factorisation would pass over. */
static bool asks_for_iteration(const qn_solve_options *options)
{
    bool is_watched = options->progress && !(options->flags & QN_SOLVE_PROGRESS_OPTIONAL);
    return is_watched || is_preconditioned(options) || options->guess.context ||
           options->max_iterations || options->restart;
}

/* Whether the diagonal is most of each row, so that dividing by it is preconditioner enough. */
static bool is_dominant(qi_problem *problem, qn_array a)
{
    qn_context *ctx = problem->ctx;
    qn_scope scope = qn_scope_begin(ctx);
    int64_t rows = problem->system.op.rows;
    a = qn_astype(a, problem->dtype);
    double complex *sums = qi_read_numbers(ctx, qn_sum_axes(qn_abs(a), QN_AXES(1)), rows);
    double complex *diagonal = qi_read_numbers(ctx, qn_diagonal(a), rows);
    double weak[QI_SHARED_SUMS] = {0};
    for (int64_t row = 0; sums && diagonal && row < rows; row++)
        weak[0] += creal(sums[row]) > 1.9 * qi_magnitude(diagonal[row]);
    free(sums);
    free(diagonal);
    qn_scope_end(scope);
    return qi_problem_combine(problem, weak) && weak[0] == 0;
}

static void add_preconditioned(qi_problem *problem, qi_traits traits, qn_array a, plan *p)
{
    bool may_be_definite =
        traits.hermitian && (traits.positive_diagonal || traits.negative_diagonal);
    qn_solve_method first = may_be_definite ? QN_METHOD_CG : QN_METHOD_GMRES;
    /* A preconditioner that sees only one process's block needs more iterations. */
    int64_t few = problem->system.op.combine ? MANY_ITERATIONS : FEW_ITERATIONS;
    if (traits.full_diagonal && is_dominant(problem, a))
        add(p, first, QN_PRECONDITION_DIAGONAL, few);
    if (traits.full_diagonal)
        add(p, first, QN_PRECONDITION_MULTIGRID, may_be_definite ? 4 * few : few);
    if (may_be_definite)
        add(p, QN_METHOD_CG, QN_PRECONDITION_IC, 4 * MANY_ITERATIONS);
    add(p, QN_METHOD_GMRES, QN_PRECONDITION_ILU, MANY_ITERATIONS);
    add(p, QN_METHOD_BICGSTAB, QN_PRECONDITION_ILU, MANY_ITERATIONS);
}

static void add_square(qi_problem *problem, const qi_scaled *scaled, qi_traits traits, plan *p)
{
    const qi_system *system = &scaled->system;
    qn_array a = system->matrix.generation ? system->matrix : system->op.approximation;
    bool is_factorised = qi_can_factorise(problem, LARGEST_FALLBACK);
    bool is_dense = system->matrix.generation && !qn_is_sparse(a);
    if (qi_can_factorise(problem, is_dense ? INT64_MAX : SMALL_MATRIX)) {
        add(p, QN_METHOD_LU, 0, 0);
    } else {
        double lacking[QI_SHARED_SUMS] = {!a.context || !qn_is_sparse(a)};
        if (qi_problem_combine(problem, lacking) && lacking[0] == 0)
            add_preconditioned(problem, traits, a, p);
        if (is_factorised)
            add(p, QN_METHOD_LU, 0, 0);
    }
    if (qi_can_factorise(problem, LARGEST_SINGULAR)) {
        add(p, QN_METHOD_LSTSQ, 0, 0);
        return;
    }
    if (traits.hermitian)
        add(p, QN_METHOD_CG, 0, 0);
    add(p, QN_METHOD_GMRES, 0, 0);
    add(p, QN_METHOD_BICGSTAB, 0, 0);
    if (system->matrix.generation || system->op.adjoint)
        add(p, QN_METHOD_LSQR, 0, 0);
}

static void add_rectangular(const qi_problem *problem, plan *p)
{
    qn_array a = problem->system.matrix;
    bool is_dense = a.generation && !qn_is_sparse(a);
    if (!qi_can_factorise(problem, is_dense ? INT64_MAX : SMALL_MATRIX)) {
        add(p, QN_METHOD_LSQR, 0, 0);
        if (!qi_can_factorise(problem, LARGEST_FALLBACK))
            return;
    }
    add(p, QN_METHOD_LSTSQ, 0, 0);
}

static qi_outcome attempt(qi_problem *problem, const qi_scaled *scaled, qi_attempt next)
{
    if (next.method == QN_METHOD_LU)
        return qi_attempt_lu(problem, scaled);
    if (next.method == QN_METHOD_LSTSQ)
        return qi_attempt_lstsq(problem, scaled);
    qi_scaled unscaled;
    qi_leave_unscaled(problem, &unscaled);
    bool is_for_unscaled = next.as_asked && has_own_preconditioner(&problem->options);
    qi_outcome outcome = qi_attempt_iteration(problem, is_for_unscaled ? &unscaled : scaled, next);
    /* A wide system without a solution has a least residual only in its own rows' weights. */
    if (outcome.result.reason == QN_SOLVE_SINGULAR && problem->equations < problem->unknowns) {
        qi_outcome_free(&outcome);
        outcome = qi_attempt_iteration(problem, &unscaled, next);
    }
    if (outcome.result.reason == QN_SOLVE_ROUNDING_LIMIT && problem->options.tolerance > 0)
        qi_set_reason(&outcome, QN_SOLVE_STAGNATED);
    return outcome;
}

/* Whether no other method can do better, or the caller wants no more. */
static bool is_final(const qi_problem *problem, qi_attempt latest, const qn_solve_result *result)
{
    double rounding_error = 16 * problem->epsilon * result->condition;
    bool is_at_best = result->error_bound <= rounding_error;
    if (latest.method == QN_METHOD_LSTSQ)
        return true;
    switch (result->reason) {
    case QN_SOLVE_STOPPED:
        return true;
    case QN_SOLVE_ITERATION_LIMIT:
        return problem->options.max_iterations > 0;
    case QN_SOLVE_STAGNATED:
        return is_at_best;
    default:
        break;
    }
    bool may_be_rough = latest.as_asked || problem->options.tolerance > 0;
    return result->converged &&
           (may_be_rough || is_at_best || !(result->error_bound > QI_TRUSTED_ERROR));
}

static bool is_better(const qn_solve_result *a, const qn_solve_result *b)
{
    if (a->converged != b->converged)
        return a->converged;
    if (a->converged)
        return a->error_bound < b->error_bound;
    /* That the matrix is singular explains all other failures. */
    if ((a->reason == QN_SOLVE_SINGULAR) != (b->reason == QN_SOLVE_SINGULAR))
        return a->reason == QN_SOLVE_SINGULAR;
    return a->relative_residual < b->relative_residual || isnan(b->relative_residual);
}

static void note(qi_text *tried, const qn_solve_result *result)
{
    qi_text_add(tried, "%s%s", tried->length ? "; " : "", qn_solve_method_name(result->method));
    if (result->preconditioner)
        qi_text_add(tried, " with %s", qn_preconditioner_name(result->preconditioner));
    qi_text_add(tried, ": %s",
                result->converged ? "inaccurate" : qn_solve_reason_name(result->reason));
    if (result->iterations)
        qi_text_add(tried, " after %lld", (long long)result->iterations);
}

/* Keeps the better of the two in `best`. True if the solve ends here. */
static bool take(const qi_problem *problem, qi_attempt latest, qi_outcome next, qi_outcome *best,
                 qi_text *tried)
{
    if (best->result.method == QN_METHOD_LU && best->result.reason == QN_SOLVE_SINGULAR &&
        next.result.iterations > 0)
        next.result.condition = next.result.error_bound = INFINITY;
    bool ends = qi_problem_is_over(problem) || is_final(problem, latest, &next.result);
    if (!ends)
        note(tried, &next.result);
    bool has_x = best->result.converged && !next.result.converged;
    bool is_first = best->result.reason == QN_SOLVE_FAILED;
    if (is_first || (ends && !has_x) || is_better(&next.result, &best->result)) {
        qi_outcome_free(best);
        *best = next;
    } else {
        qi_outcome_free(&next);
    }
    return ends;
}

static qi_attempt attempt_as_asked(const qi_problem *problem, qi_traits traits)
{
    qn_solve_method method = qi_method_for(problem, traits);
    uint32_t flags = problem->options.flags;
    bool needs_gmres = method == QN_METHOD_LSQR && is_preconditioned(&problem->options);
    if (flags & QN_PRECONDITION_IC)
        method = QN_METHOD_CG;
    else if (needs_gmres)
        method = QN_METHOD_GMRES;
    return (qi_attempt){method, .as_asked = true};
}

qi_outcome qi_solve_automatically(qi_problem *problem, qi_text *tried)
{
    bool iterates_first = asks_for_iteration(&problem->options);
    qi_traits traits = {false};
    if (iterates_first || !qi_can_factorise(problem, SMALL_MATRIX))
        traits = qi_traits_of(problem);
    const qi_attempt asked = attempt_as_asked(problem, traits);
    if (!qi_problem_is_finite(problem))
        return qi_zero_outcome(problem, asked.method, QN_SOLVE_NOT_FINITE, NAN);
    qi_scaled scaled;
    qi_equilibrate(problem, traits.hermitian, &scaled);

    qi_outcome best = qi_no_outcome(problem, QN_METHOD_AUTO, QN_SOLVE_FAILED);
    bool ends =
        iterates_first && take(problem, asked, attempt(problem, &scaled, asked), &best, tried);
    plan p = {.count = 0};
    if (!ends && problem->parts_are_square)
        add_square(problem, &scaled, traits, &p);
    else if (!ends)
        add_rectangular(problem, &p);
    for (int i = 0; i < p.count && !ends; i++)
        ends = take(problem, p.attempts[i], attempt(problem, &scaled, p.attempts[i]), &best, tried);
    return best;
}
