/* The gradient rules of solves and of the triangular factorisations, on stacks of matrices. */
#include "gradient/rules.h"
#include "topics/factor/factor.h"

#include <quern/linalg.h>

qn_array qi_onto_lower(qn_array g)
{
    return QN_EXPR("h = g + conj(g).mT; tril(h, -1) + 0.5 * tril(triu(h))", g);
}

/* The part of `a` from `first` on along an axis, and the part before that. */
static qn_array from(qn_array a, int axis, int64_t first)
{
    return qn_slice(a, axis, first, QN_NONE, 1);
}

static qn_array until(qn_array a, int axis, int64_t end)
{
    return qn_slice(a, axis, 0, end, 1);
}

static qn_array joined(qn_array first, qn_array second, int axis)
{
    return qn_concatenate((const qn_array[]){first, second}, 2, axis);
}

/* b times the inverse of the adjoint of an upper triangle. */
static qn_array over_adjoint(qn_array b, qn_array upper)
{
    return qi_adjoint(qi_solve_triangle(upper, qi_adjoint(b), QN_MATRIX_UPPER));
}

/* The gradient for the matrix of a solve, from that for its right-hand sides. */
static qn_array matrix_gradient(const qi_vjp *call)
{
    qn_array x = call->outputs[0];
    if (call->is_masked)
        x = qi_without_unused(x, call->gradients[1], -2);
    return qn_negative(qn_matmul(call->gradients[1], qi_adjoint(x)));
}

void qi_solve_vjp(qn_context *ctx, const qi_vjp *call)
{
    qn_array adjoint = qi_adjoint(call->inputs[0]);
    if (ctx->status)
        return;
    call->gradients[1] = qi_solve_square(adjoint, call->cotangents[0]);
    call->gradients[0] = matrix_gradient(call);
}

void qi_solve_triangle_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    uint32_t flags = ((const qi_factor_options *)call->parameters)->flags;
    call->gradients[1] =
        qi_solve_triangle(call->inputs[0], call->cotangents[0], flags ^ QI_MATRIX_ADJOINT);
    qn_array g = matrix_gradient(call);
    g = flags & QN_MATRIX_TRANSPOSE ? qn_matrix_transpose(g) : g;
    g = flags & QN_MATRIX_CONJUGATE ? qi_conjugate(g) : g;
    /* A unit diagonal is no part of the input. */
    qn_array unit = qi_triangle(qn_zeros_like(g), flags);
    call->gradients[0] = qn_subtract(qi_triangle(g, flags), unit);
}

void qi_cholesky_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    qn_array u = qi_adjoint(call->outputs[0]);
    qn_array p =
        QN_EXPR("p = u @ tril($2); tril(p, -1) + 0.5 * tril(triu(p))", u, call->cotangents[0]);
    call->gradients[0] = qi_onto_lower(over_adjoint(qi_solve_triangle(u, p, QN_MATRIX_UPPER), u));
}

/* An oblong matrix has a square part, which is factorised as if it were alone. The rest of its
 * factors is the rest of the matrix divided by one of that part's triangles. */
void qi_lu_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    const uint32_t by_lower = QN_MATRIX_UNIT_DIAGONAL | QI_MATRIX_ADJOINT;
    qn_array a = call->inputs[0], given = call->cotangents[0], lu, pivots, l, u, rest = {0};
    int64_t rows = qn_dim(a, 1), columns = qn_dim(a, 2), side = qi_min(rows, columns);
    int long_axis = rows > columns ? 1 : 2;
    qi_lu(a, &lu, &pivots);
    qi_unpack_lu(until(lu, long_axis, side), &l, &u);
    qn_array g = until(given, long_axis, side);
    if (rows > columns) {
        rest = over_adjoint(from(given, 1, side), u);
        g = qn_subtract(g, qn_triu(qn_matmul(qi_adjoint(from(lu, 1, side)), rest), 0));
    } else if (rows < columns) {
        rest = qi_solve_triangle(l, from(given, 2, side), by_lower);
        g = qn_subtract(g, qn_tril(qn_matmul(rest, qi_adjoint(from(lu, 2, side))), -1));
    }
    g = QN_EXPR("tril(conj(l).mT @ tril(g, -1), -1) + triu(triu(g) @ conj(u).mT)", l, u, g);
    g = over_adjoint(qi_solve_triangle(l, g, by_lower), u);
    if (rows != columns)
        g = joined(g, rest, long_axis);
    call->gradients[0] = qi_permute_rows(g, pivots, QN_MATRIX_TRANSPOSE);
}

/* For a square r. */
static qn_array through_reduced_qr(qn_array q, qn_array r, qn_array gq, qn_array gr)
{
    return over_adjoint(QN_EXPR("m = r @ conj(triu(gr)).mT - conj(gq).mT @ q; low = tril(m, -1);"
                                "gq + q @ (low + conj(low).mT + real(tril(triu(m))))",
                                q, r, gq, gr),
                        r);
}

/* What the cotangent `g` of the last columns of a complete Q adds to that of its first ones, `q`.
 *
 * Let Z be q minus the identity, and T its square top. A product of that many Householder
 * reflections is I + Z T^-H Z^H, so the first columns decide the others. */
static qn_array through_completion(qn_array q, qn_array g)
{
    int64_t side = qn_dim(q, 2);
    qn_array z = qn_subtract(q, qi_identities(q, qn_dim(q, 1), side));
    qn_array top = until(z, 1, side), lu, pivots;
    /* T is singular where a column needed no reflection. The last columns jump there, which is
     * an error only if the loss uses them. */
    qi_lu(top, &lu, &pivots);
    top = QN_EXPR("is_kept = all($1, axis=1) | any(g != 0, axis=(1, 2));"
                  "where(is_kept[:, None, None], top, eye(top.shape[1], dtype=top.dtype))",
                  qi_sound_pivots(lu), g, top);
    qn_array w = qi_solve_square(qi_adjoint(top), qi_adjoint(from(z, 1, side)));
    qn_array k = qi_adjoint(qi_solve_square(top, qn_matmul(qi_adjoint(z), g)));
    return qn_add(qn_matmul(g, qi_adjoint(w)), joined(qn_negative(qn_matmul(w, k)), k, 1));
}

void qi_qr_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    qn_array a = call->inputs[0], q, r;
    int64_t rows = qn_dim(a, 1), columns = qn_dim(a, 2), side = qi_min(rows, columns);
    /* The same flags take the same method, and so give the same signs. */
    qi_qr(a, ((const qi_factor_options *)call->parameters)->flags, &q, &r);
    qn_array gr = qi_cotangent_or_zero(call, 0, r), gq = qi_cotangent_or_zero(call, 1, q);
    if (qn_dim(q, 2) > side) {
        qn_array of_last_columns = from(gq, 2, side);
        q = until(q, 2, side);
        r = until(r, 1, side);
        gq = until(gq, 2, side);
        gr = until(gr, 1, side);
        if (qi_has_cotangent(call, 1))
            gq = qn_add(gq, through_completion(q, of_last_columns));
    }
    if (columns == side) {
        call->gradients[0] = through_reduced_qr(q, r, gq, gr);
        return;
    }
    /* The last columns of a wide R are Q^H times those of the matrix. */
    gq = qn_add(gq, qn_matmul(from(a, 2, side), qi_adjoint(from(gr, 2, side))));
    call->gradients[0] = joined(through_reduced_qr(q, until(r, 2, side), gq, until(gr, 2, side)),
                                qn_matmul(q, from(gr, 2, side)), 2);
}
