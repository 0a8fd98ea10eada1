/* Views: new layouts over the same storage. */
#include "array/array.h"
#include "array/sparse_hooks.h"

#include <quern/view.h>

/* Starts a view as a copy of the array. */
static bool begin_view(const char *operation, qn_array a, qi_array *view)
{
    const qi_array *array = qi_array_enter(operation, a);
    if (array)
        *view = *array;
    return array != NULL;
}

/* The same for a new order of axes, which a sparse matrix takes too. */
static bool begin_permuted(const char *operation, qn_array a, qi_array *view)
{
    const qi_array *array = qi_enter(a.context, operation) ? qi_array_get_any(a.context, a) : NULL;
    if (array)
        *view = *array;
    return array != NULL;
}

static int64_t clamp_bound(int64_t bound, int64_t length, bool backwards)
{
    if (bound < 0)
        return qi_max(bound + length, backwards ? -1 : 0);
    return qi_min(bound, backwards ? length - 1 : length);
}

bool qn_shares_storage(qn_array a, qn_array b)
{
    qn_context *ctx = qi_either_context(a, b);
    const qi_array *first = qi_enter(ctx, __func__) ? qi_array_get_as_it_is(ctx, a) : NULL;
    const qi_array *second = first ? qi_array_get_as_it_is(ctx, b) : NULL;
    return second && first->storage == second->storage;
}

bool qn_is_contiguous(qn_array a)
{
    const qi_array *array =
        qi_enter(a.context, __func__) ? qi_array_get_as_it_is(a.context, a) : NULL;
    return array && !array->storage->sparse && qi_layout_is_dense(&array->layout);
}

qn_array qn_slice(qn_array a, int axis, int64_t start, int64_t stop, int64_t step)
{
    if (qi_sparse_hooks_of(a) && qi_enter(a.context, __func__))
        return qi_sparse_hooks_of(a)->slice(a, axis, start, stop, step);
    qi_array view;
    if (!begin_view(__func__, a, &view) ||
        !qi_check_axis(a.context, &axis, view.layout.shape.rank) ||
        (step == 0 && !qi_fail(a.context, QN_ERROR_ARGUMENT, "a slice's step cannot be 0")))
        return qi_no_array(a.context);
    int64_t length = view.layout.shape.dims[axis];
    step = step == QN_NONE ? 1 : step;
    bool backwards = step < 0;
    start = start == QN_NONE ? (backwards ? length - 1 : 0) : clamp_bound(start, length, backwards);
    stop = stop == QN_NONE ? (backwards ? -1 : length) : clamp_bound(stop, length, backwards);
    int64_t span = backwards ? start - stop : stop - start;
    int64_t count = span > 0 ? qi_divide_up(span, backwards ? -step : step) : 0;
    view.layout.shape.dims[axis] = count;
    view.layout.offset += count ? start * view.layout.strides[axis] : 0;
    view.layout.strides[axis] *= count > 1 ? step : 1;
    return qi_wrap_view(a.context, &view);
}

qn_array qn_index(qn_array a, int axis, int64_t index)
{
    if (qi_sparse_hooks_of(a) && qi_enter(a.context, __func__))
        return qi_sparse_hooks_of(a)->index(a, axis, index);
    qi_array view;
    if (!begin_view(__func__, a, &view) || !qi_check_axis(a.context, &axis, view.layout.shape.rank))
        return qi_no_array(a.context);
    int64_t length = view.layout.shape.dims[axis];
    if (index < -length || index >= length) {
        qi_raise(a.context, QN_ERROR_INDEX, "index %lld is out of range for an axis of length %lld",
                 (long long)index, (long long)length);
        return qi_no_array(a.context);
    }
    view.layout.offset += (index < 0 ? index + length : index) * view.layout.strides[axis];
    qi_layout_remove_axis(&view.layout, axis);
    return qi_wrap_view(a.context, &view);
}

/* Works out a length of -1. */
static bool complete_shape(qn_context *ctx, const qn_shape *old, qn_shape *shape)
{
    const qn_shape asked = *shape;
    int unknown = -1;
    for (int axis = 0; shape->rank <= QN_MAX_RANK && axis < shape->rank; axis++) {
        if (shape->dims[axis] < -1 || (shape->dims[axis] == -1 && unknown >= 0))
            return qi_fail(ctx, QN_ERROR_SHAPE,
                           "only one length can be left unknown, as -1, and no other can be "
                           "negative, but the shape is %s",
                           qi_shape_show(&asked).text);
        unknown = shape->dims[axis] == -1 ? axis : unknown;
    }
    if (unknown >= 0)
        shape->dims[unknown] = 1;
    qi_error error;
    if (!qi_shape_check(shape, &error))
        return qi_fail_with(ctx, &error);
    int64_t size = qi_shape_size(old), known = qi_shape_size(shape);
    if (unknown >= 0 && known > 0)
        shape->dims[unknown] = size / known;
    return (qi_shape_size(shape) == size && (unknown < 0 || known > 0)) ||
           qi_fail(ctx, QN_ERROR_SHAPE, "the %lld elements of shape %s do not fit shape %s",
                   (long long)size, qi_shape_show(old).text, qi_shape_show(&asked).text);
}

