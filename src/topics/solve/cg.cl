/* Conjugate gradients. */

enum { LENGTH = FIRST_STEP, RESIDUAL, RESIDUAL_AND_TURN, TURN };
enum { MUST_BE_DEFINITE }; /* `given` */

typedef struct state {
    common run;
    number rho, alpha, beta;
} state;

void advance(global state *s, int step, number first, number second)
{
    if (step == START) {
        s->rho = second;
    } else if (step == LENGTH) {
        if (!is_divisor(&s->run, first) || !is_divisor(&s->run, s->rho))
            return;
        number alpha = quotient(s->rho, first);
        /* The step lengths of a definite system all have one sign. */
        if (s->run.given[MUST_BE_DEFINITE] != 0 && real_part(alpha) * real_part(s->alpha) < 0)
            s->run.halt = BREAKDOWN;
        s->alpha = alpha;
    } else {
        if (step != TURN)
            record(&s->run, sqrt(real_part(second)));
        if (step != RESIDUAL) {
            number rho = step == TURN ? first : second;
            s->beta = quotient(rho, s->rho);
            s->rho = rho;
        }
    }
}

kernel void cg_residual(SOLVER_PARAMETERS, global number *restrict r,
                        global const number *restrict q)
{
    local number scratch[GROUP];
    if (s->run.halt)
        return;
    number alpha = s->alpha, square = 0;
    FOR_ITEM_SHARE(i, count) {
        number value = r[i] - times(alpha, q[i]);
        square += squared(value);
        r[i] = value;
    }
    FINISH(0, square);
}

/* Moving x here saves a pass over p. So this also runs for the iteration that halted. */
kernel void cg_direction(SOLVER_PARAMETERS, global number *restrict x, global number *restrict p,
                         global const number *restrict z)
{
    if (s->run.done != iteration)
        return;
    number alpha = s->alpha * s->run.unscale, beta = s->beta;
    FOR_ITEM_SHARE(i, count) {
        number direction = p[i];
        x[i] += times(alpha, direction);
        p[i] = z[i] + times(beta, direction);
    }
}
