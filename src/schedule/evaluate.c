/* Keeps the recent schedules by the structure of their graphs, and runs them on the real nodes. */
#include "schedule/evaluate.h"

#include "base/fault.h"
#include "graph/history.h"
#include "runtime/mailbox.h"
#include "schedule/orphans.h"
#include "schedule/planned.h"
#include "schedule/planner.h"

#include <stdlib.h>

enum { SETS = 64, WAYS = 4, FEW = 64 };

typedef struct entry {
    qi_hash key;
    uint64_t last_use;
    int users; /* replays under way: a host call may evaluate in the middle of one */
    qi_planned planned;
} entry;

typedef struct evaluator {
    qn_context *ctx;
    entry entries[SETS * WAYS];
    qi_capture spare; /* its memory serves the next evaluation */
    int depth;
} evaluator;

static void forget(evaluator *e)
{
    for (entry *at = e->entries; at < e->entries + QI_COUNT(e->entries); at++)
        if (!at->users)
            qi_planned_free(e->ctx, &at->planned);
}

static void destroy(void *state)
{
    evaluator *e = state;
    forget(e);
    qi_capture_free(&e->spare);
}

static evaluator *evaluator_of(qn_context *ctx)
{
    static const char KEY = 0;
    evaluator *e = qi_attached(ctx, &KEY, sizeof *e, destroy);
    if (e)
        e->ctx = ctx;
    return e;
}

bool qi_is_evaluating(qn_context *ctx)
{
    const evaluator *e = evaluator_of(ctx);
    return !e || e->depth > 0;
}

void qi_forget_schedules(qn_context *ctx)
{
    evaluator *e = evaluator_of(ctx);
    if (e)
        forget(e);
}

static bool key_of(qn_context *ctx, qi_capture *capture, qi_hash *key)
{
    for (size_t i = 0; i < capture->count; i++) {
        if (capture->nodes[i]->kind != QI_NODE_DATA)
            continue;
        if (!qi_check_contents(ctx, qi_buffer_of(capture->nodes[i])))
            return false;
        qi_capture_add_word(capture, qi_buffer_facts(capture->nodes[i]));
    }
    qi_capture_add_word(capture, qi_takes_notes(ctx));
    *key = qi_hash_bytes((qi_hash){0}, &ctx->device.tuning, sizeof ctx->device.tuning);
    *key = qi_hash_bytes(*key, capture->words, capture->word_count * sizeof(uint64_t));
    return !capture->failed || qi_fail_memory(ctx);
}

/* The entry with this key, or else the one of its set that was unused longest; NULL if all are
 * busy. */
static entry *entry_for(evaluator *e, qi_hash key)
{
    entry *set = e->entries + key.low % SETS * WAYS, *oldest = NULL;
    for (entry *at = set; at < set + WAYS; at++) {
        if (at->planned.schedule && qi_hash_equal(at->key, key))
            return at;
        if (!at->users && (!oldest || at->last_use < oldest->last_use))
            oldest = at;
    }
    return oldest;
}

/* A replay that failed may have overwritten any input that was free for it. */
static void spoil_reused_inputs(const qi_capture *capture, const qi_schedule *schedule)
{
    size_t input = 0;
    for (size_t i = 0; i < capture->count; i++) {
        if (capture->nodes[i]->kind != QI_NODE_DATA)
            continue;
        if (schedule->slots[input++].is_written && !capture->marks[i])
            qi_buffer_of(capture->nodes[i])->fault = QI_FAULT_OVERWRITTEN;
    }
}

/* A node's inputs come before it, so settling it frees none that is still to come. */
static void settle(qn_context *ctx, const qi_capture *capture, const qi_planned *planned,
                   qi_buffer **buffers, bool is_doubted)
{
    /* A result may be in the buffer of an input that dies on the way. */
    for (size_t i = 0; i < capture->count; i++)
        if (planned->result_slots[i] >= 0)
            qi_buffer_retain(buffers[planned->result_slots[i]]);
    for (size_t i = 0; i < capture->count; i++) {
        qi_node *node = capture->nodes[i];
        int slot = planned->result_slots[i];
        node->was_fused = true;
        if (slot < 0)
            continue;
        if (is_doubted)
            qi_doubt(ctx, buffers[slot]);
        qi_node_settle(node, &buffers[slot]->counted);
        if (node->references == node->user_count)
            qi_note_orphan(ctx, node);
    }
}

