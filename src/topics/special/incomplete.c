/* The beta function, and the distribution functions that are incomplete gamma or beta functions. */
#include "array/elementwise.h"

#include <quern/special.h>

extern const char qi_cl_incomplete[];

#define ROW(name, arity, form, ...)                                                \
    {                                                                              \
        name, arity, QI_RULE_FLOAT, .cost = 16 * QI_COST_FUNCTION, .real = (form), \
                                    .library = qi_cl_incomplete, .gradients = {    \
                                        __VA_ARGS__                                \
                                    }                                              \
    }

/* The densities, which are the gradients for the last operands. */
#define OF_GAMMA "g * exp(xlogy(a - 1, b) - b - gammaln(a))"
#define OF_BETA "g * exp(xlogy(a - 1, c) + xlog1py(b - 1, -c) - betaln(a, b))"
#define OF_CHI_SQUARE "g / 2 * exp(xlogy(a / 2 - 1, b / 2) - b / 2 - gammaln(a / 2))"
#define OF_T "g * exp(-(a + 1) / 2 * log1p(b * b / a) - betaln(a / 2, 0.5)) / sqrt(a)"
#define OF_F                                                                                     \
    "g * a / b * exp(xlogy(a / 2 - 1, a / b * c) - (a + b) / 2 * log1p(a / b * c) - betaln(a / " \
    "2, b / 2))"

static const qi_op BETA = ROW("beta", 2, "beta_T($0, $1)", "g * y * (digamma(a) - digamma(a + b))",
                              "g * y * (digamma(b) - digamma(a + b))");
static const qi_op BETALN =
    ROW("betaln", 2, "betaln_T($0, $1)", "g * (digamma(a) - digamma(a + b))",
        "g * (digamma(b) - digamma(a + b))");
static const qi_op GAMMAINC = ROW("gammainc", 2, "gammainc_T(0, $0, $1)", NULL, OF_GAMMA);
static const qi_op GAMMAINCC = ROW("gammaincc", 2, "gammainc_T(1, $0, $1)", NULL, "-" OF_GAMMA);
static const qi_op BETAINC =
    ROW("betainc", 3, "incomplete_beta_T(0, $0, $1, $2, 1 - $2)", NULL, NULL, OF_BETA);
static const qi_op BETAINCC =
    ROW("betaincc", 3, "incomplete_beta_T(1, $0, $1, $2, 1 - $2)", NULL, NULL, "-" OF_BETA);
static const qi_op CHDTR = ROW("chdtr", 2, "gammainc_T(0, $0 / 2, $1 / 2)", NULL, OF_CHI_SQUARE);
static const qi_op CHDTRC =
    ROW("chdtrc", 2, "gammainc_T(1, $0 / 2, $1 / 2)", NULL, "-" OF_CHI_SQUARE);
static const qi_op STDTR = ROW("stdtr", 2, "stdtr_T($0, $1)", NULL, OF_T);
static const qi_op FDTR = ROW("fdtr", 3, "fdtr_T(0, $0, $1, $2)", NULL, NULL, OF_F);
static const qi_op FDTRC = ROW("fdtrc", 3, "fdtr_T(1, $0, $1, $2)", NULL, NULL, "-" OF_F);

qn_array qn_beta(qn_array a, qn_array b)
{
    return qi_elementwise(__func__, &BETA, (const qn_array[]){a, b});
}

qn_array qn_betaln(qn_array a, qn_array b)
{
    return qi_elementwise(__func__, &BETALN, (const qn_array[]){a, b});
}

qn_array qn_gammainc(qn_array a, qn_array x)
{
    return qi_elementwise(__func__, &GAMMAINC, (const qn_array[]){a, x});
}

qn_array qn_gammaincc(qn_array a, qn_array x)
{
    return qi_elementwise(__func__, &GAMMAINCC, (const qn_array[]){a, x});
}

qn_array qn_betainc(qn_array a, qn_array b, qn_array x)
{
    return qi_elementwise(__func__, &BETAINC, (const qn_array[]){a, b, x});
}

qn_array qn_betaincc(qn_array a, qn_array b, qn_array x)
{
    return qi_elementwise(__func__, &BETAINCC, (const qn_array[]){a, b, x});
}

qn_array qn_chdtr(qn_array freedom, qn_array x)
{
    return qi_elementwise(__func__, &CHDTR, (const qn_array[]){freedom, x});
}

qn_array qn_chdtrc(qn_array freedom, qn_array x)
{
    return qi_elementwise(__func__, &CHDTRC, (const qn_array[]){freedom, x});
}

qn_array qn_stdtr(qn_array freedom, qn_array t)
{
    return qi_elementwise(__func__, &STDTR, (const qn_array[]){freedom, t});
}

qn_array qn_fdtr(qn_array numerator, qn_array denominator, qn_array x)
{
    return qi_elementwise(__func__, &FDTR, (const qn_array[]){numerator, denominator, x});
}

qn_array qn_fdtrc(qn_array numerator, qn_array denominator, qn_array x)
{
    return qi_elementwise(__func__, &FDTRC, (const qn_array[]){numerator, denominator, x});
}
