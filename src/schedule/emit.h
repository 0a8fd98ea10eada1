/* Turns a group into commands of the schedule that is being recorded. */
#ifndef QI_SCHEDULE_EMIT_H
#define QI_SCHEDULE_EMIT_H

#include "runtime/schedule.h"
#include "schedule/evaluate.h"
#include "schedule/group.h"

/* Whether the device takes an arranged plan's arguments, and `spare_bytes` of others. */
bool qi_plan_fits(const qn_context *ctx, const qi_plan *plan, int spare_bytes);
/* Arranges a formed group as a kernel, or for a `width` as functions, beside `spare_bytes` of other
 * arguments. False with no error if the device takes no such list of arguments. */
bool qi_arrange_group(qn_context *ctx, qi_group *group, int width, int spare_bytes);

/* Whether an update's kernel, which is not arranged yet, reads elements of `target` that it writes
 * for other indices. */
bool qi_has_hazard(const qi_group *group, const qi_buffer *target);

/* The buffers and scalars of a plan, held while its nodes let go of them. */
typedef struct qi_operands {
    int buffer_count, scalar_count;
    qi_buffer *buffers[QI_MAX_BUFFERS];
    qi_node *scalars[QI_MAX_SCALARS];
} qi_operands;

/* Holds the plan's inputs, turns the group's outputs into data, and gives each a buffer: that of an
 * input that has just died, where the kernel can work in place. Release the operands in any case.
 *
 * For an update, `base` is a reference to the old contents, which this takes over. It may be NULL
 * if none of them remain. */
bool qi_bind_outputs(qn_context *ctx, qi_group *group, qi_buffer *base, bool has_hazard,
                     qi_operands *operands);
void qi_release_operands(qi_operands *operands);

/* Adds the arguments of a plan without loops to `args`. `phase` is that of QI_PARAMETER_PHASE. */
bool qi_add_plan_arguments(qn_context *ctx, const qi_plan *plan, int64_t phase, qi_arguments *args);
/* Finds or builds a bound plan's kernel. Its group shrinks if the kernel takes no larger,
 * unless it is a stencil's. */
qi_kernel *qi_plan_kernel(qn_context *ctx, qi_plan *plan);
bool qi_launch_plan(qn_context *ctx, qi_plan *plan);

/* Adds the lines that explain a group, before its outputs are bound. */
void qi_describe_group(const qi_group *group, qi_text *note);

#endif
