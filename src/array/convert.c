/* Copies of arrays, in their own type or in another. */
#include "array/array.h"
#include "array/sparse_hooks.h"

qn_array qn_copy(qn_array a)
{
    if (!qi_enter(a.context, __func__))
        return qi_no_array(a.context);
    if (qi_sparse_hooks_of(a))
        return qi_own_handle(a); /* it cannot be written */
    return qi_wrap(a.context, qi_read_weak(a.context, a));
}

qn_array qn_astype(qn_array a, qn_dtype dtype)
{
    if (!qi_enter(a.context, __func__) || !qi_check_dtype(a.context, dtype))
        return qi_no_array(a.context);
    const qi_sparse_hooks *sparse = qi_sparse_hooks_of(a);
    if (sparse)
        return sparse->convert(a, dtype);
    return qi_wrap(a.context, qi_node_cast(qi_read_weak(a.context, a), dtype));
}
