/* The graph: immutable, counted nodes, each an array value whose positions count in row order.
 *
 * A function here that takes a node takes over the caller's reference to it. It returns NULL when
 * it is given NULL or memory runs out, so calls chain and are checked once. */
#ifndef QI_GRAPH_NODE_H
#define QI_GRAPH_NODE_H

#include "base/memory.h"
#include "base/shape.h"
#include "graph/ops.h"

typedef enum qi_node_kind {
    QI_NODE_DATA,     /* computed: `data` holds its elements */
    QI_NODE_SCALAR,   /* `value` everywhere */
    QI_NODE_POSITION, /* each element's own position */
    QI_NODE_OP,       /* `op` of inputs that are scalars or have the node's shape */
    QI_NODE_CAST,
    QI_NODE_VIEW,   /* the input at the positions that `layout` gives */
    QI_NODE_GATHER, /* input 0 at the positions in input 1, which must all be in range */
    QI_NODE_REDUCE  /* `reducer` over the input's `axes` */
} qi_node_kind;

typedef struct qi_node qi_node;

/* An input of a node, linked into the list of that input's users. */
typedef struct qi_edge {
    qi_node *node;
    qi_node *user;
    struct qi_edge *next;
    struct qi_edge **back;
} qi_edge;

/* The scheduler's notes on a node, valid while `stamp` is its current one. */
typedef struct qi_visit {
    uint64_t stamp;
    int edges; /* from nodes of the same kernel */
    int cost;
    int memo;     /* its latest lowering, or -1 */
    bool reads;   /* memory, itself or through its inputs */
    bool reduces; /* it is a pending reduction, or elementwise work on one */
    bool wanted;
    bool stored;
} qi_visit;

struct qi_node {
    qi_node_kind kind;
    qn_dtype dtype;
    int64_t size;
    int references; /* edges included */
    int user_count;
    int depth;       /* of pending work below it */
    int times_fused; /* kernels that computed it without keeping it */
    bool weak;       /* a scalar whose type yields to an array's */
    bool literal;    /* a scalar that may be compiled into kernels */
    int input_count;
    qi_edge *users;
    const qi_op *op;
    const qi_reducer *reducer;
    uint32_t axes;
    qi_scalar value;
    qi_counted *data;
    const char *origin; /* the operation that made it, for messages */
    qi_visit visit;
    qi_layout layout; /* the shape of any node; offset and strides of a view */
    qi_edge inputs[QI_MAX_OPERANDS];
};

static inline qi_node *qi_node_retain(qi_node *node)
{
    if (node)
        node->references++;
    return node;
}

void qi_node_release(qi_node *node);

static inline qi_node *qi_node_input(const qi_node *node, int index)
{
    return node->inputs[index].node;
}

/* Takes over the reference to `data`. */
qi_node *qi_node_data(qn_dtype dtype, const qn_shape *shape, qi_counted *data);
/* A NULL shape means rank 0. */
qi_node *qi_node_scalar(qi_scalar value, const qn_shape *shape);
/* A scalar of rank 0 that is passed to kernels, and one that is compiled into them. */
qi_node *qi_node_argument(qi_scalar value, qn_dtype dtype);
qi_node *qi_node_constant(qi_scalar value, qn_dtype dtype);
qi_node *qi_node_weak(qi_scalar value, bool literal);
qi_node *qi_node_position(qn_dtype dtype, const qn_shape *shape);
/* Applies no type rule: the inputs have the types that the row's code expects. */
qi_node *qi_node_op(const qi_op *op, qn_dtype dtype, const qn_shape *shape, qi_node **inputs);
/* The result is never weak. */
qi_node *qi_node_cast(qi_node *input, qn_dtype dtype);
/* The same value in a node that gets a buffer of its own when it is computed. */
qi_node *qi_node_copy(qi_node *input);
qi_node *qi_node_view(qi_node *input, const qi_layout *layout);
qi_node *qi_node_reshape(qi_node *input, const qn_shape *shape);
/* The input must broadcast to `shape`. */
qi_node *qi_node_broadcast(qi_node *input, const qn_shape *shape);
qi_node *qi_node_gather(qi_node *source, qi_node *positions);
/* Accumulates in the input's type, which is not float16. `dtype` is that type, or for a reducer
 * that gives a place, an integer type. The reduced axes must not be empty. */
qi_node *qi_node_reduce(const qi_reducer *reducer, qi_node *input, uint32_t axes, bool keepdims,
                        qn_dtype dtype);

/* Turns a pending node into data with the same value, and lets go of its inputs. It borrows the
 * node, and takes over the reference to `data`. Never a scalar, whose users may have any shape. */
void qi_node_settle(qi_node *node, qi_counted *data);

/* Turns a computed node of one element into the scalar that the host has found it to hold. */
void qi_node_learn(qi_node *node, qi_scalar value);

/* Whether the node is a view of all its input's elements, in their order. */
bool qi_node_is_reshape(const qi_node *node);

#endif
