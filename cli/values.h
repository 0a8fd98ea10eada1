/* The NAME=VALUE words of a command line. */
#ifndef QUERN_CLI_VALUES_H
#define QUERN_CLI_VALUES_H

#include "command.h"

/* What the command line says about the files that are read and written. */
typedef struct file_flags {
    const char *delimiter, *decimal, *comment, *missing, *dtype, *encoding, *format;
    const char *output_delimiter, *output_decimal, *output_format;
    long skip_lines, skip_units, skip_footer;
    bool header, no_header, no_footer, upright, compress;
    const char *range;
    long bits, quality;
} file_flags;

/* Rows for a subcommand's list of options, and their help. `list` points to its values. */
/* clang-format off */
#define FILE_OPTIONS(list)                                              \
    {"--delimiter", .text = &(list)->files.delimiter},                  \
    {"--decimal", .text = &(list)->files.decimal},                      \
    {"--header", .flag = &(list)->files.header},                        \
    {"--no-header", .flag = &(list)->files.no_header},                  \
    {"--skip-lines", .count = &(list)->files.skip_lines},               \
    {"--skip-units", .count = &(list)->files.skip_units},               \
    {"--skip-footer", .count = &(list)->files.skip_footer},             \
    {"--no-footer", .flag = &(list)->files.no_footer},                  \
    {"--comment", .text = &(list)->files.comment},                      \
    {"--missing", .text = &(list)->files.missing},                      \
    {"--table-dtype", .text = &(list)->files.dtype},                    \
    {"--encoding", .text = &(list)->files.encoding},                    \
    {"--format", .text = &(list)->files.format},                        \
    {"--upright", .flag = &(list)->files.upright},                      \
    {"--output-format", .text = &(list)->files.output_format},          \
    {"--output-delimiter", .text = &(list)->files.output_delimiter},    \
    {"--output-decimal", .text = &(list)->files.output_decimal},        \
    {"--range", .text = &(list)->files.range},                          \
    {"--bits", .count = &(list)->files.bits},                           \
    {"--quality", .count = &(list)->files.quality},                     \
    {"--compress", .flag = &(list)->files.compress}
/* clang-format on */
#define FILE_HELP                                                                                  \
    "Files: set.npz:NAME is a member, table.csv:NAME a column, and stack.tif:N a page.\n"          \
    "  --format EXT         the format, such as csv or mtx.gz, of inputs whose names give none;\n" \
    "                       if every name gives one, it overrides them all\n"                      \
    "  --upright            turn a photo as its EXIF orientation says\n"                           \
    "A table that could be read in several ways is refused. These say how to read it:\n"           \
    "  --delimiter C        between cells: a character, or 'tab' or 'space'\n"                     \
    "  --decimal C          the decimal mark: . or ,\n"                                            \
    "  --header             the first row names the columns\n"                                     \
    "  --no-header          the first row is data\n"                                               \
    "  --skip-lines N       skip N lines at the top\n"                                             \
    "  --skip-units N       the first row names the columns, and the next N are skipped\n"         \
    "  --skip-footer N      leave out the last N lines that are not blank\n"                       \
    "  --no-footer          the last row is data, though it looks like a total\n"                  \
    "  --comment C          what starts a comment; '' for nothing (default #)\n"                   \
    "  --missing TEXT       one more spelling of an empty cell\n"                                  \
    "  --table-dtype TYPE   the type to read, such as int64 (default float64)\n"                   \
    "  --encoding NAME      such as CP1251 (default UTF-8, UTF-16 or Windows-1252)\n"              \
    "For the output:\n"                                                                            \
    "  --output-format EXT  the format, whatever the file's name\n"                                \
    "  --output-delimiter C, --output-decimal C   a table's delimiter and decimal mark\n"          \
    "  --range LOW,HIGH     the values of black and white in a picture (floats: 0,1)\n"            \
    "  --bits N             bits in a picture's sample: 8, 16, or 32 for floats in a TIFF\n"       \
    "  --quality N          the quality of a JPEG, 1 to 100\n"                                     \
    "  --compress           deflate a .npz archive\n"

/* Names and their arrays, as qn_formula takes them. Starts as {0}. */
typedef struct values {
    size_t count;
    const char **names;
    qn_arg *args;
    file_flags files;
    bool told_of_narrowing;
    bool has_bare_file; /* some VALUE is a file whose name gives no format */
} values;

/* Splits each word at its '=', in place, and checks the file flags. Gives an exit status. Needs
 * no device. */
int split_values(const command *self, int count, char **words, values *list);
/* Announces a VALUE that is not among those words, before any is read. `text` may be NULL. */
void expect_value(values *list, const char *text);
/* The text after the '=' of a name that was split. */
const char *value_text(const values *list, size_t index);

/* A VALUE: a file, or a formula over the first `known` names. */
qn_array read_value(qn_context *ctx, const char *text, values *list, size_t known);
/* The same as the engine has it. */
qn_arg read_arg(qn_context *ctx, const char *text, values *list, size_t known);
/* Reads every value in order, and computes those that are arrays. */
void read_values(qn_context *ctx, values *list);
/* qn_save under the file flags. */
qn_status save_value(qn_array a, const char *path, const values *list);
qn_status save_arg(qn_arg value, const char *path, const values *list);
void free_values(values *list);

typedef struct work_done {
    uint64_t launches, copies;
} work_done;
/* What the context has done beyond `before`, which is zero or an earlier result for zero. */
work_done work_since(qn_context *ctx, work_done before);

/* Writes what --stats promises to standard error. `launches` are those of one evaluation. */
void print_stats(qn_context *ctx, work_done work, double median_ms);

#endif
