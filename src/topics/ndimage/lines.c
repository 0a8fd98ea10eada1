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
                       const qi_buffer *weights)
{
    qn_context *ctx = a.context;
    qn_dtype dtype = qn_dtype_of(a);
    qn_shape shape = qn_shape_of(a);
    qi_layout layout;
    qi_layout_dense(&layout, &shape);
    int64_t size = qi_shape_size(&shape);
    int64_t length = shape.dims[filter->axis], stride = layout.strides[filter->axis];
    bool wide = qi_is_wide(2 * size + filter->taps);
    int lanes = qi_image_lanes(ctx, dtype);
    int rounds = ctx->device.tuning.chunks ? CHUNK_ROUNDS : 1;

    qi_image_launch run;
    qi_image_launch_begin(&run, dtype, lanes, wide);
    qi_text_add(&run.preamble, "#define COMBINE %d\n#define REPEAT %d\n#define ROUNDS %d\n",
                (int)combine, REPEAT, rounds);
    qi_text_add(&run.preamble, "#define TEAM (GROUP < %d ? GROUP : %d)\n", WIDEST_TEAM,
                WIDEST_TEAM);
    qi_arg_index(&run.args, size, wide);
    qi_arg_index(&run.args, length, wide);
    qi_arg_index(&run.args, stride, wide);
    qi_arg_int(&run.args, filter->taps);
    qi_arg_int(&run.args, filter->before);
    qi_arg_int(&run.args, filter->mode);
    qi_arg_scalar(&run.args, qi_nearest_value(filter->cval, dtype));
    if (weights)
        qi_arg_input(&run.args, weights);
    int64_t items = qi_divide_up(size, (int64_t)rounds * REPEAT * lanes);
    return qi_image_launch_run(&run, qi_cl_ndimage_lines, "filter_lines", a, &shape, items);
}

static void correlate_body(qn_context *ctx, const void *filter, const qn_array *inputs,
                           qn_array *outputs)
{
    qi_buffer *weights = qi_elements_of(inputs[1]);
    outputs[0] = weights ? launch(inputs[0], filter, QI_LINE_SUM, weights) : qi_no_array(ctx);
    qi_buffer_release(weights);
}

static void minimum_body(qn_context *ctx, const void *filter, const qn_array *inputs,
                         qn_array *outputs)
{
    (void)ctx;
    outputs[0] = launch(inputs[0], filter, QI_LINE_MINIMUM, NULL);
}

static void maximum_body(qn_context *ctx, const void *filter, const qn_array *inputs,
                         qn_array *outputs)
{
    (void)ctx;
    outputs[0] = launch(inputs[0], filter, QI_LINE_MAXIMUM, NULL);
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
