/* Solves that factorise the matrix, for which every rank gathers all of it. */
#ifndef QC_SOLVE_GATHERED_H
#define QC_SOLVE_GATHERED_H

#include "move.h"

/* In elements of the dense matrix: QN_METHOD_AUTO gathers it at once, or as a last resort. */
enum { QC_SMALL_MATRIX = 1 << 22, QC_LARGEST_FALLBACK = 1 << 26 };

/* Collective. Whether the matrix has at most this many elements, and every rank's device has room
 * to factorise it in this type. */
bool qc_can_gather(qn_cluster *cluster, qn_shape shape, qn_dtype dtype, int64_t most_elements);

/* Collective. Replaces the result's numbers and the whole `x` with those of rank 0, since unlike
 * devices round differently. */
qn_array qc_take_first_solution(qn_cluster *cluster, qn_array x, qn_solve_result *result);

#endif
