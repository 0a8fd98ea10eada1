/* Sorting, and what stands on it: searching, distinct values, quantiles and groups.
 *
 * Every sort is stable, ascending or descending. NaN goes last in both directions, -0 equals 0,
 * and complex numbers are ordered by real, then imaginary part. Places are int64. Sorts and
 * searches are lazy. Where a function has several results, pass NULL for those that you do not
 * need. */
#ifndef QUERN_SORT_H
#define QUERN_SORT_H

#include <quern/scan.h>
#include <quern/types.h>

typedef enum qn_order { QN_ASCENDING = 0, QN_DESCENDING = 1 } qn_order;

/* The plain forms sort along the last axis, ascending. */
QN_API qn_array qn_sort(qn_array a);
QN_API qn_array qn_sort_axis(qn_array a, int axis, qn_order order);
/* The places along the axis from which the sorted elements come. */
QN_API qn_array qn_argsort(qn_array a);
QN_API qn_array qn_argsort_axis(qn_array a, int axis, qn_order order);

/* An order in which the element at each of the `count` places is the one that a sort puts there,
 * with none greater before it and none less after it; and the places that give that order. */
QN_API qn_array qn_partition(qn_array a, const int64_t *places, size_t count, int axis);
QN_API qn_array qn_argpartition(qn_array a, const int64_t *places, size_t count, int axis);

/* Sorts `keys`, and moves `values` with them. The values are broadcast to the keys' shape. */
QN_API qn_status qn_sort_by_key(qn_array keys, qn_array values, int axis, qn_order order,
                                qn_array *sorted_keys, qn_array *sorted_values);
/* argsort by several keys of one shape. As in NumPy, the last key counts most. */
QN_API qn_array qn_lexsort(const qn_array *keys, size_t count, int axis);

/* The first `k` elements in that order and their places: the largest with QN_DESCENDING. */
QN_API qn_status qn_top_k(qn_array a, int64_t k, int axis, qn_order order, qn_array *values,
                          qn_array *indices);

typedef enum qn_side { QN_SIDE_LEFT = 0, QN_SIDE_RIGHT = 1 } qn_side;

/* For each of `values`, the first or last place at which it could enter the ascending vector
 * `sorted`. The two are compared in their common type. */
QN_API qn_array qn_searchsorted(qn_array sorted, qn_array values, qn_side side);
/* Whether each element of `a` is among those of `set`. NaN is in no set. */
QN_API qn_array qn_isin(qn_array a, qn_array set);

/* The distinct elements, ascending. All NaNs count as one. These wait for the device. */
QN_API qn_array qn_unique(qn_array a);
/* Also each one's first place in the flattened array, each element's place among them (with the
 * shape of `a`), and how often each occurs. */
QN_API qn_status qn_unique_all(qn_array a, qn_array *values, qn_array *indices, qn_array *inverse,
                               qn_array *counts);
/* The array API's names for some of those results. */
QN_API qn_array qn_unique_values(qn_array a);
QN_API qn_status qn_unique_counts(qn_array a, qn_array *values, qn_array *counts);
QN_API qn_status qn_unique_inverse(qn_array a, qn_array *values, qn_array *inverse);

/* qn_unique_all for the slices along `axis`, ordered by their first element, then their second, and
 * so on. The last three results are vectors. A slice that holds a NaN equals no other. */
QN_API qn_status qn_unique_axis(qn_array a, int axis, qn_array *values, qn_array *indices,
                                qn_array *inverse, qn_array *counts);

/* The distinct elements, ascending, that are in either array; in `a` alone; in one alone; and in
 * both. NaN is in no set, so it is never in both. These wait for the device. */
QN_API qn_array qn_union1d(qn_array a, qn_array b);
QN_API qn_array qn_setdiff1d(qn_array a, qn_array b);
QN_API qn_array qn_setxor1d(qn_array a, qn_array b);
QN_API qn_array qn_intersect1d(qn_array a, qn_array b);
/* The last again, with each one's first place in the flattened `a` and `b`. */
QN_API qn_status qn_intersect1d_all(qn_array a, qn_array b, qn_array *values, qn_array *in_a,
                                    qn_array *in_b);

/* Combines the values of equal keys: the distinct keys, ascending, and a result for each, of the
 * type that qn_scan gives. `keys` is a vector, with a key for each index of the first axis of
 * `values`; a single value serves for all. The same bits come on every run. */
QN_API qn_status qn_reduce_by_key(qn_array keys, qn_array values, qn_combiner op,
                                  qn_array *distinct_keys, qn_array *results);
/* The same without sorting: a result for each run of equal neighbours. */
QN_API qn_status qn_reduce_runs(qn_array keys, qn_array values, qn_combiner op, qn_array *run_keys,
                                qn_array *results);

/* NumPy's ways to a quantile that lies between two elements. */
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
QN_API qn_array qn_median(qn_array a);
QN_API qn_array qn_median_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_nanmedian(qn_array a);
QN_API qn_array qn_nanmedian_axes(qn_array a, qn_axes axes);
/* The quantiles, with `q` from 0 to 100. */
QN_API qn_array qn_percentile(qn_array a, double q);
QN_API qn_array qn_percentile_axes(qn_array a, qn_array q, qn_axes axes, qn_quantile_method method);
QN_API qn_array qn_nanpercentile(qn_array a, double q);
QN_API qn_array qn_nanpercentile_axes(qn_array a, qn_array q, qn_axes axes,
                                      qn_quantile_method method);

#endif
