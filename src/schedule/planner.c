/* Decides the order of a schedule's kernels: a group's needs come before it. */
#include "schedule/planner.h"

#include "codegen/arrange.h"
#include "schedule/evaluate.h"

#include <stdlib.h>

/* Of one kernel: about a dozen functions such as tanh, past which PoCL compiles for seconds. */
enum { MOST_WEIGHT = 224 };

typedef enum outcome { FAILED, READY, PROGRESSED, TOO_LARGE } outcome;

qi_planner *qi_planner_of(qn_context *ctx)
{
    static const char KEY = 0;
    return qi_attached(ctx, &KEY, sizeof(qi_planner), NULL);
}

static bool run_call(qn_context *ctx, qi_planner *p, qi_node *call, qi_open_template *template);

static bool try_totalling(qn_context *ctx, qi_planner *p, qi_node *sum);

static qi_node *opaque_call_of(qi_node *node)
{
    if (node->kind == QI_NODE_OUTPUT)
        return qi_node_input(node, 0);
    return node->kind == QI_NODE_CALL && !qi_is_template(node) ? node : NULL;
}

static void form(qn_context *ctx, qi_planner *p, const qi_request *request)
{
    p->costs = qi_costs_of(&ctx->device, ctx->pool.memory_limit);
    qi_form_group(&p->group, request, &p->costs, &ctx->stamp);
}

/* Forms a group, or else computes what it needs. */
static outcome try_forming(qn_context *ctx, qi_planner *p, const qi_request *request)
{
    form(ctx, p, request);
    if (p->group.could_total)
        return try_totalling(ctx, p, p->group.could_total) ? PROGRESSED : FAILED;
    int count = p->group.need_count;
    if (!count)
        return p->group.overflowed ? TOO_LARGE : READY;
    qi_node *needs[QI_MAX_NEEDS];
    for (int i = 0; i < count; i++) {
        needs[i] = p->group.needs[i];
        /* Its result may be lazy, and is then fused after all. */
        if (p->is_planning && opaque_call_of(needs[i]))
            return run_call(ctx, p, opaque_call_of(needs[i]), NULL) ? PROGRESSED : FAILED;
    }
    return qi_evaluate(ctx, needs, (size_t)count) ? PROGRESSED : FAILED;
}

static outcome arrange(qn_context *ctx, qi_planner *p, int width, int spare_bytes)
{
    if (qi_arrange_group(ctx, &p->group, width, spare_bytes))
        return READY;
    return ctx->status ? FAILED : TOO_LARGE;
}

/* Computes a part of a request that is too large for one kernel. */
static bool shrink(qn_context *ctx, const qi_request *request)
{
    qi_node *deepest = request->roots[0];
    for (int i = 1; i < request->count; i++)
        deepest = request->roots[i]->depth > deepest->depth ? request->roots[i] : deepest;
    if (request->purpose == QI_TO_UPDATE)
        deepest = qi_node_input(request->roots[0], 1);
    qi_node *part = qi_halfway(deepest);
    if (!part && request->purpose != QI_TO_STORE && qi_node_is_pending(deepest))
        part = deepest;
    if (!part)
        return qi_fail(
            ctx, QN_ERROR_LIMIT,
            "one operation needs more than the %d bytes of kernel arguments that %s takes; "
            "use fewer axes, or copy strided views first",
            ctx->device.tuning.argument_bytes, ctx->device.info.name);
    part->reason = "one kernel would have too many arguments";
    return qi_evaluate(ctx, &part, 1);
}

/* With a `width` of 0 the group is not arranged, and need not be formed either. */
static bool plan_reads(qn_context *ctx, qi_planner *p, const qi_request *request, int width,
                       int spare_bytes)
{
    for (;;) {
        outcome result = try_forming(ctx, p, request);
        if (result == READY && width)
            result = arrange(ctx, p, width, spare_bytes);
        if (result == READY || (result == TOO_LARGE && !width))
            return true;
        if (result == FAILED || (result == TOO_LARGE && !shrink(ctx, request)))
            return false;
    }
}

bool qi_plan_reads(qn_context *ctx, qi_node *const *nodes, int count, int width, int spare_bytes)
{
    /* Work that crosses ranks cannot fuse into a reader, even if every rank gets all its result. */
    for (int i = 0; ctx->ranks && i < count; i++)
        if (nodes[i]->is_global && !qi_evaluate(ctx, &nodes[i], 1))
            return false;
    qi_planner *p = qi_planner_of(ctx);
    return p && plan_reads(ctx, p, &(qi_request){QI_TO_READ, nodes, count}, width, spare_bytes);
}

