/* Cuts a copied graph into groups, and records their commands in the order of their needs. */
#ifndef QI_SCHEDULE_PLANNER_H
#define QI_SCHEDULE_PLANNER_H

#include "schedule/emit.h"

/* A template's kernel that is being recorded, and the roots that it is to store. */
typedef struct qi_open_template {
    qi_node *node;
    qi_node *const *roots;
    int count;
    bool has_epilogue;
} qi_open_template;

typedef struct qi_planner {
    qi_group group;
    qi_costs costs;
    bool is_planning; /* every pending node within reach is a copy */
    qi_open_template *open_template;
    qi_text *note; /* for the commands of the primitive that is being recorded, or NULL */
    /* Runs a primitive's body, which works on handles. Set by array/primitive.c. It gives
     * references to the results, and takes over those to the inputs. */
    bool (*run_body)(qn_context *ctx, const qi_node *call, qi_node **inputs, int input_count,
                     qi_node **outputs);
} qi_planner;

qi_planner *qi_planner_of(qn_context *ctx);

/* Goes through a copied graph from its inputs up. It records the opaque calls, and cuts work that
 * would make too long a kernel. A call may compute later nodes before it writes, and those that
 * die of that leave the list by themselves. */
bool qi_plan_ahead(qn_context *ctx, qi_node **list);
/* Records the commands that turn copies into data. */
bool qi_plan_nodes(qn_context *ctx, qi_node *const *nodes, size_t count);

/* These leave the planner's group formed and arranged, as functions of `width` elements. */

/* For reading `nodes`. What cannot be fused into the reads is computed first. */
bool qi_plan_reads(qn_context *ctx, qi_node *const *nodes, int count, int width, int spare_bytes);
/* For the epilogue of the open template. */
bool qi_plan_epilogue(qn_context *ctx, int width, int spare_bytes);

/* Whether commands should be given notes. */
static inline bool qi_takes_notes(const qn_context *ctx)
{
    return ctx->explaining || (ctx->recording && ctx->recording->takes_notes);
}

#endif
