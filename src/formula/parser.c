/* Parses the expressions of a formula by recursive descent, with Python's precedence. */
#include "formula/parsing.h"

#include "base/memory.h"

#include <string.h>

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

bool qi_advance(qi_parser *p)
{
    return qi_next_token(&p->lexer, &p->token, p->error);
}

bool qi_sees(const qi_parser *p, const char *symbol)
{
    return p->token.kind == QI_TOKEN_SYMBOL && qi_span_is(p->token.text, symbol);
}

bool qi_sees_binding(const qi_parser *p)
{
    qi_parser ahead = *p;
    return p->token.kind == QI_TOKEN_NAME && qi_advance(&ahead) && qi_sees(&ahead, "=");
}

const char *qi_in_place_function(const qi_parser *p)
{
    const qi_span text = p->token.text;
    if (p->token.kind != QI_TOKEN_SYMBOL || text.length < 2 || text.start[text.length - 1] != '=')
        return NULL;
    const qi_span symbol = {text.start, text.length - 1};
    for (size_t i = 0; i < QI_COUNT(BINARY); i++)
        if (BINARY[i].level != COMPARISON && qi_span_is(symbol, BINARY[i].symbol))
            return BINARY[i].function;
    return qi_span_is(symbol, "**") ? "power" : NULL;
}

/* What to write instead of a part of Python that formulas lack. */
static const char *advice_for(const qi_parser *p)
{
    static const char *const LOGIC[] = {"and", "or", "not", "if"};
    for (size_t i = 0; i < QI_COUNT(LOGIC); i++)
        if (p->token.kind == QI_TOKEN_NAME && qi_span_is(p->token.text, LOGIC[i]))
            return " (arrays use &, |, ~ and where)";
    return qi_sees(p, "=") || qi_in_place_function(p) ? " (a statement has one target)" : "";
}

bool qi_unexpected(qi_parser *p, const char *wanted)
{
    qi_span text = p->token.text;
    if (p->token.kind == QI_TOKEN_END)
        return qi_error_set(p->error, QN_ERROR_FORMULA, "expected %s but the formula ends", wanted);
    return qi_error_set(p->error, QN_ERROR_FORMULA, "expected %s but found '%.*s'%s", wanted,
                        (int)qi_min(text.length, 40), text.start, advice_for(p));
}

bool qi_emit(qi_parser *p, qi_syntax item)
{
    qi_parsed *out = p->out;
    qi_syntax *items = qi_grow(out->items, &out->capacity, out->count + 1, sizeof item);
    if (!items)
        return qi_error_set(p->error, QN_ERROR_MEMORY, "out of host memory");
    out->items = items;
    items[out->count++] = item;
    return true;
}

static bool emit_operator(qi_parser *p, const char *function, int offset, int children)
{
    return qi_emit(
        p, (qi_syntax){QI_SYNTAX_OPERATOR, offset, children, {function, (int)strlen(function)}});
}

static bool parse_binary(qi_parser *p, int level);

bool qi_parse_expression(qi_parser *p)
{
    return parse_binary(p, COMPARISON);
}

static bool parse_argument(qi_parser *p)
{
    if (!qi_sees_binding(p))
        return qi_parse_expression(p);
    qi_span keyword = p->token.text;
    if (!qi_advance(p) || !qi_advance(p) || !qi_parse_expression(p))
        return false;
    p->out->items[p->out->count - 1].keyword = keyword;
    return true;
}

static bool parse_slice_part(qi_parser *p)
{
    if (qi_sees(p, ":") || qi_sees(p, ",") || qi_sees(p, "]"))
        return qi_emit(p, (qi_syntax){QI_SYNTAX_OMITTED, p->token.offset});
    return qi_parse_expression(p);
}

static bool parse_subscript(qi_parser *p)
{
    int offset = p->token.offset;
    if (!(qi_sees(p, ":") ? parse_slice_part(p) : qi_parse_expression(p)))
        return false;
    if (!qi_sees(p, ":"))
        return true;
    if (!qi_advance(p) || !parse_slice_part(p))
        return false;
    bool ok = qi_sees(p, ":") ? qi_advance(p) && parse_slice_part(p)
                              : qi_emit(p, (qi_syntax){QI_SYNTAX_OMITTED, p->token.offset});
    return ok && qi_emit(p, (qi_syntax){QI_SYNTAX_SLICE, offset, 3});
}

