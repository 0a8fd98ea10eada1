/* Factorisations of dense matrices and what follows from them: NumPy's linalg.
 *
 * The matrices are the last two axes, and any axes before those are a batch. The work is done in
 * float32, float64, complex64 or complex128: float16 becomes float32, and integers the device's
 * widest float. A function with several results stores those whose pointers are not NULL. Computing
 * some results waits for the device: docs/factorisations.md says which.
 *
 * Shapes and types are checked at the call. A bad matrix raises QN_ERROR_LINALG, at the next read
 * or qn_finish at the latest. A matrix is bad if it holds NaN or infinity, if it is singular or
 * indefinite where it must not be, or if an iteration on it does not converge. The message names
 * the cause and the matrix's index in the batch. */
#ifndef QUERN_FACTOR_H
#define QUERN_FACTOR_H

#include <quern/types.h>

/* Each function says which of these flags it takes, without the prefix, and refuses the others. */
typedef enum qn_matrix_flags {
    QN_MATRIX_UPPER = 1,         /* the upper triangle, where otherwise it is the lower */
    QN_MATRIX_UNIT_DIAGONAL = 2, /* the diagonal is taken as ones, whatever it holds */
    QN_MATRIX_TRANSPOSE = 4,     /* solve with the transpose */
    QN_MATRIX_CONJUGATE = 8,     /* solve with the conjugate; with both, the adjoint */
    QN_MATRIX_FULL = 16          /* square unitary factors, where otherwise they are thin */
} qn_matrix_flags;

/* In every function that solves for x, `b` is one vector if it has one axis. Otherwise it holds
 * matrices whose columns are the right-hand sides, and the batches of `a` and `b` are broadcast. A
 * NaN in `b` is not an error, and passes into x. */

/* Solves a @ x = b by LU with partial pivoting, and gives x. A matrix counts as singular when a
 * pivot is no larger than the rounding error of the sum that made it. For sparse matrices and
 * iterative methods, see qn_solve. */
QN_API qn_array qn_linalg_solve(qn_array a, qn_array b);
/* The inverse of a square matrix. */
QN_API qn_array qn_inv(qn_array a);
/* Solves a @ x = b for a triangular `a`, whose other triangle is ignored. Takes the flags UPPER,
 * UNIT_DIAGONAL, TRANSPOSE and CONJUGATE. */
QN_API qn_array qn_solve_triangular(qn_array a, qn_array b, uint32_t flags);

/* The LU factors in SciPy's packed form, for qn_lu_solve. `lu` holds U on and above the diagonal,
 * and L below it; the diagonal of L is all ones, and is not stored. `pivots` is int32, and says
 * that step i swapped rows i and pivots[i]. `a` may be singular, and need not be square. */
QN_API qn_status qn_lu_factor(qn_array a, qn_array *lu, qn_array *pivots);
/* Solves a @ x = b, given the results of qn_lu_factor for a square `a`. Only a pivot of exactly 0
 * counts as singular. Takes the flags TRANSPOSE and CONJUGATE. */
QN_API qn_array qn_lu_solve(qn_array lu, qn_array pivots, qn_array b, uint32_t flags);
/* The LU factors as three matrices, with a = p @ l @ u, where p is a permutation. */
QN_API qn_status qn_lu(qn_array a, qn_array *p, qn_array *l, qn_array *u);

/* The lower triangular L with L @ adjoint(L) = a, for a Hermitian, positive definite `a`, of which
 * only the lower triangle is used. With the flag UPPER, it uses the upper triangle and gives
 * adjoint(L). */
QN_API qn_array qn_cholesky(qn_array a, uint32_t flags);
/* Solves a @ x = b, given the result of qn_cholesky for `a`. Pass UPPER if you passed it there. */
QN_API qn_array qn_cholesky_solve(qn_array factor, qn_array b, uint32_t flags);
/* SciPy's names for qn_cholesky and qn_cholesky_solve. The default is still the lower factor, where
 * SciPy's is the upper one. */
QN_API qn_array qn_cho_factor(qn_array a, uint32_t flags);
QN_API qn_array qn_cho_solve(qn_array factor, qn_array b, uint32_t flags);

/* The determinant. qn_slogdet gives its sign and the logarithm of its magnitude instead. For a
 * singular matrix these are 0, 0 and -infinity. */
