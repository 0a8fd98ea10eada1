/* Picks a file's format by its name, and opens the file for it. */
#include "base/file.h"
#include "io/format.h"
#include "io/gzip.h"
#include "schedule/orphans.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* clang-format off */
static const qi_format FORMATS[] = {
    {".npy", qi_npy_load, qi_npy_save},
    {".npz", qi_npz_load, NULL, qi_npz_save},
    {".mtx", qi_mtx_load, qi_mtx_save, .is_text = true},
    {".csv", qi_table_load, NULL, qi_table_save, .is_text = true},
    {".tsv", qi_table_load, NULL, qi_table_save, .is_text = true},
    {".txt", qi_table_load, NULL, qi_table_save, .is_text = true},
    {".dat", qi_table_load, NULL, qi_table_save, .is_text = true},
    {".png", qi_picture_load, .save_with = qi_png_save},
    {".jpg", qi_picture_load, .save_with = qi_jpeg_save},
    {".jpeg", qi_picture_load, .save_with = qi_jpeg_save},
    {".tif", qi_picture_load, .save_with = qi_tiff_save, .has_pages = true},
    {".tiff", qi_picture_load, .save_with = qi_tiff_save, .has_pages = true},
    {".bmp", qi_picture_load, .save_with = qi_bmp_save},
    {".pgm", qi_picture_load, .save_with = qi_pnm_save},
    {".ppm", qi_picture_load, .save_with = qi_pnm_save},
    {".pnm", qi_picture_load, .save_with = qi_pnm_save},
};
/* clang-format on */

#define GZIP ".gz"

enum { LONGEST_EXTENSION = 8, LONGEST_PATH = 4096 };

/* Whether the first `length` bytes of `name` end with the extension, in any letter case. */
static bool ends_with(const char *name, size_t length, const char *extension)
{
    char end[LONGEST_EXTENSION + 1] = "";
    size_t count = strlen(extension);
    if (count > length)
        return false;
    memcpy(end, name + length - count, count);
    return qi_equal_folded(end, extension);
}

/* The format of the name that is the first `length` bytes of `path`. */
static const qi_format *format_of(const char *path, size_t length)
{
    bool packed = ends_with(path, length, GZIP);
    if (packed)
        length -= strlen(GZIP);
    for (size_t i = 0; i < QI_COUNT(FORMATS); i++)
        if (ends_with(path, length, FORMATS[i].extension) && (FORMATS[i].is_text || !packed))
            return &FORMATS[i];
    return NULL;
}

/* The format that an option names, such as "csv", ".csv" or "csv.gz". */
static const qi_format *format_named(const char *name)
{
    char dotted[2 * LONGEST_EXTENSION];
    qi_print(dotted, sizeof dotted, ".%s", name);
    return strlen(name) + 1 < sizeof dotted ? format_of(dotted, strlen(dotted)) : NULL;
}

/* `name` is the option that overrides the path's extension, or NULL. `flag` is how the command
 * sets it. */
static const qi_format *require_format(qn_context *ctx, const char *path, const char *name,
                                       const char *flag)
{
    if (!path) {
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the path is NULL");
        return NULL;
    }
    const qi_format *format = name ? format_named(name) : format_of(path, strlen(path));
    if (format)
        return format;
    qi_text known = {0};
    for (size_t i = 0; i < QI_COUNT(FORMATS); i++)
        qi_text_add(&known, "%s%s%s", i ? ", " : "", FORMATS[i].extension,
                    FORMATS[i].is_text ? "[" GZIP "]" : "");
    if (name)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%s: there is no format '%s'; use one of %s", path, name,
                 qi_text_string(&known));
    else
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "%s: the name's extension gives no format; use one of %s, or name one with %s",
                 path, qi_text_string(&known), flag);
    qi_text_free(&known);
    return NULL;
}

/* "table.gz" is packed under the format "csv" too. */
static bool is_packed(const qi_format *format, const char *path, const char *name)
{
    if (name && ends_with(name, strlen(name), GZIP))
        return true;
    return format->is_text && ends_with(path, strlen(path), GZIP);
}

/* The length of the file's name in "FILE" or "FILE:PART", or 0 if no format has such a name. Both
 * may hold colons, so the longest reading that names an existing file wins. With `any_name`, the
 * file needs no extension. */
