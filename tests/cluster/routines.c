/* Routines and gradients give on any number of ranks what one device gives. */
#include "cluster_tests.h"

#include <math.h>

enum { MOST = 4, ROWS = 7 };

static qn_array field(qn_context *ctx, int64_t rows, int64_t columns, uint64_t seed)
{
    return qn_eval(QN_EXPR("float32(sin(arange(rows * columns, dtype=float32) * seed))"
                           ".reshape(rows, columns)",
                           rows, columns, seed, ctx));
}

static void assert_close(qn_sharded found, qn_array expected)
{
    float ours[ROWS * 3], theirs[ROWS * 3];
    qn_array whole = whole_of(found);
    qn_to_host(whole, QN_F32, ours, sizeof ours);
    qn_to_host(expected, QN_F32, theirs, sizeof theirs);
    assert_ok(expected.context);
    assert_int_equal(qn_size(whole), qn_size(expected));
    for (int64_t i = 0; i < qn_size(expected); i++)
        if (!(fabsf(ours[i] - theirs[i]) <= 1e-5F * (1 + fabsf(theirs[i]))))
            fail_msg("element %d is %g, not %g", (int)i, ours[i], theirs[i]);
}

/* The inputs whose bits are in `replicated` are not split. */
static void spread(qn_cluster *cluster, const qn_array *arrays, size_t count, unsigned replicated,
                   qn_sharded *inputs)
{
    for (size_t i = 0; i < count; i++)
        inputs[i] =
            replicated >> i & 1 ? (qn_sharded){cluster, arrays[i]} : qn_shard(cluster, arrays[i]);
}

static void assert_repeats(qn_cluster *cluster, qn_routine routine, int64_t steps,
                           const qn_array *arrays, unsigned replicated)
{
    qn_sharded values[MOST] = {{cluster}};
    qn_array expected[MOST];
    spread(cluster, arrays, qn_routine_input_count(routine), replicated, values);
    qn_cluster_repeat(cluster, routine, steps, values, values);
    qn_routine_repeat(routine, steps, arrays, expected);
    for (size_t i = 0; i < qn_routine_output_count(routine); i++)
        assert_close(values[i], expected[i]);
}

/* The inputs are u and a rate. */
static void diffuse(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    (void)ctx, (void)user;
    out[0] = QN_EXPR("$1 + $2 * (roll($1, 1, 0) + roll($1, -1, 0) + roll($1, 1, 1) - 3 * $1)",
                     in[0], in[1]);
}

/* The edges stay as they are. Its last output says whether the step changed little. */
static void relax(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    (void)ctx, (void)user;
    qn_array u = in[0];
    out[0] = QN_EXPR("v = copy(u); v[1:-1] = (u[2:] + u[:-2] + 2 * u[1:-1]) / 4; v", u);
    out[1] = QN_EXPR("max(abs($1 - u)) < 0.05", out[0], u);
}

/* The inputs are the weights, the samples, their targets and a rate. */
static void descend(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    (void)ctx, (void)user;
    qn_array loss = qn_var(QN_EXPR("tanh($1 @ $2) - $3", in[1], in[0], in[2])), gradient;
    qn_value_and_grad(loss, in, 1, &gradient);
    out[0] = qn_subtract(in[0], qn_multiply(in[3], gradient));
}

/* The gradients, for the start and for the rate, of a loss after steps of the routine in `user`. */
static void sensitivity(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    (void)ctx;
    qn_array last;
    qn_routine_repeat(*(const qn_routine *)user, 4, in, &last);
    qn_grad_all(qn_sum(qn_square(last)), in, 2, out);
}

static void check_stencil(qn_cluster *cluster)
{
    qn_context *ctx = qn_cluster_context(cluster);
    qn_routine step = qn_compile(ctx, diffuse, 2, 1, NULL);
    const qn_array arrays[] = {field(ctx, ROWS, 3, 1), qn_scalar(ctx, 0.2)};
    for (int64_t steps = 0; steps < 8; steps += 1 + 5 * steps)
        assert_repeats(cluster, step, steps, arrays, 2);
    assert_repeats(cluster, step, 3, (const qn_array[]){field(ctx, 1, 3, 1), arrays[1]}, 2);
}

