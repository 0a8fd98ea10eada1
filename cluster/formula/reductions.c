/* Reductions: each rank reduces its part in one fused kernel, and the hosts combine the results. */
#include "site.h"

#include <math.h>
#include <string.h>

enum { SKIPS_NAN = 1, SPREADS = 2, TAKES_ROOT = 4 };

typedef struct request {
    const qc_site *site;
    qn_cluster *cluster;
    qc_part a;
    uint32_t mask;
    int variant;
} request;

qn_axes qc_kept_axes(uint32_t mask)
{
    qn_axes axes = {.flags = QN_AXES_LISTED | QN_AXES_KEEPDIMS};
    for (int axis = 0; axis < QN_MAX_RANK; axis++)
        if (mask >> axis & 1)
            axes.axis[axes.count++] = axis;
    return axes;
}

qc_part qc_reduce(qn_cluster *cluster, const qc_part *part, uint32_t mask,
                  qn_array (*over_axes)(qn_array, qn_axes), qc_rule rule)
{
    qn_axes axes = qc_kept_axes(mask);
    if (!part->split || !(mask >> part->axis & 1))
        return qc_part_like(part, over_axes(part->local, axes));
    qn_array model = over_axes(qc_ghost(cluster, part), axes);
    if (!part->split->length)
        return qc_replicated(model);
    qn_array partial =
        qn_dim(part->local, part->axis) ? over_axes(part->local, axes) : qc_no_array(cluster);
    return qc_replicated(
        qc_combine_arrays(cluster, rule, partial, qn_dtype_of(model), qn_shape_of(model), false));
}

static int axis_after(const qc_site *site, int axis, uint32_t mask)
{
    return qc_flag(site, "keepdims") ? axis : axis - __builtin_popcount(mask & ((1u << axis) - 1));
}

qc_part qc_drop_axes(const qc_site *site, qc_part kept, uint32_t mask)
{
    if (!qc_flag(site, "keepdims") && mask) {
        qn_axes axes = qc_kept_axes(mask);
        axes.flags = 0;
        kept.local = qn_squeeze_axes(kept.local, axes);
    }
    return (qc_part){kept.local, kept.split, axis_after(site, kept.axis, mask)};
}

static qn_array reduced(const request *r, qn_array local, qn_array (*over_axes)(qn_array, qn_axes),
                        qc_rule rule)
{
    qc_part part = qc_part_like(&r->a, local);
    return qc_reduce(r->cluster, &part, r->mask, over_axes, rule).local;
}

static qn_array plain(const request *r)
{
    qn_array a = r->a.local;
    if (qn_dtype_of(a) == QN_F16)
        a = qn_astype(a, QN_F32);
    return reduced(r, a, r->site->function->over_axes, r->site->function->rule);
}

static qn_array range(const request *r)
{
    qn_array least = reduced(r, r->a.local, qn_min_axes, QC_MIN);
    return qn_subtract(reduced(r, r->a.local, qn_max_axes, QC_MAX), least);
}

/* The sum of `terms` where `a` counts, over that count less ddof. */
static qn_array average(const request *r, qn_array terms, qn_array a, double ddof)
{
    qn_context *ctx = r->cluster->ctx;
    if (!(r->variant & SKIPS_NAN)) {
        qn_shape shape = qc_shape(&r->a);
        double count = 1;
        for (int axis = 0; axis < shape.rank; axis++)
            count *= r->mask >> axis & 1 ? (double)shape.dims[axis] : 1;
        return qn_divide(reduced(r, terms, qn_sum_axes, QC_SUM),
                         qn_scalar(ctx, fmax(count - ddof, 0)));
    }
    qn_array counts = qn_logical_not(qn_isnan(a)), zero = qn_scalar(ctx, 0);
    qn_array total = reduced(r, qn_where(counts, terms, zero), qn_sum_axes, QC_SUM);
    qn_array count = reduced(r, counts, qn_count_nonzero_axes, QC_SUM);
    count = qn_subtract(qn_astype(count, qn_dtype_of(qn_real(total))), qn_scalar(ctx, ddof));
    return qn_where(qn_greater(count, zero), qn_divide(total, count), qn_scalar(ctx, NAN));
}

