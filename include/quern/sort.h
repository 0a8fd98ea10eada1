/* Sorting, and what is built on it: searching, distinct values, quantiles and groups.
 *
 * Every sort is stable, ascending or descending. NaN goes last in both directions, -0 equals 0, and
 * complex numbers are ordered by real, then imaginary part. Indices are int64. Sorts and searches
 * are lazy. Where a function has several results, pass NULL for those that you do not need. */
#ifndef QUERN_SORT_H
#define QUERN_SORT_H

#include <quern/scan.h>
#include <quern/types.h>

typedef enum qn_order { QN_ASCENDING = 0, QN_DESCENDING = 1 } qn_order;

/* The plain forms sort along the last axis, ascending. */
QN_API qn_array qn_sort(qn_array a);
QN_API qn_array qn_sort_axis(qn_array a, int axis, qn_order order);
/* The indices along the axis from which the sorted elements come. */
QN_API qn_array qn_argsort(qn_array a);
QN_API qn_array qn_argsort_axis(qn_array a, int axis, qn_order order);

/* Reorders `a` along `axis`, so that each of the `count` indices in `places`, NumPy's kth, holds
 * the element that a sort would put there, with none greater before it and none less after it.
 * qn_argpartition gives the indices for that order. Both cost as much as a full sort. */
QN_API qn_array qn_partition(qn_array a, const int64_t *places, size_t count, int axis);
QN_API qn_array qn_argpartition(qn_array a, const int64_t *places, size_t count, int axis);

/* Sorts `keys`, and moves `values` with them. The values are broadcast to the keys' shape. */
QN_API qn_status qn_sort_by_key(qn_array keys, qn_array values, int axis, qn_order order,
                                qn_array *sorted_keys, qn_array *sorted_values);
/* argsort by several keys of one shape. As in NumPy, the last key counts most. */
QN_API qn_array qn_lexsort(const qn_array *keys, size_t count, int axis);

/* The `k` largest elements along `axis` with QN_DESCENDING, or the smallest with QN_ASCENDING.
 * `values` gets them in that order, and `indices` where they came from. */
QN_API qn_status qn_top_k(qn_array a, int64_t k, int axis, qn_order order, qn_array *values,
                          qn_array *indices);

typedef enum qn_side { QN_SIDE_LEFT = 0, QN_SIDE_RIGHT = 1 } qn_side;

/* For each of `values`, the index at which inserting it keeps the ascending vector `sorted` in
 * order: the first such index with QN_SIDE_LEFT, and the last with QN_SIDE_RIGHT. Both arrays are
 * compared in their common type. */
QN_API qn_array qn_searchsorted(qn_array sorted, qn_array values, qn_side side);
/* Whether each element of `a` is among those of `set`. NaN is in no set. */
QN_API qn_array qn_isin(qn_array a, qn_array set);

/* The distinct elements, ascending. All NaNs count as one. Every qn_unique function waits for the
 * device. */
QN_API qn_array qn_unique(qn_array a);
/* `values` gets the distinct elements, `indices` the first index of each in the flattened array,
 * and `counts` how often each occurs. `inverse` has the shape of `a`, and holds each element's
 * index in `values`. */
QN_API qn_status qn_unique_all(qn_array a, qn_array *values, qn_array *indices, qn_array *inverse,
                               qn_array *counts);
/* The array API standard's functions, which give some of the results of qn_unique_all. */
QN_API qn_array qn_unique_values(qn_array a);
QN_API qn_status qn_unique_counts(qn_array a, qn_array *values, qn_array *counts);
QN_API qn_status qn_unique_inverse(qn_array a, qn_array *values, qn_array *inverse);

/* qn_unique_all for the slices along `axis`, ordered by their first element, then their second, and
 * so on. The last three results are vectors. A slice that holds a NaN equals no other. */
QN_API qn_status qn_unique_axis(qn_array a, int axis, qn_array *values, qn_array *indices,
                                qn_array *inverse, qn_array *counts);

/* Set operations, which give distinct elements, ascending, and wait for the device. qn_union1d
 * gives those in either array, qn_setdiff1d those in `a` but not in `b`, qn_setxor1d those in
 * exactly one, and qn_intersect1d those in both. A NaN never counts as being in both. */
