/* Makes, links and releases graph nodes. */
#include "graph/node.h"

#include <stdlib.h>
#include <string.h>

static inline void link_input(qi_node *node, qi_node *input)
{
    qi_edge *edge = &node->inputs[node->input_count++];
    *edge = (qi_edge){input, node, input->users, &input->users};
    if (edge->next)
        edge->next->back = &edge->next;
    input->users = edge;
    input->user_count++;
    node->watched |= input->watched && (qi_is_inexact(node->dtype) || node->kind == QI_NODE_CALL);
    node->is_global |= input->is_global;
    if (node->depth <= input->depth)
        node->depth = input->depth + 1;
}

/* Gives the reference that the edge held. */
static qi_node *unlink_last_input(qi_node *node)
{
    qi_edge *edge = &node->inputs[--node->input_count];
    *edge->back = edge->next;
    if (edge->next)
        edge->next->back = edge->back;
    edge->node->user_count--;
    return edge->node;
}

void qi_node_list(qi_node *node, qi_node **place)
{
    node->next_listed = *place;
    node->listed_at = place;
    if (node->next_listed)
        node->next_listed->listed_at = &node->next_listed;
    *place = node;
}

void qi_node_unlist(qi_node *node)
{
    *node->listed_at = node->next_listed;
    if (node->next_listed)
        node->next_listed->listed_at = node->listed_at;
    node->listed_at = NULL;
}

/* Drops one reference, and adds the node to the list of the dead if that was the last. */
static void let_go(qi_node *node, qi_node **dead)
{
    if (!node || --node->references > 0)
        return;
    if (node->listed_at)
        qi_node_unlist(node);
    node->next_listed = *dead;
    *dead = node;
}

/* History can be any length, so this keeps a list where it might have recursed. */
void qi_node_release(qi_node *node)
{
    qi_node *dead = NULL;
    let_go(node, &dead);
    while (dead) {
        node = dead;
        dead = node->next_listed;
        while (node->input_count)
            let_go(unlink_last_input(node), &dead);
        qi_counted_release(node->data);
        qi_counted_release(node->attachment);
        free(node);
    }
}

void qi_node_drop_inputs(qi_node *node)
{
    while (node->input_count)
        qi_node_release(unlink_last_input(node));
}

static qi_node *create_with(qi_node_kind kind, qn_dtype dtype, const qn_shape *shape,
                            qi_node **inputs, int count, const void *parameters, size_t bytes)
{
    bool whole = true;
    for (int i = 0; i < count; i++)
        whole &= inputs[i] != NULL;
    /* There is always room for the one input of qi_node_redirect. */
    size_t head = offsetof(qi_node, inputs) + (size_t)qi_max(count, 1) * sizeof(qi_edge);
    head = (head + 15) / 16 * 16;
    qi_node *node = whole ? malloc(head + bytes) : NULL;
    if (!node) {
        for (int i = 0; i < count; i++)
            qi_node_release(inputs[i]);
        return NULL;
    }
    memset(node, 0, offsetof(qi_node, layout));
    node->kind = node->made_as = kind;
    node->dtype = dtype;
    node->references = 1;
    node->layout.shape = shape ? *shape : (qn_shape){0};
    node->size = qi_shape_size(&node->layout.shape);
    node->parameter_bytes = bytes;
    if (bytes)
        node->parameters = memcpy((char *)node + head, parameters, bytes);
    for (int i = 0; i < count; i++)
        link_input(node, inputs[i]);
    return node;
}