static qn_array statistic(const request *r)
{
    qn_array a = qn_astype(r->a.local, qc_working_type(r->cluster, qn_dtype_of(r->a.local)));
    qn_array mean = average(r, a, a, 0);
    if (!(r->variant & SPREADS))
        return mean;
    qn_array deviation = qn_subtract(a, mean), squares = qn_square(qn_real(deviation));
    if (qc_kind_of(qn_dtype_of(a)) == QC_COMPLEX)
        squares = qn_add(squares, qn_square(qn_imag(deviation)));
    qn_call *call = r->site->call;
    qn_array variance =
        average(r, squares, a, qn_item(qn_term_array(call, qn_call_keyword(call, "ddof"))));
    return r->variant & TAKES_ROOT ? qn_sqrt(variance) : variance;
}

/* A place among the reduced elements of this rank, as one among those of the whole. */
static int64_t whole_place(const request *r, const qn_shape *local, int64_t place)
{
    int64_t inner = 1;
    for (int axis = r->a.axis + 1; axis < local->rank; axis++)
        inner *= r->mask >> axis & 1 ? local->dims[axis] : 1;
    int64_t run = inner * local->dims[r->a.axis];
    return (place / run * r->a.split->length + r->a.split->starts[r->cluster->rank]) * inner +
           place % run;
}

/* Fills in each result's extreme, followed by its place. */
static void read_extremes(const request *r, qn_array a, qc_values *values, int width)
{
    bool least = values->rule == QC_ARGMIN;
    qn_axes axes = qc_kept_axes(r->mask);
    qn_shape shape = qn_shape_of(a);
    qn_array found[] = {(least ? qn_min_axes : qn_max_axes)(a, axes),
                        (least ? qn_argmin_axes : qn_argmax_axes)(a, axes)};
    qc_word *extremes = qc_allocate(r->cluster, values->count * width, sizeof *extremes);
    if (!extremes || qn_eval_all(found, 2) != QN_OK)
        return;
    qc_word *places = extremes + values->count * (width - 1);
    qc_read_words(found[0], extremes);
    qc_read_words(found[1], places);
    for (int64_t i = 0; i < values->count; i++) {
        qc_word *element = values->words + i * width;
        memcpy(element, extremes + i * (width - 1), (size_t)(width - 1) * sizeof *element);
        element[width - 1].integer = whole_place(r, &shape, places[i].integer);
    }
}

static qn_array place(const request *r)
{
    qn_cluster *cluster = r->cluster;
    qn_array a = r->a.local;
    qc_values values = {r->site->function->rule, qc_kind_of(qn_dtype_of(a))};
    if (r->variant & SKIPS_NAN && values.kind >= QC_REAL) {
        qn_array missing = qn_isnan(a);
        if (qn_item(qn_any(reduced(r, missing, qn_all_axes, QC_MIN))) == 1)
            qc_raise(cluster, QN_ERROR_ARGUMENT, "a slice holds only NaN, so it has no such place");
        double worst = values.rule == QC_ARGMIN ? INFINITY : -INFINITY;
        a = qn_where(missing, qn_scalar(cluster->ctx, worst), a);
    }
    qn_array model = qn_argmin_axes(qc_ghost(cluster, &r->a), qc_kept_axes(r->mask));
    int width = qc_element_words(values.rule, values.kind);
    values.count = qn_size(model);
    values.absent = qn_size(a) == 0;
    values.words = qc_allocate(cluster, values.count * width, sizeof *values.words);
    if (values.words && !values.absent)
        read_extremes(r, a, &values, width);
    if (!qc_combine(cluster, qc_step("place", r->mask), &values) || !values.words)
        return qc_no_array(cluster);
    for (int64_t i = 0; i < values.count; i++)
        values.words[i] = values.words[i * width + width - 1];
    return qc_array_of_words(cluster, qn_dtype_of(model), qn_shape_of(model), values.words);
}

