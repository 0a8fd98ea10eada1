/* The graph: immutable, counted nodes, each an array value whose positions count in row order.
 *
 * A function here that takes a node takes over the caller's reference to it. It returns NULL when
 * it is given NULL or memory runs out, so calls chain and are checked once. */
#ifndef QI_GRAPH_NODE_H
#define QI_GRAPH_NODE_H

#include "base/shape.h"
#include "graph/ops.h"
#include "graph/primitive.h"

typedef enum qi_node_kind {
    QI_NODE_DATA,     /* computed: `data` holds its elements */
    QI_NODE_SCALAR,   /* `value` everywhere */
    QI_NODE_POSITION, /* each element's own position */
    QI_NODE_OP,       /* `op` of inputs that are scalars or have the node's shape */
    QI_NODE_CAST,
    QI_NODE_VIEW,   /* the input at the positions that `layout` gives */
    QI_NODE_SHIFT,  /* the input moved along an axis; its parameters are a qi_shift */
    QI_NODE_GATHER, /* input 0 at the positions in input 1, which must all be in range */
    QI_NODE_REDUCE, /* `reducer` over the input's `axes` */
    QI_NODE_UPDATE, /* input 0 with input 1 written into it; its parameters are a qi_region */
    QI_NODE_CALL,   /* a primitive's result; with several results, only their common input */
    QI_NODE_OUTPUT, /* result number `output` of its input, a call with several */
    QI_NODE_SHARDED /* on several ranks: `data` is a qi_shards */
} qi_node_kind;

/* Index i along `axis` reads the input at i - by. Where that is outside the input, by less than its
 * length, the operation `boundary` brings it back. */
typedef struct qi_shift {
    int64_t by;
    int32_t axis;
    int32_t boundary; /* from QI_WRAPPED to QI_MIRRORED */
} qi_shift;

/* Where an update's value goes, counted in elements of the value's type. That is the type of the
 * base, or of one of its two parts if it is complex. */
typedef struct qi_region {
    int64_t offset;
    int64_t strides[QN_MAX_RANK];
    int64_t in_place; /* 1 if the base's own buffer must be written, whoever else holds it */
} qi_region;

typedef struct qi_node qi_node;

/* An input of a node, linked into the list of that input's users. */
typedef struct qi_edge {
    qi_node *node;
    qi_node *user;
    struct qi_edge *next;
    struct qi_edge **back;
} qi_edge;

/* What evaluation knows of a node from outside the graph that it was asked for. */
typedef enum qi_mark {
    QI_MARK_WANTED = 1,   /* it must be stored */
    QI_MARK_HELD = 2,     /* a handle may ask for it later */
    QI_MARK_SHARED = 4,   /* pending work that was not asked for uses it */
    QI_MARK_SPENT = 8,    /* it was a call, and running that may have used up its inputs */
    QI_MARK_EARLY = 16,   /* it reads what the evaluation's update overwrites */
    QI_MARK_PREPARED = 32 /* a call whose inputs are ready, or a sum that was tried as totals */
} qi_mark;

/* The notes of the walk that is under way, valid while `stamp` is that walk's. */
typedef struct qi_visit {
    uint64_t stamp;
    int index; /* in a capture */
    int edges; /* from nodes of the same walk */

    /* These are described in schedule/survey.h. */
    int cost;
    bool has_anchors;
    qi_node *anchor;
    int64_t footprint;
    int64_t pinned_bytes;
    const qi_node *pinned;
    bool pins_several;

    /* These belong to schedule/group.h. */
    int memo;
    int64_t runs;
    bool is_stored, is_needed, lingers;
} qi_visit;

struct qi_node {
    qi_node_kind kind;
    qi_node_kind made_as; /* its kind before it was computed */
    qn_dtype dtype;
    int64_t size;
    int references; /* edges included */
    int user_count;
    int depth;     /* at least that of the pending work below it */
    bool weak;     /* a scalar whose type yields to an array's */
    bool literal;  /* a scalar that is the same at every evaluation, as a formula's numbers are */
    bool compiled; /* a literal that goes into the source of kernels */
    /* A scalar that has another value at each run of the schedule that is being recorded. If it has
     * inputs, it is `op` of them, or without one, a cast of the first. */
    bool variable;
    bool is_source; /* of history: an array that is being watched has it as its value */
    /* It is a source, or a float or complex value that follows from one. It then keeps its inputs
     * when it is computed. See graph/history.h. */
    bool watched;
    bool is_global; /* it is sharded, or pending work on what is; see shard/lower.h */
    bool was_fused; /* it was computed without being stored */
    uint8_t marks;  /* qi_mark; only on the copies that a schedule is planned with */
    int input_count;
    qi_edge *users;
    const qi_op *op;
    const qi_reducer *reducer;
    const qi_primitive *primitive;
    uint32_t axes;
    int output; /* of a call, the number of its results */
    const void *parameters;
    size_t parameter_bytes;
    qi_counted *attachment; /* what a call's parameters point to */
    qi_scalar value;
    qi_counted *data;
    const char *origin;                /* the operation that made it, for messages */
    const char *reason;                /* why a schedule stores it */
    int source;                        /* of a copy, the index of its original plus 1 */
    int weight;                        /* of a copy, about the length of its pending work's code */
    qi_node *next_listed, **listed_at; /* see qi_node_list */
    qi_node *next_unwatched;           /* see graph/history.c */
    qi_visit visit;
    qi_layout layout; /* the shape of any node; offset and strides of a view */
    qi_edge inputs[];
};

