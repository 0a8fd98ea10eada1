/* The elementwise functions of formulas that are no single row of the operation table. */
#include "array/elementwise.h"
#include "formula/function.h"

#include <quern/elementwise.h>
#include <quern/reduce.h>
#include <quern/view.h>

static qn_array run_clip(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    if (qi_given(call, 1) && qi_given(call, 2))
        return qn_clip(a, qi_array_at(call, 1), qi_array_at(call, 2));
    if (qi_given(call, 1))
        return qi_bounded(a, qi_array_at(call, 1), false);
    return qi_given(call, 2) ? qi_bounded(a, qi_array_at(call, 2), true) : qn_copy(a);
}

static qn_array run_angle(qi_call *call)
{
    qn_array radians = qn_angle(qi_array_at(call, 0));
    return qi_flag_at(call, 1) ? qn_rad2deg(radians) : radians;
}

static qn_array run_round(qi_call *call)
{
    return qn_round(qi_array_at(call, 0), qi_axis_at(call, 1));
}

/* Formulas change nothing in place, so `copy` makes no difference. */
static qn_array run_nan_to_num(qi_call *call)
{
    qn_nan_to_num_options options = {sizeof options};
    qn_array *const values[] = {&options.nan, &options.posinf, &options.neginf};
    for (int i = 0; i < (int)QI_COUNT(values); i++)
        if (qi_given(call, 2 + i))
            *values[i] = qi_array_at(call, 2 + i);
    return qn_nan_to_num_with(qi_array_at(call, 0), &options);
}

static qn_array run_isclose(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), b = qi_array_at(call, 1);
    qn_array close = qn_isclose(a, b, qi_real_at(call, 2), qi_real_at(call, 3));
    if (qi_flag_at(call, 4))
        close = qn_logical_or(close, qn_logical_and(qn_isnan(a), qn_isnan(b)));
    return call->function->unary ? call->function->unary(close) : close;
}

static qn_array run_divmod(qi_call *call)
{
    qn_array parts[2];
    qn_divmod(qi_array_at(call, 0), qi_array_at(call, 1), &parts[0], &parts[1]);
    return qi_give_tuple(call, parts, 2);
}

#define CLOSENESS "a, b, rtol=1e-05, atol=1e-08, equal_nan=False"

static const qi_function FUNCTIONS[] = {
    {"angle", "a, deg=False", "the phase, in radians or degrees", run_angle},
    {"clip", "a, min=None, max=None", "a, limited to the range", run_clip},
    {"round", "a, decimals=0", "rounded to decimal places, halves to even", run_round},
    {"sinc", "a", "sin(pi * a) / (pi * a), and 1 at 0", qi_run_unary, qn_sinc},
    {"real", "a", "the real part", qi_run_unary, qn_real},
    {"imag", "a", "the imaginary part", qi_run_unary, qn_imag},
    {"isposinf", "a", "whether a is +inf", qi_run_unary, qn_isposinf},
    {"isneginf", "a", "whether a is -inf", qi_run_unary, qn_isneginf},
    {"isreal", "a", "whether the imaginary part is 0", qi_run_unary, qn_isreal},
    {"iscomplex", "a", "whether the imaginary part is not 0", qi_run_unary, qn_iscomplex},
    {"heaviside", "a, b", "0 where a < 0, b where it is 0, and 1 above", qi_run_binary,
     .binary = qn_heaviside},
    {"float_power", "a, b", "a ** b, in float64", qi_run_binary, .binary = qn_float_power},
    {"logaddexp2", "a, b", "log2(2**a + 2**b) without overflow", qi_run_binary,
     .binary = qn_logaddexp2},
    {"divmod", "x1, x2", "the tuple of x1 // x2 and x1 % x2", run_divmod},
    {"gcd", "a, b", "the greatest common divisor", qi_run_binary, .binary = qn_gcd},
    {"lcm", "a, b", "the least common multiple", qi_run_binary, .binary = qn_lcm},
    {"bitwise_count", "a", "how many bits of abs(a) are set", qi_run_unary, qn_bitwise_count},
    {"nan_to_num", "a, copy=True, nan=0.0, posinf=None, neginf=None",
     "with NaN and infinities replaced; by default by 0 and the largest finite values",
     run_nan_to_num},
    {"isclose", CLOSENESS, "abs(a - b) <= atol + rtol * abs(b)", run_isclose},
    {"allclose", CLOSENESS, "whether isclose holds everywhere", run_isclose, qn_all},
};

const qi_topic qi_topic_elementwise = {"Elementwise", FUNCTIONS, QI_COUNT(FUNCTIONS)};
