/* The solvers on sharded matrices. */
#include "cluster_tests.h"

#include <math.h>

#define BAND "diags([-1, 4, -2], [-3, 0, 1], shape=(12, 12), dtype=float32)"
#define SYMMETRIC "diags([-1, 4, -1], [-3, 0, 3], shape=(12, 12), dtype=float32)"

/* Gives the method that solved it. */
static qn_solve_method solve_like_one_device(qn_cluster *cluster, const char *matrix,
                                             qn_solve_options solver)
{
    qn_context *ctx = qn_cluster_context(cluster);
    qn_array whole = qn_formula(ctx, matrix, NULL, NULL, 0);
    qn_array b = qn_arange(ctx, QN_F32, 0, (double)qn_dim(whole, 0), 1);
    solver.size = sizeof solver;
    qn_solve_result alone = {sizeof alone}, result = {sizeof result};
    qn_array expected = qn_solve(whole, b, &solver, &alone);
    qn_sharded_solve_options options = {sizeof options, &solver};
    qn_array x = whole_of(
        qn_sharded_solve(qn_shard(cluster, whole), qn_shard(cluster, b), &options, &result));
    assert_ok(ctx);
    assert_true(result.converged && qn_item(QN_EXPR("max(abs(x - expected))", x, expected)) < 1e-3);
    assert_int_equal(result.method, alone.method);
    assert_in_range(result.iterations, alone.iterations - 1, alone.iterations + 1);
    assert_true(fabs(result.history[1] - alone.history[1]) < 1e-4);
    return result.method;
}

static void every_method_works(void **state)
{
    for (qn_solve_method method = QN_METHOD_JACOBI; method <= QN_METHOD_LSQR; method++)
        solve_like_one_device(*state, method == QN_METHOD_CG ? SYMMETRIC : BAND,
                              (qn_solve_options){.method = method});
}

static void the_matrix_picks_the_method(void **state)
{
    const qn_solve_options diagonal = {.flags = QN_PRECONDITION_DIAGONAL};
    assert_int_equal(solve_like_one_device(*state, BAND, diagonal), QN_METHOD_GMRES);
    assert_int_equal(solve_like_one_device(*state, "todense(" SYMMETRIC ")", diagonal),
                     QN_METHOD_CG);
    assert_int_equal(solve_like_one_device(*state, "todense(" BAND ")[:, :5]",
                                           (qn_solve_options){.max_iterations = 99}),
                     QN_METHOD_LSQR);
}

/* Solves for two right-hand sides whose solution is known, and gives the result. */
static qn_solve_result solve_known(qn_cluster *cluster, const char *matrix, const char *units,
                                   qn_solve_options solver)
{
    qn_context *ctx = qn_cluster_context(cluster);
    qn_array a = qn_formula(ctx, matrix, NULL, NULL, 0),
             unit = qn_formula(ctx, units, NULL, NULL, 0);
    qn_array truth = QN_EXPR("float32(1 + arange(2 * a.shape[1]).reshape(-1, 2) % 3)", a);
    qn_array b = qn_matmul(a, truth);
    a = QN_EXPR("a * unit", a, unit);
    solver.size = sizeof solver;
    qn_solve_result result = {sizeof result};
    qn_sharded_solve_options options = {sizeof options, &solver};
    qn_array x =
        whole_of(qn_sharded_solve(qn_shard(cluster, a), qn_shard(cluster, b), &options, &result));
    assert_ok(ctx);
    assert_true(result.converged);
    assert_true(qn_item(QN_EXPR("max(abs(x * unit[:, None] - truth))", x, unit, truth)) < 1e-3);
    return result;
}

static void unlike_scales_give_the_right_x(void **state)
{
    const char *twelve = "float32(10.0**(arange(12) % 3 * 4))", *five = "float32(100.0**arange(5))";
    const qn_solve_options automatic = {0}, iterating = {.max_iterations = 99};
    assert_int_equal(solve_known(*state, BAND, twelve, automatic).method, QN_METHOD_LU);
    assert_int_equal(solve_known(*state, BAND "[:, :5]", five, automatic).method, QN_METHOD_LSTSQ);
    assert_int_equal(solve_known(*state, BAND, twelve, iterating).method, QN_METHOD_GMRES);
    assert_int_equal(solve_known(*state, BAND "[:, :5]", five, iterating).scaling,
                     QN_SCALED_COLUMNS);
}

static void ranks_precondition_their_own_blocks(void **state)
{
    for (uint32_t kind = QN_PRECONDITION_MULTIGRID; kind <= QN_PRECONDITION_IC; kind *= 2) {
        const qn_solve_options solver = {.method = QN_METHOD_CG, .flags = kind};
        assert_int_equal(solve_known(*state, SYMMETRIC, "ones(12, float32)", solver).preconditioner,
                         kind);
    }
}

static bool stop_on_rank_1(const qn_solve_progress *progress, void *user)
{
    (void)user;
    return own_rank() != 1 || progress->iterations < 2;
}

static qn_array fail_on_rank_2(qn_array x, void *calls)
{
    if (++*(int *)calls == 3 && own_rank() == 2)
        qn_error_raise(x.context, QN_ERROR_LIMIT, "the preconditioner gave up");
    return x;
}

