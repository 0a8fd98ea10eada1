/* The operators that reduce: pooling, sums and extremes over axes, and the softmax. */
#include "model/quantize.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/reduce.h>

enum { AVERAGE, SUM, LARGEST, SMALLEST };

/* So many bytes can be summed in an int32. */
enum { MOST_TERMS = 1 << 23 };

static bool check_terms(qi_operation *op, int64_t count)
{
    if (count <= MOST_TERMS || !qi_is_byte(op->inputs[0]->dtype))
        return true;
    return qi_unsupported(op, "it sums %lld bytes; the limit is %d", (long long)count, MOST_TERMS);
}

typedef struct pooling {
    qi_window window;
    qi_range range;
} pooling;

static bool prepare_pool(qi_operation *op)
{
    enum { COLUMNS = 3, ROWS = 4, ACTIVATION = 5 };
    pooling *self = op->state;
    qi_tensor *input = op->inputs[0];
    const int64_t *dims = input->shape.dims;
    const int64_t size[] = {qi_flat_int(op->options, ROWS, 4, 0),
                            qi_flat_int(op->options, COLUMNS, 4, 0)};
    if (!qi_check_rank(op, input, 4) || !qi_use_real(op, input) ||
        !qi_read_window(op, dims + 1, size, QI_NO_DILATION, &self->window))
        return false;
    const qn_shape padded = QN_SHAPE(dims[0], dims[1] + size[0], dims[2] + size[1], dims[3]);
    op->outputs[0]->shape =
        QN_SHAPE(dims[0], self->window.count[0], self->window.count[1], dims[3]);
    return qi_tensor_shape_check(&padded, op->network->error) &&
           check_terms(op, size[0] * size[1]) &&
           qi_range_of_activation(op, ACTIVATION, &self->range);
}

/* sums / counts, to nearest with ties away from zero. */
static qn_array divide_rounded(qn_array sums, qn_array counts)
{
    qn_context *ctx = sums.context;
    qn_array minus_one_if_negative = qn_right_shift(sums, qi_literal(ctx, qi_scalar_int(31)));
    qn_array half =
        qn_right_shift(qn_add(counts, minus_one_if_negative), qi_literal(ctx, qi_scalar_int(1)));
    return qn_floor_divide(qn_add(sums, half), counts);
}

/* Quantised pooling works on the steps as they are stored, whatever the scales. */
static qn_array apply_pool(qn_context *ctx, const qi_operation *op, int index)
{
    const pooling *self = op->state;
    qn_array images = qi_stored_array_of(ctx, op->inputs[index]);
    if (op->kind->variant == LARGEST)
        return qi_clamp(op, qi_window_max(images, &self->window), self->range);
    qn_array sums = qi_window_sum(images, &self->window);
    qn_array counts = qi_window_population(images, &self->window);
    if (qi_is_byte(op->inputs[index]->dtype))
        return qi_clamp(op, divide_rounded(qn_astype(sums, QN_I32), counts), self->range);
    return qi_clamp(op, qn_divide(sums, qn_astype(counts, QN_F32)), self->range);
}

typedef struct reduction {
    qn_axes axes;
    qi_factor factor;
} reduction;

/* A mean's division is folded into the factor, with as many bits as its mantissa has room for. */
static bool prepare_sum_factor(qi_operation *op, int64_t count, qi_factor *factor)
{
    double ratio = (double)op->inputs[0]->scale / (double)op->outputs[0]->scale;
    if (!check_terms(op, count) || !qi_factor_of(op, ratio, factor))
        return false;
    if (op->kind->variant == AVERAGE) {
        int shift = (int)qi_min(ilogb((double)count), 31 + factor->exponent);
        factor->mantissa = (int32_t)(((int64_t)factor->mantissa << shift) / count);
        factor->exponent -= shift;
    }
    return true;
}

static bool prepare_reduction(qi_operation *op)
{
    reduction *self = op->state;
    qi_tensor *input = op->inputs[0];
    qn_shape listed;
    if (!qi_use_real(op, input) || !qi_read_integers(op, op->inputs[1], &listed))
        return false;
    uint32_t mask = 0;
    int64_t count = 1;
    for (int i = 0, axis; i < listed.rank; i++) {
        if (!qi_read_axis(op, listed.dims[i], input->shape.rank, &axis))
            return false;
        if (mask >> axis & 1)
            continue;
        mask |= 1U << axis;
        count *= input->shape.dims[axis];
        self->axes.axis[self->axes.count++] = axis;
    }
    bool keeps_dims = qi_flat_int(op->options, 0, 1, 0);
    self->axes.flags = QN_AXES_LISTED | (keeps_dims ? QN_AXES_KEEPDIMS : 0);
    op->outputs[0]->shape = qi_shape_reduce(&input->shape, mask, keeps_dims);
    if (!qi_is_byte(input->dtype) || op->kind->variant > SUM)
        return true;
    return prepare_sum_factor(op, count, &self->factor);
}

