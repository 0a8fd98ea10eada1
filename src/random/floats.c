/* Turns random words into floats of each distribution. */
#include "array/elementwise.h"
#include "random/draw.h"

#include <quern/elementwise.h>

extern const char qi_cl_erfinv[];

/* From one word for float32, and from a high and a low word for float64. All but UNIFORM stand for
 * the middle of the word's step, and so avoid both ends. */
typedef enum fraction {
    UNIFORM, /* u, from 0 to 1, exactly */
    INNER,   /* u again, with full precision near 0 */
    CENTRED, /* 2u - 1 */
    REST     /* 1 - |2u - 1|, with full precision near 0 */
} fraction;

static const qi_op SINGLE[] = {
    [UNIFORM] = {"uniform", 1, .integer = "convert_float_N(as_int_N($0 >> 8)) * 0x1p-24f"},
    [INNER] = {"inner", 1, .integer = "convert_float_N($0) * 0x1p-32f + 0x1p-33f"},
    [CENTRED] = {"centred", 1,
                 .integer = "mad(convert_float_N(as_int_N($0 ^ 0x80000000U)), (float_N)0x1p-31f, "
                            "(float_N)0x1p-32f)"},
    [REST] = {"rest", 1,
              .integer = "mad(convert_float_N(as_int_N($0) ^ as_int_N($0) >> 31), "
                         "(float_N)0x1p-31f, (float_N)0x1p-32f)"},
};

static const qi_op DOUBLE[] = {
    [UNIFORM] = {"uniform", 2,
                 .integer =
                     "convert_double_N($0) * 0x1p-32 + convert_double_N($1 >> 11) * 0x1p-53"},
    [INNER] = {"inner", 2,
               .integer =
                   "convert_double_N($0) * 0x1p-32 + (convert_double_N($1) + 0.5) * 0x1p-64"},
    [CENTRED] = {"centred", 2,
                 .integer = "convert_double_N(as_int_N($0 ^ 0x80000000U)) * 0x1p-31 + "
                            "(convert_double_N($1) + 0.5) * 0x1p-63"},
    [REST] = {"rest", 2,
              .integer = "convert_double_N(as_int_N($0) ^ as_int_N($0) >> 31) * 0x1p-31 + "
                         "(convert_double_N($1 ^ as_uint_N(as_int_N($0) >> 31)) + 0.5) * 0x1p-63"},
};

static const qi_op HALF_UNIFORM = {"uniform", 1,
                                   .integer = "convert_float_N(as_int_N($0 >> 21)) * 0x1p-11f"};

static const qi_op NORMAL = {"normal", 2, .cost = QI_COST_FUNCTION,
                             .real = "normal_quantile_V($0, $1)", .library = qi_cl_erfinv};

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
    const qn_array parts[] = {fraction_of(CENTRED, dtype, high, low),
                              fraction_of(REST, dtype, high, low)};
    return qn_astype(qi_elementwise(NULL, &NORMAL, parts), dtype);
}

qn_array qi_exponential_of(qn_dtype dtype, qn_array high, qn_array low)
{
    return qn_astype(qn_abs(qn_log(fraction_of(INNER, dtype, high, low))), dtype);
}
