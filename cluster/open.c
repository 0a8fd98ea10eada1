/* Opens and closes clusters: a device for each rank, the types that all have, and their shares. */
#include "meeting.h"
#include "move.h"
#include "split.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_PEERS = 64, WIDE_TYPES = QN_HAS_FLOAT64 | QN_HAS_INT64 };

static const double MEASURING_SECONDS = 0.05;

/* Whether ranks that ask for `selector`, which gives `best`, may as well take `other`. */
static bool is_peer(const char *selector, const qn_device_info *best, const qn_device_info *other)
{
    if (*selector && !selector[strspn(selector, "0123456789")] && strlen(selector) <= 2)
        return other->index == best->index;
    if (other->kind != best->kind)
        return false;
    if (*selector && strcasestr(best->name, selector) && !strcasestr(other->name, selector))
        return false;
    /* Two drivers for CPUs drive the same one. */
    return strcmp(other->platform, best->platform) == 0 ||
           (best->kind == QN_DEVICE_GPU && (!*selector || strcasecmp(selector, "gpu") == 0) &&
            !((best->features ^ other->features) & QN_HAS_HOST_MEMORY));
}

typedef struct selector_text {
    char text[256];
} selector_text;

/* The selector for the rank whose `turn` it is on its machine. One that matches nothing stays as
 * it is, so that qn_open says why. */
static selector_text choose_device(const char *list, int turn, qn_device_info *chosen)
{
    if (!list || !*list)
        list = getenv("QUERN_DEVICE");
    list = list ? list : "";
    int items = 1;
    for (const char *at = list; *at; at++)
        items += *at == ',';
    for (int i = 0; i < turn % items; i++)
        list += strcspn(list, ",") + 1;
    selector_text selector;
    (void)snprintf(selector.text, sizeof selector.text, "%.*s", (int)strcspn(list, ","), list);

    *chosen = (qn_device_info){sizeof *chosen, .features = WIDE_TYPES};
    qn_device_info best = *chosen, other = *chosen;
    int index = qn_device_find(selector.text), devices = qn_device_count();
    if (index < 0 || qn_device_describe(index, &best) != QN_OK)
        return selector;
    int peers[MOST_PEERS] = {index}, count = 1;
    for (int i = 0; i < devices && count < MOST_PEERS; i++)
        if (i != index && qn_device_describe(i, &other) == QN_OK &&
            is_peer(selector.text, &best, &other))
            peers[count++] = i;
    index = peers[turn / items % count];
    qn_device_describe(index, chosen);
    (void)snprintf(selector.text, sizeof selector.text, "%d", index);
    return selector;
}

static int turn_on_machine(const qn_cluster *cluster)
{
    MPI_Comm machine;
    int turn;
    MPI_Comm_split_type(cluster->communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &turn);
    MPI_Comm_free(&machine);
    return turn;
}

static void open_context(qn_cluster *cluster, const qn_context_options *given)
{
    qn_context_options options;
    bool readable = qc_read_options(&options, sizeof options, given);
    qn_rank_info own = {sizeof own};
    selector_text selector = choose_device(options.device, turn_on_machine(cluster), &own.device);
    char host[MPI_MAX_PROCESSOR_NAME + 1] = "";
    MPI_Get_processor_name(host, &(int){0});
    (void)snprintf(own.host, sizeof own.host, "%.*s", (int)sizeof own.host - 1, host);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, cluster->ranks, sizeof own, MPI_BYTE,
                  cluster->communicator);
    uint32_t without = options.without;
    MPI_Allreduce(MPI_IN_PLACE, &without, 1, MPI_UINT32_T, MPI_BOR, cluster->communicator);
    for (int rank = 0; rank < cluster->size; rank++)
        without |= ~cluster->ranks[rank].device.features & WIDE_TYPES;
    options.without = without;
    options.device = selector.text;
    cluster->ctx = qn_open_with(readable ? &options : given);
}

/* The seconds of a sum that reads memory and does a little arithmetic. */
static double time_sum(qn_array a)
{
    double start = MPI_Wtime();
    qn_array total = QN_EXPR("sum(1 / (1 + a * a))", a);
    qn_item(total);
    qn_free(total);
    return MPI_Wtime() - start;
}

