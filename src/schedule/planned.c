/* Copies a captured graph, has the copy planned, and finds what became of each original. */
#include "schedule/planned.h"

#include "schedule/planner.h"

#include <stdlib.h>

enum { IS_UNALIGNED = 1, IS_PINNED = 2, IS_WRITABLE = 4 };

uint64_t qi_buffer_facts(const qi_node *data)
{
    const qi_buffer *buffer = qi_buffer_of(data);
    bool is_writable = buffer->counted.references == 1 && !buffer->frozen && !buffer->pinned;
    return (buffer->unaligned ? IS_UNALIGNED : 0) | (buffer->pinned ? IS_PINNED : 0) |
           (is_writable ? IS_WRITABLE : 0);
}

static qi_node *copy_data(qn_context *ctx, const qi_node *node)
{
    uint64_t facts = qi_buffer_facts(node);
    qi_buffer *buffer = qi_record_input(ctx, (uint64_t)qi_node_bytes(node));
    if (buffer) {
        buffer->unaligned = facts & IS_UNALIGNED;
        buffer->pinned = facts & IS_PINNED;
        buffer->frozen = !(facts & IS_WRITABLE);
    }
    return qi_node_data(node->dtype, &node->layout.shape, (qi_counted *)buffer);
}

/* The copy of a graph. Each list has room for every node. */
typedef struct graph {
    qi_node **held;   /* references that stand for the handles and users outside */
    qi_node **wanted; /* borrowed */
    size_t held_count, wanted_count;
    qi_node *order; /* the list of pending nodes */
    int *sources;   /* for each original, the first that has the same copy */
} graph;

/* Leaves only the references that the originals have too, so that copies die when those will. */
static bool copy(qn_context *ctx, const qi_capture *capture, graph *g)
{
    qi_node **copies = g->held;
    for (size_t i = 0; i < capture->count; i++)
        if (capture->nodes[i]->kind == QI_NODE_DATA)
            copies[i] = copy_data(ctx, capture->nodes[i]);
    if (ctx->status || !qi_copy_graph(capture, copies)) {
        g->held_count = capture->count;
        return qi_fail_memory(ctx);
    }
    qi_node **end = &g->order;
    for (size_t i = 0; i < capture->count; i++) {
        qi_node *node = copies[i];
        g->sources[i] = node->source - 1;
        if (g->sources[i] == (int)i && qi_node_is_pending(node)) {
            qi_node_list(node, end);
            end = &node->next_listed;
        }
        if (g->sources[i] == (int)i && node->marks & QI_MARK_WANTED)
            g->wanted[g->wanted_count++] = node;
        if (capture->marks[i])
            g->held[g->held_count++] = node;
        else
            qi_node_release(node);
    }
    return true;
}

/* The first surviving node that cannot be computed again from the originals, or NULL. */
static qi_node *find_spent(qi_node *node, uint64_t stamp)
{
    if (node->visit.stamp == stamp || !qi_node_is_pending(node))
        return NULL;
    node->visit.stamp = stamp;
    qi_node *found = node->marks & QI_MARK_SPENT ? node : NULL;
    for (int i = 0; !found && i < node->input_count; i++)
        found = find_spent(qi_node_input(node, i), stamp);
    return found;
}

static void store_spent(qn_context *ctx, const graph *g)
{
    uint64_t stamp = ++ctx->stamp;
    for (size_t i = 0; i < g->held_count && !ctx->status;) {
        qi_node *spent = find_spent(g->held[i], stamp);
        if (!spent) {
            i++;
            continue;
        }
        qi_plan_nodes(ctx, &spent, 1);
        stamp = ++ctx->stamp;
    }
}

/* The data that survives is handed to its originals. */
static void find_results(qn_context *ctx, const qi_capture *capture, qi_node *node, uint64_t stamp,
                         int *slots)
{
    if (node->visit.stamp == stamp)
        return;
    node->visit.stamp = stamp;
    for (int i = 0; i < qi_pending_inputs(node); i++)
        find_results(ctx, capture, qi_node_input(node, i), stamp, slots);
    if (node->kind == QI_NODE_DATA && node->source &&
        qi_node_is_pending(capture->nodes[node->source - 1]))
        slots[node->source - 1] = qi_record_result(ctx, qi_buffer_of(node));
}

static void plan(qn_context *ctx, const qi_capture *capture, graph *g, int *slots)
{
    for (size_t i = 0; i < capture->count; i++)
        slots[i] = -1;
    if (!copy(ctx, capture, g) || !qi_plan_ahead(ctx, &g->order) ||
        !qi_plan_nodes(ctx, g->wanted, g->wanted_count))
        return;
    store_spent(ctx, g);
    uint64_t stamp = ++ctx->stamp;
    for (size_t i = 0; i < g->held_count && !ctx->status; i++)
        find_results(ctx, capture, g->held[i], stamp, slots);
    for (size_t i = 0; i < capture->count; i++)
        slots[i] = slots[g->sources[i]];
}

static bool find_variables(qn_context *ctx, qi_planned *planned)
{
    const qi_schedule *schedule = planned->schedule;
    planned->variable_sources = malloc((schedule->variable_count + 1) * sizeof(int));
    if (!planned->variable_sources)
        return qi_fail_memory(ctx);
    for (size_t i = 0; i < schedule->variable_count; i++) {
        /* A body may have given a variable another shape. */
        const qi_node *variable = schedule->variables[i];
        while (!variable->source)
            variable = qi_node_input(variable, 0);
        planned->variable_sources[i] = variable->source - 1;
    }
    return true;
}

bool qi_plan_capture(qn_context *ctx, const qi_capture *capture, qi_planned *planned)
{
    size_t count = capture->count;
    qi_planner *planner = qi_planner_of(ctx);
    qi_node **lists = calloc(count, 2 * sizeof(qi_node *) + sizeof(int));
    *planned = (qi_planned){.result_slots = malloc(count * sizeof(int))};
    if (planner && ((lists && planned->result_slots) || qi_fail_memory(ctx)) &&
        qi_record_begin(ctx)) {
        graph g = {lists, lists + count, .sources = (int *)(lists + 2 * count)};
        const char *note = ctx->note;
        ctx->note = NULL;
        planner->is_planning = true;
        plan(ctx, capture, &g, planned->result_slots);
        planner->is_planning = false;
        ctx->note = note;
        while (g.order)
            qi_node_unlist(g.order);
        while (g.held_count)
            qi_node_release(g.held[--g.held_count]);
        planned->schedule = qi_record_end(ctx);
        ctx->stats.schedules++;
    }
    free(lists);
    if (planned->schedule && find_variables(ctx, planned))
        return true;
    qi_planned_free(ctx, planned);
    return false;
}

void qi_planned_free(qn_context *ctx, qi_planned *planned)
{
    qi_schedule_destroy(ctx, planned->schedule);
    free(planned->result_slots);
    free(planned->variable_sources);
    *planned = (qi_planned){0};
}
