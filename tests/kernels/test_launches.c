/* Checked launches: values, arrays, views and grids. */
#include "support.h"

#include <math.h>

static const char SOURCE[] =
    "kernel void scale(global float *v, float factor) { v[get_global_id(0)] *= factor; }\n"
    "kernel void add(global float *out, global const float *a, global float *b) {\n"
    "    size_t i = get_global_id(0); out[i] = a[i] + b[i]; }\n"
    "kernel void numbers(global float *out, int i, uchar c, float f, float3 v, int2 p) {\n"
    "    out[0] = i; out[1] = c; out[2] = f; vstore3(v, 1, out); out[6] = p.x; out[7] = p.y; }\n"
    "kernel void fours(global float4 *v) { v[get_global_id(0)] = v[get_global_id(0)].wzyx; }\n"
    "kernel void threes(global float3 *v) { v[0] = 1; }\n"
    "kernel void pairs(global float2 *z, float2 w) { z[get_global_id(0)] += w; }\n"
    "kernel void reverse(global float *v, local float *room, constant float *plus) {\n"
    "    size_t i = get_local_id(0); room[i] = v[i]; barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    v[i] = room[get_local_size(0) - 1 - i] + (plus ? *plus : 0); }\n"
    /* Without loops over the dimensions, which PoCL 7.1 compiles wrongly here. */
    "#define EACH(f) (int3)(f(0), f(1), f(2))\n"
    "kernel void sizes(global int *out) {\n"
    "    if (any(EACH(get_global_id) != EACH(get_global_offset))) return;\n"
    "    vstore3(EACH(get_global_size), 0, out); vstore3(EACH(get_local_size), 1, out);\n"
    "    vstore3(EACH(get_global_id), 2, out); }\n"
    "kernel __attribute__((reqd_work_group_size(2, 3, 1))) void fixed(global int *out) {\n"
    "    atomic_inc(out); }\n";

/* Holds the program, so that the tests compile it once. */
static qn_context *keeper;

static qn_kernel kernel_of(qn_context *ctx, const char *name)
{
    if (!keeper && (keeper = qn_open_sibling(ctx)))
        qn_program_from_source(keeper, SOURCE, NULL);
    return qn_kernel_from_source(ctx, SOURCE, name);
}

static void numbers_convert_where_nothing_is_lost(void **state)
{
    qn_context *ctx = *state;
    qn_kernel numbers = kernel_of(ctx, "numbers");
    qn_array out = qn_empty(ctx, QN_F32, QN_SHAPE(8));
    const qn_int2 pair = {7, 8};
    QN_LAUNCH(numbers, QN_GRID(1), out, -2.0, true, 1, QN_VECTOR(4, 5, 6.5), QN_BYTES(pair));
    assert_values(out, -2, 1, 1, 4, 5, 6.5, 7, 8);
    QN_LAUNCH(numbers, QN_GRID(1), out, qn_scalar(ctx, 3), 255U, qn_index(out, 0, 5),
              FLOATS(ctx, 1, 2, 3), QN_VECTOR(-1, 0));
    assert_values(out, 3, 255, 6.5, 1, 2, 3, -1, 0);
    QN_LAUNCH(numbers, QN_GRID(1), out, 0, 0, 0.1, QN_VECTOR(0, 0, INFINITY), QN_BYTES(pair));
    assert_values(out, 0, 0, 0.1F, 0, 0, INFINITY, 7, 8);
}

