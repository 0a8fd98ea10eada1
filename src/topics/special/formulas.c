/* The special functions of formulas. */
#include "formula/function.h"

#include <quern/special.h>

enum { BY_EXPONENT, AT_THE_POINT };

static qn_array run_split(qi_call *call)
{
    qn_array parts[2];
    (call->function->variant == BY_EXPONENT ? qn_frexp : qn_modf)(qi_array_at(call, 0), &parts[0],
                                                                  &parts[1]);
    return qi_give_tuple(call, parts, 2);
}

enum { BETAINC, BETAINCC, FDTR, FDTRC };

static qn_array run_ternary(qi_call *call)
{
    static qn_array (*const WAYS[])(qn_array, qn_array, qn_array) = {qn_betainc, qn_betaincc,
                                                                     qn_fdtr, qn_fdtrc};
    return WAYS[call->function->variant](qi_array_at(call, 0), qi_array_at(call, 1),
                                         qi_array_at(call, 2));
}

static const qi_function FUNCTIONS[] = {
    {"j0", "x", "the Bessel function of the first kind and order 0", qi_run_unary, qn_j0},
    {"j1", "x", "the Bessel function of the first kind and order 1", qi_run_unary, qn_j1},
    {"y0", "x", "the Bessel function of the second kind and order 0", qi_run_unary, qn_y0},
    {"y1", "x", "the Bessel function of the second kind and order 1", qi_run_unary, qn_y1},
    {"jn", "n, x", "the Bessel function of the first kind and integer order n", qi_run_binary,
     .binary = qn_jn},
    {"yn", "n, x", "the Bessel function of the second kind and integer order n", qi_run_binary,
     .binary = qn_yn},
    {"jv", "v, z", "jn under SciPy's other name", qi_run_binary, .binary = qn_jv},
    {"yv", "v, z", "yn under SciPy's other name", qi_run_binary, .binary = qn_yv},
    {"hankel1", "v, z", "jn + 1j * yn", qi_run_binary, .binary = qn_hankel1},
    {"hankel2", "v, z", "jn - 1j * yn", qi_run_binary, .binary = qn_hankel2},
    {"i0", "x", "the modified Bessel function of the first kind and order 0", qi_run_unary, qn_i0},
    {"i1", "x", "the modified Bessel function of the first kind and order 1", qi_run_unary, qn_i1},
    {"i0e", "x", "i0(x) * exp(-abs(x))", qi_run_unary, qn_i0e},
    {"i1e", "x", "i1(x) * exp(-abs(x))", qi_run_unary, qn_i1e},
    {"digamma", "x", "the derivative of gammaln", qi_run_unary, qn_digamma},
    {"polygamma", "n, x", "derivative n of digamma", qi_run_binary, .binary = qn_polygamma},
    {"erfinv", "y", "the inverse of erf", qi_run_unary, qn_erfinv},
    {"erfcinv", "y", "the inverse of erfc", qi_run_unary, qn_erfcinv},
    {"erfcx", "x", "exp(x**2) * erfc(x)", qi_run_unary, qn_erfcx},
    {"ndtr", "x", "the normal distribution function", qi_run_unary, qn_ndtr},
    {"log_ndtr", "x", "the logarithm of ndtr", qi_run_unary, qn_log_ndtr},
    {"ndtri", "p", "the inverse of ndtr", qi_run_unary, qn_ndtri},
    {"xlogy", "x, y", "x * log(y), and 0 where x is", qi_run_binary, .binary = qn_xlogy},
    {"xlog1py", "x, y", "x * log1p(y), and 0 where x is", qi_run_binary, .binary = qn_xlog1py},
    {"entr", "x", "-x * log(x), and 0 where x is", qi_run_unary, qn_entr},
    {"rel_entr", "x, y", "x * log(x / y), and 0 where x is", qi_run_binary, .binary = qn_rel_entr},
    {"beta", "a, b", "the beta function", qi_run_binary, .binary = qn_beta},
    {"betaln", "a, b", "the logarithm of abs(beta(a, b))", qi_run_binary, .binary = qn_betaln},
    {"gammainc", "a, x", "the regularised incomplete gamma function", qi_run_binary,
     .binary = qn_gammainc},
    {"gammaincc", "a, x", "1 - gammainc(a, x)", qi_run_binary, .binary = qn_gammaincc},
    {"betainc", "a, b, x", "the regularised incomplete beta function", run_ternary,
     .variant = BETAINC},
    {"betaincc", "a, b, x", "1 - betainc(a, b, x)", run_ternary, .variant = BETAINCC},
    {"chdtr", "v, x", "the chi-square distribution function", qi_run_binary, .binary = qn_chdtr},
    {"chdtrc", "v, x", "1 - chdtr(v, x)", qi_run_binary, .binary = qn_chdtrc},
    {"stdtr", "df, t", "Student's t distribution function", qi_run_binary, .binary = qn_stdtr},
    {"fdtr", "dfn, dfd, x", "the F distribution function", run_ternary, .variant = FDTR},
    {"fdtrc", "dfn, dfd, x", "1 - fdtr(dfn, dfd, x)", run_ternary, .variant = FDTRC},
    {"expit", "x", "1 / (1 + exp(-x))", qi_run_unary, qn_expit},
    {"logit", "x", "the inverse of expit", qi_run_unary, qn_logit},
    {"frexp", "x", "the tuple of mantissa and exponent", run_split, .variant = BY_EXPONENT},
    {"ldexp", "x1, x2", "x1 * 2**x2", qi_run_binary, .binary = qn_ldexp},
    {"modf", "x", "the tuple of fraction and whole part", run_split, .variant = AT_THE_POINT},
};

const qi_topic qi_topic_special = {"Special functions", FUNCTIONS, QI_COUNT(FUNCTIONS)};
