/* Sharded arrays: making them, and moving them to and from single ranks. */
#include "move.h"

#include <math.h>

static const qn_sharded NO_SHARDS = {NULL};

qn_shape qn_sharded_shape(qn_sharded a)
{
    return qc_shape(&(qc_part){a.local, a.split});
}

int64_t qn_cluster_share(qn_cluster *cluster, int64_t rows, int64_t *offset)
{
    qc_range range = {0, 0};
    qc_call call;
    if (qc_enter(&call, cluster, __func__)) {
        if (rows < 0)
            qc_raise(cluster, QN_ERROR_SHAPE, "there cannot be %lld rows", (long long)rows);
        range = qc_range_of(qc_split_fair(cluster, rows), cluster->rank);
        qc_leave_alone(&call, qc_no_array(cluster));
    }
    if (offset)
        *offset = range.first;
    return qc_range_length(range);
}

qn_sharded qn_shard(qn_cluster *cluster, qn_array whole)
{
    qc_call call;
    if (!qc_enter(&call, cluster, __func__))
        return NO_SHARDS;
    qc_part part = qc_shard(cluster, qc_checked(cluster, (qn_sharded){cluster, whole}).local);
    part.local = qc_leave_alone(&call, part.local);
    return qc_sharded_of(cluster, &part);
}

qn_sharded qn_sharded_like(qn_sharded like, qn_array local)
{
    qc_call call;
    if (!qc_enter(&call, like.cluster, __func__))
        return NO_SHARDS;
    like.local = local;
    qc_part part = qc_checked(like.cluster, like);
    qc_leave_alone(&call, qc_no_array(like.cluster));
    return qc_sharded_of(like.cluster, &part);
}

qn_sharded qn_sharded_from_local(qn_cluster *cluster, qn_array local)
{
    qc_call call;
    if (!qc_enter(&call, cluster, __func__))
        return NO_SHARDS;
    local = qc_checked(cluster, (qn_sharded){cluster, local}).local;
    qn_shape row = qn_shape_of(local);
    int64_t rows = qn_dim(local, 0);
    row.dims[0] = 1;
    const qn_split *split =
        qc_split_of_lengths(cluster, qc_step_array(0, qn_dtype_of(local), &row), rows);
    return qc_leave_sharded(&call, (qc_part){local, split});
}

