/* The functions of formulas that treat arrays as samples: slopes, averages and histograms. */
#include "formula/core/arguments.h"
#include "graph/promote.h"

#include <quern/elementwise.h>
#include <quern/histogram.h>
#include <quern/reduce.h>
#include <quern/sampled.h>
#include <quern/view.h>

/* An argument to join to `a`; a single value becomes one slice. */
static qn_array end_piece(const qi_call *call, int index, qn_array a, int axis)
{
    qn_array piece = qi_array_at(call, index);
    qn_shape shape = qn_shape_of(a);
    if (qn_ndim(piece) > 0 || !qi_check_axis(call->ctx, &axis, shape.rank))
        return piece;
    shape.dims[axis] = 1;
    return qn_broadcast_to(piece, shape);
}

static qn_array run_diff(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), pieces[3];
    int times = qi_axis_at(call, 1), axis = qi_axis_at(call, 2);
    size_t count = 0;
    if (qi_given(call, 3))
        pieces[count++] = end_piece(call, 3, a, axis);
    pieces[count++] = a;
    if (qi_given(call, 4))
        pieces[count++] = end_piece(call, 4, a, axis);
    return qn_diff_axis(count > 1 && times != 0 ? qn_concatenate(pieces, count, axis) : a, times,
                        axis);
}

static qn_array run_gradient(qi_call *call)
{
    qn_context *ctx = call->ctx;
    qn_array a = qi_array_at(call, 0), slopes[QN_MAX_RANK], one = qn_scalar(ctx, 1);
    qn_axes axes = qi_axes_at(call, 2);
    int count = qi_given(call, 2) ? axes.count : qn_ndim(a);
    size_t given = 0;
    const qn_array *spacings = qi_given(call, 1) ? qi_arrays_at(call, 1, &given) : NULL;
    if (given > 0 && given != (size_t)count && (given > 1 || qn_ndim(spacings[0]) > 0))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%zu spacings do not fit %d axes", given, count);
    for (int i = 0; i < count; i++)
        slopes[i] = qn_gradient(a, given ? spacings[(size_t)i % given] : one,
                                qi_given(call, 2) ? axes.axis[i] : i, qi_axis_at(call, 3));
    return count == 1 ? slopes[0] : qi_give_tuple(call, slopes, count);
}

static qn_array run_trapezoid(qi_call *call)
{
    return qn_trapezoid(qi_array_at(call, 0), qi_array_at(call, qi_given(call, 1) ? 1 : 2),
                        qi_axis_at(call, 3));
}

static qn_array run_average(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    const qn_axes axes = qi_kept_axes_at(call, 1, 4);
    qn_array weights = qi_array_or_none(call, 2), results[2];
    results[0] = qi_is_set(weights) ? qn_average_axes(a, weights, axes) : qn_mean_axes(a, axes);
    if (!qi_flag_at(call, 3))
        return results[0];
    weights = qn_astype(qi_is_set(weights) ? weights : qn_ones_like(a), qn_dtype_of(results[0]));
    /* Weights in the shape of the listed axes have one sum for all results. */
    const qn_shape given = qn_shape_of(weights), whole = qn_shape_of(a);
    qn_array sums = qi_shape_equal(&given, &whole) ? qn_sum_axes(weights, axes) : qn_sum(weights);
    results[1] = qn_copy(qn_broadcast_to(sums, qn_shape_of(results[0])));
    return qi_give_tuple(call, results, 2);
}

static qn_array run_interp(qi_call *call)
{
    qn_array x = qi_array_at(call, 0), known_x = qi_array_at(call, 1);
    if (qi_given(call, 5))
        return qn_interp_periodic(x, known_x, qi_array_at(call, 2), qi_real_at(call, 5));
    qn_array y = qn_interp(x, known_x, qi_array_at(call, 2));
    if (qi_given(call, 3))
        y = qn_where(qn_less(x, qn_index(known_x, 0, 0)), qi_array_at(call, 3), y);
    if (qi_given(call, 4))
        y = qn_where(qn_greater(x, qn_index(known_x, 0, -1)), qi_array_at(call, 4), y);
    return y;
}

static qn_array run_bincount(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    return qi_given(call, 1) ? qn_bincount_weighted(a, qi_array_at(call, 1), qi_int_at(call, 2))
                             : qn_bincount(a, qi_int_at(call, 2));
}

static void read_range(const qi_call *call, const qi_value *given, qn_histogram_options *options)
{
    const qi_value range = qi_as_sequence(call->ctx, given);
    if (!qi_is_sequence(&range) || range.count != 2) {
        qi_raise(call->ctx, QN_ERROR_TYPE, "'range' must be a pair of numbers");
        return;
    }
    options->flags |= QN_HISTOGRAM_RANGE;
    options->low = qn_item(qi_value_array(call->ctx, &range.items[0], "the range's start"));
    options->high = qn_item(qi_value_array(call->ctx, &range.items[1], "the range's end"));
}

static bool has_edges(const qi_call *call, const qi_value *bins)
{
    return bins->kind != QI_VALUE_STRING && qn_ndim(qi_value_array(call->ctx, bins, "'bins'")) > 0;
}

/* A number of bins, or the name of a rule, which can only be the second argument. */
static int64_t count_of(const qi_call *call, qn_array a, const qi_value *bins,
                        const qn_histogram_options *options)
{
    if (bins->kind != QI_VALUE_STRING || bins != &call->arguments[1])
        return qi_value_int(call->ctx, bins, "'bins'");
    int rule = qi_choice_at(call, 1, "auto|fd|sturges|sqrt|rice|scott");
    return qn_histogram_bin_count(a, (qn_bin_rule)rule, options);
}

