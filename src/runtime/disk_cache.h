/* Compiled programs on disk: one checksummed file each, written by rename, with no locks.
 * Whatever goes wrong here is only a miss. */
#ifndef QI_RUNTIME_DISK_CACHE_H
#define QI_RUNTIME_DISK_CACHE_H

#include "base/hash.h"
#include "base/text.h"

/* The cache's folder: `given`, or the default if that is NULL or "". NULL when there is none;
 * otherwise free it. */
char *qi_cache_directory(const char *given);
uint64_t qi_cache_limit(void);

/* Points into the bytes that it was parsed from. */
typedef struct qi_cache_entry {
    const char *notes;
    size_t notes_bytes;
    const char *binary;
    size_t binary_bytes;
} qi_cache_entry;

bool qi_cache_parse(const char *bytes, size_t count, qi_hash key, qi_cache_entry *entry);
/* `contents` backs the entry; free it either way. */
bool qi_cache_load(const char *directory, qi_hash key, qi_text *contents, qi_cache_entry *entry);
/* Also removes the entries longest unused, once the cache is past its limit. */
void qi_cache_store(const char *directory, qi_hash key, const qi_cache_entry *entry);

#endif
