/* Writes a sharded array as one .npy file, a piece at a time. */
#include "files.h"

enum { PIECE_BYTES = 4 << 20 };

typedef struct saving {
    qn_cluster *cluster;
    qc_output output;
    qc_part flat;
    qn_dtype dtype;
    int64_t size;  /* of an element */
    int64_t start; /* of the elements in the file */
    char *piece;
} saving;

/* Moves the elements of `owner` to the file: it reads them, and `writer` writes them. Both go on
 * after an error, so that neither waits for the other. */
static void write_share(saving *s, int owner, int writer)
{
    qn_cluster *cluster = s->cluster;
    qc_range share = qc_range_of(s->flat.split, owner);
    for (int64_t first = share.first; first < share.end; first += PIECE_BYTES / s->size) {
        int64_t count = qc_min(PIECE_BYTES / s->size, share.end - first);
        int bytes = (int)(count * s->size);
        if (cluster->rank == owner) {
            int64_t from = first - share.first;
            qn_array piece = qn_slice(s->flat.local, 0, from, from + count, 1);
            qn_to_host(piece, s->dtype, s->piece, (size_t)bytes);
            qn_free(piece);
        }
        if (owner != writer && cluster->rank == owner)
            MPI_Ssend(s->piece, bytes, MPI_BYTE, writer, 0, cluster->communicator);
        else if (owner != writer)
            MPI_Recv(s->piece, bytes, MPI_BYTE, owner, 0, cluster->communicator, MPI_STATUS_IGNORE);
        if (cluster->rank == writer)
            qc_output_write(&s->output, s->start + first * s->size, s->piece, (size_t)bytes);
    }
}

static void write_shares(saving *s, int *reaches)
{
    qn_cluster *cluster = s->cluster;
    int own = s->output.descriptor >= 0;
    MPI_Gather(&own, 1, MPI_INT, reaches, 1, MPI_INT, 0, cluster->communicator);
    write_share(s, cluster->rank, own ? cluster->rank : 0);
    for (int rank = 1; cluster->rank == 0 && rank < cluster->size; rank++)
        if (!reaches[rank])
            write_share(s, rank, 0);
}

static void save(qn_cluster *cluster, const qc_part *part, const char *path)
{
    qc_require_dense(cluster, part);
    if (!qc_is_npy(path))
        qc_raise(cluster, QN_ERROR_UNSUPPORTED,
                 "%s: only a .npy file is written by rows; replicate(a) gives every rank all of an "
                 "array that is small enough",
                 path ? path : "(null)");
    saving s = {cluster, .dtype = qn_dtype_of(part->local)};
    s.size = (int64_t)qn_dtype_size(s.dtype);
    qn_shape shape = qc_shape(part);
    size_t bytes;
    const void *header = qn_npy_header(cluster->ctx, s.dtype, shape, &bytes);
    s.start = (int64_t)bytes;
    s.flat = qc_flatten(cluster, *part);
    s.flat.local = qn_eval(s.flat.local);
    s.piece = qc_allocate(cluster, PIECE_BYTES, 1);
    int *reaches = qc_allocate(cluster, cluster->size, sizeof *reaches);
    if (!qc_meet(cluster, qc_step_array(s.flat.split ? s.flat.split->hash : 0, s.dtype, &shape)))
        return;
    if (qc_output_open(&s.output, cluster, path) && reaches && s.size && s.flat.split) {
        if (cluster->rank == 0)
            qc_output_write(&s.output, 0, header, bytes);
        write_shares(&s, reaches);
    }
    qc_output_close(&s.output);
}

qn_status qn_sharded_save(qn_sharded a, const char *path)
{
    qn_cluster *cluster = a.cluster;
    qc_call call;
    if (!qc_enter(&call, cluster, __func__))
        return QN_ERROR_HANDLE;
    qc_part part = qc_part_of(cluster, a);
    if (part.split)
        save(cluster, &part, path);
    else if (qc_meet(cluster, qc_step("save", 0)) && cluster->rank == 0)
        qn_save(part.local, path);
    return qc_leave_status(&call);
}
