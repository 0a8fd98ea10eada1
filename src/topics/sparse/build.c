/* Builds sparse matrices from coordinates, CSR arrays, dense matrices and diagonals. */
#include "array/history.h"
#include "graph/promote.h"
#include "topics/sparse/entries.h"
#include "topics/sparse/product.h"
#include "topics/sparse/sharded.h"

#include <quern/view.h>
#include <stdlib.h>

enum { SLAB_ELEMENTS = 1 << 22 }; /* of a dense matrix on the host at once */

/* The elements of a vector or a single value, as `count` of `dtype`. */
static void read_list(qn_context *ctx, qn_array list, const char *what, qn_dtype dtype,
                      int64_t count, void *out)
{
    qn_shape shape = qi_array_get(ctx, list) ? qn_shape_of(list) : QN_SHAPE();
    if (shape.rank > 1 || (shape.rank == 1 && shape.dims[0] != count))
        qi_raise(ctx, QN_ERROR_SHAPE, "the %s have shape %s, where %lld are needed", what,
                 qi_shape_show(&shape).text, (long long)count);
    qn_to_host(qn_broadcast_to(list, QN_SHAPE(count)), dtype, out,
               (size_t)count * qi_types[dtype].size);
}

/* The same for indices, which must be from 0 to `last`. */
static void read_indices(qn_context *ctx, qn_array list, const char *what, int64_t count,
                         int64_t last, int32_t *out)
{
    qn_dtype dtype = qn_dtype_of(list);
    if (!ctx->status && count && !qi_is_integer(dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "the %s are %s, and must be integers", what,
                 qi_types[dtype].name);
    int64_t *wide = dtype == QN_I32 ? NULL : qi_host_list(ctx, count, sizeof *wide);
    read_list(ctx, list, what, wide ? QN_I64 : QN_I32, count, wide ? (void *)wide : out);
    for (int64_t i = 0; i < count && !ctx->status; i++) {
        int64_t index = wide ? wide[i] : out[i];
        if (index < 0 || index > last)
            qi_raise(ctx, QN_ERROR_INDEX, "element %lld of the %s is %s, outside 0 to %lld",
                     (long long)i, what, qi_scalar_show((qi_scalar){dtype, .integer = index}).text,
                     (long long)last);
        out[i] = (int32_t)index;
    }
    free(wide);
}

/* Checks every handle, and gives the length of the first list that is no single value. */
static int64_t entry_count(qn_context *ctx, const qn_array *lists, size_t count)
{
    int64_t length = 1;
    for (size_t i = count; i-- > 0;)
        if (qi_array_get(ctx, lists[i]) && qn_ndim(lists[i]))
            length = qn_size(lists[i]);
    return length;
}

qn_array qn_sparse_from_coo(qn_shape shape, qn_array rows, qn_array columns, qn_array values)
{
    qn_context *ctx = rows.context ? rows.context : qi_either_context(columns, values);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    int64_t count = entry_count(ctx, (const qn_array[]){rows, columns, values}, 3);
    qi_entries entries;
    if (qi_entries_start(&entries, ctx, qn_dtype_of(values), &shape) &&
        qi_entries_reserve(&entries, count)) {
        read_indices(ctx, rows, "rows", count, entries.height - 1, entries.rows);
        read_indices(ctx, columns, "columns", count, entries.width - 1, entries.columns);
        read_list(ctx, qi_without_history(values), "values", entries.dtype, count, entries.values);
        entries.count = count;
    }
    return qi_end(&call, qi_with_assembly_rule(qi_entries_finish(&entries), rows, columns, values));
}

static bool read_offsets(qn_context *ctx, qn_array list, int32_t rows, int64_t count, int32_t *out)
{
    if (qi_array_get(ctx, list) && qn_size(list) != (int64_t)rows + 1)
        return qi_fail(ctx, QN_ERROR_SHAPE, "%d rows need %d row offsets, but there are %lld", rows,
                       rows + 1, (long long)qn_size(list));
    read_indices(ctx, list, "row offsets", (int64_t)rows + 1, count, out);
    if (ctx->status)
        return false;
    if (out[0] != 0 || out[rows] != count)
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "the row offsets run from %d to %d, and must run from 0 to the %lld entries",
                       out[0], out[rows], (long long)count);
    for (int32_t row = 0; row < rows; row++)
        if (out[row] > out[row + 1])
            return qi_fail(ctx, QN_ERROR_ARGUMENT, "the row offsets fall from %d to %d at row %d",
                           out[row], out[row + 1], row);
    return true;
}

qn_array qn_sparse_from_csr(qn_shape shape, qn_array offsets, qn_array columns, qn_array values)
{
    qn_context *ctx = offsets.context ? offsets.context : qi_either_context(columns, values);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    int64_t count = entry_count(ctx, (const qn_array[]){columns, values}, 2);
    qi_entries entries;
    if (qi_entries_start(&entries, ctx, qn_dtype_of(values), &shape))
        qi_check_entry_count(ctx, count);
    int32_t *starts = qi_host_list(ctx, entries.height, sizeof *starts);
    if (starts && read_offsets(ctx, offsets, entries.height, count, starts) &&
        qi_entries_reserve(&entries, count)) {
        read_indices(ctx, columns, "columns", count, entries.width - 1, entries.columns);
        read_list(ctx, qi_without_history(values), "values", entries.dtype, count, entries.values);
    }
    qn_array result = qi_entries_finish_rows(&entries, starts);
    free(starts);
    if (!ctx->status && qi_is_watched(values)) {
        columns = qn_broadcast_to(columns, QN_SHAPE(count));
        result =
            qi_with_assembly_rule(result, qi_rows_of_entries(offsets, columns), columns, values);
    }
    return qi_end(&call, result);
}

