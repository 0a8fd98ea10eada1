/* Medians and quantiles, read from sorted rows. */
#include "graph/promote.h"
#include "topics/algo/sort.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/reduce.h>
#include <quern/scan.h>
#include <quern/view.h>

typedef enum nan_rule { KEEP_NAN, SKIP_NAN } nan_rule;

/* A row of sorted elements for each result. The other arrays have length 1 along the last axis. */
typedef struct sample {
    qn_context *ctx;
    qn_array rows;
    qn_array weights;   /* of the rows' elements; empty if they have none */
    qn_array last;      /* the place of the last element that counts, or 0 */
    qn_array undefined; /* where the result is NaN; empty if it is nowhere */
    qn_shape shape;     /* of the results */
    bool is_empty;
} sample;

/* The weights in the shape of the elements, and in the widest float. */
static qn_array spread_weights(qn_array weights, const qn_shape *shape, qn_axes axes)
{
    qn_context *ctx = weights.context;
    const qn_shape given = qn_shape_of(weights);
    if (qi_is_complex(qn_dtype_of(weights)))
        qi_raise(ctx, QN_ERROR_TYPE, "weights cannot be complex");
    weights = qn_astype(weights, qi_fit(ctx, QN_F64));
    if (qi_shape_equal(&given, shape))
        return weights;
    qn_shape along = {axes.count}, placed = *shape;
    qn_axes order = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        placed.dims[axis] = 1;
        for (int i = 0; i < axes.count; i++)
            if ((axes.axis[i] + shape->rank) % shape->rank == axis) {
                along.dims[i] = placed.dims[axis] = shape->dims[axis];
                order.axis[order.count++] = i;
            }
    }
    if (!axes.count || !qi_shape_equal(&given, &along))
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "weights of shape %s fit neither shape %s nor the chosen axes",
                 qi_shape_show(&given).text, qi_shape_show(shape).text);
    return qn_broadcast_to(qn_reshape(qn_transpose_axes(weights, order), placed), *shape);
}

/* `weights` may be NULL. */
static sample sample_of(qn_array a, const qn_array *weights, qn_axes axes, nan_rule rule)
{
    qn_context *ctx = a.context;
    qn_shape shape = qn_shape_of(a);
    qn_dtype dtype = qn_dtype_of(a);
    sample s = {ctx, qi_no_array(ctx), qi_no_array(ctx), qi_no_array(ctx), qi_no_array(ctx)};
    uint32_t mask;
    if (ctx->status || !qi_check_axes(ctx, &axes, shape.rank, &mask))
        return s;
    s.shape = qi_shape_reduce(&shape, mask, axes.flags & QN_AXES_KEEPDIMS);
    qn_axes moved = {0};
    int64_t length = 1;
    for (uint32_t reduced = 0; reduced < 2; reduced++)
        for (int axis = 0; axis < shape.rank; axis++)
            if ((mask >> axis & 1) == reduced) {
                moved.axis[moved.count++] = axis;
                length *= reduced ? shape.dims[axis] : 1;
            }
    qn_array cargo = weights ? spread_weights(*weights, &shape, axes) : a;
    s.is_empty = qn_size(a) == 0;
    if (s.is_empty)
        return s;
    a = qn_reshape(qn_transpose_axes(a, moved), QN_SHAPE(-1, length));
    cargo = qn_reshape(qn_transpose_axes(cargo, moved), QN_SHAPE(-1, length));
    qi_sorted sorted =
        qi_sort_rows(a, QN_ASCENDING, weights ? QI_CARGO_VALUES : QI_CARGO_NONE, cargo);
    s.rows = sorted.keys;
    if (weights)
        s.weights = sorted.cargo;
    qn_dtype place_type = qi_place_type(length);
    s.last = qn_astype(qn_scalar_int(ctx, length - 1), place_type);
    if (!qi_is_inexact(dtype))
        return s;
    int64_t telling = rule == SKIP_NAN ? 0 : length - 1;
    s.undefined = qn_isnan(qn_slice(s.rows, 1, telling, telling + 1, 1));
    if (rule == SKIP_NAN) {
        qn_array nans = qn_count_nonzero_axes(qn_isnan(s.rows), qn_keepdims(QN_AXES(1)));
        s.last =
            qn_maximum(qn_subtract(s.last, qn_astype(nans, place_type)), qn_scalar_int(ctx, 0));
    }
    return s;
}

