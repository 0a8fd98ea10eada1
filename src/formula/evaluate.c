/* Runs a parsed formula on a stack of values, which builds its graph. */
#include "base/hash.h"
#include "formula/advice.h"
#include "formula/intercept.h"
#include "formula/members.h"
#include "formula/python.h"
#include "formula/results.h"

#include <quern/formula.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED_NAMES = 40 };

typedef struct binding {
    qi_span name;
    qi_value value;
} binding;

typedef struct machine {
    qn_context *ctx;
    const qn_formula_options *options;
    binding *passed; /* in the order of the arguments */
    size_t passed_count;
    binding *names; /* an open hash table, never full */
    size_t name_mask;
    qi_value *stack;
    size_t height;
    int64_t joined_items; /* made by operators on lists so far */
} machine;

static binding *slot_for(const machine *m, qi_span name)
{
    for (size_t i = (size_t)qi_hash_bytes((qi_hash){0}, name.start, (size_t)name.length).low;;
         i++) {
        binding *slot = &m->names[i & m->name_mask];
        if (!slot->name.length || (slot->name.length == name.length &&
                                   memcmp(slot->name.start, name.start, (size_t)name.length) == 0))
            return slot;
    }
}

static qi_value look_up(const machine *m, qi_span name)
{
    const binding *slot = slot_for(m, name);
    qi_value value = slot->value;
    if (slot->name.length || qi_constant_value(m->ctx, name, &value))
        return value;
    qi_text passed = {0};
    size_t unnamed = 0; /* the number of the first such argument */
    for (size_t i = 0; i < m->passed_count && i < MOST_LISTED_NAMES; i++) {
        const binding *argument = &m->passed[i];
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

static qi_value parameter(const machine *m, int64_t number)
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

static qi_value apply(machine *m, const qi_syntax *item, const qi_value *operands)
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

static qi_value assign(const machine *m, qi_span name, qi_value value)
{
    value.temporary = false;
    *slot_for(m, name) = (binding){name, value};
    return value;
}

static void unpack(const machine *m, const qi_syntax *item, const qi_value *whole)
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
        assign(m, item->name, qi_intercept_subscript(ctx, m->options, operands, 2));
}

static qi_value step(machine *m, const qi_syntax *item, const qi_value *operands)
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
        return consume(apply(m, item, operands), operands, item->children);
    case QI_SYNTAX_ATTRIBUTE:
        return consume(qi_attribute(ctx, m->options, item->name, operands), operands, 1);
    case QI_SYNTAX_SUBSCRIPT:
        return consume(qi_intercept_subscript(ctx, m->options, operands, item->children), operands,
                       item->children);
    case QI_SYNTAX_ASSIGN:
        return assign(m, item->name, *operands);
    case QI_SYNTAX_UNPACK:
        unpack(m, item, operands);
        return *operands;
    default:
        return (qi_value){QI_VALUE_NONE};
    }
}

/* Gives the last value. */
static qi_value run(machine *m, const qi_parsed *parsed)
{
    qn_context *ctx = m->ctx;
    size_t names = m->passed_count;
    for (size_t i = 0; i < parsed->count; i++)
        names +=
            parsed->items[i].kind == QI_SYNTAX_ASSIGN || parsed->items[i].kind == QI_SYNTAX_UNPACK;
    m->name_mask = (size_t)qi_power_above(2 * (int64_t)names + 1) - 1;
    m->names = qi_scope_own(ctx, calloc(m->name_mask + 1, sizeof *m->names));
    m->stack = qi_scope_own(ctx, malloc((parsed->count + 1) * sizeof *m->stack));
    if (!m->names || !m->stack)
        return (qi_value){QI_VALUE_NONE};
    for (size_t i = 0; i < m->passed_count; i++)
        if (m->passed[i].name.length)
            *slot_for(m, m->passed[i].name) = m->passed[i];

    qi_value value = {QI_VALUE_NONE};
    for (size_t i = 0; i < parsed->count && !ctx->status; i++) {
        const qi_syntax *item = &parsed->items[i];
        ctx->place.offset = item->offset;
        m->height -= (size_t)item->children;
        value = step(m, item, m->stack + m->height);
        value.keyword = item->keyword;
        ctx->place.operation = NULL;
        if (item->kind != QI_SYNTAX_DISCARD)
            m->stack[m->height++] = value;
    }
    return value;
}

static qi_value value_of(qn_context *ctx, const qn_arg *arg, size_t number)
{
    switch (arg->kind) {
    case QN_ARG_ARRAY: {
        qn_array array = {arg->context, arg->slot, arg->generation};
        qi_array_get_any(ctx, array);
        return qi_array_value(array);
    }
    case QN_ARG_BOOL:
        return qi_array_value(qn_scalar_bool(ctx, arg->integer != 0));
    case QN_ARG_INT:
        return qi_array_value(qn_scalar_int(ctx, arg->integer));
    case QN_ARG_UINT:
        return qi_array_value(qn_scalar_uint(ctx, (uint64_t)arg->integer));
    case QN_ARG_REAL:
        return qi_array_value(qn_scalar(ctx, arg->real));
    case QN_ARG_COMPLEX:
        return qi_array_value(qn_scalar_complex(ctx, arg->real, arg->imag));
    default:
        if (arg->kind != QN_ARG_CONTEXT)
            qi_raise(ctx, QN_ERROR_ARGUMENT,
                     "argument %zu of the formula is neither an array nor a number", number);
        return (qi_value){QI_VALUE_NONE};
    }
}

