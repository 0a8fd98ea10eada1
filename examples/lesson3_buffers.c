/* Lesson 3: the same sum, with raw buffers and a kernel of your own. */
#include <quern/quern.h>
#include <stdio.h>

static const char SOURCE[] =
    "kernel void add(global const float *a, global const float *b, global float *sum) {\n"
    "    size_t i = get_global_id(0);\n"
    "    sum[i] = a[i] + b[i];\n"
    "}\n";

int main(void)
{
    const float left[] = {1, 2, 3, 4}, right[] = {10, 20, 30, 40};
    float sum[4] = {0};

    qn_context *ctx = qn_open(NULL);
    qn_kernel add = qn_kernel_from_source(ctx, SOURCE, "add");
    qn_buffer a = qn_buffer_from_host(ctx, left, sizeof left);
    qn_buffer b = qn_buffer_from_host(ctx, right, sizeof right);
    qn_buffer c = qn_buffer_create(ctx, sizeof sum);
    QN_LAUNCH(add, QN_GRID(4), a, b, c);   /* one work-item for each element */
    qn_buffer_read(c, 0, sum, sizeof sum); /* waits for the kernel */

    int wrong = 0;
    for (int i = 0; i < 4; i++) {
        printf("%g + %g = %g\n", left[i], right[i], sum[i]);
        wrong += sum[i] != left[i] + right[i];
    }
    return qn_close(ctx) != QN_OK || wrong;
}
