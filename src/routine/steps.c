/* Steps a routine: by replaying its trace, as a stencil, or inside one kernel. */
#include "routine/halo.h"
#include "routine/loop_kernel.h"
#include "routine/routine.h"
#include "routine/stencil.h"
#include "runtime/transfer.h"
#include "runtime/wait.h"

enum { MOST_TRACES = 32 };

static void drop_trace(qn_context *ctx, qi_trace **link)
{
    qi_trace *trace = *link;
    *link = trace->next;
    qi_trace_destroy(ctx, trace);
}

/* Moves the trace for these inputs to the front, if there is one. */
static bool find_trace(qn_context *ctx, qi_routine *routine, const qi_stepping *s)
{
    int count = 0;
    for (qi_trace **link = &routine->traces; *link;) {
        qi_trace *trace = *link;
        qi_fit_result fit = qi_trace_fits(trace, s->inputs, s->handles);
        if (fit == QI_FITS) {
            *link = trace->next;
            trace->next = routine->traces;
            routine->traces = trace;
            return true;
        }
        if (fit == QI_IS_STALE || ++count == MOST_TRACES)
            drop_trace(ctx, link);
        else
            link = &trace->next;
    }
    return false;
}

/* Leaves the routine's first trace bound to the present inputs. */
static bool bind(qn_context *ctx, qi_routine *routine, const qi_stepping *s, qi_bindings *bound)
{
    if (find_trace(ctx, routine, s)) {
        if (qi_trace_bind(ctx, routine->traces, s->inputs, bound))
            return true;
        qi_bindings_release(routine->traces, bound);
        if (ctx->status)
            return false;
        drop_trace(ctx, &routine->traces);
    }
    qi_trace *trace = qi_trace_create(ctx, &routine->body, s->inputs, s->handles);
    if (!trace)
        return false;
    trace->next = routine->traces;
    routine->traces = trace;
    if (qi_trace_bind(ctx, trace, s->inputs, bound))
        return true;
    qi_bindings_release(trace, bound);
    return false;
}

bool qi_check_condition(qn_context *ctx, const qi_spec *condition)
{
    return (condition->dtype == QN_BOOL && qi_shape_size(&condition->shape) == 1) ||
           qi_fail(ctx, QN_ERROR_TYPE,
                   "the last output is %s of shape %s, and must be a single bool",
                   qi_types[condition->dtype].name, qi_shape_show(&condition->shape).text);
}

static bool check_last_output(qn_context *ctx, const qi_port *port)
{
    qi_spec whole = port->spec;
    if (port->split)
        whole.shape.dims[port->split->axis] = port->split->length;
    return qi_check_condition(ctx, &whole);
}

bool qi_read_condition(qn_context *ctx, qi_node *condition, bool *holds)
{
    if (condition->is_global && !qi_evaluate(ctx, &condition, 1))
        return false;
    unsigned char byte = condition->kind == QI_NODE_SCALAR && condition->value.integer;
    bool ok =
        condition->kind == QI_NODE_SCALAR || qi_download(ctx, &byte, qi_buffer_of(condition), 0, 1);
    *holds = byte;
    return ok;
}

/* Takes as many steps at once as the trace allows, and gives their number; 0 after an error. */
static int64_t advance(qn_context *ctx, qi_trace *trace, const qi_stepping *s, qi_bindings *bound)
{
    int64_t left = s->most_steps - s->steps;
    if (left > 1 && ctx->device.tuning.fusion && qi_is_steady(trace, s->carried)) {
        bool has_stencil = trace->stencil && !s->until;
        /* A CPU takes longer over a launch than over a small step, however many steps that takes.
         */
        if ((!has_stencil || ctx->device.tuning.chunks) &&
            qi_suits_loop_kernel(ctx, trace, s->carried, s->until, left))
            return qi_run_loop_kernel(ctx, trace, bound, left);
        if (has_stencil && !ctx->status && qi_stencil_runs(ctx, trace))
            return qi_run_stencil(ctx, trace, bound, left);
    }
    return !ctx->status && qi_replay(ctx, trace->schedule, bound->buffers, bound->values);
}

/* The old outputs go before the step, so that their buffers are free for it. */
static void feed_back(const qi_routine *routine, qi_stepping *s)
{
    for (int i = 0; i < routine->body.output_count; i++) {
        qi_node_release(i < s->carried ? s->inputs[i] : s->outputs[i]);
        if (i < s->carried)
            s->inputs[i] = s->outputs[i];
        s->outputs[i] = NULL;
    }
}

/* A trace is found by how its inputs are split, which is known once they are computed. */
static bool split_inputs(qn_context *ctx, const qi_routine *routine, const qi_stepping *s)
{
    for (int i = 0; i < routine->body.input_count; i++)
        if (s->inputs[i] && s->inputs[i]->is_global && !qi_evaluate_parts(ctx, &s->inputs[i], 1))
            return false;
    return true;
}

bool qi_run_steps(qn_context *ctx, qi_routine *routine, qi_stepping *s)
{
    if (!split_inputs(ctx, routine, s))
        return false;
    int last = routine->body.output_count - 1;
    qi_pace pace = {0};
    for (bool holds = false; !holds && s->steps < s->most_steps;) {
        if (s->steps > 0)
            feed_back(routine, s);
        qi_bindings bound = {0};
        if (!bind(ctx, routine, s, &bound))
            return false;
        qi_trace *trace = routine->traces;
        if (qi_suits_halo(trace, s)) {
            qi_bindings_release(trace, &bound);
            if (!qi_step_with_halo(ctx, routine, s))
                return false;
            continue;
        }
        int64_t taken = !s->until || check_last_output(ctx, &trace->outputs[last])
                            ? advance(ctx, trace, s, &bound)
                            : 0;
        bool ok = taken > 0 && qi_trace_outputs(ctx, trace, &bound, s->outputs);
        qi_bindings_release(trace, &bound);
        s->steps += taken;
        if (!ok || (s->until && !qi_read_condition(ctx, s->outputs[last], &holds)) ||
            (s->steps < s->most_steps && !qi_keep_pace(ctx, &pace, &trace->pace_doublings)))
            return false;
    }
    return true;
}
