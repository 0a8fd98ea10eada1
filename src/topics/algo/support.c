/* What the host code of the parallel algorithms shares. */
#include "topics/algo/support.h"

#include <quern/elementwise.h>
#include <quern/index.h>
#include <quern/view.h>

qn_array qi_own_places(qn_context *ctx, qn_dtype dtype, qn_shape shape)
{
    return qi_status(ctx) ? qi_no_array(ctx) : qi_wrap(ctx, qi_node_position(dtype, &shape));
}

qn_array qi_gathered(qn_array a, qn_array places)
{
    qn_context *ctx = a.context;
    if (!qn_size(places))
        return qn_zeros(ctx, qn_dtype_of(a), qn_shape_of(places));
    return qi_wrap(ctx, qi_node_gather(qi_read(ctx, a), qi_read(ctx, places)));
}

qn_array qi_gathered_slices(qn_array a, qn_array places, int axis)
{
    qn_context *ctx = a.context;
    qn_shape shape = qn_shape_of(a);
    int64_t outer = 1, inner = 1, length = shape.dims[axis];
    for (int i = 0; i < shape.rank; i++)
        *(i < axis ? &outer : &inner) *= i == axis ? 1 : shape.dims[i];
    qn_dtype dtype = qi_place_type(qn_size(a));
    shape.dims[axis] = qn_size(places);
    places = qn_astype(qn_reshape(places, QN_SHAPE(shape.dims[axis], 1)), dtype);
    if (outer != 1)
        places = qn_add(places, qn_multiply(qi_own_places(ctx, dtype, QN_SHAPE(outer, 1, 1)),
                                            qn_scalar_int(ctx, qn_size(a) ? length : 0)));
    if (inner != 1)
        places = qn_add(qn_multiply(places, qn_scalar_int(ctx, qn_size(a) ? inner : 0)),
                        qi_own_places(ctx, dtype, QN_SHAPE(inner)));
    return qn_reshape(qi_gathered(a, places), shape);
}

qn_array qi_gathered_in_rows(qn_array a, qn_array places)
{
    qn_context *ctx = a.context;
    qn_shape rows = qn_shape_of(a);
    if (rows.rank <= 1 || !qn_size(a))
        return qi_gathered(a, places);
    /* Positions alone would not show that each row stays on its rank. */
    if (qi_is_global(a)) {
        while (!ctx->status && qn_ndim(places) < rows.rank)
            places = qn_expand_dims(places, 0);
        while (!ctx->status && qn_ndim(a) < qn_ndim(places))
            a = qn_expand_dims(a, 0);
        return qn_take_along_axis(a, places, -1);
    }
    int64_t length = rows.dims[rows.rank - 1];
    rows.dims[rows.rank - 1] = 1;
    qn_array starts = qn_multiply(qi_own_places(ctx, qi_place_type(qn_size(a)), rows),
                                  qn_scalar_int(ctx, length));
    return qi_gathered(a, qn_add(starts, places));
}

qn_status qi_end_several(qn_context *ctx, qi_compound *call, const qn_array *results,
                         qn_array *const *targets, int count)
{
    /* A scope returns one handle, so the values cross its end as nodes. */
    qi_node *nodes[QN_MAX_RANK];
    for (int i = 0; i < count; i++)
        nodes[i] = call && targets[i] ? qi_read(ctx, results[i]) : NULL;
    if (call)
        qi_end(call, qi_no_array(ctx));
    for (int i = 0; i < count; i++)
        if (targets[i])
            *targets[i] = nodes[i] ? qi_wrap(ctx, nodes[i]) : qi_no_array(ctx);
    for (int i = 0; i < count && qi_status(ctx); i++)
        if (targets[i])
            *targets[i] = qi_no_array(ctx);
    return qi_status(ctx);
}
