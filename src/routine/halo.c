/* Finds the steps that are sharded stencils, and takes many of them for one exchange. */
#include "routine/halo.h"

#include "shard/lower.h"

#include <math.h>
#include <quern/view.h>
#include <stdlib.h>

enum { NO_STENCIL = -1, MOST_REACH = 64 };

/* An exchange of halos takes about as long as this many steps in tiles. */
static const double STEPS_AN_EXCHANGE = 3;

/* The split that all the sharded inputs have, or NULL. */
static const qi_split *common_split(const qi_trace *trace)
{
    const qi_split *split = NULL;
    for (const qi_port *port = trace->inputs; port < trace->inputs + trace->input_count; port++) {
        if (port->split && split && !qi_split_equal(port->split, split))
            return NULL;
        split = port->split ? port->split : split;
    }
    return split;
}

static bool is_input(const qi_trace *trace, qi_node *node)
{
    const qi_node *local = qi_local_node(node);
    if (node->made_as != QI_NODE_SHARDED || local->kind != QI_NODE_DATA ||
        !qi_buffer_of(local)->recorded_in)
        return false;
    for (int i = 0; i < trace->input_count; i++)
        if (trace->inputs[i].split && trace->inputs[i].slot == qi_buffer_of(local)->slot)
            return true;
    return false;
}

static int own_reach(const qi_node *node)
{
    if (node->kind == QI_NODE_OP || node->kind == QI_NODE_CAST)
        return 0;
    if (node->kind != QI_NODE_SHIFT)
        return NO_STENCIL;
    const qi_shift *shift = node->parameters;
    if (shift->axis != 0)
        return 0;
    bool is_roll = shift->boundary == QI_WRAPPED &&
                   node->layout.shape.dims[0] == qi_node_input(node, 0)->layout.shape.dims[0];
    return is_roll && llabs(shift->by) <= MOST_REACH ? (int)llabs(shift->by) : NO_STENCIL;
}

static int reach_of(const qi_trace *trace, qi_node *node, uint64_t stamp)
{
    if (!node->is_global) {
        bool repeats = node->kind == QI_NODE_VIEW && node->layout.strides[0] == 0;
        return repeats || node->kind == QI_NODE_SCALAR ? 0 : NO_STENCIL;
    }
    if (node->kind == QI_NODE_SHARDED)
        return is_input(trace, node) ? 0 : NO_STENCIL;
    if (node->visit.stamp == stamp)
        return node->visit.index;
    int own = own_reach(node), reach = own;
    for (int i = 0; reach != NO_STENCIL && i < node->input_count; i++) {
        int below = reach_of(trace, qi_node_input(node, i), stamp);
        reach = below == NO_STENCIL ? NO_STENCIL : (int)qi_max(reach, own + below);
    }
    node->visit.stamp = stamp;
    node->visit.index = reach;
    return reach;
}

int64_t qi_stencil_reach(qn_context *ctx, const qi_trace *trace, qi_node *const *outputs)
{
    const qi_split *split = common_split(trace);
    if (!split || split->axis != 0 || split->halo || split->count == 1)
        return 0;
    uint64_t stamp = ++ctx->stamp;
    int64_t most = 0;
    for (int i = 0; i < trace->output_count; i++) {
        int reach = outputs[i]->is_global ? reach_of(trace, outputs[i], stamp) : 0;
        if (reach == NO_STENCIL || outputs[i]->size == 0)
            return 0;
        most = qi_max(most, reach);
    }
    return most;
}

bool qi_suits_halo(const qi_trace *trace, const qi_stepping *s)
{
    if (!trace->reach || s->until || s->most_steps - s->steps < 2)
        return false;
    for (int i = 0; i < s->carried; i++)
        if (!trace->inputs[i].split != !trace->outputs[i].split)
            return false;
    return true;
}

/* More steps mean fewer exchanges, and more work on rows that are dropped. The two balance near the
 * square root of the rows. The steps are then shared evenly among the exchanges. */
static int64_t block_length(const qi_split *split, int64_t reach, int64_t steps)
{
    double rows = (double)split->length / split->count;
    int64_t best = (int64_t)ceil(sqrt(STEPS_AN_EXCHANGE * rows / (double)(2 * reach)));
    return qi_divide_up(steps, qi_divide_up(steps, best));
}

/* This, `cropped` and `renewed` give references. */
static qi_node *widened(qn_context *ctx, qi_node *input, int64_t halo)
{
    const qi_sharded a = qi_lowered(qi_wrap_as_it_is(ctx, qi_node_retain(input)));
    if (!a.split)
        return NULL;
    qi_split *wanted = qi_split_along(ctx, a.split, 0), *wide = qi_split_along(ctx, a.split, 0);
    for (int rank = 0; rank < wanted->count; rank++)
        wanted->ranges[rank] = qi_with_halo(wanted->ranges[rank], halo);
    wide->halo = halo;
    return qi_node_sharded(qi_read(ctx, qi_part_for(&a, wanted)), wide);
}

