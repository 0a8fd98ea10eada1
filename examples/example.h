/* What the examples share: a clock, and a way to end. */
#ifndef QUERN_EXAMPLE_H
#define QUERN_EXAMPLE_H

#include <quern/quern.h>
#include <stdio.h>
#include <time.h>

/* The folder of the examples' own files. CMake sets it, and otherwise they run from there. */
#ifndef EXAMPLES_DIR
#define EXAMPLES_DIR "."
#endif

static inline double now_ms(void)
{
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* Closes the context and gives the exit status: 77 says that the device or build lacks something.
 */
static inline int end_example(qn_context *ctx, bool right)
{
    qn_status status = qn_close(ctx);
    if (status == QN_OK && !right)
        fputs("the result is wrong\n", stderr);
    return status == QN_ERROR_UNSUPPORTED ? 77 : status != QN_OK || !right;
}

#endif
