/* The public warps: their checks, and the coordinates of an affine map. */
#include "array/elementwise.h"
#include "topics/ndimage/interpolate.h"
#include "topics/ndimage/spline.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/view.h>

/* Each tap of a point is a gather in the kernel's source. This is order 3 along four axes. */
enum { MOST_TAPS = 256 };

static bool start_warp(qn_context *ctx, int order, const qn_warp_options *options,
                       qi_interpolation *work)
{
    *work = (qi_interpolation){.order = order};
    qn_warp_options *ours = &work->options;
    if (!qi_read_image_options(ctx, ours, sizeof *ours, options, "qn_warp_options") ||
        !qi_check_extend_mode(ctx, ours->mode))
        return false;
    if (ours->flags & ~(uint32_t)QN_WARP_NO_PREFILTER)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "the flags %#x are not all known", ours->flags);
    if (order < 0 || order > QI_HIGHEST_SPLINE)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "a spline's order is from 0 to %d, not %d",
                       QI_HIGHEST_SPLINE, order);
    if (ours->mode == QN_EXTEND_DEFAULT)
        ours->mode = QN_EXTEND_CONSTANT;
    return true;
}

/* `values` in the type that coordinates are computed in. */
static qn_array as_coordinates(qn_array values, const char *noun)
{
    qn_context *ctx = values.context;
    qn_dtype dtype = qn_dtype_of(values);
    if (qi_is_complex(dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "%s must be real, not %s", noun, qn_dtype_name(dtype));
    if (qi_is_float(dtype))
        return qi_converted(values, qi_computed_as(dtype));
    return qn_astype(values, qi_dtype_fit(QN_F64, ctx->device.info.features));
}

/* Interpolates at coordinates that broadcast to the shape `points`. */
static qn_array warp(qn_array a, qi_interpolation *work, const qn_shape *points)
{
    qn_context *ctx = a.context;
    qn_shape source = qn_shape_of(a), shape = *points;
    qn_dtype dtype = qn_dtype_of(a);
    int channel_axes = source.rank - work->count;
    if (pow(work->order + 1, work->count) > MOST_TAPS)
        qi_raise(ctx, QN_ERROR_LIMIT,
                 "order %d along %d axes reads more than %d elements for a point; lower the order",
                 work->order, work->count, MOST_TAPS);
    if (shape.rank + channel_axes > QN_MAX_RANK)
        qi_raise(ctx, QN_ERROR_LIMIT, "the result would have more than %d axes", QN_MAX_RANK);
    if (ctx->status)
        return qi_no_array(ctx);
    for (int axis = work->count; axis < source.rank; axis++)
        shape.dims[shape.rank++] = source.dims[axis];
    if (dtype == QN_BOOL && work->order > 0)
        dtype = QN_F32;
    if (!qi_check_new(ctx, &dtype, &shape) || qi_shape_size(&shape) == 0)
        return qn_zeros(ctx, dtype, shape);
    if (qi_shape_size(&source) == 0) {
        qi_raise(ctx, QN_ERROR_SHAPE, "shape %s has no elements to interpolate",
                 qi_shape_show(&source).text);
        return qi_no_array(ctx);
    }
    for (int axis = 0; axis < work->count; axis++) {
        qn_array x = work->coordinates[axis];
        for (int i = 0; i < channel_axes; i++)
            x = qn_expand_dims(x, -1);
        qn_shape own = qn_shape_of(x);
        work->coordinates[axis] = qi_shape_equal(&own, &shape) ? x : qn_broadcast_to(x, shape);
    }
    return qi_interpolate(a, work, (qi_spec){dtype, shape});
}

static qn_array at_coordinates(qn_array a, qn_array coordinates, qi_interpolation *work)
{
    qn_context *ctx = a.context;
    qn_shape source = qn_shape_of(a), given = qn_shape_of(coordinates);
    if (given.rank == 0 || given.dims[0] < 1 || given.dims[0] > source.rank) {
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "the first axis of the coordinates counts the axes of shape %s, but their shape "
                 "is %s",
                 qi_shape_show(&source).text, qi_shape_show(&given).text);
        return qi_no_array(ctx);
    }
    work->count = (int)given.dims[0];
    for (int axis = 0; axis < work->count; axis++)
        work->coordinates[axis] = as_coordinates(qn_index(coordinates, 0, axis), "the coordinates");
    qn_shape points = qn_shape_from(given.rank - 1, given.dims + 1);
    return warp(a, work, &points);
}

static qn_array map_coordinates(const char *operation, qn_array a, qn_array coordinates, int order,
                                const qn_warp_options *options)
{
    qn_context *ctx = qi_either_context(a, coordinates);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, operation, a, coordinates))
        return qi_no_array(ctx);
    qi_interpolation work;
    bool ok = start_warp(ctx, order, options, &work);
    return qi_end(&call, ok ? at_coordinates(a, coordinates, &work) : qi_no_array(ctx));
}

qn_array qn_map_coordinates(qn_array a, qn_array coordinates, int order)
{
    return map_coordinates(__func__, a, coordinates, order, NULL);
}

