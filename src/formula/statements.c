/* Parses the statements of a formula: names, writes and loops. */
#include "formula/parsing.h"

#include <string.h>

enum { MOST_NESTED_LOOPS = 20 };

/* The latest statement that was no loop. It gives the formula its value if it is the last. */
typedef struct latest {
    size_t start;
    qi_syntax name; /* what it binds or writes to, unless it is an expression */
    bool is_in_loop;
} latest;

static qi_syntax *last_item(const qi_parser *p)
{
    return &p->out->items[p->out->count - 1];
}

static bool sees_word(const qi_parser *p, const char *word)
{
    return p->token.kind == QI_TOKEN_NAME && qi_span_is(p->token.text, word);
}

static bool sees_line_end(const qi_parser *p)
{
    return p->token.kind == QI_TOKEN_SYMBOL && p->lexer.formula[p->token.offset] == '\n';
}

/* Moves past the ends of statements, and notes whether a line ended among them. */
static bool skip_separators(qi_parser *p, bool *starts_line)
{
    while (qi_sees(p, ";")) {
        *starts_line |= sees_line_end(p);
        if (!qi_advance(p))
            return false;
    }
    return true;
}

/* That of the line with the present token. */
static int indentation(const qi_parser *p)
{
    const char *line = p->lexer.formula + p->token.offset;
    while (line > p->lexer.formula && line[-1] != '\n')
        line--;
    return (int)strspn(line, " \t");
}

/* The number of names, if the tokens ahead are `name, name =`; otherwise 0. */
static int count_targets(const qi_parser *p)
{
    qi_parser ahead = *p;
    for (int count = 1; ahead.token.kind == QI_TOKEN_NAME && qi_advance(&ahead); count++) {
        bool had_comma = qi_sees(&ahead, ",");
        if (had_comma && !qi_advance(&ahead))
            return 0;
        if (qi_sees(&ahead, "="))
            return had_comma || count > 1 ? count : 0;
        if (!had_comma)
            return 0;
    }
    return 0;
}

/* x, y = value, or x, y = value, value */
static bool parse_unpacking(qi_parser *p, int targets)
{
    qi_parser names = *p;
    while (!qi_sees(p, "="))
        (void)qi_advance(p); /* count_targets has been over these */
    qi_syntax tuple = {QI_SYNTAX_TUPLE, p->token.offset};
    do {
        if (!qi_advance(p) || !qi_parse_expression(p))
            return false;
        tuple.children++;
    } while (qi_sees(p, ","));
    bool ok = tuple.children == 1 || qi_emit(p, tuple);
    for (int i = 0; ok && i < targets; i++) {
        ok = qi_emit(p, (qi_syntax){QI_SYNTAX_UNPACK, names.token.offset, 1, names.token.text,
                                    .number = qi_scalar_int(i), .targets = targets}) &&
             qi_advance(&names) && qi_advance(&names);
    }
    return ok;
}

/* The target has been parsed as an expression. A subscript's operands become the write's own. */
static bool parse_write(qi_parser *p, latest *statement)
{
    const qi_syntax root = p->out->items[statement->start], target = *last_item(p);
    const char *function = qi_in_place_function(p);
    bool is_part = target.kind == QI_SYNTAX_ATTRIBUTE &&
                   (qi_span_is(target.name, "real") || qi_span_is(target.name, "imag"));
    if (root.kind != QI_SYNTAX_NAME ||
        (target.kind != QI_SYNTAX_NAME && target.kind != QI_SYNTAX_SUBSCRIPT && !is_part) ||
        (target.kind == QI_SYNTAX_NAME && !function))
        return qi_error_set(p->error, QN_ERROR_FORMULA,
                            "only a name, its subscript, or its .real or .imag can be written to");
    qi_syntax write = {QI_SYNTAX_WRITE, p->token.offset, 2, root.name, .function = function};
    if (target.kind == QI_SYNTAX_SUBSCRIPT) {
        write.children = target.children + 1;
        p->out->count--;
    } else if (is_part) {
        write.children++;
        if (!qi_emit(p, (qi_syntax){QI_SYNTAX_ELLIPSIS, target.offset}))
            return false;
    }
    statement->name = root;
    p->out->writes = true;
    return qi_advance(p) && qi_parse_expression(p) && qi_emit(p, write);
}

