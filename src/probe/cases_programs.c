/* Checks of whole programs: several operations that fuse into one kernel, and repeated routines. */
#include "probe/cases.h"

#include <math.h>
#include <quern/formula.h>
#include <quern/routine.h>
#include <string.h>

/* Too few steps to loop inside a kernel, so that they go on tiles, and enough to loop. */
enum { STENCIL_STEPS = 7, SMALL_STEPS = 17 };
enum { CENTRES = 5 };

static int64_t softmax(const qi_sample *in, double *out)
{
    for (int64_t start = 0; start < in->count; start += in->columns) {
        double total = 0;
        for (int64_t i = start; i < start + in->columns; i++)
            total += exp(in->a[i] / 16);
        for (int64_t i = start; i < start + in->columns; i++)
            out[i] = exp(in->a[i] / 16) / total;
    }
    return in->count;
}

/* Gives `count` values that lie `stride` apart a mean of 0 and a standard deviation of 1. */
static void standardise(const double *values, int64_t count, int64_t stride, double *out)
{
    double mean = 0, variance = 0;
    for (int64_t i = 0; i < count; i++)
        mean += values[i * stride] / (double)count;
    for (int64_t i = 0; i < count; i++)
        variance += pow(values[i * stride] - mean, 2) / (double)count;
    for (int64_t i = 0; i < count; i++)
        out[i * stride] = (values[i * stride] - mean) / sqrt(variance);
}

static int64_t layer_norm(const qi_sample *in, double *out)
{
    for (int64_t start = 0; start < in->count; start += in->columns)
        standardise(in->a + start, in->columns, 1, out + start);
    for (int64_t i = 0; i < in->count; i++)
        out[i] *= in->b[i % in->columns];
    return in->count;
}

static int64_t standard_columns(const qi_sample *in, double *out)
{
    for (int64_t column = 0; column < in->columns; column++)
        standardise(in->a + column, in->rows, in->columns, out + column);
    return in->count;
}

static int64_t nearest_centres(const qi_sample *in, double *out)
{
    for (int64_t row = 0; row < in->rows; row++) {
        double least = INFINITY;
        for (int64_t centre = 0; centre < CENTRES; centre++) {
            double squares = 0;
            for (int64_t k = 0; k < in->columns; k++)
                squares += pow(in->a[row * in->columns + k] - in->b[centre * in->columns + k], 2);
            if (squares < least) {
                least = squares;
                out[row] = (double)centre;
            }
        }
    }
    return in->rows;
}

static int64_t joined(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++) {
        double *left = &out[i + i / in->columns * in->columns];
        left[0] = in->a[i] * 2 - 3;
        left[in->columns] = in->b[i] + 1 - 3;
    }
    return 2 * in->count;
}

/* The body's first input is carried from step to step, and its second stays. */
static qn_array repeat(qn_routine_body body, int steps, qn_array a, qn_array b)
{
    qn_array last;
    qn_routine_repeat(qn_compile(a.context, body, 2, 1, NULL), steps, (qn_array[]){a, b}, &last);
    return last;
}

static void stencil_step(qn_context *ctx, const qn_array *inputs, qn_array *outputs, void *user)
{
    (void)ctx;
    (void)user;
    qn_array u = inputs[0], f = inputs[1];
    outputs[0] =
        QN_EXPR("(roll(u, 1, 0) + roll(u, -1, 0) - roll(u, 1, 1) + roll(u, -1, 1)) / 2 + f", u, f);
}

static qn_array repeat_stencil(qn_array a, qn_array b)
{
    return repeat(stencil_step, STENCIL_STEPS, a, b);
}

static int64_t after_stencil(const qi_sample *in, double *out)
{
    const int64_t count = in->count, width = in->columns;
    double *u = out + count;
    qi_first_input(in, out);
    for (int step = 0; step < STENCIL_STEPS; step++) {
        memcpy(u, out, (size_t)count * sizeof *u);
        for (int64_t i = 0; i < count; i++) {
            const double *row = u + i - i % width;
            double vertical = u[(i + count - width) % count] + u[(i + width) % count];
            double horizontal = row[(i + 1) % width] - row[(i + width - 1) % width];
            out[i] = (vertical + horizontal) / 2 + in->b[i];
        }
    }
    return count;
}

/* The maximum over all is a kernel of its own, which the next one must wait for. */
static void small_step(qn_context *ctx, const qn_array *inputs, qn_array *outputs, void *user)
{
    (void)ctx;
    (void)user;
    qn_array u = inputs[0], f = inputs[1];
    outputs[0] = QN_EXPR("u[::-1] + f - max(u)", u, f);
}

static qn_array repeat_small_step(qn_array a, qn_array b)
{
    return repeat(small_step, SMALL_STEPS, a, b);
}

static int64_t after_small_steps(const qi_sample *in, double *out)
{
    double *u = out + in->count;
    qi_first_input(in, out);
    for (int step = 0; step < SMALL_STEPS; step++) {
        memcpy(u, out, (size_t)in->count * sizeof *u);
        double most = u[0];
        for (int64_t i = 1; i < in->count; i++)
            most = fmax(most, u[i]);
        for (int64_t i = 0; i < in->count; i++)
            out[i] = u[in->count - 1 - i] + in->b[i] - most;
    }
    return in->count;
}

#define SOFTMAX \
    "p = exp((a - max(a, axis=1, keepdims=True)) / 16); p / sum(p, axis=1, keepdims=True)"
#define LAYER_NORM \
    "d = a - mean(a, axis=1, keepdims=True); d / sqrt(mean(d * d, axis=1, keepdims=True)) * b[0]"
#define NEAREST_CENTRES "d = a[:, None] - b[:5]; argmin(sum(d * d, axis=2), axis=1)"

enum { DENSE = QI_INPUT_DENSE };

const qi_case qi_program_cases[] = {
    {SOFTMAX, softmax, {QN_F32}, 7, 37, 1e-5},
    {SOFTMAX, softmax, {QN_F32}, 3, 1028, 1e-4, .forms = DENSE},
    {LAYER_NORM, layer_norm, {QN_F32, QN_F64}, 5, 64, 1e-5, .forms = DENSE},
    {"(a - mean(a, axis=0)) / std(a, axis=0)", standard_columns, {QN_F32}, 37, 19, 1e-5},
    /* Short distances and long ones, since only the short are unrolled. */
    {NEAREST_CENTRES, nearest_centres, {QN_F32}, 37, 3, .forms = DENSE},
    {NEAREST_CENTRES, nearest_centres, {QN_F32}, 13, 70, .forms = DENSE},
    {"concatenate((a * 2, b + 1), axis=1) - 3", joined, {QN_F32}, 7, 19},
    {"a routine of a stencil, repeated",
     after_stencil,
     {QN_F32},
     21,
     40,
     .run = repeat_stencil,
     .forms = DENSE},
    {"a routine with a reduction, repeated",
     after_small_steps,
     {QN_F32},
     QI_VECTOR,
     11,
     .run = repeat_small_step,
     .forms = DENSE},
    {NULL},
};
