/* Reads a .tflite file into a network, and has each operator check its operation. */
#include "model/operator.h"

#include <math.h>
#include <stdlib.h>

/* The fields of the schema's tables. */
enum { GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_OPERATIONS };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_NAME, TENSOR_QUANTIZATION };
enum { TENSOR_SPARSITY = 6, TENSOR_EXTERNAL_BUFFER = 10 };
enum { QUANTIZATION_SCALE = 2, QUANTIZATION_ZERO_POINT = 3, QUANTIZATION_AXIS = 6 };
enum { CODE_SMALL_BUILTIN, CODE_CUSTOM, CODE_VERSION, CODE_BUILTIN };
enum {
    OPERATION_CODE,
    OPERATION_INPUTS,
    OPERATION_OUTPUTS,
    OPERATION_OPTIONS_TYPE,
    OPERATION_OPTIONS,
    OPERATION_CUSTOM_OPTIONS
};

/* In the order of the schema's TensorType. */
static const struct {
    const char *name;
    qn_dtype dtype;
} TYPES[] = {{"float32", QN_F32},
             {"float16", QN_F16},
             {"int32", QN_I32},
             {"uint8", QN_U8},
             {"int64", QN_I64},
             {"string"},
             {"bool"},
             {"int16"},
             {"complex64"},
             {"int8", QN_I8},
             {"float64"},
             {"complex128"},
             {"uint64"},
             {"resource"},
             {"variant"},
             {"uint32"},
             {"uint16"},
             {"int4"},
             {"bfloat16"}};

#define damaged(network, ...) \
    qi_error_set((network)->error, QN_ERROR_FORMAT, "the model is damaged: " __VA_ARGS__)

static bool reserve(qi_network *network, uint64_t bytes)
{
    if (bytes > network->memory_left || bytes >= SIZE_MAX)
        return qi_error_set(network->error, QN_ERROR_LIMIT,
                            "the model needs more memory for its constants than the limit, which "
                            "is %d MiB and %d times the size of its file",
                            QI_MODEL_BASE_MEMORY >> 20, QI_MODEL_MEMORY_FACTOR);
    network->memory_left -= bytes;
    return true;
}

void *qi_network_allocate(qi_network *network, uint64_t bytes)
{
    if (!reserve(network, bytes))
        return NULL;
    void *memory = calloc((size_t)bytes + 1, 1);
    if (!memory)
        qi_error_write(network->error, QN_ERROR_MEMORY, "out of host memory");
    return memory;
}

bool qi_tensor_shape_check(const qn_shape *shape, qi_error *error)
{
    if (shape->rank > QI_TENSOR_MAX_RANK)
        return qi_error_set(error, QN_ERROR_LIMIT, "a tensor has %d axes; the limit is %d",
                            shape->rank, QI_TENSOR_MAX_RANK);
    int64_t size = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t length = shape->dims[axis];
        if (length < 0)
            return qi_error_set(error, QN_ERROR_FORMAT, "a tensor has the shape %s",
                                qi_shape_show(shape).text);
        if (length > QI_TENSOR_MAX_SIZE / size)
            return qi_error_set(error, QN_ERROR_LIMIT,
                                "a tensor has the shape %s; the limit is %d elements",
                                qi_shape_show(shape).text, QI_TENSOR_MAX_SIZE);
        size *= qi_max(length, 1);
    }
    return true;
}

qi_flatbuffer qi_network_buffer(qi_network *network, int64_t number)
{
    qi_flatbuffer *file = &network->file;
    qi_flat_vector buffers = qi_flat_list(qi_flat_root(file), QI_MODEL_BUFFERS, 4);
    if (number == 0) /* By convention, it stands for none. */
        return (qi_flatbuffer){file->data};
    qi_flat_table buffer = qi_flat_table_at(buffers, number);
    /* An offset above 1 says that the bytes follow the FlatBuffer, in the same file. */
    uint64_t offset = (uint64_t)qi_flat_int(buffer, BUFFER_OFFSET, 8, 0);
    uint64_t bytes = (uint64_t)qi_flat_int(buffer, BUFFER_SIZE, 8, 0);
    if (offset <= 1)
        return qi_flat_nested(qi_flat_list(buffer, BUFFER_DATA, 1));
    if (offset <= file->bytes && bytes <= file->bytes - offset)
        return (qi_flatbuffer){file->data + offset, bytes};
    file->damaged = true;
    return (qi_flatbuffer){file->data};
}

