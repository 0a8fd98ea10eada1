/* Recovers a diffusion coefficient from one picture of a plate after 1000 time steps.
 *
 * The gradient goes back through all the steps, from checkpoints. The program writes
 * diffusion_fit.png: the plate at the first guess, as fitted, and as it was seen. */
#include "example.h"

#include <math.h>

enum { SIDE = 48, STEPS = 1000 };

static void diffuse(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    (void)ctx, (void)user;
    qn_array u = in[0], k = in[1];
    out[0] = QN_EXPR(
        "u + k * (roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u)", u, k);
}

/* The steps are stable for a coefficient between 0 and 1/4, so the search is for its logit. */
static qn_array coefficient(qn_array logit)
{
    return QN_EXPR("0.25 / (1 + exp(-logit))", logit);
}

static qn_array simulate(qn_routine step, qn_array start, qn_array k)
{
    qn_array end;
    qn_routine_repeat(step, STEPS, (const qn_array[]){start, k}, &end);
    return end;
}

static void misfit(qn_context *ctx, const qn_array *in, qn_array *out, void *step)
{
    (void)ctx;
    out[0] = QN_EXPR("sum(($1 - $2)**2)", simulate(*(qn_routine *)step, in[1], coefficient(in[0])),
                     in[2]);
}

int main(void)
{
    qn_context *ctx = qn_open(NULL);
    qn_routine step = qn_compile(ctx, diffuse, 2, 1, NULL);
    qn_array x = qn_linspace(ctx, QN_F32, -1, 1, SIDE);
    qn_array start = qn_eval(QN_EXPR("float32(abs(hypot(x, x[:, None]) - 0.5) < 0.15)", x));
    qn_array seen = simulate(step, start, qn_full(ctx, QN_F32, QN_SHAPE(), 0.012));

    qn_array guess = qn_full(ctx, QN_F32, QN_SHAPE(), -1), fitted;
    const qn_minimize_options options = {.size = sizeof options, .tolerance = 1e-3};
    qn_minimize_result result = {.size = sizeof result};
    qn_minimize(qn_compile(ctx, misfit, 3, 1, &step), (const qn_array[]){guess, start, seen}, 1,
                &fitted, &options, &result);
    double k = qn_item(coefficient(fitted));
    printf("coefficient %.5f, for 0.012, after %d iterations (%s)\n", k, (int)result.iterations,
           qn_minimize_reason_name(result.reason));

    qn_array plates = QN_EXPR("concatenate(($1, $2, seen), 1).repeat(4, 0).repeat(4, 1)",
                              simulate(step, start, coefficient(guess)),
                              simulate(step, start, coefficient(fitted)), seen);
    const qn_save_options shades = {.size = sizeof shades, .low = 0, .high = 0.6};
    qn_save_with(plates, "diffusion_fit.png", &shades);
    return end_example(ctx, fabs(k / 0.012 - 1) < 0.01);
}
