/* The ranks of a context, and the ways to split an axis over them. */
#ifndef QI_SHARD_SPLIT_H
#define QI_SHARD_SPLIT_H

#include "array/array.h"
#include "graph/shards.h"

#include <quern/global.h>

/* A context's `ranks`. */
typedef struct qi_ranks {
    qi_global_evaluator evaluator; /* first, for the layers below */
    qn_communicator communicator;
    qi_split *spare; /* stands in for a new split after an error */
} qi_ranks;

static inline const qn_communicator *qi_communicator(const qn_context *ctx)
{
    return &((const qi_ranks *)ctx->ranks)->communicator;
}

static inline qi_range qi_own_range(const qn_context *ctx, const qi_split *split)
{
    return split->ranges[qi_communicator(ctx)->rank];
}

static inline qi_range qi_range_from(int64_t first, int64_t end)
{
    return first < end ? (qi_range){first, end} : (qi_range){0, 0};
}

static inline qi_range qi_overlap(qi_range a, qi_range b)
{
    return qi_range_from(qi_max(a.first, b.first), qi_min(a.end, b.end));
}

/* A rank without rows needs no halo. */
static inline qi_range qi_with_halo(qi_range range, int64_t halo)
{
    return qi_range_length(range) ? (qi_range){range.first - halo, range.end + halo} : range;
}

/* Rounds down, for a positive divisor. */
static inline int64_t qi_divide_down(int64_t a, int64_t divisor)
{
    return a / divisor - (a % divisor < 0);
}

/* These splits belong to the innermost scope, and none is ever NULL. */

/* One whose ranges are empty. */
qi_split *qi_new_split(qn_context *ctx, int axis, int64_t length);
/* By the ranks' shares. */
qi_split *qi_fair_split(qn_context *ctx, int axis, int64_t length);
/* The same along the first axis that is longer than 1, so that more than one rank gets work. */
qi_split *qi_fair_split_of(qn_context *ctx, const qn_shape *shape);
/* The same ranges along another axis. */
qi_split *qi_split_along(qn_context *ctx, const qi_split *split, int axis);
/* Of the first axis, where rank r starts at starts[r]. */
qi_split *qi_split_from_starts(qn_context *ctx, const int64_t *starts);

/* Whether later ranks have later places. */
bool qi_is_in_rank_order(const qi_split *split);
/* Whether each rank's range in `wanted` lies in its own of `split`. */
bool qi_split_contains(const qi_split *split, const qi_split *wanted);

/* The shape of this rank's part. A NULL split leaves it whole. */
qn_shape qi_local_shape(const qn_context *ctx, qn_shape shape, const qi_split *split);

#endif
