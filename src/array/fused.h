/* Finds or builds the kernel of an arranged plan, and launches it. */
#ifndef QI_ARRAY_FUSED_H
#define QI_ARRAY_FUSED_H

#include "array/recent.h"
#include "runtime/launch.h"

/* Whether the device takes the plan's arguments, and `spare_bytes` of others. */
bool qi_fused_fits(const qn_context *ctx, const qi_plan *plan, int spare_bytes);

/* Arranges a lowered plan, or recalls how that went. NULL after an error, and if it does not fit.
 */
qi_recent *qi_fused_prepare(qn_context *ctx, qi_plan *plan);
/* Launches the plan that was last prepared. All its buffers must be there. */
bool qi_fused_launch(qn_context *ctx, qi_plan *plan, qi_recent *prepared);

/* Sets `args` to the arguments of a plan that does not reduce. */
bool qi_fused_arguments(qn_context *ctx, const qi_plan *plan, qi_arguments *args);

#endif
