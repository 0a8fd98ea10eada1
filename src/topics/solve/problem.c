/* What the ways of solving a problem share: sums over processes, products, and outcomes. */
#include "topics/solve/problem.h"

#include "topics/solve/solver.h"

#include <quern/elementwise.h>
#include <quern/linalg.h>
#include <quern/view.h>
#include <stdlib.h>
#include <string.h>

bool qi_problem_combine(qi_problem *problem, double sums[QI_SHARED_SUMS])
{
    double message[QI_SHARED_SUMS + 1];
    memcpy(message, sums, QI_SHARED_SUMS * sizeof *sums);
    qi_combine_with(problem->ctx, &problem->system.op, &problem->over, message, QI_SHARED_SUMS);
    memcpy(sums, message, QI_SHARED_SUMS * sizeof *sums);
    return !qi_problem_is_over(problem);
}

double qi_problem_norm(qi_problem *problem, qn_array vector)
{
    return qi_combine_norm(problem->ctx, &problem->system.op, &problem->over,
                           qn_item(qn_norm(vector)));
}

qn_array qi_system_apply(const qi_problem *problem, const qi_system *system, qi_direction direction,
                         qn_array x)
{
    qn_context *ctx = problem->ctx;
    bool forward = direction == QI_FORWARD;
    if (system->matrix.generation)
        return qn_eval(qn_matmul(forward ? system->matrix : qn_adjoint(system->matrix), x));
    if (qi_problem_is_over(problem))
        return qi_no_array(ctx);
    qn_scope scope = qn_scope_begin(ctx);
    const qi_place place = ctx->place;
    ctx->place.pinned = false;
    qn_array y = (forward ? system->op.apply : system->op.adjoint)(qn_copy(x), system->op.user);
    ctx->place = place;
    qi_check_given(ctx, forward ? "operator" : "adjoint", y,
                   forward ? system->op.rows : system->op.columns, problem->dtype);
    return qn_scope_return(scope, qn_eval(qn_copy(y)));
}

bool qi_problem_is_finite(qi_problem *problem)
{
    qn_array a = problem->system.matrix;
    if (!isfinite(qi_problem_norm(problem, qn_ravel(problem->b))))
        return false;
    if (!a.generation)
        return true;
    qn_array entries = qn_is_sparse(a) ? qn_sparse_values(a) : qn_ravel(a);
    return isfinite(qi_problem_norm(problem, qn_astype(entries, problem->dtype)));
}

qn_array qi_probe_vector(const qi_problem *problem, uint32_t stream)
{
    int64_t count = problem->system.op.columns;
    double *values = qi_host_list(problem->ctx, count, sizeof *values);
    /* Knuth's linear congruential generator, whose high bits are good enough for a probe. */
    uint64_t state = (stream + 1) * 0x9E3779B97F4A7C15U;
    for (int64_t i = 0; values && i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        values[i] = (double)(state >> 40) * 0x1p-23 - 1;
    }
    qn_array probe = qi_upload_doubles(problem->ctx, values, count, QI_REAL_VALUES, problem->dtype);
    free(values);
    return probe;
}

double complex *qi_read_numbers(qn_context *ctx, qn_array a, int64_t count)
{
    double complex *numbers = qi_host_list(ctx, count, sizeof *numbers);
    if (numbers && qn_to_host(a, QN_C128, numbers, (size_t)count * sizeof *numbers) == QN_OK)
        return numbers;
    free(numbers);
    return NULL;
}

qi_outcome qi_no_outcome(const qi_problem *problem, qn_solve_method method, qn_solve_reason reason)
{
    qi_outcome outcome = {qi_no_array(problem->ctx),
                          {sizeof outcome.result, method, .relative_residual = NAN,
                           .condition = NAN, .error_bound = NAN, .tried = ""}};
    qi_set_reason(&outcome, reason);
    return outcome;
}

void qi_set_reason(qi_outcome *outcome, qn_solve_reason reason)
{
    outcome->result.reason = reason;
    outcome->result.converged = reason == QN_SOLVE_CONVERGED || reason == QN_SOLVE_LEAST_SQUARES ||
                                reason == QN_SOLVE_ROUNDING_LIMIT;
}

void qi_set_residual(const qi_problem *problem, qi_outcome *outcome, double relative_residual)
{
    outcome->result.relative_residual = relative_residual;
    outcome->history = qi_host_list(problem->ctx, 0, sizeof *outcome->history);
    if (outcome->history)
        outcome->history[0] = relative_residual;
}

qi_outcome qi_zero_outcome(const qi_problem *problem, qn_solve_method method,
                           qn_solve_reason reason, double relative_residual)
{
    qi_outcome outcome = qi_no_outcome(problem, method, reason);
    qn_shape shape = QN_SHAPE(problem->system.op.columns, problem->sides);
    outcome.x = qn_zeros(problem->ctx, problem->dtype, shape);
    qi_set_residual(problem, &outcome, relative_residual);
    return outcome;
}

void qi_outcome_free(qi_outcome *outcome)
{
    free(outcome->history);
    outcome->history = NULL;
    qn_free(outcome->x);
    outcome->x = qi_no_array(outcome->x.context);
}

static bool went_worse(const qn_solve_result *a, const qn_solve_result *b)
{
    if (a->reason == QN_SOLVE_STOPPED || a->converged != b->converged)
        return !a->converged;
    if (a->converged && a->reason != b->reason)
        return a->reason != QN_SOLVE_CONVERGED;
    return a->iterations > b->iterations;
}

/* Keeps the worse of the two in `worst`, with the larger residual and error bound. */
static void merge(qi_outcome *worst, qi_outcome *next)
{
    double residual = fmax(worst->result.relative_residual, next->result.relative_residual);
    double bound = fmax(worst->result.error_bound, next->result.error_bound);
    if (went_worse(&next->result, &worst->result)) {
        const qi_outcome better = *worst;
        *worst = *next;
        *next = better;
    }
    free(next->history);
    if (worst->result.reason != QN_SOLVE_NOT_FINITE)
        worst->result.relative_residual = residual;
    worst->result.error_bound = bound;
}

static qn_array side_of(qn_array sides, int64_t side)
{
    return sides.context ? qn_index(sides, 1, side) : sides;
}

qi_outcome qi_solve_sides(qi_problem *problem, qi_side_solver solve, void *user,
                          qi_after_failure after_failure)
{
    qn_context *ctx = problem->ctx;
    qn_shape shape = QN_SHAPE(problem->system.op.columns, problem->sides);
    qn_array x =
        problem->guess.context ? qn_copy(problem->guess) : qn_zeros(ctx, problem->dtype, shape);
    qi_outcome worst = qi_no_outcome(problem, QN_METHOD_AUTO, QN_SOLVE_CONVERGED);
    for (int64_t side = 0; side < problem->sides && !qi_problem_is_over(problem); side++) {
        qn_scope scope = qn_scope_begin(ctx);
        qi_outcome next =
            solve(problem, side_of(problem->b, side), side_of(problem->guess, side), user);
        if (problem->sides == 1) {
            x = qn_scope_return(scope, qn_expand_dims(next.x, 1));
        } else {
            qn_assign(side_of(x, side), next.x);
            qn_scope_end(scope);
        }
        if (side == 0)
            worst = next;
        else
            merge(&worst, &next);
        bool gives_up = after_failure == QI_LEAVE_THE_REST && !worst.result.converged;
        if (gives_up || worst.result.reason == QN_SOLVE_STOPPED)
            break;
    }
    worst.x = x;
    return worst;
}
