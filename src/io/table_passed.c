/* Accounts for the lines of a table that are not read: refuses those that may be rows of data, and
 * keeps a list of the others for the user. */
#include "io/table.h"

#include <string.h>
#include <time.h>

static size_t line_length(const char *at)
{
    return strcspn(at, "\r\n");
}

void qi_table_pass_over(qi_table *table, qi_place_in_text place)
{
    qi_passed_lines *last = table->passed_count ? &table->passed[table->passed_count - 1] : NULL;
    if (last && last->last + 1 == place.line)
        last->last++;
    else if (table->passed_count < QI_COUNT(table->passed))
        table->passed[table->passed_count++] = (qi_passed_lines){
            place.line, place.line, qi_excerpt_of(place.at, line_length(place.at))};
    else
        table->more_passed++;
}

void qi_table_pass_gap(qi_table *table, qi_place_in_text from)
{
    qi_rows lines = {from};
    for (; lines.next.at < table->rows.place.at; qi_rows_skip_line(&lines)) {
        const char *at = lines.next.at;
        bool has_cells =
            table->rows.delimiter != ' ' && memchr(at, table->rows.delimiter, line_length(at));
        if (has_cells || table->columns == 1)
            qi_table_pass_over(table, lines.next);
    }
}

qi_table_flags qi_table_cure(const qi_table *table, qi_place_in_text last)
{
    qi_table_flags cure;
    qi_rows rows = qi_rows_copy(&table->rows);
    long long units = 0, above = table->header.line - 1;
    if (table->header.at && qi_rows_revisit(&rows, table->header) && !rows.is_comment)
        while (qi_rows_next(&rows) && rows.place.at <= last.at)
            units++;
    qi_rows_free(&rows);
    if (!units)
        qi_print(cure.text, sizeof cure.text, "--skip-lines %lld", (long long)last.line);
    else if (!above)
        qi_print(cure.text, sizeof cure.text, "--skip-units %lld", units);
    else
        qi_print(cure.text, sizeof cure.text, "--skip-lines %lld --skip-units %lld", above, units);
    return cure;
}

static bool is_date(const qi_cell *cell)
{
    static const char *const FORMS[] = {"%Y-%m-%d", "%d.%m.%Y", "%d-%m-%Y", "%Y.%m.%d"};
    qi_excerpt text = qi_cell_show(cell);
    for (size_t i = 0; i < QI_COUNT(FORMS); i++) {
        const char *end = strptime(text.text, FORMS[i], &(struct tm){0});
        if (end && !*end)
            return true;
    }
    return false;
}

/* Whether the row has figures and no words, as when Fortran's fields touch or overflow. */
static bool is_spoilt_numbers(const qi_rows *rows, bool stars_count)
{
    bool has_figure = false;
    for (size_t i = 0; i < rows->filled; i++) {
        const qi_cell *cell = &rows->cells[i];
        if (!qi_cell_is_made_of(cell, "0123456789+-.,;*<>EeDd \t") || is_date(cell))
            return false;
        if (cell->start < cell->end && strchr("EeDd", *cell->start))
            return false;
        for (const char *at = cell->start; at < cell->end; at++)
            has_figure |= qi_is_digit(*at) || (stars_count && *at == '*');
    }
    return has_figure;
}

/* Whether the row has labels like those of the first row of data. "UTC" above dates is not such a
 * label, nor is "[name]" or an underline. */
static bool is_labelled_like(const qi_table *table, const qi_rows *data)
{
    const qi_rows *rows = &table->rows;
    bool has_label = false;
    for (size_t i = 0; i < table->width && i < data->count; i++) {
        const qi_cell *cell = &rows->cells[i];
        if (table->numeric[i] || qi_cell_is_placeholder(rows, cell) ||
            qi_cell_is_made_of(cell, "-=_:+~%"))
            continue;
        if (strchr("([", *cell->start))
            return false;
        if (qi_is_digit(*data->cells[i].start) && !qi_is_digit(*cell->start))
            return false;
        has_label = true;
    }
    return has_label;
}

