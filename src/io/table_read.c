/* Reads the numbers of a table. */
#include "base/memory.h"
#include "io/decimal.h"
#include "io/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_mark(const char *text, const char *allowed)
{
    return *text && !text[1] && strchr(allowed, *text);
}

bool qi_table_marks(const char *delimiter, const char *decimal, char marks[2], qi_error *error)
{
    if (delimiter && !is_mark(delimiter, ",;\t |:!$&*/@^~"))
        return qi_error_set(error, QN_ERROR_ARGUMENT,
                            "the delimiter is a tab, a space or one of ,;|:!$&*/@^~ and not '%s'",
                            delimiter);
    if (decimal && !is_mark(decimal, ".,"))
        return qi_error_set(error, QN_ERROR_ARGUMENT, "the decimal mark is '.' or ',' and not '%s'",
                            decimal);
    marks[0] = (char)(delimiter ? *delimiter : 0);
    marks[1] = (char)(decimal ? *decimal : 0);
    return true;
}

static bool check_options(const qn_load_options *options, qn_dtype dtype, qi_error *error)
{
    if (options->comment && *options->comment && !is_mark(options->comment, "#%;!*/'"))
        return qi_error_set(error, QN_ERROR_ARGUMENT,
                            "the comment mark is empty or one of #%%;!*/' and not '%s'",
                            options->comment);
    if (!qi_is_dtype(dtype))
        return qi_error_set(error, QN_ERROR_TYPE, "%d is no type for a table", (int)dtype);
    if (options->skip_units && options->flags & QN_LOAD_NO_HEADER)
        return qi_error_set(error, QN_ERROR_ARGUMENT,
                            "--skip-units counts rows below a header, so it excludes --no-header");
    if (options->flags & QN_LOAD_HEADER && options->flags & QN_LOAD_NO_HEADER)
        return qi_error_set(error, QN_ERROR_ARGUMENT,
                            "--header and --no-header exclude each other");
    int64_t fewest = qi_min(qi_min(options->skip_lines, options->skip_footer), options->skip_units);
    return fewest >= 0 || qi_error_set(error, QN_ERROR_ARGUMENT, "the lines to skip cannot be %lld",
                                       (long long)fewest);
}

bool qi_table_open(qi_table *table, char *text, const qn_load_options *options, qi_error *error)
{
    char marks[2];
    *table = (qi_table){options, .dtype = options->table_dtype ? options->table_dtype : QN_F64};
    if (!qi_table_marks(options->delimiter, options->decimal, marks, error) ||
        !check_options(options, table->dtype, error))
        return false;
    qi_table_cut_footer(text, options->skip_footer);
    qi_rows *rows = &table->rows;
    *rows = (qi_rows){
        {text, 1}, marks[0], (char)(options->comment ? *options->comment : '#'), options->missing};
    rows->reads_complex = qi_is_complex(table->dtype);
    while (rows->next.line <= options->skip_lines && *rows->next.at)
        qi_rows_skip_line(rows);
    bool opened = qi_table_find_delimiter(table, error) && qi_table_find_header(table, error);
    return rows->out_of_memory ? qi_error_memory(error) : opened;
}

void qi_table_close(qi_table *table)
{
    qi_rows_free(&table->rows);
    free(table->numeric);
    free(table->chosen);
    free(table->values);
}

/* The decimal mark, and the cell that shows it. */
typedef struct evidence {
    char mark; /* 0 until there is any */
    qi_cell cell;
    int64_t line;
} evidence;

/* Notes a cell that reads with only one of the marks in `sure`, and one that reads differently
 * with each, such as 1,234, in `doubt`. Each keeps its first. */
static void weigh(const qi_rows *rows, const qi_cell *cell, evidence *sure, evidence *doubt)
{
    bool has_comma = qi_cell_has(cell, ',');
    if (sure->mark || !(has_comma || qi_cell_has(cell, '.')) || qi_cell_is_missing(rows, cell))
        return;
    bool point = qi_cell_is_number(rows, cell, '.'), comma = qi_cell_is_number(rows, cell, ',');
    if (point != comma)
        *sure = (evidence){point ? '.' : ',', *cell, rows->place.line};
    /* 1.234 is in doubt only beside semicolons, which those who group with points write. */
    else if (point && !doubt->mark && (has_comma || rows->delimiter == ';'))
        *doubt = (evidence){has_comma ? ',' : '.', *cell, rows->place.line};
}

