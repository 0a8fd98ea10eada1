/* Rolls and pads arrays, by reading them at indices that leave an axis and come back. */
#include "array/elementwise.h"
#include "topics/index/places.h"

#include <quern/elementwise.h>
#include <quern/rearrange.h>
#include <quern/view.h>

/* -before, -before + 1, ..., with room for arithmetic on a period of twice the length. */
static qn_array steps_from(qn_context *ctx, int64_t before, int64_t count, int64_t length)
{
    return qn_subtract(qi_counting(ctx, count, qi_max(count, before) + 2 * length),
                       qn_scalar_int(ctx, before));
}

/* Indices that are at most `reach` outside the period need no division. */
static qn_array wrapped(qn_array index, int64_t period, int64_t reach)
{
    static const qi_op ONE_TURN = {"one_turn", 2,
                                   .integer = "$0 < ($V)0 ? $0 + $1 : $0 < $1 ? $0 : $0 - $1"};
    const qn_array operands[] = {index, qn_scalar_int(index.context, period)};
    return qi_elementwise(NULL, reach > period ? &qi_ops[QI_REMAINDER] : &ONE_TURN, operands);
}

static qn_array rolled(qn_array a, int64_t shift, int axis)
{
    if (!qi_array_get(a.context, a) || !qi_check_axis(a.context, &axis, qn_ndim(a)) ||
        qn_size(a) == 0)
        return qn_copy(a);
    int64_t length = qn_dim(a, axis);
    shift %= length;
    return qi_take_turned(a, shift < 0 ? shift + length : shift, axis);
}

qn_array qn_roll(qn_array a, int64_t shift)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_reshape(rolled(qn_ravel(a), shift, 0), qn_shape_of(a)));
}

qn_array qn_roll_axis(qn_array a, int64_t shift, int axis)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, rolled(a, shift, axis));
}

/* Where along an axis of this length a padded index finds its element. */
static qn_array source_of(qn_array index, int64_t length, int64_t reach, qn_pad_mode mode)
{
    qn_context *ctx = index.context;
    if (reach == 0)
        return index;
    if (mode == QN_PAD_ZERO || mode == QN_PAD_EDGE || length == 1)
        return qn_clip(index, qi_literal(ctx, qi_scalar_int(0)), qn_scalar_int(ctx, length - 1));
    if (mode == QN_PAD_WRAP)
        return wrapped(index, length, reach);
    bool repeats_edge = mode == QN_PAD_SYMMETRIC;
    int64_t period = repeats_edge ? 2 * length : 2 * length - 2;
    index = wrapped(index, period, reach);
    return qn_minimum(index, qn_subtract(qn_scalar_int(ctx, period - repeats_edge), index));
}

static bool read_widths(qn_context *ctx, const int64_t *given, size_t count, qn_shape *shape,
                        int64_t widths[][2])
{
    if (!given || (count != 1 && count != 2 && count != 2 * (size_t)shape->rank))
        return qi_fail(ctx, QN_ERROR_SHAPE, "shape %s takes 1, 2 or %d widths, not %zu",
                       qi_shape_show(shape).text, 2 * shape->rank, given ? count : 0);
    for (int i = 0; i < 2 * shape->rank; i++) {
        int64_t width = widths[i / 2][i % 2] = given[(size_t)i % count];
        if (width < 0 || width > QI_MAX_SIZE)
            return qi_fail(ctx, QN_ERROR_ARGUMENT, "a width cannot be %lld", (long long)width);
        shape->dims[i / 2] += width;
    }
    qi_error error;
    return qi_shape_check(shape, &error) || qi_fail_with(ctx, &error);
}

/* `value` is NULL unless the mode is QN_PAD_ZERO, where it takes the place of zero. */
static qn_array padded(qn_array a, const int64_t *given, size_t count, qn_pad_mode mode,
                       const qn_array *value)
{
    qn_context *ctx = a.context;
    const qn_shape old = qn_shape_of(a);
    qn_shape shape = old;
    int64_t widths[QN_MAX_RANK][2] = {{0}};
    if (ctx->status || !read_widths(ctx, given, count, &shape, widths))
        return qi_no_array(ctx);
    qn_array filling = value ? qi_conformed(ctx, *value, qn_dtype_of(a), (qn_shape){0}) : a;
    if (qi_shape_equal(&shape, &old))
        return qn_copy(a);
    for (int axis = 0; !value && axis < old.rank; axis++)
        if (old.dims[axis] == 0 && shape.dims[axis] > 0)
            qi_raise(ctx, QN_ERROR_SHAPE, "axis %d is empty, so only a constant can pad it", axis);
    if (qn_size(a) == 0)
        return value ? qn_copy(qn_broadcast_to(filling, shape))
                     : qn_zeros(ctx, qn_dtype_of(a), shape);

    qn_array sources[QN_MAX_RANK], inside = qi_literal(ctx, qi_scalar_bool(true));
    for (int axis = 0; axis < old.rank; axis++) {
        int64_t reach = qi_max(widths[axis][0], widths[axis][1]);
        qn_array index = steps_from(ctx, widths[axis][0], shape.dims[axis], old.dims[axis]);
        for (int after = axis + 1; after < old.rank; after++)
            index = qn_expand_dims(index, -1);
        sources[axis] = source_of(index, old.dims[axis], reach, mode);
        if (value && reach > 0)
            inside = qn_logical_and(inside, qn_equal(sources[axis], index));
    }
    qn_array result = qi_pick(a, (qi_picking){sources, (size_t)old.rank, 0, QI_INDEX_TRUSTED});
    return value ? qn_where(inside, result, filling) : result;
}

qn_array qn_pad(qn_array a, const int64_t *widths, size_t count, qn_pad_mode mode)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if ((unsigned)mode > QN_PAD_WRAP)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%d is no qn_pad_mode", (int)mode);
    qn_array zero = qn_scalar_int(ctx, 0);
    return qi_end(&call, padded(a, widths, count, mode, mode == QN_PAD_ZERO ? &zero : NULL));
}

qn_array qn_pad_constant(qn_array a, const int64_t *widths, size_t count, qn_array value)
{
    qn_context *ctx = qi_either_context(a, value);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, value))
        return qi_no_array(ctx);
    return qi_end(&call, padded(a, widths, count, QN_PAD_ZERO, &value));
}