static qi_node *create(qi_node_kind kind, qn_dtype dtype, const qn_shape *shape, qi_node **inputs,
                       int count)
{
    return create_with(kind, dtype, shape, inputs, count, NULL, 0);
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
        node->literal = node->compiled = true;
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

/* A scalar that follows from others. It remembers them if it may have to be worked out again. */
static qi_node *derived_scalar(qi_scalar value, const qn_shape *shape, qi_node *const *from,
                               int count)
{
    qi_node *inputs[QI_MAX_OPERANDS];
    bool literal = true, variable = false, watched = false;
    for (int i = 0; i < count; i++) {
        literal &= from[i]->literal;
        variable |= from[i]->variable;
        watched |= from[i]->watched;
    }
    count = variable || (watched && qi_is_inexact(value.dtype)) ? count : 0;
    for (int i = 0; i < count; i++)
        inputs[i] = qi_node_retain(from[i]);
    qi_node *node = create(QI_NODE_SCALAR, value.dtype, shape, inputs, count);
    if (node) {
        node->value = value;
        node->literal = literal;
        node->variable = variable;
        node->depth = 0;
    }
    return node;
}

qi_node *qi_node_folded(const qi_op *op, qi_node *const *operands, qi_scalar value)
{
    qi_node *node = derived_scalar(value, NULL, operands, op->arity);
    if (node) {
        node->op = op;
        node->weak = true;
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

/* Casts and views of a scalar are scalars. */
static qi_node *remake_scalar(qi_node *scalar, qn_dtype dtype, const qn_shape *shape)
{
    qi_node *node = derived_scalar(qi_scalar_cast(scalar->value, dtype), shape, &scalar, 1);
    if (node)
        node->compiled = scalar->compiled;
    qi_node_release(scalar);
    return node;
}

qi_node *qi_node_cast(qi_node *input, qn_dtype dtype)
{
    if (!input || (input->dtype == dtype && !input->weak))
        return input;
    /* Only a routine's weak scalars are worked out again on the host. */
    if (input->kind == QI_NODE_SCALAR && (input->weak || !input->variable))
        return remake_scalar(input, dtype, &input->layout.shape);
    return create(QI_NODE_CAST, dtype, &input->layout.shape, &input, 1);
}

qi_node *qi_node_converted(qi_node *scalar, qn_dtype dtype)
{
    return scalar ? remake_scalar(scalar, dtype, &scalar->layout.shape) : NULL;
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

qi_node *qi_node_shift(qi_node *input, qi_shift shift, int64_t length)
{
    if (!input || (shift.by == 0 && input->layout.shape.dims[shift.axis] == length))
        return input;
    qn_shape shape = input->layout.shape;
    shape.dims[shift.axis] = length;
    if (input->kind == QI_NODE_SCALAR)
        return remake_scalar(input, input->dtype, &shape);
    return create_with(QI_NODE_SHIFT, input->dtype, &shape, &input, 1, &shift, sizeof shift);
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

qi_node *qi_node_update(qi_node *base, qi_node *value, const qi_layout *layout, bool in_place)
{
    qi_region region = {.offset = layout->offset, .in_place = in_place};
    for (int axis = 0; axis < layout->shape.rank; axis++)
        region.strides[axis] = layout->shape.dims[axis] > 1 ? layout->strides[axis] : 0;
    qi_node *inputs[] = {base, value};
    return create_with(QI_NODE_UPDATE, base ? base->dtype : QN_BOOL,
                       base ? &base->layout.shape : NULL, inputs, 2, &region, sizeof region);
}

static qi_counted *retained(qi_counted *object)
{
    if (object)
        object->references++;
    return object;
}

qi_node *qi_node_call(const qi_application *call, qi_node **inputs, qn_dtype dtype,
                      const qn_shape *shape)
{
    qi_node *node = create_with(QI_NODE_CALL, dtype, shape, inputs, call->input_count,
                                call->parameters, call->parameter_bytes);
    if (node) {
        node->primitive = call->primitive;
        node->output = call->output_count;
        node->attachment = retained(call->attachment);
    }
    return node;
}

qi_node *qi_node_output(qi_node *call, int output, qn_dtype dtype, const qn_shape *shape)
{
    qi_node *node = create(QI_NODE_OUTPUT, dtype, shape, &call, 1);
    if (node)
        node->output = output;
    return node;
}

qi_node *qi_node_like(const qi_node *model, qi_node **inputs)
{
    qi_node *node = create_with(model->kind, model->dtype, &model->layout.shape, inputs,
                                model->input_count, model->parameters, model->parameter_bytes);
    if (!node)
        return NULL;
    node->op = model->op;
    node->reducer = model->reducer;
    node->primitive = model->primitive;
    node->axes = model->axes;
    node->output = model->output;
    node->origin = model->origin;
    node->attachment = retained(model->attachment);
    if (model->kind == QI_NODE_VIEW)
        node->layout = model->layout;
    return node;
}

qi_node *qi_node_like_in(const qi_node *model, qi_node **inputs, const qn_shape *shape)
{
    if (model->kind == QI_NODE_CAST)
        return qi_node_cast(inputs[0], model->dtype);
    if (model->kind == QI_NODE_VIEW)
        return qi_node_view(inputs[0], &model->layout);
    if (model->kind == QI_NODE_SHIFT) {
        const qi_shift *shift = model->parameters;
        return qi_node_shift(inputs[0], *shift, shape->dims[shift->axis]);
    }
    if (model->kind == QI_NODE_UPDATE && inputs[0] && inputs[0]->kind == QI_NODE_SCALAR)
        inputs[0] = qi_node_copy(inputs[0]);
    qi_node *node = qi_node_like(model, inputs);
    if (node) {
        node->layout.shape = *shape;
        node->size = qi_shape_size(shape);
    }
    return node;
}

void qi_node_settle(qi_node *node, qi_counted *data)
{
    if (!qi_node_has_history(node))
        qi_node_drop_inputs(node);
    node->kind = QI_NODE_DATA;
    node->is_global = false;
    node->data = data;
    node->depth = 0;
}

void qi_node_learn(qi_node *node, qi_scalar value)
{
    qi_node_drop_inputs(node);
    qi_counted_release(node->data);
    node->data = NULL;
    node->kind = node->made_as = QI_NODE_SCALAR;
    node->value = value;
    node->depth = 0;
}

void qi_node_redirect(qi_node *node, qi_node *input, const qi_layout *layout)
{
    qi_node_drop_inputs(node);
    node->kind = node->made_as = QI_NODE_VIEW;
    node->layout = *layout;
    node->op = NULL;
    node->reducer = NULL;
    node->primitive = NULL;
    node->parameter_bytes = node->axes = 0;
    node->output = 0;
    link_input(node, input);
}

bool qi_node_is_reshape(const qi_node *node)
{
    return node->kind == QI_NODE_VIEW && node->size == qi_node_input(node, 0)->size &&
           node->layout.offset == 0 && qi_layout_is_dense(&node->layout);
}

const char *qi_node_name(const qi_node *node)
{
    switch (node->made_as) {
    case QI_NODE_DATA:
    case QI_NODE_SHARDED:
        return "an array";
    case QI_NODE_SCALAR:
        return "a number";
    case QI_NODE_POSITION:
        return "arange";
    case QI_NODE_OP:
        return node->op->name;
    case QI_NODE_CAST:
        return "astype";
    case QI_NODE_VIEW:
        return "a view";
    case QI_NODE_SHIFT:
        return "shift";
    case QI_NODE_GATHER:
        return "gather";
    case QI_NODE_REDUCE:
        return node->reducer->name;
    case QI_NODE_UPDATE:
        return "a write";
    case QI_NODE_CALL:
        return node->primitive->name;
    default:
        return "a result";
    }
}
