/* The inside of an event handle. */
#ifndef QI_RUNTIME_EVENT_H
#define QI_RUNTIME_EVENT_H

#include "runtime/timing.h"

#include <quern/profile.h>

typedef struct qi_event {
    qi_listener listener; /* `hear` is NULL for an event that is one command, or none */
    qi_cl_event done;     /* NULL until it has ended */
    bool is_empty;
    uint64_t nanoseconds;
} qi_event;

extern const qi_handle_kind qi_event_kind;

/* The event of one command. It takes over the reference, and is empty after an error. */
qn_event qi_event_of(qn_context *ctx, qi_cl_event done);

#endif
