/* Turns a formula's last value into the arrays that its caller gets. */
#ifndef QI_FORMULA_RESULTS_H
#define QI_FORMULA_RESULTS_H

#include "formula/value.h"

#include <quern/intercept.h>

/* Sets results[0] to the value as one array, or a result for each member of a tuple, and gives
 * their number: 0 after an error. Each has a handle of its own in the present scope. */
size_t qi_formula_results(qn_context *ctx, const qn_formula_options *options, const qi_value *value,
                          qn_array *results, size_t room);

#endif
