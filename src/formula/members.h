/* The attributes and methods of arrays in formulas. */
#ifndef QI_FORMULA_MEMBERS_H
#define QI_FORMULA_MEMBERS_H

#include "formula/value.h"

#include <quern/intercept.h>

/* object.name */
qi_value qi_attribute(qn_context *ctx, const qn_formula_options *options, qi_span name,
                      const qi_value *object);
/* The arguments of the function that a method stands for. The object is operands[0]. */
const qi_value *qi_method_arguments(qn_context *ctx, qi_span name, const qi_value *operands,
                                    int count);

#endif
