/* The gradient rules of sparse products, and of the functions that assemble a matrix on the host.
 */
#include "gradient/rules.h"
#include "topics/sparse/product.h"

#include <quern/index.h>
#include <quern/linalg.h>
#include <stdlib.h>

qn_array qi_rows_of_entries(qn_array offsets, qn_array indices)
{
    return QN_EXPR("searchsorted(offsets, arange(indices.size, dtype=int32), side='right') - 1",
                   offsets, indices);
}

static qn_array times(const qi_vjp *call, qn_array cotangent, qn_array factor)
{
    qn_array product = qn_multiply(cotangent, factor);
    return call->is_masked ? qi_guarded(product, cotangent) : product;
}

void qi_sparse_product_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    qn_array columns = call->inputs[1], values = qi_conjugate(call->inputs[2]), x = call->inputs[3];
    qn_array rows = qi_rows_of_entries(call->inputs[0], columns);
    qn_array g = QN_EXPR("$1[rows].reshape(rows.size, -1)", call->cotangents[0], rows);
    if (call->wanted[2]) {
        qn_array factors = QN_EXPR("conj(x[columns]).reshape(g.shape)", g, x, columns);
        call->gradients[2] = qn_sum_axes(times(call, g, factors), QN_AXES(1));
    }
    if (!call->wanted[3])
        return;
    qn_shape shape = qn_shape_of(x);
    qn_array places =
        QN_EXPR("arange(g.shape[1]) + columns[:, None] * array(g.shape[1:])", columns, g);
    call->gradients[3] = qi_added_at(&shape, places, times(call, g, qn_expand_dims(values, 1)));
}

/* The stored values of a matrix that was made from constants, as the result of `call`. */
static qn_array as_result_of(const qi_application *call, const qn_array *inputs, qn_array matrix)
{
    qn_array values = qn_sparse_values(matrix);
    if (!qi_status(matrix.context))
        qi_with_history(matrix.context, call, inputs, &values, &values);
    return qn_sparse_with_values(matrix, values);
}

/* The inputs are the entries' values, rows and columns, and the attachment is the pattern. */
static void assembly_vjp(qn_context *ctx, const qi_vjp *call)
{
    qn_array g = qi_sparse_wrap(ctx, (qi_pattern *)call->attachment, call->cotangents[0]);
    call->gradients[0] = qn_gather(g, call->inputs + 1, 2, 0);
}

qn_array qi_with_assembly_rule(qn_array matrix, qn_array rows, qn_array columns, qn_array values)
{
    static const qi_primitive ASSEMBLY = {"csr_array", .vjp = assembly_vjp};
    qi_csr csr;
    if (!qi_is_watched(values) || !qi_csr_of(matrix.context, matrix, &csr) || !csr.pattern->count)
        return matrix;
    if (qn_ndim(values))
        rows = qn_broadcast_to(rows, qn_shape_of(values));
    const qi_application call = {&ASSEMBLY, NULL, 0, &csr.pattern->counted, 3, 1};
    return as_result_of(&call, (const qn_array[]){values, rows, columns}, matrix);
}

/* The input is the dense matrix, and the attachment is the pattern. */
static void conversion_vjp(qn_context *ctx, const qi_vjp *call)
{
    call->gradients[0] =
        qn_todense(qi_sparse_wrap(ctx, (qi_pattern *)call->attachment, call->cotangents[0]));
}

qn_array qi_with_conversion_rule(qn_array matrix, qn_array dense)
{
    static const qi_primitive CONVERSION = {"tosparse", .vjp = conversion_vjp};
    qi_csr csr;
    if (!qi_is_watched(dense) || !qi_csr_of(matrix.context, matrix, &csr) || !csr.pattern->count)
        return matrix;
    const qi_application call = {&CONVERSION, NULL, 0, &csr.pattern->counted, 1, 1};
    return as_result_of(&call, &dense, matrix);
}

enum { LEFT, RIGHT, PRODUCT, MATRICES };

typedef struct product_patterns {
    qi_counted counted;
    qi_pattern *of[MATRICES];
} product_patterns;

static void destroy_patterns(qi_counted *counted)
{
    for (int i = 0; i < MATRICES; i++)
        qi_pattern_release(((product_patterns *)counted)->of[i]);
    free(counted);
}

static qn_array at_entries_of(qn_array matrix, qi_pattern *pattern)
{
    qn_context *ctx = matrix.context;
    const qn_array places[] = {qi_entry_rows(ctx, pattern), qi_entry_columns(ctx, pattern)};
    return qn_gather(matrix, places, 2, 0);
}

/* The inputs are the stored values of the two factors. */
static void sparse_times_sparse_vjp(qn_context *ctx, const qi_vjp *call)
{
    qi_pattern *const *patterns = ((const product_patterns *)call->attachment)->of;
    qn_array a = qi_sparse_wrap(ctx, patterns[LEFT], call->inputs[LEFT]);
    qn_array b = qi_sparse_wrap(ctx, patterns[RIGHT], call->inputs[RIGHT]);
    qn_array g = qi_sparse_wrap(ctx, patterns[PRODUCT], call->cotangents[0]);
    if (call->wanted[LEFT])
        call->gradients[LEFT] = at_entries_of(qn_matmul(g, qn_adjoint(b)), patterns[LEFT]);
    if (call->wanted[RIGHT])
        call->gradients[RIGHT] = at_entries_of(qn_matmul(qn_adjoint(a), g), patterns[RIGHT]);
}

qn_array qi_with_product_rule(qn_array product, qn_array a, qn_array b)
{
    static const qi_primitive TIMES = {"matmul", .vjp = sparse_times_sparse_vjp};
    qn_context *ctx = product.context;
    if (!(qi_is_watched(a) || qi_is_watched(b)) || !qn_sparse_count(product))
        return product;
    product_patterns *patterns = qi_host_list(ctx, 0, sizeof *patterns);
    if (!patterns)
        return qi_no_array(ctx);
    patterns->counted = (qi_counted){1, destroy_patterns};
    const qn_array matrices[MATRICES] = {a, b, product};
    qi_csr csr;
    for (int i = 0; i < MATRICES && qi_csr_of(ctx, matrices[i], &csr); i++)
        patterns->of[i] = qi_pattern_retain(csr.pattern);
    const qi_application call = {&TIMES, NULL, 0, &patterns->counted, 2, 1};
    product =
        as_result_of(&call, (const qn_array[]){qn_sparse_values(a), qn_sparse_values(b)}, product);
    qi_counted_release(&patterns->counted);
    return product;
}

qn_array qi_without_history(qn_array a)
{
    if (!qi_is_watched(a))
        return qi_own_handle(a);
    if (!qn_is_sparse(a))
        return qn_stop_gradient(a);
    qn_scope scope = qn_scope_begin(a.context);
    return qn_scope_return(scope, qn_sparse_with_values(a, qn_stop_gradient(qn_sparse_values(a))));
}
