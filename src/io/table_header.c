/* Finds where a table's data starts, and which line names its columns. */
#include "io/table.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS_OF_UNITS = 2 };

/* The lines that are not blank above the first plain row of numbers. */
typedef struct top_line {
    qi_place_in_text place;
    bool comment;
    bool heading; /* it has text, and no number, where the rows below have numbers */
    bool fits;    /* it has a cell for each column */
    size_t names; /* cells that are not empty */
} top_line;

typedef struct top_lines {
    top_line lines[QI_TABLE_SAMPLE];
    size_t count;
    size_t data; /* the first of them that is data; `count` if none is */
    bool quoted; /* the last of them is a header, as its quotes show */
} top_lines;

static bool find_numeric_columns(qi_table *table, qi_error *error)
{
    qi_rows *rows = &table->rows;
    int *votes = calloc(table->width, sizeof *votes);
    table->numeric = calloc(table->width, sizeof *table->numeric);
    if (!votes || !table->numeric) {
        free(votes);
        return qi_error_memory(error);
    }
    for (int row = 0; row < QI_TABLE_SAMPLE && qi_rows_next(rows); row++) {
        bool has_number = false;
        for (size_t i = 0; rows->count == table->width && i < rows->count && !has_number; i++)
            has_number = qi_cell_kind_of(rows, &rows->cells[i]) == QI_CELL_NUMBER;
        for (size_t i = 0; has_number && i < rows->count; i++) {
            qi_cell_kind kind = qi_cell_kind_of(rows, &rows->cells[i]);
            votes[i] += (kind == QI_CELL_NUMBER) - (kind == QI_CELL_TEXT);
        }
    }
    for (size_t i = 0; i < table->width; i++)
        table->numeric[i] = votes[i] >= 0;
    free(votes);
    return true;
}

/* How many cells of each kind the row has where numbers belong. */
static void tally(const qi_table *table, size_t counts[3])
{
    const qi_rows *rows = &table->rows;
    counts[QI_CELL_MISSING] = counts[QI_CELL_NUMBER] = counts[QI_CELL_TEXT] = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (rows->count != table->width || table->numeric[i])
            counts[qi_cell_kind_of(rows, &rows->cells[i])]++;
}

/* Whether a row without numbers is data all the same: it has a date or a time where text belongs,
 * or it has its text, and only placeholders where numbers belong. */
static bool stands_for_data(const qi_table *table)
{
    const qi_rows *rows = &table->rows;
    bool has_word = false, needs_label = false, has_label = false;
    if (rows->count != table->width)
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        const qi_cell *cell = &rows->cells[i];
        needs_label |= !table->numeric[i];
        if (qi_cell_is_placeholder(rows, cell))
            continue;
        if (!table->numeric[i] && qi_is_digit(*cell->start) &&
            qi_cell_is_made_of(cell, "0123456789-/.:+ TZ"))
            return true;
        has_word |= table->numeric[i];
        has_label |= !table->numeric[i];
    }
    return !has_word && has_label == needs_label;
}

/* Whether the row just read is all in quotes, and has one where the row of numbers below it has
 * none. That is how we, R and pandas write names such as "2019". A number with a comma may need its
 * quotes, so those show nothing. */
static bool is_quoted_header(qi_table *table)
{
    const qi_rows *rows = &table->rows;
    if (rows->is_comment || rows->count != table->width)
        return false;
    for (size_t i = 0; i < rows->filled; i++)
        if (!rows->cells[i].quoted)
            return false;
    qi_rows below = qi_rows_copy(rows);
    bool differs = false, is_data = qi_rows_next(&below) && below.count == rows->count;
    for (size_t i = 0; is_data && i < rows->filled; i++) {
        const qi_cell *name = &rows->cells[i], *cell = &below.cells[i];
        if (!table->numeric[i])
            continue;
        qi_cell_kind kind = qi_cell_kind_of(rows, cell), name_kind = qi_cell_kind_of(rows, name);
        is_data = kind != QI_CELL_TEXT;
        bool is_bare = kind == QI_CELL_NUMBER && (!cell->quoted || qi_cell_has(cell, ','));
        bool needs_quotes = name_kind == QI_CELL_NUMBER && qi_cell_has(name, ',');
        /* Beside a label, "NA" is rather an empty cell that was written as text. */
        bool is_empty =
            name->start == name->end || (name_kind == QI_CELL_MISSING && !table->numeric[0]);
        differs |= is_bare && !needs_quotes && !is_empty;
    }
    table->rows.out_of_memory |= below.out_of_memory;
    qi_rows_free(&below);
    return is_data && differs;
}

