/* Decides whether a trace can loop inside one kernel, and launches that. */
#include "routine/loop_kernel.h"

#include "runtime/transfer.h"

#include <stdlib.h>

enum {
    FEWEST_STEPS = 16,      /* that are worth a kernel for these very sizes */
    MOST_LONE_GROUPS = 2,   /* of a command that one group runs alone */
    MOST_GROUPS_A_UNIT = 4, /* of a command on NVIDIA; a larger one takes longer than its launch */
    MOST_BYTES = 16 << 20,  /* of its buffers, likewise */
    RESIDENT_GROUPS = 2,    /* on each unit */
    MOST_PHASES = 1 << 13   /* in one launch, so that a display's watchdog lets it finish */
};

int qi_carrier_of(const qi_trace *trace, int slot)
{
    for (int i = 0; i < trace->loop->carried; i++)
        if (!qi_passes_through(trace, i) &&
            (trace->inputs[i].slot == slot || trace->outputs[i].slot == slot))
            return i;
    return -1;
}

bool qi_is_loop_parameter(const qi_recorded *argument)
{
    return argument->argument.bound.kind == QI_ARGUMENT_VALUE &&
           (argument->variable >= 0 || !qi_is_integer((qn_dtype)argument->argument.dtype));
}

static int64_t groups_of(const qi_command *command)
{
    return (int64_t)(command->grid.items[0] / command->grid.group[0]);
}

static bool takes_arguments(const qi_schedule *schedule, const qi_command *command,
                            qi_loop_kernel *loop)
{
    uint64_t bytes = 0;
    int locals = 0;
    for (size_t i = command->first; i < command->first + command->count; i++) {
        const qi_recorded *at = &schedule->arguments[i];
        const qi_bound *bound = &at->argument.bound;
        bytes += at->slot < 0 ? 0 : schedule->slots[at->slot].bytes;
        if (bound->kind == QI_ARGUMENT_LOCAL) {
            locals++;
            loop->local_bytes = bound->bytes > loop->local_bytes ? bound->bytes : loop->local_bytes;
        } else if (bound->kind != QI_ARGUMENT_BUFFER &&
                   !(bound->kind == QI_ARGUMENT_VALUE && at->argument.dtype)) {
            return false;
        }
    }
    return locals <= 1 && bytes <= MOST_BYTES;
}

static bool takes_commands(const qn_context *ctx, const qi_schedule *schedule, qi_loop_kernel *loop)
{
    const qi_device *device = &ctx->device;
    if (!schedule->command_count || schedule->command_count > QI_MOST_LOOPED_COMMANDS)
        return false;
    loop->group_size = (int)schedule->commands->grid.group[0];
    for (const qi_command *command = schedule->commands;
         command < schedule->commands + schedule->command_count; command++) {
        if (command->kind != QI_COMMAND_LAUNCH || !command->kernel->unit ||
            command->grid.rank != 1 || command->grid.group[0] != (size_t)loop->group_size ||
            !takes_arguments(schedule, command, loop))
            return false;
        loop->draws_tickets |= groups_of(command) > MOST_LONE_GROUPS;
        if (groups_of(command) > MOST_GROUPS_A_UNIT * (int64_t)device->info.compute_units)
            return false;
    }
    return (!loop->draws_tickets || (qi_device_has_ptx(device) && !device->tuning.chunks)) &&
           loop->local_bytes + 64 <= device->info.local_memory_bytes;
}

/* Each carried array needs a slot that only its own step writes. */
static bool takes_ports(const qi_trace *trace)
{
    for (int i = 0; i < trace->output_count; i++) {
        int slot = trace->outputs[i].slot, carrier = slot < 0 ? -1 : qi_carrier_of(trace, slot);
        bool is_carried = i < trace->loop->carried && !qi_passes_through(trace, i);
        const qi_buffer_slot *place = slot < 0 ? NULL : &trace->schedule->slots[slot];
        if (is_carried ? !place || carrier != i || place->is_input || place->constant
                       : carrier >= 0)
            return false;
    }
    return !trace->loop->until || trace->outputs[trace->output_count - 1].slot >= 0;
}

