/* The arrays from outside that the body of a routine reads while it is traced.
 *
 * At its first use, such an array's storage gets a stand-in for its node, as the routine's inputs
 * have. The real node comes back when the trace ends. */
#ifndef QI_ARRAY_OUTSIDE_H
#define QI_ARRAY_OUTSIDE_H

#include "array/array.h"

typedef struct qi_outside {
    qn_array handle; /* by which it was first reached */
    qi_storage *storage;
    qi_node *real; /* a reference */
    /* The slot of its stand-in. It is -1 for a weak scalar and a sparse matrix, which cannot change
     * and so need none. */
    int slot;
    uint64_t seen_in; /* the storage's, before this trace */
} qi_outside;

typedef struct qi_tracing {
    uint64_t serial;
    qi_outside *outsides;
    size_t count, room;
    struct qi_tracing *outer;
} qi_tracing;

/* Starts a trace in the recording that is under way. */
void qi_tracing_begin(qn_context *ctx, qi_tracing *tracing);
/* Gives the storages their nodes back. The list, with its references, is then the caller's. */
void qi_tracing_end(qn_context *ctx);

/* Whether the array is not the traced body's own, which it may write to. */
bool qi_is_outside(const qn_context *ctx, const qi_storage *storage);
/* Call it for each array that is used while a body is traced. */
bool qi_meet_array(qn_context *ctx, qn_array handle, qi_storage *storage);

/* A node of the same type, shape and split over a new input of the recording. */
qi_node *qi_stand_in(qn_context *ctx, qi_node *model);

#endif
