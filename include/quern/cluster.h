/* One computation across the devices of several MPI ranks. Link with quern-mpi.
 *
 * A function that is called collective must be called by every rank, in the same order and with
 * the same shapes and options. It runs at the call. It still takes part after an error, and carries
 * that error to the contexts of all other ranks, so nobody waits for a rank that has failed. */
#ifndef QUERN_CLUSTER_H
#define QUERN_CLUSTER_H

#include <mpi.h>
#include <quern/quern.h>

typedef struct qn_cluster qn_cluster;

typedef enum qn_cluster_shares {
    QN_SHARES_AUTO = 0, /* even if all ranks have the same kind of device, and else measured */
    QN_SHARES_EVEN = 1,
    QN_SHARES_MEASURED = 2 /* by the speed of a short sum on each device */
} qn_cluster_shares;

/* Set `size` to sizeof(qn_cluster_options); any other field left at zero takes its default. */
typedef struct qn_cluster_options {
    size_t size;
    /* For this rank's context. The ranks of one machine take turns over the devices that match its
     * selector, or over the items of a list such as "gpu,cpu". */
    const qn_context_options *context;
    const double *weights; /* one for each rank, none negative; they replace `shares` */
    qn_cluster_shares shares;
} qn_cluster_options;

/* Collective. Opens a context on each rank, with only the types that all their devices have. MPI
 * must be running; the cluster talks on a duplicate of `communicator`. A failed open leaves the
 * reason on every rank's context; close it like any other. Only a host with no memory left gives
 * NULL, which every function accepts. `options` may be NULL. */
QN_API qn_cluster *qn_cluster_open(MPI_Comm communicator, const qn_cluster_options *options);
/* Collective. Closes the context too, and returns the error of any rank. It may be called early,
 * after an error: the others' collectives then fail until they close as well. */
QN_API qn_status qn_cluster_close(qn_cluster *cluster);

/* This rank's context, which holds its error, scopes and arrays. */
QN_API qn_context *qn_cluster_context(const qn_cluster *cluster);
QN_API int qn_cluster_rank(const qn_cluster *cluster);
QN_API int qn_cluster_size(const qn_cluster *cluster);

/* Collective. Waits for every rank's device, and returns the error of any. */
QN_API qn_status qn_cluster_finish(qn_cluster *cluster);

/* Set `size` to sizeof(qn_rank_info) before asking for one. */
typedef struct qn_rank_info {
    size_t size;
    double share; /* of the rows of a new array, from 0 to 1 */
    char host[256];
    qn_device_info device; /* with the features that it has on its own */
} qn_rank_info;

QN_API qn_status qn_cluster_describe(const qn_cluster *cluster, int rank, qn_rank_info *info);

/* Collective. Times messages between two ranks while the others wait: the seconds that a short one
 * takes one way, and the bytes a second of long ones. Both are NaN after an error. */
QN_API qn_status qn_cluster_measure_link(qn_cluster *cluster, int first, int second,
                                         double *latency, double *bandwidth);

/* Which rows each rank holds. It lives as long as the cluster. */
typedef struct qn_split qn_split;

/* An array whose rows are split over the ranks, in their order; a rank may have none. `local` is
 * an ordinary array: keep it, free it, write to it or pass it to your kernels. A result that has no
 * axis to split, such as a sum, is replicated: `split` is NULL, and `local` is all of it. */
typedef struct qn_sharded {
    qn_cluster *cluster;
    qn_array local; /* this rank's rows */
    int64_t offset; /* the place of the first of them in the whole */
    const qn_split *split;
} qn_sharded;

/* The shape of the whole. */
QN_API qn_shape qn_sharded_shape(qn_sharded a);

/* Gives the number of rows that this rank gets of a new array with that many `rows`. `*offset` gets
 * the index of the first of them, unless `offset` is NULL. */
QN_API int64_t qn_cluster_share(qn_cluster *cluster, int64_t rows, int64_t *offset);

/* This rank's share of an array, dense or sparse, that every rank has. Of a generator such as
 * qn_arange or random numbers, only that share is ever computed. */
