/* Covariance and correlation. */
#include "topics/fit/fit.h"

#include <math.h>

qn_array qi_read_weights(qn_context *ctx, qn_array weights, int64_t count)
{
    if (!qi_array_get(ctx, weights))
        return qi_no_array(ctx);
    qn_shape shape = qn_shape_of(weights);
    if (shape.rank != 1 || shape.dims[0] != count)
        qi_raise(ctx, QN_ERROR_SHAPE, "the weights have shape %s, and must be a vector of %lld",
                 qi_shape_show(&shape).text, (long long)count);
    if (qi_is_complex(qn_dtype_of(weights)))
        qi_raise(ctx, QN_ERROR_TYPE, "the weights must be real");
    return qi_widened(weights);
}

/* Ones for an empty handle. */
static qn_array weights_or_ones(qn_context *ctx, qn_array weights, int64_t count)
{
    if (!weights.generation)
        return qn_ones(ctx, QN_DEFAULT_DTYPE, QN_SHAPE(count));
    weights = qi_read_weights(ctx, weights, count);
    return qn_where(qn_less(weights, qn_scalar(ctx, 0)), qn_scalar(ctx, NAN), weights);
}

static qn_array covariance_matrix(qn_array a, double ddof, qn_array frequencies,
                                  qn_array reliabilities)
{
    qn_context *ctx = a.context;
    if (qi_array_get(ctx, a) && qn_ndim(a) > 2)
        qi_raise(ctx, QN_ERROR_SHAPE, "the observations have %d axes, and may have two at most",
                 qn_ndim(a));
    a = qi_widened(qn_ndim(a) < 2 ? qn_reshape(a, QN_SHAPE(1, qn_size(a))) : a);
    int64_t count = qn_dim(a, 1);
    const qn_axes across = qn_keepdims(QN_AXES(1));
    if (!frequencies.generation && !reliabilities.generation) {
        qn_array centred = qn_eval(qn_subtract(a, qn_mean_axes(a, across)));
        return qn_divide(qn_matmul(centred, qi_adjoint(centred)),
                         qn_scalar(ctx, fmax((double)count - ddof, 0)));
    }

    reliabilities = weights_or_ones(ctx, reliabilities, count);
    qn_array weights = qn_multiply(weights_or_ones(ctx, frequencies, count), reliabilities);
    qn_array total = qn_sum(weights);
    qn_array mean = qn_divide(qn_sum_axes(qn_multiply(a, weights), across), total);
    qn_array centred = qn_subtract(a, mean);
    qn_array lost = qn_divide(qi_times(qn_dot(weights, reliabilities), ddof), total);
    return qn_divide(qn_matmul(centred, qi_adjoint(qn_multiply(centred, weights))),
                     qn_maximum(qn_subtract(total, lost), qn_scalar(ctx, 0)));
}

static qn_array covariance(const char *operation, qn_array a, double ddof, qn_array frequencies,
                           qn_array reliabilities)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, operation))
        return qi_no_array(a.context);
    return qi_end(&call, qn_squeeze(covariance_matrix(a, ddof, frequencies, reliabilities)));
}

qn_array qn_cov(qn_array a, double ddof)
{
    return covariance(__func__, a, ddof, qi_no_array(a.context), qi_no_array(a.context));
}

qn_array qn_cov_weighted(qn_array a, double ddof, qn_array frequencies, qn_array reliabilities)
{
    return covariance(__func__, a, ddof, frequencies, reliabilities);
}

static qn_array within_one(qn_array a)
{
    return qn_clip(a, qn_scalar(a.context, -1), qn_scalar(a.context, 1));
}

qn_array qn_corrcoef(qn_array a)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_array products = covariance_matrix(a, 1, qi_no_array(ctx), qi_no_array(ctx));
    qn_array spreads = qn_sqrt(qn_real(qi_diagonals(products)));
    qn_array ratios = qn_divide(qn_divide(products, qn_expand_dims(spreads, 1)), spreads);
    if (qi_is_complex(qn_dtype_of(ratios)))
        ratios = qn_complex(within_one(qn_real(ratios)), within_one(qn_imag(ratios)));
    else
        ratios = within_one(ratios);
    return qi_end(&call, qn_squeeze(ratios));
}
