/* Shared virtual memory. */
#include "driver/svm.h"

#include "user_kernels/objects.h"

#include <quern/buffer.h>
#include <stdlib.h>

static uint32_t support_of(const qn_context *ctx)
{
    uint64_t bits = ctx->device.version >= 200 ? qi_cl_svm_support(ctx->device.id) : 0;
    bool fine = bits & QI_CL_SVM_FINE;
    return (bits & QI_CL_SVM_COARSE ? QN_SVM_COARSE : 0) | (fine ? QN_SVM_FINE : 0) |
           (fine && (bits & QI_CL_SVM_ATOMICS) ? QN_SVM_ATOMICS : 0);
}

uint32_t qn_svm_support(qn_context *ctx)
{
    return qi_enter(ctx, __func__) ? support_of(ctx) : 0;
}

static bool check_request(qn_context *ctx, size_t bytes, uint32_t flags)
{
    const qn_device_info *device = &ctx->device.info;
    uint32_t missing = (flags | QN_SVM_COARSE) & ~support_of(ctx);
    if (flags > (QN_SVM_COARSE | QN_SVM_FINE | QN_SVM_ATOMICS))
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "unknown flags 0x%x", flags);
    if (missing)
        return qi_fail(ctx, QN_ERROR_UNSUPPORTED, "%s has no %s", device->name,
                       missing & QN_SVM_COARSE ? "shared virtual memory; use a buffer"
                       : missing & QN_SVM_FINE ? "fine shared virtual memory; map the coarse kind"
                                               : "atomics on shared virtual memory");
    return (bytes && bytes <= device->max_buffer_bytes) ||
           qi_fail(ctx, bytes ? QN_ERROR_MEMORY : QN_ERROR_ARGUMENT,
                   "%zu bytes were asked for, and %s allocates from 1 to %llu", bytes, device->name,
                   (unsigned long long)device->max_buffer_bytes);
}

qn_svm qn_svm_create(qn_context *ctx, size_t bytes, uint32_t flags)
{
    if (!qi_enter(ctx, __func__) || !check_request(ctx, bytes, flags))
        return (qn_svm){ctx};
    bool fine = flags & (QN_SVM_FINE | QN_SVM_ATOMICS);
    qi_svm *self = malloc(sizeof *self);
    void *pointer = NULL;
    for (int attempt = 0; self && !pointer && attempt < 2; attempt++) {
        if (attempt)
            qi_pool_trim(ctx, 0);
        pointer = qi_cl_svm_allocate(ctx->family->context, bytes, fine, flags & QN_SVM_ATOMICS);
    }
    if (!pointer) {
        free(self);
        qi_raise(ctx, QN_ERROR_MEMORY, "there is no room for %zu bytes of shared virtual memory",
                 bytes);
        return (qn_svm){ctx};
    }
    *self = (qi_svm){pointer, bytes, fine};
    qi_handle handle = qi_handle_create(ctx, &qi_svm_kind, self);
    return QI_PUBLIC(qn_svm, handle);
}

void *qn_svm_address(qn_svm memory)
{
    const qi_svm *self = qi_handle_enter(__func__, QI_HANDLE(memory), &qi_svm_kind);
    return self ? self->pointer : NULL;
}

void *qn_svm_map(qn_svm memory, uint32_t flags)
{
    qn_context *ctx = memory.context;
    qi_svm *self = qi_handle_enter(__func__, QI_HANDLE(memory), &qi_svm_kind);
    if (!self || !qi_check_map_flags(ctx, flags) ||
        (self->is_mapped && !qi_fail(ctx, QN_ERROR_HANDLE, "the memory is mapped already")) ||
        !qi_check_memory(ctx, qi_cl_svm_map(ctx->queue, self->pointer, self->bytes, flags),
                         "mapping shared virtual memory"))
        return NULL;
    self->is_mapped = true;
    return self->pointer;
}

qn_status qn_svm_unmap(qn_svm memory)
{
    qn_context *ctx = memory.context;
    qi_handle_enter(__func__, QI_HANDLE(memory), &qi_svm_kind);
    qi_svm *self = qi_handle_peek(QI_HANDLE(memory), &qi_svm_kind);
    if (self && qi_is_own_process(ctx) &&
        (self->is_mapped || qi_fail(ctx, QN_ERROR_ARGUMENT, "the memory is not mapped"))) {
        qi_check_cl(ctx, qi_cl_svm_unmap(ctx->queue, self->pointer),
                    "unmapping shared virtual memory");
        self->is_mapped = false;
    }
    return qi_status(ctx);
}

qn_svm qn_svm_keep(qn_svm memory)
{
    qi_handle_keep(__func__, QI_HANDLE(memory), &qi_svm_kind);
    return memory;
}

void qn_svm_free(qn_svm memory)
{
    qi_handle_free(__func__, QI_HANDLE(memory), &qi_svm_kind);
}
