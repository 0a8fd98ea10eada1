/* Finds where a table's data starts, which line names its columns, and the columns asked for. */
#include "io/encoding.h"
#include "io/table.h"

#include <stdlib.h>
#include <string.h>

#define LONG_DASHES "\xe2\x80\x93\xe2\x80\x94"

enum { LISTED_COLUMNS = 12, MOST_ROWS_OF_UNITS = 2 };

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

static bool is_made_of(const qi_cell *cell, const char *characters)
{
    const char *at = cell->start;
    while (at < cell->end && strchr(characters, *at))
        at++;
    return at == cell->end;
}

/* Such as - or ?. A longer run of dashes underlines a header. */
static bool is_placeholder(const qi_rows *rows, const qi_cell *cell)
{
    ptrdiff_t length = cell->end - cell->start;
    return qi_cell_is_missing(rows, cell) || (length <= 2 && is_made_of(cell, "-?.*")) ||
           (length == 3 && is_made_of(cell, LONG_DASHES));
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
        if (is_placeholder(rows, cell))
            continue;
        if (!table->numeric[i] && qi_is_digit(*cell->start) &&
            is_made_of(cell, "0123456789-/.:+ TZ"))
            return true;
        has_word |= table->numeric[i];
        has_label |= !table->numeric[i];
    }
    return !has_word && has_label == needs_label;
}

