/* Finds the stencil in a traced step, and launches it. */
#include "routine/stencil.h"

#include "graph/apply.h"
#include "schedule/planner.h"

#include <stdlib.h>

/* The first index and the length along each axis, if an update writes a block of its base. */
static bool find_block(const qi_node *update, int64_t *starts, qn_shape *block)
{
    const qi_region *region = update->parameters;
    const qi_node *value = qi_node_input(update, 1);
    qi_layout whole;
    qi_layout_dense(&whole, &update->layout.shape);
    *block = whole.shape;
    int64_t rest = region->offset;
    int given = 0;
    for (int axis = 0; axis < whole.shape.rank; axis++) {
        starts[axis] = rest / whole.strides[axis];
        rest %= whole.strides[axis];
        while (given < value->layout.shape.rank && value->layout.shape.dims[given] == 1)
            given++;
        bool runs = given < value->layout.shape.rank && whole.shape.dims[axis] > 1 &&
                    region->strides[given] == whole.strides[axis];
        block->dims[axis] = runs ? value->layout.shape.dims[given++] : 1;
        if (starts[axis] + block->dims[axis] > whole.shape.dims[axis])
            return false;
    }
    return value->dtype == update->dtype && qi_shape_size(block) == value->size;
}

/* A reference to the same value with its writes of blocks as choices between elements, as long as
 * there is memory for them. */
static qi_node *as_elementwise(qi_node *node)
{
    int64_t starts[QN_MAX_RANK] = {0};
    qn_shape block;
    if (node->kind != QI_NODE_UPDATE || !find_block(node, starts, &block))
        return qi_node_retain(node);
    const qn_shape *shape = &node->layout.shape;
    qi_node *value = qi_node_reshape(qi_node_retain(qi_node_input(node, 1)), &block);
    qi_node *inside = qi_node_constant(qi_scalar_bool(true), QN_BOOL);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (block.dims[axis] == shape->dims[axis])
            continue;
        value = qi_node_shift(value, (qi_shift){starts[axis], axis, QI_MASKED}, shape->dims[axis]);
        qi_node *both[] = {inside, qi_node_within(shape, axis, starts[axis], block.dims[axis])};
        inside = qi_node_op(&qi_ops[QI_LOGICAL_AND], QN_BOOL, shape, both);
    }
    qi_node *choice[] = {inside, value, as_elementwise(qi_node_input(node, 0))};
    return qi_node_op(&qi_ops[QI_WHERE], node->dtype, shape, choice);
}

/* Gives the roots of the fields, which are the outputs that do not pass through, with their ports.
 */
static int find_fields(const qi_trace *trace, qi_node *const *outputs, qi_node **roots, int *ports)
{
    int count = 0;
    for (int i = 0; i < trace->output_count; i++) {
        const qi_port *input = &trace->inputs[i];
        const qi_node *output = outputs[i];
        bool is_input = output == input->scalar ||
                        (output->kind == QI_NODE_DATA && qi_buffer_of(output)->recorded_in &&
                         qi_buffer_of(output)->slot == input->slot);
        if (is_input)
            continue;
        if (count == QI_MAX_FIELDS || input->slot < 0 || output->weak || !output->size ||
            !qi_shape_equal(&output->layout.shape,
                            &(count ? outputs[ports[0]] : output)->layout.shape))
            return 0;
        ports[count++] = i;
    }
    for (int i = 0; i < count; i++)
        roots[i] = qi_node_copy(as_elementwise(outputs[ports[i]]));
    return count;
}

/* Notes where each of the plan's buffers comes from, and finds each field's two. */
static bool connect(qi_stencil *stencil, const qi_group *group, const qi_trace *trace,
                    const int *ports, int count, qi_field *fields)
{
    const qi_plan *plan = &group->plan;
    int found = 0;
    for (int slot = 0; slot < plan->buffer_count; slot++) {
        qi_buffer *buffer = (qi_buffer *)plan->buffers[slot];
        stencil->slots[slot] = buffer && buffer->recorded_in ? buffer->slot : -1;
        stencil->constants[slot] = buffer && !buffer->recorded_in ? qi_buffer_retain(buffer) : NULL;
        stencil->ports[slot] = -1;
        for (int i = 0; i < count; i++) {
            if (group->outputs[slot] == group->request.roots[i]) {
                stencil->ports[slot] = ports[i];
                fields[i].output = slot;
                found++;
            } else if (stencil->slots[slot] == trace->inputs[ports[i]].slot) {
                fields[i].input = slot;
                found++;
            }
        }
        if (!buffer && stencil->ports[slot] < 0)
            return false;
    }
    return found == 2 * count;
}

