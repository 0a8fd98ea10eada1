/* An error on one rank reaches all of them, and nobody hangs. */
#include "cluster_tests.h"

#include <math.h>
#include <string.h>

static void a_failed_build_reaches_all(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    if (own_rank() == 1)
        qn_kernel_from_source(ctx, "kernel void k(global int *v) { v[0] = missing; }", "k");
    assert_true(isnan(qn_sharded_item(QN_CLUSTER_EXPR(*state, "a = arange(9); var(a) + max(a)"))));
    assert_true(own_rank() == 1 || strncmp(qn_error_message(ctx), "rank 1 on ", 10) == 0);
    assert_error(ctx, QN_ERROR_BUILD, "missing");
    assert_true(qn_sharded_item(QN_CLUSTER_EXPR(*state, "max(arange(9))")) == 8);
}

static void an_error_that_one_rank_keeps_comes_back(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    if (own_rank() == 2)
        qn_error_raise(ctx, QN_ERROR_FILE, "the disk is gone");
    assert_int_equal(qn_cluster_finish(*state), QN_ERROR_FILE);
    if (own_rank() != 0)
        qn_error_clear(ctx);
    qn_cluster_finish(*state);
    assert_error(ctx, QN_ERROR_FILE, "the disk is gone");
}

static void a_bad_file_reaches_all(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    qn_sharded_save(QN_CLUSTER_EXPR(*state, "arange(6)"), "six.npy");
    qn_sharded_save(QN_CLUSTER_EXPR(*state, "arange(7)"), "seven.npy");
    qn_sharded_load(*state, own_rank() == 2 ? "absent.npy" : "six.npy", NULL);
    assert_error(ctx, QN_ERROR_FILE, "absent.npy");
    qn_sharded_load(*state, own_rank() == 2 ? "seven.npy" : "six.npy", NULL);
    assert_error(ctx, QN_ERROR_FORMAT, "give every host the same file");
    qn_sharded_save(QN_CLUSTER_EXPR(*state, "arange(6)"), "absent/six.npy");
    assert_error(ctx, QN_ERROR_FILE, "cannot write absent/six.npy");
    qn_sharded_save(QN_CLUSTER_EXPR(*state, "arange(6)"), "six.csv");
    assert_error(ctx, QN_ERROR_UNSUPPORTED, "only a .npy file");
    qn_sharded_save(QN_CLUSTER_EXPR(*state, "2 ** (4 - arange(6))"), "six.npy");
    assert_true(qn_error(ctx) != QN_OK);
    qn_error_clear(ctx);
    assert_values(qn_load(ctx, "six.npy"), 0, 1, 2, 3, 4, 5);
    assert_values(qn_npy_load_rows(ctx, "six.npy", 4, 2, NULL), 4, 5);
    qn_npy_load_rows(ctx, "six.npy", 4, 3, NULL);
    assert_error(ctx, QN_ERROR_INDEX, "has no 3 rows from row 4 on");
}

static void ranks_out_of_step_are_told(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    qn_sharded a = QN_CLUSTER_EXPR(*state, "arange(6)");
    if (own_rank())
        whole_of(a);
    else
        QN_CLUSTER_EXPR(*state, "sum(a)", a);
    assert_error(ctx, QN_ERROR_ARGUMENT, "out of step");
    qn_sharded_from_local(*state, qn_zeros(ctx, QN_F32, QN_SHAPE(1, 2 + own_rank())));
    assert_error(ctx, QN_ERROR_ARGUMENT, "out of step");
}

/* Opens a cluster, runs `work`, and expects the error on every rank. */
static void expect_failure(qn_cluster_options options, void (*work)(qn_cluster *), qn_status status,
                           const char *words)
{
    options.size = sizeof options;
    qn_cluster *cluster = qn_cluster_open(MPI_COMM_WORLD, &options);
    work(cluster);
    bool told = strstr(qn_error_message(qn_cluster_context(cluster)), words) != NULL;
    assert_int_equal(qn_cluster_close(cluster), status);
    assert_true(told);
}

static void gather_much(qn_cluster *cluster)
{
    whole_of(QN_CLUSTER_EXPR(cluster, "arange(3000, dtype=int32)"));
}

static void leave_early(qn_cluster *cluster)
{
    if (own_rank() == 1)
        qn_error_raise(qn_cluster_context(cluster), QN_ERROR_LIMIT, "enough");
    for (int i = 0; own_rank() != 1 && i < 3 + own_rank(); i++)
        gather_much(cluster);
}

static void trouble_on_one_rank_reaches_all(void **state)
{
    (void)state;
    qn_context_options context = {sizeof context, own_rank() == 2 ? "no such device" : NULL};
    expect_failure((qn_cluster_options){.context = &context}, gather_much, QN_ERROR_NO_DEVICE,
                   "no device matches 'no such device'");
    context = (qn_context_options){sizeof context, .memory_limit = own_rank() == 1 ? 8000 : 0};
    expect_failure((qn_cluster_options){.context = &context}, gather_much, QN_ERROR_MEMORY,
                   "memory");
    expect_failure((qn_cluster_options){0}, leave_early, QN_ERROR_LIMIT, "enough");
    expect_failure((qn_cluster_options){.weights = (const double[]){1, NAN, 1}}, gather_much,
                   QN_ERROR_ARGUMENT, "rank 1 has the weight nan");
}

int run_failure_tests(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(a_failed_build_reaches_all),
        CLUSTER_TEST(an_error_that_one_rank_keeps_comes_back),
        CLUSTER_TEST(a_bad_file_reaches_all),
        CLUSTER_TEST(ranks_out_of_step_are_told),
        cmocka_unit_test(trouble_on_one_rank_reaches_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
