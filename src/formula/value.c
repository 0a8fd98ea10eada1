/* Built-in names, and conversions of a formula's values. */
#include "formula/value.h"

#include "graph/promote.h"

#include <math.h>
#include <quern/view.h>
#include <stdlib.h>

qi_value qi_sequence_value(qn_context *ctx, qi_value_kind kind, const qi_value *items, int count)
{
    qi_value *copy = qi_scope_own(ctx, calloc((size_t)count + 1, sizeof *copy));
    const void *mark = NULL;
    for (int i = 0; copy && items && i < count; i++) {
        copy[i] = items[i];
        copy[i].temporary = false;
        mark = mark ? mark : items[i].mark;
    }
    return (qi_value){.kind = kind, .items = copy, .count = copy ? count : 0, .mark = mark};
}

qi_value qi_as_sequence(qn_context *ctx, const qi_value *value)
{
    if (value->kind != QI_VALUE_ARRAY || value->mark || qn_ndim(value->array) == 0 ||
        qn_dim(value->array, 0) > QN_MAX_RANK)
        return *value;
    qi_value list = qi_sequence_value(ctx, QI_VALUE_LIST, NULL, (int)qn_dim(value->array, 0));
    for (int i = 0; i < list.count; i++)
        list.items[i] = qi_array_value(qn_index(value->array, 0, i));
    return list;
}

static qn_dtype dtype_named(qn_context *ctx, qi_span name)
{
    static const struct {
        const char *name;
        qn_dtype dtype;
        bool narrows; /* on a device that lacks it */
    } ALIASES[] = {{"int", QN_I64, true},      {"intp", QN_I64, true}, {"float", QN_F64, true},
                   {"complex", QN_C128, true}, {"bool_", QN_BOOL},     {"half", QN_F16},
                   {"single", QN_F32},         {"double", QN_F64}};
    for (size_t i = 0; i < QI_COUNT(ALIASES); i++)
        if (qi_span_is(name, ALIASES[i].name))
            return ALIASES[i].narrows ? qi_fit(ctx, ALIASES[i].dtype) : ALIASES[i].dtype;
    for (int dtype = QN_BOOL; dtype < QI_DTYPE_END; dtype++)
        if (qi_span_is(name, qi_types[dtype].name))
            return (qn_dtype)dtype;
    return QN_DEFAULT_DTYPE;
}

qn_dtype qi_value_dtype(qn_context *ctx, const qi_value *value)
{
    if (value->kind != QI_VALUE_STRING)
        return value->kind == QI_VALUE_DTYPE ? value->dtype : QN_DEFAULT_DTYPE;
    for (int dtype = QN_BOOL; dtype < QI_DTYPE_END; dtype++) {
        char code[8];
        qi_print(code, sizeof code, "<%c%d", qi_types[dtype].kind, (int)qi_types[dtype].size);
        if (qi_span_is(value->text, code) || qi_span_is(value->text, code + 1))
            return (qn_dtype)dtype;
    }
    return dtype_named(ctx, value->text);
}

bool qi_constant_value(qn_context *ctx, qi_span name, qi_value *value)
{
    static const struct {
        const char *name;
        qi_scalar value;
    } NUMBERS[] = {{"pi", {QN_F64, .real = M_PI}},
                   {"e", {QN_F64, .real = M_E}},
                   {"inf", {QN_F64, .real = INFINITY}},
                   {"nan", {QN_F64, .real = NAN}},
                   {"True", {QN_BOOL, 1}},
                   {"False", {QN_BOOL, 0}}};
    *value = (qi_value){QI_VALUE_NONE};
    if (qi_span_is(name, "None") || qi_span_is(name, "newaxis"))
        return true;
    for (size_t i = 0; i < QI_COUNT(NUMBERS); i++) {
        if (qi_span_is(name, NUMBERS[i].name)) {
            *value = qi_array_value(qi_literal(ctx, NUMBERS[i].value));
            return true;
        }
    }
    *value = (qi_value){QI_VALUE_DTYPE, dtype_named(ctx, name)};
    return value->dtype != QN_DEFAULT_DTYPE;
}

const char *qi_value_noun(const qi_value *value)
{
    static const char *const NOUNS[] = {"None",   "an array", "...",    "a string",
                                        "a type", "a tuple",  "a list", "a slice"};
    qi_scalar number;
    return value->kind == QI_VALUE_ARRAY && qi_weak_value(value->array, &number)
               ? "a number"
               : NOUNS[value->kind];
}

/* Whether a nested sequence has this shape from `axis` on, and holds only numbers. */
static bool holds_numbers(const qi_value *value, const qn_shape *shape, int axis, qn_dtype *dtype)
{
    qi_scalar number;
    if (axis == shape->rank) {
        if (value->kind != QI_VALUE_ARRAY || !qi_weak_value(value->array, &number))
            return false;
        bool unsigned_whole = *dtype == QN_U64 && number.dtype == QN_I64 && number.integer >= 0;
        *dtype = unsigned_whole ? QN_U64 : qi_promote(*dtype, number.dtype);
        return true;
    }
    bool holds = qi_is_sequence(value) && value->count == shape->dims[axis];
    for (int i = 0; holds && i < value->count; i++)
        holds = holds_numbers(&value->items[i], shape, axis + 1, dtype);
    return holds;
}

