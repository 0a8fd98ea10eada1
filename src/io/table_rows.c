/* Cuts the text of a table into rows and cells. */
#include "io/table_rows.h"

#include "base/memory.h"
#include "io/decimal.h"

#include <stdlib.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define LONG_DASHES "\xe2\x80\x93\xe2\x80\x94"

static inline bool ends_line(char c)
{
    return c == '\n' || c == '\r' || !c;
}

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline const char *skip_blanks(const char *at, char delimiter)
{
    while (*at == ' ' || (*at == '\t' && delimiter != '\t'))
        at++;
    return at;
}

static const char *skip_to_line_end(const char *at)
{
    return at + strcspn(at, "\r\n");
}

static inline void pass_line_end(qi_rows *rows, const char *at)
{
    rows->next.at = at + (*at != '\0') + (at[0] == '\r' && at[1] == '\n');
    rows->next.line++;
}

void qi_rows_skip_line(qi_rows *rows)
{
    pass_line_end(rows, skip_to_line_end(rows->next.at));
}

/* Spreadsheets write their errors as #N/A, #DIV/0! and #NAME?, and those are cells. */
static bool opens_comment(const qi_rows *rows, const char *at)
{
    if (!rows->comment || *at != rows->comment)
        return false;
    size_t length = *at == '#' ? strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0") : 0;
    return !(length >= 3 && (at[length + 1] == '!' || at[length + 1] == '?')) &&
           strncmp(at, "#N/A", strlen("#N/A")) != 0;
}

/* Within a line, a comment follows a number and a blank, so that "Item #3" stays text. */
static bool opens_remark(const qi_rows *rows, const char *at)
{
    const char *before = at;
    while (before > rows->place.at && is_blank(before[-1]) &&
           (before[-1] != '\t' || rows->delimiter != '\t'))
        before--;
    return before > rows->place.at && (before < at || is_blank(at[1])) && opens_comment(rows, at) &&
           (qi_is_digit(before[-1]) || before[-1] == '.' || rows->delimiter == ' ');
}

/* Where a cell that has no quotes ends. */
static inline const char *skip_plain(const qi_rows *rows, const char *at)
{
    const char delimiter = rows->delimiter, comment = rows->comment;
    for (;; at++) {
        while (qi_is_digit(*at))
            at++;
        if (*at == delimiter || ends_line(*at) || (*at == '\t' && delimiter == ' ') ||
            (*at == comment && opens_remark(rows, at)))
            return at;
    }
}

/* The closing quote, or NULL. */
static const char *skip_quoted(qi_rows *rows, const char *at)
{
    for (at++; *at != '"' || *++at == '"'; at++) {
        if (!*at)
            return NULL;
        rows->next.line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    }
    return at - 1;
}

static inline void trim(qi_cell *cell)
{
    for (;;) {
        bool has_two = cell->end - cell->start >= 2;
        if (cell->start < cell->end && is_blank(cell->end[-1]))
            cell->end--;
        else if (cell->start < cell->end && is_blank(*cell->start))
            cell->start++;
        else if (has_two && memcmp(cell->end - 2, NO_BREAK_SPACE, 2) == 0)
            cell->end -= 2;
        else if (has_two && memcmp(cell->start, NO_BREAK_SPACE, 2) == 0)
            cell->start += 2;
        else
            return;
    }
}

/* Gives the place after the cell, or NULL. */
static inline const char *take_cell(qi_rows *rows, const char *at, qi_cell *cell)
{
    const char *close = NULL;
    if (*at == '"' && !rows->is_comment) {
        close = skip_quoted(rows, at);
        rows->unclosed = !close;
        if (!close)
            return NULL;
    }
    const char *end = skip_plain(rows, close ? close + 1 : at);
    *cell = close && skip_blanks(close + 1, rows->delimiter) >= end ? (qi_cell){at + 1, close, true}
                                                                    : (qi_cell){at, end, false};
    trim(cell);
    return end;
}

static bool split(qi_rows *rows, const char *at)
{
    const char delimiter = rows->delimiter;
    for (bool more = true; more;) {
        if (rows->count == rows->capacity) {
            qi_cell *cells = qi_grow(rows->cells, &rows->capacity, rows->count + 1, sizeof *cells);
            rows->out_of_memory = !cells;
            if (!cells)
                return false;
            rows->cells = cells;
        }
        qi_cell *cell = &rows->cells[rows->count++];
        at = take_cell(rows, skip_blanks(at, delimiter), cell);
        if (!at)
            return false;
        rows->filled = cell->start < cell->end ? rows->count : rows->filled;
        if (delimiter == ' ') {
            at = skip_blanks(at, delimiter);
            more = !ends_line(*at) && !(*at == rows->comment && opens_remark(rows, at));
        } else {
            more = *at == delimiter && delimiter != '\n';
            at += more;
        }
    }
    pass_line_end(rows, ends_line(*at) ? at : skip_to_line_end(at));
    return true;
}

