/* Least squares, the pseudoinverse and the rank, from the singular value decomposition. */
#include "topics/factor/factor.h"

#include "array/elementwise.h"

#include <math.h>

static double resolve_tolerance(qn_array a, double rtol)
{
    if (isnan(rtol))
        qi_raise(a.context, QN_ERROR_ARGUMENT, "the tolerance is NaN");
    if (rtol >= 0)
        return rtol;
    return qi_epsilon(qn_dtype_of(a)) * (double)qi_max(qn_dim(a, 1), qn_dim(a, 2));
}

/* Which of the singular values count. */
static qn_array significant(qn_array s, double rtol)
{
    return qn_greater(s, qi_times(qn_slice(s, 1, 0, 1, 1), rtol));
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
    qn_array counts = significant(s, resolve_tolerance(call.a, rtol));
    qn_array first = apply_inverse(u, s, vh, counts, call.b);
    /* The decomposition's error goes by the largest column. Solving once more for the residual wins
     * back the digits that this costs where the columns are of unlike scale. */
    qn_array left_over = qn_subtract(call.b, qn_matmul(call.a, first));
    qn_array solution = qn_add(first, apply_inverse(u, s, vh, counts, left_over));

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

qn_array qn_pinv(qn_array a, double rtol)
{
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ANY_SHAPE))
        return qi_no_array(a.context);
    qn_array u, s, vh;
    qi_svd(call.a, 0, &u, &s, &vh);
    qn_array counts = significant(s, resolve_tolerance(call.a, rtol));
    qn_array inverse = qn_matmul(qi_adjoint(divide_rows(vh, s, counts)), qi_adjoint(u));
    return qi_end(&call.compound, qi_unstack(&call, inverse));
}

qn_array qn_matrix_rank(qn_array a, double rtol)
{
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ANY_SHAPE))
        return qi_no_array(a.context);
    qn_array s;
    qi_svd(call.a, 0, NULL, &s, NULL);
    qn_array counts = significant(s, resolve_tolerance(call.a, rtol));
    return qi_end(&call.compound, qi_unstack(&call, qn_count_nonzero_axes(counts, QN_AXES(1))));
}
