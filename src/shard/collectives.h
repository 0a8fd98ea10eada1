/* The two ways in which ranks talk. Each runs at the call, or is recorded there, so its place among
 * the others is the same on every rank, whatever else a rank has to compute.
 *
 * These make handles, so call them inside a scope. */
#ifndef QI_SHARD_COLLECTIVES_H
#define QI_SHARD_COLLECTIVES_H

#include "shard/split.h"

enum { QI_MOST_PARTIALS = 16 };

/* A rank's share of a reduction, which is not empty. */
typedef struct qi_partial {
    qn_array values;
    const qi_reducer *reducer; /* one that gives no place */
    bool is_absent;            /* this rank has none, and `values` gives only the shape and type */
} qi_partial;

/* Replaces the values of up to QI_MOST_PARTIALS by their combination over all ranks. */
void qi_allreduce(qn_context *ctx, qi_partial *partials, int count);
/* The same for one, with a qi_reducer_id. */
qn_array qi_allreduced(qn_array values, qi_reducer_id reducer, bool is_absent);

/* A message, counted in elements of what is sent or of what is received. */
typedef struct qi_transfer {
    int32_t rank, is_outgoing;
    int64_t offset, size;
} qi_transfer;

/* Sends parts of `sent`, and gives a vector of what arrives. */
qn_array qi_exchange(qn_array sent, uint64_t tag, const qi_transfer *transfers, int count);

#endif
