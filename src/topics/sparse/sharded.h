/* The operations of sparse matrices, where an operand is global. See shard/sparse.h. */
#ifndef QI_SPARSE_SHARDED_H
#define QI_SPARSE_SHARDED_H

#include "shard/sparse.h"

/* Whether any operand is global, dense or sparse. */
bool qi_has_global(const qn_array *operands, int count);

/* Call these inside qi_begin. */
qn_array qi_global_sparse_elementwise(qn_context *ctx, const qi_op *op, const qn_array *operands);
qn_array qi_global_sparse_convert(qn_array a, qn_dtype dtype);
qn_array qi_global_sparse_product(qn_array a, qn_array b);
qn_array qi_global_tosparse(qn_array a);
qn_array qi_global_todense(qn_array a);

qn_array qi_global_sparse_diagonal(qn_array a, int64_t offset);
int64_t qi_global_sparse_count(qn_array a);

#endif
