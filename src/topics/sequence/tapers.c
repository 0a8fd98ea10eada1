/* The windows that taper a signal. */
#include "array/array.h"

#include <quern/elementwise.h>
#include <quern/formula.h>
#include <quern/sequence.h>

/* `formula` gives the window at x, which runs from -1 to 1. */
static qn_array window(qn_context *ctx, const char *operation, qn_dtype dtype, int64_t count,
                       const char *formula, double beta)
{
    static const char *const NAMES[] = {"x", "beta"};
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    const qn_shape shape = QN_SHAPE(qi_max(count, 0));
    if (!qi_check_new(ctx, &dtype, &shape) || count < 2)
        return qi_end(&call, qn_ones(ctx, dtype, shape));
    /* Whole numbers are divided, so that the two halves are mirror images to the bit. */
    qn_array x = qn_arange_int(ctx, qi_fit(ctx, QN_F64), 1 - count, count, 2);
    const qn_arg args[] = {qn_arg_array(qn_divide(x, qn_scalar_int(ctx, count - 1))),
                           qn_arg_real(beta)};
    return qi_end(&call, qn_astype(qn_formula(ctx, formula, NAMES, args, 2), dtype));
}

qn_array qn_hanning(qn_context *ctx, qn_dtype dtype, int64_t count)
{
    return window(ctx, __func__, dtype, count, "0.5 + 0.5 * cos(pi * x)", 0);
}

qn_array qn_hamming(qn_context *ctx, qn_dtype dtype, int64_t count)
{
    return window(ctx, __func__, dtype, count, "0.54 + 0.46 * cos(pi * x)", 0);
}

qn_array qn_blackman(qn_context *ctx, qn_dtype dtype, int64_t count)
{
    return window(ctx, __func__, dtype, count, "0.42 + 0.5 * cos(pi * x) + 0.08 * cos(2 * pi * x)",
                  0);
}

qn_array qn_bartlett(qn_context *ctx, qn_dtype dtype, int64_t count)
{
    return window(ctx, __func__, dtype, count, "1 - abs(x)", 0);
}

qn_array qn_kaiser(qn_context *ctx, qn_dtype dtype, int64_t count, double beta)
{
    return window(ctx, __func__, dtype, count,
                  "top = abs(beta); at = top * sqrt(maximum(1 - x * x, 0)); i0e(at) / i0e(top) * "
                  "exp(at - top)",
                  beta);
}
