/* Reads runs of bytes from files. */
#include "io/stream.h"

#include "base/parallel.h"
#include "io/gzip.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { THREAD_BYTES = 4 << 20 };

/* One long read that threads share: copying from the system's cache is bound by the processor. */
typedef struct long_read {
    int descriptor, parts;
    off_t offset;
    char *data;
    size_t bytes;
    bool whole[QI_MAX_PARTS];
} long_read;

static void read_part(int part, void *user)
{
    long_read *job = user;
    size_t share = job->bytes / (size_t)job->parts, at = share * (size_t)part,
           end = part + 1 < job->parts ? at + share : job->bytes;
    for (ssize_t count = 1; at < end && count > 0; at += count > 0 ? (size_t)count : 0)
        count = pread(job->descriptor, job->data + at, end - at, job->offset + (off_t)at);
    job->whole[part] = at == end;
}

/* After a failure the stream has not moved, and a plain read finds the reason. */
static bool read_in_parallel(FILE *stream, void *data, size_t bytes)
{
    long_read job = {
        .parts = qi_parts_for((int64_t)bytes, THREAD_BYTES), .data = data, .bytes = bytes};
    if (job.parts < 2)
        return false;
    job.descriptor = fileno(stream);
    job.offset = ftello(stream);
    if (job.descriptor < 0 || job.offset < 0)
        return false;
    qi_in_parallel(job.parts, read_part, &job);
    for (int part = 0; part < job.parts; part++)
        if (!job.whole[part])
            return false;
    return fseeko(stream, job.offset + (off_t)bytes, SEEK_SET) == 0;
}

static bool cut_short(qi_error *error)
{
    return qi_error_set(error, QN_ERROR_FORMAT, "it is cut short");
}

bool qi_stream_fail(qi_error *error)
{
    if (errno == QI_GZIP_DAMAGED)
        return qi_error_set(error, QN_ERROR_FORMAT, "its gzip data is damaged or cut short");
    if (errno == ENOMEM)
        return qi_error_memory(error);
    return qi_error_set(error, QN_ERROR_FILE, "%s", strerror(errno));
}

bool qi_stream_read(FILE *stream, void *data, size_t bytes, qi_error *error)
{
    if (read_in_parallel(stream, data, bytes) || fread(data, 1, bytes, stream) == bytes)
        return true;
    return ferror(stream) ? qi_stream_fail(error) : cut_short(error);
}

bool qi_stream_copy(FILE *from, FILE *to, qi_error *error)
{
    char piece[16 << 10];
    size_t count;
    while (!ferror(to) && (count = fread(piece, 1, sizeof piece, from)) > 0)
        (void)fwrite(piece, 1, count, to);
    return !ferror(from) || qi_stream_fail(error);
}

FILE *qi_seekable_begin(FILE *stream, qi_error *error)
{
    struct stat facts;
    if (fstat(fileno(stream), &facts) == 0 && S_ISREG(facts.st_mode))
        return stream;
    FILE *temporary = tmpfile();
    if (!temporary)
        qi_stream_fail(error);
    return temporary;
}

bool qi_seekable_end(FILE *seekable, FILE *stream, bool written, qi_error *error)
{
    if (seekable == stream)
        return written;
    if (written && fseeko(seekable, 0, SEEK_SET) != 0)
        written = qi_stream_fail(error);
    written = written && qi_stream_copy(seekable, stream, error);
    (void)fclose(seekable);
    return written;
}

static bool read_stream(void *stream, void *data, size_t bytes, qi_error *error)
{
    return qi_stream_read(stream, data, bytes, error);
}

qi_source qi_stream_source(FILE *stream, int64_t bytes)
{
    return (qi_source){read_stream, stream, bytes};
}

bool qi_source_read(qi_source *source, void *data, size_t bytes, qi_error *error)
{
    if (source->left >= 0 && bytes > (uint64_t)source->left)
        return cut_short(error);
    if (source->left >= 0)
        source->left -= (int64_t)bytes;
    return !bytes || source->read(source->state, data, bytes, error);
}

qi_excerpt qi_excerpt_of(const char *start, size_t length)
{
    qi_excerpt out = {""};
    size_t kept = length < sizeof out.text ? length : sizeof out.text - sizeof "...";
    while (kept && kept < length && (start[kept] & 0xc0) == 0x80)
        kept--;
    for (size_t i = 0; i < kept; i++)
        out.text[i] = (char)((unsigned char)start[i] < ' ' || start[i] == 0x7f ? '?' : start[i]);
    if (kept < length)
        memcpy(out.text + kept, "...", sizeof "...");
    return out;
}
