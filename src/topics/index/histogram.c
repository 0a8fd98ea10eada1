/* Counts values in bins, as a scatter-add onto zeros. */
#include "array/elementwise.h"
#include "gradient/rules.h"
#include "graph/promote.h"
#include "topics/index/places.h"
#include "topics/index/scatter.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/histogram.h>
#include <quern/reduce.h>
#include <quern/sort.h>
#include <quern/view.h>

/* A literal, so that equal tallies are seen to be equal. */
static qn_array filled(qn_context *ctx, qn_dtype dtype, qn_shape shape, int value)
{
    return qn_broadcast_to(qn_astype(qi_literal(ctx, qi_scalar_int(value)), dtype), shape);
}

static qn_dtype bin_type(int64_t bins)
{
    return bins >= INT32_MAX ? QN_I64 : QN_I32;
}

static void check_weights(qn_array a, qn_array weights)
{
    qn_shape shape = qn_shape_of(a), theirs = qn_shape_of(weights);
    if (!qi_shape_equal(&shape, &theirs))
        qi_raise(a.context, QN_ERROR_SHAPE, "the weights have shape %s, and the values %s",
                 qi_shape_show(&theirs).text, qi_shape_show(&shape).text);
}

/* `weights` is NULL to count. A negative bin is left out. */
static qn_array tally(qn_array bin, int64_t bins, const qn_array *weights, qn_dtype dtype)
{
    qn_context *ctx = bin.context;
    qn_shape shape = qn_shape_of(bin);
    if (weights)
        check_weights(bin, *weights);
    /* Devices add 32 bits faster. */
    qn_dtype held = !weights && qn_size(bin) <= INT32_MAX ? QN_I32 : dtype;
    qn_array sums = filled(ctx, held, QN_SHAPE(bins), 0);
    qn_array values = weights ? qn_astype(*weights, held) : filled(ctx, held, shape, 1);
    sums = qi_scattered(sums, qn_astype(bin, bin_type(bins)), values, QI_SCATTER_ADD);
    return qn_astype(sums, dtype);
}

/* Both from one pass. */
static void find_extremes(qn_array a, qn_array extremes[2])
{
    extremes[0] = qn_min(a);
    extremes[1] = qn_max(a);
    qn_eval_all(extremes, 2);
}

static qn_array bincount(const char *operation, qn_array a, const qn_array *weights, int64_t bins)
{
    qn_array other = weights ? *weights : a;
    qn_context *ctx = qi_either_context(a, other);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, operation, a, other))
        return qi_no_array(ctx);
    qn_shape shape = qn_shape_of(a);
    if (shape.rank != 1)
        qi_raise(ctx, QN_ERROR_SHAPE, "the values must be a vector, not of shape %s; ravel them",
                 qi_shape_show(&shape).text);
    else if (bins < 0)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the least length %lld is negative", (long long)bins);
    else if (weights && qi_is_complex(qn_dtype_of(*weights)))
        qi_raise(ctx, QN_ERROR_TYPE, "the weights must be real; count each part on its own");
    a = qn_dtype_of(a) == QN_BOOL ? a : qi_as_indices(a);
    if (qn_size(a) > 0) {
        qn_array extremes[2];
        find_extremes(a, extremes);
        int64_t least = qn_item_int(extremes[0]), most = qn_item_int(extremes[1]);
        if (least < 0 || most >= QI_MAX_SIZE)
            qi_raise(ctx, QN_ERROR_ARGUMENT, "there can be no bin for the value %lld",
                     (long long)(least < 0 ? least : most));
        else
            bins = qi_max(bins, most + 1);
    }
    return qi_end(&call, tally(a, bins, weights, qi_fit(ctx, weights ? QN_F64 : QN_I64)));
}

qn_array qn_bincount(qn_array a, int64_t least_length)
{
    return bincount(__func__, a, NULL, least_length);
}

qn_array qn_bincount_weighted(qn_array a, qn_array weights, int64_t least_length)
{
    return bincount(__func__, a, &weights, least_length);
}

static qn_array upper_edges(qn_array edges)
{
    return qn_slice(edges, 0, 1, QN_NONE, 1);
}

static qn_array lower_edges(qn_array edges)
{
    return qn_slice(edges, 0, 0, -1, 1);
}

