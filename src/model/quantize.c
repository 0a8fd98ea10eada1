/* The arithmetic of quantised operators. */
#include "model/quantize.h"

#include "array/elementwise.h"
#include "topics/algo/support.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/view.h>

extern const char qi_cl_requantize[];

static const qi_op ROUND_TWICE = {"requantize", 3, .cost = QI_COST_DIVIDE,
                                  .integer = "round_twice_V($0, $1, $2)",
                                  .library = qi_cl_requantize};
static const qi_op ROUND_ONCE = {"requantize_once", 4, .cost = QI_COST_FUNCTION,
                                 .integer = "round_once_T($0, $1, $2, $3)",
                                 .library = qi_cl_requantize};

enum { MANTISSA, LOW_WORD, EXPONENT, WORDS };

bool qi_factor_of(qi_operation *op, double real, qi_factor *factor)
{
    if (!(fabs(real) < 0x1p22))
        return qi_malformed(op, "its scales give the factor %g", real);
    int exponent;
    double mantissa = round(ldexp(frexp(real, &exponent), 31));
    if (mantissa == 0x1p31) {
        mantissa /= 2;
        exponent++;
    }
    *factor = exponent < -31 ? (qi_factor){0, 0} : (qi_factor){(int32_t)mantissa, exponent};
    return true;
}

int64_t qi_shift_rounded(int64_t value, int shift)
{
    int64_t divisor = (int64_t)1 << shift;
    return (value + (value < 0 ? -divisor : divisor) / 2) / divisor;
}

int32_t qi_scale_value(int32_t value, qi_factor factor)
{
    int32_t raised = (int32_t)((uint32_t)value << qi_max(factor.exponent, 0));
    int64_t high = ((int64_t)raised * factor.mantissa + (1 << 30)) >> 31;
    return (int32_t)qi_shift_rounded(high, (int)qi_max(-factor.exponent, 0));
}

qn_array qi_scale(qn_array values, qi_factor factor)
{
    qn_context *ctx = values.context;
    const qn_array operands[] = {values, qn_scalar_int(ctx, factor.mantissa),
                                 qn_scalar_int(ctx, factor.exponent)};
    return qi_elementwise(ROUND_TWICE.name, &ROUND_TWICE, operands);
}

static bool split_factor(qi_operation *op, double real, bool rounds_once, int32_t words[WORDS])
{
    qi_factor factor;
    if (!(real >= 0))
        return qi_malformed(op, "its weights have a scale that is negative or NaN");
    if (!qi_factor_of(op, real, &factor))
        return false;
    words[MANTISSA] = factor.mantissa;
    words[LOW_WORD] = 0;
    words[EXPONENT] = factor.exponent;
    if (rounds_once && factor.mantissa) {
        int exponent;
        uint64_t mantissa = (uint64_t)ldexp(frexp(real, &exponent), 64);
        words[MANTISSA] = (int32_t)(uint32_t)(mantissa >> 32);
        words[LOW_WORD] = (int32_t)(uint32_t)mantissa;
        words[EXPONENT] = exponent;
    }
    return true;
}

bool qi_channel_factors_prepare(qi_operation *op, qi_channel_factors *factors,
                                const qi_tensor *input, const qi_tensor *weights)
{
    int64_t count = weights->scales.count;
    if (count > 1) {
        factors->table = qi_table(op, QN_I32, QN_SHAPE(WORDS, count));
        if (!factors->table)
            return false;
    }
    for (int64_t channel = 0; channel < count; channel++) {
        double scale = qi_flat_float_at(weights->scales, channel);
        double real = (double)input->scale * scale / (double)op->outputs[0]->scale;
        if (!split_factor(op, real, factors->rounds_once, factors->words))
            return false;
        for (int word = 0; factors->table && word < WORDS; word++)
            ((int32_t *)factors->table->owned)[word * count + channel] = factors->words[word];
    }
    return true;
}

qn_array qi_scale_channels(qn_array sums, const qi_channel_factors *factors)
{
    qn_context *ctx = sums.context;
    qn_array operands[1 + WORDS] = {sums};
    int count = 1;
    for (int word = 0; word < WORDS; word++) {
        if (word == LOW_WORD && !factors->rounds_once)
            continue;
        operands[count++] = factors->table ? qn_index(qi_array_of(ctx, factors->table), 0, word)
                                           : qn_scalar_int(ctx, factors->words[word]);
    }
    const qi_op *row = factors->rounds_once ? &ROUND_ONCE : &ROUND_TWICE;
    return qi_elementwise(row->name, row, operands);
}

