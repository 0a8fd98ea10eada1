/* Turns a list of entries into a matrix: groups them by row, sorts each row and adds duplicates. */
#include "base/parallel.h"
#include "sparse/entries.h"

#include <stdlib.h>
#include <string.h>

enum { THREAD_ENTRIES = 1 << 18, SHORT_ROW = 32 };

/* Each part has a run of rows with its share of the entries. */
typedef struct assembly {
    const qi_entries *entries;
    size_t size;      /* of a value */
    int32_t *offsets; /* height + 1 */
    int32_t *cursors; /* height; NULL where the entries came in the order of their rows */
    int32_t *columns;
    char *values;
    int32_t first_rows[QI_MAX_PARTS + 1];
    bool repeats[QI_MAX_PARTS], failed[QI_MAX_PARTS];
} assembly;

/* A copy of a known size is a move, where any other is a call. */
static inline void copy_value(char *to, const char *from, size_t size)
{
    if (size == 8)
        memcpy(to, from, 8);
    else if (size == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, size);
}

static void collect_rows(const assembly *work, int32_t first, int32_t end)
{
    enum { BATCH = 256 };
    const qi_entries *entries = work->entries;
    size_t size = work->size;
    memcpy(work->cursors + first, work->offsets + first, (size_t)(end - first) * sizeof(int32_t));
    for (int64_t start = 0; start < entries->count; start += BATCH) {
        /* Picking out this part's entries without a branch lets their cache misses overlap. */
        int32_t mine[BATCH], count = 0;
        for (int64_t at = start, stop = qi_min(start + BATCH, entries->count); at < stop; at++) {
            mine[count] = (int32_t)at;
            count += (uint32_t)(entries->rows[at] - first) < (uint32_t)(end - first);
        }
        for (int32_t i = 0; i < count; i++) {
            size_t from = (size_t)mine[i], to = (size_t)work->cursors[entries->rows[from]]++;
            work->columns[to] = entries->columns[from];
            copy_value(work->values + to * size, entries->values + from * size, size);
        }
    }
}

static int compare_keys(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* A stable sort. `keys` has room for a key and a value for each entry. True if a column repeats. */
static bool sort_row(int32_t *columns, char *values, size_t count, size_t size, uint64_t *keys)
{
    char *spare = (char *)(keys + count);
    memcpy(spare, values, count * size);
    for (size_t i = 0; i < count; i++)
        keys[i] = (uint64_t)columns[i] << 32 | i;
    if (count > SHORT_ROW)
        qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++) {
        size_t place = count > SHORT_ROW ? i : 0;
        for (size_t other = 0; count <= SHORT_ROW && other < count; other++)
            place += keys[other] < keys[i];
        columns[place] = (int32_t)(keys[i] >> 32);
        copy_value(values + place * size, spare + (uint32_t)keys[i] * size, size);
    }
    bool repeats = false;
    for (size_t i = 1; i < count; i++)
        repeats |= columns[i] == columns[i - 1];
    return repeats;
}

static void assemble_part(int part, void *user)
{
    assembly *work = user;
    int32_t first = work->first_rows[part], end = work->first_rows[part + 1];
    if (work->cursors)
        collect_rows(work, first, end);
    uint64_t *keys = NULL;
    size_t capacity = 0;
    bool repeats = false;
    for (int32_t row = first; row < end; row++) {
        size_t start = (size_t)work->offsets[row], count = (size_t)work->offsets[row + 1] - start;
        int32_t *columns = work->columns + start;
        size_t ordered = 1;
        while (ordered < count && columns[ordered - 1] < columns[ordered])
            ordered++;
        if (ordered >= count)
            continue;
        uint64_t *grown = qi_grow(keys, &capacity, count, sizeof *keys + work->size);
        if (!grown) {
            work->failed[part] = true;
            break;
        }
        keys = grown;
        repeats |= sort_row(columns, work->values + start * work->size, count, work->size, keys);
    }
    work->repeats[part] = repeats;
    free(keys);
}

