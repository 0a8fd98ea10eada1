/* The detection operator, which ends an SSD: it decodes a box at each anchor, and keeps the best of
 * those that overlap. Rows of its results past the count are zero. */
#include "model/quantize.h"
#include "topics/algo/support.h"

#include <float.h>
#include <math.h>
#include <quern/elementwise.h>
#include <quern/rearrange.h>
#include <quern/reduce.h>
#include <quern/sort.h>
#include <quern/view.h>

enum { ENCODINGS, SCORES, ANCHORS };
enum { MOST_DETECTIONS = 1 << 16 };

typedef struct detection {
    int64_t anchors, classes;
    int64_t max_detections, classes_per_detection, detections_per_class;
    bool is_by_class; /* each class is suppressed on its own */
    double score_threshold, iou_threshold;
    qi_tensor *scales; /* of the centre and of the size, each as (y, x) */
} detection;

static bool read_count(qi_operation *op, qi_flatbuffer *options, const char *key, double otherwise,
                       int64_t *count)
{
    double value = qi_flex_number(options, key, otherwise);
    if (!(value >= 1 && value <= MOST_DETECTIONS))
        return qi_malformed(op, "its option %s must be from 1 to %d", key, MOST_DETECTIONS);
    *count = (int64_t)value;
    return true;
}

static bool read_options(qi_operation *op, detection *self)
{
    static const char *const SCALES[] = {"y_scale", "x_scale", "h_scale", "w_scale"};
    qi_flatbuffer options = qi_flat_nested(op->custom_options);
    self->is_by_class = qi_flex_number(&options, "use_regular_nms", 0) != 0;
    self->score_threshold = (float)qi_flex_number(&options, "nms_score_threshold", 0);
    self->iou_threshold = (float)qi_flex_number(&options, "nms_iou_threshold", 0);
    self->scales = qi_table(op, QN_F32, QN_SHAPE(2, 2));
    if (!self->scales || !read_count(op, &options, "num_classes", 0, &self->classes) ||
        !read_count(op, &options, "max_detections", 0, &self->max_detections) ||
        !read_count(op, &options, "max_classes_per_detection", 0, &self->classes_per_detection))
        return false;
    if (self->is_by_class &&
        !read_count(op, &options, "detections_per_class", 100, &self->detections_per_class))
        return false;
    for (int i = 0; i < 4; i++) {
        float scale = (float)qi_flex_number(&options, SCALES[i], 0);
        if (!isnormal(scale))
            return qi_malformed(op, "its option %s is %g", SCALES[i], scale);
        ((float *)self->scales->owned)[i] = scale;
    }
    if (options.damaged || isnan(self->score_threshold) ||
        !(self->iou_threshold > 0 && self->iou_threshold <= 1))
        return qi_malformed(op, "its options are damaged, or a threshold is out of range");
    return true;
}

static bool prepare_detection(qi_operation *op)
{
    detection *self = op->state;
    if (!read_options(op, self))
        return false;
    for (int i = ENCODINGS; i <= ANCHORS; i++)
        if (!qi_check_rank(op, op->inputs[i], i == ANCHORS ? 2 : 3) || !qi_use(op, op->inputs[i]) ||
            !qi_check_real(op, op->inputs[i]))
            return false;
    const qn_shape *encodings = &op->inputs[ENCODINGS]->shape, *scores = &op->inputs[SCORES]->shape;
    const qn_shape *anchors = &op->inputs[ANCHORS]->shape;
    int64_t backgrounds = scores->dims[2] - self->classes;
    self->anchors = anchors->dims[0];
    bool encodings_fit =
        encodings->dims[0] == 1 && encodings->dims[1] == self->anchors && encodings->dims[2] >= 4;
    bool scores_fit = scores->dims[0] == 1 && scores->dims[1] == self->anchors;
    if (anchors->dims[1] != 4 || !encodings_fit || !scores_fit || backgrounds < 0 ||
        backgrounds > 1)
        return qi_malformed(op, "boxes %s, scores %s and anchors %s do not fit %lld classes",
                            qi_shape_show(encodings).text, qi_shape_show(scores).text,
                            qi_shape_show(anchors).text, (long long)self->classes);

    int64_t rows = self->max_detections * self->classes_per_detection;
    const qn_shape shapes[] = {QN_SHAPE(1, rows, 4), QN_SHAPE(1, rows), QN_SHAPE(1, rows),
                               QN_SHAPE(1)};
    for (int i = 0; i < 4; i++) {
        op->outputs[i]->dtype = QN_F32;
        op->outputs[i]->type_name = "float32";
        op->outputs[i]->scale = 0;
        op->outputs[i]->zero_point = 0;
        op->outputs[i]->shape = shapes[i];
        op->outputs[i]->role = (qn_tensor_role)(QN_TENSOR_BOXES + i);
    }
    return true;
}

/* The boxes, of shape (anchors, 4). Encodings and anchors have the centre first, then the size. */
static qn_array decode_boxes(qn_context *ctx, const qi_operation *op)
{
    const detection *self = op->state;
    qn_shape pairs = QN_SHAPE(self->anchors, 2, 2);
    qn_array encodings = qn_slice(qi_real_values(ctx, op->inputs[ENCODINGS]), 2, 0, 4, 1);
    encodings = qn_divide(qn_reshape(encodings, pairs), qi_array_of(ctx, self->scales));
    qn_array anchors = qn_reshape(qi_real_values(ctx, op->inputs[ANCHORS]), pairs);
    qn_array anchor_size = qn_slice(anchors, 1, 1, 2, 1);
    qn_array centre = qn_multiply(qn_slice(encodings, 1, 0, 1, 1), anchor_size);
    centre = qn_add(centre, qn_slice(anchors, 1, 0, 1, 1));
    qn_array size = qn_multiply(qn_exp(qn_slice(encodings, 1, 1, 2, 1)), anchor_size);
    qn_array halves = qn_subtract(qn_astype(qi_own_places(ctx, QN_I32, QN_SHAPE(2, 1)), QN_F32),
                                  qi_literal(ctx, qi_scalar_real(0.5)));
    return qn_reshape(qn_add(centre, qn_multiply(halves, size)), QN_SHAPE(self->anchors, 4));
}