static bool conflicts(const qi_schedule *schedule, const qi_command *a, const qi_command *b)
{
    for (const qi_recorded *x = schedule->arguments + a->first;
         x < schedule->arguments + a->first + a->count; x++)
        for (const qi_recorded *y = schedule->arguments + b->first;
             y < schedule->arguments + b->first + b->count; y++)
            if (x->slot >= 0 && x->slot == y->slot &&
                !(x->argument.is_input && y->argument.is_input))
                return true;
    return false;
}

static void find_phases(const qi_schedule *schedule, qi_loop_kernel *loop)
{
    int64_t widths[QI_MOST_LOOPED_COMMANDS] = {0};
    for (size_t i = 0; i < schedule->command_count; i++) {
        for (size_t j = 0; j < i; j++)
            if (loop->phases[j] >= loop->phases[i] &&
                conflicts(schedule, &schedule->commands[i], &schedule->commands[j]))
                loop->phases[i] = loop->phases[j] + 1;
        widths[loop->phases[i]] += groups_of(&schedule->commands[i]);
        loop->tasks += groups_of(&schedule->commands[i]);
        loop->widest_phase = qi_max(loop->widest_phase, widths[loop->phases[i]]);
        loop->phase_count = (int)qi_max(loop->phase_count, loop->phases[i] + 1);
    }
}

static bool fits_parameters(const qn_context *ctx, const qi_trace *trace)
{
    const qi_schedule *schedule = trace->schedule;
    size_t count = schedule->slot_count + (size_t)trace->loop->carried + 3, values = 0;
    for (size_t i = 0; i < schedule->argument_count; i++)
        values += qi_is_loop_parameter(&schedule->arguments[i]);
    return count + values <= QI_MAX_ARGUMENTS &&
           8 * count + 16 * values <= ctx->device.max_argument_bytes;
}

bool qi_suits_loop_kernel(qn_context *ctx, qi_trace *trace, int carried, bool until, int64_t steps)
{
    /* Rusticl's CPU device silently ends a work-item's loops after 65535 turns in all. */
    if (steps < FEWEST_STEPS || ctx->device.driver == QI_DRIVER_RUSTICL)
        return false;
    if (trace->loop && trace->loop->carried == carried && trace->loop->until == until)
        return trace->loop->is_possible;
    qi_loop_kernel_destroy(ctx, trace->loop);
    qi_loop_kernel *loop = trace->loop = calloc(1, sizeof *loop);
    if (!loop)
        return qi_fail_memory(ctx);
    loop->carried = carried;
    loop->until = until;
    if (!takes_commands(ctx, trace->schedule, loop) || !takes_ports(trace) ||
        !fits_parameters(ctx, trace))
        return false;
    find_phases(trace->schedule, loop);
    qi_text source = {0};
    qi_write_loop_kernel(ctx, trace, &source);
    if (!source.failed || qi_fail_memory(ctx)) {
        qi_hash key = qi_hash_string((qi_hash){0}, source.data);
        loop->kernel = qi_kernel_find(ctx, key);
        loop->kernel = loop->kernel ? loop->kernel : qi_kernel_add(ctx, key, source.data, "repeat");
    }
    qi_text_free(&source);
    if (loop->kernel)
        loop->kernel->references++;
    loop->is_possible = loop->kernel && loop->kernel->max_group_size >= (size_t)loop->group_size;
    return loop->is_possible;
}

static void add_arguments(qn_context *ctx, const qi_trace *trace, qi_bindings *bound,
                          qi_buffer **spares, qi_arguments *args)
{
    const qi_schedule *schedule = trace->schedule;
    for (size_t i = 0; i < schedule->slot_count && !ctx->status; i++) {
        const qi_buffer_slot *slot = &schedule->slots[i];
        if (!slot->is_input)
            bound->buffers[i] =
                slot->constant ? slot->constant : qi_buffer_create(ctx, slot->bytes, slot->origin);
        (slot->is_input ? qi_arg_input : qi_arg_buffer)(args, bound->buffers[i]);
    }
    for (int i = 0; i < trace->loop->carried && !ctx->status; i++) {
        if (qi_passes_through(trace, i))
            continue;
        const qi_buffer_slot *slot = &schedule->slots[trace->outputs[i].slot];
        spares[i] = qi_buffer_create(ctx, slot->bytes, slot->origin);
        qi_arg_buffer(args, spares[i]);
    }
    for (const qi_recorded *at = schedule->arguments;
         at < schedule->arguments + schedule->argument_count; at++) {
        if (at->variable >= 0)
            qi_arg_node(args, bound->values[at->variable]);
        else if (qi_is_loop_parameter(at))
            args->list[args->count++] = at->argument;
    }
}

