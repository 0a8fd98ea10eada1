/* The public functions of routines. */
#include "routine/routine.h"

#include "array/history.h"
#include "array/sparse_hooks.h"
#include "routine/adjoint.h"
#include "schedule/orphans.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PORTS = 1 << 16 };

static void destroy(qi_counted *counted)
{
    qi_routine *routine = (qi_routine *)counted;
    while (routine->traces) {
        qi_trace *trace = routine->traces;
        routine->traces = trace->next;
        qi_trace_destroy(routine->ctx, trace);
    }
    qi_counted_release((qi_counted *)routine->adjoint);
    qi_counted_release(routine->keeper);
    free(routine->owned);
    free(routine);
}

static void release(qn_context *ctx, void *object)
{
    (void)ctx;
    qi_counted_release(object);
}

static const qi_handle_kind KIND = {"routine", release};

qi_routine *qi_routine_get(qn_context *ctx, qn_routine handle)
{
    return qi_handle_get(ctx, QI_HANDLE(handle), &KIND);
}

qi_routine *qi_routine_create(qn_context *ctx, const qi_body *body)
{
    qi_routine *routine = ctx->status ? NULL : malloc(sizeof *routine);
    if (!routine) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    const char *setting = getenv("QUERN_ROUTINES");
    *routine = (qi_routine){{1, destroy}, ctx, *body, setting && strcmp(setting, "off") == 0};
    return routine;
}

/* An empty handle has no use for its slot, so it keeps the number of outputs there. Running it can
 * then give empty outputs, where the caller would otherwise read what was never set. */
static qn_routine no_routine(qn_context *ctx, size_t output_count)
{
    return (qn_routine){ctx, output_count <= MOST_PORTS ? (uint32_t)output_count : 0};
}

qn_routine qn_compile(qn_context *ctx, qn_routine_body body, size_t input_count,
                      size_t output_count, void *user)
{
    if (!qi_enter(ctx, __func__))
        return no_routine(ctx, output_count);
    if (!body)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the body is NULL");
    if (!output_count || input_count > MOST_PORTS || output_count > MOST_PORTS)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "a routine has at most %d inputs and from 1 to %d outputs, not %zu and %zu",
                 MOST_PORTS, MOST_PORTS, input_count, output_count);
    qi_routine *routine =
        qi_routine_create(ctx, &(qi_body){body, user, (int)input_count, (int)output_count});
    qi_handle handle = routine ? qi_handle_create(ctx, &KIND, routine) : (qi_handle){ctx};
    if (!handle.generation)
        return no_routine(ctx, output_count);
    return (qn_routine){ctx, handle.slot, handle.generation};
}

static void set_node(qi_node **place, qi_node *node)
{
    qi_node_release(*place);
    *place = node;
}

/* One call of the body on the arrays themselves. */
static void call_directly(qn_context *ctx, const qi_body *body, qi_stepping *s)
{
    qi_place place = ctx->place;
    qn_scope scope = qn_scope_begin(ctx);
    qn_array *arrays = qi_scope_own(
        ctx, calloc((size_t)body->input_count + (size_t)body->output_count, sizeof *arrays));
    for (int i = 0; arrays && i < body->input_count; i++) {
        arrays[i] = s->inputs[i] ? qi_wrap(ctx, qi_node_retain(s->inputs[i])) : s->handles[i];
        if (s->inputs[i] && qi_is_inexact(s->inputs[i]->dtype))
            qi_watch(ctx, arrays[i]);
    }
    if (arrays && !ctx->status) {
        ctx->place = (qi_place){0};
        body->function(ctx, arrays, arrays + body->input_count, body->user);
        ctx->place = place;
    }
    for (int i = 0; arrays && i < body->output_count; i++)
        set_node(&s->outputs[i], qi_read_output(ctx, arrays[body->input_count + i], i));
    qn_scope_end(scope);
    ctx->place = place;
}

static void step_directly(qn_context *ctx, const qi_body *body, qi_stepping *s)
{
    for (bool holds = false; !holds && s->steps < s->most_steps && !ctx->status; s->steps++) {
        for (int i = 0; s->steps > 0 && i < s->carried; i++)
            set_node(&s->inputs[i], qi_node_retain(s->outputs[i]));
        call_directly(ctx, body, s);
        if (!ctx->status && !ctx->tracing)
            qi_evaluate_parts(ctx, s->outputs, (size_t)body->output_count);
        qi_node *last = s->outputs[body->output_count - 1];
        if (!ctx->status && s->until &&
            qi_check_condition(ctx, &(qi_spec){last->dtype, last->layout.shape}))
            qi_read_condition(ctx, last, &holds);
    }
}

static void take_no_step(qn_context *ctx, const qi_body *body, qi_stepping *s)
{
    for (int i = 0; i < body->output_count; i++)
        if (i >= body->input_count || !(s->outputs[i] = qi_node_retain(s->inputs[i])))
            qi_raise(ctx, QN_ERROR_ARGUMENT,
                     "with a count of 0, output %d has no input to take its value from", i);
}

static void read_inputs(qn_context *ctx, const qi_body *body, qi_stepping *s)
{
    for (int i = 0; i < body->input_count && !ctx->status; i++) {
        if (qi_array_get_any(ctx, s->handles[i]) && !qi_sparse_hooks_of(s->handles[i]))
            s->inputs[i] = qi_read_weak(ctx, s->handles[i]);
        /* Each step would otherwise fill a buffer of its own with it. */
        if (s->inputs[i] && s->inputs[i]->kind == QI_NODE_SCALAR && !s->inputs[i]->weak &&
            !(s->inputs[i] = qi_node_copy(s->inputs[i])))
            qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    }
}

