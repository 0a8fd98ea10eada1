/* Hosts that cannot work together are refused. One rank plays another kind of host: MPI's profiling
 * interface lets this program alter the bytes in which it describes itself. */
#include "cluster_tests.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Their order holds between versions, so that any two can tell that they differ. */
enum { NO_FACT = -1, WORD_BITS = 1, BYTE_ORDER_MARK, MAJOR, MINOR, FACTS };

static int altered_fact = NO_FACT;

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    unsigned char facts[FACTS];
    if (altered_fact != NO_FACT && datatype == MPI_UNSIGNED_CHAR && count == FACTS) {
        sendbuf = memcpy(facts, sendbuf, sizeof facts);
        facts[altered_fact] ^= altered_fact == WORD_BITS ? 32 | 64 : 1;
    }
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

static void expect_refusal(int rank, int fact, const char *words)
{
    altered_fact = own_rank() == rank ? fact : NO_FACT;
    qn_cluster *cluster = qn_cluster_open(MPI_COMM_WORLD, NULL);
    altered_fact = NO_FACT;
    qn_context *ctx = qn_cluster_context(cluster);
    bool told = strstr(qn_error_message(ctx), words) != NULL;
    /* A collective that did talk would wait for the other ranks. */
    if (own_rank() == 0)
        qn_sharded_item(QN_CLUSTER_EXPR(cluster, "sum(arange(9))"));
    assert_int_equal(qn_cluster_close(cluster), QN_ERROR_UNSUPPORTED);
    assert_true(told);
}

static void unlike_hosts_are_refused_on_every_rank(void **state)
{
    (void)state;
    expect_refusal(2, WORD_BITS, "the hosts differ in word size, with 32 and 64 bits");
    expect_refusal(0, BYTE_ORDER_MARK, "the hosts differ in byte order");
    expect_refusal(1, MAJOR, "different versions of Quern");
    expect_refusal(1, MINOR, "different versions of Quern");
}

/* A list means nothing to qn_open, whose complaint would hide the reason. */
static void a_list_of_devices_does_not_hide_the_refusal(void **state)
{
    (void)state;
    const char *selector = getenv("QUERN_DEVICE");
    char list[256];
    snprintf(list, sizeof list, "%.200s,none", selector ? selector : "0");
    setenv("QUERN_DEVICE", list, 1);
    expect_refusal(1, BYTE_ORDER_MARK, "byte order");
    *strrchr(list, ',') = '\0';
    setenv("QUERN_DEVICE", list, 1);
}

int run_host_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unlike_hosts_are_refused_on_every_rank),
        cmocka_unit_test(a_list_of_devices_does_not_hide_the_refusal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