static void check_until(qn_cluster *cluster)
{
    qn_context *ctx = qn_cluster_context(cluster);
    qn_routine step = qn_compile(ctx, relax, 1, 2, NULL);
    qn_array start = field(ctx, ROWS, 2, 1), expected[2];
    qn_sharded u = qn_shard(cluster, start), found[2];
    int64_t steps, expected_steps;
    qn_cluster_until(cluster, step, 100, &u, found, &steps);
    qn_routine_until(step, 100, &start, expected, &expected_steps);
    assert_close(found[0], expected[0]);
    assert_in_range(steps, 2, 99);
    assert_int_equal(steps, expected_steps);
}

static void check_descent(qn_cluster *cluster)
{
    qn_context *ctx = qn_cluster_context(cluster);
    qn_routine step = qn_compile(ctx, descend, 4, 1, NULL);
    const qn_array arrays[] = {field(ctx, 3, 1, 3), field(ctx, ROWS, 3, 1), field(ctx, ROWS, 1, 2),
                               qn_scalar(ctx, 0.5)};
    assert_repeats(cluster, step, 3, arrays, 9);
    qn_sharded values[MOST];
    spread(cluster, arrays, MOST, 9, values);
    uint64_t traces = stats_of(ctx).traces;
    for (int i = 0; i < 2; i++) {
        values[3].local = qn_scalar(ctx, 0.1 * i);
        assert_int_equal(qn_cluster_run(cluster, step, values, values), QN_OK);
    }
    assert_null(values[0].split);
    assert_int_equal(stats_of(ctx).traces, traces);
}

static void check_adjoint(qn_cluster *cluster)
{
    qn_context *ctx = qn_cluster_context(cluster);
    qn_routine step = qn_compile(ctx, diffuse, 2, 1, NULL);
    const qn_array arrays[] = {field(ctx, ROWS, 2, 1), qn_full(ctx, QN_F32, QN_SHAPE(), 0.2)};
    assert_repeats(cluster, qn_compile(ctx, sensitivity, 2, 2, &step), 1, arrays, 2);
}

static void stencils_step_as_on_one_device(void **state)
{
    (void)state;
    on_each_size(check_stencil);
}

static void all_ranks_stop_at_one_step(void **state)
{
    (void)state;
    on_each_size(check_until);
}

static void descent_is_traced_once_and_agrees(void **state)
{
    (void)state;
    on_each_size(check_descent);
}

static void gradients_pass_through_sharded_steps(void **state)
{
    (void)state;
    on_each_size(check_adjoint);
}

/* A step with messages sends one row each way, and a deep halo several at once. */
static void a_stencil_takes_many_steps_for_one_exchange(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    qn_sharded values[] = {qn_shard(*state, field(ctx, 90, 1, 1)), {*state, qn_scalar(ctx, 0.2)}};
    qn_routine step = qn_compile(ctx, diffuse, 2, 1, NULL);
    qn_cluster_run(*state, step, values, values);
    uint64_t traces = stats_of(ctx).traces;
    qn_cluster_repeat(*state, step, 12, values, values);
    assert_ok(ctx);
    assert_int_equal(stats_of(ctx).traces, traces + 1);
}

static void sorts(qn_context *ctx, const qn_array *in, qn_array *out, void *user)
{
    (void)ctx, (void)user;
    out[0] = qn_sort(in[0]);
}

static void refuses_what_cannot_be_shared_out(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    qn_sharded a = qn_shard(*state, FLOATS(ctx, 3, 1, 2)), result;
    qn_routine routine = qn_compile(ctx, sorts, 1, 1, NULL);
    assert_int_equal(qn_cluster_run(*state, routine, &a, &result), QN_ERROR_UNSUPPORTED);
    assert_int_equal(result.local.generation, 0);
    assert_error(ctx, QN_ERROR_UNSUPPORTED, "qn_sort: this is not distributed");
    qn_cluster_run(*state, routine, NULL, &result);
    assert_error(ctx, QN_ERROR_ARGUMENT, "is NULL");

    qn_array scale = qn_watch(FLOATS(ctx, 2));
    qn_grad(QN_CLUSTER_EXPR(*state, "sum(a * scale)", a, scale).local, scale);
    qn_cluster_finish(*state);
    assert_error(ctx, QN_ERROR_UNSUPPORTED, "only within one formula or routine");
}

int run_routine_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stencils_step_as_on_one_device),
        cmocka_unit_test(all_ranks_stop_at_one_step),
        cmocka_unit_test(descent_is_traced_once_and_agrees),
        cmocka_unit_test(gradients_pass_through_sharded_steps),
        CLUSTER_TEST(a_stencil_takes_many_steps_for_one_exchange),
        CLUSTER_TEST(refuses_what_cannot_be_shared_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
