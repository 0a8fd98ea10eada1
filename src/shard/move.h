/* Gives each rank the part of an array that it wants. Every rank calls these alike, and they send
 * nothing if all have their parts already.
 *
 * These make handles, so call them inside a scope. */
#ifndef QI_SHARD_MOVE_H
#define QI_SHARD_MOVE_H

#include "shard/split.h"

/* An array as one rank has it: a qi_shards with a handle. */
typedef struct qi_sharded {
    qn_array local;
    const qi_split *split; /* NULL if `local` is the whole */
    bool is_generated;
    uint32_t repeats;
} qi_sharded;

/* The shape of the whole. */
qn_shape qi_whole_shape(const qi_sharded *a);

/* This rank's range along the axis of `wanted`. Only along the split axis may a range reach round
 * the ends. */
qn_array qi_part_for(const qi_sharded *a, const qi_split *wanted);
/* All of it, on every rank. */
qn_array qi_whole(const qi_sharded *a);

static inline qi_sharded qi_resplit(const qi_sharded *a, const qi_split *split)
{
    return (qi_sharded){qi_part_for(a, split), split};
}

/* A range of a borrowed node that every rank has. Pending work is built again for that range alone,
 * so that no schedule can decide to store the whole of a step of it. */
qi_node *qi_restricted(qn_context *ctx, qi_node *whole, int axis, qi_range range);

#endif
