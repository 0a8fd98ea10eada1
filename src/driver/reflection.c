/* OpenCL calls that ask about a built program and its kernels. */
#include "driver/reflection.h"

#include "driver/opencl.h"

#include <string.h>

/* Adds room for an answer of `size` bytes, and gives its place or NULL. */
static char *reserve(qi_text *text, size_t size)
{
    size_t start = text->length;
    qi_text_repeat(text, 0, size);
    return text->failed ? NULL : text->data + start;
}

static int end_answer(qi_text *text, cl_int code)
{
    qi_text_truncate(text, strlen(text->data));
    return code;
}

int qi_cl_kernel_names(qi_cl_program program, qi_text *names)
{
    size_t count = 0, size = 0;
    cl_int code =
        qi_cl.clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL);
    if (code || !count ||
        (code = qi_cl.clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size)))
        return code;
    char *place = reserve(names, size);
    return place ? end_answer(names, qi_cl.clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, size,
                                                            place, NULL))
                 : CL_OUT_OF_HOST_MEMORY;
}

int qi_cl_kernel_read(qi_cl_kernel kernel, qi_cl_device device, qi_cl_kernel_facts *facts)
{
    const struct {
        cl_kernel_work_group_info what;
        size_t bytes;
        void *place;
    } questions[] = {
        {CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof facts->required_group, facts->required_group},
        {CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, sizeof(size_t), &facts->preferred_multiple},
        {CL_KERNEL_LOCAL_MEM_SIZE, sizeof facts->local_bytes, &facts->local_bytes}};
    *facts = (qi_cl_kernel_facts){0};
    cl_int code = qi_cl.clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof facts->parameter_count,
                                        &facts->parameter_count, NULL);
    for (size_t i = 0; !code && i < QI_COUNT(questions); i++)
        code = qi_cl.clGetKernelWorkGroupInfo(kernel, device, questions[i].what, questions[i].bytes,
                                              questions[i].place, NULL);
    return code ? code
                : qi_cl.clGetDeviceInfo(device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE,
                                        sizeof facts->max_constant_bytes,
                                        &facts->max_constant_bytes, NULL);
}

static int read_text(cl_kernel kernel, unsigned index, cl_kernel_arg_info what, qi_text *text)
{
    size_t size = 0;
    cl_int code = qi_cl.clGetKernelArgInfo(kernel, index, what, 0, NULL, &size);
    if (code || size < 2)
        return code ? code : QI_CL_NO_PARAMETER_INFO;
    char *place = reserve(text, size);
    return place
               ? end_answer(text, qi_cl.clGetKernelArgInfo(kernel, index, what, size, place, NULL))
               : CL_OUT_OF_HOST_MEMORY;
}

static const char *access_word(cl_kernel_arg_access_qualifier access)
{
    return access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY   ? "write_only "
           : access == CL_KERNEL_ARG_ACCESS_READ_WRITE ? "read_write "
                                                       : "read_only ";
}

int qi_cl_parameter_read(qi_cl_kernel kernel, unsigned index, qi_cl_parameter *parameter)
{
    cl_kernel_arg_address_qualifier space = 0;
    cl_kernel_arg_access_qualifier access = 0;
    cl_kernel_arg_type_qualifier flags = 0;
    *parameter = (qi_cl_parameter){.qualifiers = ""};
    cl_int code = read_text(kernel, index, CL_KERNEL_ARG_TYPE_NAME, &parameter->type);
    if (!code)
        code = read_text(kernel, index, CL_KERNEL_ARG_NAME, &parameter->name);
    if (!code)
        code = qi_cl.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER,
                                        sizeof space, &space, NULL);
    if (!code)
        code = qi_cl.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER,
                                        sizeof access, &access, NULL);
    if (!code)
        code = qi_cl.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof flags,
                                        &flags, NULL);
    if (code)
        return code;
    /* Drivers disagree on the address space of images and samplers, and on the access of others. */
    const char *type = parameter->type.data;
    if (strstr(type, "image1d_") || strstr(type, "image2d_") || strstr(type, "image3d_")) {
        parameter->qualifiers = access_word(access);
    } else if (space != CL_KERNEL_ARG_ADDRESS_PRIVATE && strcmp(type, "sampler_t") != 0) {
        parameter->is_pointer = true;
        parameter->qualifiers = space == CL_KERNEL_ARG_ADDRESS_LOCAL      ? "local "
                                : space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? "constant "
                                : flags & CL_KERNEL_ARG_TYPE_CONST        ? "global const "
                                                                          : "global ";
    }
    return CL_SUCCESS;
}
