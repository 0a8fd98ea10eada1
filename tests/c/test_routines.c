/* Routines: what is traced when, what a body may do, and that every way of stepping agrees. */
#include "support.h"

#include <stdlib.h>

/* A body that is one formula for each output, of the inputs a, b and c and of `outside`. */
typedef struct formulas {
    const char *texts[3];
    int input_count;
    qn_array outside;
    int calls;
} formulas;

static void apply_formulas(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    formulas *body = user;
    const char *names[] = {"a", "b", "c", "outside"};
    qn_arg args[4];
    for (int i = 0; i < 3; i++)
        args[i] = qn_arg_array(in[i < body->input_count ? i : 0]);
    args[3] = qn_arg_array(body->outside);
    body->calls++;
    for (int i = 0; i < 3 && body->texts[i]; i++)
        out[i] = qn_formula(ctx, body->texts[i], names, args, body->outside.context ? 4 : 3);
}

static qn_routine compile(qn_context *ctx, formulas *body)
{
    size_t outputs = 1 + (body->texts[1] != NULL) + (body->texts[2] != NULL);
    return qn_compile(ctx, apply_formulas, (size_t)body->input_count, outputs, body);
}

static void traces_once_for_each_shape_and_type(void **state)
{
    qn_context *ctx = *state;
    formulas body = {{"a * (2 * b + 1)"}, 2};
    qn_routine routine = compile(ctx, &body);
    qn_array out;
    for (int i = 0; i < 3; i++) {
        qn_routine_run(routine, (qn_array[]){FLOATS(ctx, 1, 2), qn_scalar(ctx, i)}, &out);
        assert_values(out, 2 * i + 1, 4 * i + 2);
        assert_int_equal(qn_dtype_of(out), QN_F32);
    }
    assert_int_equal(body.calls, 1);
    qn_routine_run(routine, (qn_array[]){FLOATS(ctx, 1, 2, 3), qn_scalar(ctx, 0)}, &out);
    qn_routine_run(routine, (qn_array[]){qn_flip(FLOATS(ctx, 1, 2)), qn_scalar(ctx, 0)}, &out);
    assert_values(out, 2, 1);
    assert_int_equal(body.calls, 2);
    assert_int_equal(stats_of(ctx).traces, 2);
}

static void read_and_scatter(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    (void)user;
    qn_array a = in[0], t = out[0] = QN_EXPR("a + 1", a);
    out[1] = QN_EXPR("2 * t[1:] + 1", t);
    qn_put(out[0], in[1], qn_scalar(ctx, 9));
}

/* The reader runs ahead of its turn to save the scatter a copy, and the nodes inside it die. */
static void a_scatter_goes_after_a_reader_of_its_target(void **state)
{
    qn_context *ctx = *state;
    qn_array in[] = {FLOATS(ctx, 1, 2, 3), qn_arange_int(ctx, QN_I32, 0, 2, 1)}, out[2];
    qn_routine_run(qn_compile(ctx, read_and_scatter, 2, 2, NULL), in, out);
    assert_values(out[0], 9, 9, 4);
    assert_values(out[1], 7, 9);
}

static void replays_without_planning_or_allocating(void **state)
{
    qn_context *ctx = *state;
    formulas body = {{"a - mean(a)"}, 1};
    qn_routine routine = compile(ctx, &body);
    qn_array a = FLOATS(ctx, 1, 2, 6), out;
    for (int i = 0; i < 5; i++) {
        qn_context_reset_stats(ctx);
        qn_routine_run(routine, &a, &out);
        qn_free(out);
    }
    qn_stats stats = stats_of(ctx);
    assert_int_equal(stats.launches, 1);
    assert_int_equal(stats.schedules + stats.compiles + stats.downloaded_bytes, 0);
}

static void a_scalar_out_of_range_is_refused_as_in_a_call(void **state)
{
    qn_context *ctx = *state;
    formulas body = {{"a + b"}, 2};
    qn_routine routine = compile(ctx, &body);
    qn_array a = qn_astype(FLOATS(ctx, 1, 2), QN_I8), out;
    qn_routine_run(routine, (qn_array[]){a, qn_scalar_int(ctx, 3)}, &out);
    assert_values(out, 4, 5);
    qn_routine_run(routine, (qn_array[]){a, qn_scalar_int(ctx, 300)}, &out);
    assert_error(ctx, QN_ERROR_TYPE, "does not fit int8");
}

