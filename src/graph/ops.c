/* The rows of the operation table. */
#include "graph/ops.h"

#include <complex.h>
#include <float.h>
#include <math.h>
#include <quern/device.h>

const qi_op qi_ops[QI_OP_END] = {
    [QI_ADD] = {"add", 2, QI_RULE_PROMOTE, "a + b", .flags = QI_OP_LINEAR, .boolean = "$0 | $1", .integer = "$T($U($0) + $U($1))", .real = "$0 + $1", .pair = "$0 + $1"},
    [QI_SUBTRACT] = {"subtract", 2, QI_RULE_PROMOTE, "a - b", .flags = QI_OP_LINEAR, .integer = "$T($U($0) - $U($1))", .real = "$0 - $1", .pair = "$0 - $1"},
    [QI_MULTIPLY] = {"multiply", 2, QI_RULE_PROMOTE, "a * b", .boolean = "$0 & $1", .integer = "$T($U($0) * $U($1))", .real = "$0 * $1", .pair = "cmultiply_T($0, $1)"},
    [QI_DIVIDE] = {"divide", 2, QI_RULE_DIVIDE, "a / b, in floats", .cost = QI_COST_DIVIDE, .real = "$0 / $1", .pair = "cdivide_T($0, $1)"},
    [QI_FLOOR_DIVIDE] = {"floor_divide", 2, QI_RULE_NUMBER, "a // b, rounded down", .cost = QI_COST_DIVIDE, .integer = "ifloor_divide_T($0, $1)", .natural = "udivide_T($0, $1)", .real = "floor_divide_T($0, $1)"},
    [QI_REMAINDER] = {"remainder", 2, QI_RULE_NUMBER, "a % b, with the sign of b", .cost = QI_COST_DIVIDE, .integer = "iremainder_T($0, $1)", .natural = "uremainder_T($0, $1)", .real = "remainder_T($0, $1)"},
    [QI_FMOD] = {"fmod", 2, QI_RULE_NUMBER, "the remainder with the sign of a", .cost = QI_COST_DIVIDE, .integer = "ifmod_T($0, $1)", .natural = "uremainder_T($0, $1)", .real = "fmod($0, $1)", .fold_binary = fmod},
    [QI_POWER] = {"power", 2, QI_RULE_NUMBER, "a ** b", .cost = QI_COST_FUNCTION, .integer = "ipower_T($0, $1)", .real = "pow($0, $1)", .pair = "cpower_T($0, $1)", .fold_binary = pow},
    [QI_NEGATIVE] = {"negative", 1, QI_RULE_PROMOTE, "-a", .flags = QI_OP_LINEAR, .integer = "$T(-$U($0))", .real = "-$0", .pair = "-$0"},
    [QI_POSITIVE] = {"positive", 1, QI_RULE_PROMOTE, "+a", .flags = QI_OP_LINEAR, .integer = "$0", .real = "$0", .pair = "$0"},
    [QI_RECIPROCAL] = {"reciprocal", 1, QI_RULE_NUMBER, "1 / a, in the type of a", .cost = QI_COST_DIVIDE, .integer = "abs($0) == $U(($V)1) ? $0 : ($V)0", .real = "($V)1 / $0", .pair = "cdivide_T((T2)(1, 0), $0)"},
    [QI_SQUARE] = {"square", 1, QI_RULE_NUMBER, "a * a", .integer = "$T($U($0) * $U($0))", .real = "$0 * $0", .pair = "cmultiply_T($0, $0)"},
    [QI_ABS] = {"abs", 1, QI_RULE_PROMOTE, "the absolute value", .result = QI_RESULT_COMPONENT, .boolean = "$0", .integer = "$T(abs($0))", .real = "fabs($0)", .pair = "cabs_T($0)", .fold_unary = fabs},
    [QI_SIGN] = {"sign", 1, QI_RULE_PROMOTE, "-1, 0 or 1; a / abs(a) for complex", .integer = "clamp($0, ($V)-1, ($V)1)", .natural = "min($0, ($V)1)", .real = "$0 > ($V)0 ? ($V)1 : $0 < ($V)0 ? ($V)-1 : $0 - $0", .pair = "csign_T($0)"},
    [QI_COPYSIGN] = {"copysign", 2, QI_RULE_FLOAT, "a with the sign of b", .real = "copysign($0, $1)", .fold_binary = copysign},
    [QI_NEXTAFTER] = {"nextafter", 2, QI_RULE_FLOAT, "the next float after a towards b", .real = "nextafter($0, $1)", .half = "next_half_T($0, $1)", .fold_binary = nextafter},
    [QI_EQUAL] = {"equal", 2, QI_RULE_COMPARE, "a == b", .result = QI_RESULT_BOOL, .boolean = "$0 == $1", .integer = "$0 == $1", .real = "$0 == $1", .pair = "all($0 == $1)"},
    [QI_NOT_EQUAL] = {"not_equal", 2, QI_RULE_COMPARE, "a != b", .result = QI_RESULT_BOOL, .boolean = "$0 != $1", .integer = "$0 != $1", .real = "$0 != $1", .pair = "any($0 != $1)"},
    [QI_LESS] = {"less", 2, QI_RULE_COMPARE, "a < b", .result = QI_RESULT_BOOL, .boolean = "$0 < $1", .integer = "$0 < $1", .real = "$0 < $1", .pair = "cless_T($0, $1)"},
    [QI_LESS_EQUAL] = {"less_equal", 2, QI_RULE_COMPARE, "a <= b", .result = QI_RESULT_BOOL, .boolean = "$0 <= $1", .integer = "$0 <= $1", .real = "$0 <= $1", .pair = "cless_equal_T($0, $1)"},
    [QI_GREATER] = {"greater", 2, QI_RULE_COMPARE, "a > b", .result = QI_RESULT_BOOL, .boolean = "$0 > $1", .integer = "$0 > $1", .real = "$0 > $1", .pair = "cless_T($1, $0)"},
    [QI_GREATER_EQUAL] = {"greater_equal", 2, QI_RULE_COMPARE, "a >= b", .result = QI_RESULT_BOOL, .boolean = "$0 >= $1", .integer = "$0 >= $1", .real = "$0 >= $1", .pair = "cless_equal_T($1, $0)"},
    [QI_ISNAN] = {"isnan", 1, QI_RULE_PROMOTE, "whether a is NaN", .result = QI_RESULT_BOOL, .boolean = "($V)0", .integer = "($V)0", .real = "isnan($0)", .pair = "any(isnan($0))"},
    [QI_ISINF] = {"isinf", 1, QI_RULE_PROMOTE, "whether a is infinite", .result = QI_RESULT_BOOL, .boolean = "($V)0", .integer = "($V)0", .real = "isinf($0)", .pair = "any(isinf($0))"},
    [QI_ISFINITE] = {"isfinite", 1, QI_RULE_PROMOTE, "whether a is neither NaN nor infinite", .result = QI_RESULT_BOOL, .boolean = "($V)1", .integer = "($V)1", .real = "isfinite($0)", .pair = "all(isfinite($0))"},
    [QI_SIGNBIT] = {"signbit", 1, QI_RULE_PROMOTE, "whether the sign bit is set", .result = QI_RESULT_BOOL, .boolean = "($V)0", .integer = "$0 < ($V)0", .real = "signbit($0)"},
    [QI_LOGICAL_AND] = {"logical_and", 2, QI_RULE_LOGICAL, "whether both are not zero", .boolean = "$0 & $1"},
    [QI_LOGICAL_OR] = {"logical_or", 2, QI_RULE_LOGICAL, "whether either is not zero", .boolean = "$0 | $1"},
    [QI_LOGICAL_XOR] = {"logical_xor", 2, QI_RULE_LOGICAL, "whether exactly one is not zero", .boolean = "$0 ^ $1"},
    [QI_LOGICAL_NOT] = {"logical_not", 1, QI_RULE_LOGICAL, "whether a is zero", .boolean = "$0 ^ ($V)1"},
    [QI_BITWISE_AND] = {"bitwise_and", 2, QI_RULE_PROMOTE, "a & b", .boolean = "$0 & $1", .integer = "$0 & $1"},
    [QI_BITWISE_OR] = {"bitwise_or", 2, QI_RULE_PROMOTE, "a | b", .boolean = "$0 | $1", .integer = "$0 | $1"},
    [QI_BITWISE_XOR] = {"bitwise_xor", 2, QI_RULE_PROMOTE, "a ^ b", .boolean = "$0 ^ $1", .integer = "$0 ^ $1"},
    [QI_INVERT] = {"invert", 1, QI_RULE_PROMOTE, "~a", .boolean = "$0 ^ ($V)1", .integer = "~$0"},
    [QI_LEFT_SHIFT] = {"left_shift", 2, QI_RULE_NUMBER, "a << b", .integer = "$U($1) < $U(($V)T_BITS) ? $T($U($0) << $U($1)) : ($V)0"},
    [QI_RIGHT_SHIFT] = {"right_shift", 2, QI_RULE_NUMBER, "a >> b", .integer = "$0 >> min($U($1), $U(($V)(T_BITS - 1)))", .natural = "$1 < ($V)T_BITS ? $0 >> $1 : ($V)0"},
    [QI_WHERE] = {"where", 3, QI_RULE_SELECT, "b where a is not zero, and c elsewhere", .boolean = "$C ? $1 : $2", .integer = "$C ? $1 : $2", .real = "$C ? $1 : $2", .pair = "$C ? $1 : $2"},
    [QI_MINIMUM] = {"minimum", 2, QI_RULE_PROMOTE, "the smaller; NaN wins", .boolean = "$0 & $1", .integer = "min($0, $1)", .real = "$0 < $1 || isnan($0) ? $0 : $1", .pair = "any(isnan($0)) || cless_equal_T($0, $1) ? $0 : $1"},
    [QI_MAXIMUM] = {"maximum", 2, QI_RULE_PROMOTE, "the larger; NaN wins", .boolean = "$0 | $1", .integer = "max($0, $1)", .real = "$0 > $1 || isnan($0) ? $0 : $1", .pair = "any(isnan($0)) || cless_equal_T($1, $0) ? $0 : $1"},
    [QI_FMIN] = {"fmin", 2, QI_RULE_PROMOTE, "the smaller; NaN loses", .boolean = "$0 & $1", .integer = "min($0, $1)", .real = "$0 < $1 || isnan($1) ? $0 : $1", .pair = "any(isnan($1)) || cless_equal_T($0, $1) ? $0 : $1", .fold_binary = fmin},
    [QI_FMAX] = {"fmax", 2, QI_RULE_PROMOTE, "the larger; NaN loses", .boolean = "$0 | $1", .integer = "max($0, $1)", .real = "$0 > $1 || isnan($1) ? $0 : $1", .pair = "any(isnan($1)) || cless_equal_T($1, $0) ? $0 : $1", .fold_binary = fmax},
    [QI_FLOOR] = {"floor", 1, QI_RULE_PROMOTE, "rounded down", .boolean = "$0", .integer = "$0", .real = "floor($0)", .fold_unary = floor},
    [QI_CEIL] = {"ceil", 1, QI_RULE_PROMOTE, "rounded up", .boolean = "$0", .integer = "$0", .real = "ceil($0)", .fold_unary = ceil},
    [QI_TRUNC] = {"trunc", 1, QI_RULE_PROMOTE, "rounded towards zero", .boolean = "$0", .integer = "$0", .real = "trunc($0)", .fold_unary = trunc},
    [QI_RINT] = {"rint", 1, QI_RULE_FLOAT, "rounded to the nearest, halves to even", .flags = QI_OP_LINEAR, .real = "rint($0)", .pair = "rint($0)", .fold_unary = rint},
    [QI_SQRT] = {"sqrt", 1, QI_RULE_FLOAT, "the square root", .cost = QI_COST_DIVIDE, .real = "sqrt($0)", .pair = "csqrt_T($0)", .fold_unary = sqrt, .fold_pair = csqrt},
    [QI_CBRT] = {"cbrt", 1, QI_RULE_FLOAT, "the cube root", .cost = QI_COST_FUNCTION, .real = "cbrt($0)", .fold_unary = cbrt},
    [QI_HYPOT] = {"hypot", 2, QI_RULE_FLOAT, "sqrt(a**2 + b**2) without overflow", .cost = QI_COST_FUNCTION, .real = "hypot($0, $1)", .fold_binary = hypot},
    [QI_EXP] = {"exp", 1, QI_RULE_FLOAT, "e ** a", .cost = QI_COST_FUNCTION, .real = "exp($0)", .pair = "cexp_T($0)", .fold_unary = exp, .fold_pair = cexp},
    [QI_EXP2] = {"exp2", 1, QI_RULE_FLOAT, "2 ** a", .cost = QI_COST_FUNCTION, .real = "exp2($0)", .pair = "cexp2_T($0)", .fold_unary = exp2},
    [QI_EXPM1] = {"expm1", 1, QI_RULE_FLOAT, "exp(a) - 1, accurate near 0", .cost = QI_COST_FUNCTION, .real = "expm1($0)", .pair = "cexpm1_T($0)", .fold_unary = expm1},
    [QI_LOG] = {"log", 1, QI_RULE_FLOAT, "the natural logarithm", .cost = QI_COST_FUNCTION, .real = "log($0)", .pair = "clog_T($0)", .fold_unary = log, .fold_pair = clog},
    [QI_LOG2] = {"log2", 1, QI_RULE_FLOAT, "the logarithm to base 2", .cost = QI_COST_FUNCTION, .real = "log2($0)", .pair = "clog2_T($0)", .fold_unary = log2},
    [QI_LOG10] = {"log10", 1, QI_RULE_FLOAT, "the logarithm to base 10", .cost = QI_COST_FUNCTION, .real = "log10($0)", .pair = "clog10_T($0)", .fold_unary = log10},
    [QI_LOG1P] = {"log1p", 1, QI_RULE_FLOAT, "log(1 + a), accurate near 0", .cost = QI_COST_FUNCTION, .real = "log1p($0)", .pair = "clog1p_T($0)", .fold_unary = log1p},
    [QI_LOGADDEXP] = {"logaddexp", 2, QI_RULE_FLOAT, "log(exp(a) + exp(b)) without overflow", .cost = QI_COST_FUNCTION, .real = "$0 == $1 ? $0 + T_LN2 : fmax($0, $1) + log1p(exp(-fabs($0 - $1)))"},
    [QI_SIN] = {"sin", 1, QI_RULE_FLOAT, "the sine", .cost = QI_COST_FUNCTION, .real = "sin($0)", .pair = "csin_T($0)", .fold_unary = sin, .fold_pair = csin},
    [QI_COS] = {"cos", 1, QI_RULE_FLOAT, "the cosine", .cost = QI_COST_FUNCTION, .real = "cos($0)", .pair = "ccos_T($0)", .fold_unary = cos, .fold_pair = ccos},
    [QI_TAN] = {"tan", 1, QI_RULE_FLOAT, "the tangent", .cost = QI_COST_FUNCTION, .real = "tan($0)", .pair = "ctan_T($0)", .fold_unary = tan, .fold_pair = ctan},
    [QI_ARCSIN] = {"arcsin", 1, QI_RULE_FLOAT, "the inverse sine", .cost = QI_COST_FUNCTION, .real = "asin($0)", .pair = "casin_T($0)", .fold_unary = asin, .fold_pair = casin},
    [QI_ARCCOS] = {"arccos", 1, QI_RULE_FLOAT, "the inverse cosine", .cost = QI_COST_FUNCTION, .real = "acos($0)", .pair = "cacos_T($0)", .fold_unary = acos, .fold_pair = cacos},
    [QI_ARCTAN] = {"arctan", 1, QI_RULE_FLOAT, "the inverse tangent", .cost = QI_COST_FUNCTION, .real = "atan($0)", .pair = "catan_T($0)", .fold_unary = atan, .fold_pair = catan},
    [QI_ARCTAN2] = {"arctan2", 2, QI_RULE_FLOAT, "the angle of the point (b, a)", .cost = QI_COST_FUNCTION, .real = "atan2($0, $1)", .fold_binary = atan2},
    [QI_SINH] = {"sinh", 1, QI_RULE_FLOAT, "the hyperbolic sine", .cost = QI_COST_FUNCTION, .real = "sinh($0)", .pair = "csinh_T($0)", .fold_unary = sinh, .fold_pair = csinh},
    [QI_COSH] = {"cosh", 1, QI_RULE_FLOAT, "the hyperbolic cosine", .cost = QI_COST_FUNCTION, .real = "cosh($0)", .pair = "ccosh_T($0)", .fold_unary = cosh, .fold_pair = ccosh},
    [QI_TANH] = {"tanh", 1, QI_RULE_FLOAT, "the hyperbolic tangent", .cost = QI_COST_FUNCTION, .real = "tanh($0)", .pair = "ctanh_T($0)", .fold_unary = tanh, .fold_pair = ctanh},
    [QI_ARCSINH] = {"arcsinh", 1, QI_RULE_FLOAT, "the inverse hyperbolic sine", .cost = QI_COST_FUNCTION, .real = "asinh($0)", .pair = "casinh_T($0)", .fold_unary = asinh, .fold_pair = casinh},
    [QI_ARCCOSH] = {"arccosh", 1, QI_RULE_FLOAT, "the inverse hyperbolic cosine", .cost = QI_COST_FUNCTION, .real = "acosh($0)", .pair = "cacosh_T($0)", .fold_unary = acosh, .fold_pair = cacosh},
    [QI_ARCTANH] = {"arctanh", 1, QI_RULE_FLOAT, "the inverse hyperbolic tangent", .cost = QI_COST_FUNCTION, .real = "atanh($0)", .pair = "catanh_T($0)", .fold_unary = atanh, .fold_pair = catanh},
    [QI_DEG2RAD] = {"deg2rad", 1, QI_RULE_FLOAT, "degrees to radians", .real = "$0 * K(0.017453292519943295)"},
    [QI_RAD2DEG] = {"rad2deg", 1, QI_RULE_FLOAT, "radians to degrees", .real = "$0 * K(57.29577951308232)"},
    [QI_ERF] = {"erf", 1, QI_RULE_FLOAT, "the error function", .cost = QI_COST_FUNCTION, .real = "erf($0)", .fold_unary = erf},
    [QI_ERFC] = {"erfc", 1, QI_RULE_FLOAT, "1 - erf(a), accurate for large a", .cost = QI_COST_FUNCTION, .real = "erfc($0)", .fold_unary = erfc},
    [QI_GAMMA] = {"gamma", 1, QI_RULE_FLOAT, "the gamma function", .cost = QI_COST_FUNCTION, .real = "tgamma($0)", .fold_unary = tgamma},
    [QI_GAMMALN] = {"gammaln", 1, QI_RULE_FLOAT, "the logarithm of abs(gamma(a))", .cost = QI_COST_FUNCTION, .real = "lgamma($0)", .fold_unary = lgamma},
    [QI_CONJ] = {"conj", 1, QI_RULE_NUMBER, "the complex conjugate", .integer = "$0", .real = "$0", .pair = "(T2)($0.x, -$0.y)", .fold_pair = conj},
    [QI_ANGLE] = {"angle", 1, QI_RULE_FLOAT, "the phase in radians", .result = QI_RESULT_COMPONENT, .cost = QI_COST_FUNCTION, .real = "atan2(($V)0, $0)", .pair = "atan2($0.y, $0.x)"},
    [QI_COMPLEX] = {"complex", 2, QI_RULE_FLOAT, "a + b*1j", .result = QI_RESULT_COMPLEX, .flags = QI_OP_BY_LANE, .real = "(T2)($0, $1)"},
    [QI_REAL_PART] = {"real_part", 1, QI_RULE_PROMOTE, NULL, .result = QI_RESULT_COMPONENT, .pair = "$0.x"},
    [QI_IMAG_PART] = {"imag_part", 1, QI_RULE_PROMOTE, NULL, .result = QI_RESULT_COMPONENT, .pair = "$0.y"},
    [QI_QUOTIENT] = {"quotient", 2, QI_RULE_NUMBER, NULL, .cost = QI_COST_DIVIDE, .integer = "$T($U($0) / $U($1))"},
    [QI_MODULO] = {"modulo", 2, QI_RULE_NUMBER, NULL, .cost = QI_COST_DIVIDE, .integer = "$T($U($0) % $U($1))"},
    [QI_BEATS_MIN] = {"beats_min", 2, QI_RULE_PROMOTE, NULL, .result = QI_RESULT_BOOL, .boolean = "$0 < $1", .integer = "$0 < $1", .real = "$0 < $1 || (isnan($0) && !isnan($1))", .pair = "!any(isnan($1)) && (any(isnan($0)) || cless_T($0, $1))"},
    [QI_BEATS_MAX] = {"beats_max", 2, QI_RULE_PROMOTE, NULL, .result = QI_RESULT_BOOL, .boolean = "$0 > $1", .integer = "$0 > $1", .real = "$0 > $1 || (isnan($0) && !isnan($1))", .pair = "!any(isnan($1)) && (any(isnan($0)) || cless_T($1, $0))"},
    [QI_CHECK] = {"check", 3, QI_RULE_SELECT, NULL, .flags = QI_OP_BY_LANE | QI_OP_FAULTS, .boolean = "$0 ? $2 : (*faults = $1, $2)", .integer = "$0 ? $2 : (*faults = $1, $2)", .real = "$0 ? $2 : (*faults = $1, $2)", .pair = "$0 ? $2 : (*faults = $1, $2)"},
};

