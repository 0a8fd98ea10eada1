/* The public filters: their windows, weights and types. */
#include "topics/common/kernels.h"
#include "topics/ndimage/lines.h"
#include "topics/ndimage/selection.h"

#include <math.h>
#include <quern/reduce.h>
#include <quern/view.h>
#include <stdlib.h>

enum { HIGHEST_DERIVATIVE = 16 };

/* A filter's checked arguments. The lists have an item for each filtered axis. */
typedef struct filtering {
    qn_filter_options options;
    int count;
    int axes[QN_MAX_RANK];
    qi_line_filter lines[QN_MAX_RANK];
    const double *weights[QN_MAX_RANK]; /* NULL for an axis that is left alone */
    const qn_array *footprint;          /* NULL for a box */
} filtering;

/* One of the five modes that differ to a filter. */
static qn_extend_mode plain_mode(qn_extend_mode mode)
{
    if (mode == QN_EXTEND_GRID_CONSTANT)
        return QN_EXTEND_CONSTANT;
    if (mode == QN_EXTEND_GRID_WRAP)
        return QN_EXTEND_WRAP;
    return mode == QN_EXTEND_DEFAULT ? QN_EXTEND_REFLECT : mode;
}

/* `given` is the number of the caller's sigmas or lengths, which are called `noun`. */
static bool start_filtering(qn_array a, const qn_filter_options *options, int64_t given,
                            const char *noun, filtering *work)
{
    qn_context *ctx = a.context;
    *work = (filtering){0};
    qn_filter_options *ours = &work->options;
    if (!qi_read_image_options(ctx, ours, sizeof *ours, options, "qn_filter_options") ||
        !qi_check_extend_mode(ctx, ours->mode))
        return false;
    work->count = qi_list_axes(ctx, &ours->axes, qn_ndim(a), false, work->axes);
    if (work->count < 0)
        return false;
    if (given != 1 && given != work->count)
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "give one %s, or one for each of the %d filtered axes, not %lld", noun,
                       work->count, (long long)given);
    for (int i = 0; i < work->count; i++) {
        qn_extend_mode mode = ours->modes[i] ? ours->modes[i] : ours->mode;
        if (!qi_check_extend_mode(ctx, mode))
            return false;
        work->lines[i] =
            (qi_line_filter){ours->cval, work->axes[i], 1, 0, (int32_t)plain_mode(mode)};
    }
    return true;
}

static bool start_windows(qn_array a, const qn_shape *window, const qn_filter_options *options,
                          filtering *work)
{
    qn_context *ctx = a.context;
    if (!start_filtering(a, options, window->rank, "length", work))
        return false;
    for (int i = 0; i < work->count; i++) {
        int64_t length = window->dims[window->rank > 1 ? i : 0], origin = work->options.origin[i];
        if (length < 1 || length > QI_LONGEST_WINDOW)
            return qi_fail(ctx, QN_ERROR_ARGUMENT, "a window's length is from 1 to %d, not %lld",
                           QI_LONGEST_WINDOW, (long long)length);
        if (origin < -(length / 2) || origin > (length - 1) / 2)
            return qi_fail(ctx, QN_ERROR_ARGUMENT,
                           "the origin of a window of %lld is from %lld to %lld, not %lld",
                           (long long)length, (long long)-(length / 2),
                           (long long)((length - 1) / 2), (long long)origin);
        work->lines[i].taps = (int32_t)length;
        work->lines[i].before = (int32_t)(length / 2 + origin);
    }
    return true;
}

static qn_array sum_along_axes(qn_array a, double cval, const void *settings)
{
    const filtering *work = settings;
    a = qn_astype(a, qi_summing_type(a.context, qn_dtype_of(a)));
    for (int i = 0; i < work->count; i++) {
        qi_line_filter line = work->lines[i];
        line.cval = cval;
        if (work->weights[i])
            a = qi_correlate_lines(a, &line, work->weights[i]);
    }
    return a;
}

static qn_array weighted_sums(qn_array a, const filtering *work)
{
    if (a.context->status)
        return qi_no_array(a.context);
    return qi_from_sums(qi_map_parts(sum_along_axes, a, work->options.cval, work), qn_dtype_of(a));
}

/* The probabilists' Hermite polynomial, which is a Gaussian's derivative over the Gaussian. */
static double hermite(int64_t order, double x)
{
    double previous = 0, present = 1;
    for (int64_t n = 0; n < order; n++) {
        double next = x * present - (double)n * previous;
        previous = present;
        present = next;
    }
    return present;
}

static const double *gaussian_weights(qn_context *ctx, double sigma, int radius, int64_t order)
{
    double *weights = qi_scope_own(ctx, calloc(2 * (size_t)radius + 1, sizeof *weights));
    if (!weights)
        return NULL;
    double total = 0;
    for (int i = 0; i <= 2 * radius; i++) {
        double x = (i - radius) / sigma, height = exp(-0.5 * x * x);
        total += height;
        weights[i] = height * hermite(order, x);
    }
    total *= pow(sigma, (double)order);
    for (int i = 0; i <= 2 * radius; i++)
        weights[i] /= total;
    return weights;
}

