/* Binds a trace to the inputs of one run, and makes nodes of its outputs. */
#include "routine/trace.h"

#include <math.h>
#include <stdlib.h>

static bool has_spec(qi_node *node, const qi_port *port)
{
    if (node->is_global != (port->split != NULL) || !qi_split_equal(qi_split_of(node), port->split))
        return false;
    node = qi_local_node(node);
    return node->weak == (port->scalar != NULL) && node->dtype == port->spec.dtype &&
           qi_shape_equal(&node->layout.shape, &port->spec.shape);
}

static bool is_same_handle(qn_array a, qn_array b)
{
    return a.slot == b.slot && a.generation == b.generation;
}

qi_fit_result qi_trace_fits(const qi_trace *trace, qi_node *const *inputs, const qn_array *handles)
{
    for (const qi_outside_port *outside = trace->outsides;
         outside < trace->outsides + trace->outside_count; outside++) {
        const qi_array *array = qi_handle_peek(QI_HANDLE(outside->handle), &qi_array_kind);
        if (!array || !has_spec(array->storage->node, &outside->port) ||
            (outside->port.scalar && outside->port.scalar != array->storage->node))
            return QI_IS_STALE;
    }
    for (int i = 0; i < trace->input_count; i++) {
        const qi_port *port = &trace->inputs[i];
        if (inputs[i] ? !has_spec(inputs[i], port) : !is_same_handle(handles[i], port->sparse))
            return QI_DIFFERS;
    }
    return QI_FITS;
}

/* Whether the conversion is one that a call of the body would make without a word. */
static bool converts(const qi_node *from, qn_dtype dtype)
{
    bool is_whole = !qi_is_inexact(from->dtype) || from->value.real == trunc(from->value.real);
    return !qi_is_integer(dtype) || (qi_scalar_fits(from->value, dtype) && is_whole);
}

static bool is_same_value(qi_scalar a, qi_scalar b)
{
    return a.integer == b.integer && a.real == b.real;
}

/* Works a scalar out again from this run's. If those are variables of a routine around this one, so
 * is the result. */
static qi_node *derive(const qi_node *model, qi_node *const *bound, bool *holds)
{
    qi_node *operands[QI_MAX_OPERANDS] = {NULL};
    qi_scalar values[QI_MAX_OPERANDS], result;
    for (int i = 0; i < model->input_count; i++) {
        qi_node *input = qi_node_input(model, i);
        operands[i] = input->variable ? bound[input->source - 1] : input;
        values[i] = operands[i]->value;
    }
    if (model->op) {
        *holds = qi_fold(model->op, values, &result) && result.dtype == model->dtype;
        return *holds ? qi_node_folded(model->op, operands, result) : NULL;
    }
    *holds = !operands[0] || converts(operands[0], model->dtype) ||
             is_same_value(operands[0]->value, qi_node_input(model, 0)->value);
    return *holds ? qi_node_converted(qi_node_retain(operands[0]), model->dtype) : NULL;
}

static bool bind_scalars(qn_context *ctx, const qi_trace *trace, qi_node *const *inputs,
                         qi_bindings *bound)
{
    for (int i = 0; i < trace->input_count; i++)
        if (trace->inputs[i].scalar)
            bound->scalars[trace->inputs[i].scalar->source - 1] = qi_node_retain(inputs[i]);
    for (size_t i = 0; i < trace->scalar_count; i++) {
        bool holds = true;
        if (!bound->scalars[i])
            bound->scalars[i] = derive(trace->scalars[i], bound->scalars, &holds);
        if (!bound->scalars[i])
            return holds && qi_fail_memory(ctx);
    }
    for (size_t i = 0; i < trace->schedule->variable_count; i++)
        bound->values[i] = bound->scalars[trace->schedule->variables[i]->source - 1];
    return true;
}

/* The kernels were made for buffers that are aligned. */
static bool bind_buffer(qn_context *ctx, qi_node *node, int slot, qi_bindings *bound)
{
    node = qi_local_node(node);
    qi_buffer *buffer = qi_computed(ctx, node, NULL);
    if (buffer && buffer->unaligned) {
        qi_buffer_release(buffer);
        node = qi_node_copy(qi_node_retain(node));
        buffer = node || qi_fail_memory(ctx) ? qi_computed(ctx, node, NULL) : NULL;
        qi_node_release(node);
    }
    bound->buffers[slot] = buffer;
    bound->is_doubted |= buffer && qi_is_doubted(ctx, buffer);
    return buffer != NULL;
}

static bool bind_outside(qn_context *ctx, const qi_outside_port *outside, qi_bindings *bound)
{
    const qi_array *array = qi_array_get_any(ctx, outside->handle);
    return array && qi_array_check(ctx, array, true) &&
           (outside->port.slot < 0 ||
            bind_buffer(ctx, array->storage->node, outside->port.slot, bound));
}

bool qi_trace_bind(qn_context *ctx, const qi_trace *trace, qi_node *const *inputs,
                   qi_bindings *bound)
{
    const qi_schedule *schedule = trace->schedule;
    void **room = calloc(schedule->slot_count + trace->scalar_count + schedule->variable_count + 1,
                         sizeof *room);
    if (!room)
        return qi_fail_memory(ctx);
    *bound = (qi_bindings){(qi_buffer **)room, (qi_node **)room + schedule->slot_count,
                           (qi_node **)room + schedule->slot_count + trace->scalar_count,
                           schedule->faults};
    bool ok = bind_scalars(ctx, trace, inputs, bound);
    for (int i = 0; ok && i < trace->input_count; i++)
        ok = trace->inputs[i].slot < 0 || bind_buffer(ctx, inputs[i], trace->inputs[i].slot, bound);
    for (size_t i = 0; ok && i < trace->outside_count; i++)
        ok = bind_outside(ctx, &trace->outsides[i], bound);
    return ok;
}

void qi_bindings_release(const qi_trace *trace, qi_bindings *bound)
{
    for (size_t i = 0; bound->buffers && i < trace->schedule->slot_count; i++)
        if (!trace->schedule->slots[i].constant)
            qi_buffer_release(bound->buffers[i]);
    for (size_t i = 0; bound->buffers && i < trace->scalar_count; i++)
        qi_node_release(bound->scalars[i]);
    free(bound->buffers);
    *bound = (qi_bindings){0};
}

bool qi_trace_outputs(qn_context *ctx, const qi_trace *trace, const qi_bindings *bound,
                      qi_node **outputs)
{
    for (int i = 0; i < trace->output_count; i++) {
        const qi_port *port = &trace->outputs[i];
        if (port->scalar) {
            outputs[i] = qi_node_retain(
                port->scalar->variable ? bound->scalars[port->scalar->source - 1] : port->scalar);
            continue;
        }
        const qi_buffer_slot *slot = &trace->schedule->slots[port->slot];
        qi_buffer *buffer = slot->constant ? slot->constant : bound->buffers[port->slot];
        if (bound->is_doubted && !slot->is_input && !slot->constant)
            qi_doubt(ctx, buffer);
        outputs[i] =
            qi_node_data(port->spec.dtype, &port->spec.shape, &qi_buffer_retain(buffer)->counted);
        if (port->split)
            outputs[i] = qi_node_sharded(outputs[i], port->split);
        if (!outputs[i])
            qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    }
    return !ctx->status;
}