/* The next item of a macro's argument text, if it is a plain name. */
static qi_span next_name(const char **text)
{
    const char *start = *text + strspn(*text, " "), *at = start;
    char quote = 0;
    for (int depth = 0; *at && (quote || depth > 0 || *at != ','); at++) {
        if (quote && *at == '\\' && at[1])
            at++;
        else if (quote || *at == '"' || *at == '\'')
            quote = (char)(!quote ? *at : *at == quote ? 0 : quote);
        else
            depth +=
                (*at == '(' || *at == '[' || *at == '{') - (*at == ')' || *at == ']' || *at == '}');
    }
    *text = at + (*at == ',');
    const char *end = start;
    while (qi_is_word(*end))
        end++;
    bool plain = !qi_is_digit(*start) && end + strspn(end, " ") == at;
    return (qi_span){start, plain ? (int)(end - start) : 0};
}

/* Builds the formula in the present scope, and gives the number of its results. */
static size_t build(qn_context *ctx, const char *formula, const qn_arg *args, size_t count,
                    const qn_formula_options *options, qn_array *results, size_t room)
{
    qn_site site = options->site;
    const char *const *names = options->names;
    ctx->place = (qi_place){.pinned = true, .file = site.file, .line = site.line};
    machine m = {ctx, options, qi_scope_own(ctx, calloc(count + 1, sizeof(binding))), count};
    if (!formula || (count && !args) || !results)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "the formula, or its list of arguments or of results, is NULL");
    if (!formula || !m.passed || ctx->status)
        return 0;
    if (site.text)
        next_name(&site.text);
    for (size_t i = 0; args && i < count; i++) {
        qi_span name = site.text ? next_name(&site.text) : (qi_span){0};
        if (names && names[i])
            name = (qi_span){names[i], (int)strnlen(names[i], QI_FORMULA_MAX_LENGTH)};
        m.passed[i].value = value_of(ctx, &args[i], i + 1);
        m.passed[i].value.mark = options->marks ? options->marks[i] : NULL;
        if (m.passed[i].value.kind == QI_VALUE_ARRAY)
            m.passed[i].name = name;
    }

    qi_parsed parsed;
    qi_error error;
    ctx->place.formula = formula;
    if (!qi_parse(formula, &parsed, &error, &ctx->place.offset))
        qi_raise(ctx, error.status, "%s", error.message);
    const qi_value value = ctx->status ? (qi_value){QI_VALUE_NONE} : run(&m, &parsed);
    free(parsed.items);
    return ctx->status ? 0 : qi_formula_results(ctx, options, &value, results, room);
}

/* `flags` are added to those of the options. */
static size_t evaluate(qn_context *ctx, const char *formula, const qn_arg *args, size_t count,
                       const qn_formula_options *given, uint32_t flags, qn_array *results,
                       size_t room)
{
    for (size_t i = 0; args && i < count && !ctx; i++)
        ctx = args[i].context;
    size_t made = 0;
    qi_compound call;
    if (ctx && qi_begin(&call, ctx, NULL)) {
        qn_formula_options options;
        if (qi_read_options(ctx, &options, sizeof options, given)) {
            options.flags |= flags;
            made = build(ctx, formula, args, count, &options, results, room);
        }
        for (size_t i = 0; i < made; i++)
            qi_scope_pass(call.scope, QI_HANDLE(results[i]));
        qi_end(&call, qi_no_array(ctx));
    }
    for (size_t i = made; results && i < room; i++)
        results[i] = qi_no_array(ctx);
    return made;
}

qn_array qn_formula_with(qn_context *ctx, const char *formula, const qn_arg *args, size_t count,
                         const qn_formula_options *options)
{
    qn_array result;
    evaluate(ctx, formula, args, count, options, QN_FORMULA_STACK, &result, 1);
    return result;
}

size_t qn_formula_all_with(qn_context *ctx, const char *formula, const qn_arg *args, size_t count,
                           const qn_formula_options *options, qn_array *results, size_t room)
{
    return evaluate(ctx, formula, args, count, options, 0, results, room);
}

size_t qn_formula_all(qn_context *ctx, const char *formula, const char *const *names,
                      const qn_arg *args, size_t count, qn_array *results, size_t room)
{
    qn_formula_options options = {sizeof options, .names = names};
    return evaluate(ctx, formula, args, count, &options, 0, results, room);
}

size_t qn_formula_all_at(qn_site site, const char *formula, const qn_arg *args, size_t count,
                         qn_array *results, size_t room)
{
    qn_formula_options options = {sizeof options, site};
    return evaluate(NULL, formula, args, count, &options, 0, results, room);
}

qn_array qn_formula(qn_context *ctx, const char *formula, const char *const *names,
                    const qn_arg *args, size_t count)
{
    qn_formula_options options = {sizeof options, .names = names};
    return qn_formula_with(ctx, formula, args, count, &options);
}

qn_array qn_formula_at(qn_site site, const char *formula, const qn_arg *args, size_t count)
{
    qn_formula_options options = {sizeof options, site};
    return qn_formula_with(NULL, formula, args, count, &options);
}
