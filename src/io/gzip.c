/* Presents zlib's gzip files as standard streams. */
#include "io/gzip.h"

#ifdef QI_HAS_ZLIB
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

enum { BUFFER_BYTES = 128 << 10, LONGEST_READ = 1 << 30 };

static ssize_t read_packed(void *file, char *data, size_t bytes)
{
    int code;
    int count = gzread(file, data, bytes < LONGEST_READ ? (unsigned)bytes : LONGEST_READ);
    gzerror(file, &code);
    if (code == Z_OK)
        return count;
    if (code != Z_ERRNO)
        errno = code == Z_MEM_ERROR ? ENOMEM : QI_GZIP_DAMAGED;
    return -1;
}

static ssize_t write_packed(void *file, const char *data, size_t bytes)
{
    return (ssize_t)gzfwrite(data, 1, bytes, file);
}

/* zlib remembers a failed write, but gzclose does not report it. */
static int close_packed(void *file)
{
    int earlier;
    gzerror(file, &earlier);
    return gzclose(file) == Z_OK && earlier == Z_OK ? 0 : EOF;
}

static FILE *open_packed(FILE *file, const char *mode, qi_error *error)
{
    const cookie_io_functions_t functions = {read_packed, write_packed, NULL, close_packed};
    int descriptor = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0) {
        qi_stream_fail(error);
        return NULL;
    }
    gzFile packed = gzdopen(descriptor, mode);
    FILE *stream = packed ? fopencookie(packed, mode, functions) : NULL;
    if (stream) {
        gzbuffer(packed, BUFFER_BYTES);
        return stream;
    }
    if (packed)
        gzclose(packed);
    else
        close(descriptor);
    (void)qi_error_memory(error);
    return NULL;
}

#else

static FILE *open_packed(FILE *file, const char *mode, qi_error *error)
{
    (void)file, (void)mode;
    (void)qi_error_not_built(error, "gzip", "zlib1g-dev");
    return NULL;
}

#endif

FILE *qi_gzip_reader(FILE *file, qi_error *error)
{
    return open_packed(file, "rb", error);
}

FILE *qi_gzip_writer(FILE *file, qi_error *error)
{
    return open_packed(file, "wb", error);
}
