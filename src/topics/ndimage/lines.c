/* The primitives that filter along one axis. */
#include "topics/ndimage/lines.h"

#include "array/primitive.h"
#include "topics/common/kernels.h"
#include "topics/ndimage/selection_gradient.h"

extern const char qi_cl_ndimage_lines[];

enum {
    REPEAT = 4,       /* vectors that a work-item combines at once */
    WIDEST_TEAM = 32, /* work-items whose vectors lie side by side */
    CHUNK_ROUNDS = 64 /* how often a work-item on a CPU does so */
};

static qn_array launch(qn_array a, const qi_line_filter *filter, qi_line_combine combine,
                       const qi_buffer *elements, const qi_buffer *weights)
{
    qn_context *ctx = a.context;
    qn_dtype dtype = qn_dtype_of(a);
    qn_shape shape = qn_shape_of(a);
    qi_layout layout;
    qi_layout_dense(&layout, &shape);
    int64_t size = qi_shape_size(&shape);
    int64_t length = shape.dims[filter->axis], stride = layout.strides[filter->axis];
    bool wide = qi_is_wide(2 * size + filter->taps);
    int lanes = qi_image_lanes(ctx, dtype), group = ctx->device.tuning.group_size;
    int rounds = ctx->device.tuning.chunks ? CHUNK_ROUNDS : 1;

    qi_text preamble = {0};
    qi_write_image_types(&preamble, dtype, lanes, wide);
    qi_text_add(&preamble, "#define COMBINE %d\n#define REPEAT %d\n#define ROUNDS %d\n",
                (int)combine, REPEAT, rounds);
    qi_text_add(&preamble, "#define TEAM (GROUP < %d ? GROUP : %d)\n", WIDEST_TEAM, WIDEST_TEAM);
    qi_kernel *kernel =
        qi_kernel_for_group(ctx, qi_cl_ndimage_lines, "filter_lines", &preamble, &group);
    qi_text_free(&preamble);
    qi_buffer *result = kernel ? qi_buffer_for(ctx, dtype, size) : NULL;
    if (!result)
        return qi_no_array(ctx);

    qi_arguments args;
    args.count = 0;
    qi_arg_input(&args, elements);
    qi_arg_buffer(&args, result);
    qi_arg_index(&args, size, wide);
    qi_arg_index(&args, length, wide);
    qi_arg_index(&args, stride, wide);
    qi_arg_int(&args, filter->taps);
    qi_arg_int(&args, filter->before);
    qi_arg_int(&args, filter->mode);
    qi_arg_scalar(&args, qi_nearest_value(filter->cval, dtype));
    if (weights)
        qi_arg_input(&args, weights);
    int64_t share = (int64_t)group * rounds * REPEAT * lanes;
    qi_launch_groups(ctx, kernel, qi_divide_up(size, share), group, &args);
    return qi_wrap_buffer(ctx, dtype, &shape, result);
}

static qn_array filter_lines(const qn_array *inputs, const qi_line_filter *filter,
                             qi_line_combine combine)
{
    qn_context *ctx = inputs[0].context;
    qi_buffer *elements = qi_elements_of(inputs[0]);
    qi_buffer *weights = combine == QI_LINE_SUM ? qi_elements_of(inputs[1]) : NULL;
    qn_array result = qi_no_array(ctx);
    if (!ctx->status)
        result = launch(inputs[0], filter, combine, elements, weights);
    qi_buffer_release(weights);
    qi_buffer_release(elements);
    return result;
}

static void correlate_body(qn_context *ctx, const void *filter, const qn_array *inputs,
                           qn_array *outputs)
{
    (void)ctx;
    outputs[0] = filter_lines(inputs, filter, QI_LINE_SUM);
}

static void minimum_body(qn_context *ctx, const void *filter, const qn_array *inputs,
                         qn_array *outputs)
{
    (void)ctx;
    outputs[0] = filter_lines(inputs, filter, QI_LINE_MINIMUM);
}

static void maximum_body(qn_context *ctx, const void *filter, const qn_array *inputs,
                         qn_array *outputs)
{
    (void)ctx;
    outputs[0] = filter_lines(inputs, filter, QI_LINE_MAXIMUM);
}

static const qi_primitive CORRELATE = {"correlate1d", QI_FUSION_OPAQUE, .body = correlate_body,
                                       .vjp = qi_correlate_lines_vjp};
static const qi_primitive MINIMUM = {"minimum_filter1d", QI_FUSION_OPAQUE, .body = minimum_body,
                                     .vjp = qi_extreme_of_lines_vjp};
static const qi_primitive MAXIMUM = {"maximum_filter1d", QI_FUSION_OPAQUE, .body = maximum_body,
                                     .vjp = qi_extreme_of_lines_vjp};

static qn_array apply(const qi_primitive *primitive, const qi_line_filter *filter,
                      const qn_array *inputs, int count)
{
    qn_context *ctx = inputs[0].context;
    const qi_spec spec = {qn_dtype_of(inputs[0]), qn_shape_of(inputs[0])};
    qn_array result = qi_no_array(ctx);
    if (!ctx->status && qi_check_turns(ctx, (int64_t)REPEAT * filter->taps))
        qi_apply_primitive(ctx, primitive, filter, sizeof *filter, inputs, count, &spec, &result,
                           1);
    return result;
}

qn_array qi_correlate_lines(qn_array a, const qi_line_filter *filter, const double *weights)
{
    qn_dtype dtype = qn_dtype_of(a);
    if (a.context->status)
        return qi_no_array(a.context);
    const qn_array inputs[] = {a,
                               qi_upload_reals(a.context, dtype, QN_SHAPE(filter->taps), weights)};
    return apply(&CORRELATE, filter, inputs, 2);
}

qn_array qi_extreme_of_lines(qn_array a, const qi_line_filter *filter, bool greatest)
{
    return apply(greatest ? &MAXIMUM : &MINIMUM, filter, &a, 1);
}
