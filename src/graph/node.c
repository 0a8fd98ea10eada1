/* Makes, links and releases graph nodes. */
#include "graph/node.h"

#include <stdlib.h>
#include <string.h>

static void drop_inputs(qi_node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        qi_edge *edge = &node->inputs[i];
        *edge->back = edge->next;
        if (edge->next)
            edge->next->back = edge->back;
        edge->node->user_count--;
        qi_node_release(edge->node);
    }
    node->input_count = 0;
}

void qi_node_release(qi_node *node)
{
    if (!node || --node->references > 0)
        return;
    drop_inputs(node);
    qi_counted_release(node->data);
    free(node);
}

static qi_node *create(qi_node_kind kind, qn_dtype dtype, const qn_shape *shape, qi_node **inputs,
                       int count)
{
    bool whole = true;
    for (int i = 0; i < count; i++)
        whole &= inputs[i] != NULL;
    qi_node *node = whole ? malloc(sizeof *node) : NULL;
    if (!node) {
        for (int i = 0; i < count; i++)
            qi_node_release(inputs[i]);
        return NULL;
    }
    memset(node, 0, offsetof(qi_node, layout));
    node->kind = kind;
    node->dtype = dtype;
    node->references = 1;
    node->layout.shape = shape ? *shape : (qn_shape){0};
    node->size = qi_shape_size(&node->layout.shape);
    node->input_count = count;
    for (int i = 0; i < count; i++) {
        qi_node *input = inputs[i];
        qi_edge *edge = &node->inputs[i];
        *edge = (qi_edge){input, node, input->users, &input->users};
        if (edge->next)
            edge->next->back = &edge->next;
        input->users = edge;
        input->user_count++;
        if (node->depth <= input->depth)
            node->depth = input->depth + 1;
    }
    return node;
}

qi_node *qi_node_data(qn_dtype dtype, const qn_shape *shape, qi_counted *data)
{
    qi_node *node = data ? create(QI_NODE_DATA, dtype, shape, NULL, 0) : NULL;
    if (node)
        node->data = data;
    else
        qi_counted_release(data);
    return node;
}

qi_node *qi_node_scalar(qi_scalar value, const qn_shape *shape)
{
    qi_node *node = create(QI_NODE_SCALAR, value.dtype, shape, NULL, 0);
    if (node)
        node->value = value;
    return node;
}

qi_node *qi_node_argument(qi_scalar value, qn_dtype dtype)
{
    return qi_node_scalar(qi_scalar_cast(value, dtype), NULL);
}

qi_node *qi_node_constant(qi_scalar value, qn_dtype dtype)
{
    qi_node *node = qi_node_argument(value, dtype);
    if (node)
        node->literal = true;
    return node;
}

qi_node *qi_node_weak(qi_scalar value, bool literal)
{
    qi_node *node = qi_node_scalar(value, NULL);
    if (node) {
        node->weak = true;
        node->literal = literal;
    }
    return node;
}

qi_node *qi_node_position(qn_dtype dtype, const qn_shape *shape)
{
    return create(QI_NODE_POSITION, dtype, shape, NULL, 0);
}

qi_node *qi_node_op(const qi_op *op, qn_dtype dtype, const qn_shape *shape, qi_node **inputs)
{
    qi_node *node = create(QI_NODE_OP, dtype, shape, inputs, op->arity);
    if (node)
        node->op = op;
    return node;
}

/* Casts and views of a scalar are scalars. A literal stays one only as an integer: there it turns
 * divisions into products, while a float would only make kernels differ. */
static qi_node *remake_scalar(qi_node *scalar, qn_dtype dtype, const qn_shape *shape)
{
    qi_node *node = qi_node_scalar(qi_scalar_cast(scalar->value, dtype), shape);
    if (node)
        node->literal = scalar->literal && (!scalar->weak || !qi_is_inexact(dtype));
    qi_node_release(scalar);
    return node;
}

qi_node *qi_node_cast(qi_node *input, qn_dtype dtype)
{
    if (!input || (input->dtype == dtype && !input->weak))
        return input;
    if (input->kind == QI_NODE_SCALAR)
        return remake_scalar(input, dtype, &input->layout.shape);
    return create(QI_NODE_CAST, dtype, &input->layout.shape, &input, 1);
}

qi_node *qi_node_copy(qi_node *input)
{
    return input ? create(QI_NODE_CAST, input->dtype, &input->layout.shape, &input, 1) : NULL;
}

qi_node *qi_node_view(qi_node *input, const qi_layout *layout)
{
    if (!input || (layout->offset == 0 && qi_shape_equal(&layout->shape, &input->layout.shape) &&
                   qi_layout_is_dense(layout)))
        return input;
    if (input->kind == QI_NODE_SCALAR)
        return remake_scalar(input, input->dtype, &layout->shape);
    qi_node *node = create(QI_NODE_VIEW, input->dtype, &layout->shape, &input, 1);
    if (node)
        node->layout = *layout;
    return node;
}

qi_node *qi_node_reshape(qi_node *input, const qn_shape *shape)
{
    qi_layout layout;
    qi_layout_dense(&layout, shape);
    return qi_node_view(input, &layout);
}

qi_node *qi_node_broadcast(qi_node *input, const qn_shape *shape)
{
    if (!input || qi_shape_equal(&input->layout.shape, shape))
        return input;
    qi_layout layout;
    qi_layout_dense(&layout, &input->layout.shape);
    qi_layout_broadcast(&layout, shape);
    return qi_node_view(input, &layout);
}

qi_node *qi_node_gather(qi_node *source, qi_node *positions)
{
    qi_node *inputs[] = {source, positions};
    return create(QI_NODE_GATHER, source ? source->dtype : QN_BOOL,
                  positions ? &positions->layout.shape : NULL, inputs, 2);
}

qi_node *qi_node_reduce(const qi_reducer *reducer, qi_node *input, uint32_t axes, bool keepdims,
                        qn_dtype dtype)
{
    if (!input)
        return NULL;
    qn_shape shape = qi_shape_reduce(&input->layout.shape, axes, keepdims);
    qi_node *node = create(QI_NODE_REDUCE, dtype, &shape, &input, 1);
    if (node) {
        node->reducer = reducer;
        node->axes = axes;
    }
    return node;
}

void qi_node_settle(qi_node *node, qi_counted *data)
{
    drop_inputs(node);
    node->kind = QI_NODE_DATA;
    node->data = data;
    node->depth = 0;
}

void qi_node_learn(qi_node *node, qi_scalar value)
{
    qi_counted_release(node->data);
    node->data = NULL;
    node->kind = QI_NODE_SCALAR;
    node->value = value;
}

bool qi_node_is_reshape(const qi_node *node)
{
    return node->kind == QI_NODE_VIEW && node->size == qi_node_input(node, 0)->size &&
           node->layout.offset == 0 && qi_layout_is_dense(&node->layout);
}