static qn_array reshape(const char *operation, qn_array a, qn_shape shape)
{
    qi_array view;
    if (!begin_view(operation, a, &view) || !complete_shape(a.context, &view.layout.shape, &shape))
        return qi_no_array(a.context);
    if (qi_layout_reshape(&view.layout, &shape))
        return qi_wrap_view(a.context, &view);
    return qi_wrap(a.context, qi_node_reshape(qi_read(a.context, a), &shape));
}

qn_array qn_reshape(qn_array a, qn_shape shape)
{
    return reshape(__func__, a, shape);
}

qn_array qn_ravel(qn_array a)
{
    return reshape(__func__, a, QN_SHAPE(-1));
}

/* Axis i of the result is axis order[i] of the view. */
static qn_array permute(qn_context *ctx, qi_array *view, const int *order)
{
    const qi_layout old = view->layout;
    for (int axis = 0; axis < old.shape.rank; axis++) {
        view->layout.shape.dims[axis] = old.shape.dims[order[axis]];
        view->layout.strides[axis] = old.strides[order[axis]];
    }
    return qi_wrap_view(ctx, view);
}

static qn_array transpose(const char *operation, qn_array a, qn_axes axes)
{
    qi_array view;
    uint32_t mask;
    if (!begin_permuted(operation, a, &view) ||
        !qi_check_axes(a.context, &axes, view.layout.shape.rank, &mask))
        return qi_no_array(a.context);
    int rank = view.layout.shape.rank, order[QN_MAX_RANK] = {0};
    if (__builtin_popcount(mask) != rank) {
        qi_raise(a.context, QN_ERROR_SHAPE, "%d axes were given, and the array has %d", axes.count,
                 rank);
        return qi_no_array(a.context);
    }
    for (int i = 0; i < rank; i++)
        order[i] = axes.count ? (axes.axis[i] + rank) % rank : rank - 1 - i;
    return permute(a.context, &view, order);
}

qn_array qn_transpose(qn_array a)
{
    return transpose(__func__, a, qn_every_axis());
}

qn_array qn_transpose_axes(qn_array a, qn_axes axes)
{
    return transpose(__func__, a, axes);
}

static bool begin_with_two_axes(const char *operation, qn_array a, qi_array *view, int *first,
                                int *second)
{
    return begin_permuted(operation, a, view) &&
           qi_check_axis(a.context, first, view->layout.shape.rank) &&
           qi_check_axis(a.context, second, view->layout.shape.rank);
}

qn_array qn_swapaxes(qn_array a, int first, int second)
{
    qi_array view;
    int order[QN_MAX_RANK];
    if (!begin_with_two_axes(__func__, a, &view, &first, &second))
        return qi_no_array(a.context);
    for (int i = 0; i < QN_MAX_RANK; i++)
        order[i] = i == first ? second : i == second ? first : i;
    return permute(a.context, &view, order);
}

qn_array qn_moveaxis(qn_array a, int source, int destination)
{
    qi_array view;
    int order[QN_MAX_RANK];
    if (!begin_with_two_axes(__func__, a, &view, &source, &destination))
        return qi_no_array(a.context);
    for (int i = 0; i < QN_MAX_RANK; i++) {
        int among_rest = i - (i > destination);
        order[i] = i == destination ? source : among_rest + (among_rest >= source);
    }
    return permute(a.context, &view, order);
}

qn_array qn_broadcast_to(qn_array a, qn_shape shape)
{
    qi_array view;
    qi_error error;
    if (!begin_view(__func__, a, &view))
        return qi_no_array(a.context);
    if (!qi_shape_check(&shape, &error))
        qi_raise(a.context, error.status, "%s", error.message);
    else if (!qi_layout_broadcast(&view.layout, &shape))
        qi_raise(a.context, QN_ERROR_SHAPE, "shape %s does not broadcast to %s",
                 qi_shape_show(&view.layout.shape).text, qi_shape_show(&shape).text);
    view.read_only = true;
    return a.context->status ? qi_no_array(a.context) : qi_wrap_view(a.context, &view);
}

static qn_array squeeze(const char *operation, qn_array a, qn_axes axes)
{
    qi_array view;
    uint32_t mask;
    if (!begin_view(operation, a, &view) ||
        !qi_check_axes(a.context, &axes, view.layout.shape.rank, &mask))
        return qi_no_array(a.context);
    for (int axis = view.layout.shape.rank - 1; axis >= 0; axis--) {
        if (!(mask >> axis & 1))
            continue;
        if (view.layout.shape.dims[axis] == 1)
            qi_layout_remove_axis(&view.layout, axis);
        else if (axes.count)
            qi_raise(a.context, QN_ERROR_SHAPE, "axis %d has length %lld, not 1", axis,
                     (long long)view.layout.shape.dims[axis]);
    }
    return a.context->status ? qi_no_array(a.context) : qi_wrap_view(a.context, &view);
}

qn_array qn_squeeze(qn_array a)
{
    return squeeze(__func__, a, qn_every_axis());
}

