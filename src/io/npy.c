/* Streams .npy files to and from the device. */
#include "array/schedule.h"
#include "io/format.h"
#include "io/npy_header.h"
#include "runtime/transfer.h"

#include <errno.h>
#include <quern/view.h>
#include <stdlib.h>
#include <string.h>

enum { NARROWING_BYTES = 16 << 10 };

typedef struct source {
    const qi_loading *loading;
    qi_npy_header header;
    qn_dtype dtype; /* on the device */
} source;

static bool read_bytes(const qi_loading *loading, void *data, size_t bytes)
{
    if (fread(data, 1, bytes, loading->stream) == bytes)
        return true;
    if (ferror(loading->stream))
        return qi_fail(loading->ctx, QN_ERROR_FILE, "%s: %s", loading->path, strerror(errno));
    return qi_fail(loading->ctx, QN_ERROR_FORMAT, "%s: the file is cut short", loading->path);
}

static bool read_elements(const source *from, unsigned char *data, size_t bytes)
{
    if (!read_bytes(from->loading, data, bytes))
        return false;
    size_t word = qi_types[qi_types[from->header.dtype].component].size;
    for (size_t at = 0; from->header.swapped && at < bytes; at += word) {
        for (size_t i = 0; i < word / 2; i++) {
            unsigned char first = data[at + i];
            data[at + i] = data[at + word - 1 - i];
            data[at + word - 1 - i] = first;
        }
    }
    for (size_t at = 0; from->header.dtype == QN_BOOL && at < bytes; at++)
        data[at] = data[at] != 0;
    return true;
}

static bool read_narrowed(const source *from, char *piece, size_t count)
{
    unsigned char wide[NARROWING_BYTES];
    size_t size = qi_types[from->header.dtype].size;
    while (count) {
        size_t now = count < sizeof wide / size ? count : sizeof wide / size;
        if (!read_elements(from, wide, now * size))
            return false;
        for (size_t i = 0; i < now; i++, piece += qi_types[from->dtype].size) {
            qi_scalar value = qi_scalar_load(from->header.dtype, wide + i * size);
            if (!qi_scalar_fits(value, from->dtype))
                return qi_fail(from->loading->ctx, QN_ERROR_TYPE,
                               "%s: %s needs 64 bits, which %s lacks", from->loading->path,
                               qi_scalar_show(value).text, from->loading->ctx->device.info.name);
            qi_scalar_store(qi_scalar_cast(value, from->dtype), piece);
        }
        count -= now;
    }
    return true;
}

static bool read_piece(void *piece, size_t bytes, void *user)
{
    const source *from = user;
    return from->dtype == from->header.dtype
               ? read_elements(from, piece, bytes)
               : read_narrowed(from, piece, bytes / qi_types[from->dtype].size);
}

static bool read_header(const qi_loading *loading, qi_npy_header *header)
{
    qn_context *ctx = loading->ctx;
    unsigned char prefix[QI_NPY_PREFIX];
    size_t start, end;
    qi_error error;
    if (!read_bytes(loading, prefix, sizeof prefix))
        return false;
    if (!qi_npy_read_prefix(prefix, &start, &end, &error))
        return qi_fail(ctx, error.status, "%s: %s", loading->path, error.message);
    char *text = qi_scope_own(ctx, calloc(end + 1, 1));
    if (!text || !read_bytes(loading, text + sizeof prefix, end - sizeof prefix))
        return false;
    memcpy(text, prefix, sizeof prefix);
    if (!qi_npy_parse_header(text + start, header, &error))
        return qi_fail(ctx, error.status, "%s: %s", loading->path, error.message);
    int64_t needed = qi_shape_size(&header->shape) * qi_types[header->dtype].size,
            left = loading->bytes - (int64_t)end;
    return loading->bytes < 0 || needed <= left ||
           qi_fail(ctx, QN_ERROR_FORMAT,
                   "%s: the file is cut short: shape %s of %s takes %lld bytes, and %lld follow "
                   "the header",
                   loading->path, qi_shape_show(&header->shape).text, qi_types[header->dtype].name,
                   (long long)needed, (long long)left);
}

qn_array qi_npy_load(qi_loading *loading)
{
    qn_context *ctx = loading->ctx;
    source from = {loading};
    if (read_header(loading, &from.header))
        from.dtype = qi_loaded_type(loading, from.header.dtype);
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

/* A failed write is reported when the file is committed. */
static bool write_piece(void *piece, size_t bytes, void *stream)
{
    return fwrite(piece, 1, bytes, stream) == bytes;
}

void qi_npy_save(qn_array a, FILE *stream, const char *path)
{
    (void)path;
    qn_context *ctx = a.context;
    qi_node *node = qi_read(ctx, a);
    int64_t offset;
    qi_buffer *buffer = node ? qi_computed(ctx, node, &offset) : NULL;
    if (buffer) {
        qi_text header = {0};
        size_t size = qi_types[node->dtype].size;
        qi_npy_write_header(&header, node->dtype, &node->layout.shape);
        if ((!header.failed || qi_fail_memory(ctx)) &&
            write_piece(header.data, header.length, stream))
            qi_download_stream(ctx, buffer, (size_t)offset * size, (size_t)node->size * size,
                               write_piece, stream);
        qi_text_free(&header);
    }
    qi_buffer_release(buffer);
    qi_node_release(node);
}
