/* Events: waiting for commands, and their time on the device. */
#include "runtime/event.h"

#include "runtime/wait.h"

#include <math.h>
#include <stdlib.h>

static void destroy_event(qn_context *ctx, void *object)
{
    qi_event *self = object;
    if (self->listener.hear)
        qi_listen_stop(ctx, &self->listener);
    qi_cl_event_release(self->done);
    free(self);
}

const qi_handle_kind qi_event_kind = {"event", destroy_event};

static qn_event create(qn_context *ctx, qi_event contents)
{
    qi_event *self = ctx->status ? NULL : malloc(sizeof *self);
    if (!self) {
        qi_cl_event_release(contents.done);
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return (qn_event){ctx};
    }
    *self = contents;
    if (self->listener.hear && !qi_listen(ctx, &self->listener)) {
        free(self);
        return (qn_event){ctx};
    }
    qi_handle handle = qi_handle_create(ctx, &qi_event_kind, self);
    return (qn_event){ctx, handle.slot, handle.generation};
}

qn_event qi_event_of(qn_context *ctx, qi_cl_event done)
{
    return create(ctx, (qi_event){.done = done});
}

static void hear(qi_listener *listener, const qi_timed_command *command)
{
    ((qi_event *)listener)->nanoseconds += command->nanoseconds;
}

qn_event qn_event_begin(qn_context *ctx)
{
    return qi_enter(ctx, __func__) ? create(ctx, (qi_event){{.hear = hear}}) : (qn_event){ctx};
}

/* The flush lets a poll, or another queue, see it finish. */
static bool mark(qn_context *ctx, qi_cl_event *done)
{
    return qi_check_cl(ctx, qi_cl_marker(ctx->queue, done), "marking the queue") && qi_flush(ctx);
}

qn_event qn_event_mark(qn_context *ctx)
{
    qi_event contents = {.is_empty = true};
    if (!qi_enter(ctx, __func__))
        return (qn_event){ctx};
    mark(ctx, &contents.done);
    return create(ctx, contents);
}

static qi_event *enter(const char *operation, qn_event event)
{
    qn_context *ctx = event.context;
    return qi_enter(ctx, operation) ? qi_handle_get(ctx, QI_HANDLE(event), &qi_event_kind) : NULL;
}

qn_event qn_event_end(qn_event event)
{
    qi_event *self = enter(__func__, event);
    if (self && (!self->done || qi_fail(event.context, QN_ERROR_ARGUMENT, "the event has ended"))) {
        qi_listen_no_further(event.context, &self->listener);
        mark(event.context, &self->done);
    }
    return event;
}

static qi_event *enter_ended(const char *operation, qn_event event)
{
    qi_event *self = enter(operation, event);
    return !self || self->done ||
                   qi_fail(event.context, QN_ERROR_ARGUMENT, "the event is open; call qn_event_end")
               ? self
               : NULL;
}

static bool wait_for(qn_context *ctx, const qi_event *self)
{
    return qi_await_event(ctx, self->done) &&
           qi_check_cl(ctx, qi_cl_event_wait(self->done), "waiting for an event");
}

qn_status qn_event_wait(qn_event event)
{
    const qi_event *self = enter_ended(__func__, event);
    if (self)
        wait_for(event.context, self);
    return qi_status(event.context);
}

bool qn_event_is_done(qn_event event)
{
    const qi_event *self = enter_ended(__func__, event);
    bool is_done = true;
    return !self ||
           !qi_check_cl(event.context, qi_cl_event_poll(self->done, &is_done),
                        "polling an event") ||
           is_done;
}

qn_status qn_event_await(qn_context *ctx, qn_event event)
{
    if (!qi_enter(ctx, __func__))
        return qi_status(ctx);
    const qi_event *self = qi_handle_peek(QI_HANDLE(event), &qi_event_kind);
    if (!self || !self->done)
        qi_raise(ctx, QN_ERROR_HANDLE, "the event is empty, released or still open");
    else if (event.context->family->context != ctx->family->context)
        qi_raise(ctx, QN_ERROR_HANDLE,
                 "the event belongs to a context that is no sibling; use qn_event_wait");
    else
        qi_check_cl(ctx, qi_cl_barrier(ctx->queue, self->done), "queueing a wait");
    return ctx->status;
}

static double time_of_command(qn_context *ctx, qi_cl_event event)
{
    enum { NOT_AVAILABLE = -7 };
    qi_timed_command command = {.event = event};
    int code = qi_read_times(&command);
    if (code == NOT_AVAILABLE)
        qi_raise(ctx, QN_ERROR_UNSUPPORTED,
                 "the command was not timed; open the context with QN_PROFILING, or put it between "
                 "qn_event_begin and qn_event_end");
    return qi_check_cl(ctx, code, "timing a command") ? (double)command.nanoseconds / 1e6 : NAN;
}

double qn_event_ms(qn_event event)
{
    qn_context *ctx = event.context;
    const qi_event *self = enter_ended(__func__, event);
    if (!self || !wait_for(ctx, self))
        return NAN;
    if (!self->listener.hear)
        return self->is_empty ? 0 : time_of_command(ctx, self->done);
    return qi_collect_times(ctx, self->listener.end) ? (double)self->nanoseconds / 1e6 : NAN;
}

qn_event qn_event_keep(qn_event event)
{
    qi_handle_keep(__func__, QI_HANDLE(event), &qi_event_kind);
    return event;
}

void qn_event_free(qn_event event)
{
    qi_handle_free(__func__, QI_HANDLE(event), &qi_event_kind);
}
