/* Makes the nodes that stand for arrays on several ranks. */
#include "graph/shards.h"

#include <stdlib.h>
#include <string.h>

bool qi_split_equal(const qi_split *a, const qi_split *b)
{
    return a == b || (a && b && memcmp(a, b, qi_split_bytes(a->count)) == 0);
}

qi_split *qi_split_copy(const qi_split *split)
{
    qi_split *copy = malloc(qi_split_bytes(split->count));
    return copy ? memcpy(copy, split, qi_split_bytes(split->count)) : NULL;
}

static void destroy(qi_counted *counted)
{
    qi_shards *shards = (qi_shards *)counted;
    qi_node_release(shards->local);
    free(shards->split);
    free(shards);
}

static qi_shards *shards_like(const qi_shards *model)
{
    qi_shards *shards = model->local ? malloc(sizeof *shards) : NULL;
    if (!shards) {
        qi_node_release(model->local);
        return NULL;
    }
    *shards = *model;
    shards->counted = (qi_counted){1, destroy};
    shards->split = model->split ? qi_split_copy(model->split) : NULL;
    if (shards->split || !model->split)
        return shards;
    destroy(&shards->counted);
    return NULL;
}

bool qi_node_settle_shards(qi_node *node, const qi_shards *model)
{
    qi_shards *shards = shards_like(model);
    if (!shards)
        return false;
    qi_counted_release(node->data);
    qi_node_settle(node, &shards->counted);
    node->kind = QI_NODE_SHARDED;
    node->is_global = true;
    return true;
}

qi_node *qi_node_sharded(qi_node *local, const qi_split *split)
{
    qi_shards *shards = shards_like(
        &(qi_shards){.local = local, .split = (qi_split *)split, .is_generated = !split});
    if (!shards)
        return NULL;
    qn_shape shape = local->layout.shape;
    if (split)
        shape.dims[split->axis] = split->length;
    qi_node *node = qi_node_data(local->dtype, &shape, &shards->counted);
    if (node) {
        node->kind = node->made_as = QI_NODE_SHARDED;
        node->is_global = true;
    }
    return node;
}

const qi_op qi_like_op = {"like", 2, .gradients = {"0", "g"}};

qi_node *qi_node_split_like(qi_node *value, qi_node *model)
{
    if (!value || !model->is_global || value->layout.shape.rank == 0)
        return value;
    qi_node *inputs[] = {qi_node_retain(model), value};
    qi_node *node = qi_node_op(&qi_like_op, value->dtype, &value->layout.shape, inputs);
    if (node)
        node->watched = value->watched;
    return node;
}
