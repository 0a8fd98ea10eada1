/* Zip archives through libzip, with stored or deflated members. Needs no device. */
#ifndef QI_IO_ZIP_H
#define QI_IO_ZIP_H

#include "io/stream.h"

/* An archive that is being read, or one that is being written. */
typedef struct qi_zip {
    struct zip *archive;
    FILE *stream;
    uint64_t bytes; /* of an archive that is read */
    size_t count;   /* its members */
    int failure;    /* the errno of the last call on `stream` that failed */
} qi_zip;

/* Reads the directory of a stream of that length. Call qi_zip_close after a failure too, and do not
 * move `zip` before then. */
bool qi_zip_open(qi_zip *zip, FILE *stream, int64_t bytes, qi_error *error);
void qi_zip_close(qi_zip *zip);

/* The bytes of the name as the archive has them. They last until it is closed. */
const char *qi_zip_name(const qi_zip *zip, size_t index);
bool qi_zip_open_member(const qi_zip *zip, size_t index, qi_source *member, qi_error *error);
/* With `verify`, it reads what is left and checks the member's length and checksum. */
bool qi_zip_close_member(qi_source *member, bool verify, qi_error *error);

/* A member to write. Its `contents` know their length. */
typedef struct qi_zip_member {
    const char *name;
    qi_source contents;
} qi_zip_member;

/* Writes a whole archive, reading the members one after another. The stream may be a pipe, and the
 * same members give the same bytes. */
bool qi_zip_write(FILE *stream, const qi_zip_member *members, size_t count, bool compress,
                  qi_error *error);

#endif