static bool run(qn_context *ctx, const qi_capture *capture, const qi_planned *planned)
{
    const qi_schedule *schedule = planned->schedule;
    void *few[FEW];
    size_t count = schedule->slot_count + schedule->variable_count;
    void **room = count <= FEW ? few : malloc(count * sizeof *room);
    if (!room)
        return qi_fail_memory(ctx);
    qi_buffer **buffers = (qi_buffer **)room;
    qi_node **values = (qi_node **)(room + schedule->slot_count);
    bool is_doubted = schedule->faults;
    for (size_t i = 0, input = 0; i < capture->count; i++) {
        if (capture->nodes[i]->kind != QI_NODE_DATA)
            continue;
        buffers[input] = qi_buffer_of(capture->nodes[i]);
        is_doubted |= qi_is_doubted(ctx, buffers[input++]);
    }
    for (size_t i = 0; i < schedule->variable_count; i++)
        values[i] = capture->nodes[planned->variable_sources[i]];
    bool ok = qi_replay(ctx, schedule, buffers, values);
    if (ok) {
        settle(ctx, capture, planned, buffers, is_doubted);
        qi_release_results(schedule, buffers);
    } else {
        spoil_reused_inputs(capture, schedule);
    }
    if (room != few)
        free(room);
    return ok;
}

static bool lacks_memory(const qn_context *ctx, const qi_schedule *schedule)
{
    return !ctx->recording && ctx->stats.live_bytes + schedule->peak_bytes > ctx->pool.memory_limit;
}

/* With `may_wait`, a schedule that would run out of memory does not run. False then, and after an
 * error. */
static bool evaluate(qn_context *ctx, evaluator *e, qi_capture *capture, bool may_wait)
{
    qi_hash key;
    if ((capture->failed && !qi_fail_memory(ctx)) || !key_of(ctx, capture, &key))
        return false;
    entry single = {0}, *found = capture->has_attachments ? NULL : entry_for(e, key);
    if (!found || !found->planned.schedule || !qi_hash_equal(found->key, key)) {
        if (!qi_plan_capture(ctx, capture, &single.planned))
            return false;
        if (found && single.planned.schedule->is_reusable) {
            qi_planned_free(ctx, &found->planned);
            *found = (entry){key, .planned = single.planned};
            single.planned = (qi_planned){0};
        } else {
            found = &single;
        }
    }
    found->last_use = ctx->stamp;
    found->users++;
    bool ok = !(may_wait && lacks_memory(ctx, found->planned.schedule)) &&
              run(ctx, capture, &found->planned);
    found->users--;
    qi_planned_free(ctx, &single.planned);
    return ok;
}

static bool has_pending(const qi_targets *roots)
{
    for (size_t i = 0; i < roots->count; i++)
        if (qi_node_is_pending(roots->nodes[i]))
            return true;
    return false;
}

void qi_refuse_sharded(qn_context *ctx, const char *how)
{
    qi_raise(ctx, QN_ERROR_UNSUPPORTED,
             "this is not distributed%s; replicate(a) gives every rank all of an array that is "
             "small enough",
             how);
}

/* For when other work has been computed since the roots were captured. */
static bool evaluate_rest(qn_context *ctx, evaluator *e, qi_capture *capture,
                          const qi_targets *roots, bool may_wait)
{
    if (ctx->status || !has_pending(roots))
        return !ctx->status;
    qi_capture_graph(capture, &(qi_targets){roots->nodes, roots->count, roots->are_early},
                     ++ctx->stamp);
    return evaluate(ctx, e, capture, may_wait);
}

bool qi_evaluate_targets(qn_context *ctx, const qi_targets *roots)
{
    for (size_t i = 0; ctx->ranks && !ctx->status && i < roots->count; i++)
        if (roots->nodes[i]->is_global)
            return ctx->ranks->evaluate(ctx, roots);
    if (ctx->status || !has_pending(roots))
        return !ctx->status;
    evaluator *e = evaluator_of(ctx);
    const qi_planner *planner = e ? qi_planner_of(ctx) : NULL;
    if (!planner)
        return false;
    if (planner->is_planning) {
        for (size_t i = 1; roots->are_early && i < roots->count; i++)
            roots->nodes[i]->marks |= QI_MARK_EARLY;
        return qi_plan_nodes(ctx, roots->nodes, roots->count);
    }
    for (size_t i = 0; i < roots->count; i++)
        qi_node_retain(roots->nodes[i]);
    qi_capture capture = e->spare;
    e->spare = (qi_capture){0};
    bool is_outermost = e->depth++ == 0;
    qi_capture_graph(&capture, roots, ++ctx->stamp);
    bool ok = is_outermost && qi_forestall_orphans(ctx, &capture)
                  ? evaluate_rest(ctx, e, &capture, roots, true)
                  : evaluate(ctx, e, &capture, is_outermost);
    if (!ok && !ctx->status && qi_free_orphans(ctx, true))
        ok = evaluate_rest(ctx, e, &capture, roots, false);
    if (ok && is_outermost)
        ok = qi_free_orphans(ctx, false);
    e->depth--;
    qi_capture_free(&e->spare);
    e->spare = capture;
    for (size_t i = 0; i < roots->count; i++)
        qi_node_release(roots->nodes[i]);
    return ok;
}

