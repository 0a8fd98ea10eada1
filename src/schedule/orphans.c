/* Keeps the list of orphans, and computes the pending work that holds too many. */
#include "schedule/orphans.h"

#include "schedule/evaluate.h"
#include "schedule/survey.h"

#include <stdlib.h>

enum { SLACK_BYTES = 8 << 20, MOST_VISITED = 256, MOST_SHARED_ARRAYS = 4 };

typedef struct reader {
    qi_node *node;
    bool only_if_state; /* a step of a chain, which is computed only if it is a loop's state */
} reader;

typedef struct reader_list {
    reader *items;
    size_t count, room;
    size_t visits_left;
    bool is_incomplete;
} reader_list;

static bool relieve(qn_context *ctx)
{
    return qi_is_evaluating(ctx) || qi_free_orphans(ctx, true);
}

void qi_note_orphan(qn_context *ctx, qi_node *node)
{
    if (node->kind != QI_NODE_DATA || !node->users || node->listed_at ||
        !qi_buffer_of(node)->memory)
        return;
    qi_node_list(node, &ctx->orphans.first);
    ctx->orphans.new_bytes += qi_node_bytes(node);
    ctx->pool.relieve = relieve;
}

static void add(reader_list *list, reader item)
{
    reader *items = qi_grow(list->items, &list->room, list->count + 1, sizeof *items);
    list->is_incomplete |= !items;
    if (items) {
        list->items = items;
        items[list->count++] = item;
    }
}

static void climb(const qi_node *node, uint64_t stamp, reader_list *readers)
{
    for (const qi_edge *edge = node->users; edge; edge = edge->next) {
        qi_node *user = edge->user;
        if (user->visit.stamp == stamp)
            continue;
        user->visit.stamp = stamp;
        if (!qi_node_is_pending(user) || user->watched || user->is_global ||
            !readers->visits_left) {
            readers->is_incomplete = true;
            continue;
        }
        readers->visits_left--;
        if (user->references > user->user_count)
            add(readers, (reader){user});
        else
            climb(user, stamp, readers);
    }
}

/* Whether the node needs the result of a call whose body is running, or lies too deep to tell. Such
 * a call has handed its inputs to its body. */
static bool may_await_a_body(qi_node *node, uint64_t stamp, size_t *visits_left)
{
    if (node->visit.stamp == stamp || !qi_node_is_pending(node))
        return false;
    node->visit.stamp = stamp;
    bool is_running =
        node->kind == QI_NODE_CALL && node->marks & QI_MARK_PREPARED && !node->input_count;
    if (is_running || !*visits_left)
        return true;
    --*visits_left;
    for (int i = 0; i < node->input_count; i++)
        if (may_await_a_body(qi_node_input(node, i), stamp, visits_left))
            return true;
    return false;
}

/* A body that writes to its input may find readers of it that need the body's own result too. */
static bool can_compute_now(qn_context *ctx, const reader_list *readers)
{
    if (!qi_is_evaluating(ctx))
        return true;
    uint64_t stamp = ++ctx->stamp;
    size_t visits_left = MOST_VISITED;
    for (size_t i = 0; i < readers->count; i++)
        if (may_await_a_body(readers->items[i].node, stamp, &visits_left))
            return false;
    return true;
}

int qi_find_readers(qn_context *ctx, qi_node *data, const qi_node *except,
                    qi_node *readers[QI_MOST_READERS])
{
    reader_list found = {.visits_left = MOST_VISITED};
    uint64_t stamp = ++ctx->stamp;
    if (except)
        ((qi_node *)except)->visit.stamp = stamp;
    climb(data, stamp, &found);
    bool are_usable =
        !found.is_incomplete && found.count <= QI_MOST_READERS && can_compute_now(ctx, &found);
    int count = are_usable ? (int)found.count : -1;
    for (int i = 0; i < count; i++)
        readers[i] = found.items[i].node;
    free(found.items);
    return count;
}

/* The bytes of the orphans below a node that this walk has not come to yet. */
static int64_t orphans_below(qi_node *node, uint64_t stamp)
{
    if (node->visit.stamp == stamp)
        return 0;
    node->visit.stamp = stamp;
    int64_t bytes =
        node->listed_at && node->references == node->user_count ? qi_node_bytes(node) : 0;
    for (int i = 0; i < qi_pending_inputs(node); i++)
        bytes += orphans_below(qi_node_input(node, i), stamp);
    return bytes;
}

