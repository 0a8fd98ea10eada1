/* The ways in which ranks talk: meetings, values combined over all ranks, and messages. */
#ifndef QC_MEETING_H
#define QC_MEETING_H

#include "rules.h"

/* A step is a hash of what a rank is about to do. Ranks that bring different steps to a meeting
 * get an error, where their messages would have hung or been misread. */
uint64_t qc_step(const char *name, uint64_t detail);
uint64_t qc_step_add(uint64_t step, uint64_t detail);
uint64_t qc_step_array(uint64_t step, qn_dtype dtype, const qn_shape *shape);

void qc_meetings_start(qn_cluster *cluster);
void qc_meetings_end(qn_cluster *cluster);

/* Whether all ranks are here, and well. */
bool qc_meet(qn_cluster *cluster, uint64_t step);

/* Values to combine. A rank that has none to give still needs the room. */
typedef struct qc_values {
    qc_rule rule;
    qc_kind kind;
    qc_word *words;
    int64_t count; /* of elements */
    bool absent;
} qc_values;

/* Meets, and replaces the values by their combination over all ranks, in rank order and with the
 * same bits on each. A few values travel with the meeting itself. */
bool qc_combine(qn_cluster *cluster, uint64_t step, qc_values *values);
/* Gives every rank the `count` words of `root`. */
bool qc_tell(qn_cluster *cluster, int root, qc_word *words, int64_t count);

/* Room for the requests of these messages. */
MPI_Request *qc_requests_for(qn_cluster *cluster, const qn_rank_message *messages, int count);
/* Sends and receives, with no meeting. Between two ranks, messages match in their order. */
void qc_transfer(qn_cluster *cluster, const qn_rank_message *messages, int count,
                 MPI_Request *requests);
/* Meets first. */
bool qc_exchange(qn_cluster *cluster, uint64_t step, const qn_rank_message *messages, int count);

#endif
