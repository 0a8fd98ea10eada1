/* Moves the elements of split arrays between ranks. */
#include "move.h"

/* The messages of one fetch, for an array whose split axis has been moved to the front. */
typedef struct traffic {
    qn_cluster *cluster;
    qn_array rows;
    const qn_split *split;
    qn_dtype dtype;
    qn_shape shape;
    size_t row_bytes;
    int turns; /* how often a range may reach round the array's ends */
    qc_message *messages;
    int count;
    qc_range last_read;
    void *last_data;
} traffic;

qc_range *qc_new_ranges(qn_cluster *cluster, int count)
{
    return qc_allocate(cluster, (int64_t)cluster->size * count, sizeof(qc_range));
}

/* The rows of `owner` that lie in the range after that many turns. */
static qc_range piece_of(const traffic *t, qc_range wanted, int owner, int turn)
{
    int64_t shift = turn * t->split->length;
    return qc_overlap((qc_range){wanted.first - shift, wanted.end - shift},
                      qc_range_of(t->split, owner));
}

static qn_array own_rows(const traffic *t, qc_range range)
{
    int64_t offset = t->split->starts[t->cluster->rank];
    return qn_slice(t->rows, 0, range.first - offset, range.end - offset, 1);
}

/* Where most of a range is the rank's own, that part does not pass through the host. */
static bool keeps_own_rows(const traffic *t, qc_range wanted, int rank)
{
    int64_t own = qc_range_length(piece_of(t, wanted, rank, 0));
    return 2 * own > qc_range_length(wanted) && (!t->turns || own == qc_range_length(wanted));
}

static void add_sends(traffic *t, qc_range wanted, int rank)
{
    qn_cluster *cluster = t->cluster;
    if (rank == cluster->rank && keeps_own_rows(t, wanted, rank))
        return;
    for (int turn = -t->turns; turn <= t->turns; turn++) {
        qc_range piece = piece_of(t, wanted, cluster->rank, turn);
        int64_t rows = qc_range_length(piece);
        if (!rows)
            continue;
        if (piece.first != t->last_read.first || piece.end != t->last_read.end) {
            t->last_read = piece;
            t->last_data = qc_allocate(cluster, rows, t->row_bytes);
            qn_to_host(own_rows(t, piece), t->dtype, t->last_data, (size_t)rows * t->row_bytes);
        }
        t->messages[t->count++] =
            (qc_message){rank, true, t->last_data, (size_t)rows * t->row_bytes};
    }
}

/* The rows that come as messages: those before any that the rank keeps, and those after. */
typedef struct arrival {
    char *data;
    int64_t before, after;
    qc_range kept;
} arrival;

static arrival add_receives(traffic *t, qc_range wanted)
{
    qn_cluster *cluster = t->cluster;
    arrival in = {NULL};
    bool keeps = keeps_own_rows(t, wanted, cluster->rank);
    if (keeps)
        in.kept = piece_of(t, wanted, cluster->rank, 0);
    in.data =
        qc_allocate(cluster, qc_range_length(wanted) - qc_range_length(in.kept), t->row_bytes);
    for (int turn = -t->turns; in.data && turn <= t->turns; turn++) {
        for (int owner = 0; owner < cluster->size; owner++) {
            int64_t rows = qc_range_length(piece_of(t, wanted, owner, turn));
            if (!rows || (keeps && owner == cluster->rank))
                continue;
            t->messages[t->count++] =
                (qc_message){owner, false, in.data + (size_t)(in.before + in.after) * t->row_bytes,
                             (size_t)rows * t->row_bytes};
            *(keeps && owner > cluster->rank ? &in.after : &in.before) += rows;
        }
    }
    return in;
}

static qn_array upload(const traffic *t, const char *data, int64_t rows)
{
    qn_shape shape = t->shape;
    shape.dims[0] = rows;
    return qn_from_host(t->cluster->ctx, t->dtype, shape, data, (size_t)rows * t->row_bytes);
}

