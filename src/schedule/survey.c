/* Estimates the cost of pending work. */
#include "schedule/survey.h"

enum {
    MOST_COST = 1 << 20,
    MOST_WRITTEN_OUT = 4,   /* elements */
    FEWEST_WRITTEN_OUT = 64 /* results: fewer are not worth a kernel for each length */
};

bool qi_is_written_out(const qi_node *node)
{
    return node->kind == QI_NODE_REDUCE && !node->reducer->gives_place &&
           node->size >= FEWEST_WRITTEN_OUT && qi_reduced_count(node) <= MOST_WRITTEN_OUT;
}

static int own_cost(const qi_node *node)
{
    if (node->kind == QI_NODE_OP)
        return node->op->cost ? node->op->cost : 1;
    return node->kind == QI_NODE_GATHER ? QI_COST_LOAD : node->kind == QI_NODE_SHIFT;
}

static void survey_inputs(qi_node *node, qi_visit *visit)
{
    bool has_one_anchor =
        node->kind == QI_NODE_OP || node->kind == QI_NODE_CAST || qi_node_is_reshape(node);
    node->depth = 0;
    for (int i = 0; i < node->input_count; i++) {
        qi_node *input = qi_node_input(node, i);
        qi_survey(input, visit->stamp);
        const qi_visit *below = &input->visit;
        visit->cost = (int)qi_min(visit->cost + below->cost, MOST_COST);
        visit->footprint = qi_max(visit->footprint, below->footprint);
        visit->pinned_bytes = qi_min(visit->pinned_bytes + below->pinned_bytes, QI_MAX_SIZE);
        visit->pinned = visit->pinned ? visit->pinned : below->pinned;
        visit->pins_several |=
            below->pins_several || (below->pinned && below->pinned != visit->pinned);
        if (below->has_anchors) {
            has_one_anchor &= below->anchor && (!visit->anchor || visit->anchor == below->anchor);
            visit->anchor = below->anchor;
            visit->has_anchors = true;
        }
        node->depth = (int)qi_max(node->depth, input->depth + 1);
    }
    if (!has_one_anchor)
        visit->anchor = NULL;
}

void qi_survey(qi_node *node, uint64_t stamp)
{
    if (node->visit.stamp == stamp)
        return;
    qi_visit visit = {.stamp = stamp, .cost = own_cost(node), .memo = -1};
    if (node->kind == QI_NODE_DATA || qi_is_separate(node)) {
        visit.cost = QI_COST_LOAD;
        visit.footprint = node->size;
        if (node->kind == QI_NODE_DATA && node->references == node->user_count) {
            visit.pinned_bytes = qi_node_bytes(node);
            visit.pinned = node;
        }
    } else if (node->kind != QI_NODE_SCALAR) {
        survey_inputs(node, &visit);
    }
    if (qi_is_written_out(node)) {
        visit.cost = (int)qi_min((visit.cost + 1) * qi_reduced_count(node), MOST_COST);
    } else if (node->kind == QI_NODE_REDUCE || qi_is_template(node)) {
        /* Its users find it stored, or in the same kernel. */
        visit.cost = QI_COST_LOAD;
        visit.has_anchors = true;
        visit.anchor = node;
    }
    node->visit = visit;
}

int qi_own_weight(const qi_node *node)
{
    if (!qi_node_is_pending(node) || qi_is_separate(node))
        return 0;
    return node->kind == QI_NODE_OP && node->op->cost >= QI_COST_FUNCTION ? QI_COST_FUNCTION : 1;
}

int qi_weight(qi_node *node, uint64_t stamp)
{
    int weight = node->visit.stamp == stamp ? 0 : qi_own_weight(node);
    node->visit.stamp = stamp;
    for (int i = 0, count = weight ? node->input_count : 0; i < count; i++)
        weight += qi_weight(qi_node_input(node, i), stamp);
    return weight;
}

int qi_measure_depth(qi_node *node, uint64_t stamp)
{
    if (node->visit.stamp == stamp)
        return node->depth;
    node->visit.stamp = stamp;
    node->depth = 0;
    for (int i = 0; i < qi_pending_inputs(node); i++)
        node->depth = (int)qi_max(node->depth, qi_measure_depth(qi_node_input(node, i), stamp) + 1);
    return node->depth;
}

qi_node *qi_halfway(qi_node *root)
{
    qi_node *found = NULL;
    for (qi_node *node = root; qi_pending_inputs(node) && !qi_is_separate(node);) {
        qi_node *deepest = qi_node_input(node, 0);
        for (int i = 1; i < node->input_count; i++)
            if (qi_node_input(node, i)->depth > deepest->depth)
                deepest = qi_node_input(node, i);
        node = deepest;
        /* A view is the last resort: it may repeat a small input many times. */
        if (node->depth > 0 && (node->kind != QI_NODE_VIEW || !found))
            found = node;
        if (found && found->kind != QI_NODE_VIEW && found->depth <= root->depth / 2)
            break;
    }
    return found;
}
