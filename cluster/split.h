/* Splits of an axis over the ranks, and arrays that are split along any one axis. */
#ifndef QC_SPLIT_H
#define QC_SPLIT_H

#include "cluster.h"

/* Rank r holds the places from starts[r] up to starts[r + 1]. Equal splits are one object. */
struct qn_split {
    qn_split *next;
    uint64_t hash;
    int64_t length;
    const qn_split *plain; /* not NULL in the twin of a split: see qc_split_strided */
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
/* The twin of a split, which a qn_sharded carries if it is a view whose elements may not lie in row
 * order without gaps. A rank with one row could not tell that from its own. qc_part_of undoes it.
 */
const qn_split *qc_split_strided(qn_cluster *cluster, const qn_split *split);
/* Collective: from each rank's own length. */
const qn_split *qc_split_of_lengths(qn_cluster *cluster, uint64_t step, int64_t length);

/* An array as one rank knows it. It has a split, or the whole, or both: the whole of a generator
 * is a rule that costs nothing, so any part of it can be had without a message. */
typedef struct qc_part {
    qn_array local;
    const qn_split *split;
    int axis;
    qn_array whole;
} qc_part;

static inline bool qc_has_whole(const qc_part *part)
{
    return !part->split || part->whole.generation;
}

static inline qc_part qc_replicated(qn_array whole)
{
    return (qc_part){whole, .whole = whole};
}

/* The same split for other local contents. */
static inline qc_part qc_part_like(const qc_part *like, qn_array local)
{
    return like->split ? (qc_part){local, like->split, like->axis} : qc_replicated(local);
}

/* Checks that a caller's array is of this cluster, and has the rows that its split says. */
qc_part qc_part_of(qn_cluster *cluster, qn_sharded a);
/* For a part that is replicated, or split along its first axis. */
qn_sharded qc_sharded_of(qn_cluster *cluster, const qc_part *part);
/* qc_leave for such a part. */
qn_sharded qc_leave_sharded(qc_call *call, qc_part part);

/* The shape of the whole. */
qn_shape qc_shape(const qc_part *part);
int64_t qc_shape_size(const qn_shape *shape);
/* The elements of one place along `axis`. */
int64_t qc_slab_size(const qn_shape *shape, int axis);
bool qc_shape_equal(const qn_shape *a, const qn_shape *b);

typedef struct qc_shape_text {
    char text[24 * QN_MAX_RANK];
} qc_shape_text;
qc_shape_text qc_show_shape(const qn_shape *shape);

/* a[range] along an axis; along the first, `a` may be sparse. It is no view, since evaluating one
 * computes all of `a`. */
qn_array qc_slice(qn_cluster *cluster, qn_array a, int axis, qc_range range);
/* This rank's fair share of an array that all have. A single value stays replicated. */
qc_part qc_shard(qn_cluster *cluster, qn_array whole);

#endif