/* From each value's bin, which may be anything for a value outside the edges. */
static qn_array histogram_of(qn_array a, qn_array bin, qn_array edges,
                             const qn_histogram_options *options)
{
    qn_context *ctx = a.context;
    const qn_array *weights = options->weights.context ? &options->weights : NULL;
    qn_dtype dtype = weights ? qn_dtype_of(*weights) : qi_fit(ctx, QN_I64);
    qn_dtype wide =
        qi_fit(ctx, qi_is_inexact(dtype) ? qi_promote(dtype, QN_F64) : qi_sum_type(dtype));
    qn_array inside = qn_logical_and(qn_greater_equal(a, qn_index(edges, 0, 0)),
                                     qn_less_equal(a, qn_index(edges, 0, -1)));
    bin = qn_where(inside, bin, qi_literal(ctx, qi_scalar_int(-1)));
    qn_array counts = qn_astype(tally(bin, qn_size(edges) - 1, weights, wide), dtype);
    if (!(options->flags & QN_HISTOGRAM_DENSITY))
        return counts;
    qn_array widths =
        qn_astype(qn_subtract(upper_edges(edges), lower_edges(edges)), qi_fit(ctx, QN_F64));
    return qn_divide(qn_divide(counts, widths), qn_sum(counts));
}

static bool read_options(qn_array a, qn_histogram_options *ours, const qn_histogram_options *theirs)
{
    qn_context *ctx = a.context;
    if (!qi_read_options(ctx, ours, sizeof *ours, theirs))
        return false;
    if (ours->flags & ~(uint32_t)(QN_HISTOGRAM_RANGE | QN_HISTOGRAM_DENSITY))
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "the flags %#x are not all known", ours->flags);
    if (ours->weights.context && !qi_array_get(ctx, ours->weights))
        return false;
    if (qi_is_complex(qn_dtype_of(a)))
        return qi_fail(ctx, QN_ERROR_TYPE, "the values must be real; take a part or the magnitude");
    return !ctx->status;
}

/* NumPy's edges, to the bit: from the values' extremes it computes them in the values' type. */
static qn_array even_edges(qn_array a, int64_t bins, qn_histogram_options *options)
{
    qn_context *ctx = a.context;
    qn_dtype dtype = qn_dtype_of(a), real = qi_fit(ctx, QN_F64);
    dtype = qi_is_float(dtype) ? dtype : real;
    if (!(options->flags & QN_HISTOGRAM_RANGE)) {
        qn_array extremes[2] = {qn_scalar(ctx, 0), qn_scalar(ctx, 1)};
        if (qn_size(a) > 0) {
            find_extremes(qn_astype(a, dtype), extremes);
            real = dtype;
        }
        options->low = qn_item(extremes[0]);
        options->high = qn_item(extremes[1]);
    }
    if (!(options->low <= options->high) || !isfinite(options->high - options->low))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the range from %g to %g must be finite and rise%s",
                 options->low, options->high,
                 options->flags & QN_HISTOGRAM_RANGE ? "" : "; give one that is");
    else if (isinf(qi_scalar_cast(qi_scalar_real(options->high - options->low), real).real))
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "the range from %g to %g is wider than %s holds; use a wider type", options->low,
                 options->high, qi_types[real].name);
    double margin = options->low == options->high ? 0.5 : 0;
    qn_array low = qn_astype(qn_scalar(ctx, options->low -= margin), real);
    qn_array high = qn_astype(qn_scalar(ctx, options->high += margin), real);
    qn_array step = qn_divide(qn_subtract(high, low), qn_scalar_int(ctx, bins));
    qn_array number = qi_counting(ctx, bins + 1, 0);
    qn_array edges = qn_add(qn_multiply(qn_astype(number, real), step), low);
    edges = qn_where(qn_equal(number, qn_scalar_int(ctx, bins)), high, edges);
    return qn_astype(edges, dtype);
}

static int digits_of(qn_dtype dtype)
{
    return dtype == QN_F16 ? 11 : dtype == QN_F32 ? 24 : 53;
}

/* A bound, in bins, on how far rounding and underflow move a scaled value against an edge. */
static double doubt_of(qn_dtype dtype, int64_t bins, double low, double high)
{
    double tiny = dtype == QN_F16 ? 0x1p-14 : dtype == QN_F32 ? 0x1p-126 : 0x1p-1022;
    double range = high - low, scale = (double)bins / range;
    double rounding = 8 * (double)bins + 3 * fmax(fabs(low), fabs(high)) * scale;
    return ldexp(rounding, -digits_of(dtype)) + tiny * ((double)bins * scale + range);
}

static qn_array searched_bin(qn_array a, qn_array edges)
{
    return qn_searchsorted(qn_slice(edges, 0, 1, -1, 1), a, QN_SIDE_RIGHT);
}

