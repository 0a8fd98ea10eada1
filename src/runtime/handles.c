/* The table behind every kind of handle, and the scopes that own its entries. */
#include "base/memory.h"
#include "runtime/context.h"

#include <stdlib.h>

static bool push_scope(qn_context *ctx)
{
    qi_handles *table = &ctx->handles;
    qi_scope_entry *scopes =
        qi_grow(table->scopes, &table->scope_capacity, table->scope_count + 1, sizeof *scopes);
    if (!scopes)
        return qi_fail_memory(ctx);
    table->scopes = scopes;
    table->last_serial += table->last_serial == UINT32_MAX ? 2 : 1;
    scopes[table->scope_count++] = (qi_scope_entry){table->last_serial, 0};
    return true;
}

static bool add_slot(qn_context *ctx)
{
    qi_handles *table = &ctx->handles;
    qi_slot *slots = table->slot_count < UINT32_MAX ? qi_grow(table->slots, &table->slot_capacity,
                                                              table->slot_count + 1, sizeof *slots)
                                                    : NULL;
    if (!slots)
        return qi_fail_memory(ctx);
    table->slots = slots;
    slots[table->slot_count] = (qi_slot){.generation = 1};
    table->first_free = (uint32_t)table->slot_count++;
    return true;
}

bool qi_handles_start(qn_context *ctx)
{
    return add_slot(ctx) && push_scope(ctx);
}

static void link_slot(qi_handles *table, uint32_t index, uint32_t scope)
{
    qi_slot *slot = &table->slots[index];
    slot->scope = scope;
    slot->previous = 0;
    slot->next = table->scopes[scope].first;
    table->slots[slot->next].previous = index;
    table->scopes[scope].first = index;
}

static void unlink_slot(qi_handles *table, uint32_t index)
{
    const qi_slot *slot = &table->slots[index];
    if (slot->previous)
        table->slots[slot->previous].next = slot->next;
    else
        table->scopes[slot->scope].first = slot->next;
    table->slots[slot->next].previous = slot->previous;
}

static void release_slot(qn_context *ctx, uint32_t index)
{
    qi_handles *table = &ctx->handles;
    unlink_slot(table, index);
    qi_slot *slot = &table->slots[index];
    const qi_handle_kind *kind = slot->kind;
    slot->kind = NULL;
    /* A slot whose generations have run out is retired, so that no old handle comes back to life.
     */
    if (++slot->generation) {
        slot->next = table->first_free;
        table->first_free = index;
    }
    ctx->stats.live_handles--;
    if (qi_is_own_process(ctx))
        kind->destroy(ctx, slot->object);
}

/* Empties the scope at `depth`, and ends those inside it. */
static void unwind(qn_context *ctx, size_t depth)
{
    qi_handles *table = &ctx->handles;
    for (;; table->scope_count--) {
        while (table->scopes[table->scope_count - 1].first)
            release_slot(ctx, table->scopes[table->scope_count - 1].first);
        if (table->scope_count - 1 == depth)
            return;
    }
}

void qi_handles_end(qn_context *ctx)
{
    if (ctx->handles.scope_count)
        unwind(ctx, 0);
    free(ctx->handles.slots);
    free(ctx->handles.scopes);
}

qi_handle qi_handle_create(qn_context *ctx, const qi_handle_kind *kind, void *object)
{
    qi_handles *table = &ctx->handles;
    if (!table->first_free && !add_slot(ctx)) {
        kind->destroy(ctx, object);
        return (qi_handle){ctx, 0, 0};
    }
    uint32_t index = table->first_free;
    qi_slot *slot = &table->slots[index];
    table->first_free = slot->next;
    slot->kind = kind;
    slot->object = object;
    link_slot(table, index, (uint32_t)table->scope_count - 1);
    ctx->stats.live_handles++;
    return (qi_handle){ctx, index, slot->generation};
}

void *qi_handle_peek(qi_handle handle, const qi_handle_kind *kind)
{
    if (!handle.context || handle.slot >= handle.context->handles.slot_count)
        return NULL;
    const qi_slot *slot = &handle.context->handles.slots[handle.slot];
    return slot->kind == kind && slot->generation == handle.generation ? slot->object : NULL;
}

