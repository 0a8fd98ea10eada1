/* Non-maximum suppression of boxes. */
#include "array/primitive.h"
#include "runtime/launch.h"
#include "topics/algo/support.h"

#include <float.h>
#include <math.h>
#include <quern/neural.h>

extern const char qi_cl_suppress[];

enum { MOST_BOXES = 1 << 28, MOST_TURNS_ON_RUSTICL = 60000 };

typedef struct parameters {
    int64_t max_count;
    double iou_threshold, score_threshold;
} parameters;

static qn_shape shape_of_picks(qn_array scores, int64_t max_count)
{
    qn_shape shape = qn_shape_of(scores);
    shape.dims[qi_max(shape.rank - 1, 0)] = max_count;
    return shape;
}

static qi_buffer *buffer_of(qn_context *ctx, qn_array a)
{
    qi_node *node = qi_read(ctx, a);
    qi_buffer *buffer = node ? qi_computed(ctx, node, NULL) : NULL;
    qi_node_release(node);
    return buffer;
}

static void suppress_body(qn_context *ctx, const void *bytes, const qn_array *inputs,
                          qn_array *outputs)
{
    const parameters *given = bytes;
    qn_dtype dtype = qn_dtype_of(inputs[1]);
    qn_shape shape = shape_of_picks(inputs[1], given->max_count);
    int64_t count = qn_dim(inputs[0], 0), size = qn_size(inputs[1]);
    qi_buffer *boxes = buffer_of(ctx, inputs[0]), *scores = buffer_of(ctx, inputs[1]);
    qi_buffer *standing = scores ? qi_buffer_for(ctx, QN_U8, size) : NULL;
    qi_buffer *picks = standing ? qi_buffer_for(ctx, QN_I32, qi_shape_size(&shape)) : NULL;

    const char *real = qi_types[dtype].value;
    int group = ctx->device.tuning.group_size;
    qi_text preamble = {0};
    qi_text_add(&preamble, "typedef %s real;\ntypedef %s2 real2;\ntypedef %s4 real4;\n", real, real,
                real);
    qi_kernel *kernel =
        picks ? qi_kernel_for_group(ctx, qi_cl_suppress, "suppress_boxes", &preamble, &group)
              : NULL;
    if (kernel) {
        qi_arguments args;
        args.count = 0;
        qi_arg_input(&args, boxes);
        qi_arg_input(&args, scores);
        qi_arg_buffer(&args, standing);
        qi_arg_buffer(&args, picks);
        qi_arg_int(&args, (int32_t)count);
        qi_arg_int(&args, (int32_t)given->max_count);
        qi_arg_scalar(&args, qi_scalar_cast(qi_scalar_real(given->iou_threshold), dtype));
        qi_arg_scalar(&args, qi_scalar_cast(qi_scalar_real(given->score_threshold), dtype));
        qi_arg_local(&args, (size_t)group * sizeof(int32_t));
        qi_grid grid = qi_grid_of_groups(size / count, group);
        qi_launch(ctx, kernel, &grid, &args);
    }
    qi_text_free(&preamble);
    qi_buffer_release(standing);
    qi_buffer_release(scores);
    qi_buffer_release(boxes);
    outputs[0] = qi_wrap_buffer(ctx, QN_I32, &shape, picks);
}

static const qi_primitive SUPPRESS = {"non_max_suppression", QI_FUSION_OPAQUE,
                                      .body = suppress_body, .no_vjp = "it gives integers"};

static bool check_boxes(qn_context *ctx, qn_array boxes, qn_array scores, const parameters *given)
{
    qn_shape corners = qn_shape_of(boxes), rows = qn_shape_of(scores);
    if (corners.rank != 2 || corners.dims[1] != 4 || rows.rank < 1 ||
        rows.dims[rows.rank - 1] != corners.dims[0])
        return qi_fail(
            ctx, QN_ERROR_SHAPE,
            "boxes and scores have the shapes (count, 4) and (..., count), not %s and %s",
            qi_shape_show(&corners).text, qi_shape_show(&rows).text);
    if (qi_is_complex(qn_dtype_of(boxes)) || qi_is_complex(qn_dtype_of(scores)))
        return qi_fail(ctx, QN_ERROR_TYPE, "boxes and scores must be real");
    if (given->max_count < 0)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "max_count must be 0 or more, not %lld",
                       (long long)given->max_count);
    if (corners.dims[0] > MOST_BOXES || given->max_count > MOST_BOXES)
        return qi_fail(ctx, QN_ERROR_LIMIT, "there may be at most %d boxes and picks", MOST_BOXES);
    if (!(given->iou_threshold >= 0 && given->iou_threshold <= 1))
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "iou_threshold must be from 0 to 1, not %g",
                       given->iou_threshold);
    /* Rusticl's CPU device silently ends a work-item's loops after 65535 turns in all. */
    int64_t turns = (given->max_count + 1) * (corners.dims[0] / ctx->device.tuning.group_size + 12);
    if (ctx->device.driver == QI_DRIVER_RUSTICL && turns > MOST_TURNS_ON_RUSTICL)
        return qi_fail(
            ctx, QN_ERROR_LIMIT, "%lld picks among %lld boxes are too many for %s; lower max_count",
            (long long)given->max_count, (long long)corners.dims[0], ctx->device.info.name);
    if (isnan(given->score_threshold))
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "score_threshold is NaN");
    return true;
}

/* Whether float32 would round some values of the array's type. */
static bool needs_double(qn_array a)
{
    return qn_dtype_of(a) != QN_F32 && qn_dtype_size(qn_dtype_of(a)) >= 4;
}

qn_array qn_non_max_suppression(qn_array boxes, qn_array scores, int64_t max_count,
                                double iou_threshold, double score_threshold)
{
    qn_context *ctx = qi_either_context(boxes, scores);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, boxes, scores))
        return qi_no_array(ctx);
    parameters given = {max_count, iou_threshold, score_threshold};
    qn_shape shape = shape_of_picks(scores, max_count);
    qn_dtype place = QN_I32;
    if (ctx->status || !check_boxes(ctx, boxes, scores, &given) ||
        !qi_check_new(ctx, &place, &shape))
        return qi_end(&call, qi_no_array(ctx));
    if (!qn_size(scores) || !max_count)
        return qi_end(&call, qn_full(ctx, QN_I32, shape, -1));
    if (!(ctx->device.info.features & QN_HAS_INF_NAN))
        given.score_threshold = fmax(-FLT_MAX, fmin(score_threshold, FLT_MAX));
    qn_dtype dtype = needs_double(boxes) || needs_double(scores) ? qi_fit(ctx, QN_F64) : QN_F32;
    const qn_array inputs[] = {qn_astype(boxes, dtype), qn_astype(scores, dtype)};
    qn_array picks;
    qi_apply_primitive(ctx, &SUPPRESS, &given, sizeof given, inputs, 2, &(qi_spec){QN_I32, shape},
                       &picks, 1);
    return qi_end(&call, picks);
}
