/* OpenCL calls on images and samplers. */
#include "driver/images.h"

#include "driver/opencl.h"

#include <stdlib.h>

static const cl_channel_order ORDERS[] = {[1] = CL_R, [2] = CL_RG, [4] = CL_RGBA};

static const cl_channel_type TYPES[] = {
    [QN_PIXEL_UNORM8] = CL_UNORM_INT8,     [QN_PIXEL_UNORM16] = CL_UNORM_INT16,
    [QN_PIXEL_SNORM8] = CL_SNORM_INT8,     [QN_PIXEL_SNORM16] = CL_SNORM_INT16,
    [QN_PIXEL_FLOAT16] = CL_HALF_FLOAT,    [QN_PIXEL_FLOAT32] = CL_FLOAT,
    [QN_PIXEL_UINT8] = CL_UNSIGNED_INT8,   [QN_PIXEL_UINT16] = CL_UNSIGNED_INT16,
    [QN_PIXEL_UINT32] = CL_UNSIGNED_INT32, [QN_PIXEL_INT8] = CL_SIGNED_INT8,
    [QN_PIXEL_INT16] = CL_SIGNED_INT16,    [QN_PIXEL_INT32] = CL_SIGNED_INT32};

static cl_mem_object_type object_type(int rank)
{
    return rank == 2 ? CL_MEM_OBJECT_IMAGE2D : CL_MEM_OBJECT_IMAGE3D;
}

static void note_format(qi_cl_image_support *support, cl_image_format format)
{
    for (size_t channels = 1; channels < QI_COUNT(ORDERS); channels++)
        for (size_t type = 1; type < QI_COUNT(TYPES); type++)
            if (format.image_channel_order == ORDERS[channels] &&
                format.image_channel_data_type == TYPES[type])
                support->types[channels] |= 1U << type;
}

int qi_cl_image_support_read(qi_cl_context context, qi_cl_device device, int rank,
                             qi_cl_image_support *support)
{
    static const cl_device_info LIMITS[2][3] = {
        {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT},
        {CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH}};
    /* Many devices only read 3-D images. */
    cl_mem_flags access = rank == 2 ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY;
    cl_uint count = 0;
    *support = (qi_cl_image_support){{1, 1, 1}};
    cl_int code =
        qi_cl.clGetSupportedImageFormats(context, access, object_type(rank), 0, NULL, &count);
    for (int i = 0; !code && i < rank; i++)
        code = qi_cl.clGetDeviceInfo(device, LIMITS[rank - 2][i], sizeof(size_t),
                                     &support->largest[i], NULL);
    if (code || !count)
        return code;
    cl_image_format *formats = calloc(count, sizeof *formats);
    code = formats ? qi_cl.clGetSupportedImageFormats(context, access, object_type(rank), count,
                                                      formats, NULL)
                   : CL_OUT_OF_HOST_MEMORY;
    for (cl_uint i = 0; !code && i < count; i++)
        note_format(support, formats[i]);
    free(formats);
    return code;
}

int qi_cl_image_create(qi_cl_context context, int rank, const size_t *extent,
                       qn_image_format format, qi_cl_memory *image)
{
    const cl_image_format theirs = {ORDERS[format.channels], TYPES[format.type]};
    const cl_image_desc description = {object_type(rank), extent[0], extent[1],
                                       rank == 3 ? extent[2] : 0};
    cl_int code;
    *image = qi_cl.clCreateImage(context, CL_MEM_READ_WRITE, &theirs, &description, NULL, &code);
    if (code == CL_IMAGE_FORMAT_NOT_SUPPORTED && rank == 3)
        *image = qi_cl.clCreateImage(context, CL_MEM_READ_ONLY, &theirs, &description, NULL, &code);
    return code;
}

int qi_cl_image_copy(qi_cl_queue queue, bool to_image, qi_cl_memory image, const size_t *extent,
                     qi_cl_memory buffer, qi_cl_event *done)
{
    const size_t origin[3] = {0};
    return to_image ? qi_cl.clEnqueueCopyBufferToImage(queue, buffer, image, 0, origin, extent, 0,
                                                       NULL, done)
                    : qi_cl.clEnqueueCopyImageToBuffer(queue, image, buffer, origin, extent, 0, 0,
                                                       NULL, done);
}

int qi_cl_sampler_create(qi_cl_context context, uint32_t flags, qi_cl_sampler *sampler)
{
    cl_addressing_mode outside = flags & QN_SAMPLER_CLAMP             ? CL_ADDRESS_CLAMP
                                 : flags & QN_SAMPLER_REPEAT          ? CL_ADDRESS_REPEAT
                                 : flags & QN_SAMPLER_MIRRORED_REPEAT ? CL_ADDRESS_MIRRORED_REPEAT
                                                                      : CL_ADDRESS_CLAMP_TO_EDGE;
    cl_int code;
    *sampler = qi_cl.clCreateSampler(
        context, (flags & QN_SAMPLER_NORMALIZED) != 0, outside,
        flags & QN_SAMPLER_LINEAR ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, &code);
    return code;
}

int qi_cl_sampler_retain(qi_cl_sampler sampler)
{
    return qi_cl.clRetainSampler(sampler);
}

void qi_cl_sampler_release(qi_cl_sampler sampler)
{
    if (sampler)
        qi_cl.clReleaseSampler(sampler);
}
