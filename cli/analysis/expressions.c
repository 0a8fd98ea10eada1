/* Runs the expressions of OpenCL C on descriptions of values. */
#include "command.h"
#include "interpreter.h"

#include <errno.h>
#include <stdlib.h>

/* A value, or a place that may be assigned to. */
typedef struct operand {
    enum { PLAIN, IN_VARIABLE, IN_MEMORY } place;
    value contents; /* for a place in memory, the pointer to it */
    variable *holder;
    int lane; /* of the holder */
} operand;

static operand plain(value contents)
{
    return (operand){PLAIN, contents};
}

static value load(interpreter *in, operand o)
{
    return o.place == IN_MEMORY ? read_through(in, &o.contents) : o.contents;
}

/* A pointer that goes where it is not followed, as into a struct, may be written through. */
static void lose_track_of(interpreter *in, const value *v)
{
    in->usage->written |= v->targets;
}

static void store(interpreter *in, const operand *target, value contents)
{
    if (target->place == IN_MEMORY)
        write_through(in, &target->contents);
    if (target->place == IN_VARIABLE)
        assign(in, target->holder, target->lane, contents);
    if (target->place != IN_VARIABLE || target->lane != ALL_LANES)
        lose_track_of(in, &contents);
}

static value apply(const char *symbol, value a, value b)
{
    bool adds = strcmp(symbol, "+") == 0;
    if (adds && b.targets && !a.targets)
        return move_pointer(b, a.lanes[0]);
    if (a.targets && !b.targets && (adds || strcmp(symbol, "-") == 0))
        return move_pointer(a, affine_apply(symbol, known_number(0), b.lanes[0]));
    value result = {.width = a.width > b.width ? a.width : b.width};
    for (int i = 0; i < LANES; i++)
        result.lanes[i] = affine_apply(symbol, a.lanes[i], b.lanes[i]);
    if (!is_among(symbol, "== != < > <= >= && ||"))
        result.targets = a.targets | b.targets;
    return result;
}

static value number_value(const char *text)
{
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 0);
    bool is_integer = !errno && end > text && !end[strspn(end, "uUlL")];
    return scalar_value(is_integer ? known_number(number) : unknown_number());
}

/* After its opening bracket. A list in round brackets is taken for a vector's components, since the
 * value of a comma operator there seldom matters. */
static value run_list(interpreter *in, value first, const char *closing)
{
    value vector = scalar_value(unknown_number());
    for (value item = first; !in->failed; item = run_assignment(in)) {
        for (int i = 0; i < (item.width > 1 ? item.width : 1); i++, vector.width++)
            if (vector.width < LANES)
                vector.lanes[vector.width] = item.lanes[i];
        vector.targets |= item.targets;
        if (!accept_token(in, ",") || token_is(in->at, closing))
            break;
    }
    expect(in, closing);
    lose_track_of(in, &vector);
    vector.width = vector.width > 16 ? 16 : vector.width;
    return vector;
}

static value run_call(interpreter *in, const char *name)
{
    value *arguments = allocate_or_exit(MOST_CALL_ARGUMENTS * sizeof *arguments);
    int count = 0;
    while (!in->failed && !token_is(in->at, ")") && count < MOST_CALL_ARGUMENTS) {
        arguments[count++] = run_assignment(in);
        if (!accept_token(in, ","))
            break;
    }
    expect(in, ")");
    value result = scalar_value(unknown_number());
    if (!in->failed && !call_function(in, name, arguments, count, &result))
        result = call_builtin(in, name, arguments, count);
    free(arguments);
    return result;
}

static operand run_assigning(interpreter *in);

static operand run_primary(interpreter *in)
{
    const token *t = advance(in);
    if (token_is(t, "(")) {
        operand inner = run_assigning(in);
        return accept_token(in, ")") ? inner : plain(run_list(in, load(in, inner), ")"));
    }
    if (token_is(t, "{")) {
        if (!accept_token(in, "}"))
            run_list(in, run_assignment(in), "}");
        return plain(scalar_value(unknown_number()));
    }
    if (is_name(t) && accept_token(in, "("))
        return plain(run_call(in, t->text));
    variable *v = is_name(t) ? find_variable(in, t->text) : NULL;
    if (v)
        return (operand){IN_VARIABLE, v->contents, v, ALL_LANES};
    /* A dot here starts a designator in braces, as in {.x = 1}. */
    if (token_is(t, "."))
        advance(in);
    else if (!is_name(t) && !strchr("0123456789.\"'", *t->text))
        give_up(in);
    while (*t->text == '"' && *in->at->text == '"')
        advance(in);
    return plain(number_value(t->text));
}

