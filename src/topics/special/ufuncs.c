/* NumPy's less common elementwise functions. */
#include "array/elementwise.h"
#include "topics/special/both.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/view.h>

extern const char qi_cl_divisors[];

static double fold_heaviside(double a, double at_zero)
{
    return a == 0 ? at_zero : isnan(a) ? a : a > 0;
}

static double fold_logaddexp2(double a, double b)
{
    return a == b ? a + 1 : fmax(a, b) + log1p(exp2(-fabs(a - b))) / M_LN2;
}

static const qi_op HEAVISIDE = {
    "heaviside",
    2,
    QI_RULE_FLOAT,
    .real = "$0 == ($V)0 ? $1 : $0 > ($V)0 ? ($V)1 : $0 < ($V)0 ? ($V)0 : $0",
    .fold_binary = fold_heaviside,
    .gradients = {"0", "where(a == 0, g, 0)"}};
static const qi_op LOGADDEXP2 = {
    "logaddexp2",
    2,
    QI_RULE_FLOAT,
    .cost = QI_COST_FUNCTION,
    .real = "$0 == $1 ? $0 + 1 : fmax($0, $1) + log1p(exp2(-fabs($0 - $1))) / T_LN2",
    .fold_binary = fold_logaddexp2,
    .gradients = {"g * where(a == b, 0.5, expit((a - b) * log(2)))",
                  "g * where(a == b, 0.5, expit((b - a) * log(2)))"}};
static const qi_op GCD = {"gcd", 2, .cost = 4 * QI_COST_FUNCTION, .integer = "gcd_T($0, $1)",
                          .library = qi_cl_divisors};
static const qi_op LCM = {"lcm", 2, .cost = 4 * QI_COST_FUNCTION, .integer = "lcm_T($0, $1)",
                          .library = qi_cl_divisors};
static const qi_op BIT_COUNT = {"bitwise_count", 1, QI_RULE_NUMBER,
                                .integer = "$T(popcount(abs($0)))"};

qn_array qn_heaviside(qn_array a, qn_array at_zero)
{
    return qi_elementwise(__func__, &HEAVISIDE, (const qn_array[]){a, at_zero});
}

qn_array qn_logaddexp2(qn_array a, qn_array b)
{
    return qi_elementwise(__func__, &LOGADDEXP2, (const qn_array[]){a, b});
}

qn_array qn_gcd(qn_array a, qn_array b)
{
    return qi_elementwise(__func__, &GCD, (const qn_array[]){a, b});
}

qn_array qn_lcm(qn_array a, qn_array b)
{
    return qi_elementwise(__func__, &LCM, (const qn_array[]){a, b});
}

qn_array qn_bitwise_count(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_astype(qi_elementwise(NULL, &BIT_COUNT, &a), QN_U8));
}

static qn_array test_imaginary_part(const char *operation, qi_op_id test, qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, operation))
        return qi_no_array(a.context);
    return qi_end(&call,
                  qi_binary(NULL, test, qn_imag(a), qi_literal(a.context, qi_scalar_int(0))));
}

qn_array qn_isreal(qn_array a)
{
    return test_imaginary_part(__func__, QI_EQUAL, a);
}

qn_array qn_iscomplex(qn_array a)
{
    return test_imaginary_part(__func__, QI_NOT_EQUAL, a);
}

qn_array qn_float_power(qn_array a, qn_array b)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    bool is_complex = qi_is_complex(qn_dtype_of(a)) || qi_is_complex(qn_dtype_of(b));
    return qi_end(&call, qn_power(qn_astype(a, qi_fit(ctx, is_complex ? QN_C128 : QN_F64)), b));
}

qn_status qn_divmod(qn_array a, qn_array b, qn_array *quotient, qn_array *remainder)
{
    qn_context *ctx = qi_either_context(a, b);
    const qn_array parts[] = {qi_binary(__func__, QI_FLOOR_DIVIDE, a, b),
                              qi_binary(__func__, QI_REMAINDER, a, b)};
    return qi_give_both(ctx, parts, quotient, remainder);
}
