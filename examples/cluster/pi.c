/* Integrates 4 / (1 + x^2) from 0 to 1 across a cluster. Each rank sums its share of the points in
 * one fused kernel, which stores none of them, and a single number goes over the network.
 *
 *     mpirun -n 4 example_cluster_pi [POINTS] */
#include <math.h>
#include <quern/cluster.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    long long n = argc > 1 ? strtoll(argv[1], NULL, 10) : 10000000;
    qn_cluster *cluster = qn_cluster_open(MPI_COMM_WORLD, NULL);

    double pi = qn_sharded_item(
        QN_CLUSTER_EXPR(cluster, "x = (arange(n) + 0.5) / n; mean(4 / (1 + x**2))", n));
    double error = fabs(pi - 4 * atan(1));
    if (qn_cluster_rank(cluster) == 0)
        printf("pi is about %.14f on %d ranks, off by %.1e\n", pi, qn_cluster_size(cluster), error);

    double rounding = qn_context_has_dtype(qn_cluster_context(cluster), QN_F64) ? 1e-12 : 1e-5;
    bool right = error < rounding + 0.2 / ((double)n * (double)n);
    qn_status status = qn_cluster_close(cluster);
    MPI_Finalize();
    return status != QN_OK || !right;
}
