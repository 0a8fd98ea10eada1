/* Makes a sound driver misbehave: give wrong answers while it reports success, crash, or hang. */
#include "layer.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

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

/* The mode, such as "crash:tally". */
static const char *fatal_mode;

static cl_kernel create_kernel_fatally(cl_program program, const char *name, cl_int *code)
{
    if (strcmp(name, strchr(fatal_mode, ':') + 1) != 0)
        return next.clCreateKernel(program, name, code);
    if (strncmp(fatal_mode, "crash:", 6) == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    while (strncmp(fatal_mode, "hang:", 5) == 0)
        pause();
    _Exit(0);
}

static bool is_first_device(cl_device_id device)
{
    cl_platform_id platform = NULL;
    cl_device_id first = NULL;
    next.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    next.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &first, NULL);
    return device == first;
}

static cl_int describe_as_clover(cl_device_id device, cl_device_info what, size_t room, void *value,
                                 size_t *size)
{
    static const char VERSION[] = "OpenCL 1.1 Mesa 22.3.6";
    if (what == CL_DEVICE_TYPE && is_first_device(device))
        return layer_answer(&(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_device_type), room,
                            value, size);
    if (what == CL_DEVICE_VERSION && is_first_device(device))
        return layer_answer(VERSION, sizeof VERSION, room, value, size);
    return next.clGetDeviceInfo(device, what, room, value, size);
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
    } else if (strcmp(mode, "clover") == 0) {
        table->clGetDeviceInfo = describe_as_clover;
    } else if (strncmp(mode, "crash:", 6) == 0 || strncmp(mode, "hang:", 5) == 0 ||
               strncmp(mode, "exit:", 5) == 0) {
        fatal_mode = mode;
        table->clCreateKernel = create_kernel_fatally;
    } else {
        return false;
    }
    return true;
}
