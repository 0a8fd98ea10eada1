/* Connects libzip to our streams and sources. */
#include "io/zip.h"

#ifdef QI_HAS_ZIP
#include "base/library.h"
#include "base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <zip.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(zip_close) \
    X(zip_discard) \
    X(zip_error_code_system) \
    X(zip_error_code_zip) \
    X(zip_error_fini) \
    X(zip_error_init) \
    X(zip_error_strerror) \
    X(zip_error_system_type) \
    X(zip_error_to_data) \
    X(zip_fclose) \
    X(zip_file_add) \
    X(zip_file_get_error) \
    X(zip_fopen_index) \
    X(zip_fread) \
    X(zip_get_error) \
    X(zip_get_name) \
    X(zip_get_num_entries) \
    X(zip_open_from_source) \
    X(zip_set_file_compression) \
    X(zip_source_free) \
    X(zip_source_function) \
    X(zip_source_function_create) \
    X(zip_stat_index)
#define SYMBOL(function) {#function, &libzip.function},
static struct { FUNCTIONS(QI_FUNCTION_POINTER) } libzip;
static const qi_symbol SYMBOLS[] = {FUNCTIONS(SYMBOL)};
/* clang-format on */
static qi_library library = {QI_ZIP_SONAME, "zip archives", "libzip", SYMBOLS, QI_COUNT(SYMBOLS)};

/* zlib's default. That of libzip, 9, can take many times as long. */
enum { DEFLATE_LEVEL = 6 };

/* `what` starts the message for anything but a failure of the system. */
static bool fail_with(zip_error_t *cause, const char *what, qi_error *error)
{
    int code = libzip.zip_error_code_zip(cause);
    if (code == ZIP_ER_MEMORY)
        return qi_error_memory(error);
    if (code == ZIP_ER_NOZIP)
        return qi_error_set(error, QN_ERROR_FORMAT,
                            "this is no zip archive, or it is cut short: it has no directory");
    if (libzip.zip_error_system_type(cause) == ZIP_ET_SYS && libzip.zip_error_code_system(cause)) {
        errno = libzip.zip_error_code_system(cause);
        return qi_stream_fail(error);
    }
    return qi_error_set(error, QN_ERROR_FORMAT, "%s: %s", what, libzip.zip_error_strerror(cause));
}

#define DAMAGED "the archive is damaged"

static zip_int64_t checked(qi_zip *zip, bool succeeded, zip_int64_t result)
{
    if (!succeeded)
        zip->failure = errno;
    return succeeded ? result : -1;
}

/* libzip's own sources would close the stream, or rename a file of their own into its place. */
static zip_int64_t serve_stream(void *user, void *data, zip_uint64_t length,
                                zip_source_cmd_t command)
{
    qi_zip *zip = user;
    const zip_source_args_seek_t *seek = data;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = zip->bytes;
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_READ:
        length = fread(data, 1, (size_t)length, zip->stream);
        return checked(zip, !ferror(zip->stream), (zip_int64_t)length);
    case ZIP_SOURCE_WRITE:
        return checked(zip, fwrite(data, 1, (size_t)length, zip->stream) == length,
                       (zip_int64_t)length);
    case ZIP_SOURCE_SEEK:
    case ZIP_SOURCE_SEEK_WRITE:
        return checked(zip, fseeko(zip->stream, seek->offset, seek->whence) == 0, 0);
    case ZIP_SOURCE_TELL:
    case ZIP_SOURCE_TELL_WRITE:
        return ftello(zip->stream);
    case ZIP_SOURCE_ERROR:
        return libzip.zip_error_to_data(&(zip_error_t){ZIP_ER_READ, zip->failure}, data, length);
    default:
        return 0; /* whoever opened the stream commits it or discards it */
    }
}

static bool open_archive(qi_zip *zip, int flags, qi_error *error)
{
    zip_error_t cause;
    if (!qi_library_load(&library, error))
        return false;
    libzip.zip_error_init(&cause);
    zip_source_t *source = libzip.zip_source_function_create(serve_stream, zip, &cause);
    zip->archive = source ? libzip.zip_open_from_source(source, flags, &cause) : NULL;
    if (!zip->archive) {
        fail_with(&cause, DAMAGED, error);
        libzip.zip_source_free(source);
    }
    libzip.zip_error_fini(&cause);
    return zip->archive != NULL;
}