static void a_routine_made_after_an_error_gives_empty_outputs(void **state)
{
    qn_context *ctx = *state;
    formulas body = {{"a + b", "a - b"}, 2};
    qn_array in[] = {FLOATS(ctx, 1), FLOATS(ctx, 2)}, out[] = {in[0], in[1]};
    qn_error_raise(ctx, QN_ERROR_ARGUMENT, "an earlier error");
    qn_routine_run(qn_compile(ctx, apply_formulas, 2, 2, &body), in, out);
    for (int i = 0; i < 2; i++) {
        assert_ptr_equal(out[i].context, ctx);
        assert_int_equal(out[i].generation, 0);
    }
    assert_error(ctx, QN_ERROR_ARGUMENT, "an earlier error");
}

static void seeds_are_values(void **state)
{
    qn_context *ctx = *state;
    formulas body = {{"uniform(4, seed=a, stream=b + 1)"}, 2};
    qn_routine routine = compile(ctx, &body);
    for (int64_t seed = 1; seed < (int64_t)1 << 50; seed <<= 20) {
        qn_array out, expected = qn_uniform(ctx, QN_F32, QN_SHAPE(4), qn_philox((uint64_t)seed, 8));
        qn_routine_run(routine, (qn_array[]){qn_scalar_int(ctx, seed), qn_scalar_int(ctx, 7)},
                       &out);
        assert_values(qn_array_equal(out, expected), 1);
    }
    assert_int_equal(body.calls, 1);
}

static void outside_arrays_are_never_stale(void **state)
{
    qn_context *ctx = *state;
    formulas body = {{"a + outside"}, 1, qn_negative(FLOATS(ctx, 1, 2))};
    qn_routine routine = compile(ctx, &body);
    qn_array a = FLOATS(ctx, 10, 20), first, out;
    qn_routine_run(routine, &a, &first);
    qn_fill(qn_index(body.outside, 0, 1), 5);
    qn_routine_run(routine, &a, &out);
    assert_values(first, 9, 18);
    assert_values(out, 9, 25);
    assert_int_equal(body.calls, 1);
    qn_free(body.outside);
    body.outside = qn_scalar(ctx, 100);
    qn_routine_run(routine, &a, &out);
    assert_values(out, 110, 120);
}

static void outputs_are_arrays_of_their_own(void **state)
{
    qn_context *ctx = *state;
    formulas body = {{"a", "a", "array([1., 2], float32)"}, 1};
    qn_routine routine = compile(ctx, &body);
    qn_array a = FLOATS(ctx, 3, 4), out[3];
    for (int run = 0; run < 2; run++) {
        qn_routine_run(routine, &a, out);
        qn_fill(qn_index(out[0], 0, 0), 7);
        assert_values(out[1], 3, 4);
        assert_values(out[2], 1, 2);
        qn_fill(qn_index(out[2], 0, 0), 7);
    }
    assert_values(a, 3, 4);
}

/* Each step launches a user's kernel on an array of its own, with a scalar input. */
static void launch_and_write(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    out[0] = qn_from_host(ctx, QN_F32, QN_SHAPE(3), (const float[]){1, 1, 1}, 3 * sizeof(float));
    qn_array rate = qn_multiply(in[1], qn_scalar(ctx, 2));
    QN_LAUNCH(*(qn_kernel *)user, QN_GRID(3), out[0], in[0], rate);
    qn_assign(qn_index(out[0], 0, 0), qn_index(in[0], 0, 2));
}

static void body_launches_and_writes(void **state)
{
    qn_context *ctx = *state;
    qn_kernel kernel =
        qn_kernel_from_source(ctx,
                              "kernel void add(global float *y, global const float *x, float w)"
                              "{ y[get_global_id(0)] += w * x[get_global_id(0)]; }",
                              "add");
    qn_routine routine = qn_compile(ctx, launch_and_write, 2, 1, &kernel);
    qn_array a = FLOATS(ctx, 1, 2, 3), out;
    qn_routine_run(routine, (qn_array[]){a, qn_scalar(ctx, 1)}, &out);
    assert_values(out, 3, 5, 7);
    qn_kernel_free(kernel);
    qn_routine_repeat(routine, 2, (qn_array[]){a, qn_scalar(ctx, 0.5)}, &out);
    assert_values(out, 4, 4, 5);
}

