/* Checks of transfers, views, arithmetic, reductions and users' kernels. */
#include "probe/cases.h"

#include <math.h>
#include <quern/image.h>
#include <quern/quern.h>
#include <string.h>

static int64_t transposed(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = in->a[i % in->rows * in->columns + i / in->rows] + 1;
    return in->count;
}

static int64_t every_third_backwards(const qi_sample *in, double *out)
{
    int64_t count = 0;
    for (int64_t i = in->count - 1; i >= 0; i -= 3)
        out[count++] = in->a[i];
    return count;
}

static int64_t joined(const qi_sample *in, double *out)
{
    memcpy(out + qi_first_input(in, out), in->b, (size_t)in->count * sizeof *out);
    return 2 * in->count;
}

static qn_array write_slice(qn_array a, qn_array b)
{
    qn_assign(QN_EXPR("a[1::2]", a), QN_EXPR("b[:-1:2]", b));
    return a;
}

static int64_t interleaved(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = i % 2 ? in->b[i - 1] : in->a[i];
    return in->count;
}

static qn_array negate_mapped(qn_array a, qn_array b)
{
    const int64_t count = qn_size(a);
    float *values = qn_map(a, QN_MAP_READ | QN_MAP_WRITE);
    for (int64_t i = 0; values && i < count; i++)
        values[i] = -values[i];
    qn_unmap(a);
    return qn_subtract(b, a);
}

static int64_t added(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = in->a[i] + in->b[i];
    return in->count;
}

/* A kernel that ran twice would go unnoticed, if it did not read what it writes. */
static qn_array add_in_place(qn_array a, qn_array b)
{
    qn_array all_but_first = QN_EXPR("a[1:]", a);
    qn_assign(all_but_first, QN_EXPR("all_but_first + b[1:]", all_but_first, b));
    return a;
}

static int64_t added_after_first(const qi_sample *in, double *out)
{
    added(in, out);
    out[0] = in->a[0];
    return in->count;
}

const qi_case qi_memory_cases[] = {
    {"a", qi_first_input, {QN_U8, QN_F32}, .forms = QI_INPUT_DENSE, .vital = true},
    /* Enough for transfers through staging buffers, in several lanes. */
    {"a", qi_first_input, {QN_F32}, QI_VECTOR, 3000017, .forms = QI_INPUT_DENSE, .large = true},
    {"a + b, through a mapping", added, {QN_F32}, .run = negate_mapped, .forms = QI_INPUT_DENSE},
    {"a[::-3]", every_third_backwards, {QN_I16}},
    {"a.T + 1", transposed, {QN_F32}, 67, 131},
    /* Sides that are multiples of four let a tile move in vectors. */
    {"a.T + 1", transposed, {QN_F32, QN_U8}, 68, 132, .forms = QI_INPUT_DENSE},
    {"concatenate((a, b))", joined, {QN_F32}},
    {"a[1::2] = b[:-1:2]", interleaved, {QN_I32}, .run = write_slice},
    {"a[1:] += b[1:]", added_after_first, {QN_F32}, .run = add_in_place},
    {NULL},
};

static int64_t polynomial(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = fmax(in->a[i], in->b[i]) * 3 - fabs(in->b[i]);
    return in->count;
}

static int64_t divided(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = floor(in->a[i] / (2 * in->b[i] + 1)) + in->b[i] - 7 * floor(in->b[i] / 7);
    return in->count;
}

static int64_t wrapped(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++) {
        unsigned a = (unsigned)in->a[i], b = (unsigned)in->b[i];
        out[i] = (uint8_t)(a * b ^ a >> 2);
    }
    return in->count;
}

static int64_t chosen(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = in->a[i] > in->b[i] ? in->a[i] : trunc(in->b[i] / 4);
    return in->count;
}

static int64_t broadcast(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = in->a[i] * in->b[i % in->columns] + (double)(i % in->columns);
    return in->count;
}

static int64_t complex_square(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++) {
        out[2 * i] = in->a[i] * in->a[i] - in->b[i] * in->b[i];
        out[2 * i + 1] = 2 * in->a[i] * in->b[i];
    }
    return 2 * in->count;
}

static int64_t not_finite(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = in->a[i] > 0 ? INFINITY : in->a[i] < 0 ? -INFINITY : NAN;
    return in->count;
}

/* Arithmetic on a lazy input is only longer arithmetic. */
enum { STORED = QI_INPUT_DENSE | QI_INPUT_STRIDED };

const qi_case qi_arithmetic_cases[] = {
    {"maximum(a, b) * 3 - abs(b)", polynomial, {QN_I16, QN_I64, QN_F16, QN_F32, QN_F64}},
    {"a // (2 * b + 1) + b % 7", divided, {QN_I8, QN_I32, QN_I64}, .forms = STORED},
    {"a * b ^ a >> 2", wrapped, {QN_U8}, .forms = STORED},
    {"where(a > b, a, astype(b * 0.25, int16))", chosen, {QN_F32}, .forms = STORED},
    {"a * b[0] + arange(131, dtype=int16)", broadcast, {QN_F32}, 67, 131},
    {"complex(a, b) ** 2", complex_square, {QN_F32, QN_F64}, .tolerance = 1e-6, .forms = STORED},
    {"a / (b - b)", not_finite, {QN_F32}, .needs = QN_HAS_INF_NAN, .forms = STORED},
    {NULL},
};

