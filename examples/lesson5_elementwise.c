/* Lesson 5: an elementwise kernel, for work that no formula can say. */
#include <quern/quern.h>
#include <stdio.h>

int main(void)
{
    const uint32_t starts[] = {1, 6, 7, 27, 97};
    const int32_t known[] = {0, 8, 16, 111, 118};
    int32_t found[5] = {0};

    qn_context *ctx = qn_open(NULL);
    /* You write the work for element i: here, the steps of Collatz's rule down to 1. */
    qn_kernel collatz = qn_kernel_elementwise(ctx, "int *steps, const uint *start",
                                              "int count = 0;\n"
                                              "for (uint x = start[i]; x > 1; count++)\n"
                                              "    x = x % 2 ? 3 * x + 1 : x / 2;\n"
                                              "steps[i] = count;",
                                              NULL);
    qn_array start = qn_from_host(ctx, QN_U32, QN_SHAPE(5), starts, sizeof starts);
    qn_array steps = qn_empty(ctx, QN_I32, QN_SHAPE(5));
    QN_APPLY(collatz, steps, start);
    qn_to_host(steps, QN_I32, found, sizeof found);

    int wrong = 0;
    for (int i = 0; i < 5; i++) {
        printf("%u takes %d steps\n", starts[i], found[i]);
        wrong += found[i] != known[i];
    }
    return qn_close(ctx) != QN_OK || wrong;
}
