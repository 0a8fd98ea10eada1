/* Moves the elements of split arrays between ranks. All of these are collective. */
#ifndef QC_MOVE_H
#define QC_MOVE_H

#include "meeting.h"
#include "split.h"

/* Refuses a sparse matrix, whose entries these functions do not move. Not collective. */
void qc_require_dense(qn_cluster *cluster, const qc_part *part);

/* Room for `count` ranges of each rank: those of rank r start at r * count. NULL after an error. */
qc_range *qc_new_ranges(qn_cluster *cluster, int count);

/* Gives each rank the `count` ranges along the split axis that it wants. Places outside the array
 * are left out, or with `wraps`, taken from up to one length further round. */
void qc_fetch(qn_cluster *cluster, const qc_part *part, const qc_range *wanted, int count,
              bool wraps, qn_array *results);

/* One range, on every rank. */
qn_array qc_fetch_range(qn_cluster *cluster, const qc_part *part, qc_range range);
/* All of it, on every rank. */
qn_array qc_whole(qn_cluster *cluster, const qc_part *part);
/* This rank's part of the array when it is split that way along `axis`. */
qn_array qc_conform(qn_cluster *cluster, const qc_part *part, const qn_split *split, int axis);
/* The same array, split along its first axis if it is split. */
qc_part qc_by_rows(qn_cluster *cluster, qc_part part);
/* Its elements along one axis. */
qc_part qc_flatten(qn_cluster *cluster, qc_part part);

/* Combines each rank's `partial` of that type and shape into a replicated array. A rank with
 * nothing to give passes an empty handle. With `earlier`, only the ranks before this one count,
 * and the result is an empty handle if none of them gave anything. */
qn_array qc_combine_arrays(qn_cluster *cluster, qc_rule rule, qn_array partial, qn_dtype dtype,
                           qn_shape shape, bool earlier);

#endif
