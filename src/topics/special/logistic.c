/* The logistic function and its inverse. */
#include "array/elementwise.h"

#include <math.h>
#include <quern/special.h>

static double fold_expit(double x)
{
    return 1 / (1 + exp(-x));
}

static double fold_logit(double x)
{
    return fabs(x - 0.5) < 0.25 ? 2 * atanh(2 * x - 1) : log(x / (1 - x));
}

static const qi_op EXPIT = {"expit",
                            1,
                            QI_RULE_FLOAT,
                            .cost = QI_COST_FUNCTION,
                            .real = "($V)1 / (($V)1 + exp(-$0))",
                            .quick = "($V)1 / (($V)1 + quick_exp_V(-$0))",
                            .fold_unary = fold_expit,
                            .gradients = {"g * y * expit(-a)"}};
/* Near a half the quotient is near 1, and its logarithm would have few digits. */
static const qi_op LOGIT = {
    "logit",
    1,
    QI_RULE_FLOAT,
    .cost = 2 * QI_COST_FUNCTION,
    .real = "fabs($0 - K(0.5)) < K(0.25) ? 2 * atanh(2 * $0 - 1) : log($0 / (1 - $0))",
    .fold_unary = fold_logit,
    .gradients = {"g / (a * (1 - a))"}};

qn_array qn_expit(qn_array x)
{
    return qi_elementwise(__func__, &EXPIT, &x);
}

qn_array qn_logit(qn_array x)
{
    return qi_elementwise(__func__, &LOGIT, &x);
}
