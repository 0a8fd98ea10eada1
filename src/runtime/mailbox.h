/* A few bytes that kernels write and the host reads with no transfer, which would take longer than
 * a small kernel does. */
#ifndef QI_RUNTIME_MAILBOX_H
#define QI_RUNTIME_MAILBOX_H

#include "runtime/context.h"

enum { QI_MAILBOX_BYTES = 256 };

typedef struct qi_mailbox {
    qi_buffer *buffer;
    void *address; /* read it after qi_finish */
    bool tried;
} qi_mailbox;

/* NULL where the driver has no such memory. What is in it lasts until the next use by anyone. */
const qi_mailbox *qi_mailbox_of(qn_context *ctx);

#endif
