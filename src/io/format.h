/* What each file format provides, and what it may use. */
#ifndef QI_IO_FORMAT_H
#define QI_IO_FORMAT_H

#include "array/array.h"

#include <quern/file.h>
#include <stdio.h>

/* One call of qn_load. The format's function runs in a scope of its own. */
typedef struct qi_loading {
    qn_context *ctx;
    const char *path;
    FILE *stream;
    int64_t bytes; /* of the file, or -1 for a pipe */
    qn_load_options options;
    qi_text *names; /* if not NULL, the format only adds its parts' names, each with its NUL */
} qi_loading;

/* One call of qn_save_all, or of qn_save with one array and no names. The handles are live. */
typedef struct qi_saving {
    qn_context *ctx;
    const char *path;
    FILE *stream;
    const qn_array *arrays;
    const char *const *names; /* may be NULL; no two are the same */
    size_t count;
    qn_save_options options;
    const char *extension; /* of the format, in lower case and with its dot */
} qi_saving;

typedef struct qi_format {
    const char *extension;
    qn_array (*load)(qi_loading *loading);
    /* Writes to a stream, whose errors the caller checks. It raises its own. */
    void (*save)(qn_array a, FILE *stream, const char *path);
    /* A format with parts has this instead. */
    void (*save_parts)(const qi_saving *saving);
    /* Or this, for one array and the options. */
    void (*save_with)(const qi_saving *saving);
    bool is_text;   /* so it may be packed with gzip */
    bool has_pages; /* a part can be chosen when loading, though only one array is saved */
} qi_format;

/* The type in which to hold elements that the file has as `stored`; QN_DEFAULT_DTYPE after an
 * error. It also tells the caller of qn_load what the file holds. */
qn_dtype qi_loaded_type(const qi_loading *loading, qn_dtype stored);

/* Raises an error from a layer that knows no path, and is false. */
#define qi_fail_in(file, error) \
    qi_fail((file)->ctx, (error)->status, "%s: %s", (file)->path, (error)->message)

/* Passes a message to the function in a caller's options, if there is one. `file` is a qi_loading
 * or a qi_saving. */
#define qi_notify(file, ...) \
    qi_send_notice((file)->options.notice, (file)->options.notice_user, __VA_ARGS__)
void qi_send_notice(qn_file_notice notice, void *user, const char *format, ...) QI_PRINTF(3, 4);

qn_array qi_table_load(qi_loading *loading);
void qi_table_save(const qi_saving *saving);
qn_array qi_mtx_load(qi_loading *loading);
void qi_mtx_save(qn_array a, FILE *stream, const char *path);
qn_array qi_npz_load(qi_loading *loading);
void qi_npz_save(const qi_saving *saving);
qn_array qi_npy_load(qi_loading *loading);
void qi_npy_save(qn_array a, FILE *stream, const char *path);
qn_array qi_picture_load(qi_loading *loading);
void qi_png_save(const qi_saving *saving);
void qi_jpeg_save(const qi_saving *saving);
void qi_tiff_save(const qi_saving *saving);
void qi_bmp_save(const qi_saving *saving);
void qi_pnm_save(const qi_saving *saving);

#endif
