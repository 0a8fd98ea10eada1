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

#endif
