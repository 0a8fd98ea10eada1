/* Polynomials: their values, and fits by least squares. */
#include "topics/fit/fit.h"

#include "graph/promote.h"

#include <quern/rearrange.h>
#include <quern/scan.h>

qn_array qn_polyval(qn_array coefficients, qn_array x)
{
    qn_context *ctx = qi_either_context(coefficients, x);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, coefficients, x))
        return qi_no_array(ctx);
    if (qn_ndim(coefficients) == 0)
        qi_raise(ctx, QN_ERROR_SHAPE, "the coefficients must be a sequence, not a single value");
    x = qn_astype(x, qn_dtype_of(x));
    qn_array value = qn_zeros_like(x);
    for (int64_t i = 0; i < qn_dim(coefficients, 0); i++)
        value = qn_add(qn_multiply(value, x), qn_index(coefficients, 0, i));
    return qi_end(&call, value);
}

static void check_calculus(qn_array coefficients, int times)
{
    enum { MOST_TIMES = 1000 };
    if (qn_ndim(coefficients) != 1)
        qi_raise(coefficients.context, QN_ERROR_SHAPE, "the coefficients must be a vector");
    else if (times < 0 || times > MOST_TIMES)
        qi_raise(coefficients.context, QN_ERROR_ARGUMENT,
                 "the order is %d, and must be from 0 to %d", times, MOST_TIMES);
}

/* From the number of coefficients down to 1. */
static qn_array countdown(qn_array coefficients)
{
    return qn_arange_int(coefficients.context, QN_DEFAULT_DTYPE, qn_size(coefficients), 0, -1);
}

qn_array qn_polyder(qn_array coefficients, int times)
{
    qi_compound call;
    if (!qi_begin(&call, coefficients.context, __func__))
        return qi_no_array(coefficients.context);
    check_calculus(coefficients, times);
    qn_array p = qn_copy(coefficients);
    for (int i = 0; i < times && !qi_status(p.context); i++) {
        p = qn_slice(p, 0, 0, -1, 1);
        p = qn_multiply(p, countdown(p));
    }
    return qi_end(&call, p);
}

qn_array qn_polyint(qn_array coefficients, int times, qn_array constants)
{
    qn_context *ctx = coefficients.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    check_calculus(coefficients, times);
    constants = qn_ravel(qi_is_set(constants) ? constants : qn_scalar(ctx, 0));
    if (qn_size(constants) != 1 && qn_size(constants) < times)
        qi_raise(ctx, QN_ERROR_SHAPE, "%lld constants do not fit %d integrations",
                 (long long)qn_size(constants), times);
    qn_array p = qn_copy(coefficients);
    for (int i = 0; i < times && !ctx->status; i++)
        p = qn_append(qn_divide(p, countdown(p)),
                      qn_index(constants, 0, qn_size(constants) > 1 ? i : 0));
    return qi_end(&call, p);
}

qn_array qn_vander(qn_array x, int64_t columns)
{
    qn_context *ctx = x.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (qn_ndim(x) != 1)
        qi_raise(ctx, QN_ERROR_SHAPE, "x must be a vector");
    const qn_scan_options powers = {sizeof powers, QN_SCAN_EXCLUSIVE | QN_SCAN_REVERSE,
                                    qi_fit(ctx, qi_promote(qn_dtype_of(x), QN_I64))};
    qn_array factors = qn_broadcast_to(qn_expand_dims(x, 1), QN_SHAPE(qn_size(x), columns));
    return qi_end(&call, qn_scan(factors, QN_COMBINE_PROD, 1, &powers));
}

static void check_points(qn_array x, qn_array y, int degree)
{
    qn_context *ctx = x.context;
    const qn_shape left = qn_shape_of(x), right = qn_shape_of(y);
    bool has_ranks = left.rank == 1 && (right.rank == 1 || right.rank == 2);
    if (!has_ranks || left.dims[0] == 0 || left.dims[0] != right.dims[0])
        qi_raise(
            ctx, QN_ERROR_SHAPE,
            "x has shape %s and y %s, but x must be a vector that is not empty, and y a vector "
            "or matrix with a row for each x",
            qi_shape_show(&left).text, qi_shape_show(&right).text);
    if (degree < 0)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the degree is %d, and must be 0 or more", degree);
}

/* Each row times its own factor, in a vector or a matrix. */
static qn_array scale_rows(qn_array a, qn_array factors)
{
    return qn_multiply(a, qn_ndim(a) == 2 ? qn_expand_dims(factors, 1) : factors);
}

static qn_status fit(const char *operation, qn_array x, qn_array y, int degree, qn_array weights,
                     double rtol, qn_array *const targets[5])
{
    qn_context *ctx = qi_either_context(x, y);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, operation, x, y))
        return qi_end_several(ctx, NULL, NULL, targets, 5);
    check_points(x, y, degree);
    int64_t count = qn_dim(x, 0);
    if (rtol < 0)
        rtol = (double)count * qi_epsilon(qi_factor_type(ctx, qn_dtype_of(x)));
    qn_array exponents = qn_arange(ctx, QN_DEFAULT_DTYPE, degree, -1, -1);
    qn_array powers = qn_power(qn_expand_dims(qi_widened(x), 1), exponents);
    if (weights.generation) {
        weights = qi_read_weights(ctx, weights, count);
        powers = scale_rows(powers, weights);
        y = scale_rows(y, weights);
    }
    qn_array lengths = qn_norm_axes(powers, QN_AXES(0), 2);
    qn_array scales = qn_reciprocal(qn_where(lengths, lengths, qn_scalar(ctx, 1)));
    powers = qn_multiply(powers, scales);

    qn_array results[5];
    qn_lstsq(powers, y, rtol, &results[0], targets[1] ? &results[1] : NULL, &results[2],
             &results[3]);
    results[0] = scale_rows(results[0], scales);
    if (targets[4]) {
        qn_array inverse = scale_rows(qn_pinv(powers, rtol), scales);
        results[4] = qn_matmul(inverse, qi_adjoint(inverse));
    }
    return qi_end_several(ctx, &call, results, targets, 5);
}

qn_array qn_polyfit(qn_array x, qn_array y, int degree)
{
    qn_array coefficients;
    fit(__func__, x, y, degree, qi_no_array(x.context), -1, (qn_array *[5]){&coefficients});
    return coefficients;
}

qn_status qn_polyfit_full(qn_array x, qn_array y, int degree, qn_array weights, double rtol,
                          qn_array *coefficients, qn_array *residuals, qn_array *rank,
                          qn_array *singular_values, qn_array *covariance)
{
    qn_array *const targets[] = {coefficients, residuals, rank, singular_values, covariance};
    return fit(__func__, x, y, degree, weights, rtol, targets);
}
