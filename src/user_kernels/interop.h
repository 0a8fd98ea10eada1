/* What the two ways of sharing OpenCL's buffers have in common. */
#ifndef QI_USER_KERNELS_INTEROP_H
#define QI_USER_KERNELS_INTEROP_H

#include "runtime/context.h"

#include <quern/opencl.h>

/* A pinned buffer over the user's memory, or NULL after an error. */
qi_buffer *qi_adopt_memory(qn_context *ctx, cl_mem memory);

#endif
