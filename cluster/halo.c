/* The rows on either side of a rank's own, for stencils. */
#include "move.h"

/* Fills a halo up to its width where it reaches past an end of the array. */
static qn_array pad(qn_array rows, qn_array end_row, int64_t width, qn_halo_mode edge, bool before)
{
    qn_shape shape = qn_shape_of(rows);
    int64_t present = shape.dims[0];
    if (present == width)
        return rows;
    shape.dims[0] = width - present;
    qn_array filling = edge == QN_HALO_ZERO ? qn_zeros(rows.context, qn_dtype_of(rows), shape)
                                            : qn_copy(qn_broadcast_to(end_row, shape));
    if (!present)
        return filling;
    return qn_concatenate((const qn_array[]){before ? filling : rows, before ? rows : filling}, 2,
                          0);
}

static void fetch_halo(qn_cluster *cluster, qn_sharded a, int64_t width, qn_halo_mode edge,
                       qn_array *sides)
{
    qc_part part = qc_part_of(cluster, a);
    sides[0] = sides[1] = qc_no_array(cluster);
    if (!part.split) {
        qc_raise(cluster, QN_ERROR_ARGUMENT, "the array is replicated; split it with qn_shard");
        return;
    }
    int64_t length = part.split->length;
    if (width < 0 || width > length)
        qc_raise(cluster, QN_ERROR_ARGUMENT, "a halo of %lld rows does not fit an array of %lld",
                 (long long)width, (long long)length);
    if (edge > QN_HALO_WRAP)
        qc_raise(cluster, QN_ERROR_ARGUMENT, "%d is no kind of edge", (int)edge);
    int count = edge == QN_HALO_EDGE ? 4 : 2, size = cluster->size;
    qc_range *wanted = qc_allocate(cluster, (int64_t)count * size, sizeof *wanted);
    if (!wanted)
        return;
    for (int rank = 0; rank < size; rank++) {
        qc_range own = qc_range_of(part.split, rank);
        const qc_range ranges[] = {{own.first - width, own.first},
                                   {own.end, own.end + width},
                                   {0, own.first < width},
                                   {length - (own.end + width > length), length}};
        for (int i = 0; i < count; i++)
            wanted[i * size + rank] =
                edge == QN_HALO_WRAP ? ranges[i] : qc_overlap(ranges[i], (qc_range){0, length});
    }
    qn_array fetched[4] = {{NULL}};
    for (int i = 0; i < count; i++)
        fetched[i] = qc_fetch(cluster, &part, wanted + i * cluster->size);
    for (int side = 0; side < 2 && qc_ok(cluster); side++)
        sides[side] = pad(fetched[side], fetched[2 + side], width, edge, side == 0);
}

qn_status qn_sharded_halo(qn_sharded a, int64_t width, qn_halo_mode edge, qn_array *before,
                          qn_array *after)
{
    qn_array sides[2], both = qc_no_array(a.cluster);
    qc_call call;
    if (qc_enter(&call, a.cluster, __func__)) {
        fetch_halo(a.cluster, a, width, edge, sides);
        both = qc_leave(&call, qn_concatenate(sides, 2, 0));
    }
    if (before)
        *before = qn_slice(both, 0, 0, width, 1);
    if (after)
        *after = qn_slice(both, 0, width, QN_NONE, 1);
    qn_free(both);
    return qc_status(a.cluster);
}

qn_array qn_sharded_with_halo(qn_sharded a, int64_t width, qn_halo_mode edge)
{
    qn_array sides[2];
    qc_call call;
    if (!qc_enter(&call, a.cluster, __func__))
        return qc_no_array(a.cluster);
    fetch_halo(a.cluster, a, width, edge, sides);
    return qc_leave(&call, qn_concatenate((const qn_array[]){sides[0], a.local, sides[1]}, 3, 0));
}
