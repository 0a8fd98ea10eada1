/* The normal distribution function and its kin. */
#include "array/elementwise.h"

#include <quern/special.h>

extern const char qi_cl_normal[];

#define NORMAL(name, form, calls, gradient)                                       \
    {                                                                             \
        name, 1, QI_RULE_FLOAT, .cost = (calls)*QI_COST_FUNCTION, .real = (form), \
                                .library = qi_cl_normal, .gradients = {           \
                                    gradient                                      \
                                }                                                 \
    }

static const qi_op NDTR = NORMAL("ndtr", "ndtr_T($0)", 3, "g * exp(-0.5 * a * a) / sqrt(2 * pi)");
static const qi_op LOG_NDTR =
    NORMAL("log_ndtr", "log_ndtr_T($0)", 4, "g * sqrt(2 / pi) / erfcx(a / -sqrt(2))");
static const qi_op NDTRI = NORMAL("ndtri", "0 - K(1.4142135623730951) * erfcinv_T(2 * $0)", 12,
                                  "g * sqrt(2 * pi) * exp(0.5 * y * y)");
static const qi_op ERFCX = NORMAL("erfcx", "erfcx_T($0)", 2, "g * (2 * a * y - 2 / sqrt(pi))");
static const qi_op ERFCINV =
    NORMAL("erfcinv", "erfcinv_T($0)", 12, "g * (-sqrt(pi) / 2) * exp(y * y)");

qn_array qn_ndtr(qn_array x)
{
    return qi_elementwise(__func__, &NDTR, &x);
}

qn_array qn_log_ndtr(qn_array x)
{
    return qi_elementwise(__func__, &LOG_NDTR, &x);
}

qn_array qn_ndtri(qn_array p)
{
    return qi_elementwise(__func__, &NDTRI, &p);
}

qn_array qn_erfcx(qn_array x)
{
    return qi_elementwise(__func__, &ERFCX, &x);
}

qn_array qn_erfcinv(qn_array y)
{
    return qi_elementwise(__func__, &ERFCINV, &y);
}