static bool parse_simple(qi_parser *p, latest *statement)
{
    const qi_syntax name = {QI_SYNTAX_NAME, p->token.offset, 0, p->token.text};
    int targets = count_targets(p);
    if (targets || qi_sees_binding(p))
        statement->name = name;
    if (targets)
        return parse_unpacking(p, targets);
    if (qi_sees_binding(p))
        return qi_advance(p) && qi_advance(p) && qi_parse_expression(p) &&
               qi_emit(p, (qi_syntax){QI_SYNTAX_ASSIGN, name.offset, 1, name.name});
    if (!qi_parse_expression(p))
        return false;
    return !(qi_sees(p, "=") || qi_in_place_function(p)) || parse_write(p, statement);
}

static bool changes_its_array(const qi_syntax *call)
{
    if (call->kind != QI_SYNTAX_CALL || !call->children)
        return false;
    if (qi_span_is(call->name, "sort") || qi_span_is(call->name, "partition"))
        return call->is_method;
    return qi_span_is(call->name, "put") || qi_span_is(call->name, "put_along_axis") ||
           qi_span_is(call->name, "fill_diagonal");
}

/* The number of items in the first argument of the call that ends the statement. */
static size_t first_argument_length(const qi_parser *p, size_t start)
{
    size_t length = 0;
    int values = 0;
    for (size_t i = start; i + 1 < p->out->count; i++) {
        values += 1 - p->out->items[i].children;
        if (values == 1)
            length = i + 1 - start;
    }
    return length;
}

/* Some of NumPy's calls change their array, while as expressions they give a changed copy here. A
 * step that is such a call, f(a, b), therefore becomes a[...] = f(a, b). */
static bool keep_dropped_value(qi_parser *p, size_t start)
{
    const qi_syntax call = *last_item(p), root = p->out->items[start];
    if (!changes_its_array(&call))
        return true;
    const size_t length = first_argument_length(p, start), count = p->out->count - start;
    if (root.kind != QI_SYNTAX_NAME || p->out->items[start + length - 1].keyword.length) {
        p->token.offset = call.offset;
        return qi_error_set(p->error, QN_ERROR_FORMULA,
                            "%.*s works in place on a name or its subscript, given first",
                            call.name.length, call.name.start);
    }
    for (size_t i = 0; i <= length; i++)
        if (!qi_emit(p, (qi_syntax){QI_SYNTAX_ELLIPSIS, call.offset}))
            return false;
    qi_syntax *items = p->out->items + start;
    memmove(items + length + 1, items, count * sizeof *items);
    items[length] = (qi_syntax){QI_SYNTAX_ELLIPSIS, call.offset};
    p->out->writes = true;
    return qi_emit(p, (qi_syntax){QI_SYNTAX_WRITE, call.offset, 3, root.name});
}

/* for name in range(...), up to the colon. The bounds become the children of the loop's item. */
static bool parse_for(qi_parser *p, qi_syntax *loop)
{
    loop->kind = QI_SYNTAX_FOR;
    loop->name = p->token.text;
    if (p->token.kind != QI_TOKEN_NAME)
        return qi_unexpected(p, "the name of the loop's variable");
    if (!qi_advance(p))
        return false;
    if (!sees_word(p, "in"))
        return qi_unexpected(p, "'in'");
    if (!qi_advance(p))
        return false;
    if (!sees_word(p, "range"))
        return qi_unexpected(p, "range(...)");
    if (!qi_parse_expression(p))
        return false;
    const qi_syntax range = p->out->items[--p->out->count];
    bool is_range = range.kind == QI_SYNTAX_CALL && qi_span_is(range.name, "range");
    if (!is_range || range.is_method || range.children < 1 || range.children > 3)
        return qi_error_set(p->error, QN_ERROR_FORMULA,
                            "a loop goes over range(stop) or range(start, stop, step)");
    loop->children = range.children;
    return qi_emit(p, *loop);
}

static bool parse_statement(qi_parser *p, latest *statement, int loops, bool *starts_line);

/* The statements after a loop's colon: the rest of its line, or else the lines that are indented
 * further than the loop's own. */
