/* Picks a file's format by its name, and opens the file for it. */
#include "base/file.h"
#include "io/format.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* clang-format off */
static const qi_format FORMATS[] = {
    {".npy", qi_npy_load, qi_npy_save},
};
/* clang-format on */

static const qi_format *format_of(const char *path)
{
    const char *extension = path ? strrchr(path, '.') : NULL;
    for (size_t i = 0; extension && i < QI_COUNT(FORMATS); i++)
        if (qi_equal_folded(extension, FORMATS[i].extension))
            return &FORMATS[i];
    return NULL;
}

static const qi_format *require_format(qn_context *ctx, const char *path)
{
    const qi_format *format = format_of(path);
    if (format)
        return format;
    qi_text known = {0};
    for (size_t i = 0; i < QI_COUNT(FORMATS); i++)
        qi_text_add(&known, "%s%s", i ? ", " : "", FORMATS[i].extension);
    qi_raise(ctx, QN_ERROR_ARGUMENT, "%s: the name's extension gives no format; use one of %s",
             path ? path : "(null)", qi_text_string(&known));
    qi_text_free(&known);
    return NULL;
}

bool qn_can_load(const char *path)
{
    return format_of(path) != NULL;
}

qn_dtype qi_loaded_type(const qi_loading *loading, qn_dtype stored)
{
    if (loading->options.stored_dtype)
        *loading->options.stored_dtype = stored;
    qn_dtype dtype =
        loading->options.flags & QN_LOAD_NARROW ? qi_fit(loading->ctx, stored) : stored;
    return qi_check_dtype(loading->ctx, dtype) ? dtype : QN_DEFAULT_DTYPE;
}

static qn_array load(qn_context *ctx, const char *operation, const char *path,
                     const qn_load_options *options)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    qi_loading loading = {ctx, path};
    const qi_format *format = require_format(ctx, path);
    if (!format || !qi_read_options(ctx, &loading.options, sizeof loading.options, options))
        return qi_end(&call, qi_no_array(ctx));
    struct stat facts;
    qn_array result = qi_no_array(ctx);
    loading.stream = fopen(path, "rbe");
    if (!loading.stream || fstat(fileno(loading.stream), &facts) != 0) {
        qi_raise(ctx, QN_ERROR_FILE, "%s: %s", path, strerror(errno));
    } else if (S_ISDIR(facts.st_mode)) {
        qi_raise(ctx, QN_ERROR_FILE, "%s: %s", path, strerror(EISDIR));
    } else {
        loading.bytes = S_ISREG(facts.st_mode) ? facts.st_size : -1;
        result = format->load(&loading);
    }
    if (loading.stream)
        fclose(loading.stream);
    return qi_end(&call, result);
}

qn_array qn_load(qn_context *ctx, const char *path)
{
    return load(ctx, __func__, path, NULL);
}

qn_array qn_load_with(qn_context *ctx, const char *path, const qn_load_options *options)
{
    return load(ctx, __func__, path, options);
}

qn_status qn_save(qn_array a, const char *path)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_status(ctx);
    const qi_format *format = qi_array_get(ctx, a) ? require_format(ctx, path) : NULL;
    qi_output output;
    qi_error error;
    if (format && (qi_output_open(&output, path, &error) || qi_fail_with(ctx, &error))) {
        format->save(a, output.stream, path);
        if (ctx->status)
            qi_output_discard(&output);
        else if (!qi_output_commit(&output, true, &error))
            qi_raise(ctx, error.status, "%s", error.message);
    }
    qi_end(&call, qi_no_array(ctx));
    return ctx->status;
}
