/* SciPy's sparse matrices in .npz archives. All its layouts are read, and CSR is written. */
#include "io/npz.h"
#include "topics/sparse/entries.h"

#include <stdlib.h>
#include <string.h>

typedef struct integers {
    const int64_t *items;
    int64_t count;
} integers;

typedef struct archive {
    const qi_loading *loading;
    const qi_zip *zip;
    qi_entries entries;
    qn_shape data_shape;
    const char *data; /* in row order */
    int64_t data_count;
} archive;

static bool fail_damaged(const archive *from, const char *problem)
{
    return qi_fail(from->loading->ctx, QN_ERROR_FORMAT, "%s: the sparse matrix is damaged: %s",
                   from->loading->path, problem);
}

/* A member's elements in row order; none after an error. */
static integers read_integers(const archive *from, const char *name)
{
    qn_context *ctx = from->loading->ctx;
    qi_npy_header header;
    const char *stored =
        ctx->status ? NULL : qi_npz_read_host(from->loading, from->zip, name, &header);
    if (!stored)
        return (integers){NULL};
    int64_t count = qi_shape_size(&header.shape);
    if (!qi_is_integer(header.dtype) || header.shape.rank > 2)
        qi_raise(ctx, QN_ERROR_FORMAT, "%s: the member '%s' must be a list of integers",
                 from->loading->path, name);
    int64_t *items = qi_host_list(ctx, count, sizeof *items);
    if (!items || !qi_scope_own(ctx, items))
        return (integers){NULL};
    int64_t height = header.column_order && header.shape.rank == 2 ? header.shape.dims[0] : 1;
    if (height == 1)
        qi_convert_elements(items, QN_I64, stored, header.dtype, (size_t)count);
    for (int64_t at = 0; height > 1 && at < count; at++)
        items[at % height * (count / height) + at / height] =
            qi_scalar_load(header.dtype, stored + (size_t)at * qi_types[header.dtype].size).integer;
    return (integers){items, count};
}

/* The list has room. */
static bool add(archive *from, int64_t row, int64_t column, int64_t place)
{
    qi_entries *entries = &from->entries;
    if (row < 0 || row >= entries->height || column < 0 || column >= entries->width)
        return fail_damaged(from, "an index is outside its shape");
    size_t size = qi_types[entries->dtype].size, at = (size_t)entries->count++;
    entries->rows[at] = (int32_t)row;
    entries->columns[at] = (int32_t)column;
    memcpy(entries->values + at * size, from->data + (size_t)place * size, size);
    return true;
}

/* CSR, CSC and BSR, whose entries are blocks. */
static bool read_compressed(archive *from, bool by_columns, bool has_blocks)
{
    integers offsets = read_integers(from, "indptr"), indices = read_integers(from, "indices");
    const qn_shape *shape = &from->data_shape;
    if (!offsets.items || !indices.items)
        return false;
    int64_t height = has_blocks ? shape->dims[1] : 1, width = has_blocks ? shape->dims[2] : 1;
    int64_t length = by_columns ? from->entries.width : from->entries.height;
    if (shape->rank != (has_blocks ? 3 : 1) || shape->dims[0] != indices.count || !height ||
        !width || (offsets.count - 1) != length / height || length % height)
        return fail_damaged(from, "the lengths of its members do not fit its shape");
    for (int64_t line = 0; line + 1 < offsets.count; line++) {
        int64_t start = offsets.items[line], end = offsets.items[line + 1];
        if (offsets.items[0] != 0 || end < start || end > indices.count)
            return fail_damaged(from, "'indptr' does not rise from 0 to the number of entries");
        for (int64_t place = start * height * width; place < end * height * width; place++) {
            int64_t index = indices.items[has_blocks ? place / (height * width) : place];
            int64_t major = line, minor = index;
            if (has_blocks && index >= 0 && index <= QN_MAX_SPARSE) {
                major = line * height + place / width % height;
                minor = index * width + place % width;
            }
            if (!add(from, by_columns ? minor : major, by_columns ? major : minor, place))
                return false;
        }
    }
    return true;
}

