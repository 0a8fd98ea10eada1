/* Checks of matrix products, sparse matrices and solvers. */
#include "probe/cases.h"

#include <math.h>
#include <quern/quern.h>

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

/* The two halves of the rows are two matrices of a batch. */
static int64_t batch_of_products(const qi_sample *in, double *out)
{
    const int64_t side = in->rows / 2;
    for (int64_t i = 0; i < in->rows * side; i++)
        out[i] = row_product(in, i / side, i / side / side * side + i % side, -INFINITY);
    return in->rows * side;
}

static int64_t column_products(const qi_sample *in, double *out)
{
    const int64_t side = in->columns;
    for (int64_t i = 0; i < in->count; i++)
        for (int64_t j = 0; j < side; j++)
            out[i % side * side + j] += in->a[i] * in->b[i - i % side + j];
    return side * side;
}

/* Of (a + ib) @ b.T. */
static int64_t complex_products(const qi_sample *in, double *out)
{
    const qi_sample imaginary = {in->rows, in->columns, in->count, in->b, in->b};
    for (int64_t i = 0; i < in->rows * in->rows; i++) {
        out[2 * i] = row_product(in, i / in->rows, i % in->rows, -INFINITY);
        out[2 * i + 1] = row_product(&imaginary, i / in->rows, i % in->rows, -INFINITY);
    }
    return 2 * in->rows * in->rows;
}

/* Products large enough for the largest tiles of the largest GPUs, and for CLBlast. Their factors
 * repeat a sample's rows, so the host need only repeat a small product. The number of those rows is
 * a prime, so that a tile in the wrong place shows. */
enum { WHOLE_TILES = 2304, RAGGED = 2211 };
#define REPEATED(x, rows) "tile(" x ", (35, 1))[:" #rows "]"

/* Turns the square at the start of `out` into one of WHOLE_TILES rows. It goes backwards, so that
 * it reads each entry of the square before it writes there. */
static int64_t repeat_square(int64_t side, int64_t parts, int64_t columns, double *out)
{
    for (int64_t i = WHOLE_TILES * columns - 1; i >= 0; i--)
        for (int64_t part = 0; part < parts; part++)
            out[i * parts + part] =
                out[(i / columns % side * side + i % columns % side) * parts + part];
    return WHOLE_TILES * columns * parts;
}

static int64_t large_product(const qi_sample *in, double *out)
{
    times_matrix(in, out);
    return repeat_square(in->rows, 1, WHOLE_TILES, out);
}

static int64_t large_complex_product(const qi_sample *in, double *out)
{
    complex_products(in, out);
    return repeat_square(in->rows, 2, RAGGED, out);
}

const qi_case qi_product_cases[] = {
    {"dot(a, b)", times_vector, {QN_F32, QN_F64}},
    {"a @ b[0]", times_vector, {QN_F32}, 67, 131},
    {"a @ b.T", times_matrix, {QN_F32, QN_I32, QN_F64}, 67, 35},
    {"a.T @ b", column_products, {QN_F32}, 44, 68, .room = 68 * 68, .forms = QI_INPUT_DENSE},
    {"complex(a, b) @ b.T",
     complex_products,
     {QN_F32, QN_F64},
     19,
     35,
     .room = 2 * 19 * 19,
     .forms = QI_INPUT_DENSE},
    {"a.reshape(2, 9, -1) @ swapaxes(b.reshape(2, 9, -1), 1, 2)",
     batch_of_products,
     {QN_F32},
     18,
     35},
    /* A small result of long sums, which are cut into parts. */
    {"a @ b.T", times_matrix, {QN_F32}, 7, 10007, .forms = QI_INPUT_DENSE},
    {REPEATED("a", 2304) " @ " REPEATED("b", 2304) ".T",
     large_product,
     {QN_F32, QN_F64},
     67,
     256,
     .forms = QI_INPUT_DENSE,
     .room = WHOLE_TILES * WHOLE_TILES,
     .large = true},
    {REPEATED("complex(a, b)", 2304) " @ " REPEATED("b", 2211) ".T",
     large_complex_product,
     {QN_F32},
     67,
     256,
     .forms = QI_INPUT_DENSE,
     .room = 2 * WHOLE_TILES * RAGGED,
     .large = true},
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

/* A sparse matrix whose diagonal comes from `b`, and dominates. */
static qn_array banded(qn_array b)
{
    qn_array matrix = QN_EXPR("diags([-20, abs(b) + 100, -20], [-1, 0, 1], (b.size, b.size))", b);
    return qn_astype(matrix, qn_dtype_of(b));
}

/* Rows this short have a kernel of their own on GPUs. */
static qn_array multiply_banded(qn_array a, qn_array b)
{
    return qn_matmul(banded(b), a);
}

static int64_t banded_times_vector(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++) {
        const double before = i > 0 ? in->a[i - 1] : 0,
                     after = i + 1 < in->count ? in->a[i + 1] : 0;
        out[i] = (fabs(in->b[i]) + 100) * in->a[i] - 20 * (before + after);
    }
    return in->count;
}

