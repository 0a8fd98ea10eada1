/* Packs truth values into bytes, and unpacks them. */
#include "array/array.h"

#include <quern/elementwise.h>
#include <quern/rearrange.h>
#include <quern/reduce.h>
#include <quern/view.h>

/* The bit that each of a byte's eight elements has. */
static qn_array bit_numbers(qn_context *ctx, qn_bit_order order)
{
    if ((unsigned)order > QN_BITS_LITTLE)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%d is no qn_bit_order", (int)order);
    qn_array rising = qn_arange_int(ctx, QN_U8, 0, 8, 1);
    return order == QN_BITS_BIG ? qn_flip(rising) : rising;
}

qn_array qn_packbits(qn_array a, int axis, qn_bit_order order)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (qi_is_inexact(qn_dtype_of(a)))
        qi_raise(ctx, QN_ERROR_TYPE, "bits must be integers or bools, not %s",
                 qi_types[qn_dtype_of(a)].name);
    a = qn_moveaxis(qn_astype(a, QN_BOOL), axis, -1);
    qn_shape shape = qn_shape_of(qn_expand_dims(a, -1));
    if (ctx->status || shape.rank < 2)
        return qi_end(&call, qi_no_array(ctx));
    int last = shape.rank - 2;
    int64_t widths[2 * QN_MAX_RANK] = {0};
    widths[2 * last + 1] = -shape.dims[last] & 7;
    shape.dims[last] = qi_divide_up(shape.dims[last], 8);
    shape.dims[last + 1] = 8;
    a = qn_reshape(qn_pad(a, widths, 2 * (size_t)last + 2, QN_PAD_ZERO), shape);
    a = qn_reduce_axes(qn_left_shift(a, bit_numbers(ctx, order)), QN_COMBINE_OR, QN_AXES(-1), NULL);
    return qi_end(&call, qn_moveaxis(a, -1, axis));
}

qn_array qn_unpackbits(qn_array a, int axis, qn_bit_order order)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (qn_dtype_of(a) != QN_U8)
        qi_raise(ctx, QN_ERROR_TYPE, "the bytes must be uint8, not %s",
                 qn_dtype_name(qn_dtype_of(a)));
    a = qn_moveaxis(a, axis, -1);
    qn_shape shape = qn_shape_of(a);
    if (shape.rank)
        shape.dims[shape.rank - 1] *= 8;
    a = qn_right_shift(qn_expand_dims(a, -1), bit_numbers(ctx, order));
    a = qn_reshape(qn_bitwise_and(a, qi_literal(ctx, qi_scalar_int(1))), shape);
    return qi_end(&call, qn_moveaxis(a, -1, axis));
}
