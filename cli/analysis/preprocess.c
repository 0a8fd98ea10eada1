/* Expands the macros and conditionals of OpenCL C. The source has compiled, so nothing here
 * explains a fault. */
#include "preprocess.h"

#include "interpreter.h"

#include <limits.h>
#include <stdio.h>

enum { MOST_EXPANDED_TOKENS = 1 << 20, MOST_NESTING = 200, MOST_MACRO_PARAMETERS = 128 };

typedef struct macro {
    const char *name;
    bool is_defined; /* false after #undef */
    bool is_function;
    bool is_active; /* its expansion is being read */
    token_list parameters, body;
    struct macro *older;
} macro;

typedef enum branch_state { TAKING, SEEKING, FINISHED } branch_state;

typedef struct preprocessor {
    arena *memory;
    driver_macros *driver;
    macro *macros[UCHAR_MAX + 1]; /* by their first letter, the newest first */
    branch_state branches[MOST_NESTING];
    int branch_count, nesting;
    size_t expanded;
    bool failed;
} preprocessor;

static macro *find_macro(const preprocessor *p, const token *name)
{
    for (macro *m = p->macros[(unsigned char)*name->text]; m; m = m->older)
        if (token_is(name, m->name))
            return m->is_defined ? m : NULL;
    return NULL;
}

/* Pending tokens are a stack, with the next one on top. */
static void push_back(preprocessor *p, token_list *pending, token_list tokens)
{
    p->expanded += tokens.count;
    p->failed |= p->expanded > MOST_EXPANDED_TOKENS;
    while (tokens.count && !p->failed)
        add_token(p->memory, pending, tokens.items[--tokens.count]);
}

/* The next token, or NULL at the end. */
static const token *peek(token_list *pending)
{
    while (pending->count && pending->items[pending->count - 1].ends)
        pending->items[--pending->count].ends->is_active = false;
    return pending->count ? &pending->items[pending->count - 1] : NULL;
}

static void take_arguments(preprocessor *p, const macro *m, token_list *pending,
                           token_list *arguments)
{
    size_t index = 0;
    pending->count--;
    for (int depth = 0; peek(pending);) {
        const token t = pending->items[--pending->count];
        depth += token_is(&t, "(") - token_is(&t, ")");
        if (depth < 0)
            return;
        if (!depth && token_is(&t, ",") && index + 1 < m->parameters.count)
            index++;
        else
            add_token(p->memory, &arguments[index], t);
    }
    p->failed = true;
}

static void expand(preprocessor *p, token_list tokens, token_list *out);

static const token_list *argument_for(const macro *m, const token_list *arguments, const token *t)
{
    for (size_t i = 0; i < m->parameters.count; i++)
        if (token_is(t, m->parameters.items[i].text))
            return &arguments[i];
    return NULL;
}

static void paste(preprocessor *p, token *left, const token *right)
{
    char *text = arena_allocate(p->memory, strlen(left->text) + strlen(right->text) + 1);
    sprintf(text, "%s%s", left->text, right->text);
    p->expanded += strlen(text);
    *left = (token){text};
}

static token_list substitute(preprocessor *p, const macro *m, const token_list *arguments)
{
    token_list out = {0};
    size_t operand_start = 0; /* in `out`, of what a ## would paste to */
    token *end = m->body.items + m->body.count;
    for (token *t = m->body.items; t < end && !p->failed; t++) {
        bool pastes = token_is(t, "##") && t + 1 < end;
        if (pastes)
            t++;
        else
            operand_start = out.count;
        const token_list *argument = argument_for(m, arguments, t);
        if (m->is_function && token_is(t, "#") && t + 1 < end) {
            add_token(p->memory, &out, (token){"\"\""}); /* No string's contents matter here. */
            t++;
        } else if (argument && !pastes && !(t + 1 < end && token_is(t + 1, "##"))) {
            expand(p, *argument, &out);
        } else {
            const token_list piece = argument ? *argument : (token_list){t, 1};
            for (size_t i = 0; i < piece.count; i++) {
                token *last = out.count > operand_start ? &out.items[out.count - 1] : NULL;
                if (pastes && i == 0 && last && !token_is(last, ","))
                    paste(p, last, piece.items);
                else
                    add_token(p->memory, &out, piece.items[i]);
            }
        }
    }
    return out;
}

