/* How the elements of a global node lie on the ranks. See shard/lower.h. */
#ifndef QI_GRAPH_SHARDS_H
#define QI_GRAPH_SHARDS_H

#include "graph/node.h"

typedef struct qi_range {
    int64_t first, end;
} qi_range;

/* A range of places along one axis for each rank, in any order; an empty one is {0, 0}. Those of an
 * array's split cover the axis once. Those that the ranks ask for may overlap, and reach round the
 * ends. Splits are compared and hashed as bytes. */
typedef struct qi_split {
    int32_t axis, count;
    int64_t length;
    int64_t halo; /* rows that each rank also has on either side; see routine/halo.h */
    qi_range ranges[];
} qi_split;

static inline int64_t qi_range_length(qi_range range)
{
    return range.end - range.first;
}

static inline size_t qi_split_bytes(int count)
{
    return sizeof(qi_split) + (size_t)count * sizeof(qi_range);
}

/* Either may be NULL. */
bool qi_split_equal(const qi_split *a, const qi_split *b);
/* A copy from malloc, or NULL. */
qi_split *qi_split_copy(const qi_split *split);

/* The data of a QI_NODE_SHARDED. */
typedef struct qi_shards {
    qi_counted counted;
    qi_node *local;    /* this rank's part, which may be pending */
    qi_split *split;   /* NULL if that is the whole */
    bool is_generated; /* the whole is a rule, such as arange, of which any part can be had */
    uint32_t repeats;  /* the axes along which it is a broadcast; never the split one */
    /* If not NULL, `local` is a partial result that has yet to be combined with the others'. */
    const qi_reducer *reducer;
    bool is_absent; /* this rank has no such result */
} qi_shards;

static inline qi_shards *qi_shards_of(const qi_node *node)
{
    return node && node->kind == QI_NODE_SHARDED ? (qi_shards *)node->data : NULL;
}

/* These two take any node, and borrow it. */
static inline qi_node *qi_local_node(qi_node *node)
{
    return qi_shards_of(node) ? qi_shards_of(node)->local : node;
}

static inline const qi_split *qi_split_of(const qi_node *node)
{
    return qi_shards_of(node) ? qi_shards_of(node)->split : NULL;
}

/* Gives a borrowed global node shards like `model`, as qi_node_settle gives data. It copies the
 * split, and takes over the reference to the local node. False if memory ran out. */
bool qi_node_settle_shards(qi_node *node, const qi_shards *model);
/* The global node of which `local` is this rank's part. Without a split it is generated. */
qi_node *qi_node_sharded(qi_node *local, const qi_split *split);

/* Gives its second operand. The first only says how the result is split. */
extern const qi_op qi_like_op;
/* `value`, which has the shape of the borrowed `model`, split as that is if it is global. */
qi_node *qi_node_split_like(qi_node *value, qi_node *model);

#endif