static qn_array assemble(const traffic *t, const arrival *in)
{
    qn_array pieces[3];
    size_t count = 0;
    if (in->before || !qc_range_length(in->kept))
        pieces[count++] = upload(t, in->data, in->before);
    if (qc_range_length(in->kept))
        pieces[count++] = own_rows(t, in->kept);
    if (in->after)
        pieces[count++] = upload(t, in->data + (size_t)in->before * t->row_bytes, in->after);
    return count > 1 ? qn_concatenate(pieces, count, 0) : qn_copy(pieces[0]);
}

void qc_require_dense(qn_cluster *cluster, const qc_part *part)
{
    if (qn_is_sparse(part->local))
        qc_raise(cluster, QN_ERROR_UNSUPPORTED,
                 "the entries of a sharded sparse matrix stay on their ranks; use todense first");
}

static uint64_t step_of(const char *name, const qc_part *part)
{
    qn_shape shape = qc_shape(part);
    return qc_step_array(qc_step(name, part->split->hash + (uint64_t)part->axis),
                         qn_dtype_of(part->local), &shape);
}

void qc_fetch(qn_cluster *cluster, const qc_part *part, const qc_range *wanted, int count,
              bool wraps, qn_array *results)
{
    const qc_block *mark = cluster->blocks;
    qc_require_dense(cluster, part);
    traffic t = {cluster, qn_moveaxis(part->local, part->axis, 0), part->split, .turns = wraps};
    t.dtype = qn_dtype_of(t.rows);
    t.shape = qn_shape_of(t.rows);
    t.row_bytes = (size_t)qc_slab_size(&t.shape, 0) * qn_dtype_size(t.dtype);
    t.messages = qc_allocate(cluster, 6 * (int64_t)count * cluster->size, sizeof *t.messages);
    arrival *arrivals = qc_allocate(cluster, count, sizeof *arrivals);
    uint64_t step = step_of("fetch", part) + wraps;
    for (int i = 0; wanted && t.messages && arrivals && i < count; i++) {
        arrivals[i] = add_receives(&t, wanted[cluster->rank * count + i]);
        for (int rank = 0; rank < cluster->size; rank++) {
            qc_range range = wanted[rank * count + i];
            add_sends(&t, range, rank);
            step = qc_step_add(qc_step_add(step, (uint64_t)range.first), (uint64_t)range.end);
        }
    }
    bool arrived = qc_exchange(cluster, step, t.messages, t.count) && arrivals;
    for (int i = 0; i < count; i++)
        results[i] =
            arrived ? qn_moveaxis(assemble(&t, &arrivals[i]), 0, part->axis) : qc_no_array(cluster);
    qc_release(cluster, mark);
}

qn_array qc_fetch_range(qn_cluster *cluster, const qc_part *part, qc_range range)
{
    if (qc_has_whole(part))
        return qc_slice(cluster, part->whole, part->axis, range);
    qc_range *wanted = qc_new_ranges(cluster, 1);
    for (int rank = 0; wanted && rank < cluster->size; rank++)
        wanted[rank] = range;
    qn_array result;
    qc_fetch(cluster, part, wanted, 1, false, &result);
    return result;
}

qn_array qc_whole(qn_cluster *cluster, const qc_part *part)
{
    return qc_has_whole(part) ? part->whole
                              : qc_fetch_range(cluster, part, (qc_range){0, part->split->length});
}

