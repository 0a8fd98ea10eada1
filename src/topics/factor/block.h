/* Blocks: rectangles in a stack of matrices that kernels read, or change in place.
 *
 * A block's buffer belongs to the scope in which it was made. After an error it is NULL, and every
 * function that takes a block does nothing. */
#ifndef QI_FACTOR_BLOCK_H
#define QI_FACTOR_BLOCK_H

#include "topics/factor/stack.h"

/* Element (i, j) of matrix k lies at offset + k * step + i * down + j * across. */
typedef struct qi_block {
    qn_context *ctx;
    qi_buffer *buffer;
    qn_dtype dtype;
    bool is_read_only;
    int64_t count, rows, columns;
    int64_t offset, step, down, across;
} qi_block;

/* With unspecified contents. No length is 0, here or below. */
qi_block qi_block_new(qn_context *ctx, qn_dtype dtype, int64_t count, int64_t rows,
                      int64_t columns);
/* The elements of a stack, for reading only. */
qi_block qi_block_of(qn_array stack);
/* The same, to be changed. */
qi_block qi_block_copy(qn_array stack);
/* A stack over the block. Compute what uses it before the block changes again. */
qn_array qi_block_array(qi_block block);

/* Rows `top` to `bottom` and columns `left` to `right`, without the ends. */
qi_block qi_block_part(qi_block block, int64_t top, int64_t bottom, int64_t left, int64_t right);
qi_block qi_block_transposed(qi_block block);

/* target -= left @ right. The factors may be other parts of the target's buffer. */
void qi_block_subtract_product(qi_block target, qn_array left, qn_array right);

/* Reports `fault` for the first matrix whose row of `holds`, a bool array, is not all true. */
void qi_require(qn_array holds, qi_fault fault);
void qi_require_finite(qn_array stack);

#endif
