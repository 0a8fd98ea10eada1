/* Gives a group's outputs their buffers, in place where an input dies. */
#include "runtime/transfer.h"
#include "schedule/emit.h"

#include <stdlib.h>
#include <string.h>

/* Working in place takes a kernel of its own, which a smaller array is not worth. */
enum { LEAST_IN_PLACE = 256 << 10 };

static const qi_step *store_to(const qi_plan *plan, int slot)
{
    const qi_step *step = plan->steps;
    while (step->kind != QI_STEP_STORE || step->slot != slot)
        step++;
    return step;
}

static bool reads(const qi_step *step, int slot)
{
    return (step->kind == QI_STEP_LOAD || step->kind == QI_STEP_FETCH) && step->slot == slot;
}

/* A map's positions, with the strides that are multiples of `period` left out. */
static void range_within(const qi_plan *plan, const qi_map *map, int64_t period, int64_t range[2])
{
    qi_map rest = *map;
    for (int axis = 0; axis < plan->shaping.axis_count; axis++)
        rest.strides[axis] = rest.strides[axis] % period ? rest.strides[axis] : 0;
    qi_map_range(plan, &rest, &range[0], &range[1]);
}

/* Two blocks of a matrix share no element if their rows or their columns do not overlap. The
 * columns are the positions modulo a stride. */
static bool are_disjoint(const qi_plan *plan, const qi_map *a, const qi_map *b)
{
    int64_t first[2], second[2];
    qi_map_range(plan, a, &first[0], &first[1]);
    qi_map_range(plan, b, &second[0], &second[1]);
    if (first[1] < second[0] || second[1] < first[0])
        return true;
    for (int axis = 0; axis < plan->shaping.axis_count; axis++) {
        int64_t period = llabs(a->strides[axis]);
        if (period < 2)
            continue;
        range_within(plan, a, period, first);
        range_within(plan, b, period, second);
        int64_t gap = ((second[0] - first[0]) % period + period) % period;
        if (gap > first[1] - first[0] && gap + second[1] - second[0] < period)
            return true;
    }
    return false;
}

/* Whether each work-item of a kernel without loops reads `slot` only where it then stores. */
static bool reads_in_step(const qi_plan *plan, const qi_step *load, const qi_step *store)
{
    return !plan->shaping.loop_count && load->kind == QI_STEP_LOAD && load->map == store->map;
}

bool qi_has_hazard(const qi_group *group, const qi_buffer *target)
{
    const qi_plan *plan = &group->plan;
    for (const qi_step *load = plan->steps; load < plan->steps + plan->step_count; load++) {
        if (!reads(load, load->slot) || plan->buffers[load->slot] != &target->counted)
            continue;
        for (const qi_step *store = plan->steps; store < plan->steps + plan->step_count; store++) {
            if (store->kind != QI_STEP_STORE || store->slot != group->target)
                continue;
            if (load->kind == QI_STEP_FETCH || load->dtype != store->dtype)
                return true;
            if (!reads_in_step(plan, load, store) &&
                !are_disjoint(plan, &plan->maps[store->map], &plan->maps[load->map]))
                return true;
        }
    }
    return false;
}

/* Whether nothing but `holders` references keep a buffer that the schedule may write to. */
static bool has_died(const qn_context *ctx, const qi_buffer *buffer, int holders)
{
    return buffer->counted.references == holders && buffer->recorded_in == ctx->recording->serial &&
           !buffer->frozen;
}

/* A kernel gets a buffer once, so the stores go to the parameter that it is read through. */
static void merge_slots(qi_plan *plan, int written, int read)
{
    for (qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->kind == QI_STEP_STORE && step->slot == written)
            step->slot = (int16_t)read;
    plan->buffer_classes[read].written = true;
    plan->buffer_classes[written] = (qi_slot_class){0};
}

/* The input that an output can overwrite, or -1. */
static int find_donor(const qn_context *ctx, const qi_plan *plan, int slot, const qi_node *node)
{
    const qi_step *store = store_to(plan, slot);
    for (int input = 0; qi_node_bytes(node) >= LEAST_IN_PLACE && input < plan->buffer_count;
         input++) {
        const qi_buffer *buffer = (const qi_buffer *)plan->buffers[input];
        const qi_slot_class *class = &plan->buffer_classes[input];
        bool suits = buffer && !class->written && !class->unaligned &&
                     class->dtype == node->dtype && buffer->used == (size_t)qi_node_bytes(node) &&
                     has_died(ctx, buffer, 1);
        for (const qi_step *step = plan->steps; suits && step < plan->steps + plan->step_count;
             step++)
            suits = !reads(step, input) || reads_in_step(plan, step, store);
        if (suits)
            return input;
    }
    return -1;
}

