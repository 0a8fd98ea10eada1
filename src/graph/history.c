/* Starts, ends and cuts the history that gradients pass through. */
#include "graph/history.h"

#include <stdlib.h>

const qi_primitive qi_cut_primitive = {
    "an operation outside the graph",
    .no_vjp = "it works outside the graph; give its result a rule with qn_with_gradient, or make "
              "that a constant with qn_stop_gradient"};

/* Lists the node through `next_unwatched` if it has lost its last reason to be watched. */
static void review(qi_node *node, qi_node **list)
{
    if (!node->watched || node->is_source || qi_node_has_history(node))
        return;
    node->watched = false;
    node->next_unwatched = *list;
    *list = qi_node_retain(node);
}

void qi_node_unwatch(qi_node *node)
{
    qi_node *list = NULL;
    node->is_source = false;
    review(node, &list);
    while (list) {
        node = list;
        list = node->next_unwatched;
        for (const qi_edge *edge = node->users; edge; edge = edge->next)
            review(edge->user, &list);
        if (!qi_node_is_pending(node) && !node->variable)
            qi_node_drop_inputs(node);
        qi_node_release(node);
    }
}

qi_node *qi_node_filled(qi_node *node, const qi_node *data)
{
    if (node) {
        data->data->references++;
        qi_node_settle(node, data->data);
        node->kind = data->kind;
        node->is_global = data->is_global;
    }
    return node;
}

qi_node *qi_node_twin(qi_node *node)
{
    if (!node)
        return NULL;
    qi_node *twin;
    if (node->weak) {
        twin = qi_node_folded(&qi_ops[QI_POSITIVE], &node, node->value);
        if (twin)
            twin->literal = false;
    } else {
        twin = qi_node_copy(qi_node_retain(node));
        if (node->kind == QI_NODE_DATA)
            twin = qi_node_filled(twin, node);
    }
    qi_node_release(node);
    return twin;
}

qi_node *qi_node_stopped(qi_node *node)
{
    if (!node || !node->watched)
        return node;
    node = qi_node_twin(node);
    if (!node)
        return NULL;
    node->watched = false;
    if (!qi_node_is_pending(node) && !node->variable)
        qi_node_drop_inputs(node);
    return node;
}

bool qi_node_add_cause(qi_node **causes, qi_node *node)
{
    /* The causes of a cut stand for it, so that the next kernel can still write to it in place. */
    if (node->watched && qi_node_is_cut(node) && node->kind == QI_NODE_DATA && !node->is_source)
        node = qi_node_input(node, 0);
    if (!node->watched || node == *causes)
        return true;
    if (!*causes) {
        *causes = qi_node_retain(node);
        return true;
    }
    const qi_application both = {&qi_cut_primitive, .input_count = 2, .output_count = 1};
    *causes = qi_node_call(&both, (qi_node *[]){*causes, qi_node_retain(node)}, QN_F32, NULL);
    if (*causes)
        (*causes)->depth = 0;
    return *causes != NULL;
}

qi_node *qi_node_cut(qi_node *data, qi_node *causes, const char *operation)
{
    if (!data) {
        qi_node_release(causes);
        return NULL;
    }
    const qi_application call = {&qi_cut_primitive, .input_count = 1, .output_count = 1};
    qi_node *cut = qi_node_call(&call, &causes, data->dtype, &data->layout.shape);
    if (qi_node_filled(cut, data))
        cut->origin = operation;
    qi_node_release(data);
    return cut;
}