static operand select_member(operand o, const char *name)
{
    static const char *const NAMES[LANES] = {"x s0 S0", "y s1 S1", "z s2 S2"};
    if (o.place == IN_MEMORY)
        return o;
    for (int lane = 0; lane < LANES; lane++) {
        if (is_among(name, NAMES[lane])) {
            o.contents = scalar_value(o.contents.lanes[lane]);
            o.lane = lane;
            return o;
        }
    }
    value selected = scalar_value(affine_mix(o.contents.lanes[0], o.contents.lanes[1]));
    if (is_among(name, "xy xyz s01 s012")) {
        selected = o.contents;
        selected.width = (int)strlen(name) - (*name == 's');
    }
    return plain(selected);
}

static operand dereference(interpreter *in, operand pointer, affine index)
{
    /* An array inside an element is part of that element. */
    if (pointer.place == IN_MEMORY)
        return pointer;
    return (operand){IN_MEMORY, move_pointer(load(in, pointer), index)};
}

static value step_by_one(interpreter *in, const operand *o, const token *symbol)
{
    value next =
        apply(*symbol->text == '+' ? "+" : "-", load(in, *o), scalar_value(known_number(1)));
    store(in, o, next);
    return next;
}

static operand run_postfix(interpreter *in)
{
    operand o = run_primary(in);
    for (;;) {
        if (accept_token(in, "[")) {
            o = dereference(in, o, run_expression(in).lanes[0]);
            expect(in, "]");
        } else if (accept_token(in, "->")) {
            o = dereference(in, o, known_number(0));
            advance(in);
        } else if (accept_token(in, ".")) {
            o = select_member(o, advance(in)->text);
        } else if (is_among(in->at->text, "++ --")) {
            step_by_one(in, &o, advance(in));
            o = plain(load(in, o));
        } else {
            return o;
        }
    }
}

/* The closing bracket of the cast that starts here, or NULL. No list of typedefs is needed: names
 * in brackets before an operand can only be a type. */
static const token *end_of_cast(const token *opening)
{
    if (!token_is(opening, "(") || !is_name(opening + 1))
        return NULL;
    const token *t = opening + 1;
    while (is_name(t) || token_is(t, "*"))
        t++;
    if (!token_is(t, ")"))
        return NULL;
    bool is_type = token_is(t - 1, "*") || size_of_type(t[-1].text) ||
                   is_among(t[-1].text, "size_t unsigned bool void");
    bool has_operand = is_name(t + 1) || (*t[1].text && strchr("0123456789({~", *t[1].text));
    return is_type || has_operand ? t : NULL;
}

static operand run_unary(interpreter *in);

static value run_cast(interpreter *in, const token *closing)
{
    int64_t bytes = 0;
    for (; in->at <= closing && !in->failed; advance(in))
        bytes = size_of_type(in->at->text) ? size_of_type(in->at->text) : bytes;
    value result = load(in, run_unary(in));
    result.element_bytes = token_is(closing - 1, "*") ? bytes : 0;
    return result;
}

static value run_sizeof(interpreter *in)
{
    if (!token_is(in->at, "(")) {
        run_unary(in);
        return scalar_value(unknown_number());
    }
    const token *closing = closing_bracket(in->at);
    int64_t bytes = closing == in->at + 2 ? size_of_type(in->at[1].text) : 0;
    in->at = closing;
    advance(in);
    return scalar_value(bytes ? known_number(bytes) : unknown_number());
}