/* Also sets table->data to the row that ends them, or to the end of the text. */
static void find_top_lines(qi_table *table, top_lines *top)
{
    qi_rows *rows = &table->rows;
    top->count = top->data = 0;
    top->quoted = false;
    bool has_full_heading = false;
    for (table->data = rows->next; top->count < QI_TABLE_SAMPLE && qi_rows_next_or_comment(rows);
         table->data = rows->next) {
        size_t counts[3];
        tally(table, counts);
        bool is_heading =
            counts[QI_CELL_TEXT] && !counts[QI_CELL_NUMBER] && !stands_for_data(table);
        /* Below a full heading, such a row is data that was written as text. */
        top->quoted = !has_full_heading && is_quoted_header(table);
        has_full_heading |= is_heading && !rows->is_comment && rows->filled == table->width;
        if (!rows->is_comment && counts[QI_CELL_NUMBER] && !counts[QI_CELL_TEXT] && !top->quoted) {
            table->data = rows->place;
            return;
        }
        /* Of a run of comments, only the last can name the columns. */
        top->count -= rows->is_comment && top->count && top->lines[top->count - 1].comment;
        top_line *line = &top->lines[top->count++];
        *line = (top_line){rows->place, rows->is_comment, is_heading || top->quoted};
        for (size_t i = 0; i < rows->filled; i++)
            line->names += rows->cells[i].start < rows->cells[i].end;
        if (line->heading && !line->comment)
            top->data = top->count;
        if (top->quoted) {
            table->data = rows->next;
            return;
        }
    }
}

/* Leaves out the empty columns at the right, which come from a delimiter at each row's end. */
static void count_columns(qi_table *table)
{
    qi_rows *rows = &table->rows;
    table->columns = 1;
    for (rows->next = table->data; table->columns < table->width && qi_rows_next(rows);)
        if (rows->filled > table->columns && rows->filled <= table->width)
            table->columns = rows->filled;
}

/* Whether the row just read has a cell for each column. R gives the column of row names none. */
static bool fits(const qi_table *table, size_t *unnamed)
{
    const qi_rows *rows = &table->rows;
    *unnamed = rows->count + 1 == table->columns && rows->count > 1 &&
               (!table->numeric[0] || (rows->cells[0].quoted && rows->delimiter == ' '));
    return rows->count + *unnamed >= table->columns && rows->filled <= table->width;
}

/* Whether the line at `place` could be the header, and has the name that was asked for. */
static bool has_wanted_name(qi_table *table, qi_place_in_text place)
{
    size_t unnamed;
    return table->options->part && *table->options->part && qi_rows_revisit(&table->rows, place) &&
           fits(table, &unnamed) && qi_table_find_name(&table->rows, table->options->part) != -1;
}

/* Whether a number stands in the cell as a word of its own, as in "about 12" or "$5". */
static bool mentions_number(const qi_cell *cell)
{
    for (const char *at = cell->start; at < cell->end; at++) {
        bool wide_digit = cell->end - at >= 3 && memcmp(at, "\xef\xbc", 2) == 0 &&
                          (unsigned char)at[2] >= 0x90 && (unsigned char)at[2] <= 0x99;
        if ((qi_is_digit(*at) || wide_digit) && (at == cell->start || !qi_is_word(at[-1])))
            return true;
    }
    return false;
}

