/* A run of bytes to read: a file, or a member of an archive. Needs no device. */
#ifndef QI_IO_STREAM_H
#define QI_IO_STREAM_H

#include "base/error.h"

#include <stdio.h>

typedef struct qi_source {
    bool (*read)(void *state, void *data, size_t bytes, qi_error *error);
    void *state;
    int64_t left; /* bytes, or -1 where that is unknown */
} qi_source;

/* The next `bytes` of a stream, or with -1 all that a pipe gives. */
qi_source qi_stream_source(FILE *stream, int64_t bytes);
/* These read exactly that many bytes. */
bool qi_source_read(qi_source *source, void *data, size_t bytes, qi_error *error);
bool qi_stream_read(FILE *stream, void *data, size_t bytes, qi_error *error);

#define qi_error_memory(error) qi_error_set(error, QN_ERROR_MEMORY, "out of host memory")

/* Text from a file, cut and made harmless for a message: qi_excerpt_of(start, length).text */
typedef struct qi_excerpt {
    char text[72];
} qi_excerpt;
qi_excerpt qi_excerpt_of(const char *start, size_t length);

#endif
