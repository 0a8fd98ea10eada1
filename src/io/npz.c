/* NumPy's .npz archives: a zip of .npy files. */
#include "io/npz.h"

#include <quern/sparse.h>
#include <stdlib.h>
#include <string.h>

#define SUFFIX ".npy"

enum { LISTED_MEMBERS = 20, LONGEST_STRING = 256 };

/* The length of an array's name, or 0 for what else an archiver has put in. */
static size_t name_length(const qi_zip_entry *entry)
{
    size_t length = strlen(entry->name), suffix = strlen(SUFFIX);
    bool is_array = length > suffix && qi_equal_folded(entry->name + length - suffix, SUFFIX) &&
                    strncmp(entry->name, "__MACOSX/", strlen("__MACOSX/")) != 0;
    return is_array ? length - suffix : 0;
}

/* Of two members with one name the later counts, as it does for NumPy. */
const qi_zip_entry *qi_npz_find(const qi_zip *zip, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = zip->count; i--;) {
        const qi_zip_entry *entry = &zip->entries[i];
        if (strcmp(entry->name, name) == 0 ||
            (length && name_length(entry) == length && strncmp(entry->name, name, length) == 0))
            return entry;
    }
    return NULL;
}

/* Says that there is no member `name`, or with NULL that one must be chosen. */
static bool fail_choosing(const qi_loading *loading, const qi_zip *zip, const char *name)
{
    qi_text list = {0};
    size_t count = 0;
    for (size_t i = 0; i < zip->count; i++) {
        size_t length = name_length(&zip->entries[i]);
        if (length && count++ < LISTED_MEMBERS)
            qi_text_add(&list, "%s%s", list.length ? ", " : "",
                        qi_excerpt_of(zip->entries[i].name, length).text);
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
    const qi_zip_entry *entry = qi_npz_find(zip, name);
    if (!entry)
        return fail_choosing(loading, zip, name);
    qi_text path = {0};
    qi_text_add(&path, "%s:%s", loading->path, qi_excerpt_of(name, strlen(name)).text);
    self->loading = *loading;
    self->loading.path = qi_scope_own_text(loading->ctx, &path);
    return !loading->ctx->status && (qi_zip_open_member(zip, entry, &self->source, &self->error) ||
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
        if (name_length(&zip->entries[i]) && name)
            return NULL;
        name = name_length(&zip->entries[i]) ? zip->entries[i].name : name;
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
        size_t length = name_length(&zip.entries[i]);
        qi_text_append(loading->names, zip.entries[i].name, length);
        qi_text_append(loading->names, "", length > 0);
    }
    qi_zip_close(&zip);
    return result;
}

static bool begin_member(const qi_saving *saving, qi_zip_writer *writer, const char *name,
                         uint64_t about_bytes)
{
    qi_text file = {0};
    qi_error error;
    qi_text_add(&file, "%s" SUFFIX, name);
    bool begun =
        !saving->ctx->status && (!file.failed || qi_fail_memory(saving->ctx)) &&
        (qi_zip_begin_member(writer, file.data, about_bytes, &error) || qi_fail_in(saving, &error));
    qi_text_free(&file);
    return begun;
}

static bool write_piece(void *piece, size_t bytes, void *writer)
{
    return qi_zip_write(writer, piece, bytes);
}

bool qi_npz_write_array(const qi_saving *saving, qi_zip_writer *writer, const char *name,
                        qn_array a)
{
    if (!begin_member(saving, writer, name, (uint64_t)qn_size(a) * qn_dtype_size(qn_dtype_of(a))))
        return false;
    bool written = qi_npy_write(a, write_piece, writer);
    qi_zip_end_member(writer);
    return written;
}

/* Frees `header`. */
static bool write_member(const qi_saving *saving, qi_zip_writer *writer, const char *name,
                         qi_text *header, const void *data, size_t bytes)
{
    bool begun = (!header->failed || qi_fail_memory(saving->ctx)) &&
                 begin_member(saving, writer, name, bytes);
    bool written = begun && qi_zip_write(writer, header->data, header->length) &&
                   qi_zip_write(writer, data, bytes);
    if (begun)
        qi_zip_end_member(writer);
    qi_text_free(header);
    return written;
}

bool qi_npz_write_host(const qi_saving *saving, qi_zip_writer *writer, const char *name,
                       qn_dtype dtype, const qn_shape *shape, const void *data)
{
    qi_text header = {0};
    qi_npy_write_header(&header, dtype, shape);
    return write_member(saving, writer, name, &header, data,
                        (size_t)qi_shape_size(shape) * qi_types[dtype].size);
}

bool qi_npz_write_string(const qi_saving *saving, qi_zip_writer *writer, const char *name,
                         const char *string)
{
    qi_text file = {0};
    qi_npy_write_string(&file, string);
    return write_member(saving, writer, name, &file, "", 0);
}

static void write_archive(const qi_saving *saving, qi_zip_writer *writer)
{
    if (saving->count == 1 && !saving->names && qn_is_sparse(saving->arrays[0])) {
        qi_npz_write_sparse(saving, writer, saving->arrays[0]);
        return;
    }
    for (size_t i = 0; i < saving->count; i++) {
        char numbered[32];
        qi_print(numbered, sizeof numbered, "arr_%zu", i);
        if (!qi_npz_write_array(saving, writer, saving->names ? saving->names[i] : numbered,
                                saving->arrays[i]))
            break;
    }
}

void qi_npz_save(const qi_saving *saving)
{
    qi_zip_writer writer = {saving->stream, saving->options.flags & QN_SAVE_COMPRESSED};
    qi_error error;
    write_archive(saving, &writer);
    if (!qi_zip_finish(&writer, &error))
        (void)qi_fail_in(saving, &error);
}
