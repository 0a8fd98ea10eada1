/* Writes the kernel that loops over a trace's kernels. Slot 3 is the parameter buffer3, and within
 * a step the pointer slot3. */
#include "codegen/values.h"
#include "routine/loop_kernel.h"
#include "runtime/units.h"

extern const char qi_cl_loop_tickets[];

/* How a kernel is declared when it is a function. */
static const char AS_FUNCTION[] =
    "#define QI_KERNEL(size) static inline void\n"
    "#define QI_TASK const uint group_number, const uint group_count,\n"
    "#define QI_GROUP group_number\n"
    "#define QI_GROUPS group_count\n"
    "#define QI_LOOPING\n\n";

/* The first command that has the same kernel, whose number that kernel's function bears. */
static int unit_of(const qi_schedule *schedule, size_t command)
{
    int first = 0;
    while (schedule->commands[first].kernel != schedule->commands[command].kernel)
        first++;
    return first;
}

static void add_parameters(const qi_trace *trace, qi_text *out)
{
    const qi_schedule *schedule = trace->schedule;
    qi_text_add(out, "__attribute__((reqd_work_group_size(%d, 1, 1)))\nkernel void repeat(\n",
                trace->loop->group_size);
    for (size_t i = 0; i < schedule->slot_count; i++)
        qi_text_add(out, "    global uint4 *buffer%zu,\n", i);
    for (int i = 0; i < trace->loop->carried; i++)
        if (!qi_passes_through(trace, i))
            qi_text_add(out, "    global uint4 *spare%d,\n", i);
    for (size_t i = 0; i < schedule->argument_count; i++)
        if (qi_is_loop_parameter(&schedule->arguments[i]))
            qi_text_add(out, "    const %s value%zu,\n",
                        qi_vector_type((qn_dtype)schedule->arguments[i].argument.dtype, 1).text, i);
    qi_text_put(out,
                "    global uint *control,\n    const uint steps,\n    local uint4 *scratch)\n");
}

/* Even steps write a carried array to its output's buffer, and odd ones to its spare. */
static void add_slots(const qi_trace *trace, qi_text *out)
{
    for (int slot = 0; slot < (int)trace->schedule->slot_count; slot++) {
        int carrier = qi_carrier_of(trace, slot),
            output = carrier < 0 ? -1 : trace->outputs[carrier].slot;
        if (carrier < 0)
            qi_text_line(out, "global void *slot%d = buffer%d;", slot, slot);
        else if (slot == output)
            qi_text_line(out, "global void *slot%d = step & 1 ? spare%d : buffer%d;", slot, carrier,
                         slot);
        else
            qi_text_line(
                out, "global void *slot%d = step == 0 ? buffer%d : step & 1 ? buffer%d : spare%d;",
                slot, slot, output, carrier);
    }
}

static int64_t groups_of(const qi_command *command)
{
    return (int64_t)(command->grid.items[0] / command->grid.group[0]);
}

static void add_call(const qi_schedule *schedule, size_t number, const char *group, qi_text *out)
{
    const qi_command *command = &schedule->commands[number];
    qi_text call = {0};
    for (size_t i = command->first; i < command->first + command->count; i++) {
        const qi_recorded *at = &schedule->arguments[i];
        const qi_bound *bound = &at->argument.bound;
        if (at->slot >= 0)
            qi_text_add(&call, ", slot%d", at->slot);
        else if (qi_is_loop_parameter(at))
            qi_text_add(&call, ", value%zu", i);
        else if (bound->kind == QI_ARGUMENT_VALUE)
            qi_text_add(
                &call, ", %s",
                qi_operand_literal(qi_scalar_load((qn_dtype)at->argument.dtype, bound->words))
                    .name);
        else
            qi_text_put(&call,
                        bound->kind == QI_ARGUMENT_LOCAL ? ", (local void *)scratch" : ", 0");
    }
    qi_text_line(out, "%s" QI_UNIT_SUFFIX "(%s, %lld%s);", command->kernel->name,
                 unit_of(schedule, number), group, (long long)groups_of(command),
                 qi_text_string(&call));
    out->failed |= call.failed;
    qi_text_free(&call);
}

