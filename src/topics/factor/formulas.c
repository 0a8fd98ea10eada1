/* The factorisations of formulas, with the parameters of NumPy's linalg, or else of SciPy's. */
#include "formula/function.h"
#include "topics/factor/factor.h"

#include <math.h>

static uint32_t flag_if(bool holds, uint32_t flag)
{
    return holds ? flag : 0;
}

/* SciPy's `trans`: 0, 1 or 2, or 'N', 'T' or 'C'. */
static uint32_t transposition_at(const qi_call *call, int index)
{
    static const uint32_t FLAGS[] = {0, QN_MATRIX_TRANSPOSE, QI_MATRIX_ADJOINT};
    bool is_named = call->arguments[index].kind == QI_VALUE_STRING;
    int64_t choice = is_named ? qi_choice_at(call, index, "N|T|C") : qi_int_at(call, index);
    if (choice >= 0 && choice <= 2)
        return FLAGS[choice];
    qi_raise(call->ctx, QN_ERROR_ARGUMENT, "'trans' is %lld, and must be 0, 1 or 2",
             (long long)choice);
    return 0;
}

static qn_array run_solve_triangular(qi_call *call)
{
    uint32_t flags = transposition_at(call, 2);
    flags |= flag_if(!qi_flag_at(call, 3), QN_MATRIX_UPPER);
    flags |= flag_if(qi_flag_at(call, 4), QN_MATRIX_UNIT_DIAGONAL);
    return qn_solve_triangular(qi_array_at(call, 0), qi_array_at(call, 1), flags);
}

static qn_array run_lu_factor(qi_call *call)
{
    qn_array results[2];
    qn_lu_factor(qi_array_at(call, 0), &results[0], &results[1]);
    return qi_give_tuple(call, results, 2);
}

static qn_array run_lu(qi_call *call)
{
    qn_array results[3];
    qn_lu(qi_array_at(call, 0), &results[0], &results[1], &results[2]);
    return qi_give_tuple(call, results, 3);
}

/* The two items of the first argument, which `maker` gives. */
static bool read_factors(const qi_call *call, const char *maker, qn_array factors[2])
{
    const qi_value *pair = &call->arguments[0];
    if (pair->kind != QI_VALUE_TUPLE || pair->count != 2)
        return qi_fail(call->ctx, QN_ERROR_ARGUMENT,
                       "the first argument must be the pair that %s gives", maker);
    for (int i = 0; i < 2; i++)
        factors[i] = qi_value_array(call->ctx, &pair->items[i], "each of the pair");
    return !call->ctx->status;
}

static qn_array run_lu_solve(qi_call *call)
{
    qn_array factors[2];
    if (!read_factors(call, "lu_factor", factors))
        return qi_no_array(call->ctx);
    return qn_lu_solve(factors[0], factors[1], qi_array_at(call, 1), transposition_at(call, 2));
}

static qn_array run_cholesky(qi_call *call)
{
    return qn_cholesky(qi_array_at(call, 0), flag_if(qi_flag_at(call, 1), QN_MATRIX_UPPER));
}

static qn_array run_cho_factor(qi_call *call)
{
    bool is_lower = qi_flag_at(call, 1);
    const qn_array results[] = {
        qn_cho_factor(qi_array_at(call, 0), flag_if(!is_lower, QN_MATRIX_UPPER)),
        qn_scalar_bool(call->ctx, is_lower)};
    return qi_give_tuple(call, results, 2);
}

static qn_array run_cho_solve(qi_call *call)
{
    qn_array factors[2];
    if (!read_factors(call, "cho_factor", factors))
        return qi_no_array(call->ctx);
    return qn_cho_solve(factors[0], qi_array_at(call, 1),
                        flag_if(qn_item(factors[1]) == 0, QN_MATRIX_UPPER));
}

static qn_array run_slogdet(qi_call *call)
{
    qn_array results[2];
    qn_slogdet(qi_array_at(call, 0), &results[0], &results[1]);
    return qi_give_tuple(call, results, 2);
}

static qn_array run_matrix_power(qi_call *call)
{
    return qn_matrix_power(qi_array_at(call, 0), qi_int_at(call, 1));
}

static qn_array run_qr(qi_call *call)
{
    enum { REDUCED, COMPLETE, R_ALONE, RAW };
    int mode = qi_choice_at(call, 1, "reduced|complete|r|raw");
    qn_array results[2];
    if (mode == RAW)
        qn_qr_raw(qi_array_at(call, 0), &results[0], &results[1]);
    else
        qn_qr(qi_array_at(call, 0), flag_if(mode == COMPLETE, QN_MATRIX_FULL),
              mode == R_ALONE ? NULL : &results[0], &results[1]);
    return mode == R_ALONE ? results[1] : qi_give_tuple(call, results, 2);
}

/* With `hermitian`, NumPy reads the lower triangle alone. */
static qn_array matrix_at(const qi_call *call, int hermitian_index)
{
    qn_array a = qi_array_at(call, 0);
    if (!qi_flag_at(call, hermitian_index))
        return a;
    if (qn_ndim(a) < 2 || qn_dim(a, -1) != qn_dim(a, -2))
        qi_raise(call->ctx, QN_ERROR_SHAPE, "a Hermitian matrix must be square");
    return qi_hermitian(a);
}

