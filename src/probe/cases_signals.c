/* Checks of Fourier transforms and convolution. */
#include "probe/cases.h"

#include <math.h>
#include <quern/quern.h>
#include <string.h>

/* Transforms `length` complex values that lie `step` doubles apart into the dense pairs of `out`.
 * It halves an even length, and sums an odd one term by term. */
static void transform(const double *in, int64_t step, int64_t length, double *out)
{
    if (length % 2 == 0) {
        transform(in, 2 * step, length / 2, out);
        transform(in + step, 2 * step, length / 2, out + length);
        for (int64_t k = 0; k < length / 2; k++) {
            double *even = out + 2 * k, *odd = even + length;
            const double angle = -2 * M_PI * (double)k / (double)length;
            const double real = odd[0] * cos(angle) - odd[1] * sin(angle);
            const double imaginary = odd[0] * sin(angle) + odd[1] * cos(angle);
            odd[0] = even[0] - real;
            odd[1] = even[1] - imaginary;
            even[0] += real;
            even[1] += imaginary;
        }
        return;
    }
    for (int64_t k = 0; k < length; k++) {
        out[2 * k] = out[2 * k + 1] = 0;
        for (int64_t i = 0; i < length; i++) {
            const double angle = -2 * M_PI * (double)(k * i % length) / (double)length;
            out[2 * k] += in[i * step] * cos(angle) - in[i * step + 1] * sin(angle);
            out[2 * k + 1] += in[i * step] * sin(angle) + in[i * step + 1] * cos(angle);
        }
    }
}

/* Transforms each column of `out`, and stores it as a row. The room after `out` is scratch. */
static void transform_and_transpose(int64_t rows, int64_t columns, double *out)
{
    double *copy = out + 2 * rows * columns;
    memcpy(copy, out, (size_t)(2 * rows * columns) * sizeof *out);
    for (int64_t column = 0; column < columns; column++)
        transform(copy + 2 * column, 2 * columns, rows, out + 2 * column * rows);
}

/* The first `bins` of each row of the transform over both axes, of a, or of a + ib. */
static int64_t first_bins(const qi_sample *in, bool is_complex, int64_t bins, double *out)
{
    for (int64_t i = 0; i < in->count; i++) {
        out[2 * i] = in->a[i];
        out[2 * i + 1] = is_complex ? in->b[i] : 0;
    }
    transform_and_transpose(in->rows, in->columns, out);
    transform_and_transpose(in->columns, in->rows, out);
    for (int64_t row = 1; row < in->rows; row++)
        memmove(out + 2 * row * bins, out + 2 * row * in->columns,
                (size_t)(2 * bins) * sizeof *out);
    return 2 * in->rows * bins;
}

static int64_t spectrum(const qi_sample *in, double *out)
{
    return first_bins(in, true, in->columns, out);
}

static int64_t half_spectrum(const qi_sample *in, double *out)
{
    return first_bins(in, false, in->columns / 2 + 1, out);
}

/* With the top left corner of b. */
static int64_t convolved(const qi_sample *in, int64_t rows, int64_t columns, double *out)
{
    const int64_t width = in->columns + columns - 1;
    for (int64_t i = 0; i < in->count; i++) {
        double *corner = out + i / in->columns * width + i % in->columns;
        for (int64_t down = 0; down < rows; down++)
            for (int64_t across = 0; across < columns; across++)
                corner[down * width + across] += in->a[i] * in->b[down * in->columns + across];
    }
    return (in->rows + rows - 1) * width;
}

static int64_t convolved_vector(const qi_sample *in, double *out)
{
    return convolved(in, 1, 5, out);
}

static int64_t convolved_matrix(const qi_sample *in, double *out)
{
    return convolved(in, 3, 5, out);
}

static int64_t convolved_widely(const qi_sample *in, double *out)
{
    return convolved(in, 7, 9, out);
}

static qn_array convolve_by_fft(qn_array a, qn_array b)
{
    const qn_convolve_options options = {sizeof options, .method = QN_CONVOLVE_FFT};
    return qn_convolve2d_with(a, QN_EXPR("b[:3, :5]", b), &options);
}

static int64_t three_lags(const qi_sample *in, double *out)
{
    for (int64_t lag = 0; lag < 3; lag++)
        for (int64_t i = 0; i < in->count - 2; i++)
            out[lag] += in->a[i + lag] * in->b[i];
    return 3;
}

const qi_case qi_fft_cases[] = {
    {"fft(complex(a, b))", spectrum, {QN_F32, QN_F64}, QI_VECTOR, 840, 1e-4},
    /* A prime, which becomes a convolution, and lengths that take two passes and three. */
    {"fft(complex(a, b))", spectrum, {QN_F32}, QI_VECTOR, 211, 1e-4},
    {"fft(complex(a, b))", spectrum, {QN_F32}, QI_VECTOR, 6144, 1e-4, .forms = QI_INPUT_DENSE},
    {"fft(complex(a, b))",
     spectrum,
     {QN_F32},
     QI_VECTOR,
     1 << 20,
     1e-4,
     .forms = QI_INPUT_LAZY,
     .large = true},
    {"fft2(complex(a, b))",
     spectrum,
     {QN_F32},
     512,
     1024,
     1e-4,
     .forms = QI_INPUT_DENSE,
     .large = true},
    {"rfft2(a)", half_spectrum, {QN_F32}, 12, 64, 1e-4},
    {"irfft(rfft(a))", qi_first_input, {QN_F32}, QI_VECTOR, 250, 1e-4},
    {"irfft(rfft(a), n)", qi_first_input, {QN_F32}, QI_VECTOR, 143, 1e-4, .forms = QI_INPUT_DENSE},
    {"convolve(a, b[:5])", convolved_vector, {QN_F32}, QI_VECTOR, 1009, 1e-5},
    {"convolve2d(a, b[:3, :5])", convolved_matrix, {QN_F32}, 19, 37, 1e-5},
    /* On a CPU, a filter this large runs over a copy of the image with its edges extended. */
    {"convolve2d(a, b[:7, :9])",
     convolved_widely,
     {QN_F32},
     19,
     137,
     1e-5,
     .forms = QI_INPUT_DENSE},
    /* Few results of a long filter are a reduction. */
    {"correlate(a, b[:-2])", three_lags, {QN_F32}, QI_VECTOR, 5003, 1e-5, .forms = QI_INPUT_DENSE},
    {"convolve2d, by FFT", convolved_matrix, {QN_F32}, 19, 37, 1e-4, convolve_by_fft},
    {NULL},
};
