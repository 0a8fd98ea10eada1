/* Jacobi's methods on the device, for stacks of square matrices whose largest magnitudes are near 1
 * or less. Past QI_WHOLE_SIDE they read back after each sweep. NULL leaves the vectors out. */
#ifndef QI_FACTOR_JACOBI_H
#define QI_FACTOR_JACOBI_H

#include "topics/factor/factor.h"

/* The eigenvalues of Hermitian matrices, ascending, and their eigenvectors as columns. */
qn_array qi_jacobi_eigh(qn_array a, qn_array *vectors);

/* Finds a unitary `rotation` such that `rows` = rotation @ a has orthogonal rows, and gives their
 * lengths, descending. Rows that are negligible beside the longest may point anywhere. */
qn_array qi_jacobi_rows(qn_array a, qn_array *rows, qn_array *rotation);

#endif
