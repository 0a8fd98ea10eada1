/* Minimises a routine's loss, with gradients that are worked out from the routine itself. */
#ifndef QUERN_MINIMIZE_H
#define QUERN_MINIMIZE_H

#include <quern/routine.h>

typedef enum qn_minimize_method {
    QN_MINIMIZE_LBFGS = 0, /* with a line search to Wolfe's conditions; for smooth losses */
    QN_MINIMIZE_ADAM = 1
} qn_minimize_method;

/* Why the minimiser stopped. SMALL_GRADIENT and SMALL_DECREASE mean that it converged. */
typedef enum qn_minimize_reason {
    QN_MINIMIZE_FAILED = 0, /* there is an error on the context */
    QN_MINIMIZE_SMALL_GRADIENT = 1,
    QN_MINIMIZE_SMALL_DECREASE = 2,
    QN_MINIMIZE_ITERATION_LIMIT = 3,
    QN_MINIMIZE_NO_DESCENT = 4, /* no step lowered the loss, as happens at the limit of rounding */
    QN_MINIMIZE_NOT_FINITE = 5,
    QN_MINIMIZE_STOPPED = 6 /* by the callback */
} qn_minimize_reason;

/* Set `size` to sizeof(qn_minimize_result). */
typedef struct qn_minimize_result {
    size_t size;
    qn_minimize_reason reason; /* not yet meaningful in the callback */
    int64_t iterations;
    int64_t evaluations; /* of the loss with its gradient */
    double loss;
    double max_gradient; /* the largest magnitude among the gradient's real and imaginary parts */
} qn_minimize_result;

/* Set `size` to sizeof(qn_minimize_options); any other field left at zero takes its default. */
typedef struct qn_minimize_options {
    size_t size;
    qn_minimize_method method;
    int32_t history;        /* the steps that L-BFGS remembers; default 10, at most 100 */
    int64_t max_iterations; /* default 1000 */
    /* It stops when max_gradient is at most this, and also at most this fraction of its first
     * value. The fraction is enough once no step lowers the loss. The default is 1e-5 in float32
     * and 1e-8 in float64. */
    double tolerance;
    /* L-BFGS also stops at a step that lowers the loss by no more than this fraction of it. The
     * default is the type's epsilon. */
    double loss_tolerance;
    double learning_rate; /* Adam's; default 0.001 */
    double beta1, beta2;  /* Adam's decays; default 0.9 and 0.999 */
    /* Called after each iteration. Returns false to stop. */
    bool (*progress)(const qn_minimize_result *so_far, void *user);
    void *progress_user;
} qn_minimize_options;

/* Minimises the routine's first output, a real scalar, by changing its first `count` inputs, which
 * are float or complex. `inputs` lists all the routine's inputs: first the starting values, and
 * then any that stay fixed. None of them is written. The `count` arrays that were found are stored
 * in `solution`, which may be the list `inputs`. Each iteration waits for the device.
 *
 * Failing to converge is not an error, so look at result->reason. `options` and `result` may be
 * NULL. */
QN_API qn_status qn_minimize(qn_routine loss, const qn_array *inputs, size_t count,
                             qn_array *solution, const qn_minimize_options *options,
                             qn_minimize_result *result);

/* The reason as text, such as "small gradient". */
QN_API const char *qn_minimize_reason_name(qn_minimize_reason reason);

#endif