/* The element of each row at a place, which is first brought into range. */
static qn_array element_at(const sample *s, qn_array places)
{
    places = qn_clip(qn_astype(places, qn_dtype_of(s->last)), qn_scalar_int(s->ctx, 0), s->last);
    return qi_gathered_in_rows(s->rows, places);
}

static qn_array finished(const sample *s, qn_array values, qn_shape shape)
{
    if (s->undefined.generation)
        values = qn_where(s->undefined, qn_scalar(s->ctx, NAN), values);
    return qn_reshape(values, shape);
}

static qn_dtype mean_type(qn_array a)
{
    return qi_is_inexact(qn_dtype_of(a)) ? qn_dtype_of(a) : qi_fit(a.context, QN_F64);
}

static qn_array median_as(const char *operation, qn_array a, qn_axes axes, nan_rule rule)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    sample s = sample_of(a, NULL, axes, rule);
    qn_dtype dtype = mean_type(a), computed = qi_computed_as(dtype);
    if (s.is_empty)
        return qi_end(&call, qn_full(ctx, dtype, s.shape, NAN));
    qn_array below = qn_right_shift(s.last, qn_scalar_int(ctx, 1));
    qn_array above = qn_subtract(s.last, below);
    qn_array low = qn_astype(element_at(&s, below), computed);
    qn_array high = qn_astype(element_at(&s, above), computed);
    qn_array mean = qn_divide(qn_add(low, high), qn_scalar(ctx, 2));
    mean = qn_where(qn_equal(below, above), low, mean);
    return qi_end(&call, finished(&s, qn_astype(mean, dtype), s.shape));
}

qn_array qn_median(qn_array a)
{
    return median_as(__func__, a, qn_every_axis(), KEEP_NAN);
}

qn_array qn_median_axes(qn_array a, qn_axes axes)
{
    return median_as(__func__, a, axes, KEEP_NAN);
}

qn_array qn_nanmedian(qn_array a)
{
    return median_as(__func__, a, qn_every_axis(), SKIP_NAN);
}

qn_array qn_nanmedian_axes(qn_array a, qn_axes axes)
{
    return median_as(__func__, a, axes, SKIP_NAN);
}

/* A number is checked now, and an array on the device. */
static bool check_fractions(qn_context *ctx, qn_array *q)
{
    qi_scalar number;
    if (!qi_weak_value(*q, &number)) {
        qn_array holds = qn_logical_and(qn_greater_equal(*q, qn_scalar(ctx, 0)),
                                        qn_less_equal(*q, qn_scalar(ctx, 1)));
        *q = qi_checked(*q, holds, QI_FAULT_QUANTILE);
        return !ctx->status;
    }
    double fraction = qi_scalar_to_double(number);
    return (fraction >= 0 && fraction <= 1) ||
           qi_fail(ctx, QN_ERROR_ARGUMENT, "the quantile %s (percentile %g) is not from 0 to 1",
                   qi_scalar_show(qi_scalar_real(fraction)).text, 100 * fraction);
}

static bool check_quantiles(qn_context *ctx, qn_array a, qn_array q, qn_quantile_method method)
{
    if (!qi_array_get(ctx, a) || !qi_array_get(ctx, q))
        return false;
    if ((unsigned)method > QN_QUANTILE_NORMAL_UNBIASED)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "%d is no qn_quantile_method", (int)method);
    if (qi_is_complex(qn_dtype_of(a)) || qi_is_complex(qn_dtype_of(q)))
        return qi_fail(ctx, QN_ERROR_TYPE, "complex numbers have no quantiles; take a part or abs");
    return true;
}

