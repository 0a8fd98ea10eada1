/* The gradient rule of the filter, which is two more filters. */
#include "gradient/rules.h"
#include "topics/convolve/filter.h"

/* The index in the image of each of `count` places from `first` on, along an axis of length n. */
static qn_array sources_along(qn_context *ctx, const qi_filter_parameters *p, int64_t first,
                              int64_t count, int64_t n)
{
    qn_array i = qn_arange_int(ctx, qi_fit(ctx, QN_I64), first, first + count, 1);
    if (p->boundary == QN_BOUNDARY_WRAP)
        return QN_EXPR("i % n", i, n);
    return QN_EXPR("j = i % (2 * n); minimum(j, 2 * n - 1 - j)", i, n);
}

/* The conjugate of an input. An element that is not finite spoils each result that reads it. So if
 * the loss takes no such result, only branches not taken have read it, and it counts as 0. */
static qn_array factor_from(const qi_vjp *call, int input)
{
    qn_array a = qi_conjugate(call->inputs[input]);
    if (!call->is_masked)
        return a;
    return QN_EXPR("where(isfinite(a) | any(~isfinite($1) & ($2 != 0)), a, 0)", call->outputs[0],
                   call->cotangents[0], a);
}

static qn_array image_gradient(qn_context *ctx, const qi_vjp *call)
{
    const qi_filter_parameters *p = call->parameters;
    qn_shape shape = qn_shape_of(call->inputs[0]);
    qi_filter back = {call->cotangents[0], factor_from(call, 1), *p};
    bool fills = p->boundary == QN_BOUNDARY_FILL;
    back.is.flipped = !p->flipped;
    back.is.boundary = QN_BOUNDARY_FILL;
    back.is.fill = 0;
    for (int axis = 0; axis < 2; axis++) {
        int64_t reach = qn_dim(back.taps, axis) - 1;
        back.is.origin[axis] = -reach - (fills ? p->origin[axis] : 0);
        back.is.size[axis] = fills ? shape.dims[axis] : p->size[axis] + reach;
    }
    qn_array gradient = ctx->status ? qi_no_array(ctx) : qi_filtered(&back);
    if (fills)
        return gradient;
    qn_array y = sources_along(ctx, p, p->origin[0], back.is.size[0], shape.dims[0]);
    qn_array x = sources_along(ctx, p, p->origin[1], back.is.size[1], shape.dims[1]);
    qn_array places = QN_EXPR("(y[:, None] * $3 + x)[..., None] * $4 + arange($4)", y, x,
                              shape.dims[1], shape.dims[2]);
    return qi_added_at(&shape, places, gradient);
}

static qn_array taps_gradient(qn_context *ctx, const qi_vjp *call)
{
    const qi_filter_parameters *p = call->parameters;
    qn_array image = factor_from(call, 0), total = qi_nothing(ctx);
    for (int64_t channel = 0; channel < qn_dim(image, 2); channel++) {
        qi_filter back = {qn_slice(image, 2, channel, channel + 1, 1),
                          qn_index(call->cotangents[0], 2, channel), *p};
        back.is.flipped = false;
        back.is.size[0] = qn_dim(call->inputs[1], 0);
        back.is.size[1] = qn_dim(call->inputs[1], 1);
        if (!ctx->status)
            total = qn_add(total, qn_index(qi_filtered(&back), 2, 0));
    }
    return p->flipped ? qn_flip(total) : total;
}

void qi_filter_vjp(qn_context *ctx, const qi_vjp *call)
{
    if (call->wanted[0])
        call->gradients[0] = image_gradient(ctx, call);
    if (call->wanted[1])
        call->gradients[1] = taps_gradient(ctx, call);
}
