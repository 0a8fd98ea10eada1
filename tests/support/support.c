/* What the C tests share. */
#include "support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each test's context is a sibling of this one, so that they share compiled programs. */
static qn_context *first_context;

void close_first_context(void)
{
    qn_close(first_context);
    first_context = NULL;
}

int open_context(void **state)
{
    if (!first_context) {
        first_context = qn_open(NULL);
        atexit(close_first_context);
    }
    *state = qn_open_sibling(first_context);
    if (qn_error(first_context) != QN_OK)
        print_error("%s\n", qn_error_message(first_context));
    return qn_error(*state) != QN_OK;
}

int close_context(void **state)
{
    return qn_close(*state) != QN_OK;
}

void check_error(qn_context *ctx, qn_status status, const char *words, const char *file, int line)
{
    bool matches = qn_error(ctx) == status && strstr(qn_error_message(ctx), words);
    if (!matches)
        print_error("expected status %d with \"%s\", but found %d: %s\n", status, words,
                    qn_error(ctx), qn_error_message(ctx));
    qn_error_clear(ctx);
    if (!matches)
        _fail(file, line);
}

void check_values(qn_array a, double tolerance, const double *expected, size_t count,
                  const char *file, int line)
{
    double *found = calloc(count, sizeof *found);
    bool right = found && qn_size(a) == (int64_t)count &&
                 qn_to_host(a, QN_F64, found, count * sizeof *found) == QN_OK;
    for (size_t i = 0; right && i < count; i++) {
        right = found[i] == expected[i] || (isnan(found[i]) && isnan(expected[i])) ||
                (isfinite(expected[i]) &&
                 fabs(found[i] - expected[i]) <= tolerance * fabs(expected[i]));
        if (!right)
            print_error("element %zu is %.17g, not %.17g\n", i, found[i], expected[i]);
    }
    free(found);
    check_error(a.context, QN_OK, "", file, line);
    if (!right) {
        print_error("expected %zu elements, and the array is %s\n", count, qn_format(a, NULL));
        _fail(file, line);
    }
}

qn_stats stats_of(qn_context *ctx)
{
    qn_stats stats = {.size = sizeof stats};
    qn_context_stats(ctx, &stats);
    return stats;
}
