/* Notes the commands that are queued between qn_explain_begin and qn_explain_end. */
#ifndef QI_RUNTIME_EXPLAIN_H
#define QI_RUNTIME_EXPLAIN_H

#include "runtime/launch.h"

/* Each adds ctx->note, which has a line for each thing to say. */
void qi_explain_launch(qn_context *ctx, const qi_kernel *kernel, const qi_grid *grid,
                       const qi_arguments *args);
void qi_explain_copy(qn_context *ctx, const qi_buffer *to, const qi_buffer *from, size_t bytes);
void qi_explain_host_call(qn_context *ctx, const char *name);

/* Such as "4.2 MB". */
void qi_add_bytes(qi_text *text, double bytes);

#endif
