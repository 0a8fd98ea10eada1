/* Finds a formula's functions among the rows of the operation table and the topics. */
#include "array/elementwise.h"
#include "formula/function.h"

#include <quern/function.h>
#include <string.h>

extern const qi_topic qi_topic_elementwise;
extern const qi_topic qi_topic_creation;
extern const qi_topic qi_topic_shapes;
extern const qi_topic qi_topic_splits;
extern const qi_topic qi_topic_indexing;
extern const qi_topic qi_topic_index_arrays;
extern const qi_topic qi_topic_random;
extern const qi_topic qi_topic_special;
extern const qi_topic qi_topic_rearranging;
extern const qi_topic qi_topic_editing;
extern const qi_topic qi_topic_samples;
extern const qi_topic qi_topic_reductions;
extern const qi_topic qi_topic_scans;
extern const qi_topic qi_topic_sorting;
extern const qi_topic qi_topic_selecting;
extern const qi_topic qi_topic_linalg;
extern const qi_topic qi_topic_factor;
extern const qi_topic qi_topic_tensor;
extern const qi_topic qi_topic_fit;
extern const qi_topic qi_topic_fft;
extern const qi_topic qi_topic_windows;
extern const qi_topic qi_topic_convolution;
extern const qi_topic qi_topic_neural;
extern const qi_topic qi_topic_ndimage;
extern const qi_topic qi_topic_sparse;
extern const qi_topic qi_topic_solvers;
extern const qi_topic qi_topic_gradients;

/* clang-format off */
static const qi_topic *const TOPICS[] = {
    &qi_topic_elementwise,
    &qi_topic_creation,
    &qi_topic_shapes,
    &qi_topic_splits,
    &qi_topic_indexing,
    &qi_topic_index_arrays,
    &qi_topic_random,
    &qi_topic_special,
    &qi_topic_rearranging,
    &qi_topic_editing,
    &qi_topic_samples,
    &qi_topic_reductions,
    &qi_topic_scans,
    &qi_topic_sorting,
    &qi_topic_selecting,
    &qi_topic_linalg,
    &qi_topic_factor,
    &qi_topic_tensor,
    &qi_topic_fit,
    &qi_topic_fft,
    &qi_topic_windows,
    &qi_topic_convolution,
    &qi_topic_neural,
    &qi_topic_ndimage,
    &qi_topic_sparse,
    &qi_topic_solvers,
    &qi_topic_gradients,
};
/* clang-format on */

/* Other names that NumPy or SciPy have for a function. */
static const struct {
    const char *alias, *name;
} ALIASES[] = {
    {"absolute", "abs"},
    {"true_divide", "divide"},
    {"mod", "remainder"},
    {"pow", "power"},
    {"conjugate", "conj"},
    {"bitwise_not", "invert"},
    {"bitwise_invert", "invert"},
    {"fix", "trunc"},
    {"bitwise_left_shift", "left_shift"},
    {"bitwise_right_shift", "right_shift"},
    {"asin", "arcsin"},
    {"acos", "arccos"},
    {"atan", "arctan"},
    {"atan2", "arctan2"},
    {"asinh", "arcsinh"},
    {"acosh", "arccosh"},
    {"atanh", "arctanh"},
    {"radians", "deg2rad"},
    {"degrees", "rad2deg"},
    {"lgamma", "gammaln"},
    {"psi", "digamma"},
    {"around", "round"},
    {"amin", "min"},
    {"amax", "max"},
    {"concat", "concatenate"},
    {"asarray", "array"},
    {"permute_dims", "transpose"},
    {"toarray", "todense"},
    {"coo_array", "csr_array"},
    {"csr_matrix", "csr_array"},
    {"diags_array", "diags"},
    {"ascontiguousarray", "copy"},
};

