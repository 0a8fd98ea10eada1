/* Pi by the midpoint rule on 1e9 points, a slice to each work-item. It works in double, or in float
 * where the device has no double or the argument is "float". */
#include "example.h"

#include <math.h>
#include <string.h>

enum { SLICES = 250000, POINTS_A_SLICE = 4000 };
static double sums[SLICES];

int main(int argc, char **argv)
{
    bool in_float = argc > 1 && strcmp(argv[1], "float") == 0;
    qn_context_options options = {.size = sizeof options, .without = in_float ? QN_HAS_FLOAT64 : 0};
    qn_context *ctx = qn_open_with(&options);
    qn_dtype real = qn_context_has_dtype(ctx, QN_F64) ? QN_F64 : QN_F32;

    /* The launch sees through the typedef `real`, and converts the step to it. */
    qn_kernel sum_slices = qn_kernel_from_file(ctx, EXAMPLES_DIR "/kernels/pi.cl", "sum_slices");
    qn_array slices = qn_empty(ctx, real, QN_SHAPE(SLICES));
    const double step = 1.0 / SLICES / POINTS_A_SLICE;
    qn_event event = qn_event_begin(ctx);
    QN_LAUNCH(sum_slices, QN_GRID(SLICES), slices, POINTS_A_SLICE, step);
    double ms = qn_event_ms(qn_event_end(event));

    qn_to_host(slices, QN_F64, sums, sizeof sums);
    double total = 0;
    for (int i = 0; i < SLICES; i++)
        total += sums[i];
    double error = total * step - acos(-1);
    printf("pi = %.15f in %s, off by %.1e, in %.1f ms\n", total * step, qn_dtype_name(real), error,
           ms);
    return end_example(ctx, fabs(error) < (real == QN_F64 ? 1e-11 : 1e-6));
}
