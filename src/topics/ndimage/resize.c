/* Resizes an axis at a time, as a gather and a weighted sum with tables that the host computes. */
#include "array/elementwise.h"
#include "topics/common/tables.h"
#include "topics/index/places.h"
#include "topics/ndimage/common.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/reduce.h>
#include <quern/view.h>

enum {
    LONGEST_AXIS =
        1 << 26,           /* which keeps the tables' indices in int32, and their sizes in size_t */
    MOST_UNROLLED_TAPS = 6 /* a reduction over so few costs more than it sums */
};

typedef struct resizing {
    qn_resize_options options;
    int count;
    int axes[QN_MAX_RANK];
    int64_t lengths[QN_MAX_RANK];
} resizing;

static double sinc(double x)
{
    double angle = 3.14159265358979323846 * x;
    return x == 0 ? 1 : sin(angle) / angle;
}

/* How far from its centre a method's kernel reaches. */
static double support_of(qn_resize_method method)
{
    return method == QN_RESIZE_LINEAR ? 1 : method == QN_RESIZE_CUBIC ? 2 : 3;
}

/* The kernel at a distance within its support. */
static double kernel_at(qn_resize_method method, double x)
{
    if (method == QN_RESIZE_LINEAR)
        return 1 - x;
    if (method == QN_RESIZE_LANCZOS)
        return sinc(x) * sinc(x / 3);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((2.5 - 0.5 * x) * x - 4) * x + 2;
}

/* What an axis's tables depend on, beside its new length. */
typedef union axis_change {
    struct {
        int32_t old;
        uint16_t method, antialiases;
    };
    uint64_t variant;
} axis_change;

/* How many old elements a unit of the kernel spans. */
static double width_of(axis_change change, int64_t length)
{
    return change.antialiases ? fmax(change.old / (double)length, 1) : 1;
}

static int64_t count_taps(axis_change change, int64_t length)
{
    return qi_min((int64_t)ceil(2 * support_of(change.method) * width_of(change, length)),
                  change.old);
}

/* The old elements that one result reads. Those that would fall outside are left out. */
typedef struct footprint {
    double centre;
    int64_t first, last;
} footprint;

static footprint footprint_of(axis_change change, int64_t length, int64_t result)
{
    double centre = ((double)result + 0.5) * (change.old / (double)length) - 0.5;
    double reach = support_of(change.method) * width_of(change, length);
    return (footprint){centre, qi_max((int64_t)floor(centre - reach) + 1, 0),
                       qi_min((int64_t)ceil(centre + reach) - 1, change.old - 1)};
}

static void fill_nearest(char *at, const qi_table_key *key)
{
    const axis_change change = {.variant = key->variant};
    int32_t *places = (int32_t *)(void *)at;
    for (int64_t i = 0; i < key->length; i++)
        places[i] = (int32_t)((2 * i + 1) * change.old / (2 * key->length));
}

/* A result with taps to spare reads its last element again, with a weight of 0. */
static void fill_places(char *at, const qi_table_key *key)
{
    const axis_change change = {.variant = key->variant};
    int32_t *places = (int32_t *)(void *)at;
    int64_t taps = count_taps(change, key->length);
    for (int64_t i = 0; i < key->length; i++) {
        footprint read = footprint_of(change, key->length, i);
        for (int64_t tap = 0; tap < taps; tap++)
            places[tap * key->length + i] = (int32_t)qi_min(read.first + tap, read.last);
    }
}

/* Each result's weights are scaled to a sum of 1. */
static void fill_weights(char *at, const qi_table_key *key)
{
    const axis_change change = {.variant = key->variant};
    double width = width_of(change, key->length);
    int64_t taps = count_taps(change, key->length);
    for (int64_t i = 0; i < key->length; i++) {
        footprint read = footprint_of(change, key->length, i);
        int64_t count = qi_min(taps, read.last - read.first + 1);
        double start = (double)read.first - read.centre, total = 0;
        for (int64_t tap = 0; tap < count; tap++)
            total += kernel_at(change.method, fabs(start + (double)tap) / width);
        for (int64_t tap = 0; tap < count; tap++) {
            double weight = kernel_at(change.method, fabs(start + (double)tap) / width) / total;
            qi_scalar_store(qi_scalar_cast(qi_scalar_real(weight), key->dtype),
                            at + (tap * key->length + i) * qi_types[key->dtype].size);
        }
    }
}

static qn_array table_of(qn_context *ctx, qi_table_key key, qn_shape shape)
{
    uint64_t bytes = (uint64_t)qi_shape_size(&shape) * qi_types[key.dtype].size;
    return qi_wrap_buffer(ctx, key.dtype, &shape, qi_kept_table(ctx, key, bytes));
}

static qn_array weighted(qn_array a, int axis, qn_array places, qn_array factors)
{
    qn_array values = qi_take_trusted(a, places, axis);
    if (!qi_is_complex(qn_dtype_of(a)))
        values = qi_converted(values, qn_dtype_of(factors));
    for (int after = axis + 1; after < qn_ndim(a); after++)
        factors = qn_expand_dims(factors, -1);
    return qn_multiply(values, factors);
}

