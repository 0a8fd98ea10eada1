/* Binds a call's arguments to a function's parameters, and reads them. */
#include "formula/function.h"

#include <stdlib.h>
#include <string.h>

typedef struct signature {
    qi_span defaults[QI_MAX_CALL_PARAMETERS]; /* empty for a required parameter */
    int positional;
    int rest; /* the starred parameter, or -1 */
} signature;

static void read_signature(qi_call *call, signature *out)
{
    out->positional = out->rest = -1;
    for (const char *at = call->function->parameters; *at; at += strspn(at, ", ")) {
        if (*at == '*') {
            out->positional = call->count;
            if (*++at == ',')
                continue;
            out->rest = call->count;
        }
        qi_span name = {at, (int)strcspn(at, "=,")};
        at += name.length + (at[name.length] == '=');
        qi_span fallback = {at, (int)strcspn(at, ",")};
        at += fallback.length;
        out->defaults[call->count] = fallback;
        call->names[call->count++] = name;
    }
    if (out->positional < 0)
        out->positional = call->count;
}

static qi_value default_value(qn_context *ctx, qi_span text)
{
    qi_value value;
    if (*text.start == '\'')
        return (qi_value){QI_VALUE_STRING, .text = {text.start + 1, text.length - 2}};
    if (qi_constant_value(ctx, text, &value))
        return value;
    double number = qi_parse_double(text.start, NULL);
    bool whole = (int)strspn(text.start, "-0123456789") == text.length;
    return qi_array_value(
        qi_literal(ctx, whole ? qi_scalar_int((int64_t)number) : qi_scalar_real(number)));
}

static bool refuse(const qi_call *call, const char *fault, qi_span name)
{
    return qi_fail(call->ctx, QN_ERROR_FORMULA, "%s%s%.*s%s; it takes (%s)", fault,
                   name.length ? " '" : "", (int)qi_min(name.length, 80), name.start,
                   name.length ? "'" : "", call->function->parameters);
}

/* The parameter that a keyword stands for. NumPy has other names for some. */
static qi_span parameter_for(const qi_call *call, qi_span keyword)
{
    static const struct {
        const char *function, *keyword, *parameter;
    } SYNONYMS[] = {{"clip", "a_min", "min"},
                    {"clip", "a_max", "max"},
                    {"var", "correction", "ddof"},
                    {"std", "correction", "ddof"},
                    {"nanvar", "correction", "ddof"},
                    {"nanstd", "correction", "ddof"},
                    {"nan_to_num", "x", "a"},
                    {"dot", "other", "b"},
                    {"put", "indices", "ind"},
                    {"put", "values", "v"},
                    {"angle", "z", "a"},
                    {"sinc", "x", "a"},
                    {"real", "val", "a"},
                    {"imag", "val", "a"},
                    {"isposinf", "x", "a"},
                    {"isneginf", "x", "a"},
                    {"isreal", "x", "a"},
                    {"iscomplex", "x", "a"},
                    {"array", "object", "a"},
                    {"broadcast_to", "array", "a"},
                    {"flip", "m", "a"},
                    {"flipud", "m", "a"},
                    {"fliplr", "m", "a"},
                    {"hstack", "tup", "arrays"},
                    {"vstack", "tup", "arrays"},
                    {"column_stack", "tup", "arrays"},
                    {"array_equal", "a1", "a"},
                    {"array_equal", "a2", "b"},
                    {"unique", "ar", "a"},
                    {"unique_values", "x", "a"},
                    {"unique_counts", "x", "a"},
                    {"unique_inverse", "x", "a"},
                    {"unique_all", "x", "a"},
                    {"extract", "arr", "a"},
                    {"norm", "x", "a"}};
    for (size_t i = 0; i < QI_COUNT(SYNONYMS); i++)
        if (qi_span_is(keyword, SYNONYMS[i].keyword) &&
            strcmp(call->function->name, SYNONYMS[i].function) == 0)
            return (qi_span){SYNONYMS[i].parameter, (int)strlen(SYNONYMS[i].parameter)};
    return keyword;
}

