/* Finds three clusters among 300,000 points by Lloyd's algorithm. */
#include <quern/quern.h>
#include <stdio.h>

enum { POINTS = 300000, CLUSTERS = 3, MOST_ROUNDS = 50 };

/* One round: each centre moves to the mean of the points that are nearest to it. The second output
 * says whether the centres have come to rest. */
static void move_centres(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    (void)ctx, (void)user;
    qn_array centres = in[0], points = in[1];
    qn_array nearest =
        QN_EXPR("argmin(sum((points[:, None] - centres)**2, axis=2), axis=1)", points, centres);
    qn_array member =
        QN_EXPR("nearest[:, None, None] == arange(len(centres))[:, None]", nearest, centres);
    qn_array next =
        QN_EXPR("sum(member * points[:, None], axis=0) / float32(maximum(sum(member, axis=0), 1))",
                member, points);
    out[0] = next;
    out[1] = QN_EXPR("max(abs(next - centres)) <= 1e-5", next, centres);
}

int main(void)
{
    qn_context *ctx = qn_open(NULL);
    const float places[CLUSTERS][2] = {{-4, 0}, {3, 3}, {2, -5}};
    qn_array truth = qn_from_host(ctx, QN_F32, QN_SHAPE(CLUSTERS, 2), places, sizeof places);
    qn_array noise =
        qn_normal(ctx, QN_F32, QN_SHAPE(POINTS / CLUSTERS, CLUSTERS, 2), qn_philox(1, 0));
    qn_array points = qn_copy(qn_reshape(qn_add(truth, noise), QN_SHAPE(-1, 2)));

    qn_array in[] = {qn_slice(points, 0, 0, CLUSTERS, 1), points}, out[2];
    int64_t rounds;
    qn_routine_until(qn_compile(ctx, move_centres, 2, 2, NULL), MOST_ROUNDS, in, out, &rounds);
    qn_array centres = out[0];
    printf("After %d rounds the centres are\n%s\n", (int)rounds,
           qn_format(qn_round(centres, 2), NULL));

    bool right = qn_item(qn_allclose(centres, truth, 0, 0.02)) == 1;
    return qn_close(ctx) != QN_OK || !right;
}
