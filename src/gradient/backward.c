/* Lists the history between some results and some arrays, and applies each node's rule to it, last
 * node first. History can be any depth, so nothing here recurses. */
#include "gradient/backward.h"

#include "gradient/rules.h"

#include <stdlib.h>

enum { NOWHERE = -1 };

/* A node that depends on one of the xs. */
typedef struct entry {
    qi_node *node;      /* a reference */
    qi_node *cotangent; /* a reference, or NULL for zero; that of a scalar is its total */
    size_t first_link;
    int next_output; /* lists the outputs of a call, from the call on */
    bool is_x, is_masked;
} entry;

/* Evaluation may happen in any rule and overwrites the nodes' own notes, so the tape has its own.
 */
typedef struct tape {
    qn_context *ctx;
    const qi_pullback *request;
    entry *entries; /* each after its inputs */
    size_t count, room;
    int *links; /* the entry of each input of each entry, or NOWHERE */
    size_t link_count, link_room;
    uint64_t x_stamp, stamp;
} tape;

static int entry_of(const tape *t, const qi_node *node)
{
    return node->visit.stamp == t->stamp ? node->visit.index : NOWHERE;
}

static bool append(tape *t, qi_node *node, bool is_x)
{
    entry *entries = qi_grow(t->entries, &t->room, t->count + 1, sizeof *entries);
    t->entries = entries ? entries : t->entries;
    int *links = qi_grow(t->links, &t->link_room, t->link_count + (size_t)node->input_count + 1,
                         sizeof *links);
    t->links = links ? links : t->links;
    if (!entries || !links)
        return qi_fail_memory(t->ctx);
    bool depends = false;
    bool passes = !is_x || !t->request->is_partial;
    for (int i = 0; i < node->input_count; i++) {
        links[t->link_count + (size_t)i] = passes ? entry_of(t, qi_node_input(node, i)) : NOWHERE;
        depends |= links[t->link_count + (size_t)i] != NOWHERE;
    }
    if (!depends && !is_x)
        return true;
    node->visit.index = (int)t->count;
    entries[t->count] = (entry){qi_node_retain(node), NULL, t->link_count, NOWHERE, is_x};
    if (depends && node->made_as == QI_NODE_OUTPUT) {
        entry *call = &entries[links[t->link_count]];
        entries[t->count].next_output = call->next_output;
        call->next_output = (int)t->count;
    }
    t->count++;
    t->link_count += (size_t)node->input_count;
    return true;
}

typedef struct frame {
    qi_node *node;
    int next_input;
    bool is_x;
} frame;

static bool list_history(tape *t, qi_node *node)
{
    frame *stack = NULL;
    size_t height = 0, room = 0;
    while (!t->ctx->status) {
        if (node && node->watched && node->visit.stamp != t->stamp) {
            frame *grown = qi_grow(stack, &room, height + 1, sizeof *stack);
            if (!grown) {
                qi_raise(t->ctx, QN_ERROR_MEMORY, "out of host memory");
                break;
            }
            stack = grown;
            stack[height++] = (frame){node, 0, node->visit.stamp == t->x_stamp};
            node->visit.stamp = t->stamp;
            node->visit.index = NOWHERE;
        }
        if (!height)
            break;
        frame *top = &stack[height - 1];
        node = top->next_input < top->node->input_count
                   ? qi_node_input(top->node, top->next_input++)
                   : NULL;
        if (!node) {
            append(t, top->node, top->is_x);
            height--;
        }
    }
    free(stack);
    return !t->ctx->status;
}

static qn_array handle_of(qn_context *ctx, qi_node *node)
{
    return node ? qi_wrap_as_it_is(ctx, qi_node_retain(node)) : qi_no_array(ctx);
}

/* Sums over the axes along which a value of `shape` was broadcast. */
static qn_array unbroadcast(qn_array gradient, const qn_shape *shape)
{
    qn_shape given = qn_shape_of(gradient);
    if (qi_shape_equal(&given, shape))
        return gradient;
    qn_axes axes = {.flags = QN_AXES_LISTED};
    int surplus = given.rank - shape->rank;
    for (int axis = 0; axis < given.rank; axis++)
        if (axis < surplus || (shape->dims[axis - surplus] == 1 && given.dims[axis] != 1))
            axes.axis[axes.count++] = axis;
    return qn_reshape(qn_sum_axes(gradient, axes), *shape);
}

