/* Differences, slopes, areas, averages and interpolation of sampled functions. */
#include "graph/promote.h"
#include "topics/index/places.h"

#include <quern/elementwise.h>
#include <quern/reduce.h>
#include <quern/sampled.h>
#include <quern/sort.h>
#include <quern/view.h>

static qn_array without_first(qn_array a, int axis)
{
    return qn_slice(a, axis, 1, QN_NONE, 1);
}

static qn_array without_last(qn_array a, int axis)
{
    return qn_slice(a, axis, 0, -1, 1);
}

static qn_array difference(qn_array a, int axis)
{
    return (qn_dtype_of(a) == QN_BOOL ? qn_not_equal : qn_subtract)(without_first(a, axis),
                                                                    without_last(a, axis));
}

static qn_array differences(const char *operation, qn_array a, int times, int axis)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    if (times < 0)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "differences cannot be taken %d times", times);
    a = qn_copy(a);
    for (int i = 0; i < times && qn_dim(a, axis) > 0; i++) {
        qn_scope step = qn_scope_begin(ctx);
        qn_array next = qn_scope_return(step, difference(a, axis));
        qn_free(a);
        a = next;
    }
    return qi_end(&call, a);
}

qn_array qn_diff(qn_array a)
{
    return differences(__func__, a, 1, -1);
}

qn_array qn_diff_axis(qn_array a, int times, int axis)
{
    return differences(__func__, a, times, axis);
}

static qn_array as_inexact(qn_array a)
{
    return qi_is_inexact(qn_dtype_of(a)) ? a : qn_astype(a, qi_fit(a.context, QN_F64));
}

/* The distances between neighbours along `axis`, which is not negative, ready to broadcast. */
static qn_array gaps_of(qn_array a, qn_array spacing, int axis)
{
    const qn_shape shape = qn_shape_of(a), given = qn_shape_of(spacing);
    if (given.rank == 0)
        return spacing;
    if (given.rank > 1 && qi_shape_equal(&given, &shape))
        return difference(spacing, axis);
    if (given.rank > 1 || given.dims[0] != shape.dims[axis])
        qi_raise(a.context, QN_ERROR_SHAPE,
                 "coordinates of shape %s do not fit axis %d of shape %s",
                 qi_shape_show(&given).text, axis, qi_shape_show(&shape).text);
    for (int after = axis + 1; after < shape.rank; after++)
        spacing = qn_expand_dims(spacing, -1);
    return difference(spacing, axis - shape.rank);
}

/* A part of an array along an axis that counts from the last; a single value serves for any. */
static qn_array part(qn_array a, int axis, int64_t start, int64_t stop)
{
    return qn_ndim(a) ? qn_slice(a, axis, start, stop, 1) : a;
}

/* The slope at the start, of a line through two samples or a parabola through three. */
static qn_array edge_slope(qn_array slopes, qn_array gaps, int axis, int order)
{
    qn_array nearest = part(slopes, axis, 0, 1), gap = part(gaps, axis, 0, 1);
    if (order == 1)
        return nearest;
    qn_array share = qn_divide(gap, qn_add(gap, part(gaps, axis, 1, 2)));
    return qn_subtract(nearest, qn_multiply(share, qn_subtract(part(slopes, axis, 1, 2), nearest)));
}

/* The slope of the parabola through each three samples, times their span. It is taken from the
 * slopes on either side, which is the more accurate way, except at an infinite sample, where those
 * would cancel to NaN. */
static qn_array uneven_rises(qn_array a, qn_array slopes, qn_array before, qn_array after, int axis)
{
    qn_array rise = qn_add(qn_multiply(after, without_last(slopes, axis)),
                           qn_multiply(before, without_first(slopes, axis)));
    qn_array middle = part(a, axis, 1, -1);
    qn_array ahead = qn_divide(before, after), behind = qn_divide(after, before);
    qn_array outer = qn_subtract(qn_multiply(ahead, part(a, axis, 2, QN_NONE)),
                                 qn_multiply(behind, part(a, axis, 0, -2)));
    qn_array weighted = qn_add(outer, qn_multiply(qn_subtract(behind, ahead), middle));
    return qn_where(qn_isinf(middle), weighted, rise);
}

