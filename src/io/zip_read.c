/* Reads zip archives. Every size that one states is checked against the file before it is used. */
#include "io/zip.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LOCAL_BYTES = 30, CENTRAL_BYTES = 46, END_BYTES = 22, END64_BYTES = 56, LOCATOR_BYTES = 20 };
enum { LONGEST_COMMENT = 0xffff, ENCRYPTED = 1 };

static uint64_t field(const unsigned char *at, int bytes)
{
    uint64_t value = 0;
    while (bytes--)
        value = value << 8 | at[bytes];
    return value;
}

static bool damaged(qi_error *error, const char *how)
{
    return qi_error_set(error, QN_ERROR_FORMAT, "the archive is damaged: %s", how);
}

static bool lies_within(const qi_zip *zip, uint64_t offset, uint64_t bytes, qi_error *error)
{
    return (offset <= zip->bytes && bytes <= zip->bytes - offset) ||
           damaged(error, "it claims more than the file holds");
}

static bool read_at(const qi_zip *zip, uint64_t offset, void *data, size_t bytes, qi_error *error)
{
    return lies_within(zip, offset, bytes, error) &&
           (fseeko(zip->stream, (off_t)offset, SEEK_SET) == 0 ||
            qi_error_set(error, QN_ERROR_FILE, "%s", strerror(errno))) &&
           qi_stream_read(zip->stream, data, bytes, error);
}

static bool parse_end(const qi_zip *zip, const unsigned char *tail, size_t length, uint64_t *offset,
                      uint64_t *bytes, qi_error *error)
{
    size_t after = length;
    while (after >= END_BYTES && field(tail + after - END_BYTES, 4) != QI_ZIP_END)
        after--;
    if (after < END_BYTES)
        return qi_error_set(error, QN_ERROR_FORMAT,
                            "this is no zip archive, or it is cut short: it has no directory");
    const unsigned char *end = tail + after - END_BYTES;
    *bytes = field(end + 12, 4);
    *offset = field(end + 16, 4);
    if (end - tail < LOCATOR_BYTES || field(end - LOCATOR_BYTES, 4) != QI_ZIP_LOCATOR)
        return true;
    unsigned char wide[END64_BYTES];
    if (!read_at(zip, field(end - LOCATOR_BYTES + 8, 8), wide, sizeof wide, error))
        return false;
    *bytes = field(wide + 40, 8);
    *offset = field(wide + 48, 8);
    return field(wide, 4) == QI_ZIP_END64 || damaged(error, "its Zip64 record is missing");
}

static bool find_directory(const qi_zip *zip, uint64_t *offset, uint64_t *bytes, qi_error *error)
{
    size_t length = LOCATOR_BYTES + END_BYTES + LONGEST_COMMENT;
    length = zip->bytes < length ? (size_t)zip->bytes : length;
    unsigned char *tail = malloc(length + 1);
    bool found = (tail || qi_error_memory(error)) &&
                 read_at(zip, zip->bytes - length, tail, length, error) &&
                 parse_end(zip, tail, length, offset, bytes, error) &&
                 lies_within(zip, *offset, *bytes, error);
    free(tail);
    return found;
}

/* A field that is all ones has its value in the Zip64 block among the extras. */
static void widen(qi_zip_entry *entry, const unsigned char *extra, size_t length)
{
    uint64_t *const fields[] = {&entry->bytes, &entry->packed_bytes, &entry->offset};
    for (size_t at = 0, end; at + 4 <= length; at = end) {
        end = at + 4 + (size_t)field(extra + at + 2, 2);
        if (field(extra + at, 2) != 1 || end > length)
            continue;
        at += 4;
        for (size_t i = 0; i < QI_COUNT(fields) && at + 8 <= end; i++) {
            if (*fields[i] == UINT32_MAX) {
                *fields[i] = field(extra + at, 8);
                at += 8;
            }
        }
    }
}

static bool parse_directory(qi_zip *zip, size_t length, qi_error *error)
{
    for (size_t at = 0; at < length;) {
        unsigned char *record = (unsigned char *)zip->directory + at;
        if (length - at < CENTRAL_BYTES || field(record, 4) != QI_ZIP_CENTRAL)
            return damaged(error, "its directory cannot be read");
        size_t name = (size_t)field(record + 28, 2), extra = (size_t)field(record + 30, 2);
        at += CENTRAL_BYTES + name + extra + (size_t)field(record + 32, 2);
        if (at > length)
            return damaged(error, "its directory is cut short");
        qi_zip_entry *entry = &zip->entries[zip->count++];
        *entry = (qi_zip_entry){.name = (char *)record,
                                .offset = field(record + 42, 4),
                                .packed_bytes = field(record + 20, 4),
                                .bytes = field(record + 24, 4),
                                .checksum = (uint32_t)field(record + 16, 4),
                                .method = (uint16_t)field(record + 10, 2),
                                .flags = (uint16_t)field(record + 8, 2)};
        widen(entry, record + CENTRAL_BYTES + name, extra);
        memmove(record, record + CENTRAL_BYTES, name);
        record[name] = '\0';
    }
    return true;
}

