/* Recovers the phase of a light field from one blurred, partly masked picture of its far field.
 *
 * It descends along the gradient of the instrument, and writes optics_before.png and
 * optics_after.png: the estimate on the left, and the true phase on the right. */
#include <quern/quern.h>
#include <stdio.h>

enum { SIDE = 128, STEPS = 100 };

typedef struct instrument {
    qn_array light;     /* the complex field that falls on the object */
    qn_array reference; /* added in the far field, so that fringes record the phase */
    qn_array response;  /* of the detector to a point */
    qn_array mask;      /* its transmission */
} instrument;

static const qn_fft_options UNITARY = {.size = sizeof UNITARY, .norm = QN_FFT_ORTHO};

static qn_array expose(const instrument *optics, qn_array phase)
{
    qn_array near = QN_EXPR("$1 * exp(1j * phase)", optics->light, phase);
    qn_array far = qn_add(qn_fftn_with(near, &UNITARY), optics->reference);
    qn_array intensity = QN_EXPR("far.real**2 + far.imag**2", far);
    return qn_multiply(optics->mask, qn_convolve2d(intensity, optics->response, QN_CONVOLVE_SAME));
}

static qn_array distance(const instrument *optics, qn_array phase, qn_array measured)
{
    return QN_EXPR("sum(($1 - measured)**2)", expose(optics, phase), measured);
}

static void descend(const instrument *optics, qn_array phase, qn_array measured)
{
    qn_array velocity = qn_eval(qn_zeros_like(phase));
    qn_scope scope = qn_scope_begin(qn_context_of(phase));
    for (int i = 0; i < STEPS; i++) {
        qn_array watched = qn_watch(phase);
        qn_array slope = qn_stop_gradient(qn_grad(distance(optics, watched, measured), watched));
        qn_assign(velocity, QN_EXPR("0.8 * velocity - 0.01 * slope", velocity, slope));
        qn_assign(phase, qn_add(phase, velocity));
        qn_scope_reset(scope);
    }
    qn_scope_end(scope);
}

static void save_beside(qn_array phase, qn_array truth, const char *path)
{
    const qn_save_options shades = {.size = sizeof shades, .low = -1.2, .high = 1.2};
    qn_array both = QN_EXPR("concatenate((phase, truth), 1)", phase, truth);
    qn_context *ctx = qn_context_of(both);
    if (!qn_error(ctx) && qn_save_with(both, path, &shades) == QN_ERROR_UNSUPPORTED) {
        printf("skipped %s: %s\n", path, qn_error_message(ctx));
        qn_error_clear(ctx);
    }
}

int main(void)
{
    qn_context *ctx = qn_open(NULL);
    /* The reference is the far field of a point at the corner. The object lies clear of its own
     * mirror image about that point, which an intensity cannot tell from it. */
    qn_array x = qn_linspace_open(ctx, QN_F32, -1.4, 4.2, SIDE);
    qn_array aperture = qn_eval(QN_EXPR("float32(x**2 + x[:, None]**2 < 1)", x));
    qn_array truth = qn_eval(QN_EXPR("aperture * sin(4 * x) * cos(3 * x[:, None])", aperture, x));
    qn_array diffuser = qn_uniform(ctx, QN_F32, QN_SHAPE(SIDE, SIDE), qn_philox(1, 0));
    const float response[] = {0.01F, 0.05F, 0.02F, 0.06F, 0.7F, 0.08F, 0.02F, 0.05F, 0.01F};
    const instrument optics = {
        .light = qn_eval(QN_EXPR("aperture * exp(2j * pi * diffuser)", aperture, diffuser)),
        .reference = qn_scalar_complex(ctx, 2.4, 1.8),
        .response = qn_from_host(ctx, QN_F32, QN_SHAPE(3, 3), response, sizeof response),
        .mask = qn_eval(QN_EXPR("float32(abs(x - 1.4) > 0.2) * (0.8 + x[:, None] / 20)", x))};
    qn_array measured = qn_eval(expose(&optics, truth));

    qn_array phase = qn_eval(qn_zeros_like(truth));
    double before = qn_item(distance(&optics, phase, measured));
    save_beside(phase, truth, "optics_before.png");
    descend(&optics, phase, measured);
    double after = qn_item(distance(&optics, phase, measured));
    double error = qn_item(QN_EXPR("max(abs(phase - truth))", phase, truth));
    printf("squared distance %.3g before, %.3g after %d steps; the phase is within %.2g rad\n",
           before, after, STEPS, error);
    save_beside(phase, truth, "optics_after.png");

    bool right = after < 1e-4 * before && error < 0.01;
    return qn_close(ctx) != QN_OK || !right;
}
