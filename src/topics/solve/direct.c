/* Solves by factorising the scaled dense matrix, and judges the result as an iteration's is. */
#include "topics/solve/problem.h"

#include <quern/elementwise.h>
#include <quern/factor.h>
#include <quern/linalg.h>
#include <quern/view.h>
#include <stdlib.h>

enum {
    COPIES = 4, /* of the dense matrix, while it is scaled and factorised */
    POWER_STEPS = 4,
    MOST_REFINEMENTS = 3
};

bool qi_can_factorise(const qi_problem *problem, int64_t most_elements)
{
    const qn_context *ctx = problem->ctx;
    int64_t elements = problem->equations * problem->unknowns;
    double bytes = (double)elements * qi_types[problem->dtype].size;
    double memory = fmin((double)ctx->pool.memory_limit, (double)ctx->device.info.memory_bytes);
    return problem->system.matrix.generation && elements <= most_elements &&
           bytes <= (double)ctx->device.info.max_buffer_bytes && COPIES * bytes <= memory;
}

/* The norm of one column of a matrix with `width` columns, with its rows over `scale`, if any. */
static double column_norm(const double complex *column, int64_t height, int64_t width,
                          const double complex *scale)
{
    double norm = 0;
    for (int64_t row = 0; row < height; row++)
        norm = hypot(norm, qi_magnitude(column[row * width]) / (scale ? creal(scale[row]) : 1));
    return norm;
}

/* The largest ratio of the norms of two matrices' columns, with 0 for 0 / 0. The rows of the first
 * are divided by `scale`, unless that is empty. */
static double largest_ratio(const qi_problem *problem, qn_array above, qn_array scale,
                            qn_array below)
{
    qn_context *ctx = problem->ctx;
    int64_t width = problem->sides, height = qn_dim(above, 0), depth = qn_dim(below, 0);
    double complex *factors = scale.context ? qi_read_numbers(ctx, scale, height) : NULL;
    double complex *first = qi_read_numbers(ctx, above, height * width);
    double complex *second = qi_read_numbers(ctx, below, depth * width);
    double largest = 0;
    for (int64_t side = 0; first && second && side < width && !isnan(largest); side++) {
        double norm = column_norm(first + side, height, width, factors);
        double ratio = norm == 0 ? 0 : norm / column_norm(second + side, depth, width, NULL);
        largest = ratio <= largest ? largest : ratio;
    }
    free(factors);
    free(first);
    free(second);
    return largest;
}

/* Whether all elements are finite, and with `may_be_zero` false, none is zero. */
static bool all_are_sound(qn_context *ctx, qn_array a, bool may_be_zero)
{
    int64_t count = qn_size(a);
    double complex *numbers = qi_read_numbers(ctx, a, count);
    bool sound = numbers != NULL;
    for (int64_t i = 0; sound && i < count; i++)
        sound = isfinite(qi_magnitude(numbers[i])) && (may_be_zero || numbers[i] != 0);
    free(numbers);
    return sound;
}

/* A solution of the scaled system, and how well it fits. */
typedef struct solution {
    qn_array b, y, r; /* all scaled */
    double norm, condition;
    double scaled_residual, residual; /* relative; the second is that of the system itself */
    double backward_error;            /* ||r|| / (||A|| ||y||) */
} solution;

static void measure(const qi_problem *problem, const qi_scaled *scaled, solution *s)
{
    const qn_array unscaled = {0};
    s->r = qn_eval(qn_subtract(s->b, qn_matmul(scaled->system.matrix, s->y)));
    s->backward_error = largest_ratio(problem, s->r, unscaled, s->y) / s->norm;
    s->residual = s->scaled_residual = largest_ratio(problem, s->r, unscaled, s->b);
    if (scaled->rows.context)
        s->residual = largest_ratio(problem, s->r, scaled->rows, problem->b);
}

static bool is_rounding_error(const qi_problem *problem, const solution *s)
{
    return s->backward_error <= 8 * problem->epsilon * sqrt((double)problem->unknowns);
}

static bool meets_tolerance(const qi_problem *problem, const solution *s)
{
    return s->residual <= problem->tolerance && s->scaled_residual <= problem->tolerance;
}