qn_array qn_squeeze_axes(qn_array a, qn_axes axes)
{
    return squeeze(__func__, a, axes);
}

qn_array qn_expand_dims(qn_array a, int axis)
{
    qi_array view;
    if (!begin_view(__func__, a, &view) ||
        !qi_check_axis(a.context, &axis, view.layout.shape.rank + 1))
        return qi_no_array(a.context);
    qi_layout *layout = &view.layout;
    if (layout->shape.rank == QN_MAX_RANK) {
        qi_raise(a.context, QN_ERROR_LIMIT, "an array has at most %d axes", QN_MAX_RANK);
        return qi_no_array(a.context);
    }
    for (int i = layout->shape.rank++; i > axis; i--) {
        layout->shape.dims[i] = layout->shape.dims[i - 1];
        layout->strides[i] = layout->strides[i - 1];
    }
    layout->shape.dims[axis] = 1;
    layout->strides[axis] = 0;
    return qi_wrap_view(a.context, &view);
}

static qn_array flip(const char *operation, qn_array a, qn_axes axes)
{
    qi_array view;
    uint32_t mask;
    if (!begin_view(operation, a, &view) ||
        !qi_check_axes(a.context, &axes, view.layout.shape.rank, &mask))
        return qi_no_array(a.context);
    for (int axis = 0; axis < view.layout.shape.rank; axis++) {
        if (mask >> axis & 1 && view.layout.shape.dims[axis] > 1) {
            view.layout.offset += (view.layout.shape.dims[axis] - 1) * view.layout.strides[axis];
            view.layout.strides[axis] *= -1;
        }
    }
    return qi_wrap_view(a.context, &view);
}

qn_array qn_flip(qn_array a)
{
    return flip(__func__, a, qn_every_axis());
}

qn_array qn_flip_axes(qn_array a, qn_axes axes)
{
    return flip(__func__, a, axes);
}

static qn_array diagonal(const char *operation, qn_array a, int64_t offset, int first, int second)
{
    qi_array view;
    if (!begin_with_two_axes(operation, a, &view, &first, &second) ||
        (first == second && !qi_fail(a.context, QN_ERROR_SHAPE, "both axes are axis %d", first)))
        return qi_no_array(a.context);
    if (view.storage->sparse)
        return view.storage->sparse->hooks->diagonal(a, first && offset != INT64_MIN ? -offset
                                                                                     : offset);
    qi_layout *layout = &view.layout;
    int64_t rows = layout->shape.dims[first], columns = layout->shape.dims[second];
    int64_t length =
        qi_max(0, offset < 0 ? qi_min(rows + offset, columns) : qi_min(rows, columns - offset));
    int64_t stride = layout->strides[first] + layout->strides[second];
    if (length)
        layout->offset +=
            offset < 0 ? -offset * layout->strides[first] : offset * layout->strides[second];
    qi_layout_remove_axis(layout, (int)qi_max(first, second));
    qi_layout_remove_axis(layout, (int)qi_min(first, second));
    layout->strides[layout->shape.rank] = stride;
    layout->shape.dims[layout->shape.rank++] = length;
    return qi_wrap_view(a.context, &view);
}

qn_array qn_diagonal(qn_array a)
{
    return diagonal(__func__, a, 0, 0, 1);
}

qn_array qn_diagonal_axes(qn_array a, int64_t offset, int first, int second)
{
    return diagonal(__func__, a, offset, first, second);
}

static qn_array part_of(const char *operation, qn_array a, qi_part part)
{
    qn_context *ctx = a.context;
    qi_array view;
    qi_scalar value;
    if (!begin_permuted(operation, a, &view))
        return qi_no_array(ctx);
    if (view.storage->sparse)
        return view.storage->sparse->hooks->elementwise(
            ctx, &qi_ops[part == QI_PART_REAL ? QI_REAL_PART : QI_IMAG_PART], &a);
    qn_dtype dtype = qi_array_dtype(&view);
    if (qi_weak_value(a, &value) && (qi_is_complex(dtype) || part == QI_PART_IMAG)) {
        value = qi_scalar_real(!qi_is_complex(dtype)  ? 0
                               : part == QI_PART_REAL ? value.real
                                                      : value.imag);
        return qi_wrap(ctx, qi_node_weak(qi_scalar_cast(value, qi_types[dtype].component), false));
    }
    if (qi_is_complex(dtype))
        view.part = part;
    if (qi_is_complex(dtype) || part == QI_PART_REAL)
        return qi_wrap_view(ctx, &view);
    qn_array zeros =
        qi_wrap(ctx, qi_node_scalar(qi_scalar_cast(qi_scalar_int(0), qi_fit(ctx, dtype)),
                                    &view.layout.shape));
    qi_array *array = qi_array_get(ctx, zeros);
    if (array)
        array->read_only = true;
    return zeros;
}

qn_array qn_real(qn_array a)
{
    return part_of(__func__, a, QI_PART_REAL);
}

qn_array qn_imag(qn_array a)
{
    return part_of(__func__, a, QI_PART_IMAG);
}
