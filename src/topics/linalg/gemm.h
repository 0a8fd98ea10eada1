/* Products of whole matrices, by Quern's own kernels or by CLBlast. */
#ifndef QI_LINALG_GEMM_H
#define QI_LINALG_GEMM_H

#include "array/array.h"

/* Whether these shapes, whose inner lengths agree, are better served by qi_matrix_product than by
 * a lazy sum over a broadcast. */
bool qi_wants_matrix_product(const qn_shape *a, const qn_shape *b, bool is_dot);
/* NumPy's matmul or dot for such shapes. Call it inside qi_begin. */
qn_array qi_matrix_product(qn_array a, qn_array b, bool is_dot);

/* One side of a product, counted in elements. A line is a row on the left and a column on the
 * right, and depth is the axis that is summed. */
typedef struct qi_factor {
    qi_node *source;   /* the positions below are its own, in row order */
    qi_buffer *buffer; /* its elements; NULL while they are pending */
    int64_t offset;
    int64_t lines;
    int64_t line_stride;
    int64_t depth_stride;
    int64_t batch_strides[2];
} qi_factor;

/* No length is 0. The result is in row order: (batches[0], batches[1], left.lines, right.lines). */
typedef struct qi_gemm {
    qn_dtype dtype; /* of the sums: a qi_product_type */
    bool halves;    /* the factors are float16; otherwise they have the type of the sums */
    int64_t depth;
    int64_t batches[2];
    qi_factor left;
    qi_factor right;
} qi_gemm;

static inline int64_t qi_gemm_batches(const qi_gemm *gemm)
{
    return gemm->batches[0] * gemm->batches[1];
}

/* Ends the body of a template, whose output it gives. Each pending factor gets a buffer, which the
 * caller releases, unless the kernel computes that factor as it reads. */
qn_array qi_gemm_own(qn_context *ctx, qi_gemm *gemm, const qn_shape *shape);

/* Whether CLBlast is there and would be faster. It looks only at the type and the lengths. */
bool qi_clblast_suits(qn_context *ctx, const qi_gemm *gemm);
/* For factors with buffers. The result, or NULL with no error where CLBlast cannot do it. */
qi_buffer *qi_gemm_clblast(qn_context *ctx, const qi_gemm *gemm);

void qi_product_vjp(qn_context *ctx, const qi_vjp *call);
/* The sharding rule; see sharding.c. */
void qi_product_shard(qn_context *ctx, struct qi_shard_call *call);

#endif
