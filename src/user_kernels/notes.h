/* What is known about a user's program and kept beside its binary, since a driver tells it only
 * after a build from source: its warnings, its kernels' parameters and their types. */
#ifndef QI_USER_KERNELS_NOTES_H
#define QI_USER_KERNELS_NOTES_H

#include "runtime/context.h"
#include "user_kernels/types.h"

/* Part of the cache key. Raise it when the notes or the records in types.h change. */
enum { QI_NOTES_VERSION = 4 };

/* Points into the program's notes. */
typedef struct qi_notes {
    qi_type_table table;
    uint32_t kernel_count;
    const char *log;
} qi_notes;

typedef struct qi_kernel_note {
    const char *name;
    const char *symbol;     /* what the driver calls it */
    const char *parameters; /* NULL if they are unknown */
} qi_kernel_note;

/* Builds or finds the program, with notes. Each of the options has a space before it. `title` is
 * what a failed build calls it. */
qi_program *qi_noted_program(qn_context *ctx, const char *source, const char *build_options,
                             const char *title);
qi_notes qi_notes_of(const qi_program *program);
qi_kernel_note qi_notes_kernel(const qi_notes *notes, size_t index);

#endif
