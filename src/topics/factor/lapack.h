/* The factorisations of stacks by the system's LAPACK. They wait for the device, and raise what
 * they find at once. The matrices must be finite, and no length is 0. */
#ifndef QI_FACTOR_LAPACK_H
#define QI_FACTOR_LAPACK_H

#include "topics/factor/stack.h"

/* Loads it at the first call. */
bool qi_has_lapack(void);

void qi_lapack_lu(qn_array a, qn_array *lu, qn_array *pivots);
/* Also gives the factors. A singular matrix is no error here, and leaves its `b` as it was. */
qn_array qi_lapack_solve(qn_array a, qn_array b, qn_array *lu);
qn_array qi_lapack_solve_triangle(qn_array a, qn_array b, uint32_t flags);
qn_array qi_lapack_cholesky(qn_array a);
/* As qi_householder_packed and qi_householder_qr. */
qn_array qi_lapack_packed_qr(qn_array a, qn_array *taus);
void qi_lapack_qr(qn_array a, int64_t q_columns, qn_array *q, qn_array *r);

/* The values come first in `results`, and then any vectors: u and vh, or the eigenvectors. */
void qi_lapack_svd(qn_array a, uint32_t flags, bool has_vectors, qn_array *results);
void qi_lapack_eigh(qn_array a, bool has_vectors, qn_array *results);
void qi_lapack_eig(qn_array a, bool has_vectors, qn_array *results);

#endif