/* Elements a second, for an array that takes this device a moment. */
static double measure_speed(qn_cluster *cluster)
{
    qn_context *ctx = cluster->ctx;
    const qn_device_info *device = &cluster->ranks[cluster->rank].device;
    int64_t size = 1 << 10, most = qc_min((int64_t)(device->max_buffer_bytes / 32), 1 << 26);
    qn_scope scope = qn_scope_begin(ctx);
    qn_array a;
    double seconds;
    do {
        qn_scope_reset(scope);
        size *= 4;
        a = qn_eval(qn_arange_int(ctx, QN_F32, 0, size, 1));
        time_sum(a); /* which may compile */
        seconds = time_sum(a);
    } while (qc_ok(cluster) && seconds < MEASURING_SECONDS / 8 && 4 * size <= most);
    /* Ranks that share a device now run at the same time, as they will later. */
    qc_meet(cluster, qc_step("measure", 0));
    int runs = 0;
    for (seconds = 0; qc_ok(cluster) && seconds < MEASURING_SECONDS; runs++)
        seconds += time_sum(a);
    qn_scope_end(scope);
    qn_pool_trim(ctx, 0);
    qn_context_reset_stats(ctx);
    return (double)size * runs / seconds;
}

static bool devices_differ(const qn_cluster *cluster)
{
    const qn_device_info *first = &cluster->ranks[0].device;
    for (int rank = 1; rank < cluster->size; rank++) {
        const qn_device_info *other = &cluster->ranks[rank].device;
        if (strcmp(first->name, other->name) != 0 || first->compute_units != other->compute_units)
            return true;
    }
    return false;
}

static void settle_shares(qn_cluster *cluster, const qn_cluster_options *options)
{
    if (options->shares > QN_SHARES_MEASURED)
        qc_raise(cluster, QN_ERROR_ARGUMENT, "%d is no way to share", (int)options->shares);
    bool measures = !options->weights && cluster->size > 1 &&
                    (options->shares == QN_SHARES_MEASURED ||
                     (options->shares == QN_SHARES_AUTO && devices_differ(cluster)));
    double weight = measures           ? measure_speed(cluster)
                    : options->weights ? options->weights[cluster->rank]
                                       : 1;
    double *weights = qc_allocate(cluster, cluster->size, sizeof *weights), total = 0;
    if (!qc_meet(cluster, qc_step("shares", 0)) || !weights)
        return;
    MPI_Allgather(&weight, 1, MPI_DOUBLE, weights, 1, MPI_DOUBLE, cluster->communicator);
    for (int rank = 0; rank < cluster->size; rank++) {
        total += weights[rank];
        if (!(weights[rank] >= 0) || isinf(total))
            qc_raise(cluster, QN_ERROR_ARGUMENT,
                     "rank %d has the weight %g; weights are finite and not negative", rank,
                     weights[rank]);
    }
    if (total == 0)
        qc_raise(cluster, QN_ERROR_ARGUMENT, "all the weights are 0");
    for (int rank = 0; rank < cluster->size && qc_ok(cluster); rank++)
        cluster->ranks[rank].share = weights[rank] / total;
}

enum { HAS_MEMORY, WORD_BITS, BYTE_ORDER_MARK, MAJOR, MINOR, FACTS };

/* Why the ranks cannot talk, if they cannot. */
typedef struct refusal {
    qn_status status;
    char reason[128];
} refusal;

/* The facts travel as bytes, which any two hosts read alike. */
static refusal compare_hosts(MPI_Comm communicator, bool has_memory)
{
    const uint16_t one = 1;
    unsigned char own[FACTS] = {has_memory, CHAR_BIT * sizeof(void *), *(const unsigned char *)&one,
                                QN_VERSION_MAJOR, QN_VERSION_MINOR};
    unsigned char least[FACTS], most[FACTS];
    MPI_Allreduce(own, least, FACTS, MPI_UNSIGNED_CHAR, MPI_MIN, communicator);
    MPI_Allreduce(own, most, FACTS, MPI_UNSIGNED_CHAR, MPI_MAX, communicator);
    if (!least[HAS_MEMORY])
        return (refusal){QN_ERROR_MEMORY, "another rank is out of host memory"};
    refusal found = {QN_ERROR_UNSUPPORTED};
    if (least[WORD_BITS] != most[WORD_BITS])
        (void)snprintf(found.reason, sizeof found.reason,
                       "the hosts differ in word size, with %d and %d bits; use hosts of one kind",
                       least[WORD_BITS], most[WORD_BITS]);
    else if (least[BYTE_ORDER_MARK] != most[BYTE_ORDER_MARK])
        (void)snprintf(found.reason, sizeof found.reason,
                       "the hosts differ in byte order; use hosts of one kind");
    else if (memcmp(least, most, FACTS) != 0)
        (void)snprintf(found.reason, sizeof found.reason,
                       "the hosts run different versions of Quern; install one on all, such as "
                       "this host's %s",
                       qn_version());
    else
        found.status = QN_OK;
    return found;
}

