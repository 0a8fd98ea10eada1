/* Adds up the device's time by kernel, between qn_profile_begin and qn_profile_end. */
#include "runtime/timing.h"

#include <inttypes.h>
#include <quern/profile.h>
#include <stdlib.h>
#include <string.h>

typedef struct total {
    qi_timed_command command; /* with the sums of bytes and time */
    uint64_t calls;
} total;

typedef struct profile {
    qi_listener listener;
    qn_context *ctx;
    bool is_running;
    total *totals;
    size_t count, capacity;
} profile;

static void hear(qi_listener *listener, const qi_timed_command *command)
{
    profile *self = (profile *)listener;
    for (total *row = self->totals; row && row < self->totals + self->count; row++) {
        if (row->command.program == command->program &&
            strcmp(row->command.name, command->name) == 0) {
            row->calls++;
            row->command.bytes += command->bytes;
            row->command.nanoseconds += command->nanoseconds;
            return;
        }
    }
    total *totals = qi_grow(self->totals, &self->capacity, self->count + 1, sizeof *totals);
    if (totals || qi_fail_memory(self->ctx)) {
        self->totals = totals;
        totals[self->count++] = (total){*command, 1};
    }
}

static void end_profile(void *state)
{
    profile *self = state;
    qi_listen_stop(self->ctx, &self->listener);
    free(self->totals);
}

static profile *profile_of(qn_context *ctx, const char *operation)
{
    static const char KEY = 0;
    profile *self =
        qi_enter(ctx, operation) ? qi_attached(ctx, &KEY, sizeof *self, end_profile) : NULL;
    if (self) {
        self->ctx = ctx;
        self->listener.hear = hear;
    }
    return self;
}

void qn_profile_begin(qn_context *ctx)
{
    profile *self = profile_of(ctx, __func__);
    if (!self)
        return;
    qi_listen_stop(ctx, &self->listener);
    self->count = 0;
    self->is_running = qi_listen(ctx, &self->listener);
}

static int longest_first(const void *a, const void *b)
{
    uint64_t x = ((const total *)a)->command.nanoseconds,
             y = ((const total *)b)->command.nanoseconds;
    return (x < y) - (x > y);
}

static void add_row(qi_text *text, int width, const total *row)
{
    const qi_timed_command *command = &row->command;
    char program[16] = "", rate[32] = "-";
    if (command->program)
        qi_print(program, sizeof program, "%08" PRIx32, command->program);
    if (command->nanoseconds)
        qi_print(rate, sizeof rate, "%.1f", (double)command->bytes / (double)command->nanoseconds);
    qi_text_add(text, "%-*s  %-8s %8" PRIu64 " %12.3f %12.3f %9s\n", width, command->name, program,
                row->calls, (double)command->nanoseconds / 1e6, (double)command->bytes / 1e6, rate);
}

const char *qn_profile_end(qn_context *ctx)
{
    profile *self = profile_of(ctx, __func__);
    if (!self || (!self->is_running &&
                  !qi_fail(ctx, QN_ERROR_ARGUMENT, "no profile is running; call qn_profile_begin")))
        return "";
    self->is_running = false;
    qi_listen_no_further(ctx, &self->listener);
    if (!qi_collect_times(ctx, self->listener.end))
        return "";
    if (self->count)
        qsort(self->totals, self->count, sizeof *self->totals, longest_first);
    int width = (int)strlen("command");
    for (size_t i = 0; i < self->count; i++)
        width = (int)qi_max(width, (int64_t)strlen(self->totals[i].command.name));
    qi_text text = {0};
    qi_text_add(&text, "%-*s  %-8s %8s %12s %12s %9s\n", width, "command", "program", "calls", "ms",
                "MB", "GB/s");
    for (size_t i = 0; i < self->count; i++)
        add_row(&text, width, &self->totals[i]);
    return qi_scope_own_text(ctx, &text);
}

bool qn_profile_describe(qn_context *ctx, size_t index, qn_profile_row *row)
{
    const profile *self = profile_of(ctx, __func__);
    if (!self || self->is_running || index >= self->count)
        return false;
    const qi_timed_command *command = &self->totals[index].command;
    qn_profile_row ours = {sizeof ours,      command->name,
                           command->program, self->totals[index].calls,
                           command->bytes,   (double)command->nanoseconds / 1e6};
    return qi_write_result(ctx, row, &ours, sizeof ours);
}
