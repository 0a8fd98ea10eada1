/* Writes the types of hand-written kernels, and builds and launches them. */
#include "topics/common/kernels.h"

#include "graph/apply.h"

#include <quern/view.h>

void qi_add_index_types(qi_text *source, bool wide)
{
    const char *type = wide ? "long" : "int";
    qi_text_add(source, "#define index_t %s\n#define uindex_t u%s\n\n", type, type);
}

void qi_add_types(qi_text *source, const char *prefix, qn_dtype dtype, int lanes)
{
    const char *real = qi_types[qi_types[dtype].component].value;
    int parts = 1 + qi_is_complex(dtype), reals = parts * lanes;
    qi_text_add(source, "typedef %s %selement;\ntypedef %s %sreal;\ntypedef %s%.0d %svector;\n",
                qi_types[dtype].value, prefix, real, prefix, real, reals > 1 ? reals : 0, prefix);
    qi_text_add(source,
                "typedef %s %sstored;\n\nstatic %sstored %sto_stored(const %selement value)\n{\n",
                dtype == QN_F16 ? "ushort" : qi_types[dtype].value, prefix, prefix, prefix, prefix);
    qi_text_put(source, dtype == QN_F16 ? "    ushort bits;\n"
                                          "    vstore_half_rte(value, 0, (private half *)&bits);\n"
                                          "    return bits;\n}\n\n"
                                        : "    return value;\n}\n\n");
    if (!*prefix)
        qi_text_add(source, "#define PARTS %d\n#define LANES %d\n", parts, lanes);
}

qi_kernel *qi_kernel_for_group(qn_context *ctx, const char *file, const char *name,
                               qi_text *preamble, int *group)
{
    for (size_t length = preamble->length; !ctx->status; *group /= 2) {
        qi_text_add(preamble, "#define GROUP %d\n\n", *group);
        qi_kernel *kernel = qi_kernel_get(ctx, file, name, preamble);
        qi_text_truncate(preamble, length);
        /* NVIDIA's driver reports a limit of 256 for kernels that take the larger size which they
         * declare. */
        if (!kernel || *group == 1 || kernel->max_group_size >= (size_t)*group ||
            qi_device_has_ptx(&ctx->device))
            return kernel;
    }
    return NULL;
}

bool qi_launch_groups(qn_context *ctx, qi_kernel *kernel, int64_t groups, int group,
                      const qi_arguments *args)
{
    qi_grid grid = qi_grid_of_groups(groups, group);
    return kernel && !ctx->status && qi_launch(ctx, kernel, &grid, args);
}

qn_array qi_apply_for_one(const qi_primitive *primitive, const void *parameters, size_t bytes,
                          const qn_array *inputs, int count, qi_spec result)
{
    qn_context *ctx = qi_first_context(inputs, (size_t)count);
    qn_array output = qi_no_array(ctx);
    if (qi_status(ctx))
        return output;
    if (qi_shape_size(&result.shape) == 0)
        return qn_zeros(ctx, result.dtype, result.shape);
    qi_apply_primitive(ctx, primitive, parameters, bytes, inputs, count, &result, &output, 1);
    return output;
}

qn_array qi_checked(qn_array a, qn_array holds, qi_fault fault)
{
    qn_context *ctx = a.context;
    holds = qn_broadcast_to(holds, qn_shape_of(a));
    return qi_wrap(ctx, qi_node_checked(qi_read(ctx, a), qi_read(ctx, holds), fault));
}

qi_buffer *qi_elements_of(qn_array a)
{
    qi_node *node = qi_read(a.context, a);
    qi_buffer *buffer = node ? qi_computed(a.context, node, NULL) : NULL;
    qi_node_release(node);
    return buffer;
}

qi_buffer *qi_zeroed_buffer(qn_context *ctx, qn_dtype dtype, int64_t size)
{
    qi_node *zeros = qi_node_scalar((qi_scalar){.dtype = dtype}, &(qn_shape){1, {size}});
    qi_buffer *buffer = zeros || qi_fail_memory(ctx) ? qi_computed(ctx, zeros, NULL) : NULL;
    qi_node_release(zeros);
    return buffer;
}
