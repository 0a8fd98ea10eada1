/* NumPy 2's type promotion. */
#ifndef QI_GRAPH_PROMOTE_H
#define QI_GRAPH_PROMOTE_H

#include "graph/node.h"

/* np.promote_types. */
qn_dtype qi_promote(qn_dtype a, qn_dtype b);
/* np.result_type, in which weak scalars count only by their class. Borrows the nodes. */
qn_dtype qi_common_type(qi_node *const *nodes, int count);
/* The type in which sqrt and its kin take `dtype`: the smallest float that holds an integer. */
qn_dtype qi_float_for(qn_dtype dtype);
/* The type in which sum and its kin accumulate `dtype`: 64 bits for integers and bool. */
qn_dtype qi_sum_type(qn_dtype dtype);
/* The complex type whose parts hold the float type. */
qn_dtype qi_complex_for(qn_dtype dtype);
/* The type that an operation computes in, before the device's limits apply. */
qn_dtype qi_operand_type(const qi_op *op, qi_node *const *operands);
qn_dtype qi_result_type(const qi_op *op, qn_dtype operand_type);

#endif