static void add_dense(qi_entries *entries, qn_array a)
{
    qn_context *ctx = entries->ctx;
    int64_t width = entries->width, height = entries->height;
    int64_t slab = qi_max(1, qi_min(height, SLAB_ELEMENTS / qi_max(width, 1)));
    size_t size = qi_types[entries->dtype].size;
    char *elements = qi_host_list(ctx, slab * width, size);
    qn_scope scope = qn_scope_begin(ctx);
    for (int64_t first = 0; first < height && !ctx->status; first += slab) {
        qn_scope_reset(scope);
        if (qn_to_host(qn_slice(a, 0, first, first + slab, 1), entries->dtype, elements,
                       (size_t)(slab * width) * size))
            break;
        const char *element = elements;
        for (int64_t row = first; row < qi_min(first + slab, height); row++)
            for (int64_t column = 0; column < width; column++, element += size)
                qi_entries_add_nonzero(entries, row, column, element);
    }
    qn_scope_end(scope);
    free(elements);
}

qn_array qn_tosparse(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    if (qn_is_sparse(a))
        return qi_end(&call, qi_own_handle(a));
    if (qi_is_global(a))
        return qi_end(&call, qi_global_tosparse(a));
    qn_shape shape = qn_shape_of(a);
    qi_entries entries;
    if (qi_entries_start(&entries, a.context, qn_dtype_of(a), &shape))
        add_dense(&entries, qi_without_history(a));
    return qi_end(&call, qi_with_conversion_rule(qi_entries_finish(&entries), a));
}

/* The entries of the watched diagonals, for their gradient. */
typedef struct watched_entries {
    qn_array rows, columns, values;
} watched_entries;

static void append(qn_array *list, qn_array more)
{
    *list = qi_is_set(*list) ? qn_concatenate((const qn_array[]){*list, more}, 2, 0) : more;
}

static void add_diagonal(qi_entries *entries, qn_array diagonal, int64_t offset,
                         watched_entries *watched)
{
    qn_context *ctx = entries->ctx;
    if (offset < -(int64_t)entries->height || offset > entries->width) {
        qi_raise(ctx, QN_ERROR_INDEX, "offset %lld is outside a matrix of shape (%d, %d)",
                 (long long)offset, entries->height, entries->width);
        return;
    }
    int64_t row = qi_max(-offset, 0), column = qi_max(offset, 0);
    int64_t length = qi_min(entries->height - row, entries->width - column);
    size_t size = qi_types[entries->dtype].size;
    char what[64], *values = qi_host_list(ctx, length, size);
    qi_print(what, sizeof what, "values of diagonal %lld", (long long)offset);
    diagonal = qn_size(diagonal) == 1 ? qn_squeeze(diagonal) : diagonal;
    read_list(ctx, qi_without_history(diagonal), what, entries->dtype, length, values);
    /* A watched zero is stored, since the loss may depend on it. */
    bool is_watched = qi_is_watched(diagonal);
    for (int64_t i = 0; values && i < length && !ctx->status; i++)
        (is_watched ? qi_entries_add : qi_entries_add_nonzero)(entries, row + i, column + i,
                                                               values + (size_t)i * size);
    free(values);
    if (is_watched) {
        append(&watched->rows, qn_arange_int(ctx, QN_I32, row, row + length, 1));
        append(&watched->columns, qn_arange_int(ctx, QN_I32, column, column + length, 1));
        append(&watched->values,
               qn_broadcast_to(qn_astype(diagonal, entries->dtype), QN_SHAPE(length)));
    }
}

/* Weak values yield to arrays, and integers become floats, as they do in SciPy. */
static qn_dtype diagonals_type(qn_context *ctx, const qn_array *diagonals, size_t count)
{
    qi_node **nodes = qi_host_list(ctx, (int64_t)count, sizeof(qi_node *));
    if (!nodes)
        return QN_DEFAULT_DTYPE;
    for (size_t i = 0; i < count; i++)
        nodes[i] = qi_read_weak(ctx, diagonals[i]);
    qn_dtype dtype = ctx->status ? QN_F64 : qi_common_type(nodes, (int)count);
    for (size_t i = 0; i < count; i++)
        qi_node_release(nodes[i]);
    free(nodes);
    return qi_fit(ctx, qi_is_inexact(dtype) ? dtype : QN_F64);
}

qn_array qn_diags(const qn_array *diagonals, const int64_t *offsets, size_t count, qn_shape shape)
{
    qn_context *ctx = qi_first_context(diagonals, count);
    qi_compound call;
    if (!ctx || !qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (!offsets) {
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the offsets are NULL");
        return qi_end(&call, qi_no_array(ctx));
    }
    if (!shape.rank) {
        int64_t reach = qi_min(llabs(qi_max(offsets[0], -QI_MAX_SIZE)), QI_MAX_SIZE);
        shape = QN_SHAPE(qn_size(diagonals[0]) + reach, qn_size(diagonals[0]) + reach);
    }
    qi_entries entries;
    qi_entries_start(&entries, ctx, diagonals_type(ctx, diagonals, count), &shape);
    watched_entries watched = {{NULL}};
    for (size_t i = 0; i < count && !ctx->status; i++)
        add_diagonal(&entries, diagonals[i], offsets[i], &watched);
    qn_array matrix = qi_entries_finish(&entries);
    return qi_end(&call,
                  qi_with_assembly_rule(matrix, watched.rows, watched.columns, watched.values));
}
