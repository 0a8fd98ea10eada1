/* Finds each value's bin between given edges, and counts points in a plane that way. */
#include "topics/index/places.h"
#include "topics/index/scatter.h"

#include <quern/elementwise.h>
#include <quern/histogram.h>
#include <quern/rearrange.h>
#include <quern/reduce.h>
#include <quern/sampled.h>
#include <quern/view.h>

static void check_edges(qn_array a, qn_array edges, int64_t fewest)
{
    if (qi_is_complex(qn_dtype_of(a)) || qi_is_complex(qn_dtype_of(edges)))
        qi_raise(a.context, QN_ERROR_TYPE, "the values and the edges must be real");
    else if (qn_ndim(edges) != 1 || qn_size(edges) < fewest)
        qi_raise(a.context, QN_ERROR_SHAPE, "the edges must be a vector, of at least %d numbers",
                 (int)fewest);
}

/* The number of edges before each value, with a fault if they ever fall. */
static qn_array edges_before(qn_array a, qn_array edges, qn_side side)
{
    qn_array rises =
        qn_all(qn_less_equal(qn_slice(edges, 0, 0, -1, 1), qn_slice(edges, 0, 1, QN_NONE, 1)));
    return qi_checked(qn_searchsorted(edges, a, side), rises, QI_FAULT_EDGES);
}

qn_array qn_digitize(qn_array a, qn_array edges, qn_side closed)
{
    qn_context *ctx = qi_either_context(a, edges);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, edges))
        return qi_no_array(ctx);
    check_edges(a, edges, 0);
    if ((unsigned)closed > QN_SIDE_RIGHT)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%d is no qn_side", (int)closed);
    qn_array falls =
        qn_any(qn_less(qn_slice(edges, 0, -1, QN_NONE, 1), qn_slice(edges, 0, 0, 1, 1)));
    qn_array bin = edges_before(a, qn_where(falls, qn_flip(edges), edges),
                                closed == QN_SIDE_LEFT ? QN_SIDE_RIGHT : QN_SIDE_LEFT);
    return qi_end(&call,
                  qn_where(falls, qn_subtract(qn_scalar_int(ctx, qn_size(edges)), bin), bin));
}

/* Each value's bin, of which the last holds both its edges; and whether it has one. */
static qn_array bin_of(qn_array a, qn_array edges, qn_array *inside)
{
    check_edges(a, edges, 2);
    *inside = qn_logical_and(qn_greater_equal(a, qn_index(edges, 0, 0)),
                             qn_less_equal(a, qn_index(edges, 0, -1)));
    qn_array passed = qn_minimum(edges_before(a, edges, QN_SIDE_RIGHT),
                                 qn_scalar_int(a.context, qn_size(edges) - 1));
    return qn_subtract(passed, qn_scalar_int(a.context, 1));
}

qn_array qn_histogram2d(qn_array x, qn_array y, qn_array x_edges, qn_array y_edges,
                        const qn_histogram_options *options)
{
    qn_context *ctx = qi_either_context(x, y);
    qi_compound call;
    qn_histogram_options ours;
    if (!qi_begin_with(&call, ctx, __func__, x, y))
        return qi_no_array(ctx);
    if (!qi_read_options(ctx, &ours, sizeof ours, options))
        return qi_end(&call, qi_no_array(ctx));
    if (qn_ndim(x) != 1 || qn_ndim(y) != 1 || qn_size(x) != qn_size(y))
        qi_raise(ctx, QN_ERROR_SHAPE, "x and y must be vectors of one length");
    qn_dtype real = qi_fit(ctx, QN_F64);
    const qn_shape shape = QN_SHAPE(qn_size(x_edges) - 1, qn_size(y_edges) - 1);
    qn_array inside[2], row = bin_of(x, x_edges, &inside[0]),
                        column = bin_of(y, y_edges, &inside[1]);
    qn_array place = qn_add(qn_multiply(row, qn_scalar_int(ctx, shape.dims[1])), column);
    place = qn_where(qn_logical_and(inside[0], inside[1]), place, qn_scalar_int(ctx, -1));
    qn_dtype held = ours.weights.context || qn_size(x) > INT32_MAX ? real : QN_I32;
    qn_array weights = ours.weights.context ? ours.weights : qn_scalar_int(ctx, 1);
    weights = qi_conformed(ctx, weights, held, qn_shape_of(x));
    qn_array counts =
        qn_astype(qi_scattered(qn_zeros(ctx, held, shape), place, weights, QI_SCATTER_ADD), real);
    if (ours.flags & QN_HISTOGRAM_DENSITY) {
        qn_array areas = qn_outer(qn_astype(qn_diff(x_edges), real), qn_diff(y_edges));
        counts = qn_divide(qn_divide(counts, areas), qn_sum(counts));
    }
    return qi_end(&call, counts);
}
