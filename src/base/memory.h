/* Helpers for host memory, sizes and size-prefixed structs. */
#ifndef QI_BASE_MEMORY_H
#define QI_BASE_MEMORY_H

#include <quern/types.h>

/* Returns `items` with room for `needed` of them, and updates `capacity`. On failure it returns
 * NULL and `items` stays as it was. */
void *qi_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Asks for huge pages under a large block that is about to be filled. They make the first touch
 * several times faster, and spare the TLB afterwards. */
void qi_prefer_huge_pages(void *block, size_t bytes);

/* Reads a caller's option struct, which may be NULL, older or newer, into one of ours. False when
 * its size was never set, or when it sets a field that this version does not know. */
bool qi_options_read(void *ours, size_t our_size, const void *theirs);

/* Copies as much of a result as the caller's struct holds. False when its size was never set. */
bool qi_result_write(void *theirs, const void *ours, size_t our_size);

/* The head of an object that is shared by counting. */
typedef struct qi_counted {
    int64_t references;
    void (*destroy)(struct qi_counted *self);
} qi_counted;

static inline void qi_counted_release(qi_counted *object)
{
    if (object && --object->references == 0)
        object->destroy(object);
}

static inline int64_t qi_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t qi_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t qi_divide_up(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

/* The largest power of two that is at most `n`, and 1 below that. */
static inline int64_t qi_power_below(int64_t n)
{
    return n > 1 ? (int64_t)1 << (63 - __builtin_clzll((unsigned long long)n)) : 1;
}

/* The smallest power of two that is at least `n`. */
static inline int64_t qi_power_above(int64_t n)
{
    return n > 1 ? 2 * qi_power_below(n - 1) : 1;
}

#endif
