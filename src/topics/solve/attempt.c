/* One iterative attempt of an automatic solve: the iteration on the scaled system, the check of its
 * x, and the estimate of the condition number that says how far to trust that x. */
#include "topics/solve/problem.h"

#include <quern/elementwise.h>
#include <quern/view.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PASSES = 3,
    LEAST_PROBE_ITERATIONS = 50,
    NORM_ROUNDS = 3,
    LONG_RESTART = 60,
    /* A residual up to this many times epsilon ||A|| ||x|| is all rounding error. */
    ROUNDING_ERRORS = 4
};

typedef struct attempt_state {
    const qi_scaled *scaled;
    qi_attempt attempt;
    qi_run run;
    bool measured;
    double norm, inverse_norm; /* lower bounds for the scaled matrix; NaN where none is known */
} attempt_state;

/* One right-hand side. The outcome's x and residual are those of the scaled system. */
typedef struct side_state {
    qn_array b, scaled_b;
    double b_norm, scaled_b_norm;
    qi_outcome outcome;
    double residual; /* relative, of the system itself */
    double x_norm;   /* in the scaled system */
} side_state;

static void measure_norm(qi_problem *problem, attempt_state *state)
{
    qn_array v = qi_probe_vector(problem, 0);
    double length = qi_problem_norm(problem, v);
    for (int round = 0; round < NORM_ROUNDS; round++) {
        v = qn_divide(v, qn_scalar(problem->ctx, length));
        v = qi_system_apply(problem, &state->scaled->system, QI_FORWARD, v);
        length = qi_problem_norm(problem, v);
        state->norm = fmax(state->norm, length);
    }
}

/* Two steps of inverse iteration from a random vector. About 1 / sqrt(n) of that lies along the
 * worst direction, so the first solve must do better than that. The second starts close to it. */
static void measure_inverse_norm(qi_problem *problem, attempt_state *state, int64_t iterations)
{
    qi_run run = state->run;
    run.options.progress = NULL;
    run.options.guess = (qn_array){0};
    run.options.max_iterations = qi_max(2 * iterations, LEAST_PROBE_ITERATIONS);
    const double tolerances[] = {0.1 / sqrt((double)problem->unknowns), 0.1};
    qn_array v = qi_probe_vector(problem, 0);
    double length = qi_problem_norm(problem, v);
    for (int step = 0; step < 2 && length > 0 && isfinite(length); step++) {
        run.options.tolerance = tolerances[step];
        qi_outcome probe = qi_iterate(problem, &run, qn_divide(v, qn_scalar(problem->ctx, length)));
        free(probe.history);
        v = probe.x;
        length = qi_problem_norm(problem, v);
        /* ||A v|| is at most 1 and the residual, however the solve ended. */
        state->inverse_norm =
            fmax(state->inverse_norm, length / (1 + probe.result.relative_residual));
    }
}

/* A solve with a guess is usually one of many in a loop, and a caller's own preconditioner should
 * see only the caller's system. */
static bool estimates_condition(const qi_problem *problem, const attempt_state *state)
{
    const qn_solve_options *options = &problem->options;
    bool is_callers =
        options->guess.context || options->precondition || options->preconditioner.context;
    return problem->parts_are_square && !(state->attempt.as_asked && is_callers);
}

static void measure(qi_problem *problem, attempt_state *state, const side_state *side)
{
    if (state->measured || !estimates_condition(problem, state))
        return;
    qn_scope scope = qn_scope_begin(problem->ctx);
    state->measured = true;
    measure_norm(problem, state);
    measure_inverse_norm(problem, state, side->outcome.result.iterations);
    state->inverse_norm = fmax(state->inverse_norm, side->x_norm / side->scaled_b_norm);
    qn_scope_end(scope);
}

/* ||r|| / (||A|| ||x||) in the scaled system. */
static double backward_error(const attempt_state *state, const side_state *side)
{
    double residual = side->outcome.result.relative_residual * side->scaled_b_norm;
    return residual / (state->norm * side->x_norm);
}

static double error_bound(const qi_problem *problem, const attempt_state *state,
                          const side_state *side)
{
    return state->norm * state->inverse_norm * (backward_error(state, side) + problem->epsilon);
}

