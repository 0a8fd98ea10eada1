/* Sets up a context's mailbox, and proves that it works. */
#include "runtime/mailbox.h"

#include "driver/host_buffer.h"

#include <quern/array.h>
#include <string.h>

static void close_mailbox(void *state)
{
    qi_mailbox *box = state;
    if (box->address &&
        qi_cl_unmap(box->buffer->context->queue, box->buffer->memory, box->address) == 0)
        (void)qi_cl_finish(box->buffer->context->queue);
    qi_buffer_release(box->buffer);
    *box = (qi_mailbox){.tried = true};
}

/* Whether what the device writes shows at the address. */
static bool delivers(qn_context *ctx, const qi_mailbox *box)
{
    static const char LETTER[] = "delivered";
    memset(box->address, 0, sizeof LETTER);
    qi_buffer *source = qi_buffer_create(ctx, sizeof LETTER, "the context");
    bool ok = source && !qi_cl_write(ctx->queue, source->memory, 0, sizeof LETTER, LETTER, NULL) &&
              !qi_cl_copy(ctx->queue, box->buffer->memory, 0, source->memory, 0, sizeof LETTER) &&
              !qi_cl_finish(ctx->queue) && memcmp(box->address, LETTER, sizeof LETTER) == 0;
    qi_buffer_release(source);
    return ok;
}

const qi_mailbox *qi_mailbox_of(qn_context *ctx)
{
    static const char KEY = 0;
    qi_mailbox *box = qi_attached(ctx, &KEY, sizeof *box, close_mailbox);
    if (box && !box->tried) {
        box->tried = true;
        qi_cl_memory memory =
            qi_cl_host_buffer(ctx->family->context, &ctx->device, QI_MAILBOX_BYTES);
        /* As host memory, it does not count towards the device's. */
        box->buffer = memory ? qi_buffer_adopt(ctx, memory, 0, "the context") : NULL;
        if (!box->buffer ||
            qi_cl_map(ctx->queue, memory, 0, QI_MAILBOX_BYTES, QN_MAP_READ | QN_MAP_WRITE,
                      &box->address) ||
            !delivers(ctx, box))
            close_mailbox(box);
    }
    return box && box->address ? box : NULL;
}