QN_API qn_sharded qn_shard(qn_cluster *cluster, qn_array whole);
/* An array with the same split as `like`, from this rank's rows of it. */
QN_API qn_sharded qn_sharded_like(qn_sharded like, qn_array local);
/* Collective. Joins any number of rows from each rank. A sparse matrix keeps all its columns. */
QN_API qn_sharded qn_sharded_from_local(qn_cluster *cluster, qn_array local);

/* Collective. These spread, and copy, the array of rank `root`; the others' `a` is ignored. */
QN_API qn_sharded qn_cluster_scatter(qn_cluster *cluster, qn_array a, int root);
QN_API qn_array qn_cluster_broadcast(qn_cluster *cluster, qn_array a, int root);

#define QN_EVERY_RANK (-1)

/* Collective. The whole array on rank `root` or on QN_EVERY_RANK; the others get no rows. */
QN_API qn_array qn_sharded_gather(qn_sharded a, int root);
/* Collective. qn_item as rank 0 has it. Branch on this, since unlike devices round differently. */
QN_API double qn_sharded_item(qn_sharded a);
/* Collective. qn_assign, which moves rows between ranks if the splits differ.
 *
 * The target may be a formula's view of a sharded argument, as in NumPy. If no rows change rank in
 * that view, as in u[1:-1] or A[:, 0], its `local` is a view of the argument's. Otherwise, as in
 * u[0], u[::-1] or A.T, its `local` is a copy, which each collective brings up to date. Only this
 * function writes through such a copy: after a kernel or qn_assign has changed it, reading the
 * argument is an error. */
QN_API qn_status qn_sharded_assign(qn_sharded target, qn_sharded value);
/* Collective. qn_format on every rank. Only the elements shown are sent. */
QN_API const char *qn_sharded_format(qn_sharded a, const qn_format_options *options);

/* What lies before the first row of the whole, and after the last. */
typedef enum qn_halo_mode {
    QN_HALO_ZERO = 0,
    QN_HALO_EDGE = 1, /* that row again */
    QN_HALO_WRAP = 2  /* the other end */
} qn_halo_mode;

/* Collective. The `width` rows before this rank's, and the `width` rows after them, from whichever
 * ranks hold them. `width` is at most the number of rows of the whole. */
QN_API qn_status qn_sharded_halo(qn_sharded a, int64_t width, qn_halo_mode edge, qn_array *before,
                                 qn_array *after);
/* Collective. A copy of this rank's rows between those two. */
QN_API qn_array qn_sharded_with_halo(qn_sharded a, int64_t width, qn_halo_mode edge);

/* Collective. The file must be at `path` on every host. Each rank reads only its rows of a .npy
 * file, and keeps only its rows while it reads a Matrix Market file. A file of another format must
 * fit on every rank, which reads it whole and keeps its rows. `options` may be NULL. */
QN_API qn_sharded qn_sharded_load(qn_cluster *cluster, const char *path,
                                  const qn_load_options *options);
/* Collective. Writes one .npy file on the host of rank 0, whole or not at all. Ranks that can reach
 * the file write their own rows, and the others send theirs in pieces. A replicated array may be
 * saved in any format. */
QN_API qn_status qn_sharded_save(qn_sharded a, const char *path);

/* Set `size` to sizeof(qn_sharded_solve_options); any other field left at zero takes its default.
 */
typedef struct qn_sharded_solve_options {
    size_t size;
    /* The same on all ranks. Its callbacks run on each, with that rank's part of a vector, and its
     * guess counts as replicated. */
    const qn_solve_options *solver;
    qn_sharded guess;
    /* A .npy file that receives x as the solve goes, and at its end. If it exists, the solve starts
     * from it instead of the guess, whatever the number of ranks that wrote it. */
    const char *checkpoint;
    int64_t checkpoint_interval; /* in iterations; default 1000 */
} qn_sharded_solve_options;

/* Collective. qn_solve for a dense or sparse matrix whose rows are sharded. With a sparse one, a
 * rank receives only the entries of a vector that its rows use. Multigrid, ILU and IC work on each
 * rank's block of the diagonal. To factorise, every rank gathers the dense matrix, which
 * QN_METHOD_AUTO does only if that is small. Every rank gets the same `result`.
 * `options` and `result` may be NULL. */
