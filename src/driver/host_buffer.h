/* Buffers that lie in host memory, which kernels write to directly. */
#ifndef QI_DRIVER_HOST_BUFFER_H
#define QI_DRIVER_HOST_BUFFER_H

#include "driver/device.h"

/* A buffer that may stay mapped while kernels write to it, with their values visible once they have
 * finished. OpenCL promises no such thing, so this is NULL except on drivers known to give it. */
qi_cl_memory qi_cl_host_buffer(qi_cl_context context, const qi_device *device, size_t bytes);

#endif