/* With even spacing a sample has no part in its own slope, even if it is NaN. As in NumPy, that
 * holds for coordinates too if all their gaps are equal. */
static qn_array inner_slopes(qn_array a, qn_array slopes, qn_array gaps, int axis)
{
    qn_array before = part(gaps, axis, 0, -1), after = part(gaps, axis, 1, QN_NONE);
    qn_array rise = qn_subtract(part(a, axis, 2, QN_NONE), part(a, axis, 0, -2));
    if (qn_ndim(gaps) > 0)
        rise = qn_where(qn_all(qn_equal(before, after)), rise,
                        uneven_rises(a, slopes, before, after, axis));
    return qn_divide(rise, qn_add(before, after));
}

static qn_array backwards(qn_array a, int axis)
{
    return qn_ndim(a) ? qn_flip_axes(a, QN_AXES(axis)) : a;
}

qn_array qn_gradient(qn_array a, qn_array spacing, int axis, int edge_order)
{
    qn_context *ctx = qi_either_context(a, spacing);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, spacing))
        return qi_no_array(ctx);
    int64_t length = qn_dim(a, axis);
    if (edge_order != 1 && edge_order != 2)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the edge order must be 1 or 2, not %d", edge_order);
    else if (length <= edge_order)
        qi_raise(ctx, QN_ERROR_SHAPE, "edge order %d needs at least %d samples, not %lld",
                 edge_order, edge_order + 1, (long long)length);
    if (ctx->status || !qi_check_axis(ctx, &axis, qn_ndim(a)))
        return qi_end(&call, qi_no_array(ctx));
    a = as_inexact(a);
    qn_array gaps = gaps_of(a, qn_is_weak(spacing) ? spacing : as_inexact(spacing), axis);
    axis -= qn_ndim(a);
    qn_array slopes = qn_divide(difference(a, axis), gaps);
    qn_array parts[] = {
        edge_slope(slopes, gaps, axis, edge_order), inner_slopes(a, slopes, gaps, axis),
        edge_slope(backwards(slopes, axis), backwards(gaps, axis), axis, edge_order)};
    for (size_t i = 0; i < QI_COUNT(parts); i++)
        parts[i] = qn_astype(parts[i], qn_dtype_of(a));
    return qi_end(&call, qn_concatenate(parts, QI_COUNT(parts), axis));
}

qn_array qn_trapezoid(qn_array a, qn_array spacing, int axis)
{
    qn_context *ctx = qi_either_context(a, spacing);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, spacing))
        return qi_no_array(ctx);
    if (!qi_check_axis(ctx, &axis, qn_ndim(a)))
        return qi_end(&call, qi_no_array(ctx));
    qn_array twice = qn_multiply(gaps_of(a, spacing, axis),
                                 qn_add(without_first(a, axis), without_last(a, axis)));
    return qi_end(&call, qn_sum_axes(qn_multiply(twice, qn_scalar(ctx, 0.5)), QN_AXES(axis)));
}

/* Weights with an axis for each listed one, in the order of the list, made ready to broadcast. */
static qn_array spread_weights(qn_array weights, const qn_shape *shape, qn_axes axes, uint32_t mask)
{
    const qn_shape given = qn_shape_of(weights);
    if (qi_shape_equal(&given, shape))
        return weights;
    bool fits = axes.count > 0 && given.rank == axes.count;
    qn_axes order = {axes.count};
    for (int i = 0; fits && i < axes.count; i++) {
        int axis = (axes.axis[i] + shape->rank) % shape->rank;
        fits = given.dims[i] == shape->dims[axis];
        order.axis[__builtin_popcount(mask & ((1U << axis) - 1))] = i;
    }
    if (!fits)
        qi_raise(weights.context, QN_ERROR_SHAPE,
                 "weights of shape %s fit neither shape %s nor the listed axes of it",
                 qi_shape_show(&given).text, qi_shape_show(shape).text);
    return qn_reshape(qn_transpose_axes(weights, order), qi_shape_reduce(shape, ~mask, true));
}

