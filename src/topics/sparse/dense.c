/* Dense arrays from a sparse matrix: all of it, or a diagonal. */
#include "array/schedule.h"
#include "topics/sparse/product.h"

#include <quern/view.h>

extern const char qi_cl_sparse_look_up[];

static qi_kernel *look_up_kernel(qn_context *ctx, size_t size, bool wide)
{
    static const char *const BITS[] = {"uchar", "ushort", "uint", "uint2", "uint4"};
    qi_text preamble = {0};
    qi_text_add(&preamble, "typedef %s bits;\ntypedef %s index_t;\n", BITS[__builtin_ctzl(size)],
                wide ? "long" : "int");
    qi_kernel *kernel = qi_kernel_get(ctx, qi_cl_sparse_look_up, "sparse_look_up", &preamble);
    qi_text_free(&preamble);
    return kernel;
}

/* With a shape of one axis, the diagonal that starts at (row, column). */
static qn_array look_up(qn_context *ctx, const qi_csr *csr, qn_shape shape, int64_t row,
                        int64_t column)
{
    qn_dtype dtype = csr->values->dtype;
    if (!qi_check_new(ctx, &dtype, &shape))
        return qi_no_array(ctx);
    int64_t count = qi_shape_size(&shape);
    bool wide = count > QN_MAX_SPARSE;
    qi_buffer *out = qi_buffer_for(ctx, dtype, count);
    qi_buffer *values = out && count ? qi_computed(ctx, csr->values, NULL) : NULL;
    qi_kernel *kernel = values ? look_up_kernel(ctx, qi_types[dtype].size, wide) : NULL;
    if (kernel) {
        qi_arguments args;
        args.count = 0;
        qi_arg_buffer(&args, csr->pattern->offsets);
        qi_arg_buffer(&args, csr->pattern->indices);
        qi_arg_buffer(&args, values);
        qi_arg_buffer(&args, out);
        qi_arg_index(&args, count, wide);
        qi_arg_int(&args, shape.rank == 2 ? csr->pattern->columns : 0);
        qi_arg_int(&args, (int32_t)row);
        qi_arg_int(&args, (int32_t)column);
        qi_grid grid = qi_looping_grid(ctx, kernel, qi_groups_for(ctx, count));
        qi_launch(ctx, kernel, &grid, &args);
    }
    qi_buffer_release(values);
    return qi_wrap_buffer(ctx, dtype, &shape, out);
}

qn_array qn_todense(qn_array a)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qi_csr csr;
    bool transposed;
    if (!qn_is_sparse(a) || !qi_stored_csr_of(ctx, a, &csr, &transposed))
        return qi_end(&call, qi_own_handle(a));
    qn_array dense = look_up(ctx, &csr, QN_SHAPE(csr.pattern->rows, csr.pattern->columns), 0, 0);
    return qi_end(&call, transposed ? qn_copy(qn_transpose(dense)) : dense);
}

qn_array qi_sparse_diagonal(qn_array a, int64_t offset)
{
    qi_csr csr;
    bool transposed;
    if (!qi_stored_csr_of(a.context, a, &csr, &transposed))
        return qi_no_array(a.context);
    offset = qi_max(-QN_MAX_SPARSE, qi_min(offset, QN_MAX_SPARSE)) * (transposed ? -1 : 1);
    int64_t row = qi_max(-offset, 0), column = qi_max(offset, 0);
    int64_t length = qi_max(0, qi_min(csr.pattern->rows - row, csr.pattern->columns - column));
    return look_up(a.context, &csr, QN_SHAPE(length), row, column);
}
