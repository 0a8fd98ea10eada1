/* The image operations of formulas. */
#include "formula/function.h"

#include <quern/ndimage.h>
#include <quern/view.h>

static qn_extend_mode mode_at(const qi_call *call, int index)
{
    int place = qi_choice_at(call, index,
                             "reflect|constant|nearest|mirror|wrap|grid-constant|grid-wrap|"
                             "grid-mirror");
    /* The last is another name for the first. */
    return (qn_extend_mode)(QN_EXTEND_REFLECT + place % QN_EXTEND_GRID_WRAP);
}

/* Reads one integer for all the `count` filtered axes, or one for each. */
static void read_per_axis(const qi_call *call, int index, int count, int64_t *list)
{
    qn_shape given = qi_shape_at(call, index);
    if (given.rank != 1 && given.rank != count)
        qi_raise(call->ctx, QN_ERROR_SHAPE,
                 "'%.*s' takes one number, or one for each of the %d filtered axes, not %d",
                 call->names[index].length, call->names[index].start, count, (int)given.rank);
    for (int i = 0; i < count && !call->ctx->status; i++)
        list[i] = given.dims[given.rank > 1 ? i : 0];
}

/* Reads a number or a sequence of them, and gives their count. */
static size_t read_reals(const qi_call *call, int index, double *list)
{
    qi_value given = qi_as_sequence(call->ctx, &call->arguments[index]);
    int count = qi_is_sequence(&given) ? given.count : 1;
    qi_call one = *call;
    for (int i = 0; i < count && i < QN_MAX_RANK; i++) {
        one.arguments[index] = qi_is_sequence(&given) ? given.items[i] : given;
        list[i] = qi_real_at(&one, index);
    }
    return (size_t)count;
}

/* Reads one mode for all the `count` filtered axes, or one for each. */
static void read_modes(const qi_call *call, int index, int count, qn_filter_options *options)
{
    const qi_value *given = &call->arguments[index];
    if (!qi_is_sequence(given)) {
        options->mode = mode_at(call, index);
        return;
    }
    if (given->count != count)
        qi_raise(call->ctx, QN_ERROR_SHAPE,
                 "'mode' takes one mode, or one for each of the %d filtered axes, not %d", count,
                 given->count);
    qi_call one = *call;
    for (int i = 0; i < count && !call->ctx->status; i++) {
        one.arguments[index] = given->items[i];
        options->modes[i] = mode_at(&one, index);
    }
}

/* Reads mode, cval and axes from the argument `first` on, and gives the number of those axes. */
static int read_filter_options(const qi_call *call, int first, qn_array a,
                               qn_filter_options *options)
{
    options->cval = qi_real_at(call, first + 1);
    options->axes = qi_axes_at(call, first + 2);
    int count = qi_given(call, first + 2) ? options->axes.count : qn_ndim(a);
    read_modes(call, first, count, options);
    return count;
}

static qn_array run_gaussian(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    double sigmas[QN_MAX_RANK];
    size_t sigma_count = read_reals(call, 1, sigmas);
    qn_filter_options options = {sizeof options};
    int count = read_filter_options(call, 2, a, &options);
    read_per_axis(call, 5, count, options.order);
    options.truncate = qi_real_at(call, 6);
    if (qi_given(call, 7))
        read_per_axis(call, 7, count, options.radius);
    /* In C, a zero asks for the default, and a negative radius is none. */
    bool is_exact = qi_given(call, 7) || options.truncate == 0;
    for (int i = 0; is_exact && i < count; i++) {
        if (options.radius[i] < 0)
            qi_raise(call->ctx, QN_ERROR_ARGUMENT, "'radius' cannot be %lld",
                     (long long)options.radius[i]);
        if (options.radius[i] == 0)
            options.radius[i] = -1;
    }
    return qn_gaussian_filter_with(a, sigmas, sigma_count, &options);
}

static qn_array run_uniform(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    qn_shape window = qi_shape_at(call, 1);
    qn_filter_options options = {sizeof options};
    read_per_axis(call, 5, read_filter_options(call, 2, a, &options), options.origin);
    return qn_uniform_filter_with(a, window, &options);
}

