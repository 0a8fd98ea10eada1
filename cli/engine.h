/* Where a subcommand's work runs. The quern command links engine.c, which uses one device, and
 * quern-mpi links its own, which uses a cluster. A value is packed as an argument, since on a
 * cluster it is more than an array. */
#ifndef QUERN_CLI_ENGINE_H
#define QUERN_CLI_ENGINE_H

#include <quern/quern.h>

extern const char PROGRAM_NAME[];

enum { MOST_RESULTS = 256 };

/* Each does what the library's function of that name does. */
qn_context *engine_open(const char *selector);
qn_status engine_finish(qn_context *ctx);
void engine_close(qn_context *ctx);
/* `results` has room for MOST_RESULTS at most. */
size_t engine_formula_all(qn_context *ctx, const char *formula, const qn_arg *args, size_t count,
                          const qn_formula_options *options, qn_arg *results, size_t room);
qn_arg engine_load(qn_context *ctx, const char *path, const qn_load_options *options);
qn_status engine_save(qn_arg value, const char *path, const qn_save_options *options);
qn_status engine_save_all(qn_context *ctx, const qn_arg *values, size_t count, const char *path,
                          const qn_save_options *options);
const char *engine_format(qn_arg value, const qn_format_options *options);
/* `guess` may be of no kind. */
qn_arg engine_solve(qn_arg a, qn_arg b, qn_arg guess, const qn_solve_options *options,
                    qn_solve_result *result);

/* engine_formula_all with the command's warnings, for any number of results and for one. */
size_t engine_results(qn_context *ctx, const char *formula, const char *const *names,
                      const qn_arg *args, size_t count, uint32_t flags, qn_arg *results,
                      size_t room);
qn_arg engine_formula(qn_context *ctx, const char *formula, const char *const *names,
                      const qn_arg *args, size_t count);

/* Replaces each count by the largest of all processes. Call it after engine_finish succeeds. */
void engine_largest(uint64_t *counts, int count);

/* This process's part of a value. */
static inline qn_array array_of(qn_arg value)
{
    return (qn_array){value.context, value.slot, value.generation};
}

static inline qn_arg with_array(qn_arg value, qn_array part)
{
    value.slot = part.slot;
    value.generation = part.generation;
    return value;
}

#endif
