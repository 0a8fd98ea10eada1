/* Parses the entries of a Matrix Market file, a block at a time, on several threads. */
#include "base/parallel.h"
#include "io/decimal.h"
#include "io/digits.h"
#include "io/mtx.h"
#include "io/stream.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 16 << 20, THREAD_BYTES = 256 << 10 };

/* Whole lines, each with its newline. QI_DIGIT_RUN bytes may be read from any place in them. */
typedef struct part {
    const char *start, *end;
    int64_t lines, count; /* all of them, and those with an entry */
    int64_t first;        /* the place of its first entry in the list */
    const char *bad_line;
    const char *problem;
} part;

typedef struct block {
    const qi_mtx_header *header;
    qi_entries *entries;
    int64_t seen;        /* the entries read so far, needed or not */
    int64_t row, column; /* of the next entry of an array file */
    part parts[QI_MAX_PARTS];
} block;

static inline const char *skip_blanks(const char *at)
{
    while (qi_mtx_is_blank(*at))
        at++;
    return at;
}

static inline bool ends_word(char c)
{
    return c == '\n' || qi_mtx_is_blank(c);
}

/* A DOS editor may end a file with control-Z. */
static inline bool ends_line(char c)
{
    return c == '\n' || c == '%' || c == '\x1a';
}

static inline const char *next_line(const char *at, const char *end)
{
    return *at == '\n' ? at + 1 : (const char *)memchr(at, '\n', (size_t)(end - at)) + 1;
}

static void count_part(int index, void *user)
{
    part *mine = &((block *)user)->parts[index];
    int64_t lines = 0, count = 0;
    for (const char *at = mine->start; at < mine->end; at = next_line(at, mine->end), lines++)
        count += !ends_line(*skip_blanks(at));
    mine->lines = lines;
    mine->count = count;
}

/* These move *at to the next word, and give NULL or what is wrong. */

static inline const char *take_index(const char **at, int64_t length, int32_t *index)
{
    const char *digits = *at + (**at == '+');
    uint64_t run = qi_digits_load(digits);
    int count = qi_digits_count(run);
    int64_t value = count ? qi_digits_value(run, count) : 0;
    const char *next = digits + count;
    for (; qi_is_digit(*next); next++)
        value = value > INT32_MAX ? value : value * 10 + (*next - '0');
    if (next == digits || !ends_word(*next))
        return "an index is missing, or is no whole number from 1 up";
    *index = (int32_t)(value - 1);
    *at = skip_blanks(next);
    return value < 1 || value > length ? "an index is outside the shape, counting from 1" : NULL;
}

static inline const char *take_number(const char **at, qn_dtype dtype, char *out)
{
    const char *start = *at, *end = start;
    if (memcmp(start, QI_MINUS_SIGN, strlen(QI_MINUS_SIGN)) == 0)
        end += strlen(QI_MINUS_SIGN);
    /* This stops at the marks that group digits, those outside ASCII too. */
    while ((signed char)*end > ',' || *end == '+')
        end += 1 + qi_digits_count(qi_digits_load(end + 1));
    if (end == start && ends_line(*end))
        return "a value is missing";
    *at = skip_blanks(end);
    if (qi_is_inexact(dtype)) {
        double real;
        if (!ends_word(*end) || !qi_decimal_read(start, end, '.', &real))
            return "a value is not a number";
        memcpy(out, &real, sizeof real);
        return NULL;
    }
    qi_scalar whole;
    if (!ends_word(*end) || !qi_decimal_read_whole(start, end, '.', &whole) ||
        !qi_scalar_fits(whole, dtype))
        return "a value is no integer of 64 bits, though the header says 'integer'";
    memcpy(out, &whole.integer, sizeof whole.integer);
    return NULL;
}

static inline const char *take_entry(const block *work, const char **at, size_t place)
{
    const qi_mtx_header *header = work->header;
    const qi_entries *entries = work->entries;
    char *value = entries->values + place * qi_types[header->dtype].size;
    const char *problem = NULL;
    if (header->has_coordinates) {
        entries->columns[place] = 0;
        problem = take_index(at, header->rows, &entries->rows[place]);
        if (!problem && !header->is_vector)
            problem = take_index(at, header->columns, &entries->columns[place]);
    }
    /* Some published patterns carry weights, which their other readers pass over too. */
    if (!problem && !(header->is_pattern && ends_line(**at)))
        problem = take_number(at, header->dtype, value);
    if (header->is_pattern)
        memcpy(value, &(double){1}, sizeof(double));
    if (!problem && header->dtype == QN_C128)
        problem = take_number(at, header->dtype, value + sizeof(double));
    return problem || ends_line(**at) ? problem : "there are more values than the header says";
}

static void parse_part(int index, void *user)
{
    block *work = user;
    part *mine = &work->parts[index];
    size_t place = (size_t)mine->first;
    for (const char *at = mine->start; at < mine->end; at = next_line(at, mine->end)) {
        const char *line = at = skip_blanks(at);
        const char *problem = ends_line(*at) ? NULL : take_entry(work, &at, place++);
        if (problem) {
            mine->problem = problem;
            mine->bad_line = line;
            return;
        }
    }
}

