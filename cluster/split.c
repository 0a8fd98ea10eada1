/* Splits of rows over the ranks, and arrays that have one. */
#include "split.h"

#include "meeting.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t *qc_new_starts(qn_cluster *cluster)
{
    return qc_allocate(cluster, cluster->size + 1, sizeof(int64_t));
}

const qn_split *qc_split_at(qn_cluster *cluster, const int64_t *starts)
{
    if (!starts || !qc_ok(cluster))
        return cluster->no_rows;
    size_t bytes = ((size_t)cluster->size + 1) * sizeof *starts;
    uint64_t hash = 0;
    for (int rank = 1; rank <= cluster->size; rank++)
        hash = qc_step_add(hash + 1, (uint64_t)starts[rank]);
    qn_split **bucket = &cluster->splits[hash % QC_SPLIT_BUCKETS];
    for (const qn_split *split = *bucket; split; split = split->next)
        if (split->hash == hash && memcmp(split->starts, starts, bytes) == 0)
            return split;
    qn_split *split = malloc(sizeof *split + bytes);
    if (!split) {
        qc_raise(cluster, QN_ERROR_MEMORY, "out of host memory");
        return cluster->no_rows;
    }
    *split = (qn_split){*bucket, hash, starts[cluster->size]};
    memcpy(split->starts, starts, bytes);
    return *bucket = split;
}

const qn_split *qc_split_fair(qn_cluster *cluster, int64_t length)
{
    int64_t *starts = qc_new_starts(cluster);
    qn_global_starts(cluster->ctx, length, starts);
    return qc_split_at(cluster, starts);
}

const qn_split *qc_split_on(qn_cluster *cluster, int rank, int64_t length)
{
    int64_t *starts = qc_new_starts(cluster);
    for (int later = rank + 1; starts && later <= cluster->size; later++)
        starts[later] = length;
    return qc_split_at(cluster, starts);
}

const qn_split *qc_split_scaled(qn_cluster *cluster, const qn_split *split, int64_t factor)
{
    int64_t *starts = qc_new_starts(cluster);
    for (int rank = 0; starts && rank <= cluster->size; rank++)
        starts[rank] = split->starts[rank] * factor;
    return qc_split_at(cluster, starts);
}

const qn_split *qc_split_of_lengths(qn_cluster *cluster, uint64_t step, int64_t length)
{
    int64_t *starts = qc_new_starts(cluster);
    if (!qc_meet(cluster, qc_step("lengths", step)) || !starts)
        return cluster->no_rows;
    MPI_Allgather(&length, 1, MPI_INT64_T, starts + 1, 1, MPI_INT64_T, cluster->communicator);
    for (int rank = 0; rank < cluster->size; rank++)
        starts[rank + 1] += starts[rank];
    return qc_split_at(cluster, starts);
}

qc_part qc_checked(qn_cluster *cluster, qn_sharded a)
{
    if (a.local.context != cluster->ctx && a.local.context)
        qc_raise(cluster, QN_ERROR_HANDLE, "the array belongs to another cluster or context");
    else if (!a.local.context)
        qc_raise(cluster, QN_ERROR_HANDLE, "the sharded array was never set");
    if (!qc_ok(cluster))
        return qc_replicated(qc_no_array(cluster));
    qn_shape shape = qn_shape_of(a.local);
    if (!a.split)
        return qc_replicated(a.local);
    int64_t rows = qc_range_length(qc_range_of(a.split, cluster->rank));
    if (!shape.rank || shape.dims[0] != rows)
        qc_raise(cluster, QN_ERROR_SHAPE,
                 "the local array has shape %s, and this rank's share is %lld rows",
                 qc_show_shape(&shape).text, (long long)rows);
    return (qc_part){a.local, a.split};
}

qc_part qc_part_of(qn_cluster *cluster, qn_sharded a)
{
    qc_part part = qc_checked(cluster, a);
    qn_free(qn_global_from_local(part.local, qc_starts_of(&part)));
    return part;
}

qn_sharded qc_sharded_of(qn_cluster *cluster, const qc_part *part)
{
    if (!qc_ok(cluster))
        return (qn_sharded){cluster, qc_no_array(cluster)};
    return (qn_sharded){cluster, part->local, part->split ? part->split->starts[cluster->rank] : 0,
                        part->split};
}

qn_sharded qc_leave_sharded(qc_call *call, qc_part part)
{
    part.local = qc_leave(call, part.local);
    return qc_sharded_of(call->cluster, &part);
}

qn_shape qc_shape(const qc_part *part)
{
    qn_shape shape = qn_shape_of(part->local);
    if (part->split && shape.rank)
        shape.dims[0] = part->split->length;
    return shape;
}

int64_t qc_slab_size(const qn_shape *shape, int axis)
{
    int64_t size = 1;
    for (int i = 0; i < shape->rank; i++)
        size *= i == axis ? 1 : shape->dims[i];
    return size;
}

int64_t qc_shape_size(const qn_shape *shape)
{
    return qc_slab_size(shape, -1);
}

qc_shape_text qc_show_shape(const qn_shape *shape)
{
    qc_shape_text out = {"("};
    size_t used = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%lld",
                                 axis ? ", " : "", (long long)shape->dims[axis]);
    (void)snprintf(out.text + used, sizeof out.text - used, "%s)", shape->rank == 1 ? "," : "");
    return out;
}

qn_array qc_slice(qn_array a, int axis, qc_range range)
{
    range.end = range.first + qc_range_length(range);
    qn_array view = qn_slice(a, axis, range.first, range.end, 1), own = qn_copy(view);
    qn_free(view);
    return own;
}

qc_part qc_shard(qn_cluster *cluster, qn_array whole)
{
    if (qn_ndim(whole) == 0)
        return qc_replicated(qn_copy(whole));
    const qn_split *split = qc_split_fair(cluster, qn_dim(whole, 0));
    return (qc_part){qc_slice(whole, 0, qc_range_of(split, cluster->rank)), split};
}
