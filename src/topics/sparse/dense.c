/* Dense arrays from a sparse matrix: all of it, or a diagonal. */
#include "topics/sparse/product.h"
#include "topics/sparse/sharded.h"

#include <quern/formula.h>
#include <quern/view.h>

extern const char qi_cl_sparse_look_up[];

/* With a `width` of 0, the diagonal that starts at (row, column). The inputs are the pattern's
 * offsets and indices, and the entries' values. */
typedef struct look_up_parameters {
    int32_t height, width, row, column;
} look_up_parameters;

static qn_shape shape_of(const look_up_parameters *p)
{
    return p->width ? QN_SHAPE(p->height, p->width) : QN_SHAPE(p->height);
}

static void launch(qn_context *ctx, const void *parameters, const qn_array *inputs,
                   qn_array *outputs)
{
    static const char *const BITS[] = {"uchar", "ushort", "uint", "uint2", "uint4"};
    const look_up_parameters *p = parameters;
    qn_dtype dtype = qn_dtype_of(inputs[2]);
    qn_shape shape = shape_of(p);
    int64_t count = qi_shape_size(&shape);
    qi_buffer *lists[3];
    qi_arguments args;
    args.count = 0;
    for (int i = 0; i < 3; i++) {
        lists[i] = qi_elements_of(inputs[i]);
        qi_arg_input(&args, lists[i]);
    }
    qi_buffer *out = ctx->status ? NULL : qi_buffer_for(ctx, dtype, count);
    if (out) {
        qi_arg_buffer(&args, out);
        qi_arg_index(&args, count, qi_is_wide(count));
        qi_arg_int(&args, p->width);
        qi_arg_int(&args, p->row);
        qi_arg_int(&args, p->column);
        qi_text source = {0};
        qi_add_index_types(&source, qi_is_wide(count));
        qi_text_add(&source, "typedef %s bits;\n", BITS[__builtin_ctz(qi_types[dtype].size)]);
        int group = ctx->device.tuning.group_size;
        qi_kernel *kernel =
            qi_kernel_for_group(ctx, qi_cl_sparse_look_up, "sparse_look_up", &source, &group);
        qi_launch_groups(ctx, kernel, qi_groups_for(ctx, count), group, &args);
        qi_text_free(&source);
    }
    for (int i = 0; i < 3; i++)
        qi_buffer_release(lists[i]);
    outputs[0] = qi_wrap_buffer(ctx, dtype, &shape, out);
}

static void look_up_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    const look_up_parameters *p = call->parameters;
    qn_array j = call->inputs[1], i = qi_rows_of_entries(call->inputs[0], j);
    qn_array g = call->cotangents[0];
    if (qn_ndim(g) == 2)
        call->gradients[2] = QN_EXPR("g[i, j]", g, i, j);
    else
        call->gradients[2] = QN_EXPR("k = i - $4; where(k == j - $5, g[clip(k, 0, g.size - 1)], 0)",
                                     g, i, j, p->row, p->column);
}

/* With a shape of one axis, the diagonal that starts at (row, column). */
static qn_array look_up(qn_context *ctx, const qi_csr *csr, qn_shape shape, int64_t row,
                        int64_t column)
{
    static const qi_primitive LOOK_UP = {"todense", QI_FUSION_OPAQUE, .body = launch,
                                         .vjp = look_up_vjp};
    qi_pattern *pattern = csr->pattern;
    qn_dtype dtype = csr->values->dtype;
    if (!qi_check_new(ctx, &dtype, &shape))
        return qi_no_array(ctx);
    if (pattern->count == 0)
        return qn_zeros(ctx, dtype, shape);
    const look_up_parameters p = {(int32_t)shape.dims[0], shape.rank == 2 ? pattern->columns : 0,
                                  (int32_t)row, (int32_t)column};
    const qn_array inputs[] = {qi_pattern_list(ctx, pattern, QI_LIST_OFFSETS),
                               qi_pattern_list(ctx, pattern, QI_LIST_INDICES),
                               qi_csr_values(ctx, csr)};
    return qi_apply_for_one(&LOOK_UP, &p, sizeof p, inputs, 3, (qi_spec){dtype, shape});
}

qn_array qn_todense(qn_array a)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qi_csr csr;
    bool transposed;
    if (qi_is_global_sparse(a))
        return qi_end(&call, qi_global_todense(a));
    if (!qn_is_sparse(a) || !qi_stored_csr_of(ctx, a, &csr, &transposed))
        return qi_end(&call, qi_own_handle(a));
    qn_array dense = look_up(ctx, &csr, QN_SHAPE(csr.pattern->rows, csr.pattern->columns), 0, 0);
    return qi_end(&call, transposed ? qn_copy(qn_transpose(dense)) : dense);
}

qn_array qi_sparse_diagonal(qn_array a, int64_t offset)
{
    qi_csr csr;
    bool transposed;
    if (qi_is_global_sparse(a))
        return qi_global_sparse_diagonal(a, offset);
    if (!qi_stored_csr_of(a.context, a, &csr, &transposed))
        return qi_no_array(a.context);
    offset = qi_max(-QN_MAX_SPARSE, qi_min(offset, QN_MAX_SPARSE)) * (transposed ? -1 : 1);
    int64_t row = qi_max(-offset, 0), column = qi_max(offset, 0);
    int64_t length = qi_max(0, qi_min(csr.pattern->rows - row, csr.pattern->columns - column));
    qn_scope scope = qn_scope_begin(a.context);
    return qn_scope_return(scope, look_up(a.context, &csr, QN_SHAPE(length), row, column));
}
