/* Carries the core's messages, and has it move the rows of sharded arrays. */
#include "move.h"

static void exchange(uint64_t tag, const qn_rank_message *messages, size_t count, void *user)
{
    qn_cluster *cluster = user;
    const qc_block *mark = cluster->blocks;
    qc_exchange(cluster, qc_step("exchange", tag), messages, (int)count);
    qc_release(cluster, mark);
}

static void allreduce(uint64_t tag, qn_allreduce_op op, qn_dtype dtype, void *values, size_t count,
                      bool has_values, void *cluster)
{
    qc_combine(cluster, qc_step("allreduce", tag),
               &(qc_values){(qc_rule)op, qc_kind_of(dtype), values, (int64_t)count, !has_values});
}

void qc_connect_context(qn_cluster *cluster)
{
    const qc_block *mark = cluster->blocks;
    double *shares = qc_allocate(cluster, cluster->size, sizeof *shares);
    for (int rank = 0; shares && rank < cluster->size; rank++)
        shares[rank] = cluster->ranks[rank].share;
    const qn_communicator communicator = {
        sizeof communicator, cluster->rank, cluster->size, shares, exchange, allreduce, cluster};
    qn_context_set_communicator(cluster->ctx, &communicator);
    qc_release(cluster, mark);
}

void qc_require_dense(qn_cluster *cluster, const qc_part *part)
{
    if (qn_is_sparse(part->local))
        qc_raise(cluster, QN_ERROR_UNSUPPORTED,
                 "the entries of a sharded sparse matrix stay on their ranks; use todense first");
}

qn_array qc_global(const qc_part *part)
{
    return qn_global_from_local(part->local, qc_starts_of(part));
}

void qc_to_sharded(qn_cluster *cluster, qn_array *arrays, size_t count, qn_sharded *results)
{
    size_t room = (size_t)cluster->size + 1;
    int64_t *starts = qc_allocate(cluster, (int64_t)count, room * sizeof *starts);
    if (!starts || qn_global_to_local(arrays, count, arrays, starts) != QN_OK)
        return;
    for (size_t i = 0; i < count; i++, starts += room) {
        const qc_part part = {arrays[i], starts[0] < 0 ? NULL : qc_split_at(cluster, starts)};
        results[i] = qc_sharded_of(cluster, &part);
    }
}

qn_array qc_fetch(qn_cluster *cluster, const qc_part *part, const qc_range *wanted)
{
    int64_t *bounds = qc_allocate(cluster, cluster->size, 2 * sizeof *bounds);
    for (int rank = 0; wanted && bounds && rank < cluster->size; rank++) {
        bounds[2 * rank] = wanted[rank].first;
        bounds[2 * rank + 1] = wanted[rank].end;
    }
    qc_require_dense(cluster, part);
    return qn_global_fetch_rows(qc_global(part), bounds);
}

qn_array qc_fetch_range(qn_cluster *cluster, const qc_part *part, qc_range range)
{
    qc_range *wanted = qc_allocate(cluster, cluster->size, sizeof *wanted);
    for (int rank = 0; wanted && rank < cluster->size; rank++)
        wanted[rank] = range;
    return qc_fetch(cluster, part, wanted);
}

qn_array qc_whole(qn_cluster *cluster, const qc_part *part)
{
    return part->split ? qc_fetch_range(cluster, part, (qc_range){0, part->split->length})
                       : part->local;
}

qn_array qc_conform(qn_cluster *cluster, const qc_part *part, const qn_split *split)
{
    if (part->split == split || cluster->size == 1)
        return part->local;
    if (!part->split)
        return qc_slice(part->local, 0, qc_range_of(split, cluster->rank));
    qc_range *wanted = qc_allocate(cluster, cluster->size, sizeof *wanted);
    for (int rank = 0; wanted && rank < cluster->size; rank++)
        wanted[rank] = qc_range_of(split, rank);
    return qc_fetch(cluster, part, wanted);
}

qc_part qc_flatten(qn_cluster *cluster, qc_part part)
{
    qn_shape shape = qn_shape_of(part.local);
    if (!part.split)
        return qc_replicated(qn_ravel(part.local));
    return (qc_part){qn_ravel(part.local),
                     qc_split_scaled(cluster, part.split, qc_slab_size(&shape, 0))};
}