static bool fail_at(const qi_loading *loading, const part *bad, int64_t lines_before)
{
    int64_t line = lines_before + 1;
    for (const char *at = bad->start; at < bad->bad_line; at++)
        line += *at == '\n';
    size_t length = (size_t)(next_line(bad->bad_line, bad->end) - 1 - bad->bad_line);
    length -= bad->bad_line[length - 1] == '\r';
    return qi_fail(loading->ctx, QN_ERROR_FORMAT, "%s:%lld: %s: '%s'", loading->path,
                   (long long)line, bad->problem, qi_excerpt_of(bad->bad_line, length).text);
}

/* Closes the list up over the entries from place `first` on that no kept row needs. */
static void drop_unneeded(block *work, int64_t first)
{
    const qi_mtx_header *header = work->header;
    qi_entries *entries = work->entries;
    size_t size = qi_types[header->dtype].size, to = (size_t)first;
    for (size_t at = to; at < (size_t)entries->count; at++) {
        int64_t row = header->has_coordinates ? entries->rows[at] : work->row;
        int64_t column = header->has_coordinates ? entries->columns[at] : work->column;
        if (!header->has_coordinates && ++work->row >= header->rows)
            work->row = qi_mtx_first_listed_row(header, ++work->column);
        if (!qi_mtx_needs_entry(header, row, column))
            continue;
        if (header->has_coordinates) {
            entries->rows[to] = (int32_t)row;
            entries->columns[to] = (int32_t)column;
        }
        memmove(entries->values + to++ * size, entries->values + at * size, size);
    }
    entries->count = (int64_t)to;
}

static bool parse_block(const qi_loading *loading, block *work, const char *text, size_t bytes,
                        int64_t *lines)
{
    int parts = qi_parts_for((int64_t)bytes, THREAD_BYTES);
    const char *at = text, *end = text + bytes;
    for (int i = 0; i < parts; i++) {
        const char *aim = text + bytes / (size_t)parts * (size_t)(i + 1);
        work->parts[i] = (part){at, i == parts - 1 ? end : aim < at ? at : next_line(aim, end)};
        at = work->parts[i].end;
    }
    qi_in_parallel(parts, count_part, work);
    int64_t before = work->entries->count, count = before;
    for (int i = 0; i < parts; count += work->parts[i++].count)
        work->parts[i].first = count;
    if (!qi_entries_reserve(work->entries, count))
        return false;
    qi_in_parallel(parts, parse_part, work);
    for (int i = 0; i < parts; *lines += work->parts[i++].lines)
        if (work->parts[i].problem)
            return fail_at(loading, &work->parts[i], *lines);
    work->entries->count = count;
    work->seen += count - before;
    if (work->header->kept < work->header->rows)
        drop_unneeded(work, before);
    return true;
}

bool qi_mtx_check_stream(const qi_loading *loading)
{
    qi_error error;
    if (!ferror(loading->stream))
        return true;
    qi_stream_fail(&error);
    return qi_fail_in(loading, &error);
}

static bool read_blocks(const qi_loading *loading, block *work, char *text, size_t room)
{
    int64_t lines = work->header->lines;
    for (size_t held = 0; work->seen <= work->header->count;) {
        held += fread(text + held, 1, room - held, loading->stream);
        if (!qi_mtx_check_stream(loading))
            return false;
        if (held < room) {
            text[held] = '\n';
            return parse_block(loading, work, text, held + 1, &lines);
        }
        const char *last = memrchr(text, '\n', held);
        if (!last)
            return qi_fail(loading->ctx, QN_ERROR_FORMAT, "%s:%lld: the line has no end",
                           loading->path, (long long)lines + 1);
        size_t whole = (size_t)(last + 1 - text);
        if (!parse_block(loading, work, text, whole, &lines))
            return false;
        held -= whole;
        memmove(text, text + whole, held);
    }
    return true;
}

bool qi_mtx_read_entries(const qi_loading *loading, const qi_mtx_header *header,
                         qi_entries *entries)
{
    /* An entry takes two bytes or more, so a false count cannot claim much memory. */
    if (loading->bytes >= 0 && header->kept == header->rows)
        qi_entries_reserve(entries, qi_min(header->count, loading->bytes / 2));
    size_t room = (size_t)(loading->bytes > 0 ? qi_min(loading->bytes, BLOCK_BYTES) : BLOCK_BYTES);
    char *text = qi_host_list(loading->ctx, (int64_t)room + QI_DIGIT_RUN, 1);
    block work = {header, entries, .row = qi_mtx_first_listed_row(header, 0)};
    bool read = text && read_blocks(loading, &work, text, room);
    free(text);
    if (read && work.seen > header->count)
        return qi_fail(loading->ctx, QN_ERROR_FORMAT,
                       "%s: there are more entries than the %lld that the header gives",
                       loading->path, (long long)header->count);
    if (read && work.seen < header->count)
        return qi_fail(loading->ctx, QN_ERROR_FORMAT,
                       "%s: the file is cut short: it has %lld of its %lld entries", loading->path,
                       (long long)work.seen, (long long)header->count);
    return read;
}
