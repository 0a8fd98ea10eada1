/* Copies of arrays: in another type, or joined together. */
#include "array/array.h"
#include "array/schedule.h"
#include "array/sparse_hooks.h"
#include "graph/promote.h"

#include <quern/view.h>
#include <stdlib.h>

qn_array qn_copy(qn_array a)
{
    if (!qi_enter(a.context, __func__))
        return qi_no_array(a.context);
    if (qi_sparse_hooks_of(a))
        return qi_own_handle(a); /* it cannot be written */
    return qi_wrap(a.context, qi_read_weak(a.context, a));
}

qn_array qn_astype(qn_array a, qn_dtype dtype)
{
    if (!qi_enter(a.context, __func__) || !qi_check_dtype(a.context, dtype))
        return qi_no_array(a.context);
    const qi_sparse_hooks *sparse = qi_sparse_hooks_of(a);
    if (sparse)
        return sparse->convert(a, dtype);
    return qi_wrap(a.context, qi_node_cast(qi_read_weak(a.context, a), dtype));
}

/* Widens `shape` along `axis` to take the array in. */
static bool extend(qn_context *ctx, qn_shape *shape, int axis, const qn_shape *part, size_t number)
{
    bool fits = part->rank == shape->rank;
    for (int i = 0; fits && i < shape->rank; i++)
        fits = i == axis || part->dims[i] == shape->dims[i];
    if (!fits)
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "array %zu has shape %s, which differs from %s along another axis than %d",
                       number, qi_shape_show(part).text, qi_shape_show(shape).text, axis);
    qi_error error;
    shape->dims[axis] += part->dims[axis];
    return qi_shape_check(shape, &error) || qi_fail_with(ctx, &error);
}

static qn_array concatenate(qn_context *ctx, const qn_array *arrays, size_t count, int axis)
{
    qn_shape shape = qn_shape_of(arrays[0]);
    qn_dtype dtype = qn_dtype_of(arrays[0]);
    if (ctx->status || !qi_check_axis(ctx, &axis, shape.rank))
        return qi_no_array(ctx);
    for (size_t i = 1; i < count; i++) {
        const qi_array *array = qi_array_get(ctx, arrays[i]);
        if (!array || !extend(ctx, &shape, axis, &array->layout.shape, i))
            return qi_no_array(ctx);
        dtype = qi_fit(ctx, qi_promote(dtype, qi_array_dtype(array)));
    }
    qi_buffer *buffer = qi_buffer_for(ctx, dtype, qi_shape_size(&shape));
    qi_layout place;
    qi_layout_dense(&place, &shape);
    for (size_t i = 0; i < count && !ctx->status; i++) {
        qi_node *part = qi_node_cast(qi_read(ctx, arrays[i]), dtype);
        if (part || qi_fail_memory(ctx)) {
            place.shape = part->layout.shape;
            qi_evaluate_into(ctx, part, buffer, &place);
            place.offset += place.shape.dims[axis] * place.strides[axis];
        }
        qi_node_release(part);
    }
    return qi_wrap_buffer(ctx, dtype, &shape, buffer);
}

static qn_array stack(qn_context *ctx, const qn_array *arrays, size_t count, int axis)
{
    qn_array *raised = qi_scope_own(ctx, calloc(count, sizeof *raised));
    qn_shape first = qn_shape_of(arrays[0]);
    for (size_t i = 0; i < count && !ctx->status; i++) {
        const qi_array *array = qi_array_get(ctx, arrays[i]);
        if (array && !qi_shape_equal(&array->layout.shape, &first))
            qi_raise(ctx, QN_ERROR_SHAPE, "array %zu has shape %s, and the first has %s", i,
                     qi_shape_show(&array->layout.shape).text, qi_shape_show(&first).text);
        raised[i] = qn_expand_dims(arrays[i], axis);
    }
    return ctx->status ? qi_no_array(ctx) : concatenate(ctx, raised, count, axis);
}

static qn_array join(const char *operation, const qn_array *arrays, size_t count, int axis,
                     bool new_axis)
{
    qn_context *ctx = NULL;
    for (size_t i = 0; arrays && i < count && !ctx; i++)
        ctx = arrays[i].context;
    qi_compound call;
    if (!ctx || !qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    if (!qi_array_get(ctx, arrays[0]))
        return qi_end(&call, qi_no_array(ctx));
    return qi_end(&call, (new_axis ? stack : concatenate)(ctx, arrays, count, axis));
}

qn_array qn_concatenate(const qn_array *arrays, size_t count, int axis)
{
    return join(__func__, arrays, count, axis, false);
}

qn_array qn_stack(const qn_array *arrays, size_t count, int axis)
{
    return join(__func__, arrays, count, axis, true);
}