static bool read_quantization(qi_network *network, qi_tensor *tensor, qi_flat_table table)
{
    tensor->scales = qi_flat_list(table, QUANTIZATION_SCALE, 4);
    tensor->zero_points = qi_flat_list(table, QUANTIZATION_ZERO_POINT, 8);
    tensor->quantized_axis = qi_flat_int(table, QUANTIZATION_AXIS, 4, 0);
    if (!tensor->scales.count || !qi_is_byte(tensor->dtype))
        return true;
    int64_t zero_point = tensor->zero_points.count ? qi_flat_int_at(tensor->zero_points, 0) : 0;
    tensor->scale = qi_flat_float_at(tensor->scales, 0);
    tensor->zero_point = (int32_t)zero_point;
    if (!isfinite(tensor->scale) || tensor->scale < 0 ||
        !qi_scalar_fits(qi_scalar_int(zero_point), tensor->dtype))
        return damaged(network, "the %s tensor '%s' has the scale %g and the zero point %lld",
                       tensor->type_name, qi_name_of(tensor).text, tensor->scale,
                       (long long)zero_point);
    return true;
}

static bool read_tensor(qi_network *network, qi_tensor *tensor, qi_flat_table table)
{
    uint64_t type = (uint64_t)qi_flat_int(table, TENSOR_TYPE, 1, 0);
    tensor->name = qi_flat_string(table, TENSOR_NAME);
    tensor->type_name = type < QI_COUNT(TYPES) ? TYPES[type].name : "an unknown type";
    tensor->dtype = type < QI_COUNT(TYPES) ? TYPES[type].dtype : QN_DEFAULT_DTYPE;
    qi_flat_vector dims = qi_flat_list(table, TENSOR_SHAPE, 4);
    tensor->shape.rank = (int32_t)dims.count;
    for (int axis = 0; axis < qi_min(dims.count, QI_TENSOR_MAX_RANK); axis++)
        tensor->shape.dims[axis] = qi_flat_int_at(dims, axis);
    if (!qi_tensor_shape_check(&tensor->shape, network->error) ||
        !read_quantization(network, tensor, qi_flat_child(table, TENSOR_QUANTIZATION)))
        return false;
    if (qi_flat_child(table, TENSOR_SPARSITY).at ||
        qi_flat_int(table, TENSOR_EXTERNAL_BUFFER, 4, 0))
        return qi_error_set(network->error, QN_ERROR_UNSUPPORTED,
                            "the tensor '%s' is sparse or lies in another file; convert the model "
                            "again with dense weights inside it",
                            qi_name_of(tensor).text);

    qi_flatbuffer contents = qi_network_buffer(network, qi_flat_int(table, TENSOR_BUFFER, 4, 0));
    uint64_t size = (uint64_t)qi_shape_size(&tensor->shape);
    if (!contents.bytes && size)
        return true;
    if (tensor->dtype && contents.bytes != size * qn_dtype_size(tensor->dtype))
        return damaged(network, "the %s tensor '%s' of shape %s has %llu bytes", tensor->type_name,
                       qi_name_of(tensor).text, qi_shape_show(&tensor->shape).text,
                       (unsigned long long)contents.bytes);
    tensor->data = contents.data;
    tensor->is_defined = true;
    return true;
}

static bool check_count(qi_network *network, int64_t count, int limit, const char *things)
{
    if (count <= limit)
        return true;
    return qi_error_set(network->error, QN_ERROR_LIMIT, "the model has %lld %s; the limit is %d",
                        (long long)count, things, limit);
}

static bool read_tensors(qi_network *network, qi_flat_vector tables)
{
    if (!check_count(network, tables.count, QI_MODEL_MAX_COUNT, "tensors"))
        return false;
    network->tensors = qi_network_allocate(network, (uint64_t)tables.count * sizeof(qi_tensor));
    if (!network->tensors)
        return false;
    network->tensor_count = tables.count;
    for (int64_t i = 0; i < tables.count; i++) {
        qi_tensor *tensor = &network->tensors[i];
        tensor->name = "";
        tensor->next = network->first;
        network->first = tensor;
        if (!read_tensor(network, tensor, qi_flat_table_at(tables, i)))
            return false;
    }
    return true;
}

