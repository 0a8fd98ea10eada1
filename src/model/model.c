/* The public face of models: loading one, describing it, and running it as a routine. */
#include "base/file.h"
#include "io/stream.h"
#include "model/operator.h"

#include <quern/routine.h>
#include <stdlib.h>

typedef struct model {
    qi_text file;
    qi_network network;
    /* It belongs to the context. Its handle is older than the model's, so qn_close reaches it
     * later. */
    qn_routine routine;
} model;

static void destroy_model(qn_context *ctx, void *object)
{
    (void)ctx;
    model *self = object;
    qn_routine_free(self->routine);
    qi_network_free(&self->network);
    qi_text_free(&self->file);
    free(self);
}

static const qi_handle_kind MODEL = {"model", destroy_model};

static model *enter_model(const char *operation, qn_model handle)
{
    if (!qi_enter(handle.context, operation))
        return NULL;
    return qi_handle_get(handle.context, QI_HANDLE(handle), &MODEL);
}

static void upload_constant(qn_context *ctx, qi_tensor *tensor)
{
    size_t bytes = (size_t)qi_shape_size(&tensor->shape) * qn_dtype_size(tensor->dtype);
    qn_scope scope = qn_scope_begin(ctx);
    qn_array array = qn_from_host(ctx, tensor->dtype, tensor->shape, tensor->data, bytes);
    if (tensor->filter_groups)
        array = qn_eval(qi_pack_filters(array, tensor->filter_groups, tensor->fits_int8));
    qi_give(ctx, tensor, array);
    qn_scope_end(scope);
}

static void apply_operation(qn_context *ctx, const qi_operation *op)
{
    qn_scope scope = qn_scope_begin(ctx);
    for (int i = 0; i < op->output_count && !ctx->status; i++) {
        if (op->outputs[i]->node)
            continue;
        qn_array result = op->kind->apply(ctx, op, i);
        if (!op->outputs[i]->node)
            qi_give(ctx, op->outputs[i], result);
    }
    qn_scope_end(scope);
}

static void forget_value(qi_tensor *tensor)
{
    if (tensor->data)
        return;
    qi_node_release(tensor->node);
    tensor->node = NULL;
}

/* The body of the model's routine. */
static void trace_model(qn_context *ctx, const qn_array *inputs, qn_array *outputs, void *user)
{
    qi_network *network = user;
    for (int i = 0; i < network->input_count; i++)
        qi_give(ctx, network->inputs[i], inputs[i]);
    for (int64_t i = 0; i < network->operation_count && !ctx->status; i++) {
        const qi_operation *op = &network->operations[i];
        if (op->is_folded)
            continue;
        apply_operation(ctx, op);
        for (int j = 0; j < op->input_count; j++)
            if (op->inputs[j] && op->inputs[j]->last_use == i)
                forget_value(op->inputs[j]);
    }
    for (int i = 0; i < network->output_count; i++)
        outputs[i] = qi_array_of(ctx, network->outputs[i]);
    for (qi_tensor *tensor = network->first; tensor; tensor = tensor->next)
        forget_value(tensor);
}

static void start_model(qn_context *ctx, model *self, const char *path)
{
    qi_error error;
    if (!qi_network_read(&self->network, qi_text_string(&self->file), self->file.length, &error)) {
        qi_raise(ctx, error.status, "%s%s%s", path ? path : "", path ? ": " : "", error.message);
        return;
    }
    for (qi_tensor *tensor = self->network.first; tensor && !ctx->status; tensor = tensor->next) {
        if (tensor->data && tensor->is_operand)
            upload_constant(ctx, tensor);
        /* From here on, `data` only says that the tensor is a constant. */
        if (tensor->owned)
            tensor->data = self->network.file.data;
        free(tensor->owned);
        tensor->owned = NULL;
    }
    qi_network *network = &self->network;
    self->routine = qn_routine_keep(qn_compile(ctx, trace_model, (size_t)network->input_count,
                                               (size_t)network->output_count, network));
}

/* Makes a model of the file at `path`, or without one, of the bytes. */
static qn_model open_model(qn_context *ctx, const char *operation, const char *path,
                           const void *data, size_t bytes)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return (qn_model){ctx};
    model *self = calloc(1, sizeof *self);
    qi_error error;
    if (!path && !data)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the model's path or contents are NULL");
    else if (bytes > QI_MODEL_MAX_BYTES)
        qi_raise(ctx, QN_ERROR_LIMIT, "a model may have at most %d bytes", QI_MODEL_MAX_BYTES);
    else if (self && path && !qi_file_read(path, QI_MODEL_MAX_BYTES, &self->file, &error))
        qi_raise(ctx, error.status, "%s", error.message);
    else if (self && !path)
        qi_text_append(&self->file, data, bytes);
    if (!self || self->file.failed)
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    if (self && !ctx->status)
        start_model(ctx, self, path);
    qi_end(&call, qi_no_array(ctx));
    if (ctx->status) {
        if (self)
            destroy_model(ctx, self);
        return (qn_model){ctx};
    }
    qi_handle handle = qi_handle_create(ctx, &MODEL, self);
    return (qn_model){ctx, handle.slot, handle.generation};
}

