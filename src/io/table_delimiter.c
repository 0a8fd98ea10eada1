/* Finds what parts the cells of a table, by trying each delimiter on the rows at its top. */
#include "io/decimal.h"
#include "io/encoding.h"
#include "io/table.h"

#include <string.h>

/* Enough to judge by, where rows are very long. */
enum { SAMPLE_BYTES = 1 << 20, FEWEST_ROWS = 8 };

typedef struct trial {
    char delimiter;
    size_t width;        /* of most rows that hold a number */
    size_t agreeing;     /* rows of that width, headings included */
    size_t number_bytes; /* in those rows */
    bool splits_padding; /* it leaves cells such as "1.5,", so it only pads another delimiter */
} trial;

static bool ends_with_delimiter(const qi_rows *rows, const qi_cell *cell)
{
    if (cell->start == cell->end || !strchr(",;|", cell->end[-1]))
        return false;
    return qi_cell_kind_of(rows, &(qi_cell){cell->start, cell->end - 1}) == QI_CELL_NUMBER;
}

static trial try_delimiter(qi_rows *rows, qi_place_in_text top, char delimiter)
{
    size_t widths[QI_TABLE_SAMPLE], bytes[QI_TABLE_SAMPLE], count = 0;
    bool splits_padding = false;
    rows->delimiter = delimiter;
    rows->next = top;
    for (; count < QI_TABLE_SAMPLE &&
           (count < FEWEST_ROWS || rows->next.at - top.at < SAMPLE_BYTES) && qi_rows_next(rows);
         count++) {
        widths[count] = rows->count;
        bytes[count] = 0;
        for (size_t i = 0; i < rows->filled; i++) {
            if (qi_cell_kind_of(rows, &rows->cells[i]) == QI_CELL_NUMBER)
                bytes[count] += (size_t)(rows->cells[i].end - rows->cells[i].start);
            else if (delimiter == ' ')
                splits_padding |= ends_with_delimiter(rows, &rows->cells[i]);
        }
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
    best.splits_padding = splits_padding;
    return best;
}

static bool is_better(trial a, trial b)
{
    if (!a.number_bytes != !b.number_bytes)
        return a.number_bytes;
    if (a.splits_padding && a.number_bytes && a.number_bytes <= b.number_bytes)
        return false;
    return a.agreeing != b.agreeing ? a.agreeing > b.agreeing : a.number_bytes > b.number_bytes;
}

/* What speaks for one column, where lines such as 12,5 or 1 250 could also be several. */
typedef struct signs {
    bool possible;     /* each line below the first number is one number, and some have the mark */
    bool bare;         /* one of them lacks it */
    bool leading_zero; /* one is like 3,05 */
    bool fraction;     /* one is no number with a decimal point */
    bool headed;       /* there is a line above them */
    bool named;        /* which the mark does not part */
    bool chosen;       /* and which is the name asked for */
    int64_t line;
    qi_cell example;
} signs;

static signs look_for_one_column(qi_table *table, qi_place_in_text top, char mark)
{
    qi_rows *rows = &table->rows;
    const char *part = table->options->part;
    signs found = {false};
    rows->delimiter = '\n';
    rows->next = top;
    for (int headings = 0; headings < QI_TABLE_SAMPLE && qi_rows_next(rows);) {
        const qi_cell *cell = &rows->cells[0];
        const char *at = memchr(cell->start, mark, (size_t)(cell->end - cell->start));
        qi_cell_kind kind = qi_cell_kind_of(rows, cell);
        double value;
        if (kind == QI_CELL_TEXT ? found.possible || found.bare : at && cell->quoted)
            return (signs){false};
        if (kind == QI_CELL_TEXT) {
            headings++;
            found.headed = true;
            found.named = !at || cell->quoted;
            found.chosen = found.named && part && qi_same_letters(qi_cell_show(cell).text, part);
        } else if (kind == QI_CELL_NUMBER && at) {
            found.line = found.possible ? found.line : rows->place.line;
            found.example = found.possible ? found.example : *cell;
            found.possible = true;
            found.leading_zero |= at[1] == '0' && qi_is_digit(at[2]);
            found.fraction |= !qi_decimal_read(cell->start, cell->end, '.', &value);
        }
        found.bare |= kind == QI_CELL_NUMBER && !at;
    }
    return found;
}

/* Such lines are several columns, as CSV has it, unless something speaks against that. */
static bool weigh_one_column(qi_table *table, qi_place_in_text top, char mark, trial *best,
                             qi_error *error)
{
    const char *decimal = table->options->decimal;
    signs found = look_for_one_column(table, top, mark);
    bool told = decimal && (*decimal == mark || found.named);
    if (!found.possible || (decimal && *decimal == '.' && found.fraction) ||
        (found.headed && !found.named && !told))
        return true;
    if (told || found.chosen || (found.named && found.bare))
        *best = (trial){'\n', 1};
    else if (found.named || (mark == ',' && !decimal && (found.bare || found.leading_zero)))
        return qi_error_on_line(error, found.line,
                                "'%s' is either several columns or one number; for columns pass "
                                "--delimiter %s, and for a number name its mark with --decimal",
                                qi_cell_show(&found.example).text, mark == ',' ? "','" : "space");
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

/* Whether every row at the top that has bars also starts and ends with one. */
static bool is_framed(qi_rows *rows, qi_place_in_text top)
{
    rows->next = top;
    for (int row = 0; row < QI_TABLE_SAMPLE && qi_rows_next(rows); row++)
        if (rows->count > 1 &&
            (rows->place.at[strspn(rows->place.at, " \t")] != '|' || rows->filled == rows->count))
            return false;
    return true;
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
        char mark = (char)(best.width > 1 ? best.delimiter : ',');
        if ((mark == ',' || mark == ' ') && whole.number_bytes &&
            !weigh_one_column(table, top, mark, &best, error))
            return false;
    }
    rows->delimiter = best.delimiter;
    rows->framed = best.delimiter == '|' && best.width > 2 && is_framed(rows, top);
    rows->next = top;
    table->width = best.width ? best.width - rows->framed : 1;
    return !rows->out_of_memory || qi_error_memory(error);
}
