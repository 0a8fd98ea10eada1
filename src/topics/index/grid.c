/* Matrices and grids whose elements follow from their indices. */
#include "array/sparse_hooks.h"
#include "topics/index/places.h"

#include <quern/elementwise.h>
#include <quern/rearrange.h>
#include <quern/view.h>
#include <stdlib.h>

qn_array qn_outer(qn_array a, qn_array b)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    return qi_end(&call, qn_multiply(qn_expand_dims(qn_ravel(a), 1), qn_ravel(b)));
}

static int axis_of_vector(int number, int count, uint32_t flags)
{
    return number > 1 || count == 1 || flags & QN_MESHGRID_IJ ? number : 1 - number;
}

static qn_array one_grid(qn_context *ctx, const qn_array *vectors, int count, uint32_t flags,
                         int number)
{
    qn_shape own = {count}, whole = {count};
    for (int i = 0; i < count && qi_array_get(ctx, vectors[i]); i++) {
        int axis = axis_of_vector(i, count, flags);
        whole.dims[axis] = qn_size(vectors[i]);
        own.dims[axis] = i == number ? whole.dims[axis] : 1;
    }
    qn_array grid = qn_reshape(vectors[number], own);
    return qn_copy(flags & QN_MESHGRID_SPARSE ? grid : qn_broadcast_to(grid, whole));
}

qn_status qn_meshgrid(const qn_array *vectors, size_t count, uint32_t flags, qn_array *grids)
{
    qn_context *ctx = NULL;
    if (!vectors || !count)
        return QN_ERROR_ARGUMENT;
    for (size_t i = 0; i < count && !ctx; i++)
        ctx = vectors[i].context;
    /* The results may take the place of the vectors, so they are set last. */
    qn_array made[QN_MAX_RANK];
    qi_compound call;
    for (size_t i = 0; i < count && qi_begin(&call, ctx, __func__); i++) {
        if (count > QN_MAX_RANK)
            qi_raise(ctx, QN_ERROR_LIMIT, "an array has at most %d axes", QN_MAX_RANK);
        else if (!grids || flags & ~(uint32_t)(QN_MESHGRID_IJ | QN_MESHGRID_SPARSE))
            qi_raise(ctx, QN_ERROR_ARGUMENT, "`grids` is NULL, or the flags %#x are unknown",
                     flags);
        made[i] = qi_end(&call, ctx->status ? qi_no_array(ctx)
                                            : one_grid(ctx, vectors, (int)count, flags, (int)i));
    }
    for (size_t i = 0; grids && i < count; i++)
        grids[i] = qi_status(ctx) ? qi_no_array(ctx) : made[i];
    return qi_status(ctx);
}

/* How far each element of a matrix lies above the main diagonal. */
static qn_array heights(qn_context *ctx, int64_t rows, int64_t columns)
{
    return qn_subtract(qi_counting(ctx, columns, 0), qn_expand_dims(qi_counting(ctx, rows, 0), 1));
}

static qn_array or_zero(qn_array condition, qn_array a)
{
    return qn_where(condition, a, qn_zeros(a.context, qn_dtype_of(a), (qn_shape){0}));
}

qn_array qn_diag(qn_array a, int64_t offset)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_shape shape = qn_shape_of(a);
    if (shape.rank == 2)
        return qi_end(&call, qn_copy(qn_diagonal_axes(a, offset, 0, 1)));
    if (shape.rank != 1)
        qi_raise(ctx, QN_ERROR_SHAPE, "it takes a vector or a matrix, not shape %s",
                 qi_shape_show(&shape).text);
    else if (offset < -QI_MAX_SIZE || offset > QI_MAX_SIZE)
        qi_raise(ctx, QN_ERROR_LIMIT, "the offset %lld is too large", (long long)offset);
    if (ctx->status)
        return qi_end(&call, qi_no_array(ctx));
    int64_t side = shape.dims[0] + llabs(offset);
    /* Column j holds the element that its diagonal place stands for. */
    if (offset != 0)
        a = qn_pad(a, (const int64_t[]){qi_max(offset, 0), qi_max(-offset, 0)}, 2, QN_PAD_ZERO);
    return qi_end(&call,
                  or_zero(qn_equal(heights(ctx, side, side), qn_scalar_int(ctx, offset)), a));
}

static qn_array triangle(const char *operation, qn_array a, int64_t offset,
                         qn_array (*keeps)(qn_array height, qn_array offset))
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    const qi_sparse_hooks *sparse = qi_sparse_hooks_of(a);
    if (sparse)
        return qi_end(&call, keeps == qn_less_equal ? sparse->band(a, INT64_MIN, offset)
                                                    : sparse->band(a, offset, INT64_MAX));
    int64_t columns = qn_dim(a, -1), rows = qn_ndim(a) > 1 ? qn_dim(a, -2) : columns;
    return qi_end(&call,
                  or_zero(keeps(heights(ctx, rows, columns), qn_scalar_int(ctx, offset)), a));
}

qn_array qn_triu(qn_array a, int64_t offset)
{
    return triangle(__func__, a, offset, qn_greater_equal);
}

qn_array qn_tril(qn_array a, int64_t offset)
{
    return triangle(__func__, a, offset, qn_less_equal);
}
