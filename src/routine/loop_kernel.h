/* Runs many small steps of a routine in one launch, with each of its kernels as a function.
 *
 * Where the work is small enough for one group, that group loops, which any device allows. On
 * NVIDIA many groups draw tickets for the tasks, and wait only for tasks that a running group has
 * drawn. So the kernel ends however few of its groups the device runs at a time. */
#ifndef QI_ROUTINE_LOOP_KERNEL_H
#define QI_ROUTINE_LOOP_KERNEL_H

#include "routine/trace.h"

enum { QI_MOST_LOOPED_COMMANDS = 64 };

/* A task is one group of one command. The commands of a phase do not depend on each other. */
typedef struct qi_loop_kernel {
    int carried;
    bool until;
    bool is_possible;
    bool draws_tickets;
    int group_size, phase_count;
    int phases[QI_MOST_LOOPED_COMMANDS]; /* of each command */
    int64_t tasks, widest_phase;         /* in a step, and in the phase that has the most */
    size_t local_bytes;
    qi_kernel *kernel; /* NULL until it first runs */
} qi_loop_kernel;

/* Whether a steady trace should take `steps` steps in one kernel. */
bool qi_suits_loop_kernel(qn_context *ctx, qi_trace *trace, int carried, bool until, int64_t steps);
/* Then takes up to that many, and leaves the results in `bound`. Gives their number, 0 after an
 * error. */
int64_t qi_run_loop_kernel(qn_context *ctx, qi_trace *trace, qi_bindings *bound, int64_t steps);
void qi_loop_kernel_destroy(qn_context *ctx, qi_loop_kernel *loop);

/* The carried input or output whose slot this is, unless it passes through; otherwise -1. */
int qi_carrier_of(const qi_trace *trace, int slot);
/* Whether a recorded value is a parameter of the kernel. Other values are compiled in. */
bool qi_is_loop_parameter(const qi_recorded *argument);

/* The kernel `repeat`. Its parameters are a buffer for each slot, a spare one for each carried
 * array, the values that are parameters, the control words, the number of steps, and local memory.
 */
void qi_write_loop_kernel(const qn_context *ctx, const qi_trace *trace, qi_text *source);

/* Places among the control words, each in a cache line of its own. */
enum { QI_TICKETS_DRAWN = 0, QI_TASKS_DONE = 32, QI_STEPS_TAKEN = 64, QI_CONTROL_WORDS = 96 };

#endif
