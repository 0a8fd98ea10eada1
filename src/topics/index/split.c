/* Splits an array into views along an axis. */
#include "array/array.h"

#include <quern/view.h>

typedef enum splitting { INTO_SLICES, EQUALLY, NEARLY_EQUALLY, AT_BOUNDS } splitting;

static void check_count(qn_context *ctx, splitting way, int64_t length, const int64_t *bounds,
                        size_t count)
{
    if (way == INTO_SLICES && (uint64_t)length != count)
        qi_raise(ctx, QN_ERROR_SHAPE, "the axis has %lld slices, and there is room for %zu",
                 (long long)length, count);
    else if (way != INTO_SLICES && count == 0)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "there must be at least one part");
    else if (way == EQUALLY && (uint64_t)length % count != 0)
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "an axis of length %lld has no %zu equal parts; array_split allows unequal ones",
                 (long long)length, count);
    else if (way == AT_BOUNDS && count > 1 && !bounds)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "`bounds` is NULL");
}

/* Where part `number` of `count` starts. Without bounds, the parts are nearly equal. */
static int64_t start_of(int64_t number, int64_t count, int64_t length, const int64_t *bounds)
{
    if (!bounds)
        return number * (length / count) + qi_min(number, length % count);
    if (number == count)
        return length;
    return number ? qi_max(bounds[number - 1], -length) : 0;
}

static qn_status split(const char *operation, qn_array a, int axis, splitting way,
                       const int64_t *bounds, qn_array *parts, size_t count)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_end_list(ctx, NULL, parts, count);
    int64_t length = qn_dim(a, axis), total = (int64_t)count;
    check_count(ctx, way, length, bounds, count);
    if (count && !parts)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the list for the results is NULL");
    for (int64_t i = 0; parts && i < total && !ctx->status; i++) {
        if (way == INTO_SLICES)
            parts[i] = qn_index(a, axis, i);
        else
            parts[i] = qn_slice(a, axis, start_of(i, total, length, bounds),
                                start_of(i + 1, total, length, bounds), 1);
    }
    return qi_end_list(ctx, &call, parts, count);
}

qn_status qn_unstack(qn_array a, int axis, qn_array *slices, size_t count)
{
    return split(__func__, a, axis, INTO_SLICES, NULL, slices, count);
}

qn_status qn_split_equally(qn_array a, int axis, qn_array *parts, size_t count)
{
    return split(__func__, a, axis, EQUALLY, NULL, parts, count);
}

qn_status qn_array_split(qn_array a, int axis, qn_array *parts, size_t count)
{
    return split(__func__, a, axis, NEARLY_EQUALLY, NULL, parts, count);
}

qn_status qn_split_between(qn_array a, int axis, const int64_t *bounds, qn_array *parts,
                           size_t count)
{
    return split(__func__, a, axis, AT_BOUNDS, bounds, parts, count);
}

qn_status qn_vsplit(qn_array a, qn_array *parts, size_t count)
{
    return split(__func__, a, 0, EQUALLY, NULL, parts, count);
}

qn_status qn_hsplit(qn_array a, qn_array *parts, size_t count)
{
    const qi_array *array = qi_array_enter(__func__, a);
    return split(__func__, a, array && array->layout.shape.rank > 1, EQUALLY, NULL, parts, count);
}

qn_status qn_dsplit(qn_array a, qn_array *parts, size_t count)
{
    return split(__func__, a, 2, EQUALLY, NULL, parts, count);
}
