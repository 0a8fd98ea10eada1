/* Writes and reads the notes on a user's program. They are a header, the types, the members, and
 * then strings: the log, and each kernel's name, symbol and parameters. */
#include "user_kernels/notes.h"

#include "driver/reflection.h"
#include "user_kernels/log.h"
#include "user_kernels/resolve.h"

#include <stdlib.h>
#include <string.h>

static const char UNKNOWN[] = "?";

typedef struct header {
    uint32_t type_count, member_count, kernel_count;
} header;

typedef struct annotation {
    qn_context *ctx;
    qi_resolver resolver;
} annotation;

/* PoCL's macros rename whatever shares its name with a built-in function: `step` becomes
 * `_cl_step`. */
static const char *as_written(const char *source, const char *name)
{
    static const char PREFIX[] = "_cl_";
    return strncmp(name, PREFIX, strlen(PREFIX)) == 0 && !qi_holds_words(source, name)
               ? name + strlen(PREFIX)
               : name;
}

/* A type that cannot be read, such as a pointer to an array, becomes one that takes anything. */
static void add_parameter(qi_text *list, const char *source, const qi_cl_parameter *parameter)
{
    qi_text text = {0};
    qi_declaration read;
    qi_text_add(&text, "%s %s", parameter->type.data, parameter->name.data);
    qi_word word = qi_word_at(qi_text_string(&text));
    bool understood = qi_read_parameter(&word, &read) && !word.length;
    qi_text_add(list, "%s%s %s%s", parameter->qualifiers,
                understood ? as_written(source, read.type) : "void",
                (understood ? read.stars : parameter->is_pointer) ? "*" : "",
                as_written(source, parameter->name.data));
    list->failed |= text.failed;
    qi_text_free(&text);
}

static int ask_driver(qi_cl_kernel kernel, unsigned count, const char *source, qi_text *list)
{
    int code = 0;
    for (unsigned i = 0; !code && i < count; i++) {
        qi_cl_parameter parameter;
        code = qi_cl_parameter_read(kernel, i, &parameter);
        qi_text_put(list, i ? ", " : "");
        if (!code)
            add_parameter(list, source, &parameter);
        qi_text_free(&parameter.type);
        qi_text_free(&parameter.name);
    }
    return code;
}

/* Takes the parameters from the source, if it has `void name(...) {` once. */
static void read_from_source(const char *source, const char *name, unsigned count, qi_text *list)
{
    int found = 0;
    qi_word before = {"", 0};
    for (qi_word word = qi_word_at(source); word.length;
         before = word, word = qi_word_after(word)) {
        if (!qi_word_is(word, name) || !qi_word_is(before, "void"))
            continue;
        qi_word opening = qi_word_after(word), closing = qi_word_closing(opening);
        if (*opening.start != '(' || *qi_word_after(closing).start != '{')
            continue;
        found++;
        qi_text_truncate(list, 0);
        qi_text_append(list, opening.start + 1, (size_t)(closing.start - opening.start - 1));
    }
    if (found != 1 || qi_count_parameters(qi_text_string(list)) != (int)count) {
        qi_text_truncate(list, 0);
        qi_text_put(list, UNKNOWN);
    }
}

static bool note_kernel(annotation *self, qi_cl_program program, const char *symbol,
                        qi_text *strings)
{
    const char *source = self->resolver.source, *name = as_written(source, symbol);
    qi_cl_device device = self->ctx->device.id;
    qi_cl_kernel kernel;
    qi_cl_kernel_facts facts = {0};
    qi_text list = {0};
    size_t largest_group;
    int code = qi_cl_kernel_create(program, device, symbol, &kernel, &largest_group);
    if (!code)
        code = qi_cl_kernel_read(kernel, device, &facts);
    if (!code)
        code = ask_driver(kernel, facts.parameter_count, source, &list);
    qi_cl_kernel_release(kernel);
    if (code == QI_CL_NO_PARAMETER_INFO) {
        read_from_source(source, name, facts.parameter_count, &list);
        code = 0;
    }
    qi_declaration parameter;
    qi_word word = qi_first_parameter(qi_text_string(&list));
    while (!code && qi_read_parameter(&word, &parameter))
        qi_resolve_type(&self->resolver, parameter.type, parameter.space && !parameter.stars);
    qi_text_append(strings, name, strlen(name) + 1);
    qi_text_append(strings, symbol, strlen(symbol) + 1);
    qi_text_absorb(strings, &list);
    qi_text_append(strings, "", 1);
    return qi_check_cl(self->ctx, code, "reading a kernel's parameters");
}