QN_API qn_array qn_union1d(qn_array a, qn_array b);
QN_API qn_array qn_setdiff1d(qn_array a, qn_array b);
QN_API qn_array qn_setxor1d(qn_array a, qn_array b);
QN_API qn_array qn_intersect1d(qn_array a, qn_array b);
/* Like qn_intersect1d, and also gives each value's first index in the flattened `a` and `b`. */
QN_API qn_status qn_intersect1d_all(qn_array a, qn_array b, qn_array *values, qn_array *in_a,
                                    qn_array *in_b);

/* Groups `values` by key, and combines each group with `op`. Summing the values [10, 20, 30] by the
 * keys [2, 1, 2] gives the distinct keys [1, 2], which ascend, and the results [20, 40].
 *
 * `keys` is a vector with a key for each index of the first axis of `values`, or `values` is a
 * single value that serves for every key. The results have the type that qn_scan gives, and the
 * same bits on every run. The call waits for the device. */
QN_API qn_status qn_reduce_by_key(qn_array keys, qn_array values, qn_combiner op,
                                  qn_array *distinct_keys, qn_array *results);
/* Like qn_reduce_by_key, but without sorting: each run of equal neighbouring keys is a group. */
QN_API qn_status qn_reduce_runs(qn_array keys, qn_array values, qn_combiner op, qn_array *run_keys,
                                qn_array *results);

/* NumPy's methods for a quantile that lies between two elements. */
typedef enum qn_quantile_method {
    QN_QUANTILE_LINEAR = 0,
    QN_QUANTILE_LOWER = 1,
    QN_QUANTILE_HIGHER = 2,
    QN_QUANTILE_NEAREST = 3,
    QN_QUANTILE_MIDPOINT = 4,
    QN_QUANTILE_INVERTED_CDF = 5,
    QN_QUANTILE_AVERAGED_INVERTED_CDF = 6,
    QN_QUANTILE_CLOSEST_OBSERVATION = 7,
    QN_QUANTILE_INTERPOLATED_INVERTED_CDF = 8,
    QN_QUANTILE_HAZEN = 9,
    QN_QUANTILE_WEIBULL = 10,
    QN_QUANTILE_MEDIAN_UNBIASED = 11,
    QN_QUANTILE_NORMAL_UNBIASED = 12
} qn_quantile_method;

/* `q` holds fractions from 0 to 1, and its axes come first in the result. A NaN among the elements
 * gives NaN, except in the nan forms, which leave it out. Over no elements all give NaN. */
QN_API qn_array qn_quantile(qn_array a, double q);
QN_API qn_array qn_quantile_axes(qn_array a, qn_array q, qn_axes axes, qn_quantile_method method);
QN_API qn_array qn_nanquantile(qn_array a, double q);
QN_API qn_array qn_nanquantile_axes(qn_array a, qn_array q, qn_axes axes,
                                    qn_quantile_method method);
/* Weighted quantiles, by QN_QUANTILE_INVERTED_CDF: the least element for which it and the smaller
 * ones hold at least the fraction `q` of the total weight. `weights` has the shape of `a`, or the
 * lengths of `axes` in their order. Weights that are negative, not finite or all zero are an error
 * at the next read. */
QN_API qn_array qn_quantile_weighted(qn_array a, qn_array q, qn_axes axes, qn_array weights);
QN_API qn_array qn_nanquantile_weighted(qn_array a, qn_array q, qn_axes axes, qn_array weights);
QN_API qn_array qn_median(qn_array a);
QN_API qn_array qn_median_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_nanmedian(qn_array a);
QN_API qn_array qn_nanmedian_axes(qn_array a, qn_axes axes);
/* Like the quantile functions, with `q` from 0 to 100. */
QN_API qn_array qn_percentile(qn_array a, double q);
QN_API qn_array qn_percentile_axes(qn_array a, qn_array q, qn_axes axes, qn_quantile_method method);
QN_API qn_array qn_nanpercentile(qn_array a, double q);
QN_API qn_array qn_nanpercentile_axes(qn_array a, qn_array q, qn_axes axes,
                                      qn_quantile_method method);

#endif
