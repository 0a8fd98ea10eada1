/* A walk over pending work, which estimates for each node what its kernel would cost.
 *
 * It fills in these fields of a node's `visit`:
 *   cost          of an element, with that of its inputs; see QI_COST_LOAD
 *   footprint     the elements of the largest array that it reads
 *   pinned_bytes  of the arrays below it that nothing but pending work holds
 *   pinned        one of those arrays, or NULL
 *   pins_several  whether there is another
 *   has_anchors   whether there is an anchor at or below it. An anchor is a reduction or a
 * template: something that a kernel is built around anchor        the one anchor of which it is
 * elementwise work, or NULL. In sqrt(sum(a) / n), the division and the root have the sum as their
 * anchor, and can end its kernel */
#ifndef QI_SCHEDULE_SURVEY_H
#define QI_SCHEDULE_SURVEY_H

#include "graph/node.h"

enum { QI_COSTLY = QI_COST_FUNCTION };

/* `stamp` is that of this survey, which may have several roots. */
void qi_survey(qi_node *root, uint64_t stamp);

/* Whether the node is computed apart from its users, unless it is a template. */
static inline bool qi_is_separate(const qi_node *node)
{
    return node->kind == QI_NODE_CALL || node->kind == QI_NODE_OUTPUT ||
           node->kind == QI_NODE_UPDATE;
}

static inline bool qi_is_template(const qi_node *node)
{
    return node->kind == QI_NODE_CALL && node->primitive->fusion == QI_FUSION_TEMPLATE;
}

/* The elements behind each result of a reduction. */
static inline int64_t qi_reduced_count(const qi_node *node)
{
    return qi_node_input(node, 0)->size / node->size;
}

/* Whether a reduction is so short that it is written out as a few operations, as over x, y and z.
 */
bool qi_is_written_out(const qi_node *node);

/* About the length of the code for a node alone, and with the pending work below it. */
int qi_own_weight(const qi_node *node);
int qi_weight(qi_node *node, uint64_t stamp);

/* Sets the depth of a node, and of those below it, to that of the work that is still pending. */
int qi_measure_depth(qi_node *node, uint64_t stamp);
/* A pending node about halfway down a surveyed one, to compute first; NULL if there is none. */
qi_node *qi_halfway(qi_node *root);

#endif
