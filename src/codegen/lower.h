/* Turns surveyed nodes into the steps of one kernel, and decides what that kernel keeps. */
#ifndef QI_CODEGEN_LOWER_H
#define QI_CODEGEN_LOWER_H

#include "codegen/plan.h"

enum { QI_MAX_NEEDS = 16, QI_MAX_MEMOS = 4 * QI_MAX_STEPS };

/* Where a node is read: at an affine map, or else at the position that a step computes. */
typedef struct qi_locator {
    int map;
    int step;
} qi_locator;

typedef struct qi_memo {
    qi_node *node;
    qi_locator locator;
    int stage;
    int step;
    int earlier; /* the same node's, or -1 */
} qi_memo;

typedef struct qi_lowering {
    qi_plan plan;
    qn_shape shape;      /* of the space of indices */
    int64_t sizes[2];    /* how often each stage runs */
    int dense[2];        /* each stage's map that counts its runs in row order */
    uint64_t keep_bytes; /* the largest value worth keeping for later users; 0 keeps none */

    /* With any of these two, the plan is void. */
    bool overflowed;
    int need_count;
    qi_node *needs[QI_MAX_NEEDS]; /* to compute first; borrowed */

    qi_node *outputs[QI_MAX_BUFFERS]; /* for each buffer, the node that it will hold, or NULL */
    int memo_count;
    qi_memo memos[QI_MAX_MEMOS];
} qi_lowering;

/* Starts a kernel over `shape`. If it is to reduce, `reduced` has a bit for each such axis. */
void qi_lower_start(qi_lowering *lowering, const qn_shape *shape, uint32_t reduced, bool wide,
                    uint64_t keep_bytes);

/* The step that gives a node with as many elements as the stage has runs. Nodes marked `wanted`
 * are stored on the way. */
int qi_lower(qi_lowering *lowering, qi_node *node, qi_stage stage);

/* Stores a step of the body in an existing buffer. The layout has the kernel's shape. */
void qi_lower_store(qi_lowering *lowering, int step, qi_counted *buffer, const qi_layout *layout);

/* Whether a pending reduction runs over the kernel's shape and axes. */
bool qi_lower_can_fold(const qi_lowering *lowering, const qi_node *reduction);

#endif
