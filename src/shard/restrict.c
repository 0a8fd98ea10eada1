/* Builds pending work again for one range of its result. */
#include "shard/move.h"
#include "shard/views.h"

/* Each view may ask for another range of its input, so following them all could take for ever. */
enum { MOST_VIEWS = 2 };

/* The walk keeps each node's part, borrowed, as that node's `anchor`. */
typedef struct walk {
    qn_context *ctx;
    int axis;
    qi_range range;
    int views;
    uint64_t stamp;
    bool has_failed;
} walk;

static qi_node *restricted(walk *w, qi_node *node);

static qi_layout sliced(qi_layout layout, int axis, qi_range range)
{
    layout.shape.dims[axis] = qi_range_length(range);
    layout.offset += range.first * layout.strides[axis];
    return layout;
}

static bool is_elementwise(const qi_node *node)
{
    return node->kind == QI_NODE_OP || node->kind == QI_NODE_CAST;
}

/* Where the view reads only a range along one axis of its input, that is restricted too. */
static qi_node *restricted_view(const walk *w, const qi_node *view)
{
    qi_node *input = qi_node_input(view, 0);
    qi_layout layout = sliced(view->layout, w->axis, w->range), dense;
    qi_layout_dense(&dense, &input->layout.shape);
    bool may_follow = w->views < MOST_VIEWS && is_elementwise(input);
    for (int axis = 0; may_follow && axis < dense.shape.rank; axis++) {
        qi_range range = qi_range_read(&layout, &dense.shape, axis);
        qi_layout inner = layout;
        if (qi_range_length(range) == dense.shape.dims[axis] ||
            !qi_layout_in_range(&inner, &dense.shape, axis, range))
            continue;
        walk below = {w->ctx, axis, range, w->views + 1, ++w->ctx->stamp};
        return qi_node_view(restricted(&below, input), &inner);
    }
    return qi_node_view(qi_node_retain(input), &layout);
}

static qi_node *restricted_work(walk *w, const qi_node *node, const qn_shape *shape)
{
    qi_node *inputs[QI_MAX_OPERANDS];
    for (int i = 0; i < node->input_count; i++) {
        qi_node *input = qi_node_input(node, i);
        bool stays = node->kind == QI_NODE_GATHER
                         ? i == 0
                         : node->kind == QI_NODE_OP && input->kind == QI_NODE_SCALAR;
        inputs[i] = stays ? qi_node_retain(input) : restricted(w, input);
    }
    return qi_node_like_in(node, inputs, shape);
}

static qi_node *restricted(walk *w, qi_node *node)
{
    if (w->has_failed)
        return NULL;
    if (node->visit.stamp == w->stamp)
        return qi_node_retain(node->visit.anchor);
    qi_layout layout;
    qi_layout_dense(&layout, &node->layout.shape);
    layout = sliced(layout, w->axis, w->range);
    qi_node *part;
    if (node->kind == QI_NODE_VIEW)
        part = restricted_view(w, node);
    else if (is_elementwise(node) || node->kind == QI_NODE_GATHER)
        part = restricted_work(w, node, &layout.shape);
    else
        part = qi_node_view(qi_node_retain(node), &layout);
    w->has_failed |= !part;
    node->visit.stamp = w->stamp;
    node->visit.anchor = part;
    return part;
}

qi_node *qi_restricted(qn_context *ctx, qi_node *whole, int axis, qi_range range)
{
    qn_shape shape = whole->layout.shape;
    if (qi_range_length(range) == shape.dims[axis])
        return qi_node_retain(whole);
    shape.dims[axis] = qi_range_length(range);
    if (qi_shape_size(&shape) == 0)
        return qi_node_scalar(qi_scalar_cast(qi_scalar_int(0), whole->dtype), &shape);
    return restricted(&(walk){ctx, axis, range, .stamp = ++ctx->stamp}, whole);
}
