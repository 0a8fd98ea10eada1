/* Streams that pack and unpack gzip data, through zlib. Needs no device. */
#ifndef QI_IO_GZIP_H
#define QI_IO_GZIP_H

#include "io/stream.h"

#include <errno.h>

/* The errno of a read that met damaged data, or the file's end within the data. */
#define QI_GZIP_DAMAGED EBADMSG

/* Each gives a new stream over a file that nothing has been read from or written to, or NULL.
 * Closing that stream leaves `file` open. Data that is not packed is read as it is. The writer's
 * fclose fails, with errno set, if any write did. */
FILE *qi_gzip_reader(FILE *file, qi_error *error);
FILE *qi_gzip_writer(FILE *file, qi_error *error);

#endif
