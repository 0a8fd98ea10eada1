/* Bessel and Hankel functions. */
#include "array/elementwise.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/special.h>

extern const char qi_cl_bessel[];

enum { COST = 4 * QI_COST_FUNCTION };

/* The order has been checked by then. */
static double fold_j(double order, double x)
{
    return jn((int)order, x);
}

static double fold_y(double order, double x)
{
    return yn((int)order, x);
}

static double fold_y_on_cut(double order, double x)
{
    return fold_y(x < 0 ? -order : order, fabs(x));
}

#define LOW_ORDER(name, order, function, kind, host, gradient)                                \
    {                                                                                         \
        name, 1, QI_RULE_FLOAT, .cost = COST, .real = function "(" #order ", $0)",            \
                                .pair = "cylinder_T(" #kind ", (T2)(" #order ", 0), $0)",     \
                                .library = qi_cl_bessel, .fold_unary = (host), .gradients = { \
                                    gradient                                                  \
                                }                                                             \
    }

static const qi_op J0 = LOW_ORDER("j0", 0, "low_j_T", 0, j0, "-g * j1(a)");
static const qi_op J1 = LOW_ORDER("j1", 1, "low_j_T", 0, j1, "0.5 * g * (j0(a) - jn(2, a))");
static const qi_op Y0 = LOW_ORDER("y0", 0, "low_y_T", 3, y0, "-g * y1(a)");
static const qi_op Y1 = LOW_ORDER("y1", 1, "low_y_T", 3, y1, "0.5 * g * (y0(a) - yn(2, a))");

static const qi_op JN = {
    "jn",
    2,
    QI_RULE_FLOAT,
    .cost = COST,
    .real = "bessel_j_T($0, $1)",
    .pair = "cylinder_T(0, $0, $1)",
    .library = qi_cl_bessel,
    .fold_binary = fold_j,
    .gradients = {NULL, "0.5 * g * (jn(real(a) - 1, b) - jn(real(a) + 1, b))"}};
static const qi_op YN = {
    "yn",
    2,
    QI_RULE_FLOAT,
    .cost = COST,
    .real = "bessel_y_T($0, $1)",
    .pair = "cylinder_T(3, $0, $1)",
    .library = qi_cl_bessel,
    .fold_binary = fold_y,
    .gradients = {NULL, "0.5 * g * (yn(real(a) - 1, b) - yn(real(a) + 1, b))"}};
/* The real part of Y, whose imaginary part is 2J just above the negative axis. */
static const qi_op Y_ON_CUT = {
    "y_on_cut",
    2,
    QI_RULE_FLOAT,
    .cost = COST,
    .real = "bessel_y_T($1 < 0 ? -$0 : $0, fabs($1))",
    .library = qi_cl_bessel,
    .fold_binary = fold_y_on_cut,
    .gradients = {NULL, "0.5 * g * imag(hankel1(a - 1, b) - hankel1(a + 1, b))"}};
/* A rule is given the conjugate of x, which makes each Hankel function the other. */
static const qi_op HANKEL[] = {
    {"hankel1", 2, QI_RULE_FLOAT, .cost = COST, .pair = "cylinder_T(1, $0, $1)",
     .library = qi_cl_bessel,
     .gradients = {NULL, "0.5 * g * (hankel2(real(a) - 1, b) - hankel2(real(a) + 1, b))"}},
    {"hankel2", 2, QI_RULE_FLOAT, .cost = COST, .pair = "cylinder_T(2, $0, $1)",
     .library = qi_cl_bessel,
     .gradients = {NULL, "0.5 * g * (hankel1(real(a) - 1, b) - hankel1(real(a) + 1, b))"}},
};

qn_array qn_j0(qn_array x)
{
    return qi_elementwise(__func__, &J0, &x);
}

qn_array qn_j1(qn_array x)
{
    return qi_elementwise(__func__, &J1, &x);
}

qn_array qn_y0(qn_array x)
{
    return qi_elementwise(__func__, &Y0, &x);
}

qn_array qn_y1(qn_array x)
{
    return qi_elementwise(__func__, &Y1, &x);
}

static void check_order(qn_context *ctx, qn_array order)
{
    qi_scalar number;
    if (!qi_weak_value(order, &number))
        return;
    double value = qi_scalar_to_double(number);
    if (qi_is_complex(number.dtype) || value != trunc(value) || fabs(value) > QN_MAX_BESSEL_ORDER)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the order must be an integer from -%d to %d, not %s",
                 QN_MAX_BESSEL_ORDER, QN_MAX_BESSEL_ORDER, qi_scalar_show(number).text);
}

static qn_array apply(const qi_op *op, qn_array order, qn_array x)
{
    return qi_elementwise(NULL, op, (const qn_array[]){order, x});
}

static qn_array real_hankel(const qi_op *op, qn_array order, qn_array x)
{
    qn_context *ctx = x.context;
    bool second = op == &HANKEL[1];
    qn_array j = apply(&JN, order, x), y = apply(&Y_ON_CUT, order, x);
    qn_array on_cut = qn_multiply(j, qn_scalar(ctx, second ? 3 : -1));
    return qn_complex(qn_where(qn_less(x, qn_scalar(ctx, 0)), on_cut, j),
                      second ? qn_negative(y) : y);
}

static qn_array of_order(const char *operation, const qi_op *op, qn_array order, qn_array x)
{
    qn_context *ctx = qi_either_context(order, x);
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    if (!qi_array_get(ctx, order) || !qi_array_get(ctx, x))
        return qi_end(&call, qi_no_array(ctx));
    check_order(ctx, order);
    bool by_parts =
        !op->real && !qi_is_complex(qn_dtype_of(x)) && !qi_is_complex(qn_dtype_of(order));
    qn_array (*compute)(const qi_op *, qn_array, qn_array) = by_parts ? real_hankel : apply;
    if (qn_is_weak(x) || !qn_is_weak(order))
        return qi_end(&call, compute(op, order, x));
    /* A weak order takes the type of x, and float16 would round it. */
    qn_dtype dtype = qn_dtype_of(qn_j0(x));
    qn_array values = compute(op, order, qn_astype(x, qi_computed_as(dtype)));
    return qi_end(&call, op->real ? qn_astype(values, dtype) : values);
}

qn_array qn_jn(qn_array order, qn_array x)
{
    return of_order(__func__, &JN, order, x);
}

qn_array qn_yn(qn_array order, qn_array x)
{
    return of_order(__func__, &YN, order, x);
}

qn_array qn_hankel1(qn_array order, qn_array x)
{
    return of_order(__func__, &HANKEL[0], order, x);
}

qn_array qn_hankel2(qn_array order, qn_array x)
{
    return of_order(__func__, &HANKEL[1], order, x);
}

qn_array qn_jv(qn_array order, qn_array x)
{
    return qn_jn(order, x);
}

qn_array qn_yv(qn_array order, qn_array x)
{
    return qn_yn(order, x);
}
