/* Least squares, the pseudoinverse and the rank, from the singular value decomposition. */
#include "array/elementwise.h"
#include "gradient/rules.h"
#include "topics/common/kernels.h"
#include "topics/factor/factor.h"

#include <math.h>

static qn_array one_tolerance(qn_array a, double rtol)
{
    if (isnan(rtol))
        qi_raise(a.context, QN_ERROR_ARGUMENT, "the tolerance is NaN");
    if (rtol < 0)
        rtol = qi_epsilon(qn_dtype_of(a)) * (double)qi_max(qn_dim(a, 1), qn_dim(a, 2));
    return qn_scalar(a.context, rtol);
}

/* A column with the tolerance of each matrix of the stack. */
static qn_array each_tolerance(const qi_matrix_call *call, qn_array rtols)
{
    if (qi_is_complex(qn_dtype_of(rtols)))
        qi_raise(call->ctx, QN_ERROR_TYPE, "the tolerances must be real");
    return qn_reshape(qn_broadcast_to(rtols, call->batch), QN_SHAPE(qn_dim(call->a, 0), 1));
}

/* Which of the singular values count. */
static qn_array significant(qn_array s, qn_array rtol)
{
    return qn_greater(s, qn_multiply(qn_slice(s, 1, 0, 1, 1), rtol));
}

/* Divides row i of `a` by s[i], or makes it 0 where that does not count. */
static qn_array divide_rows(qn_array a, qn_array s, qn_array counts)
{
    qn_context *ctx = a.context;
    qn_array divisors = qn_expand_dims(qn_where(counts, s, qn_scalar(ctx, 1)), -1);
    return qn_where(qn_expand_dims(counts, -1), qn_divide(a, divisors), qn_scalar(ctx, 0));
}

static qn_array apply_inverse(qn_array u, qn_array s, qn_array vh, qn_array counts, qn_array b)
{
    return qn_matmul(qi_adjoint(vh), divide_rows(qn_matmul(qi_adjoint(u), b), s, counts));
}

/* The inputs of PSEUDOINVERSE. Without right-hand sides, they are the identity. */
enum { RESULT, MATRIX, COUNTS, SIDES };

/* The rule of svd divides by the gaps between singular values, but the pseudoinverse is smooth
 * where they repeat. Its derivative has the divided differences of f, the reciprocal or 0. */
static void pseudoinverse_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    qn_array u, s, vh, g = call->cotangents[0];
    qi_svd(call->inputs[MATRIX], 0, &u, &s, &vh);
    qn_array counts = call->inputs[COUNTS];
    qn_array f = QN_EXPR("where(counts, 1 / where(counts, s, 1), 0)", counts, s);
    /* This is the cotangent of the pseudoinverse's adjoint, which has the shape of the matrix. */
    qn_array h = qi_adjoint(g);
    if (call->input_count > SIDES) {
        h = qn_matmul(call->inputs[SIDES], h);
        call->gradients[SIDES] = qn_matmul(u, divide_rows(qn_matmul(vh, g), s, counts));
    }
    qn_array m = qn_matmul(qn_matmul(qi_adjoint(u), h), qi_adjoint(vh));
    qn_array gradient =
        QN_EXPR("a = s[:, :, None]; fa = f[:, :, None]; b = a.mT; fb = fa.mT;"
                "is_mixed = counts[:, :, None] != counts[:, None, :];"
                "even = where(is_mixed, (fa - fb) / where(is_mixed, a - b, 1), -fa * fb);"
                "odd = (fa + fb) / where(a + b > 0, a + b, 1);"
                "u @ ((even * (m + conj(m).mT) + odd * (m - conj(m).mT)) / 2) @ vh",
                u, s, vh, f, counts, m);
    /* The vectors on the longer side can also leave their span. */
    if (qn_dim(h, 1) > qn_dim(h, 2))
        gradient = QN_EXPR("gradient + ((h @ conj(vh).mT - u @ m) * (f * f)[:, None, :]) @ vh",
                           gradient, h, u, vh, m, f);
    else if (qn_dim(h, 1) < qn_dim(h, 2))
        gradient = QN_EXPR("gradient + u @ ((f * f)[:, :, None] * (conj(u).mT @ h - m @ vh))",
                           gradient, h, u, vh, m, f);
    call->gradients[MATRIX] = gradient;
}