const char *qi_op_form(const qi_op *op, qn_dtype dtype)
{
    switch (qi_types[dtype].kind) {
    case 'b':
        return op->boolean;
    case 'i':
        return op->integer;
    case 'u':
        return op->natural ? op->natural : op->integer;
    case 'f':
        return dtype == QN_F16 && op->half ? op->half : op->real;
    default:
        return op->pair;
    }
}

/* On bool, the sum is `any` and the product `all`. */
const qi_reducer qi_reducers[QI_REDUCER_END] = {
    [QI_REDUCE_SUM] = {"sum", QI_ADD, QI_IDENTITY_ZERO},
    [QI_REDUCE_PROD] = {"prod", QI_MULTIPLY, QI_IDENTITY_ONE},
    [QI_REDUCE_MIN] = {"min", QI_MINIMUM, QI_IDENTITY_GREATEST},
    [QI_REDUCE_MAX] = {"max", QI_MAXIMUM, QI_IDENTITY_LEAST},
    [QI_REDUCE_NANMIN] = {"nanmin", QI_FMIN, QI_IDENTITY_GREATEST, .skips_nan = true},
    [QI_REDUCE_NANMAX] = {"nanmax", QI_FMAX, QI_IDENTITY_LEAST, .skips_nan = true},
    [QI_REDUCE_ARGMIN] = {"argmin", QI_BEATS_MIN, QI_IDENTITY_GREATEST, .gives_place = true},
    [QI_REDUCE_ARGMAX] = {"argmax", QI_BEATS_MAX, QI_IDENTITY_LEAST, .gives_place = true},
};

qi_scalar qi_reducer_identity(const qi_reducer *reducer, qn_dtype dtype, uint32_t features)
{
    if (reducer->identity == QI_IDENTITY_ZERO || reducer->identity == QI_IDENTITY_ONE)
        return qi_scalar_cast(qi_scalar_int(reducer->identity == QI_IDENTITY_ONE), dtype);
    bool greatest = reducer->identity == QI_IDENTITY_GREATEST;
    if (!qi_is_inexact(dtype))
        return qi_integer_limit(dtype, greatest);
    /* VideoCore IV has neither infinity nor NaN. */
    double bound = !(features & QN_HAS_INF_NAN) ? FLT_MAX : reducer->skips_nan ? NAN : INFINITY;
    double value = greatest ? bound : -bound;
    return (qi_scalar){.dtype = dtype, .real = value, .imag = qi_is_complex(dtype) ? value : 0};
}