static qc_part reduce(const qc_site *site, qn_array (*across_ranks)(const request *))
{
    qn_cluster *cluster = site->cluster;
    request r = {site, cluster, qc_argument(site, 0), .variant = site->function->variant};
    if (qn_is_sparse(r.a.local))
        return qc_refuse(site, " for a sparse matrix");
    if (qc_given(site, "initial") || qc_given(site, "where"))
        return qc_refuse(site, " with initial or where");
    /* The built-in function checks the arguments, and knows the result's type. */
    qn_dtype dtype = qn_dtype_of(qc_run_on(site, qc_ghost(cluster, &r.a)));
    r.mask = qc_axes_mask(site, qn_call_keyword(site->call, "axis"), qn_ndim(r.a.local));
    if (!(r.mask >> r.a.axis & 1))
        return (qc_part){qc_run_on(site, r.a.local), r.a.split, axis_after(site, r.a.axis, r.mask)};
    if (cluster->size == 1 || !r.a.split || !r.a.split->length)
        return qc_replicated(qc_run_on(site, r.a.local));
    qn_dtype asked = qn_term_dtype(site->call, qn_call_keyword(site->call, "dtype"));
    if (asked)
        r.a.local = qn_astype(r.a.local, asked);
    return qc_drop_axes(site, qc_replicated(qn_astype(across_ranks(&r), dtype)), r.mask);
}

static qc_part run_plain(qc_site *site)
{
    return reduce(site, plain);
}

static qc_part run_range(qc_site *site)
{
    return reduce(site, range);
}

static qc_part run_statistic(qc_site *site)
{
    return reduce(site, statistic);
}

static qc_part run_place(qc_site *site)
{
    return reduce(site, place);
}

static const qc_function FUNCTIONS[] = {
    {"sum", run_plain, QC_SUM, .over_axes = qn_sum_axes},
    {"prod", run_plain, QC_PROD, .over_axes = qn_prod_axes},
    {"min", run_plain, QC_MIN, .over_axes = qn_min_axes},
    {"max", run_plain, QC_MAX, .over_axes = qn_max_axes},
    {"any", run_plain, QC_MAX, .over_axes = qn_any_axes},
    {"all", run_plain, QC_MIN, .over_axes = qn_all_axes},
    {"count_nonzero", run_plain, QC_SUM, .over_axes = qn_count_nonzero_axes},
    {"nansum", run_plain, QC_SUM, .over_axes = qn_nansum_axes},
    {"nanprod", run_plain, QC_PROD, .over_axes = qn_nanprod_axes},
    {"nanmin", run_plain, QC_NANMIN, .over_axes = qn_nanmin_axes},
    {"nanmax", run_plain, QC_NANMAX, .over_axes = qn_nanmax_axes},
    {"ptp", run_range},
    {"argmin", run_place, QC_ARGMIN},
    {"argmax", run_place, QC_ARGMAX},
    {"nanargmin", run_place, QC_ARGMIN, SKIPS_NAN},
    {"nanargmax", run_place, QC_ARGMAX, SKIPS_NAN},
    {"mean", run_statistic},
    {"var", run_statistic, .variant = SPREADS},
    {"std", run_statistic, .variant = SPREADS | TAKES_ROOT},
    {"nanmean", run_statistic, .variant = SKIPS_NAN},
    {"nanvar", run_statistic, .variant = SKIPS_NAN | SPREADS},
    {"nanstd", run_statistic, .variant = SKIPS_NAN | SPREADS | TAKES_ROOT},
};

const qc_topic qc_topic_reductions = {FUNCTIONS, QC_COUNT(FUNCTIONS)};
