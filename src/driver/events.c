/* OpenCL calls on the order and timing of commands, and on handles that come from a user. */
#include "driver/events.h"

#include "driver/exit.h"
#include "driver/opencl.h"

enum { VECTOR_ALIGNMENT = 128 };

/* Every reference to a queue passes through here, and is given up if it cannot be watched. */
static int watch(qi_cl_queue queue)
{
    if (qi_cl_exit_watch(queue))
        return CL_SUCCESS;
    qi_cl.clReleaseCommandQueue(queue);
    return CL_OUT_OF_HOST_MEMORY;
}

int qi_cl_queue_create_with(qi_cl_context context, qi_cl_device device, unsigned properties,
                            qi_cl_queue *queue)
{
    cl_int code;
    *queue = qi_cl.clCreateCommandQueue(context, device, properties, &code);
    if (!code)
        code = watch(*queue);
    if (code)
        *queue = NULL;
    return code;
}

static int read_properties(qi_cl_queue queue, unsigned *properties)
{
    cl_command_queue_properties bits = 0;
    cl_int code = qi_cl.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL);
    *properties = bits & (QI_CL_OUT_OF_ORDER | QI_CL_TIMED);
    return code;
}

int qi_cl_queue_read(qi_cl_queue queue, qi_cl_context *context, qi_cl_device *device,
                     unsigned *properties)
{
    cl_int code =
        qi_cl.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), context, NULL);
    if (!code)
        code =
            qi_cl.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), device, NULL);
    return code ? code : read_properties(queue, properties);
}

int qi_cl_queue_retain(qi_cl_queue queue)
{
    cl_int code = qi_cl.clRetainCommandQueue(queue);
    return code ? code : watch(queue);
}

int qi_cl_context_retain(qi_cl_context context)
{
    return qi_cl.clRetainContext(context);
}

int qi_cl_buffer_read(qi_cl_memory memory, qi_cl_context *context, size_t *bytes, bool *unaligned)
{
    cl_mem_object_type type = 0;
    void *host = NULL;
    cl_int code = qi_cl.clGetMemObjectInfo(memory, CL_MEM_TYPE, sizeof type, &type, NULL);
    if (!code && type != CL_MEM_OBJECT_BUFFER)
        code = CL_INVALID_MEM_OBJECT;
    if (!code)
        code = qi_cl.clGetMemObjectInfo(memory, CL_MEM_CONTEXT, sizeof(cl_context), context, NULL);
    if (!code)
        code = qi_cl.clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof *bytes, bytes, NULL);
    if (!code)
        code = qi_cl.clGetMemObjectInfo(memory, CL_MEM_HOST_PTR, sizeof host, &host, NULL);
    *unaligned = (uintptr_t)host % VECTOR_ALIGNMENT != 0;
    return code;
}

int qi_cl_barrier(qi_cl_queue queue, qi_cl_event event)
{
    return qi_cl.clEnqueueBarrierWithWaitList(queue, event != NULL, event ? &event : NULL, NULL);
}

int qi_cl_keep_order(qi_cl_queue queue)
{
    unsigned properties;
    int code = read_properties(queue, &properties);
    return !code && (properties & QI_CL_OUT_OF_ORDER) ? qi_cl_barrier(queue, NULL) : code;
}

int qi_cl_marker(qi_cl_queue queue, qi_cl_event *done)
{
    return qi_cl.clEnqueueMarkerWithWaitList(queue, 0, NULL, done);
}

int qi_cl_event_retain(qi_cl_event event)
{
    return qi_cl.clRetainEvent(event);
}

void qi_cl_event_release(qi_cl_event event)
{
    if (event)
        qi_cl.clReleaseEvent(event);
}

int qi_cl_event_wait(qi_cl_event event)
{
    return qi_cl.clWaitForEvents(1, &event);
}

int qi_cl_event_poll(qi_cl_event event, bool *is_done)
{
    cl_int state = CL_COMPLETE;
    cl_int code =
        qi_cl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    *is_done = state <= CL_COMPLETE;
    return code ? code : state < 0 ? state : CL_SUCCESS;
}

static void CL_CALLBACK notify(cl_event event, cl_int state, void *user)
{
    (void)event;
    (void)state;
    ((qi_cl_function)user)();
}

int qi_cl_event_notify(qi_cl_event event, void (*function)(void))
{
    return qi_cl.clSetEventCallback(event, CL_COMPLETE, notify, (void *)function);
}

static int read_time(cl_event event, cl_profiling_info what, uint64_t *time)
{
    return qi_cl.clGetEventProfilingInfo(event, what, sizeof *time, time, NULL);
}

int qi_cl_event_times(qi_cl_event event, qi_cl_times *times)
{
    cl_int code = read_time(event, CL_PROFILING_COMMAND_QUEUED, &times->queued);
    if (!code)
        code = read_time(event, CL_PROFILING_COMMAND_START, &times->started);
    return code ? code : read_time(event, CL_PROFILING_COMMAND_END, &times->ended);
}

int qi_cl_fill(qi_cl_queue queue, qi_cl_memory memory, size_t offset, size_t bytes,
               const void *pattern, size_t pattern_bytes, qi_cl_event *done)
{
    return qi_cl.clEnqueueFillBuffer(queue, memory, pattern, pattern_bytes, offset, bytes, 0, NULL,
                                     done);
}
