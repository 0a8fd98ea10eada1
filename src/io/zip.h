/* Zip archives, Zip64 included, with stored or deflated members. Needs no device. */
#ifndef QI_IO_ZIP_H
#define QI_IO_ZIP_H

#include "base/text.h"
#include "io/stream.h"

enum {
    QI_ZIP_LOCAL = 0x04034b50,
    QI_ZIP_CENTRAL = 0x02014b50,
    QI_ZIP_END = 0x06054b50,
    QI_ZIP_END64 = 0x06064b50,
    QI_ZIP_LOCATOR = 0x07064b50,
    QI_ZIP_DESCRIPTOR = 0x08074b50,
    QI_ZIP_STORED = 0,
    QI_ZIP_DEFLATED = 8,
    QI_DEFLATE_BEST_RATIO = 1032,
    QI_ZIP_MAX_DIRECTORY = 256 << 20 /* bytes */
};

#define qi_error_no_zlib(error)               \
    qi_error_set(error, QN_ERROR_UNSUPPORTED, \
                 "this build of Quern has no zlib; install it (zlib1g-dev) and build again")

typedef struct qi_zip_entry {
    char *name;
    uint64_t offset, packed_bytes, bytes;
    uint32_t checksum;
    uint16_t method, flags;
} qi_zip_entry;

typedef struct qi_zip {
    FILE *stream;
    uint64_t bytes;
    qi_zip_entry *entries;
    size_t count;
    char *directory; /* holds the names */
} qi_zip;

/* Reads the directory of a stream of that length. Call qi_zip_close after a failure too. */
bool qi_zip_open(qi_zip *zip, FILE *stream, int64_t bytes, qi_error *error);
void qi_zip_close(qi_zip *zip);

/* One member is open at a time. Reading its last byte verifies its checksum. */
bool qi_zip_open_member(const qi_zip *zip, const qi_zip_entry *entry, qi_source *member,
                        qi_error *error);
/* With `verify`, it reads what is left first. */
bool qi_zip_close_member(qi_source *member, bool verify, qi_error *error);

/* Starts as {stream, compress}. The caller checks the stream for errors at the end. */
typedef struct qi_zip_writer {
    FILE *stream;
    bool compress;
    uint64_t position, count;
    qi_zip_entry entry; /* the one being written */
    bool wide;          /* its sizes take 64 bits */
    struct qi_deflation *deflation;
    qi_text directory;
} qi_zip_writer;

/* `about_bytes` may fall short of the member's length by a few megabytes. */
bool qi_zip_begin_member(qi_zip_writer *writer, const char *name, uint64_t about_bytes,
                         qi_error *error);
/* False when the stream has failed. */
bool qi_zip_write(qi_zip_writer *writer, const void *data, size_t bytes);
void qi_zip_end_member(qi_zip_writer *writer);
/* Writes the directory and frees the writer, so call it after a failure too. */
bool qi_zip_finish(qi_zip_writer *writer, qi_error *error);

#endif