static bool bind_keyword(qi_call *call, const qi_value *argument, bool *bound)
{
    qi_span keyword = argument->keyword;
    if (!keyword.length)
        return refuse(call, "an argument without a keyword follows one with a keyword",
                      (qi_span){"", 0});
    keyword = parameter_for(call, keyword);
    for (int i = 0; i < call->count; i++) {
        if (call->names[i].length != keyword.length ||
            memcmp(call->names[i].start, keyword.start, (size_t)keyword.length) != 0)
            continue;
        if (bound[i])
            return refuse(call, "there are two values for", keyword);
        call->arguments[i] = *argument;
        return bound[i] = true;
    }
    return refuse(call, "there is no parameter", keyword);
}

static bool bind(qi_call *call, const qi_value *arguments, int count)
{
    signature shape;
    bool bound[QI_MAX_CALL_PARAMETERS] = {false};
    read_signature(call, &shape);
    int plain = 0;
    while (plain < count && !arguments[plain].keyword.length)
        plain++;
    for (int i = 0; i < plain && i < shape.positional; i++) {
        call->arguments[i] = arguments[i];
        bound[i] = true;
    }
    if (plain > shape.positional) {
        if (shape.rest < 0)
            return refuse(call, "there are too many arguments", (qi_span){"", 0});
        call->arguments[shape.rest] = qi_sequence_value(
            call->ctx, QI_VALUE_TUPLE, arguments + shape.positional, plain - shape.positional);
        bound[shape.rest] = true;
    }
    for (int i = plain; i < count; i++)
        if (!bind_keyword(call, &arguments[i], bound))
            return false;
    for (int i = 0; i < call->count; i++) {
        if (!bound[i] && !shape.defaults[i].length)
            return refuse(call, "there is no value for", call->names[i]);
        if (!bound[i])
            call->arguments[i] = default_value(call->ctx, shape.defaults[i]);
    }
    return !call->ctx->status;
}

bool qi_call_bind(qi_call *call, qn_context *ctx, const qi_function *function,
                  const qi_value *arguments, int count)
{
    call->ctx = ctx;
    call->function = function;
    call->count = 0;
    ctx->place.operation = function->name;
    return bind(call, arguments, count);
}

qi_value qi_call_run(qi_call *call)
{
    call->tuple.kind = QI_VALUE_NONE;
    qn_array result = call->function->run(call);
    return call->tuple.kind == QI_VALUE_NONE ? qi_array_value(result) : call->tuple;
}

qi_value qi_call_function(qn_context *ctx, const qi_function *function, const qi_value *arguments,
                          int count)
{
    qi_call call;
    return qi_call_bind(&call, ctx, function, arguments, count) ? qi_call_run(&call)
                                                                : qi_array_value(qi_no_array(ctx));
}

typedef struct label {
    char text[40];
} label;

static label label_of(const qi_call *call, int index)
{
    label name = {"'"};
    size_t length = (size_t)qi_min(call->names[index].length, sizeof name.text - 3);
    memcpy(name.text + 1, call->names[index].start, length);
    name.text[length + 1] = '\'';
    return name;
}

bool qi_given(const qi_call *call, int index)
{
    return call->arguments[index].kind != QI_VALUE_NONE;
}

qn_array qi_array_at(const qi_call *call, int index)
{
    return qi_value_array(call->ctx, &call->arguments[index], label_of(call, index).text);
}

int64_t qi_int_at(const qi_call *call, int index)
{
    return qi_value_int(call->ctx, &call->arguments[index], label_of(call, index).text);
}

int qi_axis_at(const qi_call *call, int index)
{
    return (int)qi_max(INT32_MIN, qi_min(qi_int_at(call, index), INT32_MAX));
}

double qi_real_at(const qi_call *call, int index)
{
    const qi_value *value = &call->arguments[index];
    qi_scalar number;
    if (value->kind != QI_VALUE_ARRAY || qn_ndim(value->array) > 0 ||
        qi_is_complex(qn_dtype_of(value->array)))
        qi_raise(call->ctx, QN_ERROR_TYPE, "%s must be one real number",
                 label_of(call, index).text);
    if (call->ctx->status)
        return 0;
    return qi_weak_value(value->array, &number) ? qi_scalar_to_double(number)
                                                : qn_item(value->array);
}

