/* The gradient rules of eigenvalues and singular values, on stacks of matrices. */
#include "gradient/rules.h"
#include "topics/common/kernels.h"
#include "topics/factor/factor.h"

#include <math.h>
#include <quern/linalg.h>

/* A quotient in which 0 / 0 is 0. So values may repeat or vanish, as long as the loss does not use
 * their vectors. */
static qn_array quotient(qn_array above, qn_array below)
{
    return qi_guarded(qn_divide(above, below), above);
}

/* m[i, j] / (w[j] - w[i]), and 0 on the diagonal. */
static qn_array over_gaps(qn_array m, qn_array w)
{
    qn_array same = QN_EXPR("eye(w.shape[1], dtype=bool)", w);
    return quotient(QN_EXPR("where(same, 0, m)", same, m),
                    QN_EXPR("where(same, 1, w[:, None, :] - w[:, :, None])", same, w));
}

void qi_eigh_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    qn_array w, v;
    qi_eigh(call->inputs[0], &w, &v);
    qn_array g = QN_EXPR("v * $2[:, None, :]", v, qi_cotangent_or_zero(call, 0, w));
    if (qi_has_cotangent(call, 1))
        g = qn_add(g, qn_matmul(v, over_gaps(qn_matmul(qi_adjoint(v), call->cotangents[1]), w)));
    call->gradients[0] = qi_onto_lower(qn_matmul(g, qi_adjoint(v)));
}

/* LAPACK gives each eigenvector the length 1, and makes its largest element real. This takes the
 * cotangent `g` back through both steps. */
static qn_array before_normalising(qn_array v, qn_array g)
{
    return QN_EXPR("s = sum(conj(v) * g, axis=1, keepdims=True);"
                   "place = argmax(where(v.imag == 0, abs(v.real), 0), axis=1, keepdims=True);"
                   "is_largest = arange(v.shape[1])[:, None] == place;"
                   "turn = s.imag / where(is_largest, v.real, 1);"
                   "g - v * s.real - 1j * where(is_largest, turn, 0)",
                   v, g);
}

void qi_eig_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    qn_array w, v;
    qi_eig(call->inputs[0], &w, &v);
    qn_array gw = qi_cotangent_or_zero(call, 0, w);
    /* LAPACK may find the values in another order when it is asked for no vectors. */
    if (call->output_count == 1)
        gw = QN_EXPR("take_along_axis(gw, argmin(abs(w[:, :, None] - $3[:, None, :]), axis=2), 1)",
                     gw, w, call->outputs[0]);
    qn_array adjoint = qi_adjoint(v), g = QN_EXPR("gw[:, :, None] * adjoint", gw, adjoint);
    if (qi_has_cotangent(call, 1)) {
        qn_array m = qn_matmul(adjoint, before_normalising(v, call->cotangents[1]));
        g = qn_add(g, qn_matmul(over_gaps(m, qn_conj(w)), adjoint));
    }
    call->gradients[0] = qi_solve_square(adjoint, g);
}

/* What the cotangents of the vectors add, by turning them within their span and by moving the left
 * ones out of it. The matrix is no wider than tall, so the right ones span everything. */
static qn_array by_singular_vectors(qn_array u, qn_array s, qn_array vh, qn_array gu, qn_array gvh)
{
    qn_array j = qn_matmul(qi_adjoint(u), gu), k = qn_matmul(gvh, qi_adjoint(vh));
    qn_array a = qn_expand_dims(s, 2), b = qn_expand_dims(s, 1);
    qn_array same = QN_EXPR("eye(s.shape[1], dtype=bool)", s);
    qn_array turn = quotient(
        QN_EXPR("skew = j - conj(j).mT; where(same, skew, skew * b + a * (conj(k).mT - k))", same,
                j, k, a, b),
        QN_EXPR("where(same, 2 * a, (b - a) * (b + a))", same, a, b));
    qn_array g = qn_matmul(u, turn);
    if (qn_dim(u, 1) > qn_dim(u, 2))
        g = qn_add(g, quotient(qn_subtract(gu, qn_matmul(u, j)), b));
    return qn_matmul(g, vh);
}

/* What the cotangent `g` of the last columns of a full U adds to that of its first ones. The last
 * are any basis of what the first leave, so the loss must not change when they turn in that space.
 */
static qn_array through_null_space(qn_array first, qn_array last, qn_array g)
{
    double tolerance = sqrt(qi_epsilon(qn_dtype_of(g)));
    qn_array is_indifferent =
        QN_EXPR("m = conj(last).mT @ g; slope = amax(abs(m - conj(m).mT), (1, 2), keepdims=True);"
                "~(slope > tolerance * amax(abs(g), (1, 2), keepdims=True))",
                last, g, tolerance);
    return qi_checked(QN_EXPR("-(last @ (conj(g).mT @ first))", first, last, g), is_indifferent,
                      QI_FAULT_NULL_SPACE);
}

void qi_svd_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    qn_array all, s, vh;
    /* The same flags take the same method, and so give the same signs. */
    qi_svd(call->inputs[0], ((const qi_factor_options *)call->parameters)->flags, &all, &s, &vh);
    int64_t side = qn_dim(s, 1);
    qn_array u = qn_slice(all, 2, 0, side, 1), gs = qi_cotangent_or_zero(call, 0, s);
    call->gradients[0] = QN_EXPR("(u * gs[:, None, :]) @ vh", u, gs, vh);
    if (!qi_has_cotangent(call, 1) && !qi_has_cotangent(call, 2))
        return;
    qn_array given = qi_cotangent_or_zero(call, 1, all), gu = qn_slice(given, 2, 0, side, 1);
    if (qi_has_cotangent(call, 1) && qn_dim(all, 2) > side)
        gu = qn_add(gu, through_null_space(u, qn_slice(all, 2, side, QN_NONE, 1),
                                           qn_slice(given, 2, side, QN_NONE, 1)));
    qn_array by_vectors = by_singular_vectors(u, s, vh, gu, qi_cotangent_or_zero(call, 2, vh));
    call->gradients[0] = qn_add(call->gradients[0], by_vectors);
}
