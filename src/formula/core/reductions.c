/* The reductions of formulas. */
#include "formula/function.h"

#include <quern/reduce.h>

#define PLAIN "a, axis=None, *, keepdims=False"
#define TYPED "a, axis=None, dtype=None, *, keepdims=False"
#define SPREAD "a, axis=None, dtype=None, *, ddof=0, keepdims=False"

/* `axis` is the second parameter, and `keepdims` the last. */
static qn_axes axes_of(const qi_call *call)
{
    qn_axes axes = qi_axes_at(call, 1);
    return qi_flag_at(call, call->count - 1) ? qn_keepdims(axes) : axes;
}

static qn_array run_plain(qi_call *call)
{
    return call->function->over_axes(qi_array_at(call, 0), axes_of(call));
}

static qn_array in_type(qn_array a, qn_dtype dtype)
{
    return dtype ? qn_astype(a, dtype) : a;
}

static qn_array run_typed(qi_call *call)
{
    qn_dtype dtype = qi_dtype_at(call, 2);
    return in_type(call->function->over_axes(in_type(qi_array_at(call, 0), dtype), axes_of(call)),
                   dtype);
}

static qn_array run_spread(qi_call *call)
{
    static qn_array (*const WAYS[])(qn_array, qn_axes, double) = {qn_var_axes, qn_std_axes,
                                                                  qn_nanvar_axes, qn_nanstd_axes};
    qn_dtype dtype = qi_dtype_at(call, 2);
    return in_type(WAYS[call->function->variant](in_type(qi_array_at(call, 0), dtype),
                                                 axes_of(call), qi_real_at(call, 3)),
                   dtype);
}

static const qi_function FUNCTIONS[] = {
    {"sum", TYPED, "the sum", run_typed, .over_axes = qn_sum_axes},
    {"prod", TYPED, "the product", run_typed, .over_axes = qn_prod_axes},
    {"min", PLAIN, "the least; NaN wins", run_plain, .over_axes = qn_min_axes},
    {"max", PLAIN, "the greatest; NaN wins", run_plain, .over_axes = qn_max_axes},
    {"ptp", PLAIN, "max - min", run_plain, .over_axes = qn_ptp_axes},
    {"argmin", PLAIN, "the first place of the least", run_plain, .over_axes = qn_argmin_axes},
    {"argmax", PLAIN, "the first place of the greatest", run_plain, .over_axes = qn_argmax_axes},
    {"any", PLAIN, "whether any is not zero", run_plain, .over_axes = qn_any_axes},
    {"all", PLAIN, "whether none is zero", run_plain, .over_axes = qn_all_axes},
    {"array_equal", "a, b", "whether shapes and elements are equal", qi_run_binary,
     .binary = qn_array_equal},
    {"count_nonzero", PLAIN, "how many are not zero", run_plain,
     .over_axes = qn_count_nonzero_axes},
    {"mean", TYPED, "the mean", run_typed, .over_axes = qn_mean_axes},
    {"var", SPREAD, "the variance", run_spread, .variant = 0},
    {"std", SPREAD, "the standard deviation", run_spread, .variant = 1},
    {"nansum", TYPED, "sum, without NaN", run_typed, .over_axes = qn_nansum_axes},
    {"nanprod", TYPED, "prod, without NaN", run_typed, .over_axes = qn_nanprod_axes},
    {"nanmin", PLAIN, "min, without NaN", run_plain, .over_axes = qn_nanmin_axes},
    {"nanmax", PLAIN, "max, without NaN", run_plain, .over_axes = qn_nanmax_axes},
    {"nanargmin", PLAIN, "argmin, without NaN", run_plain, .over_axes = qn_nanargmin_axes},
    {"nanargmax", PLAIN, "argmax, without NaN", run_plain, .over_axes = qn_nanargmax_axes},
    {"nanmean", TYPED, "mean, without NaN", run_typed, .over_axes = qn_nanmean_axes},
    {"nanvar", SPREAD, "var, without NaN", run_spread, .variant = 2},
    {"nanstd", SPREAD, "std, without NaN", run_spread, .variant = 3},
};

const qi_topic qi_topic_reductions = {"Reductions", FUNCTIONS, QI_COUNT(FUNCTIONS)};