static bool plan_gaussian(qn_context *ctx, filtering *work, int i, double sigma)
{
    const qn_filter_options *options = &work->options;
    double truncate = options->truncate == 0 ? 4 : options->truncate;
    if (!isfinite(sigma) || sigma < 0 || !isfinite(truncate) || truncate < 0)
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "sigma and truncate must be finite and not negative, but are %g and %g",
                       sigma, truncate);
    if (options->order[i] < 0 || options->order[i] > HIGHEST_DERIVATIVE)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "a derivative's order is from 0 to %d, not %lld",
                       HIGHEST_DERIVATIVE, (long long)options->order[i]);
    /* SciPy's threshold. */
    if (sigma <= 1e-15)
        return true;
    double radius = floor(truncate * sigma + 0.5);
    if (options->radius[i] != 0)
        radius = (double)qi_max(options->radius[i], 0);
    if (2 * radius >= QI_LONGEST_WINDOW)
        return qi_fail(ctx, QN_ERROR_LIMIT, "the radius must be below %d, but is %g",
                       QI_LONGEST_WINDOW / 2, radius);
    work->lines[i].before = (int32_t)radius;
    work->lines[i].taps = 2 * (int32_t)radius + 1;
    work->weights[i] = gaussian_weights(ctx, sigma, (int)radius, options->order[i]);
    return work->weights[i] != NULL;
}

static qn_array gaussian(const char *operation, qn_array a, const double *sigmas, size_t count,
                         const qn_filter_options *options)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin_with(&call, ctx, operation, a, a))
        return qi_no_array(ctx);
    filtering work;
    bool ok = start_filtering(a, options, sigmas ? (int64_t)count : 0, "sigma", &work);
    for (int i = 0; ok && sigmas && i < work.count; i++)
        ok = plan_gaussian(ctx, &work, i, sigmas[count > 1 ? i : 0]);
    return qi_end(&call, weighted_sums(a, &work));
}

qn_array qn_gaussian_filter(qn_array a, double sigma)
{
    return gaussian(__func__, a, &sigma, 1, NULL);
}

qn_array qn_gaussian_filter_with(qn_array a, const double *sigmas, size_t count,
                                 const qn_filter_options *options)
{
    return gaussian(__func__, a, sigmas, count, options);
}

static qn_array means(qn_array a, filtering *work)
{
    for (int i = 0; i < work->count; i++) {
        int taps = work->lines[i].taps;
        if (taps == 1)
            continue;
        double *weights = qi_scope_own(a.context, calloc((size_t)taps, sizeof *weights));
        for (int tap = 0; weights && tap < taps; tap++)
            weights[tap] = 1.0 / taps;
        work->weights[i] = weights;
    }
    return weighted_sums(a, work);
}

static qn_array extremes(qn_array a, const filtering *work, bool greatest)
{
    for (int i = 0; i < work->count; i++)
        if (work->lines[i].taps > 1)
            a = qi_extreme_of_lines(a, &work->lines[i], greatest);
    return a;
}

/* `a` with room for every window. The axes that have one mode are extended together. */
static qn_array extended(qn_array a, const filtering *work)
{
    for (int mode = QN_EXTEND_REFLECT; mode <= QN_EXTEND_WRAP; mode++) {
        int64_t widths[2 * QN_MAX_RANK] = {0};
        bool is_used = false;
        for (const qi_line_filter *line = work->lines; line < work->lines + work->count; line++) {
            if (line->mode != mode || line->taps == 1)
                continue;
            widths[2 * (size_t)line->axis] = line->before;
            widths[2 * (size_t)line->axis + 1] = line->taps - 1 - line->before;
            is_used = true;
        }
        if (is_used)
            a = qi_extend(a, widths, (qn_extend_mode)mode, work->options.cval);
    }
    return a;
}

/* A footprint as bools, with its axes in the order that they have in the array. */
static qn_array arranged_footprint(qn_array footprint, const filtering *work)
{
    qn_axes order = {work->count};
    for (int i = 0; i < work->count; i++) {
        int place = 0;
        for (int j = 0; j < work->count; j++)
            place += work->axes[j] < work->axes[i];
        order.axis[place] = i;
    }
    footprint = qn_astype(qn_transpose_axes(footprint, order), QN_BOOL);
    return qi_checked(footprint, qn_any(footprint), QI_FAULT_EMPTY_FOOTPRINT);
}

/* For what cannot be done along one axis after another. */
static qn_array select_at_once(qn_array a, const filtering *work, qi_statistic statistic)
{
    qi_window_selection selection = {statistic};
    double size = 1;
    for (int axis = 0; axis < qn_ndim(a); axis++)
        selection.window[axis] = 1;
    for (int i = 0; i < work->count; i++) {
        selection.window[work->axes[i]] = work->lines[i].taps;
        size *= work->lines[i].taps;
    }
    if (size > QI_LONGEST_WINDOW) {
        qi_raise(a.context, QN_ERROR_LIMIT,
                 "a median's window, or a footprint, holds at most %d elements, not %.0f",
                 QI_LONGEST_WINDOW, size);
        return qi_no_array(a.context);
    }
    if (qn_size(a) == 0 || (size == 1 && !work->footprint))
        return a;
    if (!work->footprint)
        return qi_select_in_windows(extended(a, work), &selection, NULL);
    qn_array footprint = arranged_footprint(*work->footprint, work);
    return qi_select_in_windows(extended(a, work), &selection, &footprint);
}

