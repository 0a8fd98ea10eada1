/* Vector addition from a .cl file, in the width that the device prefers, beside a host loop. */
#include "example.h"

#include <stdlib.h>

static bool compare(qn_kernel add, int width, size_t count)
{
    qn_context *ctx = add.context;
    size_t bytes = count * sizeof(float);
    float *x = malloc(4 * bytes);
    if (!x)
        return false;
    float *y = x + count, *expected = y + count, *found = expected + count;
    for (size_t i = 0; i < count; i++) {
        x[i] = (float)(i % 1000);
        y[i] = (float)(i % 777) / 4;
        expected[i] = found[i] = -1;
    }
    double start = now_ms();
    for (size_t i = 0; i < count; i++)
        expected[i] = x[i] + y[i];
    double host_ms = now_ms() - start;

    /* A float array fits a float4 pointer, if its length divides by 4. */
    qn_scope scope = qn_scope_begin(ctx);
    qn_array a = qn_from_host(ctx, QN_F32, QN_SHAPE(count), x, bytes);
    qn_array b = qn_from_host(ctx, QN_F32, QN_SHAPE(count), y, bytes);
    qn_array sum = qn_empty_like(a);
    size_t n = count / (size_t)width;
    qn_grid grid = qn_grid_round_up(QN_GRID(n));
    QN_LAUNCH(add, grid, a, b, sum, n); /* to warm up */
    qn_event event = qn_event_begin(ctx);
    QN_LAUNCH(add, grid, a, b, sum, n);
    double device_ms = qn_event_ms(qn_event_end(event));
    qn_to_host(sum, QN_F32, found, bytes);
    qn_scope_end(scope);

    printf("%8zu elements: host %.3f ms, device %.3f ms\n", count, host_ms, device_ms);
    size_t same = 0;
    while (same < count && found[same] == expected[same])
        same++;
    free(x);
    return same == count;
}

int main(void)
{
    qn_context *ctx = qn_open(NULL);
    qn_device_info device = {.size = sizeof device};
    qn_context_device(ctx, &device);
    int width = device.preferred_float_width >= 4 ? 4 : 1;
    const char *define = width == 4 ? "ELEMENT=float4" : "ELEMENT=float";
    printf("%s: %s\n", device.name, define);

    qn_program_options options = {.size = sizeof options, .defines = &define, .define_count = 1};
    qn_program program = qn_program_from_file(ctx, EXAMPLES_DIR "/kernels/vector_add.cl", &options);
    qn_kernel add = qn_program_kernel(program, "add");
    bool right = compare(add, width, 1000000);
    if (device.memory_bytes >= 150000000)
        right &= compare(add, width, 10000000);
    else
        puts("10000000 elements: skipped, since three such vectors do not fit the device");
    return end_example(ctx, right);
}
