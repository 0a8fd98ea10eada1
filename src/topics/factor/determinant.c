/* Determinants from the pivots of LU, and their gradients, which are the cofactors. */
#include "gradient/rules.h"
#include "topics/factor/factor.h"

/* One number for each pivot, with the sign of its swap worked in. */
static qn_array with_swaps(qn_array values, qn_array pivots)
{
    qn_array rows = qn_arange_int(values.context, QN_I32, 0, qn_dim(values, 1), 1);
    return qn_where(qn_equal(pivots, rows), values, qn_negative(values));
}

static qn_array sign_of(qn_array factors)
{
    /* Adding 0 turns the sign -0 of a singular matrix into 0. */
    return qn_add(qn_prod_axes(qn_sign(factors), QN_AXES(1)), qn_scalar(factors.context, 0));
}

static qn_array log_magnitude_of(qn_array factors)
{
    return qn_sum_axes(qn_log(qn_abs(factors)), QN_AXES(1));
}

/* The plain product is the more exact. Where a part of it could leave the type's range, the way
 * through logarithms serves. */
static qn_array is_product_safe(qn_array factors)
{
    double range = qi_types[qn_dtype_of(factors)].component == QN_F64 ? 700 : 85;
    qn_array spread = qn_sum_axes(qn_abs(qn_log(qn_abs(factors))), QN_AXES(1));
    return qn_less(spread, qn_scalar(factors.context, range));
}

static qn_array product_of(qn_array factors)
{
    qn_array by_logarithms = qn_multiply(sign_of(factors), qn_exp(log_magnitude_of(factors)));
    return qn_where(is_product_safe(factors), qn_prod_axes(factors, QN_AXES(1)), by_logarithms);
}

/* The product over each of the divisors, which may be in range though the product is not. */
static qn_array product_over(qn_array factors, qn_array divisors)
{
    return QN_EXPR("where($1[:, None], prod(factors, axis=1)[:, None] / divisors,"
                   "      $2[:, None] / sign(divisors) * exp($3[:, None] - log(abs(divisors))))",
                   is_product_safe(factors), sign_of(factors), log_magnitude_of(factors), factors,
                   divisors);
}

/* The conjugates of the cofactors, for a matrix of any rank. Nothing divides by a pivot of 0.
 *
 * Put 1 for each such pivot of U, and write the result as D V, where D is its diagonal. Let W be
 * the inverse of V. Without zeros, the adjugate of U is W det(D) / D. Otherwise, by the Woodbury
 * identity, W gives way to the product of its column at the first zero and its row at the last, and
 * each zero but the last puts a link into det(D): the element of W in its row and in the next
 * zero's column. A link is 0 if the rank is below n - 1. */
static qn_array cofactors_of(qn_array lu, qn_array pivots)
{
    const uint32_t by_unit = QN_MATRIX_UNIT_DIAGONAL | QI_MATRIX_TRUSTED;
    int64_t order = qn_dim(lu, 1);
    qn_array diagonal = qi_diagonals(lu);
    qn_array d = QN_EXPR("where(diagonal == 0, 1, diagonal)", diagonal);
    qn_array w = qi_solve_triangle(qn_divide(lu, qn_expand_dims(d, 2)),
                                   qi_identities(lu, order, order), by_unit | QN_MATRIX_UPPER);
    /* The zeros are numbered from 1, and the other pivots have 0. */
    qn_array number = QN_EXPR("where(diagonal == 0, cumsum(diagonal == 0, axis=1), 0)", diagonal);
    qn_array count = qn_max_axes(number, qn_keepdims(QN_AXES(1)));
    qn_array factors =
        QN_EXPR("links = sum(where(number[:, None] == number[:, :, None] + 1, w, 0), axis=2);"
                "where((number == 0) | (number == count), d, links)",
                number, count, w, d);
    qn_array adjugate =
        QN_EXPR("column = sum(where(number[:, None] == 1, w, 0), axis=2, keepdims=True);"
                "row = sum(where((number == count)[:, :, None], w, 0), axis=1, keepdims=True);"
                "where(count[:, None] == 0, w, column * row) * $1[:, None]",
                product_over(with_swaps(factors, pivots), d), number, count, w);
    qn_array swapped = qi_solve_triangle(lu, qi_adjoint(adjugate), by_unit | QI_MATRIX_ADJOINT);
    return qi_permute_rows(swapped, pivots, QN_MATRIX_TRANSPOSE);
}

