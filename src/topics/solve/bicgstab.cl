/* BiCGSTAB, preconditioned on the right so that r is the residual of the system itself. */

enum { LENGTH = FIRST_STEP, SMOOTHING, TURN };

typedef struct state {
    common run;
    number rho, alpha, omega, beta;
} state;

void advance(global state *s, int step, number first, number second)
{
    if (step == START) {
        s->rho = second;
    } else if (step == LENGTH) {
        if (is_divisor(&s->run, first))
            s->alpha = quotient(s->rho, first);
    } else if (step == SMOOTHING) {
        /* t is 0 when the first half of the iteration has solved the system. */
        s->omega = real_part(second) == 0 ? (number)0 : conjugate(first) / real_part(second);
    } else {
        real residual = sqrt(real_part(second));
        record(&s->run, residual);
        if (!s->run.halt && magnitude(first) <= EPSILON * EPSILON * residual)
            s->run.halt = BREAKDOWN;
        if (is_divisor(&s->run, s->run.halt ? from_real((real)1) : s->omega))
            s->beta = times(quotient(first, s->rho), quotient(s->alpha, s->omega));
        s->rho = first;
    }
}

kernel void bicgstab_half(SOLVER_PARAMETERS, global number *restrict r,
                          global const number *restrict v)
{
    if (s->run.halt)
        return;
    number alpha = s->alpha;
    FOR_ITEM_SHARE(i, count)
        r[i] -= times(alpha, v[i]);
}

/* Without a preconditioner, `z` is `r`. */
kernel void bicgstab_move(SOLVER_PARAMETERS, global number *restrict x, global number *r,
                          global const number *restrict y, global const number *z,
                          global const number *restrict t, global const number *restrict shadow)
{
    local number scratch[GROUP];
    if (s->run.halt)
        return;
    number alpha = s->alpha, omega = s->omega, rho = 0, square = 0;
    real unscale = s->run.unscale;
    FOR_ITEM_SHARE(i, count) {
        number value = r[i] - times(omega, t[i]);
        x[i] += unscale * (times(alpha, y[i]) + times(omega, z[i]));
        rho += conjugate_times(shadow[i], value);
        square += squared(value);
        r[i] = value;
    }
    FINISH(rho, square);
}

kernel void bicgstab_direction(SOLVER_PARAMETERS, global number *restrict p,
                               global const number *restrict r, global const number *restrict v)
{
    if (s->run.halt)
        return;
    number beta = s->beta, omega = s->omega;
    FOR_ITEM_SHARE(i, count)
        p[i] = r[i] + times(beta, p[i] - times(omega, v[i]));
}
