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

/* What the cotangents of the vectors add. The second step turns them within their span, and the
 * last moves them out of it. */
static qn_array by_singular_vectors(qn_array u, qn_array s, qn_array vh, qn_array gu, qn_array gvh)
{
    return QN_EXPR("v = conj(vh).mT; j = conj(u).mT @ gu; k = gvh @ v;"
                   "a = s[:, :, None]; b = s[:, None, :]; skew = j - conj(j).mT;"
                   "turn = (skew * b + a * (conj(k).mT - k)) / (b * b - a * a);"
                   "turn = where(eye(s.shape[1], dtype=bool), skew / (2 * a), turn);"
                   "(u @ turn + (gu - u @ j) / b) @ vh + u @ ((gvh - k @ vh) / a)",
                   u, s, vh, gu, gvh);
}

void qi_svd_vjp(qn_context *ctx, const qi_vjp *call)
{
    qn_array u, s, vh;
    qi_svd(call->inputs[0], 0, &u, &s, &vh);
    call->gradients[0] = QN_EXPR("(u * $2[:, None, :]) @ vh", u, cotangent_or_zero(call, 0, s), vh);
    if (call->output_count == 1 ||
        !(qi_is_set(call->cotangents[1]) || qi_is_set(call->cotangents[2])))
        return;
    qn_array gu = cotangent_or_zero(call, 1, u), gvh = cotangent_or_zero(call, 2, vh);
    if (qn_size(gu) != qn_size(u) || qn_size(gvh) != qn_size(vh))
        qi_raise(ctx, QN_ERROR_UNSUPPORTED,
                 "svd has no gradient for the full vectors of an oblong matrix; ask for the "
                 "reduced ones");
    call->gradients[0] = qn_add(call->gradients[0], by_singular_vectors(u, s, vh, gu, gvh));
}

void qi_qr_vjp(qn_context *ctx, const qi_vjp *call)
{
    qn_array a = call->inputs[0], q, r, given[2] = {{0}};
    /* The outputs are R and then any Q, and `given` is for Q and R. */
    for (int i = 0; i < call->output_count; i++)
        given[1 - i] = call->cotangents[i];
    int64_t columns = qn_dim(a, 2);
    bool is_reduced = qn_dim(a, 1) >= columns;
    for (int i = 0; i < 2; i++)
        is_reduced &= !qi_is_set(given[i]) || qn_dim(given[i], 2 - i) == columns;
    if (!is_reduced)
        qi_raise(
            ctx, QN_ERROR_UNSUPPORTED,
            "qr has no gradient for a wide matrix, nor for the complete factors of a tall one");
    if (ctx->status)
        return;
    qi_qr(a, 0, &q, &r);
    call->gradients[0] = QN_EXPR(
        "m = r @ conj(triu($4)).mT - conj($3).mT @ q; low = tril(m, -1);"
        "b = $3 + q @ (low + conj(low).mT + real(tril(triu(m)))); conj(solve(r, conj(b).mT)).mT",
        q, r, qi_is_set(given[0]) ? given[0] : qn_zeros_like(q),
        qi_is_set(given[1]) ? given[1] : qn_zeros_like(r));
}