qi_range qi_range_of_type(qn_dtype dtype)
{
    if (dtype == QN_U8)
        return (qi_range){0, UINT8_MAX};
    return dtype == QN_I8 ? (qi_range){INT8_MIN, INT8_MAX} : (qi_range){-INFINITY, INFINITY};
}

static double held_to(double value, qi_range range)
{
    return fmin(fmax(value, range.low), range.high);
}

qi_range qi_range_between(const qi_operation *op, float low, float high)
{
    const qi_tensor *output = op->outputs[0];
    if (!qi_is_byte(output->dtype))
        return (qi_range){low, high};
    qi_range all = qi_range_of_type(output->dtype);
    double zero = output->zero_point;
    return (qi_range){held_to(zero + roundf(low / output->scale), all),
                      held_to(zero + roundf(high / output->scale), all)};
}

bool qi_range_of_activation(qi_operation *op, int field, qi_range *range)
{
    /* NONE, RELU, RELU_N1_TO_1 and RELU6. */
    static const float BOUNDS[][2] = {{-INFINITY, INFINITY}, {0, INFINITY}, {-1, 1}, {0, 6}};
    int64_t code = qi_flat_int(op->options, field, 1, 0);
    if (code < 0 || code >= (int64_t)QI_COUNT(BOUNDS))
        return qi_unsupported(op, "its fused activation, number %lld, is none of the ReLUs",
                              (long long)code);
    *range = qi_range_between(op, BOUNDS[code][0], BOUNDS[code][1]);
    return true;
}

static qn_array bound_for(qn_array values, double bound)
{
    if (qi_is_float(qn_dtype_of(values)))
        return qn_scalar(values.context, bound);
    return qn_scalar_int(values.context, (int64_t)bound);
}

qn_array qi_clamp(const qi_operation *op, qn_array values, qi_range range)
{
    if (isfinite(range.low))
        values = qn_maximum(values, bound_for(values, range.low));
    if (isfinite(range.high))
        values = qn_minimum(values, bound_for(values, range.high));
    return qn_astype(values, op->outputs[0]->dtype);
}

qn_array qi_finish_result(const qi_operation *op, qn_array values, qi_range range)
{
    const qi_tensor *output = op->outputs[0];
    if (qi_is_byte(output->dtype))
        values = qn_add(values, qn_scalar_int(values.context, output->zero_point));
    return qi_clamp(op, values, range);
}

qn_array qi_centred(qn_context *ctx, const qi_tensor *tensor)
{
    qn_array steps = qn_astype(qi_array_of(ctx, tensor), QN_I32);
    return qn_subtract(steps, qn_scalar_int(ctx, tensor->zero_point));
}

qn_array qi_real_values(qn_context *ctx, const qi_tensor *tensor)
{
    if (!qi_is_byte(tensor->dtype))
        return qn_astype(qi_array_of(ctx, tensor), QN_F32);
    return qn_multiply(qn_astype(qi_centred(ctx, tensor), QN_F32), qn_scalar(ctx, tensor->scale));
}

qn_array qi_from_real(const qi_operation *op, qn_array values)
{
    static const qi_op ROUND_AWAY = {"round_away", 1, QI_RULE_FLOAT, .real = "round($0)"};
    const qi_tensor *output = op->outputs[0];
    if (!qi_is_byte(output->dtype))
        return values;
    qn_array steps = qn_divide(values, qn_scalar(values.context, output->scale));
    steps = qi_elementwise(ROUND_AWAY.name, &ROUND_AWAY, &steps);
    return qi_finish_result(op, steps, qi_range_of_type(output->dtype));
}

qi_tensor *qi_tabulate(qi_operation *op, const qi_tensor *input,
                       double (*function)(const void *state, int32_t step), const void *state)
{
    qn_dtype dtype = op->outputs[0]->dtype;
    qi_tensor *table = qi_table(op, dtype, QN_SHAPE(256));
    int32_t first = (int32_t)qi_range_of_type(input->dtype).low;
    for (int32_t step = first; table && step < first + 256; step++) {
        double result = held_to(function(state, step), qi_range_of_type(dtype));
        ((uint8_t *)table->owned)[(uint8_t)step] = (uint8_t)(int32_t)result;
    }
    return table;
}

qn_array qi_look_up(qn_context *ctx, const qi_tensor *table, const qi_tensor *input)
{
    qn_array bytes = qn_astype(qi_array_of(ctx, input), QN_U8);
    return qi_gathered(qi_array_of(ctx, table), qn_astype(bytes, QN_I32));
}
