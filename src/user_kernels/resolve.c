/* Reads the typedefs and structs in a program's text. Macros and conditionals are not followed:
 * where they could matter, the answer is left to the device. */
#include "user_kernels/resolve.h"

#include <string.h>

enum { MOST_NESTING = 16, MOST_MEMBERS = 256 };

/* Whether a definition differs from the one before it, which it then replaces. A guarded header is
 * in the text once for each time that it is included. */
static bool is_new(qi_word *last, const char *start, const char *end)
{
    qi_word before = *last;
    *last = (qi_word){start, (size_t)(end - start)};
    return before.length != last->length || memcmp(before.start, start, last->length) != 0;
}

/* Counts the different typedefs of `name`, and gives the last. */
static int find_typedefs(const char *source, const char *name, qi_declaration *found)
{
    int count = 0;
    qi_word last = {"", 0};
    for (qi_word word = qi_word_at(source); word.length; word = qi_word_after(word)) {
        qi_declaration declaration;
        qi_word next = qi_word_is(word, "typedef") ? qi_word_after(word) : (qi_word){"", 0};
        bool more = next.length && qi_read_specifiers(&next, &declaration);
        while (more && qi_read_declarator(&next, &declaration)) {
            if (qi_word_is(declaration.name, name)) {
                *found = declaration;
                count += is_new(&last, word.start, next.start);
            }
            more = *next.start == ',';
            next = qi_word_after(next);
        }
    }
    return count;
}

/* The members of `struct tag`, or NULL unless they are given in exactly one way. */
static const char *find_body(const char *source, const char *name)
{
    const char *body = NULL;
    qi_word last = {"", 0};
    int count = 0;
    for (qi_word word = qi_word_at(source); word.length; word = qi_word_after(word)) {
        qi_declaration declaration;
        qi_word next = word;
        if (qi_word_is(word, "struct") && qi_read_specifiers(&next, &declaration) &&
            declaration.body && strcmp(declaration.type, name) == 0) {
            body = declaration.body;
            count += is_new(&last, body, next.start);
        }
    }
    return count == 1 ? body : NULL;
}

/* Whether a macro may stand for `name`, as after `#define double float`. */
static bool may_be_macro(const qi_resolver *resolver, const char *name)
{
    for (qi_word word = qi_word_at(resolver->source); word.length; word = qi_word_after(word)) {
        qi_word keyword = qi_directive_of(word);
        if (qi_word_is(keyword, "define") && qi_word_is(qi_word_after(keyword), name))
            return true;
    }
    for (const char *at = resolver->build_options; (at = strstr(at, " -D")); at++)
        if (qi_word_is(qi_word_at(at + strlen(" -D")), name))
            return true;
    return false;
}

/* Follows typedefs from `name`. Gives the members' text if it ends at a struct that has one. */
static const char *classify(const qi_resolver *resolver, const char *name, bool of_pointer,
                            qi_kernel_type *type)
{
    const char *source = resolver->source;
    qi_declaration current = {0}, next;
    bool certain = true, as_written = !may_be_macro(resolver, name);
    qi_print(current.type, sizeof current.type, "%s", name);
    for (int step = 0; !qi_builtin_type(current.type, type); step++) {
        qi_word first = qi_word_at(current.type);
        if (qi_word_is(first, "struct") || qi_word_is(first, "union")) {
            type->form = of_pointer ? QI_TYPE_OPAQUE : QI_TYPE_STRUCT;
            return !certain || of_pointer || *first.start == 'u' ? NULL
                   : current.body                                ? current.body
                                                                 : find_body(source, current.type);
        }
        int count = step < MOST_NESTING ? find_typedefs(source, current.type, &next) : 0;
        if (!count) {
            type->form = QI_TYPE_NUMBER;
            break;
        }
        if (next.is_array || next.stars > of_pointer)
            return NULL;
        certain &= count == 1;
        as_written &= !next.has_attribute && !may_be_macro(resolver, next.type);
        current = next;
    }
    if (type->form == QI_TYPE_NUMBER && (!certain || !as_written || !type->dtype)) {
        type->form = of_pointer ? QI_TYPE_OPAQUE : QI_TYPE_NUMBER;
        type->dtype = QN_DEFAULT_DTYPE;
        type->size = 0;
    }
    return NULL;
}

static uint32_t enter(qi_resolver *resolver, const char *name, bool of_pointer, int depth);

/* Gives the number of members, or 0 if any is not understood. With `members`, also enters them. */
static uint32_t read_members(qi_resolver *resolver, const char *body, qi_member *members, int depth)
{
    uint32_t count = 0;
    qi_word word = qi_word_at(body + 1);
    while (*word.start != '}') {
        qi_declaration declaration;
        if (!qi_read_specifiers(&word, &declaration) || declaration.body)
            return 0;
        for (char separator = ','; separator == ','; word = qi_word_after(word), count++) {
            if (!qi_read_declarator(&word, &declaration) || declaration.stars ||
                count == MOST_MEMBERS || declaration.name.length >= QI_NAME_ROOM)
                return 0;
            separator = *word.start;
            if (separator != ',' && separator != ';')
                return 0;
            if (members) {
                members[count].type = enter(resolver, declaration.type, false, depth + 1);
                memcpy(members[count].name, declaration.name.start, declaration.name.length);
            }
        }
    }
    return count;
}

/* A struct's members come after those of the structs inside it, and lie side by side. */
static void enter_members(qi_resolver *resolver, const char *body, qi_kernel_type *type, int depth)
{
    uint32_t count = depth < MOST_NESTING ? read_members(resolver, body, NULL, depth) : 0;
    qi_text staged = {0};
    qi_text_repeat(&staged, 0, count * sizeof(qi_member));
    if (count && !staged.failed)
        read_members(resolver, body, (qi_member *)staged.data, depth);
    qi_member *members = staged.failed
                             ? NULL
                             : qi_grow(resolver->members, &resolver->member_capacity,
                                       resolver->member_count + count + 1, sizeof *members);
    if (members) {
        memcpy(members + resolver->member_count, staged.data, staged.length);
        resolver->members = members;
        type->first_member = (uint32_t)resolver->member_count;
        type->member_count = count;
        resolver->member_count += count;
    }
    resolver->failed |= !members;
    qi_text_free(&staged);
}

static uint32_t enter(qi_resolver *resolver, const char *name, bool of_pointer, int depth)
{
    for (uint32_t i = 0; i < resolver->type_count; i++)
        if (strcmp(resolver->types[i].name, name) == 0)
            return i;
    qi_kernel_type type;
    const char *body = classify(resolver, name, of_pointer, &type);
    qi_print(type.name, sizeof type.name, "%s", name);
    if (body)
        enter_members(resolver, body, &type, depth);
    qi_kernel_type *types =
        qi_grow(resolver->types, &resolver->type_capacity, resolver->type_count + 1, sizeof *types);
    if (!types) {
        resolver->failed = true;
        return 0;
    }
    resolver->types = types;
    types[resolver->type_count] = type;
    return (uint32_t)resolver->type_count++;
}

void qi_resolve_type(qi_resolver *resolver, const char *name, bool of_pointer)
{
    qi_kernel_type type;
    if (!qi_builtin_type(name, &type))
        enter(resolver, name, of_pointer, 0);
}