static void destroy(qn_cluster *cluster)
{
    for (size_t i = 0; cluster && i < QC_SPLIT_BUCKETS; i++) {
        while (cluster->splits[i]) {
            qn_split *split = cluster->splits[i];
            cluster->splits[i] = split->next;
            free(split);
        }
    }
    if (cluster) {
        free(cluster->no_rows);
        free(cluster->ranks);
    }
    free(cluster);
}

static qn_cluster *create(int rank, int size)
{
    qn_cluster *cluster = calloc(1, sizeof *cluster);
    if (!cluster)
        return NULL;
    cluster->rank = rank;
    cluster->size = size;
    cluster->ranks = calloc((size_t)size, sizeof *cluster->ranks);
    cluster->no_rows = calloc(1, sizeof(qn_split) + ((size_t)size + 1) * sizeof(int64_t));
    if (cluster->ranks && cluster->no_rows)
        return cluster;
    destroy(cluster);
    return NULL;
}

/* A cluster that holds only the reason why its ranks cannot talk. */
static qn_cluster *refuse(qn_cluster *cluster, qn_status status, const char *reason)
{
    if (cluster) {
        qn_device_info device;
        cluster->ctx = qn_open(choose_device(NULL, 0, &device).text);
        qc_raise(cluster, status, "qn_cluster_open: %s", reason);
    }
    return cluster;
}

qn_cluster *qn_cluster_open(MPI_Comm communicator, const qn_cluster_options *given)
{
    int started, ended, rank, size;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started || ended || communicator == MPI_COMM_NULL)
        return refuse(create(0, 1), QN_ERROR_ARGUMENT,
                      "MPI is not running, or the communicator is null; call MPI_Init first");
    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &size);
    qn_cluster *cluster = create(rank, size);
    refusal found = compare_hosts(communicator, cluster != NULL);
    if (!cluster || found.status)
        return refuse(cluster, found.status, found.reason);

    MPI_Comm_dup(communicator, &cluster->communicator);
    /* A lost rank cannot be told of anything, so it ends the job. */
    MPI_Comm_set_errhandler(cluster->communicator, MPI_ERRORS_ARE_FATAL);
    qc_meetings_start(cluster);
    qn_cluster_options options;
    (void)qc_read_options(&options, sizeof options, given);
    open_context(cluster, options.context);
    qc_call call;
    qc_enter(&call, cluster, __func__);
    qc_check_options(cluster, &options, sizeof options, given);
    settle_shares(cluster, &options);
    qc_connect_context(cluster);
    qc_leave_status(&call);
    return cluster;
}

qn_status qn_cluster_close(qn_cluster *cluster)
{
    if (!cluster)
        return QN_ERROR_HANDLE;
    int ended;
    MPI_Finalized(&ended);
    if (cluster->connected && !ended) {
        qn_finish(cluster->ctx);
        cluster->closing = true;
        do {
            qc_call call;
            qc_enter(&call, cluster, __func__);
            qc_leave_status(&call);
        } while (cluster->others_stay);
        qc_meetings_end(cluster);
        MPI_Comm_free(&cluster->communicator);
    }
    qn_status status = qn_close(cluster->ctx);
    destroy(cluster);
    return status;
}

qn_context *qn_cluster_context(const qn_cluster *cluster)
{
    return cluster ? cluster->ctx : NULL;
}

int qn_cluster_rank(const qn_cluster *cluster)
{
    return cluster ? cluster->rank : 0;
}

int qn_cluster_size(const qn_cluster *cluster)
{
    return cluster ? cluster->size : 0;
}

qn_status qn_cluster_finish(qn_cluster *cluster)
{
    qc_call call;
    if (!qc_enter(&call, cluster, __func__))
        return QN_ERROR_HANDLE;
    qn_finish(cluster->ctx);
    return qc_leave_status(&call);
}

qn_status qn_cluster_describe(const qn_cluster *cluster, int rank, qn_rank_info *info)
{
    if (!cluster || !cluster->connected)
        return QN_ERROR_HANDLE;
    return rank >= 0 && rank < cluster->size &&
                   qc_write_result(info, &cluster->ranks[rank], sizeof *info)
               ? QN_OK
               : QN_ERROR_ARGUMENT;
}
