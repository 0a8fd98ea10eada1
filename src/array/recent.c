/* Recognises a plan that ran lately. */
#include "array/recent.h"

#include <string.h>

enum { ENTRIES = 13 };

typedef struct packed {
    size_t bytes; /* may pass the room, and then the rest is left out */
    unsigned char data[QI_RECENT_BYTES];
} packed;

static inline void pack(packed *out, const void *data, size_t bytes)
{
    if (out->bytes + bytes <= sizeof out->data)
        memcpy(out->data + out->bytes, data, bytes);
    out->bytes += bytes;
}

static void pack_plan(packed *out, const qi_plan *plan, const qi_tuning *tuning)
{
    out->bytes = 0;
    pack(out, tuning, sizeof *tuning);
    pack(out, plan, offsetof(qi_plan, steps));
    pack(out, plan->steps, (size_t)plan->step_count * sizeof(qi_step));
    pack(out, plan->buffer_classes, (size_t)plan->buffer_count * sizeof(qi_slot_class));
    pack(out, plan->folds, (size_t)plan->fold_count * sizeof(qi_fold_step));
    for (int i = 0; i < plan->map_count; i++)
        pack(out, &plan->maps[i],
             offsetof(qi_map, strides) + (size_t)plan->shaping.rank * sizeof(int64_t));
    for (int i = 0; i < plan->step_count; i++) {
        char element[16];
        size_t bytes = qi_constant_bytes(plan, &plan->steps[i], element);
        if (bytes)
            pack(out, element, bytes);
    }
}

qi_recent *qi_recent_for(qn_context *ctx, const qi_plan *plan)
{
    static const char KEY = 0;
    qi_recent *entries = qi_attached(ctx, &KEY, ENTRIES * sizeof(qi_recent), NULL);
    if (!entries)
        return NULL;
    packed now;
    pack_plan(&now, plan, &ctx->device.tuning);
    qi_recent *entry = &entries[(now.bytes + (size_t)plan->lengths[0]) % ENTRIES];
    bool fits = now.bytes <= sizeof now.data;
    if (fits && entry->lowered_bytes == now.bytes &&
        memcmp(entry->lowered, now.data, now.bytes) == 0)
        return entry;
    entry->known = false;
    entry->lowered_bytes = fits ? now.bytes : 0;
    memcpy(entry->lowered, now.data, entry->lowered_bytes);
    return entry;
}