static void add_value(qn_dtype dtype, char *total, const char *term)
{
    qi_scalar a = qi_scalar_load(dtype, total), b = qi_scalar_load(dtype, term);
    qi_scalar sum = qi_is_inexact(dtype)
                        ? qi_scalar_complex(a.real + b.real, a.imag + b.imag)
                        : qi_scalar_int((int64_t)((uint64_t)a.integer + (uint64_t)b.integer));
    qi_scalar_store(qi_scalar_cast(sum, dtype), total);
}

static void add_duplicates(const assembly *work)
{
    size_t size = work->size, kept = 0, at = 0;
    for (int32_t row = 0; row < work->entries->height; row++) {
        for (size_t first = kept; at < (size_t)work->offsets[row + 1]; at++) {
            const char *value = work->values + at * size;
            if (kept > first && work->columns[kept - 1] == work->columns[at]) {
                add_value(work->entries->dtype, work->values + (kept - 1) * size, value);
            } else {
                work->columns[kept] = work->columns[at];
                memmove(work->values + kept++ * size, value, size);
            }
        }
        work->offsets[row + 1] = (int32_t)kept;
    }
}

/* Sets the offsets and each part's rows. True if the entries are in the order of their rows. */
static bool count_rows(assembly *work, int parts)
{
    const qi_entries *entries = work->entries;
    bool ordered = true;
    for (int64_t at = 0; at < entries->count; at++) {
        work->offsets[entries->rows[at] + 1]++;
        ordered &= at == 0 || entries->rows[at - 1] <= entries->rows[at];
    }
    int part = 1;
    for (int32_t row = 0; row < entries->height; row++) {
        work->offsets[row + 1] += work->offsets[row];
        if (part < parts && work->offsets[row] >= entries->count * part / parts)
            work->first_rows[part++] = row;
    }
    while (part <= parts)
        work->first_rows[part++] = entries->height;
    return ordered;
}

static bool assemble(assembly *work)
{
    const qi_entries *entries = work->entries;
    qn_context *ctx = entries->ctx;
    int parts = qi_parts_for(entries->count, THREAD_ENTRIES);
    if (!count_rows(work, parts)) {
        work->cursors = qi_host_list(ctx, entries->height, sizeof(int32_t));
        work->columns = qi_host_list(ctx, entries->count, sizeof(int32_t));
        work->values = qi_host_list(ctx, entries->count, work->size);
        if (!work->cursors || !work->columns || !work->values)
            return false;
    }
    qi_in_parallel(parts, assemble_part, work);
    bool repeats = false;
    for (int part = 0; part < parts; part++) {
        if (work->failed[part])
            return qi_fail_memory(ctx);
        repeats |= work->repeats[part];
    }
    if (repeats)
        add_duplicates(work);
    return true;
}

qn_array qi_entries_finish(qi_entries *entries)
{
    qn_context *ctx = entries->ctx;
    assembly work = {entries, qi_types[entries->dtype].size,
                     qi_host_list(ctx, entries->height, sizeof(int32_t)),
                     .columns = entries->columns, .values = entries->values};
    qn_array result = qi_no_array(ctx);
    if (work.offsets && assemble(&work)) {
        int32_t count = work.offsets[entries->height];
        qi_pattern *pattern =
            qi_pattern_create(ctx, entries->height, entries->width, work.offsets, work.columns);
        qn_array values = qn_from_host(ctx, entries->dtype, QN_SHAPE(count), work.values,
                                       (size_t)count * work.size);
        result = qi_sparse_wrap(ctx, pattern, values);
        qn_free(values);
        qi_pattern_release(pattern);
    }
    if (work.columns != entries->columns)
        free(work.columns);
    if (work.values != entries->values)
        free(work.values);
    free(work.cursors);
    free(work.offsets);
    qi_entries_free(entries);
    return result;
}
