/* Makes arrays of indices, and converts between flat places and indices. */
#include "topics/index/places.h"

#include <quern/elementwise.h>
#include <quern/index_arrays.h>
#include <quern/rearrange.h>
#include <quern/select.h>
#include <quern/sort.h>
#include <quern/view.h>

static bool check_shape(qn_context *ctx, const qn_shape *shape, const void *list)
{
    qi_error error;
    if (!list)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "the list of arrays is NULL");
    return qi_shape_check(shape, &error) || qi_fail_with(ctx, &error);
}

static qn_array numbers(qn_context *ctx, int64_t count)
{
    return qn_arange_int(ctx, QN_DEFAULT_DTYPE, 0, count, 1);
}

qn_status qn_unravel_index(qn_array places, qn_shape shape, qn_array *indices)
{
    qn_context *ctx = places.context;
    qi_compound call;
    size_t count = (unsigned)shape.rank <= QN_MAX_RANK ? (size_t)shape.rank : 0;
    if (!qi_begin(&call, ctx, __func__))
        return qi_end_list(ctx, NULL, indices, count);
    if (check_shape(ctx, &shape, indices))
        places = qi_in_range(places, qi_shape_size(&shape), QN_INDEX_RAISE);
    for (size_t axis = count; indices && axis-- > 0;) {
        qn_array length = qn_scalar_int(ctx, shape.dims[axis]);
        indices[axis] = qn_remainder(places, length);
        places = qn_floor_divide(places, length);
    }
    return qi_end_list(ctx, &call, indices, count);
}

qn_array qn_ravel_multi_index(const qn_array *indices, qn_shape shape, qn_index_mode mode)
{
    qn_context *ctx = qi_first_context(indices, shape.rank > 0);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (!check_shape(ctx, &shape, indices))
        return qi_end(&call, qi_no_array(ctx));
    if (qi_shape_size(&shape) > INT32_MAX)
        qi_check_dtype(ctx, QN_I64);
    qn_array place = qi_in_range(indices[0], shape.dims[0], mode);
    for (int axis = 1; axis < shape.rank && qi_array_get(ctx, indices[axis]); axis++)
        place = qn_add(qn_multiply(place, qn_scalar_int(ctx, shape.dims[axis])),
                       qi_in_range(indices[axis], shape.dims[axis], mode));
    return qi_end(&call, place);
}

qn_array qn_indices(qn_context *ctx, qn_dtype dtype, qn_shape shape)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    dtype = dtype ? dtype : qi_fit(ctx, QN_I64);
    if (!qi_check_new(ctx, &dtype, &shape) || shape.rank == 0)
        return qi_end(&call, qn_zeros(ctx, dtype, QN_SHAPE(0)));
    qn_array grids[QN_MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++)
        grids[axis] = qn_astype(numbers(ctx, shape.dims[axis]), dtype);
    qn_meshgrid(grids, (size_t)shape.rank, QN_MESHGRID_IJ, grids);
    return qi_end(&call, qn_stack(grids, (size_t)shape.rank, 0));
}

qn_status qn_ix_(const qn_array *vectors, size_t count, qn_array *grids)
{
    qn_context *ctx = qi_first_context(vectors, count);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_end_list(ctx, NULL, grids, count);
    for (size_t i = 0; grids && i < count && qi_array_get(ctx, vectors[i]); i++) {
        qn_array vector = vectors[i];
        if (qn_ndim(vector) != 1)
            qi_raise(ctx, QN_ERROR_SHAPE, "array %zu has %d axes, and must be a vector", i,
                     qn_ndim(vector));
        bool is_mask = qn_dtype_of(vector) == QN_BOOL || qn_size(vector) == 0;
        grids[i] = is_mask ? qn_flatnonzero(vector) : vector;
    }
    if (check_shape(ctx, &(qn_shape){0}, grids) && !ctx->status)
        qn_meshgrid(grids, count, QN_MESHGRID_IJ | QN_MESHGRID_SPARSE, grids);
    return qi_end_list(ctx, &call, grids, count);
}

qn_array qn_tri(qn_context *ctx, qn_dtype dtype, int64_t rows, int64_t columns, int64_t offset)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    return qi_end(&call, qn_tril(qn_ones(ctx, dtype, QN_SHAPE(rows, columns)), offset));
}

/* The sum of min(i, most) for i from 1 to `last`. It may wrap, but differences of two do not. */
static uint64_t staircase(int64_t last, int64_t most)
{
    uint64_t steps = (uint64_t)qi_max(0, qi_min(last, most));
    uint64_t rising = steps % 2 ? (steps + 1) / 2 * steps : steps / 2 * (steps + 1);
    return rising + (uint64_t)qi_max(last - most, 0) * (uint64_t)most;
}

/* Each element finds its row among the running counts of the rows' elements. */
static qn_status triangle(qn_context *ctx, const char *operation, qn_shape shape, int64_t offset,
                          bool upper, qn_array *indices)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_end_list(ctx, NULL, indices, 2);
    if (!check_shape(ctx, &shape, indices) || !indices)
        return qi_end_list(ctx, &call, indices, 2);
    int64_t rows = qi_shape_size(&shape) ? shape.dims[0] : 0, columns = rows ? shape.dims[1] : 0;
    /* Row i parts before this column plus i. */
    int64_t parting = qi_max(-rows, qi_min(offset, columns)) + !upper;
    int64_t left =
        (int64_t)(staircase(parting + rows - 1, columns) - staircase(parting - 1, columns));
    qn_array width = qn_scalar_int(ctx, columns);
    qn_array parts = qn_clip(qn_add(numbers(ctx, rows), qn_scalar_int(ctx, parting)),
                             qn_scalar_int(ctx, 0), width);
    qn_array ends = qn_cumsum(upper ? qn_subtract(width, parts) : parts);
    qn_array place = numbers(ctx, upper ? rows * columns - left : left);
    indices[0] = qn_searchsorted(ends, place, QN_SIDE_RIGHT);
    qn_array shifts = qn_subtract(upper ? width : parts, ends);
    indices[1] = qn_add(place, qi_take_trusted(shifts, indices[0], 0));
    return qi_end_list(ctx, &call, indices, 2);
}

qn_status qn_tril_indices(qn_context *ctx, int64_t rows, int64_t columns, int64_t offset,
                          qn_array indices[2])
{
    return triangle(ctx, __func__, QN_SHAPE(rows, columns), offset, false, indices);
}

qn_status qn_triu_indices(qn_context *ctx, int64_t rows, int64_t columns, int64_t offset,
                          qn_array indices[2])
{
    return triangle(ctx, __func__, QN_SHAPE(rows, columns), offset, true, indices);
}

qn_status qn_diag_indices(qn_context *ctx, int64_t length, qn_array *indices, size_t count)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_end_list(ctx, NULL, indices, count);
    check_shape(ctx, &(qn_shape){0}, indices);
    for (size_t i = 0; indices && i < count; i++)
        indices[i] = numbers(ctx, length);
    return qi_end_list(ctx, &call, indices, count);
}