static void other_values_are_refused_by_name(void **state)
{
    qn_context *ctx = *state;
    qn_kernel numbers = kernel_of(ctx, "numbers");
    qn_array out = FLOATS(ctx, 1, 2, 3, 4, 5, 6, 7, 8);
    const qn_arg good[] = {QN_ARG(out), QN_ARG(0),          QN_ARG(0),
                           QN_ARG(0),   QN_VECTOR(0, 0, 0), QN_VECTOR(0, 0)};
    const struct {
        size_t index;
        qn_arg value;
        const char *words;
    } cases[] = {
        {0, QN_ARG(1), "argument 1 of 'numbers' is 'global float *out', but got a number"},
        {0, QN_ARG(qn_zeros(ctx, QN_I32, QN_SHAPE(8))), "an array of int32; convert it to float32"},
        {1, QN_ARG(1.5), "argument 2 of 'numbers' is 'int i', but got 1.5"},
        {1, QN_ARG(2147483648), "2147483648, which int32 cannot hold"},
        {1, QN_ARG(NAN), "nan"},
        {1, QN_ARG(out), "shape (8,)"},
        {1, qn_arg_local(1), "got local memory"},
        {2, QN_ARG(-1), "'uchar c', but got -1"},
        {2, QN_ARG(256), "uint8 cannot hold"},
        {3, QN_ARG(16777217), "16777217, which float32 cannot hold"},
        {3, QN_ARG(UINT64_MAX), "float32 cannot hold"},
        {3, QN_ARG(1e39), "float32 cannot hold"},
        {3, qn_arg_complex(1, 2), "complex"},
        {4, QN_ARG(1), "QN_VECTOR"},
        {4, QN_VECTOR(1, 2), "got 2 numbers, and it holds 3"},
        {5, QN_VECTOR(1, 2.5), "'int2 p', but got 2.5"},
        {5, QN_BYTES(good), "and it has 8 on the device"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        qn_arg args[6];
        for (size_t k = 0; k < 6; k++)
            args[k] = k == cases[i].index ? cases[i].value : good[k];
        qn_launch(numbers, QN_GRID(1), args, 6);
        assert_error(ctx, QN_ERROR_TYPE, cases[i].words);
    }
    QN_LAUNCH(numbers, QN_GRID(1), out);
    assert_error(ctx, QN_ERROR_ARGUMENT, "'numbers' takes 6 arguments (global float *out, int i, ");
    QN_LAUNCH(numbers, QN_GRID(1));
    assert_error(ctx, QN_ERROR_ARGUMENT, "test_launches.c:");
    assert_values(out, 1, 2, 3, 4, 5, 6, 7, 8);
}

static void a_write_makes_a_new_version(void **state)
{
    qn_context *ctx = *state;
    qn_array v = FLOATS(ctx, 1, 2, 3), pending = qn_add(v, v), copy = qn_copy(v),
             view = qn_slice(v, 0, 1, 3, 1);
    QN_LAUNCH(kernel_of(ctx, "scale"), QN_GRID(3), v, 10);
    assert_values(v, 10, 20, 30);
    assert_values(view, 20, 30);
    assert_values(pending, 2, 4, 6);
    assert_values(copy, 1, 2, 3);
    QN_LAUNCH(kernel_of(ctx, "add"), QN_GRID(3), v, qn_add(v, v), v);
    assert_values(v, 30, 60, 90);
    uint64_t allocations = stats_of(ctx).allocations + stats_of(ctx).pool_hits;
    QN_LAUNCH(kernel_of(ctx, "add"), QN_GRID(3), copy, copy, copy);
    assert_values(copy, 2, 4, 6);
    assert_int_equal(stats_of(ctx).allocations + stats_of(ctx).pool_hits, allocations);
}

static void views_are_packed_and_copied_back(void **state)
{
    qn_context *ctx = *state;
    qn_kernel scale = kernel_of(ctx, "scale"), add = kernel_of(ctx, "add");
    qn_array v = FLOATS(ctx, 1, 2, 3, 4, 5, 6), before = qn_copy(v);
    QN_LAUNCH(scale, QN_GRID(2), qn_slice(v, 0, 1, 3, 1), 10);
    QN_LAUNCH(scale, QN_GRID(2), qn_slice(v, 0, QN_NONE, QN_NONE, -2), -1);
    assert_values(v, 1, 20, 30, -4, 5, -6);
    assert_values(before, 1, 2, 3, 4, 5, 6);
    qn_array even = qn_slice(v, 0, 0, 6, 2), odd = qn_slice(v, 0, 1, 6, 2);
    QN_LAUNCH(add, QN_GRID(3), even, odd, odd);
    QN_LAUNCH(add, QN_GRID(3), odd, even, odd);
    assert_values(v, 40, 60, -8, -12, -12, -18);
    qn_array matrix = qn_reshape(before, QN_SHAPE(2, 3));
    qn_array left = qn_slice(matrix, 1, 0, 1, 1), right = qn_slice(matrix, 1, 1, 3, 1);
    QN_LAUNCH(add, QN_GRID(2), left, qn_transpose(matrix), right);
    assert_values(before, 3, 2, 3, 7, 5, 6);
    QN_LAUNCH(add, QN_GRID(3), v, v, odd);
    assert_error(ctx, QN_ERROR_ARGUMENT, "may overlap 'out'");
}

static void a_broadcast_view_is_never_copied_back(void **state)
{
    qn_context *ctx = *state;
    qn_array one = FLOATS(ctx, 1), out = qn_empty(ctx, QN_F32, QN_SHAPE(3));
    QN_LAUNCH(kernel_of(ctx, "scale"), QN_GRID(3), qn_broadcast_to(one, QN_SHAPE(3)), 5);
    QN_LAUNCH(kernel_of(ctx, "add"), QN_GRID(3), out, qn_arange(ctx, QN_F32, 0, 3, 1),
              qn_broadcast_to(one, QN_SHAPE(3)));
    assert_values(one, 1);
    assert_values(out, 1, 2, 3);
}

static void arrays_fit_vector_pointers(void **state)
{
    qn_context *ctx = *state;
    qn_kernel fours = kernel_of(ctx, "fours");
    qn_array v = FLOATS(ctx, 0, 1, 2, 3, 4);
    QN_LAUNCH(fours, QN_GRID(1), v);
    assert_error(ctx, QN_ERROR_SHAPE, "5 elements of float32, which do not divide by 4");
    QN_LAUNCH(fours, QN_GRID(1), qn_slice(v, 0, 1, 5, 1));
    assert_values(v, 0, 4, 3, 2, 1);
    QN_LAUNCH(kernel_of(ctx, "threes"), QN_GRID(1), qn_zeros(ctx, QN_F32, QN_SHAPE(4, 3)));
    assert_error(ctx, QN_ERROR_SHAPE, "takes the room of four");
    qn_array z = qn_ones(ctx, QN_C64, QN_SHAPE(2));
    QN_LAUNCH(kernel_of(ctx, "pairs"), QN_GRID(2), z, qn_arg_complex(2, 3));
    QN_LAUNCH(kernel_of(ctx, "scale"), QN_GRID(1), qn_imag(z), 2);
    assert_values(qn_real(z), 3, 3);
    assert_values(qn_imag(z), 6, 3);
    _Alignas(16) float host[] = {0, 1, 2, 3, 4};
    qn_array unaligned = qn_wrap_host(ctx, QN_F32, QN_SHAPE(4), host + 1, 4 * sizeof(float));
    QN_LAUNCH(fours, QN_GRID(1), unaligned);
    assert_values(unaligned, 4, 3, 2, 1);
    qn_free(unaligned);
}

static void local_and_constant_memory(void **state)
{
    qn_context *ctx = *state;
    qn_kernel reverse = kernel_of(ctx, "reverse");
    qn_grid grid = qn_grid_group(QN_GRID(3), QN_GRID(3));
    qn_array v = FLOATS(ctx, 1, 2, 3);
    QN_LAUNCH(reverse, grid, v, qn_arg_local(3), FLOATS(ctx, 10));
    assert_values(v, 13, 12, 11);
    QN_LAUNCH(reverse, grid, v, qn_arg_local(3), qn_arg_null());
    assert_values(v, 11, 12, 13);
    QN_LAUNCH(reverse, grid, v, qn_arg_local(INT64_MAX), v);
    assert_error(ctx, QN_ERROR_LIMIT, "bytes of local memory on");
    QN_LAUNCH(reverse, grid, v, qn_arg_local(0), v);
    assert_error(ctx, QN_ERROR_ARGUMENT, "the least is 1");
    QN_LAUNCH(reverse, grid, v, 3, v);
    assert_error(ctx, QN_ERROR_TYPE, "qn_arg_local");
    QN_LAUNCH(reverse, grid, v, qn_arg_local(3), qn_zeros(ctx, QN_F32, QN_SHAPE((int64_t)1 << 40)));
    assert_error(ctx, QN_ERROR_LIMIT, "as constant");
}

static void grids_have_groups_and_offsets(void **state)
{
    qn_context *ctx = *state;
    qn_kernel sizes = kernel_of(ctx, "sizes"), fixed = kernel_of(ctx, "fixed");
    qn_array out = qn_zeros(ctx, QN_I32, QN_SHAPE(9)), count = qn_zeros(ctx, QN_I32, QN_SHAPE(1));
    qn_grid grid = qn_grid_offset(qn_grid_group(QN_GRID(5, 3, 2), QN_GRID(2, 3)), QN_GRID(7, 8, 9));
    QN_LAUNCH(sizes, grid, out);
    assert_error(ctx, QN_ERROR_SHAPE,
                 "a grid of 5 x 3 x 2 does not divide into groups of 2 x 3 x 1");
    QN_LAUNCH(sizes, qn_grid_round_up(grid), out);
    assert_values(out, 6, 3, 2, 2, 3, 1, 7, 8, 9);
    QN_LAUNCH(sizes, qn_grid_round_up(QN_GRID(1)), out);
    assert_true(qn_item(QN_EXPR("(out[0] == out[3]) & (out[0] > 1)", out)) == 1);
    QN_LAUNCH(fixed, qn_grid_round_up(QN_GRID(3, 3)), count);
    QN_LAUNCH(fixed, QN_GRID(0, 3), count);
    assert_values(count, 12);
    grid = qn_grid_for(qn_zeros(ctx, QN_U8, QN_SHAPE(2, 3, 4, 5)));
    assert_true(grid.rank == 3 && grid.items[0] == 5 && grid.items[1] == 4 && grid.items[2] == 6);
}

static void bad_grids_are_refused(void **state)
{
    qn_context *ctx = *state;
    qn_kernel sizes = kernel_of(ctx, "sizes"), fixed = kernel_of(ctx, "fixed");
    qn_array out = qn_zeros(ctx, QN_I32, QN_SHAPE(9));
    QN_LAUNCH(fixed, qn_grid_group(QN_GRID(6, 6), QN_GRID(3, 2)), out);
    assert_error(ctx, QN_ERROR_ARGUMENT, "requires groups of 2 x 3 x 1, but got groups of 3 x 2");
    QN_LAUNCH(fixed, QN_GRID(6), out);
    assert_error(ctx, QN_ERROR_ARGUMENT, "but got a grid of 6");
    QN_LAUNCH(sizes, qn_grid_group(QN_GRID(1 << 20), QN_GRID(1 << 20)), out);
    assert_error(ctx, QN_ERROR_LIMIT, "is too large: 'sizes' takes at most");
    QN_LAUNCH(sizes, qn_grid_group(QN_GRID(4, 4), QN_GRID(2, 0)), out);
    assert_error(ctx, QN_ERROR_SHAPE, "is empty");
    QN_LAUNCH(sizes, qn_grid_group(QN_GRID(4, 4), QN_GRID(0, 2)), out);
    assert_error(ctx, QN_ERROR_SHAPE, "is empty");
    QN_LAUNCH(sizes, qn_grid_group(QN_GRID(4), QN_GRID(2, 2)), out);
    assert_error(ctx, QN_ERROR_SHAPE, "more dimensions than the grid");
    QN_LAUNCH(sizes, QN_GRID(-1), out);
    assert_error(ctx, QN_ERROR_SHAPE, "does not lie between 0 and");
    qn_grid last = qn_grid_offset(QN_GRID(1), QN_GRID(((int64_t)1 << 58) - 1));
    QN_LAUNCH(sizes, qn_grid_round_up(last), out);
    assert_error(ctx, QN_ERROR_SHAPE, "does not lie between 0 and");
    QN_LAUNCH(sizes, QN_GRID(1, 1, 1, 1), out);
    assert_error(ctx, QN_ERROR_SHAPE, "1 to 3 dimensions, not 4");
}

static void a_skipped_launch_leaves_its_targets_invalid(void **state)
{
    qn_context *ctx = *state;
    qn_kernel add = kernel_of(ctx, "add");
    qn_array out = FLOATS(ctx, 1), in = FLOATS(ctx, 2);
    qn_error_raise(ctx, QN_ERROR_ARGUMENT, "earlier");
    QN_LAUNCH(add, QN_GRID(1), out, in, out);
    assert_error(ctx, QN_ERROR_ARGUMENT, "earlier");
    assert_values(in, 2);
    qn_item(out);
    assert_error(ctx, QN_ERROR_HANDLE, "invalid");
    QN_LAUNCH((qn_kernel){0}, QN_GRID(1), in);
    assert_error(ctx, QN_ERROR_HANDLE, "the kernel handle is empty");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(numbers_convert_where_nothing_is_lost),
        CONTEXT_TEST(other_values_are_refused_by_name),
        CONTEXT_TEST(a_write_makes_a_new_version),
        CONTEXT_TEST(views_are_packed_and_copied_back),
        CONTEXT_TEST(a_broadcast_view_is_never_copied_back),
        CONTEXT_TEST(arrays_fit_vector_pointers),
        CONTEXT_TEST(local_and_constant_memory),
        CONTEXT_TEST(grids_have_groups_and_offsets),
        CONTEXT_TEST(bad_grids_are_refused),
        CONTEXT_TEST(a_skipped_launch_leaves_its_targets_invalid),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    qn_close(keeper);
    close_first_context();
    return failures;
}
