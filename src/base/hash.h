/* 128-bit hashes for cache keys and checksums. */
#ifndef QI_BASE_HASH_H
#define QI_BASE_HASH_H

#include <quern/types.h>

typedef struct qi_hash {
    uint64_t low;
    uint64_t high;
} qi_hash;

/* The hash of what made `before` followed by these bytes. Start from (qi_hash){0}. */
qi_hash qi_hash_bytes(qi_hash before, const void *bytes, size_t count);
/* NULL hashes as "". */
qi_hash qi_hash_string(qi_hash before, const char *string);

static inline bool qi_hash_equal(qi_hash a, qi_hash b)
{
    return a.low == b.low && a.high == b.high;
}

#endif
