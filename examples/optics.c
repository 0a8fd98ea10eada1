/* Recovers the phase of a light field from one blurred, partly masked picture of its far field.
 *
 * The gradient goes back through the adjoint of each step of the instrument. The program checks it
 * by finite differences, descends along it, and writes optics_before.png and optics_after.png: the
 * estimate on the left, and the true phase on the right. */
#include <math.h>
#include <quern/quern.h>
#include <stdio.h>

enum { SIDE = 128, STEPS = 100 };

typedef struct instrument {
    qn_array light;     /* the complex field that falls on the object */
    qn_array reference; /* added in the far field, so that fringes record the phase */
    qn_array response;  /* of the detector to a point */
    qn_array mask;      /* its transmission */
} instrument;

/* The stages that the way back needs. */
typedef struct exposure {
    qn_array near, far, image;
} exposure;

/* With this scaling the inverse transform is the adjoint. */
static const qn_fft_options UNITARY = {.size = sizeof UNITARY, .norm = QN_FFT_ORTHO};

static exposure expose(const instrument *optics, qn_array phase)
{
    qn_array near = QN_EXPR("$1 * exp(1j * phase)", optics->light, phase);
    qn_array far = qn_add(qn_fftn_with(near, &UNITARY), optics->reference);
    qn_array intensity = QN_EXPR("far.real**2 + far.imag**2", far);
    qn_array blurred = qn_convolve2d(intensity, optics->response, QN_CONVOLVE_SAME);
    return (exposure){near, far, qn_multiply(optics->mask, blurred)};
}

static double distance(const instrument *optics, qn_array phase, qn_array measured)
{
    return qn_item(QN_EXPR("sum(($1 - measured)**2)", expose(optics, phase).image, measured));
}

/* The steps of expose() from last to first. */
static qn_array gradient(const instrument *optics, qn_array phase, qn_array measured)
{
    exposure seen = expose(optics, phase);
    qn_array by_blurred = QN_EXPR("2 * $1 * ($2 - measured)", optics->mask, seen.image, measured);
    qn_array by_intensity = qn_correlate2d(by_blurred, optics->response, QN_CONVOLVE_SAME);
    qn_array by_far = QN_EXPR("2 * by_intensity * $2", by_intensity, seen.far);
    qn_array by_near = qn_ifftn_with(by_far, &UNITARY);
    return QN_EXPR("imag(by_near * conj($2))", by_near, seen.near);
}

/* The relative gap between the gradient and a central difference, along one direction. */
static double check_gradient(const instrument *optics, qn_array phase, qn_array measured,
                             qn_array direction)
{
    double step = 0.01, ends[2];
    for (int i = 0; i < 2; i++) {
        double along = i ? step : -step;
        qn_array moved = qn_eval(QN_EXPR("phase + along * direction", phase, along, direction));
        ends[i] = distance(optics, moved, measured);
    }
    double slope = qn_item(qn_vdot(qn_eval(gradient(optics, phase, measured)), direction));
    printf("slope by the adjoint %.2f, by differences %.2f\n", slope,
           (ends[1] - ends[0]) / (2 * step));
    return fabs((ends[1] - ends[0]) / (2 * step) / slope - 1);
}

static void descend(const instrument *optics, qn_array phase, qn_array measured)
{
    qn_array velocity = qn_eval(qn_zeros_like(phase));
    qn_scope scope = qn_scope_begin(qn_context_of(phase));
    for (int i = 0; i < STEPS; i++) {
        qn_array slope = gradient(optics, phase, measured);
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
    qn_array measured = qn_eval(expose(&optics, truth).image);

    qn_array phase = qn_eval(qn_zeros_like(truth));
    double gap = check_gradient(&optics, phase, measured, truth);
    double before = distance(&optics, phase, measured);
    save_beside(phase, truth, "optics_before.png");
    descend(&optics, phase, measured);
    double after = distance(&optics, phase, measured);
    double error = qn_item(QN_EXPR("max(abs(phase - truth))", phase, truth));
    printf("squared distance %.3g before, %.3g after %d steps; the phase is within %.2g rad\n",
           before, after, STEPS, error);
    save_beside(phase, truth, "optics_after.png");

    bool right = gap < 0.01 && after < 1e-4 * before && error < 0.01;
    return qn_close(ctx) != QN_OK || !right;
}
