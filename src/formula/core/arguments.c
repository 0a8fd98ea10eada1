/* More ways to read a call's arguments. */
#include "formula/core/arguments.h"

#include <quern/view.h>
#include <stdlib.h>

enum { MOST_MEMBERS = 1 << 20 };

qn_array qi_array_or_none(const qi_call *call, int index)
{
    return qi_given(call, index) ? qi_array_at(call, index) : (qn_array){NULL};
}

qn_axes qi_kept_axes_at(const qi_call *call, int index, int keepdims)
{
    qn_axes axes = qi_axes_at(call, index);
    return qi_flag_at(call, keepdims) ? qn_keepdims(axes) : axes;
}

qn_array qi_array_and_axis(const qi_call *call, int index, int *axis)
{
    qn_array a = qi_array_at(call, 0);
    *axis = qi_given(call, index) ? qi_axis_at(call, index) : 0;
    return qi_given(call, index) ? a : qn_ravel(a);
}

qn_combiner qi_combiner_at(const qi_call *call, int index)
{
    enum { SHORT_NAMES = QN_COMBINE_XOR + 1 };
    int place = qi_choice_at(call, index,
                             "sum|prod|min|max|and|or|xor|add|multiply|minimum|maximum|bitwise_and|"
                             "bitwise_or|bitwise_xor|logical_and|logical_or|logical_xor|logaddexp");
    return (qn_combiner)(place < SHORT_NAMES ? place : place - SHORT_NAMES);
}

qn_array *qi_room_for(const qi_call *call, int64_t count)
{
    if (count > MOST_MEMBERS)
        qi_raise(call->ctx, QN_ERROR_LIMIT, "a tuple has at most %d arrays, not %lld", MOST_MEMBERS,
                 (long long)count);
    if (call->ctx->status)
        return NULL;
    return qi_scope_own(call->ctx, calloc((size_t)qi_max(count, 1), sizeof(qn_array)));
}

qn_array *qi_rows_at(const qi_call *call, int index, size_t *count)
{
    if (call->arguments[index].kind != QI_VALUE_ARRAY)
        return qi_arrays_at(call, index, count);
    qn_array a = qi_array_at(call, index), *rows = qi_room_for(call, qn_dim(a, 0));
    if (rows && qn_dim(a, 0) == 0)
        qi_raise(call->ctx, QN_ERROR_SHAPE, "there must be at least one array");
    if (rows)
        qn_unstack(a, 0, rows, (size_t)qn_dim(a, 0));
    *count = (size_t)qn_dim(a, 0);
    return *count ? rows : NULL;
}

qn_array qi_in_type(qn_array a, qn_dtype dtype)
{
    return dtype ? qn_astype(a, dtype) : a;
}