static void one_rank_ends_the_solve_for_all(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    qn_sharded a = QN_CLUSTER_EXPR(*state, SYMMETRIC),
               b = QN_CLUSTER_EXPR(*state, "float32(arange(12))");
    qn_solve_options solver = {sizeof solver, QN_METHOD_CG, .progress = stop_on_rank_1};
    qn_sharded_solve_options options = {sizeof options, &solver};
    qn_solve_result result = {sizeof result};
    qn_sharded_solve(a, b, &options, &result);
    assert_int_equal(result.reason, QN_SOLVE_STOPPED);
    assert_int_equal(result.iterations, 2);

    solver.progress = own_rank() ? NULL : stop_on_rank_1;
    qn_sharded_solve(a, b, &options, &result);
    assert_error(ctx, QN_ERROR_ARGUMENT, "out of step");

    solver = (qn_solve_options){sizeof solver, QN_METHOD_CG, .precondition = fail_on_rank_2,
                                .precondition_user = &(int){0}};
    qn_sharded_solve(a, b, &options, &result);
    assert_error(ctx, QN_ERROR_LIMIT, "the preconditioner gave up");
    assert_int_equal(result.reason, QN_SOLVE_FAILED);

    qn_sharded_solve(a, QN_CLUSTER_EXPR(*state, "b[1:]", b), NULL, NULL);
    assert_error(ctx, QN_ERROR_SHAPE, "b has shape (11,), and a matrix of shape (12, 12)");
}

/* A sparse product would read and write a rank's whole part of x at each step if it were sent. */
static void only_the_needed_entries_travel(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    qn_sharded a = QN_CLUSTER_EXPR(*state, "diags([-1, 2, -1], [-1, 0, 1], (900, 900), float32)");
    qn_sharded b = QN_CLUSTER_EXPR(*state, "ones(900, float32)");
    qn_solve_options solver = {sizeof solver, QN_METHOD_CG};
    qn_stats after[2];
    for (int i = 0; i < 2; i++) {
        qn_scope scope = qn_scope_begin(ctx);
        solver.max_iterations = 2 + i;
        qn_context_reset_stats(ctx);
        qn_sharded_solve(
            a, b, &(qn_sharded_solve_options){sizeof(qn_sharded_solve_options), &solver}, NULL);
        qn_scope_end(scope);
        after[i] = stats_of(ctx);
    }
    assert_in_range(after[1].uploaded_bytes - after[0].uploaded_bytes, own_rank() != 1, 64);
    assert_int_equal(after[1].live_handles, after[0].live_handles);
}

static void a_solve_holds_one_more_copy_of_the_rows(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    qn_sharded a = QN_CLUSTER_EXPR(*state, "kron(eye_array(12, dtype=float32), "
                                           "replicate(eye(40, dtype=float32) + 1))");
    qn_sharded b = QN_CLUSTER_EXPR(*state, "ones(480, float32)");
    qn_solve_options solver = {sizeof solver, QN_METHOD_CG};
    uint64_t rows = stats_of(ctx).live_bytes;
    qn_context_reset_stats(ctx);
    qn_sharded_solve(a, b, &(qn_sharded_solve_options){sizeof(qn_sharded_solve_options), &solver},
                     NULL);
    qn_device_info device = {sizeof device};
    qn_context_device(ctx, &device);
    uint64_t vectors = 8000, partial_sums = (uint64_t)256 * device.compute_units;
    assert_in_range(stats_of(ctx).peak_bytes, rows, rows * 5 / 2 + vectors + partial_sums);
}

static void the_checkpoint_of_rank_0_counts(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    qn_sharded a = QN_CLUSTER_EXPR(*state, SYMMETRIC);
    qn_sharded x = QN_CLUSTER_EXPR(*state, "float32(arange(12))");
    qn_sharded_save(x, "own.npy");
    qn_sharded_save(QN_CLUSTER_EXPR(*state, "-x", x), "stale.npy");
    qn_solve_options solver = {sizeof solver, QN_METHOD_CG};
    qn_sharded_solve_options options = {sizeof options, &solver,
                                        .checkpoint = own_rank() ? "stale.npy" : "own.npy"};
    qn_solve_result result = {sizeof result};
    qn_sharded_solve(a, QN_CLUSTER_EXPR(*state, "a @ x", a, x), &options, &result);
    assert_ok(ctx);
    assert_true(result.converged && result.iterations == 0);
    qn_sharded_save(QN_CLUSTER_EXPR(*state, "x * 1j", x), "own.npy");
    qn_sharded_solve(a, x, &options, NULL);
    assert_error(ctx, QN_ERROR_TYPE, "the checkpoint own.npy is complex");
}

int run_solver_tests(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(every_method_works),
        CLUSTER_TEST(the_matrix_picks_the_method),
        CLUSTER_TEST(unlike_scales_give_the_right_x),
        CLUSTER_TEST(ranks_precondition_their_own_blocks),
        CLUSTER_TEST(one_rank_ends_the_solve_for_all),
        CLUSTER_TEST(only_the_needed_entries_travel),
        CLUSTER_TEST(the_checkpoint_of_rank_0_counts),
        CLUSTER_TEST(a_solve_holds_one_more_copy_of_the_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
