/* Checks of matrix products, sparse matrices, solvers, transforms and convolution. */
#include "probe/cases.h"

#include <math.h>
#include <quern/quern.h>
#include <string.h>

/* Entry (i, j) of a @ b.T, without the entries of `a` up to `threshold`. */
static double row_product(const qi_sample *in, int64_t i, int64_t j, double threshold)
{
    const double *a = in->a + i * in->columns, *b = in->b + j * in->columns;
    double sum = 0;
    for (int64_t k = 0; k < in->columns; k++)
        sum += a[k] > threshold ? a[k] * b[k] : 0;
    return sum;
}

static int64_t products(const qi_sample *in, int64_t columns, double threshold, double *out)
{
    for (int64_t i = 0; i < in->rows * columns; i++)
        out[i] = row_product(in, i / columns, i % columns, threshold);
    return in->rows * columns;
}

static int64_t times_vector(const qi_sample *in, double *out)
{
    return products(in, 1, -INFINITY, out);
}

static int64_t times_matrix(const qi_sample *in, double *out)
{
    return products(in, in->rows, -INFINITY, out);
}

const qi_case qi_product_cases[] = {
    {"dot(a, b)", times_vector, {QN_F32, QN_F64}},
    {"a @ b[0]", times_vector, {QN_F32}, 67, 131},
    {"a @ b.T", times_matrix, {QN_I32, QN_F32, QN_F64}, 67, 35},
    {NULL},
};

#define THINNED "csr_array(a * (a > 30))"

static int64_t sparse_times_vector(const qi_sample *in, double *out)
{
    return products(in, 1, 30, out);
}

static int64_t sparse_times_matrix(const qi_sample *in, double *out)
{
    return products(in, in->rows, 30, out);
}

static int64_t vector_times_sparse(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i % in->columns] += in->a[i] > 30 ? in->a[i] * in->b[i - i % in->columns] : 0;
    return in->columns;
}

static int64_t thinned(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = in->a[i] > 30 ? in->a[i] : 0;
    return in->count;
}

const qi_case qi_sparse_cases[] = {
    {THINNED " @ b[0]", sparse_times_vector, {QN_F32, QN_F64}, 67, 131},
    {THINNED " @ b[0, :12007]", sparse_times_vector, {QN_F32}, 2, 12007},
    {THINNED ".T @ b[:, 0]", vector_times_sparse, {QN_F32}, 67, 131},
    {THINNED " @ b.T", sparse_times_matrix, {QN_F32}, 19, 67},
    {"todense(" THINNED ")", thinned, {QN_F32}, 19, 67},
    {NULL},
};

/* A sparse matrix whose diagonal comes from `b`, and dominates. */
static qn_array banded(qn_array b)
{
    qn_array matrix = QN_EXPR("diags([-20, abs(b) + 100, -20], [-1, 0, 1], (b.size, b.size))", b);
    return qn_astype(matrix, qn_dtype_of(b));
}

/* Solves the system whose solution is `a`. */
static qn_array solve_by(qn_solve_method method, qn_array a, qn_array matrix)
{
    /* Too little damping to move the solution, which only LSQR takes. */
    const qn_solve_options options = {sizeof options, method, .max_iterations = 100,
                                      .damping = method == QN_METHOD_LSQR ? 0.01 : 0};
    return qn_solve(matrix, qn_matmul(matrix, a), &options, NULL);
}

static qn_array by_jacobi(qn_array a, qn_array b)
{
    return solve_by(QN_METHOD_JACOBI, a, qn_todense(banded(b)));
}

static qn_array by_cg(qn_array a, qn_array b)
{
    return solve_by(QN_METHOD_CG, a, banded(b));
}

static qn_array by_bicgstab(qn_array a, qn_array b)
{
    return solve_by(QN_METHOD_BICGSTAB, a, banded(b));
}

static qn_array by_gmres(qn_array a, qn_array b)
{
    return solve_by(QN_METHOD_GMRES, a, banded(b));
}

