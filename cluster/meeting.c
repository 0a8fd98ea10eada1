/* The ways in which ranks talk. Every meeting is the same MPI reduction of one parcel, so any two
 * match, whatever their ranks were doing. */
#include "meeting.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { PARCEL_WORDS = 30, MOST_PARCELS = 4096, MOST_MESSAGE_BYTES = 1 << 30, NOBODY = INT32_MAX };

static const double SPINNING_SECONDS = 2e-3, LONGEST_NAP = 2e-3;

typedef struct parcel {
    uint64_t step;
    int32_t failed; /* the lowest rank with an error */
    uint8_t rule, kind, count;
    bool present;
    bool any_well, any_staying, steps_differ;
    qc_word words[PARCEL_WORDS];
} parcel;

uint64_t qc_step_add(uint64_t step, uint64_t detail)
{
    step = (step ^ detail) * 0x9e3779b97f4a7c15;
    return step ^ step >> 29;
}

uint64_t qc_step(const char *name, uint64_t detail)
{
    for (; *name; name++)
        detail = qc_step_add(detail, (unsigned char)*name);
    return detail;
}

uint64_t qc_step_array(uint64_t step, qn_dtype dtype, const qn_shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++)
        step = qc_step_add(step + 1, (uint64_t)shape->dims[axis]);
    return qc_step_add(step, dtype);
}

static void merge_parcel(const parcel *earlier, parcel *later)
{
    later->failed = (int32_t)qc_min(earlier->failed, later->failed);
    later->any_well |= earlier->any_well;
    later->any_staying |= earlier->any_staying;
    later->steps_differ |= earlier->steps_differ || earlier->step != later->step;
    if (later->steps_differ || !earlier->present)
        return;
    if (later->present)
        qc_apply_rule(later->rule, later->kind, earlier->words, later->words, later->count);
    else
        memcpy(later->words, earlier->words, sizeof later->words);
    later->present = true;
}

static void merge(void *earlier, void *later, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        merge_parcel((const parcel *)earlier + i, (parcel *)later + i);
}

void qc_meetings_start(qn_cluster *cluster)
{
    MPI_Type_contiguous(sizeof(parcel) / sizeof(uint64_t), MPI_UINT64_T, &cluster->parcel);
    MPI_Type_commit(&cluster->parcel);
    MPI_Op_create(merge, false, &cluster->merge);
    cluster->connected = true;
}

void qc_meetings_end(qn_cluster *cluster)
{
    MPI_Op_free(&cluster->merge);
    MPI_Type_free(&cluster->parcel);
}

/* MPI waits by spinning, on a core that a CPU device could use. A long wait takes naps instead,
 * each short beside the time already spent. */
static void nap_until_done(MPI_Request *request)
{
    double start = MPI_Wtime();
    for (int done = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
        double waited = MPI_Wtime() - start;
        if (waited > SPINNING_SECONDS)
            nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * fmin(waited / 32, LONGEST_NAP))},
                      NULL);
    }
}

static void pass_error_on(qn_cluster *cluster, int failed)
{
    struct {
        qn_status status;
        char text[QC_MESSAGE_BYTES];
    } error = {QN_OK};
    if (cluster->rank == failed) {
        /* Only a host with no memory left has no context. */
        error.status = cluster->ctx ? qn_error(cluster->ctx) : QN_ERROR_MEMORY;
        (void)snprintf(error.text, sizeof error.text, "rank %d on %s: %s", failed,
                       cluster->ranks[failed].host,
                       cluster->ctx ? qn_error_message(cluster->ctx) : "out of host memory");
    }
    MPI_Bcast(&error, sizeof error, MPI_BYTE, failed, cluster->communicator);
    /* This rank's device may have found the same fault, which must not outlive the error. */
    if (!qc_ok(cluster) || qn_finish(cluster->ctx) != QN_OK)
        return;
    cluster->told = error.status;
    memcpy(cluster->message, error.text, sizeof error.text);
    qn_error_raise(cluster->ctx, error.status, error.text);
}

