/* OpenCL calls that describe and measure devices. */
#include "driver/queries.h"

#include "driver/opencl.h"

int qi_cl_platform_of(qi_cl_device device, qi_cl_platform *platform)
{
    return qi_cl.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), platform,
                                 NULL);
}

static int make_room(qi_text *value, size_t bytes)
{
    qi_text_truncate(value, 0);
    qi_text_repeat(value, 0, bytes);
    return value->failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

int qi_cl_platform_query(qi_cl_platform platform, uint32_t what, qi_text *value)
{
    size_t bytes = 0;
    int code = qi_cl.clGetPlatformInfo(platform, what, 0, NULL, &bytes);
    if (!code)
        code = make_room(value, bytes);
    return code || !bytes ? code
                          : qi_cl.clGetPlatformInfo(platform, what, bytes, value->data, NULL);
}

int qi_cl_device_query(qi_cl_device device, uint32_t what, qi_text *value)
{
    size_t bytes = 0;
    int code = qi_cl.clGetDeviceInfo(device, what, 0, NULL, &bytes);
    if (!code)
        code = make_room(value, bytes);
    return code || !bytes ? code : qi_cl.clGetDeviceInfo(device, what, bytes, value->data, NULL);
}

int qi_cl_image_formats(qi_cl_context context, uint64_t flags, uint32_t type, qi_text *value)
{
    cl_uint count = 0;
    int code = qi_cl.clGetSupportedImageFormats(context, flags, type, 0, NULL, &count);
    if (!code)
        code = make_room(value, count * sizeof(cl_image_format));
    if (code || !count)
        return code;
    return qi_cl.clGetSupportedImageFormats(context, flags, type, count, (void *)value->data, NULL);
}

int qi_cl_timed_queue_create(qi_cl_context context, qi_cl_device device, qi_cl_queue *queue)
{
    return qi_cl_queue_create_with(context, device, QI_CL_TIMED, queue);
}

int qi_cl_timed_launch(qi_cl_queue queue, qi_cl_kernel kernel, qi_cl_times *times)
{
    const size_t one = 1;
    cl_event event;
    int code = qi_cl_launch(queue, kernel, 1, NULL, &one, &one, &event);
    if (code)
        return code;
    code = qi_cl.clFinish(queue);
    if (!code)
        code = qi_cl_event_times(event, times);
    qi_cl.clReleaseEvent(event);
    return code;
}
