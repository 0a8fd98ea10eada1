/* Checks the arguments of the public functions, and turns them into stacks and back. */
#include "topics/factor/stack.h"

#include "graph/promote.h"

#include <float.h>
#include <quern/special.h>

qn_dtype qi_factor_type(const qn_context *ctx, qn_dtype dtype)
{
    return qi_is_inexact(dtype) ? qi_computed_as(dtype) : qi_fit(ctx, QN_F64);
}

double qi_epsilon(qn_dtype dtype)
{
    return qi_types[dtype].component == QN_F64 ? DBL_EPSILON : FLT_EPSILON;
}

/* Kernels find an element of a matrix with an int. */
static bool check_size(qn_context *ctx, const qn_shape *shape)
{
    double elements = (double)shape->dims[shape->rank - 2] * (double)shape->dims[shape->rank - 1];
    return elements < 0x1p30 ||
           qi_fail(ctx, QN_ERROR_LIMIT, "shape %s has 2**30 elements or more in one matrix",
                   qi_shape_show(shape).text);
}

static bool check_matrices(qn_context *ctx, const qn_shape *shape, qi_matrix_form form)
{
    if (shape->rank < 2)
        return qi_fail(ctx, QN_ERROR_SHAPE, "shape %s is no matrix: it needs two axes or more",
                       qi_shape_show(shape).text);
    if (form == QI_ONLY_SQUARE && shape->dims[shape->rank - 2] != shape->dims[shape->rank - 1])
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "shape %s is not square in its last two axes; lstsq, pinv, qr and svd take "
                       "any shape",
                       qi_shape_show(shape).text);
    return check_size(ctx, shape);
}

bool qi_begin_matrices(qi_matrix_call *call, const char *operation, qn_array a, qi_matrix_form form)
{
    qn_context *ctx = a.context;
    *call = (qi_matrix_call){.ctx = ctx, .a = qi_no_array(ctx), .b = qi_no_array(ctx)};
    if (!qi_begin(&call->compound, ctx, operation))
        return false;
    qn_shape shape = qn_shape_of(a);
    if (!qi_array_get(ctx, a) || !check_matrices(ctx, &shape, form))
        return true;
    call->batch = qn_shape_from(shape.rank - 2, shape.dims);
    qn_dtype dtype = qi_factor_type(ctx, qn_dtype_of(a));
    call->a = qn_reshape(qn_astype(a, dtype),
                         QN_SHAPE(qi_shape_size(&call->batch), qn_dim(a, -2), qn_dim(a, -1)));
    return true;
}

void qi_check_matrix_flags(qn_context *ctx, uint32_t flags, uint32_t allowed)
{
    if (flags & ~allowed)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "this function does not take the qn_matrix_flags %#x",
                 flags & ~allowed);
}

/* The stack of `a` with its batch broadcast to `batch`. */
static qn_array spread(qn_array a, const qn_shape *batch)
{
    int64_t rows = qn_dim(a, -2), columns = qn_dim(a, -1);
    return qn_reshape(qn_broadcast_to(a, qi_shape_with_matrix(*batch, rows, columns)),
                      QN_SHAPE(qi_shape_size(batch), rows, columns));
}

