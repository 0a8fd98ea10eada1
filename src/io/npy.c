/* Streams .npy files to and from the device. */
#include "io/npy.h"

#include "schedule/evaluate.h"

#include <errno.h>
#include <math.h>
#include <quern/view.h>

enum { NARROWING_BYTES = 16 << 10 };

typedef struct reader {
    const qi_loading *loading;
    qi_source *source;
    qi_npy_header header;
    qn_dtype dtype; /* on the device */
} reader;

static bool overflows(double wide, double narrow)
{
    return isinf(narrow) && !isinf(wide);
}

bool qi_narrow_elements(const qi_loading *loading, void *to, qn_dtype to_dtype, const void *from,
                        qn_dtype from_dtype, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        qi_scalar wide =
            qi_scalar_load(from_dtype, (const char *)from + i * qi_types[from_dtype].size);
        qi_scalar narrow = qi_scalar_cast(wide, to_dtype);
        if (!qi_scalar_fits(wide, to_dtype) || overflows(wide.real, narrow.real) ||
            overflows(wide.imag, narrow.imag))
            return qi_fail(loading->ctx, QN_ERROR_TYPE, "%s: %s needs %s, which %s lacks",
                           loading->path, qi_scalar_show(wide).text, qi_types[from_dtype].name,
                           loading->ctx->device.info.name);
        qi_scalar_store(narrow, (char *)to + i * qi_types[to_dtype].size);
    }
    return true;
}

static bool read_elements(const reader *from, void *data, size_t bytes)
{
    qi_error error;
    return qi_npy_read_elements(from->source, &from->header, data, bytes, &error) ||
           qi_fail_in(from->loading, &error);
}

static bool read_narrowed(const reader *from, char *piece, size_t count)
{
    double wide[NARROWING_BYTES / sizeof(double)];
    size_t size = qi_types[from->header.dtype].size;
    while (count) {
        size_t now = count < sizeof wide / size ? count : sizeof wide / size;
        if (!read_elements(from, wide, now * size) ||
            !qi_narrow_elements(from->loading, piece, from->dtype, wide, from->header.dtype, now))
            return false;
        piece += now * qi_types[from->dtype].size;
        count -= now;
    }
    return true;
}

static bool read_piece(void *piece, size_t bytes, void *user)
{
    const reader *from = user;
    return from->dtype == from->header.dtype
               ? read_elements(from, piece, bytes)
               : read_narrowed(from, piece, bytes / qi_types[from->dtype].size);
}

qn_array qi_npy_read(const qi_loading *loading, qi_source *source)
{
    qi_npy_header header;
    qi_error error;
    return qi_npy_read_header(source, &header, &error) || qi_fail_in(loading, &error)
               ? qi_npy_read_body(loading, source, &header)
               : qi_no_array(loading->ctx);
}

qn_array qi_npy_read_body(const qi_loading *loading, qi_source *source, const qi_npy_header *header)
{
    qn_context *ctx = loading->ctx;
    reader from = {loading, source, *header, qi_loaded_type(loading, header->dtype)};
    if (!from.dtype)
        return qi_no_array(ctx);
    qn_shape shape = from.header.shape;
    for (int axis = 0; from.header.column_order && axis < shape.rank; axis++)
        shape.dims[axis] = from.header.shape.dims[shape.rank - 1 - axis];
    int64_t size = qi_shape_size(&shape);
    qi_buffer *buffer = qi_buffer_for(ctx, from.dtype, size);
    if (buffer)
        qi_upload_stream(ctx, buffer, 0, (size_t)size * qi_types[from.dtype].size, read_piece,
                         &from);
    qn_array array = qi_wrap_buffer(ctx, from.dtype, &shape, buffer);
    return from.header.column_order ? qn_transpose(array) : array;
}

qn_array qi_npy_load(qi_loading *loading)
{
    qi_source source = qi_stream_source(loading->stream, loading->bytes);
    return qi_npy_read(loading, &source);
}

typedef struct destination {
    FILE *stream;
    int failure; /* the errno of a write that failed */
} destination;

static bool write_piece(void *piece, size_t bytes, void *user)
{
    destination *to = user;
    bool is_written = fwrite(piece, 1, bytes, to->stream) == bytes;
    if (!is_written)
        to->failure = errno;
    return is_written;
}

void qi_npy_save(qn_array a, FILE *stream, const char *path)
{
    qn_context *ctx = a.context;
    qi_node *node = qi_read(ctx, a);
    int64_t offset;
    qi_buffer *buffer = node ? qi_computed(ctx, node, &offset) : NULL;
    destination to = {stream};
    (void)path;
    if (buffer) {
        qi_text header = {0};
        size_t size = qi_types[node->dtype].size;
        qi_npy_write_header(&header, node->dtype, &node->layout.shape);
        if (header.failed)
            (void)qi_fail_memory(ctx);
        else if (write_piece(header.data, header.length, &to))
            qi_download_stream(ctx, buffer, (size_t)offset * size, (size_t)node->size * size,
                               write_piece, &to);
        qi_text_free(&header);
    }
    qi_buffer_release(buffer);
    qi_node_release(node);
    /* A failed write is reported, from errno, when the file is committed. Intel's CPU runtime has
     * cleared errno by now. */
    if (to.failure)
        errno = to.failure;
}
