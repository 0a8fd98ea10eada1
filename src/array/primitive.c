/* Makes the nodes of a primitive's call, and later runs its body on handles. */
#include "array/primitive.h"

#include "schedule/evaluate.h"
#include "schedule/planner.h"

#include <stdlib.h>
#include <string.h>

/* Takes over the references to the inputs, and gives references to the results. These are NULL for
 * an output that the body left empty. */
static bool call_body(qn_context *ctx, const qi_node *call, qi_node **inputs, int input_count,
                      qi_node **results)
{
    qi_compound scope;
    qi_place place = ctx->place;
    /* A message names the call that made the node, and not the one that came to evaluate it. */
    ctx->place = (qi_place){.file = place.file, .line = place.line};
    bool has_begun = qi_begin(&scope, ctx, call->origin ? call->origin : call->primitive->name);
    size_t count = (size_t)input_count + (size_t)call->output;
    qn_array *arrays = has_begun ? qi_scope_own(ctx, calloc(count, sizeof *arrays)) : NULL;
    for (int i = 0; i < input_count; i++) {
        if (arrays)
            arrays[i] = qi_wrap_as_it_is(ctx, inputs[i]);
        else
            qi_node_release(inputs[i]);
    }
    if (arrays && !ctx->status)
        call->primitive->body(ctx, call->parameters, arrays, arrays + input_count);
    for (int i = 0; arrays && i < call->output; i++)
        results[i] =
            arrays[input_count + i].generation ? qi_read(ctx, arrays[input_count + i]) : NULL;
    if (has_begun)
        qi_end(&scope, qi_no_array(ctx));
    ctx->place = place;
    return !ctx->status;
}

/* A call that waits, as a command. It keeps what it needs to make nodes of its arguments again. */
typedef struct waiting_call {
    qi_host_call host;
    qi_node *model; /* the call without its inputs */
    uint64_t output_bytes[QI_MAX_HOST_OUTPUTS];
    struct {
        qi_spec spec;
        bool weak;
    } inputs[];
} waiting_call;

static void destroy_waiting_call(qi_counted *counted)
{
    qi_node_release(((waiting_call *)counted)->model);
    free(counted);
}

static qi_node *node_of_argument(const qi_argument *argument, const qi_spec *spec, bool weak)
{
    if (argument->bound.kind == QI_ARGUMENT_BUFFER)
        return qi_node_data(spec->dtype, &spec->shape,
                            &qi_buffer_retain(qi_argument_buffer(argument))->counted);
    qi_scalar value = qi_scalar_cast(
        qi_scalar_load((qn_dtype)argument->dtype, argument->bound.words), spec->dtype);
    return weak ? qi_node_weak(value, false) : qi_node_scalar(value, &spec->shape);
}

/* The rest of the schedule may write to the buffer, so one that is shared is copied. Takes over the
 * reference to the node. */
static qi_buffer *own_buffer(qn_context *ctx, qi_node *node)
{
    bool is_own = node && node->kind == QI_NODE_DATA && node->references == 1 &&
                  node->data->references == 1 && !qi_buffer_of(node)->frozen &&
                  !qi_buffer_of(node)->pinned;
    if (!is_own)
        node = qi_node_copy(node);
    qi_buffer *buffer = node || qi_fail_memory(ctx) ? qi_computed(ctx, node, NULL) : NULL;
    qi_node_release(node);
    return buffer;
}

static bool run_waiting_call(qn_context *ctx, const qi_host_call *host, const qi_arguments *args,
                             qi_buffer **outputs)
{
    const waiting_call *call = (const waiting_call *)host;
    qi_node *inputs[QI_MAX_ARGUMENTS], *results[QI_MAX_HOST_OUTPUTS] = {NULL};
    for (int i = 0; i < args->count; i++)
        inputs[i] = node_of_argument(&args->list[i], &call->inputs[i].spec, call->inputs[i].weak);
    call_body(ctx, call->model, inputs, args->count, results);
    for (int i = 0; i < host->output_count; i++)
        outputs[i] = own_buffer(ctx, results[i]);
    return !ctx->status;
}

static waiting_call *make_waiting_call(qn_context *ctx, const qi_node *call, int input_count)
{
    waiting_call *self = calloc(1, sizeof *self + (size_t)input_count * sizeof *self->inputs);
    if (self) {
        self->host = (qi_host_call){{1, destroy_waiting_call},
                                    call->primitive->name,
                                    call->output,
                                    self->output_bytes,
                                    run_waiting_call};
        self->model = qi_node_like(call, NULL);
    }
    if (self && self->model)
        return self;
    free(self);
    qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    return NULL;
}

