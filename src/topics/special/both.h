/* Ends an elementwise function that has two results. */
#ifndef QI_SPECIAL_BOTH_H
#define QI_SPECIAL_BOTH_H

#include <quern/types.h>

/* Gives each of the two `parts` to its target, or frees it if that is NULL. */
qn_status qi_give_both(qn_context *ctx, const qn_array *parts, qn_array *first, qn_array *second);

#endif
