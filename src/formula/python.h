/* The parts of a formula that Python itself computes, and not NumPy. */
#ifndef QI_FORMULA_PYTHON_H
#define QI_FORMULA_PYTHON_H

#include "formula/value.h"

/* Each is false where Python would leave the work to NumPy, or refuse it. */

/* int, float or complex of one number, which gives a weak scalar. It may read from the device. */
bool qi_python_number(qn_context *ctx, qi_span name, const qi_value *operand, qi_value *result);

/* The binary operator called `name`, where it joins, repeats or compares lists or tuples. Adds the
 * items that it makes to `made`, which has a limit. */
bool qi_python_operator(qn_context *ctx, qi_span name, const qi_value *operands, int64_t *made,
                        qi_value *result);

/* The one element of an array as a weak scalar, which is read from the device. */
qn_array qi_python_item(qn_array a);

#endif
