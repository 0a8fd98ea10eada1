/* Cuts the text of a table into rows and cells. Needs no device. */
#ifndef QI_IO_TABLE_ROWS_H
#define QI_IO_TABLE_ROWS_H

#include "base/text.h"
#include "io/stream.h"

/* Without the quotes and blanks around it. Quotes inside are still doubled. */
typedef struct qi_cell {
    const char *start, *end;
    bool quoted;
} qi_cell;

/* A place in text that a NUL ends. */
typedef struct qi_place_in_text {
    const char *at;
    int64_t line; /* from 1 */
} qi_place_in_text;

/* Starts with the first four fields set. */
typedef struct qi_rows {
    qi_place_in_text next;
    char delimiter;      /* ' ' for any run of blanks, '\n' where each line is one cell */
    char comment;        /* or 0 */
    const char *missing; /* one more spelling of an empty cell, or NULL */
    bool framed;         /* each row starts with a delimiter that parts nothing, as in Markdown */
    bool reads_complex;  /* "2j" is a number too */

    /* The row that was read last. */
    qi_place_in_text place;
    bool is_comment; /* the cells are then those after the comment's mark */
    qi_cell *cells;
    size_t count;
    size_t filled; /* the count without the empty cells at the end */
    size_t capacity;

    bool unclosed;      /* the text ended inside quotes that opened at `place` */
    bool out_of_memory; /* this one stays set */
} qi_rows;

/* Reads the next row that is not blank. False at the end, and after either failure above. */
bool qi_rows_next_or_comment(qi_rows *rows);
bool qi_rows_next(qi_rows *rows);
/* Moves to the start of the next line, whatever it holds. */
void qi_rows_skip_line(qi_rows *rows);
/* Reads the row at a place that an earlier call gave. */
bool qi_rows_revisit(qi_rows *rows, qi_place_in_text place);
/* False, with the reason, if reading stopped before the end of the text. */
bool qi_rows_check(const qi_rows *rows, qi_error *error);
/* A second reader at the same place, which has read no row yet. Free it too. */
static inline qi_rows qi_rows_copy(const qi_rows *rows)
{
    return (qi_rows){rows->next,    rows->delimiter, rows->comment,
                     rows->missing, rows->framed,    rows->reads_complex};
}
void qi_rows_free(qi_rows *rows);

typedef enum qi_cell_kind { QI_CELL_MISSING, QI_CELL_NUMBER, QI_CELL_TEXT } qi_cell_kind;

/* Whether the cell is empty, or holds a word for that, such as NA. */
bool qi_cell_is_missing(const qi_rows *rows, const qi_cell *cell);
/* Whether it is that, or a mark that often stands for it, such as - or ND, or Fortran's stars. */
bool qi_cell_is_placeholder(const qi_rows *rows, const qi_cell *cell);
bool qi_cell_is_made_of(const qi_cell *cell, const char *characters);
bool qi_cell_has(const qi_cell *cell, char character);
/* Whether it is a number with that decimal mark. 1+2j is one in any table. */
bool qi_cell_is_number(const qi_rows *rows, const qi_cell *cell, char mark);
/* A number may have either decimal mark. */
qi_cell_kind qi_cell_kind_of(const qi_rows *rows, const qi_cell *cell);
/* Adds the cell's text, with its quotes undoubled. */
void qi_cell_add(qi_text *out, const qi_cell *cell);

static inline qi_excerpt qi_cell_show(const qi_cell *cell)
{
    return qi_excerpt_of(cell->start, (size_t)(cell->end - cell->start));
}

/* A refusal whose message starts with the line's number, to follow a path and a colon. */
#define qi_error_on_line(error, line, format, ...) \
    qi_error_set(error, QN_ERROR_FORMAT, "%lld: " format, (long long)(line), __VA_ARGS__)

#endif