static qn_array by_lsqr(qn_array a, qn_array b)
{
    return solve_by(QN_METHOD_LSQR, a, banded(b));
}

static int64_t solution(const qi_sample *in, double *out)
{
    memcpy(out, in->a, (size_t)in->count * sizeof *out);
    return in->count;
}

const qi_case qi_solver_cases[] = {
    {"jacobi, dense", solution, {QN_F32}, QI_VECTOR, 211, 2e-3, by_jacobi},
    {"cg", solution, {QN_F32, QN_F64}, QI_VECTOR, 211, 2e-3, by_cg},
    {"bicgstab", solution, {QN_F32}, QI_VECTOR, 211, 2e-3, by_bicgstab},
    {"gmres", solution, {QN_F32}, QI_VECTOR, 211, 2e-3, by_gmres},
    {"lsqr, damped", solution, {QN_F32}, QI_VECTOR, 211, 2e-3, by_lsqr},
    {NULL},
};

/* The first `bins` of each row of the transform over both axes, of a, or of a + ib. */
static int64_t transform(const qi_sample *in, bool is_complex, int64_t bins, double *out)
{
    for (int64_t k = 0; k < in->rows * bins; k++) {
        for (int64_t i = 0; i < in->count; i++) {
            int64_t down = k / bins * (i / in->columns) % in->rows;
            int64_t across = k % bins * (i % in->columns) % in->columns;
            double angle =
                -2 * M_PI * (double)(down * in->columns + across * in->rows) / (double)in->count;
            double real = in->a[i], imaginary = is_complex ? in->b[i] : 0;
            out[2 * k] += real * cos(angle) - imaginary * sin(angle);
            out[2 * k + 1] += real * sin(angle) + imaginary * cos(angle);
        }
    }
    return 2 * in->rows * bins;
}

static int64_t spectrum(const qi_sample *in, double *out)
{
    return transform(in, true, in->columns, out);
}

static int64_t half_spectrum(const qi_sample *in, double *out)
{
    return transform(in, false, in->columns / 2 + 1, out);
}

/* With the first five elements of the first `rows` rows of b. */
static int64_t convolved(const qi_sample *in, int64_t rows, double *out)
{
    const int64_t width = in->columns + 4;
    for (int64_t i = 0; i < in->count; i++)
        for (int64_t k = 0; k < 5 * rows; k++)
            out[(i / in->columns + k / 5) * width + i % in->columns + k % 5] +=
                in->a[i] * in->b[k / 5 * in->columns + k % 5];
    return (in->rows + rows - 1) * width;
}

static int64_t convolved_vector(const qi_sample *in, double *out)
{
    return convolved(in, 1, out);
}

static int64_t convolved_matrix(const qi_sample *in, double *out)
{
    return convolved(in, 3, out);
}

static qn_array convolve_by_fft(qn_array a, qn_array b)
{
    const qn_convolve_options options = {sizeof options, .method = QN_CONVOLVE_FFT};
    return qn_convolve2d_with(a, QN_EXPR("b[:3, :5]", b), &options);
}

const qi_case qi_fft_cases[] = {
    {"fft(complex(a, b))", spectrum, {QN_F32, QN_F64}, QI_VECTOR, 840, 1e-4},
    {"fft(complex(a, b), 211)", spectrum, {QN_F32}, QI_VECTOR, 211, 1e-4},
    {"rfft2(a)", half_spectrum, {QN_F32}, 12, 64, 1e-4},
    {"irfft(rfft(a))", solution, {QN_F32}, QI_VECTOR, 250, 1e-4},
    {"convolve(a, b[:5])", convolved_vector, {QN_F32}, QI_VECTOR, 1009, 1e-5},
    {"convolve2d(a, b[:3, :5])", convolved_matrix, {QN_F32}, 19, 37, 1e-5},
    {"convolve2d, by FFT", convolved_matrix, {QN_F32}, 19, 37, 1e-4, convolve_by_fft},
    {NULL},
};