static void run_inner(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    qn_array once, again[] = {in[0], qn_add(in[1], qn_scalar(ctx, 1))};
    qn_routine_run(*(qn_routine *)user, in, &once);
    again[0] = once;
    qn_routine_repeat(*(qn_routine *)user, 20, again, out);
}

static void body_runs_other_routines(void **state)
{
    qn_context *ctx = *state;
    formulas body = {{"a + b * outside"}, 2, FLOATS(ctx, 1, 2)};
    qn_routine inner = compile(ctx, &body), outer = qn_compile(ctx, run_inner, 2, 1, &inner);
    qn_array a = FLOATS(ctx, 0, 0), out;
    qn_routine_run(outer, (qn_array[]){a, qn_scalar(ctx, 1)}, &out);
    assert_values(out, 41, 82);
    qn_fill(body.outside, 1);
    qn_routine_run(outer, (qn_array[]){a, qn_scalar(ctx, 2)}, &out);
    assert_values(out, 62, 62);
}

static qn_array escaped;

static void misbehave(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    qn_array *outside = user;
    int64_t how = qn_size(in[0]);
    out[0] = qn_negative(in[0]);
    if (how == 1)
        qn_item(qn_sum(in[0]));
    else if (how == 2)
        out[0] = qn_masked(in[0], qn_greater(in[0], qn_scalar(ctx, 0)));
    else if (how == 3)
        qn_fill(*outside, 0);
    else if (how == 4)
        qn_fill(in[0], 0);
    else if (how == 5)
        out[0] = (qn_array){0};
    else if (how == 6)
        qn_map(out[0], QN_MAP_READ);
    else
        escaped = qn_keep(qn_negative(out[0]));
}

static void misuse_is_named(void **state)
{
    static const struct {
        qn_status status;
        const char *words;
    } ERRORS[] = {{QN_ERROR_UNSUPPORTED, "qn_item: this needs values on the host"},
                  {QN_ERROR_UNSUPPORTED, "this needs values on the host"},
                  {QN_ERROR_ARGUMENT, "qn_fill: the body of a routine cannot write"},
                  {QN_ERROR_ARGUMENT, "qn_fill: the body of a routine cannot write"},
                  {QN_ERROR_ARGUMENT, "qn_routine_run: the body did not set output 0"},
                  {QN_ERROR_UNSUPPORTED, "qn_map: this needs values on the host"}};
    qn_context *ctx = *state;
    qn_array outside = FLOATS(ctx, 5), all = FLOATS(ctx, 1, 2, 3, 4, 5, 6, 7), out;
    qn_routine routine = qn_compile(ctx, misbehave, 1, 1, &outside);
    for (int i = 0; i < 6; i++) {
        qn_array a = qn_slice(all, 0, 0, i + 1, 1);
        assert_int_equal(qn_routine_run(routine, &a, &out), ERRORS[i].status);
        assert_error(ctx, ERRORS[i].status, ERRORS[i].words);
        assert_int_equal(out.generation, 0);
        assert_values(qn_add(outside, qn_index(a, 0, 0)), 6);
    }
    qn_routine_run(routine, &all, &out);
    assert_values(qn_sum(out), -28);
    qn_item(qn_sum(escaped));
    assert_error(ctx, QN_ERROR_HANDLE, "made in the body of a routine");
    qn_routine_repeat(routine, -1, &all, &out);
    assert_error(ctx, QN_ERROR_ARGUMENT, "qn_routine_repeat: the number of steps cannot be -1");
    qn_routine_until(routine, 5, &all, &out, NULL);
    assert_error(ctx, QN_ERROR_TYPE, "must be a single bool");
    qn_routine_free(routine);
    qn_routine_run(routine, &all, &out);
    assert_error(ctx, QN_ERROR_HANDLE, "routine");
}

