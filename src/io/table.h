/* Tables of numbers in text. Needs no device. A message about a line starts with its number. */
#ifndef QI_IO_TABLE_H
#define QI_IO_TABLE_H

#include "io/table_rows.h"

#include <quern/file.h>

/* A table's form is judged from this many rows at its top. */
enum { QI_TABLE_SAMPLE = 500 };

/* A run of lines that are not read, though they may hold something. */
typedef struct qi_passed_lines {
    int64_t first, last;
    qi_excerpt start;
} qi_passed_lines;

typedef struct qi_table {
    const qn_load_options *options;
    qi_rows rows;

    /* From qi_table_find_delimiter. */
    size_t width; /* the cells in most rows */

    /* From qi_table_find_header. */
    size_t columns;          /* the width without a last column that is only a stray delimiter */
    bool *numeric;           /* for each column of the width, whether it holds mostly numbers */
    qi_place_in_text header; /* its `at` is NULL where there is none */
    size_t unnamed;          /* columns before the header's first name */
    qi_place_in_text data;
    size_t *chosen; /* the columns to read, in order */
    size_t chosen_count;

    /* From qi_table_read. */
    qn_dtype dtype;
    void *values;
    size_t row_count;

    /* From both of those. Comments, the header and what the options skip are not listed. */
    qi_passed_lines passed[5];
    size_t passed_count;
    size_t more_passed;     /* lines that found no room in the list */
    int64_t odd_first_line; /* of a first row that is read as data and may be names, or 0 */
} qi_table;

/* Finds the form of a table in text that a NUL ends, and cuts off a footer that is to be skipped.
 * Call qi_table_close after a failure too. */
bool qi_table_open(qi_table *table, char *text, const qn_load_options *options, qi_error *error);
/* Adds the name of each column, with its NUL. */
void qi_table_names(qi_table *table, qi_text *names);
/* Reads the chosen columns in row order. */
bool qi_table_read(qi_table *table, qi_error *error);
void qi_table_close(qi_table *table);

/* Checks a delimiter and a decimal mark that a user gave, either of which may be NULL, and gives
 * their characters or 0. */
bool qi_table_marks(const char *delimiter, const char *decimal, char marks[2], qi_error *error);

/* The steps of qi_table_open. Each starts at rows.next. */
bool qi_table_find_delimiter(qi_table *table, qi_error *error);
bool qi_table_find_header(qi_table *table, qi_error *error);
/* The last step, which needs the header. */
bool qi_table_choose_columns(qi_table *table, qi_error *error);
/* The cell of the row just read that has this name: -1 for none, and -2 for several. */
ptrdiff_t qi_table_find_name(qi_rows *rows, const char *name);
/* Whether a part is a column's number. */
bool qi_table_is_number(const char *part);

/* Goes through the lines from `start` to the data. It refuses one that may be a row of data, and
 * lists the others as passed over. */
bool qi_table_check_top(qi_table *table, qi_place_in_text start, bool header_is_sure,
                        qi_error *error);
void qi_table_pass_over(qi_table *table, qi_place_in_text place);
/* Lists those blank lines between `from` and the row just read that may be rows of empty cells. */
void qi_table_pass_gap(qi_table *table, qi_place_in_text from);

/* The command's flags that skip the lines down to `last`, and keep a header above it. */
typedef struct qi_table_flags {
    char text[80];
} qi_table_flags;
qi_table_flags qi_table_cure(const qi_table *table, qi_place_in_text last);

/* Ends the text before its last `lines` lines that are not blank. */
void qi_table_cut_footer(char *text, int64_t lines);
/* The skip_footer that would leave out the row at `place` and all after it, or 0 if that is too
 * much for a footer. */
int64_t qi_table_footer_from(const qi_table *table, qi_place_in_text place);
/* Refuses a last row that is labelled as a total of those above it. */
bool qi_table_check_last_row(qi_table *table, qi_place_in_text last, qi_error *error);

/* A column as messages call it: by its name in quotes, or by its number. It moves the rows. */
typedef struct qi_column_label {
    char text[sizeof(qi_excerpt) + 2];
} qi_column_label;
qi_column_label qi_table_label(qi_table *table, size_t column);

#endif
