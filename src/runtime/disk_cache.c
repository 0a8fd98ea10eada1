/* Compiled programs on disk. */
#include "runtime/disk_cache.h"

#include "base/file.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <quern/cache.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SUFFIX ".program"
enum {
    KEY_DIGITS = 32,
    DEFAULT_LIMIT_MIB = 256,
    LARGEST_ENTRY = 1 << 30,
    ABANDONED_SECONDS = 3600
};

static const char MAGIC[8] = {'Q', 'N', 'C', 'A', 'C', 'H', 'E', 1}; /* ends with the version */

typedef struct header {
    char magic[8];
    qi_hash key;
    qi_hash checksum;
    uint64_t notes_bytes;
    uint64_t binary_bytes;
} header;

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *qi_cache_directory(const char *given)
{
    qi_text path = {0};
    const char *chosen = given && *given ? given : setting("QUERN_CACHE_DIR");
    const char *xdg = setting("XDG_CACHE_HOME"), *home = setting("HOME");
    if (chosen)
        qi_text_put(&path, chosen);
    else if (xdg && *xdg == '/')
        qi_text_add(&path, "%s/quern", xdg);
    else if (home)
        qi_text_add(&path, "%s/.cache/quern", home);
    return path.data;
}

uint64_t qi_cache_limit(void)
{
    const char *text = setting("QUERN_CACHE_LIMIT"), *end = NULL;
    double mebibytes = text ? qi_parse_double(text, &end) : -1;
    bool valid = text && !*end && mebibytes >= 0 && mebibytes < 1e9;
    return (uint64_t)((valid ? mebibytes : DEFAULT_LIMIT_MIB) * (1 << 20));
}

static qi_hash checksum(const qi_cache_entry *entry)
{
    return qi_hash_bytes(qi_hash_bytes((qi_hash){0}, entry->notes, entry->notes_bytes),
                         entry->binary, entry->binary_bytes);
}

bool qi_cache_parse(const char *bytes, size_t count, qi_hash key, qi_cache_entry *entry)
{
    header head;
    if (count < sizeof head)
        return false;
    memcpy(&head, bytes, sizeof head);
    size_t rest = count - sizeof head;
    if (memcmp(head.magic, MAGIC, sizeof MAGIC) != 0 || !qi_hash_equal(head.key, key) ||
        head.notes_bytes >= rest || head.binary_bytes != rest - head.notes_bytes)
        return false;
    const char *notes = bytes + sizeof head;
    *entry = (qi_cache_entry){notes, (size_t)head.notes_bytes, notes + head.notes_bytes,
                              (size_t)head.binary_bytes};
    return qi_hash_equal(checksum(entry), head.checksum);
}

static qi_text entry_path(const char *directory, qi_hash key)
{
    qi_text path = {0};
    qi_text_add(&path, "%s/%016" PRIx64 "%016" PRIx64 SUFFIX, directory, key.high, key.low);
    return path;
}

bool qi_cache_load(const char *directory, qi_hash key, qi_text *contents, qi_cache_entry *entry)
{
    qi_error error;
    qi_text path = entry_path(directory, key);
    bool found = !path.failed && qi_file_read(path.data, LARGEST_ENTRY, contents, &error) &&
                 qi_cache_parse(contents->data, contents->length, key, entry);
    if (found)
        (void)utimensat(AT_FDCWD, path.data, NULL, 0); /* marks it as used */
    qi_text_free(&path);
    return found;
}

typedef struct listed {
    char name[KEY_DIGITS + sizeof SUFFIX];
    uint64_t bytes;
    struct timespec used;
} listed;

typedef struct listing {
    DIR *folder;
    listed *entries;
    size_t count, capacity;
    uint64_t bytes;
} listing;

static bool is_entry(const char *name)
{
    return strspn(name, "0123456789abcdef") == KEY_DIGITS && strcmp(name + KEY_DIGITS, SUFFIX) == 0;
}