void *qi_handle_get(qn_context *ctx, qi_handle handle, const qi_handle_kind *kind)
{
    void *object = handle.context == ctx ? qi_handle_peek(handle, kind) : NULL;
    if (object)
        return object;
    if (!handle.generation)
        qi_raise(ctx, QN_ERROR_HANDLE,
                 "the %s handle is empty: it was never set, or came from a call that failed",
                 kind->name);
    else if (handle.context != ctx)
        qi_raise(ctx, QN_ERROR_HANDLE,
                 "the %s belongs to another context; an array crosses over with qn_share",
                 kind->name);
    else
        qi_raise(ctx, QN_ERROR_HANDLE,
                 "the %s was released, by a free or with its scope; let it outlive the scope with "
                 "qn_keep or qn_scope_return",
                 kind->name);
    return NULL;
}

/* An empty handle is ignored, and a dead one is an error. */
static bool is_live(const char *operation, qi_handle handle, const qi_handle_kind *kind)
{
    if (!handle.context || !handle.generation)
        return false;
    qi_enter(handle.context, operation);
    return qi_handle_get(handle.context, handle, kind) != NULL;
}

void qi_handle_free(const char *operation, qi_handle handle, const qi_handle_kind *kind)
{
    if (is_live(operation, handle, kind))
        release_slot(handle.context, handle.slot);
}

static void move_outward(qi_handle handle, uint32_t scope)
{
    qi_handles *table = &handle.context->handles;
    if (table->slots[handle.slot].scope > scope) {
        unlink_slot(table, handle.slot);
        link_slot(table, handle.slot, scope);
    }
}

void qi_handle_keep(const char *operation, qi_handle handle, const qi_handle_kind *kind)
{
    if (is_live(operation, handle, kind))
        move_outward(handle, 0);
}

qn_scope qn_scope_begin(qn_context *ctx)
{
    qi_enter(ctx, __func__);
    if (!ctx || !ctx->opened || !push_scope(ctx))
        return (qn_scope){ctx, 0, 0};
    return (qn_scope){ctx, (uint32_t)ctx->handles.scope_count - 1, ctx->handles.last_serial};
}

static bool is_open(const char *operation, qn_scope scope)
{
    qn_context *ctx = scope.context;
    if (!ctx || !scope.generation)
        return false;
    qi_enter(ctx, operation);
    return (scope.slot && scope.slot < ctx->handles.scope_count &&
            ctx->handles.scopes[scope.slot].serial == scope.generation) ||
           qi_fail(ctx, QN_ERROR_HANDLE, "the scope has ended, itself or with one around it");
}

void qn_scope_reset(qn_scope scope)
{
    if (is_open(__func__, scope))
        unwind(scope.context, scope.slot);
}

void qi_scope_return(const char *operation, qn_scope scope, qi_handle result,
                     const qi_handle_kind *kind)
{
    if (!is_open(operation, scope))
        return;
    if (result.generation && qi_handle_get(scope.context, result, kind))
        move_outward(result, scope.slot - 1);
    unwind(scope.context, scope.slot);
    scope.context->handles.scope_count--;
}

void qi_scope_pass(qn_scope scope, qi_handle live)
{
    move_outward(live, scope.slot - 1);
}

void qn_scope_end(qn_scope scope)
{
    qi_scope_return(__func__, scope, (qi_handle){0}, NULL);
}

static void free_memory(qn_context *ctx, void *memory)
{
    (void)ctx;
    free(memory);
}

static qi_handle own_memory(qn_context *ctx, void *memory)
{
    static const qi_handle_kind MEMORY = {"memory", free_memory};
    if (!memory) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return (qi_handle){ctx};
    }
    return qi_handle_create(ctx, &MEMORY, memory);
}

void *qi_scope_own(qn_context *ctx, void *memory)
{
    return own_memory(ctx, memory).generation ? memory : NULL;
}

void *qi_scope_own_outside(qn_scope scope, void *memory)
{
    qi_handle handle = own_memory(scope.context, memory);
    if (!handle.generation)
        return NULL;
    qi_scope_pass(scope, handle);
    return memory;
}

const char *qi_scope_own_text(qn_context *ctx, qi_text *text)
{
    qi_text_put(text, "");
    if (text->failed)
        qi_text_free(text);
    const char *owned = qi_scope_own(ctx, text->data);
    *text = (qi_text){0};
    return owned ? owned : "";
}
