/* Reads a range of the rows of a .npy file. */
#include "io/npy.h"

#include <errno.h>
#include <quern/npy.h>
#include <string.h>
#include <sys/stat.h>

/* The bytes of some rows: one run, or in column order one for each column. */
typedef struct runs {
    FILE *stream;
    int64_t next, stride, length;
    int64_t left; /* of the present run */
} runs;

static bool read_runs(void *state, void *data, size_t bytes, qi_error *error)
{
    runs *from = state;
    for (size_t done = 0; done < bytes;) {
        if (!from->left) {
            if (fseeko(from->stream, from->next, SEEK_SET) != 0)
                return qi_error_set(error, QN_ERROR_FILE, "%s", strerror(errno));
            from->next += from->stride;
            from->left = from->length;
        }
        size_t now = (size_t)qi_min(from->left, (int64_t)(bytes - done));
        if (!qi_stream_read(from->stream, (char *)data + done, now, error))
            return false;
        from->left -= (int64_t)now;
        done += now;
    }
    return true;
}

/* The caller closes the stream, if there is one. */
static bool open_at_elements(qi_loading *loading, qi_npy_header *header)
{
    struct stat facts;
    qi_error error;
    if (!loading->path)
        return qi_fail(loading->ctx, QN_ERROR_ARGUMENT, "the path is NULL");
    if (stat(loading->path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return qi_fail(loading->ctx, QN_ERROR_FILE, "%s: only a regular file can be read by rows",
                       loading->path);
    loading->stream = fopen(loading->path, "rbe");
    if (!loading->stream || fstat(fileno(loading->stream), &facts) != 0)
        return qi_fail(loading->ctx, errno == ENOMEM ? QN_ERROR_MEMORY : QN_ERROR_FILE, "%s: %s",
                       loading->path, strerror(errno));
    qi_source source = qi_stream_source(loading->stream, facts.st_size);
    return qi_npy_read_header(&source, header, &error) || qi_fail_in(loading, &error);
}

qn_shape qn_npy_shape(qn_context *ctx, const char *path)
{
    qi_loading loading = {ctx, path};
    qi_npy_header header;
    bool ok = qi_enter(ctx, __func__) && open_at_elements(&loading, &header);
    if (loading.stream)
        (void)fclose(loading.stream);
    return ok ? header.shape : (qn_shape){0};
}

static qn_array read_rows(const qi_loading *loading, qi_npy_header header, int64_t first,
                          int64_t count)
{
    int64_t rows = header.shape.rank ? header.shape.dims[0] : 0;
    if (!header.shape.rank || first < 0 || count < 0 || first > rows || count > rows - first) {
        qi_raise(loading->ctx, QN_ERROR_INDEX, "%s: shape %s has no %lld rows from row %lld on",
                 loading->path, qi_shape_show(&header.shape).text, (long long)count,
                 (long long)first);
        return qi_no_array(loading->ctx);
    }
    int64_t step = qi_types[header.dtype].size;
    if (!header.column_order && rows)
        step *= qi_shape_size(&header.shape) / rows;
    runs from = {loading->stream, ftello(loading->stream) + first * step, rows * step,
                 count * step};
    header.shape.dims[0] = count;
    return qi_npy_read_body(loading, &(qi_source){read_runs, &from, -1}, &header);
}

qn_array qn_npy_load_rows(qn_context *ctx, const char *path, int64_t first, int64_t count,
                          const qn_load_options *options)
{
    qn_array result = qi_no_array(ctx);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return result;
    qi_loading loading = {ctx, path};
    qi_npy_header header;
    if (qi_read_options(ctx, &loading.options, sizeof loading.options, options) &&
        open_at_elements(&loading, &header))
        result = read_rows(&loading, header, first, count);
    if (loading.stream)
        (void)fclose(loading.stream);
    return qi_end(&call, result);
}

const void *qn_npy_header(qn_context *ctx, qn_dtype dtype, qn_shape shape, size_t *bytes)
{
    qi_text text = {0};
    if (bytes)
        *bytes = 0;
    if (!qi_enter(ctx, __func__) || !qi_check_new(ctx, &dtype, &shape))
        return NULL;
    qi_npy_write_header(&text, dtype, &shape);
    size_t length = text.length;
    const char *header = qi_scope_own_text(ctx, &text);
    if (bytes && !ctx->status)
        *bytes = length;
    return ctx->status ? NULL : header;
}