static bool parse_block(qi_parser *p, latest *statement, int loops, int outer, bool *starts_line)
{
    *starts_line = false;
    if (!qi_advance(p) || !skip_separators(p, starts_line))
        return false;
    const bool is_indented = *starts_line;
    const int own = indentation(p);
    if (is_indented && own <= outer)
        return qi_unexpected(p, "an indented statement");
    for (;;) {
        if (!parse_statement(p, statement, loops, starts_line))
            return false;
        if (p->token.kind == QI_TOKEN_END)
            return true;
        if (*starts_line && indentation(p) <= outer)
            return true;
        if (*starts_line && (!is_indented || indentation(p) != own))
            return qi_error_set(p->error, QN_ERROR_FORMULA,
                                "this line's indentation matches no block");
    }
}

static bool parse_loop(qi_parser *p, latest *statement, int loops, bool *starts_line)
{
    if (loops == MOST_NESTED_LOOPS)
        return qi_error_set(p->error, QN_ERROR_LIMIT, "loops nest at most %d deep", loops);
    qi_syntax loop = {QI_SYNTAX_WHILE, p->token.offset};
    const int outer = indentation(p);
    const bool is_for = sees_word(p, "for");
    if (!qi_advance(p) || !(is_for ? parse_for(p, &loop) : qi_emit(p, loop)))
        return false;
    const size_t place = p->out->count - 1;
    if (!is_for && !qi_parse_expression(p))
        return false;
    if (!qi_sees(p, ":"))
        return qi_unexpected(p, "':'");
    p->out->items[place].block = p->out->count;
    if (!parse_block(p, statement, loops + 1, outer, starts_line))
        return false;
    p->out->items[place].end = p->out->count;
    return true;
}

/* Parses up to the start of the next statement, and says whether that starts a line. */
static bool parse_statement(qi_parser *p, latest *statement, int loops, bool *starts_line)
{
    if ((sees_word(p, "for") || sees_word(p, "while")) && !qi_sees_binding(p))
        return parse_loop(p, statement, loops, starts_line);
    *statement = (latest){p->out->count, .is_in_loop = loops > 0};
    *starts_line = false;
    if (!parse_simple(p, statement))
        return false;
    if (p->token.kind != QI_TOKEN_END && !qi_sees(p, ";"))
        return qi_unexpected(p, "an operator");
    if (!skip_separators(p, starts_line))
        return false;
    if (p->token.kind != QI_TOKEN_END && !keep_dropped_value(p, statement->start))
        return false;
    return qi_emit(p, (qi_syntax){QI_SYNTAX_DISCARD, p->token.offset, 1});
}

/* Leaves the formula's value on the stack. An expression that ends a loop is computed once, after
 * the loop, so that all can be written on one line. */
static bool give_value(qi_parser *p, const latest *statement)
{
    qi_parsed *out = p->out;
    const qi_syntax_kind kind = out->items[out->count - 2].kind;
    if (kind == QI_SYNTAX_WRITE || (statement->is_in_loop && statement->name.name.length))
        return qi_emit(p, statement->name);
    out->count--;
    for (size_t i = 0; statement->is_in_loop && i < statement->start; i++)
        if (out->items[i].end > statement->start)
            out->items[i].end = statement->start;
    return true;
}

static bool parse_statements(qi_parser *p)
{
    latest statement = {0};
    bool starts_line = true;
    if (!qi_advance(p) || !skip_separators(p, &starts_line))
        return false;
    do {
        if (!parse_statement(p, &statement, 0, &starts_line))
            return false;
    } while (p->token.kind != QI_TOKEN_END);
    return give_value(p, &statement);
}

bool qi_parse(const char *formula, qi_parsed *parsed, qi_error *error, int *offset)
{
    qi_parser p = {.lexer = {formula, formula}, .out = parsed, .error = error};
    *parsed = (qi_parsed){0};
    bool ok = strnlen(formula, QI_FORMULA_MAX_LENGTH + 1) <= QI_FORMULA_MAX_LENGTH
                  ? parse_statements(&p)
                  : qi_error_set(error, QN_ERROR_LIMIT, "the formula is longer than %d bytes",
                                 QI_FORMULA_MAX_LENGTH);
    *offset = p.token.offset;
    return ok;
}
