/* The record of launches between qn_explain_begin and qn_explain_end. */
#ifndef QI_RUNTIME_EXPLAIN_H
#define QI_RUNTIME_EXPLAIN_H

#include "runtime/launch.h"

void qi_explain_launch(qn_context *ctx, const qi_kernel *kernel, const qi_grid *grid);

#endif
