/* The host's part of smoothed-aggregation multigrid (Vanek, Mandel and Brezina): from one level's
 * matrix to the next. */
#ifndef QI_SOLVE_COARSEN_H
#define QI_SOLVE_COARSEN_H

#include "topics/solve/preconditioner.h"

typedef struct qi_host_level {
    qi_host_csr a;
    /* A vector that `a` makes nearly zero, and that the next level must be able to represent. */
    double complex *near_null;
    /* For each row, the size that its diagonal entry would have if no terms had cancelled in it.
     * An entry far below that is rounding error, as in the null space of a singular matrix. */
    double *uncancelled;
    /* 1 / sqrt|diagonal|, or 0 where the diagonal is rounding error. */
    double *scale;
    /* The inverse of the l1-Jacobi diagonal D, for which no eigenvalue of A / D is above 1. */
    double complex *inverse;
    double noise; /* the share of `uncancelled` that counts as rounding error */
} qi_host_level;

/* Free a level whether or not the function that made it succeeded. `near_null` may be empty. */
bool qi_finest_level(qn_context *ctx, qn_array a, qn_array near_null, qi_host_level *level);
/* Makes the next level, and the matrices that carry vectors up from it and down to it. It has no
 * rows if smoothing alone solves this one. Free all three. */
bool qi_coarsen(qn_context *ctx, const qi_host_level *fine, qi_host_csr *prolongation,
                qi_host_csr *restriction, qi_host_level *coarse);
void qi_host_level_free(qi_host_level *level);

/* aggregate.c */

/* The diagonal and the strong connections of each row. */
bool qi_strong_part(qn_context *ctx, const qi_host_level *level, qi_host_csr *strong);
/* Gives each row the number of its aggregate, or -1 if it needs none, and counts the aggregates. */
int32_t qi_aggregate(const qi_host_level *level, const qi_host_csr *strong, int32_t *aggregates);

/* coarsest.c */

/* The inverse of a small level's matrix with every entry stored, or if that is singular, a
 * generalised inverse. */
bool qi_invert_level(qn_context *ctx, const qi_host_level *level, qi_host_csr *inverse);

#endif
