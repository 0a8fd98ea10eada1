/* Cools a square plate whose edges are held at zero. Each rank has a band of its rows, and at each
 * step gets the row on either side from its neighbours.
 *
 *     mpirun -n 4 example_cluster_heat [RESULT.npy] */
#include <math.h>
#include <quern/cluster.h>
#include <stdio.h>

enum { SIDE = 32, STEPS = 50 };

static const double RATE = 0.2; /* diffusivity * dt / dx^2, which is stable up to 0.25 */

/* The columns of u include the two edges, and the halo supplies those above and below. */
static void advance(qn_sharded u)
{
    qn_array p = qn_sharded_with_halo(u, 1, QN_HALO_ZERO);
    qn_array next = QN_EXPR("(1 - 4 * RATE) * p[1:-1, 1:-1]"
                            " + RATE * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:])",
                            p, RATE);
    qn_assign(qn_slice(u.local, 1, 1, -1, 1), next);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    qn_cluster *cluster = qn_cluster_open(MPI_COMM_WORLD, NULL);
    double angle = 4 * atan(1) / (SIDE + 1);
    qn_sharded start = QN_CLUSTER_EXPR(
        cluster, "s = sin(angle * arange($2 + 2, dtype=float32)); s[1:-1, None] * s", angle, SIDE);
    qn_sharded u = qn_sharded_like(start, qn_copy(qn_eval(start.local)));

    qn_scope step = qn_scope_begin(qn_cluster_context(cluster));
    for (int i = 0; i < STEPS; i++) {
        advance(u);
        qn_scope_reset(step);
    }
    if (argc > 1)
        qn_sharded_save(u, argv[1]);

    /* This start keeps its shape, and shrinks by a known factor at each step. */
    double left = pow(1 - 4 * RATE * (1 - cos(angle)), STEPS);
    double error =
        qn_sharded_item(QN_CLUSTER_EXPR(cluster, "max(abs(u - left * start))", u, left, start));
    if (qn_cluster_rank(cluster) == 0)
        printf("%.1f%% of the heat is left after %d steps; the largest error is %.1e\n", 100 * left,
               STEPS, error);
    qn_status status = qn_cluster_close(cluster);
    MPI_Finalize();
    return status != QN_OK || !(error < 1e-4);
}
