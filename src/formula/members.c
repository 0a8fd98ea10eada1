/* The attributes and methods of arrays in formulas. */
#include "formula/members.h"

#include "formula/intercept.h"

#include <quern/elementwise.h>

static qn_dtype dtype_of(qn_context *ctx, const qi_value *object)
{
    return qn_dtype_of(qi_value_array(ctx, object, "what has a dtype"));
}

/* The item of a function's tuple that NumPy calls `name`, as in svd(a).S, or NULL. */
static const qi_value *named_item(const qi_value *tuple, qi_span name)
{
    static const struct {
        const char *function, *items[4];
    } NAMED_TUPLES[] = {{"slogdet", {"sign", "logabsdet"}},
                        {"qr", {"Q", "R"}},
                        {"svd", {"U", "S", "Vh"}},
                        {"eigh", {"eigenvalues", "eigenvectors"}},
                        {"eig", {"eigenvalues", "eigenvectors"}},
                        {"unique_counts", {"values", "counts"}},
                        {"unique_inverse", {"values", "inverse_indices"}},
                        {"unique_all", {"values", "indices", "inverse_indices", "counts"}}};
    if (tuple->kind != QI_VALUE_TUPLE || !tuple->text.length)
        return NULL;
    for (size_t i = 0; i < QI_COUNT(NAMED_TUPLES); i++) {
        if (!qi_span_is(tuple->text, NAMED_TUPLES[i].function))
            continue;
        for (int j = 0; j < tuple->count; j++)
            if (qi_span_is(name, NAMED_TUPLES[i].items[j]))
                return &tuple->items[j];
    }
    return NULL;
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
    const qi_value *item = named_item(object, name);
    if (item)
        return *item;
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
             "nbytes, real and imag, and results such as svd's have NumPy's names",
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
