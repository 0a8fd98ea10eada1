/* SciPy's fftconvolve: a convolution over any axes, always by transforms. */
#include "array/array.h"
#include "graph/promote.h"
#include "topics/fft/transform.h"

#include <quern/convolve.h>
#include <quern/elementwise.h>
#include <quern/fft.h>
#include <quern/view.h>

/* Lists the axes to transform, with their lengths. One along which an operand has length 1 is only
 * a product, as those are that are not convolved. */
static bool plan_transforms(qn_context *ctx, const qn_shape *a, const qn_shape *b, uint32_t mask,
                            qn_convolve_mode mode, qn_fft_options *plan)
{
    bool a_is_longer = false, b_is_longer = false;
    for (int axis = 0; axis < a->rank; axis++) {
        int64_t left = a->dims[axis], right = b->dims[axis];
        if (left == 1 || right == 1)
            continue;
        if (mask >> axis & 1) {
            a_is_longer |= left > right;
            b_is_longer |= right > left;
            plan->axes.axis[plan->axes.count++] = axis;
            plan->lengths.dims[plan->lengths.rank++] = qi_fast_length(left + right - 1);
        } else if (left != right) {
            return qi_fail(
                ctx, QN_ERROR_SHAPE,
                "shapes %s and %s do not broadcast along axis %d, which is not convolved",
                qi_shape_show(a).text, qi_shape_show(b).text, axis);
        }
    }
    if (mode == QN_CONVOLVE_VALID && a_is_longer && b_is_longer)
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "neither of %s and %s lies inside the other, as the valid mode needs",
                       qi_shape_show(a).text, qi_shape_show(b).text);
    return true;
}

static qn_dtype transformed_type(qn_context *ctx, qn_array a)
{
    qn_dtype dtype = qn_dtype_of(a);
    return qi_is_inexact(dtype) ? qi_computed_as(dtype) : qi_fit(ctx, QN_F64);
}

static qn_array padded_convolution(qn_array a, qn_array b, const qn_fft_options *plan)
{
    qn_context *ctx = a.context;
    if (!plan->axes.count)
        return qn_multiply(a, b);
    qn_dtype dtype = qi_promote(transformed_type(ctx, a), transformed_type(ctx, b));
    a = qn_astype(a, dtype);
    b = qn_astype(b, dtype);
    if (qi_is_complex(dtype))
        return qn_ifftn_with(qn_multiply(qn_fftn_with(a, plan), qn_fftn_with(b, plan)), plan);
    return qn_irfftn_with(qn_multiply(qn_rfftn_with(a, plan), qn_rfftn_with(b, plan)), plan);
}

static qn_array convolve(qn_array a, qn_array b, qn_convolve_mode mode, qn_axes axes)
{
    qn_context *ctx = a.context;
    const qn_shape left = qn_shape_of(a), right = qn_shape_of(b);
    if ((unsigned)mode > QN_CONVOLVE_VALID)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%d is no qn_convolve_mode", (int)mode);
    else if (left.rank != right.rank)
        qi_raise(ctx, QN_ERROR_SHAPE, "shapes %s and %s need the same number of axes",
                 qi_shape_show(&left).text, qi_shape_show(&right).text);
    uint32_t mask;
    if (ctx->status || !qi_check_axes(ctx, &axes, left.rank, &mask))
        return qi_no_array(ctx);
    if (!qi_shape_size(&left) || !qi_shape_size(&right))
        return qn_zeros(ctx, QN_DEFAULT_DTYPE, QN_SHAPE(0));
    qn_fft_options plan = {sizeof plan};
    if (!plan_transforms(ctx, &left, &right, mask, mode, &plan))
        return qi_no_array(ctx);

    qn_array result = padded_convolution(a, b, &plan);
    for (int axis = 0; axis < left.rank; axis++) {
        int64_t longer = qi_max(left.dims[axis], right.dims[axis]);
        int64_t shorter = mask >> axis & 1 ? qi_min(left.dims[axis], right.dims[axis]) : 1;
        int64_t full = longer + shorter - 1, length = full;
        if (mode == QN_CONVOLVE_SAME)
            length = left.dims[axis];
        else if (mode == QN_CONVOLVE_VALID)
            length = longer - shorter + 1;
        int64_t start = (full - length) / 2;
        result = qn_slice(result, axis, start, start + length, 1);
    }
    return qn_copy(result);
}

qn_array qn_fftconvolve_axes(qn_array a, qn_array b, qn_convolve_mode mode, qn_axes axes)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    return qi_end(&call, convolve(a, b, mode, axes));
}

qn_array qn_fftconvolve(qn_array a, qn_array b, qn_convolve_mode mode)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    return qi_end(&call, convolve(a, b, mode, qn_every_axis()));
}
