/* Writes or adds values at computed positions of a buffer.
 *
 * These make handles, so call them inside qi_begin. */
#ifndef QI_INDEX_SCATTER_H
#define QI_INDEX_SCATTER_H

#include "array/array.h"

typedef struct qi_scatter {
    qi_buffer *target; /* which nothing pending reads */
    int64_t extent;    /* its elements, which have the values' type */
    qn_array places;   /* int32 or int64, which holds `extent`; a negative one is skipped */
    qn_array values;   /* in the shape of `places` */
} qi_scatter;

/* The last value at a position stays. */
bool qi_scatter_put(qn_context *ctx, qi_scatter work);
/* For types of at least 32 bits. */
bool qi_scatter_add(qn_context *ctx, qi_scatter work, bool repeatable);

#endif
