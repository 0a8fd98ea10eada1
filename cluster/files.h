/* What reading and writing files share, and one output file that several ranks write. */
#ifndef QC_FILES_H
#define QC_FILES_H

#include "move.h"

#include <limits.h>

bool qc_is_npy(const char *path);

/* A file under construction. It is rank 0's, and other ranks open it too where they can. */
typedef struct qc_output {
    qn_cluster *cluster;
    const char *path;
    int descriptor;       /* -1 on a rank that cannot reach the file */
    bool is_stream;       /* a pipe or a device: only rank 0 writes, and in order */
    bool is_named;        /* it has a name in the folder, which a failure removes */
    char place[PATH_MAX]; /* `path` with its links resolved */
    char name[PATH_MAX + 64];
} qc_output;

/* Collective. Close it even if this fails. */
bool qc_output_open(qc_output *output, qn_cluster *cluster, const char *path);
/* Does nothing after an error. */
void qc_output_write(qc_output *output, int64_t offset, const void *data, size_t bytes);
/* Collective. Puts the file in place if no rank has an error, and discards it otherwise. */
void qc_output_close(qc_output *output);

#endif