QN_API qn_sharded qn_sharded_solve(qn_sharded a, qn_sharded b,
                                   const qn_sharded_solve_options *options,
                                   qn_solve_result *result);

/* Packs a sharded array as an argument of the formulas below. */
QN_API qn_arg qn_arg_sharded(qn_sharded a);
/* Unpacks it. A plain array comes out replicated. */
QN_API qn_sharded qn_sharded_from_arg(qn_cluster *cluster, qn_arg arg);

/* Collective. qn_formula over sharded arrays. Plain arrays and numbers among the arguments count as
 * replicated, and must be the same on all ranks. Work within a rank stays lazy and fused. A
 * function that is not distributed is refused by name. These formulas also know replicate(a), the
 * whole on every rank, and shard(a), its reverse. Loops, writes through slices and masks, grad and
 * value_and_grad work as on one device; a gradient does not pass from one call to the next. */
QN_API qn_sharded qn_cluster_formula(qn_cluster *cluster, const char *formula,
                                     const char *const *names, const qn_arg *args, size_t count);
/* Collective. Like qn_cluster_formula, for a formula that gives a tuple: see qn_formula_all_with.
 * The options take no interceptor and no marks. */
QN_API size_t qn_cluster_formula_all(qn_cluster *cluster, const char *formula, const qn_arg *args,
                                     size_t count, const qn_formula_options *options,
                                     qn_sharded *results, size_t room);
/* What QN_CLUSTER_EXPR calls. */
QN_API qn_sharded qn_cluster_formula_at(qn_cluster *cluster, qn_site site, const char *formula,
                                        const qn_arg *args, size_t count);

/* Collective. qn_routine_run, qn_routine_repeat and qn_routine_until for a routine of the cluster's
 * context. Its body sees each input in the shape of the whole, and is the body that one device
 * would run, qn_grad included. It cannot launch your kernels on a sharded array or call a
 * collective, and outside arrays count as replicated. Give an array or a number that every rank has
 * as (qn_sharded){cluster, array}. `outputs` may be the same list as `inputs`. */
QN_API qn_status qn_cluster_run(qn_cluster *cluster, qn_routine routine, const qn_sharded *inputs,
                                qn_sharded *outputs);
QN_API qn_status qn_cluster_repeat(qn_cluster *cluster, qn_routine routine, int64_t count,
                                   const qn_sharded *inputs, qn_sharded *outputs);
QN_API qn_status qn_cluster_until(qn_cluster *cluster, qn_routine routine, int64_t most_steps,
                                  const qn_sharded *inputs, qn_sharded *outputs, int64_t *steps);

/* QN_CLUSTER_EXPR(cluster, "norm(b - A @ x)", A, b, x) is to qn_cluster_formula as QN_EXPR is to
 * qn_formula. */
#ifdef __cplusplus
inline qn_arg qn_pack(const qn_sharded &value)
{
    return qn_arg_sharded(value);
}
template <class... Values>
inline qn_sharded qn_pack_cluster_formula(qn_cluster *cluster, qn_site site, const char *formula,
                                          const Values &...values)
{
    const qn_arg args[] = {qn_pack(values)..., qn_arg{}};
    return qn_cluster_formula_at(cluster, site, formula, args, sizeof...(values));
}
#define QN_CLUSTER_EXPR(cluster, ...) \
    qn_pack_cluster_formula(cluster, qn_site{__FILE__, __LINE__, #__VA_ARGS__}, __VA_ARGS__)
#else
#undef QN_ARG_CLUSTER_TYPES
#define QN_ARG_CLUSTER_TYPES \
    qn_sharded:              \
    qn_arg_sharded,
#define QN_CLUSTER_EXPR(cluster, ...)                                           \
    qn_cluster_formula_at(cluster, (qn_site){__FILE__, __LINE__, #__VA_ARGS__}, \
                          QN_FIRST(__VA_ARGS__), QN_PACK_REST(__VA_ARGS__))
#endif

#endif
