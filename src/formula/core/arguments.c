/* More ways to read a call's arguments. */
#include "formula/core/arguments.h"

#include <stdlib.h>

enum { MOST_MEMBERS = 1 << 20 };

qn_array qi_array_or_none(const qi_call *call, int index)
{
    return qi_given(call, index) ? qi_array_at(call, index) : qi_no_array(call->ctx);
}

qn_axes qi_kept_axes_at(const qi_call *call, int index, int keepdims)
{
    qn_axes axes = qi_axes_at(call, index);
    return qi_flag_at(call, keepdims) ? qn_keepdims(axes) : axes;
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

qn_array qi_in_type(qn_array a, qn_dtype dtype)
{
    return dtype ? qn_astype(a, dtype) : a;
}
