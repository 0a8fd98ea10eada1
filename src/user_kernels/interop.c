/* OpenCL's own handles, both ways. */
#include "user_kernels/interop.h"

#include "array/storage.h"
#include "runtime/event.h"
#include "user_kernels/kernel.h"

qn_context *qn_open_cl_queue(cl_command_queue queue, const qn_context_options *options)
{
    return qi_open_adopted(__func__, queue, NULL, NULL, options);
}

qn_context *qn_open_cl_context(cl_context context, cl_device_id device,
                               const qn_context_options *options)
{
    return qi_open_adopted(__func__, NULL, context, device, options);
}

qi_buffer *qi_adopt_memory(qn_context *ctx, cl_mem memory)
{
    qi_cl_context owner = NULL;
    size_t bytes = 0;
    bool unaligned = false;
    if (!(memory || qi_fail(ctx, QN_ERROR_ARGUMENT, "the OpenCL buffer is NULL")) ||
        !qi_check_cl(ctx, qi_cl_buffer_read(memory, &owner, &bytes, &unaligned),
                     "asking about the buffer") ||
        !(owner == ctx->family->context ||
          qi_fail(ctx, QN_ERROR_HANDLE,
                  "the buffer belongs to another OpenCL context; adopt that with "
                  "qn_open_cl_context")) ||
        !qi_check_cl(ctx, qi_cl_keep_order(ctx->queue), "ordering the queue") ||
        !qi_check_cl(ctx, qi_cl_memory_retain(memory), "adopting the buffer"))
        return NULL;
    qi_buffer *buffer = qi_buffer_adopt(ctx, memory, bytes, ctx->place.operation);
    if (buffer) {
        buffer->pinned = true;
        buffer->unaligned = unaligned;
    }
    return buffer;
}

qn_array qn_array_from_cl(qn_context *ctx, cl_mem memory, qn_dtype dtype, qn_shape shape)
{
    if (!qi_enter(ctx, __func__) || !qi_check_dtype(ctx, dtype) ||
        !qi_check_new(ctx, &dtype, &shape))
        return qi_no_array(ctx);
    qi_buffer *buffer = qi_adopt_memory(ctx, memory);
    uint64_t needed = (uint64_t)qi_shape_size(&shape) * qi_types[dtype].size;
    if (buffer && needed > buffer->bytes)
        qi_raise(ctx, QN_ERROR_SHAPE, "shape %s of %s takes %llu bytes, and the buffer has %zu",
                 qi_shape_show(&shape).text, qi_types[dtype].name, (unsigned long long)needed,
                 buffer->bytes);
    return qi_wrap_buffer(ctx, dtype, &shape, buffer);
}

qn_buffer qn_buffer_from_cl(qn_context *ctx, cl_mem memory)
{
    qi_buffer *buffer = qi_enter(ctx, __func__) ? qi_adopt_memory(ctx, memory) : NULL;
    return buffer ? qi_raw_buffer_create(ctx, buffer, buffer->bytes, NULL) : (qn_buffer){ctx};
}

qn_event qn_event_from_cl(qn_context *ctx, cl_event event)
{
    return qi_enter(ctx, __func__) &&
                   (event || qi_fail(ctx, QN_ERROR_ARGUMENT, "the OpenCL event is NULL")) &&
                   qi_check_cl(ctx, qi_cl_event_retain(event), "adopting the event")
               ? qi_event_of(ctx, event)
               : (qn_event){ctx};
}

cl_context qn_cl_context(qn_context *ctx)
{
    return qi_enter(ctx, __func__) ? ctx->family->context : NULL;
}

cl_device_id qn_cl_device(qn_context *ctx)
{
    return qi_enter(ctx, __func__) ? ctx->device.id : NULL;
}

cl_command_queue qn_cl_queue(qn_context *ctx)
{
    if (!qi_enter(ctx, __func__))
        return NULL;
    ctx->queue_is_shared = true;
    return ctx->queue;
}

/* The pool never hands a pinned buffer to anyone else. */
static cl_mem export(qi_buffer *buffer)
{
    buffer->pinned = true;
    return buffer->memory;
}

cl_mem qn_array_cl(qn_array a)
{
    const qi_array *array = qi_array_enter(__func__, a);
    if (!array)
        return NULL;
    if (array->part != QI_PART_WHOLE || array->layout.offset ||
        !qi_layout_is_dense(&array->layout)) {
        qi_raise(a.context, QN_ERROR_ARGUMENT,
                 "the view has gaps or an offset, or is not in row order; take a copy of it");
        return NULL;
    }
    qi_layout layout;
    qi_buffer *buffer = qi_writable(a.context, array, false, &layout);
    if (!buffer)
        return NULL;
    array->storage->pinned = true;
    return export(buffer);
}

cl_mem qn_buffer_cl(qn_buffer buffer)
{
    const qi_raw_buffer *self = qi_handle_enter(__func__, QI_HANDLE(buffer), &qi_raw_buffer_kind);
    return self ? export(self->buffer) : NULL;
}

cl_mem qn_image_cl(qn_image image)
{
    const qi_image *self = qi_handle_enter(__func__, QI_HANDLE(image), &qi_image_kind);
    return self ? self->buffer->memory : NULL;
}

cl_sampler qn_sampler_cl(qn_sampler sampler)
{
    return qi_handle_enter(__func__, QI_HANDLE(sampler), &qi_sampler_kind);
}

cl_program qn_program_cl(qn_program program)
{
    const qi_program *self = qi_handle_enter(__func__, QI_HANDLE(program), &qi_program_kind);
    return self ? self->handle : NULL;
}

cl_kernel qn_kernel_cl(qn_kernel kernel)
{
    const qi_user_kernel *self = qi_handle_enter(__func__, QI_HANDLE(kernel), &qi_user_kernel_kind);
    if (!self)
        return NULL;
    self->kernel->is_shared = true;
    return self->kernel->handle;
}

cl_event qn_event_cl(qn_event event)
{
    const qi_event *self = qi_handle_enter(__func__, QI_HANDLE(event), &qi_event_kind);
    if (self && !self->done)
        qi_raise(event.context, QN_ERROR_ARGUMENT, "the event is open; call qn_event_end");
    return self ? self->done : NULL;
}
