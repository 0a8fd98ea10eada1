/* Lesson 2: add two arrays, with no kernel of your own. */
#include <quern/quern.h>
#include <stdio.h>

int main(void)
{
    const float left[] = {1, 2, 3, 4}, right[] = {10, 20, 30, 40};
    float sum[4] = {0};

    qn_context *ctx = qn_open(NULL);
    qn_array a = qn_from_host(ctx, QN_F32, QN_SHAPE(4), left, sizeof left);
    qn_array b = qn_from_host(ctx, QN_F32, QN_SHAPE(4), right, sizeof right);
    qn_array c = qn_add(a, b);              /* checked now, */
    qn_to_host(c, QN_F32, sum, sizeof sum); /* and computed here */

    int wrong = 0;
    for (int i = 0; i < 4; i++) {
        printf("%g + %g = %g\n", left[i], right[i], sum[i]);
        wrong += sum[i] != left[i] + right[i];
    }
    /* The first error sticks, so one check at the end is enough. */
    return qn_close(ctx) != QN_OK || wrong;
}
