/* The public function of each row in the operation table. */
#include "array/elementwise.h"

#include <quern/elementwise.h>

qn_array qn_add(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_ADD, a, b);
}

qn_array qn_subtract(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_SUBTRACT, a, b);
}

qn_array qn_multiply(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_MULTIPLY, a, b);
}

qn_array qn_divide(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_DIVIDE, a, b);
}

qn_array qn_floor_divide(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_FLOOR_DIVIDE, a, b);
}

qn_array qn_remainder(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_REMAINDER, a, b);
}

qn_array qn_fmod(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_FMOD, a, b);
}

qn_array qn_power(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_POWER, a, b);
}

qn_array qn_negative(qn_array a)
{
    return qi_unary(__func__, QI_NEGATIVE, a);
}

qn_array qn_positive(qn_array a)
{
    return qi_unary(__func__, QI_POSITIVE, a);
}

qn_array qn_reciprocal(qn_array a)
{
    return qi_unary(__func__, QI_RECIPROCAL, a);
}

qn_array qn_square(qn_array a)
{
    return qi_unary(__func__, QI_SQUARE, a);
}

qn_array qn_abs(qn_array a)
{
    return qi_unary(__func__, QI_ABS, a);
}

qn_array qn_fabs(qn_array a)
{
    return qi_unary(__func__, QI_FABS, a);
}

qn_array qn_sign(qn_array a)
{
    return qi_unary(__func__, QI_SIGN, a);
}

qn_array qn_copysign(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_COPYSIGN, a, b);
}

qn_array qn_nextafter(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_NEXTAFTER, a, b);
}

qn_array qn_equal(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_EQUAL, a, b);
}

qn_array qn_not_equal(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_NOT_EQUAL, a, b);
}

qn_array qn_less(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_LESS, a, b);
}

qn_array qn_less_equal(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_LESS_EQUAL, a, b);
}

qn_array qn_greater(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_GREATER, a, b);
}

qn_array qn_greater_equal(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_GREATER_EQUAL, a, b);
}

qn_array qn_isnan(qn_array a)
{
    return qi_unary(__func__, QI_ISNAN, a);
}

qn_array qn_isinf(qn_array a)
{
    return qi_unary(__func__, QI_ISINF, a);
}

qn_array qn_isfinite(qn_array a)
{
    return qi_unary(__func__, QI_ISFINITE, a);
}

qn_array qn_signbit(qn_array a)
{
    return qi_unary(__func__, QI_SIGNBIT, a);
}

qn_array qn_logical_and(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_LOGICAL_AND, a, b);
}

qn_array qn_logical_or(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_LOGICAL_OR, a, b);
}

qn_array qn_logical_xor(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_LOGICAL_XOR, a, b);
}

qn_array qn_logical_not(qn_array a)
{
    return qi_unary(__func__, QI_LOGICAL_NOT, a);
}

qn_array qn_bitwise_and(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_BITWISE_AND, a, b);
}

qn_array qn_bitwise_or(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_BITWISE_OR, a, b);
}

qn_array qn_bitwise_xor(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_BITWISE_XOR, a, b);
}

qn_array qn_invert(qn_array a)
{
    return qi_unary(__func__, QI_INVERT, a);
}

qn_array qn_left_shift(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_LEFT_SHIFT, a, b);
}

qn_array qn_right_shift(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_RIGHT_SHIFT, a, b);
}

qn_array qn_minimum(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_MINIMUM, a, b);
}

qn_array qn_maximum(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_MAXIMUM, a, b);
}

qn_array qn_fmin(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_FMIN, a, b);
}

qn_array qn_fmax(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_FMAX, a, b);
}

qn_array qn_floor(qn_array a)
{
    return qi_unary(__func__, QI_FLOOR, a);
}

qn_array qn_ceil(qn_array a)
{
    return qi_unary(__func__, QI_CEIL, a);
}

