/* Computes pending nodes: cuts the graph into kernels and runs them. Nodes are borrowed. */
#ifndef QI_ARRAY_SCHEDULE_H
#define QI_ARRAY_SCHEDULE_H

#include "codegen/plan.h"
#include "runtime/context.h"

/* Turns each node into data, sharing kernels where it can. Scalars stay as they are. */
bool qi_evaluate(qn_context *ctx, qi_node *const *nodes, size_t count);

/* Where the context has a mailbox, computes a pending node of one element there, and leaves it a
 * scalar. Otherwise it does nothing. */
bool qi_evaluate_for_host(qn_context *ctx, qi_node *node);

/* Computes `value` into a buffer that it does not read. The layout has the value's shape. */
bool qi_evaluate_into(qn_context *ctx, qi_node *value, qi_buffer *buffer, const qi_layout *layout);

/* A reference to a buffer with the node's elements in row order, for reading only. They start at
 * element *offset, or at 0 if `offset` is NULL, which may cost a copy. */
qi_buffer *qi_computed(qn_context *ctx, qi_node *node, int64_t *offset);

/* The depth of the work that is still pending below a node. */
int qi_depth(qn_context *ctx, qi_node *node);

enum { QI_MAX_READ = 8 };

/* The plan behind array/reader.h, valid until the next call here. steps[i] gives nodes[i]. */
const qi_plan *qi_plan_reader(qn_context *ctx, qi_node *const *nodes, int count, int width,
                              int spare_bytes, int *steps);

#endif
