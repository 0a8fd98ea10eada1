/* L-BFGS and Adam. */
#include "topics/minimize/minimize.h"

#include <math.h>
#include <quern/formula.h>
#include <string.h>

enum { MOST_HISTORY = 100, MOST_TRIALS = 40 };

/* Wolfe's constants, for the decrease and the curvature. */
static const double DECREASE = 1e-4, CURVATURE = 0.9;

typedef struct pair {
    qn_array step, change; /* of the vector and of the gradient */
    double product;
} pair;

static double dot(qn_array a, qn_array b)
{
    return qn_item(QN_EXPR("sum(a * b)", a, b));
}

static void release(const qi_point *point)
{
    qn_free(point->x);
    qn_free(point->gradient);
}

/* The two-loop recursion. The pairs are oldest first. */
static qn_array descent_direction(qn_array gradient, const pair *pairs, int count)
{
    qn_array q = gradient, weights[MOST_HISTORY];
    for (int i = count - 1; i >= 0; i--) {
        weights[i] = qn_eval(QN_EXPR("sum($1 * q) / $3", pairs[i].step, q, pairs[i].product));
        q = qn_eval(QN_EXPR("q - $2 * $3", q, weights[i], pairs[i].change));
    }
    if (count)
        q = QN_EXPR("q * ($2 / sum($3 * $3))", q, pairs[count - 1].product,
                    pairs[count - 1].change);
    for (int i = 0; i < count; i++)
        q = qn_eval(QN_EXPR("q + ($2 - sum($3 * q) / $4) * $5", q, weights[i], pairs[i].change,
                            pairs[i].product, pairs[i].step));
    return qn_eval(QN_EXPR("-q", q));
}

/* Doubles and halves a step until it meets Wolfe's conditions. Failing that, it gives the last one
 * that lowered the loss enough. False if none did. */
static bool search_line(qi_minimizer *m, const qi_point *from, qn_array direction, double length,
                        qi_point *found)
{
    double slope = dot(from->gradient, direction), low = 0, high = INFINITY;
    for (int trial = 0; trial < MOST_TRIALS && slope < 0; trial++) {
        qi_point at = qi_minimizer_evaluate(
            m, QN_EXPR("$1 + length * direction", from->x, length, direction));
        if (isfinite(at.largest) && at.loss <= from->loss + DECREASE * length * slope) {
            if (low > 0)
                release(found);
            *found = at;
            low = length;
            if (!(dot(at.gradient, direction) < CURVATURE * slope))
                break;
        } else {
            release(&at);
            high = length;
        }
        length = isinf(high) ? 2 * low : (low + high) / 2;
    }
    return low > 0 && !m->ctx->status;
}

static void forget_oldest(pair *pairs, int *count)
{
    qn_free(pairs[0].step);
    qn_free(pairs[0].change);
    memmove(pairs, pairs + 1, (size_t)-- * count * sizeof *pairs);
}

/* A pair without positive curvature would spoil the direction, so it is left out. */
static void remember(qn_scope scope, const qi_point *from, const qi_point *to, pair *pairs,
                     int *count)
{
    pair next = {qn_eval(QN_EXPR("$1 - $2", to->x, from->x)),
                 qn_eval(QN_EXPR("$1 - $2", to->gradient, from->gradient))};
    next.product = dot(next.step, next.change);
    if (!(next.product > 0))
        return;
    qi_scope_pass(scope, QI_HANDLE(next.step));
    qi_scope_pass(scope, QI_HANDLE(next.change));
    pairs[(*count)++] = next;
}

/* Replaces `*at` by a point of the scope, which ends. */
static void move_to(qn_scope scope, qi_point *at, const qi_point *next)
{
    if (!scope.context->status) {
        qi_scope_pass(scope, QI_HANDLE(next->x));
        qi_scope_pass(scope, QI_HANDLE(next->gradient));
        release(at);
        *at = *next;
    }
    qn_scope_end(scope);
}

qn_array qi_lbfgs(qi_minimizer *m, qi_point at)
{
    pair pairs[MOST_HISTORY + 1] = {0};
    for (int count = 0; !m->ctx->status;) {
        qn_scope scope = qn_scope_begin(m->ctx);
        qi_point next = {0};
        qn_array direction = descent_direction(at.gradient, pairs, count);
        if (!search_line(m, &at, direction, count ? 1 : 1 / at.largest, &next)) {
            qn_scope_end(scope);
            /* Rounding can keep the gradient of a large loss above the tolerance itself. */
            bool has_fallen = at.largest <= m->options.tolerance * m->first_gradient;
            m->result.reason = has_fallen ? QN_MINIMIZE_SMALL_GRADIENT : QN_MINIMIZE_NO_DESCENT;
            if (!count)
                break;
            while (count)
                forget_oldest(pairs, &count);
            continue;
        }
        remember(scope, &at, &next, pairs, &count);
        if (count > m->options.history)
            forget_oldest(pairs, &count);
        bool is_small = at.loss - next.loss <= m->options.loss_tolerance * fabs(at.loss);
        move_to(scope, &at, &next);
        if (!qi_minimizer_advance(m, &at))
            break;
        m->result.reason = QN_MINIMIZE_SMALL_DECREASE;
        if (is_small)
            break;
    }
    return at.x;
}

qn_array qi_adam(qi_minimizer *m, qi_point at)
{
    const qn_minimize_options *o = &m->options;
    qn_array mean = qn_zeros_like(at.x), square = qn_zeros_like(at.x);
    do {
        qn_scope scope = qn_scope_begin(m->ctx);
        qn_array g = at.gradient;
        qn_assign(mean, QN_EXPR("$3 * mean + (1 - $3) * g", mean, g, o->beta1));
        qn_assign(square, QN_EXPR("$3 * square + (1 - $3) * g * g", square, g, o->beta2));
        /* Both averages start from 0, and are scaled up to make good for that. */
        double t = (double)m->result.iterations + 1;
        double rate = o->learning_rate / (1 - pow(o->beta1, t)), weight = 1 - pow(o->beta2, t);
        qi_point next =
            qi_minimizer_evaluate(m, QN_EXPR("$1 - rate * mean / (sqrt(square / weight) + 1e-8)",
                                             at.x, rate, mean, square, weight));
        move_to(scope, &at, &next);
    } while (qi_minimizer_advance(m, &at));
    return at.x;
}
