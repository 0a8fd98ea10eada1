/* The sum of a diagonal. */
#include "array/array.h"

#include <quern/linalg.h>
#include <quern/reduce.h>
#include <quern/view.h>

qn_array qn_trace(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_trace_axes(a, 0, 0, 1));
}

qn_array qn_trace_axes(qn_array a, int64_t offset, int first, int second)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_sum_axes(qn_diagonal_axes(a, offset, first, second), QN_AXES(-1)));
}