bool qi_flag_at(const qi_call *call, int index)
{
    return qi_given(call, index) && qi_int_at(call, index) != 0;
}

qn_dtype qi_dtype_at(const qi_call *call, int index)
{
    qn_dtype dtype = qi_value_dtype(call->ctx, &call->arguments[index]);
    if (dtype == QN_DEFAULT_DTYPE && qi_given(call, index))
        qi_raise(call->ctx, QN_ERROR_TYPE, "%s must be a type, such as float32",
                 label_of(call, index).text);
    return call->ctx->status ? QN_DEFAULT_DTYPE : dtype;
}

/* The items of a sequence, or the value itself. A starred parameter's lone item stands for it. */
static int read_integers(const qi_call *call, int index, int64_t *integers)
{
    const qi_value *value = &call->arguments[index];
    bool is_lone = qi_is_sequence(value) && value->count == 1;
    const qi_value listed = qi_as_sequence(call->ctx, is_lone ? value->items : value);
    value = &listed;
    int count = qi_is_sequence(value) ? value->count : 1;
    if (count > QN_MAX_RANK)
        qi_raise(call->ctx, QN_ERROR_LIMIT, "%s has %d items, and an array has at most %d axes",
                 label_of(call, index).text, count, QN_MAX_RANK);
    for (int i = 0; i < count && !call->ctx->status; i++)
        integers[i] = qi_value_int(call->ctx, qi_is_sequence(value) ? &value->items[i] : value,
                                   label_of(call, index).text);
    return call->ctx->status ? 0 : count;
}

qn_shape qi_shape_at(const qi_call *call, int index)
{
    int64_t dims[QN_MAX_RANK];
    return qn_shape_from(read_integers(call, index, dims), dims);
}

qn_axes qi_axes_at(const qi_call *call, int index)
{
    int64_t list[QN_MAX_RANK];
    if (!qi_given(call, index))
        return qn_every_axis();
    qn_axes axes = qn_axes_from(read_integers(call, index, list), list);
    axes.flags |= QN_AXES_LISTED;
    return axes;
}

int qi_choice_at(const qi_call *call, int index, const char *choices)
{
    const qi_value *value = &call->arguments[index];
    const char *at = choices;
    for (int place = 0; value->kind == QI_VALUE_STRING && *at; place++) {
        size_t length = strcspn(at, "|");
        if (length == (size_t)value->text.length && memcmp(at, value->text.start, length) == 0)
            return place;
        at += length + (at[length] == '|');
    }
    qi_raise(call->ctx, QN_ERROR_ARGUMENT, "%s must be one of %s, in quotes",
             label_of(call, index).text, choices);
    return 0;
}

qn_array *qi_arrays_at(const qi_call *call, int index, size_t *count)
{
    const qi_value *value = &call->arguments[index];
    if (!qi_is_sequence(value) || !value->count)
        qi_raise(call->ctx, QN_ERROR_TYPE, "%s must be a tuple or list of one or more arrays",
                 label_of(call, index).text);
    qn_array *arrays = call->ctx->status || !value->count
                           ? NULL
                           : qi_scope_own(call->ctx, calloc((size_t)value->count, sizeof *arrays));
    for (int i = 0; arrays && i < value->count; i++)
        arrays[i] = qi_value_array(call->ctx, &value->items[i], "each item");
    *count = call->ctx->status ? 0 : (size_t)value->count;
    return *count ? arrays : NULL;
}

qn_array qi_give_tuple(qi_call *call, const qn_array *arrays, int count)
{
    call->tuple = qi_sequence_value(call->ctx, QI_VALUE_TUPLE, NULL, count);
    call->tuple.text = (qi_span){call->function->name, (int)strlen(call->function->name)};
    for (int i = 0; i < call->tuple.count; i++)
        call->tuple.items[i] = qi_array_value(arrays[i]);
    return qi_no_array(call->ctx);
}

qn_array qi_run_unary(qi_call *call)
{
    return call->function->unary(qi_array_at(call, 0));
}

qn_array qi_run_binary(qi_call *call)
{
    return call->function->binary(qi_array_at(call, 0), qi_array_at(call, 1));
}
