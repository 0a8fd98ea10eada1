/* Groups of equal keys: the distinct ones, their counts, and a reduction over each. */
#include "topics/algo/selection.h"
#include "topics/algo/sort.h"

#include <quern/elementwise.h>
#include <quern/reduce.h>
#include <quern/view.h>

/* The results of unique. */
enum { VALUES, INDICES, INVERSE, COUNTS };

/* For each element of a vector, whether it starts a run (step -1) or ends one (step 1). Lazy. */
static qn_array run_edges(qn_array keys, int step)
{
    qn_context *ctx = keys.context;
    int64_t size = qn_size(keys);
    qn_array places = qi_own_places(ctx, qi_place_type(size), QN_SHAPE(size));
    qn_array outermost = qn_equal(places, qn_scalar_int(ctx, step < 0 ? 0 : size - 1));
    qn_array beside = qn_where(outermost, places, qn_add(places, qn_scalar_int(ctx, step)));
    qn_array neighbours = qi_gathered(keys, beside);
    qn_array differs = qn_not_equal(keys, neighbours);
    if (qi_is_inexact(qn_dtype_of(keys)))
        differs = qn_logical_and(
            differs, qn_logical_not(qn_logical_and(qn_isnan(keys), qn_isnan(neighbours))));
    return qn_logical_or(outermost, differs);
}

/* The distance from each of the places to the next, or to `size`. */
static qn_array run_lengths(qn_array starts, int64_t size)
{
    qn_context *ctx = starts.context;
    int64_t count = qn_size(starts);
    qn_array next =
        qn_add(qi_own_places(ctx, qi_place_type(size), QN_SHAPE(count)), qn_scalar_int(ctx, 1));
    qn_array last = qn_scalar_int(ctx, count - 1);
    qn_array ends = qn_where(qn_greater(next, last), qn_scalar_int(ctx, size),
                             qi_gathered(starts, qn_minimum(next, last)));
    return qn_subtract(ends, starts);
}

static void find_unique(qn_array a, qn_array *const targets[4], qn_array *results)
{
    qn_context *ctx = a.context;
    qn_dtype index_type = qi_fit(ctx, QN_I64);
    qi_sorted sorted = qi_sort_rows(qn_ravel(a), QN_ASCENDING,
                                    targets[INDICES] ? QI_CARGO_PLACES : QI_CARGO_NONE, a);
    qi_selection starts = qi_select(run_edges(qn_eval(sorted.keys), -1));
    results[VALUES] = qi_selected(&starts, sorted.keys);
    if (targets[INDICES])
        results[INDICES] = qn_astype(qi_selected(&starts, sorted.cargo), index_type);
    /* Complex NaNs of every kind count as the last value, which is the first of them. */
    if (targets[INVERSE])
        results[INVERSE] = qn_searchsorted(
            qn_slice(results[VALUES], 0, 0, qi_max(starts.count - 1, 0), 1), a, QN_SIDE_LEFT);
    if (targets[COUNTS])
        results[COUNTS] =
            qn_astype(run_lengths(qi_selected_places(&starts), starts.size), index_type);
}

static qn_status unique_as(const char *operation, qn_array a, qn_array *const targets[4])
{
    qn_context *ctx = a.context;
    qn_array results[4] = {{0}};
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_end_several(ctx, NULL, results, targets, 4);
    find_unique(a, targets, results);
    return qi_end_several(ctx, &call, results, targets, 4);
}

qn_array qn_unique(qn_array a)
{
    qn_array values;
    unique_as(__func__, a, (qn_array *const[]){&values, NULL, NULL, NULL});
    return values;
}

qn_status qn_unique_all(qn_array a, qn_array *values, qn_array *indices, qn_array *inverse,
                        qn_array *counts)
{
    return unique_as(__func__, a, (qn_array *const[]){values, indices, inverse, counts});
}

