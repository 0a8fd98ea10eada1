/* Turns a list of entries into a matrix: groups them by row, sorts each row and adds duplicates.
 *
 * Sending entries straight to their rows would miss the cache at each one. So they go to a few
 * bands of rows first, and each band, which is small, then goes back into the list in order. */
#include "base/parallel.h"
#include "topics/sparse/entries.h"

#include <stdlib.h>
#include <string.h>

enum { THREAD_ENTRIES = 1 << 18, SHORT_ROW = 32, BANDS = 256 };

typedef struct assembly {
    const qi_entries *entries;
    qi_entries banded; /* empty where the list is in the order of its rows already */
    size_t size;       /* of a value */
    int32_t *offsets;
    int parts;
    int shift; /* from a row to its band */
    /* How many entries a part of the list has for a band, and then where they go. */
    int32_t places[QI_MAX_PARTS][BANDS];
    int32_t band_starts[BANDS + 1];
    bool unordered[QI_MAX_PARTS], repeats[QI_MAX_PARTS], failed[QI_MAX_PARTS];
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

static int32_t start_of_part(const assembly *work, int part)
{
    return (int32_t)(work->entries->count * part / work->parts);
}

static void count_bands(int part, void *user)
{
    assembly *work = user;
    const int32_t *rows = work->entries->rows;
    bool unordered = false;
    for (int32_t at = start_of_part(work, part), end = start_of_part(work, part + 1); at < end;
         at++) {
        work->places[part][rows[at] >> work->shift]++;
        unordered |= at > 0 && rows[at - 1] > rows[at];
    }
    work->unordered[part] = unordered;
}

static void fill_bands(int part, void *user)
{
    assembly *work = user;
    const qi_entries from = *work->entries, to = work->banded;
    size_t size = work->size, end = (size_t)start_of_part(work, part + 1);
    for (size_t at = (size_t)start_of_part(work, part); at < end; at++) {
        size_t place = (size_t)work->places[part][from.rows[at] >> work->shift]++;
        to.rows[place] = from.rows[at];
        to.columns[place] = from.columns[at];
        copy_value(to.values + place * size, from.values + at * size, size);
    }
}

/* Groups a band's entries by row, and sets where each of its rows ends. */
static void collect_rows(const assembly *work, int band, int32_t first_row, int32_t end_row)
{
    const qi_entries from = work->banded.rows ? work->banded : *work->entries, to = *work->entries;
    size_t size = work->size, start = (size_t)work->band_starts[band];
    size_t end = (size_t)work->band_starts[band + 1];
    int32_t *cursors = work->offsets + 1, next = (int32_t)start;
    for (size_t at = start; at < end; at++)
        cursors[from.rows[at]]++;
    for (int32_t row = first_row; row < end_row; row++) {
        next += cursors[row];
        cursors[row] = work->banded.rows ? next - cursors[row] : next;
    }
    for (size_t at = start; work->banded.rows && at < end; at++) {
        size_t place = (size_t)cursors[from.rows[at]]++;
        to.columns[place] = from.columns[at];
        copy_value(to.values + place * size, from.values + at * size, size);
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

static void sort_rows(assembly *work, int part, int band, int32_t first_row, int32_t end_row)
{
    uint64_t *keys = NULL;
    size_t capacity = 0, end = (size_t)work->band_starts[band];
    bool repeats = false;
    for (int32_t row = first_row; row < end_row; row++) {
        size_t start = end, ordered = 1;
        end = (size_t)work->offsets[row + 1];
        int32_t *columns = work->entries->columns + start;
        while (ordered < end - start && columns[ordered - 1] < columns[ordered])
            ordered++;
        if (ordered >= end - start)
            continue;
        uint64_t *grown = qi_grow(keys, &capacity, end - start, sizeof *keys + work->size);
        if (!grown) {
            work->failed[part] = true;
            break;
        }
        keys = grown;
        repeats |= sort_row(columns, work->entries->values + start * work->size, end - start,
                            work->size, keys);
    }
    work->repeats[part] |= repeats;
    free(keys);
}

/* Takes the bands that start in this part of the list. */
static void order_bands(int part, void *user)
{
    assembly *work = user;
    for (int band = 0; band < BANDS; band++) {
        int32_t start = work->band_starts[band], height = work->entries->height;
        if (start < start_of_part(work, part) ||
            (start >= start_of_part(work, part + 1) && part + 1 < work->parts))
            continue;
        int32_t first_row = (int32_t)qi_min((int64_t)band << work->shift, height);
        int32_t end_row = (int32_t)qi_min((int64_t)(band + 1) << work->shift, height);
        collect_rows(work, band, first_row, end_row);
        sort_rows(work, part, band, first_row, end_row);
    }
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
    int32_t *columns = work->entries->columns;
    char *values = work->entries->values;
    size_t size = work->size, kept = 0, at = 0;
    for (int32_t row = 0; row < work->entries->height; row++) {
        for (size_t first = kept; at < (size_t)work->offsets[row + 1]; at++) {
            const char *value = values + at * size;
            if (kept > first && columns[kept - 1] == columns[at]) {
                add_value(work->entries->dtype, values + (kept - 1) * size, value);
            } else {
                columns[kept] = columns[at];
                memmove(values + kept++ * size, value, size);
            }
        }
        work->offsets[row + 1] = (int32_t)kept;
    }
}

static bool any_of(const bool *flags, int count)
{
    return memchr(flags, true, (size_t)count) != NULL;
}

static bool assemble(assembly *work)
{
    const qi_entries *entries = work->entries;
    work->parts = qi_parts_for(entries->count, THREAD_ENTRIES);
    while (entries->height >> work->shift >= BANDS)
        work->shift++;
    qi_in_parallel(work->parts, count_bands, work);
    for (int32_t band = 0, next = 0; band < BANDS; work->band_starts[++band] = next) {
        for (int part = 0; part < work->parts; part++) {
            next += work->places[part][band];
            work->places[part][band] = next - work->places[part][band];
        }
    }
    if (any_of(work->unordered, work->parts)) {
        if (!qi_entries_reserve(&work->banded, entries->count))
            return false;
        qi_in_parallel(work->parts, fill_bands, work);
    }
    qi_in_parallel(work->parts, order_bands, work);
    if (any_of(work->failed, work->parts))
        return qi_fail_memory(entries->ctx);
    if (any_of(work->repeats, work->parts))
        add_duplicates(work);
    return true;
}

static qn_array upload(const qi_entries *entries, const int32_t *offsets)
{
    qn_context *ctx = entries->ctx;
    int32_t count = offsets[entries->height];
    qi_pattern *pattern =
        qi_pattern_create(ctx, entries->height, entries->width, offsets, entries->columns);
    qn_array values = qn_from_host(ctx, entries->dtype, QN_SHAPE(count), entries->values,
                                   (size_t)count * qi_types[entries->dtype].size);
    qn_array result = qi_sparse_wrap(ctx, pattern, values);
    qn_free(values);
    qi_pattern_release(pattern);
    return result;
}

qn_array qi_entries_finish(qi_entries *entries)
{
    qn_context *ctx = entries->ctx;
    assembly work = {entries,
                     {ctx, entries->dtype},
                     qi_types[entries->dtype].size,
                     qi_host_list(ctx, entries->height, sizeof(int32_t))};
    bool assembled = work.offsets && assemble(&work);
    qi_entries_free(&work.banded);
    qn_array result = assembled ? upload(entries, work.offsets) : qi_no_array(ctx);
    free(work.offsets);
    qi_entries_free(entries);
    return result;
}

static bool rows_ascend(const qi_entries *entries, const int32_t *offsets)
{
    bool falls = false;
    for (int32_t row = 0; row < entries->height && !falls; row++)
        for (int32_t at = offsets[row] + 1; at < offsets[row + 1]; at++)
            falls |= entries->columns[at - 1] >= entries->columns[at];
    return !falls;
}

qn_array qi_entries_finish_rows(qi_entries *entries, const int32_t *offsets)
{
    if (!entries->ctx->status && rows_ascend(entries, offsets)) {
        qn_array result = upload(entries, offsets);
        qi_entries_free(entries);
        return result;
    }
    if (!entries->ctx->status)
        qi_entries_add_rows(entries, offsets);
    return qi_entries_finish(entries);
}
