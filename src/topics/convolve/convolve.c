/* The public convolutions and correlations: their modes, options and types. */
#include "graph/promote.h"
#include "topics/convolve/filter.h"

#include <quern/elementwise.h>
#include <quern/view.h>

typedef enum variant { CONVOLVE = 0, CORRELATE = 1, CONVOLVE_2D = 2, CORRELATE_2D = 3 } variant;

static bool check_options(qn_context *ctx, const qn_convolve_options *options, qn_dtype dtype)
{
    if ((unsigned)options->mode > QN_CONVOLVE_VALID ||
        (unsigned)options->boundary > QN_BOUNDARY_SYMMETRIC ||
        (unsigned)options->method > QN_CONVOLVE_FFT)
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "of mode %d, boundary %d and method %d, one is no value of its enum",
                       (int)options->mode, (int)options->boundary, (int)options->method);
    if (options->method == QN_CONVOLVE_FFT && !qi_is_inexact(dtype))
        return qi_fail(
            ctx, QN_ERROR_TYPE,
            "the FFT method is not exact, as %s needs; convert an operand to a float type",
            qi_types[dtype].name);
    qi_scalar fill = qi_scalar_real(options->fill_value);
    return qi_scalar_fits(fill, dtype) ||
           qi_fail(ctx, QN_ERROR_TYPE, "the fill value %s does not fit %s",
                   qi_scalar_show(fill).text, qi_types[dtype].name);
}

static bool check_shapes(qn_context *ctx, const qn_shape *a, const qn_shape *b, bool is_planar)
{
    if (is_planar ? a->rank < 2 || a->rank > 3 || b->rank != 2 : a->rank > 1 || b->rank > 1)
        return qi_fail(ctx, QN_ERROR_SHAPE, "shapes %s and %s do not fit; %s",
                       qi_shape_show(a).text, qi_shape_show(b).text,
                       is_planar ? "give an image of two or three axes, and a filter of two"
                                 : "give two vectors, or use the 2-D form");
    return (qi_shape_size(a) && qi_shape_size(b)) ||
           qi_fail(ctx, QN_ERROR_SHAPE, "of shapes %s and %s, one is empty", qi_shape_show(a).text,
                   qi_shape_show(b).text);
}

/* Where the result starts in the full one along an axis, and its length. NumPy and SciPy each have
 * their own way to round the middle. */
static int64_t place_result(variant kind, qn_convolve_mode mode, int64_t image, int64_t taps,
                            int64_t *length)
{
    int64_t shorter = qi_min(image, taps), longer = qi_max(image, taps);
    if (mode == QN_CONVOLVE_SAME && (kind & CONVOLVE_2D)) {
        *length = image;
        return (taps - (kind == CONVOLVE_2D)) / 2;
    }
    if (mode == QN_CONVOLVE_SAME) {
        *length = longer;
        return (shorter - (kind == CONVOLVE || image >= taps)) / 2;
    }
    int64_t first = mode == QN_CONVOLVE_VALID ? shorter - 1 : 0;
    *length = image + taps - 1 - 2 * first;
    return first;
}

static bool arrange(qi_filter *filter, variant kind, qn_convolve_mode mode)
{
    qn_context *ctx = filter->image.context;
    qn_shape image = qn_shape_of(filter->image), taps = qn_shape_of(filter->taps);
    if (ctx->status)
        return false;
    if (mode == QN_CONVOLVE_VALID) {
        if ((image.dims[0] < taps.dims[0] && image.dims[1] > taps.dims[1]) ||
            (image.dims[0] > taps.dims[0] && image.dims[1] < taps.dims[1]))
            return qi_fail(ctx, QN_ERROR_SHAPE,
                           "neither of (%lld, %lld) and %s lies inside the other, as the valid "
                           "mode needs",
                           (long long)image.dims[0], (long long)image.dims[1],
                           qi_shape_show(&taps).text);
        filter->is.boundary = QN_BOUNDARY_FILL;
        filter->is.fill = 0;
    }
    /* Among zeros a convolution is symmetric, and the smaller operand makes the better taps. */
    bool has_zeros = filter->is.boundary == QN_BOUNDARY_FILL && filter->is.fill == 0;
    bool swaps = has_zeros && image.dims[2] == 1 && qi_shape_size(&taps) > qi_shape_size(&image);
    filter->is.skips = swaps || (has_zeros && !(kind & CONVOLVE_2D));
    for (int axis = 0; axis < 2; axis++)
        filter->is.origin[axis] =
            place_result(kind, mode, image.dims[axis], taps.dims[axis], &filter->is.size[axis]) -
            ((swaps ? image : taps).dims[axis] - 1);
    if (swaps) {
        qn_array larger = filter->is.flipped ? filter->taps : qn_flip(filter->taps);
        filter->taps = qn_index(filter->image, 2, 0);
        filter->image = qn_expand_dims(larger, 2);
        filter->is.flipped = true;
    }
    return !ctx->status;
}

