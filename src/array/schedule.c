/* Cuts the graph into kernels, and runs them in the order of their needs. */
#include "array/schedule.h"

#include "array/array.h"
#include "array/fused.h"
#include "codegen/arrange.h"
#include "codegen/lower.h"
#include "codegen/survey.h"
#include "runtime/mailbox.h"

enum { WINDOW = 32 }; /* roots that are considered for one kernel */

/* Leaves room to add a grid's size to any index. */
#define MOST_NARROW_SIZE (((int64_t)1 << 31) - ((int64_t)1 << 29))

typedef struct scheduler {
    qi_survey survey;
    qi_lowering lowering;
    qi_recent *prepared;
    const qi_node *mailed; /* goes to the mailbox */
} scheduler;

/* One kernel's work: to settle nodes, to store one in `target`, or to be read `width` at a time. */
typedef struct job {
    qi_node *const *nodes;
    int count;
    qi_node *const *wanted; /* to be settled if the kernel comes across them */
    int wanted_count;
    qi_buffer *target;
    const qi_layout *layout;
    int width;
    int spare_bytes;
    int steps[WINDOW];
} job;

typedef enum outcome { FAILED, READY, PROGRESSED, TOO_LARGE } outcome;

static scheduler *scheduler_of(qn_context *ctx)
{
    static const char KEY = 0;
    return qi_attached(ctx, &KEY, sizeof(scheduler), NULL);
}

static bool is_pending(const qi_node *node)
{
    return node->kind != QI_NODE_DATA && node->kind != QI_NODE_SCALAR;
}

static void survey(scheduler *s, qi_node *const *nodes, int count)
{
    s->survey.stamp++;
    s->survey.largest = 0;
    for (int i = 0; i < count; i++)
        qi_survey_add(&s->survey, nodes[i]);
}

int qi_depth(qn_context *ctx, qi_node *node)
{
    scheduler *s = scheduler_of(ctx);
    if (s)
        survey(s, &node, 1);
    return node->depth;
}

static bool lower(qn_context *ctx, scheduler *s, job *work)
{
    const qn_device_info *info = &ctx->device.info;
    qi_node *first = work->nodes[0];
    survey(s, work->nodes, work->count);
    for (int i = 0; i < work->wanted_count; i++)
        work->wanted[i]->visit.wanted = true;
    int64_t largest = s->survey.largest;
    if (work->target)
        largest = qi_max(largest, (int64_t)(work->target->bytes / qi_types[first->dtype].size));
    bool wide = largest > MOST_NARROW_SIZE;
    if (wide && !(info->features & QN_HAS_INT64))
        return qi_fail(ctx, QN_ERROR_LIMIT, "%lld elements need 64-bit indices, which %s lacks",
                       (long long)largest, info->name);

    const qi_node *anchor = work->wanted && first->visit.reduces ? qi_survey_anchor(first) : NULL;
    uint64_t keep_bytes =
        (uint64_t)qi_min((int64_t)ctx->pool.memory_limit / 8, (int64_t)info->max_buffer_bytes);
    qi_lower_start(&s->lowering, &(anchor ? qi_node_input(anchor, 0) : first)->layout.shape,
                   anchor ? anchor->axes : 0, wide, work->width ? 0 : keep_bytes);
    for (int i = 0; i < work->count; i++) {
        bool finishes = anchor && work->nodes[i]->visit.reduces;
        work->steps[i] =
            qi_lower(&s->lowering, work->nodes[i], finishes ? QI_STAGE_FINISH : QI_STAGE_BODY);
    }
    if (work->target)
        qi_lower_store(&s->lowering, work->steps[0], &work->target->counted, work->layout);
    return true;
}

static outcome arrange(qn_context *ctx, scheduler *s, const job *work)
{
    qi_plan *plan = &s->lowering.plan;
    for (int i = 0; i < plan->buffer_count; i++)
        plan->buffer_classes[i].unaligned =
            plan->buffers[i] && ((qi_buffer *)plan->buffers[i])->unaligned;
    if (work->width) {
        qi_arrange_reader(plan, &ctx->device, work->width);
        return qi_fused_fits(ctx, plan, work->spare_bytes) ? READY : TOO_LARGE;
    }
    s->prepared = qi_fused_prepare(ctx, plan);
    return s->prepared ? READY : ctx->status ? FAILED : TOO_LARGE;
}

/* Plans the job's kernel, or else computes something that it needs. */
static outcome try_plan(qn_context *ctx, scheduler *s, job *work)
{
    if (!lower(ctx, s, work))
        return FAILED;
    int count = s->lowering.need_count;
    if (!count)
        return s->lowering.overflowed ? TOO_LARGE : arrange(ctx, s, work);
    qi_node *needs[QI_MAX_NEEDS];
    for (int i = 0; i < count; i++)
        needs[i] = s->lowering.needs[i];
    return qi_evaluate(ctx, needs, (size_t)count) ? PROGRESSED : FAILED;
}