static void accumulate(qn_context *ctx, entry *to, qn_array gradient, bool is_masked)
{
    const qi_node *node = to->node;
    if (!qi_is_complex(node->dtype) && qi_is_complex(qn_dtype_of(gradient)))
        gradient = qn_real(gradient);
    gradient =
        unbroadcast(gradient, node->kind == QI_NODE_SCALAR ? &(qn_shape){0} : &node->layout.shape);
    gradient = qn_astype(gradient, qi_fit(ctx, node->dtype));
    if (to->cotangent)
        gradient = qn_add(handle_of(ctx, to->cotangent), gradient);
    qi_node_release(to->cotangent);
    to->cotangent = qi_read(ctx, gradient);
    to->is_masked |= is_masked;
}

static void refuse(qn_context *ctx, const qi_node *node, int input)
{
    const char *name = qi_node_name(node);
    const qi_primitive *primitive = node->made_as == QI_NODE_CALL ? node->primitive : NULL;
    if (primitive && !primitive->vjp)
        qi_raise(ctx, QN_ERROR_UNSUPPORTED, "%s has no gradient: %s",
                 qi_node_is_cut(node) && node->origin ? node->origin : name,
                 primitive->no_vjp ? primitive->no_vjp
                                   : "make it a constant with qn_stop_gradient");
    else
        qi_raise(ctx, QN_ERROR_UNSUPPORTED,
                 "%s has no gradient for its argument %d; make that a constant with "
                 "qn_stop_gradient",
                 name, input + 1);
}

/* Gives whether the rule masks its gradients. */
static bool apply_rule(qn_context *ctx, const qi_node *node, const qi_vjp *call)
{
    static void (*const RULES[QI_NODE_OUTPUT])(qn_context *, const qi_node *, const qi_vjp *) = {
        [QI_NODE_VIEW] = qi_view_vjp,     [QI_NODE_SHIFT] = qi_shift_vjp,
        [QI_NODE_GATHER] = qi_gather_vjp, [QI_NODE_REDUCE] = qi_reduce_vjp,
        [QI_NODE_UPDATE] = qi_update_vjp,
    };
    if (node->op)
        return qi_elementwise_vjp(ctx, node->op, call);
    if (RULES[node->made_as])
        RULES[node->made_as](ctx, node, call);
    else if (node->made_as != QI_NODE_CALL)
        call->gradients[0] = call->cotangents[0];
    else if (node->primitive->vjp)
        node->primitive->vjp(ctx, call);
    return false;
}

static bool has_several_outputs(const qi_node *node)
{
    return node->made_as == QI_NODE_CALL && node->output > 1;
}

static void gather_outputs(const tape *t, entry *at, qn_array *outputs, qn_array *cotangents)
{
    if (!has_several_outputs(at->node)) {
        outputs[0] = handle_of(t->ctx, at->node);
        cotangents[0] = handle_of(t->ctx, at->cotangent);
        return;
    }
    for (const qi_edge *edge = at->node->users; edge; edge = edge->next)
        outputs[edge->user->output] = handle_of(t->ctx, edge->user);
    for (int i = at->next_output; i != NOWHERE; i = t->entries[i].next_output) {
        entry *output = &t->entries[i];
        cotangents[output->node->output] = handle_of(t->ctx, output->cotangent);
        at->is_masked |= output->is_masked;
    }
}

static void step_back(const tape *t, entry *at)
{
    qn_context *ctx = t->ctx;
    const qi_node *node = at->node;
    const int *links = t->links + at->first_link;
    size_t count = (size_t)node->input_count;
    size_t output_count = has_several_outputs(node) ? (size_t)node->output : 1;
    qn_array *inputs = qi_scope_own(ctx, calloc(2 * (count + output_count), sizeof *inputs));
    bool *wanted = qi_scope_own(ctx, calloc(count, sizeof *wanted));
    if (!inputs || !wanted)
        return;
    qn_array *gradients = inputs + count, *outputs = gradients + count;
    for (size_t i = 0; i < count; i++) {
        qi_node *input = qi_node_input(node, (int)i);
        wanted[i] = links[i] != NOWHERE && qi_is_inexact(input->dtype);
        inputs[i] = handle_of(ctx, input);
    }
    gather_outputs(t, at, outputs, outputs + output_count);
    const qi_vjp call = {
        node->parameters, node->attachment,       (int)count, (int)output_count, inputs,
        outputs,          outputs + output_count, wanted,     gradients,         at->is_masked};
    bool is_masked = !ctx->status && (apply_rule(ctx, node, &call) || at->is_masked);
    for (size_t i = 0; i < count && !ctx->status; i++) {
        if (wanted[i] && !qi_is_set(gradients[i]))
            refuse(ctx, node, (int)i);
        else if (wanted[i] && !qi_is_nothing(gradients[i]))
            accumulate(ctx, &t->entries[links[i]], gradients[i], is_masked);
    }
}

