/* Fuzzes what formulas call: every function's checks of shapes, types and axes. The context has no
 * memory to give, so that work which would compile a kernel is refused first. */
#include "support.h"

#include <quern/quern.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    qn_context *ctx = fuzz_context(1);
    qn_scope scope = qn_scope_begin(ctx);
    char *formula = as_string(data, size);
    qn_array a = qn_linspace(ctx, QN_F32, 0, 1, 4), m = qn_eye(ctx, QN_F32, 4, 4, 0),
             i = qn_arange_int(ctx, QN_I32, 0, 4, 1), z = qn_ones(ctx, QN_C64, QN_SHAPE(2, 3, 4)),
             e = qn_zeros(ctx, QN_U8, QN_SHAPE(0, 4));
    QN_EXPR(formula, a, m, i, z, e);
    free(formula);
    end_run(scope);
    return 0;
}