/* See QI_PRIMITIVE_READS_TILES. */
static bool finish_costly_input(qn_context *ctx, const qi_planner *p, qi_node *input)
{
    while (input->kind == QI_NODE_VIEW && qi_node_input(input, 0)->size <= input->size)
        input = qi_node_input(input, 0);
    qi_survey(input, ++ctx->stamp);
    if (!input->visit.has_anchors || !qi_is_worth_storing(&p->costs, input))
        return true;
    input->reason = "it is costly, and is read in tiles";
    return qi_evaluate(ctx, &input, 1);
}

/* Computes what no reader of a call's inputs could fuse. Bodies have large frames, so this keeps
 * one from running inside another. */
static bool prepare(qn_context *ctx, qi_planner *p, qi_node *call)
{
    for (int i = 0; !(call->marks & QI_MARK_PREPARED) && i < call->input_count; i++) {
        qi_node *input = qi_node_input(call, i);
        if (call->primitive->flags & QI_PRIMITIVE_READS_TILES &&
            !finish_costly_input(ctx, p, input))
            return false;
        if (input->size > 0 && qi_node_is_pending(input) &&
            !plan_reads(ctx, p, &(qi_request){QI_TO_READ, &input, 1, call}, 0, 0))
            return false;
    }
    call->marks |= QI_MARK_PREPARED;
    return true;
}

/* Gives the node its result, whose reference it takes over. */
static void adopt(qi_node *node, qi_node *result, bool is_spent)
{
    if (result->kind == QI_NODE_DATA) {
        qi_node_settle(node, &qi_buffer_retain(qi_buffer_of(result))->counted);
        qi_node_release(result);
        return;
    }
    qi_layout dense;
    qi_layout_dense(&dense, &node->layout.shape);
    qi_node_redirect(node, result, &dense);
    node->marks |= is_spent ? QI_MARK_SPENT : 0;
}

static void adopt_results(qi_node *call, int count, qi_node **results, bool is_spent)
{
    if (count == 1) {
        adopt(call, qi_node_retain(results[0]), is_spent);
        return;
    }
    while (call->users) {
        qi_node *output = call->users->user;
        adopt(output, qi_node_retain(results[output->output]), is_spent);
    }
}

/* The body becomes the only holder of inputs that nothing else uses, so that it can reuse them. */
static bool run_body(qn_context *ctx, qi_planner *p, qi_node *call, qi_node **results)
{
    int count = call->input_count;
    qi_node **inputs = malloc(((size_t)count + 1) * sizeof(qi_node *));
    if (!inputs)
        return qi_fail_memory(ctx);
    for (int i = 0; i < count; i++)
        inputs[i] = qi_node_retain(qi_node_input(call, i));
    qi_node_drop_inputs(call);
    bool ok = p->run_body(ctx, call, inputs, count, results);
    free(inputs);
    return ok;
}

static bool run_call(qn_context *ctx, qi_planner *p, qi_node *call, qi_open_template *template)
{
    qi_node *results[QI_MAX_HOST_OUTPUTS] = {NULL};
    int count = call->output;
    qi_node_retain(call);
    bool ok = prepare(ctx, p, call);

    qi_text note = {0}, *outer_note = p->note;
    qi_open_template *outer_template = p->open_template;
    const char *outer_text = ctx->note;
    if (qi_takes_notes(ctx))
        qi_text_add(&note, "runs %s\n", call->primitive->name);
    p->note = note.length ? &note : NULL;
    p->open_template = template;
    ctx->note = note.data;
    size_t commands = ctx->recording->command_count;
    ok = ok && run_body(ctx, p, call, results);
    p->open_template = outer_template;
    p->note = outer_note;
    ctx->note = outer_text;
    ok = ok && (!note.failed || qi_fail_memory(ctx));
    qi_text_free(&note);

    if (ok && !(template && template->has_epilogue))
        adopt_results(call, count, results, ctx->recording->command_count > commands);
    for (int i = 0; i < count; i++)
        qi_node_release(results[i]);
    qi_node_release(call);
    return ok;
}

