/* Compiled programs, which sibling contexts share, and each context's kernels. */
#ifndef QI_RUNTIME_PROGRAM_H
#define QI_RUNTIME_PROGRAM_H

#include "base/hash.h"
#include "driver/calls.h"

#include <pthread.h>

typedef struct qi_program {
    qi_hash key;
    qi_cl_program handle;
    int references;
    bool unsaved;     /* not yet in the disk cache */
    bool driver_kept; /* the driver's own cache holds its code, so that ours holds only a mark */
    char *source;
    qi_text notes; /* see qi_recipe */
    struct qi_program *next;
} qi_program;

/* What sibling contexts share. */
typedef struct qi_family {
    pthread_mutex_t lock; /* guards `members`, `programs` and their counts */
    int members;
    qi_cl_context context;
    qi_program *programs;
    char *cache_directory; /* NULL when there is no disk cache */
    void (*at_end)(void);
} qi_family;

/* Takes over the reference to `context`, even when it fails. */
bool qi_family_start(qn_context *ctx, qi_cl_context context, const char *cache_directory);
qi_family *qi_family_join(qi_family *family);
void qi_family_leave(qi_family *family);
/* Has the last member call `function` as it leaves. There is room for one. */
void qi_family_at_end(qi_family *family, void (*function)(void));

typedef struct qi_recipe {
    const char *source;
    const char *options;
    const char *title; /* what a failed build calls it */
    qi_hash extra;     /* whatever else the result depends on, such as included files */
    /* Optional. After a build from source, writes what must be known about the program to `notes`,
     * which are stored and loaded with its binary. */
    void (*annotate)(qi_cl_program program, const char *log, qi_text *notes, void *user);
    /* Optional. Rewrites the compiler's log before it is shown or annotated. */
    void (*tidy_log)(qi_text *log, void *user);
    /* Optional. Changes the binary of a build from source, which is then built in its place. */
    void (*edit_binary)(qi_text *binary);
    void *user;
    bool several_kernels;
} qi_recipe;

/* A reference to the program: from memory, from disk, or built now. */
qi_program *qi_program_get(qn_context *ctx, const qi_recipe *recipe);
void qi_program_release(qn_context *ctx, qi_program *program);

/* What a kernel's argument was last set to. */
typedef struct qi_bound {
    uint32_t kind;
    uint32_t bytes;
    uint64_t words[2];
} qi_bound;

typedef struct qi_kernel {
    int references;
    qi_cl_kernel handle; /* NULL, as is the program, while it waits to be built with others */
    qi_program *program;
    char *name;
    char *unit; /* the source of a kernel that is declared with QI_KERNEL; otherwise NULL */
    uint64_t waits_with; /* the serial of the schedule whose kernels it is built with */
    size_t max_group_size;
    bool is_shared; /* the user holds it too, and may set its arguments */
    qi_bound *bound;
    size_t bound_count, bound_capacity;
    qi_hash key;
    uint64_t last_use;
    struct qi_kernel *next;
} qi_kernel;

enum { QI_KERNEL_BUCKETS = 512 };

typedef struct qi_kernels {
    qi_kernel *buckets[QI_KERNEL_BUCKETS];
    int count;
    uint64_t clock;
} qi_kernels;

/* A kernel that belongs to the caller, with its own reference to the program, if any. */
qi_kernel *qi_kernel_create(qn_context *ctx, qi_program *program, const char *name);
/* Gives a kernel that has none its program, in which it is called `symbol`. */
bool qi_kernel_attach(qn_context *ctx, qi_kernel *kernel, qi_program *program, const char *symbol);
/* Drops a reference. A schedule may hold others. */
void qi_kernel_destroy(qn_context *ctx, qi_kernel *kernel);

/* The library's own kernels belong to the context, which keeps the thousand last used. So fetch one
 * again for each operation, which is quick, and do not store it. */

/* The kernel kept under `key`, or NULL with no error. */
qi_kernel *qi_kernel_find(qn_context *ctx, qi_hash key);
/* Builds the kernel `name` of `source` after the common prelude, and keeps it under `key`. The
 * prelude turns contraction off and double on, and defines QI_FLOAT64, QI_INT64, QI_INF_NAN,
 * QI_CHUNKS and QI_PTX as 0 or 1.
 *
 * A kernel that is declared as `QI_KERNEL(group size) name(QI_TASK parameters)` may share a program
 * with the other kernels of its schedule, or become a function in a kernel that loops. It has a
 * grid of one dimension, asks QI_GROUP and QI_GROUPS for its place in it, and takes all its local
 * memory as one argument. Its source is the library's own, and declares no enum at file scope. */
qi_kernel *qi_kernel_add(qn_context *ctx, qi_hash key, const char *source, const char *name);
/* The kernel `name` of an embedded .cl `file`, specialised by the text that goes before it. */
qi_kernel *qi_kernel_get(qn_context *ctx, const char *file, const char *name,
                         const qi_text *preamble);
/* The same, not for a QI_KERNEL, with a program whose binary `edit` changes; see qi_recipe. */
qi_kernel *qi_kernel_get_edited(qn_context *ctx, const char *file, const char *name,
                                const qi_text *preamble, void (*edit)(qi_text *binary));
/* Builds a kernel that is waiting, in one program with the others that are. */
bool qi_kernels_build(qn_context *ctx, qi_kernel *wanted);
void qi_kernels_end(qn_context *ctx);

#endif
