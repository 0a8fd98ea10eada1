/* Decides which of a group's nodes outlive its kernel.
 *
 * A node is needed if pending work outside the group uses it, and it lingers if a handle may ask
 * for it. Both pass from a node that is not stored to its inputs, so the walk goes from users to
 * inputs and stores the highest node that is worth it. */
#include "schedule/locate.h"

static bool is_in_group(const qi_group *group, const qi_node *node)
{
    return node->visit.stamp == group->stamp && node->visit.memo >= 0 && !qi_is_separate(node);
}

static void inherit(const qi_group *group, qi_node *node)
{
    qi_visit *visit = &node->visit;
    visit->is_needed = node->marks & QI_MARK_SHARED;
    int planner_holds = node == group->request.running ? 2 : 0;
    visit->lingers = node->references - planner_holds > node->user_count;
    for (const qi_edge *edge = node->users; edge && !visit->is_needed; edge = edge->next) {
        const qi_node *user = edge->user;
        bool takes_value =
            group->request.purpose == QI_TO_UPDATE || group->request.purpose == QI_TO_TOTAL;
        if ((takes_value && user == group->request.roots[0]) || user == group->request.reader)
            continue;
        if (!is_in_group(group, user)) {
            *(qi_node_is_pending(user) ? &visit->is_needed : &visit->lingers) = true;
        } else if (!user->visit.is_stored) {
            visit->is_needed |= user->visit.is_needed;
            visit->lingers |= user->visit.lingers;
        }
    }
}

/* The space, other than 0, that these axes make up together with space 0: 0 if they are just that
 * one, and -1 if there is none. */
static int loop_space_of(const qi_plan *plan, uint32_t axes)
{
    for (int space = 0; space < plan->shaping.space_count; space++)
        if (axes == (qi_outer_axes(plan) | plan->shaping.spaces[space].axes))
            return space;
    return -1;
}

static bool is_shared_space(const qi_group *group, int space)
{
    const qi_plan *plan = &group->plan;
    for (int i = 0; i < group->fold_count; i++) {
        const qi_step *fold = &plan->steps[group->folds[i].step];
        if (fold->space == space && qi_step_is_outer(plan, fold))
            return true;
    }
    return space == 0 || plan->shaping.spaces[space].axes == group->looped;
}

bool qi_covers_once(const qi_group *group, const qi_node *node, int index)
{
    const qi_plan *plan = &group->plan;
    const qi_map *map = &plan->maps[index];
    uint32_t axes = 0;
    for (int axis = 0; axis < plan->shaping.axis_count; axis++)
        axes |= (uint32_t)(map->strides[axis] != 0) << axis;
    int space = loop_space_of(plan, axes);
    if (map->offset || space < 0 || !is_shared_space(group, space))
        return false;
    /* The strides must be those of row order, in some order of the axes. */
    int64_t stride = 1;
    for (uint32_t rest = axes; rest;) {
        if (map->strides[qi_last_axis(rest)] != stride) {
            rest &= ~(1U << qi_last_axis(rest));
            continue;
        }
        stride *= plan->lengths[qi_last_axis(rest)];
        rest = axes &= ~(1U << qi_last_axis(rest));
    }
    return !axes && stride == node->size;
}

/* Whether work that is new, about as large, and still held has been built on the node. */
static bool is_built_on(const qi_group *group, const qi_node *node)
{
    for (const qi_edge *edge = node->users; edge; edge = edge->next) {
        const qi_node *user = edge->user;
        if (!is_in_group(group, user) || user->visit.is_stored || user->size <= node->size / 2)
            continue;
        if (user->was_fused ? user->kind == QI_NODE_VIEW && is_built_on(group, user)
                            : user->visit.lingers || user->visit.is_needed)
            return true;
    }
    return false;
}

/* A loop may read one element of its state at each step, as in x = x + v; print(x[0]). Unless the
 * earlier state is then stored whole, each read needs a longer kernel than the last. */
static bool is_earlier_state(const qi_group *group, const qi_node *node)
{
    bool takes_no_more = node->visit.pinned_bytes >= qi_node_bytes(node);
    return node->was_fused && node->kind != QI_NODE_VIEW &&
           (node->visit.runs < node->size || takes_no_more) &&
           qi_node_bytes(node) <= group->costs->storable_bytes && is_built_on(group, node);
}

/* Why the node must be stored, whatever it takes; or NULL. */
static const char *reason_to_insist(const qi_group *group, const qi_node *node)
{
    const qi_visit *visit = &node->visit;
    if (node->marks & QI_MARK_WANTED)
        return "it was asked for";
    if (node->kind == QI_NODE_CALL && (visit->is_needed || visit->lingers))
        return "it is costly, and may be used again";
    bool is_again = visit->is_needed || (visit->lingers && node->was_fused);
    bool is_costly = qi_is_worth_storing(group->costs, node) && node->size / 2 <= visit->runs;
    if (is_again && (is_costly || visit->anchor))
        return visit->is_needed ? "it is costly, and another kernel uses it"
                                : "it is costly, and was computed before";
    if (is_earlier_state(group, node))
        return "it was computed before, and more has been built on it since";
    return NULL;
}

/* Why it should be stored if that takes only a store; or NULL. */
static const char *reason_to_prefer(const qi_node *node)
{
    const qi_visit *visit = &node->visit;
    if (!visit->lingers && !visit->is_needed)
        return NULL;
    if (node->marks & QI_MARK_SPENT)
        return "it is costly, and may be used again";
    if (visit->anchor == node && node->size <= qi_max(visit->footprint / 2, 1))
        return "it is small, and may be asked for";
    /* In m = 0.9*m + w, where w is then written, storing the new m frees the old two. */
    bool frees_more = visit->pins_several && visit->pinned_bytes / 2 >= qi_node_bytes(node);
    if ((node->was_fused || frees_more) && node->kind != QI_NODE_VIEW &&
        visit->pinned_bytes >= qi_node_bytes(node))
        return "it outlives the arrays that it is computed from";
    return NULL;
}

static bool try_storing(qi_group *group, qi_node *node, const char *reason)
{
    if (group->request.purpose == QI_TO_READ)
        return false;
    for (int i = node->visit.memo; i >= 0; i = group->memos[i].earlier) {
        const qi_memo *memo = &group->memos[i];
        if (memo->locator.map < 0 || !qi_covers_once(group, node, memo->locator.map))
            continue;
        qi_add_store(group, node, memo->step, memo->locator.map, -1);
        node->reason = node->reason ? node->reason : reason;
        return true;
    }
    return false;
}

void qi_choose_stores(qi_group *group)
{
    if (group->request.stores_only_roots)
        return;
    for (int i = group->memo_count - 1; i >= 0; i--) {
        qi_node *node = group->memos[i].node;
        if (group->memos[i].earlier >= 0 || !qi_node_is_pending(node) || node->visit.is_stored)
            continue;
        inherit(group, node);
        const char *reason = reason_to_insist(group, node);
        if (reason && !try_storing(group, node, reason)) {
            qi_add_need(group, node, reason);
            node->visit.is_stored = true;
        }
        reason = reason ? NULL : reason_to_prefer(node);
        if (reason)
            try_storing(group, node, reason);
    }
}
