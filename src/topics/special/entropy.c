/* The terms of entropies, which are 0 where the logarithm's factor is. */
#include "array/elementwise.h"

#include <quern/special.h>

static const qi_op XLOGY = {
    "xlogy",
    2,
    QI_RULE_FLOAT,
    .cost = QI_COST_FUNCTION,
    .real = "$0 == ($V)0 && !isnan($1) ? ($V)0 : $0 * log($1)",
    .gradients = {"g * log(b)", "g * a / where((a == 0) & (b == 0), 1, b)"}};
static const qi_op XLOG1PY = {
    "xlog1py",
    2,
    QI_RULE_FLOAT,
    .cost = QI_COST_FUNCTION,
    .real = "$0 == ($V)0 && !isnan($1) ? ($V)0 : $0 * log1p($1)",
    .gradients = {"g * log1p(b)", "g * a / where((a == 0) & (b == -1), 1, 1 + b)"}};
static const qi_op ENTR = {"entr",
                           1,
                           QI_RULE_FLOAT,
                           .cost = QI_COST_FUNCTION,
                           .real =
                               "$0 == ($V)0 ? ($V)0 : $0 < ($V)0 ? ($V)-INFINITY : -$0 * log($0)",
                           .gradients = {"-g * (log(a) + 1)"}};
/* A quotient near 1 would leave its logarithm few digits, and any other may overflow. */
static const qi_op REL_ENTR = {
    "rel_entr",
    2,
    QI_RULE_FLOAT,
    .cost = 2 * QI_COST_FUNCTION,
    .real = "isnan($0) || isnan($1) ? $0 + $1 : $0 < ($V)0 || $1 < ($V)0 ? ($V)INFINITY : $0 == "
            "($V)0 ? ($V)0 : "
            "$0 * (isnormal($0 / $1) ? copysign(log1p(fabs($0 - $1) / fmin($0, $1)), $0 - $1) : "
            "log($0) - log($1))",
    .gradients = {"g * (log(a / b) + 1)", "-g * a / where((a == 0) & (b == 0), 1, b)"}};

qn_array qn_xlogy(qn_array x, qn_array y)
{
    return qi_elementwise(__func__, &XLOGY, (const qn_array[]){x, y});
}

qn_array qn_xlog1py(qn_array x, qn_array y)
{
    return qi_elementwise(__func__, &XLOG1PY, (const qn_array[]){x, y});
}

qn_array qn_entr(qn_array x)
{
    return qi_elementwise(__func__, &ENTR, &x);
}

qn_array qn_rel_entr(qn_array x, qn_array y)
{
    return qi_elementwise(__func__, &REL_ENTR, (const qn_array[]){x, y});
}
