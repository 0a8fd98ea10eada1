/* Finds what parts the cells of a table, by trying each delimiter on the rows at its top. */
#include "io/table.h"

#include <string.h>

/* Enough to judge by, where rows are very long. */
enum { SAMPLE_BYTES = 1 << 20, FEWEST_ROWS = 8 };

typedef struct trial {
    char delimiter;
    size_t width;        /* of most rows that hold a number */
    size_t agreeing;     /* rows of that width, headings included */
    size_t number_bytes; /* in those rows */
} trial;

static trial try_delimiter(qi_rows *rows, qi_place_in_text top, char delimiter)
{
    size_t widths[QI_TABLE_SAMPLE], bytes[QI_TABLE_SAMPLE], count = 0;
    rows->delimiter = delimiter;
    rows->next = top;
    for (; count < QI_TABLE_SAMPLE &&
           (count < FEWEST_ROWS || rows->next.at - top.at < SAMPLE_BYTES) && qi_rows_next(rows);
         count++) {
        widths[count] = rows->count;
        bytes[count] = 0;
        for (size_t i = 0; i < rows->filled; i++)
            if (qi_cell_kind_of(rows, &rows->cells[i]) == QI_CELL_NUMBER)
                bytes[count] += (size_t)(rows->cells[i].end - rows->cells[i].start);
    }
    trial best = {delimiter};
    for (size_t i = 0, most = 0; i < count; i++) {
        if (widths[i] == best.width)
            continue;
        trial next = {delimiter, widths[i]};
        size_t votes = 0;
        for (size_t j = 0; j < count; j++) {
            if (widths[j] == widths[i]) {
                next.agreeing++;
                next.number_bytes += bytes[j];
                votes += bytes[j] ? QI_TABLE_SAMPLE : 1;
            }
        }
        /* Of two widths that are as common, a title has the earlier, and fewer numbers. */
        if (votes > most || (votes == most && next.number_bytes >= best.number_bytes)) {
            best = next;
            most = votes;
        }
    }
    return best;
}

static bool is_better(trial a, trial b)
{
    if (!a.number_bytes != !b.number_bytes)
        return a.number_bytes;
    return a.agreeing != b.agreeing ? a.agreeing > b.agreeing : a.number_bytes > b.number_bytes;
}

/* What one column with decimal commas has, and two columns of whole numbers lack. */
typedef struct comma_signs {
    bool possible;     /* each line below the first number is one number */
    bool bare;         /* one of them has no comma */
    bool leading_zero; /* one is like 3,05 */
    bool named;        /* the line above them is one cell */
    bool chosen;       /* and that is the name asked for */
    qi_place_in_text first;
    qi_cell example;
} comma_signs;

static comma_signs look_for_decimal_commas(qi_table *table, qi_place_in_text top)
{
    qi_rows *rows = &table->rows;
    const char *part = table->options->part;
    comma_signs signs = {false};
    rows->delimiter = '\n';
    rows->next = top;
    while (qi_rows_next(rows)) {
        const qi_cell *cell = &rows->cells[0];
        const char *comma = memchr(cell->start, ',', (size_t)(cell->end - cell->start));
        qi_cell_kind kind = qi_cell_kind_of(rows, cell);
        if ((kind == QI_CELL_TEXT && signs.first.at) || (kind == QI_CELL_NUMBER && cell->quoted))
            return (comma_signs){false};
        if (kind == QI_CELL_TEXT) {
            signs.named = !comma || cell->quoted;
            signs.chosen = signs.named && part && qi_equal_folded(qi_cell_show(cell).text, part);
            if (rows->place.line - top.line > QI_TABLE_SAMPLE)
                break;
        } else if (comma && !signs.possible) {
            signs.possible = true;
            signs.first = rows->place;
            signs.example = *cell;
        } else if (!signs.first.at) {
            signs.first = rows->place;
        }
        signs.bare |= kind == QI_CELL_NUMBER && !comma;
        signs.leading_zero |=
            kind == QI_CELL_NUMBER && comma && comma[1] == '0' && qi_is_digit(comma[2]);
    }
    return signs;
}

/* Lines such as 12,5 are two columns, as CSV has it, unless something speaks against that. */
static bool weigh_decimal_commas(qi_table *table, qi_place_in_text top, trial *best,
                                 qi_error *error)
{
    const char *decimal = table->options->decimal;
    comma_signs signs = look_for_decimal_commas(table, top);
    if (!signs.possible || (decimal && *decimal == '.'))
        return true;
    if (decimal || signs.chosen || (signs.named && signs.bare))
        *best = (trial){'\n', 1};
    else if (signs.named || signs.bare || signs.leading_zero)
        return qi_error_on_line(error, signs.first.line,
                                "'%s' is either two columns or one number with a decimal comma, "
                                "and not all lines agree; say which with --delimiter , or "
                                "--decimal ,",
                                qi_cell_show(&signs.example).text);
    return true;
}

/* Excel takes a first line such as sep=; as the delimiter. */
static char take_separator_line(qi_rows *rows)
{
    const char *at = rows->next.at + (*rows->next.at == '"');
    if (strncmp(at, "sep=", 4) != 0 || !at[4] || !strchr(",;\t| :", at[4]))
        return 0;
    qi_rows_skip_line(rows);
    return at[4];
}

bool qi_table_find_delimiter(qi_table *table, qi_error *error)
{
    qi_rows *rows = &table->rows;
    char given = rows->delimiter, declared = take_separator_line(rows);
    qi_place_in_text top = rows->next;
    trial best = {'\n', 1};
    if (given || declared) {
        best = try_delimiter(rows, top, (char)(given ? given : declared));
    } else {
        trial whole = try_delimiter(rows, top, '\n');
        for (const char *delimiter = "\t;,| "; *delimiter; delimiter++) {
            trial next = try_delimiter(rows, top, *delimiter);
            bool splits = next.width > 1 && (next.number_bytes || !whole.number_bytes);
            if (splits && (best.width == 1 || is_better(next, best)))
                best = next;
        }
        bool may_be_commas = best.width == 1 || (best.delimiter == ',' && best.width == 2);
        if (may_be_commas && !weigh_decimal_commas(table, top, &best, error))
            return false;
    }
    rows->delimiter = best.delimiter;
    rows->next = top;
    table->width = best.width ? best.width : 1;
    return !rows->out_of_memory || qi_error_memory(error);
}
