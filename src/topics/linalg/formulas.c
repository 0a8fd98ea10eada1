/* The products of formulas. */
#include "formula/core/arguments.h"

#include <quern/linalg.h>
#include <quern/reduce.h>
#include <quern/view.h>

static qn_array run_trace(qi_call *call)
{
    qn_dtype dtype = qi_dtype_at(call, 4);
    qn_array a = qi_in_type(qi_array_at(call, 0), dtype);
    return qi_in_type(
        qn_trace_axes(a, qi_int_at(call, 1), qi_axis_at(call, 2), qi_axis_at(call, 3)), dtype);
}

static qn_array run_cross(qi_call *call)
{
    if (qi_given(call, 5))
        return qn_cross_axis(qi_array_at(call, 0), qi_array_at(call, 1), qi_axis_at(call, 5));
    qn_array vectors[2];
    for (int i = 0; i < 2; i++) {
        int axis = qi_axis_at(call, 2 + i);
        vectors[i] = qi_array_at(call, i);
        vectors[i] = axis == -1 ? vectors[i] : qn_moveaxis(vectors[i], axis, -1);
    }
    return qn_moveaxis(qn_cross(vectors[0], vectors[1]), -1, qi_axis_at(call, 4));
}

static const qi_function FUNCTIONS[] = {
    {"matmul", "a, b", "a @ b", qi_run_binary, .binary = qn_matmul},
    {"dot", "a, b", "the sum of products over the last axis of a", qi_run_binary, .binary = qn_dot},
    {"vdot", "a, b", "sum(conj(a) * b) over all elements", qi_run_binary, .binary = qn_vdot},
    {"inner", "a, b", "the sum of products over the last axes of both", qi_run_binary,
     .binary = qn_inner},
    {"cross", "a, b, axisa=-1, axisb=-1, axisc=-1, axis=None",
     "the cross product of vectors of three", run_cross},
    {"trace", "a, offset=0, axis1=0, axis2=1, dtype=None", "the sum of a diagonal", run_trace},
};

const qi_topic qi_topic_linalg = {"Products", FUNCTIONS, QI_COUNT(FUNCTIONS)};
