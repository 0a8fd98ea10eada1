/* The functions of formulas that select by a mask. */
#include "formula/function.h"

#include <quern/select.h>
#include <quern/view.h>

static qn_array run_compress(qi_call *call)
{
    qn_array condition = qi_array_at(call, 0), a = qi_array_at(call, 1);
    return qi_given(call, 2) ? qn_compress(condition, a, qi_axis_at(call, 2))
                             : qn_compress(condition, qn_ravel(a), 0);
}

static qn_array run_nonzero(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), indices[QN_MAX_RANK];
    qn_nonzero(a, indices, QN_MAX_RANK);
    return qi_give_tuple(call, indices, qn_ndim(a));
}

static qn_array run_partition(qi_call *call)
{
    return qn_stable_partition(qi_array_at(call, 0), qi_array_at(call, 1), NULL);
}

static const qi_function FUNCTIONS[] = {
    {"extract", "condition, a", "the elements where the condition holds", qi_run_binary,
     .binary = qn_extract},
    {"compress", "condition, a, axis=None", "the slices where the condition holds", run_compress},
    {"nonzero", "a", "the indices of what is not zero, a vector for each axis", run_nonzero},
    {"flatnonzero", "a", "the same in the flattened array", qi_run_unary, .unary = qn_flatnonzero},
    {"argwhere", "a", "the same, a row for each element", qi_run_unary, .unary = qn_argwhere},
    {"stable_partition", "a, condition", "the elements where the condition holds, then the others",
     run_partition},
};

const qi_topic qi_topic_selecting = {"Selection", FUNCTIONS, QI_COUNT(FUNCTIONS)};