static value take_address(interpreter *in, operand o)
{
    if (o.place == IN_MEMORY)
        return o.contents;
    /* Whoever gets the address may put anything there. */
    lose_track_of(in, &o.contents);
    if (o.place == IN_VARIABLE) {
        value anything = scalar_value(irregular_number());
        anything.targets = o.contents.targets;
        assign(in, o.holder, ALL_LANES, anything);
    }
    return scalar_value(irregular_number());
}

static operand run_prefixed(interpreter *in)
{
    const token *symbol = advance(in);
    operand o = run_unary(in);
    if (token_is(symbol, "*"))
        return dereference(in, o, known_number(0));
    if (token_is(symbol, "&"))
        return plain(take_address(in, o));
    if (is_among(symbol->text, "++ --"))
        return plain(step_by_one(in, &o, symbol));
    /* Each of the others is a binary operator with a fixed left side. */
    const char *binary = token_is(symbol, "!") ? "==" : token_is(symbol, "~") ? "-" : symbol->text;
    return plain(apply(binary, scalar_value(known_number(-token_is(symbol, "~"))), load(in, o)));
}

static operand run_unary(interpreter *in)
{
    operand result = plain(scalar_value(unknown_number()));
    if (descend(in)) {
        const token *closing = end_of_cast(in->at);
        if (closing)
            result = plain(run_cast(in, closing));
        else if (accept_token(in, "sizeof") || accept_token(in, "vec_step"))
            result = plain(run_sizeof(in));
        else if (is_among(in->at->text, "* & + - ! ~ ++ --"))
            result = run_prefixed(in);
        else
            result = run_postfix(in);
    }
    in->nesting--;
    return result;
}

/* 0 for a token that is no binary operator. */
static int precedence_of(const token *t)
{
    static const char *const LEVELS[] = {"||",    "&&",        "|",     "^",   "&",
                                         "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};
    for (int i = 0; i < (int)(sizeof LEVELS / sizeof *LEVELS); i++)
        if (is_among(t->text, LEVELS[i]))
            return i + 1;
    return 0;
}

static operand run_binary(interpreter *in, int lowest)
{
    operand left = run_unary(in);
    for (int level; (level = precedence_of(in->at)) >= lowest;) {
        const char *symbol = advance(in)->text;
        const value a = load(in, left);
        left = plain(apply(symbol, a, load(in, run_binary(in, level + 1))));
    }
    return left;
}

static operand run_conditional(interpreter *in)
{
    operand condition = run_binary(in, 1);
    if (!accept_token(in, "?"))
        return condition;
    const affine test = load(in, condition).lanes[0];
    in->branching++;
    value chosen = run_expression(in);
    expect(in, ":");
    const value other = run_assignment(in);
    in->branching--;
    if (is_known(&test))
        return plain(test.offset ? chosen : other);
    for (int i = 0; i < LANES; i++)
        chosen.lanes[i] = affine_join(chosen.lanes[i], other.lanes[i]);
    chosen.element_bytes = chosen.targets ? chosen.element_bytes : other.element_bytes;
    chosen.targets |= other.targets;
    return plain(chosen);
}

static operand run_assigning(interpreter *in)
{
    const operand target = run_conditional(in);
    if (!is_among(in->at->text, "= += -= *= /= %= &= |= ^= <<= >>="))
        return target;
    const char *text = advance(in)->text;
    char symbol[4];
    snprintf(symbol, sizeof symbol, "%.*s", (int)strcspn(text, "="), text);
    value contents = run_assignment(in);
    if (*symbol)
        contents = apply(symbol, load(in, target), contents);
    store(in, &target, contents);
    return plain(contents);
}

value run_assignment(interpreter *in)
{
    value result = descend(in) ? load(in, run_assigning(in)) : scalar_value(unknown_number());
    in->nesting--;
    return result;
}

value run_expression(interpreter *in)
{
    value result = run_assignment(in);
    while (accept_token(in, ","))
        result = run_assignment(in);
    return result;
}

bool evaluate_constant(arena *memory, const token *tokens, int64_t *result)
{
    interpreter in = {memory, &(kernel_usage){0}, .at = tokens};
    const affine number = run_expression(&in).lanes[0];
    *result = number.offset;
    return !in.failed && !*in.at->text && is_known(&number);
}