/* For a system that has a solution. */
static qn_solve_reason reason_for(const qi_problem *problem, const solution *s)
{
    if (meets_tolerance(problem, s))
        return QN_SOLVE_CONVERGED;
    if (!isfinite(s->residual))
        return QN_SOLVE_NOT_FINITE;
    bool is_enough = is_rounding_error(problem, s) && problem->options.tolerance == 0;
    return is_enough ? QN_SOLVE_ROUNDING_LIMIT : QN_SOLVE_STAGNATED;
}

/* Ends the scope, and passes x out of it. */
static qi_outcome outcome_of(const qi_problem *problem, const qi_scaled *scaled, const solution *s,
                             qn_solve_method method, qn_solve_reason reason, qn_scope scope)
{
    qi_outcome outcome = qi_no_outcome(problem, method, reason);
    outcome.x = qn_eval(qi_times_scale(s->y, scaled->columns));
    if (scaled->columns.context && !all_are_sound(problem->ctx, outcome.x, true))
        qi_set_reason(&outcome, QN_SOLVE_NOT_FINITE);
    outcome.x = qn_scope_return(scope, outcome.x);
    qi_set_residual(problem, &outcome, s->residual);
    outcome.result.scaling = scaled->flags;
    outcome.result.condition = s->condition;
    /* A residual that cannot be zero adds an error that grows with the condition number squared. */
    double backward_error =
        reason == QN_SOLVE_LEAST_SQUARES
            ? problem->epsilon * s->condition * fmin(s->backward_error, s->scaled_residual)
            : s->backward_error;
    outcome.result.error_bound =
        isinf(s->condition) ? INFINITY : s->condition * (backward_error + problem->epsilon);
    return outcome;
}

static qn_array dense_matrix(const qi_problem *problem, const qi_scaled *scaled)
{
    return qn_astype(qn_todense(scaled->system.matrix), problem->dtype);
}

/* Without pivots, a matrix; with them, the LU factors of its inverse. */
typedef struct linear_map {
    qn_array matrix, pivots;
} linear_map;

static qn_array apply(linear_map map, qi_direction direction, qn_array x)
{
    if (!map.pivots.context)
        return qn_matmul(direction == QI_FORWARD ? map.matrix : qn_adjoint(map.matrix), x);
    uint32_t flags = direction == QI_FORWARD ? 0 : QN_MATRIX_TRANSPOSE | QN_MATRIX_CONJUGATE;
    return qn_lu_solve(map.matrix, map.pivots, x, flags);
}

/* A lower bound on the largest singular value, by the power method. */
static double estimate_norm(const qi_problem *problem, linear_map map)
{
    qn_array v = qi_probe_vector(problem, 0);
    double length = qn_item(qn_norm(v));
    for (int step = 0; step < POWER_STEPS && length > 0 && isfinite(length); step++) {
        v = qn_eval(qn_divide(v, qn_scalar(problem->ctx, length)));
        v = qn_eval(apply(map, step % 2 ? QI_ADJOINT : QI_FORWARD, v));
        length = qn_item(qn_norm(v));
    }
    return length;
}

/* Each step solves for the error that the residual shows. */
static void refine(const qi_problem *problem, const qi_scaled *scaled, linear_map inverse,
                   solution *s)
{
    for (int step = 0; step < MOST_REFINEMENTS && s->backward_error > 0; step++) {
        solution next = *s;
        next.y = qn_eval(qn_add(s->y, apply(inverse, QI_FORWARD, s->r)));
        measure(problem, scaled, &next);
        if (!(next.backward_error <= fmax(s->backward_error, problem->epsilon)))
            return;
        *s = next;
        if (s->backward_error <= problem->epsilon)
            return;
    }
}

static qi_outcome without_unknowns(qi_problem *problem, qn_solve_method method)
{
    bool is_zero = qi_problem_norm(problem, qn_ravel(problem->b)) == 0;
    return qi_zero_outcome(problem, method, is_zero ? QN_SOLVE_CONVERGED : QN_SOLVE_LEAST_SQUARES,
                           !is_zero);
}