static bool stores_vary(const qi_plan *plan)
{
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->kind == QI_STEP_STORE && plan->steps[step->inputs[0]].axes != qi_outer_axes(plan))
            return false;
    return true;
}

static qi_stencil *from_group(qn_context *ctx, const qi_group *group, const qi_trace *trace,
                              const int *ports, int count)
{
    if (group->need_count || group->overflowed || group->template_node ||
        !stores_vary(&group->plan))
        return NULL;
    qi_stencil *stencil = calloc(1, sizeof *stencil);
    if (!stencil) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    qi_field fields[QI_MAX_FIELDS];
    qi_plan *plan = &stencil->plan;
    *plan = group->plan;
    for (int i = 0; i < plan->scalar_count; i++)
        if (plan->variables[i])
            stencil->variables[stencil->variable_count++] =
                qi_node_retain((qi_node *)plan->variables[i]);
    if (connect(stencil, group, trace, ports, count, fields) &&
        qi_arrange_stencil(plan, fields, count, &ctx->device) && qi_plan_fits(ctx, plan, 0))
        return stencil;
    qi_stencil_destroy(stencil);
    return NULL;
}

qi_stencil *qi_stencil_find(qn_context *ctx, const qi_trace *trace, qi_node *const *outputs)
{
    qi_node *roots[QI_MAX_FIELDS];
    int ports[QI_MAX_FIELDS];
    qi_planner *planner = qi_planner_of(ctx);
    int count = planner && trace->output_count <= trace->input_count
                    ? find_fields(trace, outputs, roots, ports)
                    : 0;
    bool is_whole = count > 0;
    for (int i = 0; i < count; i++)
        is_whole &= roots[i] || qi_fail_memory(ctx);
    qi_stencil *stencil = NULL;
    if (is_whole) {
        qi_costs costs = qi_costs_of(&ctx->device, 0);
        const qi_request request = {QI_TO_STORE, roots, count, .stores_only_roots = true};
        qi_form_group(&planner->group, &request, &costs, &ctx->stamp);
        stencil = from_group(ctx, &planner->group, trace, ports, count);
    }
    for (int i = 0; i < count; i++)
        qi_node_release(roots[i]);
    return stencil;
}

static void bind_plan(qn_context *ctx, const qi_trace *trace, qi_bindings *bound)
{
    qi_stencil *stencil = trace->stencil;
    qi_plan *plan = &stencil->plan;
    for (int slot = 0; slot < plan->buffer_count && !ctx->status; slot++) {
        int place = stencil->ports[slot] < 0 ? stencil->slots[slot]
                                             : trace->outputs[stencil->ports[slot]].slot;
        if (stencil->ports[slot] >= 0)
            bound->buffers[place] =
                qi_buffer_create(ctx, trace->schedule->slots[place].bytes, "a routine");
        plan->buffers[slot] =
            (qi_counted *)(place < 0 ? stencil->constants[slot] : bound->buffers[place]);
    }
    for (int i = 0, variable = 0; i < plan->scalar_count; i++)
        if (plan->variables[i])
            plan->variables[i] = bound->scalars[stencil->variables[variable++]->source - 1];
}

int64_t qi_run_stencil(qn_context *ctx, const qi_trace *trace, qi_bindings *bound, int64_t steps)
{
    qi_plan *plan = &trace->stencil->plan;
    steps = qi_stencil_launch(plan, &ctx->device, steps);
    bind_plan(ctx, trace, bound);
    char note[128];
    qi_print(note, sizeof note,
             "takes %lld steps of a stencil, on tiles of %d x %d with their halos\n",
             (long long)steps, plan->shaping.tile_height, plan->shaping.tile);
    qi_arguments args;
    args.count = 0;
    qi_grid grid = qi_grid_of_groups(plan->groups, plan->shaping.group);
    qi_kernel *kernel = ctx->status ? NULL : qi_plan_kernel(ctx, plan);
    ctx->note = note;
    bool ok = kernel && qi_add_plan_arguments(ctx, plan, steps, &args) &&
              qi_launch(ctx, kernel, &grid, &args);
    ctx->note = NULL;
    return ok ? steps : 0;
}

bool qi_stencil_runs(qn_context *ctx, const qi_trace *trace)
{
    const qi_kernel *kernel = qi_plan_kernel(ctx, &trace->stencil->plan);
    return kernel && kernel->max_group_size >= (size_t)trace->stencil->plan.shaping.group;
}

void qi_stencil_destroy(qi_stencil *stencil)
{
    for (int i = 0; stencil && i < stencil->variable_count; i++)
        qi_node_release(stencil->variables[i]);
    for (int i = 0; stencil && i < stencil->plan.buffer_count; i++)
        qi_buffer_release(stencil->constants[i]);
    free(stencil);
}
