/* Arrays in files. The extension, in any letter case, picks the format. */
#ifndef QUERN_FILE_H
#define QUERN_FILE_H

#include <quern/types.h>

typedef enum qn_load_flags {
    QN_LOAD_NARROW = 1 /* give 64-bit data the 32-bit type where the device lacks the wide one */
} qn_load_flags;

/* Set `size` to sizeof(qn_load_options); any other field left at zero takes its default. */
typedef struct qn_load_options {
    size_t size;
    uint32_t flags;         /* qn_load_flags */
    qn_dtype *stored_dtype; /* if not NULL, receives the type that the file holds */
} qn_load_options;

QN_API qn_array qn_load(qn_context *ctx, const char *path);
QN_API qn_array qn_load_with(qn_context *ctx, const char *path, const qn_load_options *options);

/* The file is written whole or not at all. */
QN_API qn_status qn_save(qn_array a, const char *path);

/* Whether the name is that of a format that qn_load reads. The file need not exist. */
QN_API bool qn_can_load(const char *path);

#endif
