/* Loads Matrix Market files: coordinate files as sparse matrices, and array files as dense ones. */
#include "io/decimal.h"
#include "io/mtx.h"
#include "io/npy.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_LINE = 1024, MOST_WORDS = 6 };

/* A line of the header. What is past LONGEST_LINE can only be comment, and is dropped. */
typedef struct line {
    char text[LONGEST_LINE + 1];
    const char *words[MOST_WORDS];
    int count;
} line;

static bool read_line(const qi_loading *loading, qi_mtx_header *header, line *out)
{
    size_t length = 0;
    int c = getc(loading->stream);
    if (!qi_mtx_check_stream(loading))
        return false;
    if (c == EOF)
        return qi_fail(loading->ctx, QN_ERROR_FORMAT, "%s: the file ends within its header",
                       loading->path);
    out->count = 0;
    for (bool in_word = false, after_return = false; c != EOF && c != '\n';
         c = getc(loading->stream)) {
        bool blank = qi_mtx_is_blank((char)c);
        if (after_return && !blank && header->lines == 0)
            return qi_fail(loading->ctx, QN_ERROR_FORMAT,
                           "%s: its lines end in CR alone; convert that to LF", loading->path);
        after_return |= c == '\r';
        if (length < LONGEST_LINE && (in_word || !blank)) {
            if (!in_word && out->count < MOST_WORDS)
                out->words[out->count++] = out->text + length;
            out->text[length++] = (char)(blank ? '\0' : c ? c : '?');
        }
        in_word = !blank;
    }
    out->text[length] = '\0';
    header->lines++;
    return qi_mtx_check_stream(loading);
}

/* The place of a word of the banner among the choices, or -1 and the error. */
static int choose(const qi_loading *loading, const line *banner, int index,
                  const char *const *choices)
{
    const char *word = index < banner->count ? banner->words[index] : "";
    qi_text known = {0};
    for (int i = 0; choices[i]; i++)
        if (qi_equal_folded(word, choices[i]))
            return i;
    for (int i = 0; choices[i]; i++)
        qi_text_add(&known, "%s%s", i ? ", " : "", choices[i]);
    qi_raise(loading->ctx, QN_ERROR_FORMAT, "%s:1: word %d of the header is '%s', not one of %s",
             loading->path, index + 1, qi_excerpt_of(word, strlen(word)).text,
             qi_text_string(&known));
    qi_text_free(&known);
    return -1;
}

