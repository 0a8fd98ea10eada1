/* Reads C declarations: those of parameters, of members and of typedefs. */
#include "user_kernels/declaration.h"

#include <string.h>

static bool read_qualifier(qi_word word, qi_declaration *declaration)
{
    static const char *const IGNORED[] = {"private", "volatile", "restrict", "restrict__",
                                          "read_only"};
    if (qi_word_is_keyword(word, "global"))
        declaration->space = QN_PARAMETER_GLOBAL;
    else if (qi_word_is_keyword(word, "constant"))
        declaration->space = QN_PARAMETER_CONSTANT;
    else if (qi_word_is_keyword(word, "local"))
        declaration->space = QN_PARAMETER_LOCAL;
    else if (qi_word_is_keyword(word, "const"))
        declaration->is_const = true;
    else if (qi_word_is_keyword(word, "write_only") || qi_word_is_keyword(word, "read_write"))
        declaration->is_writable = true;
    else {
        size_t i = 0;
        while (i < QI_COUNT(IGNORED) && !qi_word_is_keyword(word, IGNORED[i]))
            i++;
        return i < QI_COUNT(IGNORED);
    }
    return true;
}

/* Leaves `word` at the last word of `struct tag {...}`. */
static bool read_tagged(qi_word *word, qi_declaration *declaration)
{
    qi_word keyword = *word, next = qi_word_past_attributes(qi_word_after(keyword));
    bool has_tag = qi_word_is_name(next);
    int length =
        qi_print(declaration->type, QI_NAME_ROOM, "%.*s%s%.*s", (int)keyword.length, keyword.start,
                 has_tag ? " " : "", has_tag ? (int)next.length : 0, next.start);
    if (has_tag) {
        *word = next;
        next = qi_word_after(next);
    }
    if (*next.start == '{') {
        declaration->body = next.start;
        *word = qi_word_closing(next);
    }
    return length < QI_NAME_ROOM && (has_tag || declaration->body);
}

/* Some drivers spell float4 as `float __attribute__((ext_vector_type(4)))`. */
static qi_word vector_width_in(qi_word attribute)
{
    qi_word word = qi_word_after(qi_word_after(qi_word_after(attribute)));
    return qi_word_is(word, "ext_vector_type") ? qi_word_after(qi_word_after(word))
                                               : (qi_word){"", 0};
}

bool qi_read_specifiers(qi_word *word, qi_declaration *declaration)
{
    qi_word base = {"", 0}, width = {"", 0};
    bool is_unsigned = false, is_integer = false;
    *declaration = (qi_declaration){.type = ""};
    for (; qi_word_is_name(*word); *word = qi_word_after(*word)) {
        bool is_sized =
            qi_word_is(*word, "char") || qi_word_is(*word, "short") || qi_word_is(*word, "long");
        if (read_qualifier(*word, declaration))
            continue;
        if (qi_word_is(*word, "__attribute__")) {
            qi_word found = vector_width_in(*word);
            width = found.length ? found : width;
            declaration->has_attribute |= !found.length;
            *word = qi_word_closing(qi_word_after(*word));
        } else if (qi_word_is(*word, "unsigned") || qi_word_is(*word, "signed") ||
                   qi_word_is(*word, "int")) {
            is_unsigned |= *word->start == 'u';
            is_integer = true;
        } else if (*declaration->type || base.length || (is_integer && !is_sized)) {
            break;
        } else if (qi_word_is(*word, "struct") || qi_word_is(*word, "union") ||
                   qi_word_is(*word, "enum")) {
            if (!read_tagged(word, declaration))
                return false;
        } else {
            base = *word;
        }
    }
    if (!base.length && is_integer)
        base = (qi_word){"int", 3};
    return *declaration->type ||
           (base.length &&
            qi_print(declaration->type, QI_NAME_ROOM, "%s%.*s%.*s", is_unsigned ? "u" : "",
                     (int)base.length, base.start, (int)width.length, width.start) < QI_NAME_ROOM);
}

bool qi_read_declarator(qi_word *word, qi_declaration *declaration)
{
    /* What follows a star qualifies the pointer, and not what it points to. */
    qi_declaration pointer;
    declaration->stars = 0;
    declaration->is_array = false;
    for (; *word->start == '*' || read_qualifier(*word, &pointer); *word = qi_word_after(*word))
        declaration->stars += *word->start == '*';
    declaration->name = qi_word_past_attributes(*word);
    if (!qi_word_is_name(declaration->name))
        return false;
    for (*word = qi_word_after(declaration->name); *word->start == '[';) {
        declaration->is_array = true;
        *word = qi_word_after(qi_word_closing(*word));
    }
    const char *end = word->start;
    *word = qi_word_past_attributes(*word);
    declaration->has_attribute |= word->start != end;
    return true;
}

qi_word qi_first_parameter(const char *parameters)
{
    qi_word word = qi_word_at(parameters), next = qi_word_after(word);
    return qi_word_is(word, "void") && !next.length ? next : word;
}

bool qi_read_parameter(qi_word *word, qi_declaration *declaration)
{
    if (!qi_read_specifiers(word, declaration) || !qi_read_declarator(word, declaration))
        return false;
    declaration->stars += declaration->is_array;
    if (declaration->stars > 1 || (word->length && *word->start != ','))
        return false;
    bool more = word->length;
    *word = qi_word_after(*word);
    return !more || word->length;
}

int qi_count_parameters(const char *parameters)
{
    int count = 0;
    qi_declaration declaration;
    for (qi_word word = qi_first_parameter(parameters); word.length; count++)
        if (!qi_read_parameter(&word, &declaration))
            return -1;
    return count;
}