/* The array of `root` as one whose rows are all there. With `flat`, each element is a row. */
static qc_part held_by(qn_cluster *cluster, qn_array a, int root, bool flat, qn_shape *shape)
{
    qc_word facts[2 + QN_MAX_RANK] = {{0}};
    if (qc_check_rank(cluster, root) && cluster->rank == root) {
        a = qc_checked(cluster, (qn_sharded){cluster, a}).local;
        *shape = qn_shape_of(a);
        facts[0].integer = qn_dtype_of(a);
        facts[1].integer = shape->rank;
        for (int axis = 0; axis < shape->rank; axis++)
            facts[2 + axis].integer = shape->dims[axis];
    }
    qc_tell(cluster, root, facts, QC_COUNT(facts));
    *shape = (qn_shape){(int32_t)facts[1].integer};
    for (int axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = facts[2 + axis].integer;
    if (!flat && !shape->rank)
        qc_raise(cluster, QN_ERROR_SHAPE, "a single value has no rows; use qn_cluster_broadcast");
    qn_shape rows = flat ? QN_SHAPE(qc_shape_size(shape)) : *shape;
    const qn_split *split = qc_split_on(cluster, root, rows.dims[0]);
    if (cluster->rank == root)
        return (qc_part){qn_reshape(a, rows), split};
    rows.dims[0] = 0;
    return (qc_part){qn_zeros(cluster->ctx, (qn_dtype)facts[0].integer, rows), split};
}

qn_sharded qn_cluster_scatter(qn_cluster *cluster, qn_array a, int root)
{
    qc_call call;
    if (!qc_enter(&call, cluster, __func__))
        return NO_SHARDS;
    qn_shape shape;
    qc_part held = held_by(cluster, a, root, false, &shape);
    const qn_split *split = qc_split_fair(cluster, held.split->length);
    return qc_leave_sharded(&call, (qc_part){qn_copy(qc_conform(cluster, &held, split)), split});
}

qn_array qn_cluster_broadcast(qn_cluster *cluster, qn_array a, int root)
{
    qc_call call;
    if (!qc_enter(&call, cluster, __func__))
        return qc_no_array(cluster);
    qn_shape shape;
    qc_part held = held_by(cluster, a, root, true, &shape);
    qn_array flat = qc_whole(cluster, &held);
    return qc_leave(&call, qn_reshape(flat, shape));
}

qn_array qn_sharded_gather(qn_sharded a, int root)
{
    qn_cluster *cluster = a.cluster;
    qc_call call;
    if (!qc_enter(&call, cluster, __func__))
        return qc_no_array(cluster);
    qc_part part = qc_part_of(cluster, a);
    if (root == QN_EVERY_RANK || !qc_check_rank(cluster, root) || !qn_ndim(part.local))
        return qc_leave(&call, qn_copy(qc_whole(cluster, &part)));
    const qn_split *split = qc_split_on(cluster, root, qc_shape(&part).dims[0]);
    return qc_leave(&call, qn_copy(qc_conform(cluster, &part, split)));
}

double qn_sharded_item(qn_sharded a)
{
    qn_cluster *cluster = a.cluster;
    qc_call call;
    if (!qc_enter(&call, cluster, __func__))
        return NAN;
    qc_part part = qc_part_of(cluster, a);
    qn_shape shape = qc_shape(&part);
    if (qc_shape_size(&shape) != 1)
        qc_raise(cluster, QN_ERROR_SHAPE,
                 "the array has shape %s, not one element; index or reduce it first",
                 qc_show_shape(&shape).text);
    qc_word value = {qn_item(qc_whole(cluster, &part))};
    qc_tell(cluster, 0, &value, 1);
    return qc_leave_status(&call) ? NAN : value.real;
}

qn_status qn_sharded_assign(qn_sharded target, qn_sharded value)
{
    qn_cluster *cluster = target.cluster;
    qc_call call;
    if (!qc_enter(&call, cluster, __func__))
        return QN_ERROR_HANDLE;
    qc_part to = qc_checked(cluster, target), from = qc_checked(cluster, value);
    qn_global_assign(target.local, qc_starts_of(&to), qc_global(&from));
    return qc_leave_status(&call);
}

/* The elements that NumPy shows, with one between the two ends of an axis for the gap. */
static qn_array edges_of(qn_cluster *cluster, qc_part part, int64_t edge)
{
    qn_shape shape = qc_shape(&part);
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        int64_t length = shape.dims[axis];
        if (length <= 2 * edge)
            continue;
        qc_range ranges[] = {{0, edge + 1}, {length - edge, length}};
        qn_array ends[2];
        for (int i = 0; i < 2; i++)
            ends[i] = axis ? qc_slice(part.local, axis, ranges[i])
                           : qc_fetch_range(cluster, &part, ranges[i]);
        part.local = qn_concatenate(ends, 2, axis);
        if (axis == 0)
            return part.local;
    }
    return qc_whole(cluster, &part);
}

const char *qn_sharded_format(qn_sharded a, const qn_format_options *given)
{
    qn_cluster *cluster = a.cluster;
    qc_call call;
    if (!qc_enter(&call, cluster, __func__))
        return "";
    qn_format_options options;
    qc_check_options(cluster, &options, sizeof options, given);
    qc_part part = qc_part_of(cluster, a);
    qn_shape shape = qc_shape(&part);
    qn_array shown;
    if (part.split)
        qc_require_dense(cluster, &part);
    if (part.split && qc_shape_size(&shape) > (options.threshold > 0 ? options.threshold : 1000)) {
        shown = edges_of(cluster, part, options.edge_items > 0 ? options.edge_items : 3);
        options.threshold = 1;
    } else {
        shown = qn_copy(qc_whole(cluster, &part));
    }
    shown = qc_leave(&call, shown);
    const char *text = qn_format(shown, &options);
    qn_free(shown);
    return text;
}
