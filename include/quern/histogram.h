/* Counting values in bins. The counting is lazy. Counts are int64, and sums of weights are
 * accumulated in float64, in varying order on a GPU unless the context has QN_REPEATABLE. */
#ifndef QUERN_HISTOGRAM_H
#define QUERN_HISTOGRAM_H

#include <quern/sort.h>
#include <quern/types.h>

/* How often each of 0, 1, ... up to the largest occurs in a vector of integers, none negative.
 * There are at least `least_length` counts. It waits for the largest. */
QN_API qn_array qn_bincount(qn_array a, int64_t least_length);
/* The same with a weight for each element, as float64. */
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

/* Counts all of `a` in `bins` even bins. Each holds its lower edge, and the last its upper one too;
 * values outside and NaN are left out. `options` and `edges` may be NULL. */
QN_API qn_array qn_histogram(qn_array a, int64_t bins, const qn_histogram_options *options,
                             qn_array *edges);
/* The same between the given edges, a vector that never falls. The device checks that. */
QN_API qn_array qn_histogram_between(qn_array a, qn_array edges,
                                     const qn_histogram_options *options);

/* The edges that qn_histogram gives. Without a range, it waits for the extremes. */
QN_API qn_array qn_histogram_bin_edges(qn_array a, int64_t bins,
                                       const qn_histogram_options *options);
/* Counts the points (x, y) between edges of each, with a row for each bin of x. As in NumPy, the
 * counts are floats. A density is divided by each bin's area, and a range is not used. */
QN_API qn_array qn_histogram2d(qn_array x, qn_array y, qn_array x_edges, qn_array y_edges,
                               const qn_histogram_options *options);

/* The bin of each element, which is 0 before the first of `edges`. They never fall, or never rise;
 * the device checks that. A bin holds its lower edge, or with QN_SIDE_RIGHT its upper one. */
QN_API qn_array qn_digitize(qn_array a, qn_array edges, qn_side closed);

#endif
