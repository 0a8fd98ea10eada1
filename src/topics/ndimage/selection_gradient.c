/* The gradient rules of the minimum, maximum and median filters. Their kernels do not keep the
 * place of the element that they pick, so the rules find it again by its value. */
#include "topics/ndimage/selection_gradient.h"

#include "gradient/rules.h"
#include "topics/ndimage/lines.h"
#include "topics/ndimage/selection.h"

#include <quern/elementwise.h>
#include <quern/rearrange.h>
#include <quern/view.h>

/* A window without its axes of length 1. */
typedef struct window {
    qn_shape lengths;
    qn_axes axes;
    qn_array footprint; /* in the shape `lengths`; not set for a box */
} window;

/* For each element of `centres`, the sum of `weights` over those elements of its window in `a` that
 * equal it. `weights` has the shape of `a`, or is a number. */
static qn_array sum_where_equal(qn_array a, qn_array weights, qn_array centres, const window *w)
{
    qn_axes within = {w->axes.count};
    for (int i = 0; i < within.count; i++) {
        within.axis[i] = -1 - i;
        centres = qn_expand_dims(centres, -1);
    }
    weights = qn_broadcast_to(weights, qn_shape_of(a));
    weights = qn_sliding_window_view_axes(weights, w->lengths, w->axes);
    a = qn_sliding_window_view_axes(a, w->lengths, w->axes);
    if (qi_is_set(w->footprint))
        weights = qn_where(w->footprint, weights, qn_scalar_int(a.context, 0));
    return qn_sum_axes(QN_EXPR("where((a == centres) | (isnan(a) & isnan(centres)), weights, 0)", a,
                               centres, weights),
                       within);
}

/* The gradient for `a`, where `picked` has an element from each window that lies inside it.
 * Elements that tie share equally. Each element gathers from its windows, so no atomics are needed.
 */
static qn_array to_picked_elements(qn_array a, qn_array picked, qn_array cotangent, const window *w)
{
    qn_array one = qn_astype(qn_scalar(a.context, 1), qn_dtype_of(a));
    qn_array ties = sum_where_equal(a, one, picked, w);
    qn_array shares = QN_EXPR("cotangent / maximum(ties, 1)", cotangent, ties);
    int64_t widths[2 * QN_MAX_RANK] = {0};
    for (int i = 0; i < w->axes.count; i++) {
        int64_t *pair = widths + 2 * (size_t)w->axes.axis[i];
        pair[0] = pair[1] = w->lengths.dims[i] - 1;
    }
    /* Seen from an element, its windows lie in the opposite order. */
    window turned = *w;
    if (qi_is_set(w->footprint))
        turned.footprint = qn_flip(w->footprint);
    return sum_where_equal(qi_extend(picked, widths, QN_EXTEND_CONSTANT, 0),
                           qi_extend(shares, widths, QN_EXTEND_CONSTANT, 0), a, &turned);
}

void qi_select_in_windows_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    const int64_t *lengths = ((const qi_window_selection *)call->parameters)->window;
    window w = {{0}};
    for (int axis = 0; axis < qn_ndim(call->inputs[0]); axis++) {
        if (lengths[axis] > 1) {
            w.lengths.dims[w.lengths.rank++] = lengths[axis];
            w.axes.axis[w.axes.count++] = axis;
        }
    }
    if (call->input_count > 1)
        w.footprint = qn_reshape(call->inputs[1], w.lengths);
    call->gradients[0] =
        to_picked_elements(call->inputs[0], call->outputs[0], call->cotangents[0], &w);
}

static qn_array extended_lines(const void *parameters, const qn_array *inputs)
{
    const qi_line_filter *filter = parameters;
    int64_t widths[2 * QN_MAX_RANK] = {0};
    int64_t *pair = widths + 2 * (size_t)filter->axis;
    pair[0] = filter->before;
    pair[1] = filter->taps - 1 - filter->before;
    return qi_extend(inputs[0], widths, (qn_extend_mode)filter->mode, filter->cval);
}

void qi_extreme_of_lines_vjp(qn_context *ctx, const qi_vjp *call)
{
    const qi_line_filter *filter = call->parameters;
    if (qn_size(call->inputs[0]) == 0) {
        call->gradients[0] = qi_nothing(ctx);
        return;
    }
    const window w = {QN_SHAPE(filter->taps), QN_AXES(filter->axis)};
    qn_array cotangent = to_picked_elements(extended_lines(filter, call->inputs), call->outputs[0],
                                            call->cotangents[0], &w);
    qi_vjp of_extension = *call;
    of_extension.cotangents = &cotangent;
    qi_vjp_through(ctx, &of_extension, extended_lines);
}
