/* Takes floats apart and puts them together. */
#include "array/elementwise.h"
#include "topics/special/both.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/special.h>

extern const char qi_cl_float_parts[];

/* Takes any float to 0 or infinity. */
enum { AMPLE_EXPONENT = 4096 };

static double fold_mantissa(double x)
{
    int exponent;
    return frexp(x, &exponent);
}

static double fold_fraction(double x)
{
    double whole;
    return modf(x, &whole);
}

static double fold_scale(double x, double exponent)
{
    return ldexp(x, (int)exponent);
}

static const qi_op MANTISSA = {"mantissa",
                               1,
                               QI_RULE_FLOAT,
                               .real = "mantissa_V($0)",
                               .library = qi_cl_float_parts,
                               .fold_unary = fold_mantissa,
                               .gradients = {"ldexp(g, -frexp(a)[1])"}};
static const qi_op EXPONENT = {"exponent", 1, .real = "exponent_V($0)",
                               .library = qi_cl_float_parts};
static const qi_op FRACTION = {"fraction",
                               1,
                               QI_RULE_FLOAT,
                               .real = "copysign(isinf($0) ? ($V)0 : $0 - trunc($0), $0)",
                               .fold_unary = fold_fraction,
                               .gradients = {"g"}};
static const qi_op WHOLE = {
    "whole", 1, QI_RULE_FLOAT, .real = "trunc($0)", .fold_unary = trunc, .gradients = {"0"}};
static const qi_op SCALE = {"scale",
                            2,
                            QI_RULE_FLOAT,
                            .real = "ldexp($0, convert_int_N($1))",
                            .fold_binary = fold_scale,
                            .gradients = {"ldexp(g, astype(b, int32))", "0"}};

static qn_array exponent_of(qn_array x, qn_dtype dtype)
{
    qn_context *ctx = x.context;
    qi_scalar number;
    if (qi_weak_value(x, &number)) {
        int exponent = 0;
        if (isfinite(qi_scalar_to_double(number)))
            frexp(qi_scalar_to_double(number), &exponent);
        return qi_wrap(ctx, qi_node_weak(qi_scalar_int(exponent), false));
    }
    const qi_array *array = qi_array_get(ctx, x);
    qi_node *value = qi_node_cast(qi_read(ctx, x), dtype);
    return qi_wrap(ctx, qi_node_op(&EXPONENT, QN_I32, array ? &array->layout.shape : NULL, &value));
}

qn_status qi_give_both(qn_context *ctx, const qn_array *parts, qn_array *first, qn_array *second)
{
    qn_array *const results[] = {first, second};
    for (int i = 0; i < 2; i++) {
        if (results[i])
            *results[i] = qi_status(ctx) ? qi_no_array(ctx) : parts[i];
        if (!results[i] || qi_status(ctx))
            qn_free(parts[i]);
    }
    return qi_status(ctx);
}

qn_status qn_frexp(qn_array x, qn_array *mantissa, qn_array *exponent)
{
    qi_array_enter(__func__, x);
    qn_array parts[] = {qi_elementwise(__func__, &MANTISSA, &x), qi_no_array(x.context)};
    const qi_array *first = qi_array_get(x.context, parts[0]);
    if (first)
        parts[1] = exponent_of(x, qi_array_dtype(first));
    return qi_give_both(x.context, parts, mantissa, exponent);
}

qn_status qn_modf(qn_array x, qn_array *fraction, qn_array *whole)
{
    qi_array_enter(__func__, x);
    const qn_array parts[] = {qi_elementwise(__func__, &FRACTION, &x),
                              qi_elementwise(__func__, &WHOLE, &x)};
    return qi_give_both(x.context, parts, fraction, whole);
}

qn_array qn_ldexp(qn_array x, qn_array exponent)
{
    qn_context *ctx = qi_either_context(x, exponent);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (!qi_array_get(ctx, x) || !qi_array_get(ctx, exponent))
        return qi_end(&call, qi_no_array(ctx));
    if (qi_is_inexact(qn_dtype_of(exponent)))
        qi_raise(ctx, QN_ERROR_TYPE, "the exponent must be an integer, not %s; convert with astype",
                 qi_types[qn_dtype_of(exponent)].name);
    /* The exponent travels as a float, so that it has no say in the result's type. */
    qn_dtype dtype = qn_dtype_of(qi_elementwise(NULL, &WHOLE, &x));
    if (!qn_is_weak(x))
        x = qn_astype(x, dtype);
    exponent = qn_clip(exponent, qi_literal(ctx, qi_scalar_int(-AMPLE_EXPONENT)),
                       qi_literal(ctx, qi_scalar_int(AMPLE_EXPONENT)));
    if (!qn_is_weak(exponent))
        exponent = qn_astype(exponent, dtype);
    return qi_end(&call, qi_elementwise(NULL, &SCALE, (const qn_array[]){x, exponent}));
}