/* Whether the heading just read may as well be a first row of numbers that are spoilt. */
static bool may_be_data(const qi_table *table, bool under_heading)
{
    const qi_rows *rows = &table->rows;
    if (rows->count != table->width)
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        const qi_cell *cell = &rows->cells[i];
        if (!table->numeric[i] || qi_cell_is_missing(rows, cell))
            continue;
        bool starts_as_word = qi_is_word(*cell->start) && !qi_is_digit(*cell->start);
        if (*cell->start != '#' && (!mentions_number(cell) || (starts_as_word && !under_heading)))
            return false;
    }
    return true;
}

/* pandas writes ",0,1,2" above columns without names. */
static bool counts_columns(const qi_rows *rows)
{
    for (size_t i = 1; i < rows->count; i++) {
        char number[24];
        qi_print(number, sizeof number, "%zu", i - 1);
        if (strcmp(qi_cell_show(&rows->cells[i]).text, number) != 0)
            return false;
    }
    return rows->count > 1 && rows->cells[0].start == rows->cells[0].end;
}

static bool fail_doubting_header(const qi_table *table, qi_error *error)
{
    const qi_rows *rows = &table->rows;
    long long above = rows->place.line - 1;
    qi_excerpt line = qi_excerpt_of(rows->place.at, strcspn(rows->place.at, "\r\n"));
    char skip[48] = "";
    if (table->header.at && table->header.at < rows->place.at)
        return qi_error_on_line(
            error, rows->place.line,
            "'%s' may be a row of data, but is no row of numbers; if it is no data, pass %s",
            line.text, qi_table_cure(table, rows->place).text);
    if (above)
        qi_print(skip, sizeof skip, "--skip-lines %lld and ", above);
    return qi_error_on_line(error, rows->place.line,
                            "'%s' may be a header or a row of data; say which with %s--header or "
                            "--no-header",
                            line.text, skip);
}

/* For the heading just read, which is right above the data and has too few names or too many. */
static bool fail_misfit(qi_table *table, const top_lines *top, qi_error *error)
{
    qi_rows *rows = &table->rows;
    qi_place_in_text heading = rows->place, last = heading;
    size_t names = rows->filled;
    /* An oscilloscope puts its settings beside the names, and their values beside the units. */
    bool has_units = names > table->columns && top->data < top->count && qi_rows_next(rows) &&
                     rows->filled == names;
    if (has_units) {
        last = rows->place;
        table->header = heading;
    }
    const char *advice = table->options->part ? ", and choose a column by its number" : "";
    return qi_error_on_line(
        error, heading.line,
        "the header has %zu names, and the rows below have %zu cells; if %s, pass %s%s", names,
        table->columns,
        has_units ? "the first names are theirs and the next row is no data" : "it is a title",
        qi_table_cure(table, last).text, has_units ? "" : advice);
}

/* Refuses a heading right above the data that leaves a doubt about what the data is. */
static bool check_last_heading(qi_table *table, const top_lines *top, qi_error *error)
{
    qi_rows *rows = &table->rows;
    if (!top->data)
        return table->header.at || !qi_rows_revisit(rows, table->data) || !counts_columns(rows) ||
               fail_doubting_header(table, error);
    const top_line *last = &top->lines[top->data - 1], *above = top->data > 1 ? last - 1 : NULL;
    if (top->quoted || has_wanted_name(table, last->place) || !qi_rows_revisit(rows, last->place))
        return true;
    if (may_be_data(table, above && above->heading && above->fits && !above->comment &&
                               above->place.line + 1 == last->place.line))
        return fail_doubting_header(table, error);
    bool is_title = last->names < 2 || rows->delimiter == ' ' || rows->next.line < table->data.line;
    return table->header.at || is_title || fail_misfit(table, top, error);
}

/* The header is the line with the name asked for; else the fullest heading, which a row of units
 * may follow; else a comment, as numpy.savetxt writes it. */
