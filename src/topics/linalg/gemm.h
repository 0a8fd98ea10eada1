/* Products of whole matrices, by Quern's own kernels or by CLBlast. */
#ifndef QI_LINALG_GEMM_H
#define QI_LINALG_GEMM_H

#include "array/array.h"

/* Whether these shapes, whose inner lengths agree, are better served by qi_matrix_product than by
 * a lazy sum over a broadcast. */
bool qi_wants_matrix_product(const qn_shape *a, const qn_shape *b, bool is_dot);
/* NumPy's matmul or dot for such shapes, computed now. Call it inside qi_begin. */
qn_array qi_matrix_product(qn_array a, qn_array b, bool is_dot);

/* One side of a product, counted in elements. A line is a row on the left and a column on the
 * right, and depth is the axis that is summed. */
typedef struct qi_factor {
    qi_buffer *buffer;
    int64_t offset;
    int64_t lines;
    int64_t line_stride;
    int64_t depth_stride;
    int64_t batch_strides[2];
} qi_factor;

/* No length is 0. The result is in row order: (batches[0], batches[1], left.lines, right.lines). */
typedef struct qi_gemm {
    qn_dtype dtype; /* a qi_product_type */
    int64_t depth;
    int64_t batches[2];
    qi_factor left;
    qi_factor right;
} qi_gemm;

/* The result, in `*parts` copies of its shape that are still to be added up. */
qi_buffer *qi_gemm_own(qn_context *ctx, const qi_gemm *gemm, int64_t *parts);
/* The result, or NULL with no error where CLBlast is missing, cannot do it or would be slower. */
qi_buffer *qi_gemm_clblast(qn_context *ctx, const qi_gemm *gemm);

#endif
