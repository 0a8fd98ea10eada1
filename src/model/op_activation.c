/* The elementwise operators of one tensor. A quantised one is a table of its 256 results. */
#include "model/quantize.h"

#include <math.h>
#include <quern/elementwise.h>

enum {
    RELU,
    RELU6,
    RELU_N1_TO_1,
    RELU_0_TO_1,
    LEAKY_RELU,
    HARD_SWISH,
    LOGISTIC,
    TANH,
    /* The rest take only float32. */
    ABS,
    NEG,
    EXP,
    SQRT,
    RSQRT
};

typedef struct activation {
    const qi_operation *op;
    qi_range range;
    float alpha;
    qi_factor factor, second_factor;
    qi_tensor *table;
} activation;

/* The step of a ReLU, which is the second factor's below zero. */
static double rectified_step(const void *state, int32_t step)
{
    const activation *self = state;
    int32_t centred = step - self->op->inputs[0]->zero_point;
    double scaled = qi_scale_value(centred, centred < 0 ? self->second_factor : self->factor);
    return fmin(fmax(scaled + self->op->outputs[0]->zero_point, self->range.low), self->range.high);
}

static double curved_step(const void *state, int32_t step)
{
    const qi_operation *op = ((const activation *)state)->op;
    float x = op->inputs[0]->scale * (float)(step - op->inputs[0]->zero_point);
    float y = op->kind->variant == TANH ? tanhf(x) : 1 / (1 + expf(-x));
    float inverse_scale = 1 / op->outputs[0]->scale;
    return (double)roundf(y * inverse_scale) + op->outputs[0]->zero_point;
}

static int64_t saturate16(int64_t value)
{
    return qi_max(INT16_MIN, qi_min(value, INT16_MAX));
}

/* value * the factor's mantissa, in fixed point of 16 bits. */
static int64_t times_mantissa16(int64_t value, qi_factor factor)
{
    int64_t mantissa = saturate16(((int64_t)factor.mantissa + (1 << 15)) >> 16);
    return (value * mantissa + (1 << 14)) >> 15;
}

/* x * clip((x + 3) / 6, 0, 1) in 16 bits. The first factor takes x to the output's scale, and the
 * second to a scale on which 3 is 2^15. */
static double hard_swish_step(const void *state, int32_t step)
{
    const activation *self = state;
    int64_t x = (int64_t)(step - self->op->inputs[0]->zero_point) * 128, gate;
    int exponent = self->second_factor.exponent;
    if (exponent > 0) {
        int64_t raised = saturate16(x * ((int64_t)1 << (exponent - 1)));
        gate = saturate16(2 * times_mantissa16(raised, self->second_factor));
    } else {
        gate = qi_shift_rounded(times_mantissa16(x, self->second_factor), -exponent);
    }
    gate = (gate + (1 << 15)) >> 1;
    int64_t product = gate * times_mantissa16(x, self->factor) / (1 << 15);
    int64_t centred = qi_shift_rounded(product, -self->factor.exponent);
    return (double)centred + self->op->outputs[0]->zero_point;
}

static bool prepare_hard_swish(qi_operation *op, activation *self)
{
    float fine_scale = op->inputs[0]->scale / 128;
    if (!qi_factor_of(op, (float)(fine_scale / op->outputs[0]->scale), &self->factor) ||
        !qi_factor_of(op, (float)(fine_scale / (3.0F / 32768)), &self->second_factor))
        return false;
    if (self->factor.exponent > 0)
        return qi_malformed(op, "its output's scale is too small for its input's");
    return true;
}

static bool prepare_table(qi_operation *op, activation *self)
{
    int variant = op->kind->variant;
    float input = op->inputs[0]->scale, output = op->outputs[0]->scale;
    double (*function)(const void *, int32_t) = curved_step;
    if (variant > TANH)
        return qi_unsupported(op, "it takes only float32");
    if (variant == HARD_SWISH) {
        function = hard_swish_step;
        if (!prepare_hard_swish(op, self))
            return false;
    } else if (variant <= LEAKY_RELU) {
        float sloped = input * self->alpha;
        function = rectified_step;
        if (!qi_factor_of(op, (float)(input / output), &self->factor) ||
            !qi_factor_of(op, (float)(sloped / output), &self->second_factor))
            return false;
    }
    self->table = qi_tabulate(op, op->inputs[0], function, self);
    return self->table != NULL;
}

static bool prepare_activation(qi_operation *op)
{
    static const float BOUNDS[][2] = {
        [RELU] = {0, INFINITY}, [RELU6] = {0, 6}, [RELU_N1_TO_1] = {-1, 1}, [RELU_0_TO_1] = {0, 1}};
    activation *self = op->state;
    int variant = op->kind->variant;
    if (!qi_use_real(op, op->inputs[0]))
        return false;
    op->outputs[0]->shape = op->inputs[0]->shape;
    self->op = op;
    self->alpha = variant == LEAKY_RELU ? qi_flat_float(op->options, 0) : 1;
    self->range = qi_range_of_type(op->outputs[0]->dtype);
    if (variant < LEAKY_RELU)
        self->range = qi_range_between(op, BOUNDS[variant][0], BOUNDS[variant][1]);
    return !qi_is_byte(op->inputs[0]->dtype) || prepare_table(op, self);
}

static qn_array number(qn_context *ctx, int value)
{
    return qi_literal(ctx, qi_scalar_int(value));
}

static qn_array apply_activation(qn_context *ctx, const qi_operation *op, int index)
{
    const activation *self = op->state;
    if (self->table)
        return qi_look_up(ctx, self->table, op->inputs[index]);
    qn_array x = qi_array_of(ctx, op->inputs[index]);
    switch (op->kind->variant) {
    case LEAKY_RELU:
        return qn_where(qn_greater(x, number(ctx, 0)), x,
                        qn_multiply(x, qn_scalar(ctx, self->alpha)));
    case HARD_SWISH: {
        qn_array gate = qn_clip(qn_add(x, number(ctx, 3)), number(ctx, 0), number(ctx, 6));
        return qn_divide(qn_multiply(x, gate), number(ctx, 6));
    }
    case LOGISTIC: {
        /* The exponential stays finite, for devices without infinities. */
        qn_array power = qn_exp(qn_minimum(qn_negative(x), number(ctx, 88)));
        return qn_reciprocal(qn_add(power, number(ctx, 1)));
    }
    case TANH:
        return qn_tanh(x);
    case ABS:
        return qn_abs(x);
    case NEG:
        return qn_negative(x);
    case EXP:
        return qn_exp(x);
    case SQRT:
        return qn_sqrt(x);
    case RSQRT:
        return qn_reciprocal(qn_sqrt(x));
    default:
        return qi_clamp(op, x, self->range);
    }
}

#define ROW(name, options_type)                                                                   \
    {                                                                                             \
#name, options_type, 1, 1, sizeof(activation), prepare_activation, apply_activation, name \
    }

static const qi_operator ROWS[] = {
    ROW(RELU, 0),        ROW(RELU6, 0),      ROW(RELU_N1_TO_1, 0), ROW(RELU_0_TO_1, 0),
    ROW(LEAKY_RELU, 75), ROW(HARD_SWISH, 0), ROW(LOGISTIC, 0),     ROW(TANH, 0),
    ROW(ABS, 0),         ROW(NEG, 0),        ROW(EXP, 0),          ROW(SQRT, 0),
    ROW(RSQRT, 0),
};

const qi_operator_group qi_activation_operators = {ROWS, QI_COUNT(ROWS)};