bool qi_zip_open(qi_zip *zip, FILE *stream, int64_t bytes, qi_error *error)
{
    *zip = (qi_zip){NULL, stream, (uint64_t)bytes};
    if (bytes < 0)
        return qi_error_set(error, QN_ERROR_FILE, "an archive cannot be read from a pipe");
    if (!open_archive(zip, ZIP_RDONLY, error))
        return false;
    zip->count = (size_t)libzip.zip_get_num_entries(zip->archive, 0);
    return true;
}

void qi_zip_close(qi_zip *zip)
{
    if (zip->archive)
        libzip.zip_discard(zip->archive);
    *zip = (qi_zip){0};
}

const char *qi_zip_name(const qi_zip *zip, size_t index)
{
    const char *name = libzip.zip_get_name(zip->archive, index, ZIP_FL_ENC_RAW);
    return name ? name : "";
}

static bool read_member(void *file, void *data, size_t bytes, qi_error *error)
{
    enum { CACHED_BYTES = 256 << 10 }; /* the checksum finds a piece still in the cache */
    for (size_t at = 0; at < bytes;) {
        zip_int64_t count = libzip.zip_fread(file, (char *)data + at,
                                             bytes - at < CACHED_BYTES ? bytes - at : CACHED_BYTES);
        if (count < 0)
            return fail_with(libzip.zip_file_get_error(file), DAMAGED, error);
        if (!count)
            return qi_error_set(error, QN_ERROR_FORMAT, DAMAGED ": the member is cut short");
        at += (size_t)count;
    }
    return true;
}

/* Readers allocate what a member claims to hold, so the claim must be one that the file can meet.
 */
static bool check_member(const qi_zip *zip, const zip_stat_t *facts, qi_error *error)
{
    if (facts->encryption_method != ZIP_EM_NONE)
        return qi_error_set(error, QN_ERROR_FORMAT, "it is encrypted; save it without a password");
    if (facts->comp_method != ZIP_CM_STORE && facts->comp_method != ZIP_CM_DEFLATE)
        return qi_error_set(error, QN_ERROR_FORMAT,
                            "it is packed by zip method %d; only stored and deflated are read",
                            facts->comp_method);
    uint64_t ratio = facts->comp_method == ZIP_CM_STORE ? 1 : QI_DEFLATE_BEST_RATIO;
    if (facts->comp_size > zip->bytes || facts->size / ratio > facts->comp_size)
        return qi_error_set(error, QN_ERROR_FORMAT,
                            DAMAGED ": the member claims more than the file can hold");
    return true;
}

bool qi_zip_open_member(const qi_zip *zip, size_t index, qi_source *member, qi_error *error)
{
    zip_stat_t facts;
    if (libzip.zip_stat_index(zip->archive, index, ZIP_FL_ENC_RAW, &facts) != 0)
        return fail_with(libzip.zip_get_error(zip->archive), DAMAGED, error);
    if (!check_member(zip, &facts, error))
        return false;
    *member = (qi_source){read_member, libzip.zip_fopen_index(zip->archive, index, 0),
                          (int64_t)facts.size};
    return member->state || fail_with(libzip.zip_get_error(zip->archive), DAMAGED, error);
}

/* libzip compares the checksum when a read finds the end. */
static bool read_to_end(qi_source *member, qi_error *error)
{
    char rest[4096];
    while (member->left)
        if (!qi_source_read(member, rest, (size_t)qi_min(member->left, sizeof rest), error))
            return false;
    zip_int64_t count = libzip.zip_fread(member->state, rest, 1);
    if (count < 0)
        return fail_with(libzip.zip_file_get_error(member->state), DAMAGED, error);
    return !count ||
           qi_error_set(error, QN_ERROR_FORMAT, DAMAGED ": the member is longer than it claims");
}

bool qi_zip_close_member(qi_source *member, bool verify, qi_error *error)
{
    bool sound = !verify || read_to_end(member, error);
    libzip.zip_fclose(member->state);
    return sound;
}

/* What libzip reads a new member from. */
typedef struct feed {
    qi_source contents;
    uint64_t bytes;
    time_t date;
    qi_error *error;
} feed;

