/* The public functions that rest on LU: solves, inverses and powers. */
#include "array/sparse_hooks.h"
#include "topics/factor/factor.h"

qn_array qn_linalg_solve(qn_array a, qn_array b)
{
    qi_matrix_call call;
    if (qi_enter(a.context, __func__) && qi_sparse_hooks_of(a))
        qi_raise(
            a.context, QN_ERROR_UNSUPPORTED,
            "the matrix is sparse; use spsolve (qn_solve in C), or make it dense with todense");
    if (!qi_begin_matrices(&call, __func__, a, QI_ONLY_SQUARE))
        return qi_no_array(a.context);
    qi_take_sides(&call, b);
    return qi_end(&call.compound, qi_unstack_solution(&call, qi_solve_square(call.a, call.b)));
}

qn_array qn_inv(qn_array a)
{
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ONLY_SQUARE))
        return qi_no_array(a.context);
    int64_t order = qn_dim(call.a, 1);
    qn_array inverse = qi_solve_square(call.a, qi_identities(call.a, order, order));
    return qi_end(&call.compound, qi_unstack(&call, inverse));
}

qn_status qn_lu_factor(qn_array a, qn_array *lu, qn_array *pivots)
{
    qn_array *const targets[] = {lu, pivots};
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ANY_SHAPE))
        return qi_end_several(a.context, NULL, NULL, targets, 2);
    qn_array packed, swaps;
    qi_lu(call.a, &packed, &swaps);
    const qn_array results[] = {qi_unstack(&call, packed), qi_unstack(&call, swaps)};
    return qi_end_several(call.ctx, &call.compound, results, targets, 2);
}

void qi_unpack_lu(qn_array lu, qn_array *l, qn_array *u)
{
    int64_t rows = qn_dim(lu, 1), steps = qi_min(rows, qn_dim(lu, 2));
    *l = qn_add(qn_tril(qn_slice(lu, 2, 0, steps, 1), -1), qi_identities(lu, rows, steps));
    *u = qn_triu(qn_slice(lu, 1, 0, steps, 1), 0);
}

qn_status qn_lu(qn_array a, qn_array *p, qn_array *l, qn_array *u)
{
    qn_array *const targets[] = {p, l, u};
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ANY_SHAPE))
        return qi_end_several(a.context, NULL, NULL, targets, 3);
    qn_array packed, pivots, results[3];
    qi_lu(call.a, &packed, &pivots);
    int64_t rows = qn_dim(packed, 1);
    results[0] =
        qi_permute_rows(qi_identities(qn_real(packed), rows, rows), pivots, QN_MATRIX_TRANSPOSE);
    qi_unpack_lu(packed, &results[1], &results[2]);
    for (int i = 0; i < 3; i++)
        results[i] = qi_unstack(&call, results[i]);
    return qi_end_several(call.ctx, &call.compound, results, targets, 3);
}

qn_array qi_solve_by_lu(qn_array lu, qn_array pivots, qn_array b, uint32_t flags)
{
    uint32_t lower = flags | QN_MATRIX_UNIT_DIAGONAL, upper = flags | QN_MATRIX_UPPER;
    if (flags & QN_MATRIX_TRANSPOSE) {
        qn_array x = qi_solve_triangle(lu, qi_solve_triangle(lu, b, upper), lower);
        return qi_permute_rows(x, pivots, flags);
    }
    qn_array half = qi_solve_triangle(lu, qi_permute_rows(b, pivots, flags), lower);
    return qi_solve_triangle(lu, half, upper);
}

static void check_pivots(qn_array lu, qn_array pivots)
{
    qn_context *ctx = lu.context;
    if (!qi_array_get(ctx, pivots))
        return;
    qn_shape wanted = qn_shape_of(lu), found = qn_shape_of(pivots);
    wanted.rank--;
    if (!qi_is_integer(qn_dtype_of(pivots)))
        qi_raise(ctx, QN_ERROR_TYPE, "the pivots must be integers, not %s",
                 qi_types[qn_dtype_of(pivots)].name);
    else if (!qi_shape_equal(&wanted, &found))
        qi_raise(ctx, QN_ERROR_SHAPE, "these factors need pivots of shape %s, not %s",
                 qi_shape_show(&wanted).text, qi_shape_show(&found).text);
}

qn_array qn_lu_solve(qn_array lu, qn_array pivots, qn_array b, uint32_t flags)
{
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, lu, QI_ONLY_SQUARE))
        return qi_no_array(lu.context);
    qi_check_matrix_flags(call.ctx, flags, QI_MATRIX_ADJOINT);
    check_pivots(lu, pivots);
    qi_take_sides(&call, b);
    if (call.ctx->status)
        return qi_end(&call.compound, qi_no_array(call.ctx));
    qn_shape spread = call.batch;
    spread.dims[spread.rank++] = qn_dim(lu, -1);
    pivots = qn_astype(call.is_folded ? pivots : qn_broadcast_to(pivots, spread), QN_I32);
    pivots = qn_reshape(pivots, QN_SHAPE(qn_dim(call.a, 0), qn_dim(call.a, 1)));
    qn_array x = qi_solve_by_lu(call.a, pivots, call.b, flags);
    return qi_end(&call.compound, qi_unstack_solution(&call, x));
}

qn_array qn_matrix_power(qn_array a, int64_t power)
{
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ONLY_SQUARE))
        return qi_no_array(a.context);
    int64_t order = qn_dim(a, -1);
    qn_array square = power < 0 ? qn_inv(a) : a;
    qn_array result =
        qn_broadcast_to(qn_eye(call.ctx, qn_dtype_of(a), order, order, 0), qn_shape_of(a));
    bool is_first = true;
    for (uint64_t left = power < 0 ? -(uint64_t)power : (uint64_t)power; left; left /= 2) {
        if (left % 2) {
            result = is_first ? square : qn_matmul(result, square);
            is_first = false;
        }
        if (left > 1)
            square = qn_matmul(square, square);
    }
    return qi_end(&call.compound, qn_copy(result));
}
