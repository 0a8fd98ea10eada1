/* Trains a small network with the samples split over the ranks. The step is the routine that one
 * device would run: its gradient adds up the ranks' shares with no code for that here. Each rank
 * then trains alone on all the samples, to show that the weights are the same.
 *
 *     mpirun -n 4 example_cluster_train */
#include <quern/cluster.h>
#include <stdio.h>

enum { SAMPLES = 48, HIDDEN = 4, STEPS = 30 };
enum { W, B, V, WEIGHTS, POINTS = WEIGHTS, LABELS, INPUTS };

static qn_array loss_of(const qn_array *in)
{
    qn_array score = QN_EXPR("tanh($1 @ $2 + $3) @ $4", in[POINTS], in[W], in[B], in[V]);
    return QN_EXPR("mean(logaddexp(0, score) - $2 * score)", score, in[LABELS]);
}

static void descend(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    (void)ctx, (void)user;
    qn_grad_all(loss_of(in), in, WEIGHTS, out);
    for (int i = 0; i < WEIGHTS; i++)
        out[i] = QN_EXPR("$1 - 2 * $2", in[i], out[i]);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    qn_cluster *cluster = qn_cluster_open(MPI_COMM_WORLD, NULL);
    qn_context *ctx = qn_cluster_context(cluster);

    /* Each rank draws only its own points. A point's label says whether its signs agree. */
    qn_sharded in[INPUTS] = {
        [W] = {cluster, QN_EXPR("normal((2, HIDDEN), seed=1, dtype=float32)", HIDDEN, ctx)},
        [B] = {cluster, QN_EXPR("normal(HIDDEN, seed=2, dtype=float32)", HIDDEN, ctx)},
        [V] = {cluster, qn_zeros(ctx, QN_F32, QN_SHAPE(HIDDEN))},
        [POINTS] =
            QN_CLUSTER_EXPR(cluster, "normal((SAMPLES, 2), seed=3, dtype=float32)", SAMPLES)};
    in[LABELS] = QN_CLUSTER_EXPR(cluster, "float32($1[:, 0] * $1[:, 1] > 0)", in[POINTS]);

    qn_routine step = qn_compile(ctx, descend, INPUTS, WEIGHTS, NULL);
    qn_sharded trained[WEIGHTS];
    qn_cluster_repeat(cluster, step, STEPS, in, trained);

    qn_array alone[INPUTS];
    for (int i = 0; i < INPUTS; i++)
        alone[i] = qn_sharded_gather(in[i], QN_EVERY_RANK);
    double before = qn_item(loss_of(alone)), difference = 0;
    qn_routine_repeat(step, STEPS, alone, alone);
    for (int i = 0; i < WEIGHTS; i++)
        difference += qn_item(QN_EXPR("max(abs($1 - $2))", trained[i].local, alone[i]));
    double after = qn_item(loss_of(alone));

    if (qn_cluster_rank(cluster) == 0)
        printf("the loss fell from %.3f to %.3f; the weights differ from one rank's by %.1e\n",
               before, after, difference);
    qn_status status = qn_cluster_close(cluster);
    MPI_Finalize();
    return status != QN_OK || !(after < 0.75 * before) || !(difference < 1e-3);
}
