/* Writes or adds values at computed positions of an array.
 *
 * These make handles, so call them inside qi_begin. */
#ifndef QI_INDEX_SCATTER_H
#define QI_INDEX_SCATTER_H

#include "topics/common/kernels.h"

typedef enum qi_scatter_operator {
    QI_SCATTER_PUT,           /* the last value at a position stays */
    QI_SCATTER_ADD,           /* for types of at least 32 bits */
    QI_SCATTER_ADD_REPEATABLY /* the same, with the same bits each time */
} qi_scatter_operator;

/* The parameters of qi_scatter_primitive, whose result is its first input with values at some
 * positions in row order. The second input holds those as int32 or int64, where a negative one is
 * skipped, and the third the values, in the same shape. Real values for a complex array go to its
 * parts, of which each element has two positions. */
typedef struct qi_scatter_parameters {
    int32_t op; /* a qi_scatter_operator */
} qi_scatter_parameters;

extern const qi_primitive qi_scatter_primitive;

/* Applies the primitive. It works in place if nothing else needs `base`. */
qn_array qi_scattered(qn_array base, qn_array places, qn_array values, qi_scatter_operator op);
/* Does the same to the whole storage of `target` now, in the buffer that it has. */
bool qi_scatter_into(qn_array target, qn_array places, qn_array values, qi_scatter_operator op);

/* Whether each of the sorted places differs from its neighbour one `step` on. */
qn_array qi_is_run_edge(qn_array sorted, int step);

/* The sharding rule; see sharding.c. */
void qi_scatter_shard(qn_context *ctx, struct qi_shard_call *call);

/* Gradient rules; see gradient.c. */
void qi_scatter_vjp(qn_context *ctx, const qi_vjp *call);

#endif
