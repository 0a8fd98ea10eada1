/* The gradient rules of the sparse primitives, whose inputs start with offsets, indices and values.
 */
#include "gradient/rules.h"
#include "topics/sparse/product.h"

#include <quern/index.h>

qn_array qi_rows_of_entries(qn_array offsets, qn_array indices)
{
    return QN_EXPR("searchsorted(offsets, arange(indices.size, dtype=int32), side='right') - 1",
                   offsets, indices);
}

void qi_sparse_product_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    qn_array columns = call->inputs[1], values = qi_conjugate(call->inputs[2]), x = call->inputs[3];
    qn_array rows = qi_rows_of_entries(call->inputs[0], columns);
    qn_array g = QN_EXPR("$1[rows].reshape(rows.size, -1)", call->cotangents[0], rows);
    if (call->wanted[2])
        call->gradients[2] =
            QN_EXPR("sum(g * conj(x[columns]).reshape(g.shape), axis=1)", g, x, columns);
    if (!call->wanted[3])
        return;
    qn_shape shape = qn_shape_of(x);
    qn_array places =
        QN_EXPR("arange(g.shape[1]) + columns[:, None] * array(g.shape[1:])", columns, g);
    call->gradients[3] = qi_added_at(&shape, places, QN_EXPR("values[:, None] * g", values, g));
}
