/* Filters an image directly, as a reduction or by transforms, whichever is fastest. */
#include "topics/convolve/filter.h"

#include "runtime/launch.h"
#include "topics/fft/transform.h"
#include "topics/linalg/arithmetic.h"

#include <quern/elementwise.h>
#include <quern/fft.h>
#include <quern/reduce.h>
#include <quern/view.h>

extern const char qi_cl_filter[];

enum {
    REPEAT = 4, /* vectors for each work-item */
    /* What the transforms cost, in multiply-adds: for each point, and for each compute unit that
     * waits for their launches. */
    COST_OF_POINT = 192,
    COST_OF_POINT_ON_CPU = 768,
    COST_OF_STARTING = 1 << 22,
    LONGEST_SUM = 1 << 16,         /* in one accumulator, so that a long float sum stays accurate */
    LONGEST_SUM_ON_RUSTICL = 2048, /* llvmpipe ends a kernel's loops after 65535 turns in all */
    LARGE_FILTER = 32,             /* taps, which on a CPU are worth a copy that has no edges */
    LONG_FILTER = 4096             /* taps, which are worth sharing out if the results are few */
};

static void add_taps(qi_arguments *args, const qi_filter *filter, const qi_buffer *taps, bool wide)
{
    int64_t down = qn_dim(filter->taps, 0), across = qn_dim(filter->taps, 1);
    qi_arg_buffer(args, taps);
    qi_arg_index(args, down, wide);
    qi_arg_index(args, across, wide);
    qi_arg_index(args, filter->flipped ? down * across - 1 : 0, wide);
    qi_arg_index(args, filter->flipped ? -1 : 1, wide);
    qi_arg_int(args, filter->skips);
}

/* The filtered image; or without `taps`, the part of the extended image where the result lies. */
static qn_array launch(const qi_filter *filter, const qi_buffer *image, const qi_buffer *taps)
{
    qn_context *ctx = filter->image.context;
    const qi_tuning *tuning = &ctx->device.tuning;
    qn_dtype dtype = filter->fill.dtype;
    qn_shape source = qn_shape_of(filter->image);
    qn_shape shape = QN_SHAPE(filter->size[0], filter->size[1], source.dims[2]);
    qi_buffer *result = !ctx->status && qi_check_new(ctx, &dtype, &shape)
                            ? qi_buffer_for(ctx, dtype, qi_shape_size(&shape))
                            : NULL;
    if (!result)
        return qi_no_array(ctx);
    bool wide = qi_needs_wide(image->bytes + result->bytes + (taps ? taps->bytes : 0));
    int width = tuning->chunks ? 64 / qi_types[dtype].size : 1;
    int team = (int)qi_min(tuning->group_size, 32);

    qi_text preamble = {0};
    qi_write_arithmetic(&preamble, dtype, width * (1 + qi_is_complex(dtype)), wide);
    qi_text_add(&preamble, "#define TEAM %d\n#define REPEAT %d\n", team, REPEAT);
    qi_kernel *kernel =
        qi_kernel_get(ctx, qi_cl_filter, taps ? "filter_image" : "extend_image", &preamble);
    qi_text_free(&preamble);
    if (kernel) {
        qi_arguments args;
        args.count = 0;
        qi_arg_buffer(&args, image);
        qi_arg_buffer(&args, result);
        const int64_t values[] = {source.dims[0],    source.dims[1],    source.dims[2],
                                  filter->origin[0], filter->origin[1], filter->size[0],
                                  filter->size[1]};
        for (size_t i = 0; i < QI_COUNT(values); i++)
            qi_arg_index(&args, values[i], wide);
        qi_arg_int(&args, filter->boundary);
        qi_arg_scalar(&args, filter->fill);
        if (taps)
            add_taps(&args, filter, taps, wide);
        int64_t teams = qi_divide_up(shape.dims[1] * shape.dims[2], REPEAT * team * width);
        int64_t group = qi_min(tuning->group_size, (int64_t)kernel->max_group_size);
        qi_grid grid = qi_grid_of_groups(qi_divide_up(shape.dims[0] * teams * team, group), group);
        qi_launch(ctx, kernel, &grid, &args);
    }
    return qi_wrap_buffer(ctx, dtype, &shape, result);
}

static qn_array run_kernel(const qi_filter *filter, bool with_taps)
{
    qi_buffer *image = qi_take_buffer(qi_own_handle(filter->image));
    qi_buffer *taps = with_taps ? qi_take_buffer(qi_own_handle(filter->taps)) : NULL;
    qn_array result = image ? launch(filter, image, taps) : qi_no_array(filter->image.context);
    qi_buffer_release(taps);
    qi_buffer_release(image);
    return result;
}

static qn_array extend(qi_filter filter, const int64_t *size)
{
    filter.size[0] = size[0];
    filter.size[1] = size[1];
    return run_kernel(&filter, false);
}

/* A vector that crosses an edge is summed lane by lane, so this leaves room for a whole last one.
 */
static qn_array by_extension(const qi_filter *filter, const int64_t *needed)
{
    qi_filter inner = *filter;
    inner.image = extend(*filter, (const int64_t[]){needed[0], needed[1] + 16});
    inner.origin[0] = inner.origin[1] = 0;
    return run_kernel(&inner, true);
}

