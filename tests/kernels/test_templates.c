/* Elementwise and reduction templates, in the shapes for CPUs and for GPUs. */
#include "support.h"

#include <stdlib.h>
#include <string.h>

#define OPTIONS(...) (&(qn_template_options){sizeof(qn_template_options), __VA_ARGS__})

static void a_statement_runs_over_any_range(void **state)
{
    qn_context *ctx = *state;
    qn_kernel axpy = qn_kernel_elementwise(ctx, "float *y, const float *x, float a // the factor",
                                           "y[i] += a * x[i] + n", NULL);
    qn_array x = FLOATS(ctx, 1, 2, 3, 4, 5), y = FLOATS(ctx, 0, 0, 0, 0, 0);
    QN_APPLY(axpy, y, x, 10);
    assert_values(y, 15, 25, 35, 45, 55);
    QN_APPLY_OVER(axpy, qn_range_from(1, 5, 2), y, x, 0);
    QN_APPLY_OVER(axpy, qn_range_from(4, -1, -4), y, x, 100);
    QN_APPLY_OVER(axpy, qn_range_from(9, 3, 1), y, x, 1);
    assert_values(y, 117, 27, 35, 47, 557);
    QN_APPLY(axpy, qn_slice(y, 0, 3, QN_NONE, -2), x, -1);
    assert_values(y, 117, 27, 35, 48, 557);
    QN_APPLY(axpy, y, qn_slice(x, 0, 0, 4, 1), 1);
    assert_error(ctx, QN_ERROR_INDEX,
                 "'global const float *x', but got 4 elements, and i runs from 0 to 4");
    QN_APPLY_OVER(axpy, qn_range_from(1, -2, -1), y, x, 1);
    assert_error(ctx, QN_ERROR_INDEX, "from 1 to -1");
    QN_APPLY_OVER(axpy, qn_range_from(0, 5, 0), y, x, 1);
    assert_error(ctx, QN_ERROR_ARGUMENT, "a step of 0");
    QN_APPLY(axpy, y, x);
    assert_error(ctx, QN_ERROR_ARGUMENT,
                 "takes 3 arguments (global float *y, global const float *x, float a)");
    QN_LAUNCH(axpy, QN_GRID(5), y, x, 1);
    assert_error(ctx, QN_ERROR_ARGUMENT, "is run with QN_APPLY, not QN_LAUNCH");
}

static void code_goes_before_and_after_the_loop(void **state)
{
    qn_context *ctx = *state;
    qn_kernel count = qn_kernel_elementwise(
        ctx, "int *total, int n", "if (!divides(n, i)) continue;\nmine++;",
        OPTIONS("count_multiples", "int divides(int n, int i) { return i % n == 0; }",
                "int mine = 0", "atomic_add(total, mine)"));
    qn_array total = qn_zeros(ctx, QN_I32, QN_SHAPE(1));
    QN_APPLY_OVER(count, qn_range_from(-3000, 7001, 1), total, 3);
    assert_values(total, 3334);
    qn_kernel_info info = {.size = sizeof info};
    qn_kernel_describe(count, &info);
    assert_string_equal(info.name, "count_multiples");
    assert_string_equal(info.log, "");
}

static void mistakes_are_named_by_their_part(void **state)
{
    qn_context *ctx = *state;
    qn_kernel_info info = {.size = sizeof info};
    qn_kernel_describe(qn_kernel_elementwise(ctx, "int *v", "if (v[i]) return; v[i] = 1", NULL),
                       &info);
    assert_non_null(strstr(info.log, "warning: 'return'"));
    qn_kernel_describe(
        qn_kernel_elementwise(ctx, "int *returns", "returns[i] = 1; // return", NULL), &info);
    assert_string_equal(info.log, "");
    bool moved = getenv("QUERN_LAYER_PROFILE"); /* that layer puts lines before the source */
    qn_kernel_elementwise(ctx, "int *v", "v[i] = 1;\nv[i] = oops;", NULL);
    assert_error(ctx, QN_ERROR_BUILD, moved ? "oops" : "statement:2:");
    qn_kernel_reduction(ctx, "int *v", "int", "0", "v[i]", "a + c", NULL);
    assert_error(ctx, QN_ERROR_BUILD, moved ? "'c'" : "combine:1:");
    qn_kernel_elementwise(ctx, "int *", "", NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "no list of parameters");
    qn_kernel_elementwise(ctx, "int *v, int i", "v[0] = i", NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "'i' is the index");
    qn_kernel_elementwise(ctx, "int *v", "", OPTIONS("a()"));
    assert_error(ctx, QN_ERROR_ARGUMENT, "no name for a kernel");
    QN_APPLY(qn_kernel_elementwise(ctx, "int v", "", NULL), 1);
    assert_error(ctx, QN_ERROR_ARGUMENT, "give a range");
}

