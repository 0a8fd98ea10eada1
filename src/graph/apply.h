/* Applies an operation of the table to nodes, by NumPy's rules for shapes and types. */
#ifndef QI_GRAPH_APPLY_H
#define QI_GRAPH_APPLY_H

#include "base/fault.h"
#include "graph/node.h"

/* Borrows the operands. `features` are the device's qn_device_features. NULL sets the error. */
qi_node *qi_apply(const qi_op *op, qi_node *const *operands, uint32_t features, qi_error *error);

/* `value`, with the fault reported wherever the bool `holds` is false. The two have one shape, and
 * both references are taken over. */
qi_node *qi_node_checked(qi_node *value, qi_node *holds, qi_fault fault);

/* An array of bools that are true at `count` indices along an axis, from `first` on. */
qi_node *qi_node_within(const qn_shape *shape, int axis, int64_t first, int64_t count);

#endif
