/* Cuts OpenCL C into the preprocessor's tokens. */
#include "tokens.h"

void add_token(arena *memory, token_list *list, token item)
{
    list->items = arena_grow(memory, list->items, list->count, sizeof item);
    list->items[list->count++] = item;
}

/* A copy in which a line that ends with a backslash is joined to the next. */
static const char *join_lines(arena *memory, const char *source)
{
    char *joined = arena_allocate(memory, strlen(source) + 1);
    for (char *end = joined; *source;) {
        if (starts_with(source, "\\\n") || starts_with(source, "\\\r\n"))
            source = strchr(source, '\n') + 1;
        else
            *end++ = *source++;
    }
    return joined;
}

/* The length of the comment or the space at `at`, or 0. */
static size_t blank_length(const char *at)
{
    if (starts_with(at, "//"))
        return strcspn(at, "\n");
    if (!starts_with(at, "/*"))
        return isspace((unsigned char)*at) ? 1 : 0;
    const char *end = strstr(at + 2, "*/");
    return end ? (size_t)(end + 2 - at) : strlen(at);
}

/* An unclosed literal, such as an apostrophe in skipped text, ends with its line. */
static size_t literal_length(const char *at)
{
    size_t length = 1;
    while (at[length] && at[length] != *at && at[length] != '\n')
        length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    return length + (at[length] == *at);
}

static size_t number_length(const char *at)
{
    size_t length = 1;
    for (;; length++) {
        char c = at[length];
        bool is_exponent_sign = (c == '+' || c == '-') && strchr("eEpP", at[length - 1]);
        if (!isalnum((unsigned char)c) && c != '.' && c != '_' && !is_exponent_sign)
            return length;
    }
}

static size_t token_length(const char *at)
{
    static const char *const OPERATORS[] = {"<<=", ">>=", "...", "->", "++", "--", "<<", ">>",
                                            "<=",  ">=",  "==",  "!=", "&&", "||", "+=", "-=",
                                            "*=",  "/=",  "%=",  "&=", "|=", "^=", "##"};
    if (*at == '"' || *at == '\'')
        return literal_length(at);
    if (isdigit((unsigned char)at[*at == '.']))
        return number_length(at);
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    for (size_t i = 0; !length && i < sizeof OPERATORS / sizeof *OPERATORS; i++)
        if (starts_with(at, OPERATORS[i]))
            length = strlen(OPERATORS[i]);
    return length ? length : 1;
}

void add_tokens_of(arena *memory, token_list *list, const char *source)
{
    token next = {.starts_line = true};
    for (const char *at = join_lines(memory, source); *at;) {
        size_t length = blank_length(at);
        if (length) {
            next.starts_line |= *at == '\n';
            next.follows_space = true;
        } else {
            length = token_length(at);
            next.text = arena_string(memory, at, length);
            add_token(memory, list, next);
            next = (token){0};
        }
        at += length;
    }
}

const token *closing_bracket(const token *opening)
{
    const token *t = opening;
    for (int depth = 0; *t->text; t++) {
        depth += (strchr("([{", *t->text) != NULL) - (strchr(")]}", *t->text) != NULL);
        if (depth <= 0)
            break;
    }
    return t;
}

bool is_among(const char *word, const char *list)
{
    size_t length = strlen(word);
    for (const char *at = list; length && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}
