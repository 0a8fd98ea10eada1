/* The products of formulas. */
#include "formula/function.h"

#include <quern/linalg.h>
#include <quern/reduce.h>
#include <quern/view.h>

static qn_array run_trace(qi_call *call)
{
    return qn_trace_axes(qi_array_at(call, 0), qi_int_at(call, 1), qi_axis_at(call, 2),
                         qi_axis_at(call, 3));
}

static const qi_function FUNCTIONS[] = {
    {"matmul", "a, b", "a @ b", qi_run_binary, .binary = qn_matmul},
    {"dot", "a, b", "the sum of products over the last axis of a", qi_run_binary, .binary = qn_dot},
    {"vdot", "a, b", "sum(conj(a) * b) over all elements", qi_run_binary, .binary = qn_vdot},
    {"inner", "a, b", "the sum of products over the last axes of both", qi_run_binary,
     .binary = qn_inner},
    {"cross", "a, b", "the cross product of vectors of three", qi_run_binary, .binary = qn_cross},
    {"trace", "a, offset=0, axis1=0, axis2=1", "the sum of a diagonal", run_trace},
};

const qi_topic qi_topic_linalg = {"Products", FUNCTIONS, QI_COUNT(FUNCTIONS)};