qn_array qn_trunc(qn_array a)
{
    return qi_unary(__func__, QI_TRUNC, a);
}

qn_array qn_rint(qn_array a)
{
    return qi_unary(__func__, QI_RINT, a);
}

qn_array qn_sqrt(qn_array a)
{
    return qi_unary(__func__, QI_SQRT, a);
}

qn_array qn_cbrt(qn_array a)
{
    return qi_unary(__func__, QI_CBRT, a);
}

qn_array qn_hypot(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_HYPOT, a, b);
}

qn_array qn_exp(qn_array a)
{
    return qi_unary(__func__, QI_EXP, a);
}

qn_array qn_exp2(qn_array a)
{
    return qi_unary(__func__, QI_EXP2, a);
}

qn_array qn_expm1(qn_array a)
{
    return qi_unary(__func__, QI_EXPM1, a);
}

qn_array qn_log(qn_array a)
{
    return qi_unary(__func__, QI_LOG, a);
}

qn_array qn_log2(qn_array a)
{
    return qi_unary(__func__, QI_LOG2, a);
}

qn_array qn_log10(qn_array a)
{
    return qi_unary(__func__, QI_LOG10, a);
}

qn_array qn_log1p(qn_array a)
{
    return qi_unary(__func__, QI_LOG1P, a);
}

qn_array qn_logaddexp(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_LOGADDEXP, a, b);
}

qn_array qn_sin(qn_array a)
{
    return qi_unary(__func__, QI_SIN, a);
}

qn_array qn_cos(qn_array a)
{
    return qi_unary(__func__, QI_COS, a);
}

qn_array qn_tan(qn_array a)
{
    return qi_unary(__func__, QI_TAN, a);
}

qn_array qn_arcsin(qn_array a)
{
    return qi_unary(__func__, QI_ARCSIN, a);
}

qn_array qn_arccos(qn_array a)
{
    return qi_unary(__func__, QI_ARCCOS, a);
}

qn_array qn_arctan(qn_array a)
{
    return qi_unary(__func__, QI_ARCTAN, a);
}

qn_array qn_arctan2(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_ARCTAN2, a, b);
}

qn_array qn_sinh(qn_array a)
{
    return qi_unary(__func__, QI_SINH, a);
}

qn_array qn_cosh(qn_array a)
{
    return qi_unary(__func__, QI_COSH, a);
}

qn_array qn_tanh(qn_array a)
{
    return qi_unary(__func__, QI_TANH, a);
}

qn_array qn_arcsinh(qn_array a)
{
    return qi_unary(__func__, QI_ARCSINH, a);
}

qn_array qn_arccosh(qn_array a)
{
    return qi_unary(__func__, QI_ARCCOSH, a);
}

qn_array qn_arctanh(qn_array a)
{
    return qi_unary(__func__, QI_ARCTANH, a);
}

qn_array qn_deg2rad(qn_array a)
{
    return qi_unary(__func__, QI_DEG2RAD, a);
}

qn_array qn_rad2deg(qn_array a)
{
    return qi_unary(__func__, QI_RAD2DEG, a);
}

qn_array qn_erf(qn_array a)
{
    return qi_unary(__func__, QI_ERF, a);
}

qn_array qn_erfc(qn_array a)
{
    return qi_unary(__func__, QI_ERFC, a);
}

qn_array qn_gamma(qn_array a)
{
    return qi_unary(__func__, QI_GAMMA, a);
}

qn_array qn_gammaln(qn_array a)
{
    return qi_unary(__func__, QI_GAMMALN, a);
}

qn_array qn_conj(qn_array a)
{
    return qi_unary(__func__, QI_CONJ, a);
}

qn_array qn_angle(qn_array a)
{
    return qi_unary(__func__, QI_ANGLE, a);
}

qn_array qn_complex(qn_array a, qn_array b)
{
    return qi_binary(__func__, QI_COMPLEX, a, b);
}
