/* Device buffers, and the pool that keeps released ones for reuse. */
#ifndef QI_RUNTIME_POOL_H
#define QI_RUNTIME_POOL_H

#include "base/memory.h"
#include "driver/calls.h"

typedef struct qi_buffer {
    qi_counted counted;
    qn_context *context;
    qi_cl_memory memory;
    size_t bytes;    /* its capacity */
    size_t used;     /* what was asked for */
    uint64_t serial; /* never repeats in a context, though a driver's handles do */
    const char *origin;
    int size_class; /* -1 for one that never goes to the pool */
    bool pinned;    /* others know its address, so writes to its array must land in it */
    bool frozen;    /* another context reads it, so nothing may write to it */
    bool unaligned; /* its start may not be aligned for vectors */
    bool borrowed;  /* its memory is the caller's, who may free it once it is released */
    /* A buffer of a recording has no memory, but the serial of its schedule and a slot there. */
    uint64_t recorded_in;
    int slot;
    uint64_t doubted_in; /* the ctx->fault_round in which a fault may have reached it, or 0 */
    int fault;           /* the qi_fault that did */
    struct qi_buffer *previous, *next; /* among the live buffers, or those of its size class */
} qi_buffer;

enum { QI_SIZE_CLASSES = 64 * 16 };

typedef struct qi_pool {
    qi_buffer *free[QI_SIZE_CLASSES];
    qi_buffer *live;
    uint64_t pool_limit;
    uint64_t memory_limit;
    uint64_t last_serial;
    /* Frees what it can before an allocation fails. False after an error. May be NULL. */
    bool (*relieve)(qn_context *ctx);
} qi_pool;

/* Zero limits take their defaults. */
void qi_pool_start(qn_context *ctx, uint64_t pool_limit, uint64_t memory_limit);
void qi_pool_trim(qn_context *ctx, uint64_t keep_bytes);

/* A buffer with unspecified contents, aligned for any vector. `origin` is static text that names
 * its holder when memory runs out. It may be released as soon as the work on it is queued. */
qi_buffer *qi_buffer_create(qn_context *ctx, uint64_t bytes, const char *origin);
/* The same, with memory even while a schedule is recorded: for a table that outlives the call.
 * Uploads to it happen at once. A kernel or a copy would be recorded, so fill it by uploads. */
qi_buffer *qi_buffer_create_lasting(qn_context *ctx, uint64_t bytes, const char *origin);
/* A buffer outside the pool, which takes over one reference to `memory` even when it fails. */
qi_buffer *qi_buffer_adopt(qn_context *ctx, qi_cl_memory memory, size_t bytes, const char *origin);

static inline qi_buffer *qi_buffer_retain(qi_buffer *buffer)
{
    buffer->counted.references++;
    return buffer;
}

static inline void qi_buffer_release(qi_buffer *buffer)
{
    qi_counted_release((qi_counted *)buffer);
}

/* Whether a call that ended with `code` is worth repeating, now that the pool has been drained.
 * NVIDIA allocates at first use, so any call that touches a buffer can run out of memory. */
bool qi_pool_drained_for(qn_context *ctx, int code);
/* Like qi_check_cl, and for a lack of memory it also says what holds the live buffers. */
bool qi_check_memory(qn_context *ctx, int code, const char *doing);

#endif
