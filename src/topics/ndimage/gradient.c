/* The gradient rule of correlate1d, which is that of padding and a weighted sum of slices. */
#include "gradient/rules.h"
#include "topics/ndimage/lines.h"

#include <quern/rearrange.h>

static qn_array padded(qn_array a, const qi_line_filter *filter)
{
    int64_t widths[2 * QN_MAX_RANK] = {0};
    int64_t *pair = widths + 2 * (size_t)filter->axis;
    pair[0] = filter->before;
    pair[1] = filter->taps - 1 - filter->before;
    size_t count = 2 * (size_t)qn_ndim(a);
    switch (filter->mode) {
    case QN_EXTEND_REFLECT:
        return qn_pad(a, widths, count, QN_PAD_SYMMETRIC);
    case QN_EXTEND_MIRROR:
        return qn_pad(a, widths, count, QN_PAD_REFLECT);
    case QN_EXTEND_NEAREST:
        return qn_pad(a, widths, count, QN_PAD_EDGE);
    case QN_EXTEND_WRAP:
        return qn_pad(a, widths, count, QN_PAD_WRAP);
    default:
        return qn_pad_constant(a, widths, count, qn_scalar(a.context, filter->cval));
    }
}

static qn_array by_slices(const void *parameters, const qn_array *inputs)
{
    const qi_line_filter *filter = parameters;
    qn_array line = padded(inputs[0], filter), total = qi_nothing(line.context);
    int64_t length = qn_dim(inputs[0], filter->axis);
    for (int i = 0; i < filter->taps; i++) {
        qn_array part = qn_slice(line, filter->axis, i, i + length, 1);
        total = qn_add(total, qn_multiply(part, qn_index(inputs[1], 0, i)));
    }
    return total;
}

void qi_correlate_lines_vjp(qn_context *ctx, const qi_vjp *call)
{
    qi_vjp_through(ctx, call, by_slices);
}