/* What was picked, in matrices of one shape. An anchor of -1 stands for nothing. */
typedef struct picks {
    qn_array anchors, classes;
} picks;

static qn_array at_least_zero(qn_array places)
{
    return qn_maximum(places, qi_literal(places.context, qi_scalar_int(0)));
}

static qn_array is_picked(qn_array anchors)
{
    return qn_greater_equal(anchors, qi_literal(anchors.context, qi_scalar_int(0)));
}

static qn_array scores_of(const detection *self, qn_array scores, picks picked)
{
    qn_array width = qn_scalar_int(scores.context, self->classes);
    qn_array rows = qn_multiply(at_least_zero(picked.anchors), width);
    return qi_gathered(scores, qn_add(rows, picked.classes));
}

/* Suppresses by each anchor's best score, and gives a row of its best classes to each that stays.
 */
static picks pick_by_anchor(const detection *self, qn_array boxes, qn_array scores)
{
    qn_array anchors =
        qn_non_max_suppression(boxes, qn_max_axes(scores, QN_AXES(1)), self->max_detections,
                               self->iou_threshold, self->score_threshold);
    qn_array rows = qi_gathered_slices(scores, at_least_zero(anchors), 0);
    int64_t count = qi_min(self->classes_per_detection, self->classes);
    qn_array classes = count == 1 ? qn_argmax_axes(rows, qn_keepdims(QN_AXES(1)))
                                  : qn_argsort_axis(rows, 1, QN_DESCENDING);
    classes = qn_astype(qn_slice(classes, 1, 0, count, 1), QN_I32);
    return (picks){qn_broadcast_to(qn_expand_dims(anchors, 1), qn_shape_of(classes)), classes};
}

/* Suppresses within each class, and gives one row with the best of all. */
static picks pick_by_class(const detection *self, qn_array boxes, qn_array scores)
{
    qn_context *ctx = boxes.context;
    int64_t each = qi_min(self->detections_per_class, self->max_detections);
    picks all = {qn_non_max_suppression(boxes, qn_transpose(scores), each, self->iou_threshold,
                                        self->score_threshold),
                 qi_own_places(ctx, QN_I32, QN_SHAPE(self->classes, 1))};
    qn_array ranks =
        qn_where(is_picked(all.anchors), scores_of(self, scores, all), qn_scalar(ctx, -FLT_MAX));
    qn_array order = qn_astype(qn_argsort_axis(qn_ravel(ranks), 0, QN_DESCENDING), QN_I32);
    order = qn_expand_dims(qn_slice(order, 0, 0, self->max_detections, 1), 0);
    return (picks){qi_gathered(all.anchors, order),
                   qn_floor_divide(order, qn_scalar_int(ctx, each))};
}

/* Lengthens the rows of a matrix of picks, so that it has `size` elements, and flattens it. */
static qn_array filled_out(qn_array matrix, int64_t size, int fill)
{
    const int64_t widths[] = {0, 0, 0, size / qi_max(qn_dim(matrix, 0), 1) - qn_dim(matrix, 1)};
    return qn_ravel(qn_pad_constant(matrix, widths, 4, qn_scalar_int(matrix.context, fill)));
}

static qn_array apply_detection(qn_context *ctx, const qi_operation *op, int index)
{
    (void)index;
    const detection *self = op->state;
    qn_array boxes = decode_boxes(ctx, op);
    qn_array scores = qn_index(qi_real_values(ctx, op->inputs[SCORES]), 0, 0);
    scores = qn_slice(scores, 1, -self->classes, QN_NONE, 1);
    picks picked = (self->is_by_class ? pick_by_class : pick_by_anchor)(self, boxes, scores);
    qn_array counted = self->is_by_class ? picked.anchors : qn_index(picked.anchors, 1, 0);
    qn_array count = qn_sum(qn_astype(is_picked(counted), QN_F32));

    int64_t rows = op->outputs[0]->shape.dims[1];
    picked = (picks){filled_out(picked.anchors, rows, -1), filled_out(picked.classes, rows, 0)};
    qn_array is_row = is_picked(picked.anchors), zero = qi_literal(ctx, qi_scalar_int(0));
    boxes = qi_gathered_slices(boxes, at_least_zero(picked.anchors), 0);
    const qn_array results[] = {qn_where(qn_expand_dims(is_row, 1), boxes, zero),
                                qn_where(is_row, qn_astype(picked.classes, QN_F32), zero),
                                qn_where(is_row, scores_of(self, scores, picked), zero), count};
    for (int i = 0; i < 4; i++)
        qi_give(ctx, op->outputs[i], qn_reshape(results[i], op->outputs[i]->shape));
    return qi_no_array(ctx);
}

static const qi_operator ROWS[] = {
    {"'TFLite_Detection_PostProcess'", 0, 3, 4, sizeof(detection), prepare_detection,
     apply_detection},
};

const qi_operator_group qi_detection_operators = {ROWS, QI_COUNT(ROWS)};
