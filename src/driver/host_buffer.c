/* Buffers that lie in host memory, on NVIDIA's driver and on PoCL. */
#include "driver/host_buffer.h"

#include "driver/opencl.h"

#include <string.h>

/* From cl_nv_create_buffer. */
enum { LOCATION_HOST = 1 };
typedef cl_mem (*nvidia_creator)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *, cl_int *);
typedef void *(*extension_finder)(cl_platform_id, const char *);

static cl_mem create_on_nvidia(cl_context context, cl_device_id device, size_t bytes)
{
    cl_platform_id platform;
    extension_finder find =
        (extension_finder)qi_cl_optional("clGetExtensionFunctionAddressForPlatform");
    if (!find ||
        qi_cl.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL))
        return NULL;
    void *address = find(platform, "clCreateBufferNV");
    nvidia_creator create;
    memcpy(&create, &address, sizeof create);
    cl_int code;
    return create ? create(context, CL_MEM_READ_WRITE, LOCATION_HOST, bytes, NULL, &code) : NULL;
}

qi_cl_memory qi_cl_host_buffer(qi_cl_context context, const qi_device *device, size_t bytes)
{
    qi_cl_memory memory = NULL;
    if (qi_device_has_ptx(device))
        return create_on_nvidia(context, device->id, bytes);
    if (device->tuning.fast_paths && device->driver == QI_DRIVER_POCL &&
        device->info.kind == QN_DEVICE_CPU)
        (void)qi_cl_buffer_create(context, QI_CL_HOST_VISIBLE, bytes, &memory);
    return memory;
}
