/* Growing text, and numbers to and from text, the same in every locale. */
#ifndef QI_BASE_TEXT_H
#define QI_BASE_TEXT_H

#include "base/error.h"

#include <stdarg.h>

/* Starts as {0}. Running out of memory sets `failed` and drops later additions, so check once. */
typedef struct qi_text {
    char *data;
    size_t length;
    size_t capacity;
    int indent;
    bool failed;
} qi_text;

void qi_text_append(qi_text *text, const char *bytes, size_t count);
void qi_text_put(qi_text *text, const char *string);
void qi_text_repeat(qi_text *text, char character, size_t count);
void qi_text_add(qi_text *text, const char *format, ...) QI_PRINTF(2, 3);
void qi_text_vadd(qi_text *text, const char *format, va_list values) QI_PRINTF(2, 0);
/* Adds a line of source code, indented by the braces that open and close lines. */
void qi_text_line(qi_text *text, const char *format, ...) QI_PRINTF(2, 3);
/* Adds the contents of `other`, takes over its failure, and frees it. */
void qi_text_absorb(qi_text *text, qi_text *other);
void qi_text_truncate(qi_text *text, size_t length);
/* Never NULL. */
const char *qi_text_string(const qi_text *text);
void qi_text_free(qi_text *text);

/* snprintf and strtod with a decimal point, whatever the program's locale. */
int qi_print(char *out, size_t room, const char *format, ...) QI_PRINTF(3, 4);
int qi_vprint(char *out, size_t room, const char *format, va_list values) QI_PRINTF(3, 0);
double qi_parse_double(const char *start, const char **end);

/* Letter case is that of ASCII. */
bool qi_equal_folded(const char *a, const char *b);
bool qi_contains_folded(const char *text, const char *part);

static inline bool qi_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Whether `c` can be part of a C identifier. */
static inline bool qi_is_word(char c)
{
    return qi_is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

#endif
