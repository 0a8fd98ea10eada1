/* a[...] where the array, or the index, is sharded. */
#include "site.h"

static qc_part reversed(qn_cluster *cluster, const qc_part *part)
{
    int64_t length = part->split->length;
    const qn_split *split = qc_split_fair(cluster, length);
    qc_range *wanted = qc_new_ranges(cluster, 1);
    for (int rank = 0; wanted && rank < cluster->size; rank++)
        wanted[rank] = (qc_range){length - split->starts[rank + 1], length - split->starts[rank]};
    qn_array own;
    qc_fetch(cluster, part, wanted, 1, false, &own);
    return (qc_part){qn_flip_axes(own, QN_AXES(part->axis)), split, part->axis};
}

qc_part qc_slice_split(qn_cluster *cluster, const qc_part *part, int64_t start, int64_t stop,
                       int64_t step)
{
    int64_t length = part->split->length;
    int64_t count =
        qn_size(qn_slice(qn_zeros(cluster->ctx, QN_BOOL, QN_SHAPE(length)), 0, start, stop, step));
    bool backwards = step != QN_NONE && step < 0;
    int64_t stride = step == QN_NONE || count < 2 ? 1 : backwards ? -step : step;
    if (start == QN_NONE)
        start = backwards ? length - 1 : 0;
    start = qc_max(0, qc_min(start < 0 ? start + length : start, length - 1));
    int64_t lowest = backwards && count ? start - (count - 1) * stride : start;

    int64_t *starts = qc_new_starts(cluster);
    for (int rank = 0; starts && rank <= cluster->size; rank++)
        starts[rank] =
            qc_min(count, (qc_max(part->split->starts[rank] - lowest, 0) + stride - 1) / stride);
    qc_part picked = {{NULL}, qc_split_at(cluster, starts), part->axis};
    qc_range own = qc_range_of(picked.split, cluster->rank);
    int64_t rows = qc_range_length(own);
    int64_t first = rows ? lowest + own.first * stride - part->split->starts[cluster->rank] : 0;
    picked.local = qn_slice(part->local, part->axis, first, first + rows * stride, stride);
    return backwards ? reversed(cluster, &picked) : picked;
}

static int64_t bound_of(const qc_site *site, qn_term *slice, int index)
{
    const qn_term *bound = qn_term_item(slice, index);
    return qn_term_kind_of(bound) == QN_TERM_NONE ? QN_NONE
                                                  : qc_max(qc_term_int(site, bound), QN_NONE + 1);
}

static bool is_basic(const qc_site *site, qn_term *index)
{
    qn_term_kind kind = qn_term_kind_of(index);
    if (kind != QN_TERM_ARRAY)
        return kind != QN_TERM_LIST && kind != QN_TERM_TUPLE;
    qn_array array = qn_term_array(site->call, index);
    return qn_ndim(array) == 0 && qn_dtype_of(array) != QN_BOOL;
}

/* a[mask] leaves each rank what it picks, and table[places] looks up each rank's places. */
static qc_part index_by_array(const qc_site *site, const qc_part *a)
{
    qn_cluster *cluster = site->cluster;
    qn_term *term = qn_call_argument(site->call, 1);
    qc_part index = qc_term_part(site, term);
    if (qn_dtype_of(index.local) != QN_BOOL) {
        if (!qc_has_whole(a))
            return qc_refuse(site, " for an array of places along the split axis");
        qn_term_set(term, index.local, NULL);
        return qc_part_like(&index, qc_run_on(site, a->whole));
    }
    qn_shape shape = qc_shape(a), picks = qc_shape(&index);
    if (!picks.rank || !shape.rank || picks.dims[0] != shape.dims[0])
        qc_raise(cluster, QN_ERROR_INDEX, "a mask of shape %s does not fit shape %s",
                 qc_show_shape(&picks).text, qc_show_shape(&shape).text);
    const qn_split *split = a->split && !a->axis ? a->split : qc_split_fair(cluster, shape.dims[0]);
    qn_term_set(term, qc_conform(cluster, &index, split, 0), NULL);
    qn_array local = qc_run_on(site, qc_conform(cluster, a, split, 0));
    return (qc_part){local, qc_split_of_lengths(cluster, 0, qn_dim(local, 0))};
}

