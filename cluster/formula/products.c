/* Products and norms of sharded arrays. */
#include "site.h"

#include <math.h>

static qn_array run_on_both(const qc_site *site, qn_array a, qn_array b)
{
    qn_term_set(qn_call_argument(site->call, 1), b, NULL);
    return qc_run_on(site, a);
}

static qc_part add_up(qn_cluster *cluster, qn_array partial, qn_dtype dtype)
{
    return qc_replicated(qn_astype(qc_combine_arrays(cluster, QC_SUM, partial, qn_dtype_of(partial),
                                                     qn_shape_of(partial), false),
                                   dtype));
}

/* A product whose sum runs over the ranks. */
static qc_part add_up_products(const qc_site *site, qn_array a, qn_array b)
{
    qn_dtype dtype = qc_common_type(site->cluster, a, b);
    return add_up(site->cluster, run_on_both(site, dtype == QN_F16 ? qn_astype(a, QN_F32) : a, b),
                  dtype);
}

/* Any part of a generator can be had, so the product of two can be split along its longest axis. */
static bool is_long_sum_of_generators(const qc_part *leader, const qc_part *other, int64_t inner)
{
    return leader->split && inner > leader->split->length && qc_has_whole(leader) &&
           qc_has_whole(other) && !qn_is_sparse(leader->local) && !qn_is_sparse(other->local);
}

/* Whether the split of `a` decides how the work is shared, and `b` follows it. */
static bool leads(const qc_part *a, const qc_part *b)
{
    if (!a->split || !b->split)
        return a->split != NULL;
    if (qn_is_sparse(a->local) != qn_is_sparse(b->local))
        return qn_is_sparse(a->local);
    if (qc_has_whole(a) != qc_has_whole(b) && qn_ndim(a->local) == qn_ndim(b->local))
        return qc_has_whole(b);
    return qn_ndim(a->local) >= qn_ndim(b->local);
}

static qc_part run_product(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qc_part a = qc_argument(site, 0), b = qc_argument(site, 1);
    qn_shape left = qc_shape(&a), right = qc_shape(&b);
    if (!left.rank || !right.rank)
        return qc_run_elementwise(site);
    if (right.rank > 2)
        return qc_refuse(site, " with a stack of matrices on the right");
    if (left.dims[left.rank - 1] != right.dims[0]) {
        qc_raise(cluster, QN_ERROR_SHAPE,
                 "shapes %s and %s do not fit: the inner lengths are %lld and %lld",
                 qc_show_shape(&left).text, qc_show_shape(&right).text,
                 (long long)left.dims[left.rank - 1], (long long)right.dims[0]);
        return a;
    }
    bool left_leads = leads(&a, &b);
    const qc_part *leader = left_leads ? &a : &b, *other = left_leads ? &b : &a;
    const qn_split *inner = NULL;
    if (leader->axis == (left_leads ? left.rank - 1 : 0))
        inner = leader->split;
    else if (is_long_sum_of_generators(leader, other, right.dims[0]))
        inner = qc_split_fair(cluster, right.dims[0]);
    if (inner) {
        qn_array own = qc_conform(cluster, &a, inner, left.rank - 1);
        return add_up_products(site, own, qc_conform(cluster, &b, inner, 0));
    }
    /* Every rank needs all of the other operand, which is fair to ask only of a vector. */
    if (!qc_has_whole(other) && qn_ndim(other->local) > 1)
        return qc_refuse(site, " for two sharded matrices, unless the sum runs over their rows");
    qn_array whole = qc_whole(cluster, other);
    if (left_leads)
        return qc_part_like(&a, run_on_both(site, a.local, whole));
    return (qc_part){run_on_both(site, whole, b.local), b.split, left.rank - 1};
}

static qc_part run_vdot(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qc_part a = qc_flatten(cluster, qc_argument(site, 0));
    qc_part b = qc_flatten(cluster, qc_argument(site, 1));
    int64_t left = qc_shape(&a).dims[0], right = qc_shape(&b).dims[0];
    if (left != right)
        qc_raise(cluster, QN_ERROR_SHAPE, "the arrays have %lld and %lld elements", (long long)left,
                 (long long)right);
    const qn_split *split = a.split ? a.split : b.split;
    if (!split)
        return qc_replicated(run_on_both(site, a.local, b.local));
    qn_array own = qc_conform(cluster, &a, split, 0);
    return add_up_products(site, own, qc_conform(cluster, &b, split, 0));
}

static qn_array euclidean(qn_array a, qn_axes axes)
{
    return qn_norm_axes(a, axes, 2);
}

