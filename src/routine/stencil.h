/* Repeats a step that is a stencil, with several steps in each launch. See codegen/stencil.h. */
#ifndef QI_ROUTINE_STENCIL_H
#define QI_ROUTINE_STENCIL_H

#include "codegen/stencil.h"
#include "routine/trace.h"

typedef struct qi_stencil {
    qi_plan plan;
    int slots[QI_MAX_BUFFERS]; /* the trace's slot for each buffer that the plan reads, or -1 */
    qi_buffer *constants[QI_MAX_BUFFERS]; /* references, for those that have none */
    int ports[QI_MAX_BUFFERS];            /* the output for each buffer that it writes */
    int variable_count;
    qi_node *variables[QI_MAX_SCALARS]; /* references to those of the plan */
} qi_stencil;

/* The stencil that gives a trace's pending outputs from its inputs; NULL if they are none. */
qi_stencil *qi_stencil_find(qn_context *ctx, const qi_trace *trace, qi_node *const *outputs);
/* Whether the device takes its kernel's group, which only building that tells. */
bool qi_stencil_runs(qn_context *ctx, const qi_trace *trace);
/* Takes up to `steps` steps, and leaves the results in `bound`. Gives their number, 0 after an
 * error. */
int64_t qi_run_stencil(qn_context *ctx, const qi_trace *trace, qi_bindings *bound, int64_t steps);
void qi_stencil_destroy(qi_stencil *stencil);

#endif