static void expand(preprocessor *p, token_list tokens, token_list *out)
{
    token_list pending = {0};
    p->failed |= ++p->nesting > MOST_NESTING;
    push_back(p, &pending, tokens);
    while (!p->failed && peek(&pending)) {
        token t = pending.items[--pending.count];
        macro *m = t.is_final ? NULL : find_macro(p, &t);
        t.is_final |= m && m->is_active;
        if (m && m->is_function && !t.is_final &&
            !(peek(&pending) && token_is(peek(&pending), "(")))
            m = NULL;
        if (!m || t.is_final) {
            add_token(p->memory, out, t);
            continue;
        }
        token_list arguments[MOST_MACRO_PARAMETERS] = {{0}};
        if (m->is_function)
            take_arguments(p, m, &pending, arguments);
        const token_list replacement = substitute(p, m, arguments);
        m->is_active = true;
        add_token(p->memory, &pending, (token){"", .ends = m});
        push_back(p, &pending, replacement);
    }
    p->nesting--;
}

/* `line` starts with the macro's name. */
static void define(preprocessor *p, token_list line, bool is_defined)
{
    macro *m = arena_allocate(p->memory, sizeof *m);
    macro **newest = &p->macros[(unsigned char)*line.items->text];
    *m = (macro){line.items->text, is_defined, .older = *newest};
    *newest = m;
    token *t = line.items + 1, *end = line.items + line.count;
    m->is_function = t < end && token_is(t, "(") && !t->follows_space;
    while (m->is_function && t < end && !token_is(t++, ")") && t < end) {
        if (is_name(t))
            add_token(p->memory, &m->parameters, *t);
        else if (token_is(t, "...") && !is_name(t - 1))
            add_token(p->memory, &m->parameters, (token){"__VA_ARGS__"});
    }
    m->body = (token_list){t, (size_t)(end - t)};
    p->failed |= m->parameters.count > MOST_MACRO_PARAMETERS;
}

/* What a name that the source does not define stands for in a condition, or NULL for nothing. */
static const char *driver_value(preprocessor *p, const char *name)
{
    int major, minor;
    char rest;
    if (sscanf(name, "CL_VERSION_%1d_%1d%c", &major, &minor, &rest) ==
        2) { /* NOLINT(cert-err34-c) */
        char *number = arena_allocate(p->memory, 32);
        sprintf(number, "%d", 100 * major + 10 * minor);
        return number;
    }
    bool is_drivers = starts_with(name, "__") || starts_with(name, "cl_") ||
                      starts_with(name, "FP_FAST_") || starts_with(name, "M_");
    /* An include guard such as __SHAPES_H__ is the source's own. */
    if (!is_drivers || strstr(name, "_H_") || strcmp(name + strlen(name) - 2, "_H") == 0 ||
        strcmp(name, "__cplusplus") == 0)
        return NULL;
    p->driver->were_tested = true;
    if (is_among(name, "__OPENCL_VERSION__ __OPENCL_C_VERSION__"))
        return p->driver->are_defined ? "300" : "110";
    return p->driver->are_defined ? "1" : NULL;
}

static bool is_defined(preprocessor *p, const token *name)
{
    return find_macro(p, name) || driver_value(p, name->text);
}

