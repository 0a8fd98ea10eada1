/* The gradient rule of the transform along one axis. */
#include "gradient/rules.h"
#include "topics/fft/transform.h"

/* The way back meets the axes of a transform in reverse, which would leave a strided pass last, and
 * with it the work that fuses into the result. Complex transforms along different axes commute, so
 * this one goes before those along later axes that are still pending. */
static qn_array transform_in_order(qn_array a, qi_fft_parameters p)
{
    qn_context *ctx = a.context;
    qi_node *node = qi_read(ctx, a);
    if (!node)
        return qi_no_array(ctx);
    bool is_pending_transform = node->kind == QI_NODE_CALL && node->primitive == &qi_fft_primitive;
    const qi_fft_parameters *later = is_pending_transform ? node->parameters : NULL;
    qn_array result;
    if (later && !later->real && !p.real && later->axis > p.axis && !node->user_count) {
        qn_array before = qi_wrap(ctx, qi_node_retain(qi_node_input(node, 0)));
        result = transform_in_order(before, p);
        result = ctx->status ? result : qi_fft(result, *later);
    } else {
        result = qi_fft(a, p);
    }
    qi_node_release(node);
    return result;
}

void qi_fft_vjp(qn_context *ctx, const qi_vjp *call)
{
    qi_fft_parameters p = *(const qi_fft_parameters *)call->parameters;
    (void)ctx;
    qn_array cotangent = call->cotangents[0];
    p.inverse = !p.inverse;
    if (p.real && p.inverse) {
        p.real = false;
        cotangent = qi_zero_extended(cotangent, (int)p.axis, 0, p.length);
    }
    qn_array gradient = transform_in_order(cotangent, p);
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
