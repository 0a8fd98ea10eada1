/* Records commands into a schedule, and works out when each of its buffers is needed. */
#include "runtime/schedule.h"

#include <stdlib.h>
#include <string.h>

/* Makes room for one more item in one of a schedule's lists. */
static bool make_room(qn_context *ctx, void *list, size_t count, size_t *room, size_t item_size)
{
    void *items;
    memcpy(&items, list, sizeof items);
    items = qi_grow(items, room, count + 1, item_size);
    if (!items)
        return qi_fail_memory(ctx);
    memcpy(list, &items, sizeof items);
    return true;
}

qi_schedule *qi_record_begin(qn_context *ctx)
{
    qi_schedule *schedule = calloc(1, sizeof *schedule);
    if (!schedule) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    schedule->serial = ++ctx->pool.last_serial;
    schedule->is_reusable = true;
    schedule->outer = ctx->recording;
    schedule->takes_notes = ctx->recording && ctx->recording->takes_notes;
    return ctx->recording = schedule;
}

static int add_slot(qn_context *ctx, qi_buffer_slot slot)
{
    qi_schedule *s = ctx->recording;
    if (!make_room(ctx, &s->slots, s->slot_count, &s->slot_room, sizeof slot))
        return -1;
    s->slots[s->slot_count] = slot;
    return (int)s->slot_count++;
}

static void free_stand_in(qi_counted *counted)
{
    free(counted);
}

qi_buffer *qi_record_buffer(qn_context *ctx, uint64_t bytes, const char *origin)
{
    int slot = add_slot(ctx, (qi_buffer_slot){.bytes = bytes, .origin = origin});
    qi_buffer *buffer = slot < 0 ? NULL : malloc(sizeof *buffer);
    if (!buffer) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    *buffer = (qi_buffer){.counted = {1, free_stand_in},
                          .context = ctx,
                          .bytes = (size_t)bytes,
                          .used = (size_t)bytes,
                          .serial = ++ctx->pool.last_serial,
                          .origin = origin,
                          .size_class = -1,
                          .recorded_in = ctx->recording->serial,
                          .slot = slot};
    return buffer;
}

qi_buffer *qi_record_input(qn_context *ctx, uint64_t bytes)
{
    qi_buffer *buffer = qi_record_buffer(ctx, bytes ? bytes : 1, "an input");
    if (buffer)
        ctx->recording->slots[buffer->slot].is_input = true;
    return buffer;
}

static int slot_of(qn_context *ctx, qi_buffer *buffer)
{
    qi_schedule *s = ctx->recording;
    if (buffer->recorded_in == s->serial)
        return buffer->slot;
    /* The buffer remembers the slot that it last had, in this schedule or in another. */
    if (buffer->memory && (size_t)buffer->slot < s->slot_count &&
        s->slots[buffer->slot].constant == buffer)
        return buffer->slot;
    int slot = add_slot(ctx, (qi_buffer_slot){.bytes = buffer->used, .constant = buffer});
    if (slot < 0)
        return -1;
    qi_buffer_retain(buffer);
    if (buffer->memory)
        buffer->slot = slot;
    else
        s->is_reusable = false;
    return slot;
}

int qi_record_result(qn_context *ctx, qi_buffer *buffer)
{
    int slot = slot_of(ctx, buffer);
    if (slot >= 0)
        ctx->recording->slots[slot].is_result = true;
    return slot;
}

bool qi_record_keep(qn_context *ctx, qi_counted *object)
{
    qi_schedule *s = ctx->recording;
    if (!make_room(ctx, &s->kept, s->kept_count, &s->kept_room, sizeof(qi_counted *))) {
        qi_counted_release(object);
        return false;
    }
    s->kept[s->kept_count++] = object;
    return true;
}

static int add_variable(qn_context *ctx, qi_node *variable)
{
    qi_schedule *s = ctx->recording;
    if (!make_room(ctx, &s->variables, s->variable_count, &s->variable_room, sizeof(qi_node *)))
        return -1;
    s->variables[s->variable_count] = qi_node_retain(variable);
    return (int)s->variable_count++;
}

