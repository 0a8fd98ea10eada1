/* Moves sparse matrices between the device and the host, and searches and transposes them there. */
#include "topics/sparse/host.h"

#include "topics/sparse/entries.h"

#include <stdlib.h>

bool qi_host_create(qn_context *ctx, qi_host_csr *a, int32_t rows, int32_t columns, int parts,
                    int64_t count)
{
    *a = (qi_host_csr){rows, columns, .parts = parts};
    if (ctx->status || !qi_check_entry_count(ctx, count))
        return false;
    a->offsets = qi_host_list(ctx, rows, sizeof *a->offsets);
    a->indices = qi_host_list(ctx, count, sizeof *a->indices);
    a->values = qi_host_list(ctx, count * parts, sizeof *a->values);
    return a->offsets && a->indices && a->values;
}

void qi_host_free(qi_host_csr *a)
{
    free(a->offsets);
    free(a->indices);
    free(a->values);
    *a = (qi_host_csr){0};
}

bool qi_host_read_pattern(qn_context *ctx, const qi_pattern *pattern, qi_host_csr *a)
{
    *a = (qi_host_csr){pattern->rows, pattern->columns};
    return qi_pattern_download(ctx, pattern, &a->offsets, &a->indices);
}

bool qi_host_read(qn_context *ctx, qn_array matrix, qi_host_csr *a)
{
    qi_csr csr;
    *a = (qi_host_csr){0};
    if (!qi_csr_of(ctx, matrix, &csr) || !qi_host_read_pattern(ctx, csr.pattern, a))
        return false;
    bool is_complex = qi_is_complex(csr.values->dtype);
    a->parts = is_complex ? QI_COMPLEX_VALUES : QI_REAL_VALUES;
    int64_t doubles = (int64_t)csr.pattern->count * a->parts;
    a->values = qi_host_list(ctx, doubles, sizeof *a->values);
    qn_array values = qi_csr_values(ctx, &csr);
    qn_to_host(values, is_complex ? QN_C128 : QN_F64, a->values,
               (size_t)doubles * sizeof *a->values);
    qn_free(values);
    return !ctx->status;
}

qn_array qi_host_wrap(qn_context *ctx, const qi_host_csr *a, qn_array values)
{
    if (ctx->status)
        return qi_no_array(ctx);
    qi_pattern *pattern = qi_pattern_create(ctx, a->rows, a->columns, a->offsets, a->indices);
    qn_array result = qi_sparse_wrap(ctx, pattern, values);
    qi_pattern_release(pattern);
    return result;
}

qn_array qi_upload_doubles(qn_context *ctx, const void *values, int64_t count, int parts,
                           qn_dtype dtype)
{
    qn_dtype given = parts == QI_COMPLEX_VALUES ? QN_C128 : QN_F64;
    size_t size = qi_types[dtype].size;
    if (ctx->status || dtype == given)
        return qn_from_host(ctx, dtype, QN_SHAPE(count), values, (size_t)count * size);
    void *converted = qi_host_list(ctx, count, size);
    if (converted)
        qi_convert_elements(converted, dtype, values, given, (size_t)count);
    qn_array result = qn_from_host(ctx, dtype, QN_SHAPE(count), converted, (size_t)count * size);
    free(converted);
    return result;
}

qn_array qi_host_upload(qn_context *ctx, const qi_host_csr *a, qn_dtype dtype)
{
    qn_array values = qi_upload_doubles(ctx, a->values, qi_host_count(a), a->parts, dtype);
    qn_array result = qi_host_wrap(ctx, a, values);
    qn_free(values);
    return result;
}

int32_t qi_host_find(const qi_host_csr *a, int32_t row, int32_t column)
{
    int32_t low = a->offsets[row], end = a->offsets[row + 1];
    for (int32_t high = end; low < high;) {
        int32_t middle = low + (high - low) / 2;
        if (a->indices[middle] < column)
            low = middle + 1;
        else
            high = middle;
    }
    return low < end && a->indices[low] == column ? low : -1;
}

bool qi_host_adjoint(qn_context *ctx, const qi_host_csr *a, qi_host_csr *adjoint)
{
    int32_t count = qi_host_count(a);
    if (!qi_host_create(ctx, adjoint, a->columns, a->rows, a->parts, count))
        return false;
    /* Each offset starts at the end of its row, and has moved to its start once the row is full. */
    int32_t *cursors = adjoint->offsets;
    for (int32_t at = 0; at < count; at++)
        cursors[a->indices[at]]++;
    for (int32_t column = 0; column < a->columns; column++)
        cursors[column + 1] += cursors[column];
    for (int32_t row = a->rows; row-- > 0;) {
        QI_FOR_ENTRIES (at, a, row) {
            int32_t to = --cursors[a->indices[at]];
            adjoint->indices[to] = row;
            qi_host_set(adjoint, to, conj(qi_host_value(a, at)));
        }
    }
    return true;
}
