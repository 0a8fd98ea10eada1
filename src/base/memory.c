/* Helpers for host memory and size-prefixed structs. */
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* No struct of the interface comes near this; a larger size is uninitialised memory. */
enum { LARGEST_STRUCT = 1 << 16 };
enum { HUGE_PAGE_BYTES = 2 << 20 };

void *qi_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (items && needed <= *capacity)
        return items;
    size_t count = *capacity < SIZE_MAX / 2 && *capacity * 2 > needed ? *capacity * 2 : needed;
    if (count < 16)
        count = 16;
    void *grown = count <= SIZE_MAX / item_size ? realloc(items, count * item_size) : NULL;
    if (grown)
        *capacity = count;
    return grown;
}

void qi_prefer_huge_pages(void *block, size_t bytes)
{
#ifdef MADV_HUGEPAGE
    if (bytes < HUGE_PAGE_BYTES)
        return;
    /* From the start of its page: a mapping that the advice had split would make realloc copy. */
    size_t before = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise((char *)block - before, before + bytes, MADV_HUGEPAGE);
#else
    (void)block;
    (void)bytes;
#endif
}

static size_t stated_size(const void *theirs)
{
    size_t size = 0;
    if (theirs)
        memcpy(&size, theirs, sizeof size);
    return size >= sizeof size && size <= LARGEST_STRUCT ? size : 0;
}

bool qi_options_read(void *ours, size_t our_size, const void *theirs)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return true;
    size_t size = stated_size(theirs);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return false;
    return size != 0;
}

bool qi_result_write(void *theirs, const void *ours, size_t our_size)
{
    size_t size = stated_size(theirs);
    if (!size)
        return false;
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    memcpy(theirs, &size, sizeof size);
    return true;
}
