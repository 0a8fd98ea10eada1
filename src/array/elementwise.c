/* Applies rows of the operation table to handles, and the elementwise functions made of several. */
#include "array/elementwise.h"

#include "array/masked.h"
#include "array/sparse_hooks.h"
#include "graph/apply.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/view.h>

/* The mask of the masked operands, if they have one and the same, and if the others are alike for
 * each selected place: they have fewer axes. Otherwise NULL. */
static qi_mask *common_mask(qn_context *ctx, int count, const qn_array *operands)
{
    const qi_masked *first = NULL;
    for (int i = 0; i < count && !first; i++)
        first = qi_masked_of(ctx, operands[i]);
    for (int i = 0; first && i < count; i++) {
        const qi_masked *masked = qi_masked_of(ctx, operands[i]);
        if (masked ? masked->mask != first->mask || qi_masked_rank(masked) != qi_masked_rank(first)
                   : qn_ndim(operands[i]) >= qi_masked_rank(first))
            return NULL;
    }
    return first ? first->mask : NULL;
}

/* A negative power of an integer is a fault, which must not come from an unselected element. */
static qi_node *harmless_exponent(const qi_mask *mask, qi_node *exponent)
{
    qn_shape shape = exponent->layout.shape, leading = shape;
    for (int axis = mask->node->layout.shape.rank; axis < shape.rank; axis++)
        leading.dims[axis] = 1;
    qn_dtype dtype = exponent->dtype;
    qi_node *selects = qi_node_reshape(qi_node_retain(mask->node), &leading);
    qi_node *inputs[] = {qi_node_broadcast(selects, &shape), exponent,
                         qi_node_constant(qi_scalar_int(0), dtype)};
    return qi_node_op(&qi_ops[QI_WHERE], dtype, &shape, inputs);
}

static qi_node *read_operand(qn_context *ctx, const qi_mask *mask, qn_array operand,
                             bool is_exponent)
{
    const qi_masked *masked = mask ? qi_masked_of(ctx, operand) : NULL;
    if (!masked)
        return qi_read_weak(ctx, operand);
    qi_node *node = qi_node_retain(masked->storage->node);
    if (is_exponent && qi_is_signed(node->dtype))
        node = harmless_exponent(mask, node);
    if (!node)
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    return node;
}

/* With a mask, it works on all the elements of the operands, selected or not. */
static qn_array apply(qn_context *ctx, const qi_op *op, const qn_array *operands, qi_mask *mask)
{
    qi_node *nodes[QI_MAX_OPERANDS] = {NULL}, *result = NULL;
    qi_error error;
    error.status = QN_OK;
    for (int i = 0; i < op->arity; i++)
        nodes[i] = read_operand(ctx, mask, operands[i], i == 1 && op == &qi_ops[QI_POWER]);
    if (!ctx->status)
        result = qi_apply(op, nodes, ctx->device.info.features, &error);
    for (int i = 0; i < op->arity; i++)
        qi_node_release(nodes[i]);
    /* The message must give the shapes that the caller knows. */
    if (mask && error.status == QN_ERROR_SHAPE)
        return apply(ctx, op, operands, NULL);
    if (error.status)
        qi_raise(ctx, error.status, "%s", error.message);
    return mask ? qi_wrap_masked(ctx, result, mask) : qi_wrap(ctx, result);
}

qn_array qi_elementwise(const char *operation, const qi_op *op, const qn_array *operands)
{
    qn_context *ctx = NULL;
    for (int i = 0; i < op->arity && !ctx; i++)
        ctx = operands[i].context;
    if (!ctx || !qi_enter(ctx, operation))
        return qi_no_array(ctx);
    for (int i = 0; i < op->arity; i++) {
        const qi_sparse_hooks *sparse = qi_sparse_hooks_of(operands[i]);
        if (sparse)
            return sparse->elementwise(ctx, op, operands);
    }
    if (!ctx->masked)
        return apply(ctx, op, operands, NULL);
    const qi_place place = ctx->place;
    qi_mask *mask = common_mask(ctx, op->arity, operands);
    ctx->place = place;
    return apply(ctx, op, operands, mask);
}

