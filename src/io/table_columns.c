/* Names a table's columns, and finds those that are asked for. */
#include "io/encoding.h"
#include "io/table.h"

#include <stdlib.h>
#include <string.h>

enum { LISTED_COLUMNS = 12 };

ptrdiff_t qi_table_find_name(qi_rows *rows, const char *name)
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

bool qi_table_is_number(const char *name)
{
    return *name && !name[strspn(name, "0123456789")];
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
    if (!qi_check_letter_case(name, error))
        return false;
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
                          ? qi_table_find_name(&table->rows, name)
                          : -1;
    if (found == -2)
        return qi_error_on_line(error, table->header.line,
                                "several columns are named '%s'; choose one by its number, from 0",
                                name);
    unsigned long long column = found >= 0                 ? (size_t)found + table->unnamed
                                : qi_table_is_number(name) ? strtoull(name, NULL, 10)
                                                           : table->columns;
    if (column >= table->columns)
        return fail_choosing(table, name, error);
    table->chosen[table->chosen_count++] = (size_t)column;
    return true;
}

/* The part is one name, or failing that a list of names with commas between. */
bool qi_table_choose_columns(qi_table *table, qi_error *error)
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