static bool needs_step(const tape *t, const entry *at)
{
    bool has_cotangent = at->cotangent != NULL, passes = false;
    if (has_several_outputs(at->node))
        for (int i = at->next_output; i != NOWHERE; i = t->entries[i].next_output)
            has_cotangent |= t->entries[i].cotangent != NULL;
    for (int i = 0; i < at->node->input_count; i++)
        passes |= t->links[at->first_link + (size_t)i] != NOWHERE;
    return has_cotangent && passes && at->node->made_as != QI_NODE_OUTPUT;
}

static void sweep(const tape *t)
{
    for (size_t i = t->count; i-- > 0 && !t->ctx->status;) {
        entry *at = &t->entries[i];
        if (!needs_step(t, at))
            continue;
        qn_scope scope = qn_scope_begin(t->ctx);
        step_back(t, at);
        qn_scope_end(scope);
        if (!at->is_x) {
            qi_node_release(at->cotangent);
            at->cotangent = NULL;
        }
    }
}

/* The gradient of a view is that view of its storage's gradient. */
static qn_array gradient_of(const tape *t, qn_array x, int place)
{
    qn_context *ctx = t->ctx;
    if (place == NOWHERE || !t->entries || !t->entries[place].cotangent)
        return qn_zeros_like(x);
    qi_node *node = t->entries[place].cotangent;
    if (t->request->is_partial)
        t->entries[place].cotangent = NULL;
    else
        qi_node_retain(node);
    const qi_array *array = qi_array_get(ctx, x);
    qn_array gradient = qi_wrap(ctx, array ? qi_node_view(node, &array->layout) : node);
    if (!array || array->part == QI_PART_WHOLE)
        return gradient;
    return qn_copy(array->part == QI_PART_REAL ? qn_real(gradient) : qn_imag(gradient));
}

static qi_node *node_of(qn_context *ctx, qn_array x)
{
    const qi_array *array = qi_is_set(x) ? qi_array_get(ctx, x) : NULL;
    return array ? array->storage->node : NULL;
}

/* Sets `places` to the entries of the ys and then of the xs. */
static bool record(tape *t, qi_node **ys, int *places)
{
    qn_context *ctx = t->ctx;
    const qi_pullback *r = t->request;
    for (size_t i = 0; i < r->y_count; i++)
        ys[i] = qi_is_set(r->cotangents[i]) ? qi_read_weak(ctx, r->ys[i]) : NULL;
    t->x_stamp = ++ctx->stamp;
    t->stamp = ++ctx->stamp;
    for (size_t i = 0; i < r->x_count; i++) {
        qi_node *x = node_of(ctx, r->xs[i]);
        if (x)
            x->visit.stamp = t->x_stamp;
    }
    for (size_t i = 0; i < r->y_count && list_history(t, ys[i]); i++)
        places[i] = ys[i] ? entry_of(t, ys[i]) : NOWHERE;
    for (size_t i = 0; i < r->x_count; i++) {
        const qi_node *x = node_of(ctx, r->xs[i]);
        places[r->y_count + i] = x ? entry_of(t, x) : NOWHERE;
    }
    return !ctx->status;
}

bool qi_pull_back(qn_context *ctx, const qi_pullback *request, qn_array *gradients)
{
    size_t y_count = request->y_count;
    qi_node **ys = qi_scope_own(ctx, calloc(y_count + 1, sizeof(qi_node *)));
    int *places = qi_scope_own(ctx, calloc(y_count + request->x_count + 1, sizeof *places));
    tape t = {ctx, request};
    if (ys && places && record(&t, ys, places)) {
        for (size_t i = 0; i < y_count; i++)
            if (places[i] != NOWHERE)
                accumulate(ctx, &t.entries[places[i]], request->cotangents[i], request->is_masked);
        sweep(&t);
        for (size_t i = 0; i < request->x_count; i++)
            if (qi_is_set(request->xs[i]))
                gradients[i] = gradient_of(&t, request->xs[i], places[y_count + i]);
    }
    for (size_t i = 0; ys && i < y_count; i++)
        qi_node_release(ys[i]);
    for (size_t i = 0; i < t.count; i++) {
        qi_node_release(t.entries[i].cotangent);
        qi_node_release(t.entries[i].node);
    }
    free(t.entries);
    free(t.links);
    return !ctx->status;
}
