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

static double scale_of(const request *r, int64_t length)
{
    if (r->norm == QN_FFT_ORTHO)
        return 1 / sqrt((double)length);
    bool divides = r->norm == (r->way & INVERSE ? QN_FFT_BACKWARD : QN_FFT_FORWARD);
    return divides ? 1 / (double)length : 1;
}

/* Transforms the request's axis number `i`. */
static qn_array along(qn_array a, const request *r, int i, bool is_real)
{
    int axis = r->axes[i];
    int64_t length = r->lengths[i], bins = length / 2 + 1;
    bool inverse = r->way & INVERSE;
    qn_dtype real = qi_types[r->dtype].component;
    qn_shape shape = qn_shape_of(a);
    shape.dims[axis] = is_real && !inverse ? bins : length;
    if (qi_shape_size(&shape) == 0)
        return qn_zeros(a.context, is_real && inverse ? real : r->dtype, shape);
    a = qn_astype(a, is_real && !inverse ? real : r->dtype);
    a = qi_resize_axis(a, axis, is_real && inverse ? bins : length);
    return qi_fft(a, (qi_fft_parameters){length, scale_of(r, length), axis, inverse, is_real});
}

/* Different axes commute. The innermost goes last, where the operands of the work that fuses into
 * the result are read in row order. One that is listed twice keeps NumPy's order. */
static qn_array run(qn_array a, const request *r)
{
    int complex_count = r->way & REAL ? r->count - 1 : r->count;
    if (r->way == REAL)
        a = along(a, r, complex_count, true);
    for (int axis = 0; axis < QN_MAX_RANK; axis++)
        for (int step = 0; step < complex_count; step++) {
            int i = r->way == REAL_INVERSE ? step : complex_count - 1 - step;
            if (r->axes[i] == axis)
                a = along(a, r, i, false);
        }
    return r->way == REAL_INVERSE ? along(a, r, complex_count, true) : a;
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

/* A Hermitian transform is the real one of the other direction, with its complex side conjugated
 * and its scaling that of this direction. */
static qn_array hermitian(const char *operation, qn_array a, direction way,
                          const qn_fft_options *given)
{
    qi_compound call;
    qn_fft_options options;
    if (!qi_begin(&call, a.context, operation))
        return qi_no_array(a.context);
    if (!qi_read_options(a.context, &options, sizeof options, given))
        return qi_end(&call, qi_no_array(a.context));
    options.size = sizeof options;
    if (options.norm == QN_FFT_BACKWARD || options.norm == QN_FFT_FORWARD)
        options.norm = options.norm == QN_FFT_BACKWARD ? QN_FFT_FORWARD : QN_FFT_BACKWARD;
    if (way == INVERSE)
        return qi_end(&call, qn_conj(qn_rfftn_with(a, &options)));
    return qi_end(&call, qn_irfftn_with(qi_is_complex(qn_dtype_of(a)) ? qn_conj(a) : a, &options));
}

qn_array qn_hfft(qn_array a, int64_t length)
{
    const qn_fft_options options = {sizeof options, .lengths = QN_SHAPE(length)};
    return hermitian(__func__, a, FORWARD, &options);
}

qn_array qn_hfftn_with(qn_array a, const qn_fft_options *options)
{
    return hermitian(__func__, a, FORWARD, options);
}

qn_array qn_ihfft(qn_array a)
{
    const qn_fft_options options = {sizeof options, QN_AXES(-1)};
    return hermitian(__func__, a, INVERSE, &options);
}

qn_array qn_ihfftn_with(qn_array a, const qn_fft_options *options)
{
    return hermitian(__func__, a, INVERSE, options);
}
