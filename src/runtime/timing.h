/* Takes the device's time for each command while an event, a profile or a trace wants it.
 *
 * Queue a command with qi_next_event as its event, and then call qi_command_queued. */
#ifndef QI_RUNTIME_TIMING_H
#define QI_RUNTIME_TIMING_H

#include "driver/events.h"
#include "runtime/context.h"

typedef struct qi_timed_command {
    char name[64];
    uint32_t program; /* 0 unless it is a kernel */
    uint64_t bytes;
    qi_cl_event event;
    qi_cl_event before; /* for a span: the marker at its start, with `event` at its end */
    uint64_t queued_at; /* nanoseconds of the host's clock */
    uint64_t queued, started, nanoseconds; /* of the device's clock, once it is collected */
} qi_timed_command;

/* Is told of each command from serial `first` up to `end`, once it has finished. */
typedef struct qi_listener {
    uint64_t first, end;
    void (*hear)(struct qi_listener *self, const qi_timed_command *command);
    struct qi_listener *next;
} qi_listener;

/* Turns the queue's timing on if need be, and makes `listener` hear of the commands from now on. */
bool qi_listen(qn_context *ctx, qi_listener *listener);
/* It is to hear of no later command. */
void qi_listen_no_further(qn_context *ctx, qi_listener *listener);
/* Call this before the listener is freed. It need not be listening. */
void qi_listen_stop(qn_context *ctx, qi_listener *listener);
/* Waits for the timed commands before serial `end`, and tells the listeners. */
bool qi_collect_times(qn_context *ctx, uint64_t end);

/* Waits for the command, fills in its times, and gives OpenCL's code. */
int qi_read_times(qi_timed_command *command);

/* NULL while nobody listens. */
static inline qi_cl_event *qi_next_event(qn_context *ctx)
{
    return ctx->open_listeners ? &ctx->next_event : NULL;
}

/* Notes the command whose event, if it has one, is ctx->next_event, and counts it. */
bool qi_command_queued(qn_context *ctx, const char *name, uint32_t program, uint64_t bytes);

/* Around work whose commands Quern does not queue itself, such as a library's. It is timed as one
 * command, and goes to `queue`, which is in order. */
typedef struct qi_span {
    qi_cl_queue queue;
    qi_cl_event before;
} qi_span;

/* Call the second only if the first succeeds. */
bool qi_span_begin(qn_context *ctx, qi_span *span);
bool qi_span_end(qn_context *ctx, qi_span *span, const char *name, uint64_t bytes);

/* Starts the trace that QUERN_TRACE asks for, if it does. */
bool qi_trace_start(qn_context *ctx);

#endif
