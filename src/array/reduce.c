/* Reductions, from the few that kernels run to the statistics that are made of them. */
#include "array/reduce.h"

#include "array/elementwise.h"
#include "array/sparse_hooks.h"
#include "graph/apply.h"
#include "graph/promote.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/reduce.h>

/* A call's checked arguments. */
typedef struct request {
    qn_context *ctx;
    qn_dtype dtype;
    uint32_t mask;
    bool keepdims;
    int64_t count; /* of the elements behind each result */
    bool skips_nan;
    double ddof;
} request;

typedef qn_array (*reduction)(qn_array a, request r);

/* Reduces in the array's own type. Over no elements, the result is the reducer's identity. */
static qn_array fold(qn_array a, request r, qi_reducer_id id)
{
    const qi_reducer *reducer = &qi_reducers[id];
    qi_node *node = qi_read(r.ctx, a);
    if (!node)
        return qi_no_array(r.ctx);
    qn_dtype dtype = reducer->gives_place ? qi_fit(r.ctx, QN_I64) : node->dtype;
    qn_shape shape = qi_shape_reduce(&node->layout.shape, r.mask, r.keepdims);
    if (r.count == 0 || (r.count == 1 && reducer->gives_place)) {
        qi_scalar value = reducer->gives_place
                              ? qi_scalar_int(0)
                              : qi_reducer_identity(reducer, dtype, r.ctx->device.info.features);
        qi_node_release(node);
        return qi_wrap(r.ctx, qi_node_scalar(qi_scalar_cast(value, dtype), &shape));
    }
    if (r.count == 1)
        return qi_wrap(r.ctx, qi_node_reshape(node, &shape));
    node = qi_node_cast(node, qi_computed_as(node->dtype));
    return qi_wrap(r.ctx, qi_node_cast(qi_node_reduce(reducer, node, r.mask, r.keepdims,
                                                      qi_computed_as(dtype)),
                                       dtype));
}

static qn_array replace_nan(qn_array a, request r, double value)
{
    return r.skips_nan ? qn_where(qn_isnan(a), qn_scalar(r.ctx, value), a) : a;
}

static qn_array widen(qn_array a, request r)
{
    return qi_is_inexact(r.dtype) ? a : qn_astype(a, qi_fit(r.ctx, qi_sum_type(r.dtype)));
}

static qn_array sum(qn_array a, request r)
{
    return fold(widen(replace_nan(a, r, 0), r), r, QI_REDUCE_SUM);
}

static qn_array prod(qn_array a, request r)
{
    return fold(widen(replace_nan(a, r, 1), r), r, QI_REDUCE_PROD);
}

static qn_array extreme(qn_array a, request r, qi_reducer_id id)
{
    if (r.count == 0)
        qi_raise(r.ctx, QN_ERROR_SHAPE,
                 "there is no extreme of no elements: a reduced axis has length 0");
    return fold(a, r, id);
}

static qn_array least(qn_array a, request r)
{
    return extreme(a, r, r.skips_nan ? QI_REDUCE_NANMIN : QI_REDUCE_MIN);
}

static qn_array greatest(qn_array a, request r)
{
    return extreme(a, r, r.skips_nan ? QI_REDUCE_NANMAX : QI_REDUCE_MAX);
}

static qn_array any(qn_array a, request r)
{
    return fold(qn_astype(a, QN_BOOL), r, QI_REDUCE_MAX);
}

static qn_array all(qn_array a, request r)
{
    return fold(qn_astype(a, QN_BOOL), r, QI_REDUCE_MIN);
}

static qn_array and_bits(qn_array a, request r)
{
    return fold(a, r, QI_REDUCE_AND);
}

static qn_array or_bits(qn_array a, request r)
{
    return fold(a, r, QI_REDUCE_OR);
}

static qn_array xor_bits(qn_array a, request r)
{
    return fold(a, r, QI_REDUCE_XOR);
}

static qn_array count_nonzero(qn_array a, request r)
{
    qn_dtype counter = r.count > INT32_MAX ? QN_I64 : QN_I32;
    return qn_astype(fold(qn_astype(qn_astype(a, QN_BOOL), counter), r, QI_REDUCE_SUM),
                     qi_fit(r.ctx, QN_I64));
}

static qn_array place_of(qn_array a, request r, qi_reducer_id id, double worst)
{
    qn_array place = extreme(replace_nan(a, r, worst), r, id);
    if (!r.skips_nan)
        return place;
    qn_array found = any(qn_logical_not(qn_isnan(a)), r);
    return qi_wrap(r.ctx,
                   qi_node_checked(qi_read(r.ctx, place), qi_read(r.ctx, found), QI_FAULT_ALL_NAN));
}

