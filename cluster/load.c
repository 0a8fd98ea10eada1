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

static qc_part load(qn_cluster *cluster, const char *path, const qn_load_options *options)
{
    qn_context *ctx = cluster->ctx;
    bool has_format =
        options && options->size > offsetof(qn_load_options, format) && options->format;
    qn_shape shape = !has_format && is_read_by_rows(path) ? qn_npy_shape(ctx, path) : QN_SHAPE();
    if (shape.rank) {
        const qn_split *split = qc_split_fair(cluster, shape.dims[0]);
        qc_range own = qc_range_of(split, cluster->rank);
        return (qc_part){qn_npy_load_rows(ctx, path, own.first, qc_range_length(own), options),
                         split};
    }
    qc_part part = qc_shard(cluster, qn_load_with(ctx, path, options));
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