static qn_array run_operation(qi_call *call)
{
    qn_array operands[QI_MAX_OPERANDS];
    for (int i = 0; i < call->count; i++)
        operands[i] = qi_array_at(call, i);
    return qi_elementwise(NULL, &qi_ops[call->function->variant], operands);
}

static qi_function function_of(int id)
{
    static const char *const PARAMETERS[] = {"", "a", "a, b", "a, b, c"};
    const qi_op *op = &qi_ops[id];
    return (qi_function){op->name, PARAMETERS[op->arity], op->help, run_operation, .variant = id};
}

const char *qi_find_function(qi_span name, qi_function *found)
{
    for (int id = 0; id < QI_OP_END; id++) {
        if (qi_ops[id].help && qi_span_is(name, qi_ops[id].name)) {
            *found = function_of(id);
            return qi_topic_elementwise.name;
        }
    }
    for (size_t topic = 0; topic < QI_COUNT(TOPICS); topic++) {
        for (size_t i = 0; i < TOPICS[topic]->count; i++) {
            if (qi_span_is(name, TOPICS[topic]->functions[i].name)) {
                *found = TOPICS[topic]->functions[i];
                return TOPICS[topic]->name;
            }
        }
    }
    for (size_t i = 0; i < QI_COUNT(ALIASES); i++)
        if (qi_span_is(name, ALIASES[i].alias))
            return qi_find_function((qi_span){ALIASES[i].name, (int)strlen(ALIASES[i].name)},
                                    found);
    return NULL;
}

static qn_array run_conversion(qi_call *call)
{
    return qi_value_array_of(call->ctx, call->arguments, (qn_dtype)call->function->variant, "'a'");
}

qi_value qi_call_named(qn_context *ctx, qi_span name, const qi_value *arguments, int count)
{
    qi_function function;
    qi_value constant;
    /* NumPy has two functions of this name. */
    if (count == 1 && qi_span_is(name, "where"))
        name = (qi_span){"nonzero", (int)strlen("nonzero")};
    if (qi_find_function(name, &function))
        return qi_call_function(ctx, &function, arguments, count);
    if (qi_constant_value(ctx, name, &constant) && constant.kind == QI_VALUE_DTYPE) {
        function = (qi_function){qi_types[constant.dtype].name, "a", NULL, run_conversion,
                                 .variant = (int)constant.dtype};
        return qi_call_function(ctx, &function, arguments, count);
    }
    qi_raise(ctx, QN_ERROR_FORMULA, "unknown function '%.*s'; `quern eval --functions` lists them",
             (int)qi_min(name.length, 80), name.start);
    return (qi_value){QI_VALUE_NONE};
}

const char *qi_function_at(size_t index, qi_function *found)
{
    for (int id = 0; id < QI_OP_END; id++) {
        if (qi_ops[id].help && index-- == 0) {
            *found = function_of(id);
            return qi_topic_elementwise.name;
        }
    }
    for (size_t topic = 0; topic < QI_COUNT(TOPICS); index -= TOPICS[topic++]->count) {
        if (index < TOPICS[topic]->count) {
            *found = TOPICS[topic]->functions[index];
            return TOPICS[topic]->name;
        }
    }
    return NULL;
}

bool qn_function_describe(size_t index, qn_function_info *info)
{
    qi_function function;
    const char *topic = qi_function_at(index, &function);
    if (!topic)
        return false;
    qn_function_info ours = {sizeof ours, function.name, function.parameters, topic,
                             function.summary};
    return qi_result_write(info, &ours, sizeof ours);
}

int64_t qn_function_find(const char *name)
{
    qi_function wanted, function;
    if (!name || !qi_find_function((qi_span){name, (int)strnlen(name, INT16_MAX)}, &wanted))
        return -1;
    size_t index = 0;
    while (qi_function_at(index, &function) && function.name != wanted.name)
        index++;
    return (int64_t)index;
}

const char *qn_function_alias(size_t index)
{
    return index < QI_COUNT(ALIASES) ? ALIASES[index].alias : NULL;
}
