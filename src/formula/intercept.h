/* Passes a formula's calls and subscripts through a caller's interceptor. */
#ifndef QI_FORMULA_INTERCEPT_H
#define QI_FORMULA_INTERCEPT_H

#include "formula/function.h"

#include <quern/intercept.h>

/* Like qi_call_named and qi_subscript, which is all they are without an interceptor. The first of
 * a subscript's operands is its target. */
qi_value qi_intercept_call(qn_context *ctx, const qn_formula_options *options, qi_span name,
                           const qi_value *operands, int count);
/* The same for a function of one operand. */
qi_value qi_intercept_unary(qn_context *ctx, const qn_formula_options *options,
                            const char *function, const qi_value *operand);
qi_value qi_intercept_subscript(qn_context *ctx, const qn_formula_options *options,
                                const qi_value *operands, int count);
/* The same for qi_assign_subscript, whose value is the last operand. */
void qi_intercept_write(qn_context *ctx, const qn_formula_options *options,
                        const qi_value *operands, int count);

/* Whether the function's row has is_generator. */
bool qi_calls_generator(const qn_call *call);

#endif