static qn_array average(const char *operation, qn_array a, qn_array weights, qn_axes axes)
{
    qn_context *ctx = qi_either_context(a, weights);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, operation, a, weights))
        return qi_no_array(ctx);
    const qn_shape shape = qn_shape_of(a);
    uint32_t mask;
    if (!qi_array_get(ctx, weights) || !qi_check_axes(ctx, &axes, shape.rank, &mask))
        return qi_end(&call, qi_no_array(ctx));
    qn_dtype dtype = qi_fit(ctx, qi_promote(qn_dtype_of(as_inexact(a)), qn_dtype_of(weights)));
    weights = qn_astype(spread_weights(weights, &shape, axes, mask), qi_computed_as(dtype));
    qn_array total = qn_sum_axes(qn_multiply(qn_astype(a, qi_computed_as(dtype)), weights), axes);
    return qi_end(&call, qn_astype(qn_divide(total, qn_sum_axes(weights, axes)), dtype));
}

qn_array qn_average(qn_array a, qn_array weights)
{
    return average(__func__, a, weights, qn_every_axis());
}

qn_array qn_average_axes(qn_array a, qn_array weights, qn_axes axes)
{
    return average(__func__, a, weights, axes);
}

/* `piece` says between which two points each x lies. */
static qn_array between_real_points(qn_array x, qn_array piece, qn_array known_x, qn_array known_y)
{
    qn_array slopes = qn_divide(difference(known_y, 0), difference(known_x, 0));
    qn_array left = qi_take_trusted(known_x, piece, 0), start = qi_take_trusted(known_y, piece, 0);
    qn_array end = qi_take_trusted(without_first(known_y, 0), piece, 0);
    qn_array y =
        qn_add(qn_multiply(qi_take_trusted(slopes, piece, 0), qn_subtract(x, left)), start);
    /* A line from an infinite value keeps it, unless it goes to the other infinity or to NaN. */
    qn_array keeps_start = qn_logical_and(qn_isinf(start), qn_logical_not(qn_isnan(x)));
    y = qn_where(keeps_start, qn_add(start, end), y);
    /* A point keeps its value beside an infinite one. */
    y = qn_where(qn_less_equal(x, left), start, y);
    return qn_where(qn_greater_equal(x, qn_index(known_x, 0, -1)), qn_index(known_y, 0, -1), y);
}

static qn_array between_points(qn_array x, qn_array known_x, qn_array known_y)
{
    qn_array piece = qn_searchsorted(qn_slice(known_x, 0, 1, -1, 1), x, QN_SIDE_RIGHT);
    if (!qi_is_complex(qn_dtype_of(known_y)))
        return between_real_points(x, piece, known_x, known_y);
    qn_array real = between_real_points(x, piece, known_x, qn_real(known_y));
    return qn_complex(real, between_real_points(x, piece, known_x, qn_imag(known_y)));
}

qn_array qn_interp(qn_array x, qn_array known_x, qn_array known_y)
{
    qn_context *ctx = qi_first_context((const qn_array[]){x, known_x, known_y}, 3);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, x, known_x))
        return qi_no_array(ctx);
    if (!qi_array_get(ctx, known_y))
        return qi_end(&call, qi_no_array(ctx));
    const qn_shape xs = qn_shape_of(known_x), ys = qn_shape_of(known_y);
    if (xs.rank != 1 || xs.dims[0] == 0 || !qi_shape_equal(&xs, &ys))
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "the known points must be two vectors of one length above 0, not shapes %s and %s",
                 qi_shape_show(&xs).text, qi_shape_show(&ys).text);
    else if (qi_is_complex(qn_dtype_of(x)) || qi_is_complex(qn_dtype_of(known_x)))
        qi_raise(ctx, QN_ERROR_TYPE, "the coordinates must be real");
    qn_dtype real = qi_fit(ctx, QN_F64);
    known_y = qn_astype(known_y, qi_is_complex(qn_dtype_of(known_y)) ? qi_complex_for(real) : real);
    if (xs.dims[0] == 1)
        return qi_end(&call, qn_copy(qn_broadcast_to(qn_index(known_y, 0, 0), qn_shape_of(x))));
    return qi_end(&call, between_points(qn_astype(x, real), qn_astype(known_x, real), known_y));
}
