/* Runs a parsed formula on a stack of values, which builds its graph. */
#include "formula/machine.h"

#include "array/history.h"
#include "base/hash.h"
#include "formula/advice.h"
#include "formula/global.h"
#include "formula/members.h"
#include "formula/python.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED_NAMES = 40 };

extern const qi_topic qi_topic_shapes;

qi_binding *qi_binding_of(const qi_machine *m, qi_span name)
{
    size_t i = (size_t)qi_hash_bytes((qi_hash){0}, name.start, (size_t)name.length).low;
    for (;; i++) {
        qi_binding *slot = &m->names[i & m->name_mask];
        if (!slot->name.length)
            slot->name = name;
        if (slot->name.length == name.length &&
            memcmp(slot->name.start, name.start, (size_t)name.length) == 0)
            return slot;
    }
}

static qi_value look_up(const qi_machine *m, qi_span name)
{
    const qi_binding *slot = qi_binding_of(m, name);
    qi_value value = slot->value;
    if (slot->is_bound || qi_constant_value(m->ctx, name, &value))
        return value;
    qi_text passed = {0};
    size_t unnamed = 0; /* the number of the first such argument */
    for (size_t i = 0; i < m->passed_count && i < MOST_LISTED_NAMES; i++) {
        const qi_binding *argument = &m->passed[i];
        if (argument->value.kind != QI_VALUE_ARRAY)
            continue;
        qi_text_put(&passed, passed.length ? ", " : "");
        if (argument->name.length)
            qi_text_append(&passed, argument->name.start, (size_t)argument->name.length);
        else
            qi_text_add(&passed, "$%zu", i + 1);
        if (!argument->name.length && !unnamed)
            unnamed = i + 1;
    }
    qi_text_put(&passed, passed.length ? ")" : "none)");
    if (qi_span_is(name, "np") || qi_span_is(name, "linalg") || qi_span_is(name, "fft"))
        qi_text_put(&passed, "; leave the module's name off");
    else if (unnamed)
        qi_text_add(&passed, "; argument %zu is not a plain name, so write $%zu for it", unnamed,
                    unnamed);
    qi_raise(m->ctx, QN_ERROR_FORMULA, "unknown name '%.*s' (passed: %s",
             (int)qi_min(name.length, 80), name.start, qi_text_string(&passed));
    qi_text_free(&passed);
    return value;
}

static qi_value parameter(const qi_machine *m, int64_t number)
{
    if (number >= 1 && (uint64_t)number <= m->passed_count &&
        m->passed[number - 1].value.kind == QI_VALUE_ARRAY)
        return m->passed[number - 1].value;
    qi_raise(m->ctx, QN_ERROR_FORMULA, "there is no array or number $%lld among the %zu arguments",
             (long long)number, m->passed_count);
    return (qi_value){QI_VALUE_NONE};
}

/* Releases operands that nothing else can reach, so that a long formula holds no dead buffers. */
static qi_value consume(qi_value result, const qi_value *operands, int count)
{
    result.temporary = result.kind == QI_VALUE_ARRAY;
    for (int i = 0; i < count; i++) {
        if (operands[i].kind != QI_VALUE_ARRAY)
            result.temporary &= !qi_is_sequence(&operands[i]);
        else if (result.kind == QI_VALUE_ARRAY && operands[i].array.slot == result.array.slot)
            result.temporary &= operands[i].temporary;
        else if (operands[i].temporary && result.kind == QI_VALUE_ARRAY)
            qn_free(operands[i].array);
    }
    return result;
}

qi_value qi_apply_item(qi_machine *m, const qi_syntax *item, const qi_value *operands)
{
    qi_value result;
    if (item->kind == QI_SYNTAX_CALL && item->children == 1 &&
        qi_python_number(m->ctx, item->name, operands, &result))
        return result;
    if (item->kind == QI_SYNTAX_OPERATOR && item->children == 2 &&
        qi_python_operator(m->ctx, item->name, operands, &m->joined_items, &result))
        return result;
    if (item->is_method)
        operands = qi_method_arguments(m->ctx, item->name, operands, item->children);
    if (item->kind == QI_SYNTAX_CALL)
        qi_advise_on_call(m->options, item->name, operands, item->children);
    return qi_intercept_call(m->ctx, m->options, item->name, operands, item->children);
}

/* An interceptor may keep handles in the formula's scope from one call to the next. */
static void begin_statement(qi_machine *m)
{
    if (m->has_scope || qi_has_own_interceptor(m->options))
        return;
    m->statement = qn_scope_begin(m->ctx);
    m->has_scope = !m->ctx->status;
}

