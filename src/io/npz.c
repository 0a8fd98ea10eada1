/* Reads NumPy's .npz archives: a zip of .npy files. */
#include "io/npz.h"

#include <stdlib.h>
#include <string.h>

#define SUFFIX ".npy"

enum { LISTED_MEMBERS = 20, LONGEST_STRING = 256 };

/* The length of an array's name, or 0 for what else an archiver has put in. */
static size_t name_length(const char *file)
{
    size_t length = strlen(file), suffix = strlen(SUFFIX);
    bool is_array = length > suffix && qi_equal_folded(file + length - suffix, SUFFIX) &&
                    strncmp(file, "__MACOSX/", strlen("__MACOSX/")) != 0;
    return is_array ? length - suffix : 0;
}

/* Of two members with one name the later counts, as it does for NumPy. */
ptrdiff_t qi_npz_find(const qi_zip *zip, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = zip->count; i--;) {
        const char *file = qi_zip_name(zip, i);
        if (strcmp(file, name) == 0 ||
            (length && name_length(file) == length && strncmp(file, name, length) == 0))
            return (ptrdiff_t)i;
    }
    return -1;
}

/* Says that there is no member `name`, or with NULL that one must be chosen. */
static bool fail_choosing(const qi_loading *loading, const qi_zip *zip, const char *name)
{
    qi_text list = {0};
    size_t count = 0;
    for (size_t i = 0; i < zip->count; i++) {
        size_t length = name_length(qi_zip_name(zip, i));
        if (length && count++ < LISTED_MEMBERS)
            qi_text_add(&list, "%s%s", list.length ? ", " : "",
                        qi_excerpt_of(qi_zip_name(zip, i), length).text);
    }
    qi_text_put(&list, count > LISTED_MEMBERS ? ", ..." : "");
    if (!count)
        qi_raise(loading->ctx, QN_ERROR_FORMAT, "%s: the archive holds no arrays", loading->path);
    else if (name)
        qi_raise(loading->ctx, QN_ERROR_ARGUMENT, "%s: there is no member '%s'; it holds %s",
                 loading->path, name, qi_text_string(&list));
    else
        qi_raise(loading->ctx, QN_ERROR_ARGUMENT, "%s holds %zu arrays (%s); choose one as %s:NAME",
                 loading->path, count, qi_text_string(&list), loading->path);
    qi_text_free(&list);
    return false;
}

/* A member that is being read. Messages name it after the file. */
typedef struct member {
    qi_loading loading;
    qi_source source;
    qi_error error;
} member;

static bool open_member(member *self, const qi_loading *loading, const qi_zip *zip,
                        const char *name)
{
    ptrdiff_t index = qi_npz_find(zip, name);
    if (index < 0)
        return fail_choosing(loading, zip, name);
    qi_text path = {0};
    qi_text_add(&path, "%s:%s", loading->path, qi_excerpt_of(name, strlen(name)).text);
    self->loading = *loading;
    self->loading.path = qi_scope_own_text(loading->ctx, &path);
    return !loading->ctx->status &&
           (qi_zip_open_member(zip, (size_t)index, &self->source, &self->error) ||
            qi_fail_in(&self->loading, &self->error));
}

/* Without `read`, it raises the member's error. */
static bool close_member(member *self, bool read)
{
    qn_context *ctx = self->loading.ctx;
    return (qi_zip_close_member(&self->source, read && !ctx->status, &self->error) && read)
               ? !ctx->status
               : qi_fail_in(&self->loading, &self->error);
}

qn_array qi_npz_read_array(const qi_loading *loading, const qi_zip *zip, const char *name)
{
    member from;
    if (!open_member(&from, loading, zip, name))
        return qi_no_array(loading->ctx);
    qn_array array = qi_npy_read(&from.loading, &from.source);
    return close_member(&from, true) ? array : qi_no_array(loading->ctx);
}

void *qi_npz_read_host(const qi_loading *loading, const qi_zip *zip, const char *name,
                       qi_npy_header *header)
{
    member from;
    if (!open_member(&from, loading, zip, name))
        return NULL;
    void *data = NULL;
    bool read = qi_npy_read_header(&from.source, header, &from.error);
    if (read) {
        uint64_t bytes = (uint64_t)qi_shape_size(&header->shape) * qi_types[header->dtype].size;
        data = qi_scope_own(loading->ctx, bytes < SIZE_MAX ? malloc((size_t)bytes + 1) : NULL);
        read =
            !data || qi_npy_read_elements(&from.source, header, data, (size_t)bytes, &from.error);
    }
    return close_member(&from, read) ? data : NULL;
}

const char *qi_npz_read_string(const qi_loading *loading, const qi_zip *zip, const char *name)
{
    member from;
    qi_npy_header header;
    char *string = qi_scope_own(loading->ctx, calloc(LONGEST_STRING + 1, 1));
    if (!string || !open_member(&from, loading, zip, name))
        return NULL;
    bool numeric = qi_npy_read_header(&from.source, &header, &from.error);
    size_t bytes = (size_t)from.source.left, length = 0;
    bool read = !numeric && strpbrk(header.code, "SU") && from.source.left <= LONGEST_STRING
                    ? qi_source_read(&from.source, string, bytes, &from.error)
                : !numeric && from.error.status != QN_ERROR_FORMAT
                    ? false
                    : qi_error_set(&from.error, QN_ERROR_FORMAT, "it holds no short string");
    /* ASCII in UTF-32 of either byte order differs only by its zeros. */
    for (size_t i = 0; read && i < bytes; i++)
        if (string[i])
            string[length++] = (char)(string[i] >= ' ' && string[i] <= '~' ? string[i] : '?');
    string[length] = '\0';
    return close_member(&from, read) ? string : NULL;
}

/* The name of the archive's one array, or NULL. */
static const char *only_member(const qi_zip *zip)
{
    const char *name = NULL;
    for (size_t i = 0; i < zip->count; i++) {
        if (name_length(qi_zip_name(zip, i)) && name)
            return NULL;
        name = name_length(qi_zip_name(zip, i)) ? qi_zip_name(zip, i) : name;
    }
    return name;
}

static qn_array read_archive(const qi_loading *loading, const qi_zip *zip)
{
    if (!loading->options.part && qi_npz_is_sparse(zip))
        return qi_npz_read_sparse(loading, zip);
    const char *name = loading->options.part ? loading->options.part : only_member(zip);
    if (name)
        return qi_npz_read_array(loading, zip, name);
    fail_choosing(loading, zip, NULL);
    return qi_no_array(loading->ctx);
}

qn_array qi_npz_load(qi_loading *loading)
{
    qn_array result = qi_no_array(loading->ctx);
    qi_zip zip;
    qi_error error;
    bool opened =
        qi_zip_open(&zip, loading->stream, loading->bytes, &error) || qi_fail_in(loading, &error);
    if (opened && !loading->names)
        result = read_archive(loading, &zip);
    for (size_t i = 0; opened && loading->names && i < zip.count; i++) {
        size_t length = name_length(qi_zip_name(&zip, i));
        qi_text_append(loading->names, qi_zip_name(&zip, i), length);
        qi_text_append(loading->names, "", length > 0);
    }
    qi_zip_close(&zip);
    return result;
}