const qi_case qi_sparse_cases[] = {
    {THINNED " @ b[0]", sparse_times_vector, {QN_F32, QN_F64}, 67, 131},
    {THINNED " @ b[0, :12007]", sparse_times_vector, {QN_F32}, 2, 12007, .forms = QI_INPUT_DENSE},
    {"a tridiagonal matrix @ a",
     banded_times_vector,
     {QN_F32},
     .run = multiply_banded,
     .forms = QI_INPUT_DENSE},
    {THINNED ".T @ b[:, 0]", vector_times_sparse, {QN_F32}, 67, 131},
    {THINNED " @ b.T", sparse_times_matrix, {QN_F32}, 19, 67},
    {"todense(" THINNED " @ csr_array(b.T))",
     sparse_times_matrix,
     {QN_F32},
     19,
     67,
     .forms = QI_INPUT_DENSE},
    {"todense(" THINNED ")", thinned, {QN_F32}, 19, 67},
    {NULL},
};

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

static qn_array by_dense_cg(qn_array a, qn_array b)
{
    return solve_by(QN_METHOD_CG, a, qn_todense(banded(b)));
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

/* A preconditioner that goes wrong only slows a solver, so it gets too few iterations for that. */
static qn_array preconditioned_by(qn_solve_flags kind, int iterations, qn_array a, qn_array b)
{
    const qn_solve_options options = {sizeof options, QN_METHOD_CG, kind,
                                      .max_iterations = iterations};
    qn_array matrix = banded(b);
    return qn_solve(matrix, qn_matmul(matrix, a), &options, NULL);
}

static qn_array with_multigrid(qn_array a, qn_array b)
{
    return preconditioned_by(QN_PRECONDITION_MULTIGRID, 3, a, b);
}

/* The factor of a tridiagonal matrix has no fill, so it is exact. */
static qn_array with_incomplete_cholesky(qn_array a, qn_array b)
{
    return preconditioned_by(QN_PRECONDITION_IC, 1, a, b);
}

/* A solver copies its inputs before it starts, so one method is enough to try the other forms. */
const qi_case qi_solver_cases[] = {
    {"jacobi, dense",
     qi_first_input,
     {QN_F32},
     QI_VECTOR,
     211,
     2e-3,
     by_jacobi,
     .forms = QI_INPUT_DENSE},
    {"cg", qi_first_input, {QN_F32, QN_F64}, QI_VECTOR, 211, 2e-3, by_cg},
    /* Long vectors, whose sums span many groups. */
    {"cg",
     qi_first_input,
     {QN_F32},
     QI_VECTOR,
     QI_LONG,
     2e-2,
     by_cg,
     .forms = QI_INPUT_DENSE,
     .large = true},
    {"cg, dense",
     qi_first_input,
     {QN_F32},
     QI_VECTOR,
     211,
     2e-3,
     by_dense_cg,
     .forms = QI_INPUT_DENSE},
    {"cg with multigrid",
     qi_first_input,
     {QN_F32},
     QI_VECTOR,
     211,
     2e-3,
     with_multigrid,
     .forms = QI_INPUT_DENSE},
    {"cg with ic",
     qi_first_input,
     {QN_F32},
     QI_VECTOR,
     211,
     2e-3,
     with_incomplete_cholesky,
     .forms = QI_INPUT_DENSE},
    {"bicgstab",
     qi_first_input,
     {QN_F32},
     QI_VECTOR,
     211,
     2e-3,
     by_bicgstab,
     .forms = QI_INPUT_DENSE},
    {"gmres", qi_first_input, {QN_F32}, QI_VECTOR, 211, 2e-3, by_gmres, .forms = QI_INPUT_DENSE},
    {"lsqr, damped",
     qi_first_input,
     {QN_F32},
     QI_VECTOR,
     211,
     2e-3,
     by_lsqr,
     .forms = QI_INPUT_DENSE},
    {NULL},
};
