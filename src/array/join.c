/* Joins arrays along an axis. */
#include "array/join.h"

#include "array/primitive.h"
#include "graph/apply.h"
#include "graph/promote.h"
#include "schedule/survey.h"

#include <quern/view.h>
#include <stdlib.h>

enum { MOST_SELECTED = 6 };

/* A selection computes every part for each element, so it suits only a few cheap ones. */
static bool suits_selection(qn_context *ctx, qi_node *const *parts, int count)
{
    uint64_t stamp = ++ctx->stamp;
    bool suits = count <= MOST_SELECTED && ctx->device.tuning.fusion;
    for (int i = 0; suits && i < count; i++) {
        qi_survey(parts[i], stamp);
        suits = parts[i]->visit.cost < QI_COSTLY && !parts[i]->visit.has_anchors;
    }
    return suits;
}

/* Each part is stretched to the whole shape and chosen where it belongs, which fuses like any other
 * elementwise work. */
static qi_node *selected(qi_node *const *parts, const qi_join *join, const qn_shape *shape)
{
    qi_node *whole = NULL;
    int64_t start = 0;
    for (int i = 0; i < join->count; i++) {
        int64_t length = parts[i]->layout.shape.dims[join->axis];
        qi_node *part =
            qi_node_shift(qi_node_retain(parts[i]), (qi_shift){start, join->axis, QI_MASKED},
                          shape->dims[join->axis]);
        whole = i == 0 ? part
                       : qi_node_op(&qi_ops[QI_WHERE], parts[i]->dtype, shape,
                                    (qi_node *[]){qi_node_within(shape, join->axis, start, length),
                                                  part, whole});
        start += length;
    }
    return whole;
}

/* Each part's own kernel writes it into place. */
static qi_node *written(qn_context *ctx, qi_node *const *parts, const qi_join *join,
                        const qn_shape *shape)
{
    qn_dtype dtype = parts[0]->dtype;
    qi_buffer *buffer = qi_buffer_for(ctx, dtype, qi_shape_size(shape));
    qi_layout place;
    qi_layout_dense(&place, shape);
    for (int i = 0; i < join->count && !ctx->status; i++) {
        place.shape = parts[i]->layout.shape;
        qi_evaluate_into(ctx, parts[i], buffer, &place);
        place.offset += place.shape.dims[join->axis] * place.strides[join->axis];
    }
    return qi_node_data(dtype, shape, (qi_counted *)buffer);
}

static void join_parts(qn_context *ctx, const void *parameters, const qn_array *inputs,
                       qn_array *outputs)
{
    const qi_join *join = parameters;
    qi_node **parts = qi_scope_own(ctx, calloc((size_t)join->count, sizeof(qi_node *)));
    qn_shape shape = qn_shape_of(inputs[0]);
    for (int i = 0; parts && i < join->count; i++) {
        parts[i] = qi_read(ctx, inputs[i]);
        qn_free(inputs[i]);
    }
    if (parts && !ctx->status) {
        for (int i = 1; i < join->count; i++)
            shape.dims[join->axis] += parts[i]->layout.shape.dims[join->axis];
        *outputs = qi_wrap_as_it_is(ctx, suits_selection(ctx, parts, join->count)
                                             ? selected(parts, join, &shape)
                                             : written(ctx, parts, join, &shape));
    }
    for (int i = 0; parts && i < join->count; i++)
        qi_node_release(parts[i]);
}

static void join_vjp(qn_context *ctx, const qi_vjp *call)
{
    const qi_join *join = call->parameters;
    int64_t start = 0;
    for (int i = 0; i < join->count && !ctx->status; i++) {
        int64_t stop = start + qn_dim(call->inputs[i], join->axis);
        call->gradients[i] = qn_slice(call->cotangents[0], join->axis, start, stop, 1);
        start = stop;
    }
}

const qi_primitive qi_join_primitive = {"concatenate", QI_FUSION_OPAQUE, join_parts,
                                        .vjp = join_vjp};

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
    qn_array *parts = qi_scope_own(ctx, calloc(count, sizeof *parts)), result;
    int used = 0;
    for (size_t i = 0; parts && i < count; i++)
        if (qn_size(arrays[i]) > 0)
            parts[used++] = qi_wrap(ctx, qi_node_cast(qi_read(ctx, arrays[i]), dtype));
    if (used < 2)
        return used ? parts[0] : qn_zeros(ctx, dtype, shape);
    const qi_join join = {axis, used};
    qi_apply_primitive(ctx, &qi_join_primitive, &join, sizeof join, parts, used,
                       &(qi_spec){dtype, shape}, &result, 1);
    return result;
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