static void unique_slices(qn_array a, int axis, qn_array *const targets[4], qn_array *results)
{
    qn_context *ctx = a.context;
    int64_t length = qn_dim(a, axis), width = length ? qn_size(a) / length : 0;
    qn_array rows = qn_reshape(qn_moveaxis(a, axis, 0), QN_SHAPE(length, width));
    qn_array own = qi_own_places(ctx, qi_place_type(length), QN_SHAPE(length));
    qn_array order = width ? qi_no_array(ctx) : own;
    for (int64_t column = width - 1; column >= 0 && !ctx->status; column--)
        order = qi_sort_further(order, qn_index(rows, 1, column));

    qn_array zero = qn_scalar_int(ctx, 0), one = qn_scalar_int(ctx, 1);
    qn_array earlier = qi_gathered(order, qn_maximum(qn_subtract(own, one), zero));
    qn_array differs =
        qn_not_equal(qi_gathered_slices(rows, order, 0), qi_gathered_slices(rows, earlier, 0));
    qn_array is_new = qn_logical_or(qn_equal(own, zero), qn_any_axes(differs, QN_AXES(1)));
    qi_selection starts = qi_select(is_new);
    qn_array firsts = qi_selected(&starts, order);
    qn_dtype index_type = qi_fit(ctx, QN_I64);
    results[VALUES] = qi_gathered_slices(a, firsts, axis);
    results[INDICES] = qn_astype(firsts, index_type);
    /* Sorting by the old places takes each slice's number back to where the slice came from. */
    if (targets[INVERSE])
        results[INVERSE] = qn_subtract(
            qi_sort_rows(order, QN_ASCENDING, QI_CARGO_VALUES, qn_cumsum(is_new)).cargo, one);
    if (targets[COUNTS])
        results[COUNTS] = qn_astype(run_lengths(qi_selected_places(&starts), length), index_type);
}

qn_status qn_unique_axis(qn_array a, int axis, qn_array *values, qn_array *indices,
                         qn_array *inverse, qn_array *counts)
{
    qn_context *ctx = a.context;
    qn_array results[4] = {{0}}, *const targets[] = {values, indices, inverse, counts};
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_end_several(ctx, NULL, results, targets, 4);
    if (qi_array_get(ctx, a) && qi_check_axis(ctx, &axis, qn_ndim(a))) {
        if (qn_ndim(a) == 1)
            find_unique(a, targets, results);
        else
            unique_slices(a, axis, targets, results);
    }
    return qi_end_several(ctx, &call, results, targets, 4);
}

static bool check_groups(qn_context *ctx, qn_array keys, qn_array *values)
{
    if (!qi_array_get(ctx, keys) || !qi_array_get(ctx, *values))
        return false;
    qn_shape key_shape = qn_shape_of(keys), shape = qn_shape_of(*values);
    if (key_shape.rank != 1 || (shape.rank > 0 && shape.dims[0] != key_shape.dims[0]))
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "the keys have shape %s and the values %s, but there must be a vector with "
                       "one key for each index of the values' first axis",
                       qi_shape_show(&key_shape).text, qi_shape_show(&shape).text);
    if (shape.rank == 0)
        *values = qn_broadcast_to(*values, key_shape);
    return !ctx->status;
}

static qi_sorted grouped(qn_array keys, qn_array values)
{
    bool is_vector = qn_ndim(values) == 1;
    qi_sorted sorted =
        qi_sort_rows(keys, QN_ASCENDING, is_vector ? QI_CARGO_VALUES : QI_CARGO_PLACES, values);
    if (!is_vector)
        sorted.cargo = qi_gathered_slices(values, sorted.cargo, 0);
    return sorted;
}

/* A segmented scan leaves each run's result at its end. */
static void reduce_runs(qi_sorted runs, qn_combiner op, qn_array *results)
{
    qn_array keys = qn_eval(runs.keys);
    qn_shape column = qn_shape_of(runs.cargo);
    for (int axis = 1; axis < column.rank; axis++)
        column.dims[axis] = 1;
    const qn_scan_options options = {sizeof options, QN_SCAN_REPEATABLE,
                                     .starts = qn_reshape(run_edges(keys, -1), column)};
    qn_array running = qn_scan(runs.cargo, op, 0, &options);
    qi_selection ends = qi_select(run_edges(keys, 1));
    results[0] = qi_selected(&ends, keys);
    results[1] = column.rank == 1
                     ? qi_selected(&ends, running)
                     : qn_eval(qi_gathered_slices(running, qi_selected_places(&ends), 0));
}

typedef enum grouping { BY_KEY, BY_RUN } grouping;

static qn_status reduce_as(const char *operation, grouping how, qn_array keys, qn_array values,
                           qn_combiner op, qn_array *const targets[2])
{
    qn_context *ctx = qi_either_context(keys, values);
    qn_array results[2] = {{0}};
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_end_several(ctx, NULL, results, targets, 2);
    if (check_groups(ctx, keys, &values))
        reduce_runs(how == BY_KEY ? grouped(keys, values) : (qi_sorted){keys, values}, op, results);
    return qi_end_several(ctx, &call, results, targets, 2);
}

qn_status qn_reduce_by_key(qn_array keys, qn_array values, qn_combiner op, qn_array *distinct_keys,
                           qn_array *results)
{
    return reduce_as(__func__, BY_KEY, keys, values, op,
                     (qn_array *const[]){distinct_keys, results});
}

qn_status qn_reduce_runs(qn_array keys, qn_array values, qn_combiner op, qn_array *run_keys,
                         qn_array *results)
{
    return reduce_as(__func__, BY_RUN, keys, values, op, (qn_array *const[]){run_keys, results});
}
