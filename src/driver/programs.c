/* OpenCL calls on programs and kernels. */
#include "driver/calls.h"
#include "driver/opencl.h"

#include <stdlib.h>

enum { MOST_PROGRAM_DEVICES = 64 };

static void add_build_log(cl_program program, cl_device_id device, qi_text *log)
{
    size_t size = 0;
    if (qi_cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size))
        return;
    char *text = calloc(size + 1, 1);
    if (text &&
        !qi_cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, text, NULL))
        qi_text_put(log, text);
    free(text);
}

static int release_on_failure(cl_int code, qi_cl_program *program)
{
    if (code) {
        qi_cl_program_release(*program);
        *program = NULL;
    }
    return code;
}

int qi_cl_program_build(qi_cl_context context, qi_cl_device device, const char *source,
                        const char *options, qi_text *log, qi_cl_program *program)
{
    cl_int code;
    *program = qi_cl.clCreateProgramWithSource(context, 1, &source, NULL, &code);
    if (!code) {
        code = qi_cl.clBuildProgram(*program, 1, &device, options, NULL, NULL);
        add_build_log(*program, device, log);
    }
    return release_on_failure(code, program);
}

int qi_cl_program_load(qi_cl_context context, qi_cl_device device, const void *binary, size_t bytes,
                       const char *options, qi_cl_program *program)
{
    cl_int code;
    const unsigned char *start = binary;
    *program = qi_cl.clCreateProgramWithBinary(context, 1, &device, &bytes, &start, NULL, &code);
    if (!code)
        code = qi_cl.clBuildProgram(*program, 1, &device, options, NULL, NULL);
    return release_on_failure(code, program);
}

int qi_cl_program_binary(qi_cl_program program, qi_cl_device device, qi_text *binary)
{
    /* A program has a binary for each device of its context, and an adopted one may have several.
     */
    cl_device_id devices[MOST_PROGRAM_DEVICES];
    size_t sizes[MOST_PROGRAM_DEVICES], listed = 0, at = 0;
    char *places[MOST_PROGRAM_DEVICES] = {0};
    cl_int code =
        qi_cl.clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, &listed);
    size_t count = listed / sizeof(cl_device_id);
    while (!code && at < count && devices[at] != device)
        at++;
    if (code || at == count)
        return code ? code : CL_INVALID_DEVICE;
    code = qi_cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes, sizes,
                                  NULL);
    if (code || !sizes[at])
        return code ? code : CL_INVALID_BINARY;
    size_t start = binary->length;
    qi_text_repeat(binary, 0, sizes[at]);
    if (binary->failed)
        return CL_OUT_OF_HOST_MEMORY;
    places[at] = binary->data + start;
    return qi_cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, count * sizeof *places, places,
                                  NULL);
}

void qi_cl_program_release(qi_cl_program program)
{
    if (program)
        qi_cl.clReleaseProgram(program);
}

int qi_cl_kernel_create(qi_cl_program program, qi_cl_device device, const char *name,
                        qi_cl_kernel *kernel, size_t *max_group_size)
{
    cl_int code;
    *kernel = qi_cl.clCreateKernel(program, name, &code);
    if (!code)
        code = qi_cl.clGetKernelWorkGroupInfo(*kernel, device, CL_KERNEL_WORK_GROUP_SIZE,
                                              sizeof *max_group_size, max_group_size, NULL);
    if (code) {
        qi_cl_kernel_release(*kernel);
        *kernel = NULL;
    }
    return code;
}

void qi_cl_kernel_release(qi_cl_kernel kernel)
{
    if (kernel)
        qi_cl.clReleaseKernel(kernel);
}

int qi_cl_set_argument(qi_cl_kernel kernel, unsigned index, size_t bytes, const void *value)
{
    return qi_cl.clSetKernelArg(kernel, index, bytes, value);
}

int qi_cl_launch(qi_cl_queue queue, qi_cl_kernel kernel, unsigned rank, const size_t *offset,
                 const size_t *items, const size_t *group, qi_cl_event *done)
{
    return qi_cl.clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, 0, NULL, done);
}