static int64_t bytes_of_orphans(const qn_context *ctx)
{
    int64_t bytes = 0;
    for (const qi_node *node = ctx->orphans.first; node; node = node->next_listed)
        bytes += qi_node_bytes(node);
    return bytes;
}

static int64_t slack_of(const qn_context *ctx)
{
    return qi_min(SLACK_BYTES, (int64_t)(ctx->pool.memory_limit / 8));
}

/* Whether it takes no more memory than an array that it is computed from. */
static bool is_state(qn_context *ctx, qi_node *node)
{
    qi_survey(node, ++ctx->stamp);
    return node->kind != QI_NODE_VIEW && node->size <= node->visit.footprint;
}

/* One at a time, each is a schedule that has been seen before. Frees the list. */
static void compute_each(qn_context *ctx, reader_list *readers)
{
    for (size_t i = 0; i < readers->count; i++)
        qi_node_retain(readers->items[i].node);
    for (size_t i = 0; i < readers->count; i++) {
        reader *item = &readers->items[i];
        if (!item->only_if_state || is_state(ctx, item->node))
            qi_evaluate(ctx, &item->node, 1);
        qi_node_release(item->node);
    }
    free(readers->items);
}

bool qi_free_orphans(qn_context *ctx, bool is_short)
{
    /* Waiting for as many new bytes as were left keeps the time of all the searches linear. */
    if (ctx->recording ||
        (!is_short && ctx->orphans.new_bytes <= qi_max(slack_of(ctx), ctx->orphans.left_bytes)))
        return true;
    reader_list readers = {.visits_left = SIZE_MAX};
    uint64_t stamp = ++ctx->stamp;
    for (qi_node *node = ctx->orphans.first; node; node = node->next_listed)
        if (node->references == node->user_count)
            climb(node, stamp, &readers);
    stamp = ++ctx->stamp;
    size_t count = 0;
    for (size_t i = 0; i < readers.count; i++) {
        int64_t freed = orphans_below(readers.items[i].node, stamp),
                taken = qi_node_bytes(readers.items[i].node);
        if (is_short ? taken < freed : taken <= freed / 2)
            readers.items[count++] = readers.items[i];
    }
    readers.count = count;
    ctx->orphans.new_bytes = 0;
    compute_each(ctx, &readers);
    if (is_short)
        qi_forget_schedules(ctx);
    ctx->orphans.left_bytes = bytes_of_orphans(ctx);
    return !ctx->status;
}

bool qi_make_room(qn_context *ctx)
{
    return !ctx->status && (qi_is_evaluating(ctx) || qi_free_orphans(ctx, false));
}

static bool shares_much(const qn_context *ctx, const qi_capture *capture)
{
    int64_t total = 0, largest = 0;
    for (size_t i = 0; i < capture->count; i++) {
        if (!(capture->marks[i] & QI_MARK_SHARED))
            continue;
        total = qi_min(total + qi_node_bytes(capture->nodes[i]), QI_MAX_SIZE);
        largest = qi_max(largest, qi_node_bytes(capture->nodes[i]));
    }
    return total > slack_of(ctx) && total / MOST_SHARED_ARRAYS > largest;
}

bool qi_forestall_orphans(qn_context *ctx, const qi_capture *capture)
{
    if (ctx->recording || capture->failed || !shares_much(ctx, capture))
        return false;
    reader_list readers = {.visits_left = SIZE_MAX};
    for (size_t i = 0; i < capture->count; i++) {
        qi_node *step = capture->nodes[i];
        if (!(capture->marks[i] & QI_MARK_SHARED))
            continue;
        /* The step goes first. A result that looks at a part of it, such as one element, would
         * else compute that part from the chain's start, in a longer kernel at each step. */
        size_t first = readers.count;
        add(&readers, (reader){step, .only_if_state = true});
        size_t count = readers.count;
        climb(step, ctx->stamp, &readers);
        for (size_t j = count; j < readers.count; j++)
            if (qi_node_bytes(readers.items[j].node) <= qi_node_bytes(step) / 2)
                readers.items[count++] = readers.items[j];
        readers.count = count > first + 1 ? count : first;
    }
    compute_each(ctx, &readers);
    return readers.count > 0;
}
