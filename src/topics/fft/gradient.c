/* The gradient rule of the transform along one axis. */
#include "gradient/rules.h"
#include "topics/fft/transform.h"

void qi_fft_vjp(qn_context *ctx, const qi_vjp *call)
{
    qi_fft_parameters p = *(const qi_fft_parameters *)call->parameters;
    qn_array cotangent = call->cotangents[0];
    p.inverse = !p.inverse;
    if (p.real && p.inverse) {
        p.real = false;
        cotangent = qi_zero_extended(cotangent, (int)p.axis, 0, p.length);
    }
    qn_array gradient = ctx->status ? qi_no_array(ctx) : qi_fft(cotangent, p);
    if (p.real) {
        /* Each bin stands for its mirror image too, unless it is its own. */
        int64_t n = p.length;
        qn_array bins = qn_swapaxes(gradient, (int)p.axis, -1);
        bins = QN_EXPR("k = arange(n // 2 + 1); where((k == 0) | (2 * k == n), bins, 2 * bins)",
                       bins, n);
        gradient = qn_swapaxes(bins, (int)p.axis, -1);
    }
    call->gradients[0] = gradient;
}
