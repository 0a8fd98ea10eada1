/* Substitution on the device with a sparse triangular matrix that has ones on its diagonal.
 *
 * Rows are sorted into levels, each of which needs only the results of earlier ones (level
 * scheduling). A wide level is a launch of its own. A run of narrow ones is one launch of a single
 * group, with a barrier between them. A CPU takes all rows in their own order, on one thread. */
#ifndef QI_SOLVE_TRIANGLE_H
#define QI_SOLVE_TRIANGLE_H

#include "topics/solve/preconditioner.h"

typedef enum qi_triangle_side { QI_LOWER_TRIANGLE, QI_UPPER_TRIANGLE } qi_triangle_side;

typedef struct qi_triangle {
    int32_t level_count;
    int32_t *level_starts;                 /* among the sorted rows; one more ends the list */
    qi_buffer *starts;                     /* the same on the device */
    qi_buffer *order;                      /* the row at each sorted position */
    qi_buffer *offsets, *indices, *values; /* CSR, by sorted position */
    qi_text preamble;
} qi_triangle;

/* `entries` are those off the diagonal. Close the triangle whether or not this succeeds. */
bool qi_triangle_open(qn_context *ctx, qi_triangle *triangle, const qi_host_csr *entries,
                      qi_triangle_side side, qn_dtype dtype);
void qi_triangle_close(qi_triangle *triangle);

/* Queues the solution of T x = scale * b. `scale` may be NULL, and `b` may be `x`. */
void qi_triangle_solve(qn_context *ctx, const qi_triangle *triangle, const qi_buffer *scale,
                       const qi_buffer *b, const qi_buffer *x);

#endif
