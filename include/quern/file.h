/* Arrays in files. The extension, in any letter case, picks the format.
 *
 * An archive (.npz) and a table (.csv, .tsv, .txt) have parts: members, and columns. A path to load
 * may name one after a colon, as in "set.npz:weights" or "prices.csv:open". */
#ifndef QUERN_FILE_H
#define QUERN_FILE_H

#include <quern/types.h>

typedef enum qn_load_flags {
    QN_LOAD_NARROW = 1, /* give 64-bit data the 32-bit type where the device lacks the wide one */
    QN_LOAD_HEADER = 2, /* a table's first row names its columns, even if it holds numbers */
    QN_LOAD_NO_HEADER = 4, /* a table's first row is data */
    QN_LOAD_NO_FOOTER = 8  /* a table's last row is data, even if it is labelled as a total */
} qn_load_flags;

/* Set `size` to sizeof(qn_load_options); any other field left at zero takes its default. */
typedef struct qn_load_options {
    size_t size;
    uint32_t flags;         /* qn_load_flags */
    qn_dtype *stored_dtype; /* if not NULL, receives the type that the file holds */
    const char *part;       /* a member or column; the path is then only a file's name */

    /* For tables. By default the file shows these, and one that leaves a doubt is refused. */
    const char *delimiter; /* one character; " " means any run of spaces and tabs */
    const char *decimal;   /* "." or ","; the other one may then group thousands */
    const char *comment;   /* the character that starts one; default "#", and "" for none */
    const char *missing;   /* one more spelling of an empty cell, such as "-999" */
    qn_dtype table_dtype;  /* default float64; an integer type is read exactly */
    int64_t skip_lines;    /* at the top of the file */
    int64_t skip_footer;   /* lines at the end of the file, not counting blank ones */
} qn_load_options;

QN_API qn_array qn_load(qn_context *ctx, const char *path);
QN_API qn_array qn_load_with(qn_context *ctx, const char *path, const qn_load_options *options);

/* The names of a file's parts, followed by NULL, owned by the innermost scope. The list is empty
 * for a file without named parts, and after an error. `options` may be NULL. */
QN_API const char *const *qn_file_parts(qn_context *ctx, const char *path,
                                        const qn_load_options *options);

/* Whether the path is that of a format that qn_load reads. The file need not exist. */
QN_API bool qn_can_load(const char *path);

typedef enum qn_save_flags {
    QN_SAVE_COMPRESSED = 1 /* an archive's members */
} qn_save_flags;

/* Set `size` to sizeof(qn_save_options); any other field left at zero takes its default. */
typedef struct qn_save_options {
    size_t size;
    uint32_t flags;        /* qn_save_flags */
    const char *delimiter; /* default: a tab in .tsv, a space in .txt, else "," or ";" */
    const char *decimal;   /* "." by default, or "," */

    /* For pictures (.png, .jpg), of shape (height, width) or (height, width, channels). */
    double low, high; /* the values of black and white. Default: 0 and 1 for floats and bools, 0 and
                         65535 for uint16, and else 0 and 255 */
    int32_t bits;     /* of a PNG's sample, 8 or 16; default 16 for uint16 only */
    int32_t quality;  /* of a JPEG, 1 to 100; default 90 */
} qn_save_options;

/* A file is written whole or not at all. */
QN_API qn_status qn_save(qn_array a, const char *path);
QN_API qn_status qn_save_with(qn_array a, const char *path, const qn_save_options *options);
/* Saves arrays as the members of an archive, or vectors of one length as the columns of a table.
 * Without `names`, the members are arr_0, arr_1, ... and the table has no header. */
QN_API qn_status qn_save_all(const qn_array *arrays, const char *const *names, size_t count,
                             const char *path, const qn_save_options *options);

#endif
