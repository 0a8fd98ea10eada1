/* The gradient rules of solves and factorisations, on stacks of matrices. */
#include "gradient/rules.h"
#include "topics/factor/factor.h"

#include <quern/linalg.h>

static qn_array cotangent_or_zero(const qi_vjp *call, int i, qn_array output)
{
    return qi_is_set(call->cotangents[i]) ? call->cotangents[i] : qn_zeros_like(output);
}

/* The gradient for the lower triangle, which is all that is read of a Hermitian matrix. */
static qn_array onto_lower(qn_array g)
{
    return QN_EXPR("h = g + conj(g).mT; tril(h, -1) + 0.5 * tril(triu(h))", g);
}

void qi_solve_vjp(qn_context *ctx, const qi_vjp *call)
{
    qn_array adjoint = qi_adjoint(call->inputs[0]);
    if (ctx->status)
        return;
    call->gradients[1] = qi_solve_square(adjoint, call->cotangents[0]);
    call->gradients[0] = qn_negative(qn_matmul(call->gradients[1], qi_adjoint(call->outputs[0])));
}

void qi_solve_triangle_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    uint32_t flags = ((const qi_factor_options *)call->parameters)->flags;
    call->gradients[1] =
        qi_solve_triangle(call->inputs[0], call->cotangents[0], flags ^ QI_MATRIX_ADJOINT);
    qn_array g = qn_negative(qn_matmul(call->gradients[1], qi_adjoint(call->outputs[0])));
    g = flags & QN_MATRIX_TRANSPOSE ? qn_matrix_transpose(g) : g;
    g = flags & QN_MATRIX_CONJUGATE ? qi_conjugate(g) : g;
    /* A unit diagonal is no part of the input. */
    qn_array unit = qi_triangle(qn_zeros_like(g), flags);
    call->gradients[0] = qn_subtract(qi_triangle(g, flags), unit);
}

void qi_cholesky_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    call->gradients[0] = onto_lower(
        QN_EXPR("u = conj($1).mT; p = u @ tril($2); p = tril(p, -1) + 0.5 * tril(triu(p));"
                "solve(u, conj(solve(u, p)).mT)",
                call->outputs[0], call->cotangents[0]));
}

void qi_lu_vjp(qn_context *ctx, const qi_vjp *call)
{
    qn_array a = call->inputs[0], lu, pivots, l, u;
    if (qn_dim(a, 1) != qn_dim(a, 2) || ctx->status) {
        qi_raise(ctx, QN_ERROR_UNSUPPORTED, "lu has a gradient only for square matrices");
        return;
    }
    qi_lu(a, &lu, &pivots);
    qi_unpack_lu(lu, &l, &u);
    qn_array g =
        QN_EXPR("h = conj(l).mT; m = tril(h @ tril($3, -1), -1) + triu(triu($3) @ conj(u).mT);"
                "conj(solve(u, conj(solve(h, m)).mT)).mT",
                l, u, call->cotangents[0]);
    if (!ctx->status)
        call->gradients[0] = qi_permute_rows(g, pivots, QN_MATRIX_TRANSPOSE);
}

void qi_eigh_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    qn_array w, v;
    qi_eigh(call->inputs[0], &w, &v);
    qn_array g = QN_EXPR("v * $2[:, None, :]", v, cotangent_or_zero(call, 0, w));
    if (call->output_count > 1 && qi_is_set(call->cotangents[1]))
        g = QN_EXPR("d = w[:, None, :] - w[:, :, None]; same = eye(w.shape[1], dtype=bool);"
                    "g + v @ where(same, 0, conj(v).mT @ $4 / where(same, 1, d))",
                    g, v, w, call->cotangents[1]);
    call->gradients[0] = onto_lower(qn_matmul(g, qi_adjoint(v)));
}

void qi_svd_vjp(qn_context *ctx, const qi_vjp *call)
{
    qn_array u, s, vh, g = {0};
    for (int i = 0; i < call->output_count; i++) {
        if (qi_is_set(call->cotangents[i]) && qn_ndim(call->cotangents[i]) == 3)
            qi_raise(ctx, QN_ERROR_UNSUPPORTED,
                     "svd has a gradient only for its singular values, not for its vectors");
        g = qi_is_set(call->cotangents[i]) ? call->cotangents[i] : g;
    }
    if (ctx->status)
        return;
    qi_svd(call->inputs[0], 0, &u, &s, &vh);
    call->gradients[0] =
        QN_EXPR("k = g.shape[1]; (u[:, :, :k] * g[:, None, :]) @ vh[:, :k]", u, g, vh);
}
