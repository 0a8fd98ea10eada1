/* The operators that change a tensor's type or scale. */
#include "model/quantize.h"

typedef struct conversion {
    qi_factor factor;
} conversion;

static bool prepare_quantize(qi_operation *op)
{
    conversion *self = op->state;
    qi_tensor *input = op->inputs[0], *output = op->outputs[0];
    output->shape = input->shape;
    if (!qi_use(op, input) || !qi_check_real(op, input) || !qi_check_real(op, output))
        return false;
    if (!qi_is_byte(output->dtype))
        return qi_malformed(op, "its output is not quantised");
    return input->dtype == QN_F32 ||
           qi_factor_of(op, (double)input->scale / (double)output->scale, &self->factor);
}

static qn_array apply_quantize(qn_context *ctx, const qi_operation *op, int index)
{
    const conversion *self = op->state;
    const qi_tensor *input = op->inputs[0];
    if (input->dtype == QN_F32)
        return qi_from_real(op, qi_array_of(ctx, input));
    qn_array steps = qi_scale(qi_centred(ctx, input), self->factor);
    return qi_finish_result(op, steps, qi_range_of_type(op->outputs[index]->dtype));
}

/* Weights that are stored as float16 or as bytes become float32 constants now. */
static bool fold_dequantize(qi_operation *op, const qi_tensor *input)
{
    int64_t size = qi_shape_size(&input->shape);
    int64_t channels = input->dtype == QN_F16 ? 1 : input->scales.count, run = 1;
    if (channels != 1) {
        int axis;
        if (!qi_read_axis(op, input->quantized_axis, input->shape.rank, &axis))
            return false;
        if (channels != input->shape.dims[axis])
            return qi_malformed(op, "its input needs one scale, or one for each channel");
        while (++axis < input->shape.rank)
            run *= input->shape.dims[axis];
    }
    float *values = qi_fold_result(op, op->outputs[0]);
    for (int64_t i = 0; values && i < size; i++) {
        values[i] = (float)qi_scalar_to_double(qi_element_of(input, i));
        if (input->dtype == QN_F16)
            continue;
        int64_t channel = i / run % channels, zero_point = input->zero_point;
        if (input->zero_points.count > 1)
            zero_point = qi_flat_int_at(input->zero_points, channel);
        values[i] = (values[i] - (float)zero_point) * qi_flat_float_at(input->scales, channel);
    }
    return values != NULL;
}

static bool prepare_dequantize(qi_operation *op)
{
    qi_tensor *input = op->inputs[0];
    op->outputs[0]->shape = input->shape;
    if (op->outputs[0]->dtype != QN_F32 || (input->dtype != QN_F16 && !qi_is_byte(input->dtype)))
        return qi_malformed(op, "it takes float16, int8 or uint8, and gives float32");
    if (input->data)
        return fold_dequantize(op, input);
    return qi_use(op, input) && (input->dtype == QN_F16 || qi_check_real(op, input));
}

static qn_array apply_dequantize(qn_context *ctx, const qi_operation *op, int index)
{
    return qi_real_values(ctx, op->inputs[index]);
}

static bool prepare_cast(qi_operation *op)
{
    op->outputs[0]->shape = op->inputs[0]->shape;
    return qi_use(op, op->inputs[0]);
}

static qn_array apply_cast(qn_context *ctx, const qi_operation *op, int index)
{
    return qn_astype(qi_array_of(ctx, op->inputs[0]), qi_fit(ctx, op->outputs[index]->dtype));
}

static const qi_operator ROWS[] = {
    {"QUANTIZE", 0, 1, 1, sizeof(conversion), prepare_quantize, apply_quantize},
    {"DEQUANTIZE", 0, 1, 1, 0, prepare_dequantize, apply_dequantize},
    {"CAST", 0, 1, 1, 0, prepare_cast, apply_cast},
};

const qi_operator_group qi_conversion_operators = {ROWS, QI_COUNT(ROWS)};
