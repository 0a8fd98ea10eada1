/* The covariances and fits of formulas. */
#include "formula/core/arguments.h"
#include "topics/fit/fit.h"

static qn_array variables_at(const qi_call *call, int index)
{
    qn_array a = qi_array_at(call, index);
    if (qn_ndim(a) < 2)
        return qn_reshape(a, QN_SHAPE(1, qn_size(a)));
    return qi_flag_at(call, 2) ? a : qn_transpose(a);
}

/* The first two arguments together, with a variable in each row. */
static qn_array observations(const qi_call *call)
{
    if (!qi_given(call, 1))
        return variables_at(call, 0);
    const qn_array both[] = {variables_at(call, 0), variables_at(call, 1)};
    return qn_concatenate(both, 2, 0);
}

static qn_array run_cov(qi_call *call)
{
    double ddof = qi_given(call, 4) ? qi_real_at(call, 4) : !qi_flag_at(call, 3);
    qn_array covariance = qn_cov_weighted(observations(call), ddof, qi_array_or_none(call, 5),
                                          qi_array_or_none(call, 6));
    return qi_in_type(covariance, qi_dtype_at(call, 7));
}

static qn_array run_corrcoef(qi_call *call)
{
    return qi_in_type(qn_corrcoef(observations(call)), qi_dtype_at(call, 3));
}

/* The covariance for errors of the size that the residuals show. */
static qn_array scale_covariance(qn_array covariance, qn_array residuals, int64_t freedom)
{
    qn_context *ctx = covariance.context;
    if (freedom <= 0)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "a scaled covariance needs more points than coefficients; use cov='unscaled'");
    return qn_multiply(covariance, qn_divide(residuals, qn_scalar_int(ctx, freedom)));
}

static qn_array run_polyfit(qi_call *call)
{
    enum { X, Y, DEGREE, RCOND, FULL, WEIGHTS, COVARIANCE };
    qn_context *ctx = call->ctx;
    qn_array x = qi_array_at(call, X), y = qi_array_at(call, Y);
    int degree = qi_axis_at(call, DEGREE);
    bool is_full = qi_flag_at(call, FULL);
    bool is_unscaled = call->arguments[COVARIANCE].kind == QI_VALUE_STRING;
    if (is_unscaled)
        qi_choice_at(call, COVARIANCE, "unscaled");
    bool has_covariance = !is_full && (is_unscaled || qi_flag_at(call, COVARIANCE));
    double rcond = (double)qn_size(x) * qi_epsilon(qi_factor_type(ctx, qn_dtype_of(x)));
    rcond = qi_given(call, RCOND) ? qi_real_at(call, RCOND) : rcond;

    qn_array results[5], covariance;
    qn_polyfit_full(x, y, degree, qi_array_or_none(call, WEIGHTS), rcond, &results[0],
                    is_full || has_covariance ? &results[1] : NULL, &results[2], &results[3],
                    has_covariance ? &covariance : NULL);
    int64_t freedom = qn_size(x) - degree - 1;
    if (is_full) {
        results[1] = freedom > 0 ? results[1] : qn_slice(results[1], 0, 0, 0, 1);
        results[2] = qn_astype(results[2], QN_I32);
        results[4] = qn_scalar(ctx, rcond);
        return qi_give_tuple(call, results, 5);
    }
    if (!has_covariance)
        return results[0];
    covariance = qn_ndim(y) == 2 ? qn_expand_dims(covariance, -1) : covariance;
    results[1] = is_unscaled ? covariance : scale_covariance(covariance, results[1], freedom);
    return qi_give_tuple(call, results, 2);
}

static qn_array run_polyder(qi_call *call)
{
    return qn_polyder(qi_array_at(call, 0), qi_axis_at(call, 1));
}

static qn_array run_polyint(qi_call *call)
{
    return qn_polyint(qi_array_at(call, 0), qi_axis_at(call, 1), qi_array_or_none(call, 2));
}

static qn_array run_vander(qi_call *call)
{
    qn_array x = qi_array_at(call, 0);
    qn_array powers = qn_vander(x, qi_given(call, 1) ? qi_int_at(call, 1) : qn_size(x));
    return qi_flag_at(call, 2) ? qn_fliplr(powers) : powers;
}

static const qi_function FUNCTIONS[] = {
    {"cov",
     "m, y=None, rowvar=True, bias=False, ddof=None, fweights=None, aweights=None, *, dtype=None",
     "the covariance matrix of the rows", run_cov},
    {"corrcoef", "x, y=None, rowvar=True, *, dtype=None",
     "the correlation coefficients of the rows", run_corrcoef},
    {"polyfit", "x, y, deg, rcond=None, full=False, w=None, cov=False",
     "the nearest polynomial by least squares, from its highest power down", run_polyfit},
    {"polyval", "p, x", "the polynomial p at x", qi_run_binary, .binary = qn_polyval},
    {"polyder", "p, m=1", "the coefficients of derivative m", run_polyder},
    {"polyint", "p, m=1, k=None", "the coefficients of integral m, with constants k", run_polyint},
    {"vander", "x, N=None, increasing=False", "the powers of each x, in a row", run_vander},
};

const qi_topic qi_topic_fit = {"Covariance and fits", FUNCTIONS, QI_COUNT(FUNCTIONS)};
