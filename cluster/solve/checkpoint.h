/* Saves the x of a solve as it goes, and reads it back. */
#ifndef QC_SOLVE_CHECKPOINT_H
#define QC_SOLVE_CHECKPOINT_H

#include "move.h"

typedef struct qc_checkpoint {
    qn_cluster *cluster;
    const char *path;
    int64_t interval;
    const qn_split *split;   /* of x */
    qn_dtype dtype;          /* likewise */
    qn_solve_options caller; /* with the caller's own progress callback */
} qc_checkpoint;

/* Collective. The first five fields are set. Has the solve's progress callback write the file, and
 * if that exists, makes its contents the guess. */
void qc_checkpoint_start(qc_checkpoint *checkpoint, qn_solve_options *options, qc_part *guess);
/* Collective. */
void qc_checkpoint_write(const qc_checkpoint *checkpoint, qn_array x);

#endif
