/* The public transforms: their axes, lengths, types and scaling. */
#include "graph/promote.h"
#include "topics/fft/transform.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/fft.h>
#include <quern/view.h>

typedef enum direction { FORWARD = 0, INVERSE = 1, REAL = 2, REAL_INVERSE = 3 } direction;

typedef struct request {
    direction way;
    qn_fft_norm norm;
    qn_dtype dtype; /* complex */
    int count;
    int axes[QN_MAX_RANK];
    int64_t lengths[QN_MAX_RANK]; /* of the signal */
} request;

static bool resolve_axes(qn_context *ctx, const qn_fft_options *options, int rank, request *r)
{
    const qn_axes *axes = &options->axes;
    int lengths = options->lengths.rank;
    if (axes->count < 0 || axes->count > QN_MAX_RANK || lengths < 0 || lengths > QN_MAX_RANK)
        return qi_fail(ctx, QN_ERROR_SHAPE, "a transform has from 0 to %d axes", QN_MAX_RANK);
    bool listed = axes->count || (axes->flags & QN_AXES_LISTED);
    r->count = listed ? axes->count : lengths ? lengths : rank;
    if (lengths && lengths != r->count)
        return qi_fail(ctx, QN_ERROR_SHAPE, "there are %d lengths for %d axes; give one for each",
                       lengths, r->count);
    if (r->count == 0 && (r->way & REAL))
        return qi_fail(ctx, QN_ERROR_SHAPE, "a real transform needs at least one axis");
    for (int i = 0; i < r->count; i++) {
        r->axes[i] = listed ? axes->axis[i] : i - r->count;
        if (!qi_check_axis(ctx, &r->axes[i], rank))
            return false;
    }
    return true;
}

static bool resolve(qn_array a, const qn_fft_options *options, request *r)
{
    qn_context *ctx = a.context;
    qn_shape shape = qn_shape_of(a);
    qn_dtype dtype = qn_dtype_of(a);
    if (ctx->status || !resolve_axes(ctx, options, shape.rank, r))
        return false;
    if (r->way == REAL && qi_is_complex(dtype))
        return qi_fail(ctx, QN_ERROR_TYPE,
                       "the input is %s; take its real part, or use the complex transform",
                       qi_types[dtype].name);
    if ((unsigned)options->norm > QN_FFT_FORWARD)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "%d is no qn_fft_norm", (int)options->norm);
    r->norm = options->norm;
    r->dtype = qi_fit(ctx, qi_is_inexact(dtype) ? qi_promote(dtype, QN_C64) : QN_C128);
    qn_shape largest = shape;
    for (int i = 0; i < r->count; i++) {
        int axis = r->axes[i];
        int64_t length = options->lengths.rank ? options->lengths.dims[i] : 0;
        if (length == 0 && r->way == REAL_INVERSE && i == r->count - 1)
            length = 2 * (shape.dims[axis] - 1);
        else if (length == 0)
            length = shape.dims[axis];
        if (length < 1)
            return qi_fail(ctx, QN_ERROR_SHAPE,
                           "a transform of length %lld along axis %d of shape %s has no points; "
                           "give a length of at least 1",
                           (long long)length, axis, qi_shape_show(&shape).text);
        r->lengths[i] = length;
        largest.dims[axis] = qi_max(largest.dims[axis], length);
    }
    return qi_check_new(ctx, &r->dtype, &largest);
}

/* The functions below take over the handle `a`, so that memory is reused from axis to axis. */

/* The elements of `a` as `dtype`, with `length` of them along the axis. */
static qi_buffer *take_as(qn_array a, qn_dtype dtype, int axis, int64_t length)
{
    qn_scope scope = qn_scope_begin(a.context);
    qn_array typed = qn_dtype_of(a) == dtype ? a : qn_astype(a, dtype);
    qi_buffer *buffer = qi_take_buffer(qi_resize_axis(typed, axis, length));
    qn_scope_end(scope);
    qn_free(a);
    return buffer;
}

static qi_transform describe(const request *r, const qn_shape *shape, int axis, int64_t length)
{
    bool inverse = r->way & INVERSE;
    qi_transform transform = {r->dtype, 1,       length,
                              1,        inverse, inverse && r->norm == QN_FFT_BACKWARD};
    for (int i = 0; i < shape->rank; i++)
        if (i != axis)
            *(i < axis ? &transform.outer : &transform.inner) *= shape->dims[i];
    return transform;
}

static qn_array complex_axis(qn_array a, const request *r, int axis, int64_t length)
{
    qn_context *ctx = a.context;
    qn_shape shape = qn_shape_of(a);
    qi_transform transform = describe(r, &shape, axis, length);
    shape.dims[axis] = length;
    if (qi_shape_size(&shape) == 0)
        return qn_zeros(ctx, r->dtype, shape);
    return qi_wrap_buffer(
        ctx, r->dtype, &shape,
        qi_transform_complex(ctx, &transform, take_as(a, r->dtype, axis, length)));
}

