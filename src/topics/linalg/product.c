/* Products that are sums over a broadcast, and so fuse like any reduction. */
#include "topics/sparse/product.h"
#include "array/elementwise.h"
#include "graph/promote.h"
#include "graph/shards.h"
#include "topics/linalg/gemm.h"

#include <quern/elementwise.h>
#include <quern/linalg.h>
#include <quern/reduce.h>
#include <quern/view.h>

enum { LONG_LINE = 512 };

/* sum(a * b, axis) in the operands' common type; float16 is rounded only at the end. */
static qn_array contract(qn_array a, qn_array b, int axis)
{
    qn_context *ctx = a.context;
    qn_dtype left = qn_dtype_of(a), right = qn_dtype_of(b);
    if (qi_status(ctx))
        return qi_no_array(ctx);
    qn_dtype dtype = qi_fit(ctx, qi_promote(left, right));
    qn_array terms = qn_multiply(dtype == QN_F16 ? qn_astype(a, QN_F32) : a, b);
    qn_array total = (dtype == QN_BOOL ? qn_any_axes : qn_sum_axes)(terms, QN_AXES(axis));
    return qi_converted(total, dtype);
}

static bool check_inner(qn_context *ctx, const qn_shape *a, const qn_shape *b)
{
    if (!a->rank || !b->rank)
        return qi_fail(ctx, QN_ERROR_SHAPE, "a single value has no axis to sum over; use *");
    int64_t left = a->dims[a->rank - 1], right = b->dims[qi_max(b->rank - 2, 0)];
    return left == right ||
           qi_fail(ctx, QN_ERROR_SHAPE,
                   "shapes %s and %s do not fit: the inner lengths are %lld and %lld",
                   qi_shape_show(a).text, qi_shape_show(b).text, (long long)left, (long long)right);
}

/* NumPy's dot makes an array of a plain number, which then counts in the result's type. */
static qn_array strong(qn_array a)
{
    return qn_is_weak(a) ? qn_astype(a, qn_dtype_of(a)) : a;
}

/* Every rank must choose alike, so a sharded array counts whatever a rank's part is. */
static bool is_data(const qi_node *node)
{
    return node->kind == QI_NODE_DATA || qi_split_of(node);
}

/* Whether `a` is a large stored matrix whose elements are neighbours along `axis`. A CPU adds up
 * such lines twice as fast in the matrix product's kernel, which reads many of them side by side.
 */
static bool has_long_lines(qn_array a, int axis)
{
    const qi_array *array = qi_array_get(a.context, a);
    if (!array || !a.context->device.tuning.chunks || array->layout.shape.rank != 2)
        return false;
    const int64_t *lengths = array->layout.shape.dims;
    bool is_stored = is_data(array->storage->node) && array->part == QI_PART_WHOLE;
    return is_stored && array->layout.strides[axis] == 1 && lengths[axis] >= LONG_LINE &&
           lengths[1 - axis] >= LONG_LINE;
}

static qn_array vector_by_matrix(qn_array vector, qn_array matrix)
{
    return qn_ravel(qi_matrix_product(qn_expand_dims(vector, 0), matrix, false));
}

static qn_array product(const char *operation, qn_array a, qn_array b, bool is_dot)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    if (!qi_array_get_any(ctx, a) || !qi_array_get_any(ctx, b))
        return qi_end(&call, qi_no_array(ctx));
    qn_shape left = qn_shape_of(a), right = qn_shape_of(b);
    if (is_dot && (!left.rank || !right.rank))
        return qi_end(&call, qn_multiply(strong(a), strong(b)));
    if (qi_sparse_hooks_of(a) || qi_sparse_hooks_of(b))
        return qi_end(&call, qi_sparse_matmul(ctx, a, b));
    if (!check_inner(ctx, &left, &right))
        return qi_end(&call, qi_no_array(ctx));
    if (qi_wants_matrix_product(&left, &right, is_dot))
        return qi_end(&call, qi_matrix_product(a, b, is_dot));
    if (left.rank == 2 && left.dims[0] == 1 && has_long_lines(b, 1))
        return qi_end(&call, qi_matrix_product(a, b, false));
    if (left.rank == 1 && has_long_lines(b, 1))
        return qi_end(&call, vector_by_matrix(a, b));
    if (right.rank == 1 && has_long_lines(a, 0))
        return qi_end(&call, vector_by_matrix(b, qn_swapaxes(a, 0, 1)));
    if (right.rank == 1)
        return qi_end(&call, contract(a, b, -1));
    a = qn_expand_dims(a, -1);
    if (is_dot)
        for (int batch = 2; batch < right.rank; batch++)
            a = qn_expand_dims(a, -3);
    else if (left.rank > 1)
        b = qn_expand_dims(b, -3);
    return qi_end(&call, contract(a, b, -2));
}

qn_array qn_matmul(qn_array a, qn_array b)
{
    return product(__func__, a, b, false);
}

qn_array qn_dot(qn_array a, qn_array b)
{
    return product(__func__, a, b, true);
}

qn_array qn_vdot(qn_array a, qn_array b)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (qi_array_get(ctx, a) && qi_array_get(ctx, b) && qn_size(a) != qn_size(b))
        qi_raise(ctx, QN_ERROR_SHAPE, "the arrays have %lld and %lld elements",
                 (long long)qn_size(a), (long long)qn_size(b));
    return qi_end(
        &call, contract(qn_ravel(qi_is_complex(qn_dtype_of(a)) ? qn_conj(a) : a), qn_ravel(b), 0));
}

qn_array qn_inner(qn_array a, qn_array b)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    return qi_end(&call, qn_dot(a, qn_ndim(b) > 1 ? qn_swapaxes(b, -1, -2) : b));
}

qn_array qn_cross(qn_array a, qn_array b)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    const qn_shape left = qn_shape_of(a), right = qn_shape_of(b);
    if (!left.rank || !right.rank || qn_dim(a, -1) != 3 || qn_dim(b, -1) != 3)
        qi_raise(ctx, QN_ERROR_SHAPE, "the last axes of shapes %s and %s must have length 3",
                 qi_shape_show(&left).text, qi_shape_show(&right).text);
    qn_array parts[3];
    for (int i = 0; i < 3; i++) {
        int next = (i + 1) % 3, last = (i + 2) % 3;
        parts[i] = qn_subtract(qn_multiply(qn_index(a, -1, next), qn_index(b, -1, last)),
                               qn_multiply(qn_index(a, -1, last), qn_index(b, -1, next)));
    }
    return qi_end(&call, qn_stack(parts, 3, -1));
}

qn_array qn_cross_axis(qn_array a, qn_array b, int axis)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    qn_array last = qn_cross(qn_moveaxis(a, axis, -1), qn_moveaxis(b, axis, -1));
    return qi_end(&call, qn_moveaxis(last, -1, axis));
}
