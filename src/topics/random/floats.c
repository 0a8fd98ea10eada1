/* Turns random words into floats of each distribution. */
#include "array/elementwise.h"
#include "topics/random/draw.h"

#include <quern/elementwise.h>

extern const char qi_cl_erfinv[], qi_cl_fractions[];

typedef enum fraction { UNIFORM, INNER, OUTER } fraction;

static const qi_op SINGLE[] = {
    [UNIFORM] = {"uniform", 1, .integer = "uniform_V($0)", .library = qi_cl_fractions},
    [INNER] = {"inner", 1, .integer = "inner_V($0)", .library = qi_cl_fractions},
    [OUTER] = {"outer", 1, .integer = "outer_V($0)", .library = qi_cl_fractions},
};

static const qi_op DOUBLE[] = {
    [UNIFORM] = {"uniform", 2, .integer = "wide_uniform_V($0, $1)", .library = qi_cl_fractions},
    [INNER] = {"inner", 2, .integer = "wide_inner_V($0, $1)", .library = qi_cl_fractions},
    [OUTER] = {"outer", 2, .integer = "wide_outer_V($0, $1)", .library = qi_cl_fractions},
};

static const qi_op HALF_UNIFORM = {"uniform", 1, .integer = "uniform_V($0 & 0xFFE00000U)",
                                   .library = qi_cl_fractions};

static const qi_op NORMAL = {"normal", 1, .cost = QI_COST_FUNCTION, .real = "normal_quantile_V($0)",
                             .library = qi_cl_erfinv};

static qn_array from_words(const qi_op *op, qn_dtype dtype, qn_array high, qn_array low)
{
    qn_context *ctx = high.context;
    qn_shape shape = qn_shape_of(high);
    qi_node *inputs[] = {qi_read(ctx, high), op->arity > 1 ? qi_read(ctx, low) : NULL};
    return qi_wrap(ctx, qi_node_op(op, dtype, &shape, inputs));
}

static qn_array fraction_of(fraction kind, qn_dtype dtype, qn_array high, qn_array low)
{
    return from_words(dtype == QN_F64 ? &DOUBLE[kind] : &SINGLE[kind], qi_computed_as(dtype), high,
                      low);
}

qn_array qi_uniform_of(qn_dtype dtype, qn_array high, qn_array low)
{
    return dtype == QN_F16 ? from_words(&HALF_UNIFORM, dtype, high, low)
                           : fraction_of(UNIFORM, dtype, high, low);
}

qn_array qi_normal_of(qn_dtype dtype, qn_array high, qn_array low)
{
    qn_array chance = fraction_of(OUTER, dtype, high, low);
    return qn_astype(qi_elementwise(NULL, &NORMAL, &chance), dtype);
}

qn_array qi_exponential_of(qn_dtype dtype, qn_array high, qn_array low)
{
    return qn_astype(qn_abs(qn_log(fraction_of(INNER, dtype, high, low))), dtype);
}