/* With `sweep`, also removes what killed writers left behind. */
static bool list_entries(const char *directory, bool sweep, listing *list)
{
    *list = (listing){.folder = opendir(directory)};
    if (!list->folder)
        return errno == ENOENT;
    for (const struct dirent *file; (file = readdir(list->folder));) {
        struct stat facts;
        bool partial = strncmp(file->d_name, QI_TEMPORARY_PREFIX, strlen(QI_TEMPORARY_PREFIX)) == 0;
        if ((!partial && !is_entry(file->d_name)) ||
            fstatat(dirfd(list->folder), file->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (partial) {
            if (sweep && time(NULL) - facts.st_mtime > ABANDONED_SECONDS)
                unlinkat(dirfd(list->folder), file->d_name, 0);
            continue;
        }
        listed *entries = qi_grow(list->entries, &list->capacity, list->count + 1, sizeof *entries);
        if (!entries)
            return false;
        list->entries = entries;
        listed *entry = &entries[list->count++];
        *entry = (listed){.bytes = (uint64_t)facts.st_size, .used = facts.st_mtim};
        memcpy(entry->name, file->d_name, sizeof entry->name);
        list->bytes += entry->bytes;
    }
    return true;
}

static void close_listing(listing *list)
{
    if (list->folder)
        closedir(list->folder);
    free(list->entries);
}

static int by_use(const void *a, const void *b)
{
    struct timespec x = ((const listed *)a)->used, y = ((const listed *)b)->used;
    return x.tv_sec != y.tv_sec ? (x.tv_sec > y.tv_sec) - (x.tv_sec < y.tv_sec)
                                : (x.tv_nsec > y.tv_nsec) - (x.tv_nsec < y.tv_nsec);
}

static bool shrink(const char *directory, uint64_t limit)
{
    listing list;
    bool ok = list_entries(directory, true, &list);
    if (list.count && list.bytes > limit)
        qsort(list.entries, list.count, sizeof *list.entries, by_use);
    for (size_t i = 0; i < list.count && (list.bytes > limit || !limit); i++) {
        ok &= unlinkat(dirfd(list.folder), list.entries[i].name, 0) == 0 || errno == ENOENT;
        list.bytes -= list.entries[i].bytes;
    }
    close_listing(&list);
    return ok;
}

void qi_cache_store(const char *directory, qi_hash key, const qi_cache_entry *entry)
{
    header head = {.key = key,
                   .checksum = checksum(entry),
                   .notes_bytes = entry->notes_bytes,
                   .binary_bytes = entry->binary_bytes};
    memcpy(head.magic, MAGIC, sizeof MAGIC);
    qi_error error;
    qi_output output;
    qi_text path = entry_path(directory, key);
    if (!path.failed && qi_make_folders(directory) && qi_output_open(&output, path.data, &error)) {
        (void)fwrite(&head, sizeof head, 1, output.stream);
        (void)fwrite(entry->notes, 1, entry->notes_bytes, output.stream);
        (void)fwrite(entry->binary, 1, entry->binary_bytes, output.stream);
        if (qi_output_commit(&output, false, &error))
            shrink(directory, qi_cache_limit());
    }
    qi_text_free(&path);
}

qn_status qn_cache_describe(const char *directory, qn_cache_info *info)
{
    qn_cache_info facts = {.limit_bytes = qi_cache_limit()};
    char *path = qi_cache_directory(directory);
    listing list = {0};
    bool ok = !path || list_entries(path, false, &list);
    qi_print(facts.directory, sizeof facts.directory, "%s", path ? path : "");
    facts.entries = list.count;
    facts.bytes = list.bytes;
    close_listing(&list);
    free(path);
    if (!qi_result_write(info, &facts, sizeof facts))
        return QN_ERROR_ARGUMENT;
    return ok ? QN_OK : QN_ERROR_FILE;
}

qn_status qn_cache_clear(const char *directory)
{
    char *path = qi_cache_directory(directory);
    bool ok = !path || shrink(path, 0);
    free(path);
    return ok ? QN_OK : QN_ERROR_FILE;
}
