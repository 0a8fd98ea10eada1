/* Collects the entries of a sparse matrix on the host. */
#include "topics/sparse/entries.h"

#include <stdlib.h>
#include <string.h>

bool qi_check_entry_count(qn_context *ctx, int64_t count)
{
    return count <= QN_MAX_SPARSE ||
           qi_fail(ctx, QN_ERROR_LIMIT, "%lld entries are more than the %d of a sparse matrix",
                   (long long)count, QN_MAX_SPARSE);
}

bool qi_check_sparse_shape(qn_context *ctx, const qn_shape *shape)
{
    if (shape->rank != 2)
        return qi_fail(ctx, QN_ERROR_SHAPE, "a sparse matrix has two axes, not %d", shape->rank);
    if (qi_min(shape->dims[0], shape->dims[1]) < 0)
        return qi_fail(ctx, QN_ERROR_SHAPE, "shape %s has a negative length",
                       qi_shape_show(shape).text);
    if (qi_max(shape->dims[0], shape->dims[1]) > QN_MAX_SPARSE)
        return qi_fail(ctx, QN_ERROR_LIMIT,
                       "shape %s is past the %d rows or columns of a sparse matrix",
                       qi_shape_show(shape).text, QN_MAX_SPARSE);
    /* Found here, before the host has filled as much memory of its own. */
    uint64_t bytes = ((uint64_t)shape->dims[0] + 1) * sizeof(int32_t);
    return (bytes <= ctx->device.info.max_buffer_bytes && bytes <= ctx->pool.memory_limit) ||
           qi_fail(ctx, QN_ERROR_MEMORY, "the offsets of %lld rows do not fit on %s",
                   (long long)shape->dims[0], ctx->device.info.name);
}

bool qi_entries_start(qi_entries *entries, qn_context *ctx, qn_dtype dtype, const qn_shape *shape)
{
    *entries = (qi_entries){ctx, dtype};
    if (ctx->status || !qi_check_sparse_shape(ctx, shape))
        return false;
    entries->height = (int32_t)shape->dims[0];
    entries->width = (int32_t)shape->dims[1];
    return qi_entries_reserve(entries, 1);
}

static void *resized(qn_context *ctx, void *list, int64_t count, size_t size)
{
    void *moved = (uint64_t)count <= SIZE_MAX / size ? realloc(list, (size_t)count * size) : NULL;
    if (moved)
        qi_prefer_huge_pages(moved, (size_t)count * size);
    return moved || qi_fail_memory(ctx) ? moved : list;
}

bool qi_entries_reserve(qi_entries *entries, int64_t count)
{
    qn_context *ctx = entries->ctx;
    if (ctx->status || count <= entries->capacity || !qi_check_entry_count(ctx, count))
        return !ctx->status;
    count = qi_max(count, qi_min(2 * entries->capacity, QN_MAX_SPARSE));
    entries->rows = resized(ctx, entries->rows, count, sizeof(int32_t));
    entries->columns = resized(ctx, entries->columns, count, sizeof(int32_t));
    entries->values = resized(ctx, entries->values, count, qi_types[entries->dtype].size);
    entries->capacity = count;
    return !ctx->status;
}

void qi_entries_add(qi_entries *entries, int64_t row, int64_t column, const void *value)
{
    if (!qi_entries_reserve(entries, entries->count + 1))
        return;
    size_t size = qi_types[entries->dtype].size;
    entries->rows[entries->count] = (int32_t)row;
    entries->columns[entries->count] = (int32_t)column;
    memcpy(entries->values + (size_t)entries->count++ * size, value, size);
}

void qi_entries_add_nonzero(qi_entries *entries, int64_t row, int64_t column, const void *value)
{
    qi_scalar number = qi_scalar_load(entries->dtype, value);
    bool zero =
        qi_is_inexact(entries->dtype) ? number.real == 0 && number.imag == 0 : !number.integer;
    if (!zero)
        qi_entries_add(entries, row, column, value);
}

bool qi_entries_add_rows(qi_entries *entries, const int32_t *offsets)
{
    if (!qi_entries_reserve(entries, entries->count + offsets[entries->height]))
        return false;
    for (int32_t row = 0; row < entries->height; row++)
        for (int32_t at = offsets[row]; at < offsets[row + 1]; at++)
            entries->rows[entries->count++] = row;
    return true;
}

void qi_entries_add_pattern(qi_entries *entries, const qi_pattern *pattern, qn_array values)
{
    int32_t *offsets, *indices;
    size_t first = (size_t)entries->count, count = (size_t)pattern->count;
    size_t size = qi_types[entries->dtype].size;
    if (qi_pattern_download(entries->ctx, pattern, &offsets, &indices) &&
        qi_entries_add_rows(entries, offsets)) {
        memcpy(entries->columns + first, indices, count * sizeof *indices);
        qn_to_host(values, entries->dtype, entries->values + first * size, count * size);
    }
    free(offsets);
    free(indices);
}

void qi_entries_free(qi_entries *entries)
{
    free(entries->rows);
    free(entries->columns);
    free(entries->values);
    *entries = (qi_entries){entries->ctx, entries->dtype};
}
