/* cluster_faults [JOB]...: fails a host allocation or an OpenCL call on one rank, at each place in
 * turn of some short programs. Run it through scripts/emulate.sh.
 *
 * All ranks must get the right answer, or all the same error with the message of the rank that
 * failed. It tries a sample of the places, and with QUERN_LONG_TESTS every one on every rank. */
#include "faults/tour.h"
#include "layer/control.h"

#include <dlfcn.h>
#include <math.h>
#include <quern/cluster.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SECONDS_OF_A_HANG = 300 };

typedef enum fault_kind { ONE_ALLOCATION, ALL_ALLOCATIONS, CALL, KINDS } fault_kind;
static const char *const KIND_NAMES[] = {"allocation", "every allocation from", "OpenCL call"};

static struct {
    __typeof__(&quern_layer_fail_at) fail_at;
    __typeof__(&quern_layer_failed) failed;
} layer;

static int rank, ranks, complaints;
static char doing[160];

static qn_sharded six_rows(qn_cluster *cluster)
{
    const float values[] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8};
    qn_context *ctx = qn_cluster_context(cluster);
    return qn_cluster_scatter(cluster,
                              qn_from_host(ctx, QN_F32, QN_SHAPE(6, 2), values, sizeof values), 0);
}

static double share(qn_cluster *cluster)
{
    return (double)qn_sharded_shape(six_rows(cluster)).dims[0];
}

static double compute(qn_cluster *cluster)
{
    qn_sharded a = six_rows(cluster);
    a = qn_sharded_from_local(cluster, qn_sharded_with_halo(a, 1, QN_HALO_WRAP));
    return qn_sharded_item(QN_CLUSTER_EXPR(
        cluster, "b = cumsum(a.T); var(b[1:] - b[:-1]) + argmax(a) + sum(a[a > 2])", a));
}

static double save_and_load(qn_cluster *cluster)
{
    qn_sharded_save(six_rows(cluster), "faults.npy");
    return (double)strlen(qn_sharded_format(qn_sharded_load(cluster, "faults.npy", NULL), NULL));
}

static double solve(qn_cluster *cluster)
{
    qn_sharded a = QN_CLUSTER_EXPR(cluster, "diags([-1, 4, -1], [-1, 0, 1], (6, 6), float32)");
    qn_sharded b = QN_CLUSTER_EXPR(cluster, "arange(6, dtype=float32)");
    qn_sharded_save(b, "faults_x.npy");
    qn_solve_options solver = {sizeof solver, .max_iterations = 2};
    qn_sharded_solve_options options = {sizeof options, &solver, .checkpoint = "faults_x.npy",
                                        .checkpoint_interval = 1};
    qn_solve_result result = {sizeof result};
    qn_sharded_solve(a, b, &options, &result);
    return result.relative_residual;
}

typedef struct job {
    const char *name;
    double (*run)(qn_cluster *cluster);
    long stride; /* between the places of the sample */
    bool opens;  /* a cluster of its own */
} job;

static const job JOBS[] = {{"open", share, 7, true},
                           {"formula", compute, 23},
                           {"files", save_and_load, 7},
                           {"solve", solve, 41}};

typedef struct outcome {
    qn_status status;
    double value;
    bool struck; /* the fault's turn came */
    char message[1024];
} outcome;

static void complain(const char *what, const char *detail)
{
    fprintf(stderr, "%s: rank %d %s%s\n", doing, rank, what, detail);
    complaints++;
}

static void report_signal(int number)
{
    const char *what = number == SIGALRM ? ": hangs\n" : ": crashed\n";
    (void)!write(STDERR_FILENO, doing, strlen(doing));
    (void)!write(STDERR_FILENO, what, strlen(what));
    _exit(128 + number);
}

static void arm(fault_kind kind, long number)
{
    if (kind == CALL)
        layer.fail_at(number, 0);
    else
        fail_allocation_at(number, kind == ALL_ALLOCATIONS);
}

