/* Runs the cluster's C tests, on three ranks. An argument picks some by a pattern. */
#include "cluster_tests.h"

#include <string.h>

int own_rank(void)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int open_cluster(void **state)
{
    qn_cluster_options options = {sizeof options, .weights = (const double[RANKS]){1, 0, 2}};
    *state = qn_cluster_open(MPI_COMM_WORLD, &options);
    assert_ok(qn_cluster_context(*state));
    return 0;
}

int close_cluster(void **state)
{
    return qn_cluster_close(*state) != QN_OK;
}

void on_each_size(void (*check)(qn_cluster *cluster))
{
    static const struct {
        int size;
        double weights[RANKS];
    } JOBS[] = {{1, {1}}, {2, {1, 1}}, {3, {1, 1, 1}}, {3, {1, 0, 5}}};
    for (size_t i = 0; i < sizeof JOBS / sizeof *JOBS; i++) {
        MPI_Comm group;
        MPI_Comm_split(MPI_COMM_WORLD, own_rank() < JOBS[i].size ? 0 : MPI_UNDEFINED, 0, &group);
        if (group == MPI_COMM_NULL)
            continue;
        qn_cluster_options options = {sizeof options, .weights = JOBS[i].weights};
        qn_cluster *cluster = qn_cluster_open(group, &options);
        MPI_Comm_free(&group);
        check(cluster);
        assert_int_equal(qn_cluster_close(cluster), QN_OK);
    }
}

qn_array whole_of(qn_sharded a)
{
    return qn_sharded_gather(a, QN_EVERY_RANK);
}

static void needs_mpi(void **state)
{
    (void)state;
    qn_cluster *cluster = qn_cluster_open(MPI_COMM_WORLD, NULL);
    assert_non_null(strstr(qn_error_message(qn_cluster_context(cluster)), "call MPI_Init first"));
    assert_int_equal(QN_CLUSTER_EXPR(cluster, "sum(arange(3))").local.generation, 0);
    assert_int_equal(qn_cluster_close(cluster), QN_ERROR_ARGUMENT);
}

static void takes_null(void **state)
{
    (void)state;
    qn_sharded none = QN_CLUSTER_EXPR(NULL, "1");
    assert_int_equal(qn_sharded_save(none, "none.npy"), QN_ERROR_HANDLE);
    assert_int_equal(qn_sharded_halo(none, 1, QN_HALO_ZERO, NULL, NULL), QN_ERROR_HANDLE);
    assert_int_equal(qn_sharded_solve(none, none, NULL, NULL).local.generation, 0);
    assert_int_equal(qn_cluster_close(NULL), QN_ERROR_HANDLE);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest without_mpi[] = {cmocka_unit_test(needs_mpi),
                                             cmocka_unit_test(takes_null)};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    int failures = cmocka_run_group_tests(without_mpi, NULL, NULL), size;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size == RANKS) {
        failures += run_array_tests();
        failures += run_size_tests();
        failures += run_routine_tests();
        failures += run_solver_tests();
        failures += run_failure_tests();
        failures += run_host_tests();
    }
    MPI_Finalize();
    return failures || size != RANKS;
}
