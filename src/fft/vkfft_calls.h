/* Stands in for the OpenCL calls that VkFFT makes, so that its kernels go through Quern's program
 * cache, pool and launch path. Include it in place of vkFFT.h.
 *
 * VkFFT only passes its handles around. So a context and a queue are really the qn_context, a
 * program is a qi_program, and buffers and kernels are the structs below. Failures are raised on
 * the context. */
#ifndef QI_FFT_VKFFT_CALLS_H
#define QI_FFT_VKFFT_CALLS_H

#include "runtime/launch.h"
#include "runtime/transfer.h"

#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The buffer is looked up at each launch, so it may be swapped between launches. */
typedef struct vkfft_memory {
    qi_buffer *buffer;
    size_t bytes;
} vkfft_memory;

typedef struct vkfft_program {
    qn_context *ctx;
    qi_program *program;
} vkfft_program;

typedef struct vkfft_kernel {
    qn_context *ctx;
    qi_kernel *kernel;
    qi_arguments args;
} vkfft_kernel;

static inline cl_int vkfft_code(bool ok)
{
    return ok ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
}

static inline void *vkfft_allocate(qn_context *ctx, size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    return memory;
}

static inline cl_int vkfft_release_memory(cl_mem handle)
{
    vkfft_memory *memory = (vkfft_memory *)handle;
    if (memory)
        qi_buffer_release(memory->buffer);
    free(memory);
    return CL_SUCCESS;
}

static inline cl_int vkfft_write(void *ctx, cl_mem to, size_t bytes, const void *data)
{
    return vkfft_code(qi_upload(ctx, ((vkfft_memory *)to)->buffer, 0, data, bytes));
}

static inline cl_mem vkfft_create_memory(void *ctx, size_t bytes, const void *data, cl_int *code)
{
    vkfft_memory *memory = vkfft_allocate(ctx, sizeof *memory);
    if (memory)
        *memory = (vkfft_memory){qi_buffer_create(ctx, bytes, "FFT plans"), bytes};
    *code = vkfft_code(memory && memory->buffer &&
                       (!data || vkfft_write(ctx, (cl_mem)memory, bytes, data) == CL_SUCCESS));
    if (*code == CL_SUCCESS)
        return (cl_mem)memory;
    vkfft_release_memory((cl_mem)memory);
    return NULL;
}

static inline cl_program vkfft_build(void *ctx, const char *source, cl_int *code)
{
    const qi_recipe recipe = {.source = source, .options = "-w", .title = "VkFFT's kernel"};
    vkfft_program *program = vkfft_allocate(ctx, sizeof *program);
    if (program)
        *program = (vkfft_program){ctx, qi_program_get(ctx, &recipe)};
    *code = vkfft_code(program && program->program);
    if (*code == CL_SUCCESS)
        return (cl_program)program;
    free(program);
    return NULL;
}

static inline cl_int vkfft_release_program(cl_program handle)
{
    vkfft_program *program = (vkfft_program *)handle;
    qi_program_release(program->ctx, program->program);
    free(program);
    return CL_SUCCESS;
}

static inline cl_kernel vkfft_create_kernel(cl_program handle, const char *name, cl_int *code)
{
    const vkfft_program *program = (vkfft_program *)handle;
    vkfft_kernel *kernel = vkfft_allocate(program->ctx, sizeof *kernel);
    if (kernel) {
        kernel->ctx = program->ctx;
        kernel->kernel = qi_kernel_create(program->ctx, program->program, name);
    }
    *code = vkfft_code(kernel && kernel->kernel);
    if (*code == CL_SUCCESS)
        return (cl_kernel)kernel;
    free(kernel);
    return NULL;
}

static inline cl_int vkfft_release_kernel(cl_kernel handle)
{
    vkfft_kernel *kernel = (vkfft_kernel *)handle;
    qi_kernel_destroy(kernel->ctx, kernel->kernel);
    free(kernel);
    return CL_SUCCESS;
}

/* VkFFT sets every argument before each launch, in order. */
static inline cl_int vkfft_set_argument(cl_kernel handle, cl_uint index, size_t bytes,
                                        const void *value, bool is_buffer)
{
    qi_arguments *args = &((vkfft_kernel *)handle)->args;
    args->count = (int)index;
    if (is_buffer)
        qi_arg_buffer(args, ((const vkfft_memory *)*(const cl_mem *)value)->buffer);
    else
        qi_arg_value(args, value, bytes);
    return CL_SUCCESS;
}

static inline cl_int vkfft_launch(cl_kernel handle, const size_t *items, const size_t *group)
{
    vkfft_kernel *kernel = (vkfft_kernel *)handle;
    const qi_grid grid = {3, {items[0], items[1], items[2]}, {group[0], group[1], group[2]}};
    return vkfft_code(qi_launch(kernel->ctx, kernel->kernel, &grid, &kernel->args));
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
    return vkfft_code(fact != NULL);
}

#define clBuildProgram(...) CL_SUCCESS
#define clCreateBuffer(context, flags, bytes, data, code) \
    vkfft_create_memory(context, bytes, data, code)
#define clCreateCommandQueue(context, device, properties, code) \
    (*(code) = CL_SUCCESS, (cl_command_queue)(context))
#define clCreateKernel vkfft_create_kernel
#define clCreateProgramWithSource(context, count, sources, lengths, code) \
    vkfft_build(context, *(sources), code)
#define clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, ...) \
    vkfft_launch(kernel, items, group)
#define clEnqueueWriteBuffer(queue, to, blocking, offset, bytes, data, ...) \
    vkfft_write(queue, to, bytes, data)
#define clFinish(queue) CL_SUCCESS /* all its work is in one queue, in order */
#define clGetDeviceInfo(device, question, bytes, answer, used) \
    vkfft_ask(device, question, bytes, answer)
#define clReleaseCommandQueue(queue) CL_SUCCESS
#define clReleaseKernel vkfft_release_kernel
#define clReleaseMemObject vkfft_release_memory
#define clReleaseProgram vkfft_release_program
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

#define VKFFT_BACKEND 3
#include <vkFFT.h>

#endif
