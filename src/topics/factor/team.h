/* Launches the kernels of the factorisations, in which a team of work-items does a job such as one
 * matrix or one panel. factor_team.cl has the kernels' side.
 *
 * A team is a work-group, which on a CPU is one work-item. It copies its matrix into a workspace:
 * in local memory if that is large enough, and otherwise in global memory. For a large batch of
 * tiny matrices each work-item is a team of its own, with its workspace in registers. */
#ifndef QI_FACTOR_TEAM_H
#define QI_FACTOR_TEAM_H

#include "runtime/launch.h"
#include "topics/factor/block.h"

enum {
    QI_TINY_SIDE = 8,   /* the longest side of a tiny matrix */
    QI_LARGE_BATCH = 64 /* the fewest that are worth a kernel compiled for their shape */
};

/* Fill in the first part. Only `like`, `jobs` and `size` are needed. */
typedef struct qi_team {
    const qi_block *like; /* gives the context, the type and the size of the batch */
    int64_t jobs;
    int64_t size;      /* work-items that a job can keep busy */
    int64_t down;      /* how many of them go down a column, where they also go across */
    int64_t workspace; /* in elements */
    int sides[3];      /* of the job's matrices, if the kernel has a form for tiny ones */
    bool is_exact;     /* the kernel works with no other size */
    bool is_quiet;     /* report no faults */

    qi_kernel *kernel;
    qi_grid grid;
    qi_buffer *scratch;
    qi_arguments args; /* add the kernel's own after qi_team_open */
} qi_team;

bool qi_is_tiny_batch(int64_t count, int64_t longest_side);
/* Whether a workspace of this many elements lies in local memory. */
bool qi_fits_locally(const qi_block *like, int64_t workspace);

/* Elements that a matrix takes in a workspace, where columns start an odd distance apart. */
static inline int64_t qi_staged_size(int64_t rows, int64_t columns)
{
    return (rows | 1) * columns;
}

/* Where this is true, qi_team_launch must follow. */
bool qi_team_open(qi_team *team, const char *file, const char *name);
/* The arguments of a BLOCK parameter. A block without a buffer is a null pointer. */
void qi_team_block(qi_team *team, const qi_block *block);
void qi_team_ints(qi_team *team, const int64_t *values, size_t count);
#define QI_INTS(...) (const int64_t[]){__VA_ARGS__}, QI_COUNT(((const int64_t[]){__VA_ARGS__}))
void qi_team_real(qi_team *team, double value);
void qi_team_launch(qi_team *team);

#endif
