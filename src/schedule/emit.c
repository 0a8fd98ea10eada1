/* Finds or builds the kernel of a plan, and launches it. */
#include "schedule/emit.h"

#include "codegen/arrange.h"
#include "codegen/source.h"
#include "runtime/transfer.h"

#include <stdlib.h>

/* What a reduction's groups pass to each other. */
typedef struct scratch {
    qi_buffer *partials;
    qi_buffer *tickets;
    int64_t phase;
} scratch;

bool qi_arrange_group(qn_context *ctx, qi_group *group, int width, int spare_bytes)
{
    qi_plan *plan = &group->plan;
    if (plan->shaping.wide && !(ctx->device.info.features & QN_HAS_INT64))
        return qi_fail(ctx, QN_ERROR_LIMIT, "%lld elements need 64-bit indices, which %s lacks",
                       (long long)group->largest, ctx->device.info.name);
    for (int i = 0; i < plan->buffer_count; i++)
        plan->buffer_classes[i].unaligned |=
            plan->buffers[i] && ((qi_buffer *)plan->buffers[i])->unaligned;
    if (width)
        qi_arrange_functions(plan, &ctx->device, width);
    else
        qi_arrange(plan, &ctx->device);
    return qi_plan_fits(ctx, plan, spare_bytes);
}

bool qi_plan_fits(const qn_context *ctx, const qi_plan *plan, int spare_bytes)
{
    qi_parameters parameters;
    qi_plan_parameters(plan, ctx->device.address_bits / 8, &parameters);
    return parameters.count <= QI_MAX_PARAMETERS &&
           parameters.bytes + spare_bytes <= ctx->device.tuning.argument_bytes;
}

static qi_kernel *kernel_of(qn_context *ctx, const qi_plan *plan)
{
    qi_hash key = qi_plan_key(plan);
    qi_kernel *kernel = qi_kernel_find(ctx, key);
    if (kernel)
        return kernel;
    qi_text source = {0};
    qi_write_kernel(plan, &source);
    if (!source.failed || qi_fail_memory(ctx))
        kernel = qi_kernel_add(ctx, key, qi_text_string(&source), qi_kernel_name(plan));
    qi_text_free(&source);
    return kernel;
}

qi_kernel *qi_plan_kernel(qn_context *ctx, qi_plan *plan)
{
    qi_kernel *kernel = kernel_of(ctx, plan);
    while (kernel && plan->shaping.form != QI_FORM_STENCIL && plan->shaping.group > 1 &&
           kernel->max_group_size < (size_t)plan->shaping.group) {
        qi_arrange_launch(plan, &ctx->device, (int64_t)kernel->max_group_size);
        kernel = kernel_of(ctx, plan);
    }
    return kernel;
}

static void release_tickets(void *state)
{
    qi_buffer_release(*(qi_buffer **)state);
}

/* Counters that start at 0, and that each kernel leaves at 0. */
static qi_buffer *tickets_of(qn_context *ctx)
{
    static const char KEY = 0;
    qi_buffer **kept = qi_attached(ctx, &KEY, sizeof(qi_buffer *), release_tickets);
    if (!kept || *kept)
        return kept ? *kept : NULL;
    size_t bytes = QI_TICKETS * sizeof(int32_t);
    void *zeros = calloc(1, bytes);
    qi_buffer *buffer =
        zeros || qi_fail_memory(ctx) ? qi_buffer_create_lasting(ctx, bytes, "reductions") : NULL;
    if (buffer && qi_upload(ctx, buffer, 0, zeros, bytes))
        *kept = buffer;
    else
        qi_buffer_release(buffer);
    free(zeros);
    return *kept;
}

static void add_argument(qn_context *ctx, const qi_plan *plan, const qi_parameter *parameter,
                         const scratch *shared, qi_arguments *args)
{
    int number = parameter->number;
    switch (parameter->kind) {
    case QI_PARAMETER_BUFFER:
        (plan->buffer_classes[number].written ? qi_arg_buffer : qi_arg_input)(
            args, (const qi_buffer *)plan->buffers[number]);
        break;
    case QI_PARAMETER_SCALAR:
        if (plan->variables[number])
            qi_arg_node(args, plan->variables[number]);
        else
            qi_arg_scalar(args, plan->scalars[number]);
        break;
    case QI_PARAMETER_INDEX:
        qi_arg_index(args, parameter->value, plan->shaping.wide);
        break;
    case QI_PARAMETER_PHASE:
        qi_arg_index(args, shared->phase, plan->shaping.wide);
        break;
    case QI_PARAMETER_PARTIALS:
        qi_arg_buffer(args, shared->partials);
        break;
    case QI_PARAMETER_TICKETS:
        qi_arg_buffer(args, shared->tickets);
        break;
    case QI_PARAMETER_FAULTS:
        qi_arg_buffer(args, qi_fault_buffer(ctx));
        break;
    case QI_PARAMETER_SCRATCH:
        qi_arg_local(args, (size_t)plan->local_bytes);
        break;
    }
}

static bool add_arguments(qn_context *ctx, const qi_plan *plan, const scratch *shared,
                          qi_arguments *args)
{
    qi_parameters parameters;
    qi_plan_parameters(plan, ctx->device.address_bits / 8, &parameters);
    for (int i = 0; i < parameters.count; i++)
        add_argument(ctx, plan, &parameters.list[i], shared, args);
    return !ctx->status;
}

bool qi_add_plan_arguments(qn_context *ctx, const qi_plan *plan, int64_t phase, qi_arguments *args)
{
    return add_arguments(ctx, plan, &(scratch){.phase = phase}, args);
}

static bool launch(qn_context *ctx, qi_kernel *kernel, const qi_plan *plan, const scratch *shared)
{
    qi_arguments args;
    args.count = 0;
    qi_grid grid = qi_grid_of_groups(shared->phase ? qi_merging_groups(plan) : plan->groups,
                                     plan->shaping.group);
    return add_arguments(ctx, plan, shared, &args) && qi_launch(ctx, kernel, &grid, &args);
}

bool qi_launch_plan(qn_context *ctx, qi_plan *plan)
{
    qi_kernel *kernel = qi_plan_kernel(ctx, plan);
    if (!kernel || plan->splits <= 1)
        return kernel && launch(ctx, kernel, plan, &(scratch){0});
    int64_t bytes = plan->slots * plan->splits * qi_channel_count(plan) * qi_channel_bytes(plan);
    scratch shared = {qi_buffer_create(ctx, (uint64_t)bytes, "reductions"),
                      plan->shaping.ptx ? tickets_of(ctx) : NULL};
    bool ok = launch(ctx, kernel, plan, &shared);
    const char *note = ctx->note;
    ctx->note = note ? "merges the partial results of the launch before\n" : NULL;
    shared.phase = 1;
    ok = ok && (plan->shaping.ptx || launch(ctx, kernel, plan, &shared));
    ctx->note = note;
    qi_buffer_release(shared.partials);
    return ok;
}