static void a_fault_spoils_the_outputs(void **state)
{
    qn_context *ctx = *state;
    formulas body = {{"a[b]"}, 2};
    qn_array a = FLOATS(ctx, 1, 2), index = qn_astype(FLOATS(ctx, 5), QN_I32), out;
    qn_routine_run(compile(ctx, &body), (qn_array[]){a, index}, &out);
    for (int read = 0; read < 2; read++) {
        qn_item(out);
        assert_error(ctx, QN_ERROR_INDEX, "out of range");
    }
    assert_values(a, 1, 2);
}

static void carries_scalars_and_changing_types(void **state)
{
    qn_context *ctx = *state;
    formulas body = {{"a + b", "b + 0.5"}, 2};
    qn_array in[] = {qn_astype(FLOATS(ctx, 1, 2), QN_I32), qn_scalar_int(ctx, 1)}, out[2];
    qn_routine routine = compile(ctx, &body);
    qn_routine_repeat(routine, 20, in, out);
    assert_values(out[0], 116, 117);
    assert_values(out[1], 11);
    assert_true(qn_is_weak(out[1]));
    qn_routine_repeat(routine, 0, in, out);
    assert_values(out[0], 1, 2);
}

static void stops_at_the_step_that_holds(void **state)
{
    qn_context *ctx = *state;
    formulas body = {{"a + 1", "max(a) + 1 >= b"}, 2};
    qn_routine routine = compile(ctx, &body);
    const int64_t cases[][3] = {
        {5, 100, 5}, {1000, 37, 36}, {1000, 38, 37}, {1000, 0, 1}, {40, 100, 40}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        qn_array in[] = {FLOATS(ctx, 0, 1), qn_scalar_int(ctx, cases[i][1])}, out[2];
        int64_t steps;
        qn_context_reset_stats(ctx);
        qn_routine_until(routine, cases[i][0], in, out, &steps);
        assert_int_equal(steps, cases[i][2]);
        assert_values(out[0], (double)steps, (double)steps + 1);
        assert_values(out[1], steps < cases[i][0]);
    }
}

static void routines_can_be_turned_off(void **state)
{
    qn_context *ctx = *state;
    formulas body = {{"a + a"}, 1};
    setenv("QUERN_ROUTINES", "off", 1);
    qn_routine routine = compile(ctx, &body);
    unsetenv("QUERN_ROUTINES");
    qn_array a = FLOATS(ctx, 1, 2), out;
    qn_routine_repeat(routine, 3, &a, &out);
    assert_values(out, 8, 16);
    assert_int_equal(body.calls, 3);
}

static void multiplies_by_an_outside_sparse_matrix(void **state)
{
    qn_context *ctx = *state;
    formulas body = {
        {"outside.T @ a"}, 1, QN_EXPR("csr_array(array([[1, 2], [0, 3]], float32))", ctx)};
    qn_array a = FLOATS(ctx, 1, 1), out;
    qn_routine_repeat(compile(ctx, &body), 2, &a, &out);
    assert_values(out, 1, 17);
    assert_values(qn_matmul(qn_transpose(body.outside), a), 1, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(traces_once_for_each_shape_and_type),
        CONTEXT_TEST(a_scatter_goes_after_a_reader_of_its_target),
        CONTEXT_TEST(replays_without_planning_or_allocating),
        CONTEXT_TEST(a_scalar_out_of_range_is_refused_as_in_a_call),
        CONTEXT_TEST(a_routine_made_after_an_error_gives_empty_outputs),
        CONTEXT_TEST(seeds_are_values),
        CONTEXT_TEST(outside_arrays_are_never_stale),
        CONTEXT_TEST(outputs_are_arrays_of_their_own),
        CONTEXT_TEST(body_launches_and_writes),
        CONTEXT_TEST(body_runs_other_routines),
        CONTEXT_TEST(misuse_is_named),
        CONTEXT_TEST(a_fault_spoils_the_outputs),
        CONTEXT_TEST(carries_scalars_and_changing_types),
        CONTEXT_TEST(stops_at_the_step_that_holds),
        CONTEXT_TEST(routines_can_be_turned_off),
        CONTEXT_TEST(multiplies_by_an_outside_sparse_matrix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
