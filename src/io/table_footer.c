/* Deals with what stands below a table's data: notes, and a row of totals. */
#include "io/table.h"

#include <string.h>

#define BLANKS " \t\r\n"

enum { LONGEST_FOOTER = 20 };

void qi_table_cut_footer(char *text, int64_t lines)
{
    char *end = text + (lines ? strlen(text) : 0);
    for (; lines && end > text; lines--) {
        while (end > text && strchr(BLANKS, end[-1]))
            end--;
        while (end > text && end[-1] != '\n' && end[-1] != '\r')
            end--;
        *end = '\0';
    }
}

int64_t qi_table_footer_from(const qi_table *table, qi_place_in_text place)
{
    int64_t lines = 0;
    for (const char *at = place.at; *(at += strspn(at, BLANKS)); at += strcspn(at, "\r\n"))
        if (++lines > LONGEST_FOOTER)
            return 0;
    return lines + table->options->skip_footer;
}

static bool says_total(const qi_cell *cell)
{
    static const char *const WORDS[] = {"total",  "totals", "grand total", "sum",     "summe",
                                        "gesamt", "totale", "totaal",      "average", "mean"};
    size_t length = (size_t)(cell->end - cell->start);
    qi_excerpt word = qi_excerpt_of(cell->start, length - (length && cell->end[-1] == ':'));
    for (size_t i = 0; i < QI_COUNT(WORDS); i++)
        if (qi_equal_folded(word.text, WORDS[i]))
            return true;
    return false;
}

bool qi_table_check_last_row(qi_table *table, qi_place_in_text last, qi_error *error)
{
    qi_rows *rows = &table->rows;
    if (table->options->flags & QN_LOAD_NO_FOOTER || table->row_count < 2 ||
        !qi_rows_revisit(rows, last))
        return true;
    size_t column = 0;
    while (column + 1 < rows->count && rows->cells[column].start == rows->cells[column].end)
        column++;
    const qi_cell label = rows->cells[column];
    if (!says_total(&label))
        return true;
    /* Where other rows have such a label too, it names a category. */
    for (rows->next = table->data; qi_rows_next(rows) && rows->place.at < last.at;)
        if (column < rows->count && says_total(&rows->cells[column]))
            return true;
    int64_t lines = qi_table_footer_from(table, last);
    return !lines ||
           qi_error_on_line(error, last.line,
                            "the last row, '%s', may sum up the others or be data; say which with "
                            "--skip-footer %lld or --no-footer",
                            qi_cell_show(&label).text, (long long)lines);
}