static qn_array apply_reduction(qn_context *ctx, const qi_operation *op, int index)
{
    static qn_array (*const FORMS[])(qn_array, qn_axes) = {qn_mean_axes, qn_sum_axes, qn_max_axes,
                                                           qn_min_axes};
    const reduction *self = op->state;
    const qi_tensor *input = op->inputs[index];
    if (!qi_is_byte(input->dtype) || op->kind->variant > SUM)
        return FORMS[op->kind->variant](qi_array_of(ctx, input), self->axes);
    qn_array sums = qn_astype(qn_sum_axes(qi_centred(ctx, input), self->axes), QN_I32);
    return qi_finish_result(op, qi_scale(sums, self->factor), qi_range_of_type(input->dtype));
}

static bool prepare_place(qi_operation *op)
{
    reduction *self = op->state;
    qi_tensor *input = op->inputs[0], *output = op->outputs[0];
    qn_shape listed;
    int axis;
    if (!qi_use(op, input) || !qi_read_exactly(op, op->inputs[1], 1, &listed) ||
        !qi_read_axis(op, listed.dims[0], input->shape.rank, &axis))
        return false;
    if (output->dtype != QN_I32 && output->dtype != QN_I64)
        return qi_malformed(op, "it gives int32 or int64, not %s", output->type_name);
    self->axes = QN_AXES(axis);
    output->shape = qi_shape_reduce(&input->shape, 1U << axis, false);
    return true;
}

static qn_array apply_place(qn_context *ctx, const qi_operation *op, int index)
{
    const reduction *self = op->state;
    qn_array values = qi_array_of(ctx, op->inputs[0]);
    qn_array places = op->kind->variant == LARGEST ? qn_argmax_axes(values, self->axes)
                                                   : qn_argmin_axes(values, self->axes);
    return qn_astype(places, qi_fit(ctx, op->outputs[index]->dtype));
}

typedef struct softmax {
    double factor; /* beta, times the scale of a quantised input */
} softmax;

static bool prepare_softmax(qi_operation *op)
{
    softmax *self = op->state;
    qi_tensor *input = op->inputs[0], *output = op->outputs[0];
    if (!qi_use(op, input) || !qi_check_real(op, input) || !qi_check_real(op, output))
        return false;
    if (!input->shape.rank)
        return qi_malformed(op, "its input has no axis");
    output->shape = input->shape;
    self->factor = qi_flat_float(op->options, 0);
    if (qi_is_byte(input->dtype))
        self->factor *= input->scale;
    return true;
}

static qn_array apply_softmax(qn_context *ctx, const qi_operation *op, int index)
{
    const softmax *self = op->state;
    qn_axes last = qn_keepdims(QN_AXES(-1));
    qn_array x = qn_astype(qi_array_of(ctx, op->inputs[index]), QN_F32);
    qn_array below = qn_subtract(x, qn_max_axes(x, last));
    qn_array powers = qn_exp(qn_multiply(below, qn_scalar(ctx, self->factor)));
    return qi_from_real(op, qn_divide(powers, qn_sum_axes(powers, last)));
}

static const qi_operator ROWS[] = {
    {"AVERAGE_POOL_2D", 5, 1, 1, sizeof(pooling), prepare_pool, apply_pool, AVERAGE},
    {"MAX_POOL_2D", 5, 1, 1, sizeof(pooling), prepare_pool, apply_pool, LARGEST},
    {"MEAN", 27, 2, 1, sizeof(reduction), prepare_reduction, apply_reduction, AVERAGE},
    {"SUM", 27, 2, 1, sizeof(reduction), prepare_reduction, apply_reduction, SUM},
    {"REDUCE_MAX", 27, 2, 1, sizeof(reduction), prepare_reduction, apply_reduction, LARGEST},
    {"REDUCE_MIN", 27, 2, 1, sizeof(reduction), prepare_reduction, apply_reduction, SMALLEST},
    {"ARG_MAX", 40, 2, 1, sizeof(reduction), prepare_place, apply_place, LARGEST},
    {"ARG_MIN", 57, 2, 1, sizeof(reduction), prepare_place, apply_place, SMALLEST},
    {"SOFTMAX", 9, 1, 1, sizeof(softmax), prepare_softmax, apply_softmax},
};

const qi_operator_group qi_reducing_operators = {ROWS, QI_COUNT(ROWS)};
