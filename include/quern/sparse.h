/* Sparse matrices: arrays of two axes that store only some entries, by rows (CSR).
 *
 * A sparse matrix is a qn_array. These functions take one, and any other raises an error:
 * - qn_matmul and qn_dot, with a dense vector or matrix on either side, or another sparse matrix;
 * - qn_transpose, qn_adjoint, qn_diagonal, qn_tril, qn_triu, qn_astype, qn_copy and qn_share;
 * - qn_slice, qn_take_axis and qn_gather, which give sparse rows or columns; qn_index, which gives
 *   a dense vector; and qn_gather with two arrays, which gives the elements at those places;
 * - qn_add, qn_subtract and qn_multiply with another sparse matrix;
 * - multiplication and division by a dense array that broadcasts to its shape, such as a vector;
 * - the functions that map 0 to 0, such as qn_abs and qn_sqrt, and qn_power with a weak exponent
 *   above 0;
 * - qn_sum and qn_mean, over any axes;
 * - printing, saving and the questions about shape and type.
 *
 * Elementwise work touches only the stored entries. A part is a copy, not a view, and choosing it
 * waits for the device. A sparse matrix cannot be written. Rows, columns and stored entries each
 * number at most QN_MAX_SPARSE. */
#ifndef QUERN_SPARSE_H
#define QUERN_SPARSE_H

#include <quern/types.h>

#define QN_MAX_SPARSE 2000000000

/* Builds a matrix whose entry k is values[k] at (rows[k], columns[k]), in any order. Duplicates are
 * added, and zeros are kept. The indices are vectors of any integer type, and each is checked. A
 * single value serves for all entries. This and the next two read their arrays on the host, so they
 * wait for the device. */
QN_API qn_array qn_sparse_from_coo(qn_shape shape, qn_array rows, qn_array columns,
                                   qn_array values);
/* Builds a matrix whose row i holds the entries from offsets[i] up to but not including
 * offsets[i + 1], in any order. Duplicates are added. The offsets and columns are checked. */
QN_API qn_array qn_sparse_from_csr(qn_shape shape, qn_array offsets, qn_array columns,
                                   qn_array values);
/* The entries of a dense matrix that are not zero. A sparse matrix passes through. A gradient
 * reaches the entries that are stored, and is 0 for the others. */
QN_API qn_array qn_tosparse(qn_array a);
/* The matrix with its zeros. A dense array passes through. */
QN_API qn_array qn_todense(qn_array a);

/* SciPy's diags: diagonals[k] lies offsets[k] places above the main diagonal. Each is a single
 * value, or a vector as long as its diagonal. With QN_SHAPE(), the matrix is the square that the
 * first one fits. Zeros are left out. */
QN_API qn_array qn_diags(const qn_array *diagonals, const int64_t *offsets, size_t count,
                         qn_shape shape);
/* The Kronecker product. It is sparse if either operand is, and otherwise NumPy's. */
QN_API qn_array qn_kron(qn_array a, qn_array b);
/* conj(a.T), of a sparse or a dense array. */
QN_API qn_array qn_adjoint(qn_array a);

/* Whether `a` is a sparse matrix; false after an error. */
QN_API bool qn_is_sparse(qn_array a);
/* The number of stored entries: SciPy's nnz. */
QN_API int64_t qn_sparse_count(qn_array a);
/* The three arrays of the CSR form, which SciPy calls indptr, indices and data. The first two are
 * int32. Nothing is copied until you write to one, which leaves the matrix as it was. Within a row
 * the columns ascend, and none repeats. */
QN_API qn_array qn_sparse_offsets(qn_array a);
QN_API qn_array qn_sparse_columns(qn_array a);
QN_API qn_array qn_sparse_values(qn_array a);
/* A matrix that shares the pattern of `a`, with other values of any type: a single one, or a vector
 * in the order of qn_sparse_values. Nothing passes through the host. */
QN_API qn_array qn_sparse_with_values(qn_array a, qn_array values);

/* SciPy's eye_array: like qn_eye, but the result is a sparse matrix. */
QN_API qn_array qn_eye_array(qn_context *ctx, qn_dtype dtype, int64_t rows, int64_t columns,
                             int64_t offset);

/* Every function of formulas has a C function of the same name. These are the ones for sparse
 * matrices, and each only calls the function beside it. qn_data is SciPy's a.data, and gives no
 * address: for that, see qn_map. */
QN_API qn_array qn_csr_array(qn_array a);                  /* qn_tosparse */
QN_API bool qn_issparse(qn_array a);                       /* qn_is_sparse */
QN_API int64_t qn_nnz(qn_array a);                         /* qn_sparse_count */
QN_API qn_array qn_data(qn_array a);                       /* qn_sparse_values */
QN_API qn_array qn_column_indices(qn_array a);             /* qn_sparse_columns */
QN_API qn_array qn_indptr(qn_array a);                     /* qn_sparse_offsets */
QN_API qn_array qn_with_data(qn_array a, qn_array values); /* qn_sparse_with_values */

#endif