static qn_array run_svd(qi_call *call)
{
    qn_array a = matrix_at(call, 3), results[3];
    if (!qi_flag_at(call, 2))
        return qn_svdvals(a);
    qn_svd(a, flag_if(qi_flag_at(call, 1), QN_MATRIX_FULL), &results[0], &results[1], &results[2]);
    return qi_give_tuple(call, results, 3);
}

static uint32_t triangle_at(const qi_call *call, int index)
{
    return flag_if(qi_choice_at(call, index, "L|U"), QN_MATRIX_UPPER);
}

static qn_array run_eigh(qi_call *call)
{
    qn_array results[2];
    qn_eigh(qi_array_at(call, 0), triangle_at(call, 1), &results[0], &results[1]);
    return qi_give_tuple(call, results, 2);
}

static qn_array run_eigvalsh(qi_call *call)
{
    return qn_eigvalsh(qi_array_at(call, 0), triangle_at(call, 1));
}

static qn_array run_eig(qi_call *call)
{
    qn_array results[2];
    qn_eig(qi_array_at(call, 0), &results[0], &results[1]);
    return qi_give_tuple(call, results, 2);
}

static double tolerance_at(const qi_call *call, int index)
{
    return qi_given(call, index) ? qi_real_at(call, index) : -1;
}

static qn_array run_lstsq(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), results[4];
    double rtol = tolerance_at(call, 2);
    if (qi_given(call, 2) && rtol < 0)
        rtol = qi_epsilon(qi_factor_type(call->ctx, qn_dtype_of(a)));
    qn_lstsq(a, qi_array_at(call, 1), rtol, &results[0], &results[1], &results[2], &results[3]);
    if (qn_dim(a, -2) <= qn_dim(a, -1))
        results[1] = qn_slice(results[1], -1, 0, 0, 1);
    results[2] = qn_astype(results[2], QN_I32);
    return qi_give_tuple(call, results, 4);
}

static void refuse_both(const qi_call *call, int first, int second)
{
    const qi_span *names = call->names;
    if (qi_given(call, first) && qi_given(call, second))
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "give '%.*s' or '%.*s', not both",
                 names[first].length, names[first].start, names[second].length,
                 names[second].start);
}

/* Whether each matrix of the stack has a tolerance of its own. */
static bool has_tolerances(const qi_call *call, int index)
{
    return qi_given(call, index) && qn_ndim(qi_array_at(call, index)) > 0;
}

static qn_array run_pinv(qi_call *call)
{
    refuse_both(call, 1, 3);
    const int rtol = qi_given(call, 1) ? 1 : 3;
    if (has_tolerances(call, rtol))
        return qn_pinv_each(matrix_at(call, 2), qi_array_at(call, rtol));
    return qn_pinv(matrix_at(call, 2), tolerance_at(call, rtol));
}

static qn_array run_matrix_rank(qi_call *call)
{
    refuse_both(call, 1, 3);
    if (qn_ndim(qi_array_at(call, 0)) < 2)
        return qn_count_nonzero(qn_any(qi_array_at(call, 0)));
    qn_array a = matrix_at(call, 2);
    if (has_tolerances(call, 3))
        return qn_matrix_rank_each(a, qi_array_at(call, 3));
    if (!qi_given(call, 1))
        return qn_matrix_rank(a, tolerance_at(call, 3));
    qn_array counts = qn_greater(qn_svdvals(a), qn_expand_dims(qi_array_at(call, 1), -1));
    return qn_count_nonzero_axes(counts, QN_AXES(-1));
}

static qn_norm_order order_at(const qi_call *call, int index)
{
    static const struct {
        double number;
        qn_norm_order order;
    } ORDERS[] = {{2, QN_NORM_2},        {1, QN_NORM_1},        {INFINITY, QN_NORM_INF},
                  {-2, QN_NORM_MINUS_2}, {-1, QN_NORM_MINUS_1}, {-INFINITY, QN_NORM_MINUS_INF}};
    if (call->arguments[index].kind == QI_VALUE_STRING)
        return qi_choice_at(call, index, "fro|nuc") ? QN_NORM_NUCLEAR : QN_NORM_FROBENIUS;
    double number = qi_real_at(call, index);
    for (size_t i = 0; i < QI_COUNT(ORDERS); i++)
        if (number == ORDERS[i].number)
            return ORDERS[i].order;
    qi_raise(call->ctx, QN_ERROR_ARGUMENT,
             "a matrix has no norm of order %g; use 'fro', 'nuc', 1, 2, inf or their negatives",
             number);
    return QN_NORM_2;
}

static qn_array run_cond(qi_call *call)
{
    return qn_cond(qi_array_at(call, 0), qi_given(call, 1) ? order_at(call, 1) : QN_NORM_2);
}

