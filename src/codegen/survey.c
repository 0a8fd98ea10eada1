/* A walk over pending work, which fills in each node's `visit`. */
#include "codegen/survey.h"

enum { MOST_COST = 1 << 20 };

static int own_cost(const qi_node *node)
{
    switch (node->kind) {
    case QI_NODE_DATA:
    case QI_NODE_GATHER:
        return QI_COST_LOAD;
    case QI_NODE_OP:
        return node->op->cost ? node->op->cost : 1;
    default:
        return 0;
    }
}

void qi_survey_add(qi_survey *survey, qi_node *root)
{
    if (root->visit.stamp == survey->stamp)
        return;
    qi_visit visit = {.stamp = survey->stamp,
                      .cost = own_cost(root),
                      .memo = -1,
                      .reads = root->kind == QI_NODE_DATA,
                      .reduces = root->kind == QI_NODE_REDUCE};
    bool in_order =
        root->kind == QI_NODE_OP || root->kind == QI_NODE_CAST || qi_node_is_reshape(root);
    survey->largest = qi_max(survey->largest, root->size);
    root->depth = 0;
    for (int i = 0; i < root->input_count; i++) {
        qi_node *input = qi_node_input(root, i);
        qi_survey_add(survey, input);
        input->visit.edges++;
        visit.cost = (int)qi_min(visit.cost + input->visit.cost, MOST_COST);
        visit.reads |= input->visit.reads;
        visit.reduces |= in_order && input->visit.reduces;
        root->depth = (int)qi_max(root->depth, input->depth + 1);
    }
    /* Whatever uses a reduction finds it computed, or is the end of its kernel. */
    if (root->kind == QI_NODE_REDUCE) {
        visit.cost = QI_COST_LOAD;
        visit.reads = true;
    }
    root->visit = visit;
}

qi_node *qi_survey_anchor(qi_node *node)
{
    while (node->kind != QI_NODE_REDUCE) {
        int i = 0;
        while (!qi_node_input(node, i)->visit.reduces)
            i++;
        node = qi_node_input(node, i);
    }
    return node;
}

qi_node *qi_survey_halfway(qi_node *root)
{
    qi_node *found = NULL;
    for (qi_node *node = root; node->input_count;) {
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