static size_t name_length(const char *path, bool any_name)
{
    size_t found = 0;
    for (size_t length = strnlen(path, LONGEST_PATH); length; length--) {
        if ((path[length] && path[length] != ':') || !(any_name || format_of(path, length)))
            continue;
        char name[LONGEST_PATH + 1];
        struct stat facts;
        memcpy(name, path, length);
        name[length] = '\0';
        if (stat(name, &facts) == 0 && !S_ISDIR(facts.st_mode))
            return length;
        found = found ? found : length;
    }
    return access(path, F_OK) == 0 && path[found] ? 0 : found;
}

bool qn_can_load(const char *path)
{
    return path && name_length(path, false);
}

void qi_send_notice(qn_file_notice notice, void *user, const char *format, ...)
{
    char message[LONGEST_PATH + 512];
    va_list values;
    if (!notice)
        return;
    va_start(values, format);
    qi_vprint(message, sizeof message, format, values);
    va_end(values);
    notice(message, user);
}

qn_dtype qi_loaded_type(const qi_loading *loading, qn_dtype stored)
{
    if (loading->options.stored_dtype)
        *loading->options.stored_dtype = stored;
    qn_dtype dtype =
        loading->options.flags & QN_LOAD_NARROW ? qi_fit(loading->ctx, stored) : stored;
    return qi_check_dtype(loading->ctx, dtype) ? dtype : QN_DEFAULT_DTYPE;
}

/* Moves a part that the path names into the options. */
static bool split_path(qi_loading *loading)
{
    const char *path = loading->path;
    if (!path || loading->options.part)
        return true;
    size_t length = name_length(path, false);
    if (!length || loading->options.format)
        length = name_length(path, true);
    if (!length || !path[length])
        return true;
    loading->options.part = path + length + 1;
    loading->path = qi_scope_own(loading->ctx, strndup(path, length));
    return loading->path != NULL;
}

static bool open_input(qi_loading *loading)
{
    struct stat facts;
    loading->stream = fopen(loading->path, "rbe");
    int reason = !loading->stream || fstat(fileno(loading->stream), &facts) != 0 ? errno
                 : S_ISDIR(facts.st_mode)                                        ? EISDIR
                                                                                 : 0;
    if (!loading->stream || reason)
        return qi_fail(loading->ctx, reason == ENOMEM ? QN_ERROR_MEMORY : QN_ERROR_FILE, "%s: %s",
                       loading->path, strerror(reason));
    loading->bytes = S_ISREG(facts.st_mode) ? facts.st_size : -1;
    return true;
}

/* Loads from the open stream. */
static qn_array read_file(qi_loading *loading, const qi_format *format)
{
    if (!is_packed(format, loading->path, loading->options.format))
        return format->load(loading);
    qi_error error;
    qi_loading unpacked = *loading;
    unpacked.bytes = -1;
    unpacked.stream = qi_gzip_reader(loading->stream, &error);
    if (!unpacked.stream) {
        (void)qi_fail_in(loading, &error);
        return qi_no_array(loading->ctx);
    }
    qn_array result = format->load(&unpacked);
    (void)fclose(unpacked.stream);
    return result;
}

static qn_array load(qi_loading *loading, const char *operation, const qn_load_options *options)
{
    qn_context *ctx = loading->ctx;
    qn_array result = qi_no_array(ctx);
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return result;
    if (!qi_make_room(ctx) ||
        !qi_read_options(ctx, &loading->options, sizeof loading->options, options) ||
        !split_path(loading))
        return qi_end(&call, result);
    const qi_format *format =
        require_format(ctx, loading->path, loading->options.format, "--format");
    if (format && loading->options.part && !format->save_parts && !format->has_pages)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%s: a %s file holds one array, and no part '%s'",
                 loading->path, format->extension, loading->options.part);
    else if (format && open_input(loading) && (!loading->names || format->save_parts))
        result = read_file(loading, format);
    if (loading->stream)
        (void)fclose(loading->stream);
    return qi_end(&call, result);
}

qn_array qn_load(qn_context *ctx, const char *path)
{
    return load(&(qi_loading){ctx, path}, __func__, NULL);
}

qn_array qn_load_with(qn_context *ctx, const char *path, const qn_load_options *options)
{
    return load(&(qi_loading){ctx, path}, __func__, options);
}

