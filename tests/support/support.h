/* What the C tests share: a context for each test, and assertions about arrays and errors. */
#ifndef QUERN_TESTS_SUPPORT_H
#define QUERN_TESTS_SUPPORT_H

#include <quern/quern.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A test whose *state is a context. It fails if it leaves an error there. */
#define CONTEXT_TEST(function) \
    cmocka_unit_test_setup_teardown(function, open_context, close_context)
int open_context(void **state);
int close_context(void **state);
/* Runs at exit, which is too late for Oclgrind: a program that it runs calls this before. */
void close_first_context(void);

/* The array's elements in row order, to within `tolerance` times their size. NaN equals NaN. */
#define assert_near(a, tolerance, ...)                        \
    check_values(a, tolerance, (const double[]){__VA_ARGS__}, \
                 sizeof((const double[]){__VA_ARGS__}) / sizeof(double), __FILE__, __LINE__)
#define assert_values(a, ...) assert_near(a, 0, __VA_ARGS__)
void check_values(qn_array a, double tolerance, const double *expected, size_t count,
                  const char *file, int line);

#define assert_ok(ctx) check_error(ctx, QN_OK, "", __FILE__, __LINE__)
/* The context has this error, with `words` in its message. Clears it. */
#define assert_error(ctx, status, words) check_error(ctx, status, words, __FILE__, __LINE__)
void check_error(qn_context *ctx, qn_status status, const char *words, const char *file, int line);

/* A computed float32 vector. */
#define FLOATS(ctx, ...)                                                                      \
    qn_from_host(ctx, QN_F32, QN_SHAPE(sizeof((const float[]){__VA_ARGS__}) / sizeof(float)), \
                 (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}))

qn_stats stats_of(qn_context *ctx);

#endif
