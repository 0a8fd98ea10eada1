/* Sets up a context's mailbox, and proves that it works. */
#include "runtime/mailbox.h"

#include "base/clock.h"
#include "base/dtype.h"
#include "driver/host_buffer.h"
#include "runtime/wait.h"

#include <quern/array.h>
#include <string.h>

enum { MAILBOX_BYTES = 256, WATCH_NANOSECONDS = 2000000, LOOKS_PER_CLOCK = 256 };

#define EMPTY UINT64_C(0xa5c3a5c3a5c3a5c3)

static void close_mailbox(void *state)
{
    qi_mailbox *box = state;
    if (box->buffer && box->address &&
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
    bool ok =
        source && !qi_cl_write(ctx->queue, source->memory, 0, sizeof LETTER, LETTER, NULL) &&
        !qi_cl_copy(ctx->queue, box->buffer->memory, 0, source->memory, 0, sizeof LETTER, NULL) &&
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
        qi_cl_memory memory = qi_cl_host_buffer(ctx->family->context, &ctx->device, MAILBOX_BYTES);
        /* As host memory, it does not count towards the device's. */
        box->buffer = memory ? qi_buffer_adopt(ctx, memory, 0, "the context") : NULL;
        if (!box->buffer ||
            qi_cl_map(ctx->queue, memory, 0, MAILBOX_BYTES, QN_MAP_READ | QN_MAP_WRITE,
                      &box->address) ||
            !delivers(ctx, box))
            close_mailbox(box);
    }
    return box && box->address ? box : NULL;
}

void qi_mailbox_empty(const qi_mailbox *box)
{
    *(volatile uint64_t *)box->address = EMPTY;
}

/* The element arrives some microseconds before the driver learns that its kernel has ended. A slow
 * kernel, or a value that looks like EMPTY, is left to the driver. */
static bool sees_arrival(const qi_mailbox *box)
{
    for (int64_t end = qi_nanoseconds() + WATCH_NANOSECONDS; qi_nanoseconds() < end;)
        for (int look = 0; look < LOOKS_PER_CLOCK; look++)
            if (*(volatile const uint64_t *)box->address != EMPTY)
                return true;
    return false;
}

bool qi_mailbox_wait(qn_context *ctx, const qi_mailbox *box, qn_dtype dtype)
{
    /* A complex number may arrive in two parts, and a CPU device needs the core. */
    bool watches = qi_device_has_ptx(&ctx->device) && !qi_is_complex(dtype) && !ctx->faults_armed;
    return watches && sees_arrival(box) ? qi_may_go_on(ctx) : qi_finish(ctx);
}
