/* The gradient rule of the matrix product. */
#include "gradient/rules.h"
#include "topics/linalg/gemm.h"

#include <quern/linalg.h>

void qi_product_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    qn_array cotangent = call->cotangents[0];
    for (int i = 0; i < 2; i++) {
        if (!call->wanted[i])
            continue;
        qn_array other = call->inputs[1 - i];
        if (call->is_masked)
            other = qi_without_unused(other, cotangent, i ? -1 : -2);
        other = qi_adjoint(other);
        call->gradients[i] = i ? qn_matmul(other, cotangent) : qn_matmul(cotangent, other);
    }
}