static void check(qi_problem *problem, const attempt_state *state, side_state *side)
{
    side->x_norm = qi_problem_norm(problem, side->outcome.x);
    side->residual = side->outcome.result.relative_residual;
    if (!state->scaled->rows.context || side->b_norm == 0)
        return;
    qn_array x = qi_times_scale(side->outcome.x, state->scaled->columns);
    qn_array r = qn_subtract(side->b, qi_system_apply(problem, &problem->system, QI_FORWARD, x));
    side->residual = qi_problem_norm(problem, r) / side->b_norm;
}

static void append_history(qn_context *ctx, qi_outcome *whole, const qi_outcome *part)
{
    int64_t before = whole->result.iterations, added = part->result.iterations;
    double *history = qi_host_list(ctx, before + added, sizeof *history);
    if (history) {
        memcpy(history, whole->history, (size_t)before * sizeof *history);
        memcpy(history + before, part->history, (size_t)(added + 1) * sizeof *history);
    }
    free(whole->history);
    whole->history = history;
    whole->result.iterations += added;
}

/* Iterates on from the present x, and keeps the new one if it is better. Gives the reason. */
static qn_solve_reason go_on(qi_problem *problem, const attempt_state *state, side_state *side,
                             double tolerance)
{
    qi_outcome *outcome = &side->outcome;
    qi_run run = state->run;
    run.iterations_before = outcome->result.iterations;
    run.options.tolerance = fmax(tolerance, problem->epsilon);
    run.options.guess = outcome->x;
    run.options.max_iterations = problem->options.max_iterations
                                     ? problem->options.max_iterations - run.iterations_before
                                     : qi_max(4 * run.iterations_before, LEAST_PROBE_ITERATIONS);
    if (run.options.max_iterations < 1)
        return QN_SOLVE_ITERATION_LIMIT;
    qi_outcome next = qi_iterate(problem, &run, side->scaled_b);
    double before = outcome->result.relative_residual, after = next.result.relative_residual;
    /* A least-squares residual hardly falls any more, while x still improves. */
    double slack = outcome->result.reason == QN_SOLVE_LEAST_SQUARES ? sqrt(problem->epsilon) : 0;
    if (after <= before * (1 + slack)) {
        append_history(problem->ctx, outcome, &next);
        outcome->x = next.x;
        outcome->result.relative_residual = after;
        check(problem, state, side);
    }
    free(next.history);
    return next.result.reason;
}

/* The tolerance holds for the system itself too, whose rows have other weights. */
static qn_solve_reason meet_tolerance(qi_problem *problem, const attempt_state *state,
                                      side_state *side)
{
    qn_solve_reason reason = QN_SOLVE_CONVERGED;
    for (int pass = 0; pass < MOST_PASSES && side->residual > problem->tolerance; pass++) {
        if (reason != QN_SOLVE_CONVERGED)
            return reason;
        double gain = 0.1 * problem->tolerance / side->residual;
        reason = go_on(problem, state, side, gain * side->outcome.result.relative_residual);
    }
    if (side->residual <= problem->tolerance)
        return QN_SOLVE_CONVERGED;
    return reason == QN_SOLVE_CONVERGED ? QN_SOLVE_STAGNATED : reason;
}

/* Whether nobody has said when to stop, so that the error of x decides. */
static bool aims_at_error(const qi_problem *problem, const attempt_state *state)
{
    return !state->attempt.as_asked && problem->options.tolerance == 0;
}

/* A small residual says little about x if the condition number is large. So the iteration goes on
 * until three quarters of the tolerance's digits are sure, or the residual is down to rounding
 * errors. */
static void polish(qi_problem *problem, const attempt_state *state, side_state *side)
{
    double gain = 0.5 * pow(problem->tolerance, 0.75) / error_bound(problem, state, side);
    if (!(gain < 0.5))
        return;
    gain = fmax(gain, problem->epsilon / backward_error(state, side));
    side_state before = *side;
    if (gain < 0.5)
        go_on(problem, state, side, gain * side->outcome.result.relative_residual);
    if (side->residual > problem->tolerance) {
        side->outcome.x = before.outcome.x;
        side->outcome.result.relative_residual = before.outcome.result.relative_residual;
        side->residual = before.residual;
    }
}

