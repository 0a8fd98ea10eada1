/* Memory that is released all at once. */
#include "arena.h"

#include "command.h"

#include <stdlib.h>
#include <string.h>

typedef struct arena_block {
    struct arena_block *older;
    size_t bytes;
    max_align_t data[];
} arena_block;

void *arena_allocate(arena *memory, size_t bytes)
{
    arena_block *block = allocate_or_exit(sizeof *block + bytes);
    block->older = memory->newest;
    block->bytes = bytes;
    memory->newest = block;
    return memset(block->data, 0, bytes);
}

char *arena_string(arena *memory, const char *text, size_t length)
{
    return memcpy(arena_allocate(memory, length + 1), text, length);
}

void *arena_grow(arena *memory, void *items, size_t count, size_t item_bytes)
{
    if (!items)
        return arena_allocate(memory, 8 * item_bytes);
    const arena_block *block = (const arena_block *)((char *)items - offsetof(arena_block, data));
    if ((count + 1) * item_bytes <= block->bytes)
        return items;
    return memcpy(arena_allocate(memory, 2 * block->bytes), items, count * item_bytes);
}

void arena_free(arena *memory)
{
    while (memory->newest) {
        arena_block *block = memory->newest;
        memory->newest = block->older;
        free(block);
    }
}