static void a_reduction_covers_every_length(void **state)
{
    qn_context *ctx = *state;
    qn_kernel dot = qn_kernel_reduction(ctx, "const int *a, const int *b", "int", "0",
                                        "a[i] * b[i]", "a + b", NULL);
    const int lengths[] = {0, 1, 7, 9, 255, 257, 1000, 1025, 5003};
    for (size_t i = 0; i < sizeof lengths / sizeof lengths[0]; i++) {
        int n = lengths[i], expected = n * (n - 1) / 2;
        assert_values(
            QN_REDUCE(dot, qn_arange(ctx, QN_I32, 0, n, 1), qn_ones(ctx, QN_I32, QN_SHAPE(n))),
            expected);
    }
    qn_array v = qn_arange(ctx, QN_I32, 0, 10, 1);
    assert_values(QN_REDUCE_OVER(dot, qn_range_from(9, 0, -4), v, v), 81 + 25 + 1);
    assert_int_equal(qn_ndim(QN_REDUCE(dot, v, v)), 0);
    qn_kernel moments = qn_kernel_reduction(ctx, "const int *v", "float3", "0",
                                            "(float3)(1, v[i], v[i] * v[i])", "a + b", NULL);
    assert_values(QN_REDUCE(moments, v), 10, 45, 285);
}

static void a_reduction_takes_structs(void **state)
{
    qn_context *ctx = *state;
    typedef struct {
        int32_t low, high;
        int16_t count;
    } extent;
    const qn_field fields[] = {QN_FIELD(extent, low, "int"), QN_FIELD(extent, high, "int"),
                               QN_FIELD(extent, count, "short")};
    qn_struct type = qn_struct_create(ctx, "extent", sizeof(extent), fields, 3);
    qn_kernel measure = qn_kernel_reduction(
        ctx, "const int *v", "extent", "(extent){INT_MAX, INT_MIN, 0}", "(extent){v[i], v[i], 1}",
        "(extent){min(a.low, b.low), max(a.high, b.high), a.count + b.count}",
        OPTIONS(.program = &(qn_program_options){sizeof(qn_program_options), .structs = &type, 1}));
    extent found = {0};
    qn_to_host(QN_REDUCE(measure, qn_arange(ctx, QN_I32, -100, 2900, 1)), QN_U8, &found,
               sizeof found);
    assert_ok(ctx);
    assert_true(found.low == -100 && found.high == 2899 && found.count == 3000);
}

static int open_fresh(void **state)
{
    *state = qn_open(NULL);
    return qn_error(*state) != QN_OK;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_statement_runs_over_any_range),
        cmocka_unit_test(code_goes_before_and_after_the_loop),
        cmocka_unit_test(mistakes_are_named_by_their_part),
        cmocka_unit_test(a_reduction_covers_every_length),
        cmocka_unit_test(a_reduction_takes_structs),
    };
    setenv("QUERN_TUNE", "chunks=1", 1);
    int failures = cmocka_run_group_tests_name("chunks", tests, open_fresh, close_context);
    setenv("QUERN_TUNE", "chunks=0,group_size=16,groups_per_unit=20", 1);
    return failures + cmocka_run_group_tests_name("strided", tests, open_fresh, close_context);
}