qi_outcome qi_attempt_lu(qi_problem *problem, const qi_scaled *scaled)
{
    if (!problem->unknowns)
        return without_unknowns(problem, QN_METHOD_LU);
    qn_scope scope = qn_scope_begin(problem->ctx);
    linear_map inverse = {qi_no_array(problem->ctx), qi_no_array(problem->ctx)};
    qn_lu_factor(dense_matrix(problem, scaled), &inverse.matrix, &inverse.pivots);
    solution s = {qn_eval(qi_times_scale(problem->b, scaled->rows)), .condition = INFINITY};
    if (all_are_sound(problem->ctx, qn_diagonal(inverse.matrix), false)) {
        s.norm = estimate_norm(problem, (linear_map){scaled->system.matrix});
        s.condition = s.norm * estimate_norm(problem, inverse);
    }
    if (!(s.condition > 0) || qi_is_singular(problem, s.condition)) {
        qn_scope_end(scope);
        qi_outcome singular = qi_zero_outcome(problem, QN_METHOD_LU, QN_SOLVE_SINGULAR, 1);
        singular.result.condition = singular.result.error_bound = INFINITY;
        return singular;
    }
    s.condition = fmax(s.condition, 1);
    s.y = qn_eval(apply(inverse, QI_FORWARD, s.b));
    measure(problem, scaled, &s);
    refine(problem, scaled, inverse, &s);
    return outcome_of(problem, scaled, &s, QN_METHOD_LU, reason_for(problem, &s), scope);
}

/* Gives the rank. */
static int64_t fit(const qi_problem *problem, const qi_scaled *scaled, solution *s)
{
    qn_array rank = qi_no_array(problem->ctx), values = rank;
    int64_t full = qi_min(problem->equations, problem->unknowns);
    /* NumPy's default grows with the longer side, and would cut a tall float32 matrix's rank. */
    double cutoff = QI_SINGULAR_ERRORS * problem->epsilon * sqrt((double)full);
    *s = (solution){qn_eval(qi_times_scale(problem->b, scaled->rows)), rank};
    qn_lstsq(dense_matrix(problem, scaled), s->b, cutoff, &s->y, NULL, &rank, &values);
    int64_t found = qn_item_int(rank);
    s->norm = qn_item(qn_index(values, 0, 0));
    s->condition = found < full ? INFINITY : s->norm / qn_item(qn_index(values, 0, -1));
    measure(problem, scaled, s);
    return found;
}

static bool is_consistent(const qi_problem *problem, const solution *s)
{
    bool is_small = s->scaled_residual < sqrt(sqrt(problem->epsilon));
    return meets_tolerance(problem, s) || (is_small && is_rounding_error(problem, s));
}

/* Where the rank is not full, scaling changes which x is the shortest, and which residual the
 * least. So it is given up as far as the rank allows. */
static void unscale(const qi_problem *problem, int64_t rank, qi_scaled *scaled, solution *s)
{
    qi_scaled plain;
    solution other;
    qi_leave_unscaled(problem, &plain);
    if (fit(problem, &plain, &other) == rank) {
        *scaled = plain;
        *s = other;
    } else if (scaled->rows.context && !is_consistent(problem, s)) {
        scaled->system.matrix = qi_over_scale(scaled->system.matrix, scaled->rows);
        scaled->rows = plain.rows;
        scaled->flags &= ~(uint32_t)QN_SCALED_ROWS;
        fit(problem, scaled, s);
    }
    s->condition = INFINITY;
}

qi_outcome qi_attempt_lstsq(qi_problem *problem, const qi_scaled *given)
{
    if (!problem->unknowns || !problem->equations)
        return without_unknowns(problem, QN_METHOD_LSTSQ);
    qn_scope scope = qn_scope_begin(problem->ctx);
    qi_scaled scaled = *given;
    solution s;
    int64_t rank = fit(problem, &scaled, &s);
    if (isinf(s.condition) && scaled.flags)
        unscale(problem, rank, &scaled, &s);
    qn_solve_reason reason = reason_for(problem, &s);
    bool must_solve = problem->parts_are_square && problem->options.method == QN_METHOD_AUTO;
    if (rank < problem->equations && reason != QN_SOLVE_NOT_FINITE && !is_consistent(problem, &s))
        reason = must_solve ? QN_SOLVE_SINGULAR : QN_SOLVE_LEAST_SQUARES;
    return outcome_of(problem, &scaled, &s, QN_METHOD_LSTSQ, reason, scope);
}

qi_outcome qi_solve_directly(qi_problem *problem)
{
    qn_solve_method method = problem->options.method;
    if (!qi_problem_is_finite(problem))
        return qi_zero_outcome(problem, method, QN_SOLVE_NOT_FINITE, NAN);
    qi_scaled scaled;
    qi_equilibrate(problem, false, &scaled);
    return (method == QN_METHOD_LU ? qi_attempt_lu : qi_attempt_lstsq)(problem, &scaled);
}
