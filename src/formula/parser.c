/* Parses a formula by recursive descent, with Python's precedence. */
#include "formula/parser.h"

#include "base/memory.h"
#include "formula/lexer.h"

#include <string.h>

typedef struct parser {
    qi_lexer lexer;
    qi_token token;
    qi_parsed *out;
    qi_error *error;
    int nesting;
} parser;

enum { COMPARISON = 1 };

static const struct {
    const char *symbol;
    const char *function;
    int level;
} BINARY[] = {
    {"+", "add", 6},
    {"-", "subtract", 6},
    {"*", "multiply", 7},
    {"/", "divide", 7},
    {"@", "matmul", 7},
    {"//", "floor_divide", 7},
    {"%", "remainder", 7},
    {"<<", "left_shift", 5},
    {">>", "right_shift", 5},
    {"&", "bitwise_and", 4},
    {"^", "bitwise_xor", 3},
    {"|", "bitwise_or", 2},
    {"==", "equal", COMPARISON},
    {"!=", "not_equal", COMPARISON},
    {"<", "less", COMPARISON},
    {"<=", "less_equal", COMPARISON},
    {">", "greater", COMPARISON},
    {">=", "greater_equal", COMPARISON},
};

bool qi_span_is(qi_span span, const char *word)
{
    return strncmp(word, span.start, (size_t)span.length) == 0 && !word[span.length];
}

static bool advance(parser *p)
{
    return qi_next_token(&p->lexer, &p->token, p->error);
}

static bool sees(const parser *p, const char *symbol)
{
    return p->token.kind == QI_TOKEN_SYMBOL && qi_span_is(p->token.text, symbol);
}

/* Whether the tokens ahead are `name =`. */
static bool sees_binding(const parser *p)
{
    parser ahead = *p;
    return p->token.kind == QI_TOKEN_NAME && advance(&ahead) && sees(&ahead, "=");
}

/* The number of names, if the tokens ahead are `name, name =`; otherwise 0. */
static int count_targets(const parser *p)
{
    parser ahead = *p;
    for (int count = 1; ahead.token.kind == QI_TOKEN_NAME && advance(&ahead); count++) {
        bool had_comma = sees(&ahead, ",");
        if (had_comma && !advance(&ahead))
            return 0;
        if (sees(&ahead, "="))
            return had_comma || count > 1 ? count : 0;
        if (!had_comma)
            return 0;
    }
    return 0;
}

/* What to write instead of a part of Python that formulas lack. */
static const char *advice_for(const parser *p)
{
    static const char *const LOGIC[] = {"and", "or", "not", "if"};
    for (size_t i = 0; i < QI_COUNT(LOGIC); i++)
        if (p->token.kind == QI_TOKEN_NAME && qi_span_is(p->token.text, LOGIC[i]))
            return " (arrays use &, |, ~ and where)";
    return sees(p, "=") ? " (a step is name = value, and changes nothing in place)" : "";
}

static bool unexpected(parser *p, const char *wanted)
{
    qi_span text = p->token.text;
    if (p->token.kind == QI_TOKEN_END)
        return qi_error_set(p->error, QN_ERROR_FORMULA, "expected %s but the formula ends", wanted);
    return qi_error_set(p->error, QN_ERROR_FORMULA, "expected %s but found '%.*s'%s", wanted,
                        (int)qi_min(text.length, 40), text.start, advice_for(p));
}

static bool emit(parser *p, qi_syntax item)
{
    qi_parsed *out = p->out;
    qi_syntax *items = qi_grow(out->items, &out->capacity, out->count + 1, sizeof item);
    if (!items)
        return qi_error_set(p->error, QN_ERROR_MEMORY, "out of host memory");
    out->items = items;
    items[out->count++] = item;
    return true;
}

static bool emit_operator(parser *p, const char *function, int offset, int children)
{
    return emit(
        p, (qi_syntax){QI_SYNTAX_OPERATOR, offset, children, {function, (int)strlen(function)}});
}

static bool parse_binary(parser *p, int level);

static bool parse_expression(parser *p)
{
    return parse_binary(p, COMPARISON);
}

static bool parse_argument(parser *p)
{
    if (!sees_binding(p))
        return parse_expression(p);
    qi_span keyword = p->token.text;
    if (!advance(p) || !advance(p) || !parse_expression(p))
        return false;
    p->out->items[p->out->count - 1].keyword = keyword;
    return true;
}

static bool parse_slice_part(parser *p)
{
    if (sees(p, ":") || sees(p, ",") || sees(p, "]"))
        return emit(p, (qi_syntax){QI_SYNTAX_OMITTED, p->token.offset});
    return parse_expression(p);
}