static inline qi_node *qi_node_retain(qi_node *node)
{
    if (node)
        node->references++;
    return node;
}

void qi_node_release(qi_node *node);

/* Puts a node into a list, before *place. It can be in one list, which holds no reference: the node
 * leaves when it dies. Data is listed as an orphan, and a copy while it waits to be planned. */
void qi_node_list(qi_node *node, qi_node **place);
void qi_node_unlist(qi_node *node);

static inline qi_node *qi_node_input(const qi_node *node, int index)
{
    return node->inputs[index].node;
}

static inline bool qi_node_is_pending(const qi_node *node)
{
    return node->kind != QI_NODE_DATA && node->kind != QI_NODE_SCALAR &&
           node->kind != QI_NODE_SHARDED;
}

/* The inputs that it still has to be computed from. Any others are history. */
static inline int qi_pending_inputs(const qi_node *node)
{
    return qi_node_is_pending(node) ? node->input_count : 0;
}

/* Whether a gradient can pass through it to an input. */
static inline bool qi_node_has_history(const qi_node *node)
{
    for (int i = 0; node->watched && i < node->input_count; i++)
        if (qi_node_input(node, i)->watched)
            return true;
    return false;
}

static inline int64_t qi_node_bytes(const qi_node *node)
{
    return node->size * qi_types[node->dtype].size;
}

/* Takes over the reference to `data`. */
qi_node *qi_node_data(qn_dtype dtype, const qn_shape *shape, qi_counted *data);
/* A NULL shape means rank 0. */
qi_node *qi_node_scalar(qi_scalar value, const qn_shape *shape);
/* A scalar of rank 0 that is passed to kernels, and one that is compiled into them. */
qi_node *qi_node_argument(qi_scalar value, qn_dtype dtype);
qi_node *qi_node_constant(qi_scalar value, qn_dtype dtype);
qi_node *qi_node_weak(qi_scalar value, bool literal);
/* The weak `value` that `op` gives for weak scalars, which are borrowed. */
qi_node *qi_node_folded(const qi_op *op, qi_node *const *operands, qi_scalar value);
qi_node *qi_node_position(qn_dtype dtype, const qn_shape *shape);
/* Applies no type rule: the inputs have the types that the row's code expects. */
qi_node *qi_node_op(const qi_op *op, qn_dtype dtype, const qn_shape *shape, qi_node **inputs);
/* The result is never weak. */
qi_node *qi_node_cast(qi_node *input, qn_dtype dtype);
/* A cast of a scalar that is made on the host, even if the scalar is a variable. */
qi_node *qi_node_converted(qi_node *scalar, qn_dtype dtype);
/* The same value in a node that gets a buffer of its own when it is computed. */
qi_node *qi_node_copy(qi_node *input);
qi_node *qi_node_view(qi_node *input, const qi_layout *layout);
qi_node *qi_node_reshape(qi_node *input, const qn_shape *shape);
/* The input must broadcast to `shape`. */
qi_node *qi_node_broadcast(qi_node *input, const qn_shape *shape);
/* The result has `length` elements along the axis. The input must not be empty. */
qi_node *qi_node_shift(qi_node *input, qi_shift shift, int64_t length);
qi_node *qi_node_gather(qi_node *source, qi_node *positions);
/* Accumulates in the input's type, which is not float16. `dtype` is that type, or for a reducer
 * that gives a place, an integer type. The reduced axes must not be empty. */
qi_node *qi_node_reduce(const qi_reducer *reducer, qi_node *input, uint32_t axes, bool keepdims,
                        qn_dtype dtype);
/* The layout has the value's shape, and names no position twice. See qi_region. */
qi_node *qi_node_update(qi_node *base, qi_node *value, const qi_layout *layout, bool in_place);

typedef struct qi_application {
    const qi_primitive *primitive;
    const void *parameters;
    size_t parameter_bytes;
    qi_counted *attachment; /* borrowed; may be NULL */
    int input_count, output_count;
} qi_application;

/* With one output, the node is that output. With more, qi_node_output gives each. */
qi_node *qi_node_call(const qi_application *call, qi_node **inputs, qn_dtype dtype,
                      const qn_shape *shape);
qi_node *qi_node_output(qi_node *call, int output, qn_dtype dtype, const qn_shape *shape);

/* A node that does what the pending `model` does, which is borrowed, to other inputs. */
qi_node *qi_node_like(const qi_node *model, qi_node **inputs);
/* The same in another shape, for inputs of which any may have become a scalar. */
qi_node *qi_node_like_in(const qi_node *model, qi_node **inputs, const qn_shape *shape);

/* The functions below borrow the node, and change how it has its value, never the value. */

/* Turns a pending node into data, and lets go of its inputs unless it has history. It takes over
 * the reference to `data`. Never a scalar, whose users may have any shape. */
void qi_node_settle(qi_node *node, qi_counted *data);
/* Turns a node of one element into the scalar that the host has found it to hold. */
void qi_node_learn(qi_node *node, qi_scalar value);
/* Turns a pending node into a view of `input`, whose reference it takes over. */
void qi_node_redirect(qi_node *node, qi_node *input, const qi_layout *layout);
void qi_node_drop_inputs(qi_node *node);

/* Whether the node is a view of all its input's elements, in their order. */
bool qi_node_is_reshape(const qi_node *node);
/* What explanations call it, such as "exp" or "sum". */
const char *qi_node_name(const qi_node *node);

#endif
