/* The reductions of formulas. */
#include "formula/core/arguments.h"

#include <quern/elementwise.h>
#include <quern/reduce.h>

#define PLAIN "a, axis=None, *, keepdims=False"
#define TYPED "a, axis=None, dtype=None, *, keepdims=False"
#define SPREAD "a, axis=None, dtype=None, *, ddof=0, keepdims=False" WHERE ", mean=None"
#define WHERE ", where=None"
#define INITIAL ", initial=None" WHERE

/* A variant is one of these and, for a row that has one, a qn_combiner. */
enum { COMBINER = 0xff, SKIPS_NAN = 0x100, TAKES_ROOT = 0x200 };

/* The arguments after the array. A row lacks some of them, and they keep their defaults. */
typedef struct request {
    qn_axes axes;
    double ddof;
    qn_array mean;
    qn_reduce_options options;
} request;

static request read_request(const qi_call *call)
{
    request r = {.options = {sizeof r.options}};
    for (int i = 1; i < call->count; i++) {
        qi_span name = call->names[i];
        if (!qi_given(call, i))
            continue;
        if (qi_span_is(name, "axis"))
            r.axes = qi_axes_at(call, i);
        else if (qi_span_is(name, "keepdims"))
            r.axes = qi_flag_at(call, i) ? qn_keepdims(r.axes) : r.axes;
        else if (qi_span_is(name, "dtype"))
            r.options.dtype = qi_dtype_at(call, i);
        else if (qi_span_is(name, "ddof"))
            r.ddof = qi_real_at(call, i);
        else if (qi_span_is(name, "mean"))
            r.mean = qi_array_at(call, i);
        else if (qi_span_is(name, "initial"))
            r.options.initial = qi_array_at(call, i);
        else if (qi_span_is(name, "where"))
            r.options.where = qi_array_at(call, i);
    }
    /* NumPy's own default is a mask that leaves nothing out. */
    qi_scalar truth;
    if (r.options.where.context && qi_weak_value(r.options.where, &truth) && truth.integer)
        r.options.where = (qn_array){NULL};
    return r;
}

/* The elements of `a` that count, or an empty handle if all do. */
static qn_array mask_of(const qi_call *call, qn_array a, qn_array where)
{
    if (!(call->function->variant & SKIPS_NAN))
        return where;
    qn_array is_number = qn_logical_not(qn_isnan(a));
    return where.context ? qn_logical_and(where, is_number) : is_number;
}

static qn_array run_plain(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    request r = read_request(call);
    qn_dtype dtype = r.options.dtype;
    if (!r.options.initial.context && !r.options.where.context)
        return qi_in_type(call->function->over_axes(qi_in_type(a, dtype), r.axes), dtype);
    r.options.where = mask_of(call, a, r.options.where);
    return qn_reduce_axes(a, (qn_combiner)(call->function->variant & COMBINER), r.axes, &r.options);
}

static qn_array run_mean(qi_call *call)
{
    const request r = read_request(call);
    if (!r.options.where.context)
        return run_plain(call);
    qn_array a = qi_in_type(qi_array_at(call, 0), r.options.dtype);
    return qi_in_type(qn_mean_where(a, r.axes, mask_of(call, a, r.options.where)), r.options.dtype);
}

static qn_array run_spread(qi_call *call)
{
    const request r = read_request(call);
    qn_array a = qi_in_type(qi_array_at(call, 0), r.options.dtype);
    bool root = call->function->variant & TAKES_ROOT;
    if (r.mean.context) {
        qn_array where =
            r.options.where.context ? r.options.where : qn_scalar_bool(call->ctx, true);
        a = (root ? qn_std_about : qn_var_about)(a, r.mean, r.axes, r.ddof,
                                                 mask_of(call, a, where));
    } else if (r.options.where.context)
        a = (root ? qn_std_where : qn_var_where)(a, r.axes, r.ddof,
                                                 mask_of(call, a, r.options.where));
    else if (call->function->variant & SKIPS_NAN)
        a = (root ? qn_nanstd_axes : qn_nanvar_axes)(a, r.axes, r.ddof);
    else
        a = (root ? qn_std_axes : qn_var_axes)(a, r.axes, r.ddof);
    return qi_in_type(a, r.options.dtype);
}

static qn_array run_reduce_axes(qi_call *call)
{
    const request r = read_request(call);
    return qn_reduce_axes(qi_array_at(call, 0), qi_combiner_at(call, 1), r.axes, &r.options);
}

static qn_array run_logsumexp(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), results[2];
    const qn_axes axes = qi_kept_axes_at(call, 1, 3);
    bool has_sign = qi_flag_at(call, 4);
    if (!qi_given(call, 2) && !has_sign)
        return qn_logsumexp(a, axes);
    qn_array weights = qi_given(call, 2) ? qi_array_at(call, 2) : qn_scalar_int(call->ctx, 1);
    results[0] = qn_logsumexp_weighted(a, weights, axes, has_sign ? &results[1] : NULL);
    return has_sign ? qi_give_tuple(call, results, 2) : results[0];
}

