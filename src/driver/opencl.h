/* OpenCL's entry points, found at run time so that a machine without a loader gets a message.
 * Only files of this folder include this. */
#ifndef QI_DRIVER_OPENCL_H
#define QI_DRIVER_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <stdbool.h>

/* All are in OpenCL 1.2. Later ones come from qi_cl_optional. */
#define QI_CL_FUNCTIONS(X)              \
    X(clBuildProgram)                   \
    X(clCreateBuffer)                   \
    X(clCreateCommandQueue)             \
    X(clCreateContext)                  \
    X(clCreateImage)                    \
    X(clCreateKernel)                   \
    X(clCreateProgramWithBinary)        \
    X(clCreateProgramWithSource)        \
    X(clCreateSampler)                  \
    X(clEnqueueBarrierWithWaitList)     \
    X(clEnqueueCopyBuffer)              \
    X(clEnqueueCopyBufferRect)          \
    X(clEnqueueCopyBufferToImage)       \
    X(clEnqueueCopyImage)               \
    X(clEnqueueCopyImageToBuffer)       \
    X(clEnqueueFillBuffer)              \
    X(clEnqueueFillImage)               \
    X(clEnqueueMapBuffer)               \
    X(clEnqueueMarkerWithWaitList)      \
    X(clEnqueueNDRangeKernel)           \
    X(clEnqueueReadBuffer)              \
    X(clEnqueueReadBufferRect)          \
    X(clEnqueueReadImage)               \
    X(clEnqueueUnmapMemObject)          \
    X(clEnqueueWriteBuffer)             \
    X(clEnqueueWriteBufferRect)         \
    X(clEnqueueWriteImage)              \
    X(clFinish)                         \
    X(clFlush)                          \
    X(clGetCommandQueueInfo)            \
    X(clGetContextInfo)                 \
    X(clGetDeviceIDs)                   \
    X(clGetDeviceInfo)                  \
    X(clGetEventInfo)                   \
    X(clGetEventProfilingInfo)          \
    X(clGetImageInfo)                   \
    X(clGetKernelArgInfo)               \
    X(clGetKernelInfo)                  \
    X(clGetKernelWorkGroupInfo)         \
    X(clGetMemObjectInfo)               \
    X(clGetPlatformIDs)                 \
    X(clGetPlatformInfo)                \
    X(clGetProgramBuildInfo)            \
    X(clGetProgramInfo)                 \
    X(clGetSupportedImageFormats)       \
    X(clReleaseCommandQueue)            \
    X(clReleaseContext)                 \
    X(clReleaseEvent)                   \
    X(clReleaseKernel)                  \
    X(clReleaseMemObject)               \
    X(clReleaseProgram)                 \
    X(clReleaseSampler)                 \
    X(clRetainSampler)                  \
    X(clRetainCommandQueue)             \
    X(clRetainContext)                  \
    X(clRetainEvent)                    \
    X(clRetainMemObject)                \
    X(clSetEventCallback)               \
    X(clSetKernelArg)                   \
    X(clSetMemObjectDestructorCallback) \
    X(clWaitForEvents)

#define QI_CL_MEMBER(name) __typeof__(name) *(name);
typedef struct qi_cl_table {
    QI_CL_FUNCTIONS(QI_CL_MEMBER)
} qi_cl_table;

/* Filled once by qi_cl_load, and constant from then on. */
extern qi_cl_table qi_cl;

/* False when there is no loader with all of OpenCL 1.2. */
bool qi_cl_load(void);
/* Why not. */
const char *qi_cl_load_problem(void);

/* An entry point from after OpenCL 1.2, or NULL. */
typedef void (*qi_cl_function)(void);
qi_cl_function qi_cl_optional(const char *name);

#endif