static qn_array argmin(qn_array a, request r)
{
    return place_of(a, r, QI_REDUCE_ARGMIN, INFINITY);
}

static qn_array argmax(qn_array a, request r)
{
    return place_of(a, r, QI_REDUCE_ARGMAX, -INFINITY);
}

/* The type of a mean. */
static qn_dtype statistic_type(request r)
{
    return qi_is_inexact(r.dtype) ? r.dtype : qi_fit(r.ctx, QN_F64);
}

/* The sum of `terms` where `a` counts, over that count less ddof. */
static qn_array average(qn_array terms, qn_array a, request r)
{
    if (!r.skips_nan)
        return qn_divide(fold(terms, r, QI_REDUCE_SUM),
                         qi_literal(r.ctx, qi_scalar_real(fmax((double)r.count - r.ddof, 0))));
    qn_array counts = qn_logical_not(qn_isnan(a)), zero = qn_scalar(r.ctx, 0);
    qn_array total = fold(qn_where(counts, terms, zero), r, QI_REDUCE_SUM);
    qn_array count = qn_astype(count_nonzero(counts, r), qi_types[qn_dtype_of(terms)].component);
    count = qn_subtract(count, qn_scalar(r.ctx, r.ddof));
    return qn_where(qn_greater(count, zero), qn_divide(total, count), qn_scalar(r.ctx, NAN));
}

static qn_array mean(qn_array a, request r)
{
    a = qn_astype(a, qi_computed_as(statistic_type(r)));
    return qn_astype(average(a, a, r), statistic_type(r));
}

static qn_array spread(qn_array a, request r, bool root)
{
    request centre = r;
    centre.keepdims = true;
    centre.ddof = 0;
    a = qn_astype(a, qi_computed_as(statistic_type(r)));
    qn_array variance = average(qi_abs_squared(qn_subtract(a, average(a, a, centre))), a, r);
    return qn_astype(root ? qn_sqrt(variance) : variance, qi_types[statistic_type(r)].component);
}

static qn_array var(qn_array a, request r)
{
    return spread(a, r, false);
}

static qn_array std(qn_array a, request r)
{
    return spread(a, r, true);
}

/* The sum or the mean of a sparse matrix. */
static qn_array sparse_total(qn_array a, request r, bool is_mean)
{
    a = is_mean ? qn_astype(a, qi_computed_as(statistic_type(r))) : widen(a, r);
    qn_array sums = qi_sparse_hooks_of(a) ? qi_sparse_hooks_of(a)->partial_sums(a, r.mask) : a;
    double count = (double)r.count;
    r.count = (r.mask & 1 ? qn_dim(sums, 0) : 1) * (r.mask & 2 ? qn_dim(sums, 1) : 1);
    qn_array total = fold(sums, r, QI_REDUCE_SUM);
    return is_mean ? qn_astype(qn_divide(total, qn_scalar(r.ctx, count)), statistic_type(r))
                   : total;
}

typedef enum nan_rule { KEEP_NAN, SKIP_NAN } nan_rule;

static qn_array reduce(const char *operation, reduction run, nan_rule rule, qn_array a,
                       qn_axes axes, double ddof)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    qn_shape shape = qn_shape_of(a);
    request r = {ctx, qn_dtype_of(a), .keepdims = (axes.flags & QN_AXES_KEEPDIMS) != 0, .count = 1,
                 .ddof = ddof};
    if (ctx->status || !qi_check_axes(ctx, &axes, shape.rank, &r.mask))
        return qi_end(&call, qi_no_array(ctx));
    r.skips_nan = rule == SKIP_NAN && qi_is_inexact(r.dtype);
    for (int axis = 0; axis < shape.rank; axis++)
        r.count *= r.mask >> axis & 1 ? shape.dims[axis] : 1;
    if (qi_sparse_hooks_of(a) && (run == sum || run == mean) && !r.skips_nan && r.mask)
        return qi_end(&call, sparse_total(a, r, run == mean));
    return qi_end(&call, run(a, r));
}

qn_array qi_reduce_bits(qn_array a, qn_axes axes, qn_combiner op)
{
    static const reduction WAYS[] = {and_bits, or_bits, xor_bits};
    if (qi_is_inexact(qn_dtype_of(a)))
        qi_raise(a.context, QN_ERROR_TYPE,
                 "bits need integers or bools, not %s; convert with astype",
                 qi_types[qn_dtype_of(a)].name);
    return reduce(NULL, WAYS[op - QN_COMBINE_AND], KEEP_NAN, a, axes, 0);
}