static int64_t total(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        *out += in->a[i];
    return 1;
}

static int64_t column_totals(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i % in->columns] += in->a[i];
    return in->columns;
}

/* Of values above zero, so that a minimum that starts from zero is wrong. */
static int64_t row_minima(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++) {
        double *least = &out[i / in->columns], value = in->a[i] + in->b[i] + 200;
        *least = i % in->columns ? fmin(*least, value) : value;
    }
    return in->rows;
}

static int64_t place_of_largest(const qi_sample *in, double *out)
{
    int64_t best = 0;
    for (int64_t i = 1; i < in->count; i++)
        if (in->a[i] * in->b[i] > in->a[best] * in->b[best])
            best = i;
    *out = (double)best;
    return 1;
}

static int64_t deviation(const qi_sample *in, double *out)
{
    double sum = 0, squares = 0;
    total(in, &sum);
    for (int64_t i = 0; i < in->count; i++)
        squares += pow(in->a[i] - sum / (double)in->count, 2);
    *out = sqrt(squares / (double)in->count);
    return 1;
}

static int64_t distance(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        *out += pow(in->a[i] - in->b[i], 2);
    *out = sqrt(*out);
    return 1;
}

static int64_t centred_rows(const qi_sample *in, double *out)
{
    for (int64_t start = 0; start < in->count; start += in->columns) {
        double sum = 0;
        for (int64_t i = start; i < start + in->columns; i++)
            sum += in->b[i];
        for (int64_t i = start; i < start + in->columns; i++)
            out[i] = in->a[i] - sum;
    }
    return in->count;
}

const qi_case qi_reduction_cases[] = {
    {"sum(a)", total, {QN_I32, QN_F32, QN_F64}},
    {"sum(a)", total, {QN_F32}, QI_VECTOR, 211, .forms = QI_INPUT_DENSE},
    {"sum(a, axis=0)", column_totals, {QN_F32}, 301, 37},
    /* Few results, whose sums are shared among groups and then merged. */
    {"sum(a, axis=0)", column_totals, {QN_F32}, 10007, 36, .large = true},
    {"min(a + b + 200, axis=1)", row_minima, {QN_F32}, 3, QI_LONG, .forms = QI_INPUT_DENSE},
    {"min(a + b + 200, axis=1)", row_minima, {QN_F32}, 37, 301},
    {"min(a + b + 200, axis=1)", row_minima, {QN_F32}, 1009, 3, .forms = QI_INPUT_DENSE},
    {"a - sum(b, axis=1, keepdims=True)", centred_rows, {QN_F32}, 37, 301},
    {"argmax(a * b)", place_of_largest, {QN_F32}},
    {"std(a)", deviation, {QN_F32}, .tolerance = 1e-4},
    {"norm(a - b)", distance, {QN_F32}, .tolerance = 1e-4},
    {NULL},
};

static qn_array run_own(const char *source, qn_array a, qn_array b)
{
    qn_array out = qn_zeros_like(a);
    qn_kernel kernel = qn_kernel_from_source(qn_context_of(a), source, NULL);
    QN_LAUNCH(kernel, qn_grid_for(a), a, b, out);
    return out;
}

static qn_array add_through_local(qn_array a, qn_array b)
{
    return run_own("kernel void pass(global const int *a, global const int *b, global int *out)\n"
                   "{\n"
                   "    local int passed[2048];\n"
                   "    int own = get_local_id(0), next = (own + 1) % get_local_size(0);\n"
                   "    passed[next] = b[get_global_id(0) - own + next];\n"
                   "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                   "    out[get_global_id(0)] = a[get_global_id(0)] + passed[own];\n"
                   "}\n",
                   a, b);
}

static qn_array add_atomically(qn_array a, qn_array b)
{
    return run_own("kernel void tally(global const int *a, global const int *b, global int *out)\n"
                   "{\n"
                   "    atomic_add(out + abs(b[get_global_id(0)]), a[get_global_id(0)]);\n"
                   "}\n",
                   a, b);
}

static int64_t totals_by_bin(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[(int)fabs(in->b[i])] += in->a[i];
    return in->count;
}

static qn_array through_image(qn_array a, qn_array b)
{
    (void)b;
    const qn_image_options padded = {sizeof padded, .multiple = 8};
    return qn_image_to_array(qn_image_from_array(QN_EXPR("a.reshape(-1, 11, 4)", a), &padded),
                             QN_F32);
}

const qi_case qi_kernel_cases[] = {
    {"local memory and a barrier", added, {QN_I32}, QI_VECTOR, 1920, .run = add_through_local},
    {"atomic_add", totals_by_bin, {QN_I32}, .run = add_atomically, .forms = QI_INPUT_DENSE},
    {"to a padded image and back",
     qi_first_input,
     {QN_F32},
     13,
     44,
     .run = through_image,
     .needs = QN_HAS_IMAGES},
    {NULL},
};
