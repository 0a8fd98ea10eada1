/* Views that add, move and turn several axes, and that broadcast arrays against each other. */
#include "array/array.h"

#include <quern/view.h>

qn_array qn_moveaxis_axes(qn_array a, qn_axes sources, qn_axes destinations)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    int rank = qn_ndim(a);
    uint32_t moved = 0, taken = 0;
    sources.flags = destinations.flags = QN_AXES_LISTED;
    if (sources.count != destinations.count)
        qi_raise(ctx, QN_ERROR_SHAPE, "%d sources do not fit %d destinations", sources.count,
                 destinations.count);
    if (ctx->status || !qi_check_axes(ctx, &sources, rank, &moved) ||
        !qi_check_axes(ctx, &destinations, rank, &taken))
        return qi_end(&call, qi_no_array(ctx));
    qn_axes order = {rank, QN_AXES_LISTED};
    for (int i = 0; i < sources.count; i++)
        order.axis[(destinations.axis[i] + rank) % rank] = sources.axis[i];
    for (int axis = 0, next = 0; axis < rank; axis++) {
        if (taken >> axis & 1)
            continue;
        while (moved >> next & 1)
            next++;
        order.axis[axis] = next++;
    }
    return qi_end(&call, qn_transpose_axes(a, order));
}

qn_array qn_expand_dims_axes(qn_array a, qn_axes axes)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    uint32_t mask = 0;
    if (axes.count > QN_MAX_RANK - qn_ndim(a))
        qi_raise(ctx, QN_ERROR_LIMIT, "an array has at most %d axes", QN_MAX_RANK);
    else if (axes.count)
        qi_check_axes(ctx, &axes, qn_ndim(a) + axes.count, &mask);
    for (int axis = 0; axis < QN_MAX_RANK; axis++)
        a = mask >> axis & 1 ? qn_expand_dims(a, axis) : a;
    return qi_end(&call, mask ? a : qi_own_handle(a));
}

static qn_array at_least(const char *operation, qn_array a, int rank)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, operation))
        return qi_no_array(a.context);
    a = qi_own_handle(a);
    for (int has = qn_ndim(a); has < rank; has++)
        a = qn_expand_dims(a, has < 2 ? 0 : -1);
    return qi_end(&call, a);
}

qn_array qn_atleast_1d(qn_array a)
{
    return at_least(__func__, a, 1);
}

qn_array qn_atleast_2d(qn_array a)
{
    return at_least(__func__, a, 2);
}

qn_array qn_atleast_3d(qn_array a)
{
    return at_least(__func__, a, 3);
}

qn_array qn_rot90(qn_array a, int turns, int first, int second)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    uint32_t mask;
    const qn_axes plane = QN_AXES(first, second);
    qi_check_axes(a.context, &plane, qn_ndim(a), &mask);
    a = qi_own_handle(a);
    for (unsigned turn = 0; turn < (unsigned)turns % 4; turn++)
        a = qn_swapaxes(qn_flip_axes(a, QN_AXES(second)), first, second);
    return qi_end(&call, a);
}

static void widen(qn_context *ctx, qn_shape *joint, const qn_shape *shape)
{
    qi_error error;
    if (!qi_shape_check(shape, &error))
        qi_raise(ctx, error.status, "%s", error.message);
    else if (!qi_shape_broadcast(joint, shape))
        qi_raise(ctx, QN_ERROR_SHAPE, "shapes %s and %s do not broadcast",
                 qi_shape_show(joint).text, qi_shape_show(shape).text);
}

qn_shape qn_broadcast_shapes(qn_context *ctx, const qn_shape *shapes, size_t count)
{
    qn_shape joint = {0};
    if (qi_enter(ctx, __func__) && count && !shapes)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "`shapes` is NULL");
    for (size_t i = 0; shapes && i < count && !qi_status(ctx); i++)
        widen(ctx, &joint, &shapes[i]);
    return qi_status(ctx) ? (qn_shape){0} : joint;
}

qn_status qn_broadcast_arrays(const qn_array *arrays, size_t count, qn_array *results)
{
    qn_context *ctx = qi_first_context(arrays, count);
    qi_compound call;
    if (count == 0)
        return QN_OK;
    if (!qi_begin(&call, ctx, __func__))
        return qi_end_list(ctx, NULL, results, count);
    if (!results)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "`results` is NULL");
    qn_shape joint = {0};
    for (size_t i = 0; i < count && qi_array_get(ctx, arrays[i]); i++) {
        const qn_shape shape = qn_shape_of(arrays[i]);
        widen(ctx, &joint, &shape);
    }
    for (size_t i = 0; results && i < count; i++) {
        /* One that has the shape already stays writable. */
        const qn_shape shape = qn_shape_of(arrays[i]);
        results[i] = qi_shape_equal(&shape, &joint) ? qi_own_handle(arrays[i])
                                                    : qn_broadcast_to(arrays[i], joint);
    }
    return qi_end_list(ctx, &call, results, count);
}
