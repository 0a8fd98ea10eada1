/* Calls a body on stand-ins, and records what it does. */
#include "routine/trace.h"

#include "array/history.h"
#include "routine/halo.h"
#include "routine/loop_kernel.h"
#include "routine/stencil.h"
#include "shard/lower.h"

#include <stdlib.h>

static qi_port port_for(qn_context *ctx, qi_node *node, int slot)
{
    const qi_node *local = qi_local_node(node);
    qi_port port = {{local->dtype, local->layout.shape}, slot};
    if (qi_split_of(node) && !(port.split = qi_split_copy(qi_split_of(node))))
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    return port;
}

static bool add_scalar(qn_context *ctx, qi_trace *trace, qi_node *scalar)
{
    if (!scalar->variable || scalar->source)
        return true;
    for (int i = 0; i < scalar->input_count; i++)
        if (!add_scalar(ctx, trace, qi_node_input(scalar, i)))
            return false;
    qi_node **scalars =
        qi_grow(trace->scalars, &trace->scalar_room, trace->scalar_count + 1, sizeof(qi_node *));
    if (!scalars)
        return qi_fail_memory(ctx);
    trace->scalars = scalars;
    scalars[trace->scalar_count++] = qi_node_retain(scalar);
    scalar->source = (int)trace->scalar_count;
    return true;
}

static qn_array stand_in_for(qn_context *ctx, qi_trace *trace, qi_port *port, qi_node *input)
{
    qi_node *node = input->weak ? qi_node_weak(input->value, false) : qi_stand_in(ctx, input);
    *port =
        port_for(ctx, input, node && !input->weak ? qi_buffer_of(qi_local_node(node))->slot : -1);
    if (node && input->weak) {
        node->variable = true;
        port->scalar = qi_node_retain(node);
        add_scalar(ctx, trace, node);
    }
    qn_array array = qi_wrap_as_it_is(ctx, node);
    const qi_array *inside = qi_array_get(ctx, array);
    if (inside) {
        /* It needs no stand-in of its own, but the body must not write to it. */
        inside->storage->made_in = 0;
        inside->storage->seen_in = ctx->tracing->serial;
        if (qi_is_inexact(input->dtype))
            qi_watch(ctx, array);
    }
    return array;
}

qi_node *qi_read_output(qn_context *ctx, qn_array output, int number)
{
    if (!ctx->status && !output.generation)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the body did not set output %d", number);
    qi_node *node = qi_read_weak(ctx, output);
    /* A later step takes it as an array. */
    bool is_filled = node && node->kind == QI_NODE_SCALAR && !node->weak;
    if (is_filled && !(node = qi_node_copy(node)))
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    return node;
}

/* The body's temporaries and its history are gone before its outputs are planned, so none of them
 * is stored. */
static void call_body(qn_context *ctx, const qi_body *body, qi_trace *trace, qi_node *const *inputs,
                      const qn_array *handles, qi_node **outputs)
{
    qi_place place = ctx->place;
    qn_scope scope = qn_scope_begin(ctx);
    qn_array *arrays = qi_scope_own(
        ctx, calloc((size_t)body->input_count + (size_t)body->output_count, sizeof *arrays));
    for (int i = 0; arrays && i < body->input_count; i++) {
        arrays[i] = inputs[i] ? stand_in_for(ctx, trace, &trace->inputs[i], inputs[i]) : handles[i];
        if (!inputs[i]) {
            trace->inputs[i].slot = -1;
            trace->inputs[i].sparse = handles[i];
            qi_array_get_any(ctx, handles[i]);
        }
    }
    if (arrays && !ctx->status) {
        ctx->place = (qi_place){0};
        ctx->stats.traces++;
        body->function(ctx, arrays, arrays + body->input_count, body->user);
        ctx->place = place;
    }
    for (int i = 0; arrays && i < body->output_count; i++)
        outputs[i] = qi_read_output(ctx, arrays[body->input_count + i], i);
    qn_scope_end(scope);
    ctx->place = place;
}

/* Equal outputs are computed once, and then share a slot. */
static bool has_own_slots(const qi_trace *trace)
{
    for (int i = 0; i < trace->output_count; i++)
        for (int j = 0; j < i; j++)
            if (trace->outputs[i].slot >= 0 && trace->outputs[i].slot == trace->outputs[j].slot)
                return false;
    return true;
}

/* Describes the outputs, and replaces each that is global by this rank's part. */
static void lower_outputs(qn_context *ctx, qi_trace *trace, qi_node **outputs)
{
    if (ctx->ranks && !ctx->status) {
        trace->reach = qi_stencil_reach(ctx, trace, outputs);
        qi_lower_and_split(ctx, outputs, (size_t)trace->output_count);
    }
    for (int i = 0; i < trace->output_count && !ctx->status && outputs[i]; i++) {
        trace->outputs[i] = port_for(ctx, outputs[i], -1);
        if (!outputs[i]->is_global)
            continue;
        qi_node *local = qi_node_retain(qi_local_node(outputs[i]));
        qi_node_release(outputs[i]);
        outputs[i] = local->kind == QI_NODE_SCALAR ? qi_node_copy(local) : local;
        if (!outputs[i])
            qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    }
}