static bool add_argument(qn_context *ctx, const qi_argument *argument)
{
    qi_schedule *s = ctx->recording;
    if (!make_room(ctx, &s->arguments, s->argument_count, &s->argument_room, sizeof(qi_recorded)))
        return false;
    qi_recorded recorded = {*argument, -1, -1, NULL};
    if (argument->bound.kind == QI_ARGUMENT_BUFFER && argument->data) {
        recorded.slot = slot_of(ctx, qi_argument_buffer(argument));
        if (recorded.slot >= 0) {
            s->slots[recorded.slot].last_use = s->command_count;
            s->slots[recorded.slot].is_written |= !argument->is_input;
        }
    } else if (argument->bound.kind == QI_ARGUMENT_VALUE && argument->data) {
        recorded.variable = add_variable(ctx, (qi_node *)argument->data);
    } else if (argument->bound.kind == QI_ARGUMENT_BORROWED) {
        recorded.argument.data = recorded.bytes = malloc(argument->bound.bytes);
        if (!recorded.bytes)
            return qi_fail_memory(ctx);
        memcpy(recorded.bytes, argument->data, argument->bound.bytes);
    }
    s->arguments[s->argument_count++] = recorded;
    return !ctx->status;
}

bool qi_record_command(qn_context *ctx, qi_command command, const qi_arguments *args)
{
    qi_schedule *s = ctx->recording;
    command.first = s->argument_count;
    command.count = (size_t)args->count;
    for (int i = 0; i < args->count; i++)
        if (!add_argument(ctx, &args->list[i]))
            return false;
    if (!make_room(ctx, &s->commands, s->command_count, &s->command_room, sizeof command))
        return false;
    if (ctx->note && !(command.note = strdup(ctx->note)))
        return qi_fail_memory(ctx);
    if (command.kernel)
        command.kernel->references++;
    if (command.host)
        command.host->counted.references++;
    s->commands[s->command_count++] = command;
    return true;
}

bool qi_check_not_recording(qn_context *ctx)
{
    return !ctx->recording ||
           qi_fail(ctx, QN_ERROR_UNSUPPORTED,
                   "this needs values on the host, which the body of a routine does not have; make "
                   "them outputs of the routine, and keep shapes independent of the data");
}

/* Follows the allocations that a replay will make. */
static bool measure_peak(qn_context *ctx, qi_schedule *s)
{
    bool few[64] = {false};
    bool *live = s->slot_count <= QI_COUNT(few) ? few : calloc(s->slot_count, sizeof *live);
    if (!live)
        return qi_fail_memory(ctx);
    uint64_t bytes = 0;
    for (size_t i = 0; i < s->command_count; i++) {
        const qi_recorded *first = s->arguments + s->commands[i].first;
        uint64_t freed = 0;
        for (const qi_recorded *at = first; at < first + s->commands[i].count; at++) {
            if (at->slot < 0 || s->slots[at->slot].is_input || s->slots[at->slot].constant)
                continue;
            bytes += live[at->slot] ? 0 : s->slots[at->slot].bytes;
            live[at->slot] = true;
        }
        s->peak_bytes = bytes > s->peak_bytes ? bytes : s->peak_bytes;
        for (const qi_recorded *at = first; at < first + s->commands[i].count; at++) {
            if (at->slot < 0 || !live[at->slot] || s->slots[at->slot].is_result ||
                s->slots[at->slot].last_use != i)
                continue;
            freed += s->slots[at->slot].bytes;
            live[at->slot] = false;
        }
        bytes -= freed;
    }
    if (live != few)
        free(live);
    return true;
}

qi_schedule *qi_record_end(qn_context *ctx)
{
    qi_schedule *schedule = ctx->recording;
    ctx->recording = schedule->outer;
    if (!ctx->status && measure_peak(ctx, schedule))
        return schedule;
    qi_schedule_destroy(ctx, schedule);
    return NULL;
}

void qi_schedule_destroy(qn_context *ctx, qi_schedule *s)
{
    if (!s)
        return;
    for (size_t i = 0; i < s->command_count; i++) {
        qi_kernel_destroy(ctx, s->commands[i].kernel);
        qi_counted_release((qi_counted *)s->commands[i].host);
        free(s->commands[i].note);
    }
    for (size_t i = 0; i < s->argument_count; i++)
        free(s->arguments[i].bytes);
    for (size_t i = 0; i < s->slot_count; i++)
        qi_buffer_release(s->slots[i].constant);
    for (size_t i = 0; i < s->variable_count; i++)
        qi_node_release(s->variables[i]);
    for (size_t i = 0; i < s->kept_count; i++)
        qi_counted_release(s->kept[i]);
    free(s->commands);
    free(s->arguments);
    free(s->slots);
    free(s->variables);
    free(s->kept);
    free(s);
}
