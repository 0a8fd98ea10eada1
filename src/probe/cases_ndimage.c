/* Checks of image filters, resizing, warps and connected labels. */
#include "probe/cases.h"

#include <math.h>
#include <stdlib.h>

enum { LARGEST_WINDOW = 64 };

static int64_t reflected(int64_t i, int64_t length)
{
    if (i < 0)
        return -1 - i;
    return i < length ? i : 2 * length - 1 - i;
}

static int ascending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The box around element `at` of `a`, in row order. */
static void read_window(const qi_sample *in, int64_t at, int height, int width, double *window)
{
    for (int i = 0; i < height * width; i++) {
        int64_t row = reflected(at / in->columns + i / width - height / 2, in->rows);
        int64_t column = reflected(at % in->columns + i % width - width / 2, in->columns);
        window[i] = in->a[row * in->columns + column];
    }
}

static int64_t ranked(const qi_sample *in, int height, int width, int rank, double *out)
{
    double window[LARGEST_WINDOW];
    for (int64_t i = 0; i < in->count; i++) {
        read_window(in, i, height, width, window);
        qsort(window, (size_t)height * (size_t)width, sizeof *window, ascending);
        out[i] = window[rank];
    }
    return in->count;
}

static int64_t least(const qi_sample *in, double *out)
{
    return ranked(in, 3, 4, 0, out);
}

static int64_t greatest(const qi_sample *in, double *out)
{
    return ranked(in, 3, 4, 11, out);
}

static int64_t small_median(const qi_sample *in, double *out)
{
    return ranked(in, 3, 3, 4, out);
}

static int64_t large_median(const qi_sample *in, double *out)
{
    return ranked(in, 5, 11, 27, out);
}

static int64_t blurred(const qi_sample *in, double *out)
{
    enum { RADIUS = 2, SIDE = 2 * RADIUS + 1 };
    double window[SIDE * SIDE];
    for (int64_t i = 0; i < in->count; i++) {
        read_window(in, i, SIDE, SIDE, window);
        double sum = 0, weights = 0;
        for (int k = 0; k < SIDE * SIDE; k++) {
            int y = k / SIDE - RADIUS, x = k % SIDE - RADIUS;
            double weight = exp(-0.5 * (y * y + x * x));
            sum += weight * window[k];
            weights += weight;
        }
        out[i] = sum / weights;
    }
    return in->count;
}

/* The mean of each square of four elements. The sample has an even number of columns. */
static int64_t halved(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i / in->columns / 2 * (in->columns / 2) + i % in->columns / 2] += in->a[i] / 4;
    return in->count / 4;
}

static int64_t shifted(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++) {
        int64_t next = (i + 1) % in->columns ? i + 1 : i;
        out[i] = 0.75 * in->a[i] + 0.25 * in->a[next];
    }
    return in->count;
}

/* Gives the label to an element above zero that has none, and to all that it connects to. */
static bool flood(const qi_sample *in, int64_t row, int64_t column, int label, double *labels)
{
    if (row < 0 || row >= in->rows || column < 0 || column >= in->columns)
        return false;
    const int64_t at = row * in->columns + column;
    if (in->a[at] <= 0 || labels[at] != 0)
        return false;
    labels[at] = label;
    for (int step = -1; step <= 1; step += 2) {
        flood(in, row + step, column, label, labels);
        flood(in, row, column + step, label, labels);
    }
    return true;
}

static int64_t labelled(const qi_sample *in, double *out)
{
    int next = 1;
    for (int64_t i = 0; i < in->count; i++)
        next += flood(in, i / in->columns, i % in->columns, next, out);
    return in->count;
}

enum { DENSE = QI_INPUT_DENSE };

/* The filters store their inputs before they start, so one case is enough to try the other forms.
 */
const qi_case qi_ndimage_cases[] = {
    {"gaussian_filter(a, 1, radius=2)", blurred, {QN_F32}, 7, 83, 1e-5},
    {"minimum_filter(a, (3, 4))", least, {QN_U8}, 7, 83, .forms = DENSE},
    {"maximum_filter(a, (3, 4))", greatest, {QN_F32}, 7, 37, .forms = DENSE},
    /* A small window goes through a sorting network, and a large one is bisected. */
    {"median_filter(a, 3)", small_median, {QN_F32}, 7, 37, .forms = DENSE},
    {"median_filter(a, (5, 11))", large_median, {QN_I8}, 3, 19, .forms = DENSE},
    {"minimum_filter(a, footprint=ones((3, 4)))", least, {QN_I8}, 3, 19, .forms = DENSE},
    {"resize_image(a, (5, 9), antialias=False)", halved, {QN_F32}, 10, 18, 1e-5, .forms = DENSE},
    {"affine_transform(a, eye(2, dtype=a.dtype), [0, 0.25], order=1, mode='nearest')",
     shifted,
     {QN_F32},
     7,
     19,
     1e-5,
     .forms = DENSE},
    /* A cubic spline passes through its samples, if its coefficients are right. */
    {"affine_transform(a, eye(2, dtype=a.dtype), mode='mirror')",
     qi_first_input,
     {QN_F32},
     7,
     19,
     1e-4,
     .forms = DENSE},
    {"label(a > 0)[0]", labelled, {QN_F32}, 19, 71, .forms = DENSE},
    {NULL},
};