/* Scaling finds the nearest edge, and for a value too close to call, the edge itself decides. All
 * other values read edge 0, since a GPU serves scattered reads one after another. */
static qn_array even_bin(qn_array a, qn_array edges, int64_t bins, double low, double high)
{
    static const qi_op WITHIN = {"within", 2, .real = "fmin(fmax($0, ($V)0), $1)"};
    qn_context *ctx = a.context;
    double doubt = doubt_of(qn_dtype_of(a), bins, low, high);
    if (!(doubt < 0.5) || bins >= INT32_MAX)
        return searched_bin(a, edges);
    qn_array above = qn_subtract(qn_astype(a, qi_computed_as(qn_dtype_of(a))), qn_scalar(ctx, low));
    qn_array scaled = qn_multiply(above, qn_scalar(ctx, (double)bins / (high - low)));
    scaled = qi_elementwise(NULL, &WITHIN, (const qn_array[]){scaled, qn_scalar_int(ctx, bins)});
    qn_array nearest = qn_rint(scaled), number = qn_astype(nearest, QN_I32);
    qn_array close = qn_less_equal(qn_abs(qn_subtract(scaled, nearest)), qn_scalar(ctx, doubt));
    qn_array edge = qi_take_trusted(edges, qn_where(close, number, qn_scalar_int(ctx, 0)), 0);
    qn_array before = qn_less(qn_where(close, a, scaled), qn_where(close, edge, nearest));
    return qn_minimum(qn_subtract(number, before), qn_scalar_int(ctx, bins - 1));
}

/* Steps smaller than the type's own would make edges coincide. */
static void check_steps(qn_context *ctx, qn_dtype dtype, int64_t bins, double low, double high)
{
    int exponent;
    frexp(fmax(fabs(low), fabs(high)) * (1 - 0x1p-53), &exponent);
    if ((high - low) / (double)bins < ldexp(1, exponent - digits_of(dtype)))
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "%s cannot tell %lld bins from %g to %g apart; use fewer, or a wider type",
                 qi_types[dtype].name, (long long)bins, low, high);
}

/* Gives the counts and the edges. */
static void count_evenly(qn_array a, int64_t bins, qn_histogram_options options, qn_array *results)
{
    results[1] = qn_eval(even_edges(a, bins, &options));
    qn_dtype dtype = qn_dtype_of(results[1]);
    check_steps(a.context, dtype, bins, options.low, options.high);
    a = qn_astype(a, dtype);
    results[0] = histogram_of(a, even_bin(a, results[1], bins, options.low, options.high),
                              results[1], &options);
}

typedef struct even_parameters {
    int64_t bins;
    double low, high;
    uint32_t flags;    /* qn_histogram_flags */
    uint32_t weighted; /* by a second input */
} even_parameters;

static void count_in_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                          qn_array *outputs)
{
    const even_parameters *p = parameters;
    const qn_histogram_options options = {sizeof options, .flags = p->flags, .low = p->low,
                                          .high = p->high,
                                          .weights = p->weighted ? inputs[1] : (qn_array){NULL}};
    if (!ctx->status)
        count_evenly(inputs[0], p->bins, options, outputs);
}

static qn_dtype counts_type(qn_context *ctx, const qn_histogram_options *options)
{
    qn_dtype dtype = options->weights.context ? qn_dtype_of(options->weights) : qi_fit(ctx, QN_I64);
    if (!(options->flags & QN_HISTOGRAM_DENSITY))
        return dtype;
    qn_dtype real = qi_fit(ctx, QN_F64);
    return qi_is_inexact(dtype) ? qi_promote(dtype, real) : real;
}

static void count_later(qn_array a, int64_t bins, const qn_histogram_options *options,
                        qn_array *results);

static qn_array count_between_edges(const void *parameters, const qn_array *inputs)
{
    const even_parameters *p = parameters;
    qn_histogram_options options = {sizeof options, .flags = p->flags, .low = p->low,
                                    .high = p->high};
    qn_array unweighted[2];
    count_later(inputs[0], p->bins, &options, unweighted);
    options.weights = inputs[1];
    qn_array edges = unweighted[1], a = qn_astype(inputs[0], qn_dtype_of(edges));
    return histogram_of(a, searched_bin(a, edges), edges, &options);
}

