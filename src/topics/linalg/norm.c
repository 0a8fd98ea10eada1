/* Vector norms. */
#include "array/elementwise.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/linalg.h>
#include <quern/reduce.h>
#include <quern/view.h>

/* Blue's method: in one pass, large, middling and small elements are squared at three scales.
 * The operands are the element, the bound of the large ones and their scale. NaN is middling.
 * The gradient of a norm y is a / y in every band, so all of it goes through the middling one. */
static const qi_op BANDS[] = {
    {"large_square", 3,
     .real = "(fabs($0) > $1 ? $0 : ($V)0) * $2 * ((fabs($0) > $1 ? $0 : ($V)0) * $2)"},
    {"middling_square", 3,
     .real = "(fabs($0) > $1 || fabs($0) < $2 ? ($V)0 : $0) * (fabs($0) > $1 ? ($V)0 : $0)",
     .gradients = {"g * a"}},
    {"small_square", 3,
     .real = "(fabs($0) < $1 ? $0 : ($V)0) * $2 * ((fabs($0) < $1 ? $0 : ($V)0) * $2)"},
};

/* From the three sums, the two scales, and the middling sum above which small ones do not count. */
static const qi_op JOIN = {"join_bands", 6, .cost = QI_COST_DIVIDE,
                           .real = "$0 > ($V)0 ? sqrt($0 + $1 * $3 * $3) * $4 : $1 < $5 ? sqrt($1 "
                                   "* $4 * $4 + $2) * $3 : sqrt($1)",
                           .gradients = {"0", "g / where(y == 0, 1, y)", "0"}};

static qn_array band_sum(qn_array a, qn_axes axes, int band, qn_array first, qn_array second)
{
    bool is_complex = qi_is_complex(qn_dtype_of(a));
    qn_array terms = qi_elementwise(NULL, &BANDS[band],
                                    (const qn_array[]){is_complex ? qn_real(a) : a, first, second});
    if (is_complex)
        terms = qn_add(terms, qi_elementwise(NULL, &BANDS[band],
                                             (const qn_array[]){qn_imag(a), first, second}));
    return qn_sum_axes(terms, axes);
}

static qn_array euclidean(qn_array a, qn_axes axes)
{
    qn_context *ctx = a.context;
    bool doubles = qi_types[qn_dtype_of(a)].component == QN_F64;
    qn_array high = qn_scalar(ctx, doubles ? 0x1p450 : 0x1p40),
             low = qn_scalar(ctx, doubles ? 0x1p-500 : 0x1p-62);
    qn_array down = qn_scalar(ctx, doubles ? 0x1p-600 : 0x1p-88),
             up = qn_scalar(ctx, doubles ? 0x1p600 : 0x1p88);
    qn_array large = band_sum(a, axes, 0, high, down);
    qn_array middling = band_sum(a, axes, 1, high, low);
    qn_array small = band_sum(a, axes, 2, low, up);
    return qi_elementwise(NULL, &JOIN, (const qn_array[]){large, middling, small, down, up, low});
}

/* Other orders scale by the element that dominates the sum. */
static qn_array of_any_order(qn_array magnitudes, qn_axes axes, double order)
{
    qn_context *ctx = magnitudes.context;
    qn_array one = qn_scalar(ctx, 1);
    qn_array scale = one;
    if (qn_size(magnitudes)) {
        scale = (order > 0 ? qn_max_axes : qn_min_axes)(magnitudes, qn_keepdims(axes));
        scale = qn_where(qn_logical_and(scale, qn_isfinite(scale)), scale, one);
    }
    qn_array total =
        qn_sum_axes(qn_power(qn_divide(magnitudes, scale), qn_scalar(ctx, order)), axes);
    qn_array root = qn_power(total, qn_scalar(ctx, 1 / order));
    return qn_size(magnitudes) ? qn_multiply(root, qn_reshape(scale, qn_shape_of(total))) : root;
}

static qn_array of_order(qn_array a, qn_axes axes, double order)
{
    if (order == 2)
        return euclidean(a, axes);
    if (order == 0)
        return qn_count_nonzero_axes(a, axes);
    qn_array magnitudes = qn_abs(a);
    if (order == 1 || (order == INFINITY && qn_size(a) == 0))
        return qn_sum_axes(magnitudes, axes);
    if (isinf(order))
        return (order > 0 ? qn_max_axes : qn_min_axes)(magnitudes, axes);
    return of_any_order(magnitudes, axes, order);
}

static qn_array norm(const char *operation, qn_array a, qn_axes axes, double order)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    if (qi_array_get(ctx, a) && isnan(order))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the order is NaN");
    qn_dtype dtype = qn_dtype_of(a);
    dtype = qi_is_inexact(dtype) ? dtype : qi_fit(ctx, QN_F64);
    return qi_end(&call, qn_astype(of_order(qn_astype(a, qi_computed_as(dtype)), axes, order),
                                   qi_types[dtype].component));
}

qn_array qn_norm(qn_array a)
{
    return norm(__func__, a, qn_every_axis(), 2);
}

qn_array qn_norm_axes(qn_array a, qn_axes axes, double order)
{
    return norm(__func__, a, axes, order);
}

qn_array qn_vector_norm(qn_array a, double order)
{
    return qn_norm_axes(a, qn_every_axis(), order);
}
