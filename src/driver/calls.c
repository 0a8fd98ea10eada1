/* OpenCL calls on contexts, queues and buffers. */
#include "driver/calls.h"

#include "base/memory.h"
#include "driver/events.h"
#include "driver/exit.h"
#include "driver/opencl.h"

#include <quern/array.h>
#include <stdlib.h>

int qi_cl_context_create(qi_cl_device device, qi_cl_context *context)
{
    cl_platform_id platform;
    cl_int code =
        qi_cl.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    if (code)
        return code;
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)platform, 0};
    *context = qi_cl.clCreateContext(properties, 1, &device, NULL, NULL, &code);
    return code;
}

void qi_cl_context_release(qi_cl_context context)
{
    if (context)
        qi_cl.clReleaseContext(context);
}

int qi_cl_queue_create(qi_cl_context context, qi_cl_device device, qi_cl_queue *queue)
{
    return qi_cl_queue_create_with(context, device, 0, queue);
}

void qi_cl_queue_release(qi_cl_queue queue)
{
    if (!queue)
        return;
    qi_cl_exit_forget(queue);
    qi_cl.clReleaseCommandQueue(queue);
}

int qi_cl_flush(qi_cl_queue queue)
{
    return qi_cl.clFlush(queue);
}

int qi_cl_mark(qi_cl_queue queue)
{
    return qi_cl.clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL);
}

int qi_cl_finish(qi_cl_queue queue)
{
    return qi_cl.clFinish(queue);
}

int qi_cl_event_finish(qi_cl_event event)
{
    if (!event)
        return CL_SUCCESS;
    cl_int code = qi_cl.clWaitForEvents(1, &event);
    qi_cl.clReleaseEvent(event);
    return code;
}

int qi_cl_buffer_wrap(qi_cl_context context, void *host, size_t bytes, qi_cl_memory *memory)
{
    cl_int code;
    *memory =
        qi_cl.clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, host, &code);
    return code;
}

static void CL_CALLBACK free_pages(cl_mem memory, void *pages)
{
    (void)memory;
    free(pages);
}

static int create_on_huge_pages(qi_cl_context context, size_t bytes, qi_cl_memory *memory)
{
    void *pages = NULL;
    if (posix_memalign(&pages, 4096, bytes) != 0)
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    qi_prefer_huge_pages(pages, bytes);
    int code = qi_cl_buffer_wrap(context, pages, bytes, memory);
    if (!code)
        code = qi_cl.clSetMemObjectDestructorCallback(*memory, free_pages, pages);
    if (code) {
        qi_cl_memory_release(*memory);
        *memory = NULL;
        free(pages);
    }
    return code;
}

int qi_cl_buffer_create(qi_cl_context context, qi_cl_placement placement, size_t bytes,
                        qi_cl_memory *memory)
{
    *memory = NULL;
    if (placement == QI_CL_HUGE_PAGES)
        return create_on_huge_pages(context, bytes, memory);
    cl_int code;
    cl_mem_flags flags = placement == QI_CL_HOST_VISIBLE ? CL_MEM_ALLOC_HOST_PTR : 0;
    *memory = qi_cl.clCreateBuffer(context, CL_MEM_READ_WRITE | flags, bytes, NULL, &code);
    return code;
}

int qi_cl_memory_retain(qi_cl_memory memory)
{
    return qi_cl.clRetainMemObject(memory);
}

void qi_cl_memory_release(qi_cl_memory memory)
{
    if (memory)
        qi_cl.clReleaseMemObject(memory);
}

int qi_cl_write(qi_cl_queue queue, qi_cl_memory memory, size_t offset, size_t bytes,
                const void *data, qi_cl_event *done)
{
    return qi_cl.clEnqueueWriteBuffer(queue, memory, !done, offset, bytes, data, 0, NULL, done);
}

int qi_cl_read(qi_cl_queue queue, qi_cl_memory memory, size_t offset, size_t bytes, void *data,
               qi_cl_event *done)
{
    return qi_cl.clEnqueueReadBuffer(queue, memory, !done, offset, bytes, data, 0, NULL, done);
}

int qi_cl_write_later(qi_cl_queue queue, qi_cl_memory memory, size_t offset, size_t bytes,
                      const void *data, qi_cl_event *done)
{
    return qi_cl.clEnqueueWriteBuffer(queue, memory, CL_FALSE, offset, bytes, data, 0, NULL, done);
}

int qi_cl_copy(qi_cl_queue queue, qi_cl_memory to, size_t to_offset, qi_cl_memory from,
               size_t from_offset, size_t bytes, qi_cl_event *done)
{
    return qi_cl.clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, bytes, 0, NULL, done);
}

int qi_cl_map(qi_cl_queue queue, qi_cl_memory memory, size_t offset, size_t bytes, uint32_t flags,
              void **address)
{
    return qi_cl_start_map(queue, memory, offset, bytes, flags, address, NULL);
}

int qi_cl_start_map(qi_cl_queue queue, qi_cl_memory memory, size_t offset, size_t bytes,
                    uint32_t flags, void **address, qi_cl_event *done)
{
    cl_int code;
    cl_map_flags mode = flags == QN_MAP_READ    ? CL_MAP_READ
                        : flags == QN_MAP_WRITE ? CL_MAP_WRITE_INVALIDATE_REGION
                                                : CL_MAP_READ | CL_MAP_WRITE;
    *address =
        qi_cl.clEnqueueMapBuffer(queue, memory, !done, mode, offset, bytes, 0, NULL, done, &code);
    return code;
}

int qi_cl_unmap(qi_cl_queue queue, qi_cl_memory memory, void *address)
{
    cl_int code = qi_cl.clEnqueueUnmapMemObject(queue, memory, address, 0, NULL, NULL);
    return code ? code : qi_cl_keep_order(queue);
}
