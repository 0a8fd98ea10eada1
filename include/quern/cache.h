/* Looking at and emptying the disk cache of compiled programs. Needs no device. */
#ifndef QUERN_CACHE_H
#define QUERN_CACHE_H

#include <quern/types.h>

/* Set `size` to sizeof(qn_cache_info) before asking for one. */
typedef struct qn_cache_info {
    size_t size;
    uint64_t entries;
    uint64_t bytes;
    uint64_t limit_bytes; /* $QUERN_CACHE_LIMIT in MiB, else 256 MiB; 0 turns the cache off */
    char directory[4096];
} qn_cache_info;

/* Counts the entries of the cache in `directory`, where NULL means the default folder. A folder
 * that does not exist is an empty cache, and one that cannot be read gives QN_ERROR_FILE. */
QN_API qn_status qn_cache_describe(const char *directory, qn_cache_info *info);

/* Removes the cache's entries and no other file. Safe while other processes use the cache. */
QN_API qn_status qn_cache_clear(const char *directory);

#endif
