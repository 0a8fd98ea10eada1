/* Formulas over global arrays: see QN_FORMULA_GLOBAL. */
#ifndef QI_FORMULA_GLOBAL_H
#define QI_FORMULA_GLOBAL_H

#include <quern/intercept.h>

/* Gives the options the interceptor that does this. */
void qi_make_global(qn_context *ctx, qn_formula_options *options);

/* Whether the caller has an interceptor, which must see every call and may keep handles. */
static inline bool qi_has_own_interceptor(const qn_formula_options *options)
{
    return options->intercept && !(options->flags & QN_FORMULA_GLOBAL);
}

#endif