static void record_outputs(qn_context *ctx, qi_trace *trace, qi_node **outputs)
{
    lower_outputs(ctx, trace, outputs);
    if (!ctx->status && !ctx->recording->command_count)
        trace->stencil = qi_stencil_find(ctx, trace, outputs);
    /* A stencil writes each field to a buffer of its own, even one that is another's old value. */
    for (int i = 0; trace->stencil && i < trace->stencil->plan.buffer_count; i++) {
        int port = trace->stencil->ports[i];
        if (port >= 0 && !qi_node_is_pending(outputs[port]) &&
            !(outputs[port] = qi_node_copy(outputs[port])))
            qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    }
    if (ctx->status || !qi_evaluate(ctx, outputs, (size_t)trace->output_count))
        return;
    for (int i = 0; i < trace->output_count && !ctx->status; i++) {
        qi_port *port = &trace->outputs[i];
        if (!outputs[i]->weak) {
            port->slot = qi_record_result(ctx, qi_buffer_of(outputs[i]));
            continue;
        }
        port->scalar = qi_node_retain(outputs[i]);
        add_scalar(ctx, trace, outputs[i]);
    }
    if (trace->stencil && !has_own_slots(trace)) {
        qi_stencil_destroy(trace->stencil);
        trace->stencil = NULL;
    }
    for (size_t i = 0; i < ctx->recording->variable_count; i++)
        add_scalar(ctx, trace, ctx->recording->variables[i]);
    for (int i = 0; trace->stencil && i < trace->stencil->variable_count; i++)
        add_scalar(ctx, trace, trace->stencil->variables[i]);
}

static void keep_outsides(qn_context *ctx, qi_trace *trace, qi_tracing *tracing)
{
    trace->outsides = calloc(tracing->count + 1, sizeof *trace->outsides);
    for (size_t i = 0; i < tracing->count; i++) {
        const qi_outside *outside = &tracing->outsides[i];
        qi_node *scalar = outside->real->weak ? outside->real : NULL;
        if (trace->outsides) {
            qi_port port = port_for(ctx, outside->real, outside->slot);
            port.scalar = qi_node_retain(scalar);
            trace->outsides[trace->outside_count++] = (qi_outside_port){outside->handle, port};
        }
        qi_node_release(outside->real);
    }
    free(tracing->outsides);
    if (!trace->outsides)
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
}

qi_trace *qi_trace_create(qn_context *ctx, const qi_body *body, qi_node *const *inputs,
                          const qn_array *handles)
{
    qi_trace *trace = calloc(1, sizeof *trace);
    qi_port *ports = calloc((size_t)body->input_count + (size_t)body->output_count, sizeof *ports);
    qi_node **outputs = calloc((size_t)body->output_count, sizeof(qi_node *));
    if (!((trace && ports && outputs) || qi_fail_memory(ctx)) || !qi_record_begin(ctx)) {
        free(trace);
        free(ports);
        free(outputs);
        return NULL;
    }
    *trace =
        (qi_trace){NULL, body->input_count, body->output_count, ports, ports + body->input_count};
    ctx->recording->takes_notes = true;
    qi_tracing tracing;
    qi_tracing_begin(ctx, &tracing);
    call_body(ctx, body, trace, inputs, handles, outputs);
    qi_tracing_end(ctx);
    keep_outsides(ctx, trace, &tracing);
    record_outputs(ctx, trace, outputs);
    for (int i = 0; i < body->output_count; i++)
        qi_node_release(outputs[i]);
    free(outputs);
    trace->schedule = qi_record_end(ctx);
    if (trace->schedule)
        return trace;
    qi_trace_destroy(ctx, trace);
    return NULL;
}

static void release_port(const qi_port *port)
{
    qi_node_release(port->scalar);
    free(port->split);
}

void qi_trace_destroy(qn_context *ctx, qi_trace *trace)
{
    qi_schedule_destroy(ctx, trace->schedule);
    qi_stencil_destroy(trace->stencil);
    qi_loop_kernel_destroy(ctx, trace->loop);
    for (int i = 0; i < trace->input_count + trace->output_count; i++)
        release_port(&trace->inputs[i]);
    for (size_t i = 0; i < trace->outside_count; i++)
        release_port(&trace->outsides[i].port);
    for (size_t i = 0; i < trace->scalar_count; i++)
        qi_node_release(trace->scalars[i]);
    free(trace->inputs);
    free(trace->outsides);
    free(trace->scalars);
    free(trace);
}

bool qi_passes_through(const qi_trace *trace, int i)
{
    return trace->outputs[i].slot == trace->inputs[i].slot &&
           trace->outputs[i].scalar == trace->inputs[i].scalar;
}

bool qi_is_steady(const qi_trace *trace, int carried)
{
    for (int i = 0; i < carried; i++) {
        const qi_port *input = &trace->inputs[i], *output = &trace->outputs[i];
        if (input->scalar != output->scalar || input->spec.dtype != output->spec.dtype ||
            !qi_shape_equal(&input->spec.shape, &output->spec.shape) ||
            !qi_split_equal(input->split, output->split))
            return false;
    }
    return true;
}
