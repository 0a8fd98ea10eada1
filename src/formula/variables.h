/* The names that a formula takes gradients with respect to. They are found before it runs, since
 * history must be kept from the moment that they get their values. */
#ifndef QI_FORMULA_VARIABLES_H
#define QI_FORMULA_VARIABLES_H

#include "formula/value.h"

typedef struct qi_variables {
    const qi_syntax **items; /* names and parameters; the scope owns the list */
    size_t count;
} qi_variables;

void qi_find_variables(qn_context *ctx, const qi_parsed *parsed, qi_variables *variables);
/* `number` is that of an argument of the formula, from 1, or else 0. */
bool qi_is_variable(const qi_variables *variables, qi_span name, int64_t number);
/* The same value, watched. An argument that is watched already stays the array that it is, since
 * other arguments may follow from it. */
qi_value qi_as_variable(qi_value value, bool is_argument, bool writes);

#endif