/* The two primitives below give a rule to a value that was worked out from constant factors. Their
 * inputs are that value, the matrices and the factors. */
enum { VALUE, MATRICES, FACTORS, PIVOTS, INPUT_COUNT };

static void pass_value(qn_context *ctx, const void *parameters, const qn_array *inputs,
                       qn_array *outputs)
{
    (void)ctx;
    (void)parameters;
    outputs[0] = inputs[VALUE];
}

static qn_array with_rule(const qi_primitive *primitive, qn_array value, qn_array a, qn_array lu,
                          qn_array pivots)
{
    const qn_array inputs[INPUT_COUNT] = {value, a, lu, pivots};
    const qi_spec spec = {qn_dtype_of(value), qn_shape_of(value)};
    qn_array result;
    qi_apply_primitive(a.context, primitive, NULL, 0, inputs, INPUT_COUNT, &spec, &result, 1);
    return result;
}

/* Near a singular matrix its two terms cancel, so it takes the solve that refuses those. */
static void cofactors_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    qn_array m = qn_matmul(qi_adjoint(call->cotangents[0]), call->outputs[0]);
    int64_t order = qn_dim(m, 1);
    qn_array sides = QN_EXPR("sum($1, axis=1)[:, None, None] * $2 - m", qi_diagonals(m),
                             qi_identities(m, order, order), m);
    call->gradients[MATRICES] = qi_solve_square(qi_adjoint(call->inputs[MATRICES]), sides);
}

static void det_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    static const qi_primitive COFACTORS = {"cofactors", .body = pass_value, .vjp = cofactors_vjp};
    qn_array lu = call->inputs[FACTORS], pivots = call->inputs[PIVOTS];
    qn_array cofactors =
        with_rule(&COFACTORS, cofactors_of(lu, pivots), call->inputs[MATRICES], lu, pivots);
    qn_array cotangent = qn_reshape(call->cotangents[0], QN_SHAPE(qn_dim(lu, 0), 1, 1));
    qn_array gradient = qn_multiply(cotangent, cofactors);
    call->gradients[MATRICES] = call->is_masked ? qi_guarded(gradient, cotangent) : gradient;
}

qn_array qn_det(qn_array a)
{
    static const qi_primitive DET = {"det", .body = pass_value, .vjp = det_vjp};
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ONLY_SQUARE))
        return qi_no_array(a.context);
    qn_array lu, pivots;
    qi_lu(qn_stop_gradient(call.a), &lu, &pivots);
    qn_array det = product_of(with_swaps(qi_diagonals(lu), pivots));
    if (qi_is_watched(call.a) && qn_size(call.a))
        det = with_rule(&DET, det, call.a, lu, pivots);
    return qi_end(&call.compound, qi_unstack(&call, det));
}

qn_status qn_slogdet(qn_array a, qn_array *sign, qn_array *log_magnitude)
{
    qn_array *const targets[] = {sign, log_magnitude};
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ONLY_SQUARE))
        return qi_end_several(a.context, NULL, NULL, targets, 2);
    qn_array lu, pivots;
    qi_lu(call.a, &lu, &pivots);
    qn_array factors = with_swaps(qi_diagonals(lu), pivots);
    const qn_array results[] = {qi_unstack(&call, sign_of(factors)),
                                qi_unstack(&call, log_magnitude_of(factors))};
    return qi_end_several(call.ctx, &call.compound, results, targets, 2);
}
