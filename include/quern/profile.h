/* Events, and the device's own times for launches and copies.
 *
 * With QUERN_TRACE=FILE any program writes a Chrome trace of them, and with QUERN_SYNC=1 it waits
 * after each, so that a fault is reported by the call that caused it. */
#ifndef QUERN_PROFILE_H
#define QUERN_PROFILE_H

#include <quern/argument.h>
#include <quern/types.h>

/* An event covers some consecutive commands of a context, such as launches and copies. It is done
 * when they and all earlier commands are. */
QN_DECLARE_HANDLE(qn_event);

/* An event covers the launches and copies that are started between these two calls, so call qn_eval
 * there for lazy work. Events may overlap. The first event turns the queue's timing on; see
 * QN_PROFILING. qn_event_end returns its argument. */
QN_API qn_event qn_event_begin(qn_context *ctx);
QN_API qn_event qn_event_end(qn_event event);
/* An event that covers nothing, and is done when all work started so far is. */
QN_API qn_event qn_event_mark(qn_context *ctx);

QN_API qn_status qn_event_wait(qn_event event);
/* Whether the event is done, without waiting. It is true after an error too, so that a loop around
 * it ends. */
QN_API bool qn_event_is_done(qn_event event);
/* Makes the later commands of `ctx` wait for the event, while the host goes on. The event may be a
 * sibling's, if the calling thread has the use of both contexts. */
QN_API qn_status qn_event_await(qn_context *ctx, qn_event event);

/* Waits, and gives the milliseconds that the device spent on the event's commands, without the gaps
 * between them. NaN after an error, and 0 where the driver has no clock. */
QN_API double qn_event_ms(qn_event event);

QN_API qn_event qn_event_keep(qn_event event);
QN_API void qn_event_free(qn_event event);

/* Between these calls the device's time is added up by kernel and by kind of copy. The second waits
 * and returns the summary as a table, in text that belongs to the innermost scope. */
QN_API void qn_profile_begin(qn_context *ctx);
QN_API const char *qn_profile_end(qn_context *ctx);

/* Set `size` to sizeof(qn_profile_row) before asking for one. */
typedef struct qn_profile_row {
    size_t size;
    const char *name; /* a kernel's, or "upload", "download", "copy", "fill", "map" or "CLBlast" */
    uint32_t program; /* as qn_explain_end shows it; 0 for a copy */
    uint64_t calls;
    uint64_t bytes; /* of the buffers passed, or of what a copy reads and writes on the device */
    double ms;
} qn_profile_row;

/* Describes the row at `index` of the last profile, in which the longest time comes first; false
 * past the last row. The rows last until the next qn_profile_begin. */
QN_API bool qn_profile_describe(qn_context *ctx, size_t index, qn_profile_row *row);

#endif