bool qi_plan_epilogue(qn_context *ctx, int width, int spare_bytes)
{
    qi_planner *p = qi_planner_of(ctx);
    qi_open_template *open = p->open_template;
    qi_node *pending[QI_MAX_MEMBERS];
    int count = 0;
    for (int i = 0; i < open->count; i++)
        if (qi_node_is_pending(open->roots[i]))
            pending[count++] = open->roots[i];
    open->has_epilogue = true;
    /* The work after it may not fit beside the template's own arguments. */
    const qi_request requests[] = {{QI_TO_STORE, pending, count, .running = open->node},
                                   {QI_TO_STORE, &open->node, 1}};
    for (size_t i = 0; i < QI_COUNT(requests) && !ctx->status; i++) {
        form(ctx, p, &requests[i]);
        const qi_group *group = &p->group;
        if (!group->need_count && !group->overflowed && group->template_node == open->node &&
            arrange(ctx, p, width, spare_bytes) == READY)
            return true;
    }
    return qi_fail(
        ctx, QN_ERROR_LIMIT, "%s needs more than the %d bytes of kernel arguments that %s takes",
        open->node->primitive->name, ctx->device.tuning.argument_bytes, ctx->device.info.name);
}

/* Takes over the reference to `base`; see qi_bind_outputs. */
static bool emit(qn_context *ctx, qi_planner *p, qi_buffer *base, bool has_hazard)
{
    qi_text note = {0};
    const char *outer = ctx->note;
    if (qi_takes_notes(ctx))
        qi_describe_group(&p->group, &note);
    if (note.failed)
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    ctx->note = note.data;
    qi_operands operands;
    bool ok = qi_bind_outputs(ctx, &p->group, base, has_hazard, &operands) &&
              qi_launch_plan(ctx, &p->group.plan);
    qi_release_operands(&operands);
    ctx->note = outer;
    qi_text_free(&note);
    return ok;
}

/* Where it can, turns a sum over rows into the sum of the partial sums that a kernel of rows
 * leaves. */
static bool try_totalling(qn_context *ctx, qi_planner *p, qi_node *sum)
{
    const qi_request request = {QI_TO_TOTAL, &sum, 1};
    qi_plan *plan = &p->group.plan;
    sum->marks |= QI_MARK_PREPARED;
    qi_node_retain(sum);
    outcome result;
    while ((result = try_forming(ctx, p, &request)) == PROGRESSED)
        continue;
    if (result == READY && !p->group.template_node && arrange(ctx, p, 0, 0) == READY &&
        qi_can_total(plan)) {
        /* A smaller group would change the number of groups, so the kernel settles that first. */
        const qn_shape shape = {2, {qi_plan_kernel(ctx, plan) ? plan->groups : 0, sum->size}};
        qi_buffer *partials =
            qi_buffer_create(ctx, (uint64_t)(shape.dims[0] * qi_node_bytes(sum)), "reductions");
        plan->buffers[p->group.target] = (qi_counted *)partials;
        if (partials && qi_can_total(plan) && emit(ctx, p, NULL, false)) {
            qi_node *data = qi_node_data(sum->dtype, &shape, &qi_buffer_retain(partials)->counted);
            qi_node *rest = qi_node_reduce(sum->reducer, data, 1, false, sum->dtype);
            if (rest || qi_fail_memory(ctx))
                adopt(sum, rest, true);
        }
        qi_buffer_release(partials);
    }
    qi_node_release(sum);
    return !ctx->status;
}

static outcome try_kernel(qn_context *ctx, qi_planner *p, const qi_request *request)
{
    outcome result = try_forming(ctx, p, request);
    qi_node *template = p->group.template_node;
    if (result == READY && template) {
        qi_open_template open = {template, request->roots, request->count};
        bool is_prepared = template->marks & QI_MARK_PREPARED;
        qi_node_retain(template);
        bool ok = is_prepared ? run_call(ctx, p, template, &open) : prepare(ctx, p, template);
        qi_node_release(template);
        return ok ? PROGRESSED : FAILED;
    }
    if (result == READY)
        result = arrange(ctx, p, 0, 0);
    if (result == READY)
        return emit(ctx, p, NULL, false) ? PROGRESSED : FAILED;
    return result;
}

