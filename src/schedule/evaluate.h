/* Computes pending nodes: finds or plans their schedule, and replays it. Nodes are borrowed. */
#ifndef QI_SCHEDULE_EVALUATE_H
#define QI_SCHEDULE_EVALUATE_H

#include "runtime/context.h"
#include "transform/capture.h"

static inline qi_buffer *qi_buffer_of(const qi_node *data)
{
    return (qi_buffer *)data->data;
}

/* Turns each node into data, sharing kernels where it can. Scalars stay as they are. */
bool qi_evaluate(qn_context *ctx, qi_node *const *nodes, size_t count);
bool qi_evaluate_targets(qn_context *ctx, const qi_targets *roots);
/* The same for a caller that needs no buffer, so that a node may stay sharded. */
bool qi_evaluate_parts(qn_context *ctx, qi_node *const *nodes, size_t count);

/* How this layer hands over targets of which some are global. See shard/lower.h. */
typedef struct qi_global_evaluator {
    bool (*evaluate)(qn_context *ctx, const qi_targets *roots);
} qi_global_evaluator;

/* Raises "this is not distributed<how>; ...". */
void qi_refuse_sharded(qn_context *ctx, const char *how);

/* Where the context has a mailbox, computes a pending node of one element there, and leaves it a
 * scalar. Otherwise it does nothing. */
bool qi_evaluate_for_host(qn_context *ctx, qi_node *node);

/* Computes `value` into a buffer that it does not read. The layout has the value's shape. */
bool qi_evaluate_into(qn_context *ctx, qi_node *value, qi_buffer *buffer, const qi_layout *layout);

/* A reference to a buffer with the node's elements in row order, for reading only. They start at
 * element *offset, or at 0 if `offset` is NULL, which may cost a copy. */
qi_buffer *qi_computed(qn_context *ctx, qi_node *node, int64_t *offset);

/* qi_node_add_cause, raising the error. */
bool qi_add_cause(qn_context *ctx, qi_node **causes, qi_node *node);
/* Call it when a node's elements are read outside the graph. See array/history.h. */
bool qi_note_escape(qn_context *ctx, qi_node *node);

/* Whether a schedule is being planned or replayed, so that the graph is in use. */
bool qi_is_evaluating(qn_context *ctx);
/* Forgets the recent schedules, and so lets go of the tables that they hold. */
void qi_forget_schedules(qn_context *ctx);

#endif
