/* Reads the arguments of an intercepted call. */
#include "site.h"

bool qc_is_sharded(qn_term *term)
{
    const qc_mark *mark = qn_term_mark(term);
    if (!mark || qn_term_kind_of(term) == QN_TERM_ARRAY)
        return mark && !mark->part.whole.generation;
    /* Names can nest a list in itself many times over, so deeper levels are not searched. */
    for (int i = 0; i < qn_term_count(term); i++) {
        qn_term *item = qn_term_item(term, i);
        if (qn_term_count(item) ? qn_term_mark(item) != NULL : qc_is_sharded(item))
            return true;
    }
    return false;
}

qc_part qc_term_part(const qc_site *site, qn_term *term)
{
    const qc_mark *mark = qn_term_mark(term);
    if (qn_term_kind_of(term) != QN_TERM_ARRAY && qc_is_sharded(term))
        return qc_refuse(site, " for a list of sharded arrays");
    qn_array array = qn_term_array(site->call, term);
    if (!mark || qn_term_kind_of(term) != QN_TERM_ARRAY)
        return qc_replicated(array);
    qc_part part = mark->part;
    if (!part.whole.generation)
        return qc_part_like(&part, array);
    part = part.split ? qc_part_like(&part, qn_copy(part.local)) : qc_shard(site->cluster, array);
    part.whole = array;
    return part;
}

qc_part qc_argument(const qc_site *site, int index)
{
    return qc_term_part(site, qn_call_argument(site->call, index));
}

qn_array qc_ghost(qn_cluster *cluster, const qc_part *part)
{
    return qn_zeros(cluster->ctx, qn_dtype_of(part->local), qc_shape(part));
}

qn_array qc_run_on(const qc_site *site, qn_array first)
{
    qn_term_set(qn_call_argument(site->call, 0), first, NULL);
    return qn_term_array(site->call, qn_call_run(site->call));
}

bool qc_given(const qc_site *site, const char *parameter)
{
    return qn_term_kind_of(qn_call_keyword(site->call, parameter)) != QN_TERM_NONE;
}

int64_t qc_term_int(const qc_site *site, const qn_term *term)
{
    return qn_item_int(qn_term_array(site->call, term));
}

bool qc_flag(const qc_site *site, const char *parameter)
{
    return qc_given(site, parameter) &&
           qc_term_int(site, qn_call_keyword(site->call, parameter)) != 0;
}

int qc_item_count(const qc_site *site, const qn_term *term)
{
    if (qn_term_kind_of(term) != QN_TERM_ARRAY)
        return qn_term_count(term);
    qn_array array = qn_term_array(site->call, term);
    return qn_ndim(array) ? (int)qc_min(qn_dim(array, 0), INT32_MAX) : 0;
}

int qc_axis_at(const qc_site *site, qn_term *term, int index, int rank)
{
    qn_array array =
        qn_term_array(site->call, qn_term_count(term) ? qn_term_item(term, index) : term);
    int64_t axis = qn_item_int(qn_ndim(array) ? qn_index(array, 0, index) : array);
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    qc_raise(site->cluster, QN_ERROR_SHAPE, "axis %lld is out of range for %d axes",
             (long long)axis, rank);
    return 0;
}

uint32_t qc_axes_mask(const qc_site *site, qn_term *term, int rank)
{
    qn_term_kind kind = qn_term_kind_of(term);
    if (kind == QN_TERM_NONE)
        return (1u << rank) - 1;
    if (qc_is_sharded(term))
        qc_refuse(site, " for axes in a sharded array");
    int count = qc_item_count(site, term);
    if (!count && kind != QN_TERM_TUPLE && kind != QN_TERM_LIST)
        count = qn_size(qn_term_array(site->call, term)) != 0;
    uint32_t mask = 0;
    for (int i = 0; i < count && qc_ok(site->cluster); i++)
        mask |= 1u << qc_axis_at(site, term, i, rank);
    return mask;
}

qc_part qc_refuse(const qc_site *site, const char *how)
{
    qc_raise(site->cluster, QN_ERROR_UNSUPPORTED,
             "this is not distributed%s; replicate(a) gives every rank all of an array that is "
             "small enough",
             how);
    return qc_replicated(qc_no_array(site->cluster));
}
