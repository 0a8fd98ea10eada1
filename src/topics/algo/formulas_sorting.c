/* The sorts of formulas, and what stands on them. */
#include "formula/core/arguments.h"

#include <quern/elementwise.h>
#include <quern/index.h>
#include <quern/select.h>
#include <quern/sort.h>
#include <quern/view.h>
#include <stdlib.h>

#define SORTED "a, axis=-1, kind=None, *, stable=None, descending=False"
#define MIDDLE "a, axis=None, *, keepdims=False, overwrite_input=False"
#define QUANTILES \
    "a, q, axis=None, *, method='linear', keepdims=False, overwrite_input=False, weights=None"
#define DISTINCT "a, *, equal_nan=True"
#define GROUPED "keys, values, op='sum'"

enum { GIVES_PLACES = 1, SKIPS_NAN = 2, IN_PERCENT = 4 };
enum { INDICES = 1, INVERSE = 2, COUNTS = 4 };

static qn_order order_at(const qi_call *call, int index)
{
    return qi_flag_at(call, index) ? QN_DESCENDING : QN_ASCENDING;
}

/* A stable sort is a right answer for every kind. */
static qn_array run_sort(qi_call *call)
{
    int axis;
    qn_array a = qi_array_and_axis(call, 1, &axis);
    if (qi_given(call, 2))
        qi_choice_at(call, 2, "quicksort|mergesort|heapsort|stable");
    return (call->function->variant & GIVES_PLACES ? qn_argsort_axis
                                                   : qn_sort_axis)(a, axis, order_at(call, 4));
}

static qn_array run_partition(qi_call *call)
{
    int axis;
    qn_array a = qi_array_and_axis(call, 2, &axis);
    const qi_value kth = qi_as_sequence(call->ctx, &call->arguments[1]);
    const qi_value *items = qi_is_sequence(&kth) ? kth.items : &kth;
    size_t count = qi_is_sequence(&kth) ? (size_t)kth.count : 1;
    int64_t *places = qi_scope_own(call->ctx, calloc(count + 1, sizeof *places));
    for (size_t i = 0; places && i < count; i++)
        places[i] = qi_value_int(call->ctx, &items[i], "'kth'");
    return (call->function->variant & GIVES_PLACES ? qn_argpartition : qn_partition)(a, places,
                                                                                     count, axis);
}

static qn_array run_sort_by_key(qi_call *call)
{
    qn_array results[2];
    qn_sort_by_key(qi_array_at(call, 0), qi_array_at(call, 1), qi_axis_at(call, 2),
                   order_at(call, 3), &results[0], &results[1]);
    return qi_give_tuple(call, results, 2);
}

static qn_array run_lexsort(qi_call *call)
{
    size_t count;
    const qn_array *arrays = qi_rows_at(call, 0, &count);
    return arrays ? qn_lexsort(arrays, count, qi_axis_at(call, 1)) : qi_no_array(call->ctx);
}

static qn_array run_top_k(qi_call *call)
{
    qn_array results[2];
    qn_order order = qi_choice_at(call, 3, "largest|smallest") ? QN_ASCENDING : QN_DESCENDING;
    qn_top_k(qi_array_at(call, 0), qi_int_at(call, 1), qi_axis_at(call, 2), order, &results[0],
             &results[1]);
    return qi_give_tuple(call, results, 2);
}

static qn_array run_searchsorted(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    if (qi_given(call, 3))
        a = qn_take_along_axis(a, qi_array_at(call, 3), 0);
    return qn_searchsorted(a, qi_array_at(call, 1), (qn_side)qi_choice_at(call, 2, "left|right"));
}

static qn_array run_isin(qi_call *call)
{
    qn_array found = qn_isin(qi_array_at(call, 0), qi_array_at(call, 1));
    return qi_flag_at(call, 3) ? qn_logical_not(found) : found;
}

static qn_array run_unique(qi_call *call)
{
    bool is_general = call->count > 2;
    int wanted = call->function->variant, count = 1;
    qn_array results[4], *targets[3];
    for (int i = 0; i < 3; i++) {
        bool asked = wanted >> i & 1 || (is_general && qi_flag_at(call, i + 1));
        targets[i] = asked ? &results[count++] : NULL;
    }
    qn_array a = qi_array_at(call, 0);
    if (is_general && qi_given(call, 4)) {
        qn_unique_axis(a, qi_axis_at(call, 4), results, targets[0], targets[1], targets[2]);
    } else if (!qi_flag_at(call, is_general ? 5 : 1) && qi_is_inexact(qn_dtype_of(a))) {
        /* As rows of a matrix, NaNs all differ. */
        qn_unique_axis(qn_expand_dims(qn_ravel(a), 1), 0, results, targets[0], targets[1],
                       targets[2]);
        results[0] = qn_ravel(results[0]);
        if (targets[1])
            *targets[1] = qn_reshape(*targets[1], qn_shape_of(a));
    } else {
        qn_unique_all(a, results, targets[0], targets[1], targets[2]);
    }
    return count == 1 ? results[0] : qi_give_tuple(call, results, count);
}

static qn_array run_groups(qi_call *call)
{
    qn_array results[2];
    qn_combiner op = (qn_combiner)qi_choice_at(call, 2, "sum|prod|min|max|and|or|xor");
    (call->function->variant ? qn_reduce_runs : qn_reduce_by_key)(
        qi_array_at(call, 0), qi_array_at(call, 1), op, &results[0], &results[1]);
    return qi_give_tuple(call, results, 2);
}

