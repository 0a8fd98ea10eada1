/* Gradients through the steps of a routine. */
#ifndef QI_ROUTINE_ADJOINT_H
#define QI_ROUTINE_ADJOINT_H

#include "routine/routine.h"

/* Runs the steps, and gives their outputs history if an input or an outside array is watched. */
bool qi_run_steps_with_history(qn_context *ctx, qi_routine *routine, qi_stepping *stepping);

#endif
