/* Products with a sparse matrix, and the parts from which the solvers build their own. */
#ifndef QI_SPARSE_PRODUCT_H
#define QI_SPARSE_PRODUCT_H

#include "topics/common/kernels.h"
#include "topics/sparse/matrix.h"

/* a @ b, where either is sparse. Call it inside qi_begin. */
qn_array qi_sparse_matmul(qn_context *ctx, qn_array a, qn_array b);
/* The same for two sparse matrices whose shapes fit. */
qn_array qi_sparse_times_sparse(qn_context *ctx, qn_array a, qn_array b);

/* The type that the kernels compute a product of this type in. */
static inline qn_dtype qi_product_type(qn_dtype dtype)
{
    if (qi_is_inexact(dtype))
        return qi_computed_as(dtype);
    return qi_types[dtype].size == 8 ? QN_I64 : QN_I32;
}

/* The parameters of qi_sparse_product_primitive, which are the sizes of a qi_pattern. Its inputs
 * are the pattern's offsets and indices, the entries' values, the dense vector or matrix, and the
 * pattern's blocks. Its pieces follow, if it has any. */
typedef struct qi_sparse_product_parameters {
    int32_t columns, longest, tile;
} qi_sparse_product_parameters;

extern const qi_primitive qi_sparse_product_primitive;

/* One of a pattern's lists as an array. */
qn_array qi_pattern_list(qn_context *ctx, qi_pattern *pattern, qi_list list);

/* How many groups a kernel that loops over `count` elements should have. */
int64_t qi_groups_for(const qn_context *ctx, int64_t count);
/* That many groups, each as large as the tuning and the kernel allow. */
qi_grid qi_looping_grid(const qn_context *ctx, const qi_kernel *kernel, int64_t groups);

/* Adds sparse_numbers.cl for vectors of `dtype`: float32 or float64, complex, int32 or int64. */
void qi_add_numbers_source(qi_text *source, const qn_context *ctx, qn_dtype dtype);

/* A matrix that is ready to multiply `width` columns of `dtype`. It holds its buffers. */
typedef struct qi_multiplier {
    qi_pattern *pattern;
    qi_buffer *values, *piece_sums;
    qn_dtype stored, dtype;
    int32_t width;
    qi_text source; /* what sparse_product.cl needs before it */
} qi_multiplier;

/* Close it whether or not this succeeds. */
bool qi_multiplier_open(qn_context *ctx, qi_multiplier *multiplier, qn_array a, qn_dtype dtype,
                        int32_t width);
void qi_multiplier_close(qi_multiplier *multiplier);
/* Adds sparse_rows.cl, after text that defines `sink` and `emit`. */
void qi_multiplier_source(const qi_multiplier *multiplier, qi_text *source);
/* Queues the work on long rows that must come first, and adds MATRIX_PARAMETERS to `args`. Fetch
 * the kernel after this. */
bool qi_multiplier_begin(qn_context *ctx, const qi_multiplier *multiplier, const qi_buffer *x,
                         qi_arguments *args);
/* The groups that multiply_rows should run in. */
int64_t qi_multiplier_groups(const qn_context *ctx, const qi_multiplier *multiplier);

/* Gradient rules; see gradient.c. */
void qi_sparse_product_vjp(qn_context *ctx, const qi_vjp *call);
qn_array qi_rows_of_entries(qn_array offsets, qn_array indices);
/* A new handle to a dense or sparse array, through which no gradient passes. */
qn_array qi_without_history(qn_array a);
/* These give a matrix that was made from such constants the history of their watched originals: as
 * the sum of entries at coordinates, as the entries of a dense matrix, or as a @ b. */
qn_array qi_with_assembly_rule(qn_array matrix, qn_array rows, qn_array columns, qn_array values);
qn_array qi_with_conversion_rule(qn_array matrix, qn_array dense);
qn_array qi_with_product_rule(qn_array product, qn_array a, qn_array b);

#endif