/* Both tables have a row for each tap, and a column for each result along the axis. */
static qn_array sum_taps(qn_array a, int axis, qn_array places, qn_array factors)
{
    int64_t taps = qn_len(places);
    if (taps > MOST_UNROLLED_TAPS)
        return qn_sum_axes(weighted(a, axis, places, factors), QN_AXES(axis));
    qn_array sum = qi_no_array(a.context);
    for (int64_t tap = 0; tap < taps; tap++) {
        qn_array term = weighted(a, axis, qn_index(places, 0, tap), qn_index(factors, 0, tap));
        sum = tap ? qn_add(sum, term) : term;
    }
    return sum;
}

static qn_array resize_axis(qn_array a, int axis, int64_t length, const qn_resize_options *options)
{
    qn_context *ctx = a.context;
    const axis_change change = {{(int32_t)qn_dim(a, axis), (uint16_t)options->method,
                                 !(options->flags & QN_RESIZE_NO_ANTIALIAS)}};
    qi_table_key places = {fill_nearest, QN_I32, length, change.variant};
    if (options->method == QN_RESIZE_NEAREST)
        return qi_take_trusted(a, table_of(ctx, places, QN_SHAPE(length)), axis);
    places.fill = fill_places;
    qi_table_key weights = {fill_weights, qi_summing_type(ctx, qn_dtype_of(a)), length,
                            change.variant};
    qn_shape shape = QN_SHAPE(count_taps(change, length), length);
    return sum_taps(a, axis, table_of(ctx, places, shape), table_of(ctx, weights, shape));
}

/* The axis that shrinks most goes first, which leaves the least work for the others. */
static int next_axis(const resizing *work, const qn_shape *shape)
{
    int best = -1;
    double least = 0;
    for (int i = 0; i < work->count; i++) {
        int64_t old = shape->dims[work->axes[i]];
        double ratio = (double)work->lengths[i] / (double)old;
        if (work->lengths[i] != old && (best < 0 || ratio < least)) {
            best = i;
            least = ratio;
        }
    }
    return best;
}

static bool read_request(qn_context *ctx, const qn_shape *old, const qn_shape *shape,
                         resizing *work)
{
    qn_resize_options *options = &work->options;
    qi_error error;
    if (!qi_shape_check(shape, &error))
        return qi_fail_with(ctx, &error);
    if ((unsigned)options->method > QN_RESIZE_LANCZOS)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "%d is no qn_resize_method", (int)options->method);
    if (options->flags & ~(uint32_t)QN_RESIZE_NO_ANTIALIAS)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "the flags %#x are not all known", options->flags);
    work->count = qi_list_axes(ctx, &options->axes, old->rank, false, work->axes);
    if (work->count < 0)
        return false;
    if (options->axes.count == 0 && !(options->axes.flags & QN_AXES_LISTED))
        work->count = (int)qi_min(work->count, shape->rank);
    if (work->count != shape->rank)
        return qi_fail(ctx, QN_ERROR_SHAPE, "the shape %s has %d lengths for %d axes",
                       qi_shape_show(shape).text, (int)shape->rank, work->count);
    for (int i = 0; i < work->count; i++) {
        int64_t from = old->dims[work->axes[i]], to = work->lengths[i] = shape->dims[i];
        if (from == 0 && to > 0)
            return qi_fail(ctx, QN_ERROR_SHAPE, "axis %d is empty, so it cannot grow",
                           work->axes[i]);
        if (from > LONGEST_AXIS || to > LONGEST_AXIS)
            return qi_fail(ctx, QN_ERROR_LIMIT, "a resized axis has at most %d elements, not %lld",
                           LONGEST_AXIS, (long long)qi_max(from, to));
    }
    return true;
}

static qn_array resize(qn_array a, const qn_shape *lengths, const qn_resize_options *options)
{
    qn_context *ctx = a.context;
    qn_dtype dtype = qn_dtype_of(a);
    qn_shape shape = qn_shape_of(a), wanted = shape;
    resizing work = {0};
    if (!qi_read_image_options(ctx, &work.options, sizeof work.options, options,
                               "qn_resize_options") ||
        !read_request(ctx, &shape, lengths, &work))
        return qi_no_array(ctx);
    for (int i = 0; i < work.count; i++)
        wanted.dims[work.axes[i]] = work.lengths[i];
    bool is_nearest = work.options.method == QN_RESIZE_NEAREST;
    qn_dtype result_type = dtype == QN_BOOL && !is_nearest ? QN_F32 : dtype;
    if (!qi_check_new(ctx, &result_type, &wanted) || qi_shape_size(&wanted) == 0)
        return qn_zeros(ctx, result_type, wanted);
    if (qi_shape_equal(&shape, &wanted))
        return qn_astype(a, result_type);

    for (int i = next_axis(&work, &shape); i >= 0 && !ctx->status; i = next_axis(&work, &shape)) {
        int axis = work.axes[i];
        shape.dims[axis] = work.lengths[i];
        a = resize_axis(a, axis, work.lengths[i], &work.options);
    }
    return is_nearest ? a : qi_from_sums(a, dtype);
}

qn_array qn_resize_image(qn_array a, qn_shape shape, qn_resize_method method)
{
    qi_compound call;
    if (!qi_begin_with(&call, a.context, __func__, a, a))
        return qi_no_array(a.context);
    const qn_resize_options options = {sizeof options, method};
    return qi_end(&call, resize(a, &shape, &options));
}

qn_array qn_resize_image_with(qn_array a, qn_shape shape, const qn_resize_options *options)
{
    qi_compound call;
    if (!qi_begin_with(&call, a.context, __func__, a, a))
        return qi_no_array(a.context);
    return qi_end(&call, resize(a, &shape, options));
}
