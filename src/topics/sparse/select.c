/* Parts of a sparse matrix: rows, columns, single entries and triangles.
 *
 * The host works out the new pattern, and which old entry each new one is. The values stay on the
 * device, and are gathered there. */
#include "runtime/transfer.h"
#include "topics/sparse/entries.h"
#include "topics/sparse/host.h"

#include <quern/elementwise.h>
#include <quern/index.h>
#include <quern/view.h>
#include <stdlib.h>

/* The values at these positions. A position of -1 gives any of them. */
static qn_array values_at(qn_context *ctx, const qi_csr *csr, const int32_t *positions,
                          int64_t count)
{
    if (!count || !csr->pattern->count)
        return qn_zeros(ctx, csr->values->dtype, QN_SHAPE(count));
    qn_array list =
        qn_from_host(ctx, QN_I32, QN_SHAPE(count), positions, (size_t)count * sizeof *positions);
    return qn_take(qi_csr_values(ctx, csr), list);
}

/* The offsets of rows `first` to `last` as they are, and only those rows' indices, so that taking
 * a few rows of a large matrix costs little. */
static bool read_band(qn_context *ctx, const qi_pattern *pattern, int32_t first, int32_t last,
                      qi_host_csr *band)
{
    const size_t size = sizeof(int32_t);
    *band = (qi_host_csr){last + 1 - first, pattern->columns};
    band->offsets = qi_host_list(ctx, band->rows, size);
    if (!band->offsets || !qi_download(ctx, band->offsets, pattern->offsets, (size_t)first * size,
                                       ((size_t)band->rows + 1) * size))
        return false;
    int32_t start = band->offsets[0], count = band->offsets[band->rows] - start;
    band->indices = qi_host_list(ctx, count, size);
    return band->indices && qi_download(ctx, band->indices, pattern->indices, (size_t)start * size,
                                        (size_t)count * size);
}

static qn_array take_rows(qn_context *ctx, const qi_csr *csr, const int32_t *rows, int32_t count)
{
    int32_t first = count ? rows[0] : 0, last = -1;
    for (int32_t i = 0; i < count; i++) {
        first = (int32_t)qi_min(first, rows[i]);
        last = (int32_t)qi_max(last, rows[i]);
    }
    qi_host_csr band, taken;
    int64_t total = 0;
    if (read_band(ctx, csr->pattern, first, last, &band))
        for (int32_t i = 0; i < count; i++)
            total += band.offsets[rows[i] - first + 1] - band.offsets[rows[i] - first];
    qi_host_create(ctx, &taken, count, band.columns, QI_PATTERN_ONLY, total);
    int32_t *sources = qi_host_list(ctx, total, sizeof *sources), next = 0;
    for (int32_t i = 0; sources && i < count; i++) {
        QI_FOR_ENTRIES (at, &band, rows[i] - first) {
            taken.indices[next] = band.indices[at - band.offsets[0]];
            sources[next++] = at;
        }
        taken.offsets[i + 1] = next;
    }
    qn_array result = qi_host_wrap(ctx, &taken, values_at(ctx, csr, sources, total));
    qi_host_free(&band);
    qi_host_free(&taken);
    free(sources);
    return result;
}

/* Rows or columns. The list is in range. */
static qn_array take_lines(qn_array a, int axis, const int32_t *lines, int64_t count)
{
    qn_context *ctx = a.context;
    qi_csr csr;
    if (ctx->status || !qi_check_sparse_shape(ctx, &(qn_shape){2, {count, 0}}) ||
        !qi_csr_of(ctx, axis ? qn_transpose(a) : a, &csr))
        return qi_no_array(ctx);
    qn_array taken = take_rows(ctx, &csr, lines, (int32_t)count);
    return axis ? qn_transpose(taken) : taken;
}

/* `view` is a view of a vector as long as the axis, and its layout says which lines are meant. */
static qn_array take_like(qn_array a, int axis, qn_array view)
{
    const qi_array *picked = qi_array_get(a.context, view);
    if (!picked)
        return qi_no_array(a.context);
    const qi_layout layout = picked->layout;
    int64_t count = qi_shape_size(&layout.shape);
    if (count == qn_dim(a, axis) && layout.offset == 0)
        return qi_own_handle(a);
    int32_t *lines = qi_host_list(a.context, count, sizeof *lines);
    for (int64_t i = 0; lines && i < count; i++)
        lines[i] = (int32_t)(layout.offset + i * layout.strides[0]);
    qn_array result = take_lines(a, axis, lines, count);
    free(lines);
    return result;
}

static bool begin_on_axis(qi_compound *call, qn_array a, int *axis)
{
    return qi_check_axis(a.context, axis, 2) &&
           qi_begin(call, a.context, a.context->place.operation);
}

static qn_array line_numbers(qn_array a, int axis)
{
    return qn_arange(a.context, QN_I32, 0, (double)qn_dim(a, axis), 1);
}

qn_array qi_sparse_slice(qn_array a, int axis, int64_t start, int64_t stop, int64_t step)
{
    qi_compound call;
    if (!begin_on_axis(&call, a, &axis))
        return qi_no_array(a.context);
    return qi_end(&call, take_like(a, axis, qn_slice(line_numbers(a, axis), 0, start, stop, step)));
}

qn_array qi_sparse_index(qn_array a, int axis, int64_t index)
{
    qi_compound call;
    if (!begin_on_axis(&call, a, &axis))
        return qi_no_array(a.context);
    qn_array line = take_like(a, axis, qn_index(line_numbers(a, axis), 0, index));
    return qi_end(&call, qn_index(qn_todense(line), axis, 0));
}