const char *const *qn_file_parts(qn_context *ctx, const char *path, const qn_load_options *options)
{
    static const char *const NONE[] = {NULL};
    qi_text names = {0};
    load(&(qi_loading){ctx, path, .names = &names}, __func__, options);
    size_t count = 0;
    for (size_t i = 0; i < names.length; i++)
        count += !names.data[i];
    const char **list = NULL;
    if (qi_enter(ctx, __func__) && (!names.failed || qi_fail_memory(ctx)) && count)
        list = qi_scope_own(ctx, calloc((count + 1) * sizeof *list + names.length, 1));
    const char *name = list ? memcpy(list + count + 1, names.data, names.length) : NULL;
    for (size_t i = 0; list && i < count; i++, name += strlen(name) + 1)
        list[i] = name;
    qi_text_free(&names);
    return list ? list : NONE;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool check_names(const qi_saving *saving)
{
    qn_context *ctx = saving->ctx;
    const char **sorted = qi_scope_own(ctx, calloc(saving->count, sizeof *sorted));
    if (!sorted)
        return false;
    for (size_t i = 0; i < saving->count; i++) {
        sorted[i] = saving->names[i];
        if (!sorted[i] || !*sorted[i])
            return qi_fail(ctx, QN_ERROR_ARGUMENT, "%s: array %zu has no name", saving->path, i);
    }
    qsort(sorted, saving->count, sizeof *sorted, compare_names);
    for (size_t i = 1; i < saving->count; i++)
        if (strcmp(sorted[i - 1], sorted[i]) == 0)
            return qi_fail(ctx, QN_ERROR_ARGUMENT, "%s: two arrays are named '%s'", saving->path,
                           sorted[i]);
    return true;
}

static void write_stream(const qi_saving *saving, const qi_format *format)
{
    if (format->save_parts)
        format->save_parts(saving);
    else if (format->save_with)
        format->save_with(saving);
    else
        format->save(saving->arrays[0], saving->stream, saving->path);
}

static void write_packed(const qi_saving *saving, const qi_format *format)
{
    qi_error error;
    qi_saving packed = *saving;
    packed.stream = qi_gzip_writer(saving->stream, &error);
    if (!packed.stream) {
        (void)qi_fail_in(saving, &error);
        return;
    }
    write_stream(&packed, format);
    if (fclose(packed.stream) != 0)
        qi_raise(saving->ctx, errno == ENOMEM ? QN_ERROR_MEMORY : QN_ERROR_FILE,
                 "cannot write %s: %s", saving->path, strerror(errno));
}

static void write_file(qi_saving *saving)
{
    qn_context *ctx = saving->ctx;
    const qi_format *format =
        require_format(ctx, saving->path, saving->options.format, "--output-format");
    if (format && !format->save_parts && (saving->count > 1 || saving->names))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%s: a %s file holds one array without a name; use .npz",
                 saving->path, format->extension);
    qi_output output;
    qi_error error;
    if (!format || ctx->status || (saving->names && !check_names(saving)) ||
        !(qi_output_open(&output, saving->path, &error) || qi_fail_with(ctx, &error)))
        return;
    saving->stream = output.stream;
    saving->extension = format->extension;
    if (is_packed(format, saving->path, saving->options.format))
        write_packed(saving, format);
    else
        write_stream(saving, format);
    if (ctx->status)
        qi_output_discard(&output);
    else if (!qi_output_commit(&output, true, &error))
        qi_raise(ctx, error.status, "%s", error.message);
}

static qn_status save(const char *operation, const qn_array *arrays, const char *const *names,
                      size_t count, const char *path, const qn_save_options *options)
{
    if (!arrays || !count)
        return QN_ERROR_ARGUMENT; /* there is no context to raise it on */
    qn_context *ctx = arrays[0].context;
    qi_saving saving = {ctx, path, NULL, arrays, names, count};
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_status(ctx);
    bool ready = qi_read_options(ctx, &saving.options, sizeof saving.options, options);
    for (size_t i = 0; ready && i < count; i++)
        ready = qi_handle_get(ctx, QI_HANDLE(arrays[i]), &qi_array_kind) != NULL;
    if (ready)
        write_file(&saving);
    qi_end(&call, qi_no_array(ctx));
    return ctx->status;
}

qn_status qn_save(qn_array a, const char *path)
{
    return save(__func__, &a, NULL, 1, path, NULL);
}

qn_status qn_save_with(qn_array a, const char *path, const qn_save_options *options)
{
    return save(__func__, &a, NULL, 1, path, options);
}

qn_status qn_save_all(const qn_array *arrays, const char *const *names, size_t count,
                      const char *path, const qn_save_options *options)
{
    return save(__func__, arrays, names, count, path, options);
}
