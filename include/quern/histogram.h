/* Counting values in bins. The counting is lazy. Counts are int64, and sums of weights are
 * accumulated in float64, in varying order on a GPU unless the context has QN_REPEATABLE. */
#ifndef QUERN_HISTOGRAM_H
#define QUERN_HISTOGRAM_H

#include <quern/sort.h>
#include <quern/types.h>

/* Counts how often each value from 0 to the maximum occurs in a vector of integers, none of which
 * may be negative. The result has at least `least_length` counts. The call waits for the
 * maximum. */
QN_API qn_array qn_bincount(qn_array a, int64_t least_length);
/* Like qn_bincount, but each element adds its weight and not 1. The result is float64. */
QN_API qn_array qn_bincount_weighted(qn_array a, qn_array weights, int64_t least_length);

typedef enum qn_histogram_flags {
    QN_HISTOGRAM_RANGE = 1,  /* `low` and `high` are set; otherwise the extremes are found first */
    QN_HISTOGRAM_DENSITY = 2 /* divide by the total and by each bin's width */
} qn_histogram_flags;

/* Set `size` to sizeof(qn_histogram_options); any other field left at zero takes its default. */
typedef struct qn_histogram_options {
    size_t size;
    uint32_t flags; /* qn_histogram_flags */
    double low;
    double high;
    qn_array weights; /* in the shape of the values; the result takes their type */
} qn_histogram_options;

/* Counts the elements of `a` in `bins` bins of equal width. A bin includes its lower edge, and the
 * last bin its upper edge too. NaN and values outside the range are left out. `*edges` gets the
 * `bins` + 1 edges. `options` and `edges` may be NULL. */
QN_API qn_array qn_histogram(qn_array a, int64_t bins, const qn_histogram_options *options,
                             qn_array *edges);
/* Like qn_histogram, with bins between the given `edges`. That is a vector of at least two values,
 * and it is an error at the next read if they ever decrease. */
QN_API qn_array qn_histogram_between(qn_array a, qn_array edges,
                                     const qn_histogram_options *options);

/* NumPy's rules for the width of bins. AUTO takes the narrower of the widths of FREEDMAN_DIACONIS
 * and STURGES, after raising the former to at least half that of SQRT. */
typedef enum qn_bin_rule {
    QN_BINS_AUTO = 0,
    QN_BINS_FREEDMAN_DIACONIS = 1,
    QN_BINS_STURGES = 2,
    QN_BINS_SQRT = 3,
    QN_BINS_RICE = 4,
    QN_BINS_SCOTT = 5
} qn_bin_rule;

/* The number of bins by that rule, for the values in the options' range; 0 after an error. The
 * options must have no weights. It waits for the device. */
QN_API int64_t qn_histogram_bin_count(qn_array a, qn_bin_rule rule,
                                      const qn_histogram_options *options);
/* The edges that qn_histogram gives. Without a range, it waits for the extremes. */
QN_API qn_array qn_histogram_bin_edges(qn_array a, int64_t bins,
                                       const qn_histogram_options *options);
/* Counts the points (x, y) in the cells between `x_edges` and `y_edges`, with a row for each bin of
 * x. As in NumPy, the counts are floats. A density is divided by each cell's area, and the options'
 * range is not used. */
QN_API qn_array qn_histogram2d(qn_array x, qn_array y, qn_array x_edges, qn_array y_edges,
                               const qn_histogram_options *options);

/* The index of each element's bin, which is 0 before the first of `edges`. The edges must be
 * sorted, ascending or descending, or there is an error at the next read. With QN_SIDE_LEFT a bin
 * includes its lower edge, and with QN_SIDE_RIGHT its upper one. */
QN_API qn_array qn_digitize(qn_array a, qn_array edges, qn_side closed);

#endif
