/* Stands in for the allocator that VkFFT calls. When a plan fails half way, VkFFT forgets blocks,
 * and after a failed allocation it follows null pointers. So its blocks are listed, and a failed
 * allocation leaves it at once. It allocates only while it plans. */
#ifndef QI_FFT_VKFFT_MEMORY_H
#define QI_FFT_VKFFT_MEMORY_H

#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct vkfft_block {
    struct vkfft_block *next;
    struct vkfft_block **link; /* what points to it */
    max_align_t contents[];
} vkfft_block;

typedef struct vkfft_heap {
    vkfft_block *blocks;
    jmp_buf exhausted;
} vkfft_heap;

/* That of the plan which this thread is making, since an allocator is told nothing else. */
static _Thread_local vkfft_heap *vkfft_planning;

static inline void *vkfft_allocate(size_t count, size_t size)
{
    vkfft_heap *heap = vkfft_planning;
    vkfft_block *block =
        count <= SIZE_MAX / 2 / size ? calloc(1, sizeof *block + count * size) : NULL;
    if (!block)
        longjmp(heap->exhausted, 1);
    block->next = heap->blocks;
    block->link = &heap->blocks;
    if (block->next)
        block->next->link = &block->next;
    heap->blocks = block;
    return block->contents;
}

static inline void vkfft_free(void *contents)
{
    if (!contents)
        return;
    vkfft_block *block = (vkfft_block *)((char *)contents - offsetof(vkfft_block, contents));
    *block->link = block->next;
    if (block->next)
        block->next->link = block->link;
    free(block);
}

static inline void vkfft_free_all(vkfft_heap *heap)
{
    while (heap->blocks) {
        vkfft_block *block = heap->blocks;
        heap->blocks = block->next;
        free(block);
    }
}

#endif
