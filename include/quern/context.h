/* Contexts and what belongs to them: errors, scopes, the memory pool and counters. */
#ifndef QUERN_CONTEXT_H
#define QUERN_CONTEXT_H

#include <quern/types.h>

typedef enum qn_context_flags {
    QN_NO_POOL = 1,          /* give each buffer back to the driver as soon as it is free */
    QN_NO_DISK_CACHE = 2,    /* neither read nor write compiled programs on disk */
    QN_CONTRACT = 4,         /* let a*b + c become one multiply-add, which rounds once */
    QN_REPEATABLE = 8,       /* float scans and scatter-adds give the same bits on every run */
    QN_PORTABLE = 16,        /* use no fast path that rests on one driver's behaviour */
    QN_PROFILING = 32,       /* turn the queue's timing on now, and not when it is first needed */
    QN_OUT_OF_ORDER = 64,    /* an out-of-order queue, if the device has them; see quern/opencl.h */
    QN_COARSE_PRODUCTS = 128 /* tensor cores may round float32 factors to 11 significant bits */
} qn_context_flags;

/* Set `size` to sizeof(qn_context_options); any other field left at zero takes its default. */
typedef struct qn_context_options {
    size_t size;
    const char *device;    /* a selector, as for qn_open */
    const char *cache_dir; /* default: $QUERN_CACHE_DIR, else $XDG_CACHE_HOME/quern */
    uint64_t pool_limit;   /* most bytes kept free for reuse; default: a share of the device */
    uint64_t memory_limit; /* most bytes held at all; default: the device's memory */
    uint32_t flags;        /* qn_context_flags */
    uint32_t without;      /* QN_HAS_FLOAT64, QN_HAS_INT64: work as if the device lacked these */
} qn_context_options;

/* Opens a context. `selector` is an index, "gpu", "cpu", "accelerator" or part of a device's or
 * platform's name in any letter case. NULL or "" means $QUERN_DEVICE, and without that the most
 * capable device of all platforms. A failed open returns a context that holds the reason, and
 * keeps it; close it like any other. Only a host with no memory left gives NULL, which every
 * function accepts. */
QN_API qn_context *qn_open(const char *selector);
QN_API qn_context *qn_open_with(const qn_context_options *options);

/* A context is used by one thread at a time. A sibling, for another thread, has its own queue,
 * handles, pool and error, and shares the OpenCL context and compiled programs. This call is safe
 * while another thread uses `ctx`. Siblings close in any order. */
QN_API qn_context *qn_open_sibling(qn_context *ctx);

/* Waits for the device and releases everything. Returns the context's error, and prints it to
 * standard error if nobody has read it. */
QN_API qn_status qn_close(qn_context *ctx);

/* Waits for all work that has been started. It starts none: see qn_eval. */
QN_API qn_status qn_finish(qn_context *ctx);

/* The first error sticks: until it is cleared, calls do nothing and return empty handles, though
 * releases still run. The message is "" without an error, and lives until the error is cleared. */
QN_API qn_status qn_error(qn_context *ctx);
QN_API const char *qn_error_message(qn_context *ctx);
QN_API void qn_error_clear(qn_context *ctx);

/* Raises an error of your own, from a callback for instance. An earlier error stays. */
QN_API void qn_error_raise(qn_context *ctx, qn_status status, const char *message);

/* Sets a function to be called with each error as it is raised, which counts as reading the error.
 * The callback must return, and must not call into the context. NULL removes it. */
typedef void (*qn_error_callback)(qn_status status, const char *message, void *user);
QN_API void qn_error_observe(qn_context *ctx, qn_error_callback callback, void *user);

/* Sets a function to be called when the driver starts to compile a program, which can take seconds,
 * and again when it is done. `what` says which program, and is NULL in the second call. The
 * callback must return, and must not call into the context or its siblings. NULL removes it. */
typedef void (*qn_build_callback)(const char *what, void *user);
QN_API void qn_build_observe(qn_context *ctx, qn_build_callback callback, void *user);

typedef enum qn_wait_phase {
    QN_WAIT_BEGIN = 0,
    QN_WAIT_CONTINUE = 1,
    QN_WAIT_END = 2
} qn_wait_phase;

