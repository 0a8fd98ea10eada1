/* Sharded stencils with deep halos. A rank fetches the rows that many steps will reach, and takes
 * those steps as it would alone, in tiles and without a message. The rows at the ends of its halo
 * go wrong, by the stencil's reach at each step, and are dropped afterwards. */
#ifndef QI_ROUTINE_HALO_H
#define QI_ROUTINE_HALO_H

#include "routine/routine.h"

/* How many rows a step reaches, if its global `outputs` are elementwise work and rolls on inputs
 * that have one split of their rows; otherwise 0. Call it before they are lowered. */
int64_t qi_stencil_reach(qn_context *ctx, const qi_trace *trace, qi_node *const *outputs);

/* Every rank gives the same answer. */
bool qi_suits_halo(const qi_trace *trace, const qi_stepping *s);
/* Takes the steps that are left, for which the routine's first trace suits a halo. */
bool qi_step_with_halo(qn_context *ctx, qi_routine *routine, qi_stepping *s);

#endif
