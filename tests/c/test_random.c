/* Random arrays from C, and the device headers that give users' kernels the same numbers. */
#include "support.h"

#include "topics/random/draw.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void the_end_words_give_inner_values(void **state)
{
    qn_context *ctx = *state;
    const uint32_t ends[] = {0, UINT32_MAX};
    qn_array words = qn_from_host(ctx, QN_U32, QN_SHAPE(2), ends, sizeof ends);
    assert_values(qi_uniform_of(QN_F32, words, words), 0, 1 - 0x1p-24);
    assert_near(qi_normal_of(QN_F32, words, words), 1e-6, -6.337957754553789, 6.337957754553789);
    assert_near(qi_exponential_of(QN_F32, words, words), 1e-6, 33 * M_LN2, 0);
    if (!qn_context_has_dtype(ctx, QN_F64))
        return;
    assert_values(qi_uniform_of(QN_F64, words, words), 0, 1 - 0x1p-53);
    assert_near(qi_normal_of(QN_F64, words, words), 1e-14, -9.155293772686072, 9.155293772686072);
}

static void monte_carlo_takes_no_memory(void **state)
{
    qn_context *ctx = *state;
    const int64_t points = 20000000;
    qn_array x = qn_uniform(ctx, QN_F32, QN_SHAPE(points), qn_philox(1, 0));
    qn_array y = qn_uniform(ctx, QN_F32, QN_SHAPE(points), qn_philox(1, 1));
    double inside = qn_item(QN_EXPR("sum(x * x + y * y < 1)", x, y));
    assert_true(fabs(4 * inside / (double)points - M_PI) < 2e-3);
    assert_in_range(stats_of(ctx).peak_bytes, 1, 1 << 20);
    assert_in_range(stats_of(ctx).launches, 1, 2);
}

static void seeds_and_sizes_are_arguments(void **state)
{
    qn_context *ctx = *state;
    for (int i = 0; i < 5; i++) {
        qn_context_reset_stats(ctx);
        qn_eval(qn_uniform(ctx, QN_DEFAULT_DTYPE, QN_SHAPE(100 + i), qn_philox(i, 7 * i)));
        assert_int_equal(stats_of(ctx).compiles + stats_of(ctx).disk_hits > 0, i == 0);
    }
    qn_uniform(ctx, QN_F32, QN_SHAPE(1), (qn_seed){0, 0, (qn_generator)2});
    assert_error(ctx, QN_ERROR_ARGUMENT, "2 is no generator");
}

static const char SOURCE[] =
    "#include <quern/random.h>\n"
    "#include <quern/complex.h>\n"
    "kernel void blocks(global uint4 *v, int threefry) {\n"
    "    v[0] = threefry ? qn_threefry4x32(v[0], v[1]) : qn_philox4x32(v[0], v[1].lo);\n"
    "}\n"
    "kernel void draw(global float *u, global float4 *n, global int *k) {\n"
    "    int i = get_global_id(0);\n"
    "    u[i] = qn_uniform_float(qn_threefry(5, 2), i);\n"
    "    n[i] = qn_normal_float4(qn_philox(6, 0), i);\n"
    "    k[i] = qn_integer(qn_philox(7, 0), i, -2000000000, 200000000);\n"
    "}\n"
    "kernel void euler(global float2 *z) {\n"
    "    z[0] = qn_cdivide_float(qn_cexp_float(z[0]), qn_csqrt_float((float2)(-4, 0)));\n"
    "}\n";

static void kernels_draw_what_arrays_do(void **state)
{
    qn_context *ctx = *state;
    qn_program program = qn_program_from_source(ctx, SOURCE, NULL);
    assert_string_equal(qn_program_log(program), "");
    qn_array u = qn_empty(ctx, QN_F32, QN_SHAPE(50)), n = qn_empty(ctx, QN_F32, QN_SHAPE(200));
    qn_array k = qn_empty(ctx, QN_I32, QN_SHAPE(50));
    QN_LAUNCH(qn_program_kernel(program, "draw"), QN_GRID(50), u, n, k);
    assert_values(QN_EXPR("sum((u == uniform(50, seed=5, stream=2, generator='threefry')) & "
                          "(k == integers(50, -2000000000, 200000000, seed=7, dtype=int32)))",
                          u, k),
                  50);
    assert_values(
        qn_allclose(n, qn_normal(ctx, QN_F32, QN_SHAPE(200), qn_philox(6, 0)), 5e-7, 5e-7), 1);

    qn_array z = FLOATS(ctx, 0, (float)(M_PI / 4));
    QN_LAUNCH(qn_program_kernel(program, "euler"), QN_GRID(1), z);
    assert_near(z, 1e-6, M_SQRT1_2 / 2, -M_SQRT1_2 / 2);
}

/* A line is a name, the rounds, and then the words of the counter, the key and the answer. */
static bool check_known_answer(qn_kernel kernel, const char *line)
{
    bool threefry = strncmp(line, "threefry4x32 20 ", 16) == 0;
    if (!threefry && strncmp(line, "philox4x32 10 ", 14) != 0)
        return false;
    uint32_t words[8] = {0};
    char *at = strchr(strchr(line, ' ') + 1, ' ');
    for (int i = 0; i < (threefry ? 8 : 6); i++)
        words[i] = (uint32_t)strtoul(at, &at, 16);
    qn_array block = qn_from_host(kernel.context, QN_U32, QN_SHAPE(8), words, sizeof words);
    QN_LAUNCH(kernel, QN_GRID(1), block, (int)threefry);
    assert_int_equal(qn_to_host(block, QN_U32, words, sizeof words), QN_OK);
    for (int i = 0; i < 4; i++)
        assert_int_equal(words[i], strtoul(at, &at, 16));
    return true;
}

static void the_generators_give_the_known_answers(void **state)
{
    const char *shared = getenv("QUERN_SHARED_DIR");
    char line[4096];
    snprintf(line, sizeof line, "%s/data/rng/kat_vectors.txt", shared ? shared : "");
    FILE *file = shared ? fopen(line, "r") : NULL;
    if (!file) {
        print_message("the known answers are not there; set QUERN_SHARED_DIR\n");
        skip();
        return;
    }
    qn_kernel kernel = qn_kernel_from_source(*state, SOURCE, "blocks");
    int checked = 0;
    while (fgets(line, sizeof line, file))
        checked += check_known_answer(kernel, line);
    fclose(file);
    assert_int_equal(checked, 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(the_end_words_give_inner_values),
        CONTEXT_TEST(monte_carlo_takes_no_memory),
        CONTEXT_TEST(seeds_and_sizes_are_arguments),
        CONTEXT_TEST(kernels_draw_what_arrays_do),
        CONTEXT_TEST(the_generators_give_the_known_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
