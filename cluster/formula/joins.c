/* Joins arrays of which some are sharded. */
#include "site.h"

enum { ALONG_AXIS, ON_NEW_AXIS, SIDE_BY_SIDE, AS_ROWS, AS_COLUMNS };

static qc_part with_new_axis(qc_part part, int axis)
{
    part.local = qn_expand_dims(part.local, axis);
    if (part.whole.generation)
        part.whole = qn_expand_dims(part.whole, axis);
    part.axis += part.split && axis <= part.axis;
    return part;
}

/* The result is split afresh, and each rank fetches what it needs of every array. */
static qc_part join_end_to_end(qn_cluster *cluster, qc_part *parts, qn_array *pieces, int count,
                               int axis, int64_t length)
{
    const qn_split *split = qc_split_fair(cluster, length);
    int64_t *starts = qc_new_starts(cluster), offset = 0;
    for (int i = 0; starts && i < count; i++) {
        int64_t own = qc_shape(&parts[i]).dims[axis];
        for (int rank = 0; rank <= cluster->size; rank++)
            starts[rank] = qc_max(0, qc_min(split->starts[rank] - offset, own));
        pieces[i] = qc_conform(cluster, &parts[i], qc_split_at(cluster, starts), axis);
        offset += own;
    }
    return (qc_part){qn_concatenate(pieces, (size_t)count, axis), split, axis};
}

static qc_part join(qn_cluster *cluster, qc_part *parts, int count, int axis)
{
    qn_array *pieces = qc_allocate(cluster, count, sizeof *pieces);
    const qc_part *leader = parts;
    qn_shape first = qc_shape(parts);
    int64_t length = 0;
    for (int i = 0; i < count; i++) {
        qn_shape shape = qc_shape(&parts[i]), others = shape;
        others.dims[axis] = first.dims[axis];
        if (!qc_shape_equal(&first, &others))
            qc_raise(cluster, QN_ERROR_SHAPE,
                     "array %d has shape %s, which differs from %s along another axis than %d", i,
                     qc_show_shape(&shape).text, qc_show_shape(&first).text, axis);
        length += shape.dims[axis];
        if (!leader->split || (qc_has_whole(leader) && !qc_has_whole(&parts[i])))
            leader = &parts[i];
    }
    if (!pieces || !qc_ok(cluster))
        return qc_replicated(qc_no_array(cluster));
    if (!leader->split || leader->axis == axis)
        return join_end_to_end(cluster, parts, pieces, count, axis, length);
    for (int i = 0; i < count; i++)
        pieces[i] = qc_conform(cluster, &parts[i], leader->split, leader->axis);
    return qc_part_like(leader, qn_concatenate(pieces, (size_t)count, axis));
}

static qc_part join_items(const qc_site *site, int way, qn_term *axis_term)
{
    qn_cluster *cluster = site->cluster;
    qn_term *list = qn_call_argument(site->call, 0);
    int count = qn_term_count(list), axis = 0;
    qc_part *parts = qc_allocate(cluster, count, sizeof *parts);
    if (!count || !parts)
        return qc_refuse(site, " except for a tuple or list of arrays");
    for (int i = 0; i < count; i++) {
        qc_part part = qc_term_part(site, qn_term_item(list, i));
        if (way == ALONG_AXIS && qn_term_kind_of(axis_term) == QN_TERM_NONE)
            part = qc_flatten(cluster, part);
        else if (i == 0 && qn_term_kind_of(axis_term) != QN_TERM_NONE)
            axis = __builtin_ctz(
                qc_axes_mask(site, axis_term, qn_ndim(part.local) + (way == ON_NEW_AXIS)) |
                1u << (QN_MAX_RANK - 1));
        if (way == ON_NEW_AXIS)
            part = with_new_axis(part, axis);
        while (way >= SIDE_BY_SIDE && qc_ok(cluster) &&
               qn_ndim(part.local) < (way == SIDE_BY_SIDE ? 1 : 2))
            part = with_new_axis(part, way == AS_COLUMNS ? qn_ndim(part.local) : 0);
        parts[i] = part;
    }
    if (way == SIDE_BY_SIDE || way == AS_COLUMNS)
        axis = qn_ndim(parts->local) > 1;
    return join(cluster, parts, count, axis);
}

qc_part qc_run_list(qc_site *site)
{
    return join_items(site, ON_NEW_AXIS, NULL);
}

static qc_part run_join(qc_site *site)
{
    if (qc_given(site, "dtype"))
        return qc_refuse(site, " with a dtype");
    return join_items(site, site->function->variant, qn_call_keyword(site->call, "axis"));
}

static const qc_function FUNCTIONS[] = {
    {"concatenate", run_join, .variant = ALONG_AXIS},  {"stack", run_join, .variant = ON_NEW_AXIS},
    {"hstack", run_join, .variant = SIDE_BY_SIDE},     {"vstack", run_join, .variant = AS_ROWS},
    {"column_stack", run_join, .variant = AS_COLUMNS},
};

const qc_topic qc_topic_joins = {FUNCTIONS, QC_COUNT(FUNCTIONS)};