void qi_take_sides(qi_matrix_call *call, qn_array b)
{
    qn_context *ctx = call->ctx;
    if (!qi_array_get(ctx, b))
        return;
    qn_array a = qi_unstack(call, call->a);
    const qn_shape left = qn_shape_of(a), right = qn_shape_of(b);
    int64_t rows = qn_dim(a, -2);
    call->is_vector = right.rank == 1;
    qn_shape batch = qn_shape_from((int)qi_max(right.rank - 2, 0), right.dims);
    if (!right.rank || right.dims[batch.rank] != rows || !qi_shape_broadcast(&call->batch, &batch))
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "matrices of shape %s do not fit right-hand sides of shape %s, which must be one "
                 "vector of %lld, or matrices of as many rows whose batch broadcasts",
                 qi_shape_show(&left).text, qi_shape_show(&right).text, (long long)rows);
    if (ctx->status)
        return;

    qn_dtype dtype = qi_fit(ctx, qi_promote(qn_dtype_of(a), qi_factor_type(ctx, qn_dtype_of(b))));
    b = spread(qn_astype(call->is_vector ? qn_expand_dims(b, -1) : b, dtype), &call->batch);
    int64_t count = qn_dim(b, 0);
    call->sides = qn_dim(b, 2);
    call->is_folded = qn_dim(call->a, 0) == 1 && count > 1;
    if (call->is_folded)
        b = qn_reshape(qn_swapaxes(b, 0, 1), QN_SHAPE(1, rows, count * call->sides));
    qn_shape stacked = qn_shape_of(b);
    if (ctx->status || !check_size(ctx, &stacked))
        return;
    call->a = qn_astype(call->is_folded ? call->a : spread(a, &call->batch), dtype);
    call->b = b;
}

qn_array qi_unstack(const qi_matrix_call *call, qn_array stack)
{
    qn_shape shape = call->batch, own = qn_shape_of(stack);
    for (int axis = 1; axis < own.rank; axis++)
        shape.dims[shape.rank++] = own.dims[axis];
    if (call->is_folded && own.dims[0] == 1) {
        own.dims[0] = qi_shape_size(&call->batch);
        stack = qn_broadcast_to(stack, own);
    }
    return qn_reshape(stack, shape);
}

qn_array qi_unstack_solution(const qi_matrix_call *call, qn_array x)
{
    if (call->is_folded) {
        qn_shape apart = QN_SHAPE(qn_dim(x, 1), qi_shape_size(&call->batch), call->sides);
        x = qn_swapaxes(qn_reshape(x, apart), 0, 1);
    }
    return qi_unstack(call, call->is_vector ? qn_index(x, -1, 0) : x);
}

qn_array qi_transposed(qn_array a)
{
    return qn_swapaxes(a, -1, -2);
}

qn_array qi_conjugated(qn_array a)
{
    return qi_is_complex(qn_dtype_of(a)) ? qn_conj(a) : a;
}

qn_array qi_adjoint(qn_array a)
{
    return qi_transposed(qi_conjugated(a));
}

qn_array qi_diagonals(qn_array a)
{
    return qn_diagonal_axes(a, 0, -2, -1);
}

qn_array qi_hermitian(qn_array a)
{
    qn_array on_diagonal = qn_eye(a.context, QN_BOOL, qn_dim(a, -1), qn_dim(a, -1), 0);
    qn_array below = qn_tril(a, -1);
    return qn_where(on_diagonal, qn_real(a), qn_add(below, qi_adjoint(below)));
}

qn_array qi_identities(qn_array like, int64_t rows, int64_t columns)
{
    return qn_broadcast_to(qn_eye(like.context, qn_dtype_of(like), rows, columns, 0),
                           QN_SHAPE(qn_dim(like, 0), rows, columns));
}

qn_array qi_times(qn_array a, double factor)
{
    return qn_multiply(a, qn_scalar(a.context, factor));
}

qn_array qi_scales(qn_array a, qn_axes axes)
{
    qn_context *ctx = a.context;
    double least = qi_epsilon(qn_dtype_of(a)) == DBL_EPSILON ? DBL_MIN : FLT_MIN;
    qn_array largest = qn_max_axes(qn_abs(a), qn_keepdims(axes));
    qn_array bounded = qn_clip(largest, qn_scalar(ctx, least), qn_scalar(ctx, 1 / least));
    qn_array mantissa;
    qn_frexp(bounded, &mantissa, NULL);
    qn_array power = qn_divide(bounded, qi_times(mantissa, 2));
    return qn_eval(qn_add(power, qi_times(largest, 0)));
}
