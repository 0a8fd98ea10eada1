/* bench_cluster_poisson SIDE STEPS [plain]: times CG on a Poisson grid, of which each rank builds
 * only its own rows. With `plain`, one process calls the core's solver. Prints one JSON object. */
#include <jansson.h>
#include <math.h>
#include <quern/cluster.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { RUNS = 3 };

static qn_array poisson_rows(qn_context *ctx, int64_t side, int64_t first, int64_t count)
{
    qn_scope scope = qn_scope_begin(ctx);
    qn_array row = qn_arange_int(ctx, QN_I32, first, first + count, 1);
    qn_array column = QN_EXPR("row[:, None] + int32([-side, -1, 0, 1, side])", row, side);
    qn_array value = QN_EXPR("where((column >= 0) & (column < side * side) & "
                             "(abs(column % side - row[:, None] % side) <= 1), "
                             "where(column == row[:, None], 4.0, -1.0), 0.0)",
                             row, column, side);
    /* An entry beyond an edge becomes a zero that is added to the diagonal. */
    column = QN_EXPR("where(value != 0, column, row[:, None])", value, column, row);
    return qn_scope_return(scope,
                           qn_sparse_from_csr(QN_SHAPE(count, side * side),
                                              qn_arange_int(ctx, QN_I32, 0, 5 * count + 1, 5),
                                              qn_ravel(column), qn_ravel(value)));
}

static double median_of_three(const double *values)
{
    return fmax(fmin(values[0], values[1]), fmin(fmax(values[0], values[1]), values[2]));
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    MPI_Init(&argc, &argv);
    int64_t side = strtol(argv[1], NULL, 10), first;
    qn_cluster *cluster = qn_cluster_open(MPI_COMM_WORLD, NULL);
    qn_context *ctx = qn_cluster_context(cluster);
    int64_t count = qn_cluster_share(cluster, side * side, &first);
    qn_sharded a = qn_sharded_from_local(cluster, poisson_rows(ctx, side, first, count));
    qn_sharded b = qn_sharded_like(a, qn_eval(qn_ones(ctx, QN_F64, QN_SHAPE(count))));

    qn_solve_options solver = {sizeof solver, QN_METHOD_CG, .tolerance = 1e-300};
    qn_sharded_solve_options options = {sizeof options, &solver};
    qn_solve_result result = {sizeof result};
    double seconds[1 + RUNS], norm = NAN;
    qn_scope scope = qn_scope_begin(ctx);
    for (int run = 0; run <= RUNS; run++) {
        solver.max_iterations = run ? strtol(argv[2], NULL, 10) : 2;
        qn_scope_reset(scope);
        qn_cluster_finish(cluster);
        double start = MPI_Wtime();
        qn_sharded x = argc > 3 ? qn_sharded_like(b, qn_solve(a.local, b.local, &solver, &result))
                                : qn_sharded_solve(a, b, &options, &result);
        qn_cluster_finish(cluster);
        seconds[run] = MPI_Wtime() - start;
        norm = qn_sharded_item(QN_CLUSTER_EXPR(cluster, "norm(x)", x));
    }

    qn_stats stats = {.size = sizeof stats};
    qn_context_stats(ctx, &stats);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    double peaks[] = {(double)stats.peak_bytes, 1024.0 * (double)usage.ru_maxrss};
    MPI_Allreduce(MPI_IN_PLACE, peaks, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (qn_cluster_rank(cluster) == 0) {
        json_t *figures =
            json_pack("{sf, sf, sf, sf}", "median_ms", median_of_three(seconds + 1) * 1e3,
                      "peak_device_bytes", peaks[0], "resident_bytes", peaks[1], "value", norm);
        json_dumpf(figures, stdout, 0);
        json_decref(figures);
    }
    qn_status status = qn_cluster_close(cluster);
    MPI_Finalize();
    return status != QN_OK;
}