/* Parses from an opening bracket past `closer`. Adds the items to `count`. */
static bool parse_items(qi_parser *p, bool (*item)(qi_parser *), const char *closer, int *count,
                        bool *had_comma)
{
    if (!qi_advance(p))
        return false;
    while (!qi_sees(p, closer)) {
        if (!item(p))
            return false;
        ++*count;
        if (qi_sees(p, closer))
            break;
        if (!qi_sees(p, ","))
            return qi_unexpected(p, *closer == ')' ? "',' or ')'" : "',' or ']'");
        if (had_comma)
            *had_comma = true;
        if (!qi_advance(p))
            return false;
    }
    return qi_advance(p);
}

/* After a name: a call if a bracket follows, and otherwise `item` as it is. */
static bool parse_named(qi_parser *p, qi_syntax item)
{
    if (qi_sees(p, "(")) {
        item.kind = QI_SYNTAX_CALL;
        if (!parse_items(p, parse_argument, ")", &item.children, NULL))
            return false;
    }
    return qi_emit(p, item);
}

static bool parse_atom(qi_parser *p)
{
    qi_syntax item = {.offset = p->token.offset, .name = p->token.text, .number = p->token.number};
    bool is_tuple = false;
    switch (p->token.kind) {
    case QI_TOKEN_NAME:
        if (qi_span_is(item.name, "not"))
            return qi_unexpected(p, "a value");
        item.kind = QI_SYNTAX_NAME;
        return qi_advance(p) && parse_named(p, item);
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
        if (qi_sees(p, "(")) {
            item.kind = QI_SYNTAX_TUPLE;
            return parse_items(p, qi_parse_expression, ")", &item.children, &is_tuple) &&
                   ((item.children == 1 && !is_tuple) || qi_emit(p, item));
        }
        if (qi_sees(p, "[")) {
            item.kind = QI_SYNTAX_LIST;
            return parse_items(p, qi_parse_expression, "]", &item.children, NULL) &&
                   qi_emit(p, item);
        }
        if (!qi_sees(p, "..."))
            return qi_unexpected(p, "a value");
        item.kind = QI_SYNTAX_ELLIPSIS;
    }
    return qi_advance(p) && qi_emit(p, item);
}

static bool parse_postfix(qi_parser *p)
{
    bool ok = parse_atom(p);
    while (ok && (qi_sees(p, "[") || qi_sees(p, "."))) {
        qi_syntax item = {QI_SYNTAX_SUBSCRIPT, p->token.offset, 1};
        if (qi_sees(p, "[")) {
            ok = parse_items(p, parse_subscript, "]", &item.children, NULL) &&
                 (item.children > 1 ||
                  qi_error_set(p->error, QN_ERROR_FORMULA, "there is no index in '[]'")) &&
                 qi_emit(p, item);
            continue;
        }
        if (!qi_advance(p))
            return false;
        if (p->token.kind != QI_TOKEN_NAME)
            return qi_unexpected(p, "a name after '.'");
        item =
            (qi_syntax){QI_SYNTAX_ATTRIBUTE, p->token.offset, 1, p->token.text, .is_method = true};
        ok = qi_advance(p) && parse_named(p, item);
    }
    return ok;
}

/* Every recursion passes through here, so this is where nesting is counted. */
static bool parse_unary(qi_parser *p)
{
    if (++p->nesting > QI_FORMULA_MAX_NESTING)
        return qi_error_set(p->error, QN_ERROR_LIMIT,
                            "the formula nests more than %d deep; name some steps with ';'",
                            QI_FORMULA_MAX_NESTING);
    int offset = p->token.offset;
    const char *function = qi_sees(p, "-")   ? "negative"
                           : qi_sees(p, "+") ? "positive"
                           : qi_sees(p, "~") ? "invert"
                                             : NULL;
    bool ok = function ? qi_advance(p) && parse_unary(p) && emit_operator(p, function, offset, 1)
                       : parse_postfix(p);
    if (ok && !function && qi_sees(p, "**")) {
        offset = p->token.offset;
        ok = qi_advance(p) && parse_unary(p) && emit_operator(p, "power", offset, 2);
    }
    p->nesting--;
    return ok;
}

static bool parse_binary(qi_parser *p, int level)
{
    bool ok = parse_unary(p), compared = false;
    while (ok) {
        size_t i = 0;
        while (i < QI_COUNT(BINARY) && !qi_sees(p, BINARY[i].symbol))
            i++;
        if (i == QI_COUNT(BINARY) || BINARY[i].level < level)
            break;
        if (BINARY[i].level == COMPARISON && compared)
            return qi_error_set(p->error, QN_ERROR_FORMULA,
                                "comparisons of arrays do not chain (write (a < b) & (b < c))");
        compared |= BINARY[i].level == COMPARISON;
        int offset = p->token.offset;
        ok = qi_advance(p) && parse_binary(p, BINARY[i].level + 1) &&
             emit_operator(p, BINARY[i].function, offset, 2);
    }
    return ok;
}
