/* Lists pending work, and describes its structure. */
#include "transform/capture.h"

#include <stdlib.h>
#include <string.h>

static uint64_t *reserve(qi_capture *capture, size_t count)
{
    if (capture->word_count + count > capture->word_room) {
        uint64_t *words = qi_grow(capture->words, &capture->word_room, capture->word_count + count,
                                  sizeof *words);
        capture->failed |= !words;
        if (!words)
            return NULL;
        capture->words = words;
    }
    return capture->words + capture->word_count;
}

void qi_capture_add_word(qi_capture *capture, uint64_t word)
{
    if (reserve(capture, 1))
        capture->words[capture->word_count++] = word;
}

static uint64_t *put(uint64_t *at, const void *bytes, size_t count)
{
    size_t words = (count + 7) / 8;
    if (words) {
        at[words - 1] = 0;
        memcpy(at, bytes, count);
    }
    return at + words;
}

static uint64_t *describe_pending(uint64_t *at, const qi_node *node)
{
    *at++ = (uintptr_t)node->op | (uintptr_t)node->reducer | (uintptr_t)node->primitive;
    *at++ = node->axes | (uint64_t)node->output << 32;
    for (int i = 0; i < node->input_count; i++)
        *at++ = (uint64_t)qi_node_input(node, i)->visit.index;
    if (node->kind == QI_NODE_VIEW) {
        *at++ = (uint64_t)node->layout.offset;
        at = put(at, node->layout.strides, (size_t)node->layout.shape.rank * sizeof(int64_t));
    }
    return put(at, node->parameters, node->parameter_bytes);
}

static void describe(qi_capture *capture, const qi_node *node)
{
    const qn_shape *shape = &node->layout.shape;
    size_t inputs = (size_t)qi_pending_inputs(node);
    uint64_t *at = reserve(capture, 8 + 2 * QN_MAX_RANK + inputs + node->parameter_bytes / 8);
    if (!at)
        return;
    unsigned flags = node->weak | node->literal << 1 | node->compiled << 2 |
                     (node->was_fused && qi_node_is_pending(node)) << 3;
    *at++ = node->kind | node->dtype << 4 | (unsigned)shape->rank << 12 | flags << 20 |
            (uint64_t)inputs << 32;
    for (int axis = 0; axis < shape->rank; axis++)
        *at++ = (uint64_t)shape->dims[axis];
    if (qi_node_is_pending(node)) {
        at = describe_pending(at, node);
        capture->has_attachments |= node->attachment != NULL;
    } else if (node->kind == QI_NODE_SCALAR && node->literal) {
        *at++ = (uint64_t)node->value.integer;
        at = put(at, &node->value.real, sizeof(double));
        at = put(at, &node->value.imag, sizeof(double));
    }
    capture->word_count = (size_t)(at - capture->words);
}

static void visit(qi_capture *capture, qi_node *node, uint64_t stamp)
{
    if (node->visit.stamp == stamp)
        return;
    node->visit.stamp = stamp;
    node->visit.edges = 0;
    bool has_history = qi_node_has_history(node);
    for (int i = 0; i < qi_pending_inputs(node); i++) {
        visit(capture, qi_node_input(node, i), stamp);
        /* History keeps the input, as a user outside the capture would. */
        qi_node_input(node, i)->visit.edges += !has_history;
    }
    qi_node **nodes =
        qi_grow(capture->nodes, &capture->room, capture->count + 1, sizeof(qi_node *));
    capture->failed |= !nodes;
    if (!nodes)
        return;
    capture->nodes = nodes;
    node->visit.index = (int)capture->count;
    nodes[capture->count++] = node;
    describe(capture, node);
}

/* A call gives all its results at once, so those that nothing asked for come along. */
static void visit_other_results(qi_capture *capture, uint64_t stamp)
{
    for (size_t i = 0, count = capture->count; i < count; i++) {
        const qi_node *node = capture->nodes[i];
        if (node->kind != QI_NODE_CALL || node->output == 1)
            continue;
        for (const qi_edge *edge = node->users; edge; edge = edge->next)
            if (edge->user->kind == QI_NODE_OUTPUT)
                visit(capture, edge->user, stamp);
    }
}

static uint8_t marks_of(const qi_node *node, uint64_t stamp)
{
    uint8_t marks = node->references > node->user_count ? QI_MARK_HELD : 0;
    if (node->user_count == node->visit.edges)
        return marks;
    marks |= QI_MARK_HELD;
    for (const qi_edge *edge = node->users; edge && qi_node_is_pending(node); edge = edge->next)
        if (edge->user->visit.stamp != stamp && qi_node_is_pending(edge->user))
            return marks | QI_MARK_SHARED;
    return marks;
}

static void mark(qi_capture *capture, const qi_targets *roots, uint64_t stamp)
{
    uint8_t *marks = qi_grow(capture->marks, &capture->mark_room, capture->count, 1);
    capture->failed |= !marks;
    if (!marks)
        return;
    capture->marks = marks;
    for (size_t i = 0; i < capture->count; i++)
        marks[i] =
            capture->nodes[i]->kind == QI_NODE_SCALAR ? 0 : marks_of(capture->nodes[i], stamp);
    if (roots->consumed)
        marks[roots->consumed->visit.index] = 0;
    for (size_t i = 0; i < roots->count; i++)
        marks[roots->nodes[i]->visit.index] =
            QI_MARK_WANTED | (roots->are_early && i ? QI_MARK_EARLY : 0);
    uint64_t *at = reserve(capture, capture->count / 8 + 1);
    if (at)
        capture->word_count = (size_t)(put(at, marks, capture->count) - capture->words);
}

void qi_capture_graph(qi_capture *capture, const qi_targets *roots, uint64_t stamp)
{
    capture->count = capture->word_count = 0;
    capture->failed = capture->has_attachments = false;
    for (size_t i = 0; i < roots->count; i++)
        visit(capture, roots->nodes[i], stamp);
    visit_other_results(capture, stamp);
    if (!capture->failed)
        mark(capture, roots, stamp);
}

void qi_capture_free(qi_capture *capture)
{
    free(capture->nodes);
    free(capture->marks);
    free(capture->words);
    *capture = (qi_capture){0};
}
