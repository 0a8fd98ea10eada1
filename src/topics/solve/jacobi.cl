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

/* The product that gives the residual of one iterate also makes the next, over the one before. */
#define OWN_PARAMETERS                                                                  \
    , global number *next, global number *best, global const number *current,           \
        global const number *inverse
#define OWN_ROW_WORK                                                                    \
    {next, iteration > 0 && s->since_best == 0 ? best : 0, current, inverse,            \
     s->run.given[RELAXATION] * s->run.unscale}

typedef struct {
    global number *next, *best;
    global const number *current, *inverse;
    real weight;
} row_work;

void do_row_work(const row_work *sweep, int row, number residual)
{
    if (sweep->best)
        sweep->best[row] = sweep->next[row];
    if (sweep->next)
        sweep->next[row] =
            sweep->current[row] + sweep->weight * times(sweep->inverse[row], residual);
}

kernel void jacobi_go_back(SOLVER_PARAMETERS, global number *restrict x,
                           global const number *restrict best)
{
    if (s->since_best == 0)
        return;
    FOR_ITEM_SHARE(i, count)
        x[i] = best[i];
}
