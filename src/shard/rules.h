/* A sharding rule builds a rank's part of an operation from the parts of its inputs. Each kind of
 * node has one here, and a primitive has its own as `shard`.
 *
 * A rule runs in a scope of its own, and only if some input has a split or is generated. What it
 * sends must follow from shapes and splits alone, so that all ranks do the same. */
#ifndef QI_SHARD_RULES_H
#define QI_SHARD_RULES_H

#include "shard/move.h"

typedef struct qi_shard_call {
    const qi_node *node;
    const void *parameters;
    int input_count;
    const qi_sharded *inputs;
    qi_sharded *outputs; /* for the rule to set */
    /* The rule sets this if its one output is a partial result, of which the ranks' are combined
     * later, together with others. */
    const qi_reducer *reducer;
    bool is_absent; /* see qi_partial */
} qi_shard_call;

/* Applies the node to this rank's `locals`. Its results have that split, or none. */
void qi_apply_locally(qn_context *ctx, qi_shard_call *call, const qn_array *locals,
                      const qi_split *split);
/* The rule where there is no other: every rank computes the whole if all the inputs are whole, and
 * otherwise it raises "this is not distributed<how>". */
void qi_shard_nothing(qn_context *ctx, qi_shard_call *call, const char *how);

/* Of the inputs that have a split, the one that would cost most to move, or NULL. */
const qi_sharded *qi_heaviest(const qi_sharded *inputs, int count);

/* The rule of an operation that works along one axis, and leaves the others of its inputs and
 * results alike. */
void qi_shard_along_others(qn_context *ctx, qi_shard_call *call, int axis);
/* The rule of an operation that looks each element of its second input up in its first. */
void qi_shard_lookup(qn_context *ctx, qi_shard_call *call);

void qi_shard_elementwise(qn_context *ctx, qi_shard_call *call);
void qi_shard_view(qn_context *ctx, qi_shard_call *call);
void qi_shard_update(qn_context *ctx, qi_shard_call *call);
void qi_shard_shift(qn_context *ctx, qi_shard_call *call);
void qi_shard_join(qn_context *ctx, qi_shard_call *call);
void qi_shard_reduce(qn_context *ctx, qi_shard_call *call);

#endif