static qi_buffer *new_buffer(qn_context *ctx, const qi_node *node)
{
    return qi_buffer_create(ctx, (uint64_t)qi_node_bytes(node),
                            node->origin ? node->origin : ctx->place.operation);
}

static qi_buffer *buffer_for_output(qn_context *ctx, qi_plan *plan, int slot, const qi_node *node)
{
    int donor = find_donor(ctx, plan, slot, node);
    if (donor < 0)
        return new_buffer(ctx, node);
    merge_slots(plan, slot, donor);
    return qi_buffer_retain((qi_buffer *)plan->buffers[donor]);
}

/* Takes over the reference to `base`. */
static qi_buffer *buffer_for_update(qn_context *ctx, qi_group *group, const qi_node *node,
                                    qi_buffer *base, bool may_reuse, bool is_partial)
{
    qi_plan *plan = &group->plan;
    int holders = 1, input = -1;
    for (int i = 0; base && i < plan->buffer_count; i++) {
        if (plan->buffers[i] == &base->counted) {
            holders++;
            input = i;
        }
    }
    const qi_region *region = node->parameters;
    if (base && (region->in_place || (may_reuse && has_died(ctx, base, holders)))) {
        if (input >= 0)
            merge_slots(plan, group->target, input);
        return base;
    }
    qi_buffer *buffer = new_buffer(ctx, node);
    const char *note = ctx->note;
    ctx->note =
        note ? "keeps the old contents of an array that is written, which are still read\n" : NULL;
    if (buffer && is_partial)
        qi_copy(ctx, buffer, 0, base, 0, (size_t)qi_node_bytes(node));
    ctx->note = note;
    qi_buffer_release(base);
    return buffer;
}

static void hold_operands(const qi_plan *plan, qi_operands *operands)
{
    operands->buffer_count = operands->scalar_count = 0;
    for (int i = 0; i < plan->buffer_count; i++)
        if (plan->buffers[i])
            operands->buffers[operands->buffer_count++] =
                qi_buffer_retain((qi_buffer *)plan->buffers[i]);
    for (int i = 0; i < plan->scalar_count; i++)
        if (plan->variables[i])
            operands->scalars[operands->scalar_count++] =
                qi_node_retain((qi_node *)plan->variables[i]);
}

bool qi_bind_outputs(qn_context *ctx, qi_group *group, qi_buffer *base, bool has_hazard,
                     qi_operands *operands)
{
    qi_plan *plan = &group->plan;
    const qi_node *update = group->request.purpose == QI_TO_UPDATE ? group->request.roots[0] : NULL;
    bool is_partial = update && qi_node_bytes(qi_node_input(update, 1)) < qi_node_bytes(update);
    hold_operands(plan, operands);
    for (int i = 0; i < plan->buffer_count; i++)
        qi_node_retain(group->outputs[i]);
    /* Settling them first shows, by the counts of references, which inputs nothing needs now. */
    for (int i = 0; i < plan->buffer_count; i++)
        if (group->outputs[i])
            qi_node_settle(group->outputs[i], NULL);
    for (int i = 0; i < plan->buffer_count; i++) {
        qi_node *node = group->outputs[i];
        if (!node)
            continue;
        qi_buffer *buffer = node == update
                                ? buffer_for_update(ctx, group, node, base, !has_hazard, is_partial)
                                : buffer_for_output(ctx, plan, i, node);
        node->data = (qi_counted *)buffer;
        if (buffer && plan->buffer_classes[i].dtype) {
            plan->buffers[i] = &buffer->counted;
            operands->buffers[operands->buffer_count++] = qi_buffer_retain(buffer);
        }
    }
    for (int i = 0; i < plan->buffer_count; i++)
        qi_node_release(group->outputs[i]);
    return !ctx->status;
}

void qi_release_operands(qi_operands *operands)
{
    while (operands->buffer_count)
        qi_buffer_release(operands->buffers[--operands->buffer_count]);
    while (operands->scalar_count)
        qi_node_release(operands->scalars[--operands->scalar_count]);
}
