/* Saves Matrix Market files: sparse matrices by coordinates, and dense ones as arrays. */
#include "io/decimal.h"
#include "io/mtx.h"

#include <quern/view.h>
#include <stdlib.h>

/* The format has no float32, and its readers take doubles, so the digits are those of a double. */
static void write_value(FILE *stream, qn_dtype dtype, const char *values, int64_t at)
{
    char text[2 * QI_DECIMAL_ROOM + 2];
    qi_scalar value = qi_scalar_load(dtype, values + (size_t)at * qi_types[dtype].size);
    size_t length =
        qi_decimal_write(text, qi_is_inexact(dtype) ? qi_scalar_real(value.real) : value, '.');
    if (qi_is_complex(dtype)) {
        text[length++] = ' ';
        length += qi_decimal_write(text + length, qi_scalar_real(value.imag), '.');
    }
    text[length++] = '\n';
    (void)fwrite(text, 1, length, stream);
}

static void write_header(FILE *stream, const char *format, qn_dtype dtype, const qn_shape *shape)
{
    const char *field = qi_is_complex(dtype) ? "complex"
                        : qi_is_float(dtype) ? "real"
                        : dtype == QN_U64    ? "unsigned-integer"
                                             : "integer";
    (void)fprintf(stream, "%%%%MatrixMarket matrix %s %s general\n%lld %lld", format, field,
                  (long long)shape->dims[0], (long long)shape->dims[1]);
}

static void write_sparse(qn_array a, FILE *stream)
{
    qn_context *ctx = a.context;
    qn_shape shape = qn_shape_of(a);
    qi_entries entries;
    qi_csr csr;
    if (qi_entries_start(&entries, ctx, qn_dtype_of(a), &shape) && qi_csr_of(ctx, a, &csr))
        qi_entries_add_pattern(&entries, csr.pattern, qi_csr_values(ctx, &csr));
    if (!ctx->status) {
        write_header(stream, "coordinate", entries.dtype, &shape);
        (void)fprintf(stream, " %lld\n", (long long)entries.count);
    }
    for (int64_t at = 0; at < entries.count && !ctx->status && !ferror(stream); at++) {
        (void)fprintf(stream, "%d %d ", entries.rows[at] + 1, entries.columns[at] + 1);
        write_value(stream, entries.dtype, entries.values, at);
    }
    qi_entries_free(&entries);
}

/* A vector is written as one column, since few readers know the format's own vectors. */
static void write_dense(qn_array a, FILE *stream, const char *path)
{
    qn_context *ctx = a.context;
    qn_shape shape = qn_shape_of(a);
    qn_dtype dtype = qn_dtype_of(a);
    int64_t count = qn_size(a);
    if (shape.rank > 2)
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "%s: a Matrix Market file holds a vector or a matrix, not shape %s; use .npy",
                 path, qi_shape_show(&shape).text);
    char *values = ctx->status ? NULL : qi_host_list(ctx, count, qi_types[dtype].size);
    if (values &&
        !qn_to_host(qn_transpose(a), dtype, values, (size_t)count * qi_types[dtype].size)) {
        shape = shape.rank == 2 ? shape : QN_SHAPE(count, 1);
        write_header(stream, "array", dtype, &shape);
        (void)fputc('\n', stream);
        for (int64_t at = 0; at < count && !ferror(stream); at++)
            write_value(stream, dtype, values, at);
    }
    free(values);
}

void qi_mtx_save(qn_array a, FILE *stream, const char *path)
{
    if (qn_is_sparse(a))
        write_sparse(a, stream);
    else
        write_dense(a, stream, path);
}