bool qi_rows_next_or_comment(qi_rows *rows)
{
    enum { DOS_END_OF_FILE = 0x1a };
    rows->unclosed = false;
    while (*rows->next.at && !rows->out_of_memory) {
        const char *at = skip_blanks(rows->next.at, rows->delimiter);
        rows->place = rows->next;
        rows->count = rows->filled = 0;
        rows->is_comment = opens_comment(rows, at);
        /* The fences come along with a table that is copied out of Markdown. */
        if ((*at == '`' && strncmp(at, "```", 3) == 0) || (*at == DOS_END_OF_FILE && !at[1])) {
            qi_rows_skip_line(rows);
            continue;
        }
        if (!split(rows, at + (rows->is_comment || (rows->framed && *at == rows->delimiter))))
            return false;
        /* A pair of quotes is how a table of one column shows an empty cell. */
        if (rows->filled || (rows->count == 1 && rows->cells[0].quoted))
            return true;
    }
    return false;
}

bool qi_rows_next(qi_rows *rows)
{
    while (qi_rows_next_or_comment(rows))
        if (!rows->is_comment)
            return true;
    return false;
}

bool qi_rows_revisit(qi_rows *rows, qi_place_in_text place)
{
    rows->next = place;
    return qi_rows_next_or_comment(rows);
}

bool qi_rows_check(const qi_rows *rows, qi_error *error)
{
    if (rows->out_of_memory)
        return qi_error_memory(error);
    return !rows->unclosed ||
           qi_error_on_line(error, rows->place.line, "%s", "a quote is opened and never closed");
}

void qi_rows_free(qi_rows *rows)
{
    free(rows->cells);
    rows->cells = NULL;
    rows->count = rows->capacity = 0;
}

static bool holds(const qi_cell *cell, const char *word)
{
    size_t length = strlen(word);
    return (size_t)(cell->end - cell->start) == length && memcmp(cell->start, word, length) == 0;
}

bool qi_cell_is_missing(const qi_rows *rows, const qi_cell *cell)
{
    static const char *const WORDS[] = {"",     "NA",   "N/A",  "n/a", "#N/A",
                                        "<NA>", "NULL", "null", "None"};
    for (size_t i = 0; i < QI_COUNT(WORDS); i++)
        if (holds(cell, WORDS[i]))
            return true;
    return rows->missing && holds(cell, rows->missing);
}

bool qi_cell_is_made_of(const qi_cell *cell, const char *characters)
{
    const char *at = cell->start;
    while (at < cell->end && strchr(characters, *at))
        at++;
    return at == cell->end;
}

bool qi_cell_has(const qi_cell *cell, char character)
{
    return memchr(cell->start, character, (size_t)(cell->end - cell->start)) != NULL;
}

/* A longer run of dashes underlines a header. */
bool qi_cell_is_placeholder(const qi_rows *rows, const qi_cell *cell)
{
    static const char *const WORDS[] = {"ND", "N.D.", "n.d.", "n.a.", "BDL"};
    ptrdiff_t length = cell->end - cell->start;
    for (size_t i = 0; i < QI_COUNT(WORDS); i++)
        if (holds(cell, WORDS[i]))
            return true;
    if (qi_cell_is_missing(rows, cell) || qi_cell_is_made_of(cell, "*?"))
        return true;
    return length <= 3 && qi_cell_is_made_of(cell, length == 3 ? LONG_DASHES : "-?.*");
}

bool qi_cell_is_number(const qi_rows *rows, const qi_cell *cell, char mark)
{
    double parts[2];
    if (qi_decimal_read(cell->start, cell->end, mark, parts))
        return true;
    int written = qi_decimal_read_complex(cell->start, cell->end, mark, parts);
    return written == 2 || (written && rows->reads_complex);
}

qi_cell_kind qi_cell_kind_of(const qi_rows *rows, const qi_cell *cell)
{
    if (qi_cell_is_number(rows, cell, '.') || qi_cell_is_number(rows, cell, ','))
        return QI_CELL_NUMBER;
    return qi_cell_is_missing(rows, cell) ? QI_CELL_MISSING : QI_CELL_TEXT;
}

void qi_cell_add(qi_text *out, const qi_cell *cell)
{
    for (const char *at = cell->start; at < cell->end; at += 1 + (cell->quoted && *at == '"'))
        qi_text_append(out, at, 1);
}
