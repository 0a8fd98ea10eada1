/* LSQR, by Paige and Saunders. u and v are stored without dividing by their norms beta and alpha,
 * which the next product's weights make up for.
 *
 * Damping adds rows to the matrix, whose part of u is `lower`. Rotating it away, as the paper does,
 * would damp the distance from the guess, and not x. */

enum { LOWER = FIRST_STEP, FIRST_BETA, FIRST_ALPHA, BETA, ALPHA };
enum { TOLERANCE, DAMPING, NORM_BOUND, NORM }; /* `given`; the last two are about the matrix */

typedef struct state {
    common run;
    real alpha, beta, rho_bar, phi_bar;
    real lower_square, norm_estimate;
    real keep_v, x_weight, w_weight;
} state;

real inverse(real value)
{
    return value > 0 ? 1 / value : 0;
}

void take_beta(global state *s, real square, bool is_first)
{
    s->beta = sqrt(square + s->lower_square);
    s->run.weight = inverse(s->beta);
    s->keep_v = is_first ? 0 : -s->beta / s->alpha;
    s->run.keep = s->run.given[DAMPING] > 0 ? 1 : s->keep_v;
    s->norm_estimate = is_first ? 0 : hypot(s->norm_estimate, hypot(s->alpha, s->beta));
    s->run.given[NORM] =
        fmin(fmax(s->run.given[NORM], s->norm_estimate), s->run.given[NORM_BOUND]);
}

void take_alpha(global state *s, real square, bool is_first)
{
    real alpha = s->alpha = sqrt(square), cosine = 1;
    s->run.weight = inverse(alpha);
    s->run.keep = -alpha * inverse(s->beta);
    if (!isfinite(alpha + s->beta)) {
        s->run.halt = NOT_FINITE;
    } else if (is_first) {
        s->rho_bar = alpha;
        s->phi_bar = s->beta;
    } else {
        real rho = hypot(s->rho_bar, s->beta), sine = s->beta / rho;
        cosine = s->rho_bar / rho;
        s->x_weight = cosine * s->phi_bar / rho;
        s->w_weight = -sine * alpha / rho;
        s->rho_bar = -cosine * alpha;
        s->phi_bar *= sine;
        record(&s->run, s->phi_bar);
    }
    if (!s->run.halt && alpha * fabs(cosine) <= s->run.given[TOLERANCE] * s->run.given[NORM])
        s->run.halt = REACHED_LEAST_SQUARES;
}

void advance(global state *s, int step, number first, number second)
{
    real square = real_part(second);
    if (step == START && s->run.given[DAMPING] > 0) {
        s->beta = square; /* until the lower part is known */
        s->run.weight = -s->run.weight;
    } else if (step == START || step == BETA) {
        take_beta(s, square, step == START);
    } else if (step == FIRST_BETA) {
        take_beta(s, s->beta + square, true);
    } else if (step == LOWER) {
        s->lower_square = square;
    } else {
        take_alpha(s, square, step == FIRST_ALPHA);
    }
}

/* The damping rows times v, or at the start, times x. */
kernel void lsqr_lower(SOLVER_PARAMETERS, global number *restrict lower,
                       global const number *restrict v)
{
    local number scratch[GROUP];
    if (s->run.halt)
        return;
    real weight = s->run.weight * s->run.given[DAMPING], keep = s->run.keep;
    number square = 0;
    FOR_ITEM_SHARE(i, count)
        square += squared(lower[i] = weight * v[i] + (iteration ? keep * lower[i] : (number)0));
    FINISH(0, square);
}

/* What v has beside the adjoint's product. */
kernel void lsqr_lower_adjoint(SOLVER_PARAMETERS, global number *restrict v,
                               global const number *restrict lower)
{
    if (s->run.halt)
        return;
    real weight = s->run.weight * s->run.given[DAMPING], keep = s->keep_v;
    FOR_ITEM_SHARE(i, count)
        v[i] = weight * lower[i] + (iteration ? keep * v[i] : (number)0);
}

/* This also runs for the iteration that halted. */
kernel void lsqr_move(SOLVER_PARAMETERS, global number *restrict x, global number *restrict w,
                      global const number *restrict v)
{
    if (s->run.done != iteration)
        return;
    real x_weight = s->x_weight * s->run.unscale, w_weight = s->w_weight;
    real v_weight = inverse(s->alpha);
    FOR_ITEM_SHARE(i, count) {
        number direction = iteration ? w[i] : (number)0;
        x[i] += x_weight * direction;
        w[i] = v_weight * v[i] + w_weight * direction;
    }
}