static qn_array real_last_axis(qn_array a, const request *r, int last, int64_t length)
{
    qn_context *ctx = a.context;
    qn_shape shape = qn_shape_of(a);
    qi_transform transform = describe(r, &shape, last, length);
    qn_dtype real = qi_types[r->dtype].component;
    qn_dtype given = transform.inverse ? r->dtype : real,
             made = transform.inverse ? real : r->dtype;
    int64_t bins = length / 2 + 1;
    shape.dims[last] = transform.inverse ? length : bins;
    if (qi_shape_size(&shape) == 0)
        return qn_zeros(ctx, made, shape);
    if (length % 2 == 0) {
        qi_buffer *input = take_as(a, given, last, transform.inverse ? bins : length);
        return qi_wrap_buffer(ctx, made, &shape, qi_transform_even(ctx, &transform, input));
    }
    if (!transform.inverse)
        return qn_copy(qn_slice(complex_axis(a, r, last, length), last, 0, bins, 1));
    qi_buffer *all = qi_mirror_bins(ctx, &transform, take_as(a, given, last, bins));
    return qn_copy(qn_real(complex_axis(qi_wrap_buffer(ctx, given, &shape, all), r, last, length)));
}

static qn_array real_axis(qn_array a, const request *r, int axis, int64_t length)
{
    int last = qn_ndim(a) - 1;
    if (qi_status(a.context))
        return qi_no_array(a.context);
    if (axis == last)
        return real_last_axis(a, r, last, length);
    qn_array moved = real_last_axis(qn_swapaxes(a, axis, last), r, last, length);
    return qn_copy(qn_swapaxes(moved, axis, last));
}

/* What remains to be applied, given that the engines divide only for the usual inverse. */
static double scale_of(const request *r)
{
    double points = 1;
    for (int i = 0; i < r->count; i++)
        points *= (double)r->lengths[i];
    if (r->norm == QN_FFT_ORTHO)
        return 1 / sqrt(points);
    return r->norm == QN_FFT_FORWARD && !(r->way & INVERSE) ? 1 / points : 1;
}

static qn_array run(qn_array a, const request *r)
{
    int last = r->count - 1;
    for (int step = 0; step <= last && !qi_status(a.context); step++) {
        int i = r->way == REAL_INVERSE ? step : last - step;
        bool is_real = (r->way & REAL) && i == last;
        a = (is_real ? real_axis : complex_axis)(a, r, r->axes[i], r->lengths[i]);
    }
    double scale = scale_of(r);
    return scale == 1 ? a : qn_multiply(a, qn_scalar(a.context, scale));
}

static qn_array transform_with(const char *operation, qn_array a, direction way,
                               const qn_fft_options *given)
{
    qi_compound call;
    qn_fft_options options;
    request r = {way};
    if (!qi_begin(&call, a.context, operation))
        return qi_no_array(a.context);
    if (!qi_read_options(a.context, &options, sizeof options, given) || !resolve(a, &options, &r))
        return qi_end(&call, qi_no_array(a.context));
    qn_array result = run(qn_copy(a), &r);
    bool stays_half = way == REAL_INVERSE && r.count == 1 && qn_dtype_of(a) == QN_F16;
    return qi_end(&call, stays_half ? qn_astype(result, QN_F16) : result);
}

/* Over the last `count` axes, or all for 0. `length` is that of the last one. */
static qn_array transform_last(const char *operation, qn_array a, direction way, int count,
                               int64_t length)
{
    const qi_array *array = qi_array_enter(operation, a);
    qn_fft_options options = {sizeof options};
    options.lengths.rank = count || !array ? count : array->layout.shape.rank;
    if (options.lengths.rank)
        options.lengths.dims[options.lengths.rank - 1] = length;
    return transform_with(operation, a, way, &options);
}

qn_array qn_fft(qn_array a)
{
    return transform_last(__func__, a, FORWARD, 1, 0);
}

qn_array qn_fft2(qn_array a)
{
    return transform_last(__func__, a, FORWARD, 2, 0);
}

qn_array qn_fftn(qn_array a)
{
    return transform_last(__func__, a, FORWARD, 0, 0);
}

qn_array qn_fftn_with(qn_array a, const qn_fft_options *options)
{
    return transform_with(__func__, a, FORWARD, options);
}

qn_array qn_ifft(qn_array a)
{
    return transform_last(__func__, a, INVERSE, 1, 0);
}

qn_array qn_ifft2(qn_array a)
{
    return transform_last(__func__, a, INVERSE, 2, 0);
}

qn_array qn_ifftn(qn_array a)
{
    return transform_last(__func__, a, INVERSE, 0, 0);
}

qn_array qn_ifftn_with(qn_array a, const qn_fft_options *options)
{
    return transform_with(__func__, a, INVERSE, options);
}

qn_array qn_rfft(qn_array a)
{
    return transform_last(__func__, a, REAL, 1, 0);
}

qn_array qn_rfft2(qn_array a)
{
    return transform_last(__func__, a, REAL, 2, 0);
}

qn_array qn_rfftn(qn_array a)
{
    return transform_last(__func__, a, REAL, 0, 0);
}

qn_array qn_rfftn_with(qn_array a, const qn_fft_options *options)
{
    return transform_with(__func__, a, REAL, options);
}

qn_array qn_irfft(qn_array a, int64_t length)
{
    return transform_last(__func__, a, REAL_INVERSE, 1, length);
}

qn_array qn_irfft2(qn_array a, int64_t length)
{
    return transform_last(__func__, a, REAL_INVERSE, 2, length);
}

qn_array qn_irfftn(qn_array a, int64_t length)
{
    return transform_last(__func__, a, REAL_INVERSE, 0, length);
}

qn_array qn_irfftn_with(qn_array a, const qn_fft_options *options)
{
    return transform_with(__func__, a, REAL_INVERSE, options);
}
