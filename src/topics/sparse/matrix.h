/* Sparse arrays: a pattern and a node of values behind an ordinary handle. */
#ifndef QI_SPARSE_MATRIX_H
#define QI_SPARSE_MATRIX_H

#include "array/sparse_hooks.h"
#include "topics/sparse/pattern.h"

#include <quern/sparse.h>

/* A matrix by rows. Both parts are borrowed from its array. */
typedef struct qi_csr {
    qi_pattern *pattern;
    qi_node *values;
} qi_csr;

/* The rows of a sparse array; a dense one is refused. A transposed array is laid out by its own
 * rows now, and that is kept. */
bool qi_csr_of(qn_context *ctx, qn_array a, qi_csr *csr);
/* The rows as they are stored, which are the array's columns if it is `transposed`. */
bool qi_stored_csr_of(qn_context *ctx, qn_array a, qi_csr *csr, bool *transposed);

/* A new sparse array. It borrows the pattern, which may be NULL after an error. `values` is a
 * single value, or has one for each entry. */
qn_array qi_sparse_wrap(qn_context *ctx, qi_pattern *pattern, qn_array values);

static inline qn_array qi_csr_values(qn_context *ctx, const qi_csr *csr)
{
    return qi_wrap(ctx, qi_node_retain(csr->values));
}

/* The row and the column of each stored entry, as int32. */
qn_array qi_entry_rows(qn_context *ctx, qi_pattern *pattern);
qn_array qi_entry_columns(qn_context *ctx, const qi_pattern *pattern);

/* The entries of `a` at places where `other`, which has its shape, stores one too. */
qn_array qi_sparse_common(qn_array a, qn_array other);

/* What the array layer calls. */
qn_array qi_sparse_elementwise(qn_context *ctx, const qi_op *op, const qn_array *operands);
qn_array qi_sparse_convert(qn_array a, qn_dtype dtype);
qn_array qi_sparse_diagonal(qn_array a, int64_t offset);
void qi_sparse_format(qn_array a, int precision, qi_text *text);
qn_array qi_sparse_slice(qn_array a, int axis, int64_t start, int64_t stop, int64_t step);
qn_array qi_sparse_index(qn_array a, int axis, int64_t index);
qn_array qi_sparse_pick(qn_array a, const qn_array *indices, size_t count, int axis, int mode);
qn_array qi_sparse_band(qn_array a, int64_t lowest, int64_t highest);
qn_array qi_sparse_partial_sums(qn_array a, uint32_t mask);

#endif
