/* The product of two sparse matrices: its pattern on the host, and its values on the device. */
#include "graph/promote.h"
#include "topics/sparse/entries.h"
#include "topics/sparse/host.h"
#include "topics/sparse/product.h"

#include <quern/view.h>

extern const char qi_cl_sparse_pairs[];

static qi_pattern *product_pattern(qn_context *ctx, qn_array a, qn_array b)
{
    qi_csr left, right;
    qi_host_csr first = {0}, second = {0}, product = {0};
    qi_pattern *pattern = NULL;
    if (qi_csr_of(ctx, a, &left) && qi_csr_of(ctx, b, &right)) {
        qi_host_read_pattern(ctx, left.pattern, &first);
        qi_host_read_pattern(ctx, right.pattern, &second);
    }
    if (qi_host_product(ctx, &first, &second, &product))
        pattern =
            qi_pattern_create(ctx, product.rows, product.columns, product.offsets, product.indices);
    qi_host_free(&first);
    qi_host_free(&second);
    qi_host_free(&product);
    return pattern;
}

/* Adds the CSR arrays of `a` as arguments, and gives a reference to the buffer of its values. */
static qi_buffer *add_matrix(qn_context *ctx, qi_arguments *args, qn_array a, qn_dtype dtype)
{
    qi_csr csr;
    if (!qi_csr_of(ctx, a, &csr))
        return NULL;
    qi_node *node = qi_node_cast(qi_node_retain(csr.values), dtype);
    qi_buffer *values = node || qi_fail_memory(ctx) ? qi_computed(ctx, node, NULL) : NULL;
    qi_node_release(node);
    qi_arg_buffer(args, csr.pattern->offsets);
    qi_arg_buffer(args, csr.pattern->indices);
    qi_arg_buffer(args, values);
    return values;
}

static qn_array product_values(qn_context *ctx, qi_pattern *pattern, qn_array a, qn_array b,
                               qn_dtype dtype)
{
    qn_shape shape = QN_SHAPE(pattern->count);
    if (!pattern->count)
        return qn_zeros(ctx, dtype, shape);
    qi_arguments args;
    args.count = 0;
    qi_buffer *left = add_matrix(ctx, &args, a, dtype);
    qi_buffer *right = add_matrix(ctx, &args, qn_transpose(b), dtype);
    qi_buffer *values = NULL;
    if (!ctx->status && qi_pattern_list_rows(ctx, pattern))
        values = qi_buffer_for(ctx, dtype, pattern->count);
    qi_text preamble = {0};
    qi_add_numbers_source(&preamble, ctx, dtype);
    qi_kernel *kernel =
        values ? qi_kernel_get(ctx, qi_cl_sparse_pairs, "sparse_times_sparse", &preamble) : NULL;
    if (kernel) {
        qi_arg_buffer(&args, pattern->entry_rows);
        qi_arg_buffer(&args, pattern->indices);
        qi_arg_buffer(&args, values);
        qi_arg_int(&args, pattern->count);
        qi_grid grid = qi_looping_grid(ctx, kernel, qi_groups_for(ctx, pattern->count));
        qi_launch(ctx, kernel, &grid, &args);
    }
    qi_text_free(&preamble);
    qi_buffer_release(left);
    qi_buffer_release(right);
    return qi_wrap_buffer(ctx, dtype, &shape, values);
}

qn_array qi_sparse_times_sparse(qn_context *ctx, qn_array a, qn_array b)
{
    qn_dtype dtype = qi_fit(ctx, qi_promote(qn_dtype_of(a), qn_dtype_of(b)));
    qi_pattern *pattern = product_pattern(ctx, a, b);
    if (!pattern)
        return qi_no_array(ctx);
    qn_array values = product_values(ctx, pattern, qi_without_history(a), qi_without_history(b),
                                     qi_product_type(dtype));
    qn_array result = qi_sparse_wrap(ctx, pattern, qn_astype(values, dtype));
    qi_pattern_release(pattern);
    return qi_with_product_rule(result, a, b);
}
