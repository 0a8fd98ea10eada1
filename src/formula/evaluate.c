/* The public functions of formulas: they name the arguments, parse the text and run it. */
#include "formula/global.h"
#include "formula/machine.h"
#include "formula/results.h"

#include <quern/formula.h>
#include <stdlib.h>
#include <string.h>

static qi_value value_of(qn_context *ctx, const qn_arg *arg, size_t number)
{
    switch (arg->kind) {
    case QN_ARG_ARRAY: {
        qn_array array = {arg->context, arg->slot, arg->generation};
        qi_array_get_as_it_is(ctx, array);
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
    qi_parsed parsed;
    qi_machine m = {ctx, options, &parsed, qi_scope_own(ctx, calloc(count + 1, sizeof(qi_binding))),
                    count};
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

    qi_error error;
    ctx->place.formula = formula;
    if (!qi_parse(formula, &parsed, &error, &ctx->place.offset))
        qi_raise(ctx, error.status, "%s", error.message);
    const qi_value value = ctx->status ? (qi_value){QI_VALUE_NONE} : qi_run_formula(&m);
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
            if (options.flags & QN_FORMULA_GLOBAL)
                qi_make_global(ctx, &options);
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