void qi_end_statement(qi_machine *m)
{
    while (m->retired_count)
        qn_free(m->retired[--m->retired_count]);
    if (m->has_scope && !m->keeps_scope)
        qn_scope_end(m->statement);
    m->has_scope = m->keeps_scope = false;
}

qi_value qi_bind(qi_machine *m, qi_span name, qi_value value)
{
    qi_binding *binding = qi_binding_of(m, name);
    bool is_array = value.kind == QI_VALUE_ARRAY;
    if (is_array && !value.temporary && !value.mark)
        value.array = qi_own_handle(value.array);
    /* A list holds the handles of its items as they are, and so may a mark. */
    bool shares_handles = qi_is_sequence(&value) || (value.mark && !value.temporary);
    m->epoch += shares_handles;
    m->keeps_scope |= shares_handles;
    if (m->ctx->status)
        return value;
    /* The rest of the statement may still need the old value, as in x, y = y, x. */
    if (binding->epoch == m->epoch)
        m->retired[m->retired_count++] = binding->value.array;
    if (is_array && m->has_scope && !shares_handles)
        qi_scope_pass(m->statement, QI_HANDLE(value.array));
    value.temporary = false;
    *binding =
        (qi_binding){name, value, true, is_array && !shares_handles ? m->epoch : 0, shares_handles};
    return value;
}

static bool may_give_view(const qi_syntax *item)
{
    qi_function function;
    if (item->kind != QI_SYNTAX_CALL)
        return item->kind != QI_SYNTAX_OPERATOR;
    const char *topic = qi_find_function(item->name, &function);
    return topic == qi_topic_shapes.name || qi_span_is(item->name, "real") ||
           qi_span_is(item->name, "imag");
}

static qi_value bind_watched(qi_machine *m, qi_span name, qi_value value)
{
    if (qi_is_variable(&m->variables, name, 0))
        value = qi_as_variable(value, false, false);
    return qi_bind(m, name, value);
}

static qi_value assign(qi_machine *m, const qi_syntax *item, qi_value value)
{
    /* Only a routine knows this index as no number. Plain steps would give the name a view. */
    const qi_array *array =
        m->outermost_loop && m->ctx->tracing && m->parsed->writes && value.kind == QI_VALUE_ARRAY
            ? qi_array_get_as_it_is(m->ctx, value.array)
            : NULL;
    if (array && array->read_only)
        qi_raise(m->ctx, QN_ERROR_UNSUPPORTED,
                 "in a routine, a loop that writes cannot name a row at an index that varies; name "
                 "its copy()");
    value = bind_watched(m, item->name, value);
    if (value.mark)
        qi_binding_of(m, item->name)->may_share |= may_give_view(item - 1);
    return value;
}

static qi_value subscript(qi_machine *m, const qi_value *operands, int count)
{
    const qi_value result = qi_intercept_subscript(m->ctx, m->options, operands, count);
    return qi_guard_subscript(m, result, operands, count);
}

static void unpack(qi_machine *m, const qi_syntax *item, const qi_value *whole)
{
    qn_context *ctx = m->ctx;
    int64_t count = whole->count;
    if (!qi_is_sequence(whole)) {
        const qi_value length = qi_intercept_unary(ctx, m->options, "len", whole);
        count = qi_value_int(ctx, &length, "the length");
        ctx->place.operation = NULL;
    }
    if (count != item->targets)
        qi_raise(ctx, QN_ERROR_SHAPE, "%lld values cannot be unpacked into %d names",
                 (long long)count, item->targets);
    const qi_value operands[] = {*whole, qi_array_value(qi_literal(ctx, item->number))};
    if (!ctx->status)
        bind_watched(m, item->name, subscript(m, operands, 2));
}