bool qi_zip_open(qi_zip *zip, FILE *stream, int64_t bytes, qi_error *error)
{
    *zip = (qi_zip){stream, (uint64_t)bytes};
    uint64_t offset, length;
    unsigned char start[4];
    if (bytes < 0)
        return qi_error_set(error, QN_ERROR_FILE, "an archive cannot be read from a pipe");
    if (!find_directory(zip, &offset, &length, error) ||
        (length && !read_at(zip, offset, start, sizeof start, error)))
        return false;
    if (length && field(start, 4) != QI_ZIP_CENTRAL)
        return damaged(error, "its directory is not where it claims");
    if (length > QI_ZIP_MAX_DIRECTORY)
        return qi_error_set(error, QN_ERROR_LIMIT, "its directory takes more than %d bytes",
                            QI_ZIP_MAX_DIRECTORY);
    zip->directory = malloc((size_t)length + 1);
    zip->entries = calloc((size_t)length / CENTRAL_BYTES + 1, sizeof *zip->entries);
    return ((zip->directory && zip->entries) || qi_error_memory(error)) &&
           read_at(zip, offset, zip->directory, (size_t)length, error) &&
           parse_directory(zip, (size_t)length, error);
}

void qi_zip_close(qi_zip *zip)
{
    free(zip->directory);
    free(zip->entries);
    *zip = (qi_zip){0};
}

/* Leaves the stream at the member's first byte. */
static bool seek_member(const qi_zip *zip, const qi_zip_entry *entry, qi_error *error)
{
    unsigned char local[LOCAL_BYTES];
    if (entry->flags & ENCRYPTED)
        return qi_error_set(error, QN_ERROR_FORMAT, "it is encrypted; save it without a password");
    if (entry->method != QI_ZIP_STORED && entry->method != QI_ZIP_DEFLATED)
        return qi_error_set(error, QN_ERROR_FORMAT,
                            "it is packed by zip method %d; only stored and deflated are read",
                            entry->method);
    if (!read_at(zip, entry->offset, local, sizeof local, error))
        return false;
    uint64_t start = entry->offset + LOCAL_BYTES + field(local + 26, 2) + field(local + 28, 2);
    if (field(local, 4) != QI_ZIP_LOCAL)
        return damaged(error, "the member is not where the directory claims");
    if (entry->method == QI_ZIP_STORED ? entry->bytes != entry->packed_bytes
                                       : entry->bytes / QI_DEFLATE_BEST_RATIO > entry->packed_bytes)
        return damaged(error, "the member claims more than its packed bytes can hold");
    return lies_within(zip, start, entry->packed_bytes, error) &&
           read_at(zip, start, local, 0, error);
}

#ifdef QI_HAS_ZLIB
#include <zlib.h>

typedef struct unpacking {
    const qi_zip_entry *entry;
    qi_source packed;
    uint64_t done;
    uLong checksum;
    z_stream inflater;
    unsigned char input[64 << 10];
} unpacking;

static bool inflate_into(unpacking *self, unsigned char *data, size_t bytes, qi_error *error)
{
    z_stream *inflater = &self->inflater;
    inflater->next_out = data;
    inflater->avail_out = (uInt)bytes;
    while (inflater->avail_out) {
        if (!inflater->avail_in) {
            inflater->next_in = self->input;
            inflater->avail_in = self->packed.left < (int64_t)sizeof self->input
                                     ? (uInt)self->packed.left
                                     : sizeof self->input;
            if (!qi_source_read(&self->packed, self->input, inflater->avail_in, error))
                return false;
        }
        int code = inflate(inflater, Z_NO_FLUSH);
        if (code == Z_MEM_ERROR)
            return qi_error_memory(error);
        if (code != Z_OK && (code != Z_STREAM_END || inflater->avail_out))
            return damaged(error, "the member does not unpack");
    }
    return true;
}

static bool read_member(void *state, void *data, size_t bytes, qi_error *error)
{
    enum { CACHED_BYTES = 256 << 10 }; /* the checksum finds a piece still in the cache */
    unpacking *self = state;
    for (size_t at = 0, now; at < bytes; at += now) {
        unsigned char *piece = (unsigned char *)data + at;
        now = bytes - at < CACHED_BYTES ? bytes - at : CACHED_BYTES;
        if (self->entry->method == QI_ZIP_STORED ? !qi_source_read(&self->packed, piece, now, error)
                                                 : !inflate_into(self, piece, now, error))
            return false;
        self->checksum = crc32(self->checksum, piece, (uInt)now);
    }
    self->done += bytes;
    return self->done < self->entry->bytes || self->checksum == self->entry->checksum ||
           damaged(error, "the member's checksum is wrong");
}

static bool start_member(FILE *stream, const qi_zip_entry *entry, qi_source *member,
                         qi_error *error)
{
    unpacking *self = calloc(1, sizeof *self);
    if (!self || inflateInit2(&self->inflater, -MAX_WBITS) != Z_OK) {
        free(self);
        return qi_error_memory(error);
    }
    self->entry = entry;
    self->packed = qi_stream_source(stream, (int64_t)entry->packed_bytes);
    *member = (qi_source){read_member, self, (int64_t)entry->bytes};
    return true;
}

static void end_member(qi_source *member)
{
    inflateEnd(&((unpacking *)member->state)->inflater);
    free(member->state);
}

#else

static bool start_member(FILE *stream, const qi_zip_entry *entry, qi_source *member,
                         qi_error *error)
{
    (void)stream, (void)entry, (void)member;
    return qi_error_no_zlib(error);
}

static void end_member(qi_source *member)
{
    (void)member;
}

#endif

bool qi_zip_open_member(const qi_zip *zip, const qi_zip_entry *entry, qi_source *member,
                        qi_error *error)
{
    return seek_member(zip, entry, error) && start_member(zip->stream, entry, member, error);
}

bool qi_zip_close_member(qi_source *member, bool verify, qi_error *error)
{
    char rest[4096];
    bool sound = true;
    while (verify && sound && member->left)
        sound = qi_source_read(
            member, rest, member->left < (int64_t)sizeof rest ? (size_t)member->left : sizeof rest,
            error);
    end_member(member);
    return sound;
}
