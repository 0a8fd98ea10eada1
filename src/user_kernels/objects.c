/* How the objects that kernels take are released. */
#include "user_kernels/objects.h"

#include "driver/images.h"
#include "driver/svm.h"

#include <stdlib.h>

static void release_struct(qn_context *ctx, void *object)
{
    (void)ctx;
    qi_counted_release(object);
}

static void destroy_buffer(qn_context *ctx, void *object)
{
    qi_raw_buffer *self = object;
    if (self->mapped)
        (void)qi_cl_unmap(ctx->queue, self->buffer->memory, self->mapped);
    qi_buffer_release(self->buffer);
    qi_counted_release((qi_counted *)self->element);
    free(self);
}

static void destroy_image(qn_context *ctx, void *object)
{
    (void)ctx;
    qi_buffer_release(((qi_image *)object)->buffer);
    free(object);
}

static void destroy_sampler(qn_context *ctx, void *sampler)
{
    (void)ctx;
    qi_cl_sampler_release(sampler);
}

static void destroy_svm(qn_context *ctx, void *object)
{
    qi_svm *self = object;
    if (self->is_mapped)
        (void)qi_cl_svm_unmap(ctx->queue, self->pointer);
    (void)qi_cl_finish(ctx->queue);
    qi_cl_svm_free(ctx->family->context, self->pointer);
    free(self);
}

const qi_handle_kind qi_struct_kind = {"struct", release_struct};
const qi_handle_kind qi_raw_buffer_kind = {"buffer", destroy_buffer};
const qi_handle_kind qi_image_kind = {"image", destroy_image};
const qi_handle_kind qi_sampler_kind = {"sampler", destroy_sampler};
const qi_handle_kind qi_svm_kind = {"shared virtual memory", destroy_svm};

bool qi_svm_expose(qn_context *ctx, qi_kernel *kernel)
{
    qi_text pointers = {0};
    for (size_t i = 0; i < ctx->handles.slot_count; i++) {
        const qi_slot *slot = &ctx->handles.slots[i];
        if (slot->kind == &qi_svm_kind)
            qi_text_append(&pointers, (const char *)&((qi_svm *)slot->object)->pointer,
                           sizeof(void *));
    }
    bool ok = (!pointers.failed || qi_fail_memory(ctx)) &&
              qi_check_cl(ctx,
                          qi_cl_svm_set_reachable(kernel->handle, (void *const *)pointers.data,
                                                  pointers.length / sizeof(void *)),
                          "naming shared virtual memory");
    qi_text_free(&pointers);
    return ok;
}