/* With `number` 0, nothing fails. */
static outcome attempt(const job *work, qn_cluster *lasting, fault_kind kind, long number)
{
    alarm(SECONDS_OF_A_HANG);
    qn_scope scope = qn_scope_begin(qn_cluster_context(lasting));
    arm(kind, number);
    qn_cluster *cluster = work->opens ? qn_cluster_open(MPI_COMM_WORLD, NULL) : lasting;
    outcome out = {.value = work->run(cluster)};
    qn_cluster_finish(cluster);
    out.struck = kind == CALL ? layer.failed() : failed_allocation();
    arm(kind, 0);
    qn_context *ctx = qn_cluster_context(cluster);
    out.status = ctx ? qn_error(ctx) : QN_ERROR_MEMORY;
    snprintf(out.message, sizeof out.message, "%s",
             ctx ? qn_error_message(ctx) : "out of host memory");
    if (work->opens)
        qn_cluster_close(cluster);
    else
        qn_error_clear(ctx);
    qn_scope_end(scope);
    return out;
}

static void compare(const outcome *own, const outcome *victims, double right)
{
    if (own->status != victims->status)
        complain("has another status than the rank that failed: ", own->message);
    else if (own->status && !victims->struck)
        complain("has an error without a fault: ", own->message);
    else if (own->status && !strstr(own->message, victims->message))
        complain("has not the message of the rank that failed: ", own->message);
    else if (!own->status && !(fabs(own->value - right) <= 1e-5 * right))
        complain("has a wrong answer", "");
}

static void sweep(const job *work, qn_cluster *lasting, fault_kind kind, double right)
{
    bool all = getenv("QUERN_LONG_TESTS");
    long tried = 0, errors = 0;
    for (int victim = 0; victim < ranks; victim++) {
        long stride = all ? 1 : work->stride;
        outcome victims = {.struck = true};
        for (long number = 1 + (victim + ranks * kind) % stride; victims.struck; number += stride) {
            snprintf(doing, sizeof doing, "%s, failing %s %ld on rank %d", work->name,
                     KIND_NAMES[kind], number, victim);
            outcome own = victims = attempt(work, lasting, kind, rank == victim ? number : 0);
            MPI_Bcast(&victims, sizeof victims, MPI_BYTE, victim, MPI_COMM_WORLD);
            compare(&own, &victims, right);
            tried += victims.struck;
            errors += victims.status != QN_OK;
        }
    }
    if (!errors)
        complain("saw no error", "");
    if (rank == 0)
        printf("%s, %s: %ld faults, %ld errors\n", work->name, KIND_NAMES[kind], tried, errors);
}

static void visit(const job *work)
{
    long blocks = live_allocations();
    snprintf(doing, sizeof doing, "%s", work->name);
    qn_cluster *lasting = qn_cluster_open(MPI_COMM_WORLD, NULL);
    outcome right = attempt(work, lasting, ONE_ALLOCATION, 0);
    if (right.status)
        complain("fails: ", right.message);
    for (fault_kind kind = 0; !right.status && kind < KINDS; kind++)
        sweep(work, lasting, kind, right.value);
    if (qn_cluster_close(lasting) != QN_OK || live_allocations() != blocks)
        complain("ends with an error, or has leaked host memory", "");
}

int main(int argc, char **argv)
{
    const char *path = getenv("OPENCL_LAYERS");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (!library) {
        fputs("Usage: mpirun -n N scripts/emulate.sh plain DRIVER cluster_faults [JOB]...\n",
              stderr);
        return 2;
    }
    *(void **)&layer.fail_at = dlsym(library, "quern_layer_fail_at");
    *(void **)&layer.failed = dlsym(library, "quern_layer_failed");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = report_signal}, NULL);
    if (!getenv("ASAN_OPTIONS")) /* the sanitizer says more */
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_signal}, NULL);
    int visited = 0;
    for (size_t i = 0; i < sizeof JOBS / sizeof *JOBS; i++) {
        bool wanted = argc == 1;
        for (int word = 1; word < argc; word++)
            wanted |= strcmp(argv[word], JOBS[i].name) == 0;
        if (wanted)
            visit(&JOBS[i]);
        visited += wanted;
    }
    MPI_Finalize();
    return complaints || !visited;
}
