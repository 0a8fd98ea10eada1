/* Makes a sound driver give wrong answers while it reports success. */
#include "layer.h"

#include <string.h>

static cl_icd_dispatch next;

static void flip_bit(void *data, size_t bytes)
{
    /* The third byte of a word, which matters in a float and in an integer. */
    if (data && bytes >= 4)
        ((unsigned char *)data)[bytes / 8 * 4 + 2] ^= 0x40;
}

static cl_int read_buffer(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset,
                          size_t bytes, void *data, cl_uint wait_count, const cl_event *waits,
                          cl_event *event)
{
    (void)blocking;
    cl_int code = next.clEnqueueReadBuffer(queue, memory, CL_TRUE, offset, bytes, data, wait_count,
                                           waits, event);
    if (!code)
        flip_bit(data, bytes);
    return code;
}

static void *map_buffer(cl_command_queue queue, cl_mem memory, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t bytes, cl_uint wait_count, const cl_event *waits,
                        cl_event *event, cl_int *code)
{
    (void)blocking;
    void *data = next.clEnqueueMapBuffer(queue, memory, CL_TRUE, flags, offset, bytes, wait_count,
                                         waits, event, code);
    if (flags & CL_MAP_READ)
        flip_bit(data, bytes);
    return data;
}

static cl_int drop_launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                          const size_t *offset, const size_t *items, const size_t *group,
                          cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    (void)kernel, (void)rank, (void)offset, (void)items, (void)group;
    return next.clEnqueueMarkerWithWaitList(queue, wait_count, waits, event);
}

static cl_int slow_clock(cl_event event, cl_profiling_info what, size_t room, void *value,
                         size_t *size)
{
    cl_int code = next.clGetEventProfilingInfo(event, what, room, value, size);
    if (!code && value)
        *(cl_ulong *)value /= 42;
    return code;
}

bool wrong_install(cl_icd_dispatch *table, const char *mode)
{
    next = *table;
    if (strcmp(mode, "reads") == 0) {
        table->clEnqueueReadBuffer = read_buffer;
        table->clEnqueueMapBuffer = map_buffer;
    } else if (strcmp(mode, "launches") == 0) {
        table->clEnqueueNDRangeKernel = drop_launch;
    } else if (strcmp(mode, "clock") == 0) {
        table->clGetEventProfilingInfo = slow_clock;
    } else {
        return false;
    }
    return true;
}
