/* Matches the words of `quern run` to the kernel's parameters, and says what is missing. */
#include "run.h"

#include <ctype.h>
#include <string.h>

binding *find_binding(const invocation *s, const char *name, size_t length)
{
    for (size_t i = 0; i < s->count; i++) {
        const char *own = s->bindings[i].parameter.name;
        if (strlen(own) == length && memcmp(own, name, length) == 0)
            return &s->bindings[i];
    }
    return NULL;
}

static void print_signature(const invocation *s)
{
    fprintf(stderr, "kernel void %s(%s)\n", s->info.name, s->info.parameters);
}

/* Prints a word so that a shell reads it back. */
static void print_word(const char *before, const char *word)
{
    bool is_plain = *word && !strpbrk(word, " \t\n'\"\\$`*?[](){}<>|&;#~!");
    fprintf(stderr, "%s%s", before, is_plain ? "" : "'");
    for (; *word; word++)
        fprintf(stderr, *word == '\'' ? "%c\\''" : "%c", *word);
    fputs(is_plain ? "" : "'", stderr);
}

static const char *placeholder_for(const binding *b)
{
    const qn_parameter_info *parameter = &b->parameter;
    if (is_pointer(b))
        return b->is_changed ? "zeros(SHAPE)" : "FILE.npy";
    if (is_image(b))
        return parameter->is_written ? "zeros((HEIGHT, WIDTH, 4))" : "FILE.png";
    return parameter->kind == QN_PARAMETER_SAMPLER ? "linear,clamp"
           : parameter->kind == QN_PARAMETER_LOCAL ? "COUNT"
           : parameter->width == 1                 ? "NUMBER"
                                                   : "NUMBER,NUMBER,...";
}

/* A written image takes its size from the first image read, or else from --global. */
static bool is_missing(const request *r, const invocation *s, const binding *b)
{
    bool has_size = r->global.text && r->global.sizes.rank != 1;
    for (size_t i = 0; i < s->count; i++)
        has_size |= is_image(&s->bindings[i]) && !s->bindings[i].parameter.is_written;
    return !b->text && !(is_image(b) && b->parameter.is_written && has_size);
}

static void print_command_to_fill_in(const request *r, const invocation *s)
{
    print_word("\n  quern run ", s->path);
    const char *const options[][2] = {{" --kernel ", r->kernel},
                                      {" --global ", r->global.text},
                                      {" --local ", r->local.text},
                                      {" --offset ", r->offset.text},
                                      {" --build-options ", r->build_options},
                                      {" --parameters ", r->parameters},
                                      {" --device ", r->device}};
    for (size_t i = 0; i < COUNT(options); i++)
        if (options[i][1])
            print_word(options[i][0], options[i][1]);
    fputs(r->round_up ? " --round-up" : "", stderr);
    for (int i = 0; i < r->defines.count; i++)
        print_word(" -D ", r->defines.words[i]);
    for (int i = 0; i < r->folders.count; i++)
        print_word(" -I ", r->folders.words[i]);
    for (int i = 0; i < r->image_types.count; i++)
        print_word(" --image-type ", r->image_types.words[i]);
    for (size_t i = 0; i < s->words.count; i++) {
        fprintf(stderr, " %s", s->words.names[i]);
        print_word("=", value_text(&s->words, i));
    }
    const binding *end = s->bindings + s->count;
    for (const binding *b = s->bindings; b < end; b++) {
        if (is_missing(r, s, b)) {
            fprintf(stderr, " %s", b->parameter.name);
            print_word("=", placeholder_for(b));
        }
    }
    for (const binding *b = s->bindings; b < end; b++) {
        if (b->is_changed || b->output) {
            fprintf(stderr, " -o %s", b->parameter.name);
            print_word("=", b->output ? b->output : is_image(b) ? "OUT.png" : "OUT.npy");
        }
    }
    fputs("\n\n", stderr);
}

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

bool mentions(const char *text, const char *name)
{
    if (!text || qn_can_load(text))
        return false;
    size_t length = strlen(name);
    for (const char *at = text; (at = strstr(at, name)); at += length)
        if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[length]))
            return true;
    return false;
}

/* A name that is no parameter may still serve the other formulas. */
static bool is_used(const request *r, const values *words, size_t index)
{
    const char *name = words->names[index];
    for (size_t other = 0; other < words->count; other++)
        if (other != index && mentions(value_text(words, other), name))
            return true;
    return mentions(r->global.text, name) || mentions(r->local.text, name) ||
           mentions(r->offset.text, name);
}

static int match_outputs(const command *self, const request *r, invocation *s)
{
    for (int i = 0; i < r->outputs.count; i++) {
        const char *word = r->outputs.words[i];
        size_t length = strcspn(word, "=");
        binding *b = word[length] ? find_binding(s, word, length) : NULL;
        if (!b || !b->parameter.is_written) {
            print_signature(s);
            return fail_usage(
                self, "-o takes PARAM=FILE for a parameter that the kernel writes, not '%s'", word);
        }
        if (b->output)
            return fail_usage(self, "-o names '%s' twice", b->parameter.name);
        b->output = word + length + 1;
        if (!qn_can_load(b->output) && !s->words.files.output_format)
            return fail_usage(self, "the extension of '%s' gives no format; use .npy, .csv or .png",
                              b->output);
    }
    return EXIT_DONE;
}

int match_words(const command *self, const request *r, invocation *s)
{
    for (size_t i = 0; i < s->words.count; i++) {
        const char *name = s->words.names[i];
        binding *b = find_binding(s, name, strlen(name));
        if (b) {
            b->text = value_text(&s->words, i);
            b->is_used = is_used(r, &s->words, i);
        } else if (!is_used(r, &s->words, i)) {
            print_signature(s);
            return fail_usage(self, "the kernel has no parameter '%s'", name);
        }
    }
    int status = match_outputs(self, r, s);
    for (size_t i = 0; status == EXIT_DONE && i < s->count; i++) {
        if (is_missing(r, s, &s->bindings[i])) {
            print_signature(s);
            print_command_to_fill_in(r, s);
            return fail_usage(self, "'%s' needs a value; fill in the command above",
                              s->bindings[i].parameter.name);
        }
    }
    return status;
}
