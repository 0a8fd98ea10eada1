/* Binds a schedule's commands to buffers and values, and queues them. */
#include "runtime/explain.h"
#include "runtime/schedule.h"
#include "runtime/transfer.h"

static bool record_host_call(qn_context *ctx, qi_host_call *call, const qi_arguments *inputs,
                             qi_buffer **outputs)
{
    qi_arguments args = *inputs;
    for (int i = 0; i < call->output_count; i++) {
        outputs[i] = qi_buffer_create(ctx, call->output_bytes[i], call->name);
        qi_arg_buffer(&args, outputs[i]);
    }
    if (args.count > QI_MAX_ARGUMENTS)
        return qi_fail(ctx, QN_ERROR_LIMIT, "%s has more than %d inputs and results", call->name,
                       QI_MAX_ARGUMENTS);
    return !ctx->status &&
           qi_record_command(ctx, (qi_command){QI_COMMAND_HOST, .host = call}, &args);
}

bool qi_call_host(qn_context *ctx, qi_host_call *call, const qi_arguments *inputs,
                  qi_buffer **outputs)
{
    for (int i = 0; i < call->output_count; i++)
        outputs[i] = NULL;
    if (ctx->explaining && !ctx->recording)
        qi_explain_host_call(ctx, call->name);
    if (ctx->recording ? record_host_call(ctx, call, inputs, outputs)
                       : call->run(ctx, call, inputs, outputs))
        return true;
    for (int i = 0; i < call->output_count; i++) {
        qi_buffer_release(outputs[i]);
        outputs[i] = NULL;
    }
    return false;
}

static bool allocate(qn_context *ctx, const qi_schedule *schedule, qi_buffer **buffers, int slot)
{
    if (!buffers[slot])
        buffers[slot] =
            qi_buffer_create(ctx, schedule->slots[slot].bytes, schedule->slots[slot].origin);
    return buffers[slot] != NULL;
}

static bool bind(qn_context *ctx, const qi_schedule *schedule, const qi_recorded *recorded,
                 size_t count, qi_buffer **buffers, qi_node *const *values, qi_arguments *args)
{
    args->count = 0;
    for (const qi_recorded *at = recorded; at < recorded + count; at++) {
        if (at->slot >= 0 && !allocate(ctx, schedule, buffers, at->slot))
            return false;
        if (at->slot >= 0)
            (at->argument.is_input ? qi_arg_input : qi_arg_buffer)(args, buffers[at->slot]);
        else if (at->variable >= 0)
            qi_arg_node(args, values[at->variable]);
        else
            args->list[args->count++] = at->argument;
    }
    return true;
}

static bool run(qn_context *ctx, const qi_schedule *schedule, const qi_command *command,
                qi_buffer **buffers, qi_node *const *values)
{
    const qi_recorded *recorded = schedule->arguments + command->first;
    size_t given = command->count;
    if (command->kind == QI_COMMAND_HOST)
        given -= (size_t)command->host->output_count;
    qi_arguments args;
    if (!bind(ctx, schedule, recorded, given, buffers, values, &args))
        return false;
    if (command->kind == QI_COMMAND_LAUNCH)
        return qi_launch(ctx, command->kernel, &command->grid, &args);
    if (command->kind == QI_COMMAND_COPY)
        return qi_copy(ctx, buffers[recorded[0].slot], command->to_offset,
                       buffers[recorded[1].slot], command->from_offset, command->bytes);
    qi_buffer *outputs[QI_MAX_HOST_OUTPUTS] = {NULL};
    ctx->note = ctx->recording ? command->note : NULL;
    if (!qi_call_host(ctx, command->host, &args, outputs))
        return false;
    for (size_t i = given; i < command->count; i++)
        buffers[recorded[i].slot] = outputs[i - given];
    return true;
}

static void release(const qi_schedule *schedule, qi_buffer **buffers, size_t slot)
{
    if (schedule->slots[slot].is_input || schedule->slots[slot].constant)
        return;
    qi_buffer_release(buffers[slot]);
    buffers[slot] = NULL;
}

void qi_release_results(const qi_schedule *schedule, qi_buffer **buffers)
{
    for (size_t slot = 0; slot < schedule->slot_count; slot++)
        release(schedule, buffers, slot);
}

bool qi_replay(qn_context *ctx, const qi_schedule *schedule, qi_buffer **buffers,
               qi_node *const *values)
{
    for (size_t slot = 0; slot < schedule->slot_count; slot++)
        if (!schedule->slots[slot].is_input)
            buffers[slot] = schedule->slots[slot].constant;
    const char *note = ctx->note;
    bool ok = true;
    for (size_t i = 0; ok && i < schedule->command_count; i++) {
        const qi_command *command = &schedule->commands[i];
        /* Any wait, such as one in a host call, disarms the fault buffer. */
        ok = !schedule->faults || qi_fault_buffer(ctx);
        ctx->note = command->note;
        ok = ok && run(ctx, schedule, command, buffers, values);
        for (size_t j = command->first; j < command->first + command->count; j++) {
            int slot = schedule->arguments[j].slot;
            if (slot >= 0 && schedule->slots[slot].last_use == i &&
                !schedule->slots[slot].is_result)
                release(schedule, buffers, (size_t)slot);
        }
    }
    ctx->note = note;
    /* No command writes a result that is empty, or that qn_empty made. */
    for (size_t slot = 0; ok && slot < schedule->slot_count; slot++)
        ok = !schedule->slots[slot].is_result || allocate(ctx, schedule, buffers, (int)slot);
    if (!ok)
        qi_release_results(schedule, buffers);
    return ok;
}
