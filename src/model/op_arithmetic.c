/* The elementwise operators of two tensors, which broadcast. */
#include "model/quantize.h"

#include <math.h>
#include <quern/elementwise.h>

enum { ADD, SUB, MUL, DIV, PRELU, MAXIMUM, MINIMUM, SQUARED_DIFFERENCE };

/* Quantised sums are formed with this many more bits, and squared differences with that many. */
enum { SUM_BITS = 20, DIFFERENCE_BITS = 7 };

typedef struct arithmetic {
    qi_factor inputs[2], output;
    qi_range range;
} arithmetic;

/* Both inputs are brought to twice the larger of their scales. */
static bool prepare_sum_factors(qi_operation *op, bool is_squared)
{
    arithmetic *self = op->state;
    double a = op->inputs[0]->scale, b = op->inputs[1]->scale, common = 2 * fmax(a, b);
    double unit =
        is_squared ? ldexp(common * common, -2 * DIFFERENCE_BITS) : ldexp(common, -SUM_BITS);
    return qi_factor_of(op, a / common, &self->inputs[0]) &&
           qi_factor_of(op, b / common, &self->inputs[1]) &&
           qi_factor_of(op, unit / op->outputs[0]->scale, &self->output);
}

static bool prepare_factors(qi_operation *op)
{
    arithmetic *self = op->state;
    float a = op->inputs[0]->scale, b = op->inputs[1]->scale, output = op->outputs[0]->scale;
    float product = a * b;
    switch (op->kind->variant) {
    case ADD:
    case SUB:
    case SQUARED_DIFFERENCE:
        return prepare_sum_factors(op, op->kind->variant == SQUARED_DIFFERENCE);
    case MUL:
        return qi_factor_of(op, (float)(product / output), &self->output);
    case PRELU:
        return qi_factor_of(op, (float)(a / output), &self->inputs[0]) &&
               qi_factor_of(op, (float)(product / output), &self->output);
    case DIV:
        return qi_unsupported(op, "it takes only float32");
    default:
        return true;
    }
}

static bool prepare_arithmetic(qi_operation *op)
{
    arithmetic *self = op->state;
    qi_tensor *a = op->inputs[0], *b = op->inputs[1], *output = op->outputs[0];
    if (!qi_use_real(op, a) || !qi_use_real(op, b))
        return false;
    output->shape = a->shape;
    if (!qi_shape_broadcast(&output->shape, &b->shape))
        return qi_malformed(op, "the shapes %s and %s do not broadcast",
                            qi_shape_show(&a->shape).text, qi_shape_show(&b->shape).text);
    self->range = qi_range_of_type(output->dtype);
    if (op->kind->variant <= DIV && !qi_range_of_activation(op, 0, &self->range))
        return false;
    return !qi_is_byte(output->dtype) || prepare_factors(op);
}

static qn_array in_common_scale(qn_array centred, qi_factor factor, int bits)
{
    return qi_scale(qn_multiply(centred, qi_literal(centred.context, qi_scalar_int(1 << bits))),
                    factor);
}

static qn_array combine_steps(const qi_operation *op, qn_array a, qn_array b)
{
    const arithmetic *self = op->state;
    int variant = op->kind->variant;
    if (variant == MUL)
        return qi_scale(qn_multiply(a, b), self->output);
    if (variant == PRELU) {
        qn_array is_negative = qn_less(a, qi_literal(a.context, qi_scalar_int(0)));
        qn_array sloped = qi_scale(qn_multiply(a, b), self->output);
        return qn_where(is_negative, sloped, qi_scale(a, self->inputs[0]));
    }
    int bits = variant == SQUARED_DIFFERENCE ? DIFFERENCE_BITS : SUM_BITS;
    a = in_common_scale(a, self->inputs[0], bits);
    b = in_common_scale(b, self->inputs[1], bits);
    qn_array sum = variant == ADD ? qn_add(a, b) : qn_subtract(a, b);
    return qi_scale(variant == SQUARED_DIFFERENCE ? qn_square(sum) : sum, self->output);
}

static qn_array combine_values(int variant, qn_array a, qn_array b)
{
    switch (variant) {
    case ADD:
        return qn_add(a, b);
    case SUB:
        return qn_subtract(a, b);
    case MUL:
        return qn_multiply(a, b);
    case DIV:
        return qn_divide(a, b);
    case PRELU:
        return qn_where(qn_less(a, qi_literal(a.context, qi_scalar_int(0))), qn_multiply(a, b), a);
    case MAXIMUM:
        return qn_maximum(a, b);
    case MINIMUM:
        return qn_minimum(a, b);
    default:
        return qn_square(qn_subtract(a, b));
    }
}

static qn_array apply_arithmetic(qn_context *ctx, const qi_operation *op, int index)
{
    const arithmetic *self = op->state;
    const qi_tensor *a = op->inputs[0], *b = op->inputs[1];
    int variant = op->kind->variant;
    if (qi_is_byte(op->outputs[index]->dtype) && variant != MAXIMUM && variant != MINIMUM) {
        qn_array steps = combine_steps(op, qi_centred(ctx, a), qi_centred(ctx, b));
        return qi_finish_result(op, steps, self->range);
    }
    qn_array values = combine_values(variant, qi_array_of(ctx, a), qi_array_of(ctx, b));
    return qi_clamp(op, values, self->range);
}

#define ROW(name, options_type)                                                                   \
    {                                                                                             \
#name, options_type, 2, 1, sizeof(arithmetic), prepare_arithmetic, apply_arithmetic, name \
    }

static const qi_operator ROWS[] = {
    ROW(ADD, 11),  ROW(SUB, 28),    ROW(MUL, 21),    ROW(DIV, 29),
    ROW(PRELU, 0), ROW(MAXIMUM, 0), ROW(MINIMUM, 0), ROW(SQUARED_DIFFERENCE, 0),
};

const qi_operator_group qi_arithmetic_operators = {ROWS, QI_COUNT(ROWS)};
