/* Sharded arrays as the core's global ones, which move their rows. All of these are collective. */
#ifndef QC_MOVE_H
#define QC_MOVE_H

#include "meeting.h"
#include "split.h"

/* Gives the cluster's context its way to the other ranks. Not collective. */
void qc_connect_context(qn_cluster *cluster);

/* Refuses a sparse matrix, whose entries these functions do not move. Not collective. */
void qc_require_dense(qn_cluster *cluster, const qc_part *part);

qn_array qc_global(const qc_part *part);
/* The reverse, as a caller gets them. The arrays become this rank's rows. */
void qc_to_sharded(qn_cluster *cluster, qn_array *arrays, size_t count, qn_sharded *results);

/* Gives rank r the rows in wanted[r]. Those outside the array are taken from its other end. */
qn_array qc_fetch(qn_cluster *cluster, const qc_part *part, const qc_range *wanted);
/* One range, on every rank. */
qn_array qc_fetch_range(qn_cluster *cluster, const qc_part *part, qc_range range);
/* All of it, on every rank. */
qn_array qc_whole(qn_cluster *cluster, const qc_part *part);
/* This rank's rows of the array when it is split that way. */
qn_array qc_conform(qn_cluster *cluster, const qc_part *part, const qn_split *split);
/* Its elements along one axis. */
qc_part qc_flatten(qn_cluster *cluster, qc_part part);

#endif