static bool find_decimal_mark(qi_table *table, evidence *found, qi_error *error)
{
    qi_rows *rows = &table->rows;
    evidence beside = {0}, doubt = {0}, ignored = {0};
    *found = (evidence){(char)(table->options->decimal ? *table->options->decimal : 0)};
    bool may_have_commas = strchr(table->data.at, rows->delimiter == ',' ? '"' : ',');
    if (!found->mark && !may_have_commas && rows->delimiter != ';')
        found->mark = '.';
    for (rows->next = table->data; !found->mark && qi_rows_next(rows);) {
        for (size_t i = 0; i < table->chosen_count && table->chosen[i] < rows->count; i++)
            weigh(rows, &rows->cells[table->chosen[i]], found, &doubt);
        for (size_t i = 0; table->options->part && i < rows->count && i < table->width; i++)
            if (table->numeric[i])
                weigh(rows, &rows->cells[i], &beside, &ignored);
    }
    if (!found->mark)
        *found = beside;
    if (found->mark)
        return true;
    found->mark = '.';
    return !doubt.mark ||
           qi_error_on_line(
               error, doubt.line,
               "the '%c' in '%s' may be a decimal mark or group thousands, and no "
               "other cell tells; name the decimal mark with --decimal . or --decimal ,",
               doubt.mark, qi_cell_show(&doubt.cell).text);
}

/* What to try when the row just read makes no sense. The first and the last may be no data. */
typedef struct advice {
    char text[200];
} advice;

/* Whether the line after the row just read starts as a number does. */
static bool goes_on(const qi_table *table)
{
    const char *at = table->rows.next.at;
    return qi_is_digit(at[strspn(at, " \t\"+-")]);
}

static advice advise(const qi_table *table, const char *otherwise)
{
    advice out;
    long long line = table->rows.place.line;
    long long footer = table->row_count ? qi_table_footer_from(table, table->rows.place) : 0;
    if (footer && !goes_on(table))
        qi_print(out.text, sizeof out.text, "%s; if a footer starts here, pass --skip-footer %lld",
                 otherwise, footer);
    else if (!table->row_count && table->header.at)
        qi_print(out.text, sizeof out.text, "%s; if this line is no data, pass %s", otherwise,
                 qi_table_cure(table, table->rows.place).text);
    else if (table->row_count || table->header.at)
        qi_print(out.text, sizeof out.text, "%s", otherwise);
    else if (line > 1)
        qi_print(out.text, sizeof out.text,
                 "; if this line is the header, pass --skip-lines %lld --header, and if a title, "
                 "--skip-lines %lld",
                 line - 1, line);
    else
        qi_print(out.text, sizeof out.text,
                 "; if this line is the header, pass --header, and if a title, --skip-lines 1");
    return out;
}

static bool fail_cell(qi_table *table, size_t column, const evidence *mark, qi_error *error)
{
    const qi_cell cell = table->rows.cells[column];
    int64_t line = table->rows.place.line;
    double parts[2];
    char why[300];
    if (!table->rows.reads_complex &&
        qi_decimal_read_complex(cell.start, cell.end, mark->mark, parts) == 2)
        qi_print(why, sizeof why, "which is complex; pass --table-dtype complex128");
    else if (qi_cell_is_missing(&table->rows, &cell) ||
             qi_cell_is_number(&table->rows, &cell, mark->mark))
        qi_print(why, sizeof why, "which %s cannot hold", qi_types[table->dtype].name);
    else if (qi_cell_kind_of(&table->rows, &cell) != QI_CELL_NUMBER)
        qi_print(why, sizeof why, "which is not a number%s",
                 table->numeric[column]
                     ? advise(table, "; if it marks an empty cell, name it with --missing").text
                     : "; choose columns of numbers, as in FILE:NAME or FILE:NAME,NAME");
    else if (mark->line)
        qi_print(why, sizeof why, "but '%s' on line %lld shows that the decimal mark is '%c'",
                 qi_cell_show(&mark->cell).text, (long long)mark->line, mark->mark);
    else
        qi_print(why, sizeof why, "but the decimal mark is '%c'", mark->mark);
    return qi_error_on_line(error, line, "column %s holds '%s', %s",
                            qi_table_label(table, column).text, qi_cell_show(&cell).text, why);
}

static inline bool read_real(const qi_rows *rows, const qi_cell *cell, char mark, double *value)
{
    if (!(rows->missing && qi_cell_is_missing(rows, cell)) &&
        qi_decimal_read(cell->start, cell->end, mark, value))
        return true;
    *value = NAN;
    return qi_cell_is_missing(rows, cell);
}

