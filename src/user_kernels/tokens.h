/* Cuts OpenCL C into words, as far as reading declarations and directives needs. */
#ifndef QI_USER_KERNELS_TOKENS_H
#define QI_USER_KERNELS_TOKENS_H

#include "base/text.h"

/* A name, a number, a literal, a whole preprocessor directive or one other character. At the end of
 * the text its length is 0. */
typedef struct qi_word {
    const char *start;
    size_t length;
} qi_word;

/* The first word at or after `text`, past spaces and comments. */
qi_word qi_word_at(const char *text);

static inline qi_word qi_word_after(qi_word word)
{
    return qi_word_at(word.start + word.length);
}

bool qi_word_is(qi_word word, const char *text);
/* The same, or with two underscores in front, as OpenCL's qualifiers may have. */
bool qi_word_is_keyword(qi_word word, const char *text);
bool qi_word_is_name(qi_word word);
/* The bracket that closes the one at `opening`, or the end. */
qi_word qi_word_closing(qi_word opening);
/* The first word from here on that is no part of an __attribute__((...)). */
qi_word qi_word_past_attributes(qi_word word);

/* The word that names a directive, such as `define`; an empty one for any other word. */
qi_word qi_directive_of(qi_word word);

bool qi_is_name(const char *text);
/* Whether `text` holds the words of `phrase` in a row. */
bool qi_holds_words(const char *text, const char *phrase);

#endif
