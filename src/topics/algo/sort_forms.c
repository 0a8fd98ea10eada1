/* NumPy's further names for sorts, quantiles and distinct values. */
#include "array/array.h"

#include <quern/elementwise.h>
#include <quern/sort.h>

/* A sorted row is partitioned about every place. */
static qn_array partition(const char *operation, qn_array a, const int64_t *places, size_t count,
                          int axis, qn_array (*sort)(qn_array a, int axis, qn_order order))
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    int64_t length = qn_dim(a, axis);
    if (count && !places)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the list of places is NULL");
    for (size_t i = 0; places && length && i < count; i++)
        if (places[i] < -length || places[i] >= length)
            qi_raise(ctx, QN_ERROR_INDEX, "kth %lld is out of range for length %lld",
                     (long long)places[i], (long long)length);
    return qi_end(&call, sort(a, axis, QN_ASCENDING));
}

qn_array qn_partition(qn_array a, const int64_t *places, size_t count, int axis)
{
    return partition(__func__, a, places, count, axis, qn_sort_axis);
}

qn_array qn_argpartition(qn_array a, const int64_t *places, size_t count, int axis)
{
    return partition(__func__, a, places, count, axis, qn_argsort_axis);
}

qn_array qn_unique_values(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_unique(a));
}

qn_status qn_unique_counts(qn_array a, qn_array *values, qn_array *counts)
{
    return qn_unique_all(a, values, NULL, NULL, counts);
}

qn_status qn_unique_inverse(qn_array a, qn_array *values, qn_array *inverse)
{
    return qn_unique_all(a, values, NULL, inverse, NULL);
}

qn_array qn_percentile(qn_array a, double q)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_quantile(a, q / 100));
}

qn_array qn_percentile_axes(qn_array a, qn_array q, qn_axes axes, qn_quantile_method method)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call,
                  qn_quantile_axes(a, qn_divide(q, qn_scalar(a.context, 100)), axes, method));
}

qn_array qn_nanpercentile(qn_array a, double q)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_nanquantile(a, q / 100));
}

qn_array qn_nanpercentile_axes(qn_array a, qn_array q, qn_axes axes, qn_quantile_method method)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call,
                  qn_nanquantile_axes(a, qn_divide(q, qn_scalar(a.context, 100)), axes, method));
}
