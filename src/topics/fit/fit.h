/* What covariances and fits share. */
#ifndef QI_FIT_FIT_H
#define QI_FIT_FIT_H

#include "topics/factor/stack.h"

#include <quern/fit.h>

/* `a` in the device's widest float, or its complex type. */
static inline qn_array qi_widened(qn_array a)
{
    return qn_astype(a, qi_fit(a.context, qi_is_complex(qn_dtype_of(a)) ? QN_C128 : QN_F64));
}

/* The same for weights, which are refused unless they are `count` real numbers. */
qn_array qi_read_weights(qn_context *ctx, qn_array weights, int64_t count);

#endif
