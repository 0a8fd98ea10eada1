/* Cuts OpenCL C into words. */
#include "user_kernels/tokens.h"

#include <string.h>

/* The length of a backslash and the line end after it, or 0. */
static size_t splice_at(const char *at)
{
    return *at != '\\' ? 0 : at[1] == '\n' ? 2 : at[1] == '\r' && at[2] == '\n' ? 3 : 0;
}

/* `at` itself if no comment starts there. A line comment stops before its line end. */
static const char *past_comment(const char *at)
{
    if (at[0] == '/' && at[1] == '*') {
        const char *end = strstr(at + 2, "*/");
        return end ? end + 2 : at + strlen(at);
    }
    if (at[0] == '/' && at[1] == '/')
        while (*at && *at != '\n')
            at += splice_at(at) ? splice_at(at) : 1;
    return at;
}

/* An unclosed literal, such as an apostrophe in skipped text, ends with its line. */
static const char *past_literal(const char *at)
{
    char quote = *at++;
    while (*at && *at != quote && *at != '\n')
        at += splice_at(at) ? splice_at(at) : *at == '\\' && at[1] ? 2 : 1;
    return at + (*at == quote);
}

static const char *past_directive(const char *at)
{
    while (*at && *at != '\n') {
        const char *next = *at == '"' ? past_literal(at) : past_comment(at + splice_at(at));
        at = next > at ? next : at + 1;
    }
    return at;
}

qi_word qi_word_at(const char *text)
{
    const char *before;
    do {
        before = text;
        text += strspn(text, " \t\r\n\f\v");
        text = past_comment(text + splice_at(text));
    } while (text != before);
    const char *end = text;
    while (qi_is_word(*end))
        end++;
    if (end == text && *text)
        end = *text == '#'                    ? past_directive(text)
              : *text == '"' || *text == '\'' ? past_literal(text)
                                              : text + 1;
    return (qi_word){text, (size_t)(end - text)};
}

bool qi_word_is(qi_word word, const char *text)
{
    return strncmp(word.start, text, word.length) == 0 && !text[word.length];
}

bool qi_word_is_keyword(qi_word word, const char *text)
{
    bool prefixed = word.length > 2 && word.start[0] == '_' && word.start[1] == '_';
    return qi_word_is(prefixed ? (qi_word){word.start + 2, word.length - 2} : word, text);
}

bool qi_word_is_name(qi_word word)
{
    return qi_is_word(*word.start) && !qi_is_digit(*word.start);
}

qi_word qi_word_closing(qi_word opening)
{
    qi_word word = opening;
    for (int depth = 0; word.length; word = qi_word_after(word)) {
        depth += (strchr("([{", *word.start) != NULL) - (strchr(")]}", *word.start) != NULL);
        if (depth <= 0)
            break;
    }
    return word;
}

qi_word qi_word_past_attributes(qi_word word)
{
    while (qi_word_is(word, "__attribute__") || qi_word_is(word, "__attribute"))
        word = qi_word_after(qi_word_closing(qi_word_after(word)));
    return word;
}

qi_word qi_directive_of(qi_word word)
{
    qi_word name = *word.start == '#' ? qi_word_at(word.start + 1) : word;
    return name.start > word.start && name.start < word.start + word.length ? name
                                                                            : (qi_word){"", 0};
}

bool qi_is_name(const char *text)
{
    qi_word word = qi_word_at(text ? text : "");
    return qi_word_is_name(word) && word.start == text && !text[word.length];
}

bool qi_holds_words(const char *text, const char *phrase)
{
    for (qi_word first = qi_word_at(text); first.length; first = qi_word_after(first)) {
        qi_word found = first, wanted = qi_word_at(phrase);
        while (wanted.length && wanted.length == found.length &&
               memcmp(wanted.start, found.start, found.length) == 0) {
            wanted = qi_word_after(wanted);
            found = qi_word_after(found);
        }
        if (!wanted.length)
            return true;
    }
    return false;
}