static void describe(const qi_trace *trace, int64_t steps, qi_text *note)
{
    qi_text_add(note, "takes %s%lld steps of these %zu kernels, in %d phases\n",
                trace->loop->until ? "up to " : "", (long long)steps,
                trace->schedule->command_count, trace->loop->phase_count);
    for (size_t i = 0; i < trace->schedule->command_count; i++) {
        const qi_command *command = &trace->schedule->commands[i];
        qi_text_add(note, "'%s' in phase %d, %lld groups:\n%s", command->kernel->name,
                    trace->loop->phases[i] + 1, (long long)groups_of(command),
                    command->note ? command->note : "");
    }
}

static int64_t launch(qn_context *ctx, const qi_trace *trace, qi_arguments *args, int64_t steps)
{
    static const uint32_t ZEROS[QI_CONTROL_WORDS] = {0};
    const qi_loop_kernel *loop = trace->loop;
    qi_buffer *control = qi_buffer_create(ctx, sizeof ZEROS, "a routine");
    qi_arg_buffer(args, control);
    qi_arg_int(args, (int32_t)steps);
    qi_arg_local(args, loop->local_bytes + 16);
    int64_t units = ctx->device.info.compute_units,
            groups = loop->widest_phase > units ? RESIDENT_GROUPS * units : units;
    qi_grid grid = qi_grid_of_groups(
        loop->draws_tickets ? qi_min(groups, 2 * loop->widest_phase) : 1, loop->group_size);
    qi_text note = {0};
    if (ctx->explaining || ctx->recording)
        describe(trace, steps, &note);
    bool ok = control &&
              (!loop->draws_tickets || qi_upload_in_turn(ctx, control, 0, ZEROS, sizeof ZEROS)) &&
              (!trace->schedule->faults || qi_fault_buffer(ctx));
    ctx->note = note.data;
    ok = ok && qi_launch(ctx, loop->kernel, &grid, args);
    ctx->note = NULL;
    uint32_t taken = (uint32_t)steps;
    ok = ok && (!loop->until ||
                qi_download(ctx, &taken, control, QI_STEPS_TAKEN * sizeof taken, sizeof taken));
    qi_text_free(&note);
    qi_buffer_release(control);
    return ok ? taken : 0;
}

int64_t qi_run_loop_kernel(qn_context *ctx, qi_trace *trace, qi_bindings *bound, int64_t steps)
{
    qi_buffer *spares[QI_MAX_ARGUMENTS] = {NULL};
    qi_arguments args;
    args.count = 0;
    add_arguments(ctx, trace, bound, spares, &args);
    /* Equal launches leave no remainder that is too short for this kernel. */
    steps = qi_divide_up(steps, qi_divide_up(steps, MOST_PHASES / trace->loop->phase_count));
    int64_t taken = ctx->status ? 0 : launch(ctx, trace, &args, steps);
    for (int i = 0; i < trace->loop->carried; i++) {
        /* The steps write to the output's slot and to the spare in turn. */
        if (spares[i] && taken % 2 == 0) {
            qi_buffer *last = spares[i];
            spares[i] = bound->buffers[trace->outputs[i].slot];
            bound->buffers[trace->outputs[i].slot] = last;
        }
        qi_buffer_release(spares[i]);
    }
    return taken;
}

void qi_loop_kernel_destroy(qn_context *ctx, qi_loop_kernel *loop)
{
    if (loop)
        qi_kernel_destroy(ctx, loop->kernel);
    free(loop);
}
