/* The checks and the tables that operators share. */
#include "model/operator.h"

#include <math.h>
#include <string.h>

qi_excerpt qi_name_of(const qi_tensor *tensor)
{
    return qi_excerpt_of(tensor->name, strlen(tensor->name));
}

static bool check_ports(qi_operation *op)
{
    const qi_operator *kind = op->kind;
    int needed = kind->least_inputs;
    if (needed == QI_ANY_COUNT)
        needed = (int)qi_max(op->input_count, 1);
    for (int i = 0; i < needed; i++)
        if (!qi_optional_input(op, i))
            return qi_malformed(op, "its input %d is missing", i);
    if (!op->output_count || (kind->outputs != QI_ANY_COUNT && op->output_count != kind->outputs))
        return qi_malformed(op, "it has %d outputs", op->output_count);
    return true;
}

static bool check_results(qi_operation *op)
{
    for (int i = 0; i < op->output_count; i++) {
        const qn_shape *shape = &op->outputs[i]->shape;
        if (!qi_tensor_shape_check(shape, op->network->error))
            return false;
        if (!op->is_folded && !qi_shape_size(shape))
            return qi_unsupported(op, "its result is empty, of shape %s",
                                  qi_shape_show(shape).text);
    }
    return true;
}

bool qi_operation_prepare(qi_operation *op)
{
    op->state = qi_network_allocate(op->network, op->kind->state_size);
    if (op->state && check_ports(op) && op->kind->prepare(op) && check_results(op))
        return true;
    qi_error *error = op->network->error, cause = *error;
    return qi_error_set(error, cause.status, "operation %lld of the model (%s): %s",
                        (long long)op->number, op->kind->name, cause.message);
}

bool qi_use(qi_operation *op, qi_tensor *input)
{
    input->is_operand = true;
    input->last_use = op->number;
    if (!qi_shape_size(&input->shape))
        return qi_unsupported(op, "the tensor '%s' is empty", qi_name_of(input).text);
    return true;
}

bool qi_check_rank(qi_operation *op, const qi_tensor *tensor, int rank)
{
    if (tensor->shape.rank == rank && qi_shape_size(&tensor->shape))
        return true;
    return qi_malformed(op, "the tensor '%s' must have %d axes, none empty, but has the shape %s",
                        qi_name_of(tensor).text, rank, qi_shape_show(&tensor->shape).text);
}

bool qi_check_same_type(qi_operation *op, const qi_tensor *a, const qi_tensor *b)
{
    if (a->dtype == b->dtype)
        return true;
    return qi_unsupported(op,
                          "it mixes %s ('%s') with %s ('%s'); convert the model with full integer "
                          "quantisation, with float16 weights, or with none",
                          a->type_name, qi_name_of(a).text, b->type_name, qi_name_of(b).text);
}

bool qi_check_constant(qi_operation *op, const qi_tensor *tensor)
{
    if (tensor->data)
        return true;
    return qi_unsupported(op,
                          "the tensor '%s' must be a constant; convert the model with fixed shapes "
                          "and frozen weights",
                          qi_name_of(tensor).text);
}

bool qi_check_real(qi_operation *op, const qi_tensor *tensor)
{
    if (tensor->dtype == QN_F32)
        return true;
    if (!qi_is_byte(tensor->dtype))
        return qi_unsupported(op, "it takes float32, int8 and uint8, but '%s' holds %s",
                              qi_name_of(tensor).text, tensor->type_name);
    if (tensor->scales.count != 1 || tensor->scale <= 0)
        return qi_malformed(op, "the %s tensor '%s' needs one positive scale", tensor->type_name,
                            qi_name_of(tensor).text);
    return true;
}

bool qi_use_real(qi_operation *op, qi_tensor *input)
{
    return qi_use(op, input) && qi_check_real(op, input) &&
           qi_check_same_type(op, input, op->outputs[0]) && qi_check_real(op, op->outputs[0]);
}

bool qi_read_axis(qi_operation *op, int64_t axis, int rank, int *resolved)
{
    if (axis < -rank || axis >= rank)
        return qi_malformed(op, "there is no axis %lld among %d", (long long)axis, rank);
    *resolved = (int)(axis < 0 ? axis + rank : axis);
    return true;
}

