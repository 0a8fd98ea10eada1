/* What hand-written kernels share: their types, the width of their indices, and how one is built
 * and launched. Operations on a whole group are in group.cl. */
#ifndef QI_COMMON_KERNELS_H
#define QI_COMMON_KERNELS_H

#include "array/primitive.h"
#include "base/fault.h"
#include "runtime/launch.h"

/* Room for a kernel's own arguments beside those of a reader or a writer. */
enum { QI_OWN_ARGUMENT_BYTES = 96 };

extern const char qi_cl_group[];

/* Whether places below `size` need 64 bits. 32 bits must leave room to overshoot by a tile. */
static inline bool qi_is_wide(int64_t size)
{
    return size > (int64_t)3 << 29;
}

static inline qn_dtype qi_place_type(int64_t size)
{
    return qi_is_wide(size) ? QN_I64 : QN_I32;
}

/* Defines index_t and uindex_t, after any named readers and epilogue, which undefine them. */
void qi_add_index_types(qi_text *source, bool wide);

/* Defines these for values of `dtype`, each name after `prefix`:
 *   element      the type that kernels compute in
 *   real         one of its parts; there are two if it is complex
 *   vector       `lanes` elements, with their parts interleaved
 *   stored       an element in a buffer, which for float16 is its bits
 *   to_stored    the function that makes one from an element
 * Without a prefix it also defines PARTS and LANES. */
void qi_add_types(qi_text *source, const char *prefix, qn_dtype dtype, int lanes);

/* The kernel `name` of `file`, with GROUP defined as *group, which is halved until the kernel
 * takes it. The preamble is left as it was. NULL after any error. */
qi_kernel *qi_kernel_for_group(qn_context *ctx, const char *file, const char *name,
                               qi_text *preamble, int *group);
/* Launches a kernel from that function, which may be NULL after an error. */
bool qi_launch_groups(qn_context *ctx, qi_kernel *kernel, int64_t groups, int group,
                      const qi_arguments *args);

/* qi_apply_primitive for one result and at least one input. An empty result needs no primitive. */
qn_array qi_apply_for_one(const qi_primitive *primitive, const void *parameters, size_t bytes,
                          const qn_array *inputs, int count, qi_spec result);
/* `a`, with a fault when it is computed unless `holds`, which broadcasts to its shape. */
qn_array qi_checked(qn_array a, qn_array holds, qi_fault fault);

/* Computes `a`, and gives a reference to its elements in row order. NULL after any error. */
qi_buffer *qi_elements_of(qn_array a);
/* A buffer that is queued to be filled with zeros. */
qi_buffer *qi_zeroed_buffer(qn_context *ctx, qn_dtype dtype, int64_t size);

/* The groups that keep the whole device busy, in a kernel that loops. */
static inline int64_t qi_ample_groups(const qi_device *device)
{
    return (int64_t)device->info.compute_units * device->tuning.groups_per_unit;
}

#endif
