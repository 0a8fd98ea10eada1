/* Splits of rows over the ranks, and arrays that have one. */
#ifndef QC_SPLIT_H
#define QC_SPLIT_H

#include "cluster.h"

/* Rank r holds the places from starts[r] up to starts[r + 1]. Equal splits are one object. */
struct qn_split {
    qn_split *next;
    uint64_t hash;
    int64_t length;
    int64_t starts[];
};

typedef struct qc_range {
    int64_t first, end;
} qc_range;

static inline qc_range qc_range_of(const qn_split *split, int rank)
{
    return (qc_range){split->starts[rank], split->starts[rank + 1]};
}

static inline int64_t qc_range_length(qc_range range)
{
    return qc_max(range.end - range.first, 0);
}

static inline qc_range qc_overlap(qc_range a, qc_range b)
{
    return (qc_range){qc_max(a.first, b.first), qc_min(a.end, b.end)};
}

/* Room for the starts of a split. NULL after any error. */
int64_t *qc_new_starts(qn_cluster *cluster);
/* None of these gives NULL: after an error, the split has no places. */
const qn_split *qc_split_at(qn_cluster *cluster, const int64_t *starts);
/* By the ranks' shares. */
const qn_split *qc_split_fair(qn_cluster *cluster, int64_t length);
/* Everything on one rank. */
const qn_split *qc_split_on(qn_cluster *cluster, int rank, int64_t length);
/* Each start times `factor`. */
const qn_split *qc_split_scaled(qn_cluster *cluster, const qn_split *split, int64_t factor);
/* Collective: from each rank's own length. */
const qn_split *qc_split_of_lengths(qn_cluster *cluster, uint64_t step, int64_t length);

/* An array as one rank knows it. Without a split, `local` is all of it. */
typedef struct qc_part {
    qn_array local;
    const qn_split *split;
} qc_part;

static inline qc_part qc_replicated(qn_array whole)
{
    return (qc_part){whole};
}

static inline const int64_t *qc_starts_of(const qc_part *part)
{
    return part->split ? part->split->starts : NULL;
}

/* Checks that a caller's array is of this cluster, and has the rows that its split says. */
qc_part qc_checked(qn_cluster *cluster, qn_sharded a);
/* Collective. The same, which also brings a view whose rows have moved up to date. */
qc_part qc_part_of(qn_cluster *cluster, qn_sharded a);
qn_sharded qc_sharded_of(qn_cluster *cluster, const qc_part *part);
/* qc_leave for such a part. */
qn_sharded qc_leave_sharded(qc_call *call, qc_part part);

/* The shape of the whole. */
qn_shape qc_shape(const qc_part *part);
int64_t qc_shape_size(const qn_shape *shape);
/* The elements of one place along `axis`. */
int64_t qc_slab_size(const qn_shape *shape, int axis);

typedef struct qc_shape_text {
    char text[24 * QN_MAX_RANK];
} qc_shape_text;
qc_shape_text qc_show_shape(const qn_shape *shape);

/* a[range] along an axis of a dense or sparse array. It is no view, since evaluating one
 * computes all of `a`. */
qn_array qc_slice(qn_array a, int axis, qc_range range);
/* This rank's fair share of an array that all have. A single value stays replicated. */
qc_part qc_shard(qn_cluster *cluster, qn_array whole);

#endif