static void add_barrier(const qi_trace *trace, qi_text *out)
{
    if (trace->loop->group_size > 1)
        qi_text_line(out, "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
}

static void add_lone_loop(const qi_trace *trace, qi_text *out)
{
    const qi_schedule *schedule = trace->schedule;
    qi_text_line(out, "for (uint step = 0; step < steps; step++) {");
    add_slots(trace, out);
    for (size_t i = 0; i < schedule->command_count; i++) {
        qi_text_line(out, "#pragma unroll 1");
        qi_text_line(out, "for (uint group = 0; group < %lld; group++) {",
                     (long long)groups_of(&schedule->commands[i]));
        add_call(schedule, i, "group", out);
        add_barrier(trace, out);
        qi_text_line(out, "}");
    }
    if (trace->loop->until) {
        qi_text_line(out, "const bool holds = *(global uchar *)slot%d;",
                     trace->outputs[trace->output_count - 1].slot);
        qi_text_line(out, "if (get_local_id(0) == 0)");
        qi_text_line(out, "    control[%d] = step + 1;", QI_STEPS_TAKEN);
        add_barrier(trace, out);
        qi_text_line(out, "if (holds)");
        qi_text_line(out, "    break;");
    }
    qi_text_line(out, "}");
}

/* Tasks count through the phases in order. With `until`, one more task tests the condition. */
static void add_phase_starts(const qi_trace *trace, qi_text *out)
{
    const qi_schedule *schedule = trace->schedule;
    int64_t start = 0;
    qi_text_add(
        out, "#define TASKS %lldU\n#define DRAWN %d\n#define DONE %d\n#define PHASE_START(task) (",
        (long long)trace->loop->tasks + trace->loop->until, QI_TICKETS_DRAWN, QI_TASKS_DONE);
    for (int phase = 0; phase < trace->loop->phase_count; phase++) {
        int64_t end = start;
        for (size_t i = 0; i < schedule->command_count; i++)
            end += trace->loop->phases[i] == phase ? groups_of(&schedule->commands[i]) : 0;
        qi_text_add(out, "task < %lld ? %lld : ", (long long)end, (long long)start);
        start = end;
    }
    qi_text_add(out, "%lld)\n\n%s\n", (long long)start, qi_cl_loop_tickets);
}

static void add_ticket_loop(const qi_trace *trace, qi_text *out)
{
    const qi_schedule *schedule = trace->schedule;
    qi_text_line(out, "local uint shared_ticket;");
    qi_text_line(out, "uint next = get_local_id(0) == 0 ? atomic_inc(control + DRAWN) : 0;");
    qi_text_line(out, "for (uint ticket; (ticket = await_ticket(control, &next, &shared_ticket, "
                      "steps)) < steps * TASKS;) {");
    qi_text_line(out, "const uint step = ticket / TASKS, task = ticket %% TASKS;");
    add_slots(trace, out);
    int64_t start = 0;
    for (int phase = 0; phase < trace->loop->phase_count; phase++) {
        for (size_t i = 0; i < schedule->command_count; i++) {
            if (trace->loop->phases[i] != phase)
                continue;
            char group[32];
            qi_print(group, sizeof group, "task - %lld", (long long)start);
            int64_t end = start + groups_of(&schedule->commands[i]);
            qi_text_line(out, start ? "} else if (task < %lld) {" : "if (task < %lld) {",
                         (long long)end);
            add_call(schedule, i, group, out);
            start = end;
        }
    }
    if (trace->loop->until) {
        qi_text_line(out, "} else if (get_local_id(0) == 0) {");
        qi_text_line(out, "control[%d] = step + 1;", QI_STEPS_TAKEN);
        qi_text_line(out, "if (*(global uchar *)slot%d)",
                     trace->outputs[trace->output_count - 1].slot);
        qi_text_line(out, "    atomic_or(control + DONE, STOPPED);");
    }
    qi_text_line(out, "}");
    qi_text_line(out, "finish_task(control);");
    qi_text_line(out, "}");
}

void qi_write_loop_kernel(const qn_context *ctx, const qi_trace *trace, qi_text *source)
{
    const qi_schedule *schedule = trace->schedule;
    qi_text_put(source, AS_FUNCTION);
    for (size_t i = 0; i < schedule->command_count; i++) {
        if (unit_of(schedule, i) != (int)i)
            continue;
        /* Buffers change from step to step, so the compiler must not take them to be constant. The
         * unit before may have defined this too, and so have ended with its #undef. */
        qi_text_line(source, "#define restrict");
        qi_add_unit(source, schedule->commands[i].kernel->unit, (int)i, ctx->flags & QN_CONTRACT);
    }
    if (trace->loop->draws_tickets)
        add_phase_starts(trace, source);
    add_parameters(trace, source);
    qi_text_line(source, "{");
    if (trace->loop->draws_tickets)
        add_ticket_loop(trace, source);
    else
        add_lone_loop(trace, source);
    qi_text_line(source, "}");
}
