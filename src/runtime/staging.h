/* Large transfers between ordinary host memory and a device with memory of its own. */
#ifndef QI_RUNTIME_STAGING_H
#define QI_RUNTIME_STAGING_H

#include "runtime/context.h"

/* Waits for the context's queue, moves the bytes and sets OpenCL's `code`. False, with nothing
 * done, when there is no pinned memory to be had. */
bool qi_staged_transfer(qn_context *ctx, bool up, qi_cl_memory memory, size_t offset, void *data,
                        size_t bytes, int *code);

#endif
