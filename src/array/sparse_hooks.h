/* How the array layer hands a sparse matrix to the module above it that knows its storage.
 *
 * A sparse array's storage has `sparse` set, and its node holds the stored values. Its layout has
 * the matrix's shape, with strides (1, 0), or (0, 1) once it is transposed. qi_array_get refuses
 * it, so only the functions that ask for a hook take one. */
#ifndef QI_ARRAY_SPARSE_HOOKS_H
#define QI_ARRAY_SPARSE_HOOKS_H

#include "array/array.h"

/* Each is called after qi_enter. */
typedef struct qi_sparse_hooks {
    qn_array (*elementwise)(qn_context *ctx, const qi_op *op, const qn_array *operands);
    qn_array (*convert)(qn_array a, qn_dtype dtype);
    qn_array (*diagonal)(qn_array a, int64_t offset);
    qn_array (*share)(qn_array a, qn_context *to);
    void (*format)(qn_array a, int precision, qi_text *text);
    qn_array (*slice)(qn_array a, int axis, int64_t start, int64_t stop, int64_t step);
    qn_array (*index)(qn_array a, int axis, int64_t index);
    /* qn_gather, with a qn_index_mode. */
    qn_array (*pick)(qn_array a, const qn_array *indices, size_t count, int axis, int mode);
    /* Call the last two inside qi_begin. `band` keeps the diagonals from `lowest` to `highest`. */
    qn_array (*band)(qn_array a, int64_t lowest, int64_t highest);
    /* Gives a dense array with the same sums over the axes in `mask`, which has two axes too. */
    qn_array (*partial_sums)(qn_array a, uint32_t mask);
} qi_sparse_hooks;

typedef struct qi_sparse {
    qi_counted counted;
    const qi_sparse_hooks *hooks;
} qi_sparse;

/* NULL for a dense array and for a bad handle. Raises nothing. */
static inline const qi_sparse_hooks *qi_sparse_hooks_of(qn_array a)
{
    const qi_array *array = qi_handle_peek(QI_HANDLE(a), &qi_array_kind);
    return array && array->storage->sparse ? array->storage->sparse->hooks : NULL;
}

#endif
