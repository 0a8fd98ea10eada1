/* Finds or builds the kernel of an arranged plan, and launches it. */
#include "array/fused.h"

#include "array/array.h"
#include "codegen/arrange.h"
#include "codegen/source.h"
#include "runtime/transfer.h"

#include <stdlib.h>
#include <string.h>

/* What a reduction's groups pass to each other. */
typedef struct scratch {
    qi_buffer *partials[2 * QI_MAX_FOLDS];
    qi_buffer *tickets;
    bool merging;
} scratch;

bool qi_fused_fits(const qn_context *ctx, const qi_plan *plan, int spare_bytes)
{
    qi_parameters parameters;
    qi_plan_parameters(plan, ctx->device.address_bits / 8, &parameters);
    return parameters.count <= QI_MAX_PARAMETERS &&
           parameters.bytes + spare_bytes <= ctx->device.tuning.argument_bytes;
}

qi_recent *qi_fused_prepare(qn_context *ctx, qi_plan *plan)
{
    qi_recent *recent = qi_recent_for(ctx, plan);
    if (!recent)
        return NULL;
    recent->known = recent->known && qi_kernel_find(ctx, recent->key);
    if (recent->known) {
        memcpy(plan, recent->head, sizeof recent->head);
        return recent;
    }
    qi_arrange(plan, &ctx->device);
    return qi_fused_fits(ctx, plan, 0) ? recent : NULL;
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
        zeros || qi_fail_memory(ctx) ? qi_buffer_create(ctx, bytes, "reductions") : NULL;
    if (buffer && qi_upload(ctx, buffer, 0, zeros, bytes))
        *kept = buffer;
    else
        qi_buffer_release(buffer);
    free(zeros);
    return *kept;
}

static bool gather_arguments(qn_context *ctx, const qi_plan *plan, const qi_parameters *parameters,
                             const scratch *shared, qi_arguments *args)
{
    args->count = 0;
    for (int i = 0; i < parameters->count; i++) {
        const qi_parameter *parameter = &parameters->list[i];
        switch (parameter->kind) {
        case QI_PARAMETER_BUFFER:
            qi_arg_buffer(args, (const qi_buffer *)plan->buffers[parameter->number]);
            break;
        case QI_PARAMETER_SCALAR:
            qi_arg_scalar(args, plan->scalars[parameter->number]);
            break;
        case QI_PARAMETER_INDEX:
            qi_arg_index(args, parameter->value, plan->shaping.wide);
            break;
        case QI_PARAMETER_MERGING:
            qi_arg_index(args, shared->merging, plan->shaping.wide);
            break;
        case QI_PARAMETER_PARTIALS:
            qi_arg_buffer(args, shared->partials[parameter->number]);
            break;
        case QI_PARAMETER_TICKETS:
            qi_arg_buffer(args, shared->tickets);
            break;
        case QI_PARAMETER_FAULTS:
            qi_arg_buffer(args, qi_fault_buffer(ctx));
            break;
        }
    }
    return !ctx->status;
}

bool qi_fused_arguments(qn_context *ctx, const qi_plan *plan, qi_arguments *args)
{
    qi_parameters parameters;
    qi_plan_parameters(plan, ctx->device.address_bits / 8, &parameters);
    return gather_arguments(ctx, plan, &parameters, &(scratch){0}, args);
}

static bool launch(qn_context *ctx, qi_kernel *kernel, const qi_plan *plan,
                   const qi_parameters *parameters, const scratch *shared)
{
    qi_arguments args;
    qi_grid grid = qi_grid_of_groups(shared->merging ? qi_merging_groups(plan) : plan->groups,
                                     plan->shaping.group);
    return gather_arguments(ctx, plan, parameters, shared, &args) &&
           qi_launch(ctx, kernel, &grid, &args);
}

static bool launch_split(qn_context *ctx, qi_kernel *kernel, const qi_plan *plan,
                         const qi_parameters *parameters)
{
    scratch shared = {.tickets = plan->shaping.tickets ? tickets_of(ctx) : NULL};
    qn_dtype dtypes[2 * QI_MAX_FOLDS];
    int channels = qi_plan_channels(plan, dtypes);
    for (int i = 0; i < channels && !ctx->status; i++)
        shared.partials[i] =
            qi_buffer_for(ctx, dtypes[i], plan->slots * plan->splits * qi_channel_width(plan));
    bool ok = launch(ctx, kernel, plan, parameters, &shared);
    shared.merging = true;
    ok = ok && (plan->shaping.tickets || launch(ctx, kernel, plan, parameters, &shared));
    for (int i = 0; i < channels; i++)
        qi_buffer_release(shared.partials[i]);
    return ok;
}

/* Finds or builds the kernel, with a smaller group if it takes no larger, and notes the outcome. */
static qi_kernel *learn(qn_context *ctx, qi_plan *plan, qi_recent *recent)
{
    qi_kernel *kernel = kernel_of(ctx, plan);
    while (kernel && plan->shaping.group > 1 &&
           kernel->max_group_size < (size_t)plan->shaping.group) {
        qi_arrange_launch(plan, &ctx->device, (int64_t)kernel->max_group_size);
        kernel = kernel_of(ctx, plan);
    }
    if (kernel) {
        recent->known = true;
        recent->key = kernel->key;
        memcpy(recent->head, plan, sizeof recent->head);
        qi_plan_parameters(plan, ctx->device.address_bits / 8, &recent->parameters);
    }
    return kernel;
}

bool qi_fused_launch(qn_context *ctx, qi_plan *plan, qi_recent *prepared)
{
    qi_kernel *kernel =
        prepared->known ? qi_kernel_find(ctx, prepared->key) : learn(ctx, plan, prepared);
    if (!kernel)
        return false;
    return plan->splits > 1 ? launch_split(ctx, kernel, plan, &prepared->parameters)
                            : launch(ctx, kernel, plan, &prepared->parameters, &(scratch){0});
}
