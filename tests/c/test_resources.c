/* The pool, long loops, threads, forks and the program's locale. */
#include "support.h"

#include <dlfcn.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MEGABYTE = 1 << 20, THREADS = 8 };

static qn_array megabytes(qn_context *ctx, int count)
{
    return qn_empty(ctx, QN_U8, QN_SHAPE(count * MEGABYTE));
}

static void pool_reuses_and_trims(void **state)
{
    qn_context *ctx = *state;
    qn_free(megabytes(ctx, 1));
    assert_int_equal(stats_of(ctx).pooled_bytes, MEGABYTE);
    qn_free(megabytes(ctx, 1));
    assert_int_equal(stats_of(ctx).pool_hits, 1);
    assert_int_equal(stats_of(ctx).allocations, 1);
    qn_pool_trim(ctx, 0);
    assert_int_equal(stats_of(ctx).pooled_bytes, 0);

    qn_context *without =
        qn_open_with(&(qn_context_options){sizeof(qn_context_options), .flags = QN_NO_POOL});
    qn_free(megabytes(without, 1));
    assert_int_equal(stats_of(without).pooled_bytes, 0);
    assert_int_equal(qn_close(without), QN_OK);
}

static void out_of_memory_names_the_holders(void **state)
{
    (void)state;
    qn_context *ctx = qn_open_with(
        &(qn_context_options){sizeof(qn_context_options), .memory_limit = 8 * MEGABYTE});
    qn_empty(ctx, QN_F32, QN_SHAPE(1000000000, 1000000000));
    assert_error(ctx, QN_ERROR_SHAPE, "(1000000000, 1000000000)");
    qn_empty(ctx, QN_F32, QN_SHAPE(1000000000, 1000000));
    assert_error(ctx, QN_ERROR_MEMORY, "out of memory");
    qn_array first = megabytes(ctx, 5);
    megabytes(ctx, 9);
    assert_error(ctx, QN_ERROR_MEMORY, "may hold 8.4 MB; work in smaller pieces");
    megabytes(ctx, 4);
    assert_error(ctx, QN_ERROR_MEMORY, "from qn_empty");
    qn_free(first);
    megabytes(ctx, 7);
    assert_in_range(stats_of(ctx).live_bytes + stats_of(ctx).pooled_bytes, 7 * MEGABYTE,
                    8 * MEGABYTE);
    assert_int_equal(qn_close(ctx), QN_OK);
}

/* 0 where it cannot be known, as under AddressSanitizer, which holds on to freed memory. */
static long resident_kilobytes(void)
{
    char line[128] = "";
    FILE *file = dlsym(RTLD_DEFAULT, "__asan_init") ? NULL : fopen("/proc/self/statm", "r");
    if (!file)
        return 0;
    const char *second = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return second ? strtol(second, NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024) : 0;
}

/* Runs `step` many times, and checks that the later runs take no more memory. */
static void assert_flat(qn_array x, int steps, void (*step)(qn_array x, int i))
{
    qn_context *ctx = x.context;
    long resident = 0;
    uint64_t peak = 0;
    qn_scope scope = qn_scope_begin(ctx);
    for (int i = 0; i < steps; i++) {
        qn_scope_reset(scope);
        step(x, i);
        if (i == steps / 5) {
            resident = resident_kilobytes();
            peak = stats_of(ctx).peak_bytes;
        }
    }
    qn_scope_end(scope);
    assert_int_equal(qn_finish(ctx), QN_OK);
    assert_int_equal(stats_of(ctx).peak_bytes, peak);
    assert_true(resident_kilobytes() - resident < 8192);
}

static void count_up(qn_array x, int i)
{
    (void)i;
    qn_assign(x, QN_EXPR("x + 1", x));
}

static void fill_tail(qn_array x, int i)
{
    qn_fill(qn_slice(x, 0, 1, 3, 1), i);
}

