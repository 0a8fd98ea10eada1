/* The one cluster that a run of quern-mpi uses. */
#ifndef QUERN_MPI_JOB_H
#define QUERN_MPI_JOB_H

#include "command.h"
#include "json.h"

#include <quern/cluster.h>

#define DEVICE_HELP                                                                              \
    "  --device SELECTOR    the ranks of a machine take turns over the devices that match, or\n" \
    "                       over a list such as 'gpu,cpu'"
#define WEIGHTS_HELP                                                                               \
    "  --weights W0,W1,...  each rank's share of the rows; or 'even', or 'measured'. By default\n" \
    "                       like devices share evenly, and unlike ones are measured\n"

typedef struct job {
    int rank, size;
    qn_cluster_options options;
    const char *checkpoint;
    long checkpoint_interval;
    bool asked_to_open;
    qn_cluster *cluster; /* between engine_open and engine_close */
} job;

extern job this_job;

/* Every rank says once whether it opens the cluster. One that could not get that far would leave
 * the others waiting, so then the job ends. */
void agree_to_open(bool opens);

qn_rank_info rank_info(int rank);
/* A new JSON object that describes a rank. */
json_t *rank_to_json(int rank);

#endif
