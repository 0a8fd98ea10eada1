/* Finds or builds the kernel of an arranged plan, and launches it. */
#ifndef QI_ARRAY_FUSED_H
#define QI_ARRAY_FUSED_H

#include "codegen/plan.h"
#include "runtime/launch.h"

/* Whether the device takes the plan's arguments, and `spare_bytes` of others. */
bool qi_fused_fits(const qn_context *ctx, const qi_plan *plan, int spare_bytes);

/* All the plan's buffers must be there. Its group size may be lowered. */
bool qi_fused_launch(qn_context *ctx, qi_plan *plan);

/* Sets `args` to the arguments of a plan that does not reduce. */
bool qi_fused_arguments(qn_context *ctx, const qi_plan *plan, qi_arguments *args);

#endif