/* Computes a part of a job that is too large for one kernel. */
static bool shrink(qn_context *ctx, const job *work)
{
    qi_node *deepest = work->nodes[0];
    for (int i = 1; i < work->count; i++)
        deepest = work->nodes[i]->depth > deepest->depth ? work->nodes[i] : deepest;
    qi_node *part = qi_survey_halfway(deepest);
    if (!part && !work->wanted && is_pending(deepest))
        part = deepest;
    if (part)
        return qi_evaluate(ctx, &part, 1);
    return qi_fail(ctx, QN_ERROR_LIMIT,
                   "one operation needs more than the %d bytes of kernel arguments that %s takes; "
                   "use fewer axes, or copy strided views first",
                   ctx->device.tuning.argument_bytes, ctx->device.info.name);
}

static bool plan_job(qn_context *ctx, scheduler *s, job *work)
{
    for (;;) {
        outcome result = try_plan(ctx, s, work);
        if (result == READY)
            return true;
        if (result == FAILED || (result == TOO_LARGE && !shrink(ctx, work)))
            return false;
    }
}

static qi_buffer *output_for(qn_context *ctx, const scheduler *s, const qi_node *node)
{
    if (node == s->mailed)
        return qi_buffer_retain(qi_mailbox_of(ctx)->buffer);
    return qi_buffer_create(ctx, (uint64_t)node->size * qi_types[node->dtype].size,
                            node->origin ? node->origin : ctx->place.operation);
}

/* Launches the planned kernel, and settles the nodes that it stores. */
static bool run(qn_context *ctx, scheduler *s)
{
    qi_lowering *lowering = &s->lowering;
    qi_plan *plan = &lowering->plan;
    bool ok = true;
    for (int i = 0; i < plan->buffer_count; i++) {
        qi_node *node = qi_node_retain(lowering->outputs[i]);
        if (!node || !ok)
            continue;
        plan->buffers[i] = (qi_counted *)output_for(ctx, s, node);
        ok = plan->buffers[i] != NULL;
    }
    ok = ok && qi_fused_launch(ctx, plan, s->prepared);
    for (int i = 0; ok && i < lowering->memo_count; i++)
        lowering->memos[i].node->times_fused = 1;
    for (int i = 0; i < plan->buffer_count; i++) {
        if (!lowering->outputs[i])
            continue;
        if (ok)
            qi_node_settle(lowering->outputs[i], plan->buffers[i]);
        else
            qi_counted_release(plan->buffers[i]);
        qi_node_release(lowering->outputs[i]);
    }
    return ok;
}

static bool shares_kernel(qi_node *leader, qi_node *other)
{
    if (!leader->visit.reduces)
        return !other->visit.reduces && qi_shape_equal(&leader->layout.shape, &other->layout.shape);
    const qi_node *anchor = qi_survey_anchor(leader);
    const qn_shape *space = &qi_node_input(anchor, 0)->layout.shape;
    if (!other->visit.reduces)
        return qi_shape_equal(space, &other->layout.shape);
    const qi_node *theirs = qi_survey_anchor(other);
    return theirs->axes == anchor->axes &&
           qi_shape_equal(space, &qi_node_input(theirs, 0)->layout.shape);
}

/* Picks up to `most` roots for one kernel. The first one sets its space: the deepest reduction,
 * because the others may then be stored on its way. */
static int choose_members(scheduler *s, qi_node *const *roots, int count, int most,
                          qi_node **members)
{
    qi_node *leader = roots[0];
    if (count > 1)
        survey(s, roots, count);
    for (int i = 1; i < count; i++)
        if (roots[i]->visit.reduces && (!leader->visit.reduces || roots[i]->depth > leader->depth))
            leader = roots[i];
    int chosen = 0;
    members[chosen++] = leader;
    for (int i = 0; i < count && chosen < most; i++)
        if (roots[i] != leader && shares_kernel(leader, roots[i]))
            members[chosen++] = roots[i];
    return chosen;
}

static bool settle_roots(qn_context *ctx, scheduler *s, qi_node *const *roots, int count)
{
    for (int most = WINDOW;;) {
        qi_node *pending[WINDOW], *members[WINDOW];
        int left = 0;
        for (int i = 0; i < count; i++)
            if (is_pending(roots[i]))
                pending[left++] = roots[i];
        if (!left)
            return true;
        job work = {.nodes = members, .count = choose_members(s, pending, left, most, members)};
        work.wanted = most > 1 ? pending : members;
        work.wanted_count = most > 1 ? left : 1;
        outcome result = try_plan(ctx, s, &work);
        if (result == TOO_LARGE && left > 1 && most > 1)
            most = (int)qi_max(1, work.count / 2);
        else if (result == FAILED || (result == TOO_LARGE && !shrink(ctx, &work)) ||
                 (result == READY && !run(ctx, s)))
            return false;
    }
}