qn_array qn_map_coordinates_with(qn_array a, qn_array coordinates, int order,
                                 const qn_warp_options *options)
{
    return map_coordinates(__func__, a, coordinates, order, options);
}

/* How many axes a matrix of this shape warps, or 0 if it fits no number of them. */
static int count_warped_axes(const qn_shape *matrix, int rank)
{
    if (matrix->rank != 1 && matrix->rank != 2)
        return 0;
    int64_t rows = matrix->dims[0], columns = matrix->dims[matrix->rank - 1];
    if (matrix->rank == 2 && rows == rank + 1 && columns == rows)
        return rank;
    return rows <= rank && (columns == rows || columns == rows + 1) ? (int)rows : 0;
}

/* One row of the matrix times each point of the grid, whose indices along each axis are `steps`. */
static qn_array row_times_points(qn_array matrix, int row, const qn_array *steps, int count)
{
    qn_array factors = qn_index(matrix, 0, row);
    if (qn_ndim(matrix) == 1)
        return qn_multiply(factors, steps[row]);
    qn_array sum = qn_multiply(qn_index(factors, 0, 0), steps[0]);
    for (int axis = 1; axis < count; axis++)
        sum = qn_add(sum, qn_multiply(qn_index(factors, 0, axis), steps[axis]));
    return qn_len(factors) > count ? qn_add(sum, qn_index(factors, 0, count)) : sum;
}

static bool check_affine(qn_array a, qn_array matrix, qn_array offset, qi_interpolation *work)
{
    qn_context *ctx = a.context;
    qn_shape source = qn_shape_of(a), map = qn_shape_of(matrix), shift = qn_shape_of(offset);
    qn_shape *points = &work->options.output_shape;
    qi_error error;
    work->count = count_warped_axes(&map, source.rank);
    if (work->count == 0)
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "a matrix of shape %s cannot warp shape %s: for n axes give (n,), (n, n), "
                       "(n, n + 1) or (n + 1, n + 1)",
                       qi_shape_show(&map).text, qi_shape_show(&source).text);
    if (shift.rank > 1 || (shift.rank == 1 && shift.dims[0] != work->count))
        return qi_fail(ctx, QN_ERROR_SHAPE, "the offset must be one number or %d, not of shape %s",
                       work->count, qi_shape_show(&shift).text);
    if (points->rank == 0)
        *points = qn_shape_from(work->count, source.dims);
    if (!qi_shape_check(points, &error))
        return qi_fail_with(ctx, &error);
    if (points->rank != work->count)
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "the output shape needs a length for each of the %d warped axes, but is %s",
                       work->count, qi_shape_show(points).text);
    return true;
}

static qn_array by_matrix(qn_array a, qn_array matrix, qn_array offset, qi_interpolation *work)
{
    qn_context *ctx = a.context;
    const qn_shape *points = &work->options.output_shape;
    matrix = as_coordinates(matrix, "the matrix");
    qn_dtype dtype = qn_dtype_of(matrix);
    offset = qi_converted(as_coordinates(offset, "the offset"), dtype);
    qn_array steps[QN_MAX_RANK] = {{0}};
    for (int axis = 0; axis < work->count; axis++) {
        steps[axis] = qn_astype(qn_arange_int(ctx, QN_I32, 0, points->dims[axis], 1), dtype);
        for (int after = axis + 1; after < work->count; after++)
            steps[axis] = qn_expand_dims(steps[axis], -1);
        steps[axis] = qn_broadcast_to(steps[axis], *points);
    }
    /* The last row of a homogeneous matrix divides, so that a perspective comes out right too. */
    bool is_homogeneous = qn_len(matrix) > work->count;
    qn_array divisor = qi_no_array(ctx);
    if (is_homogeneous)
        divisor = row_times_points(matrix, work->count, steps, work->count);
    for (int axis = 0; axis < work->count; axis++) {
        qn_array x = row_times_points(matrix, axis, steps, work->count);
        if (is_homogeneous)
            x = qn_divide(x, divisor);
        work->coordinates[axis] = qn_add(x, qn_ndim(offset) ? qn_index(offset, 0, axis) : offset);
    }
    return warp(a, work, points);
}

static qn_array affine_transform(const char *operation, qn_array a, qn_array matrix,
                                 qn_array offset, int order, const qn_warp_options *options)
{
    qn_context *ctx = qi_either_context(a, matrix);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, operation, a, matrix))
        return qi_no_array(ctx);
    qi_interpolation work;
    if (!qi_array_get(ctx, offset) || !start_warp(ctx, order, options, &work) ||
        !check_affine(a, matrix, offset, &work))
        return qi_end(&call, qi_no_array(ctx));
    return qi_end(&call, by_matrix(a, matrix, offset, &work));
}

qn_array qn_affine_transform(qn_array a, qn_array matrix, qn_array offset, int order)
{
    return affine_transform(__func__, a, matrix, offset, order, NULL);
}

qn_array qn_affine_transform_with(qn_array a, qn_array matrix, qn_array offset, int order,
                                  const qn_warp_options *options)
{
    return affine_transform(__func__, a, matrix, offset, order, options);
}
