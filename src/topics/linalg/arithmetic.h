/* The few types in which hand-written kernels sum products. */
#ifndef QI_LINALG_ARITHMETIC_H
#define QI_LINALG_ARITHMETIC_H

#include "base/dtype.h"

/* The type whose sums of products, converted to `dtype`, are those of `dtype`: float32 for float16,
 * and a 32-bit integer for bool and the narrow ones. */
qn_dtype qi_product_type(qn_dtype dtype);

#endif
