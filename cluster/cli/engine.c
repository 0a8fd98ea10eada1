/* Runs the subcommands' work on a cluster. */
#include "job.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

const char PROGRAM_NAME[] = "quern-mpi";

job this_job = {.options.size = sizeof(qn_cluster_options)};

void agree_to_open(bool opens)
{
    int opening = opens;
    this_job.asked_to_open = true;
    MPI_Allreduce(MPI_IN_PLACE, &opening, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (opening % this_job.size == 0)
        return;
    fail("%d of %d ranks could not start; were all given the same command?",
         this_job.size - opening, this_job.size);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILED);
}

qn_rank_info rank_info(int rank)
{
    qn_rank_info info = {.size = sizeof info};
    qn_cluster_describe(this_job.cluster, rank, &info);
    return info;
}

qn_context *engine_open(const char *selector)
{
    qn_context_options context = {sizeof context, selector};
    qn_cluster_options options = this_job.options;
    options.context = &context;
    agree_to_open(true);
    this_job.cluster = qn_cluster_open(MPI_COMM_WORLD, &options);
    return qn_cluster_context(this_job.cluster);
}

qn_status engine_finish(qn_context *ctx)
{
    (void)ctx;
    return qn_cluster_finish(this_job.cluster);
}

void engine_close(qn_context *ctx)
{
    (void)ctx;
    qn_cluster_close(this_job.cluster);
    this_job.cluster = NULL;
}

size_t engine_formula_all(qn_context *ctx, const char *formula, const qn_arg *args, size_t count,
                          const qn_formula_options *options, qn_arg *results, size_t room)
{
    (void)ctx;
    qn_sharded arrays[MOST_RESULTS];
    size_t made =
        qn_cluster_formula_all(this_job.cluster, formula, args, count, options, arrays, room);
    for (size_t i = 0; i < room; i++)
        results[i] = qn_arg_sharded(arrays[i]);
    return made;
}

qn_arg engine_load(qn_context *ctx, const char *path, const qn_load_options *options)
{
    (void)ctx;
    return qn_arg_sharded(qn_sharded_load(this_job.cluster, path, options));
}

qn_status engine_save(qn_arg value, const char *path, const qn_save_options *options)
{
    qn_sharded a = qn_sharded_from_arg(this_job.cluster, value);
    const char *extension = strrchr(path, '.');
    if (!options->format && extension && strcasecmp(extension, ".npy") == 0)
        return qn_sharded_save(a, path);
    qn_array whole = qn_sharded_gather(a, 0);
    if (this_job.rank == 0 && qn_save_with(whole, path, options) == QN_OK && a.split)
        fprintf(stderr, "%s: only .npy is written by rows, so %s was gathered on rank 0\n",
                PROGRAM_NAME, path);
    return qn_cluster_finish(this_job.cluster);
}

qn_status engine_save_all(qn_context *ctx, const qn_arg *values, size_t count, const char *path,
                          const qn_save_options *options)
{
    qn_array wholes[MOST_RESULTS] = {{ctx}};
    for (size_t i = 0; i < count; i++)
        wholes[i] = qn_sharded_gather(qn_sharded_from_arg(this_job.cluster, values[i]), 0);
    if (this_job.rank == 0)
        qn_save_all(wholes, NULL, count, path, options);
    return qn_cluster_finish(this_job.cluster);
}

const char *engine_format(qn_arg value, const qn_format_options *options)
{
    return qn_sharded_format(qn_sharded_from_arg(this_job.cluster, value), options);
}

qn_arg engine_solve(qn_arg a, qn_arg b, qn_arg guess, const qn_solve_options *options,
                    qn_solve_result *result)
{
    qn_cluster *cluster = this_job.cluster;
    qn_sharded_solve_options sharded = {sizeof sharded, options, .checkpoint = this_job.checkpoint,
                                        .checkpoint_interval = this_job.checkpoint_interval};
    if (guess.kind)
        sharded.guess = qn_sharded_from_arg(cluster, guess);
    if (sharded.checkpoint && qn_error(a.context) == QN_OK && access(sharded.checkpoint, F_OK) == 0)
        fprintf(stderr, "%s: resuming from %s\n", PROGRAM_NAME, sharded.checkpoint);
    return qn_arg_sharded(qn_sharded_solve(qn_sharded_from_arg(cluster, a),
                                           qn_sharded_from_arg(cluster, b), &sharded, result));
}

void engine_largest(uint64_t *counts, int count)
{
    MPI_Allreduce(MPI_IN_PLACE, counts, count, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
}