static void run(qn_context *ctx, qi_routine *routine, qi_stepping *s)
{
    read_inputs(ctx, &routine->body, s);
    if (routine->is_running)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the body of a routine cannot run that routine");
    if (ctx->status)
        return;
    routine->is_running = true;
    if (s->most_steps == 0)
        take_no_step(ctx, &routine->body, s);
    /* Inside another body, a single step fuses with the work around it. */
    else if (routine->is_off || (ctx->tracing && s->most_steps == 1 && !s->must_replay))
        step_directly(ctx, &routine->body, s);
    else
        qi_run_steps_with_history(ctx, routine, s);
    routine->is_running = false;
}

static void check_call(qn_context *ctx, const qi_body *body, const qi_stepping *s,
                       const qn_array *outputs)
{
    if ((body->input_count && !s->handles) || !outputs)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the list of inputs or of outputs is NULL");
    if (s->most_steps < s->until)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the number of steps cannot be %lld",
                 (long long)s->most_steps);
    if (s->until)
        qi_check_not_recording(ctx);
}

void qi_routine_step(qn_context *ctx, qi_routine *routine, qi_stepping *s, qn_array *outputs)
{
    const qi_body body = routine->body;
    size_t count = (size_t)body.input_count + (size_t)body.output_count;
    qi_node **nodes = ctx->status ? NULL : calloc(count, sizeof(qi_node *));
    if (nodes) {
        s->inputs = nodes;
        s->outputs = nodes + body.input_count;
        bool has_condition = s->until || s->ignores_condition;
        s->carried = (int)qi_min(body.input_count, body.output_count - has_condition);
        qi_place place = ctx->place;
        ctx->place.pinned = true;
        /* The body may release the routine's handle. */
        routine->counted.references++;
        run(ctx, routine, s);
        qi_counted_release(&routine->counted);
        ctx->place = place;
    }
    for (int i = 0; outputs && i < body.output_count; i++)
        outputs[i] = qi_wrap(ctx, nodes ? qi_node_retain(s->outputs[i]) : NULL);
    for (size_t i = 0; nodes && i < count; i++)
        qi_node_release(nodes[i]);
    free(nodes);
}

static qn_status step(const char *operation, qn_routine handle, qi_stepping *s, qn_array *outputs)
{
    qn_context *ctx = handle.context;
    qi_routine *routine = qi_handle_peek(QI_HANDLE(handle), &KIND);
    if (qi_enter(ctx, operation) && qi_handle_get(ctx, QI_HANDLE(handle), &KIND) &&
        qi_make_room(ctx))
        check_call(ctx, &routine->body, s, outputs);
    if (routine) {
        qi_routine_step(ctx, routine, s, outputs);
        return ctx->status;
    }
    for (size_t i = 0; outputs && i < qn_routine_output_count(handle); i++)
        outputs[i] = qi_no_array(ctx);
    return qi_status(ctx);
}

qn_status qn_routine_run(qn_routine routine, const qn_array *inputs, qn_array *outputs)
{
    return step(__func__, routine, &(qi_stepping){.handles = inputs, .most_steps = 1}, outputs);
}

qn_status qn_routine_repeat(qn_routine routine, int64_t count, const qn_array *inputs,
                            qn_array *outputs)
{
    return step(__func__, routine, &(qi_stepping){.handles = inputs, .most_steps = count}, outputs);
}

qn_status qn_routine_until(qn_routine routine, int64_t most_steps, const qn_array *inputs,
                           qn_array *outputs, int64_t *steps)
{
    qi_stepping stepping = {.handles = inputs, .until = true, .most_steps = most_steps};
    qn_status status = step(__func__, routine, &stepping, outputs);
    if (steps)
        *steps = status ? 0 : stepping.steps;
    return status;
}

typedef struct keeper {
    qi_counted counted;
    void (*release)(void *user);
    void *user;
} keeper;

static void end_keeper(qi_counted *counted)
{
    const keeper *self = (keeper *)counted;
    self->release(self->user);
    free(counted);
}

qn_status qn_routine_on_release(qn_routine routine, void (*release_user)(void *user))
{
    qn_context *ctx = routine.context;
    qi_routine *self = qi_enter(ctx, __func__) ? qi_routine_get(ctx, routine) : NULL;
    if (!self)
        return qi_status(ctx);
    if (!release_user || self->keeper || self->traces) {
        qi_raise(ctx, QN_ERROR_ARGUMENT, "it takes one function, before the routine first runs");
        return ctx->status;
    }
    keeper *made = malloc(sizeof *made);
    if (made)
        *made = (keeper){{1, end_keeper}, release_user, self->body.user};
    else
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    self->keeper = (qi_counted *)made;
    return ctx->status;
}

size_t qn_routine_input_count(qn_routine routine)
{
    const qi_routine *inside = qi_handle_peek(QI_HANDLE(routine), &KIND);
    return inside ? (size_t)inside->body.input_count : 0;
}

size_t qn_routine_output_count(qn_routine routine)
{
    const qi_routine *inside = qi_handle_peek(QI_HANDLE(routine), &KIND);
    if (inside)
        return (size_t)inside->body.output_count;
    return routine.generation ? 0 : routine.slot;
}

qn_routine qn_routine_keep(qn_routine routine)
{
    qi_handle_keep(__func__, QI_HANDLE(routine), &KIND);
    return routine;
}

void qn_routine_free(qn_routine routine)
{
    qi_handle_free(__func__, QI_HANDLE(routine), &KIND);
}
