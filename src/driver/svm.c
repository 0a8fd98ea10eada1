/* OpenCL 2.0's calls on shared virtual memory, which an older loader lacks. */
#include "driver/svm.h"

#include "driver/events.h"
#include "driver/opencl.h"

#include <pthread.h>
#include <quern/array.h>

enum {
    DEVICE_SVM_CAPABILITIES = 0x1053,
    KERNEL_EXEC_INFO_SVM_POINTERS = 0x11b6,
    MEMORY_FINE_GRAIN = 1 << 10,
    MEMORY_ATOMICS = 1 << 11
};

/* Filled once, and constant from then on. */
static struct {
    void *(*allocate)(cl_context, cl_bitfield, size_t, cl_uint);
    void (*release)(cl_context, void *);
    cl_int (*map)(cl_command_queue, cl_bool, cl_map_flags, void *, size_t, cl_uint,
                  const cl_event *, cl_event *);
    cl_int (*unmap)(cl_command_queue, void *, cl_uint, const cl_event *, cl_event *);
    cl_int (*set_argument)(cl_kernel, cl_uint, const void *);
    cl_int (*set_information)(cl_kernel, cl_uint, size_t, const void *);
    bool complete;
} svm;

static void load(void)
{
#define FIND(member, name) (svm.member = (__typeof__(svm.member))qi_cl_optional(name))
    svm.complete = FIND(allocate, "clSVMAlloc") && FIND(release, "clSVMFree") &&
                   FIND(map, "clEnqueueSVMMap") && FIND(unmap, "clEnqueueSVMUnmap") &&
                   FIND(set_argument, "clSetKernelArgSVMPointer") &&
                   FIND(set_information, "clSetKernelExecInfo");
}

uint64_t qi_cl_svm_support(qi_cl_device device)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    cl_bitfield support = 0;
    pthread_once(&once, load);
    return svm.complete && qi_cl.clGetDeviceInfo(device, DEVICE_SVM_CAPABILITIES, sizeof support,
                                                 &support, NULL) == CL_SUCCESS
               ? support
               : 0;
}

void *qi_cl_svm_allocate(qi_cl_context context, size_t bytes, bool fine, bool atomics)
{
    return svm.allocate(context,
                        CL_MEM_READ_WRITE | (fine ? MEMORY_FINE_GRAIN : 0) |
                            (atomics ? MEMORY_ATOMICS : 0),
                        bytes, 0);
}

void qi_cl_svm_free(qi_cl_context context, void *pointer)
{
    if (pointer)
        svm.release(context, pointer);
}

int qi_cl_svm_map(qi_cl_queue queue, void *pointer, size_t bytes, uint32_t flags)
{
    cl_map_flags mode =
        (flags & QN_MAP_READ ? CL_MAP_READ : 0) | (flags & QN_MAP_WRITE ? CL_MAP_WRITE : 0);
    return svm.map(queue, CL_TRUE, mode, pointer, bytes, 0, NULL, NULL);
}

int qi_cl_svm_unmap(qi_cl_queue queue, void *pointer)
{
    cl_int code = svm.unmap(queue, pointer, 0, NULL, NULL);
    return code ? code : qi_cl_keep_order(queue);
}

int qi_cl_svm_set_argument(qi_cl_kernel kernel, unsigned index, const void *pointer)
{
    return svm.set_argument(kernel, index, pointer);
}

int qi_cl_svm_set_reachable(qi_cl_kernel kernel, void *const *pointers, size_t count)
{
    return svm.set_information(kernel, KERNEL_EXEC_INFO_SVM_POINTERS, count * sizeof(void *),
                               pointers);
}