/* Sets a function to be called when this thread begins to wait for the device, the compiler or
 * LAPACK, and again when the wait ends. A binding can release its interpreter's lock meanwhile.
 *
 * During a wait for the device, or a run of short ones, it is also called every 20 ms with
 * QN_WAIT_CONTINUE. If it then returns false, the wait ends with QN_ERROR_INTERRUPTED, which sticks
 * like any other error, while the device goes on working. So that little work is left then, a long
 * qn_routine_repeat waits now and then. In the other phases the callback's answer is ignored. It
 * must return, and must not call into the context. NULL removes it. */
typedef bool (*qn_wait_callback)(qn_wait_phase phase, void *user);
QN_API void qn_wait_observe(qn_context *ctx, qn_wait_callback callback, void *user);

/* Opens a scope. New handles belong to the innermost open scope, and are released with it. The
 * context is the outermost scope, so a loop without one of its own keeps every step's arrays:
 *
 *     qn_scope step = qn_scope_begin(ctx);
 *     for (int i = 0; i < 100; i++) {
 *         qn_scope_reset(step);
 *         qn_assign(x, qn_sqrt(x));
 *     }
 *     qn_scope_end(step); */
QN_API qn_scope qn_scope_begin(qn_context *ctx);
/* Releases what the scope holds and ends the scopes inside it. The scope stays open. */
QN_API void qn_scope_reset(qn_scope scope);
/* Ends the scope and those inside it, and releases what they hold. */
QN_API void qn_scope_end(qn_scope scope);
/* Ends the scope and those inside it, and passes `result` to the scope around it. */
QN_API qn_array qn_scope_return(qn_scope scope, qn_array result);

/* Moves a handle to the context, where it lives until qn_free or qn_close. */
QN_API qn_array qn_keep(qn_array a);
/* Releases a handle early. Pending results that use the array are not harmed, and an empty handle
 * is ignored. */
QN_API void qn_free(qn_array a);
/* The context of a handle, even of an empty or released one. */
QN_API qn_context *qn_context_of(qn_array a);

/* Set `size` to sizeof(qn_stats) before asking for them. */
typedef struct qn_stats {
    size_t size;
    uint64_t launches;
    uint64_t compiles;  /* programs built from source */
    uint64_t disk_hits; /* programs loaded from the disk cache */
    uint64_t live_handles;
    uint64_t live_bytes;   /* device memory in use */
    uint64_t pooled_bytes; /* device memory kept free for reuse */
    uint64_t peak_bytes;   /* the most that was in use at once */
    uint64_t allocations;  /* buffers taken from the driver */
    uint64_t pool_hits;    /* buffers taken from the pool */
    uint64_t uploaded_bytes;
    uint64_t downloaded_bytes;
    uint64_t copies; /* on the device, as when pending work needs a written array's old values */
    uint64_t copied_bytes;
    uint64_t schedules; /* evaluations that were planned anew, with no recent plan to reuse */
    uint64_t traces;    /* calls of routines' bodies */
} qn_stats;

/* Reads the context's counters; works after an error too. */
QN_API qn_status qn_context_stats(qn_context *ctx, qn_stats *stats);
/* Sets the counters to zero, except that live_handles, live_bytes and pooled_bytes stay, and
 * peak_bytes becomes live_bytes. */
QN_API void qn_context_reset_stats(qn_context *ctx);

/* Gives pooled buffers back to the driver until at most `keep_bytes` remain. */
QN_API void qn_pool_trim(qn_context *ctx, uint64_t keep_bytes);

/* Between these calls each launch and copy is noted, with what it fuses, the bytes that it moves
 * and why its results are stored. The second returns that list followed by the source of the
 * kernels, as text that belongs to the innermost scope. */
QN_API void qn_explain_begin(qn_context *ctx);
QN_API const char *qn_explain_end(qn_context *ctx);
/* The launches and copies that were last noted, and the buffers between them, as a graph in
 * Graphviz's DOT language. The text belongs to the innermost scope. */
QN_API const char *qn_explain_graph(qn_context *ctx);

#endif