static void tidy_log(qi_text *log, void *user)
{
    const annotation *self = user;
    qi_tidy_log(&self->ctx->device, self->resolver.source, log);
}

static void annotate(qi_cl_program program, const char *log, qi_text *notes, void *user)
{
    annotation *self = user;
    qi_resolver *resolver = &self->resolver;
    qi_text names = {0}, strings = {0};
    uint32_t kernel_count = 0;
    qi_text_append(&strings, log, strlen(log) + 1);
    bool ok = qi_check_cl(self->ctx, qi_cl_kernel_names(program, &names), "listing the kernels");
    char *rest = names.data;
    for (const char *name; ok && (name = strsep(&rest, ";")) && *name; kernel_count++)
        ok = note_kernel(self, program, name, &strings);
    if (ok && (!resolver->failed || qi_fail_memory(self->ctx)) &&
        qi_measure_types(self->ctx, resolver)) {
        header counts = {(uint32_t)resolver->type_count, (uint32_t)resolver->member_count,
                         kernel_count};
        qi_text_append(notes, (const char *)&counts, sizeof counts);
        if (counts.type_count)
            qi_text_append(notes, (const char *)resolver->types,
                           counts.type_count * sizeof(qi_kernel_type));
        if (counts.member_count)
            qi_text_append(notes, (const char *)resolver->members,
                           counts.member_count * sizeof(qi_member));
    }
    qi_text_absorb(notes, &strings);
    qi_text_free(&names);
    free(resolver->types);
    free(resolver->members);
}

static bool has_kernel_without_parameters(const char *source)
{
    for (qi_word word = qi_word_at(source); word.length; word = qi_word_after(word)) {
        if (!qi_word_is_keyword(word, "kernel"))
            continue;
        do
            word = qi_word_past_attributes(qi_word_after(word));
        while (qi_word_is_name(word));
        qi_word first = qi_word_after(word);
        if (*word.start == '(' &&
            *(qi_word_is(first, "void") ? qi_word_after(first) : first).start == ')')
            return true;
    }
    return false;
}

qi_program *qi_noted_program(qn_context *ctx, const char *source, const char *build_options,
                             const char *title)
{
    /* Asked for the parameters of a kernel that has none, NVIDIA writes PTX that it cannot read. */
    bool asks = ctx->device.driver != QI_DRIVER_NVIDIA || !has_kernel_without_parameters(source);
    qi_text options = {0};
    qi_text_add(&options, "%s%s", asks ? "-cl-kernel-arg-info" : "", build_options);
    annotation state = {ctx, {source, build_options}};
    const qi_recipe recipe = {.source = source,
                              .options = options.data,
                              .title = title,
                              .extra = {QI_NOTES_VERSION},
                              .annotate = annotate,
                              .tidy_log = tidy_log,
                              .user = &state};
    qi_program *program =
        !options.failed || qi_fail_memory(ctx) ? qi_program_get(ctx, &recipe) : NULL;
    qi_text_free(&options);
    return program;
}

qi_notes qi_notes_of(const qi_program *program)
{
    const header *counts = (const header *)program->notes.data;
    const qi_kernel_type *types = (const qi_kernel_type *)(counts + 1);
    const qi_member *members = (const qi_member *)(types + counts->type_count);
    return (qi_notes){{types, members, counts->type_count},
                      counts->kernel_count,
                      (const char *)(members + counts->member_count)};
}

static const char *next_string(const char *string)
{
    return string + strlen(string) + 1;
}

qi_kernel_note qi_notes_kernel(const qi_notes *notes, size_t index)
{
    const char *name = next_string(notes->log);
    while (index--)
        name = next_string(next_string(next_string(name)));
    const char *symbol = next_string(name), *parameters = next_string(symbol);
    return (qi_kernel_note){name, symbol, strcmp(parameters, UNKNOWN) != 0 ? parameters : NULL};
}