/* The nodes that stand for a call's results; NULL for one that nothing uses. */
static void find_outputs(const qi_node *call, const qi_node **outputs)
{
    outputs[0] = call->output == 1 ? call : NULL;
    for (const qi_edge *edge = call->users; call->output > 1 && edge; edge = edge->next)
        outputs[edge->user->output] = edge->user;
}

static void record_waiting_call(qn_context *ctx, const qi_node *call, qi_node **inputs, int count,
                                qi_node **results)
{
    waiting_call *self =
        qi_evaluate(ctx, inputs, (size_t)count) ? make_waiting_call(ctx, call, count) : NULL;
    if (!self)
        return;
    qi_arguments args;
    args.count = 0;
    for (int i = 0; i < count; i++) {
        self->inputs[i].spec = (qi_spec){inputs[i]->dtype, inputs[i]->layout.shape};
        self->inputs[i].weak = inputs[i]->weak;
        if (inputs[i]->kind == QI_NODE_SCALAR)
            qi_arg_node(&args, inputs[i]);
        else
            qi_arg_input(&args, qi_buffer_of(inputs[i]));
    }
    const qi_node *outputs[QI_MAX_HOST_OUTPUTS] = {NULL};
    qi_buffer *buffers[QI_MAX_HOST_OUTPUTS];
    find_outputs(call, outputs);
    for (int i = 0; i < call->output; i++)
        self->output_bytes[i] = outputs[i] ? (uint64_t)qi_node_bytes(outputs[i]) : 0;
    bool ok = qi_call_host(ctx, &self->host, &args, buffers);
    for (int i = 0; ok && i < call->output; i++) {
        if (outputs[i])
            results[i] =
                qi_node_data(outputs[i]->dtype, &outputs[i]->layout.shape, &buffers[i]->counted);
        else
            qi_buffer_release(buffers[i]);
        if (outputs[i] && !results[i])
            qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    }
    qi_counted_release(&self->host.counted);
}

static bool run_body(qn_context *ctx, const qi_node *call, qi_node **inputs, int count,
                     qi_node **results)
{
    if (!(call->primitive->flags & QI_PRIMITIVE_WAITS))
        return call_body(ctx, call, inputs, count, results);
    record_waiting_call(ctx, call, inputs, count, results);
    for (int i = 0; i < count; i++)
        qi_node_release(inputs[i]);
    return !ctx->status;
}

bool qi_apply_attached(qn_context *ctx, const qi_application *call, const qn_array *inputs,
                       const qi_spec *specs, qn_array *outputs)
{
    qi_planner *planner = qi_status(ctx) ? NULL : qi_planner_of(ctx);
    qi_node **nodes = planner ? malloc(((size_t)call->input_count + 1) * sizeof(qi_node *)) : NULL;
    qi_node *node = NULL;
    if (nodes) {
        planner->run_body = run_body;
        bool keeps_weak = call->primitive->flags & QI_PRIMITIVE_KEEPS_WEAK;
        for (int i = 0; i < call->input_count; i++)
            nodes[i] = (keeps_weak ? qi_read_weak : qi_read)(ctx, inputs[i]);
        node =
            qi_node_call(call, nodes, specs->dtype, call->output_count == 1 ? &specs->shape : NULL);
        free(nodes);
    }
    if (node)
        node->origin = ctx->place.operation;
    /* All the outputs exist before any is wrapped, since wrapping may compute the call. */
    qi_node *results[QI_MAX_HOST_OUTPUTS] = {node};
    for (int i = 0; call->output_count > 1 && i < call->output_count; i++)
        results[i] = qi_node_output(qi_node_retain(node), i, specs[i].dtype, &specs[i].shape);
    if (call->output_count > 1)
        qi_node_release(node);
    for (int i = 0; i < call->output_count; i++)
        outputs[i] = qi_wrap(ctx, results[i]);
    return !qi_status(ctx);
}

bool qi_apply_primitive(qn_context *ctx, const qi_primitive *primitive, const void *parameters,
                        size_t parameter_bytes, const qn_array *inputs, int input_count,
                        const qi_spec *specs, qn_array *outputs, int output_count)
{
    const qi_application call = {primitive, parameters,  parameter_bytes,
                                 NULL,      input_count, output_count};
    return qi_apply_attached(ctx, &call, inputs, specs, outputs);
}
