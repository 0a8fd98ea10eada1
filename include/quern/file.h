/* Arrays in files. The extension, in any letter case, picks the format, unless an option names one.
 * A text format whose extension is followed by .gz is read and written through gzip.
 *
 * An archive (.npz), a table (.csv, .tsv, .txt, .dat) and a TIFF have parts: members, columns and
 * pages. A path to load may name one after a colon, as in "set.npz:weights" or "prices.csv:open".
 *
 * Each call has finished with its file when it returns. A file that cannot be opened or written
 * gives QN_ERROR_FILE. One that is damaged or ambiguous gives QN_ERROR_FORMAT. A format whose
 * library this build or machine lacks gives QN_ERROR_UNSUPPORTED. */
#ifndef QUERN_FILE_H
#define QUERN_FILE_H

#include <quern/types.h>

typedef enum qn_load_flags {
    QN_LOAD_NARROW = 1, /* give 64-bit data the 32-bit type where the device lacks the wide one */
    QN_LOAD_HEADER = 2, /* a table's first row names its columns, even if it holds numbers */
    QN_LOAD_NO_HEADER = 4, /* a table's first row is data */
    QN_LOAD_NO_FOOTER = 8, /* a table's last row is data, even if it is labelled as a total */
    QN_LOAD_UPRIGHT = 16   /* turn and mirror a picture as its EXIF orientation says */
} qn_load_flags;

/* Receives a line about something that is no error, but that a user should hear of: the lines of a
 * table that were passed over, for example, or values that were clipped to fit a picture. The text
 * starts with the file's name, and lasts until the function returns. It must not call Quern. */
typedef void (*qn_file_notice)(const char *message, void *user);

/* Chooses which rows of a file to load. It is given the number of `rows`, and sets `*first` and
 * `*count`. It must not call Quern's functions for arrays or files. */
typedef void (*qn_row_chooser)(int64_t rows, int64_t *first, int64_t *count, void *user);

/* Set `size` to sizeof(qn_load_options); any other field left at zero takes its default. */
typedef struct qn_load_options {
    size_t size;
    uint32_t flags;         /* qn_load_flags */
    qn_dtype *stored_dtype; /* if not NULL, receives the type that the file holds */
    const char *part;       /* a member or column; the path is then only a file's name */

    /* For tables. By default the delimiter and the decimal mark are worked out from the file, and a
     * file that could be read in more than one way is refused. */
    const char *delimiter; /* one character; " " means any run of spaces and tabs */
    const char *decimal;   /* "." or ","; the other one may then group thousands */
    const char *comment;   /* the character that starts a comment; default "#", "" for none */
    const char *missing;   /* one more spelling of an empty cell, such as "-999" */
    qn_dtype table_dtype;  /* default float64; an integer type is read exactly */
    int64_t skip_lines;    /* lines to skip at the top of the file */
    int64_t skip_footer;   /* lines to skip at the end, not counting blank ones */
    int64_t skip_units;    /* rows to skip below the header; all rows after them are data */
    const char *encoding;  /* as iconv names it, such as "CP1251" */

    const char *format;    /* an extension, such as "csv" or "mtx.gz", in place of the path's own */
    qn_file_notice notice; /* may be NULL */
    void *notice_user;

    /* For Matrix Market files. The result has only the chosen rows, and the others are checked and
     * dropped as the file is read, so they take no memory. May be NULL. */
    qn_row_chooser mtx_rows;
    void *mtx_rows_user;
} qn_load_options;

/* Reads a file into a new array on the device. `options` may be NULL. */
QN_API qn_array qn_load(qn_context *ctx, const char *path);
QN_API qn_array qn_load_with(qn_context *ctx, const char *path, const qn_load_options *options);

/* The names of a file's parts, followed by NULL, owned by the innermost scope. The list is empty
 * for a file without named parts, and after an error. `options` may be NULL. */
QN_API const char *const *qn_file_parts(qn_context *ctx, const char *path,
                                        const qn_load_options *options);

/* Whether the path is that of a format that qn_load reads. The file need not exist. */
QN_API bool qn_can_load(const char *path);

typedef enum qn_save_flags {
    QN_SAVE_COMPRESSED = 1 /* compress the members of an archive */
} qn_save_flags;

/* Set `size` to sizeof(qn_save_options); any other field left at zero takes its default. */
typedef struct qn_save_options {
    size_t size;
    uint32_t flags;        /* qn_save_flags */
    const char *delimiter; /* default: a tab in .tsv, a space in .txt and .dat, else "," or ";" */
    const char *decimal;   /* "." by default, or "," */

    /* For pictures, of shape (height, width) or (height, width, channels). */
    double low, high; /* the values of black and white. Default: 0 and 1 for floats and bools, 0 and
                         65535 for uint16, and else 0 and 255 */
    int32_t bits;     /* of a sample: 8; 16 in a PNG, TIFF or PNM, which is the default for uint16;
                         or 32 in a TIFF, which then holds the values themselves as float32 */
    int32_t quality;  /* of a JPEG, 1 to 100; default 90 */

    const char *format;    /* an extension, such as "csv" or "mtx.gz", in place of the path's own */
    qn_file_notice notice; /* may be NULL */
    void *notice_user;
} qn_save_options;

/* Computes `a`, waits, and writes it to a file, whole or not at all. `options` may be NULL. */
QN_API qn_status qn_save(qn_array a, const char *path);
QN_API qn_status qn_save_with(qn_array a, const char *path, const qn_save_options *options);
/* Saves arrays as the members of an archive, or vectors of one length as the columns of a table.
 * Without `names`, the members are arr_0, arr_1, ... and the table has no header. */
QN_API qn_status qn_save_all(const qn_array *arrays, const char *const *names, size_t count,
                             const char *path, const qn_save_options *options);

#endif
