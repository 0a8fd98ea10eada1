/* Complex transforms by VkFFT.
 *
 * Real ones are built on these, because release 1.2.26 refuses its own at some lengths with a large
 * prime factor, such as 4099. */
#include "topics/fft/plans.h"

#ifdef QI_HAS_VKFFT
#include "topics/fft/vkfft_calls.h"

/* The application points into this struct. */
typedef struct vkfft_plan {
    qi_counted counted;
    bool usable;
    VkFFTApplication application;
    vkfft_owner owner;
    cl_context context;
    cl_command_queue queue;
    cl_device_id device;
    uint64_t bytes;
    vkfft_object input, output;
    cl_mem input_handle, output_handle;
    vkfft_object *scratch; /* the application's, if it needs any; filled only during a transform */
} vkfft_plan;

static void destroy_plan(qi_counted *self)
{
    vkfft_plan *plan = (vkfft_plan *)self;
    vkfft_release_all(&plan->owner);
    free(plan);
}

static VkFFTConfiguration configure(qn_context *ctx, const qi_transform *transform,
                                    vkfft_plan *plan)
{
    plan->context = (cl_context)&plan->owner;
    plan->queue = (cl_command_queue)&plan->owner;
    plan->device = (cl_device_id)&ctx->device;
    plan->bytes = (uint64_t)qi_transform_size(transform) * qi_types[transform->dtype].size;
    plan->input_handle = (cl_mem)&plan->input;
    plan->output_handle = (cl_mem)&plan->output;
    bool strided = transform->inner > 1;
    VkFFTConfiguration configuration = {
        .FFTdim = 1 + strided,
        .size = {(uint64_t)transform->inner, 1, 1},
        .omitDimension = {strided},
        .numberBatches = (uint64_t)transform->outer,
        .context = &plan->context,
        .device = &plan->device,
        .isInputFormatted = 1,
        .inputBuffer = &plan->input_handle,
        .inputBufferSize = &plan->bytes,
        .buffer = &plan->output_handle,
        .bufferSize = &plan->bytes,
        .doublePrecision = transform->dtype == QN_C128,
        .makeForwardPlanOnly = !transform->inverse,
        .makeInversePlanOnly = transform->inverse,
        .normalize = transform->divides,
        /* Otherwise it calls native_sin, whose accuracy OpenCL leaves open. */
        .useLUT = 1,
    };
    configuration.size[strided] = (uint64_t)transform->length;
    return configuration;
}

static VkFFTResult initialize(qn_context *ctx, const qi_transform *transform, vkfft_plan *plan)
{
    if (setjmp(plan->owner.heap.exhausted))
        return VKFFT_ERROR_MALLOC_FAILED;
    return initializeVkFFT(&plan->application, configure(ctx, transform, plan));
}

static bool start(qn_context *ctx, const qi_transform *transform, vkfft_plan *plan)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return qi_fail_memory(ctx);
    locale_t before = uselocale(plain);
    vkfft_planning = &plan->owner.heap;
    VkFFTResult result = initialize(ctx, transform, plan);
    vkfft_planning = NULL;
    uselocale(before);
    freelocale(plain);
    if (result != VKFFT_SUCCESS) {
        vkfft_release_all(&plan->owner);
        return result == VKFFT_ERROR_MALLOC_FAILED && qi_fail_memory(ctx);
    }
    if (plan->application.configuration.allocateTempBuffer) {
        plan->scratch = (vkfft_object *)plan->application.configuration.tempBuffer[0];
        vkfft_release(plan->scratch);
    }
    return true;
}

static qi_buffer *run(qn_context *ctx, const qi_transform *transform, vkfft_plan *plan,
                      qi_buffer *input)
{
    qi_buffer *output = qi_buffer_for(ctx, transform->dtype, qi_transform_size(transform));
    qi_buffer *scratch = output && plan->scratch
                             ? qi_buffer_create(ctx, plan->scratch->bytes, ctx->place.operation)
                             : NULL;
    plan->input.buffer = input;
    plan->output.buffer = output;
    if (plan->scratch)
        plan->scratch->buffer = scratch;
    VkFFTLaunchParams launch = {.commandQueue = &plan->queue};
    if (ctx->status || VkFFTAppend(&plan->application, transform->inverse ? 1 : -1, &launch)) {
        qi_buffer_release(output);
        output = NULL;
    }
    if (plan->scratch)
        plan->scratch->buffer = NULL;
    qi_buffer_release(scratch);
    return output;
}

/* Makes the plan, runs it and keeps it. If the device's compiler or its limits refuse VkFFT's
 * kernels, that is no error for the caller, and the plan is kept as unusable. After a lack of
 * memory it is not kept, and Quern's own kernel reports that lack if it meets one too. */
static qi_buffer *run_first(qn_context *ctx, const qi_transform *transform, vkfft_plan *plan,
                            qi_buffer *input)
{
    plan->counted = (qi_counted){1, destroy_plan};
    plan->owner.ctx = ctx;
    qn_error_callback observer = ctx->observer;
    ctx->observer = NULL;
    qi_buffer *output = start(ctx, transform, plan) ? run(ctx, transform, plan, input) : NULL;
    ctx->observer = observer;
    bool lacked_memory = ctx->status == QN_ERROR_MEMORY;
    qn_error_clear(ctx);
    plan->usable = output != NULL;

    size_t held = 0;
    for (const vkfft_object *object = plan->owner.objects; object; object = object->next)
        held += object->buffer ? object->buffer->bytes : 0;
    if (lacked_memory || qi_fft_keep(ctx, QI_PLAN_VKFFT, transform, &plan->counted, held))
        return output;
    qi_buffer_release(output);
    return NULL;
}

static bool can_run(const qi_device *device, const qi_transform *transform, const qi_buffer *input)
{
    /* It counts elements in 32 bits, those of a padded length too, and never finishes planning for
     * small groups. */
    return transform->length > 1 && qi_transform_size(transform) <= INT32_MAX / 4 &&
           !input->unaligned && device->info.max_group_size >= 256 &&
           device->info.local_memory_bytes >= 16 << 10;
}

qi_buffer *qi_transform_vkfft(qn_context *ctx, const qi_transform *transform, qi_buffer *input)
{
    if (ctx->status || !can_run(&ctx->device, transform, input))
        return NULL;
    qi_buffer *output = NULL;
    vkfft_plan *plan = (vkfft_plan *)qi_fft_find(ctx, QI_PLAN_VKFFT, transform);
    if (plan) {
        output = plan->usable ? run(ctx, transform, plan, input) : NULL;
    } else if (!ctx->status) {
        plan = calloc(1, sizeof *plan);
        output = plan || qi_fail_memory(ctx) ? run_first(ctx, transform, plan, input) : NULL;
    }
    qi_counted_release((qi_counted *)plan);
    return output;
}

#else

qi_buffer *qi_transform_vkfft(qn_context *ctx, const qi_transform *transform, qi_buffer *input)
{
    (void)ctx, (void)transform, (void)input;
    return NULL;
}

#endif
