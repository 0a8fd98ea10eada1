/* Growing text, and numbers to and from text, the same in every locale. */
#include "base/text.h"

#include "base/memory.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Switches this thread to the C locale, and returns what to hand to leave_c_locale. */
static locale_t enter_c_locale(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : (locale_t)0;
}

static void leave_c_locale(locale_t before)
{
    if (before)
        freelocale(uselocale(before));
}

int qi_vprint(char *out, size_t room, const char *format, va_list values)
{
    locale_t before = enter_c_locale();
    int length = vsnprintf(out, room, format, values);
    leave_c_locale(before);
    return length;
}

int qi_print(char *out, size_t room, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int length = qi_vprint(out, room, format, values);
    va_end(values);
    return length;
}

double qi_parse_double(const char *start, const char **end)
{
    char *stop = NULL;
    locale_t before = enter_c_locale();
    double value = strtod(start, &stop);
    leave_c_locale(before);
    if (end)
        *end = stop;
    return value;
}

static bool make_room(qi_text *text, size_t count)
{
    char *data = NULL;
    if (!text->failed && count < SIZE_MAX - text->length)
        data = qi_grow(text->data, &text->capacity, text->length + count + 1, 1);
    if (data)
        text->data = data;
    text->failed = !data;
    return data != NULL;
}

void qi_text_append(qi_text *text, const char *bytes, size_t count)
{
    if (!make_room(text, count))
        return;
    memcpy(text->data + text->length, bytes, count);
    text->length += count;
    text->data[text->length] = '\0';
}

void qi_text_put(qi_text *text, const char *string)
{
    qi_text_append(text, string, strlen(string));
}

void qi_text_repeat(qi_text *text, char character, size_t count)
{
    if (!make_room(text, count))
        return;
    memset(text->data + text->length, character, count);
    text->length += count;
    text->data[text->length] = '\0';
}

void qi_text_vadd(qi_text *text, const char *format, va_list values)
{
    va_list again;
    va_copy(again, values);
    int length = qi_vprint(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        text->failed = true;
    else if (make_room(text, (size_t)length))
        text->length +=
            (size_t)qi_vprint(text->data + text->length, (size_t)length + 1, format, values);
}

void qi_text_add(qi_text *text, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    qi_text_vadd(text, format, values);
    va_end(values);
}

void qi_text_line(qi_text *text, const char *format, ...)
{
    if (format[0] == '}' && text->indent > 0)
        text->indent--;
    qi_text_repeat(text, ' ', 4 * (size_t)text->indent);
    va_list values;
    va_start(values, format);
    qi_text_vadd(text, format, values);
    va_end(values);
    if (text->length && text->data[text->length - 1] == '{')
        text->indent++;
    qi_text_put(text, "\n");
}

void qi_text_absorb(qi_text *text, qi_text *other)
{
    qi_text_append(text, qi_text_string(other), other->length);
    text->failed |= other->failed;
    qi_text_free(other);
}

void qi_text_truncate(qi_text *text, size_t length)
{
    if (length < text->length) {
        text->length = length;
        text->data[length] = '\0';
    }
}

const char *qi_text_string(const qi_text *text)
{
    return text->length ? text->data : "";
}

void qi_text_free(qi_text *text)
{
    free(text->data);
    *text = (qi_text){0};
}

static int fold(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool starts_folded(const char *text, const char *start)
{
    while (*start && fold(*text) == fold(*start)) {
        text++;
        start++;
    }
    return !*start;
}

bool qi_equal_folded(const char *a, const char *b)
{
    return strlen(a) == strlen(b) && starts_folded(a, b);
}

bool qi_contains_folded(const char *text, const char *part)
{
    while (*text && !starts_folded(text, part))
        text++;
    return starts_folded(text, part);
}
