/* Reads a file as a sharded array. */
#include "files.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool qc_is_npy(const char *path)
{
    const char *extension = path ? strrchr(path, '.') : NULL;
    return extension && strcasecmp(extension, ".npy") == 0;
}

/* A pipe has no rows to pick, and "set.npz:a.npy" names a part of another file. */
static bool is_read_by_rows(const char *path)
{
    struct stat facts;
    return qc_is_npy(path) && stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

typedef struct row_choice {
    qn_cluster *cluster;
    const qn_split *split; /* NULL unless the format asked */
} row_choice;

static void choose_own_rows(int64_t rows, int64_t *first, int64_t *count, void *user)
{
    row_choice *choice = user;
    choice->split = qc_split_fair(choice->cluster, rows);
    qc_range own = qc_range_of(choice->split, choice->cluster->rank);
    *first = own.first;
    *count = qc_range_length(own);
}

static qc_part load(qn_cluster *cluster, const char *path, const qn_load_options *given)
{
    qn_context *ctx = cluster->ctx;
    qn_load_options options;
    if (qc_check_options(cluster, &options, sizeof options, given) && options.mtx_rows)
        qc_raise(cluster, QN_ERROR_ARGUMENT, "the cluster chooses the rows; leave mtx_rows NULL");
    row_choice choice = {cluster};
    options.size = sizeof options;
    options.mtx_rows = choose_own_rows;
    options.mtx_rows_user = &choice;
    qn_shape shape =
        !options.format && is_read_by_rows(path) ? qn_npy_shape(ctx, path) : QN_SHAPE();
    if (shape.rank) {
        const qn_split *split = qc_split_fair(cluster, shape.dims[0]);
        qc_range own = qc_range_of(split, cluster->rank);
        return (qc_part){qn_npy_load_rows(ctx, path, own.first, qc_range_length(own), &options),
                         split};
    }
    qn_array loaded = qn_load_with(ctx, path, &options);
    if (choice.split)
        return (qc_part){loaded, choice.split};
    qc_part part = qc_shard(cluster, loaded);
    /* A view would keep the other ranks' rows on the device. */
    if (part.split && cluster->size > 1 && !qn_is_sparse(part.local))
        part.local = qn_concatenate(&part.local, 1, 0);
    return part;
}

qn_sharded qn_sharded_load(qn_cluster *cluster, const char *path, const qn_load_options *options)
{
    qc_call call;
    if (!qc_enter(&call, cluster, __func__))
        return (qn_sharded){NULL};
    qc_part part = load(cluster, path, options);
    qn_shape shape = qc_shape(&part);
    uint64_t step = qc_step_array(0, qn_dtype_of(part.local), &shape);
    qc_word first = {.bits = step};
    if (qc_tell(cluster, 0, &first, 1) && first.bits != step)
        qc_raise(cluster, QN_ERROR_FORMAT,
                 "%s holds shape %s of %s here, and something else on rank 0; give every host the "
                 "same file",
                 path, qc_show_shape(&shape).text, qn_dtype_name(qn_dtype_of(part.local)));
    return qc_leave_sharded(&call, part);
}