/* Turns numbers into tensors. The number -1 gives NULL where that is allowed. */
static bool find_tensors(qi_network *network, qi_flat_vector numbers, bool may_be_absent,
                         qi_tensor **tensors)
{
    for (int64_t i = 0; i < numbers.count; i++) {
        int64_t number = qi_flat_int_at(numbers, i);
        if (number == -1 && may_be_absent)
            continue;
        if (number < 0 || number >= network->tensor_count)
            return damaged(network, "it names tensor %lld of %lld", (long long)number,
                           (long long)network->tensor_count);
        tensors[i] = &network->tensors[number];
        if (!tensors[i]->dtype)
            return qi_error_set(network->error, QN_ERROR_UNSUPPORTED,
                                "the tensor '%s' holds %s, which Quern's operators do not take; "
                                "convert the model to float32, float16 weights, int8 or uint8",
                                qi_name_of(tensors[i]).text, tensors[i]->type_name);
    }
    return true;
}

static bool read_ports(qi_network *network, qi_flat_vector numbers, qi_tensor **tensors, int *count)
{
    if (!check_count(network, numbers.count, QI_MODEL_MAX_PORTS, "inputs or outputs") ||
        !find_tensors(network, numbers, false, tensors))
        return false;
    *count = (int)numbers.count;
    return *count > 0 || damaged(network, "it has no inputs, or no outputs");
}

static bool define(qi_network *network, qi_tensor *tensor)
{
    if (tensor->is_defined)
        return damaged(network, "the tensor '%s' gets a value twice", qi_name_of(tensor).text);
    tensor->is_defined = true;
    return true;
}

static bool check_defined(qi_network *network, const qi_tensor *tensor)
{
    if (!tensor || tensor->is_defined)
        return true;
    return damaged(network, "the tensor '%s' is read before it has a value",
                   qi_name_of(tensor).text);
}

/* Names all the operators that are lacking, before anything else about them can be refused. */
static bool find_operators(qi_network *network, qi_flat_vector codes, qi_flat_vector tables)
{
    qi_lacking lacking = {0};
    for (int64_t i = 0; i < tables.count; i++) {
        int64_t index = qi_flat_int(qi_flat_table_at(tables, i), OPERATION_CODE, 4, 0);
        qi_flat_table code = qi_flat_table_at(codes, index);
        int64_t builtin = qi_max(qi_flat_int(code, CODE_SMALL_BUILTIN, 1, 0),
                                 qi_flat_int(code, CODE_BUILTIN, 4, 0));
        network->operations[i].kind =
            qi_operator_find(builtin, qi_flat_string(code, CODE_CUSTOM), &lacking);
    }
    return qi_operators_check(&lacking, network->error);
}

static bool read_operation(qi_network *network, qi_operation *op, qi_flat_table table)
{
    qi_flat_vector inputs = qi_flat_list(table, OPERATION_INPUTS, 4);
    qi_flat_vector outputs = qi_flat_list(table, OPERATION_OUTPUTS, 4);
    if (!check_count(network, qi_max(inputs.count, outputs.count), QI_MODEL_MAX_PORTS,
                     "inputs or outputs in one operation"))
        return false;
    op->inputs =
        qi_network_allocate(network, (uint64_t)(inputs.count + outputs.count) * sizeof(void *));
    if (!op->inputs)
        return false;
    op->outputs = op->inputs + inputs.count;
    op->input_count = (int)inputs.count;
    op->output_count = (int)outputs.count;
    if (!find_tensors(network, inputs, true, op->inputs) ||
        !find_tensors(network, outputs, false, op->outputs))
        return false;
    for (int i = 0; i < op->input_count; i++)
        if (!check_defined(network, op->inputs[i]))
            return false;
    for (int i = 0; i < op->output_count; i++)
        if (!define(network, op->outputs[i]))
            return false;
    op->options.buffer = &network->file;
    if (qi_flat_int(table, OPERATION_OPTIONS_TYPE, 1, 0) == op->kind->options_type)
        op->options = qi_flat_child(table, OPERATION_OPTIONS);
    op->custom_options = qi_flat_list(table, OPERATION_CUSTOM_OPTIONS, 1);
    return qi_operation_prepare(op);
}

