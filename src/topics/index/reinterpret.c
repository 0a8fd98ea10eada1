/* Reads an array's bytes as another type. */
#include "runtime/transfer.h"
#include "topics/common/kernels.h"

#include <quern/view.h>

typedef struct reinterpretation {
    int64_t dtype; /* a qn_dtype, in a field without padding */
} reinterpretation;

static qn_shape shape_as(qn_array a, qn_dtype dtype)
{
    qn_shape shape = qn_shape_of(a);
    if (shape.rank)
        shape.dims[shape.rank - 1] =
            shape.dims[shape.rank - 1] * qi_types[qn_dtype_of(a)].size / qi_types[dtype].size;
    return shape;
}

static void copy_bytes(qn_context *ctx, const void *parameters, const qn_array *inputs,
                       qn_array *outputs)
{
    qn_dtype dtype = (qn_dtype)((const reinterpretation *)parameters)->dtype;
    const qn_shape shape = shape_as(inputs[0], dtype);
    int64_t size = qi_shape_size(&shape);
    qi_buffer *from = qi_elements_of(inputs[0]);
    qi_buffer *to = from ? qi_buffer_for(ctx, dtype, size) : NULL;
    if (to)
        qi_copy(ctx, to, 0, from, 0, (size_t)size * qi_types[dtype].size);
    qi_buffer_release(from);
    outputs[0] = qi_wrap_buffer(ctx, dtype, &shape, to);
}

static void parts_vjp(qn_context *ctx, const qi_vjp *call)
{
    if (!ctx->status)
        call->gradients[0] = qn_view(call->cotangents[0], qn_dtype_of(call->inputs[0]));
}

static void check_sizes(qn_array a, qn_dtype dtype)
{
    const qi_type *from = &qi_types[qn_dtype_of(a)], *to = &qi_types[dtype];
    if (qn_ndim(a) == 0 && from->size != to->size)
        qi_raise(a.context, QN_ERROR_SHAPE,
                 "one %s cannot be seen as %s, which has another size; give it an axis", from->name,
                 to->name);
    else if (qn_ndim(a) > 0 && qn_dim(a, -1) * from->size % to->size != 0)
        qi_raise(a.context, QN_ERROR_SHAPE, "a last axis of %lld %s is no whole number of %s",
                 (long long)qn_dim(a, -1), from->name, to->name);
}

static qn_array reinterpreted(qn_array a, qn_dtype dtype)
{
    static const qi_primitive PARTS = {"view", QI_FUSION_OPAQUE, copy_bytes, .vjp = parts_vjp};
    static const qi_primitive BITS = {"view", QI_FUSION_OPAQUE, copy_bytes,
                                      .no_vjp = "it reads bits; convert with astype"};
    const reinterpretation how = {dtype == QN_BOOL ? QN_U8 : dtype};
    const qi_spec result = {(qn_dtype)how.dtype, shape_as(a, dtype)};
    bool keeps_parts = qi_types[qn_dtype_of(a)].component == qi_types[dtype].component;
    a = qi_apply_for_one(keeps_parts ? &PARTS : &BITS, &how, sizeof how, &a, 1, result);
    return qn_broadcast_to(qn_astype(a, dtype), result.shape);
}

qn_array qn_view(qn_array a, qn_dtype dtype)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (qn_is_weak(a))
        a = qn_astype(a, qn_dtype_of(a));
    if (!qi_array_get(ctx, a) || !dtype || dtype == qn_dtype_of(a))
        return qi_end(&call, qi_own_handle(a));
    if (qi_check_dtype(ctx, dtype))
        check_sizes(a, dtype);
    return qi_end(&call, ctx->status ? qi_no_array(ctx) : reinterpreted(a, dtype));
}
