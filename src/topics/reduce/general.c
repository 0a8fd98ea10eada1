/* Reductions by any combiner, from an initial value, and over the elements where a mask holds. */
#include "array/elementwise.h"
#include "array/reduce.h"
#include "topics/index/places.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/reduce.h>
#include <quern/view.h>

static qn_array parity(qn_array a, qn_axes axes)
{
    return qi_reduce_bits(qn_astype(a, QN_BOOL), axes, QN_COMBINE_XOR);
}

/* NumPy's logaddexp takes integers in the smallest float that holds them. */
static qn_array log_sum(qn_array a, qn_axes axes)
{
    return qn_logsumexp(qn_astype(a, qn_dtype_of(qn_logaddexp(a, a))), axes);
}

static const struct {
    qn_array (*reduce)(qn_array a, qn_axes axes); /* NULL for bits */
    qi_op_id combine;
    double identity; /* NaN where there is none */
} COMBINERS[] = {[QN_COMBINE_SUM] = {qn_sum_axes, QI_ADD, 0},
                 [QN_COMBINE_PROD] = {qn_prod_axes, QI_MULTIPLY, 1},
                 [QN_COMBINE_MIN] = {qn_min_axes, QI_MINIMUM, NAN},
                 [QN_COMBINE_MAX] = {qn_max_axes, QI_MAXIMUM, NAN},
                 [QN_COMBINE_AND] = {NULL, QI_BITWISE_AND, -1},
                 [QN_COMBINE_OR] = {NULL, QI_BITWISE_OR, 0},
                 [QN_COMBINE_XOR] = {NULL, QI_BITWISE_XOR, 0},
                 [QN_COMBINE_LOGICAL_AND] = {qn_all_axes, QI_LOGICAL_AND, 1},
                 [QN_COMBINE_LOGICAL_OR] = {qn_any_axes, QI_LOGICAL_OR, 0},
                 [QN_COMBINE_LOGICAL_XOR] = {parity, QI_LOGICAL_XOR, 0},
                 [QN_COMBINE_LOGADDEXP] = {log_sum, QI_LOGADDEXP, -INFINITY}};

static qn_array mask_for(qn_array a, qn_array where)
{
    if (!qi_array_get(a.context, where))
        return qi_no_array(a.context);
    return qn_broadcast_to(qn_astype(where, QN_BOOL), qn_shape_of(a));
}

static qn_array initial_in(qn_array like, qn_array initial)
{
    return qi_conformed(like.context, initial, qn_dtype_of(like), (qn_shape){0});
}

/* `a`, with a value that changes nothing in place of the elements that do not count. */
static qn_array masked(qn_array a, qn_combiner op, const qn_reduce_options *options)
{
    qn_context *ctx = a.context;
    double identity = COMBINERS[op].identity;
    qn_array neutral;
    if (isinf(identity)) {
        a = qn_astype(a, qn_dtype_of(qn_logaddexp(a, a)));
        neutral = qn_scalar(ctx, identity);
    } else if (!isnan(identity)) {
        neutral = qn_astype(qi_literal(ctx, qi_scalar_int((int64_t)identity)), qn_dtype_of(a));
    } else if (options->initial.context) {
        neutral = initial_in(a, options->initial);
    } else {
        qi_raise(ctx, QN_ERROR_ARGUMENT, "an extreme with 'where' needs 'initial' too");
        return qi_no_array(ctx);
    }
    return qn_where(mask_for(a, options->where), a, neutral);
}

static qn_array reduce(qn_array a, qn_combiner op, qn_axes axes, const qn_reduce_options *options)
{
    if (options->dtype)
        a = qn_astype(a, options->dtype);
    if (options->where.context)
        a = masked(a, op, options);
    bool has_initial = options->initial.context != NULL;
    if (has_initial && isnan(COMBINERS[op].identity) && qn_size(a) == 0) {
        const qn_shape shape = qn_shape_of(qn_any_axes(a, axes));
        return qn_copy(qn_broadcast_to(initial_in(a, options->initial), shape));
    }
    qn_array result =
        COMBINERS[op].reduce ? COMBINERS[op].reduce(a, axes) : qi_reduce_bits(a, axes, op);
    if (options->dtype)
        result = qn_astype(result, options->dtype);
    if (has_initial)
        result =
            qi_binary(NULL, COMBINERS[op].combine, result, initial_in(result, options->initial));
    return result;
}

qn_array qn_reduce_axes(qn_array a, qn_combiner op, qn_axes axes, const qn_reduce_options *options)
{
    qn_context *ctx = a.context;
    qi_compound call;
    qn_reduce_options ours;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if ((unsigned)op >= QI_COUNT(COMBINERS))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%d is no qn_combiner", (int)op);
    else if (qi_read_options(ctx, &ours, sizeof ours, options))
        return qi_end(&call, reduce(a, op, axes, &ours));
    return qi_end(&call, qi_no_array(ctx));
}

/* The sum of the terms where the mask holds, over their count less ddof. */
static qn_array average(qn_array terms, qn_array mask, qn_axes axes, double ddof)
{
    qn_context *ctx = terms.context;
    qn_array zero = qi_literal(ctx, qi_scalar_int(0));
    qn_array count =
        qn_astype(qn_count_nonzero_axes(mask, axes), qi_types[qn_dtype_of(terms)].component);
    count = qn_maximum(qn_subtract(count, qn_scalar(ctx, ddof)), zero);
    return qn_divide(qn_sum_axes(qn_where(mask, terms, zero), axes), count);
}

typedef enum statistic { MEAN, VARIANCE, DEVIATION } statistic;

/* `mean` is NULL unless the caller knows it. */
static qn_array statistic_where(const char *operation, statistic which, qn_array a,
                                const qn_array *mean, qn_axes axes, double ddof, qn_array where)
{
    qn_context *ctx = qi_either_context(a, where);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, operation, a, where))
        return qi_no_array(ctx);
    if (mean)
        a = qn_subtract(a, *mean);
    qn_dtype dtype = qi_is_inexact(qn_dtype_of(a)) ? qn_dtype_of(a) : qi_fit(ctx, QN_F64);
    qn_array mask = mask_for(a, where);
    a = qn_astype(a, qi_computed_as(dtype));
    if (which == MEAN)
        return qi_end(&call, qn_astype(average(a, mask, axes, 0), dtype));
    if (!mean)
        a = qn_subtract(a, average(a, mask, qn_keepdims(axes), 0));
    qn_array spread = average(qi_abs_squared(a), mask, axes, ddof);
    spread = which == DEVIATION ? qn_sqrt(spread) : spread;
    return qi_end(&call, qn_astype(spread, qi_types[dtype].component));
}

qn_array qn_mean_where(qn_array a, qn_axes axes, qn_array where)
{
    return statistic_where(__func__, MEAN, a, NULL, axes, 0, where);
}

qn_array qn_var_where(qn_array a, qn_axes axes, double ddof, qn_array where)
{
    return statistic_where(__func__, VARIANCE, a, NULL, axes, ddof, where);
}

qn_array qn_std_where(qn_array a, qn_axes axes, double ddof, qn_array where)
{
    return statistic_where(__func__, DEVIATION, a, NULL, axes, ddof, where);
}

qn_array qn_var_about(qn_array a, qn_array mean, qn_axes axes, double ddof, qn_array where)
{
    return statistic_where(__func__, VARIANCE, a, &mean, axes, ddof, where);
}

qn_array qn_std_about(qn_array a, qn_array mean, qn_axes axes, double ddof, qn_array where)
{
    return statistic_where(__func__, DEVIATION, a, &mean, axes, ddof, where);
}
