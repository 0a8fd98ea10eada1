/* The scans of formulas. */
#include "formula/function.h"
#include "topics/algo/scan_forms.h"

#include <quern/view.h>

#define SCANNED "a, axis=None, dtype=None, *, exclusive=False, reverse=False, starts=None"

static qn_array scanned(const qi_call *call, qn_combiner op, int first_option)
{
    qn_array a = qi_array_at(call, 0);
    int axis_at = first_option, starts_at = first_option + 4;
    qn_scan_options options = {sizeof options, .dtype = qi_dtype_at(call, first_option + 1)};
    options.flags = (qi_flag_at(call, first_option + 2) ? QN_SCAN_EXCLUSIVE : 0) |
                    (qi_flag_at(call, first_option + 3) ? QN_SCAN_REVERSE : 0);
    if (qi_given(call, starts_at))
        options.starts = qi_array_at(call, starts_at);
    if (qi_given(call, axis_at))
        return qn_scan(a, op, qi_axis_at(call, axis_at), &options);
    if (qi_given(call, starts_at) &&
        (qn_ndim(options.starts) > 1 || qn_size(options.starts) != qn_size(a)))
        options.starts = qn_ravel(qn_broadcast_to(options.starts, qn_shape_of(a)));
    return qn_scan(qn_ravel(a), op, 0, &options);
}

static qn_array run_named(qi_call *call)
{
    return scanned(call, (qn_combiner)call->function->variant, 1);
}

static qn_array run_scan(qi_call *call)
{
    return scanned(call, (qn_combiner)qi_choice_at(call, 1, "sum|prod|min|max|and|or|xor"), 2);
}

static qn_array run_without_nan(qi_call *call)
{
    qn_combiner op = (qn_combiner)call->function->variant;
    call->arguments[0] = qi_array_value(qi_nan_as_identity(qi_array_at(call, 0), op));
    return scanned(call, op, 1);
}

/* The array API's forms, which can put the identity in front. */
static qn_array run_cumulative(qi_call *call)
{
    qn_combiner op = (qn_combiner)call->function->variant;
    qn_array a = qi_array_at(call, 0);
    if (!qi_given(call, 1) && qn_ndim(a) > 1)
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "an array of %d axes needs 'axis'", qn_ndim(a));
    int axis = qi_given(call, 1) ? qi_axis_at(call, 1) : 0;
    uint32_t flags = qi_flag_at(call, 3) ? QN_CUMULATIVE_INITIAL : 0;
    return (op == QN_COMBINE_SUM ? qn_cumulative_sum
                                 : qn_cumulative_prod)(a, axis, qi_dtype_at(call, 2), flags);
}

#define CUMULATIVE "a, *, axis=None, dtype=None, include_initial=False"

static const qi_function FUNCTIONS[] = {
    {"cumsum", SCANNED, "the running sum", run_named, .variant = QN_COMBINE_SUM},
    {"cumprod", SCANNED, "the running product", run_named, .variant = QN_COMBINE_PROD},
    {"cummin", SCANNED, "the running least; NaN stays", run_named, .variant = QN_COMBINE_MIN},
    {"cummax", SCANNED, "the running greatest; NaN stays", run_named, .variant = QN_COMBINE_MAX},
    {"nancumsum", SCANNED, "cumsum, without NaN", run_without_nan, .variant = QN_COMBINE_SUM},
    {"nancumprod", SCANNED, "cumprod, without NaN", run_without_nan, .variant = QN_COMBINE_PROD},
    {"cumulative_sum", CUMULATIVE, "cumsum, optionally after a 0", run_cumulative,
     .variant = QN_COMBINE_SUM},
    {"cumulative_prod", CUMULATIVE, "cumprod, optionally after a 1", run_cumulative,
     .variant = QN_COMBINE_PROD},
    {"scan", "a, op, axis=None, dtype=None, *, exclusive=False, reverse=False, starts=None",
     "a running 'sum', 'prod', 'min', 'max', 'and', 'or' or 'xor'", run_scan},
};

const qi_topic qi_topic_scans = {"Scans", FUNCTIONS, QI_COUNT(FUNCTIONS)};
