/* Says what a group's kernel fuses, what it moves, and why each of its results is stored. */
#include "runtime/explain.h"
#include "schedule/emit.h"

enum { MOST_NAMES = 40 };

static void add_names(const qi_group *group, qi_text *note)
{
    int count = 0;
    for (const qi_memo *memo = group->memos; memo < group->memos + group->memo_count; memo++) {
        const qi_node *node = memo->node;
        if (memo->earlier >= 0 || !qi_node_is_pending(node) || node->kind == QI_NODE_VIEW)
            continue;
        if (count < MOST_NAMES)
            qi_text_add(note, "%s%s", count ? ", " : "fuses ", qi_node_name(node));
        count++;
    }
    if (count > MOST_NAMES)
        qi_text_add(note, " and %d more", count - MOST_NAMES);
    qi_text_put(note, count ? "\n" : "");
}

/* Each element counts once, however often a cache gives it. */
static double bytes_moved(const qi_plan *plan, bool written)
{
    double total = 0;
    for (int slot = 0; slot < plan->buffer_count; slot++) {
        double bytes = 0;
        for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
            bool counts = written ? step->kind == QI_STEP_STORE
                                  : step->kind == QI_STEP_LOAD || step->kind == QI_STEP_FETCH;
            if (counts && step->slot == slot)
                bytes += (double)qi_plan_size(plan, step->axes) * qi_types[step->dtype].size;
        }
        const qi_buffer *buffer = (const qi_buffer *)plan->buffers[slot];
        total += buffer && bytes > (double)buffer->used ? (double)buffer->used : bytes;
    }
    return total;
}

void qi_describe_group(const qi_group *group, qi_text *note)
{
    const qi_plan *plan = &group->plan;
    bool is_read = group->request.purpose == QI_TO_READ;
    add_names(group, note);
    qi_text_put(note, group->template_node ? "also reads " : "reads ");
    qi_add_bytes(note, bytes_moved(plan, false));
    if (!is_read) {
        qi_text_put(note, ", writes ");
        qi_add_bytes(note, bytes_moved(plan, true));
    }
    if (plan->shaping.loop_count > 1)
        qi_text_add(note, ", in %d passes over each row", plan->shaping.loop_count);
    qi_text_put(note, "\n");
    if (plan->shaping.totalled)
        qi_text_put(note, "stores each group's sum over its rows: a later kernel adds those up\n");
    for (int slot = 0; slot < plan->buffer_count; slot++) {
        const qi_node *node = group->outputs[slot];
        if (node)
            qi_text_add(note, "stores %s, %s %s: %s\n", qi_node_name(node),
                        qi_types[node->dtype].name, qi_shape_show(&node->layout.shape).text,
                        node->reason ? node->reason : "it was asked for");
    }
}
