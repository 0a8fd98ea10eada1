/* Writes zip archives in one pass, so that a pipe will do. The same arrays give the same bytes. */
#include "io/zip.h"

#include <stdlib.h>
#include <string.h>

enum { HAS_DESCRIPTOR = 1 << 3, UTF8_NAME = 1 << 11, PLAIN_VERSION = 20, WIDE_VERSION = 45 };
enum { UNIX = 3 << 8, FIRST_DAY = 1 << 5 | 1, REGULAR_FILE = 0100644 };

/* Some readers take 32-bit sizes as signed. */
#define WIDE_FROM ((uint64_t)INT32_MAX)

typedef struct record {
    unsigned char data[128];
    size_t length;
} record;

static void add(record *out, uint64_t value, int bytes)
{
    for (int i = 0; i < bytes; i++, value >>= 8)
        out->data[out->length++] = (unsigned char)value;
}

static void emit(qi_zip_writer *writer, const void *data, size_t bytes)
{
    writer->position += fwrite(data, 1, bytes, writer->stream);
}

#ifdef QI_HAS_ZLIB
#define ZLIB_CONST
#include <zlib.h>

struct qi_deflation {
    z_stream deflater;
    unsigned char output[64 << 10];
};

static bool start_packing(qi_zip_writer *writer, qi_error *error)
{
    enum { MEMORY_LEVEL = 8 };
    if (!writer->compress)
        return true;
    writer->deflation = calloc(1, sizeof *writer->deflation);
    return (writer->deflation &&
            deflateInit2(&writer->deflation->deflater, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                         -MAX_WBITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK) ||
           qi_error_memory(error);
}

static void pack(qi_zip_writer *writer, const void *data, size_t bytes, bool last)
{
    struct qi_deflation *state = writer->deflation;
    uint64_t before = writer->position;
    if (bytes)
        writer->entry.checksum = (uint32_t)crc32(writer->entry.checksum, data, (uInt)bytes);
    if (state) {
        state->deflater.next_in = data;
        state->deflater.avail_in = (uInt)bytes;
        do {
            state->deflater.next_out = state->output;
            state->deflater.avail_out = sizeof state->output;
            deflate(&state->deflater, last ? Z_FINISH : Z_NO_FLUSH);
            emit(writer, state->output, sizeof state->output - state->deflater.avail_out);
        } while (!state->deflater.avail_out);
    } else {
        emit(writer, data, bytes);
    }
    writer->entry.bytes += bytes;
    writer->entry.packed_bytes += writer->position - before;
}

static void stop_packing(qi_zip_writer *writer)
{
    if (writer->deflation)
        deflateEnd(&writer->deflation->deflater);
    free(writer->deflation);
    writer->deflation = NULL;
}

#else

static bool start_packing(qi_zip_writer *writer, qi_error *error)
{
    (void)writer;
    return qi_error_no_zlib(error);
}

static void pack(qi_zip_writer *writer, const void *data, size_t bytes, bool last)
{
    (void)writer, (void)data, (void)bytes, (void)last;
}

static void stop_packing(qi_zip_writer *writer)
{
    (void)writer;
}

#endif

/* The fields that a member's two headers share. */
static void add_description(record *out, const qi_zip_entry *entry, bool wide, int extra_bytes)
{
    add(out, wide ? WIDE_VERSION : PLAIN_VERSION, 2);
    add(out, entry->flags, 2);
    add(out, entry->method, 2);
    add(out, 0, 2);
    add(out, FIRST_DAY, 2);
    add(out, entry->checksum, 4);
    add(out, wide ? UINT32_MAX : entry->packed_bytes, 4);
    add(out, wide ? UINT32_MAX : entry->bytes, 4);
    add(out, strlen(entry->name), 2);
    add(out, wide ? (uint64_t)extra_bytes : 0, 2);
}

static record wide_extra(const qi_zip_entry *entry, bool with_offset)
{
    record out = {.length = 0};
    add(&out, 1, 2);
    add(&out, with_offset ? 24 : 16, 2);
    add(&out, entry->bytes, 8);
    add(&out, entry->packed_bytes, 8);
    add(&out, entry->offset, with_offset ? 8 : 0);
    return out;
}

static void emit_local_header(qi_zip_writer *writer)
{
    record header = {.length = 0}, extra = wide_extra(&writer->entry, false);
    add(&header, QI_ZIP_LOCAL, 4);
    add_description(&header, &writer->entry, writer->wide, (int)extra.length);
    emit(writer, header.data, header.length);
    emit(writer, writer->entry.name, strlen(writer->entry.name));
    emit(writer, extra.data, writer->wide ? extra.length : 0);
}

bool qi_zip_begin_member(qi_zip_writer *writer, const char *name, uint64_t about_bytes,
                         qi_error *error)
{
    if (strlen(name) > UINT16_MAX)
        return qi_error_set(error, QN_ERROR_LIMIT, "a member's name is longer than %d bytes",
                            UINT16_MAX);
    /* Where the header cannot be mended afterwards, the sizes follow the data. */
    bool seekable = ftello(writer->stream) == (off_t)writer->position;
    writer->entry = (qi_zip_entry){strdup(name), writer->position,
                                   .method = writer->compress ? QI_ZIP_DEFLATED : QI_ZIP_STORED,
                                   .flags = UTF8_NAME | (seekable ? 0 : HAS_DESCRIPTOR)};
    writer->wide = about_bytes >= WIDE_FROM / 2;
    if (!(writer->entry.name || qi_error_memory(error)) || !start_packing(writer, error))
        return false;
    emit_local_header(writer);
    return true;
}

bool qi_zip_write(qi_zip_writer *writer, const void *data, size_t bytes)
{
    enum { PIECE = 1 << 20 };
    for (size_t at = 0; at < bytes && !ferror(writer->stream); at += PIECE)
        pack(writer, (const char *)data + at, bytes - at < PIECE ? bytes - at : PIECE, false);
    return !ferror(writer->stream);
}

static void state_sizes(qi_zip_writer *writer)
{
    const qi_zip_entry *entry = &writer->entry;
    uint64_t end = writer->position;
    if (entry->flags & HAS_DESCRIPTOR) {
        record descriptor = {.length = 0};
        add(&descriptor, QI_ZIP_DESCRIPTOR, 4);
        add(&descriptor, entry->checksum, 4);
        add(&descriptor, entry->packed_bytes, writer->wide ? 8 : 4);
        add(&descriptor, entry->bytes, writer->wide ? 8 : 4);
        emit(writer, descriptor.data, descriptor.length);
    } else if (fseeko(writer->stream, (off_t)entry->offset, SEEK_SET) == 0) {
        /* A seek in a file fails only with a failed write, which the stream remembers. */
        emit_local_header(writer);
        (void)fseeko(writer->stream, (off_t)end, SEEK_SET);
        writer->position = end;
    }
}

void qi_zip_end_member(qi_zip_writer *writer)
{
    qi_zip_entry *entry = &writer->entry;
    pack(writer, "", 0, true);
    stop_packing(writer);
    state_sizes(writer);
    bool wide = writer->wide || entry->offset >= WIDE_FROM;
    record header = {.length = 0}, extra = wide_extra(entry, true);
    add(&header, QI_ZIP_CENTRAL, 4);
    add(&header, UNIX | WIDE_VERSION, 2);
    add_description(&header, entry, wide, (int)extra.length);
    add(&header, 0, 6); /* no comment, the first disk, binary data */
    add(&header, (uint64_t)REGULAR_FILE << 16, 4);
    add(&header, wide ? UINT32_MAX : entry->offset, 4);
    qi_text_append(&writer->directory, (const char *)header.data, header.length);
    qi_text_put(&writer->directory, entry->name);
    qi_text_append(&writer->directory, (const char *)extra.data, wide ? extra.length : 0);
    writer->count++;
    free(entry->name);
    entry->name = NULL;
}

bool qi_zip_finish(qi_zip_writer *writer, qi_error *error)
{
    uint64_t start = writer->position, bytes = writer->directory.length, count = writer->count;
    bool wide = count >= UINT16_MAX || start + bytes >= WIDE_FROM;
    bool whole = !writer->directory.failed;
    emit(writer, qi_text_string(&writer->directory), writer->directory.length);
    record end = {.length = 0};
    if (wide) {
        add(&end, QI_ZIP_END64, 4);
        add(&end, 44, 8); /* the rest of this record */
        add(&end, UNIX | WIDE_VERSION, 2);
        add(&end, WIDE_VERSION, 2);
        add(&end, 0, 8); /* disk numbers */
        add(&end, count, 8);
        add(&end, count, 8);
        add(&end, bytes, 8);
        add(&end, start, 8);
        add(&end, QI_ZIP_LOCATOR, 4);
        add(&end, 0, 4);
        add(&end, start + bytes, 8);
        add(&end, 1, 4); /* disks */
    }
    add(&end, QI_ZIP_END, 4);
    add(&end, 0, 4);
    add(&end, wide ? UINT16_MAX : count, 2);
    add(&end, wide ? UINT16_MAX : count, 2);
    add(&end, wide ? UINT32_MAX : bytes, 4);
    add(&end, wide ? UINT32_MAX : start, 4);
    add(&end, 0, 2); /* no comment */
    emit(writer, end.data, end.length);
    stop_packing(writer);
    free(writer->entry.name);
    qi_text_free(&writer->directory);
    return whole || qi_error_memory(error);
}