static bool parse_subscript(parser *p)
{
    int offset = p->token.offset;
    if (!(sees(p, ":") ? parse_slice_part(p) : parse_expression(p)))
        return false;
    if (!sees(p, ":"))
        return true;
    if (!advance(p) || !parse_slice_part(p))
        return false;
    bool ok = sees(p, ":") ? advance(p) && parse_slice_part(p)
                           : emit(p, (qi_syntax){QI_SYNTAX_OMITTED, p->token.offset});
    return ok && emit(p, (qi_syntax){QI_SYNTAX_SLICE, offset, 3});
}

/* Parses from an opening bracket past `closer`. Adds the items to `count`. */
static bool parse_items(parser *p, bool (*item)(parser *), const char *closer, int *count,
                        bool *had_comma)
{
    if (!advance(p))
        return false;
    while (!sees(p, closer)) {
        if (!item(p))
            return false;
        ++*count;
        if (sees(p, closer))
            break;
        if (!sees(p, ","))
            return unexpected(p, *closer == ')' ? "',' or ')'" : "',' or ']'");
        if (had_comma)
            *had_comma = true;
        if (!advance(p))
            return false;
    }
    return advance(p);
}

/* After a name: a call if a bracket follows, and otherwise `item` as it is. */
static bool parse_named(parser *p, qi_syntax item)
{
    if (sees(p, "(")) {
        item.kind = QI_SYNTAX_CALL;
        if (!parse_items(p, parse_argument, ")", &item.children, NULL))
            return false;
    }
    return emit(p, item);
}

static bool parse_atom(parser *p)
{
    qi_syntax item = {.offset = p->token.offset, .name = p->token.text, .number = p->token.number};
    bool is_tuple = false;
    switch (p->token.kind) {
    case QI_TOKEN_NAME:
        if (qi_span_is(item.name, "not"))
            return unexpected(p, "a value");
        item.kind = QI_SYNTAX_NAME;
        return advance(p) && parse_named(p, item);
    case QI_TOKEN_NUMBER:
        item.kind = QI_SYNTAX_NUMBER;
        break;
    case QI_TOKEN_STRING:
        item.kind = QI_SYNTAX_STRING;
        break;
    case QI_TOKEN_PARAMETER:
        item.kind = QI_SYNTAX_PARAMETER;
        break;
    default:
        if (sees(p, "(")) {
            item.kind = QI_SYNTAX_TUPLE;
            return parse_items(p, parse_expression, ")", &item.children, &is_tuple) &&
                   ((item.children == 1 && !is_tuple) || emit(p, item));
        }
        if (sees(p, "[")) {
            item.kind = QI_SYNTAX_LIST;
            return parse_items(p, parse_expression, "]", &item.children, NULL) && emit(p, item);
        }
        if (!sees(p, "..."))
            return unexpected(p, "a value");
        item.kind = QI_SYNTAX_ELLIPSIS;
    }
    return advance(p) && emit(p, item);
}

static bool parse_postfix(parser *p)
{
    bool ok = parse_atom(p);
    while (ok && (sees(p, "[") || sees(p, "."))) {
        qi_syntax item = {QI_SYNTAX_SUBSCRIPT, p->token.offset, 1};
        if (sees(p, "[")) {
            ok = parse_items(p, parse_subscript, "]", &item.children, NULL) &&
                 (item.children > 1 ||
                  qi_error_set(p->error, QN_ERROR_FORMULA, "there is no index in '[]'")) &&
                 emit(p, item);
            continue;
        }
        if (!advance(p))
            return false;
        if (p->token.kind != QI_TOKEN_NAME)
            return unexpected(p, "a name after '.'");
        item =
            (qi_syntax){QI_SYNTAX_ATTRIBUTE, p->token.offset, 1, p->token.text, .is_method = true};
        ok = advance(p) && parse_named(p, item);
    }
    return ok;
}

/* Every recursion passes through here, so this is where nesting is counted. */
static bool parse_unary(parser *p)
{
    if (++p->nesting > QI_FORMULA_MAX_NESTING)
        return qi_error_set(p->error, QN_ERROR_LIMIT,
                            "the formula nests more than %d deep; name some steps with ';'",
                            QI_FORMULA_MAX_NESTING);
    int offset = p->token.offset;
    const char *function = sees(p, "-")   ? "negative"
                           : sees(p, "+") ? "positive"
                           : sees(p, "~") ? "invert"
                                          : NULL;
    bool ok = function ? advance(p) && parse_unary(p) && emit_operator(p, function, offset, 1)
                       : parse_postfix(p);
    if (ok && !function && sees(p, "**")) {
        offset = p->token.offset;
        ok = advance(p) && parse_unary(p) && emit_operator(p, "power", offset, 2);
    }
    p->nesting--;
    return ok;
}

