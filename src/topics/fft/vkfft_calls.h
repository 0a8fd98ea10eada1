/* Stands in for the OpenCL calls that VkFFT makes, so that its kernels go through Quern's program
 * cache, pool and launch path. Include it in place of vkFFT.h.
 *
 * VkFFT only passes its handles around. So its context and queue are really a vkfft_owner, and the
 * rest are vkfft_objects. Failures are raised on the qn_context. */
#ifndef QI_FFT_VKFFT_CALLS_H
#define QI_FFT_VKFFT_CALLS_H

#include "runtime/launch.h"
#include "runtime/transfer.h"
#include "topics/fft/vkfft_memory.h"

#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <memory.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A buffer, a program or a kernel. A buffer is looked up at each launch, so it may be swapped. */
typedef struct vkfft_object {
    struct vkfft_owner *owner;
    qi_buffer *buffer;
    size_t bytes;
    qi_program *program;
    qi_kernel *kernel;
    struct vkfft_object *next;
} vkfft_object;

/* It lists every object, because VkFFT forgets some when a plan fails half way. */
typedef struct vkfft_owner {
    qn_context *ctx;
    vkfft_object *objects;
    vkfft_heap heap;
    qi_arguments args; /* VkFFT sets them all before each launch, in order */
} vkfft_owner;

