/* The operators that resize images. The host works out where each row and column of the result
 * comes from, with LiteRT's roundings, and the device gathers. */
#include "model/quantize.h"
#include "topics/algo/support.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/view.h>

enum { NEAREST, BILINEAR };
enum { LONGEST_SIDE = 1 << 16 };

/* int8 images are interpolated in fixed point, with weights that are so many parts of one. */
enum { FRACTION_BITS = 10, ONE = 1 << FRACTION_BITS };

typedef struct resizing {
    bool aligns_corners, has_half_pixels;
    /* For the rows and the columns: of shape (2, length), for the two neighbours. */
    qi_tensor *places[2], *weights[2];
} resizing;

/* The lengths between which an axis is stretched. */
typedef struct stretch {
    int64_t from, to;
} stretch;

static int64_t nearest_place(const resizing *self, stretch s, int64_t at)
{
    float scale = (float)s.from / (float)s.to;
    float centre = ((float)at + (self->has_half_pixels ? 0.5F : 0)) * scale;
    return (int64_t)(self->aligns_corners ? roundf(centre) : floorf(centre));
}

static void float_neighbours(const resizing *self, stretch s, int64_t at, int64_t places[2],
                             double weights[2])
{
    float scale = (float)s.from / (float)s.to, centre = (float)at * scale;
    if (self->has_half_pixels) {
        centre = ((float)at + 0.5F) * scale;
        centre -= 0.5F;
    }
    places[0] = qi_max((int64_t)floorf(centre), 0);
    places[1] = (int64_t)ceilf(centre);
    float fraction = centre - (float)places[0];
    weights[0] = (float)(1 - fraction);
    weights[1] = fraction;
}

static void fixed_neighbours(const resizing *self, stretch s, int64_t at, int64_t places[2],
                             double weights[2])
{
    int64_t scale = (ONE * s.from + s.to / 2) / s.to;
    int64_t centre = at * scale + (self->has_half_pixels ? scale / 2 - ONE / 2 : 0);
    places[0] = qi_max(centre / ONE, 0);
    places[1] = (centre + ONE - 1) / ONE;
    weights[1] = (double)(centre - ONE * places[0]);
    weights[0] = ONE - weights[1];
}

static bool prepare_axis(qi_operation *op, int axis)
{
    resizing *self = op->state;
    int64_t old = op->inputs[0]->shape.dims[1 + axis],
            length = op->outputs[0]->shape.dims[1 + axis];
    stretch s = {old, length};
    if (self->aligns_corners && length > 1)
        s = (stretch){old - 1, length - 1};
    bool is_fixed = op->inputs[0]->dtype == QN_I8;
    qn_dtype dtype = is_fixed ? QN_I32 : QN_F32;
    self->places[axis] = qi_table(op, QN_I32, QN_SHAPE(2, length));
    self->weights[axis] = self->places[axis] ? qi_table(op, dtype, QN_SHAPE(2, length)) : NULL;
    if (!self->weights[axis])
        return false;
    int32_t *all_places = self->places[axis]->owned, *all_weights = self->weights[axis]->owned;
    for (int64_t at = 0; at < length; at++) {
        int64_t places[2] = {0, 0};
        double weights[2] = {0, 0};
        if (op->kind->variant == NEAREST)
            places[0] = nearest_place(self, s, at);
        else
            (is_fixed ? fixed_neighbours : float_neighbours)(self, s, at, places, weights);
        for (int side = 0; side < 2; side++) {
            all_places[side * length + at] = (int32_t)qi_max(0, qi_min(places[side], old - 1));
            qi_convert_elements(&all_weights[side * length + at], dtype, &weights[side], QN_F64, 1);
        }
    }
    return true;
}