static qn_array run_histogram(qi_call *call)
{
    qn_histogram_options options = {sizeof options, qi_flag_at(call, 3) ? QN_HISTOGRAM_DENSITY : 0};
    if (qi_given(call, 2))
        read_range(call, &call->arguments[2], &options);
    if (qi_given(call, 4))
        options.weights = qi_array_at(call, 4);
    qn_array a = qi_array_at(call, 0), results[2];
    const qi_value *bins = &call->arguments[1];
    if (has_edges(call, bins)) {
        results[1] = qi_array_at(call, 1);
        results[0] = qn_histogram_between(a, results[1], &options);
    } else {
        results[0] = qn_histogram(a, count_of(call, a, bins, &options), &options, &results[1]);
    }
    return qi_give_tuple(call, results, 2);
}

/* The edges for `a`, from edges or from a count of bins and a range that may be None. */
static qn_array edges_for(const qi_call *call, qn_array a, const qi_value *bins,
                          const qi_value *range)
{
    qn_histogram_options options = {sizeof options};
    if (has_edges(call, bins))
        return qi_value_array(call->ctx, bins, "'bins'");
    if (range->kind != QI_VALUE_NONE)
        read_range(call, range, &options);
    return qn_histogram_bin_edges(a, count_of(call, a, bins, &options), &options);
}

static qn_array run_histogram_bin_edges(qi_call *call)
{
    return edges_for(call, qi_array_at(call, 0), &call->arguments[1], &call->arguments[2]);
}

static qn_array run_histogram2d(qi_call *call)
{
    qn_context *ctx = call->ctx;
    const qi_value bins = qi_as_sequence(ctx, &call->arguments[2]),
                   ranges = qi_as_sequence(ctx, &call->arguments[3]);
    if (qi_given(call, 3) && ranges.count != 2) {
        qi_raise(ctx, QN_ERROR_TYPE, "'range' must be two pairs of numbers");
        return qi_no_array(ctx);
    }
    const qn_array points[] = {qi_array_at(call, 0), qi_array_at(call, 1)};
    qn_dtype dtype = qi_fit(ctx, qi_promote(qn_dtype_of(points[0]), qn_dtype_of(points[1])));
    qn_array results[3];
    for (int i = 0; i < 2; i++) {
        const qi_value *range = qi_given(call, 3) ? &ranges.items[i] : &ranges;
        qn_array a =
            qn_astype(points[i], range->kind == QI_VALUE_NONE ? dtype : qi_fit(ctx, QN_F64));
        results[1 + i] =
            edges_for(call, a, bins.count == 2 ? &bins.items[i] : &call->arguments[2], range);
    }
    qn_histogram_options options = {sizeof options, qi_flag_at(call, 4) ? QN_HISTOGRAM_DENSITY : 0,
                                    .weights = qi_array_or_none(call, 5)};
    results[0] = qn_histogram2d(points[0], points[1], results[1], results[2], &options);
    return qi_give_tuple(call, results, 3);
}

static qn_array run_digitize(qi_call *call)
{
    return qn_digitize(qi_array_at(call, 0), qi_array_at(call, 1),
                       qi_flag_at(call, 2) ? QN_SIDE_RIGHT : QN_SIDE_LEFT);
}

static qn_array run_ediff1d(qi_call *call)
{
    return qn_ediff1d(qi_array_at(call, 0), qi_array_or_none(call, 2), qi_array_or_none(call, 1));
}

static qn_array run_unwrap(qi_call *call)
{
    return qn_unwrap(qi_array_at(call, 0), qi_array_at(call, 3), qi_array_or_none(call, 1),
                     qi_axis_at(call, 2));
}

static const qi_function FUNCTIONS[] = {
    {"diff", "a, n=1, axis=-1, prepend=None, append=None", "the differences of neighbours",
     run_diff},
    {"ediff1d", "ary, to_end=None, to_begin=None",
     "diff of the flattened array, between other values", run_ediff1d},
    {"unwrap", "p, discont=None, axis=-1, *, period=6.283185307179586",
     "without its jumps by whole periods", run_unwrap},
    {"gradient", "f, *varargs=None, axis=None, edge_order=1",
     "the slope, or a tuple with that along each axis", run_gradient},
    {"trapezoid", "y, x=None, dx=1.0, axis=-1", "the integral by the trapezoid rule",
     run_trapezoid},
    {"average", "a, axis=None, weights=None, returned=False, *, keepdims=False",
     "the weighted mean", run_average},
    {"interp", "x, xp, fp, left=None, right=None, period=None",
     "the broken line through (xp, fp), at x", run_interp},
    {"bincount", "x, weights=None, minlength=0", "how often each of 0, 1, ... occurs",
     run_bincount},
    {"histogram", "a, bins=10, range=None, density=False, weights=None",
     "the tuple of counts and edges", run_histogram},
    {"histogram_bin_edges", "a, bins=10, range=None, weights=None",
     "the edges that histogram gives", run_histogram_bin_edges},
    {"histogram2d", "x, y, bins=10, range=None, density=None, weights=None",
     "the tuple of counts, edges of x and edges of y", run_histogram2d},
    {"digitize", "x, bins, right=False", "the bin of each element", run_digitize},
};

const qi_topic qi_topic_samples = {"Samples", FUNCTIONS, QI_COUNT(FUNCTIONS)};
