/* Hashing by xxHash, compiled in from its header where that holds the code. */
#include "base/hash.h"

#include <string.h>

#ifndef QI_XXHASH_LINKED
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#if XXH_VERSION_NUMBER >= 800
static qi_hash digest(const void *bytes, size_t count)
{
    XXH128_hash_t hash = XXH3_128bits(bytes, count);
    return (qi_hash){hash.low64, hash.high64};
}
#else
/* Debian 10's xxHash has no 128-bit form. */
static qi_hash digest(const void *bytes, size_t count)
{
    return (qi_hash){XXH64(bytes, count, 0), XXH64(bytes, count, 1)};
}
#endif

qi_hash qi_hash_bytes(qi_hash before, const void *bytes, size_t count)
{
    const qi_hash pair[2] = {before, digest(bytes, count)};
    return digest(pair, sizeof pair);
}

qi_hash qi_hash_string(qi_hash before, const char *string)
{
    return string ? qi_hash_bytes(before, string, strlen(string)) : qi_hash_bytes(before, "", 0);
}
