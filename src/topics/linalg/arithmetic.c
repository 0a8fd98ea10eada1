/* The few types in which hand-written kernels sum products. */
#include "topics/linalg/arithmetic.h"

qn_dtype qi_product_type(qn_dtype dtype)
{
    if (qi_is_inexact(dtype))
        return qi_computed_as(dtype);
    return qi_types[dtype].size < 4 ? QN_I32 : dtype;
}