static bool parse_binary(parser *p, int level)
{
    bool ok = parse_unary(p), compared = false;
    while (ok) {
        size_t i = 0;
        while (i < QI_COUNT(BINARY) && !sees(p, BINARY[i].symbol))
            i++;
        if (i == QI_COUNT(BINARY) || BINARY[i].level < level)
            break;
        if (BINARY[i].level == COMPARISON && compared)
            return qi_error_set(p->error, QN_ERROR_FORMULA,
                                "comparisons of arrays do not chain (write (a < b) & (b < c))");
        compared |= BINARY[i].level == COMPARISON;
        int offset = p->token.offset;
        ok = advance(p) && parse_binary(p, BINARY[i].level + 1) &&
             emit_operator(p, BINARY[i].function, offset, 2);
    }
    return ok;
}

static bool skip_separators(parser *p)
{
    while (sees(p, ";"))
        if (!advance(p))
            return false;
    return true;
}

/* x, y = value, or x, y = value, value */
static bool parse_unpacking(parser *p, int targets)
{
    parser names = *p;
    while (!sees(p, "="))
        (void)advance(p); /* count_targets has been over these */
    qi_syntax tuple = {QI_SYNTAX_TUPLE, p->token.offset};
    do {
        if (!advance(p) || !parse_expression(p))
            return false;
        tuple.children++;
    } while (sees(p, ","));
    bool ok = tuple.children == 1 || emit(p, tuple);
    for (int i = 0; ok && i < targets; i++) {
        ok = emit(p, (qi_syntax){QI_SYNTAX_UNPACK, names.token.offset, 1, names.token.text,
                                 .number = qi_scalar_int(i), .targets = targets}) &&
             advance(&names) && advance(&names);
    }
    return ok;
}

static bool parse_statement(parser *p)
{
    int targets = count_targets(p);
    if (targets)
        return parse_unpacking(p, targets);
    if (!sees_binding(p))
        return parse_expression(p);
    qi_syntax item = {QI_SYNTAX_ASSIGN, p->token.offset, 1, p->token.text};
    return advance(p) && advance(p) && parse_expression(p) && emit(p, item);
}

/* NumPy's functions and methods of these names change their array. Here they give a changed copy,
 * so a step that drops it would leave the old values to pass as new. */
static bool check_dropped_value(parser *p)
{
    const qi_syntax *last = &p->out->items[p->out->count - 1];
    if (last->kind != QI_SYNTAX_CALL)
        return true;
    bool sorts = qi_span_is(last->name, "sort") || qi_span_is(last->name, "partition");
    bool puts = qi_span_is(last->name, "put") || qi_span_is(last->name, "put_along_axis");
    if (!puts && !(sorts && last->is_method))
        return true;
    p->token.offset = last->offset;
    return qi_error_set(p->error, QN_ERROR_FORMULA,
                        "%.*s changes nothing in place; name its result, as in a = %.*s(a, ...)",
                        last->name.length, last->name.start, last->name.length, last->name.start);
}

static bool parse_statements(parser *p)
{
    if (!advance(p) || !skip_separators(p))
        return false;
    for (;;) {
        if (!parse_statement(p))
            return false;
        if (p->token.kind != QI_TOKEN_END && !sees(p, ";"))
            return unexpected(p, "an operator");
        if (!skip_separators(p))
            return false;
        if (p->token.kind == QI_TOKEN_END)
            return true;
        if (!check_dropped_value(p) || !emit(p, (qi_syntax){QI_SYNTAX_DISCARD, p->token.offset, 1}))
            return false;
    }
}

bool qi_parse(const char *formula, qi_parsed *parsed, qi_error *error, int *offset)
{
    parser p = {.lexer = {formula, formula}, .out = parsed, .error = error};
    *parsed = (qi_parsed){0};
    bool ok = strnlen(formula, QI_FORMULA_MAX_LENGTH + 1) <= QI_FORMULA_MAX_LENGTH
                  ? parse_statements(&p)
                  : qi_error_set(error, QN_ERROR_LIMIT, "the formula is longer than %d bytes",
                                 QI_FORMULA_MAX_LENGTH);
    *offset = p.token.offset;
    return ok;
}
