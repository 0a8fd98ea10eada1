/* The operators that join tensors, or pad one. */
#include "model/quantize.h"

#include <math.h>
#include <quern/rearrange.h>
#include <quern/view.h>
#include <string.h>

enum { CONCATENATION, PACK };

typedef struct joining {
    int axis;
    qi_tensor *tables[QI_MODEL_MAX_PORTS]; /* for the inputs that have another scale */
} joining;

typedef struct rescaling {
    const qi_tensor *from, *to;
} rescaling;

static double rescaled_step(const void *state, int32_t step)
{
    const rescaling *self = state;
    float inverse_scale = 1 / self->to->scale, scale = self->from->scale * inverse_scale;
    float product = (float)step * scale, bias = (float)-self->from->zero_point * scale;
    return (double)roundf(product + bias) + self->to->zero_point;
}

/* The shape that an input has in the result. */
static qn_shape part_shape(const qi_operation *op, int index)
{
    const joining *self = op->state;
    qn_shape shape = op->inputs[index]->shape;
    if (op->kind->variant == PACK) {
        for (int i = shape.rank++; i > self->axis; i--)
            shape.dims[i] = shape.dims[i - 1];
        shape.dims[self->axis] = 1;
    }
    return shape;
}

/* Models work out shapes by joining constant integers along their only axis. */
static bool can_fold(const qi_operation *op)
{
    for (int i = 0; i < op->input_count; i++)
        if (!op->inputs[i]->data)
            return false;
    return op->outputs[0]->shape.rank == 1 && !qi_is_byte(op->outputs[0]->dtype);
}

static bool fold_join(qi_operation *op)
{
    uint8_t *next = qi_fold_result(op, op->outputs[0]);
    for (int i = 0; next && i < op->input_count; i++) {
        const qi_tensor *part = op->inputs[i];
        size_t bytes = (size_t)qi_shape_size(&part->shape) * qn_dtype_size(part->dtype);
        memcpy(next, part->data, bytes);
        next += bytes;
    }
    return next != NULL;
}

static bool use_part(qi_operation *op, int index)
{
    joining *self = op->state;
    const rescaling scales = {op->inputs[index], op->outputs[0]};
    if (!qi_use(op, op->inputs[index]))
        return false;
    if (scales.from->scale == scales.to->scale && scales.from->zero_point == scales.to->zero_point)
        return true;
    if (!qi_check_real(op, scales.from) || !qi_check_real(op, scales.to))
        return false;
    self->tables[index] = qi_tabulate(op, scales.from, rescaled_step, &scales);
    return self->tables[index] != NULL;
}

static bool prepare_join(qi_operation *op)
{
    joining *self = op->state;
    qi_tensor *output = op->outputs[0];
    bool packs = op->kind->variant == PACK;
    int64_t axis = qi_flat_int(op->options, packs ? 1 : 0, 4, 0);
    if (!qi_read_axis(op, axis, op->inputs[0]->shape.rank + packs, &self->axis))
        return false;
    if (!packs && qi_flat_int(op->options, 1, 1, 0))
        return qi_unsupported(op, "it has a fused activation, which LiteRT refuses too");
    output->shape = part_shape(op, 0);
    output->shape.dims[self->axis] = 0;
    for (int i = 0; i < op->input_count; i++) {
        qn_shape part = part_shape(op, i);
        int64_t length = part.dims[self->axis];
        part.dims[self->axis] = output->shape.dims[self->axis];
        if (!qi_shape_equal(&part, &output->shape))
            return qi_malformed(op, "input %d has the shape %s, which does not fit the first", i,
                                qi_shape_show(&op->inputs[i]->shape).text);
        if (!qi_check_same_type(op, op->inputs[i], output))
            return false;
        output->shape.dims[self->axis] += length;
    }
    if (can_fold(op))
        return fold_join(op);
    for (int i = 0; i < op->input_count; i++)
        if (!use_part(op, i))
            return false;
    return true;
}

static qn_array apply_join(qn_context *ctx, const qi_operation *op, int index)
{
    (void)index;
    const joining *self = op->state;
    qn_array parts[QI_MODEL_MAX_PORTS];
    for (int i = 0; i < op->input_count; i++) {
        const qi_tensor *input = op->inputs[i], *table = self->tables[i];
        parts[i] = table ? qi_look_up(ctx, table, input) : qi_array_of(ctx, input);
        parts[i] = qn_reshape(parts[i], part_shape(op, i));
    }
    return qn_concatenate(parts, (size_t)op->input_count, self->axis);
}

typedef struct padding {
    qn_shape widths;
    qn_pad_mode mode;
    qi_tensor *value;
} padding;

/* Variant 1 mirrors. */
static bool prepare_pad(qi_operation *op)
{
    padding *self = op->state;
    qi_tensor *input = op->inputs[0], *output = op->outputs[0];
    if (!qi_use(op, input) || !qi_check_same_type(op, input, output) ||
        !qi_read_exactly(op, op->inputs[1], 2 * input->shape.rank, &self->widths))
        return false;
    output->shape = input->shape;
    for (int side = 0; side < self->widths.rank; side++) {
        if (self->widths.dims[side] < 0)
            return qi_malformed(op, "a width is negative");
        output->shape.dims[side / 2] += self->widths.dims[side];
    }
    if (op->kind->variant) {
        self->mode = qi_flat_int(op->options, 0, 1, 0) ? QN_PAD_SYMMETRIC : QN_PAD_REFLECT;
        return true;
    }
    self->value = qi_optional_input(op, 2);
    if (self->value && qi_shape_size(&self->value->shape) != 1)
        return qi_malformed(op, "it must pad with a single value");
    return !self->value || (qi_use(op, self->value) && qi_check_same_type(op, input, self->value));
}

static qn_array apply_pad(qn_context *ctx, const qi_operation *op, int index)
{
    const padding *self = op->state;
    qn_array input = qi_array_of(ctx, op->inputs[0]);
    size_t count = (size_t)self->widths.rank;
    if (!count)
        return input;
    if (op->kind->variant)
        return qn_pad(input, self->widths.dims, count, self->mode);
    qn_array value = self->value ? qn_squeeze(qi_array_of(ctx, self->value))
                                 : qn_scalar_int(ctx, op->outputs[index]->zero_point);
    return qn_pad_constant(input, self->widths.dims, count, value);
}

static const qi_operator ROWS[] = {
    {"CONCATENATION", 10, QI_ANY_COUNT, 1, sizeof(joining), prepare_join, apply_join,
     CONCATENATION},
    {"PACK", 59, QI_ANY_COUNT, 1, sizeof(joining), prepare_join, apply_join, PACK},
    {"PAD", 0, 2, 1, sizeof(padding), prepare_pad, apply_pad, 0},
    {"PADV2", 0, 2, 1, sizeof(padding), prepare_pad, apply_pad, 0},
    {"MIRROR_PAD", 77, 2, 1, sizeof(padding), prepare_pad, apply_pad, 1},
};

const qi_operator_group qi_joining_operators = {ROWS, QI_COUNT(ROWS)};