/* From the nearer end, so that each end is exact. */
static qn_array between(qn_array low, qn_array high, qn_array weight)
{
    qn_context *ctx = low.context;
    qn_array span = qn_subtract(high, low);
    qn_array rest = qn_subtract(qn_scalar(ctx, 1), weight);
    qn_array mixed =
        qn_where(qn_less(weight, qn_scalar(ctx, 0.5)), qn_add(low, qn_multiply(span, weight)),
                 qn_subtract(high, qn_multiply(span, rest)));
    return qn_where(qn_equal(low, high), low, mixed);
}

/* Where in a row the quantile lies, by Hyndman and Fan's definitions. It may be past either end. */
static qn_array place_of(const sample *s, qn_array q, qn_quantile_method method)
{
    static const double OFFSETS[] = {[QN_QUANTILE_HAZEN] = 0.5,
                                     [QN_QUANTILE_WEIBULL] = 0,
                                     [QN_QUANTILE_MEDIAN_UNBIASED] = 1.0 / 3,
                                     [QN_QUANTILE_NORMAL_UNBIASED] = 3.0 / 8};
    qn_context *ctx = s->ctx;
    qn_array last = qn_astype(s->last, qn_dtype_of(q)), one = qn_scalar(ctx, 1);
    if (method <= QN_QUANTILE_MIDPOINT)
        return qn_multiply(q, last);
    qn_array rank = qn_multiply(q, qn_add(last, one));
    if (method == QN_QUANTILE_CLOSEST_OBSERVATION)
        rank = qn_rint(rank);
    if (method >= QN_QUANTILE_HAZEN)
        rank = qn_add(rank, qn_add(qn_scalar(ctx, OFFSETS[method]),
                                   qn_multiply(q, qn_scalar(ctx, 1 - 2 * OFFSETS[method]))));
    return qn_subtract(rank, one);
}

static qn_array quantiles_of(const sample *s, qn_array q, qn_quantile_method method, qn_dtype dtype)
{
    qn_context *ctx = s->ctx;
    qn_dtype computed = qi_computed_as(dtype);
    q = qn_reshape(qn_astype(q, qi_fit(ctx, QN_F64)), QN_SHAPE(qn_size(q), 1, 1));
    qn_array place = place_of(s, q, method);
    qn_array below = qn_floor(place), above = qn_ceil(place), weight = qn_subtract(place, below);
    switch (method) {
    case QN_QUANTILE_LOWER:
    case QN_QUANTILE_CLOSEST_OBSERVATION:
        return element_at(s, below);
    case QN_QUANTILE_HIGHER:
    case QN_QUANTILE_INVERTED_CDF:
        return element_at(s, above);
    case QN_QUANTILE_NEAREST:
        return element_at(s, qn_rint(place));
    case QN_QUANTILE_MIDPOINT:
        weight = qn_scalar(ctx, 0.5);
        break;
    case QN_QUANTILE_AVERAGED_INVERTED_CDF:
        weight = qn_scalar(ctx, 0.5);
        above = qn_add(below, qn_scalar(ctx, 1));
        below = qn_ceil(place);
        break;
    default:
        break;
    }
    return qn_astype(between(qn_astype(element_at(s, below), computed),
                             qn_astype(element_at(s, above), computed),
                             qn_astype(weight, computed)),
                     dtype);
}

/* An element without weight is never chosen, even for a fraction of 0. */
static qn_array weighted_quantiles_of(const sample *s, qn_array q, nan_rule rule)
{
    qn_context *ctx = s->ctx;
    qn_array zero = qn_scalar(ctx, 0), weights = s->weights;
    const qn_axes along = qn_keepdims(QN_AXES(-1));
    int64_t length = qn_dim(weights, 1);
    qn_array are_valid = qn_all_axes(qn_greater_equal(weights, zero), along);
    if (rule == SKIP_NAN)
        weights = qn_where(qn_isnan(s->rows), zero, weights);
    qn_array sums = qn_cumsum_axis(weights, 1), total = qn_slice(sums, 1, length - 1, length, 1);
    qn_array has_total = qn_logical_and(qn_greater(total, zero), qn_isfinite(total));
    if (rule == SKIP_NAN && s->undefined.generation)
        has_total = qn_logical_or(has_total, s->undefined);
    total = qi_checked(total, qn_logical_and(are_valid, has_total), QI_FAULT_WEIGHTS);
    /* Shares are rounded as the fractions were, so that 4 of 10 reaches a float32 0.4. */
    qn_array shares = qn_divide(sums, total);
    if (!qn_is_weak(q) && qi_is_float(qn_dtype_of(q)))
        shares = qn_astype(shares, qn_dtype_of(q));
    q = qn_reshape(q, QN_SHAPE(qn_size(q), 1, 1));
    qn_array is_short = qn_logical_or(qn_less(shares, q), qn_equal(sums, zero));
    return element_at(s, qn_count_nonzero_axes(is_short, along));
}

