/* Finds three clusters among 300,000 points by Lloyd's algorithm. */
#include <quern/quern.h>
#include <stdio.h>

enum { POINTS = 300000, CLUSTERS = 3, MOST_ROUNDS = 50 };

/* One round: each centre moves to the mean of the points that are nearest to it. */
static qn_array moved(qn_array points, qn_array centres)
{
    qn_scope call = qn_scope_begin(qn_context_of(points));
    qn_array nearest =
        QN_EXPR("argmin(sum((points[:, None] - centres)**2, axis=2), axis=1)", points, centres);
    qn_array member =
        QN_EXPR("nearest[:, None, None] == arange(len(centres))[:, None]", nearest, centres);
    return qn_scope_return(
        call,
        QN_EXPR("sum(member * points[:, None], axis=0) / float32(maximum(sum(member, axis=0), 1))",
                member, points));
}

int main(void)
{
    qn_context *ctx = qn_open(NULL);
    const float places[CLUSTERS][2] = {{-4, 0}, {3, 3}, {2, -5}};
    qn_array truth = qn_from_host(ctx, QN_F32, QN_SHAPE(CLUSTERS, 2), places, sizeof places);
    qn_array noise =
        qn_normal(ctx, QN_F32, QN_SHAPE(POINTS / CLUSTERS, CLUSTERS, 2), qn_philox(1, 0));
    qn_array points = qn_eval(qn_reshape(qn_add(truth, noise), QN_SHAPE(-1, 2)));
    qn_array centres = qn_copy(qn_slice(points, 0, 0, CLUSTERS, 1));

    int rounds = 0;
    qn_scope round = qn_scope_begin(ctx);
    for (double change = 1; change > 1e-5 && rounds < MOST_ROUNDS; rounds++) {
        qn_scope_reset(round);
        qn_array next = qn_eval(moved(points, centres));
        change = qn_item(QN_EXPR("max(abs(next - centres))", next, centres));
        qn_assign(centres, next);
    }
    printf("After %d rounds the centres are\n%s\n", rounds, qn_format(qn_round(centres, 2), NULL));

    bool right = qn_item(qn_allclose(centres, truth, 0, 0.02)) == 1;
    return qn_close(ctx) != QN_OK || !right;
}