/* Also sets table->data to the row that ends them, or to the end of the text. */
static void find_top_lines(qi_table *table, top_lines *top)
{
    qi_rows *rows = &table->rows;
    top->count = top->data = 0;
    for (table->data = rows->next; top->count < QI_TABLE_SAMPLE && qi_rows_next_or_comment(rows);
         table->data = rows->next) {
        size_t counts[3];
        tally(table, counts);
        if (!rows->is_comment && counts[QI_CELL_NUMBER] && !counts[QI_CELL_TEXT]) {
            table->data = rows->place;
            return;
        }
        /* Of a run of comments, only the last can name the columns. */
        top->count -= rows->is_comment && top->count && top->lines[top->count - 1].comment;
        top_line *line = &top->lines[top->count++];
        *line =
            (top_line){rows->place, rows->is_comment,
                       counts[QI_CELL_TEXT] && !counts[QI_CELL_NUMBER] && !stands_for_data(table)};
        for (size_t i = 0; i < rows->filled; i++)
            line->names += rows->cells[i].start < rows->cells[i].end;
        if (line->heading && !line->comment)
            top->data = top->count;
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

/* The column of the row just read that has this name: -1 for none, and -2 for several. */
static ptrdiff_t find_name(qi_rows *rows, const char *name)
{
    ptrdiff_t exact = -1, folded = -1;
    qi_text text = {0};
    for (size_t i = 0; i < rows->filled; i++) {
        qi_text_truncate(&text, 0);
        qi_cell_add(&text, &rows->cells[i]);
        if (strcmp(qi_text_string(&text), name) == 0)
            exact = exact == -1 ? (ptrdiff_t)i : -2;
        else if (qi_same_letters(qi_text_string(&text), name))
            folded = folded == -1 ? (ptrdiff_t)i : -2;
    }
    rows->out_of_memory |= text.failed;
    qi_text_free(&text);
    return exact != -1 ? exact : folded;
}

static bool is_number(const char *name)
{
    return *name && !name[strspn(name, "0123456789")];
}

/* Whether the line at `place` could be the header, and has the name that was asked for. */
static bool has_wanted_name(qi_table *table, qi_place_in_text place)
{
    size_t unnamed;
    return table->options->part && *table->options->part && qi_rows_revisit(&table->rows, place) &&
           fits(table, &unnamed) && find_name(&table->rows, table->options->part) != -1;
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
    char skip[48] = "";
    if (above)
        qi_print(skip, sizeof skip, "--skip-lines %lld and ", above);
    return qi_error_on_line(error, rows->place.line,
                            "'%s' may be a header or a row of data; say which with %s--header or "
                            "--no-header",
                            qi_excerpt_of(rows->place.at, strcspn(rows->place.at, "\r\n")).text,
                            skip);
}

/* Refuses a heading right above the data that leaves a doubt about what the data is. */
static bool check_last_heading(qi_table *table, const top_lines *top, qi_error *error)
{
    qi_rows *rows = &table->rows;
    if (!top->data)
        return table->header.at || !qi_rows_revisit(rows, table->data) || !counts_columns(rows) ||
               fail_doubting_header(table, error);
    const top_line *last = &top->lines[top->data - 1], *above = top->data > 1 ? last - 1 : NULL;
    if (has_wanted_name(table, last->place) || !qi_rows_revisit(rows, last->place))
        return true;
    if (may_be_data(table, above && above->heading && above->fits && !above->comment &&
                               above->place.line + 1 == last->place.line))
        return fail_doubting_header(table, error);
    return table->header.at || last->names < 2 || rows->delimiter == ' ' ||
           rows->next.line < table->data.line ||
           qi_error_on_line(error, last->place.line,
                            "the header has %zu names, and the rows below have %zu cells; if it "
                            "is a title, pass over it with --skip-lines %lld",
                            rows->filled, table->columns, (long long)last->place.line);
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
    find_top_lines(table, top);
    for (size_t i = top->count; i-- > top->data;)
        table->data = top->lines[i].comment ? table->data : top->lines[i].place;
    count_columns(table);
    choose_header(table, top);
    if (table->header.at && has_wanted_name(table, table->header))
        limit_units(table, top);
    /* Names such as "site,2019,2020" look like data, until one of them is asked for. */
    const char *part = table->options->part;
    bool by_number = part && is_number(part) && strtoull(part, NULL, 10) < table->columns;
    bool named = !by_number && !table->header.at && has_wanted_name(table, table->data);
    if (named) {
        table->header = table->rows.place;
        table->data = table->rows.next;
    }
    bool sure = named || check_last_heading(table, top, error);
    free(top);
    return sure;
}

qi_column_label qi_table_label(qi_table *table, size_t column)
{
    qi_column_label label;
    qi_rows *rows = &table->rows;
    size_t cell = column - table->unnamed;
    if (table->header.at && qi_rows_revisit(rows, table->header) && cell < rows->filled &&
        rows->cells[cell].start < rows->cells[cell].end)
        qi_print(label.text, sizeof label.text, "'%s'", qi_cell_show(&rows->cells[cell]).text);
    else
        qi_print(label.text, sizeof label.text, "%zu", column);
    return label;
}

void qi_table_names(qi_table *table, qi_text *names)
{
    qi_rows *rows = &table->rows;
    bool named = table->header.at && qi_rows_revisit(rows, table->header);
    for (size_t i = 0; named && i < table->columns; i++) {
        if (i - table->unnamed < rows->filled)
            qi_cell_add(names, &rows->cells[i - table->unnamed]);
        qi_text_append(names, "", 1);
    }
    names->failed |= rows->out_of_memory;
}

static bool fail_choosing(qi_table *table, const char *name, qi_error *error)
{
    char list[LISTED_COLUMNS * (sizeof(qi_column_label) + 2)] = "";
    if (!table->header.at)
        return qi_error_set(error, QN_ERROR_ARGUMENT,
                            "there is no column '%s': no header names the columns, so choose one "
                            "by its number, from 0 to %zu",
                            name, table->columns - 1);
    for (size_t i = 0, length = 0; i < table->columns && i < LISTED_COLUMNS; i++)
        length += (size_t)qi_print(list + length, sizeof list - length, "%s%s", i ? ", " : "",
                                   qi_table_label(table, i).text);
    return qi_error_set(error, QN_ERROR_ARGUMENT, "there is no column '%s'; line %lld names %s%s",
                        name, (long long)table->header.line, list,
                        table->columns > LISTED_COLUMNS ? ", ..." : "");
}

static bool choose_column(qi_table *table, const char *name, qi_error *error)
{
    ptrdiff_t found = table->header.at && qi_rows_revisit(&table->rows, table->header)
                          ? find_name(&table->rows, name)
                          : -1;
    if (found == -2)
        return qi_error_on_line(error, table->header.line,
                                "several columns are named '%s'; choose one by its number, from 0",
                                name);
    unsigned long long column = found >= 0        ? (size_t)found + table->unnamed
                                : is_number(name) ? strtoull(name, NULL, 10)
                                                  : table->columns;
    if (column >= table->columns)
        return fail_choosing(table, name, error);
    table->chosen[table->chosen_count++] = (size_t)column;
    return true;
}

/* The part is one name, or failing that a list of names with commas between. */
static bool choose_columns(qi_table *table, qi_error *error)
{
    const char *part = table->options->part;
    table->chosen = calloc(part ? strlen(part) + 1 : table->columns, sizeof *table->chosen);
    if (!table->chosen)
        return qi_error_memory(error);
    for (; !part && table->chosen_count < table->columns; table->chosen_count++)
        table->chosen[table->chosen_count] = table->chosen_count;
    if (!part || choose_column(table, part, error))
        return true;
    if (!strchr(part, ','))
        return false;
    char *copy = strdup(part), *rest = copy;
    bool found = copy || qi_error_memory(error);
    while (found && rest)
        found = choose_column(table, strsep(&rest, ","), error);
    free(copy);
    return found;
}

bool qi_table_find_header(qi_table *table, qi_error *error)
{
    qi_rows *rows = &table->rows;
    uint32_t flags = table->options->flags;
    if (flags & QN_LOAD_HEADER && qi_rows_next(rows))
        table->header = rows->place;
    table->data = rows->next;
    if (!find_numeric_columns(table, error))
        return false;
    rows->next = table->data;
    if (flags & (QN_LOAD_HEADER | QN_LOAD_NO_HEADER))
        count_columns(table);
    else if (!judge_top_lines(table, error))
        return false;
    if (table->header.at && qi_rows_revisit(rows, table->header)) {
        if (!fits(table, &table->unnamed))
            return qi_error_on_line(error, table->header.line,
                                    "the header has %zu names, and the rows below have %zu cells",
                                    rows->filled, table->columns);
        table->columns = rows->filled > table->columns ? rows->filled : table->columns;
    }
    rows->next = table->data;
    if (!qi_rows_next(rows) && !table->header.at && qi_rows_check(rows, error))
        return qi_error_set(error, QN_ERROR_FORMAT, "the table has no rows of numbers");
    return choose_columns(table, error);
}
