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

/* The file is on the host of rank 0, and on the others only if they share its folder. */
static void resume(const qc_checkpoint *checkpoint, qc_part *guess)
{
    qn_cluster *cluster = checkpoint->cluster;
    bool exists = access(checkpoint->path, F_OK) == 0;
    qc_word found[] = {{.bits = exists && cluster->rank == 0}, {.bits = !exists}};
    if (!qc_combine(cluster, qc_step("resume", 0), &(qc_values){QC_SUM, QC_UNSIGNED, found, 2}) ||
        !found[0].bits)
        return;
    qn_load_options options = {sizeof options, QN_LOAD_NARROW};
    qn_array whole = qc_no_array(cluster);
    if (found[1].bits && cluster->rank == 0)
        whole = qn_load_with(cluster->ctx, checkpoint->path, &options);
    *guess =
        qc_part_of(cluster, found[1].bits ? qn_cluster_scatter(cluster, whole, 0)
                                          : qn_sharded_load(cluster, checkpoint->path, &options));
    qn_shape shape = qc_shape(guess);
    if (shape.rank != 1 || shape.dims[0] != checkpoint->split->length)
        qc_raise(cluster, QN_ERROR_SHAPE,
                 "the checkpoint %s has shape %s, and this system has %lld unknowns; name another "
                 "file, or remove it",
                 checkpoint->path, qc_show_shape(&shape).text,
                 (long long)checkpoint->split->length);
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
    options->progress = on_progress;
    options->progress_user = checkpoint;
    resume(checkpoint, guess);
}