static bool picks_an_element(qn_quantile_method method)
{
    return method == QN_QUANTILE_LOWER || method == QN_QUANTILE_HIGHER ||
           method == QN_QUANTILE_NEAREST || method == QN_QUANTILE_INVERTED_CDF ||
           method == QN_QUANTILE_CLOSEST_OBSERVATION;
}

static qn_array quantile_as(const char *operation, qn_array a, const qn_array *given,
                            double fraction, const qn_array *weights, qn_axes axes,
                            qn_quantile_method method, nan_rule rule)
{
    qn_context *ctx = given ? qi_either_context(a, *given) : a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    qn_array q = given ? *given : qn_scalar(ctx, fraction);
    bool is_weak = qn_is_weak(q);
    if (!check_quantiles(ctx, a, q, method) || !check_fractions(ctx, &q) ||
        (weights && !qi_array_get(ctx, *weights)))
        return qi_end(&call, a);
    sample s = sample_of(a, weights, axes, rule);
    qn_shape shape = qn_shape_of(q);
    for (int axis = 0; axis < s.shape.rank; axis++, shape.rank++)
        if (shape.rank < QN_MAX_RANK)
            shape.dims[shape.rank] = s.shape.dims[axis];
    qn_dtype dtype = mean_type(a);
    if (!is_weak && qi_is_float(qn_dtype_of(q)))
        dtype = qi_fit(ctx, qi_promote(qn_dtype_of(a), qn_dtype_of(q)));
    /* Only the NaN of an empty sample keeps these from the type of the elements. */
    if (picks_an_element(method) && (qi_is_inexact(qn_dtype_of(a)) || !qi_shape_size(&s.shape)))
        dtype = qn_dtype_of(a);
    if (s.is_empty)
        return qi_end(&call, qn_full(ctx, dtype, shape, qi_is_inexact(dtype) ? NAN : 0));
    qn_array values =
        weights ? weighted_quantiles_of(&s, q, rule) : quantiles_of(&s, q, method, dtype);
    return qi_end(&call, finished(&s, values, shape));
}

qn_array qn_quantile(qn_array a, double q)
{
    return quantile_as(__func__, a, NULL, q, NULL, qn_every_axis(), QN_QUANTILE_LINEAR, KEEP_NAN);
}

qn_array qn_quantile_axes(qn_array a, qn_array q, qn_axes axes, qn_quantile_method method)
{
    return quantile_as(__func__, a, &q, 0, NULL, axes, method, KEEP_NAN);
}

qn_array qn_nanquantile(qn_array a, double q)
{
    return quantile_as(__func__, a, NULL, q, NULL, qn_every_axis(), QN_QUANTILE_LINEAR, SKIP_NAN);
}

qn_array qn_nanquantile_axes(qn_array a, qn_array q, qn_axes axes, qn_quantile_method method)
{
    return quantile_as(__func__, a, &q, 0, NULL, axes, method, SKIP_NAN);
}

qn_array qn_quantile_weighted(qn_array a, qn_array q, qn_axes axes, qn_array weights)
{
    return quantile_as(__func__, a, &q, 0, &weights, axes, QN_QUANTILE_INVERTED_CDF, KEEP_NAN);
}

qn_array qn_nanquantile_weighted(qn_array a, qn_array q, qn_axes axes, qn_array weights)
{
    return quantile_as(__func__, a, &q, 0, &weights, axes, QN_QUANTILE_INVERTED_CDF, SKIP_NAN);
}