static void choose_header(qi_table *table, top_lines *top)
{
    const top_line *best = NULL;
    for (size_t i = top->count; i--;) {
        top_line *line = &top->lines[i];
        size_t unnamed;
        if (!qi_rows_revisit(&table->rows, line->place) || (i >= top->data && !line->comment) ||
            line->place.at > table->data.at)
            continue;
        line->fits = fits(table, &unnamed);
        bool above_units = best && table->columns > 1 && !line->comment &&
                           line->names == best->names && line->place.line + 1 == best->place.line;
        bool fuller = best && !line->comment && (best->comment || line->names > best->names);
        if (line->fits && line->heading && (!best || fuller || above_units))
            best = line;
    }
    table->header = best ? best->place : (qi_place_in_text){NULL};
    for (size_t i = top->count; i-- && !(best && has_wanted_name(table, table->header));) {
        if (top->lines[i].fits && has_wanted_name(table, top->lines[i].place)) {
            table->header = top->lines[i].place;
            return;
        }
    }
}

/* Below the name that was asked for, more rows of text than units would take are data. */
static void limit_units(qi_table *table, top_lines *top)
{
    size_t first = top->data, count = 0;
    for (size_t i = top->data; i-- && top->lines[i].place.at > table->header.at;) {
        if (!top->lines[i].comment) {
            first = i;
            count++;
        }
    }
    if (count > MOST_ROWS_OF_UNITS) {
        top->data = first;
        table->data = top->lines[first].place;
    }
}

static bool judge_top_lines(qi_table *table, qi_error *error)
{
    top_lines *top = malloc(sizeof *top);
    if (!top)
        return qi_error_memory(error);
    qi_place_in_text start = table->rows.next;
    find_top_lines(table, top);
    for (size_t i = top->count; i-- > top->data;)
        table->data = top->lines[i].comment ? table->data : top->lines[i].place;
    count_columns(table);
    choose_header(table, top);
    bool has_name = table->header.at && has_wanted_name(table, table->header);
    if (has_name)
        limit_units(table, top);
    /* Names such as "site,2019,2020" look like data, until one of them is asked for. */
    const char *part = table->options->part;
    bool by_number = part && qi_table_is_number(part) && strtoull(part, NULL, 10) < table->columns;
    bool named = !by_number && !table->header.at && has_wanted_name(table, table->data);
    if (named) {
        table->header = table->rows.place;
        table->data = table->rows.next;
    }
    bool sure = named || check_last_heading(table, top, error);
    free(top);
    return sure && qi_table_check_top(table, start, named || has_name, error);
}

/* Takes the first row as the header, and gives the filled cells of the last row of units. */
static size_t take_given_header(qi_table *table)
{
    qi_rows *rows = &table->rows;
    size_t filled = 0;
    if (qi_rows_next(rows))
        table->header = rows->place;
    for (int64_t i = 0; i < table->options->skip_units && qi_rows_next(rows); i++)
        filled = rows->filled;
    return filled;
}

/* `units` is the number of filled cells in a row of units that the options skip. If the header has
 * as many names, those past the rows' width are taken to belong to that row alone. */
static bool fit_header(qi_table *table, size_t units, qi_error *error)
{
    qi_rows *rows = &table->rows;
    if (!table->header.at || !qi_rows_revisit(rows, table->header))
        return true;
    if (rows->filled > table->width && rows->filled == units && rows->delimiter != ' ')
        return true;
    if (!fits(table, &table->unnamed))
        return qi_error_on_line(error, table->header.line,
                                "the header has %zu names, and the rows below have %zu cells",
                                rows->filled, table->columns);
    table->columns = rows->filled > table->columns ? rows->filled : table->columns;
    return true;
}

bool qi_table_find_header(qi_table *table, qi_error *error)
{
    qi_rows *rows = &table->rows;
    const qn_load_options *options = table->options;
    bool is_given = options->flags & QN_LOAD_HEADER || options->skip_units;
    size_t units = is_given ? take_given_header(table) : 0;
    table->data = rows->next;
    if (!find_numeric_columns(table, error))
        return false;
    rows->next = table->data;
    if (is_given || options->flags & QN_LOAD_NO_HEADER)
        count_columns(table);
    else if (!judge_top_lines(table, error))
        return false;
    if (!fit_header(table, units, error))
        return false;
    rows->next = table->data;
    if (!qi_rows_next(rows) && (!table->header.at || options->part) && qi_rows_check(rows, error))
        return qi_error_set(error, QN_ERROR_FORMAT, "the table has no rows of numbers");
    return qi_table_choose_columns(table, error);
}
