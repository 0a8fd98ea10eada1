/* The attributes and methods of arrays in formulas. */
#include "formula/members.h"

#include "formula/intercept.h"

#include <quern/elementwise.h>

static qn_dtype dtype_of(qn_context *ctx, const qi_value *object)
{
    return qn_dtype_of(qi_value_array(ctx, object, "what has a dtype"));
}

qi_value qi_attribute(qn_context *ctx, const qn_formula_options *options, qi_span name,
                      const qi_value *object)
{
    static const struct {
        const char *name, *function;
    } ATTRIBUTES[] = {{"T", "transpose"},  {"mT", "matrix_transpose"},
                      {"shape", "shape"},  {"size", "size"},
                      {"ndim", "ndim"},    {"real", "real"},
                      {"imag", "imag"},    {"nnz", "nnz"},
                      {"data", "data"},    {"indices", "column_indices"},
                      {"indptr", "indptr"}};
    for (size_t i = 0; i < QI_COUNT(ATTRIBUTES); i++)
        if (qi_span_is(name, ATTRIBUTES[i].name))
            return qi_intercept_unary(ctx, options, ATTRIBUTES[i].function, object);
    if (qi_span_is(name, "dtype"))
        return (qi_value){QI_VALUE_DTYPE, dtype_of(ctx, object)};
    if (qi_span_is(name, "itemsize") || qi_span_is(name, "nbytes")) {
        qn_array bytes = qn_scalar_int(ctx, (int64_t)qn_dtype_size(dtype_of(ctx, object)));
        if (qi_span_is(name, "nbytes"))
            bytes = qn_multiply(bytes, qi_intercept_unary(ctx, options, "size", object).array);
        return qi_array_value(bytes);
    }
    qi_raise(ctx, QN_ERROR_FORMULA,
             "unknown attribute '%.*s'; arrays have T, mT, shape, size, ndim, dtype, itemsize, "
             "nbytes, real and imag",
             (int)qi_min(name.length, 80), name.start);
    return (qi_value){QI_VALUE_NONE};
}

const qi_value *qi_method_arguments(qn_context *ctx, qi_span name, const qi_value *operands,
                                    int count)
{
    /* Of NumPy's methods, only this one's array is not its function's first argument. */
    if (!qi_span_is(name, "compress") || count < 2)
        return operands;
    qi_value *arguments = qi_sequence_value(ctx, QI_VALUE_TUPLE, operands, count).items;
    if (!arguments)
        return operands;
    const qi_value object = arguments[0];
    arguments[0] = arguments[1];
    arguments[1] = object;
    if (arguments[0].keyword.length)
        arguments[1].keyword = (qi_span){"a", 1};
    return arguments;
}
