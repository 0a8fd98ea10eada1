/* The gradient rules of reductions. */
#include "gradient/backward.h"
#include "gradient/rules.h"

#include <quern/scan.h>

/* The product of all the other elements along the axes. It divides by nothing, so it and its own
 * gradients are right where elements are 0. */
static qn_array product_of_others(qn_array a, qn_axes reduced)
{
    qn_shape shape = qn_shape_of(a);
    qn_axes order = {0}, back = {shape.rank};
    uint32_t mask = 0;
    int64_t count = 1;
    for (int i = 0; i < reduced.count; i++) {
        mask |= 1U << reduced.axis[i];
        count *= shape.dims[reduced.axis[i]];
    }
    for (uint32_t is_reduced = 0; is_reduced < 2; is_reduced++) {
        for (int axis = 0; axis < shape.rank; axis++) {
            if ((mask >> axis & 1) == is_reduced) {
                back.axis[axis] = order.count;
                order.axis[order.count++] = axis;
            }
        }
    }
    qn_array moved = qn_transpose_axes(a, order), rows = qn_reshape(moved, QN_SHAPE(-1, count));
    const qn_scan_options exclusive = {sizeof exclusive, .flags = QN_SCAN_EXCLUSIVE};
    qn_array before = qn_scan(rows, QN_COMBINE_PROD, 1, &exclusive);
    qn_array after = qn_fliplr(qn_scan(qn_fliplr(rows), QN_COMBINE_PROD, 1, &exclusive));
    return qn_transpose_axes(qn_reshape(qn_multiply(before, after), qn_shape_of(moved)), back);
}

/* The elements that tie for an extreme share its gradient equally. */
static qn_array share_among_ties(qn_array a, qn_array extreme, qn_array cotangent, qn_axes axes)
{
    qn_array ties = QN_EXPR("(a == extreme) | (isnan(a) & isnan(extreme))", a, extreme);
    qn_array count = qn_sum_axes(qn_astype(ties, qi_types[qn_dtype_of(a)].component), axes);
    return QN_EXPR("where(ties, cotangent / count, 0)", ties, cotangent, count);
}

void qi_reduce_vjp(qn_context *ctx, const qi_node *node, const qi_vjp *call)
{
    const qn_shape *shape = &qi_node_input(node, 0)->layout.shape;
    qn_shape kept = qi_shape_reduce(shape, node->axes, true);
    qn_axes axes = {.flags = QN_AXES_LISTED | QN_AXES_KEEPDIMS};
    for (int axis = 0; axis < shape->rank; axis++)
        if (node->axes >> axis & 1)
            axes.axis[axes.count++] = axis;
    qn_array a = call->inputs[0], cotangent = qn_reshape(call->cotangents[0], kept), gradient;
    if (qi_shape_size(shape) == 0) {
        gradient = qi_nothing(ctx);
    } else if (node->reducer == &qi_reducers[QI_REDUCE_SUM]) {
        gradient = qn_broadcast_to(cotangent, *shape);
    } else if (node->reducer == &qi_reducers[QI_REDUCE_PROD]) {
        gradient = qn_multiply(cotangent, qi_conjugate(product_of_others(a, axes)));
        if (call->is_masked)
            gradient = qi_guarded(gradient, cotangent);
    } else {
        gradient = share_among_ties(a, qn_reshape(call->outputs[0], kept), cotangent, axes);
    }
    call->gradients[0] = gradient;
}
