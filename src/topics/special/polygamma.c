/* The digamma function and its derivatives, which the gradients of the gamma function need. */
#include "array/elementwise.h"

#include <quern/special.h>

extern const char qi_cl_polygamma[];

static const qi_op POLYGAMMA = {"polygamma",
                                2,
                                QI_RULE_FLOAT,
                                .cost = 4 * QI_COST_FUNCTION,
                                .real = "polygamma_T($0, $1)",
                                .library = qi_cl_polygamma,
                                .gradients = {NULL, "g * polygamma(a + 1, b)"}};

qn_array qn_polygamma(qn_array order, qn_array x)
{
    return qi_elementwise(__func__, &POLYGAMMA, (const qn_array[]){order, x});
}

qn_array qn_digamma(qn_array x)
{
    qi_compound call;
    if (!qi_begin(&call, x.context, __func__))
        return qi_no_array(x.context);
    return qi_end(&call, qn_polygamma(qn_scalar_int(x.context, 0), x));
}