/* The sum of what each half of the taps gives. */
static qn_array by_halves(const qi_filter *filter, const qn_shape *taps)
{
    int axis = taps->dims[1] > taps->dims[0];
    int64_t length = taps->dims[axis], middle = length / 2;
    qn_scope scope = qn_scope_begin(filter->image.context);
    qi_filter first = *filter, second = *filter;
    first.taps = qn_slice(filter->taps, axis, 0, middle, 1);
    second.taps = qn_slice(filter->taps, axis, middle, length, 1);
    if (filter->flipped)
        first.origin[axis] += length - middle;
    else
        second.origin[axis] += middle;
    qn_array part = qi_filter_run(&first, QN_CONVOLVE_DIRECT);
    qn_array total = qn_add(part, qi_filter_run(&second, QN_CONVOLVE_DIRECT));
    return qn_scope_return(scope, qn_eval(total));
}

/* Each result is a sum over a window of the extended image, which many work-items can share. */
static qn_array by_reduction(const qi_filter *filter, const qn_shape *taps, const int64_t *needed)
{
    qn_context *ctx = filter->image.context;
    int64_t channels = qn_dim(filter->image, 2), pitch = needed[1] * channels;
    const qi_layout windows = {
        QN_SHAPE(filter->size[0], filter->size[1], channels, taps->dims[0], taps->dims[1]),
        .strides = {pitch, channels, 1, pitch, channels}};
    qn_array values = qi_wrap(ctx, qi_node_view(qi_read(ctx, extend(*filter, needed)), &windows));
    qn_array terms = qn_multiply(values, filter->flipped ? qn_flip(filter->taps) : filter->taps);
    return qn_eval(qn_astype(qn_sum_axes(terms, QN_AXES(3, 4)), filter->fill.dtype));
}

/* A circular convolution, in which the wanted results are those that do not wrap around. */
static qn_array by_transforms(const qi_filter *filter, const qn_shape *taps, const int64_t *padded)
{
    qn_context *ctx = filter->image.context;
    bool is_complex = qi_is_complex(filter->fill.dtype);
    qn_fft_options options = {sizeof options, QN_AXES(1, 2), QN_SHAPE(padded[0], padded[1])};
    if (padded[0] == 1)
        options = (qn_fft_options){sizeof options, QN_AXES(2), QN_SHAPE(padded[1])};
    const qi_filter weights = {
        qn_expand_dims(filter->flipped ? filter->taps : qn_flip(filter->taps), 2),
        .fill = {filter->fill.dtype}};

    qn_scope scope = qn_scope_begin(ctx);
    qn_array spectra[2];
    for (int i = 0; i < 2; i++) {
        qn_scope inner = qn_scope_begin(ctx);
        qn_array planes = qn_moveaxis(extend(i ? weights : *filter, padded), 2, 0);
        spectra[i] =
            qn_scope_return(inner, (is_complex ? qn_fftn_with : qn_rfftn_with)(planes, &options));
    }
    qn_array product = qn_scope_return(scope, qn_eval(qn_multiply(spectra[0], spectra[1])));
    qn_array result = (is_complex ? qn_ifftn_with : qn_irfftn_with)(product, &options);
    result = qn_moveaxis(result, 0, 2);
    for (int axis = 0; axis < 2; axis++) {
        int64_t first = taps->dims[axis] - 1;
        result = qn_slice(result, axis, first, first + filter->size[axis], 1);
    }
    return qn_eval(qn_copy(result));
}

bool qi_filter_is_faster_by_fft(const qi_filter *filter)
{
    const qi_device *device = &filter->image.context->device;
    qn_shape taps = qn_shape_of(filter->taps);
    double channels = (double)qn_dim(filter->image, 2);
    double products = channels, points = channels;
    for (int axis = 0; axis < 2; axis++) {
        products *= (double)filter->size[axis] * (double)taps.dims[axis];
        points *= (double)(filter->size[axis] + taps.dims[axis] - 1);
    }
    double each = device->tuning.chunks ? COST_OF_POINT_ON_CPU : COST_OF_POINT;
    double cost = each * points + COST_OF_STARTING * (double)device->info.compute_units;
    /* Checking their accuracy takes a second set of transforms. */
    return products > 2 * cost;
}

qn_array qi_filter_run(const qi_filter *filter, qn_convolve_method method)
{
    qn_context *ctx = filter->image.context;
    qn_shape taps = qn_shape_of(filter->taps);
    double channels = (double)qn_dim(filter->image, 2);
    if (ctx->status)
        return qi_no_array(ctx);
    int64_t needed[2], padded[2];
    for (int axis = 0; axis < 2; axis++) {
        needed[axis] = filter->size[axis] + taps.dims[axis] - 1;
        padded[axis] = needed[axis] > 1 ? qi_fast_length(needed[axis]) : 1;
    }
    double results = (double)filter->size[0] * (double)filter->size[1] * channels;
    double count = (double)qi_shape_size(&taps), units = ctx->device.info.compute_units;

    if (method == QN_CONVOLVE_FFT)
        return by_transforms(filter, &taps, padded);
    bool is_inside = filter->origin[0] >= 0 && filter->origin[1] >= 0 &&
                     filter->origin[0] + needed[0] <= qn_dim(filter->image, 0) &&
                     filter->origin[1] + needed[1] <= qn_dim(filter->image, 1);
    if ((is_inside || !filter->skips) && count >= LONG_FILTER && results < REPEAT * 64 * units)
        return by_reduction(filter, &taps, needed);
    if (count > (ctx->device.driver == QI_DRIVER_RUSTICL ? LONGEST_SUM_ON_RUSTICL : LONGEST_SUM))
        return by_halves(filter, &taps);
    if (!is_inside && !filter->skips && count >= LARGE_FILTER && ctx->device.tuning.chunks)
        return by_extension(filter, needed);
    return run_kernel(filter, true);
}
