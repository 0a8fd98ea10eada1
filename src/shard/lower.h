/* Sharding, as a transformation of the graph.
 *
 * A node is global if it follows from an array that is split over ranks. It has the shape of the
 * whole, so functions that are made of others, gradients and routines build it as they build any
 * node. Lowering turns it into a QI_NODE_SHARDED, which holds this rank's part as an ordinary lazy
 * node. Each operation does that by one rule: see shard/rules.h.
 *
 * Every rank must lower the same nodes in the same order. So nothing that depends on a rank's own
 * data or memory may compute a global node. */
#ifndef QI_SHARD_LOWER_H
#define QI_SHARD_LOWER_H

#include "shard/move.h"

/* Lowers those of the borrowed nodes that are global. Any may be NULL. */
bool qi_lower(qn_context *ctx, qi_node *const *nodes, size_t count);
/* The same, and then gives each that is generated a split. */
bool qi_lower_and_split(qn_context *ctx, qi_node *const *nodes, size_t count);
/* The function of a qi_global_evaluator. */
bool qi_evaluate_global(qn_context *ctx, const qi_targets *roots);

/* The functions below make handles, so call them inside a scope. */

/* Lowers any dense array. */
qi_sharded qi_lowered(qn_array a);
/* The reverse: a global array, unless every rank has all of it. It has no history. */
qn_array qi_global_of(const qi_sharded *a);
typedef enum qi_move { QI_TO_EVERY_RANK, QI_TO_SHARES, QI_TO_GENERATED } qi_move;

/* A lazy copy of a dense array with at least one axis: whole on every rank, with its rows split by
 * the ranks' shares, or, if it is whole, as one of which each rank takes the part that it needs. */
qn_array qi_moved(qn_array a, qi_move move);

/* `result`, through which a gradient for the watched `source` is refused. */
qn_array qi_without_gradient(qn_array result, qn_array source);

#endif