static bool read_coordinates(archive *from)
{
    bool joined = qi_npz_find(from->zip, "row") < 0;
    integers rows = read_integers(from, joined ? "coords" : "row");
    integers columns = joined ? rows : read_integers(from, "col");
    int64_t count = from->data_count;
    if (!rows.items || !columns.items)
        return false;
    if (rows.count != (joined ? 2 : 1) * count || columns.count != rows.count)
        return fail_damaged(from, "its indices and values differ in number");
    for (int64_t at = 0; at < count; at++)
        if (!add(from, rows.items[at], columns.items[joined ? count + at : at], at))
            return false;
    return true;
}

/* Each row of the data is a diagonal, indexed by column. Its zeros are padding. */
static bool read_diagonals(archive *from)
{
    integers offsets = read_integers(from, "offsets");
    qi_entries *entries = &from->entries;
    if (!offsets.items)
        return false;
    if (from->data_shape.rank != 2 || from->data_shape.dims[0] != offsets.count)
        return fail_damaged(from, "its diagonals and offsets differ in number");
    int64_t length = from->data_shape.dims[1];
    for (int64_t k = 0; k < offsets.count; k++) {
        int64_t offset = qi_max(-QN_MAX_SPARSE, qi_min(offsets.items[k], QN_MAX_SPARSE));
        int64_t end = qi_min(qi_min(length, entries->width), entries->height + offset);
        for (int64_t column = qi_max(offset, 0); column < end; column++)
            qi_entries_add_nonzero(entries, column - offset, column,
                                   from->data + (size_t)(k * length + column) *
                                                    qi_types[entries->dtype].size);
    }
    return true;
}

static bool read_data(archive *from)
{
    qn_context *ctx = from->loading->ctx;
    integers lengths = read_integers(from, "shape");
    if (!lengths.items)
        return false;
    if (lengths.count != 2)
        return qi_fail(ctx, QN_ERROR_FORMAT, "%s: the sparse array has %lld axes, and not two",
                       from->loading->path, (long long)lengths.count);
    qn_shape shape = qn_shape_from(2, lengths.items);
    qn_array data = qi_npz_read_array(from->loading, from->zip, "data");
    qn_dtype dtype = qn_dtype_of(data);
    from->data_shape = qn_shape_of(data);
    from->data_count = qn_size(data);
    if (!qi_entries_start(&from->entries, ctx, dtype, &shape) ||
        !qi_entries_reserve(&from->entries, from->data_count))
        return false;
    char *values = qi_host_list(ctx, from->data_count, qi_types[dtype].size);
    from->data = qi_scope_own(ctx, values);
    qn_to_host(data, dtype, values, (size_t)from->data_count * qi_types[dtype].size);
    qn_free(data);
    return !ctx->status;
}

bool qi_npz_is_sparse(const qi_zip *zip)
{
    return qi_npz_find(zip, "format") >= 0 && qi_npz_find(zip, "shape") >= 0 &&
           qi_npz_find(zip, "data") >= 0;
}

qn_array qi_npz_read_sparse(const qi_loading *loading, const qi_zip *zip)
{
    archive from = {loading, zip, {loading->ctx}};
    const char *format = qi_npz_read_string(loading, zip, "format");
    if (format && read_data(&from)) {
        bool by_columns = strcmp(format, "csc") == 0, has_blocks = strcmp(format, "bsr") == 0;
        if (by_columns || has_blocks || strcmp(format, "csr") == 0)
            read_compressed(&from, by_columns, has_blocks);
        else if (strcmp(format, "coo") == 0)
            read_coordinates(&from);
        else if (strcmp(format, "dia") == 0)
            read_diagonals(&from);
        else
            qi_raise(loading->ctx, QN_ERROR_FORMAT,
                     "%s: the sparse format is '%s', not one of csr, csc, bsr, coo and dia",
                     loading->path, format);
    }
    return qi_entries_finish(&from.entries);
}

void qi_npz_write_sparse(const qi_saving *saving, qn_array a)
{
    const qn_shape shape = qn_shape_of(a);
    qn_array values = qn_sparse_values(a);
    if (qn_dtype_of(values) == QN_F16)
        values = qn_astype(values, QN_F32); /* SciPy has no sparse float16 */
    const qi_npz_member members[] = {
        {"indices", qn_sparse_columns(a)},
        {"indptr", qn_sparse_offsets(a)},
        {"format", .string = "csr"},
        {"shape", .pair = shape.dims},
        {"data", values},
        {"_is_array", qn_from_host(saving->ctx, QN_BOOL, QN_SHAPE(), &(uint8_t){1}, 1)},
    };
    qi_npz_write(saving, members, QI_COUNT(members));
}