static qn_array run_array_equal(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), b = qi_array_at(call, 1);
    if (!qi_flag_at(call, 2))
        return qn_array_equal(a, b);
    qn_array gaps[] = {qn_isnan(a), qn_isnan(b)}, zero = qn_scalar_bool(call->ctx, false);
    return qn_logical_and(qn_array_equal(gaps[0], gaps[1]),
                          qn_array_equal(qn_where(gaps[0], zero, a), qn_where(gaps[1], zero, b)));
}

static const qi_function FUNCTIONS[] = {
    {"sum", TYPED INITIAL, "the sum", run_plain, .over_axes = qn_sum_axes,
     .variant = QN_COMBINE_SUM},
    {"prod", TYPED INITIAL, "the product", run_plain, .over_axes = qn_prod_axes,
     .variant = QN_COMBINE_PROD},
    {"min", PLAIN INITIAL, "the least; NaN wins", run_plain, .over_axes = qn_min_axes,
     .variant = QN_COMBINE_MIN},
    {"max", PLAIN INITIAL, "the greatest; NaN wins", run_plain, .over_axes = qn_max_axes,
     .variant = QN_COMBINE_MAX},
    {"ptp", PLAIN, "max - min", run_plain, .over_axes = qn_ptp_axes},
    {"argmin", PLAIN, "the first place of the least", run_plain, .over_axes = qn_argmin_axes},
    {"argmax", PLAIN, "the first place of the greatest", run_plain, .over_axes = qn_argmax_axes},
    {"any", PLAIN WHERE, "whether any is not zero", run_plain, .over_axes = qn_any_axes,
     .variant = QN_COMBINE_LOGICAL_OR},
    {"all", PLAIN WHERE, "whether none is zero", run_plain, .over_axes = qn_all_axes,
     .variant = QN_COMBINE_LOGICAL_AND},
    {"array_equal", "a, b, equal_nan=False", "whether shapes and elements are equal",
     run_array_equal},
    {"array_equiv", "a1, a2", "whether the two broadcast together and are equal", qi_run_binary,
     .binary = qn_array_equiv},
    {"count_nonzero", PLAIN, "how many are not zero", run_plain,
     .over_axes = qn_count_nonzero_axes},
    {"mean", TYPED WHERE, "the mean", run_mean, .over_axes = qn_mean_axes},
    {"var", SPREAD, "the variance", run_spread},
    {"std", SPREAD, "the standard deviation", run_spread, .variant = TAKES_ROOT},
    {"nansum", TYPED INITIAL, "sum, without NaN", run_plain, .over_axes = qn_nansum_axes,
     .variant = SKIPS_NAN | QN_COMBINE_SUM},
    {"nanprod", TYPED INITIAL, "prod, without NaN", run_plain, .over_axes = qn_nanprod_axes,
     .variant = SKIPS_NAN | QN_COMBINE_PROD},
    {"nanmin", PLAIN INITIAL, "min, without NaN", run_plain, .over_axes = qn_nanmin_axes,
     .variant = SKIPS_NAN | QN_COMBINE_MIN},
    {"nanmax", PLAIN INITIAL, "max, without NaN", run_plain, .over_axes = qn_nanmax_axes,
     .variant = SKIPS_NAN | QN_COMBINE_MAX},
    {"nanargmin", PLAIN, "argmin, without NaN", run_plain, .over_axes = qn_nanargmin_axes},
    {"nanargmax", PLAIN, "argmax, without NaN", run_plain, .over_axes = qn_nanargmax_axes},
    {"nanmean", TYPED WHERE, "mean, without NaN", run_mean, .over_axes = qn_nanmean_axes,
     .variant = SKIPS_NAN},
    {"nanvar", SPREAD, "var, without NaN", run_spread, .variant = SKIPS_NAN},
    {"nanstd", SPREAD, "std, without NaN", run_spread, .variant = SKIPS_NAN | TAKES_ROOT},
    {"reduce_axes", "a, op, axis=None, dtype=None, *, keepdims=False" INITIAL,
     "the reduction by a ufunc, such as 'add', 'bitwise_or', 'logical_xor' or 'logaddexp'",
     run_reduce_axes},
    {"logsumexp", "a, axis=None, b=None, keepdims=False, return_sign=False",
     "log(sum(b * exp(a))) without overflow", run_logsumexp},
    {"softmax", "x, axis=None", "exp(x) / sum(exp(x)) without overflow", run_plain,
     .over_axes = qn_softmax},
    {"log_softmax", "x, axis=None", "the logarithm of softmax", run_plain,
     .over_axes = qn_log_softmax},
};

const qi_topic qi_topic_reductions = {"Reductions", FUNCTIONS, QI_COUNT(FUNCTIONS)};