bool qi_evaluate(qn_context *ctx, qi_node *const *nodes, size_t count)
{
    return qi_evaluate_targets(ctx, &(qi_targets){nodes, count});
}

bool qi_evaluate_parts(qn_context *ctx, qi_node *const *nodes, size_t count)
{
    return qi_evaluate_targets(ctx, &(qi_targets){nodes, count, .may_stay_sharded = true});
}

bool qi_add_cause(qn_context *ctx, qi_node **causes, qi_node *node)
{
    return qi_node_add_cause(causes, node) || qi_fail_memory(ctx);
}

bool qi_note_escape(qn_context *ctx, qi_node *node)
{
    return !node->watched || !ctx->place.pinned || qi_add_cause(ctx, &ctx->escaped, node);
}

static bool write_into(qn_context *ctx, qi_node *value, qi_buffer *buffer, const qi_layout *layout,
                       const qi_node *consumed)
{
    int64_t size = qi_max((int64_t)(buffer->used / qi_types[value->dtype].size), value->size);
    qi_node *base =
        qi_node_data(value->dtype, &(qn_shape){1, {size}}, &qi_buffer_retain(buffer)->counted);
    qi_node *update = qi_node_update(qi_node_retain(base), qi_node_retain(value), layout, true);
    if (update)
        update->watched = false;
    bool ok = (update || qi_fail_memory(ctx)) &&
              qi_evaluate_targets(ctx, &(qi_targets){&update, 1, .consumed = consumed});
    qi_node_release(update);
    qi_node_release(base);
    return ok;
}

bool qi_evaluate_into(qn_context *ctx, qi_node *value, qi_buffer *buffer, const qi_layout *layout)
{
    return value->size == 0 ||
           (write_into(ctx, value, buffer, layout, NULL) && qi_note_escape(ctx, value));
}

bool qi_evaluate_for_host(qn_context *ctx, qi_node *node)
{
    qi_node *core = node;
    while (qi_node_is_reshape(core))
        core = qi_node_input(core, 0);
    bool suits = node->size == 1 && qi_node_is_pending(core) && core->kind != QI_NODE_VIEW &&
                 !qi_is_separate(core) && !node->watched && !node->is_global && !ctx->recording &&
                 !qi_is_evaluating(ctx);
    const qi_mailbox *box = suits ? qi_mailbox_of(ctx) : NULL;
    if (!box)
        return !ctx->status;
    qi_mailbox_empty(box);
    qi_node_retain(core);
    bool ok = write_into(ctx, core, box->buffer, &(qi_layout){core->layout.shape}, core) &&
              qi_mailbox_wait(ctx, box, node->dtype);
    box->buffer->fault = 0;
    if (ok) {
        qi_scalar value = qi_scalar_load(node->dtype, box->address);
        ctx->stats.downloaded_bytes += qi_types[node->dtype].size;
        qi_node_learn(core, value);
        qi_node_learn(node, value);
    }
    qi_node_release(core);
    return ok;
}

qi_buffer *qi_computed(qn_context *ctx, qi_node *node, int64_t *offset)
{
    qi_node *data = node;
    if (offset)
        *offset = 0;
    if (node->kind == QI_NODE_VIEW && qi_node_input(node, 0)->kind == QI_NODE_DATA &&
        qi_layout_is_dense(&node->layout) && (offset || node->layout.offset == 0)) {
        if (offset)
            *offset = node->layout.offset;
        data = qi_node_input(node, 0);
    }
    qi_node_retain(data);
    if (data->kind == QI_NODE_SCALAR)
        data = qi_node_copy(data);
    bool ok = data ? qi_evaluate(ctx, &data, 1) && qi_check_contents(ctx, qi_buffer_of(data))
                   : qi_fail_memory(ctx);
    ok = ok && qi_note_escape(ctx, node);
    qi_buffer *buffer = ok ? qi_buffer_retain(qi_buffer_of(data)) : NULL;
    qi_node_release(data);
    return buffer;
}
