/* Reads runs of bytes from files. */
#include "io/stream.h"

#include <errno.h>
#include <string.h>

static bool cut_short(qi_error *error)
{
    return qi_error_set(error, QN_ERROR_FORMAT, "it is cut short");
}

bool qi_stream_read(FILE *stream, void *data, size_t bytes, qi_error *error)
{
    if (fread(data, 1, bytes, stream) == bytes)
        return true;
    return ferror(stream) ? qi_error_set(error, QN_ERROR_FILE, "%s", strerror(errno))
                          : cut_short(error);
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
