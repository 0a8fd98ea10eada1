/* Runs the statements and functions of OpenCL C on descriptions of values. */
#include "interpreter.h"

static bool starts_declaration(const token *t)
{
    if (!is_name(t))
        return false;
    if (is_name(t + 1) || is_among(t->text, "struct union enum"))
        return true;
    /* As a statement, a product would do nothing. */
    return token_is(t + 1, "*") && is_name(t + 2);
}

static void run_enumerators(interpreter *in)
{
    value next = scalar_value(known_number(0));
    while (!in->failed && !accept_token(in, "}")) {
        variable *v = declare(in, advance(in)->text);
        if (accept_token(in, "="))
            next = run_assignment(in);
        assign(in, v, ALL_LANES, next);
        next = scalar_value(affine_apply("+", next.lanes[0], known_number(1)));
        accept_token(in, ",");
    }
}

/* Passes over types, qualifiers and stars up to the declared name, which may be absent. Gives
 * whether they name local memory. */
static bool pass_specifiers(interpreter *in)
{
    bool is_local = false, is_enum = false;
    while (!in->failed && !token_is(in->at, ";")) {
        if (is_name(in->at) && is_among(in->at[1].text, "= , ; ["))
            break;
        is_local |= is_among(in->at->text, "local __local");
        is_enum |= token_is(in->at, "enum");
        if (is_enum && accept_token(in, "{")) {
            run_enumerators(in);
            continue;
        }
        if (token_is(in->at, "{"))
            in->at = closing_bracket(in->at);
        else if (!is_name(in->at) && !token_is(in->at, "*"))
            give_up(in);
        advance(in);
    }
    return is_local;
}

/* The product of the lengths in square brackets, or 0 if there are none or one is unknown. */
static int64_t run_array_lengths(interpreter *in)
{
    affine elements = known_number(token_is(in->at, "["));
    while (accept_token(in, "[")) {
        affine length = token_is(in->at, "]") ? unknown_number() : run_expression(in).lanes[0];
        elements = affine_apply("*", elements, length);
        expect(in, "]");
    }
    return is_known(&elements) ? elements.offset : 0;
}

static void run_declaration(interpreter *in)
{
    kernel_usage *usage = in->usage;
    bool is_local = false;
    do {
        is_local |= pass_specifiers(in);
        if (token_is(in->at, ";"))
            break;
        variable *v = declare(in, advance(in)->text);
        int64_t elements = run_array_lengths(in);
        usage->uses_groups |= is_local;
        if (is_local && elements > 0 &&
            (!usage->smallest_local_array || elements < usage->smallest_local_array))
            usage->smallest_local_array = elements;
        if (accept_token(in, "="))
            assign(in, v, ALL_LANES, run_assignment(in));
    } while (accept_token(in, ","));
    expect(in, ";");
}

static void run_bracketed(interpreter *in)
{
    expect(in, "(");
    run_expression(in);
    expect(in, ")");
}

/* One turn of a `for` loop, from its condition on. */
static void turn_for(interpreter *in)
{
    if (!token_is(in->at, ";"))
        run_expression(in);
    expect(in, ";");
    if (!token_is(in->at, ")"))
        run_expression(in);
    expect(in, ")");
    run_statement(in);
}

static void turn_while(interpreter *in)
{
    run_bracketed(in);
    run_statement(in);
}

static void turn_do(interpreter *in)
{
    run_statement(in);
    expect(in, "while");
    run_bracketed(in);
    expect(in, ";");
}

/* Turns until no outer variable changes, and then once more to record what the loop does. */
static void run_loop(interpreter *in, void (*turn)(interpreter *in))
{
    const token *start = in->at;
    bool was_recording = in->is_recording;
    size_t oldest_change = in->oldest_change;
    in->is_recording = false;
    in->branching++;
    do {
        in->at = start;
        in->oldest_change = SIZE_MAX;
        turn(in);
        oldest_change = in->oldest_change < oldest_change ? in->oldest_change : oldest_change;
    } while (!in->failed && in->oldest_change < in->variable_count);
    in->is_recording = was_recording;
    if (was_recording && !in->failed) {
        in->at = start;
        turn(in);
    }
    in->branching--;
    in->oldest_change = oldest_change;
}

static void run_branch(interpreter *in)
{
    in->branching++;
    run_statement(in);
    in->branching--;
}

static void run_return(interpreter *in)
{
    if (!token_is(in->at, ";") && in->result)
        assign(in, in->result, ALL_LANES, run_expression(in));
    expect(in, ";");
}

/* False if no block, branch or loop starts here. */
static bool run_compound(interpreter *in)
{
    size_t outer_count = in->variable_count;
    if (accept_token(in, "{")) {
        while (!in->failed && !accept_token(in, "}"))
            run_statement(in);
    } else if (accept_token(in, "if") || accept_token(in, "switch")) {
        run_bracketed(in);
        run_branch(in);
        if (accept_token(in, "else"))
            run_branch(in);
    } else if (accept_token(in, "for")) {
        expect(in, "(");
        run_statement(in);
        run_loop(in, turn_for);
    } else if (accept_token(in, "while")) {
        run_loop(in, turn_while);
    } else if (accept_token(in, "do")) {
        run_loop(in, turn_do);
    } else {
        return false;
    }
    in->variable_count = outer_count;
    return true;
}

static void run_simple(interpreter *in)
{
    if (accept_token(in, "return")) {
        run_return(in);
    } else if (accept_token(in, "case")) {
        run_assignment(in);
        expect(in, ":");
    } else if (accept_token(in, "default")) {
        expect(in, ":");
    } else if (is_among(in->at->text, "goto asm __asm __asm__")) {
        give_up(in);
    } else if (starts_declaration(in->at)) {
        run_declaration(in);
    } else if (!accept_token(in, ";")) {
        run_expression(in);
        expect(in, ";");
    }
}

void run_statement(interpreter *in)
{
    if (descend(in) && !run_compound(in))
        run_simple(in);
    in->nesting--;
}

/* Declares a function's parameters with the arguments' values. False if their numbers differ. */
static bool bind_parameters(interpreter *in, const token *opening, const value *arguments,
                            int count)
{
    const token *closing = closing_bracket(opening), *name = NULL;
    int index = 0;
    for (const token *t = opening + 1; t <= closing; t++) {
        if (token_is(t, "[")) {
            t = closing_bracket(t);
        } else if (is_name(t) && !token_is(t, "void")) {
            name = t;
        } else if (name && (t == closing || token_is(t, ","))) {
            if (index == count)
                return false;
            assign(in, declare(in, name->text), ALL_LANES, arguments[index++]);
        }
    }
    return index == count;
}

bool call_function(interpreter *in, const char *name, const value *arguments, int count,
                   value *result)
{
    if (!in->function_count)
        return false;
    const interpreter caller = *in;
    bool is_found = false;
    /* It is declared outside a branch, so that it joins the values of all `return` statements. */
    in->result = declare(in, "");
    in->frame = in->variable_count;
    in->branching++;
    for (size_t i = 0; i < in->function_count && !in->failed; i++) {
        const token *opening = in->functions[i].name + 1;
        in->variable_count = in->frame;
        if (token_is(opening - 1, name) && bind_parameters(in, opening, arguments, count)) {
            is_found = true;
            in->at = closing_bracket(opening) + 1;
            run_statement(in);
        }
    }
    *result = in->result->contents;
    in->result = caller.result;
    in->frame = caller.frame;
    in->branching = caller.branching;
    in->variable_count = caller.variable_count;
    in->at = caller.at;
    if (in->failed)
        give_up(in);
    return is_found;
}
