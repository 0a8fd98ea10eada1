/* Sorts a rank's rows of a sparse matrix into the entries in its own columns and the others, and
 * finds out which entries of a vector each rank needs of each other. */
#include "operator.h"

#include <stdlib.h>
#include <string.h>

/* Where some of a matrix's entries are, by rows. */
typedef struct pattern {
    int32_t *offsets, *columns;
    int32_t rows, count;
} pattern;

/* The entries outside a rank's own columns, in only the rows that have any. */
typedef struct outer_entries {
    pattern pattern;
    int32_t *rows;   /* among all the rank's rows */
    int32_t *places; /* among all its entries */
} outer_entries;

static int compare_places(const void *a, const void *b)
{
    return (*(const int32_t *)a > *(const int32_t *)b) -
           (*(const int32_t *)a < *(const int32_t *)b);
}

/* The places in ascending order without repeats, and each of `places` replaced by its own among
 * those. Gives their number. */
static int32_t renumber(int32_t *places, int32_t count, int32_t *distinct)
{
    memcpy(distinct, places, (size_t)count * sizeof *places);
    qsort(distinct, (size_t)count, sizeof *distinct, compare_places);
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++)
        if (!kept || distinct[i] != distinct[kept - 1])
            distinct[kept++] = distinct[i];
    for (int32_t i = 0; i < count; i++)
        places[i] = (int32_t)((const int32_t *)bsearch(&places[i], distinct, (size_t)kept,
                                                       sizeof *distinct, compare_places) -
                              distinct);
    return kept;
}

static qn_array upload_places(qn_cluster *cluster, const int32_t *places, int64_t count)
{
    return qn_from_host(cluster->ctx, QN_I32, QN_SHAPE(count), places,
                        (size_t)count * sizeof *places);
}

/* A matrix with a byte for each value. */
static qn_array upload_pattern(qn_cluster *cluster, const pattern *part, int64_t columns)
{
    qn_scope scope = qn_scope_begin(cluster->ctx);
    return qn_scope_return(
        scope, qn_sparse_from_csr(QN_SHAPE(part->rows, columns),
                                  upload_places(cluster, part->offsets, (int64_t)part->rows + 1),
                                  upload_places(cluster, part->columns, part->count),
                                  qn_zeros(cluster->ctx, QN_U8, QN_SHAPE())));
}

static bool allocate_pattern(qn_cluster *cluster, pattern *part, int64_t rows, int64_t count)
{
    part->offsets = qc_allocate(cluster, rows + 1, sizeof *part->offsets);
    part->columns = qc_allocate(cluster, count, sizeof *part->columns);
    return part->offsets && part->columns;
}

/* Leaves `all` with the entries in the `own` columns, and moves the rest to `outer`. */
static void separate(pattern *all, outer_entries *outer, qc_range own)
{
    pattern *rest = &outer->pattern;
    all->count = 0;
    for (int32_t row = 0, entry = 0; row < all->rows; row++) {
        for (; entry < all->offsets[row + 1]; entry++) {
            int32_t column = all->columns[entry];
            if (column >= own.first && column < own.end) {
                all->columns[all->count++] = column - (int32_t)own.first;
            } else {
                outer->places[rest->count] = entry;
                rest->columns[rest->count++] = column;
            }
        }
        all->offsets[row + 1] = all->count;
        if (rest->count > rest->offsets[rest->rows]) {
            outer->rows[rest->rows] = row;
            rest->offsets[++rest->rows] = rest->count;
        }
    }
}

/* Makes the two matrices without their values. Gives the columns of the outer one as an array, and
 * in `places` where its entries are among those of `local`. */
static qn_array make_patterns(qc_operator *op, qn_array local, qn_array *places)
{
    qn_cluster *cluster = op->cluster;
    qc_range own = qc_range_of(op->columns, cluster->rank);
    pattern all = {.rows = (int32_t)qn_dim(local, 0), .count = (int32_t)qn_sparse_count(local)};
    if (!allocate_pattern(cluster, &all, all.rows, all.count))
        return qc_no_array(cluster);
    qn_to_host(qn_sparse_offsets(local), QN_I32, all.offsets,
               ((size_t)all.rows + 1) * sizeof *all.offsets);
    qn_to_host(qn_sparse_columns(local), QN_I32, all.columns,
               (size_t)all.count * sizeof *all.columns);
    int64_t outside = 0;
    for (int32_t i = 0; i < all.count; i++)
        outside += all.columns[i] < own.first || all.columns[i] >= own.end;
    outer_entries outer = {{NULL}};
    outer.rows = qc_allocate(cluster, qc_min(outside, all.rows), sizeof *outer.rows);
    outer.places = qc_allocate(cluster, outside, sizeof *outer.places);
    int32_t *needed = qc_allocate(cluster, outside, sizeof *needed);
    if (!allocate_pattern(cluster, &outer.pattern, qc_min(outside, all.rows), outside) ||
        !outer.rows || !outer.places || !needed)
        return qc_no_array(cluster);
    separate(&all, &outer, own);
    int32_t distinct = renumber(outer.pattern.columns, outer.pattern.count, needed);
    op->arrays[QC_OWN] = upload_pattern(cluster, &all, qc_range_length(own));
    op->arrays[QC_OUTER] = upload_pattern(cluster, &outer.pattern, distinct);
    op->arrays[QC_OUTER_ROWS] = upload_places(cluster, outer.rows, outer.pattern.rows);
    *places = upload_places(cluster, outer.places, outside);
    return upload_places(cluster, needed, distinct);
}

