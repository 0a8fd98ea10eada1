/* Saves the x of a solve as it goes, and reads it back. The file is a plain .npy vector, so any
 * number of ranks can resume from it. */
#include "checkpoint.h"

#include "files.h"

#include <math.h>
#include <unistd.h>

enum { DEFAULT_INTERVAL = 1000 };

void qc_checkpoint_write(const qc_checkpoint *checkpoint, qn_array x)
{
    qc_part part = {x, checkpoint->split};
    qn_sharded_save(qc_sharded_of(checkpoint->cluster, &part), checkpoint->path);
}

static bool on_progress(const qn_solve_progress *progress, void *user)
{
    const qc_checkpoint *checkpoint = user;
    const qn_solve_options *caller = &checkpoint->caller;
    if (progress->iterations % checkpoint->interval == 0) {
        /* A solve that has gone wrong must not replace a good file. */
        qc_word sound = {.bits = isfinite(progress->relative_residual) != 0};
        if (qc_combine(checkpoint->cluster, qc_step("checkpoint", 0),
                       &(qc_values){QC_MIN, QC_UNSIGNED, &sound, 1}) &&
            sound.bits)
            qc_checkpoint_write(checkpoint, qn_solve_iterate(progress));
    }
    return !caller->progress || progress->iterations % qc_max(caller->progress_interval, 1) ||
           caller->progress(progress, caller->progress_user);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* On rank 0: whether there is a file to resume from. One that does not fit is an error. */
static bool is_there(const qc_checkpoint *checkpoint)
{
    qn_cluster *cluster = checkpoint->cluster;
    if (access(checkpoint->path, F_OK) != 0)
        return false;
    qn_shape shape = qn_npy_shape(cluster->ctx, checkpoint->path);
    if (shape.rank != 1 || shape.dims[0] != checkpoint->split->length)
        qc_raise(cluster, QN_ERROR_SHAPE,
                 "the checkpoint %s has shape %s, and this system has %lld unknowns; name another "
                 "file, or remove it",
                 checkpoint->path, qc_show_shape(&shape).text,
                 (long long)checkpoint->split->length);
    return true;
}

/* Rank 0 reads the rows of `rank`, and sends them into its `own`. */
static bool deal_rows(const qc_checkpoint *checkpoint, int rank, qn_rank_message own)
{
    qn_cluster *cluster = checkpoint->cluster;
    const qc_block *mark = cluster->blocks;
    qn_rank_message messages[2];
    int count = 0;
    if (cluster->rank == rank)
        messages[count++] = own;
    if (cluster->rank == 0) {
        qc_range range = qc_range_of(checkpoint->split, rank);
        int64_t rows = qc_range_length(range);
        size_t size = qn_dtype_size(checkpoint->dtype), bytes = (size_t)rows * size;
        void *data = qc_allocate(cluster, rows, size);
        qn_load_options options = {sizeof options, QN_LOAD_NARROW};
        qn_array x = qn_npy_load_rows(cluster->ctx, checkpoint->path, range.first, rows, &options);
        if (qc_kind_of(qn_dtype_of(x)) == QC_COMPLEX && qc_kind_of(checkpoint->dtype) != QC_COMPLEX)
            qc_raise(cluster, QN_ERROR_TYPE,
                     "the checkpoint %s is complex, and this system is real; name another file, or "
                     "remove it",
                     checkpoint->path);
        qn_to_host(x, checkpoint->dtype, data, bytes);
        qn_free(x);
        messages[count++] = (qn_rank_message){rank, true, data, bytes};
    }
    uint64_t step = qc_step("resume", checkpoint->split->hash + checkpoint->dtype);
    bool dealt = qc_exchange(cluster, step, messages, count);
    qc_release(cluster, mark);
    return dealt;
}

/* Only the host of rank 0 is sure to have the file, and a file of that name elsewhere may be old.
 */
static void resume(const qc_checkpoint *checkpoint, qc_part *guess)
{
    qn_cluster *cluster = checkpoint->cluster;
    qc_word found = {.bits = cluster->rank == 0 && is_there(checkpoint)};
    if (!qc_tell(cluster, 0, &found, 1) || !found.bits)
        return;
    const qc_block *mark = cluster->blocks;
    int64_t rows = qc_range_length(qc_range_of(checkpoint->split, cluster->rank));
    size_t size = qn_dtype_size(checkpoint->dtype);
    qn_rank_message own = {0, false, qc_allocate(cluster, rows, size), (size_t)rows * size};
    for (int rank = 0; rank < cluster->size && deal_rows(checkpoint, rank, own);)
        rank++;
    *guess = (qc_part){
        qn_from_host(cluster->ctx, checkpoint->dtype, QN_SHAPE(rows), own.data, own.bytes),
        checkpoint->split};
    qc_release(cluster, mark);
}

void qc_checkpoint_start(qc_checkpoint *checkpoint, qn_solve_options *options, qc_part *guess)
{
    qn_cluster *cluster = checkpoint->cluster;
    if (!qc_is_npy(checkpoint->path))
        qc_raise(cluster, QN_ERROR_ARGUMENT, "the checkpoint %s must be a .npy file",
                 checkpoint->path);
    if (checkpoint->interval < 0)
        qc_raise(cluster, QN_ERROR_ARGUMENT, "the checkpoint interval is %lld, below 0",
                 (long long)checkpoint->interval);
    checkpoint->interval = checkpoint->interval > 0 ? checkpoint->interval : DEFAULT_INTERVAL;
    checkpoint->caller = *options;
    options->progress_interval = common_divisor(
        checkpoint->interval, options->progress ? qc_max(options->progress_interval, 1) : 0);
    options->flags &= ~(uint32_t)QN_SOLVE_PROGRESS_OPTIONAL;
    options->progress = on_progress;
    options->progress_user = checkpoint;
    resume(checkpoint, guess);
}
