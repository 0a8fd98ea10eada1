/* The analysis's place in the source, its variables, and its record of reads and writes. */
#include "interpreter.h"

#include <stdlib.h>

enum { MOST_STEPS = 1 << 22, MOST_NESTING = 160, MOST_ACCESSES = 1 << 15 };

void give_up(interpreter *in)
{
    static const token END[] = {{""}, {""}, {""}, {""}};
    in->failed = true;
    in->at = END;
}

const token *advance(interpreter *in)
{
    if (in->failed || !*in->at->text || ++in->steps > MOST_STEPS) {
        give_up(in);
        return in->at;
    }
    return in->at++;
}

bool accept_token(interpreter *in, const char *text)
{
    return token_is(in->at, text) && *advance(in)->text;
}

void expect(interpreter *in, const char *text)
{
    if (!accept_token(in, text))
        give_up(in);
}

bool descend(interpreter *in)
{
    if (++in->nesting > MOST_NESTING)
        give_up(in);
    return !in->failed;
}

value scalar_value(affine number)
{
    return (value){{number, number, number}};
}

int64_t size_of_type(const char *name)
{
    static const struct {
        const char *name;
        int64_t bytes;
    } SCALARS[] = {{"char", 1},  {"short", 2}, {"half", 2},  {"int", 4},
                   {"float", 4}, {"long", 8},  {"double", 8}};
    name += *name == 'u';
    for (size_t i = 0; i < sizeof SCALARS / sizeof *SCALARS; i++) {
        if (!starts_with(name, SCALARS[i].name))
            continue;
        const char *suffix = name + strlen(SCALARS[i].name);
        if (!*suffix)
            return SCALARS[i].bytes;
        if (is_among(suffix, "2 3 4 8 16"))
            return SCALARS[i].bytes * (*suffix == '3' ? 4 : strtol(suffix, NULL, 10));
    }
    return 0;
}

variable *declare(interpreter *in, const char *name)
{
    if (in->variable_count == MOST_VARIABLES) {
        give_up(in);
        in->variable_count--;
    }
    variable *v = &in->variables[in->variable_count++];
    *v = (variable){name, scalar_value(unknown_number()), .branching = in->branching};
    return v;
}

variable *find_variable(interpreter *in, const char *name)
{
    for (size_t i = in->variable_count; i--;) {
        bool is_visible = i >= in->frame || i < in->global_count;
        if (is_visible && strcmp(in->variables[i].name, name) == 0)
            return &in->variables[i];
    }
    return NULL;
}

void assign(interpreter *in, variable *v, int lane, value contents)
{
    value *held = &v->contents;
    bool is_certain = v->branching == in->branching;
    bool has_changed = contents.targets & ~held->targets;
    if (is_certain || !held->targets)
        held->element_bytes = contents.element_bytes;
    held->targets = contents.targets | (is_certain && lane == ALL_LANES ? 0 : held->targets);
    if (lane == ALL_LANES && contents.width > 1)
        held->width = contents.width;
    for (int i = 0; i < LANES; i++) {
        if (lane != ALL_LANES && lane != i)
            continue;
        affine next = contents.lanes[i];
        if (!is_certain && v->assigned >> i & 1)
            next = affine_join(held->lanes[i], next);
        has_changed |= !affine_equal(&held->lanes[i], &next);
        held->lanes[i] = next;
        v->assigned |= 1u << i;
    }
    size_t index = (size_t)(v - in->variables);
    if (has_changed && index < in->oldest_change)
        in->oldest_change = index;
}

value move_pointer(value pointer, affine elements)
{
    affine bytes = pointer.element_bytes
                       ? affine_apply("*", elements, known_number(pointer.element_bytes))
                       : affine_mix(elements, elements);
    for (int i = 0; i < LANES; i++)
        pointer.lanes[i] = affine_apply("+", pointer.lanes[i], bytes);
    return pointer;
}

static void record(interpreter *in, const value *pointer, bool is_write)
{
    kernel_usage *usage = in->usage;
    for (int i = 0; in->is_recording && i < MOST_FOLLOWED_PARAMETERS; i++) {
        if (!(pointer->targets >> i & 1))
            continue;
        if (usage->access_count == MOST_ACCESSES) {
            give_up(in);
            return;
        }
        usage->accesses =
            arena_grow(in->memory, usage->accesses, usage->access_count, sizeof *usage->accesses);
        const affine *at = pointer->lanes;
        usage->accesses[usage->access_count++] =
            (memory_access){i, is_write, pointer->element_bytes, {at[0], at[1], at[2]}};
    }
}

value read_through(interpreter *in, const value *pointer)
{
    record(in, pointer, false);
    return scalar_value(affine_mix(pointer->lanes[0], pointer->lanes[1]));
}

void write_through(interpreter *in, const value *pointer)
{
    in->usage->written |= pointer->targets;
    record(in, pointer, true);
}