static qi_node *cropped(qn_context *ctx, qi_node *output)
{
    const qi_split *wide = qi_split_of(output);
    qn_array rows = qi_wrap_as_it_is(ctx, qi_node_retain(qi_local_node(output)));
    rows = qn_slice(rows, 0, wide->halo, -wide->halo, 1);
    return qi_node_sharded(qi_read(ctx, rows), qi_split_along(ctx, wide, 0));
}

/* The neighbours' rows on one side of this rank's, as an array that does not read `wide`. */
static qn_array fetched(qn_context *ctx, qi_node *wide, bool is_after)
{
    qn_scope scope = qn_scope_begin(ctx);
    const qi_sharded own = qi_lowered(qi_wrap_as_it_is(ctx, cropped(ctx, wide)));
    qi_split *wanted = qi_split_along(ctx, qi_split_of(wide), 0);
    for (qi_range *range = wanted->ranges; range < wanted->ranges + wanted->count; range++) {
        qi_range all = qi_with_halo(*range, qi_split_of(wide)->halo);
        *range =
            is_after ? qi_range_from(range->end, all.end) : qi_range_from(all.first, range->first);
    }
    return qn_scope_return(scope, qn_eval(qn_copy(qi_part_for(&own, wanted))));
}

/* Takes over the reference to `wide`, so that its halo can be written in place. */
static qi_node *renewed(qn_context *ctx, qi_node *wide)
{
    int64_t halo = qi_split_of(wide)->halo;
    qi_split *split = qi_split_along(ctx, qi_split_of(wide), 0);
    split->halo = halo;
    qn_array before = fetched(ctx, wide, false), after = fetched(ctx, wide, true);
    qn_array rows = qi_wrap_as_it_is(ctx, qi_node_retain(qi_local_node(wide)));
    qi_node_release(wide);
    qn_assign(qn_slice(rows, 0, 0, halo, 1), before);
    qn_assign(qn_slice(rows, 0, -halo, QN_NONE, 1), after);
    return qi_node_sharded(qi_read(ctx, rows), split);
}

static void replace(qn_context *ctx, qi_node **place, qi_node *node)
{
    qi_node_release(*place);
    *place = node;
    if (!node)
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
}

static void widen_inputs(qn_context *ctx, const qi_stepping *s, qi_node **inputs, int count,
                         int64_t halo)
{
    for (int i = 0; i < count && !ctx->status; i++)
        if (qi_split_of(s->inputs[i]))
            replace(ctx, &inputs[i], widened(ctx, s->inputs[i], halo));
        else
            inputs[i] = qi_node_retain(s->inputs[i]);
}

/* The outputs of a block become the inputs of the next. The other inputs keep their halos. */
static void carry_outputs(qn_context *ctx, const qi_stepping *s, qi_node **inputs)
{
    for (int i = 0; i < s->carried && !ctx->status; i++) {
        qi_node *output = s->outputs[i];
        s->outputs[i] = NULL;
        replace(ctx, &inputs[i], output);
        if (!qi_split_of(output))
            continue;
        inputs[i] = NULL;
        replace(ctx, &inputs[i], renewed(ctx, output));
    }
}

bool qi_step_with_halo(qn_context *ctx, qi_routine *routine, qi_stepping *s)
{
    int64_t reach = routine->traces->reach;
    int64_t block = block_length(common_split(routine->traces), reach, s->most_steps - s->steps);
    const qi_body *body = &routine->body;
    qi_node **inputs = calloc((size_t)body->input_count, sizeof(qi_node *));
    if (!inputs)
        return qi_fail_memory(ctx);
    qn_scope scope = qn_scope_begin(ctx);
    widen_inputs(ctx, s, inputs, body->input_count, block * reach);
    while (s->steps < s->most_steps && !ctx->status) {
        qn_scope_reset(scope);
        for (int i = 0; i < body->output_count; i++) {
            qi_node_release(s->outputs[i]);
            s->outputs[i] = NULL;
        }
        qi_stepping inner = {inputs, s->handles, s->outputs, s->carried,
                             .most_steps = qi_min(block, s->most_steps - s->steps)};
        qi_run_steps(ctx, routine, &inner);
        s->steps += inner.most_steps;
        if (s->steps < s->most_steps)
            carry_outputs(ctx, s, inputs);
    }
    for (int i = 0; i < body->output_count && !ctx->status; i++)
        if (qi_split_of(s->outputs[i]))
            replace(ctx, &s->outputs[i], cropped(ctx, s->outputs[i]));
    qn_scope_end(scope);
    for (int i = 0; i < body->input_count; i++)
        qi_node_release(inputs[i]);
    free(inputs);
    return !ctx->status;
}
