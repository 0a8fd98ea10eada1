/* Factorisations of dense matrices and what follows from them: NumPy's linalg.
 *
 * The matrices are the last two axes, and any axes before those are a batch. The work is done in
 * float32, float64, complex64 or complex128: float16 becomes float32, and integers the device's
 * widest float. A function with several results stores those whose pointers are not NULL.
 *
 * Shapes and types are checked at the call. A matrix that holds NaN or infinity, that is singular
 * or indefinite where it must not be, or whose iteration does not converge is a QN_ERROR_LINALG by
 * the next read or qn_finish. The message names the cause and the matrix's place in the batch. */
#ifndef QUERN_FACTOR_H
#define QUERN_FACTOR_H

#include <quern/types.h>

/* Each function says which of these it takes, and refuses the others. */
typedef enum qn_matrix_flags {
    QN_MATRIX_UPPER = 1,         /* the upper triangle, where otherwise it is the lower */
    QN_MATRIX_UNIT_DIAGONAL = 2, /* the diagonal is taken as ones, whatever it holds */
    QN_MATRIX_TRANSPOSE = 4,     /* solve with the transpose */
    QN_MATRIX_CONJUGATE = 8,     /* solve with the conjugate; with both, the adjoint */
    QN_MATRIX_FULL = 16          /* square unitary factors, where otherwise they are thin */
} qn_matrix_flags;

/* In all the solves, `b` is one vector if it has one axis, and otherwise matrices whose columns are
 * the right-hand sides. The batches of the two are broadcast. NaN in `b` goes through to x. */

/* x with a @ x = b, by LU with partial pivoting. A matrix counts as singular when a pivot is no
 * larger than the rounding error of the sum that made it. For iterative methods, see qn_solve. */
QN_API qn_array qn_linalg_solve(qn_array a, qn_array b);
QN_API qn_array qn_inv(qn_array a);
/* Uses one triangle of `a`. Takes UPPER, UNIT_DIAGONAL, TRANSPOSE and CONJUGATE. */
QN_API qn_array qn_solve_triangular(qn_array a, qn_array b, uint32_t flags);

/* LU factors to keep, as SciPy has them: `lu` holds U, and below the diagonal L without its ones.
 * Step i swapped rows i and pivots[i], which is an int32. `a` may be singular, and of any shape. */
QN_API qn_status qn_lu_factor(qn_array a, qn_array *lu, qn_array *pivots);
/* x with a @ x = b from the factors of a square `a`. Only a pivot of exactly 0 is an error. Takes
 * TRANSPOSE and CONJUGATE. */
QN_API qn_array qn_lu_solve(qn_array lu, qn_array pivots, qn_array b, uint32_t flags);
/* The same factors as matrices, with a = p @ l @ u. */
QN_API qn_status qn_lu(qn_array a, qn_array *p, qn_array *l, qn_array *u);

/* The lower triangular L with L @ adjoint(L) = a, from the lower triangle of a Hermitian, positive
 * definite `a`. With UPPER, the adjoint of L from the upper triangle. */
QN_API qn_array qn_cholesky(qn_array a, uint32_t flags);
/* x with a @ x = b from the Cholesky factor of `a`. Takes UPPER. */
QN_API qn_array qn_cholesky_solve(qn_array factor, qn_array b, uint32_t flags);
/* The same two under SciPy's names. Unlike SciPy's, they take the lower factor by default. */
QN_API qn_array qn_cho_factor(qn_array a, uint32_t flags);
QN_API qn_array qn_cho_solve(qn_array factor, qn_array b, uint32_t flags);

/* A singular matrix has the determinant 0, the sign 0 and the logarithm -infinity. */
QN_API qn_array qn_det(qn_array a);
QN_API qn_status qn_slogdet(qn_array a, qn_array *sign, qn_array *log_magnitude);
/* A negative power inverts. For others, integers stay integers. */
QN_API qn_array qn_matrix_power(qn_array a, int64_t power);

/* a = q @ r, with orthonormal columns in q and an upper triangular r whose diagonal is real. Takes
 * FULL. Leaving out `q` saves half of the work. */
QN_API qn_status qn_qr(qn_array a, uint32_t flags, qn_array *q, qn_array *r);
/* a = u @ diag(s) @ vh, with s real and descending. Takes FULL. */
QN_API qn_status qn_svd(qn_array a, uint32_t flags, qn_array *u, qn_array *s, qn_array *vh);
QN_API qn_array qn_svdvals(qn_array a);

/* The real eigenvalues, ascending, of the Hermitian matrix in one triangle of `a`, and orthonormal
 * eigenvectors as columns. Takes UPPER. */
QN_API qn_status qn_eigh(qn_array a, uint32_t flags, qn_array *values, qn_array *vectors);
QN_API qn_array qn_eigvalsh(qn_array a, uint32_t flags);
/* The eigenvalues of any square matrix, in no set order, and eigenvectors of length 1 as columns.
 * Both are always complex. These two need LAPACK. */
QN_API qn_status qn_eig(qn_array a, qn_array *values, qn_array *vectors);
QN_API qn_array qn_eigvals(qn_array a);

/* In the next three, singular values up to `rtol` times the largest count as 0. A negative `rtol`
 * means the type's epsilon times the longer side of the matrix. */

/* The shortest x with the least norm(b - a @ x), for `a` of any shape and rank. `residuals` is that
 * norm squared, for each right-hand side. */
QN_API qn_status qn_lstsq(qn_array a, qn_array b, double rtol, qn_array *x, qn_array *residuals,
                          qn_array *rank, qn_array *singular_values);
/* The Moore-Penrose pseudoinverse. */
QN_API qn_array qn_pinv(qn_array a, double rtol);
QN_API qn_array qn_matrix_rank(qn_array a, double rtol);

/* NumPy's orders of a matrix norm. */
typedef enum qn_matrix_order {
    QN_NORM_2 = 0,         /* the largest singular value */
    QN_NORM_FROBENIUS = 1, /* the root of the sum of squares */
    QN_NORM_NUCLEAR = 2,   /* the sum of the singular values */
    QN_NORM_1 = 3,         /* the largest sum of magnitudes down a column */
    QN_NORM_INF = 4,       /* the same along a row */
    QN_NORM_MINUS_2 = 5,   /* these three have the smallest in place of the largest */
    QN_NORM_MINUS_1 = 6,
    QN_NORM_MINUS_INF = 7
} qn_matrix_order;

QN_API qn_array qn_matrix_norm(qn_array a, qn_matrix_order order);
/* The norm of `a` times that of its inverse; infinity for a singular matrix. The two orders of 2
 * take any shape. */
QN_API qn_array qn_cond(qn_array a, qn_matrix_order order);

#endif
