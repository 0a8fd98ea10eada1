/* Graph nodes that draw from a generator, each element at its own position. */
#ifndef QI_RANDOM_DRAW_H
#define QI_RANDOM_DRAW_H

#include "array/array.h"

#include <quern/random.h>

/* The last word of the counter keeps distributions apart. One that needs more words than one for
 * an element counts up from its purpose. These values fix the results, so they never change. */
typedef enum qi_purpose {
    QI_FOR_UNIFORM = 0,
    QI_FOR_NORMAL = 1 << 24,
    QI_FOR_INTEGERS = 2 << 24,
    QI_FOR_PERMUTATION = 3 << 24,
    QI_FOR_EXPONENTIAL = 4 << 24,
    QI_FOR_GAMMA = 5 << 24,
    QI_FOR_POISSON = 6 << 24,
    QI_FOR_BINOMIAL = 7 << 24
} qi_purpose;

/* What one call draws. */
typedef struct qi_draw {
    qn_context *ctx;
    qn_shape shape;
    qn_seed seed;
    qi_purpose purpose;
} qi_draw;

/* Refuses a bad shape, type or generator. */
bool qi_draw_check(const qi_draw *draw, qn_dtype dtype);

/* Each element's word `number`, as uint32. */
qn_array qi_draw_words(const qi_draw *draw, int number);
/* Words 0 and 1 as the high and low halves of a uint64. */
qn_array qi_draw_wide_words(const qi_draw *draw);
/* Unbiased integers below `range`, which is not 0: uint32 up to 2^32, and uint64 past it. */
qn_array qi_draw_below(const qi_draw *draw, uint64_t range);

/* The floats that words stand for. `low` is for float64 alone. */
qn_array qi_uniform_of(qn_dtype dtype, qn_array high, qn_array low);
qn_array qi_normal_of(qn_dtype dtype, qn_array high, qn_array low);
qn_array qi_exponential_of(qn_dtype dtype, qn_array high, qn_array low);

#endif
