/* The view of all of an array's windows. */
#include "topics/ndimage/common.h"

#include <quern/view.h>

static bool add_window_axis(qn_context *ctx, qi_layout *layout, int axis, int64_t length)
{
    qn_shape *shape = &layout->shape;
    if (length < 0 || length > shape->dims[axis])
        return qi_fail(ctx, QN_ERROR_SHAPE, "a window of %lld does not fit axis %d, of length %lld",
                       (long long)length, axis, (long long)shape->dims[axis]);
    if (shape->rank == QN_MAX_RANK)
        return qi_fail(ctx, QN_ERROR_LIMIT, "the view would have more than %d axes", QN_MAX_RANK);
    shape->dims[axis] -= length - 1;
    layout->strides[shape->rank] = layout->strides[axis];
    shape->dims[shape->rank++] = length;
    return true;
}

static qn_array windows_of(const char *operation, qn_array a, qn_shape window, qn_axes axes)
{
    qn_context *ctx = a.context;
    const qi_array *array = qi_array_enter(operation, a);
    int list[QN_MAX_RANK];
    int count = array ? qi_list_axes(ctx, &axes, array->layout.shape.rank, true, list) : -1;
    if (count < 0)
        return qi_no_array(ctx);
    if (window.rank != count) {
        qi_raise(ctx, QN_ERROR_SHAPE, "the window needs a length for each of %d axes, but has %d",
                 count, (int)window.rank);
        return qi_no_array(ctx);
    }
    qi_array view = *array;
    view.read_only = true;
    for (int i = 0; i < count; i++)
        if (!add_window_axis(ctx, &view.layout, list[i], window.dims[i]))
            return qi_no_array(ctx);
    qi_error error;
    if (qi_shape_check(&view.layout.shape, &error))
        return qi_wrap_view(ctx, &view);
    qi_raise(ctx, error.status, "%s", error.message);
    return qi_no_array(ctx);
}

qn_array qn_sliding_window_view(qn_array a, qn_shape window)
{
    return windows_of(__func__, a, window, qn_every_axis());
}

qn_array qn_sliding_window_view_axes(qn_array a, qn_shape window, qn_axes axes)
{
    return windows_of(__func__, a, window, axes);
}
