/* The inside of a context, and how a public function enters it and fails.
 *
 * An inner function that takes a context raises its own errors on it, and returns false or NULL. */
#ifndef QI_RUNTIME_CONTEXT_H
#define QI_RUNTIME_CONTEXT_H

#include "base/text.h"
#include "driver/device.h"
#include "runtime/handles.h"
#include "runtime/pool.h"
#include "runtime/program.h"

#include <quern/context.h>

/* What a message says about where it arose. */
typedef struct qi_place {
    const char *operation; /* static text */
    bool pinned;           /* public functions that are called now keep that name */
    const char *file;
    int line;
    const char *formula;
    int offset; /* in the formula */
} qi_place;

/* State that a module keeps for as long as the context lives. */
typedef struct qi_attachment {
    const void *key;
    void *state;
    void (*destroy)(void *state);
    struct qi_attachment *next;
} qi_attachment;

struct qn_context {
    qn_status status;
    bool error_read;
    bool opened;
    qi_text message;
    qi_place place;
    qn_error_callback observer;
    void *observer_user;
    qn_build_callback build_observer;
    void *build_observer_user;
    qn_wait_callback wait_observer;
    void *wait_observer_user;
    int64_t wait_asked_at; /* when the observer was last asked whether to go on */

    const volatile char
        *alive; /* reads 0 in a forked child; NULL where the system cannot do that */
    long process;

    uint32_t flags; /* qn_context_flags */
    int open_waits; /* see runtime/wait.h */
    qi_device device;
    qi_family *family;
    qi_cl_queue queue;
    unsigned queue_properties; /* see driver/events.h */
    bool queue_is_shared;      /* the user holds it too */
    bool synchronous;          /* QUERN_SYNC */
    struct qi_timing *timing;  /* this and the next two: see runtime/timing.h */
    int open_listeners;
    qi_cl_event next_event;
    int unfinished; /* commands since the queue was last known to be empty */
    qi_buffer *faults;
    bool faults_armed;             /* a kernel may have written to `faults` since the last look */
    uint64_t fault_round;          /* counts those looks */
    struct qi_schedule *recording; /* see runtime/schedule.h */
    struct qi_tracing *tracing;    /* see array/outside.h */
    const struct qi_global_evaluator *ranks; /* NULL without others; see shard/split.h */
    struct qi_masked *masked;                /* the newest; see array/masked.h */
    const char *note; /* what explanations say of the commands that are queued now */
    struct {
        struct qi_node *first;
        int64_t new_bytes, left_bytes; /* since the last search, and after it */
    } orphans;                         /* see schedule/orphans.h */
    struct qi_node *escaped;           /* see array/history.h */
    uint64_t stamp;                    /* of the latest walk over the graph */

    qi_handles handles;
    qi_pool pool;
    qi_kernels kernels;
    qi_attachment *attachments;
    qn_stats stats;

    bool explaining;
    qi_text explained_launches;
    qi_text explained_sources;
    qi_text explained_graph;
};

void qi_raise(qn_context *ctx, qn_status status, const char *format, ...) QI_PRINTF(3, 4);
/* Raises an error, unless one is there already, and is false. The place goes in front. */
#define qi_fail(...) (qi_raise(__VA_ARGS__), qi_false())
#define qi_fail_with(ctx, error) qi_fail(ctx, (error)->status, "%s", (error)->message)
#define qi_fail_memory(ctx) qi_fail(ctx, QN_ERROR_MEMORY, "out of host memory")
/* True for code 0. Otherwise it raises "<doing> failed on <device>: <code>". */
bool qi_check_cl(qn_context *ctx, int code, const char *doing);

/* A context in a user's OpenCL context: that of `queue`, or without one, the given one. */
qn_context *qi_open_adopted(const char *operation, qi_cl_queue queue, qi_cl_context context,
                            qi_cl_device device, const qn_context_options *options);

/* Whether this process opened the context, and is not a forked child of the one that did. */
bool qi_is_own_process(const qn_context *ctx);
bool qi_fail_forked(qn_context *ctx);

/* Starts a public function: names it in messages, and says whether it may go on. */
bool qi_enter(qn_context *ctx, const char *operation);

static inline qn_status qi_status(const qn_context *ctx)
{
    return ctx ? ctx->status : QN_ERROR_HANDLE;
}

/* Reads a caller's size-prefixed options, which may be NULL, or raises the error. */
bool qi_read_options(qn_context *ctx, void *ours, size_t our_size, const void *theirs);
/* Gives a caller's size-prefixed struct our result, or raises the error. */
bool qi_write_result(qn_context *ctx, void *theirs, const void *ours, size_t our_size);

/* The state kept under `key`, the address of one of the module's statics. The first call makes
 * `size` zeroed bytes. At qn_close, with the queue finished, `destroy` (which may be NULL) releases
 * what the state holds. */
void *qi_attached(qn_context *ctx, const void *key, size_t size, void (*destroy)(void *state));

/* Waits for the queue, then reports any fault that a kernel found. */
bool qi_finish(qn_context *ctx);
/* Starts the queued work, in such a way that qi_finish still waits for it. */
bool qi_flush(qn_context *ctx);
/* Follows each command that does not block. It keeps an out-of-order queue in order, and waits now
 * and then so that commands cannot pile up. */
bool qi_count_command(qn_context *ctx);

/* The buffer of one int to which the kernel about to be launched may write a qi_fault. */
qi_buffer *qi_fault_buffer(qn_context *ctx);
bool qi_check_faults(qn_context *ctx);
/* Raises the error for a qi_fault, which is in matrix `place` of a batch unless that is negative.
 */
bool qi_fail_fault(qn_context *ctx, const char *finder, int fault, int64_t place);
/* Notes that a fault which the next look finds has spoiled the buffer. */
static inline void qi_doubt(const qn_context *ctx, qi_buffer *buffer)
{
    buffer->doubted_in = ctx->fault_round + 1;
}

static inline bool qi_is_doubted(const qn_context *ctx, const qi_buffer *buffer)
{
    return buffer->doubted_in == ctx->fault_round + 1;
}

/* Refuses a buffer that a fault has spoiled, or that a routine's body has left behind. */
bool qi_check_contents(qn_context *ctx, const qi_buffer *buffer);

/* `dtype`, or its 32-bit stand-in where the device lacks it. */
qn_dtype qi_fit(const qn_context *ctx, qn_dtype dtype);
/* Refuses a value that is no type, and a type that the device lacks. */
bool qi_check_dtype(qn_context *ctx, qn_dtype dtype);

#endif