static bool read_scalar(const qi_table *table, const qi_cell *cell, char mark, qi_scalar *value)
{
    double parts[2] = {0, 0};
    if (qi_is_inexact(table->dtype) && read_real(&table->rows, cell, mark, parts)) {
        *value = qi_scalar_real(parts[0]);
        return true;
    }
    if (qi_is_inexact(table->dtype)) {
        if (!table->rows.reads_complex ||
            !qi_decimal_read_complex(cell->start, cell->end, mark, parts))
            return false;
        *value = qi_scalar_complex(parts[0], parts[1]);
        return true;
    }
    if (qi_cell_is_missing(&table->rows, cell) ||
        !qi_decimal_read_whole(cell->start, cell->end, mark, value))
        return false;
    return table->dtype == QN_BOOL ? (uint64_t)value->integer <= 1
                                   : qi_scalar_fits(*value, table->dtype);
}

static bool read_other(const qi_table *table, const qi_cell *cell, char mark, void *element)
{
    qi_scalar value;
    if (!read_scalar(table, cell, mark, &value))
        return false;
    qi_scalar stored = qi_scalar_cast(value, table->dtype);
    qi_scalar_store(stored, element);
    return (!isinf(stored.real) || isinf(value.real)) && (!isinf(stored.imag) || isinf(value.imag));
}

/* A row whose first column is text may start with '#' and be no comment. */
static bool check_comment(const qi_table *table, qi_error *error)
{
    const qi_rows *rows = &table->rows;
    bool like_data = !table->options->comment && !table->numeric[0] &&
                     rows->count == table->width && rows->cells[0].start[-1] == rows->comment;
    size_t numbers = 0;
    for (size_t i = 1; like_data && i < rows->count; i++)
        numbers += table->numeric[i] && qi_cell_kind_of(rows, &rows->cells[i]) == QI_CELL_NUMBER;
    return !numbers || qi_error_on_line(error, rows->place.line,
                                        "'#%s' may start a comment or a row; say which with "
                                        "--comment '#' or --comment ''",
                                        qi_cell_show(&rows->cells[0]).text);
}

static bool read_row(qi_table *table, const evidence *mark, char *out, qi_error *error)
{
    const qi_rows *rows = &table->rows;
    if (rows->count < table->columns || rows->filled > table->columns)
        return qi_error_on_line(error, rows->place.line,
                                "this row has %zu cell%s, and the table has %zu column%s%s",
                                rows->count, rows->count == 1 ? "" : "s", table->columns,
                                table->columns == 1 ? "" : "s", advise(table, "").text);
    for (size_t i = 0; i < table->chosen_count; i++) {
        const qi_cell *cell = &rows->cells[table->chosen[i]];
        if (table->dtype == QN_F64
                ? !read_real(rows, cell, mark->mark, (double *)out + i)
                : !read_other(table, cell, mark->mark, out + i * qi_types[table->dtype].size))
            return fail_cell(table, table->chosen[i], mark, error);
    }
    return true;
}

bool qi_table_read(qi_table *table, qi_error *error)
{
    qi_rows *rows = &table->rows;
    size_t row_bytes = table->chosen_count * qi_types[table->dtype].size, capacity = 0;
    evidence mark;
    qi_place_in_text last = {NULL};
    if (!find_decimal_mark(table, &mark, error))
        return false;
    /* From the header on, so that no comment below it goes unchecked. */
    rows->next = table->header.at ? table->header : table->data;
    for (qi_place_in_text from = rows->next; qi_rows_next_or_comment(rows); from = rows->next) {
        if (rows->place.at != from.at && rows->place.at >= table->data.at &&
            (table->row_count || table->header.at))
            qi_table_pass_gap(table, from);
        if (rows->is_comment && !check_comment(table, error))
            return false;
        if (rows->is_comment || rows->place.at < table->data.at)
            continue;
        char *values = qi_grow(table->values, &capacity, (table->row_count + 1) * row_bytes, 1);
        if (!values)
            return qi_error_memory(error);
        table->values = values;
        if (!read_row(table, &mark, values + table->row_count * row_bytes, error))
            return false;
        table->row_count++;
        last = rows->place;
    }
    return qi_rows_check(rows, error) && qi_table_check_last_row(table, last, error) &&
           qi_rows_check(rows, error) &&
           (table->row_count ||
            qi_error_set(error, QN_ERROR_FORMAT, "the table has no rows of numbers"));
}
