/* The functions of formulas that read and write at indices. */
#include "formula/function.h"

#include <quern/index.h>
#include <quern/view.h>

/* The first argument, flattened if the one at `index` is None; and the axis that is meant. */
static qn_array array_and_axis(const qi_call *call, int index, int *axis)
{
    qn_array a = qi_array_at(call, 0);
    *axis = qi_given(call, index) ? qi_axis_at(call, index) : 0;
    return qi_given(call, index) ? a : qn_ravel(a);
}

static qn_array run_take(qi_call *call)
{
    int axis;
    qn_array a = array_and_axis(call, 2, &axis);
    return qn_take_axis(a, qi_array_at(call, 1), axis,
                        (qn_index_mode)qi_choice_at(call, 3, "raise|wrap|clip"));
}

static qn_array run_take_along_axis(qi_call *call)
{
    int axis;
    qn_array a = array_and_axis(call, 2, &axis);
    return qn_take_along_axis(a, qi_array_at(call, 1), axis);
}

static const qi_function FUNCTIONS[] = {
    {"take", "a, indices, axis=None, *, mode='raise'", "the elements at the indices", run_take},
    {"take_along_axis", "arr, indices, axis=-1", "an element of its own from each line",
     run_take_along_axis},
};

const qi_topic qi_topic_indexing = {"Indexing", FUNCTIONS, QI_COUNT(FUNCTIONS)};
