/* A few bytes that kernels write and the host reads with no transfer, which would take longer than
 * a small kernel does. */
#ifndef QI_RUNTIME_MAILBOX_H
#define QI_RUNTIME_MAILBOX_H

#include "runtime/context.h"

typedef struct qi_mailbox {
    qi_buffer *buffer;
    void *address; /* read it after qi_mailbox_wait */
    bool tried;
} qi_mailbox;

/* NULL where the driver has no such memory. What is in it lasts until the next use by anyone. */
const qi_mailbox *qi_mailbox_of(qn_context *ctx);

/* Empties the mailbox, before the launch that writes one element of `dtype` at its start. */
void qi_mailbox_empty(const qi_mailbox *box);
/* Waits for that element, and reports kernels' faults. */
bool qi_mailbox_wait(qn_context *ctx, const qi_mailbox *box, qn_dtype dtype);

#endif
