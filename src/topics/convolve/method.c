/* Picks the way to filter for QN_CONVOLVE_AUTO: transforms where they are faster and as accurate as
 * the direct sum, and the direct sum elsewhere.
 *
 * The rounding error of a direct sum is relative to the sum of its own terms' magnitudes. That of
 * the transforms is the same for all results, and relative to the largest such sum there can be. So
 * they suit only inputs for which these sums are all of a similar size. */
#include "topics/convolve/filter.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/reduce.h>
#include <quern/view.h>

enum {
    /* Between the largest possible sum of magnitudes and the smallest actual one. A direct sum of
     * this many terms has the same bound on its error, and shorter filters are not transformed. */
    WIDEST_RATIO = 512,
    /* A result at an edge that meets the image with less than this part of the taps has too few
     * terms for that ratio, so such results are computed apart. */
    EDGE_SHARE = 8
};

static bool is_accurate_by_fft(const qi_filter *filter)
{
    qn_context *ctx = filter->image.context;
    qn_scope scope = qn_scope_begin(ctx);
    double fill = fabs(filter->is.fill);
    qi_filter magnitudes = *filter;
    magnitudes.image = qn_abs(filter->image);
    magnitudes.taps = qn_abs(filter->taps);
    magnitudes.is.fill = fill;
    qn_array peak = qn_maximum(qn_max(magnitudes.image), qn_scalar(ctx, fill));
    qn_array largest = qn_multiply(peak, qn_sum(magnitudes.taps));
    qn_array smallest = qn_min(qi_filter_run(&magnitudes, QN_CONVOLVE_FFT));
    qn_array is_even =
        qn_less_equal(largest, qn_multiply(smallest, qn_scalar_int(ctx, WIDEST_RATIO)));
    /* Before it is scaled, the inverse transform is larger by the number of points, and it would
     * spread one overflow over all results. This is more than that number. */
    double points = 16 * (double)(qn_size(filter->image) + 4 * qn_size(filter->taps));
    qn_array has_room = qn_isfinite(qn_multiply(largest, qn_scalar(ctx, points)));
    bool is_accurate = qn_item(qn_logical_and(is_even, has_room)) == 1;
    qn_scope_end(scope);
    return is_accurate;
}

/* The results from `start` up to `stop` along an axis. */
static qi_filter part_of(qi_filter filter, int axis, int64_t start, int64_t stop)
{
    filter.is.origin[axis] += start;
    filter.is.size[axis] = stop - start;
    return filter;
}

/* The same results without the taps that meet only the zeros around the image. */
static qi_filter without_idle_taps(qi_filter filter, int axis)
{
    int64_t length = qn_dim(filter.taps, axis);
    int64_t start = qi_max(0, -(filter.is.origin[axis] + filter.is.size[axis] - 1));
    int64_t stop = qi_min(length, qn_dim(filter.image, axis) - filter.is.origin[axis]);
    filter.is.origin[axis] += start;
    filter.taps = filter.is.flipped ? qn_slice(filter.taps, axis, length - stop, length - start, 1)
                                    : qn_slice(filter.taps, axis, start, stop, 1);
    return filter;
}

/* Finds the results along an axis that are not at an edge, in the sense of EDGE_SHARE. */
static void find_middle(const qi_filter *filter, int axis, int64_t *start, int64_t *stop)
{
    int64_t taps = qn_dim(filter->taps, axis), image = qn_dim(filter->image, axis);
    int64_t fewest = qi_divide_up(qi_min(taps, image), EDGE_SHARE);
    *start = 0;
    *stop = filter->is.size[axis];
    if (filter->is.boundary != QN_BOUNDARY_FILL || filter->is.fill != 0)
        return;
    *start = qi_max(*start, fewest - taps - filter->is.origin[axis]);
    *stop = qi_min(*stop, image - fewest - filter->is.origin[axis] + 1);
}

/* Puts the edges that `middle` lacks along an axis around it. */
static qn_array add_edges(const qi_filter *filter, int axis, qn_array middle, int64_t start,
                          int64_t stop)
{
    qn_array parts[3];
    size_t count = 0;
    if (start > 0) {
        const qi_filter edge = without_idle_taps(part_of(*filter, axis, 0, start), axis);
        parts[count++] = qi_filter_by_best_method(&edge);
    }
    parts[count++] = middle;
    if (stop < filter->is.size[axis]) {
        const qi_filter edge =
            without_idle_taps(part_of(*filter, axis, stop, filter->is.size[axis]), axis);
        parts[count++] = qi_filter_by_best_method(&edge);
    }
    return count > 1 ? qn_concatenate(parts, count, axis) : middle;
}

qn_array qi_filter_by_best_method(const qi_filter *filter)
{
    if (!qi_filter_is_faster_by_fft(filter))
        return qi_filter_run(filter, QN_CONVOLVE_DIRECT);
    int64_t start[2], stop[2];
    for (int axis = 0; axis < 2; axis++)
        find_middle(filter, axis, &start[axis], &stop[axis]);
    if (start[0] >= stop[0] || start[1] >= stop[1])
        return qi_filter_run(filter, QN_CONVOLVE_DIRECT);
    const qi_filter rows = part_of(*filter, 0, start[0], stop[0]);
    const qi_filter middle = part_of(rows, 1, start[1], stop[1]);
    if (!is_accurate_by_fft(&middle))
        return qi_filter_run(filter, QN_CONVOLVE_DIRECT);
    qn_array result = qi_filter_run(&middle, QN_CONVOLVE_FFT);
    result = add_edges(&rows, 1, result, start[1], stop[1]);
    return add_edges(filter, 0, result, start[0], stop[0]);
}