qn_model qn_model_load(qn_context *ctx, const char *path)
{
    return open_model(ctx, __func__, path, NULL, 0);
}

qn_model qn_model_from_memory(qn_context *ctx, const void *data, size_t bytes)
{
    return open_model(ctx, __func__, NULL, data, bytes);
}

qn_model qn_model_keep(qn_model handle)
{
    qi_handle_keep(__func__, QI_HANDLE(handle), &MODEL);
    return handle;
}

void qn_model_free(qn_model handle)
{
    qi_handle_free(__func__, QI_HANDLE(handle), &MODEL);
}

size_t qn_model_input_count(qn_model handle)
{
    const model *self = enter_model(__func__, handle);
    return self ? (size_t)self->network.input_count : 0;
}

size_t qn_model_output_count(qn_model handle)
{
    const model *self = enter_model(__func__, handle);
    return self ? (size_t)self->network.output_count : 0;
}

static qn_status describe(const char *operation, qn_model handle, bool is_input, size_t index,
                          qn_tensor_info *theirs)
{
    qn_context *ctx = handle.context;
    model *self = enter_model(operation, handle);
    if (!self)
        return qi_status(ctx);
    qi_network *network = &self->network;
    int count = is_input ? network->input_count : network->output_count;
    if (index >= (size_t)count) {
        qi_raise(ctx, QN_ERROR_INDEX, "the model has %d %s, so there is no number %zu", count,
                 is_input ? "inputs" : "outputs", index);
        return ctx->status;
    }
    const qi_tensor *tensor = is_input ? network->inputs[index] : network->outputs[index];
    qn_tensor_info info = {sizeof info,   tensor->name,  qi_fit(ctx, tensor->dtype), tensor->role,
                           tensor->shape, tensor->scale, tensor->zero_point};
    if (is_input)
        qi_metadata_normalization(network, index, &info);
    qi_write_result(ctx, theirs, &info, sizeof info);
    return ctx->status;
}

qn_status qn_model_input_info(qn_model handle, size_t index, qn_tensor_info *info)
{
    return describe(__func__, handle, true, index, info);
}

qn_status qn_model_output_info(qn_model handle, size_t index, qn_tensor_info *info)
{
    return describe(__func__, handle, false, index, info);
}

const char *qn_model_labels(qn_model handle)
{
    model *self = enter_model(__func__, handle);
    if (!self)
        return "";
    qi_text labels = {0};
    qi_error error;
    if (qi_metadata_labels(&self->network, &labels, &error))
        return qi_scope_own_text(handle.context, &labels);
    qi_raise(handle.context, error.status, "the labels inside the model cannot be read: %s",
             error.message);
    qi_text_free(&labels);
    return "";
}

static bool check_input(qn_context *ctx, const qi_tensor *tensor, int index, qn_array input)
{
    const qi_array *array = qi_array_get(ctx, input);
    if (!array)
        return false;
    qn_dtype dtype = qi_fit(ctx, tensor->dtype), given = qi_array_dtype(array);
    if (given == dtype && qi_shape_equal(&array->layout.shape, &tensor->shape))
        return true;
    return qi_fail(ctx, given == dtype ? QN_ERROR_SHAPE : QN_ERROR_TYPE,
                   "input %d of the model ('%s') is %s of shape %s, but got %s of shape %s", index,
                   qi_name_of(tensor).text, qn_dtype_name(dtype),
                   qi_shape_show(&tensor->shape).text, qn_dtype_name(given),
                   qi_shape_show(&array->layout.shape).text);
}

qn_status qn_model_run(qn_model handle, const qn_array *inputs, size_t input_count,
                       qn_array *outputs, size_t output_count)
{
    qn_context *ctx = handle.context;
    model *self = enter_model(__func__, handle);
    qi_network *network = self ? &self->network : NULL;
    if (network && (!inputs || input_count != (size_t)network->input_count || !outputs ||
                    output_count != (size_t)network->output_count))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the model has %d inputs and %d outputs, not %zu and %zu",
                 network->input_count, network->output_count, inputs ? input_count : 0,
                 outputs ? output_count : 0);
    for (int i = 0; network && inputs && !ctx->status && i < network->input_count; i++)
        check_input(ctx, network->inputs[i], i, inputs[i]);
    if (network && !ctx->status)
        qn_routine_run(self->routine, inputs, outputs);
    for (size_t i = 0; outputs && qi_status(ctx) && i < output_count; i++)
        outputs[i] = qi_no_array(ctx);
    return qi_status(ctx);
}
