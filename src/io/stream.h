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

/* For a library that seeks in what it writes: gives `stream` itself if it can seek, and otherwise a
 * temporary file. NULL after a failure. */
FILE *qi_seekable_begin(FILE *stream, qi_error *error);
/* Passes a temporary file's contents on to `stream` if `written`, and closes it. */
bool qi_seekable_end(FILE *seekable, FILE *stream, bool written, qi_error *error);
/* Copies the rest of `from`. A failed write is left for the caller to find in `to`. */
bool qi_stream_copy(FILE *from, FILE *to, qi_error *error);

/* Gives the reason why ferror holds for a stream, and is false. Call it while errno stands. */
bool qi_stream_fail(qi_error *error);

/* No deflated data unpacks to more than this many times its length. */
enum { QI_DEFLATE_BEST_RATIO = 1032 };

#define qi_error_memory(error) qi_error_set(error, QN_ERROR_MEMORY, "out of host memory")

/* The refusal of a build that was made without an optional library. */
#define qi_error_not_built(error, what, package) \
    qi_error_set(error, QN_ERROR_UNSUPPORTED,    \
                 "this build of Quern has no " what "; install " package " and build it again")

/* Text from a file, cut and made harmless for a message: qi_excerpt_of(start, length).text */
typedef struct qi_excerpt {
    char text[72];
} qi_excerpt;
qi_excerpt qi_excerpt_of(const char *start, size_t length);

#endif
