/* Warnings about calls that are valid, but probably not what was meant. */
#ifndef QI_FORMULA_ADVICE_H
#define QI_FORMULA_ADVICE_H

#include "formula/value.h"

#include <quern/intercept.h>

/* Passes any warning about the call to options->notice, if that is set. */
void qi_advise_on_call(const qn_formula_options *options, qi_span name, const qi_value *arguments,
                       int count);

#endif