qi_scalar qi_element_of(const qi_tensor *tensor, int64_t at)
{
    uint64_t aligned = 0;
    size_t size = qi_types[tensor->dtype].size;
    memcpy(&aligned, tensor->data + (size_t)at * size, size);
    return qi_scalar_load(tensor->dtype, &aligned);
}

bool qi_read_integers(qi_operation *op, const qi_tensor *tensor, qn_shape *values)
{
    int64_t count = qi_shape_size(&tensor->shape);
    if (!qi_check_constant(op, tensor))
        return false;
    if ((tensor->dtype != QN_I32 && tensor->dtype != QN_I64) || count > QN_MAX_RANK)
        return qi_malformed(op, "the tensor '%s' must hold a few integers, not %lld of %s",
                            qi_name_of(tensor).text, (long long)count, tensor->type_name);
    *values = (qn_shape){(int32_t)count};
    /* Anything wider is out of range wherever it is used, and sums of these cannot overflow. */
    for (int i = 0; i < count; i++) {
        double value = qi_scalar_to_double(qi_element_of(tensor, i));
        values->dims[i] = (int64_t)fmax(INT32_MIN, fmin(value, INT32_MAX));
    }
    return true;
}

bool qi_read_exactly(qi_operation *op, const qi_tensor *tensor, int count, qn_shape *values)
{
    if (!qi_read_integers(op, tensor, values))
        return false;
    if (values->rank != count)
        return qi_malformed(op, "the tensor '%s' must hold %d integers, not %d",
                            qi_name_of(tensor).text, count, values->rank);
    return true;
}

bool qi_read_window(qi_operation *op, const int64_t image[2], const int64_t size[2],
                    int dilation_field, qi_window *window)
{
    /* The file has the value for the columns before that for the rows. */
    enum { PADDING, STRIDE };
    enum { SAME, VALID };
    int64_t padding = qi_flat_int(op->options, PADDING, 1, SAME);
    if (padding != SAME && padding != VALID)
        return qi_malformed(op, "%lld is no kind of padding", (long long)padding);
    qn_window_options options = {sizeof options, .dilation = {1, 1}};
    options.padding = padding == SAME ? QN_PADDING_SAME : QN_PADDING_EXPLICIT;
    for (int axis = 0; axis < 2; axis++) {
        options.stride[axis] = qi_flat_int(op->options, STRIDE + 1 - axis, 4, 0);
        if (dilation_field != QI_NO_DILATION)
            options.dilation[axis] = qi_flat_int(op->options, dilation_field + 1 - axis, 4, 1);
    }
    qi_error error;
    return qi_window_place(window, image, size, &options, &error) ||
           qi_malformed(op, "%s", error.message);
}

static void *give_memory(qi_network *network, qi_tensor *tensor)
{
    if (!qi_tensor_shape_check(&tensor->shape, network->error))
        return NULL;
    uint64_t bytes = (uint64_t)qi_shape_size(&tensor->shape) * qi_types[tensor->dtype].size;
    tensor->owned = qi_network_allocate(network, bytes);
    tensor->data = tensor->owned;
    return tensor->owned;
}

qi_tensor *qi_table(qi_operation *op, qn_dtype dtype, qn_shape shape)
{
    qi_network *network = op->network;
    qi_tensor *table = qi_network_allocate(network, sizeof *table);
    if (!table)
        return NULL;
    *table = (qi_tensor){"", "", dtype, shape, .is_table = true, .is_operand = true};
    table->next = network->first;
    network->first = table;
    return give_memory(network, table) ? table : NULL;
}

void *qi_fold_result(qi_operation *op, qi_tensor *result)
{
    op->is_folded = true;
    return give_memory(op->network, result);
}

qn_array qi_array_of(qn_context *ctx, const qi_tensor *tensor)
{
    return ctx->status ? qi_no_array(ctx) : qi_wrap(ctx, qi_node_retain(tensor->node));
}

qn_array qi_stored_array_of(qn_context *ctx, const qi_tensor *tensor)
{
    return qn_eval(qi_array_of(ctx, tensor));
}

void qi_give(qn_context *ctx, qi_tensor *result, qn_array value)
{
    result->node = qi_read(ctx, value);
}