/* The node whose buffer will serve `node` as well. */
static qi_node *beneath_reshapes(qi_node *node)
{
    qi_node *core = node;
    while (qi_node_is_reshape(core))
        core = qi_node_input(core, 0);
    bool serves = is_pending(core) || (core->kind == QI_NODE_DATA && !qi_buffer_of(core)->pinned);
    return serves ? core : node;
}

static bool evaluate_window(qn_context *ctx, scheduler *s, qi_node *const *nodes, int count)
{
    qi_node *cores[WINDOW];
    bool ok = true;
    for (int i = 0; i < count; i++) {
        cores[i] = qi_node_retain(beneath_reshapes(nodes[i]));
        if (!ok || cores[i]->size > 0 || !is_pending(cores[i]))
            continue;
        qi_buffer *nothing = qi_buffer_for(ctx, cores[i]->dtype, 0);
        ok = nothing != NULL;
        if (ok)
            qi_node_settle(cores[i], &nothing->counted);
    }
    ok = ok && settle_roots(ctx, s, cores, count);
    for (int i = 0; i < count; i++) {
        if (ok && is_pending(nodes[i]))
            qi_node_settle(nodes[i], &qi_buffer_retain(qi_buffer_of(cores[i]))->counted);
        qi_node_release(cores[i]);
    }
    return ok;
}

bool qi_evaluate(qn_context *ctx, qi_node *const *nodes, size_t count)
{
    scheduler *s = scheduler_of(ctx);
    bool ok = s && !ctx->status;
    /* Settling one node can drop the last reference to another. */
    for (size_t i = 0; i < count; i++)
        qi_node_retain(nodes[i]);
    for (size_t done = 0; ok && done < count; done += WINDOW)
        ok = evaluate_window(ctx, s, nodes + done,
                             count - done < WINDOW ? (int)(count - done) : WINDOW);
    for (size_t i = 0; i < count; i++)
        qi_node_release(nodes[i]);
    return ok;
}

bool qi_evaluate_for_host(qn_context *ctx, qi_node *node)
{
    qi_node *core = beneath_reshapes(node);
    bool suits = node->size == 1 && is_pending(core) && core->kind != QI_NODE_VIEW;
    const qi_mailbox *box = suits ? qi_mailbox_of(ctx) : NULL;
    scheduler *s = box ? scheduler_of(ctx) : NULL;
    if (!s)
        return !ctx->status;
    s->mailed = qi_node_retain(core);
    qi_mailbox_empty(box);
    bool launched = qi_evaluate(ctx, &node, 1);
    s->mailed = NULL;
    bool ok = launched && qi_mailbox_wait(ctx, box, node->dtype);
    if (launched) {
        qi_scalar value = qi_scalar_load(node->dtype, box->address);
        ctx->stats.downloaded_bytes += qi_types[node->dtype].size;
        qi_node_learn(core, value);
        qi_node_learn(node, value);
    }
    qi_node_release(core);
    return ok;
}

bool qi_evaluate_into(qn_context *ctx, qi_node *value, qi_buffer *buffer, const qi_layout *layout)
{
    scheduler *s = scheduler_of(ctx);
    job work = {.nodes = &value, .count = 1, .target = buffer, .layout = layout};
    return s && (value->size == 0 || (plan_job(ctx, s, &work) && run(ctx, s)));
}

const qi_plan *qi_plan_reader(qn_context *ctx, qi_node *const *nodes, int count, int width,
                              int spare_bytes, int *steps)
{
    scheduler *s = scheduler_of(ctx);
    job work = {.nodes = nodes, .count = count, .width = width, .spare_bytes = spare_bytes};
    if (!s || !plan_job(ctx, s, &work))
        return NULL;
    for (int i = 0; i < count; i++)
        steps[i] = work.steps[i];
    return &s->lowering.plan;
}

qi_buffer *qi_computed(qn_context *ctx, qi_node *node, int64_t *offset)
{
    if (node->kind == QI_NODE_VIEW && qi_node_input(node, 0)->kind == QI_NODE_DATA &&
        qi_layout_is_dense(&node->layout) && (offset || node->layout.offset == 0)) {
        if (offset)
            *offset = node->layout.offset;
        return qi_buffer_retain(qi_buffer_of(qi_node_input(node, 0)));
    }
    if (offset)
        *offset = 0;
    qi_node_retain(node);
    if (node->kind == QI_NODE_SCALAR)
        node = qi_node_copy(node);
    bool ok = node ? qi_evaluate(ctx, &node, 1) : qi_fail_memory(ctx);
    qi_buffer *buffer = ok ? qi_buffer_retain(qi_buffer_of(node)) : NULL;
    qi_node_release(node);
    return buffer;
}
