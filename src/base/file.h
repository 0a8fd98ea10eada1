/* Files that are written whole or not at all, and small files read at once. */
#ifndef QI_BASE_FILE_H
#define QI_BASE_FILE_H

#include "base/text.h"

#include <stdio.h>

/* A file under construction beside its final place. */
typedef struct qi_output {
    FILE *stream;
    char *path;      /* the final place, links resolved */
    char *temporary; /* the name it has meanwhile, if it has one */
    bool direct;     /* `path` is a device or a pipe, which is written as it is */
} qi_output;

/* The start of the name of every file under construction. */
#define QI_TEMPORARY_PREFIX ".quern-part-"

bool qi_output_open(qi_output *output, const char *path, qi_error *error);
/* Puts the file in place, or discards it if any write failed. With `durable`, the data reaches the
 * disk before it replaces an older file. */
bool qi_output_commit(qi_output *output, bool durable, qi_error *error);
void qi_output_discard(qi_output *output);

/* Appends a file of at most `limit` bytes to `contents`. */
bool qi_file_read(const char *path, size_t limit, qi_text *contents, qi_error *error);

/* Creates a folder and those above it, for the user alone. */
bool qi_make_folders(const char *path);

#endif
