/* Functions that work along one axis. Along any but the split one, they need no messages. */
#include "site.h"

/* The first argument, flattened if there is no axis, and whether the call runs along its split. */
static bool runs_along_split(const qc_site *site, qc_part *a)
{
    for (int i = 1; i < qn_call_count(site->call); i++)
        if (qc_is_sharded(qn_call_argument(site->call, i)))
            qc_refuse(site, " with a second sharded array");
    *a = qc_argument(site, 0);
    if (!qc_given(site, "axis"))
        *a = qc_flatten(site->cluster, *a);
    uint32_t mask = qc_axes_mask(site, qn_call_keyword(site->call, "axis"), qn_ndim(a->local));
    return a->split && mask >> a->axis & 1;
}

static qc_part run_locally(qc_site *site)
{
    qc_part a;
    if (runs_along_split(site, &a))
        return qc_refuse(site, " along the axis that is split over the ranks");
    return qc_part_like(&a, qc_run_on(site, a.local));
}

static void clear_flag(const qc_site *site, const char *parameter)
{
    qn_term_set(qn_call_keyword(site->call, parameter), qn_scalar_bool(site->cluster->ctx, false),
                NULL);
}

/* Each rank scans its part, and then takes in the totals of the ranks before it. */
static qc_part scan_across(const qc_site *site, const qc_part *a)
{
    qn_cluster *cluster = site->cluster;
    qn_array own = qc_run_on(site, a->local), inclusive = own;
    qn_shape last = qn_shape_of(own);
    if (qc_slab_size(&last, a->axis) == 0)
        return qc_part_like(a, own);
    if (qc_flag(site, "exclusive")) {
        clear_flag(site, "exclusive");
        inclusive = qc_run_on(site, a->local);
    }
    qn_array total =
        last.dims[a->axis] ? qn_slice(inclusive, a->axis, -1, QN_NONE, 1) : qc_no_array(cluster);
    last.dims[a->axis] = 1;
    qn_array before =
        qc_combine_arrays(cluster, site->function->rule, total, qn_dtype_of(own), last, true);
    return qc_part_like(a, before.generation ? site->function->binary(before, own) : own);
}

static qc_part run_scan(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qc_part a;
    if (qc_given(site, "starts") || qc_flag(site, "include_initial"))
        return qc_refuse(site, " with starts or include_initial");
    if (qn_call_keyword(site->call, "include_initial") && !qc_given(site, "axis") &&
        qn_ndim(qc_argument(site, 0).local) > 1)
        qc_raise(cluster, QN_ERROR_SHAPE, "an array of several axes needs an axis");
    if (!runs_along_split(site, &a) || cluster->size == 1)
        return qc_part_like(&a, qc_run_on(site, a.local));
    /* One device keeps the running value of halves in float32. */
    bool half = qn_dtype_of(a.local) == QN_F16 && !qc_given(site, "dtype");
    if (half)
        a = qc_part_like(&a, qn_astype(a.local, QN_F32));
    bool reverse = qc_flag(site, "reverse");
    if (reverse) {
        clear_flag(site, "reverse");
        a = qc_slice_split(cluster, &a, QN_NONE, QN_NONE, -1);
    }
    a = scan_across(site, &a);
    if (half)
        a.local = qn_astype(a.local, QN_F16);
    return reverse ? qc_slice_split(cluster, &a, QN_NONE, QN_NONE, -1) : a;
}

static qc_part run_diff(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qc_part a;
    if (qc_given(site, "prepend") || qc_given(site, "append"))
        return qc_refuse(site, " with prepend or append");
    if (!runs_along_split(site, &a))
        return qc_part_like(&a, qc_run_on(site, a.local));
    qn_term *times = qn_call_keyword(site->call, "n");
    int64_t order = qc_term_int(site, times);
    if (order < 0)
        return qc_part_like(&a, qc_run_on(site, a.local));
    /* Each result needs its own row and the `order` rows after it. */
    qc_part kept = qc_slice_split(cluster, &a, 0, qc_max(a.split->length - order, 0), 1);
    qc_range *wanted = qc_new_ranges(cluster, 1);
    for (int rank = 0; wanted && rank < cluster->size; rank++) {
        wanted[rank] = qc_range_of(kept.split, rank);
        wanted[rank].end += qc_range_length(wanted[rank]) ? order : 0;
    }
    qn_array rows;
    qc_fetch(cluster, &a, wanted, 1, false, &rows);
    return qc_part_like(&kept, qc_run_on(site, rows));
}

static qc_part run_roll(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qc_part a;
    qc_mark rows = {qc_argument(site, 0)};
    if (!qc_given(site, "axis"))
        rows.part = qc_by_rows(cluster, rows.part);
    rows.part.whole = qc_no_array(cluster);
    qn_term_set(qn_call_argument(site->call, 0), rows.part.local, &rows);
    if (!runs_along_split(site, &a))
        return qc_part_like(&a, qc_run_on(site, a.local));
    qn_term *shift = qn_call_keyword(site->call, "shift");
    if (qc_item_count(site, shift) || qc_item_count(site, qn_call_keyword(site->call, "axis")))
        return qc_refuse(site, " along the split axis and others at once");
    int64_t by = qc_term_int(site, shift) % qc_max(a.split->length, 1);
    qc_range *wanted = qc_new_ranges(cluster, 1);
    for (int rank = 0; wanted && rank < cluster->size; rank++)
        wanted[rank] = (qc_range){a.split->starts[rank] - by, a.split->starts[rank + 1] - by};
    qn_array own;
    qc_fetch(cluster, &a, wanted, 1, true, &own);
    return qc_part_like(&rows.part, qn_reshape(own, qn_shape_of(rows.part.local)));
}

static const qc_function FUNCTIONS[] = {
    {"cumsum", run_scan, QC_SUM, .binary = qn_add},
    {"nancumsum", run_scan, QC_SUM, .binary = qn_add},
    {"cumulative_sum", run_scan, QC_SUM, .binary = qn_add},
    {"cumulative_prod", run_scan, QC_PROD, .binary = qn_multiply},
    {"cumprod", run_scan, QC_PROD, .binary = qn_multiply},
    {"nancumprod", run_scan, QC_PROD, .binary = qn_multiply},
    {"cummin", run_scan, QC_MIN, .binary = qn_minimum},
    {"cummax", run_scan, QC_MAX, .binary = qn_maximum},
    {"diff", run_diff},
    {"roll", run_roll},
    {"sort", run_locally},
    {"argsort", run_locally},
    {"partition", run_locally},
    {"argpartition", run_locally},
    {"fft", run_locally},
    {"ifft", run_locally},
    {"rfft", run_locally},
    {"irfft", run_locally},
};

const qc_topic qc_topic_along_axis = {FUNCTIONS, QC_COUNT(FUNCTIONS)};