static qn_array run_selection(qi_call *call)
{
    static const struct {
        qn_array (*in_box)(qn_array, qn_shape, const qn_filter_options *);
        qn_array (*in_footprint)(qn_array, qn_array, const qn_filter_options *);
    } FORMS[] = {{qn_minimum_filter_with, qn_minimum_filter_footprint},
                 {qn_maximum_filter_with, qn_maximum_filter_footprint},
                 {qn_median_filter_with, qn_median_filter_footprint}};
    qn_array a = qi_array_at(call, 0);
    qn_filter_options options = {sizeof options};
    read_per_axis(call, 6, read_filter_options(call, 3, a, &options), options.origin);
    if (qi_given(call, 1) == qi_given(call, 2))
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "give either 'size' or 'footprint'");
    if (qi_given(call, 2))
        return FORMS[call->function->variant].in_footprint(a, qi_array_at(call, 2), &options);
    return FORMS[call->function->variant].in_box(a, qi_shape_at(call, 1), &options);
}

static qn_array run_resize(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    qn_shape shape = qi_shape_at(call, 1);
    qn_resize_options options = {sizeof options};
    options.method = (qn_resize_method)qi_choice_at(call, 2, "linear|nearest|cubic|lanczos");
    options.flags = qi_flag_at(call, 3) ? 0 : QN_RESIZE_NO_ANTIALIAS;
    options.axes = qi_axes_at(call, 4);
    return qn_resize_image_with(a, shape, &options);
}

/* Reads order, mode, cval and prefilter from the argument `first` on, and gives the order. */
static int read_warp_options(const qi_call *call, int first, qn_warp_options *options)
{
    options->mode = mode_at(call, first + 1);
    options->cval = qi_real_at(call, first + 2);
    options->flags = qi_flag_at(call, first + 3) ? 0 : QN_WARP_NO_PREFILTER;
    return qi_axis_at(call, first);
}

static qn_array run_map_coordinates(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), coordinates = qi_array_at(call, 1);
    qn_warp_options options = {sizeof options};
    int order = read_warp_options(call, 2, &options);
    return qn_map_coordinates_with(a, coordinates, order, &options);
}

static qn_array run_affine_transform(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), matrix = qi_array_at(call, 1);
    qn_array offset = qi_array_at(call, 2);
    qn_warp_options options = {sizeof options};
    if (qi_given(call, 3))
        options.output_shape = qi_shape_at(call, 3);
    int order = read_warp_options(call, 4, &options);
    return qn_affine_transform_with(a, matrix, offset, order, &options);
}

static qn_array run_label(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), results[2];
    if (qi_given(call, 1))
        results[0] = qn_label_with(a, qi_array_at(call, 1), &results[1]);
    else
        results[0] = qn_label(a, &results[1]);
    return qi_give_tuple(call, results, 2);
}

static qn_array run_sliding_window_view(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    qn_shape window = qi_shape_at(call, 1);
    return qn_sliding_window_view_axes(a, window, qi_axes_at(call, 2));
}

/* SciPy's next parameter is one that is left out here, so these need their keywords. */
#define EDGES "*, mode='reflect', cval=0.0, axes=None"
#define WINDOW EDGES ", origin=0"
#define SELECTION "input, size=None, footprint=None, " WINDOW
#define SPLINE "*, order=3, mode='constant', cval=0.0, prefilter=True"

static const qi_function FUNCTIONS[] = {
    {"sliding_window_view", "x, window_shape, axis=None",
     "a view of every window of that shape, along new last axes", run_sliding_window_view},
    {"gaussian_filter", "input, sigma, " EDGES ", order=0, truncate=4.0, radius=None",
     "a Gaussian blur, or its derivative", run_gaussian},
    {"uniform_filter", "input, size=3, " WINDOW, "the mean of the box around each element",
     run_uniform},
    {"minimum_filter", SELECTION, "the least of the box or footprint around each element",
     run_selection, .variant = 0},
    {"maximum_filter", SELECTION, "the greatest of the box or footprint around each element",
     run_selection, .variant = 1},
    {"median_filter", SELECTION, "the median of the box or footprint around each element",
     run_selection, .variant = 2},
    {"resize_image", "image, shape, method='linear', antialias=True, axes=None",
     "the first axes resampled to new lengths, as Pillow does", run_resize},
    {"map_coordinates", "input, coordinates, " SPLINE, "the spline through the input, at points",
     run_map_coordinates},
    {"affine_transform", "input, matrix, offset=0.0, output_shape=None, " SPLINE,
     "the input interpolated at matrix @ p + offset, for each index p", run_affine_transform},
    {"label", "input, structure=None", "the numbers of the connected regions, and their count",
     run_label},
};

const qi_topic qi_topic_ndimage = {"Image operations", FUNCTIONS, QI_COUNT(FUNCTIONS)};