static bool read_banner(const qi_loading *loading, qi_mtx_header *header)
{
    static const char *const OBJECTS[] = {"matrix", "vector", NULL};
    static const char *const FORMATS[] = {"array", "coordinate", NULL};
    static const char *const FIELDS[] = {"pattern",          "real", "double", "complex", "integer",
                                         "unsigned-integer", NULL};
    static const qn_dtype TYPES[] = {QN_F64, QN_F64, QN_F64, QN_C128, QN_I64, QN_U64};
    static const char *const SYMMETRIES[] = {"general", "symmetric", "skew-symmetric", "hermitian",
                                             NULL};
    line banner = {.count = 0};
    do {
        if (!read_line(loading, header, &banner))
            return false;
    } while (!banner.count);
    const char *first = banner.words[0];
    first += strncmp(first, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (*first != '%' || !qi_equal_folded(first + 1 + (first[1] == '%'), "MatrixMarket"))
        return qi_fail(loading->ctx, QN_ERROR_FORMAT,
                       "%s: it does not start with a header in ASCII, such as '%%%%MatrixMarket "
                       "matrix coordinate real general'",
                       loading->path);
    header->is_vector = choose(loading, &banner, 1, OBJECTS) == 1;
    header->has_coordinates = choose(loading, &banner, 2, FORMATS) == 1;
    int field = choose(loading, &banner, 3, FIELDS);
    int symmetry = choose(loading, &banner, 4, SYMMETRIES);
    if (field < 0 || symmetry < 0 || loading->ctx->status)
        return false;
    header->is_pattern = field == 0;
    header->dtype = TYPES[field];
    header->symmetry = (qi_mtx_symmetry)symmetry;
    const char *clash = header->is_pattern && !header->has_coordinates ? "an array of patterns"
                        : header->dtype == QN_U64 && symmetry == QI_MTX_SKEW
                            ? "a skew-symmetric matrix without signs"
                            : NULL;
    return !clash ||
           qi_fail(loading->ctx, QN_ERROR_FORMAT, "%s:1: there cannot be %s", loading->path, clash);
}

static bool read_sizes(const qi_loading *loading, qi_mtx_header *header)
{
    line sizes;
    do {
        if (!read_line(loading, header, &sizes))
            return false;
    } while (!sizes.count || sizes.words[0][0] == '%');
    int axes = 2 - header->is_vector, needed = axes + header->has_coordinates;
    int64_t numbers[3] = {0};
    bool valid = sizes.count == needed || (sizes.count > needed && sizes.words[needed][0] == '%');
    for (int i = 0; valid && i < needed; i++) {
        const char *word = sizes.words[i];
        qi_scalar number;
        valid = qi_decimal_read_whole(word, word + strlen(word), '.', &number) &&
                number.integer >= 0 && !strpbrk(word, ",'");
        numbers[i] = valid ? number.integer : 0;
    }
    if (!valid)
        return qi_fail(loading->ctx, QN_ERROR_FORMAT,
                       "%s:%lld: the line of sizes must hold %d whole numbers", loading->path,
                       (long long)header->lines, needed);
    int64_t rows = header->rows = numbers[0];
    int64_t columns = header->columns = header->is_vector ? 1 : numbers[1];
    if (header->symmetry != QI_MTX_GENERAL && rows != columns)
        return qi_fail(loading->ctx, QN_ERROR_FORMAT,
                       "%s:%lld: a matrix with a symmetry must be square, not %lld by %lld",
                       loading->path, (long long)header->lines, (long long)rows,
                       (long long)columns);
    if (qi_max(rows, columns) <= QN_MAX_SPARSE)
        header->count = header->has_coordinates              ? numbers[axes]
                        : header->symmetry == QI_MTX_GENERAL ? rows * columns
                        : header->symmetry == QI_MTX_SKEW    ? rows * (rows - 1) / 2
                                                             : rows * (rows + 1) / 2;
    /* Where rows are chosen, only their entries count, and the list checks those as it grows. */
    int64_t entries = loading->options.mtx_rows ? 0 : header->count;
    return qi_max(entries, qi_max(rows, columns)) <= QN_MAX_SPARSE ||
           qi_fail(loading->ctx, QN_ERROR_LIMIT,
                   "%s:%lld: rows, columns and entries may each number up to %d", loading->path,
                   (long long)header->lines, QN_MAX_SPARSE);
}

static bool choose_rows(const qi_loading *loading, qi_mtx_header *header)
{
    int64_t first = 0, count = header->rows;
    if (loading->options.mtx_rows)
        loading->options.mtx_rows(header->rows, &first, &count, loading->options.mtx_rows_user);
    if (first < 0 || count < 0 || count > header->rows - first)
        return qi_fail(loading->ctx, QN_ERROR_INDEX,
                       "%s: it has %lld rows, and so no %lld from row %lld on", loading->path,
                       (long long)header->rows, (long long)count, (long long)first);
    header->first_kept = first;
    header->kept = count;
    return true;
}

/* Writes the value that lies across the diagonal from `from`. */
static void mirror(const qi_mtx_header *header, char *to, const char *from)
{
    size_t size = qi_types[header->dtype].size;
    union {
        double parts[2];
        uint64_t bits;
    } value = {{0}};
    memcpy(&value, from, size);
    if (header->symmetry == QI_MTX_SKEW && header->dtype == QN_I64)
        value.bits = 0 - value.bits;
    else if (header->symmetry == QI_MTX_SKEW)
        value.parts[0] = -value.parts[0];
    if (header->symmetry != QI_MTX_SYMMETRIC)
        value.parts[1] = -value.parts[1];
    memcpy(to, &value, size);
}

static bool keeps_image(const qi_mtx_header *header, const qi_entries *entries, size_t at)
{
    return entries->rows[at] != entries->columns[at] &&
           qi_mtx_keeps_row(header, entries->columns[at]);
}

static void add_mirror_images(const qi_mtx_header *header, qi_entries *entries)
{
    size_t size = qi_types[header->dtype].size, listed = (size_t)entries->count;
    int64_t total = entries->count;
    for (size_t at = 0; at < listed; at++)
        total += keeps_image(header, entries, at);
    if (!qi_entries_reserve(entries, total))
        return;
    for (size_t at = 0; at < listed; at++) {
        if (!keeps_image(header, entries, at))
            continue;
        size_t image = (size_t)entries->count++;
        entries->rows[image] = entries->columns[at];
        entries->columns[image] = entries->rows[at];
        mirror(header, entries->values + image * size, entries->values + at * size);
    }
}

/* Counts rows from the first kept one, and drops the entries that were there for their images. */
static void renumber_rows(const qi_mtx_header *header, qi_entries *entries)
{
    size_t size = qi_types[header->dtype].size, to = 0;
    for (size_t at = 0; at < (size_t)entries->count; at++) {
        if (!qi_mtx_keeps_row(header, entries->rows[at]))
            continue;
        entries->rows[to] = (int32_t)(entries->rows[at] - header->first_kept);
        entries->columns[to] = entries->columns[at];
        memmove(entries->values + to++ * size, entries->values + at * size, size);
    }
    entries->count = (int64_t)to;
}

/* Converts in place to the type of a device that lacks the wide one. */
static void narrow(const qi_loading *loading, qn_dtype from, qn_dtype to, char *values,
                   int64_t count)
{
    if (from != to && !loading->ctx->status)
        qi_narrow_elements(loading, values, to, values, from, (size_t)count);
}

/* `next` has the needed entries of an array file. */
static qn_array dense_array(const qi_loading *loading, const qi_mtx_header *header,
                            const char *next, qn_dtype dtype)
{
    size_t size = qi_types[header->dtype].size;
    int64_t width = header->columns, first = header->first_kept;
    int64_t count = header->kept * width;
    char *elements = qi_host_list(loading->ctx, count, size);
    if (!elements)
        return qi_no_array(loading->ctx);
    bool general = header->symmetry == QI_MTX_GENERAL;
    for (int64_t column = 0; count && column < width; column++) {
        for (int64_t row = qi_mtx_first_listed_row(header, column); row < header->rows; row++) {
            if (!qi_mtx_needs_entry(header, row, column))
                continue;
            if (!general && qi_mtx_keeps_row(header, column))
                mirror(header, elements + (size_t)((column - first) * width + row) * size, next);
            if (qi_mtx_keeps_row(header, row))
                memcpy(elements + (size_t)((row - first) * width + column) * size, next, size);
            next += size;
        }
    }
    narrow(loading, header->dtype, dtype, elements, count);
    qn_shape shape = QN_SHAPE(header->kept, width);
    qn_array result =
        qn_from_host(loading->ctx, dtype, shape, elements, (size_t)count * qi_types[dtype].size);
    free(elements);
    return result;
}

qn_array qi_mtx_load(qi_loading *loading)
{
    qn_context *ctx = loading->ctx;
    qi_mtx_header header = {0};
    if (!read_banner(loading, &header) || !read_sizes(loading, &header) ||
        !choose_rows(loading, &header))
        return qi_no_array(ctx);
    qn_dtype dtype = qi_loaded_type(loading, header.dtype);
    if (!dtype)
        return qi_no_array(ctx);
    qn_shape shape = QN_SHAPE(header.has_coordinates ? header.kept : 0, header.columns);
    qi_entries entries;
    bool read = qi_entries_start(&entries, ctx, header.dtype, &shape) &&
                qi_mtx_read_entries(loading, &header, &entries);
    if (!read || !header.has_coordinates) {
        qn_array dense =
            read ? dense_array(loading, &header, entries.values, dtype) : qi_no_array(ctx);
        qi_entries_free(&entries);
        return dense;
    }
    if (header.symmetry != QI_MTX_GENERAL)
        add_mirror_images(&header, &entries);
    if (header.kept < header.rows)
        renumber_rows(&header, &entries);
    narrow(loading, header.dtype, dtype, entries.values, entries.count);
    entries.dtype = dtype;
    return qi_entries_finish(&entries);
}