/* Integers are summed without a sign, so that they wrap, and in at least 32 bits. */
static qn_dtype summed_type(qn_dtype dtype)
{
    if (qi_is_inexact(dtype))
        return qi_computed_as(dtype);
    return qi_types[dtype].size == 8 ? QN_U64 : QN_U32;
}

static qn_array compute(qn_array a, qn_array b, variant kind, const qn_convolve_options *options)
{
    qn_context *ctx = a.context;
    qn_shape left = qn_shape_of(a), right = qn_shape_of(b);
    qn_dtype dtype = qi_fit(ctx, qi_promote(qn_dtype_of(a), qn_dtype_of(b)));
    qn_dtype working = summed_type(dtype);
    bool is_planar = kind & CONVOLVE_2D, correlates = kind & CORRELATE;
    if (!check_shapes(ctx, &left, &right, is_planar) || !check_options(ctx, options, dtype))
        return qi_no_array(ctx);

    b = qn_astype(correlates && qi_is_complex(qn_dtype_of(b)) ? qn_conj(b) : b, working);
    qi_filter filter = {.image = qn_reshape(qn_astype(a, working),
                                            is_planar ? QN_SHAPE(left.dims[0], left.dims[1], -1)
                                                      : QN_SHAPE(1, -1, 1)),
                        .taps = is_planar ? b : qn_reshape(b, QN_SHAPE(1, -1)),
                        .is = {.fill = qi_scalar_to_double(
                                   qi_scalar_cast(qi_scalar_real(options->fill_value), dtype)),
                               .boundary = options->boundary,
                               .method = options->method,
                               .flipped = !correlates}};
    qn_convolve_mode usual = kind == CORRELATE ? QN_CONVOLVE_VALID : QN_CONVOLVE_FULL;
    if (!arrange(&filter, kind, options->mode ? options->mode : usual))
        return qi_no_array(ctx);
    qn_array result = qi_filtered(&filter);
    if (left.rank < 3)
        result = is_planar ? qn_index(result, 2, 0) : qn_ravel(result);
    return qn_astype(result, dtype);
}

static qn_array convolve(const char *operation, qn_array a, qn_array b, variant kind,
                         const qn_convolve_options *given)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    qn_convolve_options options;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    if (!qi_array_get(ctx, a) || !qi_array_get(ctx, b) ||
        !qi_read_options(ctx, &options, sizeof options, given))
        return qi_end(&call, qi_no_array(ctx));
    return qi_end(&call, compute(a, b, kind, &options));
}

qn_array qn_convolve(qn_array a, qn_array v, qn_convolve_mode mode)
{
    const qn_convolve_options options = {sizeof options, mode};
    return convolve(__func__, a, v, CONVOLVE, &options);
}

qn_array qn_convolve_with(qn_array a, qn_array v, const qn_convolve_options *options)
{
    return convolve(__func__, a, v, CONVOLVE, options);
}

qn_array qn_correlate(qn_array a, qn_array v, qn_convolve_mode mode)
{
    const qn_convolve_options options = {sizeof options, mode};
    return convolve(__func__, a, v, CORRELATE, &options);
}

qn_array qn_correlate_with(qn_array a, qn_array v, const qn_convolve_options *options)
{
    return convolve(__func__, a, v, CORRELATE, options);
}

qn_array qn_convolve2d(qn_array image, qn_array filter, qn_convolve_mode mode)
{
    const qn_convolve_options options = {sizeof options, mode};
    return convolve(__func__, image, filter, CONVOLVE_2D, &options);
}

qn_array qn_convolve2d_with(qn_array image, qn_array filter, const qn_convolve_options *options)
{
    return convolve(__func__, image, filter, CONVOLVE_2D, options);
}

qn_array qn_correlate2d(qn_array image, qn_array filter, qn_convolve_mode mode)
{
    const qn_convolve_options options = {sizeof options, mode};
    return convolve(__func__, image, filter, CORRELATE_2D, &options);
}

qn_array qn_correlate2d_with(qn_array image, qn_array filter, const qn_convolve_options *options)
{
    return convolve(__func__, image, filter, CORRELATE_2D, options);
}