static bool meet_with(qn_cluster *cluster, parcel *own)
{
    if (cluster->given_up || !cluster->connected)
        return false;
    own->any_well = qc_ok(cluster);
    own->failed = own->any_well ? NOBODY : cluster->rank;
    own->any_staying = !cluster->closing;
    if (cluster->size > 1) {
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, own, 1, cluster->parcel, cluster->merge, cluster->communicator,
                       &request);
        nap_until_done(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    cluster->others_stay = own->any_staying;
    if (own->failed != NOBODY && own->any_well)
        pass_error_on(cluster, own->failed);
    else if (own->steps_differ)
        qc_raise(cluster, QN_ERROR_ARGUMENT,
                 "the ranks are out of step; each must call the same collectives in the same "
                 "order, on arrays of the same shapes and types");
    cluster->given_up = own->failed != NOBODY || own->steps_differ;
    return !cluster->given_up;
}

bool qc_meet(qn_cluster *cluster, uint64_t step)
{
    return meet_with(cluster, &(parcel){step});
}

/* Moves the elements from `first` on into parcels, or back. Gives the number of parcels. */
static int pack(const qc_values *values, int64_t first, parcel *parcels, int most, bool back)
{
    int width = qc_element_words(values->kind), used = 0;
    for (; used < most && first < values->count; used++) {
        int64_t count = qc_min(PARCEL_WORDS / width, values->count - first);
        size_t bytes = (size_t)(count * width) * sizeof(qc_word);
        if (back) {
            memcpy(values->words + first * width, parcels[used].words, bytes);
        } else {
            parcels[used] = (parcel){.rule = (uint8_t)values->rule,
                                     .kind = (uint8_t)values->kind,
                                     .count = (uint8_t)count,
                                     .present = !values->absent};
            memcpy(parcels[used].words, values->words + first * width, bytes);
        }
        first += count;
    }
    return used;
}

static uint64_t step_of(uint64_t step, const qc_values *values)
{
    return qc_step_add(qc_step_add(step, (uint64_t)values->count),
                       values->rule << 8 | values->kind);
}

static bool combine_in_rounds(qn_cluster *cluster, uint64_t step, qc_values *values)
{
    const qc_block *mark = cluster->blocks;
    int each = PARCEL_WORDS / qc_element_words(values->kind);
    int most = (int)qc_min(MOST_PARCELS, values->count / each + 1);
    parcel *own = qc_allocate(cluster, 2 * most, sizeof *own);
    bool met = qc_meet(cluster, step_of(step, values)), absent = true;
    for (int64_t first = 0; met && own && first < values->count; first += (int64_t)most * each) {
        parcel *merged = own + most;
        int used = pack(values, first, own, most, false);
        MPI_Allreduce(own, merged, used, cluster->parcel, cluster->merge, cluster->communicator);
        absent = !merged->present;
        if (!absent)
            pack(values, first, merged, most, true);
    }
    values->absent = absent;
    qc_release(cluster, mark);
    return met;
}

bool qc_combine(qn_cluster *cluster, uint64_t step, qc_values *values)
{
    if (!qc_ok(cluster))
        return qc_meet(cluster, step);
    if (values->count * qc_element_words(values->kind) > PARCEL_WORDS)
        return combine_in_rounds(cluster, step, values);
    parcel own = {0};
    pack(values, 0, &own, 1, false);
    own.step = step_of(step, values);
    if (!meet_with(cluster, &own))
        return false;
    pack(values, 0, &own, 1, true);
    values->absent = !own.present;
    return true;
}

bool qc_tell(qn_cluster *cluster, int root, qc_word *words, int64_t count)
{
    qc_values values = {QC_SUM, QC_UNSIGNED, words, count, cluster->rank != root};
    return qc_combine(cluster, qc_step("tell", (uint64_t)root), &values);
}

MPI_Request *qc_requests_for(qn_cluster *cluster, const qn_rank_message *messages, int count)
{
    int64_t requests = 0;
    for (int i = 0; i < count; i++)
        requests += (int64_t)(messages[i].bytes / MOST_MESSAGE_BYTES) + 1;
    return qc_allocate(cluster, requests, sizeof(MPI_Request));
}

void qc_transfer(qn_cluster *cluster, const qn_rank_message *messages, int count,
                 MPI_Request *requests)
{
    int started = 0;
    for (const qn_rank_message *message = messages; message < messages + count; message++) {
        for (size_t done = 0; done < message->bytes; done += MOST_MESSAGE_BYTES) {
            char *data = (char *)message->data + done;
            int bytes = (int)qc_min((int64_t)(message->bytes - done), MOST_MESSAGE_BYTES);
            if (message->outgoing)
                MPI_Isend(data, bytes, MPI_BYTE, message->rank, 0, cluster->communicator,
                          &requests[started++]);
            else
                MPI_Irecv(data, bytes, MPI_BYTE, message->rank, 0, cluster->communicator,
                          &requests[started++]);
        }
    }
    for (int i = 0; i < started; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

bool qc_exchange(qn_cluster *cluster, uint64_t step, const qn_rank_message *messages, int count)
{
    MPI_Request *requests = qc_requests_for(cluster, messages, count);
    bool met = qc_meet(cluster, step);
    if (met)
        qc_transfer(cluster, messages, count, requests);
    return met;
}
