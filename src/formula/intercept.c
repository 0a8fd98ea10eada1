/* Passes a formula's calls and subscripts through a caller's interceptor. */
#include "formula/intercept.h"

#include <string.h>

struct qn_call {
    qn_context *ctx;
    qi_span written; /* the name in the formula */
    const char *name, *topic;
    qi_call *bound; /* NULL for a subscript and an unknown function */
    qi_value *arguments;
    int count;
    qi_value result;
};

static const char SUBSCRIPT[] = "[]", WRITE[] = "[]=";

/* A term is a value. */
static const qi_value *value_of(const qn_term *term)
{
    static const qi_value NONE = {QI_VALUE_NONE};
    return term ? (const qi_value *)term : &NONE;
}

static qi_value intercept(qn_call *call, const qn_formula_options *options)
{
    for (int i = 0; i < call->count; i++) {
        qi_value *argument = &call->arguments[i];
        if (argument->count) {
            qi_value copy =
                qi_sequence_value(call->ctx, argument->kind, argument->items, argument->count);
            argument->items = copy.items;
        }
    }
    if (!call->ctx->status)
        options->intercept(call, options->user);
    if (call->result.kind == QI_VALUE_NONE)
        qn_call_run(call);
    return call->result;
}

static qi_value intercept_unbound(qn_call *call, const qn_formula_options *options,
                                  const qi_value *operands, int count)
{
    qi_value copy = qi_sequence_value(call->ctx, QI_VALUE_TUPLE, operands, count);
    call->arguments = copy.items;
    call->count = copy.count;
    return intercept(call, options);
}

qi_value qi_intercept_call(qn_context *ctx, const qn_formula_options *options, qi_span name,
                           const qi_value *operands, int count)
{
    if (!options->intercept)
        return qi_call_named(ctx, name, operands, count);
    qn_call call = {ctx, name};
    qi_function function;
    qi_value pair[2];
    if (count == 1 && !qi_find_function(name, &function) &&
        qi_constant_value(ctx, name, &pair[1]) && pair[1].kind == QI_VALUE_DTYPE) {
        pair[0] = *operands;
        /* astype would wrap a number that the type cannot hold. */
        if (!operands->mark && (qi_is_sequence(operands) ||
                                (operands->kind == QI_VALUE_ARRAY && qn_is_weak(operands->array))))
            pair[0] = qi_array_value(qi_value_array_of(ctx, operands, pair[1].dtype, "'a'"));
        return qi_intercept_call(ctx, options, (qi_span){"astype", 6}, pair, 2);
    }
    call.topic = qi_find_function(name, &function);
    if (!call.topic) {
        qi_text text = {0};
        qi_text_append(&text, name.start, (size_t)name.length);
        call.name = qi_scope_own_text(ctx, &text);
        return intercept_unbound(&call, options, operands, count);
    }
    qi_call bound;
    if (!qi_call_bind(&bound, ctx, &function, operands, count))
        return call.result;
    call.name = function.name;
    call.bound = &bound;
    call.arguments = bound.arguments;
    call.count = bound.count;
    return intercept(&call, options);
}

qi_value qi_intercept_unary(qn_context *ctx, const qn_formula_options *options,
                            const char *function, const qi_value *operand)
{
    return qi_intercept_call(ctx, options, (qi_span){function, (int)strlen(function)}, operand, 1);
}

qi_value qi_intercept_subscript(qn_context *ctx, const qn_formula_options *options,
                                const qi_value *operands, int count)
{
    if (!options->intercept || (qi_is_sequence(operands) && count == 2))
        return qi_subscript(ctx, operands, operands + 1, count - 1);
    qn_call call = {ctx, .name = SUBSCRIPT, .topic = "Subscripts"};
    return intercept_unbound(&call, options, operands, count);
}

static qi_value run_write(qn_context *ctx, const qi_value *operands, int count)
{
    qi_assign_subscript(ctx, operands, operands + 1, count - 2, &operands[count - 1]);
    return qi_array_value(operands->array);
}

void qi_intercept_write(qn_context *ctx, const qn_formula_options *options,
                        const qi_value *operands, int count)
{
    qn_call call = {ctx, .name = WRITE, .topic = "Subscripts"};
    if (options->intercept)
        intercept_unbound(&call, options, operands, count);
    else
        run_write(ctx, operands, count);
}

bool qi_calls_generator(const qn_call *call)
{
    return call->bound && call->bound->function->is_generator;
}

const char *qn_call_name(const qn_call *call)
{
    return call->name;
}

const char *qn_call_topic(const qn_call *call)
{
    return call->topic;
}

int qn_call_count(const qn_call *call)
{
    return call->count;
}

qn_term *qn_call_argument(qn_call *call, int index)
{
    return index >= 0 && index < call->count ? (qn_term *)&call->arguments[index] : NULL;
}

qn_term *qn_call_keyword(qn_call *call, const char *name)
{
    for (int i = 0; name && i < call->count; i++) {
        qi_span keyword = call->bound ? call->bound->names[i] : call->arguments[i].keyword;
        if (keyword.length && qi_span_is(keyword, name))
            return qn_call_argument(call, i);
    }
    return NULL;
}

qn_term *qn_call_result(qn_call *call)
{
    return (qn_term *)&call->result;
}

qn_term *qn_call_run(qn_call *call)
{
    qn_context *ctx = call->ctx;
    if (ctx->status)
        call->result = qi_array_value(qi_no_array(ctx));
    else if (call->bound)
        call->result = qi_call_run(call->bound);
    else if (call->name == SUBSCRIPT)
        call->result = qi_subscript(ctx, call->arguments, call->arguments + 1, call->count - 1);
    else if (call->name == WRITE)
        call->result = run_write(ctx, call->arguments, call->count);
    else
        call->result = qi_call_named(ctx, call->written, call->arguments, call->count);
    return qn_call_result(call);
}

qn_term_kind qn_term_kind_of(const qn_term *term)
{
    _Static_assert((int)QI_VALUE_SLICE == (int)QN_TERM_SLICE, "the kinds are in one order");
    return (qn_term_kind)value_of(term)->kind;
}

const void *qn_term_mark(const qn_term *term)
{
    return value_of(term)->mark;
}

qn_array qn_term_array(const qn_call *call, const qn_term *term)
{
    return qi_value_array(call->ctx, value_of(term), "the argument");
}

qn_dtype qn_term_dtype(const qn_call *call, const qn_term *term)
{
    return qi_value_dtype(call->ctx, value_of(term));
}

bool qn_term_is_string(const qn_term *term, const char *text)
{
    const qi_value *value = value_of(term);
    return text && value->kind == QI_VALUE_STRING && qi_span_is(value->text, text);
}

int qn_term_count(const qn_term *term)
{
    return value_of(term)->count;
}

qn_term *qn_term_item(qn_term *term, int index)
{
    return index >= 0 && index < qn_term_count(term) ? (qn_term *)&value_of(term)->items[index]
                                                     : NULL;
}

void qn_term_set(qn_term *term, qn_array array, const void *mark)
{
    if (term)
        *(qi_value *)term = (qi_value){QI_VALUE_ARRAY, .array = array, .mark = mark};
}
