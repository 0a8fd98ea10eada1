/* Routines: C functions of arrays that are traced once, and then replayed with almost no work on
 * the host. To trace a function, Quern calls it on arrays without values and records the kernels
 * that it needs. When a routine is repeated, several steps may run in one launch. docs/routines.md
 * has an example. */
#ifndef QUERN_ROUTINE_H
#define QUERN_ROUTINE_H

#include <quern/types.h>

typedef struct qn_routine {
    qn_context *context;
    uint32_t slot;
    uint32_t generation;
} qn_routine;

/* The body of a routine, which you write. It must set each of `outputs` to an array that it
 * computes from `inputs`. It runs in a scope of its own, so it need free nothing.
 *
 * While it is traced, arrays have shapes and types but no values. So it may use any lazy operation,
 * write to arrays that it made, launch your kernels and run other routines. It may not read a value
 * on the host, use an operation whose shape depends on values, or write to an input or to an array
 * from outside (write to a qn_copy of it). Each of those is an error that names the call.
 *
 * It may read arrays from outside, such as through `user`, and each run sees their present values.
 * Whatever else it takes from `user`, such as C numbers and which handles it reads, is fixed when
 * it is traced. It is traced again once such a handle has been released. */
typedef void (*qn_routine_body)(qn_context *ctx, const qn_array *inputs, qn_array *outputs,
                                void *user);

/* Makes a routine, which belongs to the innermost scope. The body is not called yet. With
 * QUERN_ROUTINES=off in the environment, it is never traced, but called at each run and step. */
QN_API qn_routine qn_compile(qn_context *ctx, qn_routine_body body, size_t input_count,
                             size_t output_count, void *user);

/* Runs the routine once. `inputs` and `outputs` have the lengths that were given to qn_compile, and
 * may be the same list. The outputs are new arrays of the innermost scope, or empty handles after
 * an error. The body is traced for each new set of shapes and types, but not for new values of weak
 * scalars among the inputs. This does not wait, unless the body uses an operation that waits while
 * it is computed, such as a factorisation by LAPACK. */
QN_API qn_status qn_routine_run(qn_routine routine, const qn_array *inputs, qn_array *outputs);

/* Runs `count` steps, in which output i of each is input i of the next, and gives the last outputs.
 * Further inputs are the same at each step, and the inputs stay as they were. The results are those
 * of calling qn_routine_run that many times. With a count of 0, each output is a copy of its input.
 */
QN_API qn_status qn_routine_repeat(qn_routine routine, int64_t count, const qn_array *inputs,
                                   qn_array *outputs);

/* Like qn_routine_repeat, but stops after the first step whose last output is true. That output
 * must be a single bool, and is not fed back. It takes at most `most_steps` steps, which must be at
 * least 1. Reaching that limit is not an error: read the last output to tell. `*steps` gets the
 * number of steps taken, unless `steps` is NULL. This waits, so it cannot be called from a body. */
QN_API qn_status qn_routine_until(qn_routine routine, int64_t most_steps, const qn_array *inputs,
                                  qn_array *outputs, int64_t *steps);

/* Sets a function that frees the body's `user`. It is called when the body can no longer be called.
 * That may be after the routine's handle is released, since a gradient through the routine calls
 * the body again. It must not call into the context. Set it once, before the first run. */
QN_API qn_status qn_routine_on_release(qn_routine routine, void (*release)(void *user));

/* The counts that it was compiled with, also after an error. Both are 0 for a released handle, and
 * the first is 0 if qn_compile failed. */
QN_API size_t qn_routine_input_count(qn_routine routine);
QN_API size_t qn_routine_output_count(qn_routine routine);

/* As qn_keep and qn_free do for arrays. */
QN_API qn_routine qn_routine_keep(qn_routine routine);
QN_API void qn_routine_free(qn_routine routine);

#endif
