/* The host's monotonic clock. */
#ifndef QI_BASE_CLOCK_H
#define QI_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t qi_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline double qi_seconds(void)
{
    return (double)qi_nanoseconds() * 1e-9;
}

#endif
