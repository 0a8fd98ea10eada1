/* The modified Bessel functions of orders 0 and 1. */
#include "array/elementwise.h"

#include <quern/special.h>

extern const char qi_cl_modified_bessel[];

#define BESSEL_I(name, form, gradient)                                           \
    {                                                                            \
        name, 1, QI_RULE_FLOAT, .cost = 8 * QI_COST_FUNCTION, .real = (form),    \
                                .library = qi_cl_modified_bessel, .gradients = { \
                                    gradient                                     \
                                }                                                \
    }

static const qi_op I0 = BESSEL_I("i0", "bessel_i_T(0, 0, $0)", "g * i1(a)");
static const qi_op I1 =
    BESSEL_I("i1", "bessel_i_T(1, 0, $0)", "g * where(a == 0, 0.5, i0(a) - y / a)");
static const qi_op I0E = BESSEL_I("i0e", "bessel_i_T(0, 1, $0)", "g * (i1e(a) - sign(a) * y)");
static const qi_op I1E =
    BESSEL_I("i1e", "bessel_i_T(1, 1, $0)", "g * where(a == 0, 0.5, i0e(a) - y / a - sign(a) * y)");

qn_array qn_i0(qn_array x)
{
    return qi_elementwise(__func__, &I0, &x);
}

qn_array qn_i1(qn_array x)
{
    return qi_elementwise(__func__, &I1, &x);
}

qn_array qn_i0e(qn_array x)
{
    return qi_elementwise(__func__, &I0E, &x);
}

qn_array qn_i1e(qn_array x)
{
    return qi_elementwise(__func__, &I1E, &x);
}
