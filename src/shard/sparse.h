/* Sparse matrices whose rows are split over ranks. The storage of one is that of this rank's rows,
 * with a `split`, and its handle has the shape of the whole. topics/sparse/sharded.c computes with
 * them.
 *
 * These make handles, so call them inside a scope. */
#ifndef QI_SHARD_SPARSE_H
#define QI_SHARD_SPARSE_H

#include "shard/move.h"

/* Raises nothing. */
static inline bool qi_is_global_sparse(qn_array a)
{
    const qi_array *array = qi_handle_peek(QI_HANDLE(a), &qi_array_kind);
    return array && (array->storage->split || array->storage->is_generated);
}

/* As qi_lowered and qi_global_of, for any sparse matrix. The split is along its rows or columns. */
qi_sharded qi_lowered_sparse(qn_array a);
qn_array qi_global_sparse(const qi_sharded *a);

/* As qi_part_for, but entries never change rank, so any other split is refused. */
qn_array qi_sparse_part_for(const qi_sharded *a, const qi_split *wanted);

void qi_refuse_moving_entries(qn_context *ctx);

#endif