/* The first early reader that the formed group does not store, or NULL. */
static qi_node *reader_left(const qi_request *request)
{
    for (int i = 1; i < request->count; i++)
        if (qi_node_is_pending(request->roots[i]) && !request->roots[i]->visit.is_stored)
            return request->roots[i];
    return NULL;
}

static outcome try_update(qn_context *ctx, qi_planner *p, const qi_request *request,
                          qi_buffer *base)
{
    qi_node *update = request->roots[0], *value = qi_node_input(update, 1);
    outcome result = try_forming(ctx, p, request);
    if (result != READY)
        return result;
    qi_node *first = reader_left(request);
    bool has_hazard = base && qi_has_hazard(&p->group, base);
    /* Putting a small value aside costs less than copying the array that it comes from. */
    if (!first && has_hazard && qi_node_is_pending(value) &&
        qi_node_bytes(value) < qi_node_bytes(update) / 2) {
        first = value;
        value->reason = "it is read from where it is written to";
    }
    if (first)
        return qi_evaluate(ctx, &first, 1) ? PROGRESSED : FAILED;
    p->group.plan.buffer_classes[p->group.target].unaligned = base && base->unaligned;
    result = arrange(ctx, p, 0, 0);
    if (result != READY)
        return result;
    return emit(ctx, p, base, has_hazard) ? READY : FAILED;
}

static bool run_update(qn_context *ctx, qi_planner *p, qi_node *const *roots, int count)
{
    qi_node *update = roots[0], *old = qi_node_input(update, 0),
            *members[QI_MAX_MEMBERS] = {update};
    bool covers = qi_node_bytes(qi_node_input(update, 1)) == qi_node_bytes(update);
    qi_buffer *base = NULL;
    if ((!covers || old->kind == QI_NODE_DATA) && !(base = qi_computed(ctx, old, NULL)))
        return false;
    for (;;) {
        qi_request request = {QI_TO_UPDATE, members, 1};
        for (int i = 1; i < count; i++)
            if (roots[i]->marks & QI_MARK_EARLY && qi_node_is_pending(roots[i]))
                members[request.count++] = roots[i];
        outcome result = try_update(ctx, p, &request, base);
        /* Binding the outputs has taken the reference over. */
        if (!qi_node_is_pending(update))
            return result == READY;
        if (result == TOO_LARGE)
            result = (request.count > 1 ? qi_evaluate(ctx, members + 1, 1) : shrink(ctx, &request))
                         ? PROGRESSED
                         : FAILED;
        if (result == FAILED) {
            qi_buffer_release(base);
            return false;
        }
    }
}

/* Settles what needs no kernel: a node without elements, and a reshape of data. Gives the node that
 * has to be computed for this one, or NULL. */
static qi_node *core_of(qn_context *ctx, qi_node *node)
{
    qi_node *core = node;
    while (qi_node_is_reshape(core) && qi_node_input(core, 0)->kind != QI_NODE_SCALAR)
        core = qi_node_input(core, 0);
    if (!qi_node_is_pending(node) || (qi_node_is_pending(core) && node->size > 0))
        return qi_node_is_pending(node) ? core : NULL;
    if (node->size > 0 && qi_buffer_of(core)->pinned)
        return node;
    qi_buffer *buffer =
        node->size ? qi_buffer_retain(qi_buffer_of(core)) : qi_buffer_create(ctx, 0, node->origin);
    if (buffer)
        qi_node_settle(node, &buffer->counted);
    return NULL;
}

/* The leader sets the kernel's axes: an update, which readers join; or else the deepest root that
 * has an anchor, because the others may then be stored on its way. */
static void move_leader_first(qn_context *ctx, qi_node **roots, int count)
{
    uint64_t stamp = ++ctx->stamp;
    for (int i = 0; count > 1 && i < count; i++) {
        qi_node *root = roots[i], *leader = roots[0];
        qi_survey(root, stamp);
        bool is_better =
            root->visit.has_anchors && (!leader->visit.has_anchors || root->depth > leader->depth);
        if (leader->kind != QI_NODE_UPDATE && (is_better || root->kind == QI_NODE_UPDATE)) {
            roots[i] = leader;
            roots[0] = root;
        }
    }
}

