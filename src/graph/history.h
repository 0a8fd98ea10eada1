/* History is the inputs that computed nodes keep, so that a gradient can pass through them.
 *
 * It starts at sources, and lasts only while a source does: nothing could ask for it after that.
 * References are taken over as in graph/node.h. */
#ifndef QI_GRAPH_HISTORY_H
#define QI_GRAPH_HISTORY_H

#include "graph/node.h"

/* Makes the borrowed node a source no longer, and frees the history that only it needed. */
void qi_node_unwatch(qi_node *node);

/* Whether anything but the caller and the node's users holds it. */
static inline bool qi_is_shared(const qi_node *node)
{
    return node->references - node->user_count > 1;
}

/* Another node with the same value, to which a gradient can be told apart from one to `node`.
 * Data is not copied. */
qi_node *qi_node_twin(qi_node *node);
/* The same value without history. */
qi_node *qi_node_stopped(qi_node *node);

/* A cut is data that was worked out from watched values, its causes, outside the graph. It keeps
 * them as its history only so that a gradient which would pass through it is refused. */
extern const qi_primitive qi_cut_primitive;

static inline bool qi_node_is_cut(const qi_node *node)
{
    return node->primitive == &qi_cut_primitive;
}

/* Adds the borrowed `node`, if it is watched, to `*causes`, which is a reference or NULL. False if
 * memory ran out. */
bool qi_node_add_cause(qi_node **causes, qi_node *node);
/* A cut with the contents of `data`, which `operation` has made. */
qi_node *qi_node_cut(qi_node *data, qi_node *causes, const char *operation);

/* Gives `node`, which is a new call or output, the contents of the borrowed `data`, which may be
 * sharded. */
qi_node *qi_node_filled(qi_node *node, const qi_node *data);

#endif