qn_array qi_unary(const char *operation, qi_op_id id, qn_array a)
{
    return qi_elementwise(operation, &qi_ops[id], &a);
}

qn_array qi_binary(const char *operation, qi_op_id id, qn_array a, qn_array b)
{
    return qi_elementwise(operation, &qi_ops[id], (const qn_array[]){a, b});
}

qn_array qi_abs_squared(qn_array a)
{
    if (!qi_is_complex(qn_dtype_of(a)))
        return qn_square(a);
    return qn_add(qn_square(qn_real(a)), qn_square(qn_imag(a)));
}

qn_array qn_where(qn_array condition, qn_array a, qn_array b)
{
    return qi_elementwise(__func__, &qi_ops[QI_WHERE], (const qn_array[]){condition, a, b});
}

qn_array qi_bounded(qn_array a, qn_array bound, bool upper)
{
    qi_scalar value;
    qn_dtype dtype = qn_dtype_of(a);
    if (qi_is_integer(dtype) && !qn_is_weak(a) && qi_weak_value(bound, &value) &&
        qi_is_integer(value.dtype) && !qi_scalar_fits(value, dtype) &&
        (qi_scalar_to_double(value) > 0) == upper)
        return qn_copy(a);
    return upper ? qn_minimum(a, bound) : qn_maximum(a, bound);
}

qn_array qn_clip(qn_array a, qn_array low, qn_array high)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qi_bounded(qi_bounded(a, low, false), high, true));
}

static qn_array round_real(qn_array a, int decimals)
{
    qn_dtype dtype = qn_dtype_of(a);
    if (!qi_is_inexact(dtype) && decimals >= 0)
        return qn_copy(a);
    if (decimals == 0)
        return qn_rint(a);
    qn_array scale = qn_scalar(a.context, pow(10, fabs((double)decimals)));
    qn_array rounded = decimals > 0 ? qn_divide(qn_rint(qn_multiply(a, scale)), scale)
                                    : qn_multiply(qn_rint(qn_divide(a, scale)), scale);
    return qi_is_inexact(dtype) ? rounded : qn_astype(rounded, dtype);
}

qn_array qn_round(qn_array a, int decimals)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    if (!qi_is_complex(qn_dtype_of(a)))
        return qi_end(&call, round_real(a, decimals));
    return qi_end(&call,
                  qn_complex(round_real(qn_real(a), decimals), round_real(qn_imag(a), decimals)));
}

qn_array qn_sinc(qn_array a)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_array angle = qn_multiply(a, qi_literal(ctx, qi_scalar_real(3.14159265358979323846)));
    return qi_end(&call,
                  qn_where(qn_equal(angle, qi_literal(ctx, qi_scalar_int(0))),
                           qi_literal(ctx, qi_scalar_int(1)), qn_divide(qn_sin(angle), angle)));
}

static qn_array is_infinity(const char *operation, qn_array a, bool negative)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, operation))
        return qi_no_array(a.context);
    qn_array sign = qn_signbit(a);
    return qi_end(&call, qn_logical_and(qn_isinf(a), negative ? sign : qn_logical_not(sign)));
}

qn_array qn_isposinf(qn_array a)
{
    return is_infinity(__func__, a, false);
}

qn_array qn_isneginf(qn_array a)
{
    return is_infinity(__func__, a, true);
}

qn_array qn_isclose(qn_array a, qn_array b, double rtol, double atol)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    if (!qi_is_inexact(qn_dtype_of(b)))
        b = qn_multiply(b, qn_scalar(ctx, 1));
    qn_array bound = qn_add(qn_scalar(ctx, atol), qn_multiply(qn_scalar(ctx, rtol), qn_abs(b)));
    qn_array near = qn_less_equal(qn_abs(qn_subtract(a, b)), bound);
    return qi_end(&call, qn_logical_or(qn_logical_and(near, qn_isfinite(b)), qn_equal(a, b)));
}