/* Records one more command for the roots, of which at most `*most` share a kernel. */
static bool advance(qn_context *ctx, qi_planner *p, qi_node **roots, int count, int *most)
{
    move_leader_first(ctx, roots, count);
    if (opaque_call_of(roots[0]))
        return run_call(ctx, p, opaque_call_of(roots[0]), NULL);
    if (roots[0]->kind == QI_NODE_UPDATE)
        return run_update(ctx, p, roots, count);
    const qi_request request = {QI_TO_STORE, roots, (int)qi_min(count, *most)};
    outcome result = try_kernel(ctx, p, &request);
    if (result != TOO_LARGE)
        return result != FAILED;
    *most = (int)qi_max(1, request.count / 2);
    return request.count > 1 || shrink(ctx, &request);
}

static bool plan_window(qn_context *ctx, qi_planner *p, qi_node *const *nodes, int count)
{
    for (int most = QI_MAX_MEMBERS; !ctx->status;) {
        qi_node *roots[QI_MAX_MEMBERS];
        int left = 0;
        for (int i = 0; i < count; i++) {
            qi_node *core = core_of(ctx, nodes[i]);
            for (int j = 0; core && j < left; j++)
                core = roots[j] == core ? NULL : core;
            if (!core)
                continue;
            core->marks |= QI_MARK_WANTED | (nodes[i]->marks & QI_MARK_EARLY);
            core->reason = core->reason ? core->reason : nodes[i]->reason;
            roots[left++] = qi_node_retain(core);
        }
        if (!left)
            break;
        if (!ctx->status)
            advance(ctx, p, roots, left, &most);
        while (left)
            qi_node_release(roots[--left]);
    }
    return !ctx->status;
}

bool qi_plan_nodes(qn_context *ctx, qi_node *const *nodes, size_t count)
{
    qi_planner *p = qi_planner_of(ctx);
    /* Settling one node can drop the last reference to another. */
    for (size_t i = 0; i < count; i++)
        qi_node_retain(nodes[i]);
    bool ok = true;
    for (size_t done = 0; ok && done < count; done += QI_MAX_MEMBERS)
        ok =
            plan_window(ctx, p, nodes + done, (int)qi_min((int64_t)(count - done), QI_MAX_MEMBERS));
    for (size_t i = 0; i < count; i++)
        qi_node_release(nodes[i]);
    return ok;
}

/* Computes the input that has the most code, but not a view, which may be larger than its own. */
static bool cut_below(qn_context *ctx, const qi_planner *p, qi_node *node)
{
    qi_node *heaviest = qi_node_input(node, 0);
    for (int i = 1; i < node->input_count; i++)
        if (qi_own_weight(qi_node_input(node, i)) &&
            qi_node_input(node, i)->weight > heaviest->weight)
            heaviest = qi_node_input(node, i);
    while (heaviest->kind == QI_NODE_VIEW)
        heaviest = qi_node_input(heaviest, 0);
    if (!qi_own_weight(heaviest) || qi_node_bytes(heaviest) > p->costs.storable_bytes)
        return true;
    heaviest->reason = "one kernel would take too long to compile";
    return qi_plan_nodes(ctx, &heaviest, 1);
}

/* The sum over the inputs counts shared work twice, so a weight that seems too great is measured.
 */
static bool limit_weight(qn_context *ctx, const qi_planner *p, qi_node *node)
{
    node->weight = qi_own_weight(node);
    for (int i = 0; node->weight && i < node->input_count; i++)
        node->weight += qi_own_weight(qi_node_input(node, i)) ? qi_node_input(node, i)->weight : 0;
    if (node->weight > MOST_WEIGHT)
        node->weight = qi_weight(node, ++ctx->stamp);
    if (node->weight <= MOST_WEIGHT)
        return true;
    bool ok = cut_below(ctx, p, node);
    node->weight = qi_weight(node, ++ctx->stamp);
    return ok;
}

bool qi_plan_ahead(qn_context *ctx, qi_node **list)
{
    qi_planner *p = qi_planner_of(ctx);
    p->costs = qi_costs_of(&ctx->device, ctx->pool.memory_limit);
    while (*list && !ctx->status) {
        qi_node *node = *list;
        qi_node_unlist(node);
        bool is_whole = node->kind != QI_NODE_CALL || node->output == 1;
        if (is_whole && node->size == 0)
            core_of(ctx, node);
        else if (node->kind == QI_NODE_CALL && !qi_is_template(node))
            run_call(ctx, p, node, NULL);
        else
            limit_weight(ctx, p, node);
    }
    return !ctx->status;
}