/* SciPy drops the fraction of a constant that stands among integers or bools. */
static void truncate_constant(filtering *work)
{
    work->options.cval = trunc(work->options.cval);
    for (int i = 0; i < work->count; i++)
        work->lines[i].cval = work->options.cval;
}

static qn_array select_in_windows(qn_array a, filtering *work, qi_statistic statistic)
{
    qn_dtype dtype = qn_dtype_of(a);
    if (qi_is_complex(dtype)) {
        qi_raise(a.context, QN_ERROR_TYPE, "%s has no order; filter abs(a) or a.real",
                 qn_dtype_name(dtype));
        return qi_no_array(a.context);
    }
    if (!qi_is_float(dtype))
        truncate_constant(work);
    a = qn_astype(a, dtype == QN_BOOL ? QN_U8 : qi_computed_as(dtype));
    if (statistic == QI_WINDOW_MEDIAN || work->footprint)
        return qn_astype(select_at_once(a, work, statistic), dtype);
    return qn_astype(extremes(a, work, statistic == QI_WINDOW_MAXIMUM), dtype);
}

/* The statistics of a box are those of qi_statistic, and this one. */
enum { MEAN = -1 };

static qn_array over_windows(const char *operation, int statistic, qn_array a, qn_shape window,
                             const qn_filter_options *options)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin_with(&call, ctx, operation, a, a))
        return qi_no_array(ctx);
    filtering work;
    if (!start_windows(a, &window, options, &work))
        return qi_end(&call, qi_no_array(ctx));
    if (statistic == MEAN)
        return qi_end(&call, means(a, &work));
    return qi_end(&call, select_in_windows(a, &work, (qi_statistic)statistic));
}

static qn_array under_footprint(const char *operation, qi_statistic statistic, qn_array a,
                                qn_array footprint, const qn_filter_options *options)
{
    qn_context *ctx = qi_either_context(a, footprint);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, operation, a, footprint))
        return qi_no_array(ctx);
    filtering work;
    qn_shape window = qn_shape_of(footprint);
    if (start_filtering(a, options, 1, "", &work) && window.rank != work.count)
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "the footprint needs an axis for each of the %d filtered axes, but its shape is "
                 "%s; name the axes to filter",
                 work.count, qi_shape_show(&window).text);
    if (ctx->status || !start_windows(a, &window, options, &work))
        return qi_end(&call, qi_no_array(ctx));
    work.footprint = &footprint;
    return qi_end(&call, select_in_windows(a, &work, statistic));
}

qn_array qn_uniform_filter(qn_array a, int64_t size)
{
    return over_windows(__func__, MEAN, a, QN_SHAPE(size), NULL);
}

qn_array qn_uniform_filter_with(qn_array a, qn_shape window, const qn_filter_options *options)
{
    return over_windows(__func__, MEAN, a, window, options);
}

qn_array qn_minimum_filter(qn_array a, int64_t size)
{
    return over_windows(__func__, QI_WINDOW_MINIMUM, a, QN_SHAPE(size), NULL);
}

qn_array qn_minimum_filter_with(qn_array a, qn_shape window, const qn_filter_options *options)
{
    return over_windows(__func__, QI_WINDOW_MINIMUM, a, window, options);
}

qn_array qn_maximum_filter(qn_array a, int64_t size)
{
    return over_windows(__func__, QI_WINDOW_MAXIMUM, a, QN_SHAPE(size), NULL);
}

qn_array qn_maximum_filter_with(qn_array a, qn_shape window, const qn_filter_options *options)
{
    return over_windows(__func__, QI_WINDOW_MAXIMUM, a, window, options);
}

qn_array qn_median_filter(qn_array a, int64_t size)
{
    return over_windows(__func__, QI_WINDOW_MEDIAN, a, QN_SHAPE(size), NULL);
}

qn_array qn_median_filter_with(qn_array a, qn_shape window, const qn_filter_options *options)
{
    return over_windows(__func__, QI_WINDOW_MEDIAN, a, window, options);
}

qn_array qn_minimum_filter_footprint(qn_array a, qn_array footprint,
                                     const qn_filter_options *options)
{
    return under_footprint(__func__, QI_WINDOW_MINIMUM, a, footprint, options);
}

qn_array qn_maximum_filter_footprint(qn_array a, qn_array footprint,
                                     const qn_filter_options *options)
{
    return under_footprint(__func__, QI_WINDOW_MAXIMUM, a, footprint, options);
}

qn_array qn_median_filter_footprint(qn_array a, qn_array footprint,
                                    const qn_filter_options *options)
{
    return under_footprint(__func__, QI_WINDOW_MEDIAN, a, footprint, options);
}