static qi_value step(qi_machine *m, const qi_syntax *item, const qi_value *operands)
{
    qn_context *ctx = m->ctx;
    switch (item->kind) {
    case QI_SYNTAX_NUMBER:
        return consume(qi_array_value(qi_literal(ctx, item->number)), NULL, 0);
    case QI_SYNTAX_STRING:
        return (qi_value){QI_VALUE_STRING, .text = item->name};
    case QI_SYNTAX_NAME:
        return look_up(m, item->name);
    case QI_SYNTAX_PARAMETER:
        return parameter(m, item->number.integer);
    case QI_SYNTAX_ELLIPSIS:
        return (qi_value){QI_VALUE_ELLIPSIS};
    case QI_SYNTAX_SLICE:
        return qi_sequence_value(ctx, QI_VALUE_SLICE, operands, item->children);
    case QI_SYNTAX_TUPLE:
        return qi_sequence_value(ctx, QI_VALUE_TUPLE, operands, item->children);
    case QI_SYNTAX_LIST:
        return qi_sequence_value(ctx, QI_VALUE_LIST, operands, item->children);
    case QI_SYNTAX_CALL:
    case QI_SYNTAX_OPERATOR:
        return consume(qi_apply_item(m, item, operands), operands, item->children);
    case QI_SYNTAX_ATTRIBUTE:
        return consume(qi_attribute(ctx, m->options, item->name, operands), operands, 1);
    case QI_SYNTAX_SUBSCRIPT:
        return consume(subscript(m, operands, item->children), operands, item->children);
    case QI_SYNTAX_WRITE:
        qi_run_write(m, item, operands);
        consume(qi_array_value(qi_no_array(ctx)), operands, item->children);
        return (qi_value){QI_VALUE_NONE};
    case QI_SYNTAX_ASSIGN:
        return assign(m, item, *operands);
    case QI_SYNTAX_UNPACK:
        unpack(m, item, operands);
        return *operands;
    default:
        return (qi_value){QI_VALUE_NONE};
    }
}

qi_value qi_run_items(qi_machine *m, size_t first, size_t end)
{
    qn_context *ctx = m->ctx;
    const size_t height = m->height;
    qi_value value = {QI_VALUE_NONE};
    for (size_t i = first; i < end && !ctx->status; i++) {
        const qi_syntax *item = &m->parsed->items[i];
        ctx->place.offset = item->offset;
        m->height -= (size_t)item->children;
        if (item->kind == QI_SYNTAX_DISCARD) {
            consume(qi_array_value(qi_no_array(ctx)), m->stack + m->height, 1);
            qi_end_statement(m);
        } else if (item->kind == QI_SYNTAX_FOR || item->kind == QI_SYNTAX_WHILE) {
            qi_run_loop(m, item, m->stack + m->height);
            i = item->end - 1;
        } else {
            begin_statement(m);
            value = step(m, item, m->stack + m->height);
            if (ctx->escaped && item->kind == QI_SYNTAX_CALL && value.kind == QI_VALUE_ARRAY)
                value.array = qi_after_escape(value.array);
            value.keyword = item->keyword;
            m->stack[m->height++] = value;
        }
        ctx->place.operation = NULL;
        qi_forget_escapes(ctx);
    }
    m->height = height;
    return value;
}

/* A formula that writes works on copies, which move nothing until they are written. */
static void bind_passed(qi_machine *m, qi_binding *passed)
{
    if (m->parsed->writes && passed->value.kind == QI_VALUE_ARRAY && !passed->value.mark)
        passed->value.array = qn_copy(passed->value.array);
    if (qi_is_variable(&m->variables, passed->name, passed - m->passed + 1))
        passed->value = qi_as_variable(passed->value, true, m->parsed->writes);
    if (passed->name.length)
        *qi_binding_of(m, passed->name) = (qi_binding){passed->name, passed->value, true};
}

qi_value qi_run_formula(qi_machine *m)
{
    qn_context *ctx = m->ctx;
    const qi_parsed *parsed = m->parsed;
    size_t names = m->passed_count;
    for (const qi_syntax *item = parsed->items; item < parsed->items + parsed->count; item++)
        names += item->kind == QI_SYNTAX_NAME || item->kind == QI_SYNTAX_ASSIGN ||
                 item->kind == QI_SYNTAX_UNPACK || item->kind == QI_SYNTAX_FOR;
    m->name_mask = (size_t)qi_power_above((int64_t)(names + names / 2 + 1)) - 1;
    m->names = qi_scope_own(ctx, calloc(m->name_mask + 1, sizeof *m->names));
    m->stack = qi_scope_own(ctx, malloc((parsed->count + 1) * sizeof *m->stack));
    m->retired = qi_scope_own(ctx, malloc((names + 1) * sizeof *m->retired));
    m->epoch = 1;
    if (!m->names || !m->stack || !m->retired)
        return (qi_value){QI_VALUE_NONE};
    qi_find_variables(ctx, parsed, &m->variables);
    for (size_t i = 0; i < m->passed_count; i++)
        bind_passed(m, &m->passed[i]);
    /* Each step is an operation of its own, apart from any that is evaluating this formula. */
    qi_node *escaped = ctx->escaped;
    ctx->escaped = NULL;
    const qi_value value = qi_run_items(m, 0, parsed->count);
    qi_forget_escapes(ctx);
    ctx->escaped = escaped;
    return value;
}
