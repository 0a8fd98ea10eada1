/* Enforces a board's limits on memory, groups and kernel arguments, and says what broke one. */
#include "layer.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARGUMENTS = 512, POINTER_BYTES = 4 };

/* A buffer with its size, or a kernel with the size of each argument. */
typedef struct record {
    struct record *next;
    const void *object;
    long references;
    size_t bytes;
    size_t argument_bytes[];
} record;

static cl_icd_dispatch next;
static const board_profile *board;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static record *buffers, *kernels;
static cl_ulong memory_in_use;

static record **find(record **list, const void *object)
{
    while (*list && (*list)->object != object)
        list = &(*list)->next;
    return list;
}

static void remember(record **list, const void *object, size_t bytes, size_t arguments)
{
    record *made = calloc(1, sizeof *made + arguments * sizeof(size_t));
    if (!made)
        abort();
    pthread_mutex_lock(&lock);
    *made = (record){*list, object, 1, bytes};
    *list = made;
    memory_in_use += bytes;
    pthread_mutex_unlock(&lock);
}

static void count_reference(record **list, const void *object, int change)
{
    pthread_mutex_lock(&lock);
    record **place = find(list, object), *found = *place;
    if (found)
        found->references += change;
    if (found && !found->references) {
        memory_in_use -= found->bytes;
        *place = found->next;
        free(found);
    }
    pthread_mutex_unlock(&lock);
}

static cl_mem no_memory(cl_int code, cl_int *result)
{
    if (result)
        *result = code;
    return NULL;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                            cl_int *code)
{
    if (bytes > board->buffer_bytes)
        return no_memory(CL_INVALID_BUFFER_SIZE, code);
    pthread_mutex_lock(&lock);
    bool fits = memory_in_use + bytes <= board->memory_bytes;
    pthread_mutex_unlock(&lock);
    if (!fits)
        return no_memory(CL_OUT_OF_RESOURCES, code);
    cl_mem buffer = next.clCreateBuffer(context, flags, bytes, host, code);
    if (buffer)
        remember(&buffers, buffer, bytes, 0);
    return buffer;
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *description, void *host, cl_int *code)
{
    if (!board->has_images)
        return no_memory(CL_INVALID_OPERATION, code);
    cl_mem image = next.clCreateImage(context, flags, format, description, host, code);
    if (image)
        remember(&buffers, image, 0, 0);
    return image;
}

static cl_int retain_memory(cl_mem memory)
{
    count_reference(&buffers, memory, 1);
    return next.clRetainMemObject(memory);
}

static cl_int release_memory(cl_mem memory)
{
    count_reference(&buffers, memory, -1);
    return next.clReleaseMemObject(memory);
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *code)
{
    cl_kernel kernel = next.clCreateKernel(program, name, code);
    if (kernel)
        remember(&kernels, kernel, 0, MOST_ARGUMENTS);
    return kernel;
}

static cl_int retain_kernel(cl_kernel kernel)
{
    count_reference(&kernels, kernel, 1);
    return next.clRetainKernel(kernel);
}

static cl_int release_kernel(cl_kernel kernel)
{
    count_reference(&kernels, kernel, -1);
    return next.clReleaseKernel(kernel);
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t bytes, const void *value)
{
    void *handle = NULL;
    if (value && bytes == sizeof handle)
        memcpy(&handle, value, sizeof handle);
    pthread_mutex_lock(&lock);
    bool is_pointer = !value || (bytes == sizeof handle && (!handle || *find(&buffers, handle)));
    record *found = *find(&kernels, kernel);
    if (found && index < MOST_ARGUMENTS)
        found->argument_bytes[index] = is_pointer ? POINTER_BYTES : bytes;
    pthread_mutex_unlock(&lock);
    return next.clSetKernelArg(kernel, index, bytes, value);
}

static size_t argument_bytes(cl_kernel kernel)
{
    size_t total = 0;
    pthread_mutex_lock(&lock);
    const record *found = *find(&kernels, kernel);
    for (int i = 0; found && i < MOST_ARGUMENTS; i++)
        total += found->argument_bytes[i];
    pthread_mutex_unlock(&lock);
    return total;
}

static bool exceeds(cl_kernel kernel, cl_ulong amount, cl_ulong limit, const char *what)
{
    char name[256] = "";
    if (amount <= limit)
        return false;
    next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name - 1, name, NULL);
    fprintf(stderr, "layer: kernel '%s' has %llu %s, and %s allows %llu\n", name,
            (unsigned long long)amount, what, board->device, (unsigned long long)limit);
    return true;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
                     const size_t *items, const size_t *group, cl_uint wait_count,
                     const cl_event *waits, cl_event *event)
{
    if (rank < 1 || rank > 3)
        return CL_INVALID_WORK_DIMENSION;
    if (!items)
        return CL_INVALID_GLOBAL_WORK_SIZE;
    size_t shape[3], group_items = 1;
    for (cl_uint i = 0; i < rank; i++) {
        if (!items[i] || exceeds(kernel, items[i], UINT32_MAX, "work-items"))
            return CL_INVALID_GLOBAL_WORK_SIZE;
        /* The real driver would choose a group that the board does not have. */
        shape[i] = group ? group[i] : board->kernel_group_size / group_items;
        while (!group && items[i] % shape[i])
            shape[i]--;
        if (!shape[i] || items[i] % shape[i])
            return CL_INVALID_WORK_GROUP_SIZE;
        group_items *= shape[i];
    }
    if (exceeds(kernel, group_items, board->kernel_group_size, "work-items in a group"))
        return CL_INVALID_WORK_GROUP_SIZE;

    cl_device_id device = NULL;
    cl_ulong local_bytes = 0;
    next.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    next.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes,
                                  &local_bytes, NULL);
    if (exceeds(kernel, local_bytes, board->local_bytes, "bytes of local memory") ||
        exceeds(kernel, argument_bytes(kernel), board->argument_bytes, "bytes of arguments"))
        return CL_OUT_OF_RESOURCES;
    return next.clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, shape, wait_count, waits,
                                       event);
}

void board_install(cl_icd_dispatch *table, const board_profile *profile)
{
    next = *table;
    board = profile;
    table->clCreateBuffer = create_buffer;
    table->clCreateImage = create_image;
    table->clRetainMemObject = retain_memory;
    table->clReleaseMemObject = release_memory;
    table->clCreateKernel = create_kernel;
    table->clRetainKernel = retain_kernel;
    table->clReleaseKernel = release_kernel;
    table->clSetKernelArg = set_argument;
    table->clEnqueueNDRangeKernel = launch;
}
