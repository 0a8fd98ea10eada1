/* Rolls and pads arrays, by shifting them along an axis and bringing back what leaves it. */
#include "graph/apply.h"
#include "topics/index/places.h"

#include <quern/elementwise.h>
#include <quern/rearrange.h>
#include <quern/reduce.h>
#include <quern/sequence.h>
#include <quern/sort.h>
#include <quern/view.h>
#include <stdlib.h>

static qn_array shifted(qn_array a, qi_shift shift, int64_t length)
{
    return qi_wrap(a.context, qi_node_shift(qi_read(a.context, a), shift, length));
}

static qn_array rolled(qn_array a, int64_t shift, int axis)
{
    if (!qi_array_get(a.context, a) || !qi_check_axis(a.context, &axis, qn_ndim(a)) ||
        qn_size(a) == 0)
        return qn_copy(a);
    int64_t length = qn_dim(a, axis);
    shift %= length;
    /* The shorter way round keeps a stencil's reach small. */
    if (2 * llabs(shift) > length)
        shift -= shift < 0 ? -length : length;
    return shifted(a, (qi_shift){shift, axis, QI_WRAPPED}, length);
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

/* Pads that go round the axis more than once read it at computed indices. */
static qn_array padded_far(qn_array a, int axis, int64_t before, int64_t count, qn_pad_mode mode)
{
    qn_context *ctx = a.context;
    int64_t length = qn_dim(a, axis);
    bool repeats_edge = mode == QN_PAD_SYMMETRIC;
    int64_t period = mode == QN_PAD_WRAP ? length : repeats_edge ? 2 * length : 2 * length - 2;
    qn_array index =
        qn_subtract(qi_counting(ctx, count, count + 2 * length), qn_scalar_int(ctx, before));
    index = qn_remainder(index, qn_scalar_int(ctx, period));
    if (mode != QN_PAD_WRAP)
        index = qn_minimum(index, qn_subtract(qn_scalar_int(ctx, period - repeats_edge), index));
    return qi_take_trusted(a, index, axis);
}

static qn_array padded_axis(qn_array a, int axis, const int64_t widths[2], qn_pad_mode mode)
{
    int64_t length = qn_dim(a, axis), count = widths[0] + length + widths[1];
    qi_op_id boundary = mode == QN_PAD_WRAP        ? QI_WRAPPED
                        : mode == QN_PAD_SYMMETRIC ? QI_MIRRORED
                                                   : QI_REFLECTED;
    if (mode == QN_PAD_ZERO || mode == QN_PAD_EDGE || length == 1)
        boundary = mode == QN_PAD_ZERO ? QI_MASKED : QI_CLAMPED;
    else if (qi_max(widths[0], widths[1]) >= length)
        return padded_far(a, axis, widths[0], count, mode);
    return shifted(a, (qi_shift){widths[0], axis, boundary}, count);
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

/* The borders that are computed from the elements, and not copies of them. */
typedef struct border {
    qn_pad_mode mode;
    qn_array ends;          /* of ramps: a pair for each axis */
    const int64_t *lengths; /* of statistics, in the order of the widths; NULL for whole axes */
} border;

static qn_array statistic(qn_array a, int axis, qn_pad_mode mode)
{
    const qn_axes axes = qn_keepdims(QN_AXES(axis));
    if (mode == QN_PAD_MAXIMUM || mode == QN_PAD_MINIMUM)
        return (mode == QN_PAD_MAXIMUM ? qn_max_axes : qn_min_axes)(a, axes);
    qn_array middle = (mode == QN_PAD_MEAN ? qn_mean_axes : qn_median_axes)(a, axes);
    return qi_is_integer(qn_dtype_of(a)) ? qn_rint(middle) : middle;
}

/* From `end` towards the slice `edge`, which it does not reach. */
static qn_array ramp(qn_array end, qn_array edge, int axis, int64_t width)
{
    qn_array values =
        qn_linspace_between(end, qn_index(edge, axis, 0), width, QN_SEQUENCE_OPEN, NULL);
    values = qn_moveaxis(values, 0, axis);
    return qi_is_integer(qn_dtype_of(edge)) ? qn_floor(values) : values;
}

/* What goes before the axis, or after it, from the `length` elements next to that side. */
static qn_array border_of(qn_array a, const border *b, int axis, bool is_after, int64_t width,
                          int64_t length)
{
    qn_shape shape = qn_shape_of(a);
    int64_t start = is_after ? shape.dims[axis] - length : 0;
    qn_array values = qn_slice(a, axis, start, start + length, 1);
    if (b->mode == QN_PAD_LINEAR_RAMP) {
        values = ramp(qn_index(qn_index(b->ends, 0, axis), 0, is_after), values, axis, width);
        values = is_after ? qn_flip_axes(values, QN_AXES(axis)) : values;
    } else {
        values = statistic(values, axis, b->mode);
    }
    shape.dims[axis] = width;
    return qn_broadcast_to(qn_astype(values, qn_dtype_of(a)), shape);
}

/* As in NumPy, a corner comes from the borders of the earlier axes. */
static qn_array bordered(qn_array a, const int64_t *given, size_t count, border b)
{
    qn_context *ctx = a.context;
    qn_shape shape = qn_shape_of(a);
    int64_t widths[QN_MAX_RANK][2] = {{0}};
    if (ctx->status || !read_widths(ctx, given, count, &shape, widths))
        return qi_no_array(ctx);
    if (qn_size(a) == 0)
        return qn_pad(a, given, count, QN_PAD_EDGE);
    if (b.mode == QN_PAD_LINEAR_RAMP)
        b.ends = qn_broadcast_to(b.ends, QN_SHAPE(shape.rank, 2));
    for (int axis = 0; axis < shape.rank && !ctx->status; axis++) {
        qn_array parts[3];
        size_t part_count = 0;
        for (int side = 0; side < 2; side++) {
            int64_t length = b.mode == QN_PAD_LINEAR_RAMP ? 1 : qn_dim(a, axis);
            if (b.lengths)
                length = qi_min(length, b.lengths[(size_t)(2 * axis + side) % count]);
            if (length < 1)
                qi_raise(ctx, QN_ERROR_ARGUMENT, "a statistic cannot be over %lld elements",
                         (long long)length);
            if (side == 1)
                parts[part_count++] = a;
            if (widths[axis][side] > 0)
                parts[part_count++] = border_of(a, &b, axis, side, widths[axis][side], length);
        }
        a = qn_concatenate(parts, part_count, axis);
    }
    return qn_copy(a);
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

    qn_array inside = qi_no_array(ctx);
    for (int axis = 0; axis < old.rank; axis++) {
        if (shape.dims[axis] == old.dims[axis])
            continue;
        a = padded_axis(a, axis, widths[axis], mode);
        if (!value)
            continue;
        qn_array within =
            qi_wrap(ctx, qi_node_within(&shape, axis, widths[axis][0], old.dims[axis]));
        inside = inside.generation ? qn_logical_and(inside, within) : within;
    }
    return value ? qn_where(inside, a, filling) : a;
}

qn_array qn_pad(qn_array a, const int64_t *widths, size_t count, qn_pad_mode mode)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if ((unsigned)mode > QN_PAD_MINIMUM)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%d is no qn_pad_mode", (int)mode);
    qn_array zero = qn_scalar_int(ctx, 0);
    if (mode > QN_PAD_WRAP)
        return qi_end(&call, bordered(a, widths, count, (border){mode, zero}));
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

qn_array qn_pad_ramp(qn_array a, const int64_t *widths, size_t count, qn_array ends)
{
    qn_context *ctx = qi_either_context(a, ends);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, ends))
        return qi_no_array(ctx);
    return qi_end(&call, bordered(a, widths, count, (border){QN_PAD_LINEAR_RAMP, ends}));
}

qn_array qn_pad_statistic(qn_array a, const int64_t *widths, size_t count, qn_pad_mode mode,
                          const int64_t *lengths)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (mode < QN_PAD_MAXIMUM || mode > QN_PAD_MINIMUM)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "lengths are for the modes maximum, mean, median and minimum");
    return qi_end(&call, bordered(a, widths, count, (border){mode, .lengths = lengths}));
}
