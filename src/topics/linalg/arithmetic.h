/* The few types in which hand-written kernels sum products, and the text that sets them up. */
#ifndef QI_LINALG_ARITHMETIC_H
#define QI_LINALG_ARITHMETIC_H

#include "base/dtype.h"
#include "base/text.h"

/* The type whose sums of products, converted to `dtype`, are those of `dtype`: float32 for float16,
 * and a 32-bit integer for bool and the narrow ones. */
qn_dtype qi_product_type(qn_dtype dtype);

/* Allows multiply-adds, and defines for such a type:
 *   real, PARTS        an element is PARTS reals; integers are unsigned, so that they wrap
 *   element            real, or a pair of them
 *   vector, LANES      LANES reals, which is a power of two up to 16
 *   LOAD(at), STORE(value, at)   move a vector at the address of any real
 *   index_t            long if `wide`, and otherwise int */
void qi_write_arithmetic(qi_text *text, qn_dtype dtype, int lanes, bool wide);

/* Whether places in a buffer of this many bytes, with room to overshoot, need more than an int. */
static inline bool qi_needs_wide(size_t bytes)
{
    return bytes / sizeof(float) > INT32_MAX / 2;
}

#endif