/* The matrices lie along the two `axes`, or the only two. */
static qn_array matrix_norm_over(qn_array a, qn_axes axes, qn_norm_order order)
{
    uint32_t mask;
    qn_shape shape = qn_shape_of(a);
    if (qi_status(a.context) || !qi_check_axes(a.context, &axes, shape.rank, &mask))
        return qi_no_array(a.context);
    if (axes.count) {
        int rows = (axes.axis[0] + shape.rank) % shape.rank;
        int columns = (axes.axis[1] + shape.rank) % shape.rank;
        a = qn_moveaxis(qn_moveaxis(a, rows, -1), columns - (columns > rows), -1);
    }
    return qn_reshape(qn_matrix_norm(a, order),
                      qi_shape_reduce(&shape, mask, axes.flags & QN_AXES_KEEPDIMS));
}

static qn_array run_norm(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    qn_axes axes = qi_axes_at(call, 2);
    axes = qi_flag_at(call, 3) ? qn_keepdims(axes) : axes;
    int count = qi_given(call, 2) ? axes.count : qn_ndim(a);
    bool is_named = call->arguments[1].kind == QI_VALUE_STRING;
    if ((qi_given(call, 1) || qi_given(call, 2)) && count != 2 && (is_named || count != 1))
        qi_raise(call->ctx, QN_ERROR_SHAPE, "this norm is not defined over %d axes", count);
    if (!qi_given(call, 1))
        return qn_norm_axes(a, axes, 2);
    if (count == 2)
        return matrix_norm_over(a, axes, order_at(call, 1));
    return qn_norm_axes(a, axes, qi_real_at(call, 1));
}

static qn_array run_matrix_norm(qi_call *call)
{
    qn_axes axes = QN_AXES(-2, -1);
    return matrix_norm_over(qi_array_at(call, 0), qi_flag_at(call, 1) ? qn_keepdims(axes) : axes,
                            order_at(call, 2));
}

static qn_array run_vector_norm(qi_call *call)
{
    qn_axes axes = qi_axes_at(call, 1);
    return qn_norm_axes(qi_array_at(call, 0), qi_flag_at(call, 2) ? qn_keepdims(axes) : axes,
                        qi_real_at(call, 3));
}

static const qi_function FUNCTIONS[] = {
    {"solve", "a, b", "x with a @ x = b, by LU", qi_run_binary, .binary = qn_linalg_solve},
    {"inv", "a", "the inverse", qi_run_unary, .unary = qn_inv},
    {"det", "a", "the determinant", qi_run_unary, .unary = qn_det},
    {"slogdet", "a", "the determinant's sign, and the logarithm of its magnitude", run_slogdet},
    {"matrix_power", "a, n", "a @ a @ ..., n times", run_matrix_power},
    {"solve_triangular", "a, b, trans=0, lower=False, unit_diagonal=False",
     "x with a @ x = b, from one triangle of a", run_solve_triangular},
    {"lu", "a", "p, l and u with a = p @ l @ u", run_lu},
    {"lu_factor", "a", "the packed LU factors and their pivots", run_lu_factor},
    {"lu_solve", "lu_and_piv, b, trans=0", "x with a @ x = b, from lu_factor(a)", run_lu_solve},
    {"cholesky", "a, *, upper=False", "the triangular l with l @ conj(l).T = a", run_cholesky},
    {"cho_factor", "a, lower=False", "the Cholesky factor, and whether it is lower",
     run_cho_factor},
    {"cho_solve", "c_and_lower, b", "x with a @ x = b, from cho_factor(a)", run_cho_solve},
    {"qr", "a, mode='reduced'", "orthonormal q and triangular r with a = q @ r", run_qr},
    {"svd", "a, full_matrices=True, compute_uv=True, hermitian=False",
     "u, the singular values s, and vh", run_svd},
    {"svdvals", "a", "the singular values, descending", qi_run_unary, .unary = qn_svdvals},
    {"eigh", "a, UPLO='L'", "the eigenvalues and eigenvectors of a Hermitian matrix", run_eigh},
    {"eigvalsh", "a, UPLO='L'", "the eigenvalues of a Hermitian matrix, ascending", run_eigvalsh},
    {"eig", "a", "the eigenvalues and eigenvectors, both complex", run_eig},
    {"eigvals", "a", "the eigenvalues, as complex numbers", qi_run_unary, .unary = qn_eigvals},
    {"lstsq", "a, b, rcond=None",
     "x with the least norm(b - a @ x), its square, the rank and the singular values", run_lstsq},
    {"pinv", "a, rcond=None, hermitian=False, *, rtol=None", "the pseudoinverse", run_pinv},
    {"matrix_rank", "A, tol=None, hermitian=False, *, rtol=None",
     "the number of singular values that count", run_matrix_rank},
    {"cond", "x, p=None", "the condition number", run_cond},
    {"norm", "a, ord=None, axis=None, keepdims=False", "a vector or matrix norm", run_norm},
    {"matrix_norm", "x, *, keepdims=False, ord='fro'", "a norm over the last two axes",
     run_matrix_norm},
    {"vector_norm", "x, *, axis=None, keepdims=False, ord=2", "a vector norm over any axes",
     run_vector_norm},
};

const qi_topic qi_topic_factor = {"Factorisations and norms", FUNCTIONS, QI_COUNT(FUNCTIONS)};