static qn_array run_median(qi_call *call)
{
    return call->function->over_axes(qi_array_at(call, 0), qi_kept_axes_at(call, 1, 2));
}

static qn_array run_quantile(qi_call *call)
{
    static qn_array (*const FORMS[])(qn_array, qn_array, qn_axes, qn_quantile_method) = {
        [0] = qn_quantile_axes,
        [SKIPS_NAN] = qn_nanquantile_axes,
        [IN_PERCENT] = qn_percentile_axes,
        [SKIPS_NAN | IN_PERCENT] = qn_nanpercentile_axes};
    qn_array q = qi_array_at(call, 1);
    int method =
        qi_choice_at(call, 3,
                     "linear|lower|higher|nearest|midpoint|inverted_cdf|averaged_inverted_cdf|"
                     "closest_observation|interpolated_inverted_cdf|hazen|weibull|"
                     "median_unbiased|normal_unbiased");
    qn_array a = qi_array_at(call, 0);
    const qn_axes axes = qi_kept_axes_at(call, 2, 4);
    int variant = call->function->variant;
    if (!qi_given(call, 6))
        return FORMS[variant](a, q, axes, (qn_quantile_method)method);
    if (method != QN_QUANTILE_INVERTED_CDF)
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "'weights' needs the method 'inverted_cdf'");
    if (variant & IN_PERCENT)
        q = qn_divide(q, qn_scalar(call->ctx, 100));
    return (variant & SKIPS_NAN ? qn_nanquantile_weighted
                                : qn_quantile_weighted)(a, q, axes, qi_array_at(call, 6));
}

static qn_array run_intersect1d(qi_call *call)
{
    if (!qi_flag_at(call, 3))
        return qn_intersect1d(qi_array_at(call, 0), qi_array_at(call, 1));
    qn_array results[3];
    qn_intersect1d_all(qi_array_at(call, 0), qi_array_at(call, 1), &results[0], &results[1],
                       &results[2]);
    return qi_give_tuple(call, results, 3);
}

/* NumPy leaves elements that are said to be distinct in their order. */
static qn_array run_setdiff1d(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), b = qi_array_at(call, 1);
    return qi_flag_at(call, 2) ? qn_extract(qn_logical_not(qn_isin(a, b)), a) : qn_setdiff1d(a, b);
}

static const qi_function FUNCTIONS[] = {
    {"sort", SORTED, "a stable sort, with NaN last", run_sort},
    {"argsort", SORTED, "the places that sort", run_sort, .variant = GIVES_PLACES},
    {"partition", "a, kth, axis=-1, kind=None", "sort, which puts every kth in place",
     run_partition},
    {"argpartition", "a, kth, axis=-1, kind=None", "argsort, likewise", run_partition,
     .variant = GIVES_PLACES},
    {"sort_by_key", "keys, values, axis=-1, *, descending=False",
     "the sorted keys, and the values moved with them", run_sort_by_key},
    {"lexsort", "keys, axis=-1", "argsort by several keys; the last counts most", run_lexsort},
    {"top_k", "a, k, axis=-1, *, mode='largest'", "the k 'largest' or 'smallest', and their places",
     run_top_k},
    {"searchsorted", "a, v, side='left', sorter=None", "where each of v would enter the sorted a",
     run_searchsorted},
    {"isin", "element, test_elements, assume_unique=False, invert=False, *, kind=None",
     "whether each element is among the others", run_isin},
    {"unique",
     "a, return_index=False, return_inverse=False, return_counts=False, axis=None, *, "
     "equal_nan=True, sorted=True",
     "the distinct elements, ascending", run_unique},
    {"unique_values", DISTINCT, "the same", run_unique},
    {"unique_counts", DISTINCT, "those, and their counts", run_unique, .variant = COUNTS},
    {"unique_inverse", DISTINCT, "those, and each element's place among them", run_unique,
     .variant = INVERSE},
    {"unique_all", DISTINCT, "those, their first places, the inverse and the counts", run_unique,
     .variant = INDICES | INVERSE | COUNTS},
    {"union1d", "ar1, ar2", "the distinct elements of either", qi_run_binary, .binary = qn_union1d},
    {"intersect1d", "ar1, ar2, assume_unique=False, return_indices=False",
     "the distinct elements that are in both", run_intersect1d},
    {"setdiff1d", "ar1, ar2, assume_unique=False",
     "the distinct elements of ar1 that are not in ar2", run_setdiff1d},
    {"setxor1d", "ar1, ar2, assume_unique=False", "the distinct elements that are in one alone",
     qi_run_binary, .binary = qn_setxor1d},
    {"reduce_by_key", GROUPED, "the distinct keys, and each one's values combined", run_groups},
    {"reduce_runs", GROUPED, "the same for each run of equal keys", run_groups, .variant = 1},
    {"median", MIDDLE, "the median", run_median, .over_axes = qn_median_axes},
    {"nanmedian", MIDDLE, "median, without NaN", run_median, .over_axes = qn_nanmedian_axes},
    {"quantile", QUANTILES, "the quantiles at fractions q", run_quantile},
    {"nanquantile", QUANTILES, "quantile, without NaN", run_quantile, .variant = SKIPS_NAN},
    {"percentile", QUANTILES, "quantile, with q from 0 to 100", run_quantile,
     .variant = IN_PERCENT},
    {"nanpercentile", QUANTILES, "percentile, without NaN", run_quantile,
     .variant = SKIPS_NAN | IN_PERCENT},
};

const qi_topic qi_topic_sorting = {"Sorting", FUNCTIONS, QI_COUNT(FUNCTIONS)};