static bool read_graph(qi_network *network, qi_flat_table graph, qi_flat_vector codes)
{
    qi_flat_vector operations = qi_flat_list(graph, GRAPH_OPERATIONS, 4);
    if (!check_count(network, operations.count, QI_MODEL_MAX_COUNT, "operations"))
        return false;
    network->operations =
        qi_network_allocate(network, (uint64_t)operations.count * sizeof(qi_operation));
    if (!network->operations)
        return false;
    network->operation_count = operations.count;
    if (!find_operators(network, codes, operations) ||
        !read_tensors(network, qi_flat_list(graph, GRAPH_TENSORS, 4)) ||
        !read_ports(network, qi_flat_list(graph, GRAPH_INPUTS, 4), network->inputs,
                    &network->input_count) ||
        !read_ports(network, qi_flat_list(graph, GRAPH_OUTPUTS, 4), network->outputs,
                    &network->output_count))
        return false;
    for (int i = 0; i < network->input_count; i++)
        if (!define(network, network->inputs[i]))
            return false;
    for (int64_t i = 0; i < operations.count; i++) {
        network->operations[i].network = network;
        network->operations[i].number = i;
        if (!read_operation(network, &network->operations[i], qi_flat_table_at(operations, i)))
            return false;
    }
    for (int i = 0; i < network->output_count; i++) {
        if (!check_defined(network, network->outputs[i]))
            return false;
        network->outputs[i]->is_operand = true;
        network->outputs[i]->last_use = operations.count;
    }
    return true;
}

/* Constants that go to the device as they are count too, since many tensors can share a buffer. */
static bool count_operands(qi_network *network)
{
    uint64_t bytes = 0;
    for (const qi_tensor *tensor = network->first; tensor; tensor = tensor->next)
        if (tensor->is_operand && tensor->data && !tensor->owned)
            bytes += (uint64_t)qi_shape_size(&tensor->shape) * qn_dtype_size(tensor->dtype);
    return reserve(network, bytes);
}

bool qi_network_read(qi_network *network, const void *data, size_t bytes, qi_error *error)
{
    network->file = (qi_flatbuffer){data, bytes};
    network->error = error;
    network->memory_left = QI_MODEL_BASE_MEMORY + QI_MODEL_MEMORY_FACTOR * (uint64_t)bytes;
    if (!qi_flat_is(&network->file, "TFL3"))
        return qi_error_set(error, QN_ERROR_FORMAT,
                            "this is no TensorFlow Lite model: it lacks the mark TFL3");
    qi_flat_table model = qi_flat_root(&network->file);
    int64_t version = qi_flat_int(model, QI_MODEL_VERSION, 4, 0);
    qi_flat_table graph = qi_flat_table_at(qi_flat_list(model, QI_MODEL_SUBGRAPHS, 4), 0);
    qi_flat_vector codes = qi_flat_list(model, QI_MODEL_OPERATOR_CODES, 4);
    bool ok = version == 3 ||
              qi_error_set(error, QN_ERROR_UNSUPPORTED,
                           "the model has version %lld of the format, not 3", (long long)version);
    ok = ok && read_graph(network, graph, codes) && count_operands(network);
    /* Whatever else was found wrong may only follow from the zeros that a bad offset gave. */
    if (network->file.damaged)
        return damaged(network, "an offset or an index points outside it; it may be cut short");
    return ok;
}

void qi_network_free(qi_network *network)
{
    for (qi_tensor *tensor = network->first, *next; tensor; tensor = next) {
        next = tensor->next;
        qi_node_release(tensor->node);
        free(tensor->owned);
        if (tensor->is_table)
            free(tensor);
    }
    for (int64_t i = 0; i < network->operation_count; i++) {
        free(network->operations[i].inputs);
        free(network->operations[i].state);
    }
    free(network->operations);
    free(network->tensors);
}