static bool prepare_resize(qi_operation *op)
{
    resizing *self = op->state;
    qi_tensor *input = op->inputs[0], *output = op->outputs[0];
    bool is_bilinear = op->kind->variant == BILINEAR;
    qn_shape size;
    if (!qi_check_rank(op, input, 4) || !qi_read_exactly(op, op->inputs[1], 2, &size) ||
        !qi_use(op, input) || !qi_check_same_type(op, input, output))
        return false;
    if (is_bilinear && input->dtype != QN_F32 && !qi_is_byte(input->dtype))
        return qi_check_real(op, input);
    if (size.dims[0] > LONGEST_SIDE || size.dims[1] > LONGEST_SIDE)
        return qi_error_set(op->network->error, QN_ERROR_LIMIT,
                            "it resizes to %s; the limit of a side is %d",
                            qi_shape_show(&size).text, LONGEST_SIDE);
    int first_field = is_bilinear ? 2 : 0;
    self->aligns_corners = qi_flat_int(op->options, first_field, 1, 0);
    self->has_half_pixels = qi_flat_int(op->options, first_field + 1, 1, 0);
    if (is_bilinear && self->aligns_corners && self->has_half_pixels)
        return qi_malformed(op, "it cannot both align the corners and centre on half pixels");
    output->shape =
        QN_SHAPE(input->shape.dims[0], size.dims[0], size.dims[1], input->shape.dims[3]);
    return qi_tensor_shape_check(&output->shape, op->network->error) && prepare_axis(op, 0) &&
           prepare_axis(op, 1);
}

/* The images at one neighbour of each row, or of each column. Callers store the first of the two
 * gathers, since a gather of a gather divides to find each element. */
static qn_array neighbours(const resizing *self, qn_array images, int axis, int side)
{
    qn_array places = qn_index(qi_array_of(images.context, self->places[axis]), 0, side);
    return qi_gathered_slices(images, places, 1 + axis);
}

static qn_array weighted(const resizing *self, qn_array images, int axis, int side)
{
    qn_array weights = qn_index(qi_array_of(images.context, self->weights[axis]), 0, side);
    return qn_multiply(images, qn_reshape(weights, axis ? QN_SHAPE(-1, 1) : QN_SHAPE(-1, 1, 1)));
}

static qn_array apply_resize(qn_context *ctx, const qi_operation *op, int index)
{
    const resizing *self = op->state;
    qn_dtype dtype = op->outputs[index]->dtype;
    qn_array images = qi_stored_array_of(ctx, op->inputs[0]), sum = images;
    if (qi_shape_equal(&op->inputs[0]->shape, &op->outputs[index]->shape) && !self->has_half_pixels)
        return images;
    if (op->kind->variant == NEAREST)
        return neighbours(self, qn_eval(neighbours(self, images, 1, 0)), 0, 0);

    /* The order of these products and sums decides which way a uint8 rounds. */
    for (int right = 0; right < 2; right++) {
        qn_array columns = qn_eval(neighbours(self, images, 1, right));
        for (int lower = 0; lower < 2; lower++) {
            qn_array corner =
                qn_astype(neighbours(self, columns, 0, lower), self->weights[0]->dtype);
            corner = weighted(self, weighted(self, corner, 0, lower), 1, right);
            sum = right || lower ? qn_add(sum, corner) : corner;
        }
    }
    if (dtype == QN_U8)
        sum = qn_add(sum, qi_literal(ctx, qi_scalar_real(0.5)));
    if (dtype == QN_I8) {
        /* Ties go away from zero, so a negative sum gets one less than a half. */
        qn_array half = qn_add(qn_right_shift(sum, qi_literal(ctx, qi_scalar_int(31))),
                               qi_literal(ctx, qi_scalar_int(ONE * ONE / 2)));
        sum = qn_right_shift(qn_add(sum, half),
                             qi_literal(ctx, qi_scalar_int(FRACTION_BITS + FRACTION_BITS)));
    }
    return qn_astype(sum, dtype);
}

static const qi_operator ROWS[] = {
    {"RESIZE_NEAREST_NEIGHBOR", 74, 2, 1, sizeof(resizing), prepare_resize, apply_resize, NEAREST},
    {"RESIZE_BILINEAR", 15, 2, 1, sizeof(resizing), prepare_resize, apply_resize, BILINEAR},
};

const qi_operator_group qi_resizing_operators = {ROWS, QI_COUNT(ROWS)};
