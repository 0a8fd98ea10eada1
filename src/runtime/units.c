/* Renames what a kernel's source declares, by macros around it. */
#include "runtime/units.h"

#include <string.h>

typedef struct scan {
    qi_text before, after; /* the directives that go around the source */
    int number;
    int nesting; /* of brackets of any kind */
} scan;

static size_t word_length(const char *at)
{
    size_t length = 0;
    while (qi_is_word(at[length]))
        length++;
    return length;
}

/* Has the name undefined after the source. False if it has been seen already. */
static bool undefine(scan *s, const char *name, size_t length)
{
    char line[160];
    qi_print(line, sizeof line, "#undef %.*s\n", (int)length, name);
    if (strstr(qi_text_string(&s->after), line))
        return false;
    qi_text_put(&s->after, line);
    return true;
}

/* Gives the end of a preprocessor directive, with the lines that continue it. */
static const char *pass_directive(scan *s, const char *at)
{
    const char *word = at + 1 + strspn(at + 1, " ");
    if (strncmp(word, "define ", 7) == 0) {
        word += 7 + strspn(word + 7, " ");
        undefine(s, word, word_length(word));
    }
    while (*at && (*at != '\n' || at[-1] == '\\'))
        at++;
    return at;
}

/* At file scope, a name that is being declared is followed by one of a few marks. So is a call of
 * a macro or an attribute. */
static const char *pass_word(scan *s, const char *at)
{
    size_t length = word_length(at);
    char next = at[length + strspn(at + length, " \n")];
    bool declares = s->nesting == 0 && next && strchr("(;[={", next) && !qi_is_digit(*at);
    bool is_reserved = strncmp(at, "__", 2) == 0 || strncmp(at, "QI_", 3) == 0;
    bool is_keyword = (length == 6 && memcmp(at, "struct", 6) == 0) ||
                      (length == 5 && memcmp(at, "union", 5) == 0) ||
                      (length == 4 && memcmp(at, "enum", 4) == 0);
    if (declares && !is_reserved && !is_keyword && undefine(s, at, length))
        qi_text_add(&s->before, "#define %.*s %.*s" QI_UNIT_SUFFIX "\n", (int)length, at,
                    (int)length, at, s->number);
    return at + length;
}

static const char *after(const char *at, const char *end)
{
    const char *found = strstr(at, end);
    return found ? found + strlen(end) : at + strlen(at);
}

void qi_add_unit(qi_text *program, const char *source, int number, bool contracts)
{
    scan s = {.number = number};
    qi_text_add(program, "\n#pragma OPENCL FP_CONTRACT %s\n", contracts ? "ON" : "OFF");
    for (const char *at = source; *at;) {
        if (*at == '#') {
            at = pass_directive(&s, at);
        } else if (at[0] == '/' && (at[1] == '*' || at[1] == '/')) {
            at = after(at + 2, at[1] == '*' ? "*/" : "\n");
        } else if (*at == '"') {
            at = after(at + 1, "\"");
        } else if (qi_is_word(*at)) {
            at = pass_word(&s, at);
        } else {
            s.nesting += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
            at++;
        }
    }
    qi_text_absorb(program, &s.before);
    qi_text_add(program, "\n%s\n", source);
    qi_text_absorb(program, &s.after);
}
