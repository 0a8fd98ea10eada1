/* The functions of sparse matrices under the names that formulas have for them. */
#include "array/array.h"

#include <quern/sparse.h>

qn_array qn_eye_array(qn_context *ctx, qn_dtype dtype, int64_t rows, int64_t columns,
                      int64_t offset)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_array one = qn_ones(ctx, dtype, QN_SHAPE());
    return qi_end(&call, qn_diags(&one, &offset, 1, QN_SHAPE(rows, columns)));
}

qn_array qn_csr_array(qn_array a)
{
    return qn_tosparse(a);
}

bool qn_issparse(qn_array a)
{
    return qn_is_sparse(a);
}

int64_t qn_nnz(qn_array a)
{
    return qn_sparse_count(a);
}

qn_array qn_data(qn_array a)
{
    return qn_sparse_values(a);
}

qn_array qn_column_indices(qn_array a)
{
    return qn_sparse_columns(a);
}

qn_array qn_indptr(qn_array a)
{
    return qn_sparse_offsets(a);
}

qn_array qn_with_data(qn_array a, qn_array values)
{
    return qn_sparse_with_values(a, values);
}
