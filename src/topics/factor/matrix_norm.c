/* Matrix norms and condition numbers. */
#include "topics/factor/factor.h"

#include <math.h>

/* The largest or the smallest along the last axis. The largest of none is 0. */
static qn_array extreme(qn_array sizes, bool is_largest)
{
    if (!is_largest)
        return qn_min_axes(sizes, QN_AXES(-1));
    return (qn_dim(sizes, -1) ? qn_max_axes : qn_sum_axes)(sizes, QN_AXES(-1));
}

static qn_array norm_of(qn_array a, qn_norm_order order)
{
    switch (order) {
    case QN_NORM_FROBENIUS:
        return qn_norm_axes(a, QN_AXES(-2, -1), 2);
    case QN_NORM_NUCLEAR:
        return qn_sum_axes(qn_svdvals(a), QN_AXES(-1));
    case QN_NORM_2:
    case QN_NORM_MINUS_2:
        return extreme(qn_svdvals(a), order == QN_NORM_2);
    case QN_NORM_1:
    case QN_NORM_MINUS_1:
        return extreme(qn_norm_axes(a, QN_AXES(-2), 1), order == QN_NORM_1);
    case QN_NORM_INF:
    case QN_NORM_MINUS_INF:
        return extreme(qn_norm_axes(a, QN_AXES(-1), 1), order == QN_NORM_INF);
    }
    qi_raise(a.context, QN_ERROR_ARGUMENT, "%d is no qn_norm_order", (int)order);
    return qi_no_array(a.context);
}

qn_array qn_matrix_norm(qn_array a, qn_norm_order order)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (qi_array_get(ctx, a) && qn_ndim(a) < 2)
        qi_raise(ctx, QN_ERROR_SHAPE, "a matrix norm needs two axes or more, not %d", qn_ndim(a));
    return qi_end(&call, norm_of(a, order));
}

static qn_array ratio_of_singular_values(qn_array a, qn_norm_order order)
{
    qn_context *ctx = a.context;
    qn_array s = qn_svdvals(a);
    qn_array largest = qn_index(s, 1, 0), smallest = qn_index(s, 1, -1);
    qn_array ratio =
        order == QN_NORM_2 ? qn_divide(largest, smallest) : qn_divide(smallest, largest);
    return qn_where(qn_equal(largest, qn_scalar(ctx, 0)), qn_scalar(ctx, INFINITY), ratio);
}

/* The identity stands in for the factors of a singular matrix, so that the solve reports none. */
static qn_array product_of_norms(qn_array a, qn_norm_order order)
{
    qn_context *ctx = a.context;
    qn_array lu, pivots, identities = qi_identities(a, qn_dim(a, 1), qn_dim(a, 1));
    qi_lu(a, &lu, &pivots);
    qn_array is_regular = qn_all_axes(qi_diagonals(lu), QN_AXES(1));
    lu = qn_where(qn_reshape(is_regular, QN_SHAPE(qn_dim(a, 0), 1, 1)), lu, identities);
    qn_array inverse = qi_solve_by_lu(lu, pivots, identities, QI_MATRIX_TRUSTED);
    /* An inverse that overflowed stands for a singular matrix too. */
    is_regular = qn_logical_and(is_regular, qn_all_axes(qn_isfinite(inverse), QN_AXES(1, 2)));
    inverse = qn_where(qn_isfinite(inverse), inverse, qn_scalar(ctx, 0));
    qn_array product = qn_multiply(norm_of(a, order), norm_of(inverse, order));
    return qn_where(is_regular, product, qn_scalar(ctx, INFINITY));
}

qn_array qn_cond(qn_array a, qn_norm_order order)
{
    bool is_spectral = order == QN_NORM_2 || order == QN_NORM_MINUS_2;
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, is_spectral ? QI_ANY_SHAPE : QI_ONLY_SQUARE))
        return qi_no_array(a.context);
    if (!qn_dim(call.a, 1) || !qn_dim(call.a, 2))
        qi_raise(call.ctx, QN_ERROR_SHAPE, "an empty matrix has no condition number");
    qn_array cond = (is_spectral ? ratio_of_singular_values : product_of_norms)(call.a, order);
    return qi_end(&call.compound, qi_unstack(&call, cond));
}
