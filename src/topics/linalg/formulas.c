/* The products and norms of formulas. */
#include "formula/function.h"

#include <math.h>
#include <quern/linalg.h>
#include <quern/reduce.h>
#include <quern/view.h>

/* The largest or smallest sum of magnitudes down a column (order 1) or along a row (order inf). */
static qn_array matrix_norm(qn_array a, qn_axes axes, double order)
{
    uint32_t mask;
    qn_shape shape = qn_shape_of(a);
    if (qi_status(a.context) || !qi_check_axes(a.context, &axes, shape.rank, &mask))
        return qi_no_array(a.context);
    if (fabs(order) != 1 && !isinf(order))
        qi_raise(a.context, QN_ERROR_UNSUPPORTED,
                 "a matrix has no norm of order %g here, the spectral norm included; use 'fro', 1 "
                 "or inf",
                 order);
    int summed = axes.count ? axes.axis[isinf(order) != 0] : isinf(order) != 0;
    qn_array sums = qn_norm_axes(a, qn_keepdims(QN_AXES(summed)), 1);
    if (order > 0 && qn_size(a) == 0)
        return qn_sum_axes(sums, axes);
    return (order > 0 ? qn_max_axes : qn_min_axes)(sums, axes);
}

static qn_array run_norm(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    qn_axes axes = qi_axes_at(call, 2);
    axes = qi_flag_at(call, 3) ? qn_keepdims(axes) : axes;
    int count = qi_given(call, 2) ? axes.count : qn_ndim(a);
    bool named = call->arguments[1].kind == QI_VALUE_STRING;
    if (named)
        qi_choice_at(call, 1, "fro");
    if ((qi_given(call, 1) || qi_given(call, 2)) && count != 2 && (named || count != 1))
        qi_raise(call->ctx, QN_ERROR_SHAPE, "this norm is not defined over %d axes", count);
    if (named || !qi_given(call, 1))
        return qn_norm_axes(a, axes, 2);
    return (count == 2 ? matrix_norm : qn_norm_axes)(a, axes, qi_real_at(call, 1));
}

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
    {"norm", "a, ord=None, axis=None, keepdims=False", "a vector or matrix norm", run_norm},
};

const qi_topic qi_topic_linalg = {"Products and norms", FUNCTIONS, QI_COUNT(FUNCTIONS)};
