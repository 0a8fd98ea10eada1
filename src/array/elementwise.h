/* Applies a row of an operation table to array handles. */
#ifndef QI_ARRAY_ELEMENTWISE_H
#define QI_ARRAY_ELEMENTWISE_H

#include "array/array.h"

#include <quern/elementwise.h>

/* `operation` is the name for messages. The row may be a module's own. */
qn_array qi_elementwise(const char *operation, const qi_op *op, const qn_array *operands);
qn_array qi_unary(const char *operation, qi_op_id id, qn_array a);
qn_array qi_binary(const char *operation, qi_op_id id, qn_array a, qn_array b);

/* `a` itself if it has this type, where qn_astype would make a copy. */
static inline qn_array qi_converted(qn_array a, qn_dtype dtype)
{
    return qn_dtype_of(a) == dtype ? a : qn_astype(a, dtype);
}

/* The squared magnitude, as a real number. */
qn_array qi_abs_squared(qn_array a);

/* One side of qn_clip. A weak bound beyond what the array's integer type holds, on the side that it
 * limits, is none. */
qn_array qi_bounded(qn_array a, qn_array bound, bool upper);

#endif