static void give_values(qn_array *matrix, qn_dtype dtype, const char *values, size_t count)
{
    qn_array bare = *matrix;
    *matrix =
        qn_sparse_with_values(bare, qn_from_host(bare.context, dtype, QN_SHAPE((int64_t)count),
                                                 values, count * qn_dtype_size(dtype)));
    qn_free(bare);
}

/* The values come apart from the patterns, whose making holds several copies of what it is given.
 */
static void deal_values(qc_operator *op, qn_array local, qn_array outer_places)
{
    qn_cluster *cluster = op->cluster;
    qn_dtype dtype = qn_dtype_of(local);
    size_t size = qn_dtype_size(dtype), count = (size_t)qn_sparse_count(local);
    size_t outside = (size_t)qn_size(outer_places);
    int32_t *places = qc_allocate(cluster, (int64_t)outside, sizeof *places);
    char *own = qc_allocate(cluster, (int64_t)count, size);
    char *outer = qc_allocate(cluster, (int64_t)outside, size);
    if (!places || !own || !outer ||
        qn_to_host(outer_places, QN_I32, places, outside * sizeof *places) != QN_OK ||
        qn_to_host(qn_sparse_values(local), dtype, own, count * size) != QN_OK)
        return;
    for (size_t i = 0; i < outside; i++) {
        size_t place = (size_t)places[i], end = i + 1 < outside ? (size_t)places[i + 1] : count;
        memcpy(outer + i * size, own + place * size, size);
        memmove(own + (place - i) * size, own + (place + 1) * size, (end - place - 1) * size);
    }
    give_values(&op->arrays[QC_OWN], dtype, own, count - outside);
    give_values(&op->arrays[QC_OUTER], dtype, outer, outside);
}

/* From the places in this rank's part of a vector that the others need. */
static void make_senders(qc_operator *op, int32_t *sent, int64_t count)
{
    qn_cluster *cluster = op->cluster;
    int32_t *once = qc_allocate(cluster, count, sizeof *once);
    if (count > QN_MAX_SPARSE)
        qc_raise(cluster, QN_ERROR_LIMIT, "the other ranks need more than %d entries of this one's",
                 QN_MAX_SPARSE);
    if (!once || !qc_ok(cluster))
        return;
    op->arrays[QC_SENT] = upload_places(cluster, sent, count);
    int32_t distinct = renumber(sent, (int32_t)count, once);
    op->arrays[QC_SENT_ONCE] = upload_places(cluster, once, distinct);
    op->arrays[QC_MERGER] =
        qn_sparse_from_coo(QN_SHAPE(distinct, count), upload_places(cluster, sent, count),
                           qn_arange_int(cluster->ctx, QN_I32, 0, count, 1),
                           qn_ones(cluster->ctx, op->dtype, QN_SHAPE()));
}

/* Tells each rank which of its entries this one needs, and hears the same of them. */
static void make_routes(qc_operator *op, int32_t *needed, int64_t count)
{
    qn_cluster *cluster = op->cluster;
    int64_t *from = qc_new_starts(cluster), *to = qc_new_starts(cluster), total = 0;
    qn_rank_message *messages = qc_allocate(cluster, 2 * cluster->size, sizeof *messages);
    if (!qc_meet(cluster, qc_step("needs", 0)) || !needed || !from || !to || !messages)
        return;
    for (int64_t i = 0, owner = 0; i < count; i++) {
        while (needed[i] >= op->columns->starts[owner + 1])
            owner++;
        needed[i] -= (int32_t)op->columns->starts[owner];
        from[owner]++;
    }
    MPI_Alltoall(from, 1, MPI_INT64_T, to, 1, MPI_INT64_T, cluster->communicator);
    for (int rank = 0; rank < cluster->size; rank++)
        total += to[rank];
    int32_t *sent = qc_allocate(cluster, total, sizeof *sent), *next = sent;
    for (int rank = 0; sent && rank < cluster->size; rank++) {
        messages[2 * rank] = (qn_rank_message){rank, false, next, (size_t)to[rank] * sizeof *sent};
        messages[2 * rank + 1] =
            (qn_rank_message){rank, true, needed, (size_t)from[rank] * sizeof *sent};
        next += to[rank];
        needed += from[rank];
    }
    if (!qc_exchange(cluster, qc_step("places", 0), messages, 2 * cluster->size) || !sent)
        return;
    make_senders(op, sent, total);
    qc_lay_route(op, &op->forward, to, from, false);
    qc_lay_route(op, &op->backward, from, to, false);
}

void qc_open_sparse(qc_operator *op, qn_array local)
{
    qn_cluster *cluster = op->cluster;
    const qc_block *mark = cluster->blocks;
    qn_array places = qc_no_array(cluster), columns = make_patterns(op, local, &places);
    qc_release(cluster, mark);
    deal_values(op, local, places);
    qc_release(cluster, mark);
    if (op->rows == op->columns)
        op->arrays[QC_DIAGONAL] = qn_diagonal(op->arrays[QC_OWN]);
    int64_t count = qn_size(columns);
    int32_t *needed = qc_allocate(cluster, count, sizeof *needed);
    qn_to_host(columns, QN_I32, needed, (size_t)count * sizeof *needed);
    make_routes(op, needed, count);
}