static zip_int64_t serve_member(void *user, void *data, zip_uint64_t length,
                                zip_source_cmd_t command)
{
    feed *from = user;
    zip_stat_t *facts = data;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_STAT:
        facts->size = from->bytes;
        facts->mtime = from->date;
        facts->valid |= ZIP_STAT_SIZE | ZIP_STAT_MTIME;
        return sizeof *facts;
    case ZIP_SOURCE_READ:
        length = (zip_uint64_t)qi_min((int64_t)length, from->contents.left);
        return qi_source_read(&from->contents, data, (size_t)length, from->error)
                   ? (zip_int64_t)length
                   : -1;
    case ZIP_SOURCE_ERROR:
        return libzip.zip_error_to_data(&(zip_error_t){ZIP_ER_INTERNAL}, data, length);
    default:
        return 0;
    }
}

static bool add_member(zip_t *archive, const char *name, feed *from, bool compress)
{
    zip_source_t *source = libzip.zip_source_function(archive, serve_member, from);
    zip_int64_t index = source ? libzip.zip_file_add(archive, name, source, ZIP_FL_ENC_GUESS) : -1;
    if (index < 0) {
        libzip.zip_source_free(source);
        return false;
    }
    return libzip.zip_set_file_compression(archive, (zip_uint64_t)index,
                                           compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                           compress ? DEFLATE_LEVEL : 0) == 0;
}

static bool write_archive(FILE *stream, const qi_zip_member *members, feed *feeds, size_t count,
                          bool compress, qi_error *error)
{
    /* Zip's dates are local, so this is the same first day in every zone. */
    time_t date = mktime(&(struct tm){.tm_year = 80, .tm_mday = 1, .tm_hour = 12, .tm_isdst = -1});
    qi_zip zip = {NULL, stream};
    if (!open_archive(&zip, ZIP_CREATE | ZIP_TRUNCATE, error))
        return false;
    bool added = true;
    error->status = QN_OK;
    for (size_t i = 0; added && i < count; i++) {
        feeds[i] = (feed){members[i].contents, (uint64_t)members[i].contents.left, date, error};
        added = add_member(zip.archive, members[i].name, &feeds[i], compress);
    }
    if (added && libzip.zip_close(zip.archive) == 0)
        return true;
    if (!error->status)
        fail_with(libzip.zip_get_error(zip.archive), "the archive could not be written", error);
    libzip.zip_discard(zip.archive);
    return false;
}

bool qi_zip_write(FILE *stream, const qi_zip_member *members, size_t count, bool compress,
                  qi_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(members[i].name) > UINT16_MAX)
            return qi_error_set(error, QN_ERROR_LIMIT, "a member's name is longer than %d bytes",
                                UINT16_MAX);
    FILE *seekable = qi_seekable_begin(stream, error);
    if (!seekable)
        return false;
    feed *feeds = calloc(count + 1, sizeof *feeds);
    bool written = feeds ? write_archive(seekable, members, feeds, count, compress, error)
                         : qi_error_memory(error);
    free(feeds);
    return qi_seekable_end(seekable, stream, written, error);
}

#else

static bool refuse(qi_error *error)
{
    return qi_error_not_built(error, "zip archives", "libzip-dev");
}

bool qi_zip_open(qi_zip *zip, FILE *stream, int64_t bytes, qi_error *error)
{
    *zip = (qi_zip){NULL, stream, (uint64_t)bytes};
    return refuse(error);
}

void qi_zip_close(qi_zip *zip)
{
    (void)zip;
}

const char *qi_zip_name(const qi_zip *zip, size_t index)
{
    (void)zip, (void)index;
    return "";
}

bool qi_zip_open_member(const qi_zip *zip, size_t index, qi_source *member, qi_error *error)
{
    (void)zip, (void)index, (void)member;
    return refuse(error);
}

bool qi_zip_close_member(qi_source *member, bool verify, qi_error *error)
{
    (void)member, (void)verify;
    return refuse(error);
}

bool qi_zip_write(FILE *stream, const qi_zip_member *members, size_t count, bool compress,
                  qi_error *error)
{
    (void)stream, (void)members, (void)count, (void)compress;
    return refuse(error);
}

#endif