static bool condition_holds(preprocessor *p, token_list line)
{
    token_list tested = {0}, expanded = {0};
    for (size_t i = 0; i < line.count; i++) {
        token t = line.items[i];
        if (token_is(&t, "defined") && i + 1 < line.count) {
            bool has_brackets = token_is(&line.items[i + 1], "(") && i + 2 < line.count;
            t.text = is_defined(p, &line.items[i + 1 + has_brackets]) ? "1" : "0";
            i += has_brackets ? 3 : 1;
        }
        add_token(p->memory, &tested, t);
    }
    expand(p, tested, &expanded);
    for (size_t i = 0; i < expanded.count; i++) {
        token *t = &expanded.items[i];
        if (!is_name(t))
            continue;
        const char *number = token_is(t, "true") ? "1" : driver_value(p, t->text);
        t->text = number ? number : "0";
    }
    add_token(p->memory, &expanded, (token){""});
    int64_t result = 0;
    p->failed |= !evaluate_constant(p->memory, expanded.items, &result);
    return result != 0;
}

static bool is_taking(const preprocessor *p)
{
    return !p->branch_count || p->branches[p->branch_count - 1] == TAKING;
}

static bool branch_is_taken(preprocessor *p, const char *directive, token_list line)
{
    if (is_among(directive, "if elif"))
        return condition_holds(p, line);
    if (!line.count || strcmp(directive, "else") == 0)
        return true;
    return is_defined(p, line.items) == (strcmp(directive, "ifdef") == 0);
}

static void follow_conditional(preprocessor *p, const char *directive, token_list line)
{
    bool opens = starts_with(directive, "if");
    if (opens ? p->branch_count == MOST_NESTING : p->branch_count == 0) {
        p->failed = true;
        return;
    }
    if (opens) {
        branch_state first = is_taking(p) ? SEEKING : FINISHED;
        p->branches[p->branch_count++] = first;
    }
    branch_state *state = &p->branches[p->branch_count - 1];
    if (strcmp(directive, "endif") == 0)
        p->branch_count--;
    else if (*state != SEEKING)
        *state = FINISHED;
    else if (branch_is_taken(p, directive, line))
        *state = TAKING;
}

static void define_options(preprocessor *p, const char *options)
{
    for (const char *at = options; (at = strstr(at, "-D")); at += 2) {
        if (at > options && !isspace((unsigned char)at[-1]))
            continue;
        const char *start = at + 2 + strspn(at + 2, " \t\n");
        char *definition = arena_string(p->memory, start, strcspn(start, " \t\n"));
        char *equals = strchr(definition, '=');
        if (equals)
            *equals = ' ';
        token_list line = {0};
        add_tokens_of(p->memory, &line, definition);
        add_tokens_of(p->memory, &line, equals ? "" : " 1");
        if (line.count)
            define(p, line, true);
    }
}

static const token *without_attributes(arena *memory, token_list tokens)
{
    add_token(memory, &tokens, (token){""});
    token *kept = tokens.items;
    for (const token *t = tokens.items; *t->text;) {
        if (is_among(t->text, "__attribute__ __attribute _Pragma")) {
            t = closing_bracket(t + 1);
            t += *t->text != '\0';
        } else {
            *kept++ = *t++;
        }
    }
    *kept = (token){""};
    return tokens.items;
}

const token *preprocess(arena *memory, const char *source, const char *build_options,
                        driver_macros *driver)
{
    preprocessor p = {memory, driver};
    token_list in = {0}, waiting = {0}, out = {0};
    define_options(&p, build_options);
    add_tokens_of(memory, &in, source);
    for (size_t start = 0, end; start < in.count && !p.failed; start = end) {
        end = start + 1;
        while (end < in.count && !in.items[end].starts_line)
            end++;
        if (!token_is(&in.items[start], "#")) {
            for (size_t i = start; i < end && is_taking(&p); i++)
                add_token(memory, &waiting, in.items[i]);
            continue;
        }
        if (end - start < 2)
            continue;
        const char *directive = in.items[start + 1].text;
        const token_list line = {in.items + start + 2, end - start - 2};
        if (is_among(directive, "if ifdef ifndef elif else endif")) {
            follow_conditional(&p, directive, line);
        } else if (is_among(directive, "define undef") && is_taking(&p) && line.count) {
            expand(&p, waiting, &out);
            waiting.count = 0;
            define(&p, line, *directive == 'd');
        }
    }
    expand(&p, waiting, &out);
    return p.failed ? NULL : without_attributes(memory, out);
}