static inline cl_int vkfft_code(const vkfft_owner *owner)
{
    return owner->ctx->status ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

static inline cl_int vkfft_release(void *handle)
{
    vkfft_object *object = handle;
    if (object) {
        qi_buffer_release(object->buffer);
        qi_kernel_destroy(object->owner->ctx, object->kernel);
        qi_program_release(object->owner->ctx, object->program);
        *object = (vkfft_object){object->owner, .bytes = object->bytes, .next = object->next};
    }
    return CL_SUCCESS;
}

static inline void vkfft_release_all(vkfft_owner *owner)
{
    while (owner->objects) {
        vkfft_object *object = owner->objects;
        owner->objects = object->next;
        vkfft_release(object);
        free(object);
    }
    vkfft_free_all(&owner->heap);
}

/* Takes over what `made` holds. */
static inline void *vkfft_adopt(vkfft_object made, cl_int *code)
{
    vkfft_owner *owner = made.owner;
    vkfft_object *object = owner->ctx->status ? NULL : malloc(sizeof *object);
    if (object) {
        made.next = owner->objects;
        *object = made;
        owner->objects = object;
    } else {
        qi_raise(owner->ctx, QN_ERROR_MEMORY, "out of host memory");
        vkfft_release(&made);
    }
    *code = vkfft_code(owner);
    return object;
}

static inline cl_int vkfft_write(void *handle, size_t bytes, const void *data)
{
    const vkfft_object *to = handle;
    qi_upload(to->owner->ctx, to->buffer, 0, data, bytes);
    return vkfft_code(to->owner);
}

static inline cl_mem vkfft_create_buffer(void *context, size_t bytes, const void *data,
                                         cl_int *code)
{
    vkfft_owner *owner = context;
    vkfft_object made = {owner, qi_buffer_create(owner->ctx, bytes, "FFT plans"), bytes};
    if (made.buffer && data)
        vkfft_write(&made, bytes, data);
    return vkfft_adopt(made, code);
}

static inline cl_program vkfft_build(void *context, const char *source, cl_int *code)
{
    vkfft_owner *owner = context;
    const qi_recipe recipe = {.source = source, .options = "-w", .title = "VkFFT's kernel"};
    return vkfft_adopt((vkfft_object){owner, .program = qi_program_get(owner->ctx, &recipe)}, code);
}

static inline cl_kernel vkfft_create_kernel(void *handle, const char *name, cl_int *code)
{
    const vkfft_object *from = handle;
    qi_kernel *kernel = qi_kernel_create(from->owner->ctx, from->program, name);
    return vkfft_adopt((vkfft_object){from->owner, .kernel = kernel}, code);
}

static inline cl_int vkfft_set_argument(void *handle, cl_uint index, size_t bytes,
                                        const void *value, bool is_buffer)
{
    qi_arguments *args = &((vkfft_object *)handle)->owner->args;
    args->count = (int)index;
    if (is_buffer)
        qi_arg_buffer(args, ((const vkfft_object *)*(const cl_mem *)value)->buffer);
    else
        qi_arg_value(args, value, bytes);
    return CL_SUCCESS;
}

static inline cl_int vkfft_launch(void *handle, const size_t *items, const size_t *group)
{
    const vkfft_object *object = handle;
    const qi_grid grid = {3, {items[0], items[1], items[2]}, {group[0], group[1], group[2]}};
    qi_launch(object->owner->ctx, object->kernel, &grid, &object->owner->args);
    return vkfft_code(object->owner);
}

/* The PCI numbers of the makers whose GPUs VkFFT has settings for. */
static inline cl_uint vkfft_vendor(const qi_device *device)
{
    const char *vendor = device->info.kind == QN_DEVICE_GPU ? device->info.vendor : "";
    if (qi_contains_folded(vendor, "NVIDIA"))
        return 0x10de;
    if (qi_contains_folded(vendor, "Intel"))
        return 0x8086;
    return qi_contains_folded(vendor, "AMD") || qi_contains_folded(vendor, "Advanced Micro")
               ? 0x1002
               : 0;
}

/* VkFFT's device is the qi_device. */
static inline cl_int vkfft_ask(cl_device_id handle, cl_device_info question, size_t bytes,
                               void *answer)
{
    const qi_device *device = (const qi_device *)handle;
    const cl_uint rank = 3, vendor = vkfft_vendor(device);
    const size_t group_size = (size_t)device->info.max_group_size;
    const cl_ulong local_bytes = device->info.local_memory_bytes;
    const void *fact = question == CL_DEVICE_VENDOR_ID                  ? (const void *)&vendor
                       : question == CL_DEVICE_MAX_WORK_GROUP_SIZE      ? (const void *)&group_size
                       : question == CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS ? (const void *)&rank
                       : question == CL_DEVICE_MAX_WORK_ITEM_SIZES
                           ? (const void *)device->max_item_sizes
                       : question == CL_DEVICE_LOCAL_MEM_SIZE ? (const void *)&local_bytes
                                                              : NULL;
    if (fact)
        memcpy(answer, fact, bytes);
    return fact ? CL_SUCCESS : CL_INVALID_VALUE;
}

#define clBuildProgram(...) CL_SUCCESS
#define clCreateBuffer(context, flags, bytes, data, code) \
    vkfft_create_buffer(context, bytes, data, code)
#define clCreateCommandQueue(context, device, properties, code) \
    (*(code) = CL_SUCCESS, (cl_command_queue)(context))
#define clCreateKernel vkfft_create_kernel
#define clCreateProgramWithSource(context, count, sources, lengths, code) \
    vkfft_build(context, *(sources), code)
#define clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, ...) \
    vkfft_launch(kernel, items, group)
#define clEnqueueWriteBuffer(queue, to, blocking, offset, bytes, data, ...) \
    vkfft_write(to, bytes, data)
#define clFinish(queue) CL_SUCCESS /* all its work is in one queue, in order */
#define clGetDeviceInfo(device, question, bytes, answer, used) \
    vkfft_ask(device, question, bytes, answer)
#define clReleaseCommandQueue(queue) CL_SUCCESS
#define clReleaseKernel vkfft_release
#define clReleaseMemObject vkfft_release
#define clReleaseProgram vkfft_release
/* It passes buffers as `void *`, and constants by their type. */
#define clSetKernelArg(kernel, index, bytes, value) \
    vkfft_set_argument(kernel, index, bytes, value, _Generic(value, void * : true, default : false))

/* These serve saved binaries and build logs, which Quern's own cache and errors replace. */
#define clCreateProgramWithBinary(context, count, device, bytes, binary, status, code) \
    (*(code) = CL_INVALID_OPERATION, (cl_program)NULL)
#define clGetProgramBuildInfo(...) (void)0
#define clGetProgramInfo(...) CL_INVALID_OPERATION

/* It would change the locale of every thread. vkfft.c changes that of the calling one. */
#define setlocale(category, locale) NULL

/* The system's headers that it includes are all above, out of reach of these. */
#define calloc(count, size) vkfft_allocate(count, size)
#define free(block) vkfft_free(block)
#define malloc(bytes) vkfft_allocate(bytes, 1)

#define VKFFT_BACKEND 3
#include <vkFFT.h>

#undef calloc
#undef free
#undef malloc

#endif
