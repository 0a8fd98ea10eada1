/* A schedule is a list of commands with a plan of buffers, which is recorded once and replayed.
 *
 * While a context records, qi_buffer_create gives buffers without memory, and qi_launch, qi_copy
 * and the uploads only add commands. Nothing can be read back. Replaying takes each buffer from the
 * pool at its first use and gives it back after its last. A replay can itself be recorded. */
#ifndef QI_RUNTIME_SCHEDULE_H
#define QI_RUNTIME_SCHEDULE_H

#include "runtime/launch.h"

/* Work on the host, between the commands of a schedule. */
typedef struct qi_host_call {
    qi_counted counted;
    const char *name;
    int output_count;
    const uint64_t *output_bytes;
    /* Sets each output to a reference to a buffer that nothing else holds. */
    bool (*run)(qn_context *ctx, const struct qi_host_call *call, const qi_arguments *inputs,
                qi_buffer **outputs);
} qi_host_call;

enum { QI_MAX_HOST_OUTPUTS = 64 };

/* Runs the call now, or records it. After an error the outputs are NULL. */
bool qi_call_host(qn_context *ctx, qi_host_call *call, const qi_arguments *inputs,
                  qi_buffer **outputs);

typedef enum qi_command_kind {
    QI_COMMAND_LAUNCH,
    QI_COMMAND_COPY,
    QI_COMMAND_HOST
} qi_command_kind;

/* An argument of a command. */
typedef struct qi_recorded {
    qi_argument argument;
    int slot;     /* of a buffer, or -1 */
    int variable; /* that gives its value, or -1 */
    void *bytes;  /* its own copy of a borrowed value */
} qi_recorded;

typedef struct qi_command {
    qi_command_kind kind;
    /* Its arguments. A copy has its target and its source, and a host call's outputs come last. */
    size_t first, count;
    qi_kernel *kernel;
    qi_grid grid;
    size_t to_offset, from_offset, bytes;
    qi_host_call *host;
    char *note; /* for qn_explain_end; may be NULL */
} qi_command;

typedef struct qi_buffer_slot {
    uint64_t bytes;
    const char *origin;
    qi_buffer *constant; /* a buffer that was there before the recording */
    bool is_input, is_result;
    bool is_written; /* or at least passed to a command that does not say that it only reads it */
    size_t last_use; /* a command */
} qi_buffer_slot;

typedef struct qi_schedule {
    qi_command *commands;
    qi_recorded *arguments;
    qi_buffer_slot *slots;
    qi_node **variables;
    qi_counted **kept; /* whatever else its commands need */
    size_t command_count, argument_count, slot_count, variable_count, kept_count;
    size_t command_room, argument_room, slot_room, variable_room, kept_room;
    uint64_t serial;           /* which its own buffers carry */
    uint64_t peak_bytes;       /* that a replay allocates */
    bool faults;               /* some command may report one */
    bool is_reusable;          /* it does not depend on a recording around it */
    bool takes_notes;          /* commands get their notes, though nothing is being explained */
    struct qi_schedule *outer; /* the recording that goes on when this one ends */
} qi_schedule;

/* Starts to record. End it with qi_record_end, also after an error. */
qi_schedule *qi_record_begin(qn_context *ctx);
/* A buffer that stands for the next input. Inputs take the first slots, so make them first. */
qi_buffer *qi_record_input(qn_context *ctx, uint64_t bytes);
/* Keeps a buffer's contents to the end of the schedule, and gives its slot; -1 after an error. */
int qi_record_result(qn_context *ctx, qi_buffer *buffer);
/* Gives the schedule a reference, which it takes over even when it fails. */
bool qi_record_keep(qn_context *ctx, qi_counted *object);
/* The schedule, which is then the caller's; NULL after an error. */
qi_schedule *qi_record_end(qn_context *ctx);
void qi_schedule_destroy(qn_context *ctx, qi_schedule *schedule);

/* For the functions that record themselves. */
qi_buffer *qi_record_buffer(qn_context *ctx, uint64_t bytes, const char *origin);
bool qi_record_command(qn_context *ctx, qi_command command, const qi_arguments *args);
/* Raises the error for a call that needs results on the host, if the context is recording. */
bool qi_check_not_recording(qn_context *ctx);

/* Queues the commands. `buffers` has room for each slot, and starts with the inputs, which are
 * borrowed. Afterwards it has a reference for each other slot that is a result, unless there was an
 * error. `values` gives a scalar node for each of the schedule's variables. */
bool qi_replay(qn_context *ctx, const qi_schedule *schedule, qi_buffer **buffers,
               qi_node *const *values);
/* Releases those references. */
void qi_release_results(const qi_schedule *schedule, qi_buffer **buffers);

#endif