static void descend(qn_array w, int i)
{
    (void)i;
    qn_array slope = qn_grad(QN_EXPR("sum((w - 3)**2)", w), w);
    qn_assign(w, QN_EXPR("w - 0.5 * slope", w, slope));
}

static void training_holds_flat_memory(void **state)
{
    qn_array w = qn_watch(FLOATS(*state, 0, 1, 2));
    assert_flat(w, 100000, descend);
    assert_values(w, 3, 3, 3);
}

static void loops_hold_flat_memory(void **state)
{
    const int steps = 1000000, fills = 100000;
    qn_array x = FLOATS(*state, 0, 1, 2);
    assert_flat(x, steps, count_up);
    assert_values(x, steps, steps + 1, steps + 2);
    assert_flat(x, fills, fill_tail);
    assert_values(x, steps, fills - 1, fills - 1);
}

typedef struct worker {
    qn_context *parent;
    int number;
    bool right;
} worker;

static void *fill_own_array(void *user)
{
    worker *self = user;
    qn_context *ctx = qn_open_sibling(self->parent);
    self->right = true;
    for (int round = 0; round < 50; round++) {
        float values[64] = {0};
        qn_to_host(qn_eval(qn_full(ctx, QN_F32, QN_SHAPE(64), self->number)), QN_F32, values,
                   sizeof values);
        for (int i = 0; i < 64; i++)
            self->right &= values[i] == (float)self->number;
    }
    self->right &= qn_close(ctx) == QN_OK;
    return NULL;
}

static void threads_keep_to_their_own(void **state)
{
    pthread_t threads[THREADS];
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){*state, i + 1};
        assert_int_equal(pthread_create(&threads[i], NULL, fill_own_array, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        assert_true(workers[i].right);
}

static void forked_child_gets_an_error(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 1, 2);
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        qn_item(qn_sum(a));
        bool told = strstr(qn_error_message(ctx), "fork") != NULL;
        told &= strstr(qn_error_message(qn_open(NULL)), "fork") != NULL;
        _exit(qn_close(ctx) == QN_OK || !told);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    assert_values(a, 1, 2);
}

static void decimal_comma_changes_nothing(void **state)
{
    if (!setlocale(LC_ALL, "fr_FR.UTF-8"))
        skip();
    qn_array a = FLOATS(*state, 2), product = QN_EXPR("a * 1.5", a);
    const char *text = qn_format(QN_EXPR("product / 2", product), NULL);
    setlocale(LC_ALL, "C");
    assert_values(product, 3);
    assert_string_equal(text, "[1.5]");
}

/* The test is the program's exit status. */
static void exit_with_live_objects(void **state)
{
    (void)state;
    static qn_context *left_open;
    left_open = qn_open(NULL);
    assert_values(FLOATS(left_open, 1), 1);
}

static void queued_uploads_keep_their_values(void **state)
{
    enum { COUNT = 5000, ROUNDS = 40 }; /* several times what is set aside for them */
    qn_context *ctx = *state;
    int32_t values[COUNT];
    qn_array arrays[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COUNT; i++)
            values[i] = round * COUNT + i;
        arrays[round] = qn_from_host(ctx, QN_I32, QN_SHAPE(COUNT), values, sizeof values);
    }
    for (int round = 0; round < ROUNDS; round++) {
        assert_int_equal(qn_to_host(arrays[round], QN_I32, values, sizeof values), QN_OK);
        for (int i = 0; i < COUNT; i++)
            assert_int_equal(values[i], round * COUNT + i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(queued_uploads_keep_their_values),
        CONTEXT_TEST(pool_reuses_and_trims),
        cmocka_unit_test(out_of_memory_names_the_holders),
        CONTEXT_TEST(loops_hold_flat_memory),
        CONTEXT_TEST(training_holds_flat_memory),
        CONTEXT_TEST(threads_keep_to_their_own),
        CONTEXT_TEST(forked_child_gets_an_error),
        CONTEXT_TEST(decimal_comma_changes_nothing),
        cmocka_unit_test(exit_with_live_objects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
