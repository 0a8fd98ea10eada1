/* The heat equation on a square plate with cold edges: many small explicit steps as a routine, and
 * a few long implicit ones by CG on a sparse matrix. Both must match the exact solution. */
#include <quern/quern.h>
#include <stdio.h>

enum { SIDE = 127, EXPLICIT_STEPS = 1000, IMPLICIT_STEPS = 25 };

static const double DURATION = 200; /* in units of the grid's spacing, squared */

/* Two modes, each of which fades at its own rate. The grid includes the edges. */
static qn_array exact(qn_context *ctx, double t)
{
    int n = SIDE + 1;
    return QN_EXPR("k = pi / n; x = k * arange(n + 1, dtype=float32); y = x[:, None];"
                   "exp(-2 * k**2 * t) * sin(x) * sin(y)"
                   " + exp(-13 * k**2 * t) * sin(3 * x) * sin(2 * y)",
                   ctx, n, t);
}

static void explicit_step(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    (void)ctx, (void)user;
    qn_array u = in[0], dt = in[1];
    out[0] =
        QN_EXPR("u[1:-1, 1:-1] += dt * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]"
                " - 4 * u[1:-1, 1:-1])",
                u, dt);
}

/* The step is traced once. Each output is the next step's first input. */
static qn_array by_slices(qn_array start)
{
    qn_context *ctx = qn_context_of(start);
    qn_array dt = qn_scalar(ctx, DURATION / EXPLICIT_STEPS); /* stable up to 1/4 */
    qn_array in[] = {start, dt}, u;
    qn_routine_repeat(qn_compile(ctx, explicit_step, 2, 1, NULL), EXPLICIT_STEPS, in, &u);
    return QN_EXPR("u[1:-1, 1:-1]", u);
}

/* Crank and Nicolson's step, (I + h L) next = (I - h L) u, is stable for any length. */
static qn_array by_cg(qn_array start)
{
    qn_context *ctx = qn_context_of(start);
    int n = SIDE;
    double h = DURATION / IMPLICIT_STEPS / 2;
    qn_array A = QN_EXPR("T = diags([-1, 2, -1], [-1, 0, 1], shape=(n, n), dtype=float32);"
                         "I = eye_array(n, dtype=float32);"
                         "kron(I, I) + h * (kron(T, I) + kron(I, T))",
                         ctx, n, h);
    qn_array u = QN_EXPR("copy(ravel(start[1:-1, 1:-1]))", start);
    int64_t iterations = 0;
    qn_scope step = qn_scope_begin(ctx);
    for (int i = 0; i < IMPLICIT_STEPS; i++) {
        qn_scope_reset(step);
        qn_solve_options options = {sizeof options, QN_METHOD_CG, .guess = u};
        qn_solve_result result = {sizeof result};
        qn_assign(u, qn_solve(A, QN_EXPR("2 * u - A @ u", A, u), &options, &result));
        if (!result.converged)
            qn_error_raise(ctx, QN_ERROR_ARGUMENT, qn_solve_reason_name(result.reason));
        iterations += result.iterations;
    }
    qn_scope_end(step);
    printf("%d implicit steps took %lld iterations of CG\n", IMPLICIT_STEPS, (long long)iterations);
    return qn_reshape(u, QN_SHAPE(n, n));
}

/* Red for hot and blue for cold, from left to right: the start, and the two results. */
static void draw(qn_array start, qn_array sliced, qn_array solved, const char *path)
{
    qn_context *ctx = qn_context_of(start);
    qn_array picture =
        QN_EXPR("u = concatenate([start[1:-1, 1:-1], sliced, solved], axis=1)[:, :, None];"
                "tint = array([1.5, 0.5, -1], float32); base = array([0.1, 0, 0.3], float32);"
                "astype(255 * clip(base + u * tint, 0, 1), uint8)",
                start, sliced, solved);
    if (qn_error(ctx) == QN_OK && qn_save(picture, path) == QN_ERROR_UNSUPPORTED) {
        printf("no picture: %s\n", qn_error_message(ctx));
        qn_error_clear(ctx);
    }
}

int main(int argc, char **argv)
{
    qn_context *ctx = qn_open(NULL);
    qn_array start = exact(ctx, 0), truth = exact(ctx, DURATION);
    qn_array results[] = {by_slices(start), by_cg(start)};
    bool accurate = true;
    for (int i = 0; i < 2; i++) {
        double error = qn_item(QN_EXPR("max(abs($2 - truth[1:-1, 1:-1]))", truth, results[i]));
        printf("largest error by %s: %.1e\n", i ? "CG" : "slices", error);
        accurate = accurate && error < 1e-3;
    }
    draw(start, results[0], results[1], argc > 1 ? argv[1] : "heat.png");
    return qn_close(ctx) != QN_OK || !accurate;
}
