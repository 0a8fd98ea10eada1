/* Calls of the table's functions that come from a program, and not from a formula's text. */
#include "formula/function.h"

#include <quern/function.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_LIST = 2 * QN_MAX_RANK, LONGEST_LIST = 1 << 24 };

static qi_span span_of(const char *text)
{
    return text ? (qi_span){text, (int)strnlen(text, QI_FORMULA_MAX_LENGTH)} : (qi_span){"", 0};
}

static qi_value take_value(qn_context *ctx, const qn_value *given, int depth);

static qi_value take_list(qn_context *ctx, qi_value_kind kind, const qn_value *items, size_t count,
                          int depth)
{
    if ((count && !items) || (kind == QI_VALUE_SLICE && count != 3)) {
        qi_raise(ctx, QN_ERROR_ARGUMENT, "a list's items are NULL, or a slice does not have three");
        return (qi_value){QI_VALUE_NONE};
    }
    if (depth > DEEPEST_LIST || count > LONGEST_LIST)
        qi_raise(ctx, QN_ERROR_LIMIT, "a list has at most %d levels and %d items", DEEPEST_LIST,
                 LONGEST_LIST);
    if (ctx->status)
        return (qi_value){QI_VALUE_NONE};
    qi_value list = qi_sequence_value(ctx, kind, NULL, (int)count);
    for (int i = 0; i < (int)count && !ctx->status; i++)
        list.items[i] = take_value(ctx, &items[i], depth + 1);
    return list;
}

static qi_value take_value(qn_context *ctx, const qn_value *given, int depth)
{
    qi_value value = {(qi_value_kind)given->kind};
    switch (given->kind) {
    case QN_TERM_NONE:
    case QN_TERM_ELLIPSIS:
        break;
    case QN_TERM_ARRAY:
        qi_array_get_as_it_is(ctx, given->array);
        value.array = given->array;
        break;
    case QN_TERM_STRING:
        value.text = span_of(given->text);
        break;
    case QN_TERM_DTYPE:
        if (qi_check_dtype(ctx, given->dtype))
            value.dtype = given->dtype;
        break;
    case QN_TERM_TUPLE:
    case QN_TERM_LIST:
    case QN_TERM_SLICE:
        value = take_list(ctx, value.kind, given->items, given->count, depth);
        break;
    default:
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%d is not a kind of value", (int)given->kind);
    }
    return value;
}

/* Gives the result handles and lists of its own, which outlive `scope`. */
static qn_value give_value(qn_context *ctx, qn_scope scope, const qi_value *value)
{
    qn_value given = {(qn_term_kind)value->kind, value->dtype};
    if (value->kind == QI_VALUE_ARRAY) {
        given.array = qi_own_handle(value->array);
        if (given.array.generation)
            qi_scope_pass(scope, QI_HANDLE(given.array));
    }
    if (!value->count || ctx->status)
        return given;
    qn_value *items = qi_scope_own_outside(scope, calloc((size_t)value->count, sizeof *items));
    for (int i = 0; items && i < value->count; i++)
        items[i] = give_value(ctx, scope, &value->items[i]);
    given.items = items;
    given.count = (size_t)value->count;
    return given;
}

static qn_value run(qn_context *ctx, qn_scope scope, const qi_function *function,
                    const qn_value *arguments, size_t count)
{
    const qi_value list = take_list(ctx, QI_VALUE_TUPLE, arguments, count, 0);
    if (ctx->status)
        return (qn_value){QN_TERM_NONE};
    for (int i = 0; i < list.count; i++)
        list.items[i].keyword = span_of(arguments[i].keyword);
    const qi_value result = qi_call_function(ctx, function, list.items, list.count);
    return ctx->status ? (qn_value){QN_TERM_NONE} : give_value(ctx, scope, &result);
}

qn_status qn_function_call(qn_context *ctx, size_t index, const qn_value *arguments, size_t count,
                           qn_value *result)
{
    qi_function function;
    bool is_known = qi_function_at(index, &function) != NULL;
    qn_value value = {QN_TERM_NONE};
    qi_compound call;
    if (qi_begin(&call, ctx, is_known ? function.name : __func__)) {
        if (is_known && result)
            value = run(ctx, call.scope, &function, arguments, count);
        else
            qi_raise(ctx, QN_ERROR_ARGUMENT, "there is no function %zu, or `result` is NULL",
                     index);
        qi_end(&call, qi_no_array(ctx));
    }
    if (result)
        *result = qi_status(ctx) ? (qn_value){QN_TERM_NONE} : value;
    return qi_status(ctx);
}
