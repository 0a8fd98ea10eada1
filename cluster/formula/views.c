/* Other shapes and orders of a sharded array's elements. */
#include "site.h"

/* A function that only moves, adds or drops axes. It is tried on a ghost whose split axis has a
 * length that no other has, which shows where that axis goes. */
static qc_part run_moving_axes(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qc_part a = qc_argument(site, 0);
    site->view = QC_VIEW_LOCAL;
    qn_shape probe = qc_shape(&a);
    int64_t marker = 2;
    for (int axis = 0; axis < probe.rank; axis++) {
        if (axis != a.axis && probe.dims[axis] == marker) {
            marker++;
            axis = -1;
        }
    }
    probe.dims[a.axis] = marker;
    qn_shape moved = qn_shape_of(qc_run_on(site, qn_zeros(cluster->ctx, QN_BOOL, probe)));
    int axis = 0;
    while (axis + 1 < moved.rank && moved.dims[axis] != marker)
        axis++;
    if (!site->function->variant)
        return (qc_part){qc_run_on(site, a.local), a.split, axis};
    moved.dims[axis] = qn_dim(a.local, a.axis);
    return (qc_part){qn_reshape(a.local, moved), a.split, axis};
}

static qc_part run_adjoint(qc_site *site)
{
    qc_part adjoint = run_moving_axes(site);
    site->view = QC_NO_VIEW;
    return adjoint;
}

/* A rank's share may have one row where the whole has more, so the ghost decides. */
static qc_part run_squeeze(qc_site *site)
{
    qc_part a = qc_argument(site, 0);
    qc_run_on(site, qc_ghost(site->cluster, &a));
    if (!a.split || a.split->length == 1) {
        site->view = QC_VIEW_MOVED;
        return qc_replicated(qc_run_on(site, qc_whole(site->cluster, &a)));
    }
    qc_mark mark = {qc_part_like(&a, a.local)};
    qn_term_set(qn_call_argument(site->call, 0), a.local, &mark);
    return run_moving_axes(site);
}

static qc_part run_reshape(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qc_part a = qc_argument(site, 0);
    qn_array model = qc_run_on(site, qc_ghost(cluster, &a));
    qn_shape shape = qn_shape_of(model);
    int64_t row = qc_slab_size(&shape, 0);
    if (qn_size(model) == 0)
        return qc_shard(cluster, model);
    bool by_rows = a.split && !a.axis && shape.rank;
    if (by_rows && shape.dims[0] == a.split->length) {
        site->view = QC_VIEW_RESHAPED;
        shape.dims[0] = qn_dim(a.local, 0);
        return qc_part_like(&a, qn_reshape(a.local, shape));
    }
    /* Rows that are cut into shorter ones stay on their ranks. */
    bool stays = by_rows && shape.dims[0] % a.split->length == 0;
    site->view = stays && site->aliasing == QC_ALIAS_DENSE ? QC_VIEW_RESHAPED : QC_VIEW_MOVED;
    qc_part flat = qc_flatten(cluster, a);
    if (!shape.rank || !flat.split)
        return qc_replicated(qn_reshape(qc_whole(cluster, &flat), shape));
    /* Elements move only to complete a row. */
    int64_t *starts = qc_new_starts(cluster);
    for (int rank = 0; starts && rank <= cluster->size; rank++)
        starts[rank] = (flat.split->starts[rank] + row / 2) / row;
    const qn_split *split = qc_split_at(cluster, starts);
    shape.dims[0] = qc_range_length(qc_range_of(split, cluster->rank));
    qn_array own = qc_conform(cluster, &flat, qc_split_scaled(cluster, split, row), 0);
    return (qc_part){qn_reshape(own, shape), split};
}

static qc_part run_flatten(qc_site *site)
{
    qc_part flat = run_reshape(site);
    site->view = QC_NO_VIEW;
    flat.local = qn_copy(flat.local);
    return flat;
}

static qc_part run_broadcast_to(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qc_part a = qc_argument(site, 0);
    qn_shape shape = qn_shape_of(qc_run_on(site, qc_ghost(cluster, &a)));
    int axis = a.axis + shape.rank - qn_ndim(a.local);
    bool moves = !qc_ok(cluster) || !a.split || shape.dims[axis] != a.split->length;
    site->view = moves ? QC_VIEW_MOVED : QC_VIEW_LOCAL;
    if (moves)
        return qc_shard(cluster, qn_broadcast_to(qc_whole(cluster, &a), shape));
    shape.dims[axis] = qn_dim(a.local, a.axis);
    return (qc_part){qn_broadcast_to(a.local, shape), a.split, axis};
}

/* `variant` is the one axis as a bit, where the function has no parameter for it. */
static qc_part run_flip(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qc_part a = qc_argument(site, 0);
    qc_run_on(site, qc_ghost(cluster, &a));
    uint32_t mask = (uint32_t)site->function->variant;
    if (!mask)
        mask = qc_axes_mask(site, qn_call_keyword(site->call, "axis"), qn_ndim(a.local));
    for (int axis = 0; axis < QN_MAX_RANK; axis++)
        if (mask >> axis & 1 && (axis != a.axis || !a.split))
            a = qc_part_like(&a, qn_flip_axes(a.local, QN_AXES(axis)));
    bool moves = a.split && mask >> a.axis & 1;
    site->view = moves ? QC_VIEW_MOVED : QC_VIEW_LOCAL;
    return moves ? qc_slice_split(cluster, &a, QN_NONE, QN_NONE, -1) : a;
}

static const qc_function FUNCTIONS[] = {
    {"[]", qc_run_subscript},
    {"transpose", run_moving_axes},
    {"adjoint", run_adjoint},
    {"matrix_transpose", run_moving_axes},
    {"swapaxes", run_moving_axes},
    {"moveaxis", run_moving_axes},
    {"expand_dims", run_moving_axes},
    {"squeeze", run_squeeze, .variant = 1},
    {"reshape", run_reshape},
    {"ravel", run_reshape},
    {"flatten", run_flatten},
    {"broadcast_to", run_broadcast_to},
    {"flip", run_flip},
    {"flipud", run_flip, .variant = 1 << 0},
    {"fliplr", run_flip, .variant = 1 << 1},
};

const qc_topic qc_topic_views = {FUNCTIONS, QC_COUNT(FUNCTIONS), true};
