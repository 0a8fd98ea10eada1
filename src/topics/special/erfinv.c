/* The inverse error function. */
#include "array/elementwise.h"

#include <math.h>
#include <quern/special.h>

extern const char qi_cl_erfinv[];

/* Newton's method. From 0 it rises to the root, since erf is concave there. */
static double fold_erfinv(double x)
{
    double size = fabs(x), root = 0;
    if (!(size < 1))
        return size == 1 ? x * INFINITY : NAN;
    for (int step = 0; step < 64; step++) {
        double short_by = size < 0.5 ? size - erf(root) : erfc(root) - (1 - size);
        root += short_by * exp(root * root) / M_2_SQRTPI;
    }
    return copysign(root, x);
}

static const qi_op ERFINV = {"erfinv",
                             1,
                             QI_RULE_FLOAT,
                             .cost = 2 * QI_COST_FUNCTION,
                             .real = "erfinv_V($0)",
                             .library = qi_cl_erfinv,
                             .fold_unary = fold_erfinv,
                             .gradients = {"g * (sqrt(pi) / 2) * exp(y * y)"}};

qn_array qn_erfinv(qn_array x)
{
    return qi_elementwise(__func__, &ERFINV, &x);
}
