/* Relaxed Jacobi sweeps, which keep the best iterate and watch for divergence.
 *
 * A convergent iteration can rise by any factor first, so size proves nothing. Divergence is NaN,
 * or `patience` sweeps without a new best, over whose second half the residual has not fallen. */

enum { SWEPT = FIRST_STEP };
enum { RELAXATION, GROWTH, RISE }; /* `given`; the last two go back to the host */

typedef struct state {
    common run;
    real best, mark, last, before_last;
    int since_best, waited;
    int was_finite; /* after some sweep, so the matrix is */
} state;

void advance(global state *s, int step, number first, number second)
{
    real residual = sqrt(real_part(second));
    if (step == START) {
        s->best = s->last = s->before_last = residual;
        s->run.keep = s->run.weight;
        s->run.weight = -s->run.weight;
        return;
    }
    note(&s->run, residual);
    if (isfinite(residual)) {
        s->was_finite = true;
        s->run.given[GROWTH] = sqrt(residual / s->before_last);
        s->before_last = s->last;
        s->last = residual;
    }
    if (residual < s->best) {
        s->best = residual;
        s->since_best = s->waited = 0;
    } else {
        s->since_best++;
        s->waited++;
    }
    s->run.given[RISE] = residual / s->best;
    if (s->waited == s->run.patience / 2)
        s->mark = residual;
    if (isnan(residual))
        s->run.halt = s->was_finite ? DIVERGED : NOT_FINITE;
    else if (s->waited == s->run.patience && residual >= s->mark)
        s->run.halt = DIVERGED;
    else if (s->waited == s->run.patience)
        s->waited = 0;
}

kernel void jacobi_sweep(SOLVER_PARAMETERS, global number *restrict x, global number *restrict best,
                         global const number *restrict r, global const number *restrict inverse)
{
    if (s->run.halt)
        return;
    real weight = s->run.given[RELAXATION] * s->run.unscale;
    bool is_best = s->since_best == 0;
    FOR_ITEM_SHARE(i, count) {
        if (is_best)
            best[i] = x[i];
        x[i] += weight * times(inverse[i], r[i]);
    }
}

kernel void jacobi_go_back(SOLVER_PARAMETERS, global number *restrict x,
                           global const number *restrict best)
{
    if (s->since_best == 0)
        return;
    FOR_ITEM_SHARE(i, count)
        x[i] = best[i];
}