/* Converts as NumPy converts a Python number: a float is truncated, and nothing wraps. `is_asked`
 * tells a type that the formula names from the default one. */
static qi_scalar convert_number(qn_context *ctx, qi_scalar number, qn_dtype dtype, bool is_asked)
{
    bool drops_part = qi_is_complex(number.dtype) && !qi_is_complex(dtype) && dtype != QN_BOOL;
    if (is_asked && (drops_part || !qi_scalar_fits(number, dtype)))
        qi_raise(ctx, QN_ERROR_TYPE, "%s does not fit %s; astype converts an array without a check",
                 qi_scalar_show(number).text, qi_types[dtype].name);
    else if (!qi_scalar_fits(number, dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "%s does not fit %s, the widest such type on %s",
                 qi_scalar_show(number).text, qi_types[dtype].name, ctx->device.info.name);
    return qi_scalar_cast(number, dtype);
}

static char *store_numbers(qn_context *ctx, const qi_value *value, qn_dtype dtype, bool is_asked,
                           char *next)
{
    qi_scalar number;
    for (int i = 0; i < value->count; i++)
        next = store_numbers(ctx, &value->items[i], dtype, is_asked, next);
    if (value->kind != QI_VALUE_ARRAY || !qi_weak_value(value->array, &number))
        return next;
    qi_scalar_store(convert_number(ctx, number, dtype, is_asked), next);
    return next + qi_types[dtype].size;
}

/* Names let a short formula nest a list in itself, so its size is not bounded by the text's. */
enum { MOST_LISTED = 1 << 22 };

static qn_array array_of_sequence(qn_context *ctx, const qi_value *value, qn_dtype asked,
                                  const char *what, int depth, int64_t *budget)
{
    qn_shape shape = {0};
    int64_t size = 1;
    for (const qi_value *at = value; qi_is_sequence(at) && !ctx->status; at = at->items) {
        size *= qi_max(at->count, 1);
        if (shape.rank + depth == QN_MAX_RANK || size > *budget)
            qi_raise(ctx, QN_ERROR_LIMIT, "a list has at most %d levels and %d items", QN_MAX_RANK,
                     MOST_LISTED);
        else
            shape.dims[shape.rank++] = at->count;
    }
    qn_dtype dtype = qi_shape_size(&shape) ? QN_BOOL : QN_F64;
    if (ctx->status)
        return qi_no_array(ctx);
    if (holds_numbers(value, &shape, 0, &dtype)) {
        *budget -= size;
        dtype = asked ? asked : qi_fit(ctx, dtype);
        char *data = qi_scope_own(ctx, calloc((size_t)size, qi_types[dtype].size));
        size_t bytes = data ? (size_t)(store_numbers(ctx, value, dtype, asked, data) - data) : 0;
        return qn_from_host(ctx, dtype, shape, data, bytes);
    }
    *budget -= value->count;
    qn_array *parts = qi_scope_own(ctx, calloc((size_t)value->count, sizeof *parts));
    for (int i = 0; parts && i < value->count && !ctx->status; i++)
        parts[i] = qi_is_sequence(&value->items[i])
                       ? array_of_sequence(ctx, &value->items[i], asked, what, depth + 1, budget)
                       : qi_value_array_of(ctx, &value->items[i], asked, what);
    return ctx->status ? qi_no_array(ctx) : qn_stack(parts, (size_t)value->count, 0);
}

qn_array qi_value_array(qn_context *ctx, const qi_value *value, const char *what)
{
    if (value->kind == QI_VALUE_ARRAY)
        return value->array;
    if (qi_is_sequence(value))
        return array_of_sequence(ctx, value, QN_DEFAULT_DTYPE, what, 0, &(int64_t){MOST_LISTED});
    qi_raise(ctx, QN_ERROR_TYPE, "%s must be an array or a number, not %s", what,
             qi_value_noun(value));
    return qi_no_array(ctx);
}

qn_array qi_value_array_of(qn_context *ctx, const qi_value *value, qn_dtype dtype, const char *what)
{
    if (qi_is_sequence(value))
        return array_of_sequence(ctx, value, dtype, what, 0, &(int64_t){MOST_LISTED});
    qi_scalar number;
    qn_array a = qi_value_array(ctx, value, what);
    if (dtype && qi_weak_value(a, &number))
        convert_number(ctx, number, dtype, true);
    return dtype ? qn_astype(a, dtype) : a;
}

int64_t qi_value_int(qn_context *ctx, const qi_value *value, const char *what)
{
    qi_scalar number;
    if (value->kind != QI_VALUE_ARRAY || qn_ndim(value->array) > 0)
        qi_raise(ctx, QN_ERROR_TYPE, "%s must be an integer, not %s", what, qi_value_noun(value));
    else if (qi_weak_value(value->array, &number) &&
             (qi_is_complex(number.dtype) || number.real != trunc(number.real) ||
              !qi_scalar_fits(number, QN_I64)))
        qi_raise(ctx, QN_ERROR_TYPE, "%s must be an integer of at most 64 bits, not %s", what,
                 qi_scalar_show(number).text);
    return ctx->status ? 0 : qn_item_int(value->array);
}
