/* Finds a program's functions and constants, and runs one kernel to learn what it does. */
#include "interpreter.h"
#include "preprocess.h"

kernel_source read_source(arena *memory, const char *text, const char *build_options)
{
    driver_macros driver = {.are_defined = true};
    kernel_source source = {1, {preprocess(memory, text, build_options, &driver)}};
    driver.are_defined = false;
    if (driver.were_tested)
        source.versions[source.version_count++] = preprocess(memory, text, build_options, &driver);
    return source;
}

/* A declaration that cannot be followed only leaves its names unknown. */
static void read_global(interpreter *in, const token *start)
{
    in->at = start;
    run_statement(in);
    in->failed = false;
    in->global_count = in->frame = in->variable_count;
}

static void read_top_level(interpreter *in, const token *tokens)
{
    const token *start = tokens;
    bool has_constants = false;
    for (const token *t = tokens; *t->text; t += *t->text != '\0') {
        has_constants |= is_among(t->text, "constant __constant const enum");
        const token *closing = closing_bracket(t);
        bool is_function = t > start && is_name(t - 1) && token_is(t, "(") && *closing->text &&
                           token_is(closing + 1, "{");
        if (is_function) {
            in->functions =
                arena_grow(in->memory, in->functions, in->function_count, sizeof *in->functions);
            in->functions[in->function_count++] = (function){t - 1};
            closing = closing_bracket(closing + 1);
        } else if (token_is(t, ";") && has_constants) {
            read_global(in, start);
        }
        if (is_function || token_is(t, ";")) {
            start = closing + 1;
            has_constants = false;
        }
        t = closing;
    }
}

static value value_of(const argument_facts *argument, size_t index)
{
    if (!argument->is_memory)
        return (value){{argument->lanes[0], argument->lanes[1], argument->lanes[2]}};
    value pointer = scalar_value(known_number(0));
    pointer.targets = (uint64_t)1 << index;
    pointer.element_bytes = argument->element_bytes;
    return pointer;
}

kernel_usage find_usage(arena *memory, const kernel_source *source, const char *kernel,
                        const argument_facts *arguments, size_t count, const int64_t group[3])
{
    kernel_usage usage = {.is_known = true};
    if (count > MOST_FOLLOWED_PARAMETERS)
        return (kernel_usage){0};
    value *values = arena_allocate(memory, (count + 1) * sizeof *values), ignored;
    for (size_t i = 0; i < count; i++)
        values[i] = value_of(&arguments[i], i);
    variable *variables = arena_allocate(memory, MOST_VARIABLES * sizeof *variables);
    int found = 0;
    for (int version = 0; version < source->version_count; version++) {
        if (!source->versions[version])
            return (kernel_usage){0};
        uint32_t earlier_dimensions = usage.dimensions;
        usage.dimensions = 0;
        interpreter in = {memory, &usage, group, .variables = variables, .is_recording = true};
        read_top_level(&in, source->versions[version]);
        /* The kernel has compiled, so a version that lacks it is not the driver's. */
        if (!call_function(&in, kernel, values, (int)count, &ignored))
            usage.dimensions = earlier_dimensions;
        else if (found++ && usage.dimensions != earlier_dimensions)
            usage.has_doubtful_dimensions = true;
        if (in.failed)
            return (kernel_usage){0};
    }
    return found ? usage : (kernel_usage){0};
}
