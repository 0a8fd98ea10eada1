/* What became of the small plans that ran lately. A loop lowers the same few again and again, and
 * arranging one anew takes a good part of a small launch. */
#ifndef QI_ARRAY_RECENT_H
#define QI_ARRAY_RECENT_H

#include "codegen/plan.h"
#include "runtime/context.h"

enum { QI_RECENT_BYTES = 1024 };

typedef struct qi_recent {
    bool known; /* the fields after `lowered` are set */
    size_t lowered_bytes;
    unsigned char lowered[QI_RECENT_BYTES]; /* all that arranging depends on */

    qi_hash key;                                  /* of its kernel */
    unsigned char head[offsetof(qi_plan, steps)]; /* of the arranged plan: its shaping and launch */
    qi_parameters parameters;
} qi_recent;

/* The entry for a plan that is not yet arranged. It is not `known` if the plan is new or large.
 * NULL only after an error. */
qi_recent *qi_recent_for(qn_context *ctx, const qi_plan *plan);

#endif