/* Scales by the element that dominates the sum, so that nothing overflows. */
static qc_part of_any_order(qn_cluster *cluster, qc_part sizes, uint32_t mask, double order)
{
    qn_array scale = order > 0 ? qc_reduce(cluster, &sizes, mask, qn_max_axes, QC_MAX).local
                               : qc_reduce(cluster, &sizes, mask, qn_min_axes, QC_MIN).local;
    scale = QN_EXPR("where((scale != 0) & isfinite(scale), scale, 1)", scale);
    sizes.local = QN_EXPR("($1 / scale) ** order", sizes.local, scale, order);
    qc_part total = qc_reduce(cluster, &sizes, mask, qn_sum_axes, QC_SUM);
    return qc_part_like(&total, QN_EXPR("$1 ** (1 / order) * scale", total.local, scale, order));
}

static qc_part vector_norm(qn_cluster *cluster, qc_part a, uint32_t mask, double order)
{
    if (order == 2)
        return qc_reduce(cluster, &a, mask, euclidean, QC_HYPOT);
    if (order == 0)
        return qc_reduce(cluster, &a, mask, qn_count_nonzero_axes, QC_SUM);
    a.local = qn_abs(a.local);
    if (order == 1)
        return qc_reduce(cluster, &a, mask, qn_sum_axes, QC_SUM);
    if (order == INFINITY)
        return qc_reduce(cluster, &a, mask, qn_max_axes, QC_MAX);
    if (order == -INFINITY)
        return qc_reduce(cluster, &a, mask, qn_min_axes, QC_MIN);
    return of_any_order(cluster, a, mask, order);
}

static qc_part run_norm(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qc_part a = qc_argument(site, 0);
    if (qn_is_sparse(a.local))
        return qc_refuse(site, " for a sparse matrix");
    qn_shape shape = qc_shape(&a);
    qn_term *axes = qn_call_keyword(site->call, "axis"), *ord = qn_call_keyword(site->call, "ord");
    uint32_t mask = qc_axes_mask(site, axes, shape.rank);
    bool numbered = qn_term_kind_of(ord) == QN_TERM_ARRAY;
    double order = numbered ? qn_item(qn_term_array(site->call, ord)) : 2;
    bool is_spectral = numbered && fabs(order) == 2 && __builtin_popcount(mask) == 2;
    if (is_spectral || qn_term_is_string(ord, "nuc"))
        return qc_refuse(site, " for norms that need singular values");
    qn_array model = qc_run_on(site, qc_ghost(cluster, &a));
    if (qc_shape_size(&shape) == 0)
        return qc_replicated(model);
    a.local = qn_astype(a.local, qc_working_type(cluster, qn_dtype_of(a.local)));
    if (numbered && __builtin_popcount(mask) == 2) {
        int which = isinf(order) != 0;
        if (qc_item_count(site, axes))
            which = qc_axis_at(site, axes, which, shape.rank);
        qc_part sums = vector_norm(cluster, a, 1u << which, 1);
        a = vector_norm(cluster, sums, mask, order > 0 ? INFINITY : -INFINITY);
    } else {
        a = vector_norm(cluster, a, mask, order);
    }
    a.local = qn_astype(a.local, qn_dtype_of(model));
    return qc_drop_axes(site, a, mask);
}

/* The main diagonal, or another, of a matrix. With `variant`, its sum. */
static qc_part run_diagonal(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qc_part given = qc_argument(site, 0), a = qc_by_rows(cluster, given);
    if (qn_ndim(a.local) != 2 || qc_axes_mask(site, qn_call_keyword(site->call, "axis1"), 2) != 1 ||
        !a.split)
        return qc_refuse(site, " except over the two axes of a matrix");
    qn_term *offset = qn_call_keyword(site->call, "offset");
    int64_t above = qc_min(qc_term_int(site, offset), qn_dim(a.local, 1));
    qn_term_set(offset, qn_scalar_int(cluster->ctx, above + a.split->starts[cluster->rank]), NULL);
    if (site->function->variant) {
        bool half = qn_dtype_of(a.local) == QN_F16;
        qn_array partial = qc_run_on(site, half ? qn_astype(a.local, QN_F32) : a.local);
        return add_up(cluster, partial, half ? QN_F16 : qn_dtype_of(partial));
    }
    site->view = given.axis ? QC_VIEW_MOVED : QC_VIEW_LOCAL;
    qn_array local = qc_run_on(site, a.local);
    return (qc_part){local, qc_split_of_lengths(cluster, 0, qn_size(local))};
}

static const qc_function FUNCTIONS[] = {
    {"matmul", run_product}, {"dot", run_product},       {"vdot", run_vdot},
    {"norm", run_norm},      {"diagonal", run_diagonal}, {"trace", run_diagonal, .variant = 1},
};

const qc_topic qc_topic_products = {FUNCTIONS, QC_COUNT(FUNCTIONS)};
