/* Takes the device's time for each command while someone listens. */
#include "runtime/timing.h"

#include "base/clock.h"

#include <string.h>

enum { MOST_PENDING = 1024 };

typedef struct qi_timing {
    qn_context *ctx;
    qi_listener *listeners;
    uint64_t collected, queued; /* serials; those between them are pending */
    qi_timed_command pending[MOST_PENDING];
    qi_cl_queue untimed_queue; /* the one from before, which a library may still know */
} qi_timing;

static void end_timing(void *state)
{
    qi_timing *self = state;
    for (; self->collected < self->queued; self->collected++) {
        qi_cl_event_release(self->pending[self->collected % MOST_PENDING].event);
        qi_cl_event_release(self->pending[self->collected % MOST_PENDING].before);
    }
    qi_cl_queue_release(self->untimed_queue);
    self->ctx->timing = NULL;
    self->ctx->open_listeners = 0;
}

static bool time_the_queue(qn_context *ctx)
{
    if (ctx->queue_properties & QI_CL_TIMED)
        return true;
    if (ctx->queue_is_shared)
        return qi_fail(ctx, QN_ERROR_UNSUPPORTED,
                       "the queue takes no times, and your code holds it; create it with "
                       "CL_QUEUE_PROFILING_ENABLE, or open the context with QN_PROFILING");
    qi_cl_queue queue;
    if (!qi_check_cl(ctx, qi_cl_finish(ctx->queue), "waiting for queued work") ||
        !qi_check_cl(ctx,
                     qi_cl_queue_create_with(ctx->family->context, ctx->device.id,
                                             ctx->queue_properties | QI_CL_TIMED, &queue),
                     "creating a queue"))
        return false;
    ctx->timing->untimed_queue = ctx->queue;
    ctx->queue = queue;
    ctx->queue_properties |= QI_CL_TIMED;
    return true;
}

bool qi_listen(qn_context *ctx, qi_listener *listener)
{
    static const char KEY = 0;
    qi_timing *self = ctx->timing = qi_attached(ctx, &KEY, sizeof *self, end_timing);
    if (!self)
        return false;
    self->ctx = ctx;
    if (!time_the_queue(ctx))
        return false;
    listener->first = self->queued;
    listener->end = UINT64_MAX;
    listener->next = self->listeners;
    self->listeners = listener;
    ctx->open_listeners++;
    return true;
}

void qi_listen_no_further(qn_context *ctx, qi_listener *listener)
{
    if (listener->end == UINT64_MAX && ctx->timing) {
        listener->end = ctx->timing->queued;
        ctx->open_listeners--;
    }
}

void qi_listen_stop(qn_context *ctx, qi_listener *listener)
{
    if (!ctx->timing)
        return;
    qi_listen_no_further(ctx, listener);
    qi_listener **link = &ctx->timing->listeners;
    while (*link && *link != listener)
        link = &(*link)->next;
    if (*link)
        *link = listener->next;
}

int qi_read_times(qi_timed_command *command)
{
    qi_cl_times times, before;
    int code = qi_cl_event_wait(command->event);
    if (!code)
        code = qi_cl_event_times(command->event, &times);
    if (!code && command->before && !(code = qi_cl_event_times(command->before, &before)))
        times.started = before.ended;
    if (code)
        return code;
    command->started = times.started;
    command->queued = times.queued;
    /* On AMD an event's end can precede its start. Older Rusticl has no clock, and counts 0 to 3.
     */
    command->nanoseconds =
        times.ended > times.started && times.ended > 3 ? times.ended - times.started : 0;
    return 0;
}

/* Listeners that have heard all leave the list, so that kept events cost nothing. */
static void tell(qi_timing *self, uint64_t serial, const qi_timed_command *command)
{
    for (qi_listener **link = &self->listeners; *link;) {
        qi_listener *listener = *link;
        if (listener->first <= serial && serial < listener->end)
            listener->hear(listener, command);
        if (listener->end <= serial + 1)
            *link = listener->next;
        else
            link = &listener->next;
    }
}

bool qi_collect_times(qn_context *ctx, uint64_t end)
{
    qi_timing *self = ctx->timing;
    int code = 0;
    for (; self && !code && self->collected < end && self->collected < self->queued;
         self->collected++) {
        qi_timed_command *command = &self->pending[self->collected % MOST_PENDING];
        code = qi_read_times(command);
        qi_cl_event_release(command->event);
        qi_cl_event_release(command->before);
        if (!code)
            tell(self, self->collected, command);
    }
    return qi_check_cl(ctx, code, "timing a command");
}

static bool note(qn_context *ctx, qi_timed_command command, const char *name)
{
    qi_timing *self = ctx->timing;
    command.queued_at = (uint64_t)qi_nanoseconds();
    memcpy(command.name, name, strnlen(name, sizeof command.name - 1));
    self->pending[self->queued++ % MOST_PENDING] = command;
    return self->queued - self->collected < MOST_PENDING - 1 ||
           qi_collect_times(ctx, self->collected + MOST_PENDING / 2);
}

static bool count(qn_context *ctx, const char *name)
{
    if (!ctx->synchronous)
        return qi_count_command(ctx);
    char doing[96];
    qi_print(doing, sizeof doing, "running '%s'", name);
    return qi_check_cl(ctx, qi_cl_finish(ctx->queue), doing) && qi_finish(ctx);
}

bool qi_command_queued(qn_context *ctx, const char *name, uint32_t program, uint64_t bytes)
{
    qi_cl_event event = ctx->next_event;
    ctx->next_event = NULL;
    return (!event ||
            note(ctx, (qi_timed_command){.program = program, .bytes = bytes, .event = event},
                 name)) &&
           count(ctx, name);
}

static void release_queue(void *queue)
{
    qi_cl_queue_release(*(qi_cl_queue *)queue);
}

bool qi_span_begin(qn_context *ctx, qi_span *span)
{
    static const char KEY = 0;
    *span = (qi_span){ctx->queue};
    if (ctx->queue_properties & QI_CL_OUT_OF_ORDER) {
        qi_cl_queue *side = qi_attached(ctx, &KEY, sizeof(qi_cl_queue), release_queue);
        if (!side || !qi_check_cl(ctx, qi_cl_finish(ctx->queue), "waiting for queued work") ||
            (!*side && !qi_check_cl(ctx,
                                    qi_cl_queue_create_with(ctx->family->context, ctx->device.id,
                                                            QI_CL_TIMED, side),
                                    "creating a queue")))
            return false;
        span->queue = *side;
    }
    /* Unflushed, the marker might be stamped only when the work after it is submitted. */
    if (ctx->open_listeners &&
        qi_check_cl(ctx, qi_cl_marker(span->queue, &span->before), "timing a command"))
        (void)qi_cl_flush(span->queue);
    return !ctx->status;
}

bool qi_span_end(qn_context *ctx, qi_span *span, const char *name, uint64_t bytes)
{
    qi_cl_event after = NULL;
    if (span->before && qi_check_cl(ctx, qi_cl_marker(span->queue, &after), "timing a command"))
        note(ctx, (qi_timed_command){.bytes = bytes, .event = after, .before = span->before}, name);
    else
        qi_cl_event_release(span->before);
    if (span->queue != ctx->queue)
        qi_check_cl(ctx, qi_cl_finish(span->queue), "waiting for queued work");
    return !ctx->status && count(ctx, name);
}
