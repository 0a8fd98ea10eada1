/* Memory that is released all at once. The program ends with a message if there is none left. */
#ifndef QUERN_CLI_ANALYSIS_ARENA_H
#define QUERN_CLI_ANALYSIS_ARENA_H

#include <stddef.h>

/* Starts as {0}. */
typedef struct arena {
    struct arena_block *newest;
} arena;

/* Filled with zeros. */
void *arena_allocate(arena *memory, size_t bytes);
/* The first `length` bytes of `text`, as a string. */
char *arena_string(arena *memory, const char *text, size_t length);
/* A list of `count` items with room for one more, which may be a copy. A list starts as NULL, and
 * only this function may make it longer. */
void *arena_grow(arena *memory, void *items, size_t count, size_t item_bytes);
void arena_free(arena *memory);

#endif
