/* What the cluster's C tests share. Every rank runs every test, each on a cluster of its own. */
#ifndef QUERN_TESTS_CLUSTER_TESTS_H
#define QUERN_TESTS_CLUSTER_TESTS_H

#include "support.h"

#include <quern/cluster.h>

enum { RANKS = 3 };

/* A test whose *state is a cluster in which rank 1 gets no rows, and rank 2 twice those of rank 0.
 * It fails if it leaves an error there. */
#define CLUSTER_TEST(function) \
    cmocka_unit_test_setup_teardown(function, open_cluster, close_cluster)
int open_cluster(void **state);
int close_cluster(void **state);

/* Runs `check` on the first rank, the first two and all three, and then with one that has no rows.
 */
void on_each_size(void (*check)(qn_cluster *cluster));

int own_rank(void);
/* The whole, on every rank. */
qn_array whole_of(qn_sharded a);

int run_array_tests(void);
int run_failure_tests(void);
int run_host_tests(void);
int run_routine_tests(void);
int run_size_tests(void);
int run_solver_tests(void);

#endif
