/* Times one dot product of 1e8 elements on each device of the machine, beside a loop on the host.
 * An argument sets another length. */
#include <math.h>
#include <quern/quern.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct outcome {
    double value;
    double seconds;
} outcome;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void report(const char *name, outcome result, size_t count)
{
    printf("%-48.48s %14.1f %10.3f ms %8.1f GB/s\n", name, result.value, 1e3 * result.seconds,
           8e-9 * (double)count / result.seconds);
}

static outcome on_host(const float *a, const float *b, size_t count)
{
    double start = now(), sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return (outcome){sum, now() - start};
}

/* A device with too little memory takes the vectors in pieces. The time leaves out the uploads, and
 * the first run, which compiles the kernel. */
static outcome on_device(qn_context *ctx, const qn_device_info *info, const float *a,
                         const float *b, size_t count)
{
    size_t piece = (size_t)fmin((double)info->max_buffer_bytes, (double)info->memory_bytes / 4) / 4;
    outcome total = {0, 0};
    for (size_t at = 0; at < count && !qn_error(ctx); at += piece) {
        size_t length = count - at < piece ? count - at : piece, bytes = length * sizeof *a;
        qn_scope scope = qn_scope_begin(ctx);
        qn_array x = qn_from_host(ctx, QN_F32, QN_SHAPE((int64_t)length), a + at, bytes);
        qn_array y = qn_from_host(ctx, QN_F32, QN_SHAPE((int64_t)length), b + at, bytes);
        qn_item(qn_dot(x, y));
        double start = now();
        total.value += qn_item(qn_dot(x, y));
        total.seconds += now() - start;
        qn_scope_end(scope);
    }
    return total;
}

static bool agrees(int index, const float *a, const float *b, size_t count, double expected)
{
    char selector[16];
    (void)snprintf(selector, sizeof selector, "%d", index);
    qn_context *ctx = qn_open(selector);
    qn_device_info info = {.size = sizeof info};
    qn_context_device(ctx, &info);
    outcome result = on_device(ctx, &info, a, b, count);
    if (qn_close(ctx) != QN_OK)
        return false;
    report(info.name, result, count);
    return fabs(result.value - expected) <= 1e-5 * expected;
}

int main(int argc, char **argv)
{
    double wanted = argc > 1 ? strtod(argv[1], NULL) : 1e8;
    if (!(wanted >= 1 && wanted <= (double)(SIZE_MAX / 16))) {
        (void)fprintf(stderr, "usage: %s [LENGTH], with a length such as 1e8\n", argv[0]);
        return 2;
    }
    size_t count = (size_t)wanted;
    float *a = malloc(2 * count * sizeof *a);
    if (!a) {
        printf("skipped: the host has no memory for two vectors of %zu floats\n", count);
        return 77;
    }
    float *b = a + count;
    for (size_t i = 0; i < count; i++) {
        a[i] = (float)(i % 1000 + 1) / 1000;
        b[i] = (float)(i % 777 + 1) / 777;
    }
    outcome expected = on_host(a, b, count);
    report("a loop on the host", expected, count);

    /* Without any device, opening the first one says why. */
    int devices = qn_device_count();
    bool right = true;
    for (int index = 0; index == 0 || index < devices; index++)
        right &= agrees(index, a, b, count, expected.value);
    free(a);
    return !right;
}
