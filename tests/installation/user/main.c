/* A user's program: it computes a formula, saves and loads it, and prints 70. */
#include <quern/quern.h>
#include <stdio.h>

int main(void)
{
    const float values[] = {1, 2, 3, 4};
    qn_context *ctx = qn_open(NULL);
    qn_array a = qn_from_host(ctx, QN_F32, QN_SHAPE(4), values, sizeof values);
    qn_save(QN_EXPR("2 * a**2 + a", a), "result.npy");
    printf("%g\n", qn_item(qn_sum(qn_load(ctx, "result.npy"))));
    return qn_close(ctx) != QN_OK;
}