static void histogram_vjp(qn_context *ctx, const qi_vjp *call)
{
    if (call->wanted[0])
        qi_raise(ctx, QN_ERROR_UNSUPPORTED,
                 "histogram has no gradient for its values, since its bins are steps, but only for "
                 "its weights; make the values a constant with qn_stop_gradient");
    else if (qi_has_cotangent(call, 0))
        qi_vjp_through(ctx, call, count_between_edges);
    else
        call->gradients[1] = qi_nothing(ctx);
}

/* Without a range, the extremes decide how bins are found, so the host must wait for them. */
static void count_later(qn_array a, int64_t bins, const qn_histogram_options *options,
                        qn_array *results)
{
    static const qi_primitive IN_RANGE = {"histogram", QI_FUSION_OPAQUE, .body = count_in_body,
                                          .vjp = histogram_vjp};
    static const qi_primitive BETWEEN_EXTREMES = {
        "histogram", QI_FUSION_OPAQUE, .body = count_in_body, .flags = QI_PRIMITIVE_WAITS,
        .vjp = histogram_vjp};
    qn_context *ctx = a.context;
    bool is_known = options->flags & QN_HISTOGRAM_RANGE || qn_size(a) == 0;
    const even_parameters p = {bins, options->low, options->high, options->flags,
                               options->weights.context != NULL};
    const qn_array inputs[] = {a, options->weights};
    qn_dtype dtype = qi_is_float(qn_dtype_of(a)) ? qn_dtype_of(a) : qi_fit(ctx, QN_F64);
    if (is_known) {
        /* A bad range is reported by the call. */
        qn_histogram_options range = *options;
        even_edges(a, bins, &range);
        check_steps(ctx, dtype, bins, range.low, range.high);
    }
    if (p.weighted)
        check_weights(a, options->weights);
    const qi_spec specs[] = {{counts_type(ctx, options), QN_SHAPE(bins)},
                             {dtype, QN_SHAPE(bins + 1)}};
    qi_apply_primitive(ctx, is_known ? &IN_RANGE : &BETWEEN_EXTREMES, &p, sizeof p, inputs,
                       1 + (int)p.weighted, specs, results, 2);
}

static void check_bins(qn_context *ctx, int64_t bins)
{
    if (bins < 1 || bins >= QI_MAX_SIZE)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "there cannot be %lld bins", (long long)bins);
}

qn_array qn_histogram(qn_array a, int64_t bins, const qn_histogram_options *options,
                      qn_array *edges)
{
    qn_context *ctx = a.context;
    qi_compound call;
    qn_histogram_options ours;
    if (edges)
        *edges = qi_no_array(ctx);
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    check_bins(ctx, bins);
    if (!read_options(a, &ours, options))
        return qi_end(&call, qi_no_array(ctx));
    qn_array results[] = {qi_no_array(ctx), qi_no_array(ctx)};
    count_later(a, bins, &ours, results);
    qi_node *kept = edges ? qi_read(ctx, results[1]) : NULL;
    qn_array counts = qi_end(&call, results[0]);
    if (kept)
        *edges = qi_wrap(ctx, kept);
    return counts;
}

qn_array qn_histogram_bin_edges(qn_array a, int64_t bins, const qn_histogram_options *options)
{
    qn_context *ctx = a.context;
    qi_compound call;
    qn_histogram_options ours;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    check_bins(ctx, bins);
    if (!read_options(a, &ours, options))
        return qi_end(&call, qi_no_array(ctx));
    qn_array edges = even_edges(a, bins, &ours);
    check_steps(ctx, qn_dtype_of(edges), bins, ours.low, ours.high);
    return qi_end(&call, edges);
}

qn_array qn_histogram_between(qn_array a, qn_array edges, const qn_histogram_options *options)
{
    qn_context *ctx = qi_either_context(a, edges);
    qi_compound call;
    qn_histogram_options ours;
    if (!qi_begin_with(&call, ctx, __func__, a, edges))
        return qi_no_array(ctx);
    if (!read_options(a, &ours, options))
        return qi_end(&call, qi_no_array(ctx));
    if (qn_ndim(edges) != 1 || qn_size(edges) < 2 || qi_is_complex(qn_dtype_of(edges)))
        qi_raise(ctx, QN_ERROR_SHAPE, "the edges must be a vector of at least two real numbers");
    qn_array rises = qn_all(qn_less_equal(lower_edges(edges), upper_edges(edges)));
    qn_array counts = histogram_of(a, searched_bin(a, edges), edges, &ours);
    return qi_end(&call, qi_checked(counts, rises, QI_FAULT_EDGES));
}
