/* Device functions that are written once for all types, and copied into kernels on demand.
 *
 * A library is a .cl text of functions that start with `static` and end with `}` in the first
 * column. In it, and in the forms of operations, these words stand for the type in use:
 *   T  T2  U      the real type (a complex type's component), its pair, its unsigned twin
 *   name_T        the function `name` for that type
 *   K(0.5)        a literal of that type
 *   T_BITS  T_LN2  T_PI  T_MAX  T_MIN  T_EPSILON  T_LOG_MAX
 * A function that takes whole vectors, which may have one lane, also has these:
 *   V  V_LANES    the vector of T, and its length, which `#if` can test
 *   name_V        the function `name` for that vector
 *   word_N        the word with that length after it: uint_N is uint4, or uint for one lane */
#ifndef QI_CODEGEN_LIBRARY_H
#define QI_CODEGEN_LIBRARY_H

#include "base/dtype.h"
#include "base/text.h"

/* Appends `length` bytes of `code` to `out` with the words replaced. Each function that it calls,
 * from `library` (which may be NULL) or the built-in ones, is added to `functions` once. */
void qi_specialise(qi_text *out, qi_text *functions, const char *code, size_t length,
                   qn_dtype dtype, int width, const char *library);

/* The unsigned type of the same size. */
static inline qn_dtype qi_unsigned_twin(qn_dtype dtype)
{
    return qi_dtype_find('u', qi_types[qi_computed_as(qi_types[dtype].component)].size);
}

/* V_PAIRED: the swizzle that makes pairs of a V2, whose halves are `width` real and as many
 * imaginary parts. NULL for vectors so narrow that they gain nothing from it. */
const char *qi_pairing(int width);

#endif