qn_array qn_sum(qn_array a)
{
    return reduce(__func__, sum, KEEP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_sum_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, sum, KEEP_NAN, a, axes, 0);
}

qn_array qn_prod(qn_array a)
{
    return reduce(__func__, prod, KEEP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_prod_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, prod, KEEP_NAN, a, axes, 0);
}

qn_array qn_min(qn_array a)
{
    return reduce(__func__, least, KEEP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_min_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, least, KEEP_NAN, a, axes, 0);
}

qn_array qn_max(qn_array a)
{
    return reduce(__func__, greatest, KEEP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_max_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, greatest, KEEP_NAN, a, axes, 0);
}

qn_array qn_argmin(qn_array a)
{
    return reduce(__func__, argmin, KEEP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_argmin_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, argmin, KEEP_NAN, a, axes, 0);
}

qn_array qn_argmax(qn_array a)
{
    return reduce(__func__, argmax, KEEP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_argmax_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, argmax, KEEP_NAN, a, axes, 0);
}

qn_array qn_any(qn_array a)
{
    return reduce(__func__, any, KEEP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_any_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, any, KEEP_NAN, a, axes, 0);
}

qn_array qn_all(qn_array a)
{
    return reduce(__func__, all, KEEP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_all_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, all, KEEP_NAN, a, axes, 0);
}

qn_array qn_count_nonzero(qn_array a)
{
    return reduce(__func__, count_nonzero, KEEP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_count_nonzero_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, count_nonzero, KEEP_NAN, a, axes, 0);
}

qn_array qn_mean(qn_array a)
{
    return reduce(__func__, mean, KEEP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_mean_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, mean, KEEP_NAN, a, axes, 0);
}

qn_array qn_var(qn_array a)
{
    return reduce(__func__, var, KEEP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_var_axes(qn_array a, qn_axes axes, double ddof)
{
    return reduce(__func__, var, KEEP_NAN, a, axes, ddof);
}

qn_array qn_std(qn_array a)
{
    return reduce(__func__, std, KEEP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_std_axes(qn_array a, qn_axes axes, double ddof)
{
    return reduce(__func__, std, KEEP_NAN, a, axes, ddof);
}

qn_array qn_nansum(qn_array a)
{
    return reduce(__func__, sum, SKIP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_nansum_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, sum, SKIP_NAN, a, axes, 0);
}

qn_array qn_nanprod(qn_array a)
{
    return reduce(__func__, prod, SKIP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_nanprod_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, prod, SKIP_NAN, a, axes, 0);
}

qn_array qn_nanmin(qn_array a)
{
    return reduce(__func__, least, SKIP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_nanmin_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, least, SKIP_NAN, a, axes, 0);
}

qn_array qn_nanmax(qn_array a)
{
    return reduce(__func__, greatest, SKIP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_nanmax_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, greatest, SKIP_NAN, a, axes, 0);
}

qn_array qn_nanargmin(qn_array a)
{
    return reduce(__func__, argmin, SKIP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_nanargmin_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, argmin, SKIP_NAN, a, axes, 0);
}

qn_array qn_nanargmax(qn_array a)
{
    return reduce(__func__, argmax, SKIP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_nanargmax_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, argmax, SKIP_NAN, a, axes, 0);
}

qn_array qn_nanmean(qn_array a)
{
    return reduce(__func__, mean, SKIP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_nanmean_axes(qn_array a, qn_axes axes)
{
    return reduce(__func__, mean, SKIP_NAN, a, axes, 0);
}

qn_array qn_nanvar(qn_array a)
{
    return reduce(__func__, var, SKIP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_nanvar_axes(qn_array a, qn_axes axes, double ddof)
{
    return reduce(__func__, var, SKIP_NAN, a, axes, ddof);
}

qn_array qn_nanstd(qn_array a)
{
    return reduce(__func__, std, SKIP_NAN, a, qn_every_axis(), 0);
}

qn_array qn_nanstd_axes(qn_array a, qn_axes axes, double ddof)
{
    return reduce(__func__, std, SKIP_NAN, a, axes, ddof);
}

qn_array qn_allclose(qn_array a, qn_array b, double rtol, double atol)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    return qi_end(&call, qn_all(qn_isclose(a, b, rtol, atol)));
}

qn_array qn_array_equal(qn_array a, qn_array b)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    const qn_shape left = qn_shape_of(a), right = qn_shape_of(b);
    return qi_end(&call, qi_shape_equal(&left, &right) ? qn_all(qn_equal(a, b))
                                                       : qn_zeros(ctx, QN_BOOL, (qn_shape){0}));
}
