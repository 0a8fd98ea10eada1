/* Combines values with the elements at indices. The values are sorted by their places, and a
 * segmented scan leaves one for each place. */
#include "array/elementwise.h"
#include "array/storage.h"
#include "topics/index/put.h"
#include "topics/index/scatter.h"

#include <quern/elementwise.h>
#include <quern/sort.h>
#include <quern/view.h>

static const struct {
    qi_op_id combine;
    qn_combiner scan;
} COMBINERS[] = {[QN_COMBINE_PROD] = {QI_MULTIPLY, QN_COMBINE_PROD},
                 [QN_COMBINE_MIN] = {QI_MINIMUM, QN_COMBINE_MIN},
                 [QN_COMBINE_MAX] = {QI_MAXIMUM, QN_COMBINE_MAX},
                 [QN_COMBINE_AND] = {QI_BITWISE_AND, QN_COMBINE_AND},
                 [QN_COMBINE_OR] = {QI_BITWISE_OR, QN_COMBINE_OR},
                 [QN_COMBINE_XOR] = {QI_BITWISE_XOR, QN_COMBINE_XOR},
                 [QN_COMBINE_LOGICAL_AND] = {QI_LOGICAL_AND, QN_COMBINE_AND},
                 [QN_COMBINE_LOGICAL_OR] = {QI_LOGICAL_OR, QN_COMBINE_OR},
                 [QN_COMBINE_LOGICAL_XOR] = {QI_LOGICAL_XOR, QN_COMBINE_XOR}};

static bool check(qn_context *ctx, qn_array a, qn_array values, qn_combiner op)
{
    if (!qi_array_get(ctx, a) || !qi_array_get(ctx, values))
        return false;
    if ((unsigned)op >= QI_COUNT(COMBINERS))
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "values cannot be scattered with that combiner");
    qn_dtype target = qn_dtype_of(a), given = qn_dtype_of(values);
    if (op <= QN_COMBINE_XOR && qi_is_inexact(given) && !qi_is_inexact(target))
        return qi_fail(ctx, QN_ERROR_TYPE,
                       "%s cannot be combined with a target of %s; convert with astype",
                       qi_types[given].name, qi_types[target].name);
    return true;
}

qn_array qi_after_combining(qn_array a, qi_picking picking, qn_array values, qn_combiner op)
{
    qn_context *ctx = a.context;
    if (op == QN_COMBINE_SUM)
        return qi_after_write(a, picking, values, QI_WRITE_ADD);
    if (!check(ctx, a, values, op))
        return qi_no_array(ctx);
    const qn_shape shape = qn_shape_of(a);
    qn_dtype dtype = op > QN_COMBINE_XOR ? QN_BOOL : qn_dtype_of(a);
    qi_layout layout;
    qi_layout_dense(&layout, &shape);
    qn_array places = qi_places(ctx, &layout, qn_size(a), picking, QI_BAD_IS_SKIPPED);
    values = qi_conformed(ctx, dtype == QN_BOOL ? qn_astype(values, dtype) : values, dtype,
                          qn_shape_of(places));
    if (qn_size(places) == 0)
        return qn_copy(a);
    qn_sort_by_key(qn_ravel(places), qn_ravel(values), 0, QN_ASCENDING, &places, &values);
    const qn_scan_options runs = {sizeof runs, QN_SCAN_REPEATABLE, dtype,
                                  qi_is_run_edge(places, -1)};
    values = qn_scan(values, COMBINERS[op].scan, 0, &runs);
    qn_array old =
        qi_take_trusted(qn_ravel(a), qn_maximum(places, qi_literal(ctx, qi_scalar_int(0))), 0);
    values = qn_astype(qi_binary(NULL, COMBINERS[op].combine, old, values), qn_dtype_of(a));
    places = qn_where(qi_is_run_edge(places, 1), places, qi_literal(ctx, qi_scalar_int(-1)));
    return qi_scattered(a, places, values, QI_SCATTER_PUT);
}

qn_status qn_scatter_reduce(qn_array target, const qn_array *indices, size_t count, qn_array values,
                            int axis, qn_combiner op)
{
    qn_context *ctx = qi_either_context(target, values);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__)) {
        qi_invalidate(target);
        return qi_status(ctx);
    }
    if (op == QN_COMBINE_SUM) {
        qn_scatter_add(target, indices, count, values, axis, 0);
    } else {
        qn_array result =
            qi_after_combining(target, (qi_picking){indices, count, axis}, values, op);
        if (!ctx->status)
            qn_assign(target, result);
    }
    qi_end(&call, qi_no_array(ctx));
    return qi_status(ctx);
}
