/* Copies of arrays, in their own type or in another. */
#include "array/masked.h"
#include "array/sparse_hooks.h"

#include <quern/view.h>

qn_array qn_copy(qn_array a)
{
    if (!qi_enter(a.context, __func__))
        return qi_no_array(a.context);
    if (qi_sparse_hooks_of(a))
        return qi_own_handle(a); /* it cannot be written */
    const qi_masked *masked = qi_masked_of(a.context, a);
    if (masked)
        return qi_wrap_masked(a.context, qi_node_retain(masked->storage->node), masked->mask);
    return qi_wrap(a.context, qi_read_weak(a.context, a));
}

qn_array qn_flatten(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_copy(qn_ravel(a)));
}

qn_array qn_astype(qn_array a, qn_dtype dtype)
{
    if (!qi_enter(a.context, __func__) || !qi_check_dtype(a.context, dtype))
        return qi_no_array(a.context);
    const qi_sparse_hooks *sparse = qi_sparse_hooks_of(a);
    if (sparse)
        return sparse->convert(a, dtype);
    const qi_masked *masked = qi_masked_of(a.context, a);
    if (masked)
        return qi_wrap_masked(a.context, qi_node_cast(qi_node_retain(masked->storage->node), dtype),
                              masked->mask);
    return qi_wrap(a.context, qi_node_cast(qi_read_weak(a.context, a), dtype));
}
