/* Copies captured work, with one node for each set of equal subexpressions.
 *
 * Float arithmetic is never rewritten. Scalars that can vary are equal only if they are one node,
 * since two values that happen to agree must not change the kernel. */
#include "transform/capture.h"

#include <stdlib.h>
#include <string.h>

static bool is_literal(const qi_node *node)
{
    return node->kind == QI_NODE_SCALAR && node->literal;
}

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool is_same_input(const qi_node *a, const qi_node *b)
{
    return a == b || (is_literal(a) && is_literal(b) && a->dtype == b->dtype &&
                      a->value.integer == b->value.integer &&
                      bits_of(a->value.real) == bits_of(b->value.real) &&
                      bits_of(a->value.imag) == bits_of(b->value.imag) &&
                      qi_shape_equal(&a->layout.shape, &b->layout.shape));
}

static bool is_same_view(const qi_layout *a, const qi_layout *b)
{
    return a->offset == b->offset &&
           memcmp(a->strides, b->strides, (size_t)a->shape.rank * sizeof(int64_t)) == 0;
}

/* Whether `copy` is what `node` would be with these inputs. */
static bool is_same(const qi_node *copy, const qi_node *node, qi_node *const *inputs)
{
    if (copy->kind != node->kind || copy->dtype != node->dtype || copy->op != node->op ||
        copy->reducer != node->reducer || copy->primitive != node->primitive ||
        copy->axes != node->axes || copy->output != node->output ||
        copy->attachment != node->attachment || copy->input_count != node->input_count ||
        copy->parameter_bytes != node->parameter_bytes ||
        !qi_shape_equal(&copy->layout.shape, &node->layout.shape))
        return false;
    if (node->kind == QI_NODE_VIEW && !is_same_view(&copy->layout, &node->layout))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (!is_same_input(qi_node_input(copy, i), inputs[i]))
            return false;
    return !node->parameter_bytes ||
           memcmp(copy->parameters, node->parameters, node->parameter_bytes) == 0;
}

static uint64_t mixed(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t hash_of(const qi_node *node, qi_node *const *inputs)
{
    uint64_t hash = mixed(mixed(node->kind, (uintptr_t)node->op), (uint64_t)node->size);
    if (node->kind == QI_NODE_VIEW)
        hash = mixed(hash, (uint64_t)node->layout.offset);
    for (size_t i = 0; i < node->parameter_bytes && i < sizeof(uint64_t); i++)
        hash = mixed(hash, ((const unsigned char *)node->parameters)[i]);
    for (int i = 0; i < node->input_count; i++)
        hash = mixed(hash, is_literal(inputs[i])
                               ? (uint64_t)inputs[i]->value.integer ^ bits_of(inputs[i]->value.real)
                               : (uintptr_t)inputs[i]);
    return hash;
}

static qi_node *copy_scalar(const qi_node *node)
{
    qi_node *copy = qi_node_scalar(node->value, &node->layout.shape);
    if (copy) {
        copy->weak = node->weak;
        copy->literal = node->literal;
        copy->compiled = node->compiled;
        copy->variable = !node->literal;
    }
    return copy;
}

/* `table` is open, and has more than enough of its `mask` + 1 places. */
static qi_node *copy_pending(const qi_node *node, qi_node **inputs, qi_node **table, size_t mask)
{
    size_t at = (size_t)hash_of(node, inputs) & mask;
    for (; table[at]; at = (at + 1) & mask)
        if (is_same(table[at], node, inputs))
            return qi_node_retain(table[at]);
    for (int i = 0; i < node->input_count; i++)
        qi_node_retain(inputs[i]);
    return table[at] = qi_node_like(node, inputs);
}

bool qi_copy_graph(const qi_capture *capture, qi_node **copies)
{
    size_t places = (size_t)qi_power_above(2 * (int64_t)capture->count), most_inputs = 1;
    for (size_t i = 0; i < capture->count; i++)
        most_inputs = (size_t)qi_max((int64_t)most_inputs, qi_pending_inputs(capture->nodes[i]));
    qi_node **table = calloc(places + most_inputs, sizeof(qi_node *));
    bool ok = table != NULL;
    for (size_t i = 0; ok && i < capture->count; i++) {
        const qi_node *node = capture->nodes[i];
        if (node->kind == QI_NODE_SCALAR) {
            copies[i] = copy_scalar(node);
        } else if (node->kind != QI_NODE_DATA) {
            for (int j = 0; j < node->input_count; j++)
                table[places + (size_t)j] = copies[qi_node_input(node, j)->visit.index];
            copies[i] = copy_pending(node, table + places, table, places - 1);
        }
        ok = copies[i] != NULL;
        if (!ok)
            break;
        copies[i]->source = copies[i]->source ? copies[i]->source : (int)i + 1;
        copies[i]->marks |= capture->marks[i];
        copies[i]->was_fused |= node->was_fused;
    }
    free(table);
    return ok;
}
