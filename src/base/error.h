/* A failure as the layers without a context report it to their caller. */
#ifndef QI_BASE_ERROR_H
#define QI_BASE_ERROR_H

#include <quern/types.h>

#define QI_PRINTF(format_at, values_at) __attribute__((format(printf, format_at, values_at)))
#define QI_COUNT(list) (sizeof(list) / sizeof((list)[0]))

typedef struct qi_error {
    qn_status status;
    char message[1024];
} qi_error;

void qi_error_write(qi_error *error, qn_status status, const char *format, ...) QI_PRINTF(3, 4);

/* Records the failure and is false, so that `return qi_error_set(...)` ends a function. */
#define qi_error_set(...) (qi_error_write(__VA_ARGS__), qi_false())

static inline bool qi_false(void)
{
    return false;
}

#endif