/* The index that takes the split axis, or NULL; and which axis of the result that becomes. */
typedef struct aim {
    qn_term *index;
    int axis;
    int arrays_before, arrays_after, integers;
} aim;

/* How many of the array's axes an index stands for. An ellipsis has those that are left. */
static int axes_taken(const qc_site *site, qn_term *index)
{
    qn_term_kind kind = qn_term_kind_of(index);
    if (is_basic(site, index))
        return kind != QN_TERM_NONE && kind != QN_TERM_ELLIPSIS;
    qn_array array = qn_term_array(site->call, index);
    return qn_dtype_of(array) == QN_BOOL ? qn_ndim(array) : 1;
}

static aim aim_at(const qc_site *site, const qc_part *a)
{
    int count = qn_call_count(site->call), spare = qn_ndim(a->local);
    for (int i = 1; i < count; i++)
        spare -= axes_taken(site, qn_call_argument(site->call, i));
    aim found = {NULL, a->axis};
    for (int i = 1, next = 0; i < count; i++) {
        qn_term *index = qn_call_argument(site->call, i);
        qn_term_kind kind = qn_term_kind_of(index);
        bool basic = is_basic(site, index), integer = basic && kind == QN_TERM_ARRAY;
        found.integers += integer;
        *(next <= a->axis ? &found.arrays_before : &found.arrays_after) += !basic;
        if (kind == QN_TERM_NONE)
            found.axis += next <= a->axis;
        else if (kind == QN_TERM_ELLIPSIS)
            next += spare;
        else if (next++ == a->axis)
            found.index = index;
        else
            found.axis -= integer && next <= a->axis;
    }
    return found;
}

static qc_part pick_row(const qc_site *site, const qc_part *a, qn_term *index)
{
    qn_cluster *cluster = site->cluster;
    int64_t row = qc_term_int(site, index);
    row += row < 0 ? a->split->length : 0;
    qn_term_set(index, qn_scalar_int(cluster->ctx, 0), NULL);
    return qc_replicated(qc_run_on(site, qc_fetch_range(cluster, a, (qc_range){row, row + 1})));
}

/* One row goes to every rank, and a backward slice puts the rows in the ranks' order again. */
static bool moves_rows(const qc_site *site, qn_term *index)
{
    if (qn_term_kind_of(index) != QN_TERM_SLICE)
        return qn_term_kind_of(index) == QN_TERM_ARRAY;
    int64_t step = bound_of(site, index, 2);
    return step != QN_NONE && step < 0;
}

qc_part qc_run_subscript(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qc_part a = qc_argument(site, 0);
    qn_term *first = qn_call_argument(site->call, 1);
    if (qn_call_count(site->call) == 2 && !is_basic(site, first) &&
        qn_term_kind_of(first) != QN_TERM_TUPLE)
        return index_by_array(site, &a);
    for (int i = 1; i < qn_call_count(site->call); i++)
        if (qc_is_sharded(qn_call_argument(site->call, i)))
            return qc_refuse(site, " for these arrays as indices");
    aim found = aim_at(site, &a);
    /* With more than one array among the indices, NumPy moves axes about. */
    if (!a.split || found.arrays_before ||
        (found.arrays_after && found.arrays_after + found.integers > 1))
        return qc_refuse(site, " for these arrays as indices");
    if (!found.arrays_after) {
        qc_run_on(site, qc_ghost(cluster, &a));
        site->view = moves_rows(site, found.index) ? QC_VIEW_MOVED : QC_VIEW_LOCAL;
    }
    if (qn_term_kind_of(found.index) == QN_TERM_ARRAY)
        return pick_row(site, &a, found.index);
    if (qn_term_kind_of(found.index) == QN_TERM_SLICE) {
        a = qc_slice_split(cluster, &a, bound_of(site, found.index, 0),
                           bound_of(site, found.index, 1), bound_of(site, found.index, 2));
        const int64_t all[] = {0, qn_dim(a.local, a.axis), 1};
        for (int i = 0; i < 3; i++)
            qn_term_set(qn_term_item(found.index, i), qn_scalar_int(cluster->ctx, all[i]), NULL);
    }
    return (qc_part){qc_run_on(site, a.local), a.split, found.axis};
}
