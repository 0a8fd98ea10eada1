/* OpenCL 2.0's calls on shared virtual memory. See calls.h for the conventions. */
#ifndef QI_DRIVER_SVM_H
#define QI_DRIVER_SVM_H

#include "driver/calls.h"

/* The bits of CL_DEVICE_SVM_CAPABILITIES. */
enum { QI_CL_SVM_COARSE = 1, QI_CL_SVM_FINE = 2, QI_CL_SVM_ATOMICS = 8 };

/* 0 where the device or the loader has none. Call the rest only otherwise. */
uint64_t qi_cl_svm_support(qi_cl_device device);
/* NULL when there is no memory. */
void *qi_cl_svm_allocate(qi_cl_context context, size_t bytes, bool fine, bool atomics);
/* Does not wait for the commands that use the memory. */
void qi_cl_svm_free(qi_cl_context context, void *pointer);
/* Waits for the mapping. `flags` are qn_map_flags. */
int qi_cl_svm_map(qi_cl_queue queue, void *pointer, size_t bytes, uint32_t flags);
int qi_cl_svm_unmap(qi_cl_queue queue, void *pointer);
int qi_cl_svm_set_argument(qi_cl_kernel kernel, unsigned index, const void *pointer);
/* Names the allocations that the kernel may reach through pointers that it reads. */
int qi_cl_svm_set_reachable(qi_cl_kernel kernel, void *const *pointers, size_t count);

#endif
