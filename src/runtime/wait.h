/* Waits that the context's wait callback hears of, and may give up. Without a callback, these do
 * nothing, and the driver's own blocking calls do the waiting. */
#ifndef QI_RUNTIME_WAIT_H
#define QI_RUNTIME_WAIT_H

#include "runtime/context.h"

/* Put these around a call that blocks, or long work on the host. They nest. */
void qi_wait_begin(qn_context *ctx);
void qi_wait_end(qn_context *ctx);

/* Put these before a driver's call that would block until the event, or all queued work, is done.
 * They are false, with an error, if the wait was given up. */
bool qi_await_event(qn_context *ctx, qi_cl_event event);
bool qi_await_queue(qn_context *ctx);

/* Put this after a wait that is too short for those. It is false as they are. */
bool qi_may_go_on(qn_context *ctx);

/* Starts as {0}. */
typedef struct qi_pace {
    int64_t turns, start;
} qi_pace;

/* Call it at each turn of a loop that only queues work. It waits after each batch of turns, so that
 * the device has little left to do if the loop is given up. Batches double until they take a
 * twentieth of a second. `doublings` starts at 0; keep it for the next loop of the same work, which
 * then need not wait if it is short. */
bool qi_keep_pace(qn_context *ctx, qi_pace *pace, int *doublings);

#endif