static void pass_result(qn_context *ctx, const void *parameters, const qn_array *inputs,
                        qn_array *outputs)
{
    (void)ctx;
    (void)parameters;
    outputs[0] = inputs[RESULT];
}

/* Gives `result`, which is the pseudoinverse of `a` times any `b`, the rule above. */
static qn_array with_own_rule(qn_array result, qn_array a, const qn_array *b, qn_array counts)
{
    static const qi_primitive PSEUDOINVERSE = {"pinv", QI_FUSION_OPAQUE, .body = pass_result,
                                               .vjp = pseudoinverse_vjp};
    if (!qi_is_watched(a) || !qn_size(a))
        return result;
    const qn_array inputs[] = {qn_stop_gradient(result), a, counts, b ? *b : a};
    return qi_apply_for_one(&PSEUDOINVERSE, NULL, 0, inputs, SIDES + (b != NULL),
                            (qi_spec){qn_dtype_of(result), qn_shape_of(result)});
}

qn_status qn_lstsq(qn_array a, qn_array b, double rtol, qn_array *x, qn_array *residuals,
                   qn_array *rank, qn_array *singular_values)
{
    qn_array *const targets[] = {x, residuals, rank, singular_values};
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ANY_SHAPE))
        return qi_end_several(a.context, NULL, NULL, targets, 4);
    qi_take_sides(&call, b);
    qn_array u, s, vh;
    qi_svd(call.a, 0, &u, &s, &vh);
    qn_array counts = significant(s, one_tolerance(call.a, rtol));
    qn_array first = apply_inverse(u, s, vh, counts, call.b);
    /* The decomposition's error goes by the largest column. Solving once more for the residual wins
     * back the digits that this costs where the columns are of unlike scale. */
    qn_array left_over = qn_subtract(call.b, qn_matmul(call.a, first));
    qn_array solution = qn_add(first, apply_inverse(u, s, vh, counts, left_over));
    solution = with_own_rule(solution, call.a, &call.b, counts);

    qn_array results[] = {qi_unstack_solution(&call, solution), qi_no_array(call.ctx),
                          qi_unstack(&call, qn_count_nonzero_axes(counts, QN_AXES(1))),
                          qi_unstack(&call, s)};
    if (residuals) {
        qn_array squares = qi_abs_squared(qn_subtract(call.b, qn_matmul(call.a, solution)));
        qn_array sums = qi_unstack_solution(&call, qn_sum_axes(squares, qn_keepdims(QN_AXES(1))));
        results[1] = call.is_vector ? sums : qn_index(sums, -2, 0);
    }
    return qi_end_several(call.ctx, &call.compound, results, targets, 4);
}

static qn_array end_with_pseudoinverse(qi_matrix_call *call, qn_array rtol)
{
    qn_array u, s, vh;
    qi_svd(call->a, 0, &u, &s, &vh);
    qn_array counts = significant(s, rtol);
    qn_array inverse = qn_matmul(qi_adjoint(divide_rows(vh, s, counts)), qi_adjoint(u));
    return qi_end(&call->compound, qi_unstack(call, with_own_rule(inverse, call->a, NULL, counts)));
}

static qn_array end_with_rank(qi_matrix_call *call, qn_array rtol)
{
    qn_array s;
    qi_svd(call->a, 0, NULL, &s, NULL);
    qn_array rank = qn_count_nonzero_axes(significant(s, rtol), QN_AXES(1));
    return qi_end(&call->compound, qi_unstack(call, rank));
}

qn_array qn_pinv(qn_array a, double rtol)
{
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ANY_SHAPE))
        return qi_no_array(a.context);
    return end_with_pseudoinverse(&call, one_tolerance(call.a, rtol));
}

qn_array qn_pinv_each(qn_array a, qn_array rtols)
{
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ANY_SHAPE))
        return qi_no_array(a.context);
    return end_with_pseudoinverse(&call, each_tolerance(&call, rtols));
}

qn_array qn_matrix_rank(qn_array a, double rtol)
{
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ANY_SHAPE))
        return qi_no_array(a.context);
    return end_with_rank(&call, one_tolerance(call.a, rtol));
}

qn_array qn_matrix_rank_each(qn_array a, qn_array rtols)
{
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ANY_SHAPE))
        return qi_no_array(a.context);
    return end_with_rank(&call, each_tolerance(&call, rtols));
}