static bool starts_with_number(const qi_table *table)
{
    return table->numeric[0] && qi_cell_kind_of(&table->rows, table->rows.cells) == QI_CELL_NUMBER;
}

static bool same_line(const char *a, const char *b)
{
    return line_length(a) == line_length(b) && memcmp(a, b, line_length(a)) == 0;
}

/* What is known of the lines above the data, while they are gone through from the top. */
typedef struct survey {
    qi_rows data;          /* holds the first row of data */
    qi_place_in_text last; /* the last line above it */
    const char *previous;  /* the last row so far that has a cell for each column */
    bool header_is_sure;
} survey;

/* Judges the row just read, which is above the data and is not the header. */
static bool may_be_data(const qi_table *table, const survey *top)
{
    const qi_rows *rows = &table->rows;
    bool is_full = rows->count == table->width;
    /* A title is harmless, unless the header was a guess, and may itself be a spoilt row. */
    if (table->header.at && rows->place.at < table->header.at)
        return !top->header_is_sure && top->previous && is_full && starts_with_number(table);
    /* Without a header, stars that do not touch the data are the frame of a title. */
    if (is_spoilt_numbers(rows, table->header.at || rows->next.at == table->data.at))
        return true;
    if (!table->header.at || !is_full)
        return false;
    if (top->previous && top->previous != table->header.at &&
        same_line(top->previous, rows->place.at))
        return true;
    return starts_with_number(table) || is_labelled_like(table, &top->data);
}

static bool fail_doubting(const qi_table *table, const survey *top, qi_error *error)
{
    const qi_rows *rows = &table->rows;
    const char *advice = rows->count == table->width
                             ? "if a word in it marks an empty cell, name that with --missing"
                             : "if it is, it needs a delimiter between its cells";
    bool is_under_header = table->header.at && table->header.at < rows->place.at;
    qi_table_flags cure =
        qi_table_cure(table, is_under_header || !table->header.at ? top->last : rows->place);
    return qi_error_on_line(error, rows->place.line,
                            "'%s' may be a row of data, but is no row of numbers; %s, and if it is "
                            "no data, pass %s",
                            qi_excerpt_of(rows->place.at, line_length(rows->place.at)).text, advice,
                            cure.text);
}

/* Whether the first row has only whole numbers of some length, such as years or wavelengths, and
 * the next only fractions. */
static bool starts_oddly(const qi_table *table, qi_rows *rows)
{
    for (size_t i = 0; i < rows->filled && i < table->width; i++) {
        const qi_cell *cell = &rows->cells[i];
        if (table->numeric[i] &&
            (!qi_cell_is_made_of(cell, "0123456789") || cell->end - cell->start < 3))
            return false;
    }
    if (!qi_rows_next(rows) || rows->count != table->width)
        return false;
    for (size_t i = 0; i < rows->filled; i++)
        if (table->numeric[i] && !qi_cell_has(&rows->cells[i], '.') &&
            !qi_cell_has(&rows->cells[i], ','))
            return false;
    return true;
}

bool qi_table_check_top(qi_table *table, qi_place_in_text start, bool header_is_sure,
                        qi_error *error)
{
    qi_rows *rows = &table->rows;
    survey top = {qi_rows_copy(rows), .header_is_sure = header_is_sure};
    top.data.next = table->data;
    /* Without any row of numbers nothing can be lost, and the caller says that there is none. */
    bool has_data = qi_rows_next(&top.data), sure = true;
    for (rows->next = start; qi_rows_next(rows) && rows->place.at < table->data.at;)
        top.last = rows->place;
    for (rows->next = start;
         has_data && sure && qi_rows_next(rows) && rows->place.at < table->data.at;) {
        if (rows->place.at != table->header.at) {
            sure = !may_be_data(table, &top) || fail_doubting(table, &top, error);
            qi_table_pass_over(table, rows->place);
        }
        if (rows->count == table->width)
            top.previous = rows->place.at;
    }
    int64_t first_line = top.data.place.line;
    if (has_data && !table->header.at && starts_oddly(table, &top.data))
        table->odd_first_line = first_line;
    rows->out_of_memory |= top.data.out_of_memory;
    qi_rows_free(&top.data);
    return sure;
}
