/* Moves the elements of sharded arrays between ranks. */
#include "shard/move.h"

#include "base/hash.h"
#include "shard/collectives.h"

#include <quern/view.h>
#include <stdlib.h>

/* A piece of the result along the split axis, from the rank that has it. */
typedef struct piece {
    int64_t place; /* which orders the pieces */
    int32_t owner;
    qi_range rows;
} piece;

/* One exchange, for an array whose split axis has been moved to the front. */
typedef struct traffic {
    qn_context *ctx;
    int rank;
    const qi_split *split;
    qn_array rows;
    qi_transfer *transfers;
    qn_array *blocks; /* those that are sent, and then those of the result */
    piece *pieces;
    int transfer_count, block_count, piece_count;
    int64_t sent;
} traffic;

qn_shape qi_whole_shape(const qi_sharded *a)
{
    qn_shape shape = qn_shape_of(a->local);
    if (a->split)
        shape.dims[a->split->axis] = a->split->length;
    return shape;
}

static qn_array sliced(qn_array a, int axis, qi_range range)
{
    return qn_slice(a, axis, range.first, range.end, 1);
}

static qi_range shifted(qi_range range, int64_t by)
{
    return qi_range_from(range.first + by, range.end + by);
}

static qn_array own_rows(const traffic *t, qn_array rows, qi_range range)
{
    return sliced(rows, 0, shifted(range, -t->split->ranges[t->rank].first));
}

/* With `is_repeat` the block is the one before, which then passes through the host only once. */
static void add_send(traffic *t, int rank, qn_array block, bool is_repeat)
{
    int64_t size = qn_size(block);
    if (!is_repeat) {
        t->blocks[t->block_count++] = qn_ravel(block);
        t->sent += size;
    }
    t->transfers[t->transfer_count++] = (qi_transfer){rank, true, t->sent - size, size};
}

/* How often a range may reach round each end. */
static int turns_of(const qi_split *wanted)
{
    int64_t turns = 0;
    for (const qi_range *range = wanted->ranges; range < wanted->ranges + wanted->count; range++)
        turns = qi_max(turns, qi_divide_up(qi_max(-range->first, 0), wanted->length));
    for (const qi_range *range = wanted->ranges; range < wanted->ranges + wanted->count; range++)
        turns = qi_max(turns, (range->end - 1) / wanted->length);
    return (int)turns;
}

static void plan_rows(traffic *t, const qi_split *wanted, int turns)
{
    const qi_range *owned = t->split->ranges;
    qi_range last = {0, 0};
    for (int rank = 0; rank < wanted->count; rank++) {
        for (int turn = -turns; turn <= turns; turn++) {
            int64_t by = turn * wanted->length;
            qi_range in = qi_overlap(shifted(wanted->ranges[t->rank], -by), owned[rank]);
            if (qi_range_length(in))
                t->pieces[t->piece_count++] = (piece){in.first + by, rank, in};
            qi_range out = qi_overlap(shifted(wanted->ranges[rank], -by), owned[t->rank]);
            if (rank == t->rank || !qi_range_length(out))
                continue;
            add_send(t, rank, own_rows(t, t->rows, out),
                     out.first == last.first && out.end == last.end);
            last = out;
        }
    }
}

/* Every rank sends every other the block that lies in its old range and the other's new one. */
static void plan_blocks(traffic *t, const qi_split *wanted, int axis)
{
    for (int rank = 0; rank < wanted->count; rank++) {
        qi_range rows = t->split->ranges[rank];
        if (qi_range_length(rows) && qi_range_length(wanted->ranges[t->rank]))
            t->pieces[t->piece_count++] = (piece){rows.first, rank, rows};
        qn_array block = sliced(t->rows, axis, wanted->ranges[rank]);
        if (rank != t->rank && qn_size(block))
            add_send(t, rank, block, false);
    }
}

static int by_place(const void *a, const void *b)
{
    int64_t first = ((const piece *)a)->place, second = ((const piece *)b)->place;
    return (first > second) - (first < second);
}

static uint64_t tag_of(const traffic *t, const qi_split *wanted, int64_t row)
{
    const int64_t facts[] = {qn_dtype_of(t->rows), row};
    qi_hash tag = qi_hash_bytes((qi_hash){0}, facts, sizeof facts);
    tag = qi_hash_bytes(tag, t->split, qi_split_bytes(wanted->count));
    return qi_hash_bytes(tag, wanted, qi_split_bytes(wanted->count)).low;
}

/* The elements of one place along the first axis. */
static int64_t row_size(qn_shape shape)
{
    shape.dims[0] = 1;
    return qi_shape_size(&shape);
}

