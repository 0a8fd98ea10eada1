/* Products with a row-sharded matrix and its adjoint, for the solvers. */
#include "operator.h"

#include <math.h>

void qc_lay_route(const qc_operator *op, qc_route *route, const int64_t *to, const int64_t *from,
                  bool repeats)
{
    qn_cluster *cluster = op->cluster;
    size_t size = qn_dtype_size(op->dtype);
    for (int rank = 0; rank < cluster->size; rank++) {
        route->outgoing_size = to[rank] + (repeats ? 0 : route->outgoing_size);
        route->incoming_size += from[rank];
    }
    route->outgoing = qc_allocate(cluster, route->outgoing_size, size);
    route->incoming = qc_allocate(cluster, route->incoming_size, size);
    route->messages = qc_allocate(cluster, 2 * cluster->size, sizeof *route->messages);
    char *out = route->outgoing, *in = route->incoming;
    for (int rank = 0; route->messages && rank < cluster->size; rank++) {
        if (from[rank])
            route->messages[route->count++] =
                (qn_rank_message){rank, false, in, (size_t)from[rank] * size};
        if (to[rank])
            route->messages[route->count++] =
                (qn_rank_message){rank, true, out, (size_t)to[rank] * size};
        in += (size_t)from[rank] * size;
        out += repeats ? 0 : (size_t)to[rank] * size;
    }
    route->requests = qc_requests_for(cluster, route->messages, route->count);
}

static void open_dense(qc_operator *op, qn_array local)
{
    qn_cluster *cluster = op->cluster;
    op->arrays[QC_OWN] = qn_eval(qn_copy(local));
    if (op->rows == op->columns) {
        qc_range range = qc_range_of(op->rows, cluster->rank);
        op->arrays[QC_BLOCK] = qn_slice(op->arrays[QC_OWN], 1, range.first, range.end, 1);
        op->arrays[QC_DIAGONAL] = qn_diagonal(op->arrays[QC_BLOCK]);
    }
    int64_t *own = qc_new_starts(cluster), *theirs = qc_new_starts(cluster);
    if (!own || !theirs)
        return;
    for (int rank = 0; rank < cluster->size; rank++) {
        own[rank] = qc_range_length(qc_range_of(op->columns, cluster->rank));
        theirs[rank] = qc_range_length(qc_range_of(op->columns, rank));
    }
    qc_lay_route(op, &op->forward, own, theirs, true);
    qc_lay_route(op, &op->backward, theirs, own, false);
}

void qc_operator_open(qc_operator *op, qn_array local)
{
    op->sparse = qn_is_sparse(local);
    (op->sparse ? qc_open_sparse : open_dense)(op, local);
}

void qc_operator_add_adjoint(qc_operator *op)
{
    if (op->sparse && !op->arrays[QC_OWN_ADJOINT].generation) {
        op->arrays[QC_OWN_ADJOINT] = qn_adjoint(op->arrays[QC_OWN]);
        op->arrays[QC_OUTER_ADJOINT] = qn_adjoint(op->arrays[QC_OUTER]);
    }
}

void qc_operator_add_magnitudes(qc_operator *op)
{
    op->arrays[QC_OWN_MAGNITUDES] = qn_abs(qn_astype(op->arrays[QC_OWN], op->dtype));
    if (op->sparse)
        op->arrays[QC_OUTER_MAGNITUDES] = qn_abs(qn_astype(op->arrays[QC_OUTER], op->dtype));
}

static void post(const qc_operator *op, const qc_route *route, qn_array values)
{
    qn_to_host(values, op->dtype, route->outgoing,
               (size_t)route->outgoing_size * qn_dtype_size(op->dtype));
}

static qn_array deliver(const qc_operator *op, const qc_route *route)
{
    if (!op->cluster->given_up)
        qc_transfer(op->cluster, route->messages, route->count, route->requests);
    return qn_from_host(op->cluster->ctx, op->dtype, QN_SHAPE(route->incoming_size),
                        route->incoming, (size_t)route->incoming_size * qn_dtype_size(op->dtype));
}

