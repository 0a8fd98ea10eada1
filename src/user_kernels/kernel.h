/* The insides of users' programs and kernels. */
#ifndef QI_USER_KERNELS_KERNEL_H
#define QI_USER_KERNELS_KERNEL_H

#include "driver/reflection.h"
#include "user_kernels/include.h"
#include "user_kernels/notes.h"
#include "user_kernels/objects.h"

#include <quern/kernel.h>

typedef struct qi_user_parameter {
    char name[QI_NAME_ROOM];
    char declaration[2 * QI_NAME_ROOM + 16];
    qn_parameter_kind kind;
    qi_kernel_type type;
    qn_dtype dtype; /* see qi_common_dtype */
    bool is_written;
    bool is_indexed;        /* a template's code holds `name[i]` */
    qi_hash matched_struct; /* the last described struct that was found to fit */
} qi_user_parameter;

typedef enum qi_kernel_use { QI_USE_LAUNCH, QI_USE_ELEMENTWISE, QI_USE_REDUCTION } qi_kernel_use;

typedef struct qi_user_kernel {
    qi_kernel *kernel;
    qi_notes notes;
    qi_cl_kernel_facts facts;
    qi_user_parameter *parameters; /* NULL while they are unknown */
    size_t count;                  /* of those that the caller passes; a template adds more */
    qi_text signature;
    qi_text log;
    qi_kernel_use use;
    bool loops; /* a template's work-items should each take many elements */
} qi_user_kernel;

/* A program's object is its qi_program. */
extern const qi_handle_kind qi_program_kind, qi_user_kernel_kind;

/* A build in progress. Between the two calls, add the source to `expansion`. */
typedef struct qi_build {
    qn_program_options options;
    qi_expansion expansion;
    qi_text build_options;
} qi_build;

/* Call the second whether or not the first succeeds. */
bool qi_build_begin(qi_build *build, qn_context *ctx, const qn_program_options *options);
qi_program *qi_build_end(qi_build *build, const char *title);

/* Makes the kernel's handle. A NULL name means the only kernel. */
qn_kernel qi_user_kernel_create(qn_context *ctx, qi_program *program, const char *name);
/* Keeps only the first `count` parameters in the signature and for the caller to pass. */
bool qi_user_kernel_expose(qn_context *ctx, qi_user_kernel *self, size_t count);

#endif