/* Gives what the other ranks send, as rows like those of `kept`, in the order of the pieces. */
static qn_array receive(traffic *t, const qi_split *wanted, qn_array kept)
{
    qn_shape shape = qn_shape_of(kept);
    int64_t row = row_size(shape);
    shape.dims[0] = 0;
    for (const piece *at = t->pieces; at < t->pieces + t->piece_count; at++) {
        if (at->owner == t->rank)
            continue;
        t->transfers[t->transfer_count++] =
            (qi_transfer){at->owner, false, shape.dims[0] * row, qi_range_length(at->rows) * row};
        shape.dims[0] += qi_range_length(at->rows);
    }
    if (wanted->count == 1)
        return kept;
    qn_array sent = t->block_count ? qn_concatenate(t->blocks, (size_t)t->block_count, 0)
                                   : qn_zeros(t->ctx, qn_dtype_of(kept), QN_SHAPE(1));
    uint64_t tag = tag_of(t, wanted, row_size(qn_shape_of(t->rows)));
    qn_array received = qi_exchange(sent, tag, t->transfers, t->transfer_count);
    return qn_reshape(qn_slice(received, 0, 0, qi_shape_size(&shape), 1), shape);
}

/* The rank's own rows stay on its device. */
static qn_array assemble(traffic *t, qn_array kept, qn_array received)
{
    int count = 0;
    qi_range run = {0, 0}; /* of the rows received, those that are not yet in a block */
    for (const piece *at = t->pieces; at < t->pieces + t->piece_count; at++) {
        if (at->owner != t->rank) {
            run.end += qi_range_length(at->rows);
            continue;
        }
        if (qi_range_length(run))
            t->blocks[count++] = sliced(received, 0, run);
        run.first = run.end;
        t->blocks[count++] = own_rows(t, kept, at->rows);
    }
    if (qi_range_length(run) || !count)
        t->blocks[count++] = sliced(received, 0, run);
    return count == 1 ? t->blocks[0] : qn_concatenate(t->blocks, (size_t)count, 0);
}

static qn_array fetch(const qi_sharded *a, const qi_split *wanted)
{
    qn_context *ctx = a->local.context;
    int axis = a->split->axis, turns = turns_of(wanted);
    traffic t = {ctx, qi_communicator(ctx)->rank, a->split, qn_moveaxis(a->local, axis, 0)};
    size_t room = (size_t)wanted->count * (2 * (size_t)turns + 1) + 1;
    t.transfers = qi_scope_own(ctx, calloc(2 * room, sizeof *t.transfers));
    t.blocks = qi_scope_own(ctx, calloc(room, sizeof *t.blocks));
    t.pieces = qi_scope_own(ctx, calloc(room, sizeof *t.pieces));
    if (!t.transfers || !t.blocks || !t.pieces || ctx->status)
        return qi_no_array(ctx);
    qn_array kept = t.rows;
    if (wanted->axis == axis) {
        plan_rows(&t, wanted, turns);
    } else {
        int other = wanted->axis + (wanted->axis < axis);
        plan_blocks(&t, wanted, other);
        kept = sliced(kept, other, wanted->ranges[t.rank]);
    }
    qsort(t.pieces, (size_t)t.piece_count, sizeof *t.pieces, by_place);
    qn_array rows = assemble(&t, kept, receive(&t, wanted, kept));
    if (!t.piece_count)
        return qn_zeros(ctx, qn_dtype_of(rows), qi_local_shape(ctx, qi_whole_shape(a), wanted));
    return qn_moveaxis(rows, 0, axis);
}

/* A broadcast is sent once. */
static qi_sharded without_repeats(const qi_sharded *a)
{
    qi_sharded once = {a->local, a->split};
    for (int axis = 0; a->repeats >> axis; axis++)
        if (a->repeats >> axis & 1)
            once.local = qn_slice(once.local, axis, 0, 1, 1);
    return once;
}

qn_array qi_part_for(const qi_sharded *a, const qi_split *wanted)
{
    qn_context *ctx = a->local.context;
    if (ctx->status || qi_split_equal(a->split, wanted))
        return a->local;
    qi_range range = qi_with_halo(qi_own_range(ctx, wanted), wanted->halo);
    if (!a->split) {
        qi_node *whole = qi_read(ctx, a->local);
        qi_node *part = whole ? qi_restricted(ctx, whole, wanted->axis, range) : NULL;
        qi_node_release(whole);
        return qi_wrap_as_it_is(ctx, part);
    }
    qn_shape whole = qi_whole_shape(a), shape = qi_local_shape(ctx, whole, wanted);
    if (qi_shape_size(&whole) == 0)
        return qn_zeros(ctx, qn_dtype_of(a->local), shape);
    if (a->split->axis == wanted->axis && qi_split_contains(a->split, wanted))
        return sliced(a->local, wanted->axis, shifted(range, -qi_own_range(ctx, a->split).first));
    if (!a->repeats)
        return fetch(a, wanted);
    const qi_sharded once = without_repeats(a);
    bool is_repeated = a->repeats >> wanted->axis & 1;
    return qn_broadcast_to(is_repeated ? qi_whole(&once) : fetch(&once, wanted), shape);
}

qn_array qi_whole(const qi_sharded *a)
{
    qn_context *ctx = a->local.context;
    if (!a->split || a->split->count == 1)
        return a->local;
    qi_split *all = qi_new_split(ctx, a->split->axis, a->split->length);
    for (int rank = 0; rank < all->count; rank++)
        all->ranges[rank] = qi_range_from(0, all->length);
    const qi_sharded once = without_repeats(a);
    /* Its users read it many times over, so the pieces are joined now. */
    qn_array whole = qn_eval(qi_part_for(&once, all));
    return a->repeats ? qn_broadcast_to(whole, qi_whole_shape(a)) : whole;
}
