/* Filters an image directly, as a reduction or by transforms, whichever is fastest. */
#include "topics/convolve/filter.h"

#include "topics/fft/transform.h"

#include <quern/elementwise.h>
#include <quern/fft.h>
#include <quern/reduce.h>
#include <quern/view.h>

enum {
    FEW_RESULTS = 256, /* for each compute unit */
    /* What the transforms cost, in multiply-adds: for each point, and for each compute unit that
     * waits for their launches. */
    COST_OF_POINT = 192,
    COST_OF_POINT_ON_CPU = 768,
    COST_OF_STARTING = 1 << 22,
    LONGEST_SUM = 1 << 16,         /* in one accumulator, so that a long float sum stays accurate */
    LONGEST_SUM_ON_RUSTICL = 2048, /* llvmpipe ends a kernel's loops after 65535 turns in all */
    LONG_FILTER = 4096             /* taps, which are worth sharing out if the results are few */
};

static qn_array extend(qi_filter filter, const int64_t *size)
{
    filter.is.size[0] = size[0];
    filter.is.size[1] = size[1];
    return qi_extend_image(&filter);
}

/* The sum of what each half of the taps gives. */
static qn_array by_halves(const qi_filter *filter, const qn_shape *taps)
{
    int axis = taps->dims[1] > taps->dims[0];
    int64_t length = taps->dims[axis], middle = length / 2;
    qi_filter first = *filter, second = *filter;
    first.taps = qn_slice(filter->taps, axis, 0, middle, 1);
    second.taps = qn_slice(filter->taps, axis, middle, length, 1);
    if (filter->is.flipped)
        first.is.origin[axis] += length - middle;
    else
        second.is.origin[axis] += middle;
    qn_array part = qi_filter_run(&first, QN_CONVOLVE_DIRECT);
    return qn_add(part, qi_filter_run(&second, QN_CONVOLVE_DIRECT));
}

/* Each result is a sum over a window of the extended image, which many work-items can share. */
static qn_array by_reduction(const qi_filter *filter, const qn_shape *taps, const int64_t *needed)
{
    qn_context *ctx = filter->image.context;
    int64_t channels = qn_dim(filter->image, 2), pitch = needed[1] * channels;
    const qi_layout windows = {
        QN_SHAPE(filter->is.size[0], filter->is.size[1], channels, taps->dims[0], taps->dims[1]),
        .strides = {pitch, channels, 1, pitch, channels}};
    qn_array values = qi_wrap(ctx, qi_node_view(qi_read(ctx, extend(*filter, needed)), &windows));
    qn_array terms = qn_multiply(values, filter->is.flipped ? qn_flip(filter->taps) : filter->taps);
    return qn_astype(qn_sum_axes(terms, QN_AXES(3, 4)), qn_dtype_of(filter->image));
}

/* A circular convolution, in which the wanted results are those that do not wrap around. */
static qn_array by_transforms(const qi_filter *filter, const qn_shape *taps, const int64_t *padded)
{
    bool is_complex = qi_is_complex(qn_dtype_of(filter->image));
    qn_fft_options options = {sizeof options, QN_AXES(1, 2), QN_SHAPE(padded[0], padded[1])};
    if (padded[0] == 1)
        options = (qn_fft_options){sizeof options, QN_AXES(2), QN_SHAPE(padded[1])};
    const qi_filter weights = {
        qn_expand_dims(filter->is.flipped ? filter->taps : qn_flip(filter->taps), 2)};

    qn_array spectra[2];
    for (int i = 0; i < 2; i++) {
        qn_array planes = qn_moveaxis(extend(i ? weights : *filter, padded), 2, 0);
        spectra[i] = (is_complex ? qn_fftn_with : qn_rfftn_with)(planes, &options);
    }
    qn_array product = qn_multiply(spectra[0], spectra[1]);
    qn_array result = (is_complex ? qn_ifftn_with : qn_irfftn_with)(product, &options);
    result = qn_moveaxis(result, 0, 2);
    for (int axis = 0; axis < 2; axis++) {
        int64_t first = taps->dims[axis] - 1;
        result = qn_slice(result, axis, first, first + filter->is.size[axis], 1);
    }
    return qn_copy(result);
}

bool qi_filter_is_faster_by_fft(const qi_filter *filter)
{
    const qi_device *device = &filter->image.context->device;
    qn_shape taps = qn_shape_of(filter->taps);
    double channels = (double)qn_dim(filter->image, 2);
    double products = channels, points = channels;
    for (int axis = 0; axis < 2; axis++) {
        products *= (double)filter->is.size[axis] * (double)taps.dims[axis];
        points *= (double)(filter->is.size[axis] + taps.dims[axis] - 1);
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
        needed[axis] = filter->is.size[axis] + taps.dims[axis] - 1;
        padded[axis] = needed[axis] > 1 ? qi_fast_length(needed[axis]) : 1;
    }
    double results = (double)filter->is.size[0] * (double)filter->is.size[1] * channels;
    double count = (double)qi_shape_size(&taps), units = ctx->device.info.compute_units;

    if (method == QN_CONVOLVE_FFT)
        return by_transforms(filter, &taps, padded);
    bool is_inside = filter->is.origin[0] >= 0 && filter->is.origin[1] >= 0 &&
                     filter->is.origin[0] + needed[0] <= qn_dim(filter->image, 0) &&
                     filter->is.origin[1] + needed[1] <= qn_dim(filter->image, 1);
    if ((is_inside || !filter->is.skips) && count >= LONG_FILTER && results < FEW_RESULTS * units)
        return by_reduction(filter, &taps, needed);
    if (count > (ctx->device.driver == QI_DRIVER_RUSTICL ? LONGEST_SUM_ON_RUSTICL : LONGEST_SUM))
        return by_halves(filter, &taps);
    return qi_filter_directly(filter);
}

static void expand(qn_context *ctx, const void *parameters, const qn_array *inputs,
                   qn_array *outputs)
{
    const qi_filter filter = {inputs[0], inputs[1], *(const qi_filter_parameters *)parameters};
    if (ctx->status)
        return;
    outputs[0] = filter.is.method == QN_CONVOLVE_AUTO
                     ? qi_filter_by_best_method(&filter)
                     : qi_filter_run(&filter, (qn_convolve_method)filter.is.method);
}

const qi_primitive qi_filter_primitive = {"convolve", QI_FUSION_OPAQUE, .body = expand,
                                          .vjp = qi_filter_vjp};
const qi_primitive qi_checked_filter_primitive = {"convolve", QI_FUSION_OPAQUE, .body = expand,
                                                  .flags = QI_PRIMITIVE_WAITS,
                                                  .vjp = qi_filter_vjp};

qn_array qi_filtered(const qi_filter *filter)
{
    qi_filter_parameters p = filter->is;
    const qn_array inputs[] = {filter->image, filter->taps};
    const qi_spec result = {qn_dtype_of(filter->image),
                            QN_SHAPE(p.size[0], p.size[1], qn_dim(filter->image, 2))};
    if (p.method == QN_CONVOLVE_AUTO &&
        !(qi_is_inexact(result.dtype) && qi_filter_is_faster_by_fft(filter)))
        p.method = QN_CONVOLVE_DIRECT;
    const qi_primitive *primitive =
        p.method == QN_CONVOLVE_AUTO ? &qi_checked_filter_primitive : &qi_filter_primitive;
    return qi_apply_for_one(primitive, &p, sizeof p, inputs, 2, result);
}