static qn_array apply_dense(qn_array x, void *user)
{
    const qc_operator *op = user;
    post(op, &op->forward, x);
    return qn_matmul(op->arrays[QC_OWN], deliver(op, &op->forward));
}

static qn_array adjoint_dense(qn_array y, void *user)
{
    const qc_operator *op = user;
    int ranks = op->cluster->size;
    post(op, &op->backward, qn_matmul(y, qn_conj(op->arrays[QC_OWN])));
    qn_shape shape = QN_SHAPE(ranks, op->backward.incoming_size / ranks);
    return qn_sum_axes(qn_reshape(deliver(op, &op->backward), shape), QN_AXES(0));
}

/* own @ x, and at its `places`, outer @ what arrives. The device works on the first while the
 * messages travel. */
static qn_array finish_sparse(const qc_operator *op, const qc_route *route, qn_array x, int own,
                              int outer, int places)
{
    qn_array y = qn_eval(qn_matmul(op->arrays[own], x));
    qn_array arrived = deliver(op, route);
    if (route->incoming_size) {
        qn_array there = qn_take(y, op->arrays[places]);
        qn_array total = qn_eval(qn_add(there, qn_matmul(op->arrays[outer], arrived)));
        qn_free(there);
        qn_put(y, op->arrays[places], total);
    }
    return y;
}

static qn_array apply_sparse(qn_array x, void *user)
{
    const qc_operator *op = user;
    if (op->forward.outgoing_size)
        post(op, &op->forward, qn_take(x, op->arrays[QC_SENT]));
    return finish_sparse(op, &op->forward, x, QC_OWN, QC_OUTER, QC_OUTER_ROWS);
}

static qn_array adjoint_sparse(qn_array y, void *user)
{
    const qc_operator *op = user;
    if (op->backward.outgoing_size)
        post(op, &op->backward,
             qn_matmul(op->arrays[QC_OUTER_ADJOINT], qn_take(y, op->arrays[QC_OUTER_ROWS])));
    return finish_sparse(op, &op->backward, y, QC_OWN_ADJOINT, QC_MERGER, QC_SENT_ONCE);
}

/* The same routes with the magnitudes in place of the entries. The innermost scope owns the
 * adjoints. */
static qc_operator of_magnitudes(const qc_operator *op)
{
    qc_operator other = *op;
    other.arrays[QC_OWN] = op->arrays[QC_OWN_MAGNITUDES];
    other.arrays[QC_OUTER] = op->arrays[QC_OUTER_MAGNITUDES];
    other.arrays[QC_OWN_ADJOINT] = qc_no_array(op->cluster);
    qc_operator_add_adjoint(&other);
    return other;
}

static qn_array apply_magnitudes(qn_array x, void *user)
{
    qc_operator op = of_magnitudes(user);
    return (op.sparse ? apply_sparse : apply_dense)(x, &op);
}

static qn_array adjoint_magnitudes(qn_array y, void *user)
{
    qc_operator op = of_magnitudes(user);
    return (op.sparse ? adjoint_sparse : adjoint_dense)(y, &op);
}

static void combine(double *sums, size_t count, void *user)
{
    const qc_operator *op = user;
    qc_values values = {QC_SUM, QC_REAL, (qc_word *)sums, (int64_t)count};
    bool met = qc_combine(op->cluster, qc_step("sums", 0), &values);
    for (size_t i = 0; !met && i < count; i++)
        sums[i] = NAN;
}

qn_linear_operator qc_operator_maps(qc_operator *op)
{
    return (qn_linear_operator){
        .size = sizeof(qn_linear_operator),
        .rows = qc_range_length(qc_range_of(op->rows, op->cluster->rank)),
        .columns = qc_range_length(qc_range_of(op->columns, op->cluster->rank)),
        .dtype = op->dtype,
        .apply = op->sparse ? apply_sparse : apply_dense,
        .adjoint = op->sparse ? adjoint_sparse : adjoint_dense,
        .diagonal = op->arrays[QC_DIAGONAL],
        .combine = combine,
        .user = op,
        .approximation = op->arrays[op->sparse ? QC_OWN : QC_BLOCK],
        .apply_magnitudes = apply_magnitudes,
        .adjoint_magnitudes = adjoint_magnitudes,
    };
}