static qn_solve_reason judge_square(qi_problem *problem, attempt_state *state, side_state *side,
                                    qn_solve_reason reason)
{
    if (reason == QN_SOLVE_LEAST_SQUARES)
        return QN_SOLVE_SINGULAR;
    if (reason == QN_SOLVE_CONVERGED)
        reason = meet_tolerance(problem, state, side);
    bool gave_out = reason == QN_SOLVE_STAGNATED ||
                    (reason == QN_SOLVE_ITERATION_LIMIT && !problem->options.max_iterations);
    bool is_near =
        gave_out && side->outcome.result.relative_residual < sqrt(sqrt(problem->epsilon));
    if ((reason != QN_SOLVE_CONVERGED && !is_near) || side->b_norm == 0)
        return reason;
    measure(problem, state, side);
    if (reason == QN_SOLVE_CONVERGED && aims_at_error(problem, state))
        polish(problem, state, side);
    side->outcome.result.error_bound = error_bound(problem, state, side);
    bool is_rounding = backward_error(state, side) <= ROUNDING_ERRORS * problem->epsilon;
    return is_near && is_rounding ? QN_SOLVE_ROUNDING_LIMIT : reason;
}

static qn_solve_reason judge_rectangular(qi_problem *problem, const attempt_state *state,
                                         side_state *side, qn_solve_reason reason)
{
    /* With scaled rows, the least residual is that of other weights. */
    if (reason == QN_SOLVE_LEAST_SQUARES && state->scaled->rows.context)
        return QN_SOLVE_SINGULAR;
    if (reason == QN_SOLVE_CONVERGED)
        reason = meet_tolerance(problem, state, side);
    /* The error of x can be the tolerance times the square of a condition number that LSQR does
     * not know, so it goes as far as it can. */
    bool has_x = reason == QN_SOLVE_CONVERGED || reason == QN_SOLVE_LEAST_SQUARES;
    if (has_x && aims_at_error(problem, state))
        go_on(problem, state, side, ROUNDING_ERRORS * problem->epsilon);
    return reason;
}

static qi_outcome solve_side(qi_problem *problem, qn_array b, qn_array guess, void *user)
{
    attempt_state *state = user;
    const qi_scaled *scaled = state->scaled;
    side_state side = {b, qi_times_scale(b, scaled->rows)};
    side.b_norm = qi_problem_norm(problem, b);
    side.scaled_b_norm =
        scaled->rows.context ? qi_problem_norm(problem, side.scaled_b) : side.b_norm;
    qi_run run = state->run;
    run.options.guess = qi_over_scale(guess, scaled->columns);
    side.outcome = qi_iterate(problem, &run, side.scaled_b);
    check(problem, state, &side);

    qn_solve_reason reason = side.outcome.result.reason;
    if (problem->equations == problem->unknowns)
        reason = judge_square(problem, state, &side, reason);
    else
        reason = judge_rectangular(problem, state, &side, reason);
    qi_set_reason(&side.outcome, reason);
    side.outcome.x = qi_times_scale(side.outcome.x, scaled->columns);
    side.outcome.result.relative_residual = side.residual;
    return side.outcome;
}

static qn_solve_options options_for(const qi_problem *problem, qi_attempt attempt)
{
    qn_solve_options options = problem->options;
    options.method = attempt.method;
    options.flags &= QI_PRECONDITION_ANY;
    if (attempt.as_asked)
        return options;
    options.flags = attempt.preconditioner;
    options.precondition = NULL;
    options.preconditioner = (qn_preconditioner){0};
    options.restart = options.restart ? options.restart : LONG_RESTART;
    if (!options.max_iterations)
        options.max_iterations = attempt.most_iterations;
    return options;
}

qi_outcome qi_attempt_iteration(qi_problem *problem, const qi_scaled *scaled, qi_attempt attempt)
{
    attempt_state state = {scaled, attempt, .norm = NAN, .inverse_norm = NAN};
    state.run = (qi_run){&scaled->system, options_for(problem, attempt), scaled->columns,
                         .is_tentative = true};
    qn_scope scope = qn_scope_begin(problem->ctx);
    /* The constant vector, in the scaled unknowns. */
    qn_array near_null = scaled->columns.context ? qn_reciprocal(scaled->columns) : scaled->columns;
    qi_build_preconditioner(problem, &state.run, near_null);
    qi_outcome outcome = qi_solve_sides(problem, solve_side, &state,
                                        attempt.as_asked ? QI_SOLVE_THE_REST : QI_LEAVE_THE_REST);
    outcome.x = qn_scope_return(scope, qn_eval(outcome.x));
    outcome.result.scaling = scaled->flags;
    outcome.result.condition = state.norm * state.inverse_norm;
    if (qi_is_singular(problem, outcome.result.condition))
        outcome.result.condition = outcome.result.error_bound = INFINITY;
    return outcome;
}