QN_API qn_array qn_det(qn_array a);
QN_API qn_status qn_slogdet(qn_array a, qn_array *sign, qn_array *log_magnitude);
/* The product of `power` copies of a square matrix, or of its inverse if `power` is negative.
 * Integers stay integers unless the power is negative. */
QN_API qn_array qn_matrix_power(qn_array a, int64_t power);

/* Factorises a = q @ r, with orthonormal columns in q and an upper triangular r whose diagonal is
 * real. Takes the flag FULL. Passing NULL for `q` saves about half of the work. */
QN_API qn_status qn_qr(qn_array a, uint32_t flags, qn_array *q, qn_array *r);
/* The same factors in LAPACK's packed form, as NumPy's mode 'raw' gives them. `h` has the shape of
 * the transpose of `a`. Its own transpose holds r on and above the diagonal, and below it the
 * vectors v, whose element on the diagonal is 1 and is not stored. q is the product of the
 * reflections I - tau[j] * v @ adjoint(v), one for each column j. There is no gradient. */
QN_API qn_status qn_qr_raw(qn_array a, qn_array *h, qn_array *tau);
/* Factorises a = u @ diag(s) @ vh, with the singular values s real and descending. Takes the flag
 * FULL: the factors are thin without it, unlike NumPy's. qn_svdvals gives only s. */
QN_API qn_status qn_svd(qn_array a, uint32_t flags, qn_array *u, qn_array *s, qn_array *vh);
QN_API qn_array qn_svdvals(qn_array a);

/* The eigenvalues of a Hermitian matrix, which are real and ascending, and its orthonormal
 * eigenvectors as columns. Only the lower triangle is used, or the upper with the flag UPPER.
 * qn_eigvalsh gives only the eigenvalues. */
QN_API qn_status qn_eigh(qn_array a, uint32_t flags, qn_array *values, qn_array *vectors);
QN_API qn_array qn_eigvalsh(qn_array a, uint32_t flags);
/* The eigenvalues of any square matrix, in no set order, and eigenvectors of length 1 as columns.
 * Both are always complex. These two need LAPACK. */
QN_API qn_status qn_eig(qn_array a, qn_array *values, qn_array *vectors);
QN_API qn_array qn_eigvals(qn_array a);

/* In the next three, singular values up to `rtol` times the largest count as 0. A negative `rtol`
 * means the type's epsilon times the longer side of the matrix. */

/* Least squares: finds the shortest x that minimises norm(b - a @ x), for `a` of any shape and
 * rank. `residuals` gets that norm squared for each right-hand side. `rank` and `singular_values`
 * are those of `a`. */
QN_API qn_status qn_lstsq(qn_array a, qn_array b, double rtol, qn_array *x, qn_array *residuals,
                          qn_array *rank, qn_array *singular_values);
/* The Moore-Penrose pseudoinverse. */
QN_API qn_array qn_pinv(qn_array a, double rtol);
QN_API qn_array qn_matrix_rank(qn_array a, double rtol);
/* Like qn_pinv and qn_matrix_rank, with a tolerance for each matrix: `rtols` is broadcast to the
 * shape of the batch. A negative one has no special meaning here. */
QN_API qn_array qn_pinv_each(qn_array a, qn_array rtols);
QN_API qn_array qn_matrix_rank_each(qn_array a, qn_array rtols);

/* NumPy's orders of a matrix norm. */
typedef enum qn_norm_order {
    QN_NORM_2 = 0,         /* the largest singular value */
    QN_NORM_FROBENIUS = 1, /* the root of the sum of squares */
    QN_NORM_NUCLEAR = 2,   /* the sum of the singular values */
    QN_NORM_1 = 3,         /* the largest sum of magnitudes down a column */
    QN_NORM_INF = 4,       /* the largest sum of magnitudes along a row */
    QN_NORM_MINUS_2 = 5,   /* these three have the smallest in place of the largest */
    QN_NORM_MINUS_1 = 6,
    QN_NORM_MINUS_INF = 7
} qn_norm_order;

QN_API qn_array qn_matrix_norm(qn_array a, qn_norm_order order);
/* The condition number: the norm of `a` times that of its inverse, or infinity for a singular
 * matrix. `a` must be square, except for QN_NORM_2 and QN_NORM_MINUS_2. */
QN_API qn_array qn_cond(qn_array a, qn_norm_order order);

#endif
