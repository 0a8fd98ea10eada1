/* The gradient rule of the scatter. */
#include "gradient/rules.h"
#include "topics/index/scatter.h"

void qi_scatter_vjp(qn_context *ctx, const qi_vjp *call)
{
    const qi_scatter_parameters *p = call->parameters;
    qn_array g = call->cotangents[0], places = call->inputs[1], values = call->inputs[2];
    call->gradients[0] = p->op == QI_SCATTER_PUT && call->wanted[0]
                             ? qi_scattered(g, places, qn_zeros_like(values), QI_SCATTER_PUT)
                             : g;
    if (!call->wanted[2])
        return;
    if (qi_is_complex(qn_dtype_of(g)) && !qi_is_complex(qn_dtype_of(values)))
        g = QN_EXPR("stack((g.real, g.imag), -1)", g);
    qn_array counts = QN_EXPR("places >= 0", places), at = QN_EXPR("maximum(places, 0)", places);
    if (p->op == QI_SCATTER_PUT) {
        /* Only the last value at a position is seen. */
        qn_array order = QN_EXPR("arange(places.size).reshape(places.shape)", places);
        qn_array last = qn_zeros(ctx, qn_dtype_of(order), QN_SHAPE(qn_size(g)));
        last = qi_scattered(last, places, order, QI_SCATTER_PUT);
        counts = QN_EXPR("counts & (last[at] == order)", counts, last, at, order);
    }
    call->gradients[2] = QN_EXPR("where(counts, ravel(g)[at], 0)", counts, g, at);
}
