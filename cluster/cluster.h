/* The inside of a cluster, and how a collective function starts, fails and ends.
 *
 * Ranks talk only after a meeting, which tells each whether all are well. A rank with an error
 * skips ahead to any meeting, at the latest the one in qc_leave. Once a meeting has found an error,
 * every rank has it, and none talks again before the call ends. */
#ifndef QC_CLUSTER_H
#define QC_CLUSTER_H

#include <quern/cluster.h>

#define QC_COUNT(list) (sizeof(list) / sizeof((list)[0]))

enum { QC_SPLIT_BUCKETS = 256, QC_MESSAGE_BYTES = 4096 };

typedef struct qc_block qc_block;

struct qn_cluster {
    qn_context *ctx;
    MPI_Comm communicator;
    int rank, size;
    bool connected; /* false where the ranks cannot talk at all */
    MPI_Datatype parcel;
    MPI_Op merge;
    qn_rank_info *ranks;
    qn_split *splits[QC_SPLIT_BUCKETS];
    qn_split *no_rows; /* stands in for a split after an error */
    qc_block *blocks;

    const char *operation; /* names the call in messages; NULL within a formula, which does that */
    bool given_up;         /* a meeting of this call has found an error */
    bool closing, others_stay;
    qn_status told;                 /* the error of another rank that this call has heard of, */
    char message[QC_MESSAGE_BYTES]; /* and its message */
};

/* The context's error, without counting as having read it. */
qn_status qc_status(const qn_cluster *cluster);

static inline bool qc_ok(const qn_cluster *cluster)
{
    return qc_status(cluster) == QN_OK;
}

void qc_raise(qn_cluster *cluster, qn_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Zeroed host memory, or NULL after any error. qc_release frees all that was allocated since
 * cluster->blocks was `mark`, and qc_leave does that for a whole call. */
void *qc_allocate(qn_cluster *cluster, int64_t count, size_t size);
void qc_release(qn_cluster *cluster, const qc_block *mark);

typedef struct qc_call {
    qn_cluster *cluster;
    qn_scope scope;
    const qc_block *blocks;
    const char *outer_operation;
} qc_call;

/* False only for a NULL cluster. Handles made before qc_leave belong to a scope of the call. */
bool qc_enter(qc_call *call, qn_cluster *cluster, const char *operation);
/* Holds the last meeting, and passes `result` to the caller's scope; empty after an error. */
qn_array qc_leave(qc_call *call, qn_array result);
qn_status qc_leave_status(qc_call *call);
/* The same with no meeting, for a function that is not collective. */
qn_array qc_leave_alone(qc_call *call, qn_array result);

static inline qn_array qc_no_array(const qn_cluster *cluster)
{
    return (qn_array){cluster ? cluster->ctx : NULL, 0, 0};
}

static inline int64_t qc_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t qc_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Copies a caller's size-prefixed struct, which may be NULL, over zeroes. False if its size is not
 * set, or it uses fields that `ours` lacks. */
bool qc_read_options(void *ours, size_t our_size, const void *theirs);
/* The same, which raises the error. */
bool qc_check_options(qn_cluster *cluster, void *ours, size_t our_size, const void *theirs);
/* Gives a caller's size-prefixed struct our result. False if it is NULL or its size is not set. */
bool qc_write_result(void *theirs, const void *ours, size_t our_size);
/* Raises the error for a result, which may be NULL, whose size is not set. */
void qc_check_result(qn_cluster *cluster, const void *theirs);

/* Refuses a number that is no rank. */
bool qc_check_rank(qn_cluster *cluster, int rank);

#endif