/* Indices along an axis, checked and broadcast as a dense array's are, in memory from malloc. */
static int32_t *read_lines(qn_array a, int axis, qn_array indices, int mode, qn_shape shape)
{
    qn_array lines = qn_take_axis(line_numbers(a, axis), indices, 0, (qn_index_mode)mode);
    int64_t count = qi_shape_size(&shape);
    int32_t *list = qi_host_list(a.context, count, sizeof *list);
    qn_to_host(qn_broadcast_to(lines, shape), QN_I32, list, (size_t)count * sizeof *list);
    return list;
}

static qn_array pick_lines(qn_array a, int axis, qn_array indices, int mode)
{
    qn_shape shape = qn_shape_of(indices);
    if (shape.rank > 1)
        qi_raise(a.context, QN_ERROR_SHAPE,
                 "a sparse matrix has two axes, so the indices must be a vector, not shape %s",
                 qi_shape_show(&shape).text);
    int32_t *lines = read_lines(a, axis, indices, mode, shape);
    qn_array taken = take_lines(a, axis, lines, qi_shape_size(&shape));
    free(lines);
    return shape.rank ? taken : qn_index(qn_todense(taken), axis, 0);
}

static qn_array pick_entries(qn_array a, const qn_array *indices, int mode)
{
    qn_context *ctx = a.context;
    qn_shape shape = qn_shape_of(qn_equal(indices[0], indices[1]));
    int64_t count = qi_shape_size(&shape);
    int32_t *rows = read_lines(a, 0, indices[0], mode, shape);
    int32_t *columns = read_lines(a, 1, indices[1], mode, shape);
    bool *stored = qi_host_list(ctx, count, sizeof *stored);
    qi_csr csr;
    qi_host_csr pattern = {0};
    qn_array result = qi_no_array(ctx);
    if (stored && qi_csr_of(ctx, a, &csr) && qi_host_read_pattern(ctx, csr.pattern, &pattern)) {
        int32_t *positions = rows;
        for (int64_t i = 0; i < count; i++) {
            positions[i] = qi_host_find(&pattern, rows[i], columns[i]);
            stored[i] = positions[i] >= 0;
        }
        qn_array values = values_at(ctx, &csr, positions, count);
        qn_array is_stored = qn_from_host(ctx, QN_BOOL, QN_SHAPE(count), stored, (size_t)count);
        result = qn_reshape(qn_where(is_stored, values, qn_zeros_like(values)), shape);
    }
    qi_host_free(&pattern);
    free(rows);
    free(columns);
    free(stored);
    return result;
}

qn_array qi_sparse_pick(qn_array a, const qn_array *indices, size_t count, int axis, int mode)
{
    qi_compound call;
    if (!begin_on_axis(&call, a, &axis))
        return qi_no_array(a.context);
    if (!indices || count < 1 || count > 2 - (size_t)axis) {
        qi_raise(a.context, QN_ERROR_INDEX,
                 "%zu arrays of indices from axis %d on do not fit a sparse matrix", count, axis);
        return qi_end(&call, qi_no_array(a.context));
    }
    return qi_end(&call, count == 1 ? pick_lines(a, axis, indices[0], mode)
                                    : pick_entries(a, indices, mode));
}

typedef bool (*entry_test)(int32_t row, int32_t column, const void *user);

/* The entries that pass a test. */
static qn_array filtered(qn_array a, entry_test keeps, const void *user)
{
    qn_context *ctx = a.context;
    qi_csr csr;
    qi_host_csr pattern;
    if (!qi_csr_of(ctx, a, &csr))
        return qi_no_array(ctx);
    qi_host_read_pattern(ctx, csr.pattern, &pattern);
    int32_t *sources = qi_host_list(ctx, csr.pattern->count, sizeof *sources), kept = 0;
    for (int32_t row = 0, at = 0; sources && row < pattern.rows; row++) {
        for (; at < pattern.offsets[row + 1]; at++) {
            if (!keeps(row, pattern.indices[at], user))
                continue;
            pattern.indices[kept] = pattern.indices[at];
            sources[kept++] = at;
        }
        pattern.offsets[row + 1] = kept;
    }
    qn_array result = qi_host_wrap(ctx, &pattern, values_at(ctx, &csr, sources, kept));
    qi_host_free(&pattern);
    free(sources);
    return result;
}

static bool is_in_band(int32_t row, int32_t column, const void *user)
{
    const int64_t *diagonals = user, diagonal = (int64_t)column - row;
    return diagonal >= diagonals[0] && diagonal <= diagonals[1];
}

qn_array qi_sparse_band(qn_array a, int64_t lowest, int64_t highest)
{
    return filtered(a, is_in_band, (const int64_t[]){lowest, highest});
}

static bool is_stored_in(int32_t row, int32_t column, const void *pattern)
{
    return qi_host_find(pattern, row, column) >= 0;
}

qn_array qi_sparse_common(qn_array a, qn_array other)
{
    qi_csr csr;
    qi_host_csr pattern = {0};
    qn_array result = qi_no_array(a.context);
    if (qi_csr_of(a.context, other, &csr) && qi_host_read_pattern(a.context, csr.pattern, &pattern))
        result = filtered(a, is_stored_in, &pattern);
    qi_host_free(&pattern);
    return result;
}
