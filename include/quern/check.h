/* Finding out whether a device computes correctly. */
#ifndef QUERN_CHECK_H
#define QUERN_CHECK_H

#include <quern/types.h>

typedef enum qn_check_outcome {
    QN_CHECK_PASSED = 0,
    QN_CHECK_SKIPPED = 1, /* the device lacks a feature, is too small, or cannot even hold data */
    QN_CHECK_WRONG = 2,   /* the device gave another result than the host */
    QN_CHECK_FAILED = 3   /* the operation did not run */
} qn_check_outcome;

/* One operation on one type and one form of input. Its texts are never NULL, and live until the
 * callback returns. */
typedef struct qn_check_result {
    size_t size;
    const char *family;
    const char *name; /* a function, or a formula */
    const char *note; /* what went wrong, or why it was skipped */
    qn_dtype dtype;
    qn_check_outcome outcome;
    /* For a mathematical function that ran: the worst error in units in the last place, and the
     * most that OpenCL allows. Otherwise both are -1. A NaN where a number was due counts as an
     * error of DBL_MAX. */
    double worst_ulp;
    double allowed_ulp;
    const char *inputs; /* their shape and form, such as "67 x 131, strided" */
} qn_check_result;

/* Set `size` to sizeof(qn_check_options); any other field left at zero takes its default. */
typedef struct qn_check_options {
    size_t size;
    uint32_t families; /* bit i picks qn_check_family(i); default: all */
    /* Called before and after each check. Neither may call into the context. */
    void (*on_start)(const char *family, const char *name, void *user);
    void (*on_result)(const qn_check_result *result, void *user);
    void *user;
    /* These two let you resume after a crash of the driver, as `quern check` does with child
     * processes. `on_pending` is called just after `on_start`, with all that identifies the check.
     * `first` is the number of checks to skip without a report. */
    void (*on_pending)(const qn_check_result *check, void *user);
    size_t first;
} qn_check_options;

/* The name of the family of operations at `index`, such as "sort"; NULL past the last. */
QN_API const char *qn_check_family(size_t index);

/* Runs each family of operations on the context's device, against plain loops on the host, with
 * inputs that are dense, strided, and lazy. A check that goes wrong does not stop the others, and
 * is raised as the context's error at the end. `options` may be NULL. */
QN_API qn_status qn_check(qn_context *ctx, const qn_check_options *options);

#endif
