/* A group is the nodes that one kernel computes. Forming it decides what is fused, and gives the
 * kernel's plan.
 *
 * It starts from a leader, whose shape gives the kernel its axes, and follows the inputs down. Each
 * node is computed at a locator: the position that the present indices come to in it. A node that
 * would cost more here than in a kernel of its own is a need, and the group is formed again once
 * that has been computed. costs.h has the rules. Forming a group needs no device. */
#ifndef QI_SCHEDULE_GROUP_H
#define QI_SCHEDULE_GROUP_H

#include "codegen/plan.h"
#include "schedule/costs.h"

enum { QI_MAX_NEEDS = 16, QI_MAX_MEMBERS = 32, QI_MAX_MEMOS = 4 * QI_MAX_STEPS, QI_MAX_FRAMES = 8 };

typedef enum qi_use {
    QI_TO_STORE,  /* the first root leads, and the others join it where they can */
    QI_TO_UPDATE, /* likewise, where the first is an update */
    QI_TO_TOTAL,  /* the root is a sum over rows, and the kernel leaves partial sums; see `totalled`
                   */
    QI_TO_READ    /* the roots have one size, and another kernel calls for their elements */
} qi_use;

typedef struct qi_request {
    qi_use purpose;
    qi_node *const *roots;
    int count;
    const qi_node *reader; /* the call that reads the roots, if it is still their user */
    /* The template whose epilogue this is. The planner's two references to it are no handles. */
    const qi_node *running;
    bool stores_only_roots; /* as in a stencil, whose steps between never reach memory */
} qi_request;

/* An affine map, or else the step that computes the position. */
typedef struct qi_locator {
    int map;
    int step;
} qi_locator;

typedef struct qi_memo {
    qi_node *node;
    qi_locator locator;
    int step;
    int earlier; /* the same node's, or -1 */
} qi_memo;

/* A shape that the kernel goes through once, in which another root can be stored. */
typedef struct qi_frame {
    const qn_shape *shape;
    int map;
} qi_frame;

/* A fold whose loop work-items share. */
typedef struct qi_shared_fold {
    int step;
    qi_node *node;
    qi_node *crest; /* the last of the elementwise work on it */
} qi_shared_fold;

typedef struct qi_group {
    qi_plan plan;
    qi_request request;
    const qi_costs *costs;
    uint64_t stamp;

    /* With any of these two, the plan is void. */
    bool overflowed;
    int need_count;
    qi_node *needs[QI_MAX_NEEDS]; /* borrowed, each with its `reason` set */

    qi_node *template_node; /* whose kernel is to run the plan as its epilogue, or NULL */
    /* A sum over rows that needs a reduction along each of them, such as X.T @ f(X @ w). A kernel
     * of rows can do both in one pass over memory. */
    qi_node *could_total;
    int steps[QI_MAX_MEMBERS];        /* that give the roots that are read */
    int target;                       /* the buffer that an update or a total writes */
    qi_node *outputs[QI_MAX_BUFFERS]; /* for each buffer, the node that it will hold, or NULL */
    int memo_count;
    qi_memo memos[QI_MAX_MEMOS];

    /* The rest serves the forming. A change of the first three starts it again. */
    uint32_t looped; /* the leader's axes that become a loop, so that a row is reduced only once */
    uint32_t unrolled; /* its short axes, each index of which gets steps of its own */
    bool is_wide;
    bool restarts, may_unroll;
    uint32_t leader_axes;
    int leader_map, member_count;
    int64_t largest; /* position */
    qi_node *template_crest;
    int frame_count, fold_count;
    qi_frame frames[QI_MAX_FRAMES];
    qi_shared_fold folds[QI_MAX_STEPS / 2];
} qi_group;

/* `stamps` is the counter that gives each walk over the graph a stamp of its own. */
void qi_form_group(qi_group *group, const qi_request *request, const qi_costs *costs,
                   uint64_t *stamps);

/* The rest is shared by the files that form a group. */

/* Notes that a node must be computed first. */
void qi_add_need(qi_group *group, qi_node *node, const char *reason);
/* Stores a step at a map, in a new buffer for `node`, or in `slot` unless that is -1. */
int qi_add_store(qi_group *group, qi_node *node, int step, int map, int slot);
/* Whether the kernel comes to each element of `node` just once at this map, in at most one loop. */
bool qi_covers_once(const qi_group *group, const qi_node *node, int map);
/* Decides which of the group's other nodes are stored on the way, or are needs after all. */
void qi_choose_stores(qi_group *group);

#endif