/* Every rank sends every other the block that lies in its old range and the other's new one. */
static qn_array change_axis(qn_cluster *cluster, const qc_part *part, const qn_split *split,
                            int axis)
{
    const qc_block *mark = cluster->blocks;
    qc_require_dense(cluster, part);
    qn_dtype dtype = qn_dtype_of(part->local);
    size_t size = qn_dtype_size(dtype);
    qn_shape block = qn_shape_of(part->local);
    block.dims[axis] = qc_range_length(qc_range_of(split, cluster->rank));
    qc_message *messages = qc_allocate(cluster, 2 * cluster->size, sizeof *messages);
    qn_array *blocks = qc_allocate(cluster, cluster->size, sizeof *blocks);
    for (int rank = 0; messages && blocks && rank < cluster->size; rank++) {
        blocks[rank] = qc_slice(cluster, part->local, axis, qc_range_of(split, rank));
        if (rank == cluster->rank)
            continue;
        block.dims[part->axis] = qc_range_length(qc_range_of(part->split, rank));
        int64_t in = qc_shape_size(&block), out = qn_size(blocks[rank]);
        qc_message *pair = messages + 2 * rank;
        pair[0] = (qc_message){rank, false, qc_allocate(cluster, in, size), (size_t)in * size};
        pair[1] = (qc_message){rank, true, qc_allocate(cluster, out, size), (size_t)out * size};
        qn_to_host(blocks[rank], dtype, pair[1].data, pair[1].bytes);
    }
    qn_array result = qc_no_array(cluster);
    uint64_t step = qc_step_add(step_of("change axis", part), split->hash + (uint64_t)axis);
    if (qc_exchange(cluster, step, messages, messages ? 2 * cluster->size : 0) && messages &&
        blocks) {
        for (int rank = 0; rank < cluster->size; rank++) {
            block.dims[part->axis] = qc_range_length(qc_range_of(part->split, rank));
            if (rank != cluster->rank)
                blocks[rank] = qn_from_host(cluster->ctx, dtype, block, messages[2 * rank].data,
                                            messages[2 * rank].bytes);
        }
        result = qn_concatenate(blocks, (size_t)cluster->size, part->axis);
    }
    qc_release(cluster, mark);
    return result;
}

qn_array qc_conform(qn_cluster *cluster, const qc_part *part, const qn_split *split, int axis)
{
    if ((part->split == split && part->axis == axis) || cluster->size == 1)
        return part->local;
    if (qc_has_whole(part))
        return qc_slice(cluster, part->whole, axis, qc_range_of(split, cluster->rank));
    if (part->axis != axis)
        return change_axis(cluster, part, split, axis);
    qc_range *wanted = qc_new_ranges(cluster, 1);
    for (int rank = 0; wanted && rank < cluster->size; rank++)
        wanted[rank] = qc_range_of(split, rank);
    qn_array result;
    qc_fetch(cluster, part, wanted, 1, false, &result);
    return result;
}

qc_part qc_by_rows(qn_cluster *cluster, qc_part part)
{
    if (!part.split || part.axis == 0)
        return part;
    const qn_split *split = qc_split_fair(cluster, qn_dim(part.local, 0));
    return (qc_part){qc_conform(cluster, &part, split, 0), split};
}

qc_part qc_flatten(qn_cluster *cluster, qc_part part)
{
    part = qc_by_rows(cluster, part);
    qn_shape shape = qn_shape_of(part.local);
    if (!part.split)
        return qc_replicated(qn_ravel(part.local));
    return (qc_part){qn_ravel(part.local),
                     qc_split_scaled(cluster, part.split, qc_slab_size(&shape, 0))};
}

qn_array qc_combine_arrays(qn_cluster *cluster, qc_rule rule, qn_array partial, qn_dtype dtype,
                           qn_shape shape, bool earlier)
{
    if (cluster->size == 1 && !earlier && partial.generation)
        return qn_reshape(partial, shape);
    const qc_block *mark = cluster->blocks;
    qc_values values = {rule, qc_kind_of(dtype), NULL, qc_shape_size(&shape), !partial.generation};
    values.words = qc_allocate(cluster, values.count * qc_element_words(rule, values.kind),
                               sizeof *values.words);
    if (!values.absent)
        qc_read_words(qn_reshape(partial, shape), values.words);
    qn_array result = qc_no_array(cluster);
    uint64_t step = qc_step_array(0, dtype, &shape);
    if ((earlier ? qc_combine_earlier : qc_combine)(cluster, step, &values) &&
        !(earlier && values.absent))
        result = qc_array_of_words(cluster, dtype, shape, values.words);
    qc_release(cluster, mark);
    return result;
}
